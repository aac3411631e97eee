//! The steps in `steps.txt`, which says at its top how they are written.

use crate::{Error, Result};

pub(super) struct Script {
    pub each_run: Vec<Step>,
    pub once: Vec<Step>,
}

pub(super) struct Step {
    /// What its time is filed under, if it is timed.
    pub name: Option<String>,
    /// The variable that holds its token, unless it is the owner's.
    pub token: Option<String>,
    pub verb: String,
    pub rest: String,
    /// Variables to set, each from a JSON pointer into the reply.
    pub captures: Vec<(String, String)>,
}

impl Script {
    pub(super) fn read() -> Result<Self> {
        let text = include_str!("steps.txt");
        let (each_run, once) = text.split_once("\n[once]\n").unwrap_or((text, ""));
        Ok(Self { each_run: steps(each_run)?, once: steps(once)? })
    }

    pub(super) fn timed(&self) -> impl Iterator<Item = &Step> {
        self.each_run.iter().chain(&self.once).filter(|step| step.name.is_some())
    }
}

fn steps(text: &str) -> Result<Vec<Step>> {
    let (mut group, mut steps) = (None, Vec::new());
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        match line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(name) => group = Some(name),
            None if line.is_empty() => group = None,
            None => steps.push(step(line, group)?),
        }
    }
    Ok(steps)
}

fn step(line: &str, group: Option<&str>) -> Result<Step> {
    let (line, remark) = cut(line, " # ");
    let (line, captures) = cut(line, " => ");
    let (is_timed, line) = line.strip_prefix("- ").map_or((true, line), |line| (false, line));
    let (token, line) = line.strip_prefix('@').map_or(("", line), |line| cut(line, " "));
    let (verb, rest) = cut(line, " ");
    let first = cut(rest, " ").0;
    let (interface, name) = match verb {
        "$" | "?" => ("commands", cut(rest, " << ").0.trim_start_matches("--json ").into()),
        "page" | "form" => ("pages", first.into()),
        "tool" | "mcp" => ("MCP", first.into()),
        "GET" | "POST" | "PUT" | "DELETE" => ("routes", format!("{verb} {first}")),
        "friend" | "file" | "let" | "settle" if !is_timed => ("", String::new()),
        _ => return Err(Error::Unexpected(format!("`{line}` is no step"))),
    };
    let remark = if remark.is_empty() { String::new() } else { format!(", {remark}") };
    let capture = |it| {
        let (variable, pointer) = cut(it, "=");
        (variable.into(), pointer.into())
    };
    Ok(Step {
        name: is_timed.then(|| format!("{}: {name}{remark}", group.unwrap_or(interface))),
        token: (!token.is_empty()).then(|| token.into()),
        verb: verb.into(),
        rest: rest.into(),
        captures: captures.split_whitespace().map(capture).collect(),
    })
}

/// What stands before and after `mark`. Without one, all stands before.
pub(super) fn cut<'a>(text: &'a str, mark: &str) -> (&'a str, &'a str) {
    text.split_once(mark).unwrap_or((text, ""))
}
