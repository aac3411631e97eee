//! One run of a task, from its record to an ending.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, time::Instant};

use agent::{Connections, Ending, Folder, Means, Run, RunError, Workflow, Workspace};
use api::{
    Kind,
    resolve::Passage,
    tasks::{GateStatus, Outcome, Status, Verdict},
};
use protocol::{ReleaseKey, VerifiedRelease};
use store::records::{Change, View};

use super::{host::TaskHost, plan::named, record::Record};
use crate::{
    Error, Node, Result,
    audit::Note,
    blocking,
    bundles::{Listed, workflows},
    catalog, library, memory,
};

impl Node {
    /// Takes a task as far as it can go, and records how that ended.
    pub(super) async fn advance(&self, number: u64) -> Result<()> {
        let mut record = Record::load(&self.ledger.read()?, number)?;
        if record.task.outcome.is_some() {
            return Ok(());
        }
        self.learn_secrets();
        let until_pinned = self.blobs.lease().await;
        let planned = match record.pinned.clone() {
            Some(release) => Ok(Ok(release)),
            None => self.plan(&mut record).await,
        };
        self.update(number, |_, stored| {
            let task = record.task.clone();
            (stored.task.resolution, stored.task.workflow, stored.task.offer) =
                (task.resolution, task.workflow, task.offer);
            (stored.task.error, stored.task.retry_at) = (None, None);
            match &planned {
                Ok(Ok(release)) => {
                    (stored.pinned, stored.task.status) =
                        (Some(release.clone()), Status::InProgress)
                }
                Ok(Err(outcome)) => stored.end(*outcome),
                Err(_) => {}
            }
            Ok(())
        })?;
        drop(until_pinned);
        let Ok(release) = planned? else { return Ok(()) };

        let (start, connections) = (Instant::now(), self.tasks.connections(number));
        let ending = tokio::select! {
            biased;
            revoked = self.revocation_of(&release) => Err(revoked),
            ending = self.run(&record, &release, &connections) => ending,
        }?;
        // It is parked first, so that an end which is recorded at any time after this finds it.
        let goes_on = matches!(ending, Ok(Ending::Held(_)) | Err(RunError::Model(_)));
        if goes_on && !connections.is_empty().await {
            let (node, release) = (self.clone(), release.clone());
            self.tasks
                .park(number, connections, async move { drop(node.revocation_of(&release).await) });
        } else {
            drop(connections);
        }
        self.update(number, |change, record| {
            not_revoked(change, &release)?;
            record.time_used += start.elapsed();
            match ending {
                Ok(ending) => self.conclude(change, record, &release, ending),
                Err(RunError::Model(fault)) => self.put_off(change, record, &fault),
                Err(error) => Err(Error::new(Kind::Conflict, error)),
            }
        })
        .map(drop)
    }

    async fn run(
        &self,
        record: &Record,
        key: &ReleaseKey,
        connections: &Connections,
    ) -> Result<Result<Ending, RunError>> {
        let (release, journal) = (self.pinned(key)?, record.journal(&self.ledger.read()?)?);
        let workflow = match &record.task.workflow {
            Some(name) => named(&workflows(&self.blobs, &release).await?, name)?.clone(),
            None => Workflow::default(),
        };
        let config = self.home.config()?;
        let models = self.engines.models(&config).filter(|_| workflow.has_prompts());
        let brief = match models {
            Some(_) => Some(self.brief(record, &release, &config.tasks).await?),
            None => None,
        };
        let has_tools =
            !release.permissions.tools.is_empty() && (brief.is_some() || workflow.uses_tools());
        let run = Run {
            host: &TaskHost { node: self, record, release: key, models },
            intent: record.task.intent(),
            workflow: &workflow,
            permissions: &release.permissions,
            workspace: if has_tools { Some(self.workspace(record, &release).await?) } else { None },
            threshold: config.threshold(),
            means: Means {
                sandbox: &self.engines.sandbox(&config),
                keyring: &self.keyring,
                modules: &self.modules,
                settings: &config.tools,
                connections,
            },
            brief,
        };
        Ok(run.resume(journal).await)
    }

    async fn workspace(&self, record: &Record, release: &VerifiedRelease) -> Result<Workspace> {
        if sandbox::exposes(self.home.path()) {
            return Err(Error::new(
                Kind::Conflict,
                "the node's home lies in a system folder that commands can read",
            )
            .hint("move it, and name the new place with --home"));
        }
        // Checked again: while the task was held, the path may have come to lead elsewhere.
        let dir = record.request.dir.as_deref().map(|dir| match self.allowed_dir(dir)? {
            path if path == dir => Ok(Folder { path, writable: record.request.write }),
            _ => Err(Error::new(
                Kind::Conflict,
                format!("{} now leads to another folder", dir.display()),
            )),
        });
        Ok(Workspace {
            dir: dir.transpose()?,
            bundle: self.blobs.checkout(release).await?,
            foreign: release.public_key != self.me(),
            task: self.home.task(&record.task.id),
        })
    }

