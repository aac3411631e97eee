//! A webhook as it came, and the checks that come before reading it.

use api::Kind;
use aws_lc_rs::{constant_time, hmac};
use bytes::Bytes;
use data_encoding::HEXLOWER_PERMISSIVE;
use http::{Method, request::Parts};
use jiff::{SignedDuration, Timestamp};
use protocol::Digest;
use serde_json::Value;

/// How far a signed time of sending may lie from now.
pub(crate) const TOLERANCE: SignedDuration = SignedDuration::from_mins(5);

/// A request to `/hooks/{name}`.
pub struct Hook {
    head: Parts,
    pub(crate) body: Bytes,
    arrived: Timestamp,
}

/// A key for HMAC-SHA256.
pub(crate) struct Key(hmac::Key);

impl Key {
    pub(crate) fn new(secret: impl AsRef<[u8]>) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_ref()))
    }

    pub(crate) fn sign(&self, parts: &[&[u8]]) -> hmac::Tag {
        let mut signing = hmac::Context::with_key(&self.0);
        parts.iter().for_each(|part| signing.update(part));
        signing.sign()
    }
}

impl Hook {
    /// `body` is within `Limits::WEBHOOK`.
    pub fn new(head: Parts, body: Bytes) -> Self {
        Self { head, body, arrived: Timestamp::now() }
    }

    pub(crate) fn is_get(&self) -> bool {
        self.head.method != Method::POST
    }

    /// Empty if it is missing.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.head.headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default()
    }

    /// Likewise.
    pub(crate) fn query(&self, name: &str) -> String {
        let pairs: Vec<(String, String)> =
            serde_urlencoded::from_str(self.head.uri.query().unwrap_or("")).unwrap_or_default();
        pairs.into_iter().find(|(key, _)| key == name).unwrap_or_default().1
    }

    /// Requires that `header` is `prefix`, then in hex the signature of `before` and the body.
    pub(crate) fn check_hex(
        &self,
        key: &Key,
        header: &str,
        prefix: &str,
        before: &str,
    ) -> Result<(), api::Error> {
        let shown = self.header(header).strip_prefix(prefix).unwrap_or_default();
        let shown = HEXLOWER_PERMISSIVE.decode(shown.as_bytes()).unwrap_or_default();
        let right = key.sign(&[before.as_bytes(), &self.body]);
        require(is_same(&shown, right.as_ref()), header)
    }

    /// Requires that a time which the signature covers lies `within` so much of the arrival.
    pub(crate) fn check_age(
        &self,
        sent: Option<Timestamp>,
        within: SignedDuration,
    ) -> Result<(), api::Error> {
        if sent.is_some_and(|sent| self.arrived.duration_since(sent).abs() <= within) {
            return Ok(());
        }
        Err(Kind::Unauthorized
            .error("the webhook is too old, or its timestamp is missing or lies ahead")
            .hint("check the clocks of both machines"))
    }

    pub(crate) fn json(&self) -> Result<Value, api::Error> {
        serde_json::from_slice(&self.body)
            .map_err(|cause| Kind::Invalid.error(format!("the body is not JSON: {cause}")))
    }
}

/// Hashes are compared in constant time, so neither a secret nor its length shows.
pub(crate) fn is_same(shown: &[u8], right: &[u8]) -> bool {
    constant_time::verify_slices_are_equal(&Digest::of(shown).0, &Digest::of(right).0).is_ok()
}

pub(crate) fn require(holds: bool, proof: &str) -> Result<(), api::Error> {
    holds.then_some(()).ok_or_else(|| {
        Kind::Unauthorized
            .error(format!("`{proof}` is missing or wrong"))
            .hint("both sides need the same secret, and the body must arrive unchanged")
    })
}

/// A Unix time in seconds.
pub(crate) fn seconds(text: &str) -> Option<Timestamp> {
    Timestamp::from_second(text.parse().ok()?).ok()
}

#[cfg(test)]
impl Hook {
    /// One that arrives at the Unix time `at`.
    pub(crate) fn example(headers: &[(&str, &str)], body: &str, at: i64) -> Self {
        let request = headers.iter().fold(http::Request::post("/"), |it, (a, b)| it.header(*a, *b));
        let head = request.body(()).unwrap().into_parts().0;
        Self { head, body: body.to_owned().into(), arrived: Timestamp::from_second(at).unwrap() }
    }
}
