//! How fast, and for how long, a site is read.

use std::time::{Duration, Instant, SystemTime};

use protocol::{LimitExceeded, Limits};

/// Between a reply and the next request, unless the site asks for more or is on this machine.
pub(super) const POLITE: Duration = Duration::from_millis(250);

pub(super) struct Pace {
    began: Instant,
    last: Instant,
    /// What robots.txt asks for, or what a server that said it was busy has earned.
    pub(super) delay: Duration,
    pub(super) is_loopback: bool,
    pub(super) bytes: usize,
}

impl Pace {
    pub(super) fn new(now: Instant) -> Self {
        Self { began: now, last: now, delay: Duration::ZERO, is_loopback: true, bytes: 0 }
    }

    pub(super) fn replied(&mut self, now: Instant) {
        self.last = now;
    }

    /// How long the next request waits, if that is to be `at_least` so long after the last reply.
    pub(super) fn wait(&self, now: Instant, at_least: Duration) -> Result<Duration, LimitExceeded> {
        let polite = if self.is_loopback { Duration::ZERO } else { POLITE };
        let wait = polite.max(self.delay).max(at_least).saturating_sub(now - self.last);
        Limits::SITE_TIME.check(wait.saturating_add(now - self.began).as_secs())?;
        Limits::SITE_SIZE.check(self.bytes)?;
        Ok(wait)
    }
}

/// Reads a `Retry-After`, which is seconds or a date.
pub fn retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    let date = || httpdate::parse_http_date(value).ok();
    let seconds = value.parse().ok().map(Duration::from_secs);
    seconds.or_else(|| Some(date()?.duration_since(now).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: Duration = Duration::ZERO;

    #[test]
    fn only_loopback_gets_no_pause_and_a_crawl_delay_holds_even_there() {
        let (now, seconds) = (Instant::now(), Duration::from_secs);
        let mut pace = Pace::new(now);
        assert_eq!(pace.wait(now, NONE), Ok(NONE));
        assert_eq!(Pace { is_loopback: false, ..Pace::new(now) }.wait(now, NONE), Ok(POLITE));
        pace.delay = seconds(5);
        assert_eq!(pace.wait(now + seconds(1), NONE), Ok(seconds(4)));
        assert_eq!(pace.wait(now, seconds(30)), Ok(seconds(30)));
    }

    #[test]
    fn no_request_is_made_or_waited_for_past_a_limit() {
        let now = Instant::now();
        let refusal = |pace: Pace| pace.wait(now, NONE).unwrap_err().to_string();
        assert!(refusal(Pace { delay: Duration::MAX, ..Pace::new(now) }).ends_with("one hour"));
        assert!(refusal(Pace { bytes: 2 << 30, ..Pace::new(now) }).ends_with("1 GiB"));
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |value| retry_after(value, SystemTime::UNIX_EPOCH).map(|it| it.as_secs());
        assert_eq!(read("7"), Some(7));
        assert_eq!(read("Thu, 01 Jan 1970 00:01:00 GMT"), Some(60));
        assert_eq!(read("soon"), None);
    }
}
