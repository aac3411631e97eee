//! `list`, `show` and `remove`.

use std::collections::BTreeSet;

use api::{
    Kind,
    bundles::{Bundle, ListBundles, Remove, Show, Shown, State},
};

use super::{Among, Nearness, workflows};
use crate::{Actor, Error, Node, Result, audit::Note, blocking, catalog, library};

impl Node {
    /// Lists each installed release, and each bundle's latest announcement where that is another.
    pub async fn list(
        &self,
        _: &Actor,
        ListBundles { limit, cursor }: ListBundles,
    ) -> Result<Vec<Bundle>> {
        let viewer = self.viewer()?;
        let limit = limit.unwrap_or(usize::MAX);
        let cursor = cursor.unwrap_or_default();
        let (last_bundle, last_version) = cursor.split_once('@').unwrap_or((&cursor, ""));
        blocking(|| {
            let keys = [
                catalog::bundles(&viewer.view, |_| true)?,
                library::bundles(&viewer.view, |_| true)?,
            ];
            let named = keys.into_iter().flatten().map(|key| (viewer.reference(&key), key));
            let named: BTreeSet<_> =
                named.filter(|(name, _)| name.as_str() >= last_bundle).collect();

            let mut bundles = Vec::new();
            for (name, key) in named {
                if bundles.len() >= limit {
                    break;
                }
                let shelf = viewer.shelf(&key)?;
                let latest = shelf
                    .published()
                    .next()
                    .filter(|it| !it.installed && viewer.is_within_reach(it));
                let rows = match (shelf.installed(), latest) {
                    (Some(installed), Some(latest)) => {
                        vec![viewer.bundle(installed)?, viewer.pinned(latest)?]
                    }
                    (one, other) => {
                        Vec::from_iter(one.or(other).map(|it| viewer.bundle(it)).transpose()?)
                    }
                };
                let seen =
                    if name == last_bundle { 1 + usize::from(!last_version.is_empty()) } else { 0 };
                bundles.extend(rows.into_iter().skip(seen));
            }
            bundles.truncate(limit);
            Ok(bundles)
        })
    }

    /// Describes one bundle.
    pub async fn show(&self, _: &Actor, Show { reference }: Show) -> Result<Shown> {
        let viewer = self.viewer()?;
        let found = viewer.find(&reference, Among::All)?;
        let listed = found.prefer(|it| it.installed);
        let release = listed.release(&viewer.view)?;
        let mut bundle = viewer.bundle(listed)?;

        let wanted = release.manifest().requires_tools.iter().chain(&release.permissions.tools);
        let lacking: BTreeSet<_> =
            wanted.map(String::as_str).filter(|it| !agent::TOOLS.contains(it)).collect();
        if !lacking.is_empty() {
            bundle.notes.push(format!(
                "it asks for tools that this node lacks: {}",
                Vec::from_iter(lacking).join(", ")
            ));
        }
        let mut names = Vec::new();
        if bundle.state == State::Installed {
            match workflows(&self.blobs, &release).await {
                Ok(workflows) => names = workflows.names(),
                Err(error) => bundle.notes.push(error.to_string()),
            }
        }
        Ok(Shown {
            bundle,
            trust: viewer.trust(listed),
            capabilities: release.manifest().capabilities.clone(),
            workflows: names,
            releases: found
                .shelf
                .releases
                .iter()
                .map(|it| viewer.pinned(it))
                .collect::<Result<_>>()?,
        })
    }

    /// Takes a bundle out of the library. Its releases and revocations stay in the catalog.
    pub async fn remove(&self, actor: &Actor, Remove { reference }: Remove) -> Result<Bundle> {
        let viewer = self.viewer()?;
        let found = viewer.find(&reference, Among::All)?;
        let mut listed = found.prefer(|it| it.installed).clone();
        if !std::mem::take(&mut listed.installed) {
            return Err(Error::new(
                Kind::Conflict,
                format!("{} is not installed", viewer.title(&listed)),
            ));
        }
        self.ledger.change(|change| {
            library::remove(change, &listed.bundle())?;
            self.ledger
                .audit(change, Note::new(actor.name(), "bundle.removed", viewer.title(&listed)))
        })?;
        let mut bundle = viewer.bundle(&listed)?;
        if viewer.nearness(listed.public_key) == Nearness::Own
            && found.shelf.published().any(|it| it.revoked.is_none())
        {
            bundle
                .notes
                .push("what you published can still be fetched; `revoke` takes it back".into());
        }
        Ok(bundle)
    }
}
