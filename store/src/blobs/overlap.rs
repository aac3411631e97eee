//! Two steps of work on the pieces of one blob, side by side.

use std::{panic::resume_unwind, sync::mpsc::channel, thread};

/// How many pieces are in memory.
const BUFFERS: usize = 3;

/// Hands `drain` each piece that `fill` makes, until that gives false or either fails.
pub(super) fn overlap<E: Send>(
    mut fill: impl FnMut(&mut Vec<u8>) -> Result<bool, E> + Send,
    mut drain: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let ((to_drain, full), (to_fill, empty)) = (channel(), channel());
    let filling = move || {
        for mut buffer in std::iter::repeat_n(Vec::new(), BUFFERS).chain(empty) {
            if !fill(&mut buffer)? || to_drain.send(buffer).is_err() {
                break;
            }
        }
        Ok(())
    };
    // It owns its ends of the channels, so that leaving early ends the other thread too.
    thread::scope(move |scope| {
        let filling = scope.spawn(filling);
        for buffer in full {
            drain(&buffer)?;
            to_fill.send(buffer).ok();
        }
        filling.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}
