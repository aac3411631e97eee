//! Why a service did not do something, and when to try again.

use std::time::Duration;

use api::Kind;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// After a refusal that only the owner can mend. Discord resets a token that signs in 1,000 times a day.
const AFTER_REFUSAL: Duration = Duration::from_secs(5 * 60);
/// The most of a service's own wish that is granted.
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);

#[derive(Debug)]
pub(crate) struct Fault {
    pub why: String,
    pub retry: Retry,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Retry {
    Soon,
    /// A rate limit, which may say when it ends.
    Limited(Option<Duration>),
    /// The credentials are refused. What is owed waits for new ones.
    Unauthorized,
    /// This request will never be taken.
    Never,
}

/// Pauses that double while something keeps failing.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Backoff(u32);

impl Fault {
    pub(crate) fn new(retry: Retry, why: impl ToString) -> Self {
        Self { why: why.to_string(), retry }
    }

    pub(crate) fn soon(why: impl ToString) -> Self {
        Self::new(Retry::Soon, why)
    }
}

impl Backoff {
    pub(crate) fn after(&mut self, retry: Retry) -> Duration {
        let usual = LONGEST_PAUSE.min(FIRST_PAUSE * (1 << self.0.min(8)));
        self.0 += 1;
        match retry {
            // Spread out, so that those who lost a service together don't return together.
            Retry::Soon => usual.mul_f32(1.0 - fastrand::f32() / 4.0),
            Retry::Limited(wait) => wait.unwrap_or(usual * 4).clamp(usual, LONGEST_WAIT),
            Retry::Unauthorized | Retry::Never => AFTER_REFUSAL.min(usual * 8),
        }
    }
}

impl From<node::Error> for Fault {
    fn from(error: node::Error) -> Self {
        Self::soon(error)
    }
}

/// The cause is in the channel's state. It is not for whoever sent a webhook.
impl From<Fault> for api::Error {
    fn from(_: Fault) -> Self {
        unavailable()
    }
}

pub(crate) fn unavailable() -> api::Error {
    Kind::Unavailable.error("the channel is down").hint("`bundlefabric channel list` says why")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_a_bound_and_are_never_shorter_than_the_service_asks() {
        let mut backoff = Backoff::default();
        assert!(backoff.after(Retry::Soon) <= FIRST_PAUSE);
        let asked = Duration::from_secs(90);
        assert_eq!(backoff.after(Retry::Limited(Some(asked))), asked);
        let last = (0..40).map(|_| backoff.after(Retry::Soon)).last().unwrap();
        assert!((LONGEST_PAUSE / 2..=LONGEST_PAUSE).contains(&last));
        assert_eq!(backoff.after(Retry::Unauthorized), AFTER_REFUSAL);
        assert_eq!(backoff.after(Retry::Limited(Some(Duration::MAX))), LONGEST_WAIT);
    }
}
