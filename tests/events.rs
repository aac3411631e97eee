//! Live events, as server-sent events and on a WebSocket.

use std::{
    fs,
    io::{BufRead, BufReader, Lines, Write},
    net::TcpStream,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use api::{
    bundles::State,
    events::{Event, EventKind, EventKind::*},
    tasks::Task,
};
use serde_json::{Value, json};
use testnet::Node;
use tungstenite::{Message, WebSocket, client::IntoClientRequest};

use crate::{
    http::{call, call_as, owner, token},
    world::{BACKUPS, HOW_TO_RESTORE, RUN_JOB, World, assert_has},
};

#[derive(Clone, Copy)]
enum Way {
    Query,
    Header,
    Socket,
}

enum Feed {
    Sse(Lines<BufReader<TcpStream>>),
    Socket(Box<WebSocket<TcpStream>>),
}

impl Feed {
    /// Connects, and gives the first event too.
    fn open(node: &Node, token: &str, way: Way, after: Option<u64>) -> Result<(Self, Event)> {
        let address = node.status()?.api.replace("http://", "");
        let (mut stream, bearer) = (TcpStream::connect(&address)?, format!("Bearer {token}"));
        // Only so that a failing test ends.
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        let after = after.map(|id| id.to_string()).unwrap_or_default();
        let mut feed = if let Way::Socket = way {
            let mut request =
                format!("ws://{address}/api/ws?after={after}").into_client_request()?;
            request.headers_mut().insert("authorization", bearer.parse()?);
            Self::Socket(Box::new(tungstenite::client(request, stream)?.0))
        } else {
            let (query, header) = if let Way::Query = way { (&*after, "") } else { ("0", &*after) };
            let head =
                format!("Host: localhost\r\nAuthorization: {bearer}\r\nLast-Event-ID: {header}");
            write!(stream, "GET /api/events?after={query} HTTP/1.0\r\n{head}\r\n\r\n")?;
            Self::Sse(BufReader::new(stream).lines())
        };
        feed.next()?.context("a stream has a first event").map(|first| (feed, first))
    }

    fn of(node: &Node, token: &str) -> Result<Self> {
        Ok(Self::open(node, token, Way::Query, None)?.0)
    }

    /// None once it has ended. A keep-alive would let a failing test wait for ever, so few are taken.
    fn next(&mut self) -> Result<Option<Event>> {
        for _ in 0..20 {
            let data = match self {
                Self::Sse(lines) => match lines.next().transpose()? {
                    Some(line) => line.strip_prefix("data: ").map(String::from),
                    None => return Ok(None),
                },
                Self::Socket(socket) => match socket.read()? {
                    Message::Text(text) => Some(text.to_string()),
                    Message::Close(_) => return Ok(None),
                    _ => None,
                },
            };
            if let Some(data) = data {
                return Ok(Some(serde_json::from_str(&data)?));
            }
        }
        bail!("no event came")
    }

    /// The events up to and with the next of that kind.
    fn until(&mut self, kind: EventKind) -> Result<Vec<Event>> {
        let mut events: Vec<Event> = Vec::new();
        while events.last().is_none_or(|last| last.kind != kind) {
            events.push(self.next()?.with_context(|| format!("no {kind:?} after {events:?}"))?);
        }
        Ok(events)
    }

    fn subject_of(&mut self, kind: EventKind) -> Result<String> {
        Ok(self.until(kind)?.pop().map(|it| it.subject).unwrap_or_default())
    }

    /// Returns once it has ended.
    fn end(&mut self) -> Result<()> {
        while self.next()?.is_some() {}
        Ok(())
    }
}

fn ask(token: &str, node: &Node) -> Result<String> {
    let (_, task) = call_as(token, node, "POST /api/tasks?wait=true", &json!({"title": "xyzzy"}))?;
    Ok(task["id"].as_str().with_context(|| task.to_string())?.into())
}

#[test]
fn a_stream_resumes_after_a_crash_with_none_lost_or_doubled() -> Result<()> {
    let world = World::new()?;
    let (node, mut seen) = (world.daemon("solo")?, Vec::new());
    let (owner, mut tasks) = (owner(&node)?, Vec::new());
    for way in [Way::Query, Way::Header, Way::Socket] {
        tasks.push(ask(&owner, &node)?);
        node.kill()?;
        tasks.push(node.json_exiting::<Task>(5, &["ask", "with no daemon"])?.id);
        node.ok(&["start"])?;
        let after = seen.last().map_or(0, |last: &Event| last.id);
        let (mut feed, first) = Feed::open(&node, &owner, way, Some(after))?;
        assert_eq!((first.kind, first.id), (Opened, after));
        tasks.push(ask(&owner, &node)?);
        for _ in 0..3 {
            seen.extend(feed.until(TaskEnded)?);
        }
    }
    assert!(seen.iter().map(|it| it.id).eq(1..=seen.len() as u64), "{seen:?}");
    for kind in [TaskCreated, TaskEnded] {
        assert!(seen.iter().filter(|it| it.kind == kind).map(|it| &it.subject).eq(&tasks));
    }
    Ok(())
}

#[test]
fn an_id_that_can_not_be_resumed_from_is_said_to_be_so() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    let owner = owner(&node)?;
    for way in [Way::Query, Way::Header, Way::Socket] {
        let (mut feed, first) = Feed::open(&node, &owner, way, Some(9_000))?;
        assert_eq!(first.kind, Reset);
        assert_has(&first.subject, "9000 is not one of this node");
        assert_eq!(ask(&owner, &node)?, feed.subject_of(TaskCreated)?);
    }
    for route in ["GET /api/events?after=soon", "GET /api/ws"] {
        assert_eq!(call(&node, route, &Value::Null)?.1["details"]["kind"], "invalid");
    }
    Ok(())
}

