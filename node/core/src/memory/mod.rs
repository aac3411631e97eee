//! What has worked, for each actor and bundle. Nobody else is told of it, the owner included.

mod keep;

use std::collections::BTreeSet;

use agent::Journal;
use api::{
    Kind,
    memory::{Forget, Lesson, ListLessons},
    resolve::Passage,
};
use data_encoding::HEXLOWER;
use jiff::Timestamp;
use protocol::{BundleKey, Digest};
use serde::{Deserialize, Serialize};
use store::{
    index::stems,
    records::{Change, Table, View},
};

use crate::{
    Actor, Error, Node, Result,
    audit::Note,
    bundles::{Among, Viewer},
};

/// By actor, bundle and id.
const LESSONS: Table<str, Stored> = Table::new("memory.lessons");

/// For one actor and bundle; past that the oldest goes.
const KEPT: usize = 100;
const RECALLED: usize = 3;
const ACTIONS: usize = 8;
/// The most bytes of an intent or an action. A longer action is left out, since half of one misleads.
const LINE: usize = 400;

#[derive(Serialize, Deserialize)]
struct Stored {
    bundle: BundleKey,
    /// Those of the intent.
    stems: BTreeSet<String>,
    lesson: Lesson,
}

/// A task whose answer has passed the gate with no gaps.
pub(crate) struct Worked<'a> {
    pub intent: &'a str,
    pub journal: &'a Journal,
    pub citations: &'a [Passage],
}

/// The same intent, done again, replaces its lesson.
pub(crate) fn learn(
    change: &Change,
    actor: &Actor,
    bundle: &BundleKey,
    worked: Worked,
) -> Result<()> {
    let Worked { intent, journal, citations } = worked;
    let actions = journal.successes().filter(|it| it.len() <= LINE);
    let actions = Vec::from_iter(actions.take(ACTIONS).map(String::from));
    let sources = BTreeSet::from_iter(citations.iter().map(|it| it.source.clone()));
    let (stems, prefix) = (stems(intent), prefix(actor, Some(bundle)));
    if actions.is_empty() && sources.is_empty() || stems.is_empty() {
        return Ok(());
    }
    let id = HEXLOWER.encode(&Digest::of(format!("{prefix}{stems:?}").as_bytes()).0[..5]);
    let lesson = Lesson {
        id: id.clone(),
        bundle: String::new(),
        intent: intent[..intent.floor_char_boundary(LINE)].into(),
        actions,
        sources: sources.into_iter().collect(),
        learned_at: Timestamp::now(),
    };
    LESSONS.put(change, &(prefix + &id), &Stored { bundle: bundle.clone(), stems, lesson })?;
    newest(change, actor, Some(bundle))?
        .iter()
        .skip(KEPT)
        .try_for_each(|it| it.remove(change, actor))
}

/// The lessons whose intents have at least half of the words of the shorter in common with `intent`.
pub(crate) fn recall(
    view: &impl View,
    actor: &Actor,
    bundle: &BundleKey,
    intent: &str,
) -> Result<Vec<String>> {
    let (mut all, stems) = (newest(view, actor, Some(bundle))?, stems(intent));
    let shared = |it: &Stored| it.stems.intersection(&stems).count();
    all.retain(|it| shared(it) > 0 && 2 * shared(it) >= it.stems.len().min(stems.len()));
    all.sort_by_key(|it| std::cmp::Reverse(shared(it)));
    let tell =
        |Stored { lesson, .. }: &Stored| format!("For {:?}:\n{}", lesson.intent, steps(lesson));
    Ok(all.iter().take(RECALLED).map(tell).collect())
}

fn steps(Lesson { actions, sources, .. }: &Lesson) -> String {
    let read = sources.iter().map(|source| format!("The answer was in {source}."));
    actions
        .iter()
        .cloned()
        .chain(read)
        .map(|line| format!("- {}\n", line.replace('\n', "\n  ")))
        .collect()
}

impl Node {
    /// Lists the actor's lessons, the newest first.
    pub async fn list_lessons(&self, actor: &Actor, call: ListLessons) -> Result<Vec<Lesson>> {
        let viewer = self.viewer_in(actor, None)?;
        let all = newest(&viewer.view, actor, named(&viewer, call.bundle)?.as_ref())?;
        let seen = all.iter().position(|it| Some(&it.lesson.id) == call.cursor.as_ref());
        let rest = all.into_iter().skip(seen.map_or(0, |last| last + 1));
        Ok(rest.take(call.limit.unwrap_or(usize::MAX)).map(|it| it.shown(&viewer)).collect())
    }

    /// Forgets some of the actor's lessons, and gives those.
    pub async fn forget(
        &self,
        actor: &Actor,
        Forget { ids, bundle, all }: Forget,
    ) -> Result<Vec<Lesson>> {
        let viewer = self.viewer_in(actor, None)?;
        let lessons = match (ids.is_empty(), named(&viewer, bundle)?, all) {
            (false, None, false) => ids.iter().map(|id| find(&viewer.view, actor, id)).collect(),
            (true, bundle, _) if bundle.is_some() != all => {
                newest(&viewer.view, actor, bundle.as_ref())
            }
            _ => Err(Error::invalid("name either `ids`, or a `bundle`, or `all`")),
        }?;
        if lessons.is_empty() {
            return Ok(Vec::new());
        }
        self.ledger.change(|change| {
            lessons.iter().try_for_each(|it| it.remove(change, actor))?;
            self.ledger.audit(
                change,
                Note::new(actor.name(), "memory.forgotten", lessons.len().to_string()),
            )
        })?;
        Ok(lessons.into_iter().map(|it| it.shown(&viewer)).collect())
    }
}

impl Stored {
    fn shown(self, viewer: &Viewer) -> Lesson {
        Lesson { bundle: viewer.reference(&self.bundle), ..self.lesson }
    }

    fn remove(&self, change: &Change, actor: &Actor) -> Result<()> {
        Ok(LESSONS.remove(change, &(prefix(actor, Some(&self.bundle)) + &self.lesson.id))?)
    }
}

fn prefix(actor: &Actor, bundle: Option<&BundleKey>) -> String {
    let bundle = bundle.map(|bundle| format!("{bundle}/")).unwrap_or_default();
    format!("{}/{bundle}", Digest::of(actor.name().as_bytes()).hex())
}

fn newest(view: &impl View, actor: &Actor, bundle: Option<&BundleKey>) -> Result<Vec<Stored>> {
    let mut all = LESSONS.under(view, &prefix(actor, bundle))?;
    all.sort_by_key(|it| std::cmp::Reverse(it.lesson.learned_at));
    Ok(all)
}

fn find(view: &impl View, actor: &Actor, id: &str) -> Result<Stored> {
    newest(view, actor, None)?.into_iter().find(|it| it.lesson.id == id).ok_or_else(|| {
        Error::new(Kind::NotFound, format!("you have no lesson {id:?}"))
            .hint("see `bundlefabric memory list`")
    })
}

fn named(viewer: &Viewer, reference: Option<String>) -> Result<Option<BundleKey>> {
    let key = |it: String| Ok(viewer.find(&it, Among::All)?.prefer(|it| it.installed).bundle());
    reference.map(key).transpose()
}
