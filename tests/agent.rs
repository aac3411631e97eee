//! Bundles that are run with a model. A script stands in for it.

mod conversations;
mod factory;
mod holds;
mod memory;
mod queue;
mod real;
mod thinking;
mod tools;
pub(crate) mod workers;

use anyhow::{Context, Result};
use api::tasks::Task;
use serde_json::{Value, json};
use testnet::{Asked, Model, Node, Reply};

use crate::{
    http::call,
    world::{BACKUPS, World},
};

/// An answer that [`BACKUPS`] supports.
pub(crate) const RESTORE: &str =
    "Stop the database, then restore the newest snapshot with `pgrestore` [1].";
pub(crate) const ASK: &[&str] = &["ask", "tidy up", "--bundle", "ops", "--dir", "work", "--write"];

/// A node with the bundle `ops`, which declares `tools`, and a model that follows `script`.
fn node_with(
    world: &World,
    tools: &[&str],
    script: impl Fn(&Asked) -> Reply + Send + Sync + 'static,
) -> Result<(Node, Model)> {
    let (node, model) = (world.node("solo")?, Model::start(script)?);
    world.bundle("ops", "1.0.0", BACKUPS)?;
    let tools = Vec::from_iter(tools.iter().map(|id| json!({"id": id})));
    world.write("ops/tools/tools.yaml", &json!({"tools": tools}).to_string())?;
    std::fs::create_dir_all(world.path("work"))?;
    node.ok(&["add", "ops"])?;
    model.serve(&node)?;
    Ok((node, model))
}

/// A script that makes `calls` one after another, and then says that it is done.
fn calling<const N: usize>(
    calls: [(&'static str, Value); N],
) -> impl Fn(&Asked) -> Reply + Send + Sync {
    move |asked| match calls.get(asked.results().len()) {
        Some((tool, arguments)) => Reply::call(tool, arguments.clone()),
        None => Reply::text("Done."),
    }
}

fn exec(command: &str) -> (&'static str, Value) {
    ("exec", json!({"command": command}))
}

/// The results of its calls, as the model last saw them.
fn results(model: &Model) -> Vec<String> {
    let last = model.asked().pop().unwrap_or_default();
    last.results().into_iter().map(String::from).collect()
}

/// The last thing that a user said, without the passages before it.
fn intent(asked: &Asked) -> &str {
    let said = asked.messages.iter().rfind(|it| it.role == "user").map_or("", |it| &it.text);
    said.rsplit(">\n\n").next().unwrap_or(said)
}

/// Makes a task through the API, and gives its id.
pub(crate) fn post(node: &Node, task: Value) -> Result<String> {
    let (_, created) = call(node, "POST /api/tasks", &task)?;
    Ok(created["data"]["id"].as_str().with_context(|| created.to_string())?.into())
}

pub(crate) fn settled(node: &Node, id: &str) -> Result<Task> {
    let (_, mut reply) = call(node, &format!("GET /api/tasks/{id}?wait=true"), &Value::Null)?;
    Ok(serde_json::from_value(reply["data"].take())?)
}

pub(crate) fn approve(node: &Node, task: &Task) -> Result<Task> {
    let hold = task.gate.hold.as_deref().context("the task is held")?;
    Ok(node.json(&["gate", "approve", hold, "--reason", "it is fine"])?)
}
