//! A web server on loopback, whose replies a test sets.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, MutexGuard},
};

use anyhow::Result;

#[derive(Clone)]
pub(crate) struct Server {
    origin: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// For each path, replies in turn. The last one stays.
    replies: HashMap<String, Vec<Reply>>,
    /// Each request, as `STATUS PATH`.
    log: Vec<String>,
    /// A line that every request must have.
    password: Option<&'static str>,
}

/// A status, header lines and a body.
#[derive(Clone, Hash)]
pub(crate) struct Reply(pub u16, pub String, pub Vec<u8>);

pub(crate) fn status(code: u16, headers: &str) -> Reply {
    Reply(code, headers.into(), Vec::new())
}

pub(crate) fn typed(kind: &str, body: impl Into<Vec<u8>>) -> Reply {
    Reply(200, format!("content-type: {kind}"), body.into())
}

impl Server {
    pub(crate) fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let started =
            Self { origin: format!("http://{}", listener.local_addr()?), state: Arc::default() };
        let server = started.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|it| drop(server.reply(it)));
        });
        Ok(started)
    }

    pub(crate) fn url(&self, path: &str) -> String {
        [&self.origin, path].concat()
    }

    pub(crate) fn set(&self, path: &str, replies: impl Into<Vec<Reply>>) {
        self.state().replies.insert(path.into(), replies.into());
    }

    pub(crate) fn html(&self, path: &str, html: &str) {
        self.set(path, [typed("text/html", html)]);
    }

    /// A page whose menu links to `links`.
    pub(crate) fn page(&self, path: &str, text: &str, links: &[&str]) {
        let menu: String = links.iter().map(|it| format!("<a href='{it}'>Menu</a>")).collect();
        self.html(path, &format!("<nav>{menu}</nav><p>{text}</p>"));
    }

    pub(crate) fn require(&self, line: &'static str) {
        self.state().password = Some(line);
    }

    /// The requests since the last call.
    pub(crate) fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state().log)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder of the state panics")
    }

    fn reply(&self, mut stream: TcpStream) -> io::Result<()> {
        let lines = BufReader::new(&stream).lines().map_while(io::Result::ok);
        let head = Vec::from_iter(lines.take_while(|it| !it.is_empty())).join("\n");
        let (path, mut state) = (head.split(' ').nth(1).unwrap_or_default(), self.state());
        let is_let_in = state.password.is_none_or(|it| head.contains(it));
        let reply = match state.replies.get_mut(path) {
            _ if !is_let_in => status(401, ""),
            Some(replies) if replies.len() > 1 => replies.remove(0),
            Some(replies) => replies[0].clone(),
            None => status(404, ""),
        };
        let etag = BuildHasherDefault::<DefaultHasher>::new().hash_one(&reply);
        let is_known = head.contains(&format!("if-none-match: \"{etag}\""));
        let Reply(code, headers, body) = if is_known { status(304, "") } else { reply };
        state.log.push(format!("{code} {path}"));
        let headers: String = headers.lines().flat_map(|it| [it, "\r\n"]).collect();
        let head = format!("HTTP/1.0 {code} -\r\n{headers}etag: \"{etag}\"\r\n\r\n");
        stream.write_all(&[head.as_bytes(), &body].concat())
    }
}
