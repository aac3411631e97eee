//! The checkpoint before an action.
//!
//! A command is parsed ([`parse`]), then stepped through as a shell would ([`flow`], [`expand`]),
//! with every value either known or marked unknown. Each program call that results is matched
//! against the table of [`rules`], and [`programs`] follows those whose effect depends on a target
//! or on code inside them. [`places`] says whose data a path holds.

mod call;
mod context;
mod expand;
mod flow;
mod glob;
mod judge;
mod parse;
mod places;
mod programs;
mod rules;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod value;
mod words;

pub use context::{Context, Files};

use crate::Assessment;

/// Judges a shell command without running it. What can't be followed is an
/// [`OpaqueCommand`](crate::Reason::OpaqueCommand), so this never fails.
pub fn check_command(command: &str, context: &Context) -> Assessment {
    judge::Judge::assess(command, context)
}
