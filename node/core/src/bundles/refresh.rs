//! `refresh`: what has changed in a bundle's sources becomes a draft of the next version.

use std::collections::{BTreeMap, HashMap};

use api::{
    Kind,
    bundles::{Bundle, Change},
    factory::{self, Changed, Refresh, Refreshed, ShowOrigin},
};
use jiff::Timestamp;
use pipeline::Sources;
use protocol::{BundlePath, File, layout};

use super::{Among, Documents, Listed, Occasion, Shelf, Viewer};
use crate::{Actor, Error, Node, Result, blocking, library::Origin};

impl Node {
    /// Says what a bundle was built from, so that the caller can clone what needs it.
    pub async fn origin(&self, _: &Actor, call: ShowOrigin) -> Result<factory::Origin> {
        let (_, _, origin) = built(&self.viewer()?, &call.reference)?;
        Ok(factory::Origin { sources: origin.sources })
    }

    /// Builds a bundle again, from the documents that changed and what is kept of the others.
    pub async fn refresh(&self, actor: &Actor, call: Refresh) -> Result<Refreshed> {
        // A site may take long to read, and nothing else should wait for that.
        let (_, _, Origin { sources: named, .. }) = built(&self.viewer()?, &call.reference)?;
        let places = self.places(actor, &named, &call.clones, Occasion::Refresh).await?;

        let _building = self.building.lock().await;
        // The new release takes over stored files of the installed one.
        let _lease = self.blobs.lease().await;
        let viewer = self.viewer()?;
        let (shelf, installed, was) = built(&viewer, &call.reference)?;
        if was.sources != named {
            let cause = format!("{} was built from other sources meanwhile", installed.id);
            return Err(Error::new(Kind::Conflict, cause).hint("refresh it again"));
        }
        let memory = self.recall_build(&installed.id, installed.digest).unwrap_or_default();
        let sources = blocking(|| Sources::read_changed(&places.paths, &memory, Timestamp::now()))
            .map_err(|error| Error::from(error).hint(build_again(&installed)))?;
        let Documents { sources, origin } = Documents::of(sources, &was.sources).only(was.only);
        let origin = Origin { authored: was.authored, ..origin };
        let notes = || sources.notes().iter().cloned().chain(origin.shortfall());
        let unchanged = || {
            let bundle = Bundle { notes: notes().collect(), ..viewer.bundle(&installed)? };
            Ok(Refreshed { bundle, changes: Vec::new() })
        };
        if origin.documents == was.documents {
            return unchanged();
        }

        let (mut before, mut cited) = (memory.files(), HashMap::from_iter(memory.sources()));
        if before.is_empty() {
            before = self
                .blobs
                .recall(&installed.release(&viewer.view)?)
                .await?
                .content()
                .files()
                .into();
        }
        let highest =
            shelf.releases.iter().map(|it| &it.version).fold(&installed.version, Ord::max);
        let mut built =
            self.assemble(&sources, &installed.id, &highest.next_patch(), &origin, memory)?;
        cited.extend(built.memory.sources());
        let changes = changes(&before, built.package.content().files(), &cited);
        if changes.is_empty() {
            return unchanged();
        }
        self.complete(&viewer, &mut built.package, origin.authored.as_ref(), Some(&installed))
            .await?;
        let mut bundle = self.draft(actor, built, &origin).await?;
        bundle.notes.splice(..0, notes());
        Ok(Refreshed { bundle, changes })
    }
}

/// The owner's bundle that `reference` names, its installed release, and what that was built from.
fn built(viewer: &Viewer, reference: &str) -> Result<(Shelf, Listed, Origin)> {
    let found = viewer.find(reference, Among::Own)?;
    match (found.shelf.installed().cloned(), found.shelf.origin.clone()) {
        (Some(installed), Some(origin)) => Ok((found.shelf, installed, origin)),
        _ => Err(Error::new(Kind::Conflict, format!("this node knows no sources of {reference}"))
            .hint(build_again(found.prefer(|it| it.installed)))),
    }
}

fn build_again(release: &Listed) -> String {
    format!(
        "name its sources with `bundlefabric build SOURCE… --name {}`; a fusion is made again with `fuse`",
        release.id
    )
}

/// How the knowledge differs, by the names that citations give.
fn changes(before: &[File], after: &[File], cited: &HashMap<BundlePath, String>) -> Vec<Changed> {
    let mut both = BTreeMap::<_, [_; 2]>::new();
    for (side, files) in [before, after].into_iter().enumerate() {
        for file in files.iter().filter(|it| it.path.as_str().starts_with(layout::KNOWLEDGE)) {
            let unknown = pipeline::source_of(file.path.as_str(), "");
            let source = cited.get(&file.path).map_or(unknown, String::as_str);
            both.entry(source).or_default()[side] = Some(file.hashes);
        }
    }
    let changed = both.into_iter().filter(|(_, [before, after])| before != after);
    let changed = changed.map(|(source, sides)| Changed {
        source: source.into(),
        change: match sides {
            [None, _] => Change::New,
            [_, None] => Change::Gone,
            _ => Change::Updated,
        },
    });
    changed.collect()
}
