//! Moving the node's key to another device, and retiring it.

use std::{
    env,
    path::{Path, PathBuf},
};

use api::{
    Kind,
    trust::{Retire, Retired},
};
use node::{Home, KeyFile, Passphrase, Whose};
use serde::Serialize;

use super::{
    at_login,
    daemon::{claim, local_home},
};
use crate::{
    Exit, Output, Result,
    paths::{absolute, read_text},
    session::{Session, Target},
    show,
};

const VARIABLE: &str = "BUNDLEFABRIC_PASSPHRASE";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Write the node's key, name and friends to a file, under a passphrase
    Export {
        /// The file to write; it must not exist
        #[arg(short, long, value_name = "FILE", value_parser = absolute)]
        output: PathBuf,
        #[command(flatten)]
        passphrase: Source,
    },
    /// Become the node whose key is in a file from `key export`
    Import {
        file: PathBuf,
        #[command(flatten)]
        passphrase: Source,
    },
    /// Tell the mesh that this key is no longer to be trusted, and go on under a new one
    Retire {
        /// Why; it is public
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Go ahead without being asked
        #[arg(short, long)]
        yes: bool,
    },
}

// Where the passphrase comes from. Never an argument, which other users and the shell's history see.
#[derive(clap::Args)]
pub(crate) struct Source {
    /// Read the passphrase from the first line of this file, or of stdin for `-` [default: the variable BUNDLEFABRIC_PASSPHRASE, or else ask]
    #[arg(long, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

#[derive(Serialize)]
struct Exported<'a> {
    #[serde(flatten)]
    whose: Whose,
    file: &'a Path,
}

#[derive(Serialize)]
struct Imported {
    #[serde(flatten)]
    whose: Whose,
    changed: bool,
}

impl Command {
    pub(crate) async fn run(self, target: &Target, out: Output) -> Result {
        match self {
            Self::Export { output, passphrase } => {
                export(&local_home(target)?, &output, &passphrase, out)
            }
            Self::Import { file, passphrase } => {
                import(&local_home(target)?, &file, &passphrase, out).await
            }
            Self::Retire { reason, yes } => {
                retire(&local_home(target)?, Retire { reason, yes }, out).await
            }
        }
    }
}

fn export(home: &Home, file: &Path, passphrase: &Source, out: Output) -> Result {
    let belongings = home.belongings()?;
    // Writing refuses this too, but only after the passphrase has been typed twice.
    if file.symlink_metadata().is_ok() {
        return Err(Kind::Conflict
            .error(format!("{} exists already", file.display()))
            .hint("name another file; a key file never replaces one"));
    }
    belongings.export(file, &passphrase.read(ask_twice)?)?;
    out.data(&Exported { whose: belongings.whose(), file }, |it| {
        format!("wrote {} to {}", described(&it.whose), file.display())
    })?;
    out.hint(
        "to move the node, stop it here for good, and run `bundlefabric key import FILE` there",
    );
    Ok(Exit::Done)
}

async fn import(home: &Home, file: &Path, passphrase: &Source, out: Output) -> Result {
    let sealed = KeyFile::parse(&read_text(file)?, file)?;
    let belongings = sealed.open(&passphrase.read(|| Output::ask_unseen("Passphrase"))?)?;
    let changed = match claim(home, out).await {
        Err(busy) if busy.kind() == Kind::Conflict && home.is_home_of(&belongings)? => false,
        claim => claim?.import(&belongings)?,
    };
    out.data(&Imported { whose: belongings.whose(), changed }, |Imported { whose, .. }| {
        if changed {
            format!("imported {}\n  id  {}", described(whose), whose.id)
        } else {
            format!("this node has the key of {} already; nothing was changed", whose.name)
        }
    })?;
    if changed {
        let trusted = belongings.trusted();
        if !trusted.is_empty() {
            out.note(format_args!(
                "these are your friends as of the export; `trust remove` any who have left since, before you start:\n  {}",
                trusted.join("\n  ")
            ));
        }
        out.note("one key belongs on one device, so the old node must stay stopped");
        out.hint("run `bundlefabric start`; your friends then send your manifests back, and `bundlefabric fetch 'me/*'` the content");
    }
    Ok(Exit::Done)
}

async fn retire(home: &Home, call: Retire, out: Output) -> Result {
    let retire = async |api: &Session| {
        let retired = match api.call(call.clone()).await {
            Err(terms) if terms.kind() == Kind::NeedsConsent && Output::has_person() => {
                out.aside(terms);
                if out.confirm("Retire it?") != Some(true) {
                    return Err(Kind::NeedsConsent.error("the key was not retired"));
                }
                api.call(Retire { yes: true, ..call }).await
            }
            reply => reply,
        };
        Ok((retired?, api.has_daemon()))
    };
    let (retired, was_running) = Session::with(home, out, retire).await?;
    // The new key takes over when the node is next opened.
    if was_running {
        at_login::start_again(home, out).await?;
    } else {
        Session::with(home, out, async |_| Ok(())).await?;
        out.note("nobody hears of this until you run `bundlefabric start`");
    }
    out.data(&retired, |Retired { id, successor, bundles }| {
        let bundles = show::count(*bundles as u64, "bundle", "bundles");
        format!("retired {id}\nthe new id is {successor}, and has signed your {bundles} again")
    })?;
    out.hint("tell each friend the new id, by phone or in person; they run `bundlefabric trust confirm NAME ID`");
    out.hint("your key files hold only the old key; make a new one with `bundlefabric key export -o FILE`");
    Ok(Exit::Done)
}

fn described(Whose { name, friends, .. }: &Whose) -> String {
    format!("the key of {name} and its {}", show::count(*friends as u64, "friend", "friends"))
}

impl Source {
    fn read(&self, ask: impl FnOnce() -> Result<String>) -> Result<Passphrase> {
        let text = match (&self.passphrase_file, env::var(VARIABLE)) {
            (Some(file), _) => read_text(file)?.lines().next().unwrap_or_default().into(),
            (None, Ok(text)) => text,
            (None, Err(env::VarError::NotUnicode(_))) => {
                return Err(Kind::Invalid.error(format!("{VARIABLE} is not UTF-8 text")));
            }
            _ if Output::has_person() => ask()?,
            _ => {
                return Err(Kind::Invalid
                    .error("this needs a passphrase, and there is no terminal to ask on")
                    .hint(format!("pass --passphrase-file FILE, or set {VARIABLE}")));
            }
        };
        Passphrase::new(&text).ok_or_else(|| {
            Kind::Invalid
                .error("the passphrase is empty")
                .hint("it alone guards the key file; several unrelated words make a good one")
        })
    }
}

fn ask_twice() -> Result<String> {
    let first = Output::ask_unseen("New passphrase")?;
    if !first.is_empty() && Output::ask_unseen("Once more")? != first {
        return Err(Kind::Invalid.error("the two passphrases differ, so nothing was written"));
    }
    Ok(first)
}
