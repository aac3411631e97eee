//! `list`, `show` and `remove`.

use std::collections::{BTreeSet, HashMap};

use api::{
    Kind,
    bundles::{Bundle, ListBundles, Remove, Show, Shown, State},
    contents::FileEntry,
};
use protocol::{BundleKey, File, VerifiedRelease};

use super::{Among, Nearness, Viewer, directory::Sieve, follow, open, unfinished, workflows};
use crate::{
    Actor, Error, Node, Result, audit::Note, blocking, home::Config, library, library::Origin,
};

impl Node {
    /// Lists each installed release, and each bundle's latest announcement where that is another.
    pub async fn list(
        &self,
        actor: &Actor,
        ListBundles { installed, text, limit, cursor, project }: ListBundles,
    ) -> Result<Vec<Bundle>> {
        let viewer = self.viewer_in(actor, project.as_deref())?;
        let limit = limit.unwrap_or(usize::MAX);
        let cursor = cursor.unwrap_or_default();
        let (last_bundle, last_version) = cursor.split_once('@').unwrap_or((&cursor, ""));
        let text = text.unwrap_or_default().to_lowercase();
        let words = Vec::from_iter(text.split_whitespace());
        let is_wanted = |it: &Bundle| {
            let has = |word: &&str| {
                [&it.reference, &it.description].iter().any(|it| it.to_lowercase().contains(*word))
            };
            (!installed || it.state == State::Installed) && words.iter().all(has)
        };
        blocking(|| {
            let (sieve, mut bundles) = (Sieve { installed, words: &words }, Vec::new());
            viewer.walk(last_bundle, &sieve, limit.clamp(32, 4_096), |name, key| {
                let seen =
                    if name == last_bundle { 1 + usize::from(!last_version.is_empty()) } else { 0 };
                bundles.extend(rows(&viewer, &key)?.into_iter().skip(seen).filter(is_wanted));
                Ok(bundles.len() < limit)
            })?;
            bundles.truncate(limit);
            if actor.is_guest() {
                return Ok(bundles);
            }
            let mut notices: HashMap<_, _> = self
                .follow_notices(&viewer)?
                .into_iter()
                .map(|(key, notice)| (key.digest, notice))
                .collect();
            bundles
                .iter_mut()
                .for_each(|bundle| bundle.notes.extend(notices.remove(&bundle.digest)));
            Ok(bundles)
        })
    }

    /// Describes one bundle.
    pub async fn show(
        &self,
        actor: &Actor,
        Show { reference, brief, project }: Show,
    ) -> Result<Shown> {
        let viewer = self.viewer_in(actor, project.as_deref())?;
        let found = viewer.find(&reference, Among::All)?;
        let listed = found.prefer(|it| it.installed);
        let release = listed.release(&viewer.view)?;
        let fused = release.manifest().fused_from.iter().filter(|_| !actor.is_guest());
        let fused =
            fused.map(|it| format!("fused from {} {}", viewer.reference(&it.bundle), it.digest));
        let notes = lacking_tools(&self.home.config()?, &release).into_iter().chain(fused);
        let mut shown = Shown {
            bundle: Bundle {
                notes: notes
                    .chain(found.shelf.origin.as_ref().and_then(Origin::shortfall))
                    .collect(),
                ..viewer.bundle(listed)?
            },
            trust: viewer.trust(listed),
            capabilities: release.manifest().capabilities.clone(),
            workflows: Vec::new(),
            contents: Vec::new(),
            prompt: None,
            findings: Vec::new(),
            releases: found
                .shelf
                .releases
                .iter()
                .map(|it| viewer.pinned(it))
                .collect::<Result<_>>()?,
        };
        if listed.held && listed.revoked.is_none() {
            let stored = self.blobs.recall(&release).await?;
            let (content, files) = (stored.content(), stored.content().files());
            let entry = |it: &File| FileEntry {
                path: it.path.to_string(),
                size: it.hashes.size,
                executable: it.executable,
            };
            shown.contents = files.iter().map(entry).collect();
            shown.prompt = pipeline::skill::prompt_file(content).map(|file| file.path.to_string());
            shown.findings = self.findings(if brief { &[] } else { files }).await?;
            match workflows(&self.blobs, &release).await {
                Ok(workflows) => shown.workflows = workflows.names(),
                Err(error) => shown.bundle.notes.push(error.to_string()),
            }
        }
        Ok(shown)
    }

    /// Takes a bundle out of the library, and frees what is not in use of its content. Its
    /// releases and revocations stay in the catalog.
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
            follow::forget(change, &listed.bundle())?;
            open::forget(change, &listed.bundle())?;
            unfinished::forget(change, &listed.bundle())?;
            self.ledger
                .audit(change, Note::new(actor.name(), "bundle.removed", viewer.title(&listed)))
        })?;
        let mut bundle = viewer.bundle(&listed)?;
        if let Err(error) = self.free(&listed.bundle()).await {
            bundle.notes.push(format!("its space was not freed: {}", error.in_full()));
        }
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

/// The installed release of `bundle`, and its latest announcement if that is another.
fn rows(viewer: &Viewer, bundle: &BundleKey) -> Result<Vec<Bundle>> {
    let shelf = viewer.shelf(bundle)?;
    let latest = shelf.published().next();
    let latest =
        latest.filter(|it| !it.installed && it.retired.is_none() && viewer.is_within_reach(it));
    match (shelf.installed(), latest) {
        (Some(installed), Some(latest)) => {
            Ok(vec![viewer.bundle(installed)?, viewer.pinned(latest)?])
        }
        (one, other) => one.or(other).into_iter().map(|it| viewer.bundle(it)).collect(),
    }
}

/// What to say if a bundle needs tools that this node does not have.
pub(crate) fn lacking_tools(config: &Config, release: &VerifiedRelease) -> Option<String> {
    let wanted = release.manifest().requires_tools.iter().map(String::as_str);
    let lacking = wanted.filter(|it| agent::lack(&config.tools, it).is_some());
    let lacking = Vec::from_iter(lacking.collect::<BTreeSet<_>>());
    (!lacking.is_empty())
        .then(|| format!("it asks for tools that this node lacks: {}", lacking.join(", ")))
}
