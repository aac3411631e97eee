//! The checkpoint before an action.
//!
//! A command is parsed ([`parse`]), then stepped through as a shell would ([`flow`], [`expand`]),
//! with every value either known or marked unknown. Each program call that results is matched
//! against the table of [`rules`], and [`programs`] follows those whose effect depends on a target
//! or on code inside them. [`places`] says whose data a path holds, and [`access`] judges
//! what is done to it, for commands and for tools alike.

mod access;
mod added;
mod address;
mod call;
mod context;
mod expand;
mod flow;
mod glob;
mod judge;
mod parse;
mod places;
mod programs;
mod repair;
mod rules;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod value;
mod words;

use std::path::Path;

pub use context::{Context, Files};
pub(crate) use rules::pattern::check as check_pattern;

use crate::{Assessment, Policy};
use access::Write;
use judge::Judge;

/// Judges a shell command without running it. What can't be followed is an
/// [`OpaqueCommand`](crate::Reason::OpaqueCommand), so this never fails.
pub fn check_command(command: &str, context: &Context) -> Assessment {
    Judge::new(command, context).assess(|judge| judge.run_command(command))
}

/// Judges a tool's reading of a file, or its search through a folder.
pub fn check_read(path: &Path, context: &Context) -> Assessment {
    let path = places::of_tool(path, context);
    Judge::new(&path, context).assess(|judge| judge.look_at(&path))
}

/// Judges a tool's writing of a file. It `replaces` what is there, or else only adds or edits.
pub fn check_write(path: &Path, replaces: bool, context: &Context) -> Assessment {
    let path = places::of_tool(path, context);
    let write = if replaces { Write::Replace } else { Write::Append };
    Judge::new(&path, context).assess(|judge| judge.overwrite(&path, write))
}

/// Judges a tool's fetching of `url`, by its text alone.
pub fn check_fetch(url: &str, context: &Context) -> Assessment {
    let address = address::Address::of(url);
    Judge::new(&address.shown(), context).assess(|judge| judge.visit(&address))
}

/// Whether `example` breaks a rule of `policy`. Few steps are spent on it: a friend may have written it.
pub(crate) fn breaks_a_rule(example: &str, policy: &Policy) -> bool {
    let context = Context { policy, ..Context::default() };
    let found = Judge::new(example, &context).briefly().assess(|judge| judge.run_command(example));
    policy.rules().any(|rule| found.findings().iter().any(|it| it.why == added::why(rule)))
}
