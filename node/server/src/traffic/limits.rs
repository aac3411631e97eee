//! How many requests one address may make to one route.

use std::{
    net::IpAddr,
    num::{NonZeroU32, NonZeroUsize},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use api::{Done, Kind};
use axum::response::{IntoResponse, Response};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use http::header::RETRY_AFTER;
use lru::LruCache;
use node::RateLimits;

use super::{Visit, address};
use crate::call::reply;

/// How many callers each allowance remembers. The one that was silent longest is forgotten.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(10_000).expect("it is not 0");

/// Each has a memory of its own, so that cheap requests can't make it forget who was guessing.
pub(super) struct Limits {
    pub sign_in: Allowance,
    pub wrong_tokens: Allowance,
    pub requests: Allowance,
    pub token_requests: Allowance,
}

impl From<RateLimits> for Limits {
    fn from(limits: RateLimits) -> Self {
        Self {
            sign_in: Allowance::new("tries to sign in", limits.sign_in),
            wrong_tokens: Allowance::new("requests with a wrong token", limits.wrong_tokens),
            requests: Allowance::new("requests", limits.requests),
            token_requests: Allowance::new("requests with this token", limits.token_requests),
        }
    }
}

pub(super) struct Allowance {
    of: &'static str,
    quota: Quota,
    callers: Mutex<LruCache<Caller, DefaultDirectRateLimiter>>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Caller {
    subscriber: IpAddr,
    route: String,
    actor: Option<String>,
}

impl Caller {
    /// Whoever is at the address of `visit`, under any name.
    pub(super) fn at(visit: &Visit) -> Self {
        let (subscriber, route) = (address::subscriber(visit.address), visit.route.clone());
        Self { subscriber, route, actor: None }
    }

    /// Its actor alone, so that nobody uses up a neighbour's allowance.
    pub(super) fn of(visit: &Visit) -> Self {
        Self { actor: visit.actor.clone(), ..Self::at(visit) }
    }
}

impl Allowance {
    fn new(of: &'static str, a_minute: NonZeroU32) -> Self {
        Self {
            of,
            quota: Quota::per_minute(a_minute),
            callers: LruCache::sparse(REMEMBERED).into(),
        }
    }

    /// Counts one request.
    pub(super) fn spend(&self, caller: Caller) -> Result<(), UsedUp> {
        let mut callers = self.callers.lock().unwrap_or_else(PoisonError::into_inner);
        let left = callers.get_or_insert(caller, || RateLimiter::direct(self.quota));
        let wait = |until: governor::NotUntil<_>| until.wait_time_from(left.clock().now());
        left.check().map_err(|until| UsedUp { of: self.of, wait: wait(until) })
    }
}

#[derive(Debug)]
pub(super) struct UsedUp {
    of: &'static str,
    wait: Duration,
}

impl IntoResponse for UsedUp {
    fn into_response(self) -> Response {
        let seconds = self.wait.as_secs() + 1;
        let error = Kind::TooManyRequests
            .error(format!("there were too many {} from your address", self.of))
            .hint(format!("try again in {seconds} s"));
        ([(RETRY_AFTER, seconds)], reply::<Done>(Err(error))).into_response()
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn caller(number: u32) -> Caller {
        Caller { subscriber: Ipv4Addr::from_bits(number).into(), route: "/".into(), actor: None }
    }

    #[test]
    fn a_crowd_takes_bounded_memory_and_does_not_free_one_who_keeps_trying() {
        let quota = Quota::with_period(Duration::from_secs(86_400)).unwrap();
        let allowance = Allowance { quota, ..Allowance::new("tries", NonZeroU32::MIN) };
        allowance.spend(caller(0)).unwrap();
        for number in 1..30_000 {
            allowance.spend(caller(number)).unwrap();
            allowance.spend(caller(0)).unwrap_err();
        }
        assert_eq!(allowance.callers.lock().unwrap().len(), REMEMBERED.get());
    }

    #[test]
    fn a_token_may_download_2500_skills_in_each_of_40_jobs_at_once() {
        let limits = Limits::from(RateLimits::default());
        assert!((0..40 * 2_500).all(|_| limits.token_requests.spend(caller(0)).is_ok()));
    }
}
