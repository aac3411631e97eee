//! Threads, in which DeerFlow keeps a run. Each has one run, and is marked with its task and step.

use std::time::Duration;

use futures::{Stream, TryStreamExt};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use sse_stream::{Sse, SseStream};

use super::{Client, Fault, client::items};

const TASK: &str = "bundlefabric_task";
const STEP: &str = "bundlefabric_step";
/// The secret of a run that the owner's interceptor sends with each call.
const PASS: &str = "BUNDLEFABRIC_PASS";
/// Nodes of its graph. A turn takes about ten, so its own 100 would end a run before our budget does.
const RECURSION_LIMIT: u32 = 1_000;
const MOMENT: Duration = Duration::from_millis(250);
const TRIES: u32 = 20;

pub(super) struct Thread<'a> {
    client: &'a Client,
    pub id: String,
}

impl Client {
    /// Stops and deletes all the threads of a task.
    pub async fn forget(&self, task: &str) -> Result<(), Fault> {
        for thread in self.threads(json!({TASK: task})).await? {
            thread.stop().await?;
            thread.delete().await?;
        }
        Ok(())
    }

    pub(super) async fn new_thread(&self, task: &str, step: &str) -> Result<Thread<'_>, Fault> {
        let marks = json!({"metadata": {TASK: task, STEP: step}});
        self.thread(&self.post("api/threads", marks, "make a thread").await?)
    }

    /// What earlier runs of `step` have left.
    pub(super) async fn threads_of(
        &self,
        task: &str,
        step: &str,
    ) -> Result<Vec<Thread<'_>>, Fault> {
        self.threads(json!({TASK: task, STEP: step})).await
    }

    async fn threads(&self, marks: Value) -> Result<Vec<Thread<'_>>, Fault> {
        let found = self.post("api/threads/search", json!({"metadata": marks}), "find threads");
        let found = found.await?;
        // They will be deleted, so the search is not taken on trust.
        let ours = items(&found).filter(|it| it["metadata"][TASK] == marks[TASK]);
        ours.map(|it| self.thread(it)).collect()
    }

    fn thread(&self, described: &Value) -> Result<Thread<'_>, Fault> {
        let id = described["thread_id"].as_str().ok_or_else(|| self.stranger())?;
        Ok(Thread { client: self, id: id.into() })
    }
}

impl Thread<'_> {
    pub(super) fn path(&self, rest: &str) -> String {
        format!("api/threads/{}{rest}", self.id)
    }

    /// Starts the run, and gives its events. Dropping them cancels it.
    pub(super) async fn run(
        &self,
        messages: Vec<Value>,
        pass: &str,
    ) -> Result<impl Stream<Item = Result<Sse, Fault>> + use<>, Fault> {
        // Sub-agents are not given the run's secrets, so they could use only DeerFlow's own tools.
        let mut context = json!({"subagent_enabled": false, "disable_clarification": true});
        if let Some(model) = &self.client.settings.model {
            context["model_name"] = model.as_str().into();
        }
        let run = json!({
            "input": {"messages": messages},
            "context": context,
            "config": {"recursion_limit": RECURSION_LIMIT, "context": {"secrets": {PASS: pass}}},
            "stream_mode": ["updates", "custom"],
            "on_disconnect": "cancel",
        });
        let reply =
            self.client.send(Method::POST, &self.path("/runs/stream"), Some(run.into())).await;
        let reply = Fault::check(reply?, "start a run").await?;
        let broken = |cause| Fault::passing(format!("broke off: {}", models::root_of(&cause)));
        Ok(SseStream::from_bytes_stream(reply.bytes_stream()).map_err(broken))
    }

    /// Returns once its run, if it has one, has stopped.
    pub(super) async fn stop(&self) -> Result<(), Fault> {
        let runs = self.client.get(&self.path("/runs"), "list runs").await?;
        let going =
            items(&runs).filter(|it| it["status"] == "running" || it["status"] == "pending");
        for id in Vec::from_iter(going.filter_map(|it| it["run_id"].as_str())) {
            let path = self.path(&format!("/runs/{id}/cancel?wait=true"));
            self.client
                .ensure((Method::POST, &path, None), StatusCode::CONFLICT, "stop a run")
                .await?;
        }
        Ok(())
    }

    /// All that was said in it, as DeerFlow has it on disk.
    pub(super) async fn messages(&self) -> Result<Value, Fault> {
        let state = self.client.get(&self.path("/state"), "show a thread").await?;
        Ok(state["values"]["messages"].clone())
    }

    /// DeerFlow refuses for a moment after a run has ended, while it writes its records.
    pub(super) async fn delete(&self) -> Result<(), Fault> {
        for _ in 0..TRIES {
            let reply = self.client.send(Method::DELETE, &self.path(""), None).await?;
            match reply.status() {
                StatusCode::CONFLICT => tokio::time::sleep(MOMENT).await,
                StatusCode::NOT_FOUND => return Ok(()),
                _ => return Fault::check(reply, "delete a thread").await.map(drop),
            }
        }
        Err(Fault::passing("is still at work on a run that was stopped"))
    }
}
