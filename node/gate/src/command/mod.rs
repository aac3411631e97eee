//! The checkpoint before an action.

mod context;

pub use context::{Context, Files};

use crate::{Assessment, Finding, Reason};

/// Judges a shell command without running it.
pub fn check_command(command: &str, _context: &Context) -> Assessment {
    let why = "no rule vouches for this command".to_owned();
    [Finding { reason: Reason::OpaqueCommand, text: command.to_owned(), why }].into_iter().collect()
}
