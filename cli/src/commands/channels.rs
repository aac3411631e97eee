//! Channels, and who is paired with them.

use api::channels::{ListChannels, Pair, Unpair};

use crate::{Result, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Say how each channel stands, who is paired with it, and who waits to be
    List,
    /// Let a sender ask, or let this node answer in a room
    Pair {
        /// As `channel list` shows it. A sender who writes directly is told theirs
        code: String,
        /// For a sender: tell them of every hold of this node, and let them decide, in their direct chat
        #[arg(long, conflicts_with = "everyone")]
        reviewer: bool,
        /// For a room: answer all who are in it, paired or not
        #[arg(long)]
        everyone: bool,
    },
    /// Make a sender or a room unknown again
    Unpair { code: String },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::List => out.list(
                &api.call(ListChannels::default()).await?,
                show::channels,
                "no channels; docs/channels.md says how to add one",
            ),
            Self::Pair { code, reviewer, everyone } => {
                let paired = api.call(Pair { code, reviewer, everyone }).await?;
                let exit = out.data(&paired, |it| format!("paired {}", show::contact(it)))?;
                if paired.is_room {
                    out.note(
                        "all who can read that room will see the answers; name their bundles under `room_bundles`",
                    );
                }
                Ok(exit)
            }
            Self::Unpair { code } => out.data(&api.call(Unpair { code }).await?, |it| {
                format!("unpaired {}", show::contact(it))
            }),
        }
    }
}
