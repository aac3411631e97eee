//! Which bundle covers an intent. All of it happens on this node: an intent goes to no friend.

mod parts;
mod passages;
mod reading;
mod select;
mod sources;
mod tps;

use std::slice;

use api::{
    Kind,
    resolve::{Candidate, Decision, GetEmbedder, Intent, Resolution, Resolve},
};
use protocol::{BundleId, Limits};
use store::index::{BundleHit, Index, Language, content_words};

pub(crate) use self::{parts::is_complex, passages::QUOTED, sources::bundle_for, tps::tps};
use self::{sources::read_standing, tps::tie_break};
use crate::{
    Actor, Error, Node, Result, blocking,
    bundles::{Documents, Listed, Viewer, updates},
    library::Origin,
    search,
};

const CANDIDATES: usize = 10;

/// What to do about an intent.
pub(crate) enum Plan {
    Use(Listed),
    Fetch(Listed),
    Fuse(Vec<Listed>),
    Build(BundleId, Documents),
    None,
}

/// A bundle that matches some of an intent.
struct Match {
    release: Listed,
    origin: Option<Origin>,
    covers: bool,
    rank: f64,
    candidate: Candidate,
}

impl Node {
    /// Decides, without acting.
    pub async fn resolve(&self, actor: &Actor, call: Resolve) -> Result<Resolution> {
        let call = Resolve { from: self.all_readable(actor, &call.from).await?, ..call };
        let (decided, reading) =
            tokio::try_join!(self.decide(actor, &call), self.read_intent(actor, &call.intent))?;
        Ok(reading.added_to(decided.1))
    }

    pub(crate) async fn decide(
        &self,
        actor: &Actor,
        Resolve { intent, from, project }: &Resolve,
    ) -> Result<(Plan, Resolution)> {
        check_intent(intent)?;
        let viewer = self.viewer_in(actor, project.as_deref())?;
        let index = self.by_meaning(self.index_for(&viewer).await?, intent, None).await?;
        // Some hits are out of reach, so ask for more than are shown.
        let hits = blocking(|| index.bundles(intent, 3 * CANDIDATES))?;
        let matches = hits.into_iter().filter_map(|hit| weigh(&viewer, hit).transpose());
        let mut matches = matches.collect::<Result<Vec<_>>>()?;
        matches.sort_by(|a, b| b.covers.cmp(&a.covers).then(b.rank.total_cmp(&a.rank)));

        // Someone who names a folder wants the answer from there, whatever else has one.
        let named =
            from.iter().map(|path| Documents::read(&[self.allowed_path(actor, path)?.into()]));
        let (named, mut notes) = (named.collect::<Result<Vec<_>>>()?, Vec::new());
        let tried: Vec<_> = named.iter().map(|it| it.origin.clone()).collect();
        let from_named = match named.is_empty() {
            true => Plan::None,
            false => self.best_of(&self.viewer()?, named, intent, &mut notes).await?,
        };
        let plan = match from_named {
            Plan::None => self.choose(actor, &viewer, &matches, &tried, intent, &mut notes).await?,
            plan => plan,
        };
        notes.extend(self.embedder(actor, GetEmbedder {}).await?.fault);
        let candidates = matches.into_iter().take(CANDIDATES).map(|it| it.candidate).collect();
        let resolution = Resolution { candidates, notes, ..explain(&viewer, &plan, intent) };
        Ok((plan, resolution))
    }

    /// An installed bundle before an announced one, and that before the owner's standing sources.
    async fn choose(
        &self,
        actor: &Actor,
        viewer: &Viewer,
        matches: &[Match],
        tried: &[Origin],
        intent: &str,
        notes: &mut Vec<String>,
    ) -> Result<Plan> {
        if let Some(sources) = self.needed_together(viewer, matches, intent).await? {
            return Ok(Plan::Fuse(sources));
        }
        let (covering, standing) =
            (|| matches.iter().filter(|it| it.covers), self.standing_sources(actor, viewer)?);
        for Match { release, origin, .. } in covering().filter(|it| it.release.installed) {
            let sources = origin.as_ref().map_or(&[][..], |origin| &origin.sources);
            // A bundle whose documents have changed is not quoted until it is built again.
            let has_changed = |now: &Origin| origin.as_ref().is_none_or(|was| !was.is_as(now));
            if tried.iter().any(|now| now.sources == sources && has_changed(now)) {
                continue;
            }
            if let [source] = sources
                && let place = self.ingest_folder(source).unwrap_or_else(|_| source.clone())
                && standing.contains(&place)
                && let Some(now) =
                    read_standing(&[place], notes).pop().filter(|now| has_changed(&now.origin))
            {
                match self.plan_build(viewer, release.id.clone(), now, intent).await? {
                    Some((_, plan)) => return Ok(plan),
                    None => continue,
                }
            }
            // A manifest that only speaks of the subject must not hide documents that answer.
            if !standing.is_empty()
                && release.permissions.tools.is_empty()
                && self.answering(viewer, release, intent).await?.is_empty()
                && let plan @ (Plan::Use(_) | Plan::Build(..)) =
                    self.best_of(viewer, read_standing(&standing, notes), intent, notes).await?
            {
                return Ok(plan);
            }
            return Ok(Plan::Use(release.clone()));
        }
        if let Some(announced) = covering().find(|it| !it.release.installed) {
            return Ok(Plan::Fetch(announced.release.clone()));
        }
        // The viewer may be older than the index's last catching up.
        let outdated = search::outdated(&self.ledger.read()?)?;
        match blocking(|| covering_update(updates(viewer, outdated)?, viewer, intent))? {
            Some(update) => Ok(Plan::Fetch(update)),
            None => self.best_of(viewer, read_standing(&standing, notes), intent, notes).await,
        }
    }
}

