//! From held releases to skills on disk.

use api::{Kind, installs::InstalledSkill};
use futures::{StreamExt, stream};
use install::{FileSum, Locked};
use pipeline::skill::{Purpose, Skill};
use protocol::SkillName;

use super::{
    Site,
    copies::{Order, WasLocked},
    global::GLOBAL,
};
use crate::{Actor, Error, Node, Result, audit::Note, bundles::hidden_characters, library};

/// How many skills are in memory at once, and share one commit.
const AT_ONCE: usize = 128;

/// One skill on its way to its folders.
pub(super) struct Job {
    pub locked: Locked,
    pub report: InstalledSkill,
}

impl Node {
    /// Notes the hidden characters of each job, and says whether there are any.
    pub(super) async fn look_for_hidden(&self, jobs: &mut [Job]) -> bool {
        let mut found = false;
        for Job { locked, report } in jobs {
            // One that can't be rendered fails when it is written.
            let skill = self.held_skill(&report.name, &locked.key()).await;
            let notes = skill.map(|skill| hidden(&skill)).unwrap_or_default();
            found |= !notes.is_empty();
            report.notes.extend(notes);
        }
        found
    }

    /// Writes each job that has not failed, and locks those that were written.
    pub(super) async fn write_skills(
        &self,
        actor: &Actor,
        site: &mut Site,
        jobs: &mut [Job],
        force: bool,
    ) -> Result<()> {
        let mut jobs: Vec<_> =
            jobs.iter_mut().filter(|job| job.report.problems.is_empty()).collect();
        let mut changed = Vec::new();
        for jobs in jobs.chunks_mut(AT_ONCE) {
            let orders = stream::iter(0..jobs.len()).map(|at| self.order(site, jobs[at]));
            let orders: Vec<_> = orders.buffered(16).collect().await;
            let mut filled = self
                .copies
                .write(&site.root, &Vec::from_iter(orders.iter().flatten()), force)?
                .into_iter();
            for (Job { locked, report }, order) in jobs.iter_mut().map(|job| &mut **job).zip(orders)
            {
                match order
                    .and_then(|order| Ok((order, filled.next().transpose()?.unwrap_or_default())))
                {
                    Err(error) => report.problems.push(error.in_full()),
                    Ok((Order { skill, folders, .. }, filled)) => {
                        let before = site.lock.skills.insert(report.name.clone(), locked.clone());
                        report.changed = filled.changed || before.as_ref() != Some(locked);
                        report.folders =
                            folders.iter().map(|folder| folder.display().to_string()).collect();
                        report.notes.extend(
                            [hidden(&skill), skill.repairs, filled.notes].into_iter().flatten(),
                        );
                        changed.extend(report.changed.then(|| locked.key().to_string()));
                    }
                }
            }
        }
        if changed.is_empty() {
            return Ok(());
        }
        site.save()?;
        self.ledger.change(|change| {
            if site.is_global() {
                GLOBAL.put(change, "place", &site.place)?;
            }
            let note = Note::new(actor.name(), "skill.installed", site.root.display().to_string());
            self.ledger.audit(change, Note { artefacts: changed, ..note })
        })
    }

    async fn order(&self, site: &Site, Job { locked, report }: &Job) -> Result<Order> {
        let (name, release) = (&report.name, locked.key());
        let mut was_locked = None;
        if let Some(old) = site.lock.skills.get(name) {
            let skill = if old.key() == release {
                None
            } else {
                self.held_skill(name, &old.key()).await.ok()
            };
            let files = skill.map(|skill| skill.files.iter().map(FileSum::of).collect());
            was_locked =
                Some(WasLocked { release: old.key(), folders: site.folders(name, old)?, files });
        }
        let (skill, folders) =
            (self.held_skill(name, &release).await?, site.folders(name, locked)?);
        Ok(Order { skill, release, folders, locked: was_locked })
    }

    /// The files of a release that is held, as the skill `name`.
    pub(super) async fn held_skill(
        &self,
        name: &SkillName,
        key: &protocol::ReleaseKey,
    ) -> Result<Skill> {
        let release = library::held(&self.ledger.read()?, key)?;
        let release = release
            .ok_or_else(|| Error::new(Kind::NotFound, "the node has not fetched that release"))?;
        self.render(&self.blobs.recall(&release).await?, Some(name), Purpose::Install).await
    }
}

fn hidden(skill: &Skill) -> Vec<String> {
    let texts =
        skill.files.iter().filter_map(|file| Some((&file.path, reader::decode(&file.bytes)?)));
    texts
        .flat_map(|(path, text)| hidden_characters(path, &text))
        .map(|advice| advice.to_string())
        .collect()
}
