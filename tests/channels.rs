//! Channels, against a mock of each hosted service and a real Mosquitto.

mod conformance;
mod holds;
mod mock;
mod mosquitto;
mod pairing;
mod services;
mod webhook;

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
};

use anyhow::{Context, Result};
use api::{
    channels::{Channel, ChannelState, Contact},
    tasks::Task,
};
use serde_json::{Value, json};
use testnet::{Node, wait_until};

use self::services::{Said, Service};
use crate::world::{BACKUPS, World};

/// Every secret of every mock. Each is in a file of the node's home, named as its key in the config.
const TOKEN: &str = "1234:made-up-token";
const SECRET: &str = "made-up-secret";
/// An answer that [`BACKUPS`] supports.
const RESTORE: &str = "Stop the database, then restore the newest snapshot with `pgrestore` [1].";

/// A daemon with the bundle `ops`, and a channel named `it`.
struct Desk {
    node: Node,
    api: String,
}

impl Desk {
    /// Unless `settings` say otherwise, `ops` answers, also in rooms.
    fn open(world: &World, settings: Value) -> Result<Self> {
        let node = world.daemon("desk")?;
        world.bundle("ops", "1.0.0", BACKUPS)?;
        node.ok(&["add", "ops"])?;
        fs::write(node.home().join("bot-token"), TOKEN)?;
        fs::write(node.home().join("secret"), SECRET)?;
        let desk = Self { api: node.status()?.api.replace("http://", ""), node };
        desk.configure("it", settings).map(|()| desk)
    }

    /// The same once the channel is up, with `more` beside what reaches the mock.
    fn of(world: &World, service: &impl Service, more: Value) -> Result<Self> {
        let desk = Self::open(world, merged(service.settings(), more))?;
        desk.wait_for(ChannelState::Up).map(|_| desk)
    }

    fn configure(&self, name: &str, settings: Value) -> Result<()> {
        let settings =
            merged(json!({"bundles": ["ops"], "room_bundles": ["ops"]}), settings).to_string();
        Ok(self.node.ok(&["config", "set", &format!("channels.{name}"), &settings]).map(drop)?)
    }

    fn channel(&self) -> testnet::Result<Channel> {
        let all: Vec<Channel> = self.node.json(&["channel", "list"])?;
        Ok(all.into_iter().find(|it| it.name == "it").expect("the channel is listed"))
    }

    fn wait_for(&self, state: ChannelState) -> Result<Channel> {
        let probe = || Ok(Some(self.channel()?).filter(|it| it.state == state));
        wait_until(&format!("the channel is {state:?}"), probe)
            .context(format!("{:?}", self.channel()))
    }

    /// Returns once nothing more is to be sent.
    fn settled(&self) -> Result<()> {
        Ok(wait_until("nothing is owed", || Ok((self.channel()?.owed == 0).then_some(())))?)
    }

    fn contact(&self, id: &str) -> Result<Contact> {
        let find = || Ok(self.channel()?.contacts.into_iter().find(|it| it.id == id));
        Ok(wait_until(&format!("{id} is listed"), find)?)
    }

    fn pair(&self, id: &str, flags: &[&str]) -> Result<()> {
        let code = self.contact(id)?.code;
        Ok(self.node.ok(&[&["channel", "pair", &code], flags].concat()).map(drop)?)
    }

    /// Has `sender` write directly, and pairs them.
    fn meet(&self, service: &impl Service, sender: u64, flags: &[&str]) -> Result<()> {
        service.say(self, &Said::by(sender, "hello"))?;
        self.pair(&sender.to_string(), flags)?;
        service.mock().wait_for(sender, "You are paired").map(drop)
    }

    fn tasks(&self) -> Result<Vec<Task>> {
        Ok(self.node.json(&["task", "list"])?)
    }

    /// Sends a webhook, and gives the status and the body of the reply.
    fn hook(&self, headers: &str, body: &str) -> Result<(u16, String)> {
        self.request("POST /hooks/it", headers, body)
    }

    fn request(&self, route: &str, headers: &str, body: &str) -> Result<(u16, String)> {
        let (mut stream, mut reply) = (TcpStream::connect(&self.api)?, String::new());
        let head =
            format!("{route} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {}\r\n", body.len());
        stream.write_all(format!("{head}{headers}\r\n{body}").as_bytes())?;
        stream.read_to_string(&mut reply)?;
        let (head, body) = reply.split_once("\r\n\r\n").context("a reply has a head")?;
        Ok((head[9..12].parse()?, body.into()))
    }
}

/// A daemon whose channel lists the sender 7 as waiting, and that sender's code.
pub(crate) fn with_stranger(world: &World) -> Result<(Node, String)> {
    let chat = services::Telegram::<true>::start()?;
    let desk = Desk::of(world, &chat, json!({}))?;
    chat.say(&desk, &Said::by(7, "hello"))?;
    desk.contact("7").map(|it| (desk.node, it.code))
}

fn merged(mut base: Value, more: Value) -> Value {
    for (key, value) in more.as_object().into_iter().flatten() {
        base[key] = value.clone();
    }
    base
}
