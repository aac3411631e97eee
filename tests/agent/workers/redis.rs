//! Redis knows nothing, and may lose all that it has.

use std::process::Command;

use anyhow::{Context, Result};
use api::{tasks::Outcome, workers::WorkerStatus};
use serde_json::json;
use testnet::{Ran, Redis, Reply, wait_until};

use super::{Fleet, Latch};
use crate::{
    agent::settled,
    world::{BACKUPS, HOW_TO_RESTORE, World, assert_has, files_with, refusal},
};

fn shared_stream(fleet: &Fleet) -> Result<String> {
    Ok(format!("bundlefabric:{{{}}}:any", fleet.front.status()?.id))
}

fn has_tickets(redis: &Redis, stream: &str, count: usize) -> Result<()> {
    Ok(wait_until(&format!("Redis has {count} tickets"), || {
        Ok((redis.command(&format!("XLEN {stream}"))? == format!(":{count}")).then_some(()))
    })?)
}

#[test]
#[ignore = "needs redis-server on the PATH"]
fn it_holds_a_blank_ticket_for_each_task_whatever_is_lost_or_added() -> Result<()> {
    let mut fleet = Fleet::start(1, |_| Reply::text("Done."))?;
    fleet.workers[0].ok(&["stop"])?;
    let ids = [fleet.ask("Zanzibar")?, fleet.ask("Zanzibar again")?];
    fleet.told(&ids[0], "the task waits, because no worker is connected")?;
    assert_has(&fleet.front.ok(&["task", "show", &ids[1]])?.stdout, "no worker is connected");
    assert_has(&fleet.front.ok(&["status"])?.stderr, "no worker is ready");

    let (stream, redis) = (shared_stream(&fleet)?, fleet.redis()?);
    has_tickets(redis, &stream, 2)?;
    let all = redis.command("KEYS *")? + &redis.command(&format!("XRANGE {stream} - +"))?;
    assert!(all.contains("ticket") && !all.contains("Zanzibar") && !all.contains(&ids[0]), "{all}");
    for mishap in ["FLUSHALL".into(), format!("XADD {stream} * ticket 1"), format!("DEL {stream}")]
    {
        redis.command(&mishap)?;
        has_tickets(redis, &stream, 2)?;
    }
    // As a worker would that dies before it shows them.
    assert_has(
        &redis.command(&format!("XREADGROUP GROUP workers gone STREAMS {stream} >"))?,
        "ticket",
    );

    fleet.workers[0].ok(&["start"])?;
    for id in ids {
        assert_eq!(settled(&fleet.front, &id)?.outcome, Some(Outcome::Answered));
    }
    fleet.redis()?.command(&format!("XADD {stream} * ticket 1"))?;
    has_tickets(fleet.redis()?, &stream, 0)?;
    assert_eq!(fleet.model.asked().len(), 2);
    Ok(())
}

#[test]
#[ignore = "needs redis-server on the PATH"]
fn while_it_is_down_runs_go_on_and_new_tasks_wait() -> Result<()> {
    let latch = Latch::default();
    let mut fleet = Fleet::start(1, latch.script())?;
    let running = fleet.ask("before")?;
    fleet.asked(1)?;
    fleet.redis()?.kill()?;
    latch.open();
    assert_eq!(settled(&fleet.front, &running)?.outcome, Some(Outcome::Answered));

    let waiting = fleet.ask("meanwhile")?;
    fleet.told(&waiting, "the queue does not answer")?;
    fleet.front.wait_for_finding("queue", "does not answer")?;
    fleet.redis()?.restart()?;
    assert_eq!(settled(&fleet.front, &waiting)?.outcome, Some(Outcome::Answered));
    assert_eq!(fleet.audited("task.handed")?.len(), 2);
    Ok(())
}

