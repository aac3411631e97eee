//! Enrolling and removing workers. That goes over the mesh, so it needs no Redis.

use std::{net::TcpListener, process::Stdio};

use anyhow::Result;
use api::{
    trust::Invited,
    workers::{Worker, WorkerStatus},
};
use testnet::{Node, wait_until};

use crate::{
    nginx::Running,
    world::{BACKUPS, HOW_TO_RESTORE, World, assert_has, refusal},
};

/// A front node whose queue hangs up on everyone.
pub(crate) fn front(world: &World) -> Result<Node> {
    let (node, queue) = (world.node("front")?, TcpListener::bind("127.0.0.1:0")?);
    node.ok(&["config", "set", "queue", &format!("redis://{}", queue.local_addr()?)])?;
    std::thread::spawn(move || queue.incoming().for_each(drop));
    node.ok(&["start"])?;
    Ok(node)
}

fn invite(front: &Node, name: &str) -> Result<String> {
    Ok(front.json::<Invited>(&["worker", "invite", name])?.invite)
}

fn audit(node: &Node) -> Result<String> {
    Ok(node.ok(&["audit", "list"])?.stdout)
}

#[test]
fn an_invite_enrols_one_worker_once_and_both_sides_can_end_that() -> Result<()> {
    let world = World::new()?;
    let (front, one, two) = (front(&world)?, world.node("one")?, world.node("two")?);
    let first = invite(&front, "one")?;
    assert_has(&one.ok(&["worker", "join", &first])?.stdout, "works for front, as one");
    let listed = front.wait_for_worker(&one, WorkerStatus::NotReady)?;
    assert_eq!(listed.id, one.status()?.id);
    one.wait_for_finding("front node front", "gives this node no tasks")?;
    assert_has(&front.ok(&["status"])?.stdout, "1, 0 ready");
    assert_eq!((front.status()?.friends, one.status()?.friends), (0, 0));
    assert_has(&refusal(&front, &["worker", "invite", "one"])?, "is named one already");

    let (withdrawn, friends) = (invite(&front, "two")?, front.ok(&["trust", "invite"])?.stdout);
    assert_has(&refusal(&two, &["worker", "join", &first])?, "does not accept");
    assert_has(&refusal(&two, &["trust", "add", "front", &withdrawn])?, "does not accept");
    front.ok(&["worker", "remove", "two"])?;
    for invite in [&withdrawn, &friends] {
        assert_has(&refusal(&two, &["worker", "join", invite])?, "does not accept");
    }

    two.ok(&["worker", "join", &invite(&front, "two")?])?;
    two.ok(&["worker", "leave"])?;
    front.wait_for_worker(&two, WorkerStatus::Offline)?;
    front.ok(&["worker", "remove", "one"])?;
    wait_until("it knows", || Ok(one.status()?.front.is_none().then_some(())))?;
    assert_eq!(front.json::<Vec<Worker>>(&["worker", "list"])?.len(), 1);
    for event in ["worker.invited", "worker.enrolled", "worker.removed"] {
        assert_has(&audit(&front)?, event);
    }
    for event in ["worker.joined", "worker.left"] {
        assert_has(&audit(&two)?, event);
    }
    Ok(())
}

#[test]
fn a_worker_in_the_foreground_joins_once_and_needs_no_invite_after() -> Result<()> {
    let world = World::new()?;
    let (front, worker) = (front(&world)?, world.node("worker")?);
    assert_has(&refusal(&worker, &["worker"])?, "nobody's worker yet");
    assert_has(&refusal(&worker, &["worker", "--join", "nonsense"])?, "not an invite");
    let invite = invite(&front, "worker")?;
    for args in [&["worker", "--join", &invite][..], &["worker", "--join", &invite], &["worker"]] {
        let mut command = worker.command(args);
        let running = Running(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        front.wait_for_worker(&worker, WorkerStatus::NotReady)?;
        drop(running);
        front.wait_for_worker(&worker, WorkerStatus::Offline)?;
    }
    Ok(())
}

#[test]
fn a_task_says_why_it_waits_and_with_no_daemon_it_runs_here() -> Result<()> {
    let world = World::new()?;
    let front = front(&world)?;
    world.bundle("ops", "1.0.0", BACKUPS)?;
    front.ok(&["add", "ops"])?;
    let id = crate::agent::post(&front, serde_json::json!({"title": HOW_TO_RESTORE}))?;
    wait_until("it says why", || {
        Ok(front
            .ok(&["task", "show", &id])?
            .stdout
            .contains("the queue does not answer")
            .then_some(()))
    })?;
    front.run(&["ask", "the tides of Zanzibar"])?.exited(5)?;
    front.ok(&["stop"])?;
    assert_has(&front.ok(&["task", "retry", &id])?.stdout, "pgrestore");
    Ok(())
}

#[test]
fn the_queue_is_a_url_with_no_secret_in_it_and_is_read_at_the_start() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("front")?;
    assert_has(&refusal(&node, &["worker", "invite", "one"])?, "config set queue");
    for wrong in
        ["redis://:hunter2@localhost", "{url: 'redis://localhost', password: hunter2}", "localhost"]
    {
        assert!(!refusal(&node, &["config", "set", "queue", wrong])?.contains("hunter2"));
    }
    let set = node.ok(&["config", "set", "queue", "redis://queue.invalid"])?;
    assert_has(&set.stderr, "when the daemon next starts");
    assert_has(&refusal(&node, &["worker", "invite", "one"])?, "started before `queue` was set");

    world.write("front/config.yaml", "queue: redis://:hunter2@queue.invalid\n")?;
    let fault = refusal(&node, &["status"])?;
    assert!(fault.contains("holds no password") && !fault.contains("hunter2"), "{fault}");
    Ok(())
}
