//! Keeps the head and tail of what a command prints.

use std::io;

use protocol::Limits;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{Exit, Outcome};

pub(super) const LIMIT: usize = Limits::TOOL_OUTPUT.max() as usize;
const GAP: &str = "\n[... output left out ...]\n";
/// How far a cut moves to avoid splitting a word. Half a secret would escape redaction.
const LONGEST_WORD: usize = 4096;

/// One stream: all of it, or the first and the last [`LIMIT`] bytes.
pub(super) struct Capture(String);

impl Capture {
    pub(super) async fn read(stream: Option<impl AsyncRead + Unpin>) -> io::Result<Self> {
        let mut bytes = Vec::new();
        if let Some(mut stream) = stream {
            while (&mut stream).take(LIMIT as u64).read_to_end(&mut bytes).await? > 0 {
                if bytes.len() > 2 * LIMIT {
                    bytes.drain(LIMIT..bytes.len() - LIMIT);
                }
            }
        }
        Ok(Self(String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The whole text if it fits in `room`, and else its two ends.
    fn within(&self, room: usize) -> String {
        let text = &self.0;
        if text.len() <= room {
            return text.clone();
        }
        let each = (room - GAP.len()) / 2;
        let head = &text[..text.floor_char_boundary(each)];
        let tail = &text[text.ceil_char_boundary(text.len() - each)..];
        let is_space = |byte: u8| byte.is_ascii_whitespace();
        let from_head = head.bytes().rev().take(LONGEST_WORD).position(is_space).unwrap_or(0);
        let from_tail = tail.bytes().take(LONGEST_WORD).position(is_space).unwrap_or(0);
        [&head[..head.len() - from_head], GAP, &tail[from_tail..]].concat()
    }
}

/// Each stream has half of the limit, and whatever the other leaves of its own half.
pub(super) fn outcome(exit: Exit, stdout: &Capture, stderr: &Capture) -> Outcome {
    let room_beside = |other: &Capture| LIMIT - other.0.len().min(LIMIT / 2);
    Outcome {
        exit,
        stdout: stdout.within(room_beside(stderr)),
        stderr: stderr.within(room_beside(stdout)),
        truncated: stdout.0.len() + stderr.0.len() > LIMIT,
    }
}
