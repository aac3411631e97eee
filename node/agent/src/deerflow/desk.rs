//! How a call from DeerFlow finds its task: by a pass that is good for one run, and for nothing else.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use models::chat::Call;
use protocol::Digest;
use secrets::Scanner;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

/// Calls that may wait for their turn. Further ones wait to be let in.
const WAITING: usize = 16;

/// The node's one tool. DeerFlow lists tools once for all runs, so it can't be a task's own.
#[derive(Debug)]
pub struct Use(pub Value);

impl Use {
    /// The route of the MCP server that has it.
    pub const PATH: &str = "/mcp/task";
    pub const NAME: &str = "use";
    pub const DESCRIPTION: &str = "Calls one of the tools that your task lists under <tools>.";

    /// The JSON Schema of its arguments.
    pub fn schema() -> Value {
        let properties = json!({
            "tool": {"type": "string", "description": "Its name."},
            "arguments": {"type": "object", "description": "As its schema says.", "additionalProperties": true},
        });
        json!({"type": "object", "properties": properties, "required": ["tool", "arguments"]})
    }

    /// The call that it stands for, redacted, and spelled the same wherever it was read from.
    pub(super) fn call(&self, secrets: &Scanner) -> Call {
        let mut arguments = self.0["arguments"].clone();
        arguments.sort_all_objects();
        let arguments = match arguments {
            Value::Null => String::new(),
            // Some models write JSON into a string.
            Value::String(text) => text,
            given => given.to_string(),
        };
        let tool = secrets.redact(self.0["tool"].as_str().unwrap_or_default()).into();
        Call { id: String::new(), tool, arguments: secrets.redact(&arguments).into() }
    }
}

/// A call, and the way back for its result.
pub(super) type Visit = (Use, oneshot::Sender<String>);

/// The runs that take calls now, by the hashes of their passes. No pass outlives the process.
#[derive(Debug, Clone)]
pub struct Desks {
    open: Arc<Mutex<HashMap<Digest, mpsc::Sender<Visit>>>>,
    new_pass: fn() -> String,
}

/// Takes the calls of one run. Dropping it makes the pass useless.
pub(super) struct Desk {
    pub pass: String,
    pub visits: mpsc::Receiver<Visit>,
    desks: Desks,
}

impl Desks {
    /// `new_pass` makes a secret that nobody can guess.
    pub fn new(new_pass: fn() -> String) -> Self {
        Self { open: Arc::default(), new_pass }
    }

    /// Whether `pass` is that of a run which is under way.
    pub fn admits(&self, pass: &str) -> bool {
        self.lock().contains_key(&Digest::of(pass.as_bytes()))
    }

    /// The result of `call`. None if the pass is no run's, or its run stops first.
    pub async fn call(&self, pass: &str, call: Use) -> Option<String> {
        let desk = self.lock().get(&Digest::of(pass.as_bytes()))?.clone();
        let (reply, result) = oneshot::channel();
        desk.send((call, reply)).await.ok()?;
        result.await.ok()
    }

    pub(super) fn open(&self) -> Desk {
        let (pass, (sender, visits)) = ((self.new_pass)(), mpsc::channel(WAITING));
        self.lock().insert(Digest::of(pass.as_bytes()), sender);
        Desk { pass, visits, desks: self.clone() }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Digest, mpsc::Sender<Visit>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.desks.lock().remove(&Digest::of(self.pass.as_bytes()));
    }
}
