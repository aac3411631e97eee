//! The session, as a browser keeps it.
//!
//! A browser sends a host's cookies to every port of it. So the cookie is sealed, which makes it
//! worthless to the API and to another node, and it only lets its bearer read. A change also takes
//! the proof, which the page keeps in storage that belongs to this one port.

use aes_gcm::{
    Aes256Gcm,
    aead::{Aead, KeyInit},
};
use data_encoding::BASE64URL_NOPAD;
use http::{HeaderMap, header};
use jiff::Timestamp;
use node::Node;
use protocol::Digest;

#[derive(Clone)]
pub(crate) struct Jar {
    key: [u8; 32],
    /// Each node has its own, so that signing in to one does not sign out of the other.
    name: String,
}

impl Jar {
    pub(crate) fn of(node: &Node) -> Self {
        let key = node.derived_key("bundlefabric dashboard cookie");
        Self { key, name: format!("bundlefabric-{}", &Digest::of(&key).hex()[..10]) }
    }

    /// The `Set-Cookie` value that keeps `token`, in reply to a request with these headers.
    pub(crate) fn keep(&self, token: &str, until: Timestamp, request: &HeaderMap) -> String {
        let mut nonce = [0; 12];
        getrandom::fill(&mut nonce).expect("the system has a source of randomness");
        let sealed = self.cipher().encrypt(&nonce.into(), token.as_bytes());
        let sealed = [&nonce[..], &sealed.expect("a token is short")].concat();
        let seconds = Timestamp::now().duration_until(until).as_secs();
        self.header(&BASE64URL_NOPAD.encode(&sealed), seconds, request)
    }

    pub(crate) fn forget(&self, request: &HeaderMap) -> String {
        self.header("", 0, request)
    }

    /// The token that a request's cookie holds.
    pub(crate) fn token(&self, request: &HeaderMap) -> Option<String> {
        // Another program on this host may have set a cookie that is not ASCII.
        let lines = request.get_all(header::COOKIE).iter().map(|line| line.as_bytes());
        lines.flat_map(|line| line.split(|byte| *byte == b';')).find_map(|pair| {
            let value = pair.trim_ascii().strip_prefix(self.name.as_bytes())?.strip_prefix(b"=")?;
            let sealed = BASE64URL_NOPAD.decode(value).ok()?;
            let (nonce, sealed) = sealed.split_first_chunk::<12>()?;
            String::from_utf8(self.cipher().decrypt(&(*nonce).into(), sealed).ok()?).ok()
        })
    }

    fn cipher(&self) -> Aes256Gcm {
        Aes256Gcm::new(&self.key.into())
    }

    fn header(&self, value: &str, seconds: i64, request: &HeaderMap) -> String {
        // The browser names the scheme that it uses, whatever a proxy has made of it.
        let origin = request.get(header::ORIGIN);
        let is_https = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
        let secure = if is_https { "; Secure" } else { "" };
        format!("{}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{secure}", self.name)
    }
}

/// What a change must carry beside the cookie. Only signing in gives it out.
pub(crate) fn proof(token: &str) -> String {
    Digest::of(format!("proof\0{token}").as_bytes()).hex()
}
