//! docs/operating/nginx.conf in a real nginx, with `openssl s_client` as the browser.

use std::{
    fs,
    io::{Read, Write},
    net::{SocketAddr, TcpListener},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use testnet::Ran;

use super::{Server, bearer, example};
use crate::{
    nginx::{self, Running},
    world::World,
};

const NAME: &str = "node.example.org";
const CERTIFICATE: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
    -keyout privkey.pem -out fullchain.pem -subj /CN=node.example.org";
const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";

/// A request over TLS, whose reply is still coming.
struct Stream(Running);

impl Stream {
    fn open(world: &World, https: SocketAddr, path: &str, headers: &str) -> Result<Self> {
        // The time limit only turns a test that would hang into one that fails.
        let client = format!(
            "--foreground 120 openssl s_client -quiet -verify_quiet -verify_return_error \
             -CAfile fullchain.pem -servername {NAME} -verify_hostname {NAME} -connect {https}"
        );
        let mut command = Command::new("timeout");
        command.args(client.split(' ')).current_dir(world.path(""));
        let mut client = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
        let host = format!("{NAME}:{}", https.port());
        write!(
            client.0.stdin.as_mut().context("it is piped")?,
            "GET {path} HTTP/1.1\r\nHost: {host}\r\nOrigin: https://{host}\r\n{headers}\r\n"
        )?;
        Ok(Self(client))
    }

    fn read_past(&mut self, text: &str) -> Result<()> {
        let (reply, mut read) = (self.0.0.stdout.as_mut().context("it is piped")?, Vec::new());
        while !read.ends_with(text.as_bytes()) {
            let more = reply.take(1).read_to_end(&mut read)?;
            ensure!(more > 0, "no {text:?} in:\n{}", String::from_utf8_lossy(&read));
        }
        Ok(())
    }
}

/// Each task is made only once the event of the one before has arrived, and the streams stay open.
/// So a proxy that waited for more bytes, or for their end, would never pass.
#[test]
#[ignore = "needs nginx"]
fn each_event_comes_through_by_sse_and_websocket_before_the_next_happens() -> Result<()> {
    let world = World::new()?;
    let settings = [("api_hosts", "[node.example.org]"), ("api_proxies", "[127.0.0.1]")];
    let server = Server::start(&world, &settings)?;
    let mut openssl = Command::new("openssl");
    Ran::from(openssl.args(CERTIFICATE.split(' ')).current_dir(world.path("")))?.exited(0)?;

    let free = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
    let (http, https) = (free[0].local_addr()?, free[1].local_addr()?);
    drop(free);
    let site = fs::read_to_string(example("nginx.conf"))?
        .replace("listen 80;", &format!("listen {http};"))
        .replace("listen 443 ", &format!("listen {https} "))
        .replace("127.0.0.1:7420", &server.address)
        .replace("/etc/letsencrypt/live/node.example.org/", "");
    ensure!(site.matches("listen ").count() == site.matches("listen 127.0.0.1:").count());
    let _nginx = nginx::start(&world, &site, https)?;

    let owner = bearer(&server.owner);
    let forged = format!("{owner}X-Forwarded-For: 192.0.2.1\r\n");
    let mut events = Stream::open(&world, https, "/api/events", &forged)?;
    let mut socket = Stream::open(&world, https, "/api/ws", &format!("{owner}{UPGRADE}"))?;
    events.read_past("stream.opened")?;
    socket.read_past("101 Switching Protocols")?;
    socket.read_past("stream.opened")?;
    for _ in 0..3 {
        let made = server.send("POST /api/tasks", &owner, r#"{"title": "anything"}"#)?;
        let made: Value = serde_json::from_str(&made.body)?;
        let id = made["data"]["id"].as_str().context("a task has an id")?;
        events.read_past(id)?;
        socket.read_past(id)?;
    }
    assert_eq!(server.logged("/api/events")?["address"], "127.0.0.1");
    Ok(())
}
