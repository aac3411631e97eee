//! What the program says that it has, and the script does not time.

use serde_json::{Value, json};

use super::{
    play::Mcp,
    script::{Script, cut},
};
use crate::{Node, Result, bench::observer::Observer};

pub(super) fn untimed(node: &Node, script: &Script) -> Result<Vec<String>> {
    let has = |verbs: &[&str], test: &dyn Fn(&str) -> bool| {
        script.timed().any(|step| verbs.contains(&step.verb.as_str()) && test(&step.rest))
    };
    let mut untimed = commands(node, &[])?;
    untimed.retain(|command| {
        let is_it = |line: &str| {
            format!("{line} ").trim_start_matches("--json ").starts_with(&format!("{command} "))
        };
        !has(&["$", "?"], &is_it)
    });

    let observer = Observer::of(node)?;
    let mut connection = observer.connect()?;
    connection.call("GET /api/openapi.json", "")?;
    let document: Value = serde_json::from_slice(&connection.body)?;
    for (path, methods) in document["paths"].as_object().into_iter().flatten() {
        let methods = methods.as_object().into_iter().flat_map(|it| it.keys());
        let methods = methods.map(|method| method.to_uppercase());
        let missed = methods.filter(|method| !has(&[method], &|line| fits(path, line)));
        untimed.extend(missed.map(|method| format!("{method} {path}")));
    }

    let tools = Mcp::open(&observer)?.request("tools/list", json!({}))?;
    let tools = tools["tools"].as_array().into_iter().flatten().flat_map(|it| it["name"].as_str());
    let missed = tools.filter(|tool| !has(&["tool"], &|line| cut(line, " ").0 == *tool));
    untimed.extend(missed.map(|tool| format!("the tool {tool}")));
    Ok(untimed)
}

/// The commands that start with `words`, as `--help` lists them.
fn commands(node: &Node, words: &[&str]) -> Result<Vec<String>> {
    let help = node.ok(&[words, &["--help"]].concat())?.stdout;
    let listed = cut(cut(&help, "Commands:\n").1, "\n\n").0.lines();
    let names = listed.filter_map(|line| Some(cut(line.strip_prefix("  ")?, " ").0));
    let mut all = Vec::new();
    for name in names.filter(|name| !["", "help"].contains(name)) {
        all.extend(commands(node, &[words, &[name]].concat())?);
    }
    Ok(if all.is_empty() { vec![words.join(" ")] } else { all })
}

/// Whether a step's `line` calls `path`, which may have fields in braces.
fn fits(path: &str, line: &str) -> bool {
    let called = cut(cut(line, " ").0, "?").0.split('/');
    let is_same = |(part, called): (&str, &str)| part == called || part.starts_with('{');
    path.split('/').count() == called.clone().count() && path.split('/').zip(called).all(is_same)
}