    fn conclude(
        &self,
        change: &Change,
        record: &mut Record,
        release: &ReleaseKey,
        ending: Ending,
    ) -> Result<()> {
        let (answer, assessment) = match ending {
            Ending::Held(held) => return self.hold(change, record, held),
            Ending::Uncovered => {
                record.end(Outcome::Uncovered);
                return Ok(());
            }
            Ending::NeedsFolder => {
                record.task.error =
                    Some("this workflow works on a folder; name it with --dir".into());
                record.end(Outcome::NeedsFolder);
                return Ok(());
            }
            Ending::Spent(what) => {
                record.end(Outcome::OutOfBudget);
                let why = format!(
                    "the task has used up its {what}; `tasks:` in the config sets the budget, and a manifest may lower it"
                );
                return self.note_end(change, record, "task.stopped", &why);
            }
            Ending::Looping(what) => {
                record.end(Outcome::Looping);
                return self.note_end(
                    change,
                    record,
                    "task.stopped",
                    &format!("the model is stuck in a loop: {what}"),
                );
            }
            Ending::Answered(answer, assessment) => (answer, assessment),
        };
        let artefacts = [release.to_string()]
            .into_iter()
            .chain(answer.citations.iter().map(Passage::place))
            .collect();
        let note = record.note(
            record.actor.name(),
            "gate.result",
            format!("an answer from {}", release.bundle.id),
        );
        self.ledger.audit(change, Note { assessment: Some(&assessment), artefacts, ..note })?;
        // A verdict that a person has ruled on says more than a clean one after it.
        let was_released = record.task.gate.findings == assessment.findings();
        if record.holds == 0 || assessment.has_gaps() && !was_released {
            record.task.gate = Verdict::new(GateStatus::Open, &assessment);
        }
        if record.task.usage.steps > 0 && !assessment.has_gaps() {
            let worked = memory::Worked {
                intent: record.task.intent(),
                journal: &record.journal(change)?,
                citations: &answer.citations,
            };
            memory::learn(change, &record.actor, &release.bundle, worked)?;
        }
        // The label is ours and no claim of the answer's, so it comes after the gate.
        let past = Listed::find(change, release)?.and_then(|it| it.status?.past());
        let label = past
            .map(|past| format!("[{past}] Its publisher has marked this knowledge as {past}.\n\n"));
        record.task.answer = Some(label.unwrap_or_default() + &answer.text);
        record.task.citations = answer.citations;
        record.end(Outcome::Answered);
        library::count_run(change, &release.bundle)
    }

    /// Changes a task that is still to run, and says whether it was. One that was cancelled
    /// meanwhile stays as it is.
    pub(super) fn update(
        &self,
        number: u64,
        edit: impl FnOnce(&Change, &mut Record) -> Result<()>,
    ) -> Result<bool> {
        let (record, is_on) = self.ledger.change(|change| {
            let mut record = Record::load(change, number)?;
            let is_on = record.task.outcome.is_none();
            if is_on {
                edit(change, &mut record)?;
                record.save(change)?;
            }
            Ok((record, is_on))
        })?;
        if is_on && record.has_ended() {
            self.clean_up(&record);
        }
        Ok(is_on)
    }

    /// Ends what a task that has ended has left open, and removes its folder.
    pub(super) fn clean_up(&self, record: &Record) {
        drop(self.tasks.connections(record.number));
        let folder = self.home.task(&record.task.id);
        // A dead letter needs it when it is retried.
        if record.task.outcome != Some(Outcome::DeadLetter)
            && folder.exists()
            && let Err(error) = blocking(|| {
                fs::remove_dir_all(&folder)
                    .or_else(|_| unlock(&folder).and_then(|()| fs::remove_dir_all(&folder)))
            })
        {
            tracing::warn!("can't remove {}: {error}", folder.display());
        }
    }

    /// Returns when `release` is revoked.
    async fn revocation_of(&self, release: &ReleaseKey) -> Error {
        let mut events = self.ledger.events();
        loop {
            if let Err(error) = self.ledger.read().and_then(|view| not_revoked(&view, release)) {
                return error;
            }
            // The ledger outlives this borrow of it, so the channel stays open.
            let _ = events.changed().await;
        }
    }
}

pub(super) fn not_revoked(view: &impl View, release: &ReleaseKey) -> Result<()> {
    match catalog::revoked(view, release)? {
        Some(reason) => {
            Err(Error::new(Kind::Conflict, format!("{} was revoked: {reason}", release.bundle.id)))
        }
        None => Ok(()),
    }
}

/// Gives back the rights that a command took from its own folders.
fn unlock(folder: &Path) -> std::io::Result<()> {
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            folders.extend(entry.file_type()?.is_dir().then(|| entry.path()));
        }
    }
    Ok(())
}
