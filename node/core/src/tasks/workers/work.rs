//! One run on a worker, from a ticket to the report of its end.

use std::sync::Arc;

use agent::{Ending, Means, Run, RunError, Workspace};
use mesh::Line;
use protocol::VerifiedRelease;
use uuid::Uuid;

use super::{
    Shift,
    front::broken,
    reporter::Reporter,
    tickets::Ticket,
    wire::{Failure, Greeting, Order, Report},
};
use crate::{Node, Result, tasks::slots::Slot};

impl Node {
    /// Shows the front node a ticket, and runs what it is given until that ends or the line does.
    pub(super) async fn work(self, shift: Arc<Shift>, ticket: Ticket, slot: Option<Slot>) {
        let models = self.home.config().ok().and_then(|config| self.engines.models(&config));
        let claim = Greeting::Claim { ticket, has_model: models.is_some() };
        let Ok(mut line) = self.line_to_front(&shift, claim).await else { return };
        let Ok(order) = line.receive::<Order>().await else { return };

        let (task, (reporter, mut line)) = (order.task, Reporter::on(line, models));
        let ended = tokio::select! {
            biased;
            _ = &mut line => return tracing::info!("task {task} was taken back"),
            ended = self.carry_out(&shift, order, &reporter) => ended,
        };
        let ended = match ended {
            Ok(ended) => ended.map_err(Failure::from),
            // Another worker may not have this fault.
            Err(fault) => {
                Err(Failure { why: fault.in_full(), retry_after: Some(Default::default()) })
            }
        };
        let redacted = |Failure { why, retry_after }| Failure {
            why: self.ledger.secrets.redact(&why).into_owned(),
            retry_after,
        };
        reporter.send(Report::Ended(ended.map_err(redacted)));
        drop(slot);
        line.await.ok();
    }

    async fn carry_out(
        &self,
        shift: &Shift,
        order: Order,
        host: &Reporter,
    ) -> Result<Result<Ending, RunError>> {
        let (release, task) = (VerifiedRelease::try_from(order.release)?, order.task.to_string());
        // No record names the content, so that this node neither lists nor serves it.
        let _content = self.blobs.lease().await;
        if order.has_tools || order.workflow.is_some() {
            self.obtain_for(shift, order.task, &release).await?;
        }
        let workspace = match order.has_tools {
            true => Some(Workspace {
                bundle: self.checkout_for_commands(&release).await?,
                foreign: release.public_key != shift.front.key,
                task: self.home.work().join(&task),
                dir: None,
            }),
            false => None,
        };
        self.learn_secrets();
        let (config, connections) = (self.home.config()?, self.tasks.connections(&task));
        let run = Run {
            host,
            intent: &order.intent,
            workflow: &self.workflow(&release, order.workflow.as_deref()).await?,
            permissions: &order.permissions,
            workspace,
            // This machine's own rules can only hold more.
            policy: &order.policy.0.and(&self.home.policy()?),
            means: Means {
                sandbox: &self.engines.sandbox(&config),
                keyring: &self.keyring,
                modules: order.has_modules.then_some(&self.modules),
                settings: &config.tools.clone().denying(order.denied),
                connections: &connections,
            },
            brief: order.brief,
        };
        let ended = run.resume(order.journal).await;
        self.tasks
            .park(&task, &ended, connections.clone(), shift.over.clone().cancelled_owned())
            .await;
        Ok(ended)
    }

    /// Has all of the release's content here, checked against its signature.
    async fn obtain_for(&self, shift: &Shift, task: Uuid, release: &VerifiedRelease) -> Result<()> {
        if self.blobs.load(release).await.is_ok() {
            return Ok(());
        }
        let _fetching = shift.fetching.lock().await;
        if self.blobs.load(release).await.is_err() {
            let stream = self.line_to_front(shift, Greeting::Fetch { task }).await?.into_stream();
            let received = self.blobs.receive(release, &[], stream, |_| ()).await;
            received.map_err(|it| broken(it).about(format!("can't fetch {}", release.id)))?;
        }
        Ok(())
    }

    async fn line_to_front(&self, Shift { front, .. }: &Shift, greeting: Greeting) -> Result<Line> {
        self.line_to(front.key, &front.addresses, greeting).await
    }
}
