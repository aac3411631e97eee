//! `gate hook` on events of Claude Code's.

use std::{
    fs::{self, File},
    path::Path,
    process::Command,
    time::Instant,
};

use serde::Deserialize;
use serde_json::json;

use super::{Samples, milliseconds};
use crate::{Error, Node, Program, Ran, Result};

/// Neither is run. `testnet/peers` gives the same two to another hook.
#[derive(Deserialize)]
struct Commands {
    pass: String,
    hold: String,
}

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
    let Commands { pass, hold } = serde_json::from_str(include_str!("hook.json"))?;
    for run in 0..=runs {
        program.check_interrupt()?;
        for (what, command, node) in [
            ("pass: gate hook", &pass, &alone),
            ("hold: gate hook, audited by the daemon", &hold, &served),
            ("hold: gate hook, audited with no daemon", &hold, &alone),
        ] {
            let mut hook = node.command(&["gate", "hook", "--agent", "claude-code"]);
            hook.env("HOME", &user).current_dir(&project);
            let took = time(&mut hook, &project, command, *command == hold)?;
            // The first round only fills the caches.
            if run > 0 {
                samples.add(what, "ms", took);
            }
        }
    }
    Ok(())
}

/// The milliseconds from the start of `hook` to its end, if it gives the right reply.
fn time(hook: &mut Command, project: &Path, command: &str, is_held: bool) -> Result<f64> {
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
    let reply = ran?.exited(0)?.stdout;
    if reply.contains("permissionDecision") != is_held || reply.contains("not in the audit") {
        return Err(Error::Unexpected(format!("the hook replied {reply:?} to `{command}`")));
    }
    Ok(took)
}
