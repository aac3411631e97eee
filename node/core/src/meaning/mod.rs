//! Search by meaning: the embedder and its vectors. Both are in memory only while they are used.
//!
//! Nothing here can fail a search. Without either of them it goes by words, and the fault is shown.

mod checkup;
mod faults;
mod fill;
mod lend;
mod qdrant;
mod space;

use std::time::{Duration, Instant};

use api::Kind;
use models::{Choice, EmbedError, Embedder, Urgency};
use protocol::BundleKey;
use store::{
    index::{Gist, Index, Meaning, Model},
    vectors::{TextKey, Vector, VectorError},
};

use crate::{Error, Node, Result, blocking, lock};
pub(crate) use qdrant::QdrantServer;
pub(crate) use space::Meanings;
use space::{Setting, Space};

/// How long one search waits for its store, in all. A file never makes it wait.
const PATIENCE: Duration = Duration::from_secs(4);

impl Node {
    /// Makes `index` rank for `intent` by meaning too, if the embedder is at hand.
    pub(crate) async fn by_meaning(
        &self,
        index: Index,
        intent: &str,
        within: Option<&BundleKey>,
    ) -> Result<Index> {
        let Some(setting) = self.meanings.setting()? else { return Ok(index) };
        // The daemon downloads it behind, and nobody waits for that.
        let is_coming = self.mesh.get().is_some() && self.lacks_model(&setting.choice);
        if self.is_pausing(&setting)? || is_coming || index.is_empty() {
            return Ok(index);
        }
        let meaning = self.meaning_of(&setting, &index, intent, within).await;
        Ok(match self.note_outcome(&setting, meaning) {
            Ok(meaning) => index.by_meaning(meaning),
            Err(_) => index,
        })
    }

    async fn meaning_of(
        &self,
        setting: &Setting,
        index: &Index,
        intent: &str,
        within: Option<&BundleKey>,
    ) -> Result<Meaning> {
        let (space, mut patience) = (self.meanings.space(setting)?, PATIENCE);
        let leading = blocking(|| index.leading_gists(intent, within))?;
        let (embedder, model) = self.load(&space).await?;
        let mut gists = spend(&mut patience, space.unembedded(leading)).await??;

        let gist = Gist::of(intent.into());
        let known = lock(&space.last_intent).clone().filter(|(key, _)| *key == gist.key());
        gists.extend(known.is_none().then_some(gist));
        let mut made = embed(embedder, &gists, Urgency::Now).await?;
        // An intent's vector stays out of the store, which friends are served from.
        let last = known.or_else(|| made.pop()).expect("it is known, or was embedded last");
        let (_, vector) = lock(&space.last_intent).insert(last).clone();
        spend(&mut patience, space.vectors.add(made)).await??;

        let scope = || blocking(|| index.scope(intent, within));
        let cosines = spend(&mut patience, space.vectors.compare(&vector, &scope)).await??;
        Ok(Meaning::new(intent, cosines, *model))
    }

    /// Loads the built-in model for content that is about to be indexed. Its first use reports any fault.
    pub(crate) async fn expect_texts(self) {
        if let Ok(Some(setting)) = self.meanings.setting()
            && setting.choice == Choice::Builtin
            && !self.lacks_model(&setting.choice)
            && let Ok(space) = self.meanings.space(&setting)
        {
            self.load(&space).await.ok();
        }
    }

    fn lacks_model(&self, choice: &Choice) -> bool {
        *choice == Choice::Builtin && !models::has_builtin(&self.home.models())
    }

    async fn load<'a>(&self, space: &'a Space) -> Result<&'a (Embedder, Model)> {
        let load = async || {
            let (cache, _downloading) =
                (self.home.models(), self.meanings.downloading.lock().await);
            if self.lacks_model(&space.setting.choice) {
                let progress = self
                    .activities
                    .begin("downloading the search model".into(), models::BUILTIN_BYTES);
                models::download_builtin(&cache, |bytes| progress.advance(bytes)).await?;
            }
            let embedder =
                blocking(|| Embedder::open(&space.setting.choice, &cache, &self.keyring))?
                    .expect("a space has an embedder");
            let model = match space.setting.choice {
                Choice::Builtin => Model { baseline: 0.0, knows_only_english: true },
                _ => space.calibrate(&embedder).await?,
            };
            Ok((embedder, model))
        };
        space.embedder.get_or_try_init(load).await
    }
}

/// Waits for `work`, and takes the time from what is `left`.
async fn spend<T>(left: &mut Duration, work: impl Future<Output = T>) -> Result<T> {
    let start = Instant::now();
    let done = tokio::time::timeout(*left, work).await;
    *left = left.saturating_sub(start.elapsed());
    done.map_err(|_| Error::new(Kind::Unavailable, "Qdrant answers too slowly"))
}

async fn embed(
    embedder: &Embedder,
    gists: &[Gist],
    urgency: Urgency,
) -> Result<Vec<(TextKey, Vector)>> {
    let texts: Vec<_> = gists.iter().flat_map(Gist::parts).map(|(_, text)| text.clone()).collect();
    let vectors = embedder.embed(&texts, urgency).await?;
    let mut vectors = vectors.iter().map(Vec::as_slice);
    let blend =
        |gist: &Gist| (gist.key(), Vector::blend(gist.parts().map(|it| it.0).zip(&mut vectors)));
    Ok(gists.iter().map(blend).collect())
}

/// Whether two vectors are of one text by one model. Processors differ a little.
fn agree(a: &Vector, b: &Vector) -> bool {
    a.cosine(b) > 0.97
}

impl From<EmbedError> for Error {
    fn from(error: EmbedError) -> Self {
        Self::new(Kind::Unavailable, error).hint("see `search.embedder` in docs/search.md")
    }
}

impl From<VectorError> for Error {
    fn from(error: VectorError) -> Self {
        match error {
            VectorError::Qdrant { .. } => Self::new(Kind::Unavailable, error).hint(qdrant::HINT),
            _ => Self::new(Kind::Internal, error),
        }
    }
}
