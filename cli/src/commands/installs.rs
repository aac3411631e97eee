//! Skills in coding agents' folders. The node on this machine writes them, also with `--node`.

use api::{
    Kind,
    installs::{Agent, CheckInstalls, Install, Installation, Lock, Place, Uninstall, User},
};
use protocol::SkillName;

use super::with_consent;
use crate::{
    Exit, Output, Result,
    session::{Session, Target},
    show,
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Write bundles as skills where coding agents read them, and lock their digests
    Install {
        /// 'FRIEND/*' is a whole collection [default: exactly what bundlefabric.lock names]
        #[arg(value_name = "REF")]
        refs: Vec<String>,
        /// claude-code, codex, cursor, gemini-cli, github-copilot or opencode [default: those in use]
        #[arg(long = "agent", value_name = "NAME", value_delimiter = ',')]
        agents: Vec<Agent>,
        /// Install it under another name
        #[arg(long = "as", value_name = "NAME", requires = "refs")]
        name: Option<SkillName>,
        /// Move locked skills to their latest releases
        #[arg(long)]
        update: bool,
        /// Move your edits aside, and write the release's files
        #[arg(long)]
        force: bool,
        /// Write nothing; fail on drift, on a revocation, or if revocations can't be learned
        #[arg(long, conflicts_with_all = ["refs", "agents", "update", "force", "mcp"])]
        check: bool,
        /// Consent to what has to be fetched
        #[arg(short, long)]
        yes: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Take skills out of the agents' folders and the lockfile; your edits are moved aside
    Uninstall {
        /// A skill's name, or a REF
        #[arg(value_name = "REF", required_unless_present = "mcp")]
        refs: Vec<String>,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
pub(crate) struct Common {
    /// For all your projects, not for this one
    #[arg(short, long)]
    global: bool,
    /// Also this program's MCP server, in the agents' settings
    #[arg(long)]
    mcp: bool,
}

impl Command {
    pub(crate) async fn run(self, target: &Target, out: Output) -> Result {
        let upstream = target.upstream(out)?;
        let work = async |api: &Session| match self {
            Self::Install { check: true, common, .. } => report(
                out,
                "checked",
                &api.call(CheckInstalls { place: place(common.global)?, upstream }).await?,
            ),
            Self::Install { refs, agents, name, update, force, yes, common, .. } => {
                let (place, mcp, pause) =
                    (place(common.global)?, common.mcp, !yes && Output::has_person());
                let call = Install {
                    place,
                    refs,
                    agents,
                    name,
                    update,
                    force,
                    mcp,
                    pause,
                    yes,
                    consents: Vec::new(),
                    upstream,
                };
                let mut done =
                    with_consent(api, |consents| Install { consents, ..call.clone() }).await?;
                if done.paused {
                    remarks(out, &done);
                    if out.confirm(
                        "An agent would read those hidden characters. Install all the same?",
                    ) != Some(true)
                    {
                        return Err(Kind::NeedsConsent
                            .error("nothing was installed")
                            .hint("`bundlefabric show REF` shows more"));
                    }
                    done = api.call(Install { pause: false, ..call }).await?;
                }
                report(out, "installed", &done)
            }
            Self::Uninstall { refs, common } => report(
                out,
                "uninstalled",
                &api.call(Uninstall { place: place(common.global)?, refs, mcp: common.mcp })
                    .await?,
            ),
        };
        Session::with(&target.home()?, out, work).await
    }
}

/// The project is the nearest folder with a lockfile, else the git repository, else this folder.
pub(super) fn place(global: bool) -> Result<Place> {
    if global {
        return User::current()
            .map(Place::Global)
            .ok_or_else(|| Kind::Invalid.error("HOME is not set"));
    }
    let here = std::env::current_dir().map_err(|cause| {
        Kind::Invalid.error(format!("can't tell which folder this is: {cause}"))
    })?;
    let repository = || Place::repository_of(&here).map(Into::into);
    Ok(Place::Project(Lock::project_of(&here).or_else(repository).unwrap_or(here)))
}

fn report(out: Output, verb: &str, done: &Installation) -> Result {
    out.data(done, |done| show::installation(verb, done))?;
    remarks(out, done);
    Ok(if done.skills.iter().all(|skill| skill.problems.is_empty()) {
        Exit::Done
    } else {
        Exit::Failed
    })
}

fn remarks(out: Output, Installation { skills, notes, .. }: &Installation) {
    for skill in skills {
        skill.notes.iter().for_each(|note| out.note(format_args!("{}: {note}", skill.name)));
        skill
            .problems
            .iter()
            .for_each(|problem| out.error(format_args!("{}: {problem}", skill.name)));
    }
    notes.iter().for_each(|note| out.note(note));
}
