//! One key of the config.

use api::config::{GetSetting, SetSetting, Setting, UnsetSetting};

use crate::{Exit, Output, Result, session::Target, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Print a value, or its default
    Get {
        /// Such as search.embedder or models.0.model
        key: String,
    },
    /// Change a value, and keep the file's comments
    Set {
        /// Such as gate.stop_at or models.0.model
        key: String,
        /// Text, a number, '[a, b]' or '{key: value}'; never a secret
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Take a key out, so that its default holds
    Unset { key: String },
}

impl Command {
    pub(crate) async fn run(self, target: &Target, out: Output) -> Result {
        let (setting, text): (_, fn(&Setting) -> String) = match self {
            Self::Get { key } => (target.call(out, GetSetting { key }).await?, show::value),
            Self::Set { key, value } => {
                (target.call(out, SetSetting { key, value: value.into() }).await?, show::setting)
            }
            Self::Unset { key } => {
                (target.call(out, UnsetSetting { key }).await?, |it| format!("removed {}", it.key))
            }
        };
        out.data(&setting, text)?;
        setting.notes.iter().for_each(|note| out.note(note));
        Ok(Exit::Done)
    }
}
