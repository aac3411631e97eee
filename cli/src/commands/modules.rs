//! Knowledge modules.

use api::modules::{ListModules, ShowModule};

use crate::{Exit, Result, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List the modules and their cost in tokens; exits 1 if a file can't be read
    List,
    /// Print a module as a model gets it
    Show { name: String },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        match self {
            Self::List => {
                let list = api.call(ListModules {}).await?;
                api.out.data(&list, show::modules)?;
                list.faults.iter().for_each(|fault| api.out.error(fault));
                Ok(if list.faults.is_empty() { Exit::Done } else { Exit::Failed })
            }
            Self::Show { name } => {
                api.out.data(&api.call(ShowModule { name }).await?, show::module)
            }
        }
    }
}
