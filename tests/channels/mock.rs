//! What the mocks share: a server, a socket, a record of what was posted, and trouble on demand.

use std::{
    collections::{BTreeMap, VecDeque},
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::Value;
use testnet::wait_until;
use tungstenite::{Message, WebSocket};

/// How long a rate limit lasts. It is longer than the node's own first pause.
pub(super) const LIMIT_SECONDS: u64 = 2;
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Default)]
pub(super) struct Mock {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(super) struct State {
    pub posts: Vec<Post>,
    /// What meets the next tries to post, one each. With none, it goes through.
    pub troubles: VecDeque<Option<Trouble>>,
    /// Tries that did not wait for a rate limit to end.
    pub too_early: usize,
    limited_until: Option<Instant>,
    /// What a service that is dialled has for the node, and how much of that is acknowledged.
    pub events: Vec<Value>,
    pub acknowledged: usize,
    /// Set to have it drop its connection once.
    pub cuts: bool,
    /// The requests that set it up: identifying, resuming or naming a webhook.
    pub greetings: Vec<Value>,
}

#[derive(Debug, Clone)]
pub(super) struct Post {
    pub chat: String,
    pub text: String,
    pub edits: usize,
    pub request: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trouble {
    RateLimit,
    Outage,
    /// The bot may not write there.
    Refusal,
}

pub(super) struct Request {
    /// Such as `POST /path`.
    pub route: String,
    headers: BTreeMap<String, String>,
    pub body: String,
    pub json: Value,
}

/// The status, header lines and body. With the status 0, the server hangs up.
pub(super) type Response = (u16, String, Value);

pub(super) fn reply(status: u16, body: Value) -> Response {
    (status, String::new(), body)
}

impl Mock {
    /// Listens on loopback until the process ends.
    pub(super) fn serve(
        mut self,
        answer: impl Fn(&Self, Request) -> Response + Send + Sync + 'static,
    ) -> Result<Self> {
        let address = self.listen(move |mock, mut stream| {
            let (status, headers, body) = answer(mock, Request::read(&stream)?);
            let (body, head) =
                (body.to_string(), format!("HTTP/1.1 {status} -\r\nconnection: close\r\n"));
            if status != 0 {
                write!(stream, "{head}{headers}content-length: {}\r\n\r\n{body}", body.len())?;
            }
            Ok(())
        })?;
        self.url = format!("http://{address}");
        Ok(self)
    }

    /// Takes WebSockets too, at the URL that it gives.
    pub(super) fn sockets(&self, talk: fn(&Self, &mut Socket) -> Result<()>) -> Result<String> {
        let address = self.listen(move |mock, stream| {
            let socket = tungstenite::accept(stream)?;
            socket.get_ref().set_read_timeout(Some(TICK))?;
            talk(mock, &mut Socket(socket))
        })?;
        Ok(format!("ws://{address}"))
    }

    fn listen(
        &self,
        talk: impl Fn(&Self, TcpStream) -> Result<()> + Send + Sync + 'static,
    ) -> Result<String> {
        let (listener, shared) =
            (TcpListener::bind("127.0.0.1:0")?, Arc::new((self.clone(), talk)));
        let address = listener.local_addr()?.to_string();
        thread::spawn(move || {
            for (stream, shared) in listener.incoming().flatten().zip(std::iter::repeat(shared)) {
                thread::spawn(move || shared.1(&shared.0, stream));
            }
        });
        Ok(address)
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder of the state panics")
    }

    /// The text of each message in a chat, as it now stands.
    pub(super) fn texts(&self, chat: impl ToString) -> Vec<String> {
        let (state, chat) = (self.state(), chat.to_string());
        state.posts.iter().filter(|it| it.chat == chat).map(|it| it.text.clone()).collect()
    }

    /// The latest message in a chat that has `words`, once there is one.
    pub(super) fn wait_for(&self, chat: impl ToString, words: &str) -> Result<Post> {
        let (chat, has_them) = (chat.to_string(), |it: &Post| it.text.contains(words));
        let find =
            || Ok(self.state().posts.iter().rfind(|it| it.chat == chat && has_them(it)).cloned());
        wait_until(&format!("{chat} is sent {words:?}"), find)
            .with_context(|| format!("{:.2000?}", self.texts(&chat)))
    }

    /// Returns once the node has acknowledged all events.
    pub(super) fn wait_for_acknowledgement(&self) -> Result<()> {
        let is_done =
            || Ok(Some(self.state()).filter(|it| it.acknowledged == it.events.len()).map(drop));
        Ok(wait_until("all is acknowledged", is_done)?)
    }
}

impl State {
    pub(super) fn trouble(&mut self) -> Option<Trouble> {
        if self.limited_until.is_some_and(|end| Instant::now() < end) {
            self.too_early += 1;
            return Some(Trouble::RateLimit);
        }
        let trouble = self.troubles.pop_front().flatten();
        if trouble == Some(Trouble::RateLimit) {
            self.limited_until = Some(Instant::now() + Duration::from_secs(LIMIT_SECONDS));
        }
        trouble
    }

    /// Gives the new message's number.
    pub(super) fn post(&mut self, chat: &str, text: &str, request: &Value) -> usize {
        self.posts.push(Post {
            chat: chat.into(),
            text: text.into(),
            edits: 0,
            request: request.clone(),
        });
        self.posts.len()
    }

    /// Gives the message's number, unless there is no such message.
    pub(super) fn edit(&mut self, number: &str, text: &str) -> Option<usize> {
        let number: usize = number.parse().ok()?;
        let post = self.posts.get_mut(number.checked_sub(1)?)?;
        (post.text, post.edits) = (text.into(), post.edits + 1);
        Some(number)
    }
}

impl Request {
    fn read(stream: &TcpStream) -> Result<Self> {
        let (mut reader, mut head, mut body) =
            (BufReader::new(stream), String::new(), String::new());
        while reader.read_line(&mut head)? > 2 {}
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let headers = BTreeMap::from_iter(
            headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())),
        );
        let length = headers.get("content-length").map_or(Ok(0), |it| it.parse())?;
        reader.take(length).read_to_string(&mut body)?;
        let route = head.split(" HTTP/").next().unwrap_or_default().into();
        Ok(Self { route, headers, json: serde_json::from_str(&body).unwrap_or_default(), body })
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

pub(super) struct Socket(WebSocket<TcpStream>);

impl Socket {
    pub(super) fn send(&mut self, json: Value) -> Result<()> {
        Ok(self.0.send(Message::text(json.to_string()))?)
    }

    /// Null if nothing has come within a tick.
    pub(super) fn poll(&mut self) -> Result<Value> {
        match self.0.read() {
            Err(tungstenite::Error::Io(cause)) if cause.kind() == io::ErrorKind::WouldBlock => {
                Ok(Value::Null)
            }
            message => Ok(serde_json::from_slice(&message?.into_data()).unwrap_or_default()),
        }
    }
}

/// Text, or a number as text.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
