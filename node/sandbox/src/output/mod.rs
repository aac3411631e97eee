//! Keeps the head and tail of what a command prints, and hands it over in pieces that can each be
//! redacted alone.

mod cut;
#[cfg(test)]
mod tests;

use std::sync::{Mutex, MutexGuard, PoisonError};

use protocol::Limits;

use self::cut::{GAP, is_line_end};
use crate::{Exit, Progress};

pub(crate) const LIMIT: usize = Limits::TOOL_OUTPUT.max() as usize;
const LONGEST_PROMPT: usize = 1024;

/// What one stream has brought and nobody has taken yet.
#[derive(Debug)]
pub(crate) struct Capture {
    is_terminal: bool,
    kept: Mutex<Kept>,
}

#[derive(Debug, Default)]
struct Kept {
    bytes: Vec<u8>,
    has_gap: bool,
    /// The start of the current line was left out, so its rest must be too.
    skips_line: bool,
}

impl Capture {
    pub(crate) fn new(is_terminal: bool) -> Self {
        Self { is_terminal, kept: Mutex::default() }
    }

    pub(crate) fn push(&self, mut chunk: &[u8]) {
        let mut kept = self.kept();
        if kept.skips_line {
            let Some(end) = chunk.iter().position(is_line_end) else { return };
            (chunk, kept.skips_line) = (&chunk[end + 1..], false);
        }
        kept.bytes.extend(chunk);
        if kept.bytes.len() > 2 * LIMIT {
            let ends_mid_line = !chunk.last().is_some_and(is_line_end);
            kept.bytes = cut::shorten(&kept.bytes, LIMIT);
            kept.skips_line = ends_mid_line && kept.bytes.ends_with(GAP);
            kept.has_gap = true;
        }
    }

    pub(crate) fn prompt(&self) -> Option<String> {
        let kept = self.kept();
        let unfinished = &kept.bytes[cut::after_last_line(&kept.bytes)..];
        is_prompt(unfinished).then(|| String::from_utf8_lossy(unfinished).into_owned())
    }

    /// The text that is ready, and whether some of it is missing.
    fn take(&self, exit: Option<Exit>) -> (String, bool) {
        let mut kept = self.kept();
        let Kept { bytes, has_gap, .. } = &mut *kept;
        let whole_lines = cut::after_last_line(bytes);
        let unfinished = &bytes[whole_lines..];
        // Whatever killed the job may have done so between two halves of a word.
        let was_killed = exit.is_some_and(|exit| !matches!(exit, Exit::Code(_)));
        if was_killed && !unfinished.is_empty() && !is_prompt(unfinished) {
            bytes.splice(whole_lines.., GAP.iter().copied());
            *has_gap = true;
        }
        let ready = if exit.is_some() { bytes.len() } else { cut::safe_end(bytes) };
        let rest = bytes.split_off(ready);
        let text = String::from_utf8_lossy(&std::mem::replace(bytes, rest)).into_owned();
        (if self.is_terminal { text.replace("\r\n", "\n") } else { text }, std::mem::take(has_gap))
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_prompt(line: &[u8]) -> bool {
    // Node.js ends its prompt with the code that moves the cursor to a column.
    let code = memchr::memrchr(0x1b, line).filter(|_| line.ends_with(b"G"));
    let line = &line[..code.unwrap_or(line.len())];
    line.len() <= LONGEST_PROMPT && matches!(line, [.., last, b' '] if b":?>$#)]".contains(last))
}

/// Each stream has half of the limit, and whatever the other leaves of its own half.
pub(crate) fn progress(exit: Option<Exit>, captures: &[Capture; 2]) -> Progress {
    let [(stdout, stdout_gap), (stderr, stderr_gap)] = captures.each_ref().map(|it| it.take(exit));
    let beside = |text: &str, other: &str| {
        let room = LIMIT - other.len().min(LIMIT / 2);
        String::from_utf8_lossy(&cut::shorten(text.as_bytes(), room)).into_owned()
    };
    Progress {
        exit,
        stdout: beside(&stdout, &stderr),
        stderr: beside(&stderr, &stdout),
        truncated: stdout_gap || stderr_gap || stdout.len() + stderr.len() > LIMIT,
    }
}
