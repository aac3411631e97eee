//! Friends.

use api::trust::{
    AddFriend, Block, Confirm, Friend, Invite, JoinCircle, LeaveCircle, ListFriends, ListShared,
    Mirror, Presence, RemoveFriend, RenameFriend,
};
use api::{Kind, status::GetStatus};
use protocol::{Audience, Circle, NodeName};

use crate::{Exit, Result, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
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
        /// Their invite, which sets up both sides; ID@HOST:PORT, which sets up yours; or HOST:PORT, to confirm its key later
        #[arg(value_name = "INVITE|ADDRESS")]
        contact: String,
    },
    /// List your friends
    List,
    /// Trust the key that a pending host shows, or the successor of a retired key
    Confirm {
        name: String,
        /// The id that they told you; it also replaces the key of a friend who has lost theirs
        id: Option<String>,
    },
    /// Hold and serve a friend's bundles while their node is off, without installing them
    Mirror {
        name: String,
        /// Stop, and free the space
        #[arg(long)]
        off: bool,
    },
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
#[command(defer = true)]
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
                         befriend a node that can be reached, which will relay, or forward the port and list the \
                         outside address under `advertise` in config.yaml",
                        invited.addresses.join(", ")
                    ));
                }
                Ok(Exit::Done)
            }
            Self::Add { name, contact } => {
                let friend = api.call(AddFriend { name, contact }).await?;
                out.data(&friend, added)?;
                if friend.state == Presence::Pending {
                    out.hint(CHECK_THE_ID);
                }
                Ok(Exit::Done)
            }
            Self::Confirm { name, id } => {
                let id = if id.is_some() { id } else { ask_for_key(api, &name).await? };
                out.data(&api.call(Confirm { name, id }).await?[..], show::friends)
            }
            Self::Mirror { name, off } => {
                out.data(&api.call(Mirror { name, mirror: !off }).await?[..], show::friends)
            }
            Self::List => {
                let (friends, status) = (
                    api.call(ListFriends::default()).await?,
                    api.call(GetStatus::default()).await?,
                );
                let faults: Vec<_> =
                    status.warnings.iter().filter(|it| it.contains("friends.yaml")).collect();
                faults.iter().for_each(|fault| out.note(fault));
                let empty = if faults.is_empty() {
                    "no friends yet; make an invite with `bundlefabric trust invite`"
                } else {
                    ""
                };
                out.list(&friends, show::friends, empty)?;
                if friends.iter().any(|it| show::pending(it).is_some()) {
                    out.hint(CHECK_THE_ID);
                }
                Ok(Exit::Done)
            }
            Self::Rename { name, to } => {
                out.data(&api.call(RenameFriend { name, to }).await?[..], show::friends)
            }
            Self::Block { name } => out.data(&api.call(Block { name }).await?[..], show::friends),
            Self::Circle(Membership::Add(Members { circle, names })) => {
                out.data(&api.call(JoinCircle { circle, names }).await?[..], show::friends)
            }
            Self::Circle(Membership::Remove(Members { circle, names })) => {
                let mut keeps = String::new();
                for name in &names {
                    let mut shared = api.call(ListShared { name: name.clone() }).await?;
                    shared.retain(|it| it.audience == Audience::Circle(circle));
                    keeps += &format!(
                        "{name} gets nothing that you publish to {circle} from now on. {}\n",
                        show::keeps(&shared)
                    );
                }
                let friends = api.call(LeaveCircle { circle, names }).await?;
                out.data(&friends[..], |friends| show::friends(friends) + &keeps)
            }
            Self::Remove { name } => {
                let shared = api.call(ListShared { name: name.clone() }).await?;
                let friends = api.call(RemoveFriend { name: name.clone() }).await?;
                out.data(&friends, |_| {
                    format!(
                        "{name} is now a stranger, and gets only what is public. {}",
                        show::keeps(&shared)
                    )
                })
            }
        }
    }
}

const CHECK_THE_ID: &str = "check the id with its owner, by phone or in person, then run `bundlefabric trust confirm NAME`";

fn added(friend: &Friend) -> String {
    let name = &friend.name;
    match friend.state {
        Presence::Connected => format!("{name} is your friend, and connected"),
        Presence::Pending => show::pending(friend).unwrap_or_else(|| {
            format!("{name} is pending; `bundlefabric trust list` shows its id once it answers")
        }),
        _ => format!("{name} is your friend, and not connected yet"),
    }
}

/// Puts the id that a pending entry shows to the person at the terminal, if there are both.
async fn ask_for_key(api: &Session, name: &str) -> Result<Option<String>> {
    let friends = api.call(ListFriends::default()).await?;
    let name = name.to_lowercase();
    // A bare host is listed with its port, and answers to its name without.
    let is_named =
        |listed: &str| listed == name || listed.rsplit_once(':').is_some_and(|it| it.0 == name);
    let named = friends.into_iter().find(|it| is_named(&it.name.to_lowercase()));
    let Some((claim, friend)) = named.and_then(|it| Some((show::pending(&it)?, it))) else {
        return Ok(None);
    };
    api.out.aside(claim);
    match api.out.confirm("Is that the id that they told you?") {
        Some(true) => Ok(friend.shows),
        Some(false) => {
            Err(Kind::NeedsConsent.error("you did not confirm it, so nothing has changed"))
        }
        None => Ok(None),
    }
}
