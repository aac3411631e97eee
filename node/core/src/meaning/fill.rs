//! Making the vectors that are missing.

use std::{collections::BTreeSet, fs, time::Duration};

use api::resolve::{Embed, Embedding, GetEmbedder};
use models::Urgency;
use serde::{Deserialize, Serialize};
use store::{index::Index, records::Table, vectors::TextKey};

use super::{Setting, Space, embed, space::signature_gist};
use crate::{
    Actor, Node, Result,
    audit::Note,
    blocking,
    events::{self, Event},
};

/// By the setting's name. With it, an idle node need open neither the index nor the vectors.
const FILLED: Table<str, Filled> = Table::new("meaning.filled");

/// Entries that are embedded and stored together.
const BATCH: usize = 32;
/// Manifests come in bursts, so a change other than new content waits for this many batches.
const BATCHES: usize = 16;

/// When nothing was missing: the last event, and the size of the store.
#[derive(Default, Serialize, Deserialize)]
struct Filled {
    event: u64,
    #[serde(rename = "bytes")]
    size: u64,
}

impl Node {
    /// Makes the missing vectors while the caller waits.
    pub async fn embed(&self, actor: &Actor, _: Embed) -> Result<Embedding> {
        let total = self.unembedded().await?;
        let progress = self.activities.count("making it searchable by meaning".into(), total);
        let show = async {
            let Some(setting) = self.meanings.setting()? else { return Ok(()) };
            let (vectors, mut fewest) = (self.meanings.space(&setting)?.vectors.clone(), u64::MAX);
            while let Ok(count) = vectors.count().await {
                fewest = fewest.min(count);
                progress.set(total.min(count - fewest));
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
            Ok(())
        };
        tokio::select! {
            biased;
            ended = self.fill_vectors() => ended?,
            Err::<(), _>(failed) = show => return Err(failed),
        }
        self.ledger.note(Note::new(actor.name(), "search.embedded", format!("{total} texts")))?;
        self.embedder(actor, GetEmbedder {}).await
    }

    /// How many entries of the index wait for a vector.
    pub(crate) async fn unembedded(&self) -> Result<u64> {
        let Some(setting) = self.meanings.setting()? else { return Ok(0) };
        if self.filled_until(&setting).await?.is_none() {
            return Ok(0);
        }
        let (space, index) = (self.meanings.space(&setting)?, self.search.index().await?);
        Ok(missing(&space, &index).await?.len() as u64)
    }

    /// The daemon's job. After a failure it waits as long as searches do.
    pub(crate) async fn keep_vectors(&self) -> Result<()> {
        let Some(setting) = self.meanings.setting()? else { return Ok(()) };
        if self.is_pausing(&setting)? {
            return Ok(());
        }
        // No vector may be missing, and a fault still be over, or the model be gone from the cache.
        if self.has_fault(&setting)?
            || self.lacks_model(&setting.choice) && self.size(&setting).await? > 0
        {
            self.note_outcome(&setting, self.try_out(&setting).await)?;
        }
        self.fill_vectors().await
    }

    async fn try_out(&self, setting: &Setting) -> Result<()> {
        self.meanings.reach(setting).await?;
        let space = self.meanings.space(setting)?;
        embed(&self.load(&space).await?.0, &[signature_gist()], Urgency::Now).await.map(drop)
    }

    async fn fill_vectors(&self) -> Result<()> {
        let _filling = self.meanings.filling.lock().await;
        let mut offered = None;
        while let Some(setting) = self.meanings.setting()?
            && let Some(filled) = self.filled_until(&setting).await?
        {
            let round = self.fill_some(&setting, offered.get_or_insert(filled)).await;
            self.note_outcome(&setting, round)?;
        }
        Ok(())
    }

    /// Makes what is missing now, unless the index or the setting changes first. Friends are asked
    /// before that, for what was stored since the event `offered`.
    async fn fill_some(&self, setting: &Setting, offered: &mut u64) -> Result<()> {
        let (event, mut stored) = (events::last(&self.ledger.read()?)?, BTreeSet::new());
        events::since(&self.ledger.read()?, std::mem::replace(offered, event), |event| {
            if let Event::Stored(bundle) = event {
                stored.insert(bundle);
            }
        })?;
        let (space, index) = (self.meanings.space(setting)?, self.search.index().await?);
        // Taken first, so that a loss from here on is noticed.
        let filled = Filled { event, size: self.meanings.size(setting).await? };
        let wanted = missing(&space, &index).await?;
        if wanted.is_empty() {
            return self
                .ledger
                .change(|change| Ok(FILLED.put(change, &setting.name(), &filled)?));
        }
        let (embedder, _) = self.load(&space).await?;
        // A store that has lost this would be emptied when the model is next loaded.
        space.vectors.add(Vec::from_iter(space.signature.get().cloned())).await?;
        for bundle in stored {
            self.borrow_vectors(&space, embedder, &index, &bundle).await?;
        }
        let wanted = space.vectors.missing(wanted).await?;
        let mut gists = blocking(|| index.gists(None, wanted))?;
        for done in 1.. {
            let batch = blocking(|| gists.by_ref().take(BATCH).collect::<Result<Vec<_>, _>>())?;
            if batch.is_empty() {
                break;
            }
            // A search may have made some since.
            let batch = space.unembedded(batch).await?;
            space.vectors.add(embed(embedder, &batch, Urgency::Behind).await?).await?;
            let view = self.ledger.read()?;
            // What has just been fetched may need no embedding at all.
            if events::stored_since(&view, event)?
                || done >= BATCHES && events::last(&view)? != event
                || self.meanings.setting()?.as_ref() != Some(setting)
            {
                break;
            }
        }
        Ok(())
    }

    /// The last event up to which nothing was missing, or none if that is the latest.
    async fn filled_until(&self, setting: &Setting) -> Result<Option<u64>> {
        let size = self.size(setting).await?;
        let view = self.ledger.read()?;
        let filled = FILLED.get(&view, &setting.name())?.filter(|it| it.size <= size);
        let (event, last) = (filled.unwrap_or_default().event, events::last(&view)?);
        Ok((event != last).then_some(event))
    }

    async fn size(&self, setting: &Setting) -> Result<u64> {
        self.note_failure(setting, self.meanings.size(setting).await)
    }

    /// Drops the vectors of texts that are gone, and says how many bytes that freed.
    pub(crate) async fn free_vectors(&self) -> Result<u64> {
        let Some(setting) = self.meanings.setting()? else { return Ok(0) };
        let index = self.search.index().await?;
        let mut keys = blocking(|| index.keys(None))?;
        keys.insert(signature_gist().key());
        let retain = async { Ok(self.meanings.space(&setting)?.vectors.retain(&keys).await?) };
        if setting.qdrant.is_none() {
            return retain.await;
        }
        // A Qdrant that is down is no reason to fail the freeing of this disk.
        if self.note_failure(&setting, retain.await).is_err() {
            return Ok(0);
        }
        let unused = self.meanings.file(&setting);
        Ok(unused
            .metadata()
            .and_then(|it| fs::remove_file(&unused).map(|()| it.len()))
            .unwrap_or(0))
    }
}

async fn missing(space: &Space, index: &Index) -> Result<BTreeSet<TextKey>> {
    Ok(space.vectors.missing(blocking(|| index.keys(None))?).await?)
}
