//! Asking, resolving and searching.

use std::{num::NonZeroUsize, path::PathBuf};

use api::{
    bundles::Fetch,
    ingest::ListDocuments,
    resolve::{
        AddSource, Decision, Embed, GetEmbedder, ListSources, RemoveSource, Resolve, Search,
    },
    tasks::CreateTask,
};

use super::{
    follow::{Followed, follow},
    tasks,
};
use crate::paths::{self, Given, absolute};
use crate::{Exit, Result, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Find the bundle that covers an intent, and run it
    Ask {
        #[command(flatten)]
        intent: Intent,
        #[command(flatten)]
        manner: Manner,
        /// Go on with this conversation
        #[arg(long, value_name = "NAME")]
        conversation: Option<String>,
    },
    /// Say which bundle covers an intent, without acting on it
    Resolve(Intent),
    /// Search the passages of installed bundles
    Search {
        #[arg(required = true, value_name = "QUERY", value_parser = words)]
        words: Vec<String>,
        /// Search only this bundle
        #[arg(long, value_name = "REF")]
        bundle: Option<String>,
        /// The most passages to show [default: 10]
        #[arg(long, value_name = "N")]
        limit: Option<NonZeroUsize>,
    },
    /// Make the vectors that search by meaning still lacks; the daemon does this by itself
    Embed,
    /// Name the folders and sites that a bundle is built from when none covers an intent
    #[command(subcommand)]
    Source(Source),
}

#[derive(clap::Args)]
pub(crate) struct Intent {
    /// What you want to know or do
    #[arg(required = true, value_name = "INTENT", value_parser = words)]
    words: Vec<String>,
    /// A folder, file or site to answer from first; a bundle is built from it if need be
    #[arg(long, value_name = "SOURCE", value_parser = paths::source)]
    from: Vec<PathBuf>,
}

// How a task is run.
#[derive(clap::Args)]
pub(crate) struct Manner {
    /// Run this bundle, whatever else covers the intent
    #[arg(long, value_name = "REF")]
    bundle: Option<String>,
    /// Run this workflow of the bundle
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Give it to this outside agent, and wait for its result
    #[arg(long, value_name = "AGENT", conflicts_with_all = ["bundle", "workflow", "dir"])]
    assignee: Option<String>,
    /// A folder that the bundle's tools may read
    #[arg(long, value_name = "PATH", value_parser = absolute)]
    dir: Option<PathBuf>,
    /// Let them write to it too
    #[arg(long, requires = "dir")]
    write: bool,
    /// Consent to a fetch from a direct friend; it never answers the gate
    #[arg(short, long)]
    yes: bool,
}

impl Manner {
    pub(super) fn task(
        &self,
        api: &Session,
        intent: &str,
        conversation: Option<String>,
    ) -> Result<CreateTask> {
        if self.dir.is_some() && api.remote().is_some() {
            return Err(api::Kind::Invalid
                .error("--dir names a folder here, which the node at --node can't see"));
        }
        Ok(CreateTask {
            bundle: self.bundle.clone(),
            workflow: self.workflow.clone(),
            assignee: self.assignee.clone(),
            dir: self.dir.clone(),
            write: self.write,
            yes: self.yes,
            // A bundle that the user names is meant, whatever the project locks.
            project: paths::project(api).filter(|_| self.bundle.is_none()),
            conversation,
            ..CreateTask::asking(intent)
        })
    }
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Source {
    /// Add a folder, a file, a site, or ingest:NAME for a pipeline to send documents into
    Add {
        #[arg(value_name = "SOURCE", value_parser = paths::source)]
        path: PathBuf,
    },
    /// List them
    List,
    /// List the documents that were sent into one
    Show {
        #[arg(value_name = "ingest:NAME", value_parser = paths::ingest)]
        source: protocol::BundleId,
    },
    /// Take one out; bundles built from it stay
    Remove {
        #[arg(value_name = "SOURCE", value_parser = paths::source)]
        path: PathBuf,
    },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::Ask { intent: Intent { words, from }, manner, conversation } => {
                let call = manner.task(api, &words.join(" "), conversation)?;
                let asked = async |from| ask(api, CreateTask { from, ..call }).await;
                Given::all(api, &from, asked).await?.report(out)
            }
            Self::Resolve(Intent { words, from }) => {
                let call =
                    |from| Resolve { intent: words.join(" "), from, project: paths::project(api) };
                let resolution =
                    Given::all(api, &from, async |from| api.call(call(from)).await).await?;
                out.data(&resolution, show::resolution)?;
                resolution.notes.iter().for_each(|note| out.note(note));
                if resolution.decision != Decision::None {
                    return Ok(Exit::Done);
                }
                out.hint(tasks::ADD_A_SOURCE);
                Ok(Exit::Uncovered)
            }
            Self::Search { words, bundle, limit } => {
                let (project, limit) = (
                    paths::project(api).filter(|_| bundle.is_none()),
                    limit.map(NonZeroUsize::get),
                );
                let passages =
                    api.call(Search { q: words.join(" "), bundle, limit, project }).await?;
                api.call(GetEmbedder {}).await?.fault.iter().for_each(|fault| out.note(fault));
                out.list(
                    &passages,
                    show::passages,
                    "no passage of an installed bundle matches that",
                )
            }
            Self::Embed => out.data(&api.call(Embed {}).await?, |it| match it.embedder.as_str() {
                "none" => "there is no embedder, so search goes by words alone".into(),
                embedder => format!("all is searchable by meaning, with the embedder {embedder}"),
            }),
            Self::Source(command) => {
                let sources = match command {
                    Source::Add { path } => api.call(AddSource { path }).await?,
                    Source::List => api.call(ListSources {}).await?,
                    Source::Show { source } => {
                        let all = api.call(ListDocuments { source, limit: None, cursor: None });
                        return out.list(
                            &all.await?,
                            show::documents,
                            "nothing was sent into it yet",
                        );
                    }
                    Source::Remove { path } => api.call(RemoveSource { path }).await?,
                };
                out.list(
                    &sources,
                    |all| all.join("\n"),
                    "no sources; add one with `bundlefabric source add FOLDER`",
                )
            }
        }
    }
}

/// Runs a task. If it needs consent and a person gives it, fetches the bundle and asks again.
pub(super) async fn ask(api: &Session, call: CreateTask) -> Result<Followed> {
    let followed = follow(api, api.call(call.clone()).await?).await?;
    let Some(offer) = followed
        .task
        .offer
        .as_ref()
        .filter(|offer| api.out.consent(std::slice::from_ref(offer)) == Some(true))
    else {
        return Ok(followed);
    };
    let reference = offer.bundle.pinned_reference();
    api.call(Fetch {
        refs: vec![reference.clone()],
        consents: vec![offer.consent.clone()],
        ..Fetch::default()
    })
    .await?;
    follow(api, api.call(CreateTask { bundle: Some(reference), ..call }).await?).await
}

/// With no daemon to do it behind, makes the vectors of what was just built. That is usable without.
pub(super) async fn embed_built(api: &Session) {
    if !api.has_daemon()
        && let Err(error) = api.call(Embed {}).await
    {
        api.out.note(format_args!("search goes by words alone for now: {error}"));
    }
}

fn words(text: &str) -> std::result::Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty") } else { Ok(text.into()) }
}
