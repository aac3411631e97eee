//! Tokens for colleagues and CI.

use api::access::{CreateToken, ListTokens, RevokeToken, Scope};
use protocol::{BundleId, NodeName};

use crate::{Result, paths, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Make a token; it is shown this once
    Create {
        #[arg(long)]
        scope: Grant,
        /// What the audit log calls whoever uses it
        #[arg(long)]
        name: Option<NodeName>,
        /// The source that an `ingest` token is for
        #[arg(long, value_name = "ingest:NAME", value_parser = paths::ingest, required_if_eq("scope", "ingest"))]
        source: Option<BundleId>,
    },
    /// List tokens
    List,
    /// Make a token useless from now on
    Revoke { name: String },
}

#[derive(Clone, clap::ValueEnum)]
pub(crate) enum Grant {
    /// Send documents into one source and delete them, and nothing else
    Ingest,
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
            Self::Create { scope, name, source } => {
                let scope = match scope {
                    Grant::Ingest => Scope::Ingest,
                    Grant::Read => Scope::Read,
                    Grant::Agent => Scope::Agent,
                    Grant::Publish => Scope::Publish,
                };
                let made = api.call(CreateToken { name, scope, source }).await?;
                let exit = out.data(&made, |made| made.token.clone().unwrap_or_default())?;
                let how = match &made.source {
                    Some(source) => {
                        format!("sends it to /api/ingest/{source} as `Authorization: Bearer TOKEN`")
                    }
                    None => "sets BUNDLEFABRIC_TOKEN to it, and passes --node URL".into(),
                };
                out.hint(format_args!("that is the token `{}`; its holder {how}", made.name));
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
