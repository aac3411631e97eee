//! Edits a config in JSON, which may have comments.

use serde_json::{Value, json};

use super::SERVER;
use crate::{
    Agent,
    settings::{
        Fault,
        json::{Syntax, input, object, parse, top},
    },
};

pub(super) fn add(text: &str, agent: Agent, args: &[String]) -> Result<Option<String>, Fault> {
    let root = parse(text, Syntax::Loose)?;
    let entry = object(&object(&top(&root)?, servers_key(agent))?, SERVER)?;
    if entry.get("url").or_else(|| entry.get("httpUrl")).is_some() {
        return Err(Fault::Remote);
    }
    for (key, value) in settings(agent, args) {
        match entry.get(key) {
            Some(old) if old.to_serde_value().as_ref() == Some(&value) => {}
            Some(old) => old.set_value(input(&value)),
            None => drop(entry.append(key, input(&value))),
        }
    }
    // Copilot wants a list of tools. One that the user has narrowed stays so.
    if agent == Agent::GithubCopilot && entry.get("tools").is_none() {
        entry.append("tools", vec!["*"].into());
    }
    Ok(Some(root.to_string()).filter(|new| new != text))
}

pub(super) fn remove(text: &str, agent: Agent) -> Result<Option<String>, Fault> {
    let root = parse(text, Syntax::Loose)?;
    let servers = root.object_value().and_then(|top| top.object_value(servers_key(agent)));
    Ok(servers.and_then(|servers| servers.get(SERVER)).map(|entry| {
        entry.remove();
        root.to_string()
    }))
}

fn servers_key(agent: Agent) -> &'static str {
    if agent == Agent::OpenCode { "mcp" } else { "mcpServers" }
}

fn settings(agent: Agent, args: &[String]) -> Vec<(&'static str, Value)> {
    if agent == Agent::OpenCode {
        let command = [&[SERVER.into()], args].concat();
        vec![("type", json!("local")), ("command", json!(command))]
    } else {
        vec![("type", json!("stdio")), ("command", json!(SERVER)), ("args", json!(args))]
    }
}
