//! Edits a config in JSON, which may have comments.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde_json::{Value, json};

use super::{Fault, SERVER};
use crate::Agent;

/// What agents accept beyond JSON: comments and trailing commas.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn add(text: &str, agent: Agent, args: &[String]) -> Result<Option<String>, Fault> {
    let root = parse(text)?;
    let top = root.object_value_or_create().ok_or_else(|| Fault::Shape("the top level".into()))?;
    let entry = object(&object(&top, servers_key(agent))?, SERVER)?;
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
    let root = parse(text)?;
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

/// A setting, which is a word or a list of words, as the editor takes it.
fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        word => word.as_str().unwrap_or_default().into(),
    }
}

fn parse(text: &str) -> Result<CstRootNode, Fault> {
    CstRootNode::parse(text, &SYNTAX).map_err(|error| Fault::Invalid {
        line: error.line_display(),
        cause: error.kind().to_string(),
    })
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject, Fault> {
    parent.object_value_or_create(key).ok_or_else(|| Fault::shape_of(key))
}
