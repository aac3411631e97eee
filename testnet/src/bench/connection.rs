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
    pub(super) fn call(&mut self, route: &str, body: &str) -> Result<()> {
        self.send(route, body)?;
        if self.head.starts_with("HTTP/1.1 2") {
            return Ok(());
        }
        let reply = format!("{}{}", self.head, String::from_utf8_lossy(&self.body));
        Err(Error::Unexpected(format!("{route} was answered with {reply}")))
    }

    /// Makes a request, however it is answered.
    pub(super) fn send(&mut self, route: &str, body: &str) -> Result<()> {
        let (headers, length) = (&self.headers, body.len());
        let request =
            format!("{route} HTTP/1.1\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        self.stream.get_mut().write_all(request.as_bytes())?;
        self.head.clear();
        while self.stream.read_line(&mut self.head)? > "\r\n".len() {}
        let length = self.header("content-length").and_then(|length| length.parse().ok());
        let endless = || Error::Unexpected(format!("the reply to {route} has no length"));
        self.body.resize(length.ok_or_else(endless)?, 0);
        Ok(self.stream.read_exact(&mut self.body)?)
    }

    /// A header of the last reply, by its name in small letters.
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}
