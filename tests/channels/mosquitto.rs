//! A real Mosquitto, with its own clients as the devices. All must be on the `PATH`.

use std::{
    net::{TcpListener, TcpStream},
    process::Command,
};

use anyhow::Result;
use api::channels::ChannelState;
use serde_json::{Value, json};
use testnet::{Ran, wait_until};

use super::{Desk, SECRET, merged, mock::text};
use crate::{
    nginx::Running,
    world::{HOW_TO_RESTORE, World, assert_has},
};

struct Broker {
    port: u16,
    running: Option<Running>,
}

impl Broker {
    /// It has one user, and keeps a session for the client that reads the answers.
    fn new(world: &World) -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let users = world.path("users");
        // As root it would change to a user who can't read the folder.
        let config = format!(
            "listener {port} 127.0.0.1\nuser root\nlog_type error\npassword_file {}\n",
            users.display()
        );
        world.write("mosquitto.conf", &config)?;
        let mut add_user = Command::new("mosquitto_passwd");
        Ran::from(add_user.args(["-b", "-c"]).arg(users).args(["all", SECRET]))?.exited(0)?;
        let mut broker = Self { port, running: None };
        broker.start(world).map(|()| broker)
    }

    fn start(&mut self, world: &World) -> Result<()> {
        self.running = Some(Running(
            Command::new("mosquitto").arg("-c").arg(world.path("mosquitto.conf")).spawn()?,
        ));
        wait_until("mosquitto listens", || Ok(TcpStream::connect(("127.0.0.1", self.port)).ok()))?;
        self.subscribe(&["-E"]).map(drop)
    }

    fn settings(&self, more: Value) -> Value {
        let url = format!("mqtt://127.0.0.1:{}", self.port);
        merged(
            json!({"kind": "mqtt", "url": url, "username": "all", "password": {"file": "secret"}}),
            more,
        )
    }

    fn client(&self, program: &str, args: &[&str]) -> Result<String> {
        let login =
            ["-h", "127.0.0.1", "-p", &self.port.to_string(), "-u", "all", "-P", SECRET, "-q", "1"];
        Ok(Ran::from(Command::new(program).args(login).args(args))?.exited(0)?.stdout)
    }

    fn subscribe(&self, args: &[&str]) -> Result<String> {
        let session = ["-c", "-i", "reader", "-t", "bundlefabric/it/answer/pump", "-W", "60"];
        self.client("mosquitto_sub", &[&session, args].concat())
    }

    fn ask(&self, payload: &str, flags: &[&str]) -> Result<()> {
        self.client(
            "mosquitto_pub",
            &[&["-t", "bundlefabric/it/ask/pump", "-m", payload], flags].concat(),
        )
        .map(drop)
    }

    /// The first answer with `words`. The reader may be sent again one that it left with.
    fn answer(&self, words: &str) -> Result<Value> {
        loop {
            let answer = self.subscribe(&["-C", "1"])?;
            if answer.contains(words) {
                return Ok(answer.parse()?);
            }
        }
    }
}

fn numbered(id: &str) -> String {
    json!({"id": id, "text": HOW_TO_RESTORE}).to_string()
}

#[test]
#[ignore = "needs mosquitto"]
fn a_device_is_paired_and_answered_once_also_for_what_it_asked_while_the_node_was_dead()
-> Result<()> {
    let world = World::new()?;
    let broker = Broker::new(&world)?;
    let desk = Desk::open(&world, broker.settings(json!({})))?;
    desk.wait_for(ChannelState::Up)?;
    broker.ask(HOW_TO_RESTORE, &[])?;
    broker.answer(&desk.contact("pump")?.code)?;
    desk.pair("pump", &[])?;
    broker.ask(HOW_TO_RESTORE, &["--retain"])?;
    assert_eq!(broker.answer("pgrestore")?["outcome"], "answered");

    desk.node.kill()?;
    broker.ask(&numbered("first"), &[])?;
    broker.ask(&numbered("first"), &[])?;
    desk.node.ok(&["start"])?;
    assert_has(&text(&broker.answer("first")?["text"]), "pgrestore");
    desk.wait_for(ChannelState::Up)?;
    broker.ask(&"long ".repeat(20_000), &[])?;
    broker.answer("64 KiB")?;
    assert_eq!(desk.tasks()?.len(), 2);
    Ok(())
}

#[test]
#[ignore = "needs mosquitto"]
fn the_node_says_why_it_has_no_broker_and_returns_with_it() -> Result<()> {
    let world = World::new()?;
    let mut broker = Broker::new(&world)?;
    let desk = Desk::open(&world, broker.settings(json!({"password": {"file": "bot-token"}})))?;
    assert_has(&desk.wait_for(ChannelState::Down)?.detail, "NotAuthorized");
    desk.configure("it", broker.settings(json!({"allow": ["pump"]})))?;
    desk.wait_for(ChannelState::Up)?;
    broker.running = None;
    desk.wait_for(ChannelState::Down)?;
    broker.start(&world)?;
    desk.wait_for(ChannelState::Up)?;
    broker.ask(&numbered("after"), &[])?;
    assert_eq!(broker.answer("pgrestore")?["reply_to"], "after");
    Ok(())
}
