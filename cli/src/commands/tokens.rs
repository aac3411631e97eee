//! Tokens for colleagues and CI.

use api::access::{CreateToken, ListTokens, RevokeToken, Scope};
use protocol::NodeName;

use crate::{Result, session::Session, show};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a token; it is shown this once
    Create {
        #[arg(long)]
        scope: Grant,
        /// What the audit log calls whoever uses it
        #[arg(long)]
        name: Option<NodeName>,
    },
    /// List tokens
    List,
    /// Make a token useless from now on
    Revoke { name: String },
}

#[derive(Clone, clap::ValueEnum)]
pub(crate) enum Grant {
    /// List, read, search, ask and install from all that this node has
    Read,
    /// Also work on the tasks that are assigned to its name
    Agent,
    /// Read, and add, build, publish and revoke under this node's key, and give tasks to agents
    Publish,
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::Create { scope, name } => {
                let scope = match scope {
                    Grant::Read => Scope::Read,
                    Grant::Agent => Scope::Agent,
                    Grant::Publish => Scope::Publish,
                };
                let made = api.call(CreateToken { name, scope }).await?;
                let exit = out.data(&made, |made| made.token.clone().unwrap_or_default())?;
                out.hint(format_args!("that is the token `{}`; its holder sets BUNDLEFABRIC_TOKEN to it, and passes --node URL", made.name));
                Ok(exit)
            }
            Self::List => out.list(
                &api.call(ListTokens::default()).await?,
                show::tokens,
                "no tokens but the owner's",
            ),
            Self::Revoke { name } => out.data(&api.call(RevokeToken { name }).await?, |token| {
                format!("revoked the token {}", token.name)
            }),
        }
    }
}
