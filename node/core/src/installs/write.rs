//! From held releases to skills on disk.

use api::{Kind, installs::InstalledSkill};
use futures::{StreamExt, stream};
use install::{Before, FileSum, Locked};
use pipeline::skill::{Purpose, Skill};
use protocol::SkillName;

use super::{Site, copies::Order, global::GLOBAL};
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
            report.notes = self
                .held_skill(&report.name, &locked.key())
                .await
                .map(|skill| hidden(&skill))
                .unwrap_or_default();
            found |= !report.notes.is_empty();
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
            let prepared = stream::iter(0..jobs.len())
                .map(|at| self.prepare(site, jobs[at]))
                .buffered(16)
                .collect::<Vec<_>>()
                .await;
            let (mut orders, mut owners) = (Vec::new(), Vec::new());
            for (at, prepared) in prepared.iter().enumerate() {
                let Job { locked, report } = &mut *jobs[at];
                let Prepared { skill, folders, baseline } = match prepared {
                    Ok(prepared) => prepared,
                    Err(error) => {
                        report.problems.push(error.in_full());
                        continue;
                    }
                };
                report.notes.extend(skill.repairs.iter().cloned().chain(hidden(skill)));
                let was_locked = site.lock.skills.contains_key(&report.name);
                for folder in folders {
                    let unrecorded = baseline.as_deref().map_or(
                        if was_locked { Before::Unknown } else { Before::Nothing },
                        Before::Wrote,
                    );
                    orders.push(Order {
                        folder: folder.clone(),
                        release: locked.key(),
                        skill,
                        unrecorded,
                    });
                    owners.push((at, folder));
                }
            }
            for ((at, folder), result) in
                owners.into_iter().zip(self.copies.write(&site.root, orders, force)?)
            {
                let report = &mut jobs[at].report;
                match result {
                    Ok((written, notes)) => {
                        report.changed |= written;
                        report.folders.push(folder.display().to_string());
                        report.notes.extend(notes);
                    }
                    Err(error) => report.problems.push(error.in_full()),
                }
            }
            for Job { locked, report } in
                jobs.iter_mut().map(|job| &mut **job).filter(|job| job.report.problems.is_empty())
            {
                report.changed |=
                    site.lock.skills.insert(report.name.clone(), locked.clone()).as_ref()
                        != Some(locked);
                changed.extend(report.changed.then(|| locked.key().to_string()));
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

    async fn prepare(&self, site: &Site, Job { locked, report }: &Job) -> Result<Prepared> {
        let (name, folders) = (&report.name, site.folders(&report.name, locked)?);
        // In a fresh clone, git wrote the copies. The release that was locked says what is no edit.
        let mut baseline = None;
        if let Some(old) = site.lock.skills.get(name).filter(|old| old.digest != locked.digest)
            && folders.iter().any(|folder| !self.copies.knows(folder).unwrap_or_default())
            && let Ok(old) = self.held_skill(name, &old.key()).await
        {
            baseline = Some(old.files.iter().map(FileSum::of).collect());
        }
        Ok(Prepared { skill: self.held_skill(name, &locked.key()).await?, folders, baseline })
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
        self.render(&self.blobs.load(&release).await?, Some(name), Purpose::Install).await
    }
}

struct Prepared {
    skill: Skill,
    folders: Vec<std::path::PathBuf>,
    baseline: Option<Vec<FileSum>>,
}

fn hidden(skill: &Skill) -> Vec<String> {
    let texts =
        skill.files.iter().filter_map(|file| Some((&file.path, reader::decode(&file.bytes)?)));
    texts
        .flat_map(|(path, text)| hidden_characters(path, &text))
        .map(|advice| advice.to_string())
        .collect()
}
