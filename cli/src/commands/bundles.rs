//! Making, sharing and checking bundles.

use std::path::PathBuf;

use api::{
    Call,
    bundles::{
        Add, Build, Bundle, Export, Fetch, Format, ListBundles, Publish, Remove, Revoke, Show,
        Verify,
    },
};
use protocol::{Audience, BundleId, Version};
use serde::Serialize;

use super::absolute;
use crate::{Exit, Output, Result, session::Session, show};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Build a bundle from folders and files of Markdown and text
    Build {
        #[arg(required = true, value_name = "SOURCE", value_parser = absolute)]
        sources: Vec<PathBuf>,
        /// The bundle's id
        #[arg(long, value_name = "ID")]
        name: BundleId,
        /// Its version [default: the next patch after the last one published]
        #[arg(long)]
        version: Option<Version>,
    },
    /// Take in a bundle folder, a .bundle file, or every bundle under a folder
    Add {
        #[arg(value_parser = absolute)]
        path: PathBuf,
        /// Consent to bundles that someone else signed
        #[arg(short, long)]
        yes: bool,
    },
    /// Sign and announce a bundle, or every bundle under a folder
    Publish {
        #[arg(value_name = "REF|PATH")]
        target: String,
        /// owner, friends or public [default: what it had last, else friends]
        #[arg(long, value_name = "AUDIENCE")]
        to: Option<Audience>,
        #[command(flatten)]
        findings: Findings,
    },
    /// List installed and announced bundles
    List,
    /// Describe a bundle
    Show {
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Consent to announced bundles, then transfer, verify and install them
    Fetch {
        #[arg(value_name = "REF", required_unless_present = "updates")]
        refs: Vec<String>,
        /// Fetch each newer release of an installed bundle
        #[arg(long)]
        updates: bool,
        /// Consent without being asked
        #[arg(short, long)]
        yes: bool,
    },
    /// Take one of your releases back, everywhere and for good
    Revoke {
        #[arg(value_name = "REF")]
        reference: String,
        /// Why; everyone who has the bundle reads it
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Stop searching and running an installed bundle
    Remove {
        #[arg(value_name = "REF")]
        reference: String,
    },
    /// Write a signed bundle to a file or a folder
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
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::Build { sources, name, version } => {
                one(out, "built", &api.call(Build { sources, name, version }).await?)
            }
            Self::Add { path, yes } => {
                let added =
                    with_consent(api, |consents| Add { path: path.clone(), yes, consents }).await?;
                several(out, "added", &added)
            }
            Self::Publish { target, to, findings: Findings { allow } } => {
                let (reference, path) = ref_or_path(Some(target));
                several(out, "published", &api.call(Publish { reference, path, to, allow }).await?)
            }
            Self::List => out.list(
                &api.call(ListBundles::default()).await?,
                show::bundles,
                "no bundles yet; make one with `bundlefabric build FOLDER --name ID`",
            ),
            Self::Show { reference } => {
                let shown = api.call(Show { reference }).await?;
                out.data(&shown, show::details)?;
                Ok(notes(out, &[shown.bundle]))
            }
            Self::Fetch { refs, updates, yes } => {
                let fetched = with_consent(api, |consents| Fetch {
                    refs: refs.clone(),
                    updates,
                    yes,
                    consents,
                })
                .await?;
                if fetched.is_empty() {
                    out.aside("everything is up to date");
                }
                several(out, "installed", &fetched)
            }
            Self::Revoke { reference, reason } => {
                one(out, "revoked", &api.call(Revoke { reference, reason }).await?)
            }
            Self::Remove { reference } => {
                one(out, "removed", &api.call(Remove { reference }).await?)
            }
            Self::Export { reference, output, format, findings: Findings { allow } } => {
                let format = match format {
                    Shape::Bundle => Format::Bundle,
                    Shape::Dir => Format::Dir,
                };
                one(
                    out,
                    "exported",
                    &api.call(Export { reference, path: output, format, allow }).await?,
                )
            }
            Self::Verify { target } => {
                let (reference, path) = ref_or_path(target);
                let verified = api.call(Verify { reference, path }).await?;
                if verified.is_empty() {
                    out.aside("no bundles are installed");
                }
                several(out, "verified", &verified)
            }
        }
    }
}

/// Makes a call. If it needs consent and a person gives it, makes it again with that.
async fn with_consent<C: Call>(api: &Session, call: impl Fn(Vec<String>) -> C) -> Result<C::Reply> {
    match api.call(call(Vec::new())).await {
        Err(error)
            if !error.details.offers.is_empty() && api.out.consent(&error.details.offers) =>
        {
            api.call(call(error.details.offers.into_iter().map(|offer| offer.consent).collect()))
                .await
        }
        reply => reply,
    }
}

/// What a `REF|PATH` may be. The node settles which it is when it may be both.
fn ref_or_path(target: Option<String>) -> (Option<String>, Option<PathBuf>) {
    let is_path = |text: &str| {
        text.starts_with(['.', '/']) || text.ends_with('/') || text.ends_with(".bundle")
    };
    match target {
        Some(text) if is_path(&text) => (None, absolute(&text).ok()),
        Some(text) => (Some(text.clone()), absolute(&text).ok().filter(|path| path.exists())),
        None => (None, None),
    }
}

fn one(out: Output, verb: &str, bundle: &Bundle) -> Result {
    report(out, verb, bundle, std::slice::from_ref(bundle))
}

fn several(out: Output, verb: &str, bundles: &[Bundle]) -> Result {
    report(out, verb, bundles, bundles)
}

fn report(out: Output, verb: &str, data: &(impl Serialize + ?Sized), bundles: &[Bundle]) -> Result {
    out.data(data, |_| bundles.iter().map(|bundle| show::done(verb, bundle) + "\n").collect())?;
    Ok(notes(out, bundles))
}

fn notes(out: Output, bundles: &[Bundle]) -> Exit {
    for bundle in bundles {
        let about =
            if bundles.len() > 1 { format!("{}: ", bundle.reference) } else { String::new() };
        bundle.notes.iter().for_each(|note| out.note(format_args!("{about}{note}")));
    }
    Exit::Done
}
