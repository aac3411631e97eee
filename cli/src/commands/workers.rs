//! Workers: enrolling them, and being one.

use std::time::Duration;

use api::{
    Kind,
    status::GetStatus,
    workers::{Front, InviteWorker, JoinFront, LeaveFront, ListWorkers, RemoveWorker},
};
use protocol::NodeName;

use super::daemon;
use crate::{
    Exit, Output, Result,
    session::{Session, Target},
    show,
};

#[derive(clap::Args)]
pub(crate) struct Worker {
    #[command(subcommand)]
    command: Option<Command>,
    /// With no subcommand it works in the foreground. Join with this invite first, unless that is done
    #[arg(long, value_name = "INVITE", env = "BUNDLEFABRIC_JOIN", hide_env_values = true)]
    join: Option<String>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Command {
    /// On the front node: make an invite for one worker, which will see the tasks that it runs
    Invite { name: NodeName },
    /// On the front node: list the workers, and what each is doing
    List,
    /// On the front node: give a worker nothing more, or withdraw its invite
    Remove { name: String },
    /// On a worker: start the daemon, and from now on run whatever the inviter's tasks name
    Join { invite: String },
    /// On a worker: stop working for the front node
    Leave,
}

impl Worker {
    pub(super) async fn run(self, target: &Target, out: Output) -> Result {
        match self.command {
            None => work(self.join, target, out).await,
            Some(Command::Invite { name }) => {
                let invited = target.call(out, InviteWorker { name }).await?;
                out.data(&invited, |invited| invited.invite.clone())?;
                out.hint(format_args!(
                    "on the worker, run `bundlefabric worker join INVITE`; it must reach the queue, and this node at {}",
                    invited.addresses.join(" or ")
                ));
                Ok(Exit::Done)
            }
            Some(Command::List) => out.list(
                &target.call(out, ListWorkers::default()).await?,
                show::workers,
                "no workers; `bundlefabric worker invite NAME` enrols one",
            ),
            Some(Command::Remove { name }) => {
                let done = target.call(out, RemoveWorker { name: name.clone() }).await?;
                out.data(&done, |_| format!("removed {name}"))
            }
            Some(Command::Join { invite }) => {
                if target.upstream(out)?.is_none() {
                    daemon::start(&target.home()?, out).await?;
                }
                out.data(&target.call(out, JoinFront { invite }).await?, joined)
            }
            Some(Command::Leave) => out.data(&target.call(out, LeaveFront {}).await?, |front| {
                format!("this node no longer works for {}", front.name)
            }),
        }
    }
}

fn joined(Front { name, worker, .. }: &Front) -> String {
    format!("this node works for {name}, as {worker}, whenever its daemon runs")
}

/// Runs the daemon in the foreground, if it has a front node or can join one.
async fn work(invite: Option<String>, target: &Target, out: Output) -> Result {
    let home = daemon::local_home(target)?;
    let has_joined = target.call(out, GetStatus { brief: true }).await?.front.is_some();
    if !has_joined && invite.is_none() {
        return Err(Kind::Conflict.error("this node is nobody's worker yet").hint(
            "run `bundlefabric worker invite NAME` on the front node, then `bundlefabric worker --join INVITE` here",
        ));
    }
    let join = async {
        let Some(invite) = invite.filter(|_| !has_joined) else { return Ok(()) };
        while home.daemon().is_none_or(|it| it.pid != std::process::id()) {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        let call = async |api: &Session| api.call(JoinFront { invite }).await;
        match Session::with(&home, out, call).await {
            Ok(front) => out.data(&front, joined).map(drop),
            Err(error) => daemon::stop(&home, out).await.and(Err(error)),
        }
    };
    let (exit, ()) = tokio::try_join!(daemon::serve(&home, false, false, out), join)?;
    Ok(exit)
}
