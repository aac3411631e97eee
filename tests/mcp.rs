//! MCP on both transports, as raw JSON-RPC.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result};
use api::{
    bundles::State,
    tasks::{Outcome, Status, Task},
};
use serde_json::{Value, json};
use testnet::{Node, Ran, wait_until};

use crate::world::{BACKUPS, HOW_TO_RESTORE, World, assert_has};

/// A client. It makes one request at a time, so all have the id 1.
pub(crate) enum Mcp {
    Stdio { child: Child, replies: BufReader<ChildStdout> },
    Http { address: String, head: String, reply: Option<BufReader<TcpStream>> },
}

fn hello() -> Value {
    let client = json!({ "name": "test", "version": "1" });
    json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client })
}

impl Mcp {
    fn stdio(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Self::Stdio { replies: BufReader::new(child.stdout.take().context("stdout")?), child }
            .open()
    }

    pub(crate) fn http(node: &Node, path: &str, token: &str, headers: &str) -> Result<Self> {
        let address = node.status()?.api.trim_start_matches("http://").into();
        // HTTP/1.0, so that a stream does not come in chunks.
        let head = format!(
            "{path} HTTP/1.0\r\n{headers}Authorization: Bearer {}\r\n\
             Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n",
            token.trim()
        );
        Self::Http { address, head, reply: None }.open()
    }

    /// The owner on each transport, working in `folder`.
    pub(crate) fn both(world: &World, node: &Node, folder: &str) -> Result<[Self; 2]> {
        let stdio = Self::stdio(&mut world.command_in(folder, node, &["mcp"])?)?;
        let path = match world.path(folder).join("bundlefabric.lock").exists() {
            true => format!("/mcp?project={}", world.path(folder).display()),
            false => "/mcp".into(),
        };
        Ok([stdio, Self::http(node, &path, &owner_token(node)?, LOCAL)?])
    }

    fn open(mut self) -> Result<Self> {
        self.request("initialize", hello())?;
        self.send(json!({ "method": "notifications/initialized" }))?;
        Ok(self)
    }

    fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        match self {
            Self::Stdio { child, .. } => {
                writeln!(child.stdin.as_ref().context("stdin")?, "{message}")?
            }
            Self::Http { address, head, reply } => {
                let (status, session, body) =
                    exchange(address, "POST", head, &message.to_string())?;
                anyhow::ensure!(status < 300, "status {status}");
                *head += &session;
                if message.get("id").is_some() {
                    *reply = Some(body);
                }
            }
        }
        Ok(())
    }

    /// The whole reply, with its `result` or its `error`.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.send(json!({ "id": 1, "method": method, "params": params }))?;
        let line = match self {
            Self::Stdio { replies, .. } => replies.lines().next().transpose()?,
            Self::Http { reply, .. } => (reply.take().context("a reply")?.lines())
                .map_while(Result::ok)
                .find_map(|line| Some(format!("{{{}", line.strip_prefix("data: {")?))),
        };
        Ok(serde_json::from_str(&line.context("a reply")?)?)
    }

    fn tool(&mut self, name: &str, arguments: Value, fails: bool) -> Result<String> {
        let reply = self.request("tools/call", json!({ "name": name, "arguments": arguments }))?;
        assert_eq!(reply["result"]["isError"], fails, "{reply}");
        Ok(reply["result"]["content"][0]["text"].as_str().context("text")?.into())
    }

    pub(crate) fn ok(&mut self, name: &str, arguments: Value) -> Result<String> {
        self.tool(name, arguments, false)
    }

    pub(crate) fn refusal(&mut self, name: &str, arguments: Value) -> Result<String> {
        self.tool(name, arguments, true)
    }

    /// The names of all `resources` or `prompts`, page by page.
    fn names(&mut self, of: &str) -> Result<Vec<String>> {
        let (mut names, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.request(&format!("{of}/list"), params)?["result"].take();
            let rows = page[of].as_array().context("a list")?;
            names.extend(rows.iter().filter_map(|row| row["name"].as_str().map(String::from)));
            let Some(cursor) = page.get("nextCursor") else { return Ok(names) };
            params = json!({ "cursor": cursor });
        }
    }

    fn resource(&mut self, query: &str) -> Result<Value> {
        self.request("resources/read", json!({ "uri": format!("bundlefabric://bundle?{query}") }))
    }

    /// Closes the server's input, and says whether it then ended well.
    fn close(&mut self) -> bool {
        let Self::Stdio { child, .. } = self else { return true };
        child.wait().is_ok_and(|status| status.success())
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        self.close();
    }
}

pub(crate) const LOCAL: &str = "Host: localhost\r\n";

