//! Settles which release and workflow a task runs: resolve, then fetch or build.

use std::path::{Path, PathBuf};

use agent::Workflows;
use api::{
    Kind,
    resolve::{Resolution, Resolve},
    tasks::Outcome,
};
use protocol::{BundleKey, ReleaseKey, VerifiedRelease};
use store::index::{Index, Passage, share_a_word};

use super::record::Record;
use crate::{
    Error, Node, Result, blocking,
    bundles::{Among, Answer, Consent, Nearness, lacking_tools, workflows},
    library,
    resolve::{Plan, bundle_for, explain},
};

/// How far back a conversation is searched for its bundle.
const FOLLOWED: usize = 5;

impl Node {
    /// Fills in the task's resolution, and pins its release. Without one, it gives the outcome.
    pub(super) async fn plan(&self, record: &mut Record) -> Result<Result<ReleaseKey, Outcome>> {
        let (actor, request, intent) =
            (&record.actor, &record.request, record.task.intent().to_owned());
        let (plan, resolution) = match &request.bundle {
            None => {
                self.decide(
                    actor,
                    &Resolve {
                        intent: intent.clone(),
                        from: request.from.clone(),
                        project: request.project.clone(),
                    },
                )
                .await?
            }
            Some(reference) => {
                let viewer = self.viewer_in(actor, request.project.as_deref())?;
                let named = viewer
                    .unrevoked(viewer.find(reference, Among::All)?.prefer(|it| it.installed))?
                    .clone();
                let plan = if named.held { Plan::Use(named) } else { Plan::Fetch(named) };
                let resolution = explain(&viewer, &plan, &intent);
                (plan, resolution)
            }
        };
        let config = self.home.config()?;
        let may_be_elsewhere = config.deerflow.is_some() || self.tasks.dispatch.get().is_some();
        let has_model = !config.models.is_empty() || may_be_elsewhere;
        let (plan, resolution) = match plan {
            Plan::None if has_model => self.in_conversation(record, resolution)?,
            plan => (plan, resolution),
        };
        let resolution = record.task.resolution.insert(resolution);

        let key = match plan {
            Plan::None => return Ok(Err(Outcome::Uncovered)),
            Plan::Use(release) => release.key(),
            Plan::Fuse(sources) => self.fuse_for_task(&sources).await?,
            Plan::Build(_, documents) => {
                // Another task may have built these documents, or taken their id, since the plan was made.
                let _building = self.building.lock().await;
                let id = bundle_for(&self.viewer()?, &documents.origin)?
                    .map_or_else(|id| id, |built| built.id.clone());
                let built = self.build_from(actor, &documents, &id, None, None).await?;
                (resolution.chosen, resolution.notes) =
                    (vec![built.reference], [&resolution.notes[..], &built.notes].concat());
                ReleaseKey { bundle: self.own(&id), digest: built.digest }
            }
            Plan::Fetch(listed) => {
                let viewer = self.viewer()?;
                // The owner has not seen which bundle this is, so a blanket yes stops at friends.
                let yes = request.yes && viewer.nearness(listed.public_key) == Nearness::Friend;
                match Consent::ask(&viewer, &listed, Answer { actor, yes, named: &[] })? {
                    Ok(consent) => self.obtain(&consent, None).await.map(drop)?,
                    Err(offer) => {
                        record.task.offer = Some(offer);
                        return Ok(Err(Outcome::NeedsConsent));
                    }
                }
                let mut fetched = [self.viewer()?.describe(&listed.key())?];
                self.refresh_global(actor, &mut fetched).await;
                resolution.notes.append(&mut fetched[0].notes);
                listed.key()
            }
        };
        let release = self.pinned(&key)?;
        resolution.notes.extend(lacking_tools(&config, &release));
        let workflows = workflows(&self.blobs, &release).await?;
        record.task.workflow = match &record.request.workflow {
            Some(name) => Some(named(&workflows, name)?.name.clone()),
            // With no model, those that use no tool all give the same answer.
            None if has_model || workflows.0.iter().any(agent::Workflow::uses_tools) => {
                blocking(|| meant_for(&workflows, &key.bundle, &intent))?
            }
            None => None,
        };
        Ok(Ok(key))
    }

