//! The gate as the pre-tool hook of coding agents.
//!
//! An agent waits for [`answer`] before every tool, so that needs no open [`Node`](crate::Node).
//! Most agents run the tool when their hook fails or is late, so it does neither: it holds.

mod hold;
mod judge;
mod settings;

use std::{
    io::Read,
    path::PathBuf,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use api::{Kind, hook::RecordHold, tasks::Verdict};
use install::{Event, Hook, Reply};

use crate::{Error, Result};

/// For each of reading the event, judging it and auditing a hold. Agents are set to wait 30 s.
const PATIENCE: Duration = Duration::from_secs(5);
/// As much as a main thread has.
const STACK: usize = 8 << 20;

/// Replies to the event on `input`, by the rules in `home`. `audit` is called only for a hold.
pub fn answer(
    home: Option<PathBuf>,
    named: Option<Hook>,
    input: impl Read + Send + 'static,
    audit: impl FnOnce(RecordHold) -> Result<Verdict, api::Error> + Send + 'static,
) -> Reply {
    let event = in_time(PATIENCE, || Event::read(input).map_err(Error::invalid));
    let agent = event.as_ref().map_or(named, |event| event.sender(named));
    let call = event.and_then(|event| event.call(agent).map_err(Error::invalid));
    let hold = match call.map(|call| call.map(Arc::new)) {
        Ok(None) => None,
        Ok(Some(call)) => {
            let judged = Arc::clone(&call);
            in_time(PATIENCE, move || judge::hold_on(&judged, agent, home.as_deref()))
                .unwrap_or_else(|cause| Some(hold::unjudged(agent, &call.actions, &cause)))
        }
        Err(cause) => Some(hold::unjudged(agent, &[], &cause)),
    };
    let Some(hold) = hold else { return Reply::pass(agent) };
    let findings = hold.findings.clone();
    let reason = match in_time(PATIENCE, || Ok(audit(hold)?)) {
        Ok(verdict) => hold::reason(verdict.findings),
        Err(cause) => hold::unaudited_reason(findings, &cause),
    };
    Reply::hold(agent, &reason)
}

/// The result of `work`, unless it panics or is late. Then its thread ends with the process.
fn in_time<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, result) = mpsc::channel();
    let failed = |cause: String| Error::new(Kind::Internal, cause);
    thread::Builder::new()
        .stack_size(STACK)
        .spawn(move || sender.send(work()))
        .map_err(|cause| failed(format!("can't start a thread: {cause}")))?;
    result.recv_timeout(patience).map_err(|cause| match cause {
        RecvTimeoutError::Timeout => failed(format!("it took more than {patience:?}")),
        RecvTimeoutError::Disconnected => failed("it crashed; please report this".into()),
    })?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_and_an_endless_wait_are_errors() {
        let crashed = in_time::<()>(Duration::MAX, || panic!("on purpose"));
        assert!(crashed.unwrap_err().to_string().contains("crashed"));
        let (_silent, waiting) = mpsc::channel::<()>();
        let late = in_time(Duration::ZERO, move || Ok(waiting.recv()));
        assert!(late.unwrap_err().to_string().contains("took more than"));
    }
}
