//! `search`: the passages of installed bundles.

use api::resolve::{Passage, Search};
use protocol::BundleKey;
use store::index::PassageHit;

use super::check_intent;
use crate::{Actor, Node, Result, blocking};

/// The most passages that an answer quotes.
const QUOTED: usize = 3;

impl Node {
    /// Searches every installed bundle, or one.
    pub async fn search(
        &self,
        _: &Actor,
        Search { q, bundle, limit }: Search,
    ) -> Result<Vec<Passage>> {
        check_intent(&q)?;
        let within = bundle.map(|reference| self.viewer()?.usable(&reference)).transpose()?;
        let limit = limit.unwrap_or(10).min(1_000);
        self.passages(&q, within.map(|it| it.bundle()).as_ref(), limit, |_| true).await
    }

    /// The passages of `bundle` that are good enough to quote as the answer to `intent`.
    pub(crate) async fn answering(&self, bundle: &BundleKey, intent: &str) -> Result<Vec<Passage>> {
        self.passages(intent, Some(bundle), QUOTED, |hit| hit.answers).await
    }

    async fn passages(
        &self,
        query: &str,
        within: Option<&BundleKey>,
        limit: usize,
        keep: impl Fn(&PassageHit) -> bool,
    ) -> Result<Vec<Passage>> {
        let index = self.search.index().await?;
        let hits = blocking(|| index.passages(query, within, limit))?;
        let viewer = self.viewer()?;
        let show = |PassageHit { bundle, passage, score, .. }| Passage {
            bundle: viewer.reference(&bundle),
            source: passage.source,
            lines: passage.lines,
            heading: passage.heading,
            text: passage.text,
            score,
        };
        Ok(hits.into_iter().filter(keep).map(show).collect())
    }
}