    /// "And on Sundays?" names no subject, so it goes to the bundle that the conversation last used.
    fn in_conversation(&self, record: &Record, none: Resolution) -> Result<(Plan, Resolution)> {
        let viewer = self.viewer_in(&record.actor, record.request.project.as_deref())?;
        let last =
            record.earlier(&viewer.view, FOLLOWED)?.into_iter().rev().find_map(|it| it.pinned);
        let shelf =
            last.map(|release| viewer.shelf(&release.bundle)).transpose()?.unwrap_or_default();
        let Some(release) = shelf.installed().filter(|it| it.revoked.is_none()) else {
            return Ok((Plan::None, none));
        };
        let plan = Plan::Use(release.clone());
        let Resolution { candidates, notes, .. } = none;
        let resolution =
            Resolution { candidates, notes, ..explain(&viewer, &plan, record.task.intent()) };
        Ok((plan, resolution))
    }

    /// The signing that a task's content was checked against. A later release does not replace it.
    pub(super) fn pinned(&self, key: &ReleaseKey) -> Result<VerifiedRelease> {
        let removed = || Error::new(Kind::Conflict, format!("{} was removed", key.bundle.id));
        library::held(&self.ledger.read()?, key)?.ok_or_else(removed)
    }

    /// The real path of a folder that commands may see: not the node's home, in it or around it.
    pub(super) fn allowed_dir(&self, dir: &Path) -> Result<PathBuf> {
        let refuse = |why: String| Error::new(Kind::Invalid, why).about(dir.display());
        let real = dir.canonicalize().map_err(|cause| refuse(cause.to_string()))?;
        let home = self.home.path();
        if !real.is_dir() {
            return Err(refuse("it is not a folder".into()));
        }
        if real.starts_with(home) || home.starts_with(&real) {
            return Err(refuse(format!(
                "a command may not see the node's home, {}",
                home.display()
            ))
            .hint("name the folder that the task is about, not one around it"));
        }
        // These show other processes, and through them the node's key.
        if ["/proc", "/sys", "/dev"]
            .iter()
            .any(|system| real.starts_with(system) && !real.starts_with("/dev/shm"))
        {
            return Err(refuse("a command may not see the system's own folders".into()));
        }
        Ok(real)
    }
}

pub(super) fn named<'a>(workflows: &'a Workflows, name: &str) -> Result<&'a agent::Workflow> {
    workflows.named(name).ok_or_else(|| {
        let error =
            Error::new(Kind::NotFound, format!("the bundle has no workflow named {name:?}"));
        match workflows.names() {
            names if names.is_empty() => error,
            names => Error::new(Kind::NotFound, format!("{error}; it has {}", names.join(", "))),
        }
    })
}

/// The workflow whose purpose covers `intent`, by the same rule as a passage.
fn meant_for(workflows: &Workflows, bundle: &BundleKey, intent: &str) -> Result<Option<String>> {
    // Most intents share no word with any, and an index takes milliseconds to make.
    if !workflows.0.iter().any(|it| share_a_word(&it.purpose(), intent)) {
        return Ok(None);
    }
    let index = Index::in_memory()?;
    let mut edit = index.edit()?;
    for workflow in &workflows.0 {
        let (source, text) = (workflow.name.clone(), workflow.purpose());
        edit.add_passage(bundle, &Passage { source, lines: [1, 1], heading: String::new(), text })?;
    }
    edit.commit(0)?;
    Ok(index
        .passages(intent, None, 1)?
        .pop()
        .filter(|hit| hit.answers)
        .map(|hit| hit.passage.source))
}
