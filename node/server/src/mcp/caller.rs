//! The API calls that can be made through MCP. Each one that can name a project does.

use std::path::PathBuf;

use api::{
    Client, Error,
    bundles::{Bundle, ListBundles, Show, Shown},
    contents::{FileText, ReadFile},
    resolve::{Passage, Resolution, Resolve, Search},
    tasks::{CancelTask, Check, CreateTask, GetTask, Task, Verdict},
};
use tokio_util::sync::CancellationToken;

/// A node, as one MCP request sees it.
#[derive(Clone)]
pub struct Caller {
    client: Client,
    project: Option<PathBuf>,
}

impl Caller {
    /// With a `project`, it sees only the bundles in that folder's lockfile.
    pub fn new(client: Client, project: Option<PathBuf>) -> Self {
        Self { client, project }
    }

    pub(super) fn is_in_project(&self) -> bool {
        self.project.is_some()
    }

    pub(super) async fn installed(
        &self,
        limit: usize,
        cursor: Option<String>,
    ) -> Result<Vec<Bundle>, Error> {
        let project = self.project.clone();
        self.client
            .call(ListBundles { installed: true, text: None, limit: Some(limit), cursor, project })
            .await
    }

    pub(super) async fn show(&self, reference: String) -> Result<Shown, Error> {
        self.client.call(Show { reference, brief: true, project: self.project.clone() }).await
    }

    pub(super) async fn read(&self, reference: String, path: String) -> Result<FileText, Error> {
        self.client.call(ReadFile { reference, path, project: self.project.clone() }).await
    }

    pub(super) async fn search(
        &self,
        q: String,
        bundle: Option<String>,
        limit: usize,
    ) -> Result<Vec<Passage>, Error> {
        let project = self.project.clone();
        self.client.call(Search { q, bundle, limit: Some(limit), project }).await
    }

    pub(super) async fn resolve(&self, intent: String) -> Result<Resolution, Error> {
        self.client.call(Resolve { intent, from: Vec::new(), project: self.project.clone() }).await
    }

    pub(super) async fn check(&self, check: Check) -> Result<Verdict, Error> {
        self.client.call(check).await
    }

    /// Runs a task until it ends or is held, or until `cancelled` cancels it.
    pub(super) async fn ask(
        &self,
        intent: &str,
        bundle: Option<String>,
        workflow: Option<String>,
        cancelled: &CancellationToken,
    ) -> Result<Task, Error> {
        let project = self.project.clone();
        let create = CreateTask { bundle, workflow, project, ..CreateTask::asking(intent) };
        let Task { id, .. } = self.client.call(create).await?;
        let ended = self.client.call(GetTask { id: id.clone(), wait: true });
        match cancelled.run_until_cancelled(ended).await {
            Some(task) => task,
            None => self.client.call(CancelTask { id }).await,
        }
    }
}
