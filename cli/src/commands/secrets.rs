//! The vault.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use api::config::{ImportSecrets, ListSecrets, RemoveSecret, Secret, SetSecret};
use clap::{CommandFactory, error::ErrorKind};

use crate::{Cli, Exit, Output, Result, paths::read_text, session::Target, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Store a secret, from a hidden prompt or stdin; the config refers to it as {vault: NAME}
    Set {
        name: String,
        /// Taken only to be refused, because clap's own refusal would print it.
        #[arg(hide = true)]
        value: Vec<String>,
    },
    /// List the names; no command shows a value
    List,
    /// Delete a secret
    Remove { name: String },
    /// Move the keys that are written in config.yaml into the vault
    Import,
}

const NO_ARGUMENT: &str = "a secret is never an argument, which other users and your shell's \
    history see; leave it out to be asked, or pipe it in";

impl Command {
    pub(crate) async fn run(self, target: &Target, out: Output) -> Result {
        let secrets = match self {
            Self::Set { value, .. } if !value.is_empty() => {
                Cli::command().error(ErrorKind::TooManyValues, NO_ARGUMENT).exit()
            }
            Self::Set { name, .. } => {
                let value = match io::stdin().is_terminal() {
                    true => Output::ask_unseen("Secret (not shown)")?,
                    false => read_text(Path::new("-"))?,
                };
                let secret = target.call(out, SetSecret { name, value }).await?;
                out.data(&secret, |Secret { name, .. }| {
                    format!("stored {name}; the config refers to it as {{vault: {name}}}")
                })?;
                vec![secret]
            }
            Self::List => {
                let secrets = target.call(out, ListSecrets::default()).await?;
                let empty = "the vault is empty; `bundlefabric secret set NAME` stores a secret";
                out.list(&secrets, show::secrets, empty).map(|_| secrets)?
            }
            Self::Remove { name } => {
                let secret = target.call(out, RemoveSecret { name }).await?;
                out.data(&secret, |it| format!("removed {}", it.name)).map(|_| vec![secret])?
            }
            Self::Import => {
                let secrets = target.call(out, ImportSecrets {}).await?;
                out.list(&secrets, show::secrets, "no key is written in config.yaml")?;
                if !secrets.is_empty() {
                    out.hint("if a copy of config.yaml with them went anywhere, get new keys");
                }
                secrets
            }
        };
        secrets.iter().flat_map(|it| &it.notes).for_each(|note| out.note(note));
        Ok(Exit::Done)
    }
}
