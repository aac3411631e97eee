//! An HTTP client that keeps its connection and does next to nothing, since it shares the cores.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use crate::{Error, Result};

pub(super) struct Connection {
    stream: BufReader<TcpStream>,
    /// The headers that every request has.
    headers: String,
    /// The head and the body of the last reply.
    pub head: String,
    pub body: Vec<u8>,
}

impl Connection {
    /// `credential` is one header, without its line end.
    pub(super) fn open(address: &str, credential: &str) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        let headers = format!("Host: {address}\r\n{credential}\r\n");
        Ok(Self { stream: BufReader::new(stream), headers, head: String::new(), body: Vec::new() })
    }

    /// Replaces the headers that follow `Host`.
    pub(super) fn set_credential(&mut self, credential: &str) {
        let host = self.headers.lines().next().unwrap_or_default();
        self.headers = format!("{host}\r\n{credential}\r\n");
    }

    /// Makes a request such as `GET /api`, which must succeed.
    pub(super) fn call(&mut self, route: &str, body: impl AsRef<[u8]>) -> Result<()> {
        self.send(route, body)?;
        if self.head.starts_with("HTTP/1.1 2") || self.head.starts_with("HTTP/1.1 101") {
            return Ok(());
        }
        let reply = format!("{}{}", self.head, String::from_utf8_lossy(&self.body));
        Err(Error::Unexpected(format!("{route} was answered with {reply}")))
    }

    /// Makes a request, however it is answered.
    pub(super) fn send(&mut self, route: &str, body: impl AsRef<[u8]>) -> Result<()> {
        let (headers, body) = (&self.headers, body.as_ref());
        let head = format!("{route} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
        self.stream.get_mut().write_all(&[head.as_bytes(), body].concat())?;
        self.head.clear();
        while self.stream.read_line(&mut self.head)? > "\r\n".len() {}
        self.body.clear();
        if self.header("transfer-encoding").is_some() {
            return self.read_chunks();
        }
        let length = self.header("content-length").and_then(|length| length.parse().ok());
        self.body.resize(length.unwrap_or_default(), 0);
        Ok(self.stream.read_exact(&mut self.body)?)
    }

    /// A stream of events is left after the first, and the connection is then of no more use.
    fn read_chunks(&mut self) -> Result<()> {
        let is_endless = self.header("content-type") == Some("text/event-stream");
        loop {
            let mut line = String::new();
            self.stream.read_line(&mut line)?;
            let size = usize::from_str_radix(line.trim(), 16)
                .map_err(|_| Error::Unexpected("a reply has broken off".into()))?;
            let start = self.body.len();
            self.body.resize(start + size, 0);
            self.stream.read_exact(&mut self.body[start..])?;
            self.stream.read_line(&mut line)?;
            if size == 0 || is_endless && self.body.contains(&b'{') {
                return Ok(());
            }
        }
    }

    /// A header of the last reply, by its name in small letters.
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}
