//! The API and the dashboard of a node with a long past.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::Path,
    sync::Barrier,
    thread,
    time::Instant,
};

use api::{audit::AuditEntry, tasks::Task};
use serde_json::json;

use super::{
    Samples,
    connection::Connection,
    milliseconds,
    observer::{Observer, peak_megabytes},
};
use crate::{Dice, Node, Program, Result, write_files};

const CLIENTS: usize = 32;
/// For each run, the requests of each client, and the writes.
const REQUESTS: usize = 10;
const QUESTION: &str = "how do I restore a snapshot";
const BACKUPS: &str = "# Backups\n\nSnapshots are taken every night, and kept for thirty days.\n\n\
    ## Restoring\n\nStop the database, then restore the newest snapshot with `pgrestore`.\n";

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    records: u32,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let node = seeded(program, folder, records, samples)?;
    samples.time("starting the daemon", || node.ok(&["start"]))?;
    let observer = Observer::of(&node)?;
    for (what, routes) in reads(&observer, records)? {
        node.check_interrupt()?;
        let times = crowd(&observer, &routes, runs * REQUESTS)?;
        samples.add(&format!("{what}: p95 with {CLIENTS} clients"), "ms", percentile(times, 95));
    }
    super::pages::measure(&node, runs, samples)?;
    writes(&node, &observer, runs * REQUESTS, samples)?;
    samples.add("peak memory", "MB", peak_megabytes(&node)?);
    Ok(())
}

/// A node whose tasks resemble one that was really run, with the outside agent `coder`.
pub(super) fn seeded(
    program: &Program,
    folder: &Path,
    records: u32,
    samples: &mut Samples,
) -> Result<Node> {
    write_files(folder, &[("docs/backups.md", BACKUPS)])?;
    let (model, node) =
        (Node::init(program, folder, "model")?, Node::init(program, folder, "node")?);
    model.ok(&["build", "docs", "--name", "docs"])?;
    fs::write(folder.join("task.json"), model.ok(&["--json", "ask", QUESTION])?.stdout)?;
    samples.time(&format!("seeding {records} tasks and audit entries"), || {
        node.ok(&["testnet", "seed", "task.json", &records.to_string()])
    })?;
    node.ok(&["build", "docs", "--name", "docs"])?;
    node.ok(&["token", "create", "--scope", "agent", "--name", "coder"])?;
    Ok(node)
}

/// Each kind of read, as routes that reach all over the records.
fn reads(observer: &Observer, records: u32) -> Result<Vec<(&'static str, Vec<String>)>> {
    let (mut dice, mut entries) = (Dice(1), Vec::new());
    for _ in 0..500 {
        let route = format!("/api/audit/{}", 1 + dice.below(records as usize));
        entries.push(observer.call::<AuditEntry>(&route, None)?);
    }
    let routes = |pattern: &str| {
        let route = |(at, entry): (usize, &AuditEntry)| {
            format!("GET /api/{pattern}")
                .replace("TASK", entry.task_id.as_deref().unwrap_or_default())
                .replace("ENTRY", &entry.id)
                .replace("TIME", &entry.created_at.to_string())
                .replace("ANY", &at.to_string())
        };
        entries.iter().enumerate().map(route).collect()
    };
    let all = [
        ("one task", "tasks/TASK"),
        ("the newest 20 tasks", "tasks?limit=20"),
        ("20 tasks from anywhere", "tasks?limit=20&cursor=TASK"),
        ("100 tasks from anywhere", "tasks?limit=100&cursor=TASK"),
        (
            "20 tasks by status and assignee",
            "tasks?limit=20&status=failed&assignee=team3&cursor=TASK",
        ),
        ("20 tasks with gaps", "tasks?limit=20&gaps=true&cursor=TASK"),
        ("20 tasks by words", "tasks?limit=20&text=snapshot+hostANY"),
        ("filters that no task passes", "tasks?status=completed&outcome=failed"),
        ("20 holds", "enforcement/blocked?limit=20"),
        ("50 audit entries from anywhere", "audit?limit=50&cursor=ENTRY"),
        ("50 audit entries by level and time", "audit?limit=50&level=MEDIUM&until=TIME"),
        ("the audit entries of a task", "audit?task=TASK"),
        ("the figures of 30 days", "stats?days=30"),
    ];
    Ok(all.map(|(what, pattern)| (what, routes(pattern))).into())
}

/// The time of each request, while every client sends its next as soon as it has a reply.
fn crowd(observer: &Observer, routes: &[String], requests: usize) -> Result<Vec<f64>> {
    let start = Barrier::new(CLIENTS);
    let client = |number: usize, mut connection: Connection| -> Result<Vec<f64>> {
        let own = routes.iter().cycle().skip(number * routes.len() / CLIENTS).take(requests);
        start.wait();
        own.map(|route| timed(|| connection.call(route, ""))).collect()
    };
    let connections = (0..CLIENTS).map(|_| observer.connect()).collect::<Result<Vec<_>>>()?;
    thread::scope(|scope| {
        let spawn = |(number, connection)| scope.spawn(move || client(number, connection));
        let all = Vec::from_iter(connections.into_iter().enumerate().map(spawn));
        let times = all.into_iter().map(|it| it.join().expect("it does not panic"));
        Ok(times.collect::<Result<Vec<_>>>()?.concat())
    })
}

/// Writes take turns with a bare fsync, so that both meet the same disk.
fn writes(node: &Node, observer: &Observer, count: usize, samples: &mut Samples) -> Result<()> {
    let (probe, mut connection) = (File::create(node.home().join("probe"))?, observer.connect()?);
    let newest: Vec<Task> = observer.call("/api/tasks?limit=1", None)?;
    let mut times = [const { Vec::new() }; 3];
    for at in 0..count {
        node.check_interrupt()?;
        // It waits for its agent, so no run of it competes with the next write.
        let task = json!({"title": format!("{QUESTION} on host{at}"), "assignee": "coder"});
        let (route, priority) =
            (format!("PUT /api/tasks/{}", newest[0].id), ["low", "high"][at % 2]);
        let append = || probe.write_all_at(&[1; 4096], at as u64 * 4096);
        times[0].push(timed(|| Ok(append().and_then(|()| probe.sync_all())?))?);
        times[1].push(timed(|| connection.call("POST /api/tasks", task.to_string()))?);
        times[2]
            .push(timed(|| connection.call(&route, json!({"priority": priority}).to_string()))?);
    }
    let [fsync, made, changed] = times.map(|times| percentile(times, 50));
    samples.add("appending 4 KiB, and one fsync: median", "ms", fsync);
    for (what, time) in [("making a task", made), ("changing a task", changed)] {
        samples.add(&format!("{what}, durably: median"), "ms", time);
        samples.add(&format!("{what}, in fsyncs"), "", time / fsync);
    }
    Ok(())
}

pub(super) fn timed(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| milliseconds(start))
}

pub(super) fn percentile(mut times: Vec<f64>, percent: usize) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() * percent / 100]
}
