//! A real nginx, which must be on the `PATH`.

use std::{
    net::{SocketAddr, TcpStream},
    process::{Child, Command},
};

use anyhow::Result;
use testnet::wait_until;

use crate::world::World;

/// A process that ends with the test.
pub(crate) struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Nobody is left to tell if this fails.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Runs it in the folder of `world`, with `http` as that block, and returns once it is at `address`.
pub(crate) fn start(world: &World, http: &str, address: SocketAddr) -> Result<Running> {
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let folders = folders.map(|it| format!("{it}_temp_path tmp;")).concat();
    world.write(
        "nginx.conf",
        &format!(
            "daemon off; master_process off; pid pid; events {{}} http {{ {folders} {http} }}"
        ),
    )?;
    let mut nginx = Command::new("nginx");
    nginx.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(world.path(""));
    let nginx = Running(nginx.spawn()?);
    wait_until("nginx listens", || Ok(TcpStream::connect(address).ok()))?;
    Ok(nginx)
}
