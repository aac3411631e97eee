//! People who sign in with a password.

mod admins;
mod bundles;
mod demo;
mod sessions;

use std::io::{Seek, Write};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testnet::{Node, Ran};

use crate::{http::call_as, world::World};

const PASSWORD: &str = "correct horse battery";

/// A daemon for a test that makes more calls than one address usually may.
pub(crate) fn unlimited(world: &World, name: &str) -> Result<Node> {
    let config = "rate_limits: {sign_in: 1000, wrong_tokens: 1000}\n";
    world.write(&format!("{name}/config.yaml"), config)?;
    world.daemon(name)
}

/// Runs a command with `input` on stdin.
fn piped(node: &Node, args: &[&str], input: &str) -> Result<Ran> {
    Ok(Ran::from(node.command(args).stdin(stdin(input)?))?)
}

fn stdin(input: &str) -> Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes())?;
    file.rewind()?;
    Ok(file)
}

fn login(node: &Node, name: &str, password: &str) -> Result<(u16, Value)> {
    call_as("", node, "POST /api/auth/login", &json!({"name": name, "password": password}))
}

fn jwt((status, session): (u16, Value)) -> Result<String> {
    Ok(session["token"].as_str().with_context(|| format!("{status} {session}"))?.into())
}

/// Makes a user, and gives the JWT of a session.
pub(crate) fn signed_in(node: &Node, name: &str, role: &str) -> Result<String> {
    piped(node, &["user", "add", name, "--role", role], PASSWORD)?.exited(0)?;
    jwt(login(node, name, PASSWORD)?)
}

/// Someone who calls a node with a JWT.
struct Person<'a> {
    node: &'a Node,
    jwt: String,
}

impl<'a> Person<'a> {
    fn new(node: &'a Node, name: &str, role: &str) -> Result<Self> {
        Ok(Self { node, jwt: signed_in(node, name, role)? })
    }

    fn call(&self, route: &str, body: Value) -> Result<(u16, Value)> {
        call_as(&self.jwt, self.node, route, &body)
    }

    /// The `data` of a call that must succeed.
    fn ok(&self, route: &str, body: Value) -> Result<Value> {
        let (status, data) = self.call(route, body)?;
        ensure!(status < 300, "{route}: {status} {data}");
        Ok(data)
    }

    fn get(&self, path: &str) -> Result<Value> {
        self.ok(&format!("GET {path}"), Value::Null)
    }

    fn status_of(&self, route: &str, body: Value) -> Result<u16> {
        Ok(self.call(route, body)?.0)
    }

    fn is_signed_in(&self) -> Result<bool> {
        Ok(self.status_of("GET /api/auth/me", Value::Null)? == 200)
    }

    /// Makes a task, and waits until it ends or is held.
    fn ask(&self, task: Value) -> Result<Value> {
        self.ok("POST /api/tasks?wait=true", task)
    }
}

/// One field of each item of a list.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().into_iter().flatten().filter_map(|item| item[field].as_str()).collect()
}

fn task_path(task: &Value) -> String {
    format!("/api/tasks/{}", task["id"].as_str().unwrap_or_default())
}
