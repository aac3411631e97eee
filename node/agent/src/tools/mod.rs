//! What a task can do. A tool only acts: permission, the gate and the receipt are the caller's.

mod exec;
mod files;
mod jobs;
mod knowledge;
pub mod outside;
mod place;
mod sessions;
mod toolbox;

use std::{borrow::Cow, path::PathBuf};

use async_trait::async_trait;
use sandbox::Exit;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::toolbox::{Connections, Means, lack};
pub(crate) use self::{
    exec::EXEC,
    jobs::PROCESS,
    place::Place,
    sessions::{SPAWN, Spawn},
    toolbox::{Offered, Toolbox},
};

/// A tool of one task. Dropping it ends whatever it has started.
#[async_trait]
pub(crate) trait Tool: Send + Sync {
    /// How the model is told of it.
    fn offer(&self) -> models::chat::Tool;

    /// What a call would do, for the gate to judge. An error refuses it outright, and tells the model why.
    fn effect(&self, arguments: &Value) -> Result<Effect, String>;

    /// Does it. The text, or the error, is redacted and cut to size before the model sees it.
    async fn call(&self, arguments: &Value) -> Result<String, String>;

    /// The same, for the receipt. A command has more to say than its text.
    async fn output(&self, arguments: &Value) -> Result<Output, String> {
        self.call(arguments).await.map(Output::from)
    }
}

/// What a call would do. Each text says it in a line that a reviewer can act on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It changes nothing that outlasts the task.
    Looks,
    /// Likewise, and what it gives back was written by strangers.
    ReadsOutside,
    /// Likewise, from this URL.
    Fetches(String),
    Reads(PathBuf),
    /// It `replaces` a whole file, or changes a part that it names.
    Writes {
        path: PathBuf,
        replaces: bool,
    },
    /// It hands this to a shell.
    Runs(String),
    /// It sends, posts or changes something outside this machine.
    Sends(String),
    /// It loses data that is not the task's own.
    Destroys(String),
}

impl Effect {
    pub(crate) fn can_be_repeated(&self) -> bool {
        matches!(self, Self::Looks | Self::ReadsOutside | Self::Fetches(_) | Self::Reads(_))
    }
}

/// What a call gave. Any tool that has done its work counts as a command that exited with 0.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Output {
    pub exit: Option<Exit>,
    pub stdout: String,
    pub stderr: String,
    pub truncated: bool,
}

impl Output {
    pub(crate) fn failure(why: String) -> Self {
        Self { exit: None, stdout: String::new(), stderr: why, truncated: false }
    }
}

impl From<String> for Output {
    fn from(stdout: String) -> Self {
        Self { exit: Some(Exit::Code(0)), stdout, stderr: String::new(), truncated: false }
    }
}

/// Offers a tool whose arguments are an `A`. The comments on `A` are what the model reads.
fn offer<A: JsonSchema>(name: &str) -> models::chat::Tool {
    let settings =
        SchemaSettings::draft07().with(|it| (it.meta_schema, it.inline_subschemas) = (None, true));
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    schema.remove("title");
    let description = schema.remove("description").unwrap_or_default();
    let description = description.as_str().unwrap_or_default().replace('\n', " ");
    models::chat::Tool { name: name.into(), description, schema: schema.into() }
}

/// Many models give `null` for an argument that they mean to leave out.
pub(crate) fn parse<A: DeserializeOwned>(arguments: &Value) -> Result<A, String> {
    let mut arguments = arguments.clone();
    if let Some(named) = arguments.as_object_mut() {
        named.retain(|_, value| !value.is_null());
    }
    serde_path_to_error::deserialize(arguments)
        .map_err(|cause| format!("the arguments are wrong: {cause}"))
}

/// What a model said earlier is no evidence for what it says now. Passages count by themselves.
pub(crate) fn gives_evidence(tool: &str) -> bool {
    ![knowledge::SEARCH, sessions::HISTORY].contains(&tool)
}

/// `text` without its middle, if it has more than `most` bytes.
pub(crate) fn head_and_tail(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    let (end, start) =
        (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{}\n[{} bytes are left out here]\n{}", &text[..end], start - end, &text[start..])
        .into()
}
