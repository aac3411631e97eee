//! One run in the mock gateway. A script stands in for its model, and sends a real run's events.

use std::{
    cell::Cell,
    io::{Read, Write},
    net::TcpStream,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::gateway::Gateway;

pub(super) struct Run {
    gateway: Gateway,
    thread: String,
    /// From 1, of all runs.
    pub number: usize,
    request: Value,
    ids: Cell<u32>,
}

impl Run {
    pub(super) fn new(gateway: Gateway, thread: &str, number: usize, request: Value) -> Self {
        Self { gateway, thread: thread.into(), number, request, ids: 0.into() }
    }

    pub(super) fn play(self, script: &dyn Fn(&Self)) {
        self.event("metadata", &json!({"run_id": "r"}));
        let echo = |it: &Value| {
            let kind = if it["role"] == "user" { "human" } else { "ai" };
            json!({"type": kind, "id": it["id"], "content": it["content"]})
        };
        let input = self.request["input"]["messages"].as_array().into_iter().flatten();
        let input = json!({"messages": Value::from_iter(input.map(echo))});
        self.event("updates", &json!({"ThreadDataMiddleware.before_agent": input, "Title": null}));
        script(&self);
        self.event("end", &Value::Null);
        self.break_off();
    }

    pub(super) fn says(&self, text: &str) {
        self.turn(json!({"content": text}));
    }

    /// Calls one of the task's tools through the node, and gives the result.
    pub(super) fn uses(&self, tool: &str, arguments: Value) -> String {
        self.uses_with(pass(&self.request), tool, arguments)
    }

    pub(super) fn uses_with(&self, pass: &str, tool: &str, arguments: Value) -> String {
        let arguments = json!({"tool": tool, "arguments": arguments});
        let id = self.wishes("bundlefabric_use", &arguments);
        let node = self.gateway.kept().node.clone();
        let result = call_back(&node, pass, &arguments).unwrap_or_else(|it| Err(it.to_string()));
        self.result(&id, "bundlefabric_use", result.as_deref().map_err(String::as_str));
        result.unwrap_or_else(|fault| fault)
    }

    /// Calls a tool that the node never hears of.
    pub(super) fn runs(&self, tool: &str, arguments: &Value, result: Result<&str, &str>) {
        self.result(&self.wishes(tool, arguments), tool, result);
    }

    /// A turn with one call. It gives the call's id.
    pub(super) fn wishes(&self, tool: &str, arguments: &Value) -> String {
        let id = self.id();
        self.turn(
            json!({"content": "", "tool_calls": [{"name": tool, "args": arguments, "id": id}]}),
        );
        id
    }

    /// Each comes twice, as a real one does.
    pub(super) fn turn(&self, mut message: Value) {
        (message["type"], message["id"]) = ("ai".into(), self.id().into());
        message["response_metadata"] = json!({"model_name": "mock"});
        message["usage_metadata"] = json!({"input_tokens": 100, "output_tokens": 10});
        self.keep(&message);
        for node in ["model", "TokenUsageMiddleware.after_model"] {
            self.event("updates", &json!({node: {"messages": [message]}}));
        }
    }

    fn result(&self, call: &str, tool: &str, result: Result<&str, &str>) {
        let (status, text) = result.map_or_else(|it| ("error", it), |it| ("success", it));
        let message = json!({"type": "tool", "id": self.id(), "name": tool, "tool_call_id": call,
            "status": status, "content": [{"type": "text", "text": text}]});
        self.keep(&message);
        self.event("updates", &json!({"tools": {"messages": [message]}}));
    }

    /// Puts a message into the thread's state.
    pub(super) fn keep(&self, message: &Value) {
        let mut kept = self.gateway.kept();
        kept.threads
            .get_mut(&self.thread)
            .into_iter()
            .for_each(|it| it.messages.push(message.clone()));
    }

    pub(super) fn event(&self, name: &str, data: &Value) {
        if let Some(events) =
            self.gateway.kept().threads.get(&self.thread).and_then(|it| it.events.as_ref())
        {
            events.unbounded_send(format!(": heartbeat\n\nevent: {name}\ndata: {data}\n\n")).ok();
        }
    }

    /// Closes the stream, as a restart does.
    pub(super) fn break_off(&self) {
        self.gateway.kept().threads.get_mut(&self.thread).and_then(|it| it.events.take());
    }

    fn id(&self) -> String {
        format!("id{}", self.ids.replace(self.ids.get() + 1))
    }
}

pub(super) fn pass(request: &Value) -> &str {
    request["config"]["context"]["secrets"]["BUNDLEFABRIC_PASS"].as_str().unwrap_or_default()
}

/// The result of the node's tool, or its error.
pub(super) fn call_back(
    node: &str,
    pass: &str,
    arguments: &Value,
) -> Result<Result<String, String>> {
    let params = json!({"name": "use", "arguments": arguments});
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
    let bearer =
        if pass.is_empty() { String::new() } else { format!("Authorization: Bearer {pass}\r\n") };
    let (mut stream, mut reply) =
        (TcpStream::connect(node.trim_start_matches("http://"))?, String::new());
    write!(
        stream,
        "POST /mcp/task HTTP/1.0\r\nHost: localhost\r\n{bearer}Content-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )?;
    stream.read_to_string(&mut reply)?;
    let data =
        reply.lines().rev().find_map(|it| it.strip_prefix("data: ")).context(reply.clone())?;
    let result = &serde_json::from_str::<Value>(data)?["result"];
    let text = result["content"][0]["text"].as_str().context("a result has text")?.into();
    Ok(if result["isError"] == true { Err(text) } else { Ok(text) })
}
