//! Whole tasks with a real model server, and with a real browser.

use anyhow::{Context, Result};
use api::tasks::{Reason, Status, Task};
use serde_json::{Value, json};
use testnet::Reply;

use super::{approve, node_with, results};
use crate::{
    sites::server::Server,
    world::{World, assert_has},
};

#[test]
#[ignore = "needs Ollama; run it through .ci/ollama"]
fn a_model_in_ollama_calls_a_tool_and_answers() -> Result<()> {
    let variable = |name| std::env::var(name).context("run this through .ci/ollama");
    let (world, host, model) =
        (World::new()?, variable("OLLAMA_HOST")?, variable("OLLAMA_CHAT_MODEL")?);
    let node = world.node("solo")?;
    world.bundle("ops", "1.0.0", "# Backups\n\nThe backup port is 7411.\n")?;
    node.ok(&["add", "ops"])?;
    node.add_model(&format!("{{provider: ollama, model: {model}, base_url: 'http://{host}', context_window: 4096, max_output: 60}}"))?;

    let task: Task =
        node.json(&["ask", "Search the knowledge for the backup port.", "--bundle", "ops"])?;
    let transcript = node.ok(&["task", "transcript", &task.id])?.stdout;
    let lines = transcript.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let receipt =
        lines.iter().find(|it| it["type"] == "receipt" && it["tool"] == "search_knowledge");
    assert_has(receipt.and_then(|it| it["stdout"].as_str()).context(transcript.clone())?, "7411");
    assert!(
        task.status == Status::Completed && task.usage.steps >= 2 && task.usage.output_tokens > 0,
        "{transcript}"
    );
    Ok(())
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_fills_in_a_form_and_sends_it_only_once_that_is_approved() -> Result<()> {
    let (world, site) = (World::new()?, Server::start()?);
    site.html("/", "<form method=post action=/order><label>Name <input name=n></label><button>Buy</button></form>");
    site.html("/order", "<h1>Thank you</h1>");
    let url = site.url("/");
    let (node, model) = node_with(&world, &[], move |asked| {
        let line = |words| asked.last().lines().find(|it| it.contains(words));
        let reference = |words| line(words).and_then(|it| it.split(['[', ']']).nth(1));
        Reply::call(
            "browser_control",
            match asked.results().len() {
                0 => json!({"action": "navigate", "url": url}),
                1 => json!({"action": "type", "ref": reference("textbox"), "text": "Ada"}),
                2 => json!({"action": "click", "ref": reference("button")}),
                _ => return Reply::text("Done."),
            },
        )
    })?;
    world.write("ops/tools/tools.yaml", "tools: [{id: browser_control, hosts: [127.0.0.1]}]")?;
    node.ok(&["add", "ops"])?;
    node.ok(&[
        "config",
        "set",
        "tools.private_hosts",
        &json!([site.url("").trim_start_matches("http://")]).to_string(),
    ])?;
    node.ok(&["start"])?;

    let held: Task = node.json_exiting(4, &["ask", "order tea", "--bundle", "ops"])?;
    assert_eq!(
        held.gate.reasons,
        [Reason::DestructiveAction, Reason::OutwardEffect, Reason::UntrustedInput]
    );
    assert_has(&held.gate.findings[0].text, "click the button \"Buy\"");
    assert!(!site.requests().contains(&"200 /order".into()));
    assert_eq!(approve(&node, &held)?.status, Status::Completed);
    assert!(site.requests().contains(&"200 /order".into()));
    assert_has(&results(&model)[2], "Thank you");
    Ok(())
}
