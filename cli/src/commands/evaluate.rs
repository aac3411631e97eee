//! Fusing and rating bundles.

use api::evaluate::{Fuse, Rate};
use protocol::BundleId;

use crate::{Exit, Result, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Make one draft from the knowledge of several bundles
    Fuse {
        #[arg(value_name = "REF", required = true, num_args = 2..)]
        refs: Vec<String>,
        /// The id of the new bundle
        #[arg(long, value_name = "ID")]
        name: BundleId,
    },
    /// Say how good a bundle is; it stays on this node, and breaks near ties
    Rate {
        #[arg(value_name = "REF")]
        reference: String,
        /// From 1 to 5; 0 takes the rating back
        #[arg(value_parser = clap::value_parser!(u8).range(..=5))]
        stars: u8,
    },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let (verb, bundle) = match self {
            Self::Fuse { refs, name } => ("fused", api.call(Fuse { refs, name }).await?),
            Self::Rate { reference, stars } => {
                ("rated", api.call(Rate { reference, stars }).await?)
            }
        };
        api.out.data(&bundle, |bundle| show::done(verb, bundle))?;
        bundle.notes.iter().for_each(|note| api.out.note(note));
        Ok(Exit::Done)
    }
}
