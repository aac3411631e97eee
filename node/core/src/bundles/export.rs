//! `export`: a bundle as a file, a folder or a skill.

use std::{fs::File, path::Path};

use api::{
    Kind,
    access::Rank,
    bundles::{Bundle, Export, Format},
    contents::Download,
};
use pipeline::skill::Purpose;
use protocol::{SkillName, VerifiedBundle};

use super::{Among, Listed, Viewer};
use crate::{Actor, Error, Node, Result, audit::Note, blocking};

impl Node {
    /// Writes a bundle whose content this node has.
    pub async fn export(&self, actor: &Actor, call: Export) -> Result<Bundle> {
        let _lease = self.blobs.lease().await;
        let (viewer, path) = (self.viewer()?, self.allowed_path(actor, &call.path)?);
        let (listed, bundle) = self.to_export(actor, &viewer, &call.reference, &call.allow).await?;
        let notes = self.write_out(&bundle, call.format, path).await?;
        Ok(Bundle { notes, ..viewer.bundle(&listed)? })
    }

    /// The same for a caller on another machine: a `.bundle`, or else a zip of the folder.
    pub async fn download_zip(
        &self,
        actor: &Actor,
        Download { reference, format }: Download,
    ) -> Result<File> {
        actor.may(Rank::Read)?;
        let _lease = self.blobs.lease().await;
        let (listed, bundle) = self.to_export(actor, &self.viewer()?, &reference, &[]).await?;
        let tmp = self.home.tmp();
        let folder = tempfile::tempdir_in(&tmp).map_err(Error::disk(&tmp))?;
        let path = folder.path().join(SkillName::of(&listed.id).as_str());
        self.write_out(&bundle, format, &path).await?;
        // The open file outlives its name.
        if format == Format::Bundle {
            return File::open(&path).map_err(Error::disk(&path));
        }
        let zip = folder.path().join(".zip");
        let file = File::create(&zip).map_err(Error::disk(&zip))?;
        blocking(|| pipeline::pack(&path, file))
            .map_err(|error| Error::new(Kind::Internal, error))?;
        File::open(&zip).map_err(Error::disk(&zip))
    }

    async fn to_export(
        &self,
        actor: &Actor,
        viewer: &Viewer,
        reference: &str,
        allow: &[String],
    ) -> Result<(Listed, VerifiedBundle)> {
        let found = viewer.find(reference, Among::All)?;
        let listed = match found.prefer(|it| it.installed) {
            own if own.public_key == self.me() => viewer.unrevoked(own)?.clone(),
            _ => viewer.usable(reference)?,
        };
        let bundle = self.blobs.recall(&listed.release(&viewer.view)?).await?;
        // What was published has been checked, and the owner has ruled on each finding.
        if listed.draft {
            self.refuse_secrets(&bundle, allow).await?;
        }
        let note =
            Note::new(actor.name(), "bundle.exported", viewer.title(&listed)).checked(listed.key());
        self.ledger.note(note)?;
        Ok((listed, bundle))
    }

    /// Writes `bundle` at `path`, and says what had to be changed for it.
    async fn write_out(
        &self,
        bundle: &VerifiedBundle,
        format: Format,
        path: &Path,
    ) -> Result<Vec<String>> {
        let mut export = match format {
            Format::Bundle => pipeline::Export::archive(path)?,
            Format::Dir | Format::Skill => pipeline::Export::folder(path)?,
        };
        let put = |export: &mut pipeline::Export, name: &str, executable, bytes: &[u8]| {
            let written = export.file(name, executable, bytes.len() as u64)?.write_all(bytes);
            written.map_err(|cause| {
                Error::new(Kind::Internal, format!("can't write {}: {cause}", path.display()))
            })
        };
        let mut notes = Vec::new();
        if format == Format::Skill {
            // A skill is valid only in a folder of its own name.
            let name = path.file_name().and_then(|name| name.to_str()?.parse::<SkillName>().ok());
            let skill = self.render(bundle, name.as_ref(), Purpose::Export).await?;
            skill.files.iter().try_for_each(|file| {
                put(&mut export, file.path.as_str(), file.executable, &file.bytes)
            })?;
            notes = skill.repairs;
            notes.extend(name.is_none().then(|| {
                format!("to make it a valid skill, rename the folder to `{}`", skill.name)
            }));
        } else {
            let release = bundle.release();
            let progress = self.activities.begin(format!("exporting {}", release.id), release.size);
            let stored = self.blobs.reader().await?;
            blocking(|| {
                export.files(bundle.content().files(), |file, out| {
                    stored.write_to(file, out)?;
                    progress.advance(file.hashes.size);
                    Ok::<_, Error>(())
                })
            })?;
            bundle
                .seal()
                .iter()
                .try_for_each(|(name, bytes)| put(&mut export, name, false, bytes))?;
        }
        blocking(|| export.finish())?;
        Ok(notes)
    }
}