/// Gives the status, the session's header if there is one, and the body.
fn exchange(
    address: &str,
    method: &str,
    head: &str,
    body: &str,
) -> Result<(u16, String, BufReader<TcpStream>)> {
    let mut stream = TcpStream::connect(address)?;
    let request = format!("{method} {head}Content-Length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes())?;
    let mut reply = BufReader::new(stream);
    let lines = (&mut reply).lines().map_while(Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let session = lines.iter().find(|line| line.starts_with("mcp-session-id"));
    let session = session.map(|line| format!("{line}\r\n")).unwrap_or_default();
    Ok((lines.first().context("a status")?[9..12].parse()?, session, reply))
}

fn owner_token(node: &Node) -> Result<String> {
    Ok(fs::read_to_string(node.home().join("token"))?)
}

fn with_runbook(world: &World, node: Node) -> Result<Node> {
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    node.ok(&["publish", "runbook"])?;
    Ok(node)
}

fn snapshot() -> Value {
    json!({ "query": "newest snapshot" })
}

fn run_job() -> Value {
    json!({ "intent": "it's time", "bundle": "job", "workflow": "run" })
}

/// The command between backticks that starts with `start`, without the program's name.
fn command<'a>(text: &'a str, start: &str) -> Result<Vec<&'a str>> {
    let commands = text.split('`').filter_map(|part| part.strip_prefix("bundlefabric "));
    let mut commands = commands.filter(|command| command.starts_with(start));
    Ok(commands.next().context(text.to_owned())?.split(' ').collect())
}

#[test]
fn each_tool_answers_and_bad_arguments_are_errors() -> Result<()> {
    let world = World::new()?;
    let laptop = with_runbook(&world, world.node("laptop")?)?;
    for mut mcp in Mcp::both(&world, &laptop, "app")? {
        assert_eq!(mcp.names("tools")?, ["resolve", "search", "read", "ask", "gate_check"]);
        let intent = json!({ "intent": HOW_TO_RESTORE });
        assert_has(&mcp.ok("resolve", intent.clone())?, "me/runbook is installed");
        assert_has(&mcp.ok("ask", intent)?, "pgrestore");
        assert_has(&mcp.ok("search", snapshot())?, "[me/runbook backups.md:7-7");
        assert_has(&mcp.ok("read", json!({ "bundle": "runbook" }))?, "rag/backups.md (");
        assert_eq!(mcp.ok("read", json!({ "bundle": "runbook", "path": "backups.md" }))?, BACKUPS);
        assert_has(&mcp.ok("gate_check", json!({ "command": "ls | xargs rm -r" }))?, "blocked");

        assert_has(&mcp.refusal("read", json!({ "bundle": "nothing" }))?, "hint: see");
        for (name, value) in [("yes", json!(true)), ("dir", json!("work")), ("from", json!([]))] {
            assert_has(
                &mcp.refusal("ask", json!({ "intent": "x", name: value }))?,
                "unknown field",
            );
        }
        assert_eq!(mcp.request("tools/call", json!({ "name": "fetch" }))?["error"]["code"], -32602);
    }
    Ok(())
}

#[test]
fn a_long_file_is_read_page_by_page() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let long: String = (0..4_000).map(|number| format!("Line {number}.\n")).collect();
    world.bundle("long", "1.0.0", &long)?;
    laptop.ok(&["add", "long"])?;
    let [mut mcp, _] = Mcp::both(&world, &laptop, "app")?;
    let (mut read, mut from) = (String::new(), Some(1));
    while let Some(line) = from {
        let page =
            mcp.ok("read", json!({ "bundle": "long", "path": "backups.md", "from_line": line }))?;
        assert!(page.len() < 17_000);
        let (text, place) = page.rsplit_once('[').context("a page says where it stands")?;
        read += text;
        from =
            place.split_once("from_line ").and_then(|it| it.1.trim_end_matches(']').parse().ok());
    }
    assert_eq!(read, long);
    Ok(())
}

#[test]
fn installed_bundles_are_resources_and_prompts_until_they_are_revoked() -> Result<()> {
    let world = World::new()?;
    let laptop = with_runbook(&world, world.node("laptop")?)?;
    (0..101).try_for_each(|number| world.skill(&format!("s{number}"), "Ship on Mondays."))?;
    laptop.ok(&["add", "skills"])?;
    let [mut mcp, _] = Mcp::both(&world, &laptop, "app")?;
    let prompt = |name| json!({ "name": name, "arguments": { "task": "Do it." } });
    assert_eq!((mcp.names("resources")?.len(), mcp.names("prompts")?.len()), (102, 102));
    assert_has(&mcp.resource("ref=me%2Frunbook")?.to_string(), "rag/backups.md");
    assert_eq!(
        mcp.resource("ref=runbook&path=backups.md")?["result"]["contents"][0]["text"],
        BACKUPS
    );
    let skill = mcp.request("prompts/get", prompt("me/s0"))?.to_string();
    assert!(skill.contains("Ship on Mondays.") && skill.contains("Task: Do it."), "{skill}");
    assert_has(&mcp.request("prompts/get", prompt("me/runbook"))?.to_string(), "Search the bundle");

    laptop.ok(&["revoke", "runbook@1.0.0", "--reason", "wrong"])?;
    assert_eq!((mcp.names("resources")?.len(), mcp.names("prompts")?.len()), (101, 101));
    for reply in [
        mcp.resource("ref=runbook")?,
        mcp.resource("ref=runbook&path=backups.md")?,
        mcp.request("prompts/get", prompt("me/runbook"))?,
    ] {
        assert_has(&reply["error"].to_string(), "revoked");
    }
    Ok(())
}

