//! `gate hook` and the hook of cc-safety-net, in turn, on the same events of Claude Code's.

use std::{
    fs::{self, File},
    io,
    path::Path,
    process::Command,
    time::Instant,
};

use serde_json::json;

use super::{Samples, milliseconds};
use crate::{Error, Node, Program, Ran, Result};

/// Both hooks pass the one and hold the other. Neither is run.
const PASSED: &str = "git status --short && cargo test --workspace 2>&1 | tail -20";
const HELD: &str = "git reset --hard origin/main";

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let (alone, served) =
        (Node::init(program, folder, "alone")?, Node::started(program, folder, "served")?);
    let (project, user) = (folder.join("project"), folder.join("user"));
    fs::create_dir_all(project.join(".git"))?;
    fs::create_dir_all(&user)?;
    let ours = |node: &Node| node.command(&["gate", "hook", "--agent", "claude-code"]);
    let theirs = || {
        let mut hook = Command::new("cc-safety-net");
        hook.args(["hook", "--coding-cli"]);
        hook
    };
    for run in 0..=runs {
        program.check_interrupt()?;
        for (what, command, mut hook) in [
            ("pass: gate hook", PASSED, ours(&alone)),
            ("pass: cc-safety-net", PASSED, theirs()),
            ("hold: gate hook, audited by the daemon", HELD, ours(&served)),
            ("hold: gate hook, audited with no daemon", HELD, ours(&alone)),
            ("hold: cc-safety-net", HELD, theirs()),
        ] {
            let took = time(hook.env("HOME", &user).current_dir(&project), &project, command)?;
            // The first round only fills the caches.
            if run > 0 {
                samples.add(what, "ms", took);
            }
        }
    }
    Ok(())
}

/// The milliseconds from the start of `hook` to its end, if it gives the right reply.
fn time(hook: &mut Command, project: &Path, command: &str) -> Result<f64> {
    let file = project.with_file_name("event.json");
    let event = json!({
        "session_id": "bench",
        "cwd": project,
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": { "command": command },
    });
    fs::write(&file, event.to_string())?;
    hook.stdin(File::open(file)?);
    let start = Instant::now();
    let (ran, took) = (Ran::from(hook), milliseconds(start));
    let reply = match ran {
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::NotFound => {
            return Err(Error::Unexpected(
                "`cc-safety-net` is not on the PATH; get it with `npm install --global cc-safety-net`"
                    .into(),
            ));
        }
        ran => ran?.exited(0)?.stdout,
    };
    if reply.contains("permissionDecision") != (command == HELD)
        || reply.contains("not in the audit")
    {
        return Err(Error::Unexpected(format!("a hook replied {reply:?} to `{command}`")));
    }
    Ok(took)
}
