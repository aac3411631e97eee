//! Takes the steps of the script, and times them.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::Path,
};

use serde_json::{Value, json};

use super::{
    home::{ANNOUNCED, TASKS},
    script::{Step, cut},
};
use crate::{
    Dice, Error, Node, Ran, Result,
    bench::{Samples, api::timed, connection::Connection, observer::Observer, pages::signed_in},
    write_files,
};

const UPGRADE: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
    Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
/// The exits of a command that has done its work: it waits for a person, or nothing covers the intent.
const DECIDED: [i32; 3] = [3, 4, 5];

pub(super) struct Player<'a> {
    node: &'a Node,
    friend: &'a Node,
    folder: &'a Path,
    observer: Observer<'a>,
    browser: Option<Connection>,
    bundles: usize,
    dice: Dice,
    /// How many installed bundles have been named, and how many runs have begun.
    counts: (usize, usize),
    variables: BTreeMap<String, String>,
    /// What the last step was answered with.
    reply: Vec<u8>,
}

impl<'a> Player<'a> {
    pub(super) fn new(
        node: &'a Node,
        friend: &'a Node,
        stranger: &Node,
        folder: &'a Path,
        bundles: u32,
    ) -> Result<Self> {
        let stranger = stranger.status()?;
        let variables = [
            ("here", folder.display().to_string()),
            ("stranger", stranger.id),
            ("address", stranger.listen.first().cloned().unwrap_or_default()),
        ];
        Ok(Self {
            observer: Observer::of(node)?,
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
            browser: None,
            bundles: bundles as usize,
            dice: Dice(bundles.into()),
            counts: (0, 0),
            reply: Vec::new(),
            node,
            friend,
            folder,
        })
    }

    pub(super) fn play(&mut self, steps: &[Step], samples: &mut Samples) -> Result<()> {
        self.counts.1 += 1;
        for step in steps {
            self.node.check_interrupt()?;
            let time = self.take(step).and_then(|time| self.capture(step).map(|()| time));
            let time = time.map_err(|cause| {
                Error::Unexpected(format!("at `{} {}`: {cause}", step.verb, step.rest))
            })?;
            step.name.iter().for_each(|name| samples.add(name, "ms", time));
        }
        Ok(())
    }

    fn take(&mut self, step: &Step) -> Result<f64> {
        let filled = self.fill(&step.rest)?;
        let (first, rest) = cut(&filled, " ");
        let token = step.token.as_ref().and_then(|name| self.variables.get(name)).cloned();
        match step.verb.as_str() {
            "$" => self.run(self.node, token, &filled, &[]),
            "?" => self.run(self.node, token, &filled, &DECIDED),
            "friend" => self.run(self.friend, token, &filled, &[]),
            "file" => write_files(self.folder, &[(first, rest.replace("\\n", "\n"))]).map(|()| 0.0),
            "settle" => self.observer.wait_for_vectors().map(|()| 0.0),
            "let" => {
                self.variables.insert(first.into(), rest.into());
                Ok(0.0)
            }
            "page" => self.browse(&format!("GET {first}"), ""),
            "form" => self.browse(&format!("POST {first}"), rest),
            "tool" => {
                let arguments: Value = serde_json::from_str(rest)?;
                self.ask("tools/call", json!({"name": first, "arguments": arguments}))
            }
            "mcp" => self.ask(first, serde_json::from_str(rest)?),
            method => {
                let more = if first == api::events::FollowEvents::WEBSOCKET { UPGRADE } else { "" };
                let mut connection = self.observer.connect_as(token.as_deref(), more)?;
                let body = if rest == "^" { &self.reply[..] } else { rest.as_bytes() };
                let time = timed(|| connection.call(&format!("{method} {first}"), body))?;
                self.reply = connection.body;
                Ok(time)
            }
        }
    }

