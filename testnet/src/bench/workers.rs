//! How much sooner three workers finish than one, when the time goes into the model.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use api::workers::WorkerStatus;
use serde_json::json;

use super::{
    Samples, milliseconds,
    observer::Observer,
    tasks::{ANSWER, QUESTION, ask},
};
use crate::{Model, Node, Program, Redis, Reply, Result, write_files};

const TASKS: usize = 120;
const AT_ONCE: usize = 4;
const THINKING: Duration = Duration::from_secs(1);
/// Each takes forty seconds.
const MOST_RUNS: usize = 3;

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let model = Model::start(|_| {
        thread::sleep(THINKING);
        Reply::text(format!("{ANSWER} [1]"))
    })?;
    let (redis, front) = (Redis::start()?, Node::init(program, folder, "front")?);
    write_files(folder, &[("docs/backups.md", format!("# Backups\n\n{ANSWER}\n"))])?;
    front.ok(&["build", "docs", "--name", "docs"])?;
    redis.serve(&front)?;
    front.ok(&["start"])?;
    let hire = |name| {
        let worker = Node::init(program, folder, name)?;
        worker.ok(&["config", "set", "tasks.at_once", &AT_ONCE.to_string()])?;
        model.serve(&worker)?;
        front.enrol(&worker).map(|()| worker)
    };
    let workers = [hire("one")?, hire("two")?, hire("three")?];

    let observer = Observer::of(&front)?;
    for _ in 0..runs.min(MOST_RUNS) {
        let mut time = |what: &str, command, status| -> Result<f64> {
            for worker in &workers[1..] {
                worker.ok(&[command])?;
                front.wait_for_worker(worker, status)?;
            }
            let took = all_at_once(&observer)?;
            let (sleep, seconds) = (THINKING.as_millis(), took / 1e3);
            samples.add(
                &format!("{TASKS} tasks of {sleep} ms, {AT_ONCE} at a time on {what}"),
                "s",
                seconds,
            );
            Ok(took)
        };
        let one = time("one worker", "stop", WorkerStatus::Offline)?;
        let three = time("each of three", "start", WorkerStatus::Idle)?;
        samples.add("three workers are as fast as", "workers", one / three);
    }
    Ok(())
}

/// The time from the first request until the last answer.
fn all_at_once(observer: &Observer) -> Result<f64> {
    let start = Instant::now();
    thread::scope(|scope| {
        let task = |number| json!({"title": format!("{QUESTION} {number}")});
        let all = Vec::from_iter((0..TASKS).map(|at| scope.spawn(move || ask(observer, task(at)))));
        all.into_iter().try_for_each(|it| it.join().expect("it does not panic").map(drop))
    })?;
    Ok(milliseconds(start))
}
