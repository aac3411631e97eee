//! A real Redis on loopback. `redis-server` must be on the `PATH`.

use std::{
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

use crate::{Error, Node, Result, wait_until};

/// It keeps nothing on disk, and ends when it is dropped.
#[derive(Debug)]
pub struct Redis {
    pub address: SocketAddr,
    options: Vec<String>,
    folder: TempDir,
    server: Option<Child>,
}

impl Redis {
    /// Starts one on a free port.
    pub fn start() -> Result<Self> {
        Self::start_with(|port| vec!["--port".into(), port.to_string()])
    }

    /// The same, with the `options` that have it listen on the port given.
    pub fn start_with(options: impl FnOnce(u16) -> Vec<String>) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let (options, folder) = (options(address.port()), tempfile::tempdir()?);
        let mut redis = Self { address, options, folder, server: None };
        redis.restart().map(|()| redis)
    }

    /// Makes it the queue of `node`, from when its daemon next starts.
    pub fn serve(&self, node: &Node) -> Result<()> {
        node.ok(&["config", "set", "queue", &format!("redis://{}", self.address)]).map(drop)
    }

    /// Kills it, which loses all that it holds.
    pub fn kill(&mut self) -> Result<()> {
        let Some(mut server) = self.server.take() else { return Ok(()) };
        Ok(server.kill().and_then(|()| server.wait()).map(drop)?)
    }

    /// Starts it again, empty, at the same address.
    pub fn restart(&mut self) -> Result<()> {
        self.kill()?;
        let mut server = Command::new("redis-server");
        server.args(["--bind", "127.0.0.1", "--save", ""]).args(&self.options);
        let server = server.current_dir(&self.folder).stdout(Stdio::null()).spawn();
        let missing = |cause| Error::Unexpected(format!("can't run redis-server: {cause}"));
        self.server = Some(server.map_err(missing)?);
        wait_until("Redis listens", || Ok(TcpStream::connect(self.address).ok().map(drop)))
    }

    /// Sends one command, and gives the reply as it comes over the wire.
    pub fn command(&self, line: &str) -> Result<String> {
        let mut stream = TcpStream::connect(self.address)?;
        write!(stream, "{line}\r\nECHO the-end\r\n")?;
        let lines = BufReader::new(stream).lines().map_while(Result::ok);
        let mut reply = Vec::from_iter(lines.take_while(|it| it != "the-end"));
        reply.pop();
        Ok(reply.join("\n"))
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        // Nobody is left to tell if this fails.
        let _ = self.kill();
    }
}