#[test]
fn a_task_is_followed_through_its_hold_and_no_event_has_its_text() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    world.workflow(&["true", "rm -r \"$DIR/zanzibar\""])?;
    world.write("work/zanzibar/photo", "")?;
    node.ok(&["add", "job"])?;
    let mut feed = Feed::of(&node, &owner(&node)?)?;
    let held: Task = node.json_exiting(4, RUN_JOB)?;
    let mut seen = feed.until(TaskHeld)?;
    node.ok(&["gate", "approve", held.gate.hold.as_deref().context("a hold")?, "--reason", "ok"])?;
    seen.extend(feed.until(TaskEnded)?);
    if seen.iter().all(|it| it.kind != TaskProgress) {
        seen.extend(feed.until(TaskProgress)?);
    }

    let (entries, of_task): (Vec<_>, Vec<_>) = seen.iter().partition(|it| it.kind == AuditAppended);
    assert!(of_task.iter().all(|it| it.subject == held.id), "{of_task:?}");
    assert!(entries.iter().map(|it| &it.subject).eq(["2", "3", "4", "5", "6", "7"]), "{entries:?}");
    let marks =
        of_task.iter().map(|it| it.kind).filter(|it| ![TaskChanged, TaskProgress].contains(it));
    assert_eq!(Vec::from_iter(marks), [TaskCreated, TaskHeld, TaskEnded]);
    Ok(())
}

#[test]
fn friends_bundles_and_transfers_have_events() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = (world.daemon("studio")?, world.daemon("laptop")?);
    let mut feed = Feed::open(&laptop, &owner(&laptop)?, Way::Socket, None)?.0;
    studio.befriend(&laptop)?;
    assert_eq!([feed.subject_of(FriendChanged)?, feed.subject_of(FriendConnected)?], ["studio"; 2]);

    world.bundle("runbook", "1.0.0", BACKUPS)?;
    studio.ok(&["publish", "runbook"])?;
    assert_eq!(feed.subject_of(BundleAnnounced)?, "studio/runbook");
    laptop.ok(&["fetch", "runbook", "--yes"])?;
    studio.ok(&["revoke", "runbook", "--reason", "wrong"])?;
    laptop.wait_for_bundle("runbook", State::Revoked)?;
    laptop.ok(&["remove", "runbook"])?;
    for kind in [TransferStarted, TransferFinished, BundleInstalled, BundleRevoked, BundleRemoved] {
        assert_eq!(feed.subject_of(kind)?, "studio/runbook");
    }

    world.bundle("notes", "1.0.0", "Other words.")?;
    studio.ok(&["publish", "notes"])?;
    laptop.wait_for_bundle("notes", State::Announced)?;
    studio.ok(&["stop"])?;
    assert_eq!(feed.subject_of(FriendDisconnected)?, "studio");
    laptop.run(&["fetch", "notes", "--yes"])?.exited(1)?;
    assert_eq!(feed.subject_of(TransferFailed)?, "studio/notes");
    Ok(())
}

#[test]
fn a_user_hears_only_of_their_own_tasks_and_of_bundles_open_to_them() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    let account = json!({"name": "ada", "password": "correct horse battery"});
    call(&node, "POST /api/users", &account)?;
    let session = call(&node, "POST /api/auth/login", &account)?.1;
    let ada = session["data"]["token"].as_str().context("a session")?;
    let mut live = Feed::of(&node, ada)?;

    for id in ["payroll", "runbook"] {
        world.bundle(id, "1.0.0", BACKUPS)?;
        node.ok(&["add", id])?;
    }
    call(&node, "POST /api/bundles/open", &json!({"ref": "runbook", "to": "users"}))?;
    node.ok(&["ask", HOW_TO_RESTORE])?;
    node.ok(&["trust", "add", "coop", "127.0.0.1:1"])?;
    ["payroll", "runbook"].iter().try_for_each(|id| node.ok(&["remove", id]).map(drop))?;
    let own = ask(ada, &node)?;

    let seen = live.until(TaskEnded)?;
    let (bundle, task) = ("me/runbook", &*own);
    assert_eq!(
        Vec::from_iter(seen.iter().map(|it| (it.kind, &*it.subject))),
        [(BundleChanged, bundle), (BundleRemoved, bundle), (TaskCreated, task), (TaskEnded, task)]
    );
    assert_eq!(Feed::open(&node, ada, Way::Socket, Some(0))?.0.until(TaskEnded)?, seen);

    call_as(ada, &node, "POST /api/auth/logout", &Value::Null)?;
    live.end()
}

#[test]
fn a_stream_ends_with_its_token_and_with_the_daemon() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    let (reader, owner) = (token(&node, "read", "reader")?, owner(&node)?);
    let both = |token| [Way::Query, Way::Socket].map(|way| Feed::open(&node, token, way, None));
    let (readers, owners) = (both(&reader), both(&owner));
    node.ok(&["token", "revoke", "reader"])?;
    for feed in readers {
        assert_eq!(feed?.0.next()?, None);
    }
    node.ok(&["stop"])?;
    owners.into_iter().try_for_each(|feed| feed?.0.end())?;
    assert!(!fs::exists(node.home().join("daemon.json"))?);
    Ok(())
}
