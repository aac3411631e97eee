//! Friends.

use api::status::GetStatus;
use api::trust::{AddFriend, Invite, ListFriends, Presence, RemoveFriend, RenameFriend};
use protocol::NodeName;

use crate::{Exit, Result, session::Session, show};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make an invite that works once, within a week
    Invite {
        /// What to call whoever redeems it
        #[arg(long)]
        name: Option<NodeName>,
    },
    /// Make a friend
    Add {
        /// What you will call them
        name: NodeName,
        /// Their invite, which sets up both sides, or ID@HOST:PORT, which sets up yours
        #[arg(value_name = "INVITE|ADDRESS")]
        contact: String,
    },
    /// List your friends
    List,
    /// Change what you call a friend
    Rename { name: String, to: NodeName },
    /// End a friendship
    Remove { name: String },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::Invite { name } => {
                let invited = api.call(Invite { name }).await?;
                out.data(&invited, |invited| invited.invite.clone())?;
                out.hint(
                    "send it privately; your friend runs `bundlefabric trust add NAME INVITE`",
                );
                if !invited.reachable {
                    out.note(format_args!(
                        "no address in it can be reached from outside your network ({}); for that, \
                         forward the port and list the outside address under `advertise` in config.yaml",
                        invited.addresses.join(", ")
                    ));
                }
                Ok(Exit::Done)
            }
            Self::Add { name, contact } => {
                let friend = api.call(AddFriend { name, contact }).await?;
                let connected = if friend.state == Presence::Connected {
                    "and connected"
                } else {
                    "and not connected yet"
                };
                out.data(&friend, |friend| format!("{} is your friend, {connected}", friend.name))
            }
            Self::List => {
                let (friends, status) =
                    (api.call(ListFriends::default()).await?, api.call(GetStatus {}).await?);
                let faults: Vec<_> =
                    status.warnings.iter().filter(|it| it.contains("friends.yaml")).collect();
                faults.iter().for_each(|fault| out.note(fault));
                let empty = if faults.is_empty() {
                    "no friends yet; make an invite with `bundlefabric trust invite`"
                } else {
                    ""
                };
                out.list(&friends, show::friends, empty)
            }
            Self::Rename { name, to } => {
                out.data(&api.call(RenameFriend { name, to }).await?[..], show::friends)
            }
            Self::Remove { name } => {
                let friends = api.call(RemoveFriend { name: name.clone() }).await?;
                out.data(&friends, |_| {
                    format!(
                        "{name} is no longer your friend, and keeps only what they have fetched"
                    )
                })
            }
        }
    }
}
