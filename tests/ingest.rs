//! Documents that a pipeline sends, in requests like those of NiFi's InvokeHTTP.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use anyhow::{Context, Result};
use api::{audit::AuditEntry, ingest::Document, resolve::Passage, tasks::Task};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};
use testnet::{Node, Ran};

use crate::{
    http::{call_as, owner, token},
    world::{BACKUPS, HOW_TO_RESTORE, NOWHERE, World, assert_has, files_with, refusal},
};

/// A daemon with the source `ingest:wiki`, and a pipeline with the token for it.
struct Flow {
    node: Node,
    api: String,
    token: String,
}

impl Flow {
    fn new(world: &World) -> Result<Self> {
        let node = world.daemon("team")?;
        node.ok(&["source", "add", "ingest:wiki"])?;
        let made = node.ok(&["token", "create", "--scope", "ingest", "--source", "ingest:wiki"])?;
        Ok(Self { api: node.status()?.api, token: made.stdout.trim().into(), node })
    }

    /// Sends all of a chunked body before it reads. It gives the status, and the effect or the error.
    fn send(&self, route: &str, headers: &str, body: &[u8]) -> Result<(u16, String)> {
        let mut stream = TcpStream::connect(self.api.trim_start_matches("http://"))?;
        write!(
            stream,
            "{route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\nUser-Agent: \r\n\
             {headers}Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n",
            self.token
        )?;
        for chunk in body.chunks(8192).chain([&[][..]]) {
            stream.write_all(
                &[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat(),
            )?;
        }
        let mut reply = String::new();
        stream.read_to_string(&mut reply)?;
        let body: Value =
            serde_json::from_str(reply.split_once("\r\n\r\n").context("it has a head")?.1)?;
        let said = body["data"]["effect"].as_str().or(body["error"].as_str());
        Ok((reply[9..12].parse()?, said.unwrap_or_default().into()))
    }

    fn post(&self, name: &str, body: impl AsRef<[u8]>) -> Result<(u16, String)> {
        self.send(&format!("POST /api/ingest/wiki?name={name}"), "", body.as_ref())
    }

    fn names(&self) -> Result<Vec<String>> {
        let all: Vec<Document> = self.node.json(&["source", "show", "ingest:wiki"])?;
        Ok(all.into_iter().map(|it| it.name).collect())
    }

    fn best(&self, query: &str) -> Result<Option<String>> {
        let found: Vec<Passage> = self.node.json(&["search", query])?;
        Ok(found.into_iter().next().map(|it| it.source))
    }
}

fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(bytes)?;
    Ok(gzip.finish()?)
}

#[track_caller]
fn assert_gave((status, said): (u16, String), expected: u16, words: &str) {
    assert_has(&said, words);
    assert_eq!(status, expected, "{said}");
}

#[test]
fn what_is_sent_outlasts_a_kill_and_is_built_refreshed_and_cited_by_its_name() -> Result<()> {
    let world = World::new()?;
    let flow = Flow::new(&world)?;
    let headers = "filename: backups.md\r\npath: ./ops/\r\nContent-Encoding: gzip\r\n";
    assert_gave(
        flow.send("POST /api/ingest/wiki", headers, &gzip(BACKUPS.as_bytes())?)?,
        201,
        "added",
    );
    let page = b"<main><h1>Mail</h1><p>Letters go out at noon.</p></main>";
    let put =
        flow.send("PUT /api/ingest/wiki?name=caf%C3%A9+mail", "Content-Type: text/html\r\n", page);
    assert_gave(put?, 201, "added");
    flow.node.kill()?;
    flow.node.ok(&["start"])?;
    assert_eq!(flow.node.json::<Vec<String>>(&["source", "list"])?, ["ingest:wiki"]);
    assert_eq!(flow.names()?, ["café mail.html", "ops/backups.md"]);

    flow.node.ok(&["build", "ingest:wiki", "--name", "wiki"])?;
    assert_eq!(flow.best("letters")?.as_deref(), Some("café mail.html"));
    assert_gave(flow.post("ops/backups.md", BACKUPS)?, 200, "unchanged");
    assert_has(&flow.node.ok(&["refresh", "wiki"])?.stdout, "nothing has changed");

    assert_gave(flow.post("ops/backups.md", BACKUPS.replace("night", "month"))?, 200, "replaced");
    for effect in ["deleted", "unchanged"] {
        assert_gave(
            flow.send("DELETE /api/ingest/wiki", "filename: café mail.html\r\n", b"")?,
            200,
            effect,
        );
    }
    flow.node.ok(&["refresh", "wiki"])?;
    assert_eq!(
        (flow.best("month")?.as_deref(), flow.best("letters")?),
        (Some("ops/backups.md"), None)
    );
    for (event, count) in [("source.ingested", 3), ("source.deleted", 1)] {
        assert_eq!(
            flow.node.json::<Vec<AuditEntry>>(&["audit", "list", "--event", event])?.len(),
            count
        );
    }
    Ok(())
}

