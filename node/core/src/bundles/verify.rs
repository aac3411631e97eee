//! `verify`: the signature and every hash, once more.

use std::path::Path;

use api::{
    Kind,
    bundles::{Bundle, Verify},
};

use super::{Among, Listed, Viewer, batch::Batch, reference::Target};
use crate::{Actor, Error, Node, Result, blocking, library};

impl Node {
    /// Checks one installed bundle, the bundles at a path, or all that are installed.
    pub async fn verify(&self, actor: &Actor, call: Verify) -> Result<Vec<Bundle>> {
        let (viewer, mut batch) = (self.viewer()?, Batch::default());
        match self.target(actor, call.reference.as_deref(), call.path.as_deref(), Among::All)? {
            Some(Target::Reference(reference)) => {
                batch.done.push(self.verify_stored(&viewer, &viewer.usable(reference)?).await?);
            }
            Some(Target::Path(path)) => {
                for path in self.tree(actor, path)?.paths {
                    let verified = batch.check(path.display(), self.verify_path(&viewer, &path));
                    batch.done.extend(verified);
                }
            }
            None => {
                for installed in library::all(&viewer.view)? {
                    if let Some(listed) = viewer.shelf(&installed.release.bundle)?.installed() {
                        let verified = batch
                            .check(viewer.title(listed), self.verify_stored(&viewer, listed).await);
                        batch.done.extend(verified);
                    }
                }
            }
        }
        batch.finish()
    }

    async fn verify_stored(&self, viewer: &Viewer, listed: &Listed) -> Result<Bundle> {
        let mend = if listed.public_key == self.me() {
            "build or add it again"
        } else {
            "fetch or add it again"
        };
        self.blobs
            .load(&listed.release(&viewer.view)?)
            .await
            .map_err(|error| Error::from(error).hint(mend))?;
        viewer.bundle(listed)
    }

    fn verify_path(&self, viewer: &Viewer, path: &Path) -> Result<Bundle> {
        let package = blocking(|| pipeline::Package::open(path, &self.home.tmp()))?;
        let bundle = package.signed().ok_or_else(|| {
            Error::new(
                Kind::Invalid,
                format!("{} is not signed, so there is nothing to verify", path.display()),
            )
        })?;
        let listed = Listed::unlisted(&viewer.view, bundle.release())?;
        viewer.unrevoked(&listed)?;
        Ok(Bundle {
            notes: vec![format!("signed by: {}", viewer.trust(&listed))],
            ..viewer.bundle(&listed)?
        })
    }
}
