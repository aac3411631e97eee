//! The tools of one run: those that the bundle declares, the owner allows and this node has.

use std::{collections::BTreeMap, sync::Arc};

use models::chat;
use sandbox::Sandbox;
use secrets::Keyring;

use super::{
    EXEC, SPAWN, Tool,
    exec::Exec,
    files::{EDIT, EditFile, READ, ReadFile, WRITE, WriteFile},
    jobs::Jobs,
    knowledge::{LoadModule, SEARCH, SearchKnowledge},
    outside,
    sessions::{HISTORY, SessionsHistory, SessionsSpawn},
};
use crate::{News, Run, RunError, Workspace, log::Log, modules::Modules};

/// What a node lends to its tasks.
#[derive(Clone, Copy)]
pub struct Means<'a> {
    pub sandbox: &'a Sandbox,
    pub keyring: &'a Keyring,
    /// None for a run that must not read the owner's.
    pub modules: Option<&'a Modules>,
    pub settings: &'a outside::Settings,
    pub connections: &'a Connections,
}

/// One task's jobs, browser and MCP servers. They outlast a run, so that a click which was held still
/// finds its page. Dropping this ends them.
#[derive(Default)]
pub struct Connections {
    jobs: Jobs,
    outside: tokio::sync::Mutex<BTreeMap<String, Vec<Arc<dyn Tool>>>>,
}

impl Connections {
    /// Whether there is nothing to keep for a later run.
    pub async fn is_empty(&self) -> bool {
        self.jobs.is_empty() && self.outside.lock().await.is_empty()
    }
}

pub(crate) struct Offered<'a> {
    /// What a bundle declares to get it. None for those that only read what it would be told anyway.
    pub id: Option<String>,
    pub offer: chat::Tool,
    pub tool: Arc<dyn Tool + 'a>,
}

#[derive(Default)]
pub(crate) struct Toolbox<'a> {
    offered: Vec<Offered<'a>>,
    /// Why each of the other declared tools is not there.
    pub lacking: BTreeMap<String, String>,
}

/// Why a node with these `settings` can't offer the tool that a bundle declares as `id`.
pub fn lack(settings: &outside::Settings, id: &str) -> Option<String> {
    match id {
        _ if settings.denies(id) => Some("`tools.deny` in the config names it".into()),
        SEARCH | EXEC | READ | WRITE | EDIT | SPAWN | HISTORY => None,
        _ if outside::is_known(id) => settings.lacks(id),
        _ => Some("this node has no such tool".into()),
    }
}

impl<'a> Toolbox<'a> {
    pub(crate) async fn open(run: &'a Run<'a>, log: &'a Log<'a>) -> Result<Self, RunError> {
        let mut this = Self::default();
        this.add(None, Arc::new(SearchKnowledge(log)));
        if let Some(modules) = run.means.modules
            && run.brief.is_some()
            && !modules.index().is_empty()
        {
            this.add(None, Arc::new(LoadModule(modules)));
        }
        let Some(workspace) = &run.workspace else { return Ok(this) };
        workspace.make().map_err(RunError::Scratch)?;
        for id in &run.permissions.tools {
            match declared(run, workspace, id).await {
                Ok(tools) => tools.into_iter().for_each(|tool| this.add(Some(id), tool)),
                Err(why) => {
                    let why = log.redact(&why);
                    if run.brief.is_some() {
                        run.host.tell(News::Trouble(format!("the tool {id} is left out: {why}")));
                    }
                    this.lacking.insert(id.clone(), why);
                }
            }
        }
        Ok(this)
    }

    pub(crate) fn all(&self) -> Vec<&Offered<'a>> {
        self.offered.iter().collect()
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Offered<'a>> {
        self.offered.iter().find(|it| it.offer.name == name)
    }

    fn add(&mut self, id: Option<&String>, tool: Arc<dyn Tool + 'a>) {
        self.offered.push(Offered { id: id.cloned(), offer: tool.offer(), tool });
    }
}

impl Offered<'_> {
    /// Whether it is left when the tools are narrowed to `names`.
    pub(crate) fn is_among(&self, names: &[String]) -> bool {
        self.id.as_ref().is_none_or(|id| names.contains(id) || names.contains(&self.offer.name))
    }
}

async fn declared<'a>(
    run: &'a Run<'a>,
    workspace: &'a Workspace,
    id: &str,
) -> Result<Vec<Arc<dyn Tool + 'a>>, String> {
    let Means { keyring, settings, connections, .. } = run.means;
    lack(settings, id).map_or(Ok(()), Err)?;
    let tool: Arc<dyn Tool + 'a> = match id {
        SEARCH => return Ok(Vec::new()),
        EXEC => {
            let jobs = connections.jobs.clone();
            return Ok(vec![Arc::new(Exec { run, workspace, jobs: jobs.clone() }), Arc::new(jobs)]);
        }
        READ => Arc::new(ReadFile(workspace, keyring.scanner())),
        WRITE => Arc::new(WriteFile(workspace)),
        EDIT => Arc::new(EditFile(workspace)),
        SPAWN => Arc::new(SessionsSpawn),
        HISTORY => Arc::new(SessionsHistory(run.host)),
        _ => {
            let mut open = connections.outside.lock().await;
            if !open.contains_key(id) {
                let context = outside::Context {
                    settings: settings.clone(),
                    permissions: run.permissions.clone(),
                    keyring: keyring.clone(),
                    folder: workspace.task.join("outside"),
                };
                let tools = outside::open(id, &context).await.transpose()?.unwrap_or_default();
                open.insert(id.into(), tools.into_iter().map(Arc::from).collect());
            }
            return Ok(open[id].iter().map(|tool| tool.clone() as Arc<dyn Tool + 'a>).collect());
        }
    };
    Ok(vec![tool])
}
