//! A node on a server: rate limits, the access log, metrics, and the files in docs/operating.

mod access_log;
mod limits;
mod metrics;
mod nginx;

use std::{
    io::{Read, Write},
    net::TcpStream,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde_json::Value;
use testnet::{Node, wait_until};

use crate::world::World;

/// A daemon, and a client of it that starts no process and makes no request of its own.
struct Server {
    node: Node,
    address: String,
    owner: String,
}

struct Reply {
    status: u16,
    head: String,
    body: String,
}

impl Server {
    fn start(world: &World, settings: &[(&str, &str)]) -> Result<Self> {
        let node = world.node("server")?;
        for (key, value) in settings {
            node.ok(&["config", "set", key, value])?;
        }
        let api = node.json::<api::status::Status>(&["start"])?.api;
        let owner = std::fs::read_to_string(node.home().join("token"))?.trim().into();
        Ok(Self { node, address: api.trim_start_matches("http://").into(), owner })
    }

    /// Calls a route such as `GET /api`, with `headers` that each end their line.
    fn send(&self, route: &str, headers: &str, body: &str) -> Result<Reply> {
        let mut stream = TcpStream::connect(&self.address)?;
        let length = body.len();
        write!(
            stream,
            "{route} HTTP/1.0\r\nHost: localhost\r\n{headers}Content-Length: {length}\r\n\r\n{body}"
        )?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply)?;
        let (head, body) = reply.split_once("\r\n\r\n").context("a reply has a head")?;
        Ok(Reply { status: head[9..12].parse()?, head: head.into(), body: body.into() })
    }

    /// The first line of the access log that is about `route`.
    fn logged(&self, route: &str) -> Result<Value> {
        Ok(wait_until("the request is logged", || {
            let log = self.node.ok(&["logs", "--access"])?.stdout;
            let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            Ok(lines.find(|line| line["route"] == route))
        })?)
    }
}

fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}\r\n")
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/operating").join(name)
}
