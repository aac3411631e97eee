//! Documents become a draft: redacted, sorted, and with a manifest, an agent and scenarios.

use std::{
    collections::{BTreeMap, HashMap, btree_map::Entry::Occupied},
    sync::Arc,
};

use bytes::Bytes;
use jiff::civil::Date;
use protocol::{BundleId, BundlePath, Content, File, Hashes, Version, layout};
use rayon::prelude::*;
use reader::Document;
use serde::{Deserialize, Serialize};

use super::{Authored, BuildError, Entry, Seen, Sources, manifest};
use crate::{
    Package, Source, agent,
    describe::{Edits, Ranking, describe},
    package::Standing,
    scenarios::{self, Rulings},
    study::Study,
};

/// What a build needs from the node.
pub trait Checks: Sync {
    /// `document`'s text without its secrets and with all its lines, if it has any.
    fn redact(&self, document: &Document) -> Option<(String, Vec<Redaction>)>;

    /// For each question, whether it is answered by any passage that has all its words and at most
    /// [`LONGEST_PASSAGE`](crate::scenarios::LONGEST_PASSAGE) bytes.
    fn say_enough(&self, questions: &[&str]) -> Result<Vec<bool>, BuildError>;
}

/// What a manifest says that the documents do not.
#[derive(Debug, Clone, Copy)]
pub struct Label<'a> {
    pub id: &'a BundleId,
    pub version: &'a Version,
    pub today: Date,
    pub authored: Option<&'a Authored>,
}

/// A secret that was taken out of a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Redaction {
    pub source: String,
    pub line: usize,
    pub kind: &'static str,
}

/// What a build gives.
#[derive(Debug)]
pub struct Built {
    pub package: Package,
    /// Those in the documents that the earlier build did not have.
    pub redactions: Vec<Redaction>,
    pub memory: Memory,
}

/// What a build learnt of each document, so that the next need only look at those that changed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    documents: BTreeMap<String, (Seen, Study)>,
    ranking: Ranking,
    rulings: Rulings,
}

impl Memory {
    /// The documents, as files of the bundle that was built.
    pub fn files(&self) -> Vec<File> {
        let file = |it: &Study| File { path: it.path(), executable: false, hashes: it.hashes };
        self.documents.values().map(|(_, study)| file(study)).collect()
    }

    /// What a citation calls each of those files.
    pub fn sources(&self) -> impl Iterator<Item = (BundlePath, String)> {
        self.documents.values().map(|(_, study)| (study.path(), study.name().into()))
    }

    pub(super) fn seen(&self, name: &str) -> Option<Seen> {
        self.documents.get(name).map(|(seen, _)| *seen)
    }
}

impl Sources {
    /// Builds the draft. It has no bytes for the documents that the `earlier` build stored.
    ///
    /// # Panics
    ///
    /// If these were read with a memory, and `earlier` is another.
    pub fn build(
        &self,
        label: Label,
        checks: &impl Checks,
        earlier: Memory,
    ) -> Result<Built, BuildError> {
        let Memory { documents: mut known, ranking, rulings } = earlier;
        let mut memory = Memory { documents: BTreeMap::new(), ranking, rulings };
        let (mut sources, mut redactions) = (HashMap::new(), Vec::new());
        let mut new = Vec::new();
        for entry @ Entry { name, seen, .. } in &self.entries {
            match known.entry(name.clone()) {
                Occupied(it) if it.get().0.text == seen.text => {
                    memory.documents.insert(name.clone(), (*seen, it.remove().1));
                }
                _ => new.push(entry),
            }
        }
        let study =
            |it: &&Entry| self.study(it.read.expect("only a known document goes unread"), checks);
        let studies: Vec<_> = new.par_iter().with_max_len(1).map(study).collect();
        for (Entry { name, seen, .. }, (study, bytes, found)) in new.into_iter().zip(studies) {
            redactions.extend(found);
            sources.insert(study.path(), Source::Bytes(bytes));
            memory.documents.insert(name.clone(), (*seen, study));
        }

        let outdated = known.values().map(|(_, study)| study);
        let written =
            memory.write(label, checks, outdated, |it| sources.contains_key(&it.path()))?;
        let mut files = memory.files();
        for (path, text) in &written {
            let path: BundlePath = path.parse().expect("the layout's paths are valid");
            files.push(File { path: path.clone(), executable: false, hashes: Hashes::of(text) });
            sources.insert(path, Source::Bytes(text.clone()));
        }
        let [(_, manifest), ..] = &written;
        let standing = Standing::Draft(Content::new(files, Some(manifest), None)?);
        let package =
            Package { standing, sources, left_out: self.left_out.clone(), unpacked: None };
        Ok(Built { package, redactions, memory })
    }

    /// Secrets go first, so that none gets into what is drawn from the text.
    fn study(&self, at: usize, checks: &impl Checks) -> (Study, Bytes, Vec<Redaction>) {
        let document = &self.documents[at];
        let Some((text, redactions)) = checks.redact(document) else {
            return (
                Study::of(document),
                Bytes::from_owner(Text(self.documents.clone(), at)),
                Vec::new(),
            );
        };
        let redacted = Document { text, ..document.clone() };
        (Study::of(&redacted), redacted.text.into(), redactions)
    }
}

impl Memory {
    /// The files that are written from the documents, the manifest first.
    fn write<'a>(
        &mut self,
        Label { id, version, today, authored }: Label,
        checks: &impl Checks,
        outdated: impl Iterator<Item = &'a Study>,
        is_new: impl Fn(&Study) -> bool,
    ) -> Result<[(&'static str, Bytes); 5], BuildError> {
        let all = || self.documents.values().map(|(_, study)| study);
        // A licence speaks for the collection only if that is all there is.
        let has_more = all().any(|it| !it.page.is_boilerplate());
        let speaks = |it: &Study| !(has_more && it.page.is_boilerplate());
        let studies: Vec<_> = all().filter(|it| speaks(it)).collect();
        let edits = Edits {
            before: outdated.map(|it| &it.page).collect(),
            after: studies.iter().filter(|it| is_new(it)).map(|it| &it.page).collect(),
        };
        let pages: Vec<_> = studies.iter().map(|it| &it.page).collect();
        let material = all().map(|it| (it.name(), &it.material, speaks(it)));
        let (mut about, scenarios) = rayon::join(
            || describe(&pages, &edits, &mut self.ranking),
            || scenarios::write(material, &mut self.rulings, |it| checks.say_enough(it)),
        );
        let prompt = match authored {
            Some(Authored { description, prompt, .. }) => {
                about.description.clone_from(description);
                prompt.clone()
            }
            None => agent::system_prompt(id, &about, &studies),
        };
        let files = [
            (layout::MANIFEST, manifest::write(id, version, &about, today)?),
            (layout::PROMPTS[0], prompt),
            (layout::WORKFLOWS, agent::workflows(&studies)),
            (layout::RULES, agent::reasoning_rules(&studies)),
            (layout::SCENARIOS, scenarios?),
        ];
        Ok(files.map(|(path, text)| (path, text.into())))
    }
}

/// Lends one document's text to a package, so that it is in memory once.
struct Text(Arc<[Document]>, usize);

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        self.0[self.1].text.as_bytes()
    }
}
