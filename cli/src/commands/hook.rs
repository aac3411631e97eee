//! The gate as a coding agent's hook. It belongs to the node on this machine, also with `--node`.

use std::{
    env,
    io::{self, IsTerminal},
    path::Path,
};

use api::{
    Kind,
    hook::{Hook, InstallHook, Reply, UninstallHook},
};
use node::Home;

use super::{installs::place, runtime};
use crate::{
    Exit, Output, Result, output,
    paths::cannot,
    session::{Session, Target},
    show,
};

#[derive(clap::Args)]
pub(crate) struct Command {
    /// claude-code, codex, cursor or gemini-cli [default: the event's sender, or those in use]
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',')]
    agents: Vec<Hook>,
    /// Put the hook into the agents' settings
    #[arg(long, group = "setup")]
    install: bool,
    /// Take it out again
    #[arg(long, group = "setup")]
    uninstall: bool,
    /// For all your projects, not for this one
    #[arg(short, long, requires = "setup")]
    global: bool,
}

impl Command {
    pub(super) fn is_event(&self) -> bool {
        !self.install && !self.uninstall
    }

    pub(super) fn answer(self, target: Target, out: Output) -> Result {
        if io::stdin().is_terminal() || self.agents.len() > 1 {
            out.error("`gate hook` reads one event of one agent, as JSON on stdin");
            out.hint("to have agents send them, run `bundlefabric gate hook --install`");
            return Ok(Exit::WrongUsage);
        }
        let home = target.home.clone();
        let audit = move |hold| {
            let record = async |api: &Session| api.call(hold).await;
            runtime()?.block_on(Session::with(&target.home()?, out, record))
        };
        match node::hook::answer(home, self.agents.first().copied(), io::stdin(), audit) {
            Reply::Said(reply) => output::write(io::stdout(), &reply).map(|()| Exit::Done),
            Reply::Refused(reason) => {
                out.aside(reason);
                Ok(Exit::WrongUsage)
            }
        }
    }

    pub(super) async fn set_up(self, target: &Target, out: Output) -> Result {
        let (home, place, agents) = (target.home()?, place(self.global)?, self.agents);
        if self.uninstall {
            let call = UninstallHook { place, agents };
            let done = Session::with(&home, out, async |api| api.call(call).await).await?;
            return out.data(&done[..], |it| show::hook_settings(it, "removed from", "not in"));
        }
        let call = InstallHook { place, agents, program: program(&home)? };
        let done = Session::with(&home, out, async |api| api.call(call).await).await?;
        out.data(&done[..], |it| show::hook_settings(it, "installed in", "already in"))?;
        done.iter().filter_map(|it| it.next_step.as_ref()).for_each(|step| out.hint(step));
        if !self.global && done.iter().any(|it| it.changed) {
            out.note("the hook names paths on this machine: keep it out of git, or use --global");
        }
        Ok(Exit::Done)
    }
}

/// The words that start this program on `home`, whatever the agent's `PATH` is.
fn program(home: &Home) -> Result<Vec<String>> {
    let program = env::current_exe().map_err(|cause| Kind::Internal.error(cause))?;
    let words = [&program, Path::new("--home"), home.path()];
    let text = |word: &&Path| match word.to_str() {
        Some(text) => Ok(text.to_owned()),
        None => Err(cannot("name", word, "settings are UTF-8, and this path is not")),
    };
    words[..if home.is_usual() { 1 } else { 3 }].iter().map(text).collect()
}
