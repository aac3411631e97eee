//! Watching daemons from outside, cheaply. A process for each look would take the cores from them.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::connection::Connection;
use crate::{Error, Node, Result, program::wait_at_pace};

/// A debug build needs this long for the largest catalog.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// Asks one daemon questions over HTTP.
pub(super) struct Observer<'a> {
    node: &'a Node,
    address: String,
    token: String,
}

impl<'a> Observer<'a> {
    pub(super) fn of(node: &'a Node) -> Result<Self> {
        let address = node.status()?.api.trim_start_matches("http://").into();
        let token = fs::read_to_string(node.home().join("token"))?.trim().into();
        Ok(Self { node, address, token })
    }

    /// A connection as the owner, for many requests.
    pub(super) fn connect(&self) -> Result<Connection> {
        self.connect_as(None, "")
    }

    /// The same with another `token`, and with `more` headers, each with its line end.
    pub(super) fn connect_as(&self, token: Option<&str>, more: &str) -> Result<Connection> {
        let token = token.unwrap_or(&self.token);
        Connection::open(&self.address, &format!("{more}Authorization: Bearer {token}"))
    }

    /// Returns once it has indexed and embedded all that it has.
    pub(super) fn wait_for_vectors(&self) -> Result<()> {
        self.wait_for_index()?;
        self.send("/api/embedder/fill", Some(serde_json::json!({}))).map(drop)
    }

    /// Returns once its catalog has the bundle. It looks again after each `pause`.
    pub(super) fn wait_for(&self, reference: &str, pause: Duration) -> Result<()> {
        let route = format!("/api/bundles/show?brief=true&ref={reference}");
        let what = format!("{} has {reference}", self.node.name());
        wait_at_pace(&what, pause, PATIENCE, || Ok(self.finds(&route)?.then_some(())))
    }

    /// Returns once it has indexed all that it has, as it must before it searches.
    pub(super) fn wait_for_index(&self) -> Result<()> {
        self.finds("/api/search?q=anything").map(drop)
    }

    /// The `data` of the reply to a GET, or with a `body` to a POST.
    pub(super) fn call<T: DeserializeOwned>(&self, route: &str, body: Option<Value>) -> Result<T> {
        let reply = self.send(route, body)?.unwrap_or_default();
        let data = serde_json::from_str::<Value>(&reply)
            .and_then(|mut it| T::deserialize(it["data"].take()));
        data.map_err(|_| Error::Unexpected(format!("{route} was answered with {reply}")))
    }

    fn finds(&self, route: &str) -> Result<bool> {
        Ok(self.send(route, None)?.is_some())
    }

    /// The body of the reply, or none for a 404.
    fn send(&self, route: &str, body: Option<Value>) -> Result<Option<String>> {
        self.node.check_interrupt()?;
        let Self { address, token, .. } = self;
        let (method, body) = body.map_or(("GET", String::new()), |body| ("POST", body.to_string()));
        let request = format!(
            "{method} {route} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\
             Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let (mut stream, mut reply) = (TcpStream::connect(address)?, String::new());
        stream.write_all(request.as_bytes())?;
        stream.read_to_string(&mut reply)?;
        match (reply.split(' ').nth(1), reply.split_once("\r\n\r\n")) {
            (Some("200" | "201"), Some((_, body))) => Ok(Some(body.into())),
            (Some("404"), _) => Ok(None),
            _ => Err(Error::Unexpected(format!("{route} was answered with {reply}"))),
        }
    }
}

/// The bytes that have crossed loopback, with every header, whichever program sent them.
pub(super) fn loopback_bytes() -> Result<u64> {
    counter("/proc/net/dev", "lo:")
}

/// The most memory that the daemon of `node` has had resident.
pub(super) fn peak_megabytes(node: &Node) -> Result<f64> {
    let pid = node.status()?.pid.unwrap_or_default();
    Ok(counter(&format!("/proc/{pid}/status"), "VmHWM:")? as f64 * 1024.0 / 1e6)
}

/// The first number on the line of `file` that starts with `label`.
pub(super) fn counter(file: &str, label: &str) -> Result<u64> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let line = text.lines().find_map(|line| line.trim_start().strip_prefix(label));
    line.and_then(|line| line.split_whitespace().next()?.parse().ok()).ok_or_else(|| {
        Error::Unexpected(format!("this benchmark needs Linux, for `{label}` in {file}"))
    })
}