#[test]
fn it_is_built_and_refreshed_from_another_machine() -> Result<()> {
    let world = World::new()?;
    let (flow, laptop) = (Flow::new(&world)?, world.node("laptop")?);
    let remotely = |token: String, args: &[&str]| -> Result<Ran> {
        let mut command = laptop.command(&[&["--node", &flow.api], args].concat());
        Ok(Ran::from(command.env("BUNDLEFABRIC_TOKEN", token))?.exited(0)?)
    };
    flow.post("backups.md", BACKUPS)?;
    remotely(token(&flow.node, "publish", "ci")?, &["build", "ingest:wiki", "--name", "wiki"])?;
    flow.post("mail.txt", "Letters go out at noon.")?;
    assert_has(&remotely(owner(&flow.node)?, &["refresh", "wiki"])?.stdout, "mail.txt");
    Ok(())
}

#[test]
fn an_intent_is_answered_from_what_was_sent_last() -> Result<()> {
    let world = World::new()?;
    let flow = Flow::new(&world)?;
    flow.node.run(&["ask", HOW_TO_RESTORE])?.exited(5)?;
    for tool in ["pgrestore", "pgrecover"] {
        flow.post("backups.md", BACKUPS.replace("pgrestore", tool))?;
        let task: Task = flow.node.json(&["ask", HOW_TO_RESTORE])?;
        assert_has(&task.answer.unwrap_or_default(), tool);
    }
    assert_eq!(flow.node.list()?.len(), 1);
    Ok(())
}

#[test]
fn what_cannot_be_built_from_is_refused_with_the_cause_and_changes_nothing() -> Result<()> {
    let world = World::new()?;
    let flow = Flow::new(&world)?;
    flow.post("ops/a.md", BACKUPS)?;
    for (name, body, status, cause) in [
        ("../../out.md", &b"marker"[..], 400, "leaves"),
        ("ops/a.md", b"marker caf\xe9", 400, "ops/a.md: it is not UTF-8 text"),
        ("ops/a.md", b"", 400, "it is empty"),
        ("paper.pdf", b"marker", 400, "it is damaged"),
        ("data.json", b"[\"marker\"]", 400, "it is in no format that can be read"),
        ("OPS/b.md", b"marker", 409, "only in case"),
        ("ops/a.md/b.md", b"marker", 409, "is a document"),
        ("", &b"marker ".repeat(2 << 20), 400, "has no name"),
    ] {
        assert_gave(flow.post(name, body)?, status, cause);
    }
    let whole = gzip(b"marker")?;
    for (header, body, cause) in [
        ("Content-Encoding: gzip", &whole[..whole.len() - 4], "it is not valid gzip"),
        ("Content-Encoding: gzip", b"marker, as it is", "it is not valid gzip"),
        ("Content-Encoding: br", b"marker", "Content-Encoding"),
        ("Content-Type: multipart/form-data; boundary=x", b"marker", "it came as a form"),
    ] {
        assert_gave(
            flow.send("POST /api/ingest/wiki?name=b.md", &format!("{header}\r\n"), body)?,
            400,
            cause,
        );
    }
    assert_eq!(files_with(&world.path(""), "marker")?, NOWHERE);
    assert_gave(flow.post("ops/a.md", BACKUPS)?, 200, "unchanged");
    Ok(())
}

#[test]
fn the_limit_for_a_document_holds_as_it_is_sent_and_as_it_unpacks() -> Result<()> {
    let world = World::new()?;
    let (flow, mebibyte) = (Flow::new(&world)?, vec![b'a'; 1 << 20]);
    let packed = gzip(&mebibyte)?.repeat(257);
    for (headers, body) in [("Content-Encoding: gzip\r\n", packed), ("", mebibyte.repeat(257))] {
        assert_gave(flow.send("POST /api/ingest/wiki?name=a.txt", headers, &body)?, 413, "256 MiB");
    }
    assert_eq!(flow.names()?, [""; 0]);
    Ok(())
}

#[test]
fn its_token_opens_one_source_and_nothing_else() -> Result<()> {
    let world = World::new()?;
    let flow = Flow::new(&world)?;
    flow.node.ok(&["source", "add", "ingest:other"])?;
    assert_gave(
        flow.send("POST /api/ingest/other?name=a.md", "", b"text")?,
        403,
        "is for ingest:wiki",
    );
    for route in
        ["GET /api/status", "GET /api/events", "GET /metrics", "POST /mcp", "POST /api/tasks"]
    {
        assert_eq!(call_as(&flow.token, &flow.node, route, &json!({}))?.0, 403, "{route}");
    }
    let create = ["token", "create", "--scope", "ingest", "--source", "typo"];
    assert_has(&refusal(&flow.node, &create)?, "no source \"ingest:typo\"");
    assert_has(&refusal(&flow.node, &["source", "add", "ingest:../x"])?, "can't be a source");

    flow.node.ok(&["source", "remove", "ingest:wiki"])?;
    assert_gave(flow.post("a.md", "text")?, 404, "no source");
    flow.node.ok(&["token", "revoke", "ingest-1"])?;
    assert_eq!(call_as(&flow.token, &flow.node, "POST /api/ingest/wiki", &Value::Null)?.0, 401);
    Ok(())
}
