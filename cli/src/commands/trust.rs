//! Friends.

use api::status::GetStatus;
use api::trust::{
    AddFriend, Block, Invite, JoinCircle, LeaveCircle, ListFriends, Presence, RemoveFriend,
    RenameFriend,
};
use protocol::{Circle, NodeName};

use crate::{Exit, Result, session::Session, show};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make an invite that works once, within a week
    Invite {
        /// What to call whoever redeems it
        #[arg(long)]
        name: Option<NodeName>,
        /// Put them in this circle
        #[arg(long = "circle", value_name = "CIRCLE")]
        circles: Vec<Circle>,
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
    /// End a friendship, or a block
    Remove { name: String },
    /// Shut a node out: it gets not even what is public, and its bundles are not offered
    Block {
        /// A friend's name, a stranger's key-…, or a node's id
        name: String,
    },
    /// Group friends, to publish to some of them only
    #[command(subcommand)]
    Circle(Membership),
}

#[derive(clap::Subcommand)]
pub(crate) enum Membership {
    /// Put friends in a circle; they get its earlier releases too
    Add(Members),
    /// Take friends out of a circle; they keep what they have fetched
    Remove(Members),
}

#[derive(clap::Args)]
pub(crate) struct Members {
    circle: Circle,
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::Invite { name, circles } => {
                let invited = api.call(Invite { name, circles }).await?;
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
            Self::Block { name } => out.data(&api.call(Block { name }).await?[..], show::friends),
            Self::Circle(Membership::Add(Members { circle, names })) => {
                out.data(&api.call(JoinCircle { circle, names }).await?[..], show::friends)
            }
            Self::Circle(Membership::Remove(Members { circle, names })) => {
                out.data(&api.call(LeaveCircle { circle, names }).await?[..], show::friends)
            }
            Self::Remove { name } => {
                let friends = api.call(RemoveFriend { name: name.clone() }).await?;
                out.data(&friends, |_| {
                    format!(
                        "{name} is now a stranger. They keep what they have fetched, and can still learn of its revocation"
                    )
                })
            }
        }
    }
}
