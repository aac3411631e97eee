//! Changing the index.

use std::sync::atomic::Ordering;

use protocol::{BundleKey, Manifest};
use tantivy::{
    IndexWriter,
    indexer::{IndexWriterOptions, LogMergePolicy},
};

use super::{Index, IndexError, Passage, schema};

/// A change to the index, applied in order and all at once. Dropped, it changes nothing.
#[must_use = "an edit changes nothing until it is committed"]
pub struct Edit {
    index: Index,
    writer: IndexWriter,
}

impl Edit {
    pub(super) fn start(index: Index) -> Result<Self, IndexError> {
        let options = IndexWriterOptions::builder().num_merge_threads(1).build();
        let writer = index.engine.writer_with_options(options)?;
        writer.set_merge_policy(Box::new(merge_policy()));
        // A commit that was cut short leaves files with the very names that its retry will pick.
        writer.garbage_collect_files().wait()?;
        Ok(Self { index, writer })
    }

    /// Removes a bundle's manifest and passages.
    pub fn remove(&mut self, bundle: &BundleKey) {
        self.writer.delete_term(schema::bundle_term(bundle));
    }

    /// Adds a manifest. To replace one, [`remove`](Self::remove) the bundle first.
    pub fn add_manifest(
        &mut self,
        bundle: &BundleKey,
        manifest: &Manifest,
    ) -> Result<(), IndexError> {
        self.writer.add_document(schema::manifest_document(bundle, manifest))?;
        Ok(())
    }

    /// Adds a passage of an installed bundle.
    pub fn add_passage(&mut self, bundle: &BundleKey, passage: &Passage) -> Result<(), IndexError> {
        self.writer.add_document(schema::passage_document(bundle, passage))?;
        Ok(())
    }

    /// Stores the change together with `position`. Searches see it when this returns.
    pub fn commit(mut self, position: u64) -> Result<(), IndexError> {
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(&position.to_string());
        commit.commit()?;
        // Merges end with their writer, so without this wait none would ever finish.
        let merged = self.writer.wait_merging_threads();
        self.index.reader.reload()?;
        self.index.position.store(position, Ordering::Release);
        Ok(merged?)
    }
}

fn merge_policy() -> LogMergePolicy {
    let mut policy = LogMergePolicy::default();
    // A commit waits for its merges, so small edits must not keep rewriting a large segment.
    policy.set_min_layer_size(64);
    policy.set_del_docs_ratio_before_merge(0.3);
    policy
}
