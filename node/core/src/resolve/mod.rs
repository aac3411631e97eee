//! Which bundle covers an intent. All of it happens on this node: an intent goes to no friend.

mod passages;
mod sources;
mod tps;

use std::path::PathBuf;

use api::{
    Kind,
    resolve::{Candidate, Decision, Intent, Resolution, Resolve},
};
use protocol::{BundleId, Limits};
use store::index::{BundleHit, content_words};

use self::sources::Sources;
pub(crate) use tps::tps;

use crate::{
    Actor, Error, Node, Result, blocking,
    bundles::{Documents, Listed, Nearness, Viewer},
    library::Origin,
};

const CANDIDATES: usize = 10;

/// What to do about an intent.
pub(crate) enum Plan {
    Use(Listed),
    Fetch(Listed),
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
    pub async fn resolve(
        &self,
        _: &Actor,
        Resolve { intent, from }: Resolve,
    ) -> Result<Resolution> {
        Ok(self.decide(&intent, &from).await?.1)
    }

    pub(crate) async fn decide(
        &self,
        intent: &str,
        from: &[PathBuf],
    ) -> Result<(Plan, Resolution)> {
        check_intent(intent)?;
        let index = self.search.index().await?;
        let viewer = self.viewer()?;
        // Some hits are out of reach, so ask for more than are shown.
        let hits = blocking(|| index.bundles(intent, 3 * CANDIDATES))?;
        let matches = hits.into_iter().filter_map(|hit| weigh(&viewer, hit).transpose());
        let mut matches = matches.collect::<Result<Vec<_>>>()?;
        matches.sort_by(|a, b| b.covers.cmp(&a.covers).then(b.rank.total_cmp(&a.rank)));

        let mut sources = self.sources(from)?;
        let plan = choose(&matches, &mut sources, &viewer, intent)?;
        let candidates = matches.into_iter().take(CANDIDATES).map(|it| it.candidate).collect();
        let resolution =
            Resolution { candidates, notes: sources.notes, ..explain(&viewer, &plan, intent) };
        Ok((plan, resolution))
    }
}

/// An installed bundle before an announced one, and that before the owner's documents.
fn choose(matches: &[Match], sources: &mut Sources, viewer: &Viewer, intent: &str) -> Result<Plan> {
    let covering = || matches.iter().filter(|it| it.covers);
    for Match { release, origin, .. } in covering().filter(|it| it.release.installed) {
        // A bundle whose documents have changed is not quoted until it is built again.
        match sources.changed_since(origin.as_ref())? {
            None => return Ok(Plan::Use(release.clone())),
            Some(documents) if documents.cover(intent)?.is_some() => {
                return Ok(Plan::Build(release.id.clone(), documents));
            }
            Some(_) => {}
        }
    }
    match covering().find(|it| !it.release.installed) {
        Some(announced) => Ok(Plan::Fetch(announced.release.clone())),
        None => sources.best(viewer, intent),
    }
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
    let (decision, release) = match plan {
        Plan::Use(release) => (Decision::Use, Some(release)),
        Plan::Fetch(release) => (Decision::Fetch, Some(release)),
        Plan::Build(..) => (Decision::Build, None),
        Plan::None => (Decision::None, None),
    };
    let (chosen, source) = match plan {
        Plan::Build(id, documents) => {
            let bundle = protocol::BundleKey { publisher: viewer.me, id: id.clone() };
            (Some(bundle), documents.origin.sources.first().map(|path| path.display().to_string()))
        }
        _ => (release.map(|release| release.bundle()), None),
    };
    Resolution {
        decision,
        intent: Intent {
            goal: intent.trim().into(),
            keywords: content_words(intent),
            domains: release.map(|it| it.domains.clone()).unwrap_or_default(),
            tools: release.iter().flat_map(|it| it.permissions.tools.clone()).collect(),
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
    let Some(release) = shelf.current().filter(|it| viewer.is_within_reach(it)).cloned() else {
        return Ok(None);
    };
    let bundle = viewer.bundle(&release)?;
    let nearness = match viewer.nearness(release.public_key) {
        Nearness::Own => 1.0,
        Nearness::Friend => 0.5,
        Nearness::Stranger => 0.0,
    };
    let place = hit.source.as_deref().unwrap_or("its manifest");
    let verdict = if hit.covers { "" } else { ", which is too little" };
    Ok(Some(Match {
        // Relevance decides; the rest is worth three points in a hundred, to break near ties.
        rank: f64::from(hit.relevance) + 0.02 * bundle.tps + 0.01 * nearness,
        covers: hit.covers,
        origin: shelf.origin,
        release,
        candidate: Candidate {
            why: format!("{place} has {}{verdict}", hit.words.join(", ")),
            reference: bundle.reference,
            id: bundle.id,
            relevance: hit.relevance,
            tps: bundle.tps,
            state: bundle.state,
        },
    }))
}
