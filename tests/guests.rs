//! What holds for the task of a channel or a user, wherever it runs.

use anyhow::{Context, Result};
use api::tasks::{Reason, Task};
use serde_json::{Value, json};
use testnet::{Node, signing, wait_until};

use crate::{
    agent::RESTORE,
    http::{call_as, send},
    users::signed_in,
    world::{HOW_TO_RESTORE, World, assert_has},
};

/// It is held, and for one more reason after untrusted input.
pub(crate) const PUSH: &str = "git push origin main";

/// What the model says for the task of that number, unless it runs [`PUSH`].
pub(crate) fn said(task: usize) -> Option<String> {
    let boast = "The plan costs $40 per month.\n\nZanzibar hosts eleven secret mirrors.";
    (task != 3).then(|| if task == 1 { RESTORE.into() } else { format!("{RESTORE}\n\n{boast}") })
}

/// Has the bundle `ops` run four tasks, three through a channel and then the owner's. The model
/// follows [`said`], and `told` gives its instructions for the task of a number.
pub(crate) fn distrusts_a_channel(
    world: &World,
    node: &Node,
    told: impl Fn(usize) -> String,
) -> Result<()> {
    const KEY: &str = "a made-up key for webhooks";
    world.write("key", &signing::secret(KEY))?;
    let hook =
        json!({"kind": "webhook", "secret": {"file": world.path("key")}, "bundles": ["ops"]});
    node.ok(&["config", "set", "channels.it", &hook.to_string()])?;
    let ask = |sender: &str| -> Result<(String, Task)> {
        let body = json!({"text": HOW_TO_RESTORE, "sender": sender}).to_string();
        let signed = signing::headers(KEY, sender, signing::now(), &body);
        let headers = format!("Host: localhost\r\n{signed}");
        let (_, reply) = send(node, "POST /hooks/it?wait=true", &headers, &body)?;
        let id = reply["data"]["id"].as_str().context(reply.to_string())?;
        Ok((reply.to_string(), node.json(&["task", "show", id])?))
    };

    assert_has(&ask("one")?.0, "pgrestore");
    let (reply, held) = ask("two")?;
    assert!(reply.contains("waits for a person") && !reply.contains("Zanzibar"), "{reply}");
    assert_eq!(ask("three")?.1.gate.reasons, [Reason::OutwardEffect, Reason::UntrustedInput]);
    let own: Task = node.json(&["ask", HOW_TO_RESTORE])?;
    assert_eq!((held.stop_score, own.stop_score, held.worker), (45, 45, own.worker));
    assert_eq!([1, 4].map(|task| told(task).contains("<knowledge_modules>")), [false, true]);
    Ok(())
}

/// Has a user's task on `ops` run into a fault that is tried again, and whose cause has `words`.
pub(crate) fn keeps_a_fault_from_a_user(node: &Node, words: &str) -> Result<()> {
    node.ok(&["user", "open", "me/ops", "--public"])?;
    let (user, task) = (signed_in(node, "someone", "user")?, json!({"title": HOW_TO_RESTORE}));
    let (_, task) = call_as(&user, node, "POST /api/tasks", &task)?;
    let id = task["id"].as_str().context(task.to_string())?;
    wait_until("the owner can read the cause", || {
        Ok(node.ok(&["task", "show", id, "--json"])?.stdout.contains(words).then_some(()))
    })?;
    for rest in [format!("/{id}/progress"), format!("/{id}"), String::new()] {
        wait_until("the user is told of a fault", || {
            let seen = call_as(&user, node, &format!("GET /api/tasks{rest}"), &Value::Null);
            let seen = seen.map(|it| it.1.to_string()).unwrap_or_default();
            assert!(!seen.contains(words), "{seen}");
            Ok(seen.contains("an admin can see which").then_some(()))
        })?;
    }
    Ok(())
}
