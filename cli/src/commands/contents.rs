//! Reading a bundle before an agent does.

use api::{
    bundles::Show,
    contents::{Diff, ReadFile},
};

use super::bundles::notes;
use crate::{Result, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Describe a bundle: its files, its permissions, and what deserves a look
    Show {
        #[arg(value_name = "REF")]
        reference: String,
        /// Print this file of it instead
        #[arg(long, value_name = "PATH")]
        file: Option<String>,
    },
    /// Compare two releases; with one, it and its update, or else the release before it
    Diff {
        #[arg(value_name = "REF")]
        reference: String,
        #[arg(value_name = "REF")]
        to: Option<String>,
    },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::Show { reference, file: None } => {
                let shown = api.call(Show { reference, ..Show::default() }).await?;
                out.data(&shown, show::details)?;
                Ok(notes(out, [&shown.bundle], false))
            }
            Self::Show { reference, file: Some(path) } => out
                .data(&api.call(ReadFile { reference, path, project: None }).await?, |file| {
                    file.text.clone()
                }),
            Self::Diff { reference, to } => {
                let difference = api.call(Diff { reference, to }).await?;
                let exit = out.data(&difference, show::difference)?;
                if !difference.complete {
                    out.note("one of the two is not fetched, so only their manifests are compared");
                }
                Ok(exit)
            }
        }
    }
}
