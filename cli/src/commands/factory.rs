//! Building bundles from documents, and testing them.

use std::path::PathBuf;

use api::{
    bundles::Build,
    factory::{Refresh, ShowOrigin, Test},
};
use pipeline::Address;
use protocol::{BundleId, Version};

use super::bundles::{notes, one};
use crate::{
    Exit, Result,
    paths::{self, Given},
    session::Session,
    show,
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Build a bundle, with its agent and its scenarios, from documents, code and sites
    Build {
        /// A folder, a file, a site's URL, ingest:NAME, or a git URL with an optional #REF:SUBFOLDER
        #[arg(required = true, value_name = "SOURCE", value_parser = paths::source)]
        sources: Vec<PathBuf>,
        /// The bundle's id
        #[arg(long, value_name = "ID")]
        name: BundleId,
        /// Its version [default: the next patch after the last one published]
        #[arg(long)]
        version: Option<Version>,
        /// Do not have the model write its description, prompt and scenarios
        #[arg(long)]
        no_model: bool,
    },
    /// Build what has changed in a bundle's sources, and raise its version
    Refresh {
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Run a bundle's scenarios
    Test {
        #[arg(value_name = "REF|PATH")]
        target: String,
    },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::Build { sources, name, version, no_model } => {
                // Credentials are for the clone that is made here, and go no further.
                let for_node = |source: &PathBuf| match Address::of(source) {
                    Address::Git => pipeline::without_credentials(source),
                    Address::Path | Address::Site | Address::Ingest => source.clone(),
                };
                let named: Vec<_> = sources.iter().map(for_node).collect();
                let build = async |clones| {
                    let call = async |sources| {
                        api.call(Build { sources, clones, name, version, no_model }).await
                    };
                    Given::all(api, &named, call).await
                };
                one(out, "built", &paths::with_clones(api, &sources, build).await?)
            }
            Self::Refresh { reference } => {
                let origin = api.call(ShowOrigin { reference: reference.clone() }).await?;
                let refresh = async |clones| api.call(Refresh { reference, clones }).await;
                let refreshed = paths::with_clones(api, &origin.sources, refresh).await?;
                out.data(&refreshed, show::refreshed)?;
                Ok(notes(out, [&refreshed.bundle], false))
            }
            Self::Test { target } => {
                let test = async |reference, path| api.call(Test { reference, path }).await;
                let report = paths::ref_or_path(api, &target, test).await?;
                out.data(&report, show::report)?;
                report.notes.iter().for_each(|note| out.note(note));
                Ok(if report.failed == 0 { Exit::Done } else { Exit::Failed })
            }
        }
    }
}
