//! `fuse`: the knowledge of several bundles as the owner's one.

use std::{collections::BTreeSet, fs};

use api::{Kind, bundles::Bundle, evaluate::Fuse};
use pipeline::{Fusion, Ingredient, Package};
use protocol::{Audience, BundleId, ReleaseKey, Version};
use tempfile::TempDir;

use super::{Listed, Viewer, batch::Batch};
use crate::{Actor, Error, Node, Result, blocking, library, search};

/// So many fit in a manifest.
const SOURCES: usize = 16;
/// The most duplicates, and conflicts, that are named.
const NAMED: usize = 10;

/// A fusion that is written out and not yet stored.
struct Fused {
    package: Package,
    notes: Vec<String>,
    _folder: TempDir,
}

impl Node {
    /// Makes a draft of the documents of several bundles.
    pub async fn fuse(&self, actor: &Actor, Fuse { refs, name }: Fuse) -> Result<Bundle> {
        let viewer = self.viewer()?;
        let mut sources = refs.iter().map(|it| viewer.usable(it)).collect::<Result<Vec<_>>>()?;
        let mut seen = BTreeSet::new();
        sources.retain(|source| seen.insert(source.key()));
        if !(2..=SOURCES).contains(&sources.len()) {
            return Err(Error::invalid(format!("name from 2 to {SOURCES} different bundles")));
        }
        if sources.iter().any(|it| it.bundle() == self.own(&name)) {
            return Err(Error::new(
                Kind::Conflict,
                format!("the fusion would replace its source {name}"),
            )
            .hint("give it another --name"));
        }
        let shelf = viewer.shelf(&self.own(&name))?;
        let version = shelf.published().map(|it| it.version.next_patch()).max().unwrap_or_default();
        let Fused { package, notes, _folder } =
            self.fused(&viewer, &sources, &name, &version).await?;
        let mut batch = Batch::default();
        self.add_drafts(actor, vec![(name.to_string(), package)], None, &mut batch).await?;
        Ok(Bundle { notes, ..batch.finish()?.remove(0) })
    }

    /// A fusion for one task. It is held and not installed, so it is in no list or search.
    pub(crate) async fn fuse_for_task(&self, sources: &[Listed]) -> Result<ReleaseKey> {
        let (viewer, id) = (self.viewer()?, "fusion".parse().map_err(Error::invalid)?);
        let Fused { package, _folder, .. } =
            self.fused(&viewer, sources, &id, &Version::default()).await?;
        let bundle = self.sign(&viewer, package.content(), &Default::default(), Audience::Owner)?;
        let _lease = self.blobs.lease().await;
        if !library::is_held(&viewer.view, &bundle.release().key())? {
            self.store(&[(&bundle, &package)]).await?.into_iter().collect::<Result<()>>()?;
            self.ledger.change(|change| library::hold(change, &bundle))?;
        }
        Ok(bundle.release().key())
    }

    async fn fused(
        &self,
        viewer: &Viewer,
        sources: &[Listed],
        id: &BundleId,
        version: &Version,
    ) -> Result<Fused> {
        let (mut ingredients, mut notes) = (Vec::new(), Vec::new());
        for source in sources {
            let bundle = self.blobs.load(&source.release(&viewer.view)?).await?;
            let manifest = bundle.release().manifest();
            let audience = match source.audience {
                // It is not for everyone yet, and no revocation of a release would name it.
                _ if source.draft
                    && viewer.shelf(&source.bundle())?.published().next().is_some() =>
                {
                    let title = viewer.title(source);
                    notes.push(format!(
                        "{title} is a draft; to share the fusion, publish that and fuse again"
                    ));
                    Audience::Owner
                }
                _ if source.public_key == self.me() && source.draft => manifest.widest_audience,
                audience if source.public_key == self.me() || audience == Audience::Public => {
                    audience
                }
                _ => Audience::Owner,
            };
            if !source.permissions.tools.is_empty() || source.permissions.scripts {
                notes.push(format!(
                    "the tools and scripts of {} are left out",
                    viewer.title(source)
                ));
            }
            let mut documents = Vec::new();
            for (file, format) in bundle.content().files().iter().filter_map(search::knowledge) {
                let bytes = self.blobs.read(file).await?;
                let text = reader::decode(&bytes).unwrap_or_default().into();
                documents.push((pipeline::document_name(file.path.as_str()).into(), format, text));
            }
            let (release, manifest, last_verified) =
                (source.key(), (**manifest).clone(), source.verified());
            ingredients.push(Ingredient { release, manifest, audience, last_verified, documents });
        }

        let tmp = self.home.tmp();
        blocking(|| {
            let Fusion { files, duplicates, conflicts } = pipeline::fuse(id, version, ingredients);
            let folder = tempfile::tempdir_in(&tmp).map_err(Error::disk(&tmp))?;
            for (path, text) in files {
                let path = folder.path().join(path);
                let written = fs::create_dir_all(path.parent().unwrap_or(&path))
                    .and_then(|()| fs::write(&path, text));
                written.map_err(Error::disk(&path))?;
            }
            let package = Package::open(folder.path(), &tmp)?;
            let widest = package.content().manifest().widest_audience;
            notes.extend(
                (widest != Audience::Public)
                    .then(|| format!("its sources allow no wider audience than {widest}")),
            );
            notes.extend(some(
                duplicates
                    .iter()
                    .map(|[left, kept]| format!("left out {left}, which repeats {kept}")),
            ));
            notes.extend(some(conflicts.iter().map(|(heading, [a, b])| {
                format!("conflict: {a} and {b} differ under \"{heading}\"; both are kept")
            })));
            Ok(Fused { package, notes, _folder: folder })
        })
    }
}

fn some(notes: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let more = (notes.len() > NAMED).then(|| format!("and {} more like that", notes.len() - NAMED));
    notes.take(NAMED).chain(more)
}