    fn run(&mut self, node: &Node, token: Option<String>, line: &str, also: &[i32]) -> Result<f64> {
        let (line, input) = cut(line, " << ");
        let words = shell_words::split(line).map_err(|it| Error::Unexpected(it.to_string()))?;
        let mut command = node.command(&Vec::from_iter(words.iter().map(String::as_str)));
        fs::write(self.folder.join("stdin"), format!("{input}\n"))?;
        command.stdin(File::open(self.folder.join("stdin"))?);
        if let Some(token) = token {
            command.env("BUNDLEFABRIC_NODE", node.status()?.api).env("BUNDLEFABRIC_TOKEN", token);
        }
        if line == "stop" {
            self.browser = None;
        }
        timed(|| {
            let ran = Ran::from(&mut command)?;
            let code = ran.code.filter(|code| also.contains(code)).unwrap_or(0);
            ran.exited(code).map(|ran| self.reply = ran.stdout.into())
        })
    }

    fn browse(&mut self, route: &str, form: &str) -> Result<f64> {
        let browser = match &mut self.browser {
            Some(browser) => browser,
            none => none.insert(signed_in(self.node)?),
        };
        timed(|| browser.call(route, form))
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<f64> {
        let mut session = Mcp::open(&self.observer)?;
        timed(|| session.request(method, params).map(drop))
    }

    fn capture(&mut self, step: &Step) -> Result<()> {
        for (name, pointer) in &step.captures {
            let reply: Value = serde_json::from_slice(&self.reply)?;
            let value =
                reply.get("data").unwrap_or(&reply).pointer(pointer).and_then(Value::as_str);
            let value =
                value.ok_or_else(|| Error::Unexpected(format!("{reply} has no {pointer}")))?;
            self.variables.insert(name.clone(), value.into());
        }
        Ok(())
    }

    /// Puts a value in the place of each `<name>`.
    fn fill(&mut self, template: &str) -> Result<String> {
        let mut pieces = template.split('<');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (value, rest) = match piece.split_once('>') {
                Some((name, rest)) => (self.value(name)?, rest),
                None => ("<".into(), piece),
            };
            filled.extend([&value, rest]);
        }
        Ok(filled)
    }

    fn value(&mut self, name: &str) -> Result<String> {
        let Self { dice, bundles, counts: (named, run), .. } = self;
        Ok(match name {
            "n" => run.to_string(),
            "word" => dice.word(),
            "words" => [(); 3].map(|()| dice.word()).join(" "),
            "bundle" => {
                // It steps by a prime, so that none comes twice.
                *named += 1;
                format!("own-{}", *named * 20_011 % *bundles)
            }
            "manifest" => format!("bundle-{}", dice.below(*bundles * ANNOUNCED as usize - 1)),
            "entry" => (1 + dice.below(*bundles * TASKS as usize)).to_string(),
            _ => self
                .variables
                .get(name)
                .cloned()
                .ok_or_else(|| Error::Unexpected(format!("nothing has set <{name}>")))?,
        })
    }
}

/// A session of MCP over HTTP, that is good for one request.
pub(super) struct Mcp(Connection);

impl Mcp {
    pub(super) fn open(observer: &Observer) -> Result<Self> {
        let types =
            "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n";
        let client = json!({"name": "bench", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let mut door = Self(observer.connect_as(None, types)?);
        door.request("initialize", hello)?;
        let session = door.0.header("mcp-session-id").map(|id| format!("Mcp-Session-Id: {id}\r\n"));
        let mut connection = observer.connect_as(None, &(session.unwrap_or_default() + types))?;
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        connection.call("POST /mcp", ready.to_string()).map(|()| Self(connection))
    }

    pub(super) fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.0.call("POST /mcp", request.to_string())?;
        let text = String::from_utf8_lossy(&self.0.body);
        let line = text.lines().find_map(|line| Some(&line[line.find('{')?..]));
        let mut reply: Value = serde_json::from_str(line.unwrap_or_default())?;
        if reply["result"].is_null() || reply["result"]["isError"] == true {
            return Err(Error::Unexpected(format!("it was answered with {reply}")));
        }
        Ok(reply["result"].take())
    }
}
