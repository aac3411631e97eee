//! What of a bundle goes into an index.

use protocol::{BundleKey, File, Limits, Manifest, VerifiedRelease};
use reader::Format;
use store::{
    blobs::BlobError,
    index::{Edit, Passage},
};
use tokio::runtime::Handle;

use super::Search;
use crate::{Result, bundles::workflows};

/// Folders of a bundle that hold instructions and settings, not knowledge to quote.
const NOT_KNOWLEDGE: [&str; 5] = ["agents/", "policies/", "prompts/", "tests/", "tools/"];

impl Search {
    /// Adds the manifest of `release`, and `with_content` its passages. False if the content is
    /// damaged: one such bundle must not stop all search. It blocks.
    pub(super) fn add(
        &self,
        edit: &mut Edit,
        release: &VerifiedRelease,
        with_content: bool,
    ) -> Result<bool> {
        if !with_content {
            edit.add_manifest(&release.bundle(), release.manifest())?;
            return Ok(true);
        }
        let is_sound = Handle::current().block_on(self.add_content(edit, release))?;
        if !is_sound {
            edit.remove(&release.bundle());
        }
        Ok(is_sound)
    }

    async fn add_content(&self, edit: &mut Edit, release: &VerifiedRelease) -> Result<bool> {
        let Some(bundle) = sound(self.blobs.recall(release).await)? else { return Ok(false) };
        let (stored, key) = (self.blobs.reader().await?, release.bundle());
        let mut manifest = Manifest::clone(release.manifest());
        // Only a bundle that declares a tool has a workflow that does more than search would.
        if !release.permissions.tools.is_empty() {
            let workflows = workflows(&self.blobs, release).await.unwrap_or_default();
            manifest.capabilities.splice(..0, workflows.0.iter().map(agent::Workflow::purpose));
        }
        edit.add_manifest(&key, &manifest)?;

        for (file, format) in bundle.content().files().iter().filter_map(knowledge) {
            let Some(bytes) = sound(stored.read(file))? else { return Ok(false) };
            let text = reader::decode(&bytes).unwrap_or_default();
            add_document(
                edit,
                &key,
                pipeline::source_of(file.path.as_str(), &text),
                format,
                &text,
            )?;
        }
        Ok(true)
    }
}

/// `None` if it is damaged.
fn sound<T>(read: Result<T, BlobError>) -> Result<Option<T>> {
    match read {
        Err(error) if error.is_damage() => Ok(None),
        read => Ok(Some(read?)),
    }
}

/// Adds a document's passages to an index.
pub(crate) fn add_document(
    edit: &mut Edit,
    bundle: &BundleKey,
    source: &str,
    format: Format,
    text: &str,
) -> Result<()> {
    for pipeline::Chunk { lines, heading, text } in pipeline::chunk(text, format) {
        edit.add_passage(bundle, &Passage { source: source.into(), lines, heading, text })?;
    }
    Ok(())
}

/// A file that is quoted from, with its format.
pub(crate) fn knowledge(file: &File) -> Option<(&File, Format)> {
    let path = file.path.as_str();
    let is_knowledge = Limits::DOCUMENT.check(file.hashes.size).is_ok()
        && !NOT_KNOWLEDGE.iter().any(|folder| path.starts_with(folder));
    Format::of(path).filter(|_| is_knowledge).map(|format| (file, format))
}
