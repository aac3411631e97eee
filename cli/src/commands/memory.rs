//! What has worked in earlier tasks.

use api::memory::{Forget, Keep, ListLessons};

use crate::{Result, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List the lessons, the newest first
    List {
        /// Only those of this bundle
        #[arg(long, value_name = "REF")]
        bundle: Option<String>,
    },
    /// Forget some, or all
    #[command(group = clap::ArgGroup::new("which").required(true))]
    Forget {
        #[arg(value_name = "ID", group = "which")]
        ids: Vec<String>,
        /// All of this bundle
        #[arg(long, value_name = "REF", group = "which")]
        bundle: Option<String>,
        /// All of every bundle
        #[arg(long, group = "which")]
        all: bool,
    },
    /// Put one into a new draft of your own bundle, to share it; its intent stays out
    Keep {
        id: String,
        /// What the pattern is for
        #[arg(long, value_name = "TEXT")]
        title: String,
    },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::List { bundle } => {
                let lessons = api.call(ListLessons { bundle, ..ListLessons::default() }).await?;
                out.list(
                    &lessons,
                    show::lessons,
                    "nothing is remembered; a model's answers that pass the gate will be",
                )
            }
            Self::Forget { ids, bundle, all } => {
                let forgotten = api.call(Forget { ids, bundle, all }).await?;
                out.data(&forgotten, |all| {
                    format!("forgot {}", show::count(all.len() as u64, "lesson", "lessons"))
                })
            }
            Self::Keep { id, title } => {
                let draft = api.call(Keep { id, title }).await?;
                draft.notes.iter().for_each(|note| out.note(note));
                out.hint(format_args!(
                    "to share it, run `bundlefabric publish {}`",
                    draft.reference
                ));
                out.data(&draft, |it| format!("{} {} has it now", it.reference, it.version))
            }
        }
    }
}