#[test]
#[ignore = "needs redis-server on the PATH"]
fn it_is_reached_over_tls_with_a_password_that_no_worker_stores() -> Result<()> {
    const PASSWORD: &str = "plumbago-wombat-7731";
    const CERTIFICATE: &str = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=queue \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout key.pem -out cert.pem";
    let world = World::new()?;
    Ran::from(Command::new("openssl").args(CERTIFICATE.split(' ')).current_dir(world.path("")))?
        .exited(0)?;
    let [cert, key] = ["cert.pem", "key.pem"].map(|it| world.path(it).display().to_string());
    let redis = Redis::start_with(|port| {
        let tls =
            format!("--port 0 --tls-port {port} --tls-auth-clients no --requirepass {PASSWORD}");
        let files = ["--tls-cert-file", &cert, "--tls-key-file", &key];
        tls.split(' ').chain(files).map(Into::into).collect()
    })?;
    let (front, worker) = (world.node("front")?, world.node("worker")?);
    world.bundle("ops", "1.0.0", BACKUPS)?;
    front.ok(&["add", "ops"])?;
    world.write("password", "not-the-right-one")?;
    let queue =
        json!({"url": format!("rediss://{}", redis.address), "password": {"file": "../password"}});
    front.ok(&["config", "set", "queue", &queue.to_string()])?;
    assert_has(&front.run(&["doctor"])?.stdout, "certificate");

    for node in [&front, &worker] {
        Ran::from(node.command(&["start"]).env("SSL_CERT_FILE", &cert))?.exited(0)?;
    }
    assert_has(&front.run(&["doctor"])?.stdout, "refuses the password");
    world.write("password", PASSWORD)?;
    front.enrol(&worker)?;
    assert_has(&front.ok(&["ask", HOW_TO_RESTORE])?.stdout, "pgrestore");
    assert_has(&front.ok(&["audit", "list"])?.stdout, "to worker");
    for node in [&front, &worker] {
        assert_eq!(files_with(&node.home(), PASSWORD)?, crate::world::NOWHERE);
    }
    Ok(())
}

#[test]
#[ignore = "needs redis-server on the PATH"]
fn a_worker_runs_a_friends_bundle_and_neither_lists_nor_serves_it() -> Result<()> {
    let fleet = Fleet::start(1, |_| Reply::text("Done."))?;
    let (studio, worker) = (fleet.world.daemon("studio")?, &fleet.workers[0]);
    studio.befriend(&fleet.front)?;
    fleet.world.workflow(&["cat \"$BUNDLE/rag/note.md\""])?;
    fleet.world.write("job/rag/note.md", "Only for friends.")?;
    studio.ok(&["publish", "job"])?;
    fleet.front.ok(&["fetch", "studio/job", "--yes"])?;
    let run = ["ask", "do it", "--bundle", "job", "--workflow", "run"];
    assert_has(&fleet.front.ok(&run)?.stdout, "Only for friends.");
    assert!(
        !files_with(&worker.home(), "Only for friends.")?.is_empty() && worker.list()?.is_empty()
    );

    // A member of the audience, whose only connected friend is the worker.
    let colleague = fleet.world.daemon("colleague")?;
    studio.befriend(&colleague)?;
    worker.befriend(&colleague)?;
    colleague.wait_for_bundle("job", api::bundles::State::Announced)?;
    studio.ok(&["stop"])?;
    assert_has(&refusal(&colleague, &["fetch", "studio/job", "--yes"])?, "passes it on");

    worker.ok(&["gc"])?;
    assert_eq!(
        files_with(&worker.home().join("data/blobs/checkouts"), "Only for friends.")
            .unwrap_or_default(),
        crate::world::NOWHERE
    );
    assert_has(&fleet.front.ok(&run)?.stdout, "Only for friends.");
    Ok(())
}

#[test]
#[ignore = "needs redis-server on the PATH"]
fn a_worker_without_a_model_takes_no_task_of_a_node_that_has_one() -> Result<()> {
    let fleet = Fleet::start(1, |_| Reply::text("Done."))?;
    let worker = &fleet.workers[0];
    worker.ok(&["config", "unset", "models"])?;
    let listed = fleet.front.wait_for_worker(worker, WorkerStatus::NotReady)?;
    assert_has(&listed.trouble.context("it says why")?, "it has no model");
    let id = fleet.ask("anything")?;
    fleet.told(&id, "no worker is ready")?;

    fleet.model.serve(worker)?;
    assert_eq!(settled(&fleet.front, &id)?.answer.as_deref(), Some("Done."));
    Ok(())
}