/// The index has one release of each bundle, so the updates of installed ones are matched apart.
fn covering_update(updates: Vec<Listed>, viewer: &Viewer, intent: &str) -> Result<Option<Listed>> {
    if updates.is_empty() {
        return Ok(None);
    }
    let index = Index::in_memory()?;
    let mut edit = index.edit()?;
    for update in &updates {
        edit.add_manifest(&update.bundle(), update.release(&viewer.view)?.manifest())?;
    }
    edit.commit(0)?;
    let best = index.bundles(intent, 1)?.pop().filter(|hit| hit.covers);
    Ok(best.and_then(|hit| updates.into_iter().find(|update| update.bundle() == hit.bundle)))
}

pub(crate) fn check_intent(intent: &str) -> Result<()> {
    Limits::INTENT.check(intent.len())?;
    if intent.trim().is_empty() {
        return Err(Error::new(
            Kind::Invalid,
            "the intent is empty; say what you want to know or do",
        ));
    }
    Ok(())
}

/// The resolution that says `plan`, with no candidates.
pub(crate) fn explain(viewer: &Viewer, plan: &Plan, intent: &str) -> Resolution {
    let (decision, releases) = match plan {
        Plan::Use(release) => (Decision::Use, slice::from_ref(release)),
        Plan::Fetch(release) => (Decision::Fetch, slice::from_ref(release)),
        Plan::Fuse(releases) => (Decision::Fuse, &releases[..]),
        Plan::Build(..) => (Decision::Build, &[][..]),
        Plan::None => (Decision::None, &[][..]),
    };
    let (chosen, source) = match plan {
        Plan::Build(id, documents) => {
            let bundle = protocol::BundleKey { publisher: viewer.me, id: id.clone() };
            (vec![bundle], documents.origin.sources.first().map(|path| path.display().to_string()))
        }
        _ => (releases.iter().map(|release| release.bundle()).collect(), None),
    };
    Resolution {
        decision,
        intent: Intent {
            goal: intent.trim().into(),
            language: Language::of(intent).code().into(),
            keywords: content_words(intent),
            domains: releases.iter().flat_map(|it| it.domains.clone()).collect(),
            tools: releases.iter().flat_map(|it| it.permissions.tools.clone()).collect(),
            complexity: None,
            user_level: None,
        },
        chosen: chosen.iter().map(|bundle| viewer.reference(bundle)).collect(),
        candidates: Vec::new(),
        source,
        notes: Vec::new(),
    }
}

fn weigh(viewer: &Viewer, hit: BundleHit) -> Result<Option<Match>> {
    let shelf = viewer.shelf(&hit.bundle)?;
    // The owner's own bundle is not installed only if they removed it, and then it stays out.
    let is_wanted =
        |it: &&Listed| viewer.is_within_reach(it) && (it.installed || it.public_key != viewer.me);
    let Some(release) = shelf.current().filter(is_wanted).cloned() else {
        return Ok(None);
    };
    let bundle = viewer.bundle(&release)?;
    let place = hit.source.as_deref().unwrap_or("its manifest");
    let words = (!hit.words.is_empty()).then(|| format!("has {}", hit.words.join(", ")));
    let meaning =
        hit.closeness.map(|it| format!("is {:.0}% alike in meaning", it.max(0.0) * 100.0));
    let reasons = Vec::from_iter(words.into_iter().chain(meaning)).join(" and ");
    let verdict = if hit.covers { "" } else { ", which is too little" };
    Ok(Some(Match {
        rank: f64::from(hit.relevance) + tie_break(&bundle, viewer.nearness(release.public_key)),
        covers: hit.covers,
        origin: shelf.origin,
        release,
        candidate: Candidate {
            why: format!("{place} {reasons}{verdict}"),
            reference: bundle.reference,
            id: bundle.id,
            relevance: hit.relevance,
            tps: bundle.tps,
            state: bundle.state,
        },
    }))
}
