//! What the owner says about requests to the API, and the record of them.

use std::{io::Write, net::IpAddr, num::NonZeroU32};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::{Error, Log, Node, Result};

/// `rate_limits:` in the config: requests a minute, from one address to one route.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RateLimits {
    /// Tries of a password or a code.
    pub sign_in: NonZeroU32,
    pub wrong_tokens: NonZeroU32,
    /// Of each user, and of all who have not signed in.
    pub requests: NonZeroU32,
    /// Of each scoped token. An install downloads every skill by a request of its own.
    pub token_requests: NonZeroU32,
}

impl Default for RateLimits {
    fn default() -> Self {
        let [sign_in, wrong_tokens, requests, token_requests] =
            [10, 10, 1_200, 120_000].map(|count| NonZeroU32::new(count).expect("it is not 0"));
        Self { sign_in, wrong_tokens, requests, token_requests }
    }
}

/// `api_proxies:` in the config: those who are believed about whose request they pass on.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Proxies(Vec<IpNet>);

impl Proxies {
    /// Whether `address` is one of them.
    pub fn include(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.contains(&address))
    }
}

impl TryFrom<Vec<String>> for Proxies {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Self, String> {
        let network = |text: &String| {
            let one = |_| text.parse().map(|address: IpAddr| address.to_canonical().into());
            text.parse().or_else(one).map_err(|_| {
                format!("{text:?} is neither an IP address nor a network such as 10.0.0.0/8")
            })
        };
        written.iter().map(network).collect::<Result<_, _>>().map(Self)
    }
}

impl Node {
    /// How requests are told apart, and how many are taken.
    pub fn traffic_rules(&self) -> Result<(Proxies, RateLimits)> {
        self.home.config().map(|config| (config.api_proxies, config.rate_limits))
    }

    /// Appends to the access log, and waits for the disk.
    pub fn log_access(&self, lines: &[u8]) -> Result<()> {
        let mut log = self.home.open_log(Log::Access)?;
        log.write_all(lines).map_err(Error::disk(&self.home.log_file(Log::Access)))
    }
}
