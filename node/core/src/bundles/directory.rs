//! Which bundles there are, by publisher and by name, without a look at all the others.

use std::collections::BTreeSet;

use protocol::{BundleId, BundleKey, PublicKey};
use store::records::{Rows, View};

use super::Viewer;
use crate::{
    Result,
    catalog::{CARD_ROWS, RELEASES},
    library::INSTALLED_ROWS,
};

/// Between them they have every bundle, under its publisher's key and its id.
const KNOWN: [Rows; 2] = [RELEASES, INSTALLED_ROWS];

/// Which bundles a walk may pass over. It lets more through, so its caller looks again.
pub(super) struct Sieve<'a> {
    /// All that are not installed.
    pub installed: bool,
    /// All whose `ref` and description lack one of these, which are in small letters.
    pub words: &'a [&'a str],
}

impl Viewer {
    pub(super) fn all_publishers(&self) -> Result<BTreeSet<PublicKey>> {
        if let Some(pins) = self.pins() {
            return Ok(pins.keys().map(|it| it.publisher).collect());
        }
        let roots = [KNOWN[0].roots(&self.view)?, KNOWN[1].roots(&self.view)?];
        Ok(roots.iter().flatten().flat_map(|hex| format!("ed25519:{hex}").parse()).collect())
    }

    pub(crate) fn bundles_of(&self, publisher: PublicKey) -> Result<BTreeSet<BundleKey>> {
        let ids = self.ids(&KNOWN, publisher, "", usize::MAX, |_, _| true)?;
        Ok(ids.into_iter().map(|id| BundleKey { publisher, id }).collect())
    }

    /// Shows `visit` each bundle with its `ref`, in their order and starting at `from`, until it
    /// returns false. It looks up a `batch` of them at a time.
    pub(super) fn walk(
        &self,
        from: &str,
        sieve: &Sieve,
        batch: usize,
        mut visit: impl FnMut(String, BundleKey) -> Result<bool>,
    ) -> Result<()> {
        let (tables, words): (&[_], _) = match sieve {
            Sieve { installed: true, .. } => (&[INSTALLED_ROWS], Vec::new()),
            Sieve { words: [], .. } => (&KNOWN, Vec::new()),
            Sieve { words, .. } => (&[CARD_ROWS, INSTALLED_ROWS], as_in_json(words)),
        };
        let named = self.all_publishers()?.into_iter().map(|key| (self.publisher(key) + "/", key));
        for (name, publisher) in BTreeSet::from_iter(named) {
            let mut next = match from.strip_prefix(&name) {
                Some(id) => id.to_owned(),
                None if name.as_str() > from => String::new(),
                None => continue,
            };
            let passes = |id: &str, row: &[u8]| {
                words.is_empty() || {
                    let row = str::from_utf8(row).unwrap_or_default();
                    let text = [name.as_str(), id, row].concat().to_lowercase();
                    words.iter().all(|word| text.contains(word.as_str()))
                }
            };
            loop {
                let ids = self.ids(tables, publisher, &next, batch, passes)?;
                let is_last = ids.len() < batch;
                for id in ids {
                    next = format!("{id}\0");
                    if !visit(format!("{name}{id}"), BundleKey { publisher, id })? {
                        return Ok(());
                    }
                }
                if is_last {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The first `limit` ids of `publisher`, starting at `from`. Those whose rows fail `test` may be left out.
    fn ids(
        &self,
        tables: &[Rows],
        publisher: PublicKey,
        from: &str,
        limit: usize,
        test: impl Fn(&str, &[u8]) -> bool,
    ) -> Result<Vec<BundleId>> {
        if let Some(pins) = self.pins() {
            let theirs = pins.keys().filter(|it| it.publisher == publisher);
            let ids = theirs.map(|it| &it.id).filter(|id| id.as_str() >= from);
            return Ok(ids.take(limit).cloned().collect());
        }
        let mut ids = BTreeSet::new();
        for rows in tables {
            ids.append(&mut first_ids(&self.view, rows, publisher, from, limit, &test)?);
        }
        Ok(ids.iter().take(limit).flat_map(|id| id.parse()).collect())
    }
}

/// At least the first `limit` of them in one table.
fn first_ids(
    view: &impl View,
    rows: &Rows,
    publisher: PublicKey,
    from: &str,
    limit: usize,
    test: impl Fn(&str, &[u8]) -> bool,
) -> Result<BTreeSet<String>> {
    let (under, mut ids) = (publisher.hex() + "/", Vec::<String>::new());
    rows.skim(view, &under, from, |key, row| {
        let id = key.split('/').next().unwrap_or_default();
        if id >= from && ids.last().is_none_or(|last| last != id) && test(id, row) {
            ids.push(id.into());
        }
        ids.len() < limit
    })?;
    // As a name `a` comes before `a-b` and `a.b`, but the key `a/…` comes after theirs.
    let last = ids.last().cloned().unwrap_or_default();
    for stem in last.match_indices(['-', '.']).map(|(at, _)| &last[..at]) {
        if stem >= from && rows.first(view, &format!("{under}{stem}/"), "")?.is_some() {
            ids.push(stem.into());
        }
    }
    Ok(ids.into_iter().collect())
}

/// What a row has if its bundle has `words`. A version stands apart from its id there.
fn as_in_json(words: &[&str]) -> Vec<String> {
    let escaped = |part| {
        let quoted = serde_json::Value::from(part).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    words.iter().flat_map(|word| word.split('@')).map(escaped).collect()
}
