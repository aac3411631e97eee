//! One run of a task, from its record to an ending.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Instant,
};

use agent::{Connections, Ending, Folder, Means, Run, RunError, Workflow, Workspace};
use api::Kind;
use protocol::{Permissions, ReleaseKey, VerifiedRelease};
use store::records::{Change, View};

use super::{host::TaskHost, plan::named, record::Record, seat::Seat};
use crate::{
    Error, Node, Result, access, blocking,
    bundles::{policy, workflows},
    catalog,
};

impl Node {
    /// Takes a task as far as it can go, and records how that ended.
    pub(super) async fn advance(&self, number: u64, mut seat: Seat) -> Result<()> {
        let mut record = Record::load(&self.ledger.read()?, number)?;
        if record.task.outcome.is_some() {
            return Ok(());
        }
        if record.task.outside {
            return self.judge_posted(&record).await;
        }
        record.actor = access::as_now(&self.ledger.read()?, &record.actor)?;
        self.learn_secrets();
        let until_pinned = self.blobs.lease().await;
        let planned = match record.pinned.clone() {
            Some(release) => Ok(Ok(release)),
            None => self.plan(&mut record).await,
        };
        let mut starts = false;
        self.update(number, |change, stored| {
            let task = record.task.clone();
            (stored.task.resolution, stored.task.workflow, stored.task.offer) =
                (task.resolution, task.workflow, task.offer);
            (stored.task.error, stored.task.retry_at, stored.error_is_private) =
                (None, None, false);
            match &planned {
                Ok(Ok(release)) => {
                    stored.pinned = Some(release.clone());
                    starts = self.take_seat(change, stored, &seat)?;
                }
                Ok(Err(outcome)) => stored.end(*outcome),
                Err(_) => {}
            }
            Ok(())
        })?;
        drop(until_pinned);
        let (Ok(release), true) = (planned?, starts) else { return Ok(()) };

        let (start, connections) = (Instant::now(), self.tasks.connections(&record.task.id));
        let ending = tokio::select! {
            biased;
            revoked = self.revocation_of(&release) => Err(revoked),
            ending = self.run(&record, &release, &connections, &mut seat) => ending,
        }?;
        // It is parked first, so that an end which is recorded at any time after this finds it.
        let (node, key) = (self.clone(), release.clone());
        let revoked = async move { drop(node.revocation_of(&key).await) };
        self.tasks.park(&record.task.id, &ending, connections, revoked).await;
        self.update(number, |change, record| {
            not_revoked(change, &release)?;
            record.time_used += start.elapsed();
            match ending {
                Ok(ending) => self.conclude(change, record, ending),
                Err(fault) => self.put_off(change, record, &fault),
            }
        })
        .map(drop)
    }

    async fn run(
        &self,
        record: &Record,
        key: &ReleaseKey,
        connections: &Connections,
        seat: &mut Seat,
    ) -> Result<Result<Ending, RunError>> {
        let (release, journal) = (self.pinned(key)?, record.journal(&self.ledger.read()?)?);
        let workflow = self.workflow(&release, record.task.workflow.as_deref()).await?;
        self.check_open(&record.actor, &release)?;
        let is_demo = record.actor.is_demo();
        if is_demo && workflow.uses_tools() {
            return Err(Error::new(
                Kind::Forbidden,
                "that workflow runs tools, and a demo user has none",
            )
            .hint("ask an admin for a full account"));
        }
        let permissions = if is_demo { &Permissions::default() } else { &release.permissions };
        let config = self.home.config()?;
        let models = self.engines.models(&config).filter(|_| workflow.has_prompts());
        let brief = match self.brief_for_deerflow(record, &release, &workflow, &config).await? {
            None if seat.has_model(&config) && workflow.has_prompts() => {
                Some(self.brief(record, &release, &config.tasks).await?)
            }
            brief => brief,
        };
        let policy = self.home.policy()?.and(&policy(&self.blobs, &release).await?);
        let policy = policy.and(&record.actor.policy());
        let has_tools = !permissions.tools.is_empty() && (brief.is_some() || workflow.uses_tools());
        let run = Run {
            host: &TaskHost { node: self, record, release: key, models },
            intent: record.task.intent(),
            workflow: &workflow,
            permissions,
            workspace: match has_tools && seat.worker().is_none() {
                true => Some(self.workspace(record, &release).await?),
                false => None,
            },
            policy: &policy,
            means: Means {
                sandbox: &self.engines.sandbox(&config),
                keyring: &self.keyring,
                modules: record.actor.has_modules().then_some(&self.modules),
                settings: &config.tools,
                connections,
            },
            brief,
        };
        let ending = match seat {
            Seat::Here { .. } => run.resume(journal).await,
            Seat::Worker(it) => {
                it.resume(self, (record, &release), &run, has_tools, journal).await?
            }
        };
        match ending {
            Ok(ending) => self.with_second_opinion(record, ending, run.threshold()).await.map(Ok),
            Err(error) => Ok(Err(error)),
        }
    }

    pub(super) async fn workflow(
        &self,
        release: &VerifiedRelease,
        name: Option<&str>,
    ) -> Result<Workflow> {
        Ok(match name {
            Some(name) => named(&workflows(&self.blobs, release).await?, name)?.clone(),
            None => Workflow::default(),
        })
    }

    pub(super) async fn checkout_for_commands(&self, release: &VerifiedRelease) -> Result<PathBuf> {
        if sandbox::exposes(self.home.path()) {
            return Err(Error::new(
                Kind::Conflict,
                "the node's home lies in a system folder that commands can read",
            )
            .hint("move it, and name the new place with --home"));
        }
        Ok(self.blobs.checkout(release).await?)
    }

    async fn workspace(&self, record: &Record, release: &VerifiedRelease) -> Result<Workspace> {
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
            bundle: self.checkout_for_commands(release).await?,
            foreign: release.public_key != self.me(),
            task: self.home.task(&record.task.id),
        })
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
        drop(self.tasks.connections(&record.task.id));
        // A dead letter needs it when it is retried.
        if !record.is_dead_letter() {
            remove_folder(&self.home.task(&record.task.id));
        }
    }

    /// Returns when `release` is revoked.
    pub(super) async fn revocation_of(&self, release: &ReleaseKey) -> Error {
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

/// Removes a folder that commands have worked in, if it is there.
pub(super) fn remove_folder(folder: &Path) {
    let remove = || fs::remove_dir_all(folder);
    if folder.exists()
        && let Err(error) =
            blocking(|| remove().or_else(|_| unlock(folder).and_then(|()| remove())))
    {
        tracing::warn!("can't remove {}: {error}", folder.display());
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
