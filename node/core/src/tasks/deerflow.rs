//! Which tasks run in DeerFlow, and taking back what was sent there.

use std::time::Duration;

use agent::{
    Brief, Workflow,
    deerflow::{Bundles, Engagement, Fault, Settings, Use},
};
use api::Kind;
use protocol::{Digest, ReleaseKey, SkillName, VerifiedRelease};
use store::records::{Table, View};
use tokio::time::{sleep, timeout};

use super::record::{Record, load_all};
use crate::{
    Actor, Error, Node, Result, audit::Note, bundles::Among, catalog, home::Config, library,
};

/// The numbers of the tasks that may have threads there.
const TASKS: Table<u64, u64> = Table::new("deerflow.tasks");
/// The releases that may be skills there, by their keys.
const SKILLS: Table<str, ReleaseKey> = Table::new("deerflow.skills");

const SOON: Duration = Duration::from_secs(30);
/// Five wrong passwords lock this machine out of DeerFlow for five minutes.
const LATER: Duration = Duration::from_secs(15 * 60);

impl Node {
    /// The DeerFlow that answers the prompts of `actor`'s tasks on that release.
    pub(super) fn deerflow_for<'a>(
        &self,
        actor: &Actor,
        key: &ReleaseKey,
        config: &'a Config,
    ) -> Result<Option<&'a Settings>> {
        // Whether DeerFlow has tools of its own shows only once it has used one.
        let Some(settings) = config.deerflow.as_ref().filter(|_| !actor.is_demo()) else {
            return Ok(None);
        };
        Ok(self.is_among(&self.pinned(key)?, &settings.bundles)?.then_some(settings))
    }

    /// What DeerFlow is told for this task, if the owner has it run there. It is put on record
    /// first, so that whatever is sent can be taken back.
    pub(super) async fn brief_for_deerflow(
        &self,
        record: &Record,
        release: &VerifiedRelease,
        workflow: &Workflow,
        config: &Config,
    ) -> Result<Option<Brief>> {
        let settings = self.deerflow_for(&record.actor, &release.key(), config)?;
        let Some(settings) = settings.filter(|_| workflow.has_prompts()) else { return Ok(None) };
        self.online().map_err(|error| error.about("DeerFlow calls back for its tools"))?;
        let (key, skill) = (release.key(), self.skill_name(&release.key()));
        self.ledger.change(|change| {
            if !TASKS.has(change, &record.number)? {
                let detail = format!("{} {}, as the skill {skill}", release.id, release.version);
                self.ledger
                    .audit(change, record.note(record.actor.name(), "deerflow.sent", detail))?;
            }
            TASKS.put(change, &record.number, &record.number)?;
            Ok(SKILLS.put(change, &key.to_string(), &key)?)
        })?;
        let (client, desks) = (self.engines.deerflow(settings), self.engines.desks.clone());
        let deerflow = Some(Engagement { client, desks, task: record.task.id.clone(), skill });
        let brief = self.brief(record, release, &config.tasks).await?;
        // It plans for itself.
        Ok(Some(Brief { deerflow, is_complex: false, ..brief }))
    }

    /// Whether the owner has set DeerFlow up.
    pub fn has_deerflow(&self) -> bool {
        self.home.config().is_ok_and(|config| config.deerflow.is_some())
    }

    /// Whether `token` is the pass of a run in DeerFlow that is under way.
    pub fn is_pass(&self, token: &str) -> bool {
        self.engines.desks.admits(token)
    }

    /// Calls a tool of the task whose run has this `pass`.
    pub async fn use_tool(&self, pass: Option<&str>, call: Use) -> Result<String> {
        let pass = pass.ok_or_else(|| {
            Error::new(Kind::Unauthorized, "the call came with no pass")
                .hint("DeerFlow needs the interceptor in docs/deerflow.md")
        })?;
        let result = self.engines.desks.call(pass, call).await;
        result.ok_or_else(|| Error::new(Kind::Unauthorized, "no task that runs has this pass"))
    }

    /// Deletes the threads of tasks as they end, and the skills of bundles as they go.
    pub(crate) async fn keep_deerflow_tidy(self) {
        let (mut bundles, mut tasks) = (self.ledger.events(), self.tasks.news());
        loop {
            match self.tidy_deerflow().await {
                Ok(()) => tokio::select! {
                    _ = bundles.changed() => {}
                    _ = tasks.changed() => {}
                },
                Err(error) => {
                    tracing::info!("{}", self.ledger.secrets.redact(&error.to_string()));
                    sleep(SOON).await;
                    if error.kind() != Kind::Unavailable {
                        // A revocation does not wait for that.
                        timeout(LATER, bundles.changed()).await.ok();
                    }
                }
            }
        }
    }

    async fn tidy_deerflow(&self) -> Result<()> {
        let (tasks, releases) = spent(&self.ledger.read()?)?;
        if tasks.is_empty() && releases.is_empty() {
            return Ok(());
        }
        let Some(settings) = self.home.config()?.deerflow else { return Ok(()) };
        let client = self.engines.deerflow(&settings);
        for release in releases {
            let skill = self.skill_name(&release);
            client.remove_skill(&skill).await?;
            self.ledger.change(|change| {
                SKILLS.remove(change, &release.to_string())?;
                let detail = format!("the skill {skill}, of {}", release.bundle.id);
                self.ledger.audit(change, Note::new("node", "deerflow.taken_back", detail))
            })?;
        }
        for Record { number, task, .. } in tasks {
            client.forget(&task.id).await?;
            self.ledger.jot(|change| Ok(TASKS.remove(change, &number)?))?;
        }
        Ok(())
    }

    fn is_among(&self, release: &VerifiedRelease, bundles: &Bundles) -> Result<bool> {
        Ok(match bundles {
            Bundles::All => true,
            Bundles::Wishing => release.manifest().runtime.eq_ignore_ascii_case("deerflow"),
            Bundles::Named(references) => {
                let viewer = self.viewer()?;
                // One that names nothing, or several, is for `doctor`.
                let mut found = references.iter().flat_map(|it| viewer.find(it, Among::All));
                found.any(|it| it.prefer(|_| true).bundle() == release.bundle())
            }
        })
    }

    /// No two releases share one, nor do two nodes, and it does not tell which bundle it is.
    fn skill_name(&self, release: &ReleaseKey) -> SkillName {
        let hash = Digest::of(format!("{}/{release}", self.me().hex()).as_bytes()).hex();
        format!("bundle-{}", &hash[..32]).parse().expect("it is a valid name")
    }
}

/// The tasks whose threads are of no more use, and the releases whose skills must go.
fn spent(view: &impl View) -> Result<(Vec<Record>, Vec<ReleaseKey>)> {
    let tasks = load_all(view, &TASKS.all(view)?)?.into_iter();
    let (ended, open): (Vec<_>, Vec<_>) = tasks.partition(Record::is_over);
    let mut gone = Vec::new();
    for key in SKILLS.all(view)? {
        let is_here =
            library::is_held(view, &key)? && library::installed(view, &key.bundle)?.is_some();
        let is_in_use = open.iter().any(|it| it.pinned.as_ref() == Some(&key));
        if catalog::revoked(view, &key)?.is_some() || !is_here && !is_in_use {
            gone.push(key);
        }
    }
    Ok((ended, gone))
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(if fault.may_pass { Kind::Unavailable } else { Kind::Conflict }, fault)
    }
}