#[test]
fn consent_is_left_to_the_user_with_a_command_that_works() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    let _studio = with_runbook(&world, studio)?;
    laptop.wait_for_bundle("runbook", State::Announced)?;
    let (intent, mut said) = (json!({ "intent": HOW_TO_RESTORE }), String::new());
    let mut both = Mcp::both(&world, &laptop, "app")?;
    for mcp in &mut both {
        said = mcp.refusal("ask", intent.clone())?;
        assert_has(&mcp.ok("resolve", intent.clone())?, "`bundlefabric fetch studio/runbook");
        assert!(mcp.names("resources")?.is_empty());
    }
    assert_eq!(laptop.list()?[0].state, State::Announced);
    laptop.ok(&[command(&said, "fetch studio/runbook@1.0.0")?, vec!["--yes"]].concat())?;
    assert_has(&both[0].ok("ask", intent)?, "pgrestore");
    Ok(())
}

#[test]
fn a_hold_gives_commands_for_the_user_and_nothing_of_what_is_held() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.workflow(&["git push --force nowhere quarterly"])?;
    laptop.ok(&["add", "job"])?;
    for mut mcp in Mcp::both(&world, &laptop, "app")? {
        let said = mcp.refusal("ask", run_job())?;
        assert!(!said.contains("quarterly") && !said.contains("push"), "{said}");
        assert_has(&laptop.ok(&command(&said, "task show")?)?.stdout, "quarterly");
        laptop.ok(&command(&said, "gate reject")?)?;
    }
    Ok(())
}

#[test]
fn a_workflow_that_needs_a_folder_gives_the_command_to_run() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.workflow(&["ls \"$DIR\""])?;
    laptop.ok(&["add", "job"])?;
    let [mut mcp, _] = Mcp::both(&world, &laptop, "app")?;
    assert_has(
        &mcp.refusal("ask", run_job())?,
        r"`bundlefabric ask --bundle me/job --workflow run --dir FOLDER -- 'it'\''s time'`",
    );
    Ok(())
}

#[test]
fn an_ask_that_is_cancelled_or_cut_off_cancels_its_task() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.workflow(&["sleep 100"])?;
    laptop.ok(&["add", "job"])?;
    let newest_is = |wanted: fn(&Task) -> bool| {
        wait_until("the task is as wanted", || {
            Ok(laptop.json::<Vec<Task>>(&["task", "list"])?.into_iter().next().filter(wanted))
        })
    };
    let ask = |id| json!({ "id": id, "method": "tools/call", "params": { "name": "ask", "arguments": run_job() } });
    let mut both = Mcp::both(&world, &laptop, "app")?;
    for mcp in &mut both {
        mcp.send(ask(1))?;
        newest_is(|task| task.status == Status::InProgress)?;
        mcp.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 1 } }))?;
        newest_is(|task| task.outcome == Some(Outcome::Cancelled))?;
    }
    both[0].send(ask(2))?;
    newest_is(|task| task.status == Status::InProgress)?;
    assert!(both[0].close());
    newest_is(|task| task.outcome == Some(Outcome::Cancelled))?;
    Ok(())
}

