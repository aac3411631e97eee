//! `export`: a signed bundle as a file or a folder.

use api::{
    Kind,
    bundles::{Bundle, Export, Format},
};

use super::{Among, absolute};
use crate::{Actor, Error, Node, Result, audit::Note, blocking};

impl Node {
    /// Writes a bundle whose content this node has: an installed one, or any that it published.
    pub async fn export(&self, actor: &Actor, call: Export) -> Result<Bundle> {
        let viewer = self.viewer()?;
        let found = viewer.find(&call.reference, Among::All)?;
        let listed = match found.prefer(|it| it.installed) {
            own if own.public_key == self.me() => viewer.unrevoked(own)?.clone(),
            _ => viewer.usable(&call.reference)?,
        };
        let bundle = self.blobs.load(&listed.release(&viewer.view)?).await?;
        // What was published has been checked, and the owner has ruled on each finding.
        if listed.draft {
            self.refuse_secrets(&bundle, &call.allow).await?;
        }

        let path = absolute(&call.path)?;
        let mut export = match call.format {
            Format::Bundle => pipeline::Export::archive(path)?,
            Format::Dir => pipeline::Export::folder(path)?,
        };
        let progress = self.activities.begin(format!("exporting {}", listed.id), listed.size);
        for file in bundle.content().files() {
            let mut out = export.file(file.path.as_str(), file.executable, file.hashes.size)?;
            self.blobs.write_to(file, &mut out).await?;
            progress.advance(file.hashes.size);
        }
        for (name, bytes) in bundle.seal() {
            let written = export.file(name, false, bytes.len() as u64)?.write_all(bytes);
            written.map_err(|cause| {
                Error::new(Kind::Internal, format!("can't write {}: {cause}", path.display()))
            })?;
        }
        blocking(|| export.finish())?;

        let note = Note::new(actor.name(), "bundle.exported", viewer.title(&listed));
        self.ledger.change(|change| {
            self.ledger.audit(change, Note { artefacts: vec![listed.key().to_string()], ..note })
        })?;
        viewer.bundle(&listed)
    }
}
