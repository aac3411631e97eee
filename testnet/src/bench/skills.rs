//! Adding and installing Agent Skills, and searching them over MCP.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::Stdio,
};

use serde_json::{Value, json};

use super::Samples;
use crate::{Error, Node, Program, Ran, Result};

/// The most searches that are timed.
const SEARCHES: usize = 150;

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    given: &Path,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let skills = find(given)?;
    let count = skills.len();
    for run in 0..runs {
        let place = folder.join(run.to_string());
        let project = place.join("project");
        fs::create_dir_all(project.join(".git"))?;
        let node = Node::init(program, &place, "node")?;
        let in_project =
            |args: &[&str]| Ran::from(node.command(args).current_dir(&project))?.exited(0);

        rustix::fs::sync();
        samples.time(&format!("{count} skills: add, then install"), || {
            in_project(&["add", &given.to_string_lossy()])?;
            in_project(&["install", "me/*", "--agent", "claude-code"])
        })?;
        let installed = fs::read_dir(project.join(".claude/skills"))?.count();
        if installed != count {
            return Err(Error::Unexpected(format!(
                "{installed} skills are installed, not {count}"
            )));
        }
        samples.time(&format!("{count} skills: install --check"), || {
            in_project(&["install", "--check"])
        })?;
        if run == 0 {
            let what = format!("{count} skills: MCP search on stdio, under the lockfile");
            search_over_mcp(&node, &project, &skills, &what, samples)?;
        }
        drop(node);
        fs::remove_dir_all(place)?;
    }
    Ok(())
}

/// Searches for the names of skills, timing each call from request to reply.
fn search_over_mcp(
    node: &Node,
    project: &Path,
    skills: &[PathBuf],
    what: &str,
    samples: &mut Samples,
) -> Result<()> {
    let mut server = node
        .command(&["mcp"])
        .current_dir(project)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (Some(mut requests), Some(replies)) = (server.stdin.take(), server.stdout.take()) else {
        unreachable!("both are piped")
    };
    let mut replies = BufReader::new(replies).lines();
    let mut send = |message: Value| -> Result<()> {
        requests.write_all(format!("{message}\n").as_bytes())?;
        let reply = message.get("id").and_then(|_| replies.next()).transpose()?.unwrap_or_default();
        let failed = message.get("id").is_some()
            && (!reply.contains("\"result\"") || reply.contains("\"isError\":true"));
        if failed {
            Err(Error::Unexpected(format!("the MCP server replied {reply:?}")))
        } else {
            Ok(())
        }
    };
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } });
    send(json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }))?;
    send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
    for (skill, id) in skills.iter().zip(1..=SEARCHES) {
        let query = format!(
            "how do I use {}",
            skill.file_name().unwrap_or_default().to_string_lossy().replace('-', " ")
        );
        let call = json!({ "name": "search", "arguments": { "query": query } });
        samples.time(what, || {
            send(json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call }))
        })?;
    }
    drop(requests);
    Ok(server.wait().map(drop)?)
}

/// The skill folders under `folder`.
fn find(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.join("SKILL.md").exists() {
        return Ok(vec![folder.into()]);
    }
    let mut skills = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        skills.extend(if path.is_dir() { find(&path)? } else { Vec::new() });
    }
    skills.sort();
    Ok(skills)
}
