//! `build`: documents become the owner's draft.

use std::path::PathBuf;

use api::bundles::{Build, Bundle};
use pipeline::Sources;
use protocol::{BundleId, FileHasher, Version};

use super::{batch::Batch, viewer::today};
use crate::{Actor, Node, Result, blocking, library::Origin, real};

/// Documents that were read, and where from.
pub(crate) struct Documents {
    pub sources: Sources,
    pub origin: Origin,
}

impl Documents {
    pub(crate) fn read(paths: &[PathBuf]) -> Result<Self> {
        blocking(|| {
            let sources = Sources::read(paths)?;
            let mut hasher = FileHasher::default();
            for part in sources.documents().iter().flat_map(|it| [&it.path, &it.text]) {
                hasher.update(&(part.len() as u64).to_le_bytes());
                hasher.update(part.as_bytes());
            }
            let real = paths.iter().map(|path| real(path));
            let origin = Origin { sources: real.collect(), documents: hasher.finish().sha256 };
            Ok(Self { sources, origin })
        })
    }
}

impl Node {
    /// Builds a draft from folders and files.
    pub async fn build(
        &self,
        actor: &Actor,
        Build { sources, name, version }: Build,
    ) -> Result<Bundle> {
        sources.iter().try_for_each(|path| self.allowed_path(actor, path).map(drop))?;
        self.build_from(actor, &Documents::read(&sources)?, &name, version).await
    }

    pub(crate) async fn build_from(
        &self,
        actor: &Actor,
        Documents { sources, origin }: &Documents,
        id: &BundleId,
        version: Option<Version>,
    ) -> Result<Bundle> {
        let viewer = self.viewer()?;
        let shelf = viewer.shelf(&self.own(id))?;
        let installed = shelf.installed();
        if let Some(same) = installed
            && shelf.origin.as_ref() == Some(origin)
            && same.revoked.is_none()
            && version.as_ref().is_none_or(|version| *version == same.version)
            && self.blobs.load(&same.release(&viewer.view)?).await.is_ok()
        {
            let notes = vec!["the documents have not changed since it was built".into()];
            return Ok(Bundle { notes, ..viewer.bundle(same)? });
        }

        let spent = shelf.releases.iter().filter(|it| !it.draft || it.revoked.is_some());
        let next = spent
            .map(|it| it.version.next_patch())
            .chain(installed.map(|it| it.version.clone()))
            .max();
        let version = version.or(next).unwrap_or_default();
        let package = blocking(|| sources.package(id, &version, today()))?;
        let mut batch = Batch::default();
        self.add_drafts(actor, vec![(id.to_string(), package)], Some(origin), &mut batch).await?;
        self.refresh_global(actor, &mut batch.done).await;
        let mut built = batch.finish()?.remove(0);
        let again = installed.filter(|_| shelf.origin.as_ref() == Some(origin));
        built.notes.extend(again.and_then(|it| {
            Some(format!(
                "these are the documents that you revoked as {}: {}",
                it.version,
                it.revoked.as_ref()?
            ))
        }));
        Ok(built)
    }
}
