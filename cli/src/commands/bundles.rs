//! Taking in, sharing and checking bundles.

use std::path::PathBuf;

use api::{
    bundles::{
        Add, Bundle, Change, Export, Fetch, Format, Gc, ListBundles, Publish, Remove, Revoke,
        Unfollow, Verify,
    },
    contents::Download,
};
use indicatif::HumanBytes;
use protocol::Audience;
use serde::Serialize;

use super::with_consent;
use crate::{
    Exit, Output, Result,
    paths::{self, Given, absolute},
    session::Session,
    show,
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Take in a bundle or an Agent Skill, or every one under a folder or in a git repository
    Add {
        /// A folder, a .bundle or .skill file, or a git URL with an optional #REF:SUBFOLDER
        #[arg(value_name = "PATH|GIT-URL")]
        source: String,
        /// Consent to bundles that someone else signed
        #[arg(short, long)]
        yes: bool,
    },
    /// Sign and announce a bundle or skill, or every one under a folder or in a git repository
    Publish {
        #[arg(value_name = "REF|PATH|GIT-URL")]
        target: String,
        /// owner, a circle, friends or public [default: what it had last, else friends]
        #[arg(long, value_name = "AUDIENCE")]
        to: Option<Audience>,
        #[command(flatten)]
        findings: Findings,
    },
    /// List installed and announced bundles
    List {
        /// Only those that are installed
        #[arg(long)]
        installed: bool,
        /// Only those whose REF or description holds each of these words
        #[arg(long, value_name = "WORDS")]
        text: Option<String>,
        /// Only the first N
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Consent to announced bundles, then transfer, verify and install them
    Fetch {
        /// 'FRIEND/*' is all that a friend has announced, under one consent
        #[arg(value_name = "REF", required_unless_present = "updates")]
        refs: Vec<String>,
        /// Also consent to later releases, as long as they ask for nothing more
        #[arg(long, requires = "refs")]
        follow: bool,
        /// Do not pass these bundles on to others in their audience, now or later
        #[arg(long)]
        no_seed: bool,
        /// Pass them on again, after --no-seed
        #[arg(long, conflicts_with = "no_seed")]
        seed: bool,
        /// Fetch each newer release of an installed bundle
        #[arg(long)]
        updates: bool,
        /// Consent without being asked
        #[arg(short, long)]
        yes: bool,
    },
    /// Stop fetching later releases by themselves
    Unfollow {
        #[arg(value_name = "REF", required = true)]
        refs: Vec<String>,
    },
    /// Take one of your releases back, everywhere and for good
    Revoke {
        #[arg(value_name = "REF")]
        reference: String,
        /// Why; everyone who has the bundle reads it
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Stop searching and running an installed bundle, and free its space
    Remove {
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Free the disk space of all that is not in use
    Gc,
    /// Write a bundle as a signed file or folder, or as an Agent Skill
    Export {
        #[arg(value_name = "REF")]
        reference: String,
        #[arg(short, long, value_name = "PATH", value_parser = absolute)]
        output: PathBuf,
        #[arg(long, default_value = "bundle")]
        format: Shape,
        #[command(flatten)]
        findings: Findings,
    },
    /// Check the signature and every hash of a bundle, or of all that are installed
    Verify {
        #[arg(value_name = "REF|PATH")]
        target: Option<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Findings {
    /// Let through one finding that is not a real secret
    #[arg(long, value_name = "FINGERPRINT")]
    allow: Vec<String>,
}

#[derive(Clone, clap::ValueEnum)]
pub(crate) enum Shape {
    /// A .bundle file
    Bundle,
    /// A folder
    Dir,
    /// A folder that is a valid Agent Skill
    Skill,
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::Add { source, yes } => {
                let add = async |path: PathBuf| {
                    with_consent(api, |consents| Add { path: path.clone(), yes, consents }).await
                };
                several(out, "added", &Given::source(&source)?.use_on(api, add).await?)
            }
            Self::Publish { target, to, findings: Findings { allow } } => {
                let publish =
                    async |reference, path| api.call(Publish { reference, path, to, allow }).await;
                published(out, &paths::ref_or_path(api, &target, publish).await?)
            }
            Self::List { installed, text, limit } => {
                let none = match installed || text.is_some() || limit == Some(0) {
                    true => "no such bundles",
                    false => "no bundles yet; make one with `bundlefabric build FOLDER --name ID`",
                };
                let call = ListBundles { installed, text, limit, ..ListBundles::default() };
                let bundles = api.call(call).await?;
                out.list(&bundles, show::bundles, none)?;
                bundles.iter().flat_map(|bundle| &bundle.notes).for_each(|note| out.note(note));
                Ok(Exit::Done)
            }
            Self::Fetch { refs, follow, no_seed, seed, updates, yes } => {
                let fetched = with_consent(api, |consents| Fetch {
                    refs: refs.clone(),
                    updates,
                    follow,
                    seed: (seed || no_seed).then_some(seed),
                    yes,
                    consents,
                })
                .await?;
                if fetched.is_empty() {
                    out.aside("everything is up to date");
                }
                several(out, "fetched", &fetched)
            }
            Self::Unfollow { refs } => {
                several(out, "unfollowed", &api.call(Unfollow { refs }).await?)
            }
            Self::Revoke { reference, reason } => {
                one(out, "revoked", &api.call(Revoke { reference, reason }).await?)
            }
            Self::Remove { reference } => {
                one(out, "removed", &api.call(Remove { reference }).await?)
            }
            Self::Gc => out.data(&api.call(Gc {}).await?, |freed| {
                format!("freed {}", HumanBytes(freed.bytes))
            }),
            Self::Export { reference, output, format, findings: Findings { allow } } => {
                let format = match format {
                    Shape::Bundle => Format::Bundle,
                    Shape::Dir => Format::Dir,
                    Shape::Skill => Format::Skill,
                };
                let exported = match api.remote() {
                    None => api.call(Export { reference, path: output, format, allow }).await?,
                    Some(remote) => {
                        paths::download(remote, Download { reference, format }, &output).await?
                    }
                };
                one(out, "exported", &exported)
            }
            Self::Verify { target } => {
                let verify = async |reference, path| api.call(Verify { reference, path }).await;
                let verified = match target {
                    Some(target) => paths::ref_or_path(api, &target, verify).await?,
                    None => verify(None, None).await?,
                };
                if verified.is_empty() {
                    out.aside("no bundles are installed");
                }
                several(out, "verified", &verified)
            }
        }
    }
}

/// Says what is new, and only counts what is not.
fn published(out: Output, bundles: &[Bundle]) -> Result {
    out.data(bundles, show::published)?;
    let is_quiet = bundles.iter().all(|it| it.change == Some(Change::Unchanged));
    let is_news = |it: &&Bundle| {
        it.change != Some(Change::Unchanged)
            || is_quiet && bundles.last().is_some_and(|last| last.digest == it.digest)
    };
    Ok(notes(out, bundles.iter().filter(is_news), bundles.len() > 1))
}

pub(super) fn one(out: Output, verb: &str, bundle: &Bundle) -> Result {
    report(out, verb, bundle, std::slice::from_ref(bundle))
}

fn several(out: Output, verb: &str, bundles: &[Bundle]) -> Result {
    report(out, verb, bundles, bundles)
}

fn report(out: Output, verb: &str, data: &(impl Serialize + ?Sized), bundles: &[Bundle]) -> Result {
    out.data(data, |_| bundles.iter().map(|bundle| show::done(verb, bundle) + "\n").collect())?;
    Ok(notes(out, bundles, bundles.len() > 1))
}

pub(super) fn notes<'a>(
    out: Output,
    bundles: impl IntoIterator<Item = &'a Bundle>,
    named: bool,
) -> Exit {
    for bundle in bundles {
        let about = if named { format!("{}: ", bundle.reference) } else { String::new() };
        bundle.notes.iter().for_each(|note| out.note(format_args!("{about}{note}")));
    }
    Exit::Done
}