#[test]
fn under_a_lockfile_only_the_projects_bundles_exist() -> Result<()> {
    let world = World::new()?;
    let laptop = with_runbook(&world, world.node("laptop")?)?;
    world.skill("deploy", "Ship on Mondays.")?;
    laptop.ok(&["publish", "skills"])?;
    let mut before = Mcp::stdio(&mut world.command_in("app", &laptop, &["mcp"])?)?;
    assert_eq!(before.names("resources")?.len(), 2);
    world.run_in("app", &laptop, &["install", "deploy", "--agent", "codex", "--yes"])?.exited(0)?;

    let [_, http] = Mcp::both(&world, &laptop, "app")?;
    for mut mcp in [before, http] {
        assert_eq!([mcp.names("resources")?, mcp.names("prompts")?], [["me/deploy"]; 2]);
        assert_has(&mcp.ok("search", json!({ "query": "mondays" }))?, "me/deploy");
        assert_has(&mcp.ok("search", snapshot())?, "No passage");
        for tool in ["resolve", "ask"] {
            assert_has(&mcp.ok(tool, json!({ "intent": HOW_TO_RESTORE }))?, "Nothing covers");
        }
        for said in [
            mcp.refusal("search", json!({ "query": "snapshot", "bundle": "runbook" }))?,
            mcp.refusal("ask", json!({ "intent": "snapshot", "bundle": "runbook" }))?,
            mcp.refusal("read", json!({ "bundle": "runbook" }))?,
            mcp.refusal("read", json!({ "bundle": "runbook", "path": "backups.md" }))?,
            mcp.resource("ref=runbook&path=backups.md")?.to_string(),
            mcp.request("prompts/get", json!({ "name": "me/runbook" }))?.to_string(),
        ] {
            assert_has(&said, "bundlefabric.lock has no bundle");
        }
    }
    for path in ["/mcp?project=", "/mcp?projct=/app"] {
        let mut mcp = Mcp::http(&laptop, path, &owner_token(&laptop)?, LOCAL)?;
        assert_has(&mcp.refusal("search", snapshot())?, "`project`");
    }

    let mut remote =
        world.command_in("app", &laptop, &["--json", "--node", &laptop.status()?.api, "mcp"])?;
    let refused = Ran::from(remote.env("BUNDLEFABRIC_TOKEN", owner_token(&laptop)?))?.exited(1)?;
    assert_has(&refused.stderr, "can't apply");
    assert_eq!(refused.stdout, "");
    Ok(())
}

#[test]
fn a_read_token_searches_names_no_project_and_ends_when_revoked() -> Result<()> {
    let world = World::new()?;
    let (team, laptop) = (with_runbook(&world, world.daemon("team")?)?, world.node("laptop")?);
    let token = team.ok(&["token", "create", "--scope", "read", "--name", "ci"])?.stdout;
    let mut remote = world.command_in("app", &laptop, &["--node", &team.status()?.api, "mcp"])?;
    let mut stdio = Mcp::stdio(remote.env("BUNDLEFABRIC_TOKEN", &token))?;
    let mut http = Mcp::http(&team, "/mcp", &token, LOCAL)?;
    for mcp in [&mut stdio, &mut http] {
        assert_has(&mcp.ok("search", snapshot())?, "pgrestore");
        assert_has(&mcp.ok("ask", json!({ "intent": HOW_TO_RESTORE }))?, "pgrestore");
    }
    let project = format!("/mcp?project={}", world.path("app").display());
    let said = Mcp::http(&team, &project, &token, LOCAL)?.refusal("search", snapshot())?;
    assert_has(&said, "only the owner's token");

    team.ok(&["token", "revoke", "ci"])?;
    assert_has(&stdio.refusal("search", snapshot())?, "revoked");
    assert_eq!(http.ok("search", snapshot()).unwrap_err().to_string(), "status 401");
    Ok(())
}

#[test]
fn http_allows_the_hosts_and_origins_that_the_api_allows() -> Result<()> {
    let world = World::new()?;
    let team = world.daemon("team")?;
    world.write(
        "team/config.yaml",
        &(world.read("team/config.yaml")? + "api_hosts: [team.example]\n"),
    )?;
    for (headers, refusal) in [
        ("Host: team.example\r\nOrigin: https://team.example\r\n", None),
        ("Host: 127.0.0.2:1\r\n", None),
        ("Host: other.example\r\n", Some("status 403")),
        ("Host: localhost\r\nOrigin: https://page.example\r\n", Some("status 403")),
    ] {
        let opened = Mcp::http(&team, "/mcp", &owner_token(&team)?, headers);
        assert_eq!(opened.err().map(|it| it.to_string()).as_deref(), refusal, "{headers}");
    }
    Ok(())
}

#[test]
fn stdio_outlives_the_daemon_and_ends_with_its_input() -> Result<()> {
    let world = World::new()?;
    let laptop = with_runbook(&world, world.node("laptop")?)?;
    assert_eq!(laptop.ok(&["mcp"])?.stdout, "");
    let [mut mcp, _] = Mcp::both(&world, &laptop, "app")?;
    laptop.kill()?;
    assert_has(&mcp.ok("search", snapshot())?, "pgrestore");
    laptop.ok(&["stop"])?;
    laptop.ok(&["init", "--listen", "127.0.0.1:0", "--api", "127.0.0.1:0"])?;
    laptop.ok(&["start"])?;
    assert_has(&mcp.ok("search", snapshot())?, "pgrestore");
    laptop.ok(&["stop"])?;
    assert_has(&mcp.ok("search", snapshot())?, "pgrestore");
    assert!(mcp.close());
    Ok(())
}
