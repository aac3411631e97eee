//! Demo invites.

use api::{
    Kind,
    demo::{CreateDemoInvite, GetDemoStats, GetDemoUser, ListDemoInvites, RevokeDemoInvite},
};
use jiff::{SignedDuration, Timestamp};

use crate::{Result, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Make an invite; its code is shown this once
    Invite {
        /// How many users it may make [default: 1]
        #[arg(long, value_name = "N")]
        uses: Option<u32>,
        /// How many tasks each of them may make [default: 10]
        #[arg(long, value_name = "N")]
        tasks: Option<u32>,
        /// For how long it can be redeemed [default: 7]
        #[arg(long, value_name = "N")]
        days: Option<u32>,
    },
    /// List the invites
    List,
    /// Make an invite useless from now on
    Revoke {
        id: String,
        /// Also remove the demo users that it has made
        #[arg(long)]
        remove_users: bool,
    },
    /// Count the invites, their users and their tasks, or one user's
    Stats { user: Option<String> },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::Invite { uses, tasks, days } => {
                let expires_at = days.map(after_days).transpose()?;
                let call =
                    CreateDemoInvite { max_redemptions: uses, task_limit: tasks, expires_at };
                let made = api.call(call).await?;
                let exit = out.data(&made, |made| made.code.clone().unwrap_or_default())?;
                out.hint(format_args!(
                    "that is the code of invite {}; its users see the bundles that \
                     `bundlefabric user open REF --public` or their manifests open",
                    made.id
                ));
                Ok(exit)
            }
            Self::List => out.list(
                &api.call(ListDemoInvites::default()).await?,
                show::demo_invites,
                "no demo invites; `bundlefabric demo invite` makes one",
            ),
            Self::Revoke { id, remove_users } => {
                let invite = api.call(RevokeDemoInvite { id, remove_users }).await?;
                out.data(&invite, |it| format!("revoked the invite {}", it.id))
            }
            Self::Stats { user: None } => out.data(&api.call(GetDemoStats {}).await?, show::demo),
            Self::Stats { user: Some(id) } => out
                .data(&api.call(GetDemoUser { id }).await?, |it| {
                    show::users(std::slice::from_ref(it))
                }),
        }
    }
}

fn after_days(days: u32) -> Result<Timestamp> {
    Timestamp::now()
        .checked_add(SignedDuration::from_hours(i64::from(days) * 24))
        .map_err(|_| Kind::Invalid.error("--days is past the year 9999"))
}
