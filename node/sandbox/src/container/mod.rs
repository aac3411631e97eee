//! A container for each job, run by Docker or Podman.
//!
//! It has no network. Its first process, `init.pl`, listens on the container's own loopback and
//! passes connections to the proxy through a socket file.

mod arguments;
mod control;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::process::Stdio;
use std::{fmt, io};

use tokio::process::{Child, Command};

use self::control::Control;
use crate::SandboxError;
use crate::backend::{Backend, Ending, Launch, exit_of};

/// Its input closes when the job ends or the node dies, however it dies.
const REMOVER: &str = r#"read -r line; exec "$0" rm --force --volumes "$1""#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Engine {
    Docker,
    Podman,
}

#[derive(Debug)]
pub(crate) struct Container {
    engine: Engine,
    program: PathBuf,
    image: String,
}

impl Container {
    pub(crate) fn new(engine: Engine, image: &str) -> Self {
        let program = match engine {
            Engine::Docker => "docker",
            Engine::Podman => "podman",
        };
        Self { engine, program: program.into(), image: image.into() }
    }

    /// A container is no child of the engine's client, and would outlive it.
    fn start_remover(&self, name: &str) -> io::Result<Child> {
        let mut remover = Command::new("/bin/sh");
        remover.args(["-c", REMOVER]).arg(&self.program).arg(name).process_group(0);
        remover.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    }
}

impl Backend for Container {
    fn spawn(&self, launch: Launch<'_>) -> Result<Ending, SandboxError> {
        let control = Control::new(launch.proxy).map_err(SandboxError::Start)?;
        let variables = arguments::variables(launch.job, launch.proxy.is_some());
        let arguments = arguments::run(self, &launch, &control, &variables)?;
        let mut remover = self.start_remover(&control.name()).map_err(SandboxError::Start)?;
        let mut client = launch.command(&self.program);
        // When memory runs out, Podman's monitor leaves a file `oom` in the working folder.
        let client = client.args(arguments).envs(variables).current_dir(control.path()).spawn();
        let mut client = client.map_err(|cause| SandboxError::Unusable {
            backend: self.to_string(),
            cause: format!("`{}` does not start: {cause}", self.program.display()),
        })?;
        Ok(Box::pin(async move {
            let status = client.wait().await?;
            // Waiting closes its input.
            remover.wait().await?;
            control.ending()?.map_or_else(|| exit_of(status), Ok)
        }))
    }
}

impl fmt::Display for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} with the image {}", self.engine, self.image)
    }
}
