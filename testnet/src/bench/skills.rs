//! Adding and installing Agent Skills, beside the `skills` program from npm, and searching them over MCP.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use super::Samples;
use crate::{Error, Node, Program, Ran, Result};

/// The size of the large collection, and the most times that it is measured.
const MANY: (usize, usize) = (2_500, 3);

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    given: &Path,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let skills = find(given)?;
    let many = folder.join("many");
    for (number, skill) in skills.iter().cycle().take(MANY.0).enumerate() {
        copy_as(skill, &many.join(format!("skill-{number}")), &format!("skill-{number}"))?;
    }
    for (tree, count, runs) in [(given, skills.len(), runs), (&many, MANY.0, runs.min(MANY.1))] {
        for run in 0..runs {
            let place = folder.join(format!("{count}-{run}"));
            let (ours, theirs) = (place.join("ours"), place.join("theirs"));
            [&ours, &theirs]
                .iter()
                .try_for_each(|project| fs::create_dir_all(project.join(".git")))?;
            let node = Node::init(program, &place, "node")?;
            let in_project =
                |args: &[&str]| Ran::from(node.command(args).current_dir(&ours))?.exited(0);

            samples.time(&format!("{count} skills: skills add"), || skills_add(tree, &theirs))?;
            samples.time(&format!("{count} skills: add, then install"), || {
                in_project(&["add", &tree.to_string_lossy()])?;
                in_project(&["install", "me/*", "--agent", "claude-code"])
            })?;
            for project in [&ours, &theirs] {
                let installed = fs::read_dir(project.join(".claude/skills"))?.count();
                if installed != count {
                    return Err(Error::Unexpected(format!(
                        "{} has {installed} skills, not {count}",
                        project.display()
                    )));
                }
            }
            samples.time(&format!("{count} skills: install --check"), || {
                in_project(&["install", "--check"])
            })?;
            if run == 0 {
                search_over_mcp(
                    &node,
                    &ours,
                    &skills,
                    &format!("{count} skills: MCP search on stdio, under the lockfile"),
                    samples,
                )?;
            }
            drop(node);
            fs::remove_dir_all(place)?;
        }
    }
    Ok(())
}

fn skills_add(tree: &Path, project: &Path) -> Result<Ran> {
    let mut skills = Command::new("skills");
    skills.arg("add").arg(tree).args([
        "--skill",
        "*",
        "--agent",
        "claude-code",
        "--copy",
        "--full-depth",
        "--yes",
    ]);
    skills
        .current_dir(project)
        .env("HOME", project.join(".git"))
        .env("DISABLE_TELEMETRY", "1")
        .stdin(Stdio::null());
    match Ran::from(&mut skills) {
        Err(Error::Io(error)) if error.kind() == io::ErrorKind::NotFound => Err(Error::Unexpected(
            "`skills` is not on the PATH; get it with `npm install --global skills`".into(),
        )),
        ran => ran?.exited(0),
    }
}

/// Searches for the name of each skill, timing each call from request to reply.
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
    for (skill, id) in skills.iter().zip(1..) {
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

/// Copies a skill under another name. Each file gets a line of its own, so that no two are stored as one.
fn copy_as(from: &Path, to: &Path, name: &str) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_as(&entry.path(), &target, name)?;
            continue;
        }
        let text = String::from_utf8_lossy(&fs::read(entry.path())?).into_owned();
        let old_name =
            text.lines().find(|line| entry.file_name() == "SKILL.md" && line.starts_with("name:"));
        let renamed =
            old_name.map_or(text.clone(), |old| text.replacen(old, &format!("name: {name}"), 1));
        fs::write(target, format!("{renamed}\n{name}\n"))?;
    }
    Ok(())
}
