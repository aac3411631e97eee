//! Users, and the bundles that are open to them.

use std::io::{self, IsTerminal};

use api::{
    Kind,
    auth::{ChangePassword, Login, Password},
    users::{AddUser, ListUsers, OpenBundle, RemoveUser, Role, SetPassword, SetRole},
};
use clap::{CommandFactory, error::ErrorKind};
use protocol::Openness;

use crate::{Cli, Output, Result, session::Target, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Make a user, with a password from a hidden prompt or stdin
    Add {
        name: String,
        #[arg(long, default_value = "user")]
        role: Post,
        #[command(flatten)]
        stray: Stray,
    },
    /// List users
    List,
    /// Remove a user; the name is never given out again
    Remove { name: String },
    /// Set a user's password, or with no NAME change your own
    Password {
        name: Option<String>,
        #[command(flatten)]
        stray: Stray,
    },
    /// Give a user another role
    Role { name: String, role: Post },
    /// Sign in, and print a token for BUNDLEFABRIC_TOKEN
    Login {
        name: String,
        #[command(flatten)]
        stray: Stray,
    },
    /// Let users see and run a bundle, whatever its manifest says
    Open {
        #[arg(value_name = "REF")]
        reference: String,
        /// Demo users too
        #[arg(long)]
        public: bool,
        /// Leave it to the manifest again
        #[arg(long, conflicts_with = "public")]
        reset: bool,
    },
    /// Hide a bundle from users, whatever its manifest says
    Close {
        #[arg(value_name = "REF")]
        reference: String,
    },
}

#[derive(Clone, clap::ValueEnum)]
pub(crate) enum Post {
    /// Review, consent, build, publish, and manage friends and users
    Admin,
    /// Ask the bundles that are open to users
    User,
    /// Ask the bundles that are open to the public, ten times and with no tools
    Demo,
}

impl From<Post> for Role {
    fn from(post: Post) -> Self {
        match post {
            Post::Admin => Self::Admin,
            Post::User => Self::User,
            Post::Demo => Self::Demo,
        }
    }
}

// Taken only to be refused, because clap's own refusal would print it.
#[derive(clap::Args)]
pub(crate) struct Stray {
    #[arg(hide = true)]
    words: Vec<String>,
}

const NO_ARGUMENT: &str = "a password is never an argument, which other users and your shell's \
    history see; leave it out to be asked, or pipe it in";

impl Command {
    pub(crate) async fn run(self, target: &Target, out: Output) -> Result {
        match self {
            Self::Add { stray, .. } | Self::Password { stray, .. } | Self::Login { stray, .. }
                if !stray.words.is_empty() =>
            {
                Cli::command().error(ErrorKind::TooManyValues, NO_ARGUMENT).exit()
            }
            Self::Add { name, role, .. } => {
                let call = AddUser { name, role: role.into(), password: new_password()? };
                let user = target.call(out, call).await?;
                out.data(&user, |it| format!("added {}, as {}", it.name, it.role))
            }
            Self::List => out.list(
                &target.call(out, ListUsers::default()).await?,
                show::users,
                "no users; `bundlefabric user add NAME` makes one",
            ),
            Self::Remove { name } => out
                .data(&target.call(out, RemoveUser { name }).await?, |it| {
                    format!("removed {}", it.name)
                }),
            Self::Password { name: Some(name), .. } => {
                let user =
                    target.call(out, SetPassword { name, password: new_password()? }).await?;
                out.data(&user, |it| format!("{} has a new password, and is signed out", it.name))
            }
            Self::Password { name: None, .. } => {
                let current = password("Current password")?;
                let call = ChangePassword { current, password: new_password()? };
                let session = target.call(out, call).await?;
                out.hint("your other sessions have ended; set BUNDLEFABRIC_TOKEN to this token");
                out.data(&session, |it| it.token.clone())
            }
            Self::Role { name, role } => {
                let user = target.call(out, SetRole { name, role: role.into() }).await?;
                out.data(&user, |it| format!("{} has the role {}", it.name, it.role))
            }
            Self::Login { name, .. } => {
                let call = Login { name, password: password("Password")? };
                out.data(&target.call_as_anyone(out, call).await?, |it| it.token.clone())
            }
            Self::Open { reference, public, reset } => {
                let to = if public { Openness::Public } else { Openness::Users };
                let call = OpenBundle { reference, to: (!reset).then_some(to) };
                out.data(&target.call(out, call).await?, show::opened)
            }
            Self::Close { reference } => {
                let call = OpenBundle { reference, to: Some(Openness::Owner) };
                out.data(&target.call(out, call).await?, show::opened)
            }
        }
    }
}

/// Asks without echo, or else reads one line of stdin.
fn password(question: &str) -> Result<Password> {
    if io::stdin().is_terminal() {
        return Output::ask_unseen(&format!("{question} (not shown)")).map(Password);
    }
    match io::stdin().lines().next() {
        Some(Ok(line)) => Ok(Password(line.trim_start_matches('\u{feff}').into())),
        Some(Err(cause)) => Err(Kind::Invalid.error(format!("can't read the password: {cause}"))),
        None => Err(Kind::Invalid
            .error("stdin has no password")
            .hint("pipe it in, or run this on a terminal to be asked")),
    }
}

fn new_password() -> Result<Password> {
    let new = password("New password")?;
    if io::stdin().is_terminal() && password("The same again")?.0 != new.0 {
        return Err(Kind::Invalid.error("the two passwords differ, so nothing was changed"));
    }
    Ok(new)
}
