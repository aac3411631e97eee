//! How long calls take while the node builds or transfers a large bundle.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use crate::{
    Dice, Node, Result,
    bench::{
        Samples,
        api::{percentile, timed},
        connection::Connection,
        observer::Observer,
    },
    write_files,
};

const DOCUMENTS: usize = 500;
const PASSAGES: usize = 20;
const MEBIBYTES: usize = 256;

/// Each is made by a client of its own, once in so many milliseconds.
const CALLS: [(&str, &str, f64); 6] = [
    ("GET /api/tasks?limit=20", "", 20.0),
    ("GET /api/bundles?limit=20", "", 20.0),
    ("GET /api/bundles/file?ref=docs&path=manifest.yaml", "", 20.0),
    ("POST /api/tasks", r#"{"title": "WORD", "assignee": "coder"}"#, 20.0),
    ("GET /api/status", "", 100.0),
    ("GET /api/search?q=WORD", "", 100.0),
];

pub(super) fn measure(
    node: &Node,
    friend: &Node,
    folder: &Path,
    samples: &mut Samples,
) -> Result<()> {
    let (observer, mut dice) = (Observer::of(node)?, Dice(3));
    for number in 0..DOCUMENTS {
        let page = String::from_iter((0..PASSAGES).map(|part| dice.passage(part)));
        write_files(folder, &[(format!("book/{number}.md"), page)])?;
    }
    for (publisher, id) in [(friend, "incoming"), (node, "outgoing")] {
        write_files(&folder.join(id), &[("manifest.yaml", format!("id: {id}"))])?;
        for number in 0..MEBIBYTES / 8 {
            let bytes = Vec::from_iter((0..8 << 20).map(|_| dice.below(256) as u8));
            write_files(&folder.join(id), &[(format!("data/{number}.bin"), bytes)])?;
        }
        publisher.ok(&["publish", &format!("./{id}")])?;
    }
    let fetch = |to: &Node, id| to.ok(&["fetch", id, "--yes"]).map(drop);
    let build =
        || node.ok(&["build", "book", "--name", "book"]).and_then(|_| observer.wait_for_index());
    let loads: [(_, &dyn Fn() -> Result<()>); 3] = [
        ("a download", &|| fetch(node, "incoming")),
        ("an upload", &|| fetch(friend, "outgoing")),
        ("a build", &build),
    ];
    for (what, load) in loads {
        observer.wait_for_vectors()?;
        rustix::fs::sync();
        let times = during(&observer, load)?;
        samples.add(&format!("during {what}: p95 of all"), "ms", percentile(times.concat(), 95));
        for ((route, ..), times) in CALLS.iter().zip(times) {
            samples.add(&format!("during {what}: p95 of {route}"), "ms", percentile(times, 95));
        }
    }
    observer.wait_for_vectors()
}

/// The times of each of [`CALLS`].
fn during(observer: &Observer, load: &dyn Fn() -> Result<()>) -> Result<Vec<Vec<f64>>> {
    let is_over = AtomicBool::new(false);
    let client = |(route, body, pace): (&str, &str, f64), mut connection: Connection| {
        let (mut dice, mut times) = (Dice(4), Vec::new());
        while times.is_empty() || !is_over.load(Ordering::Relaxed) {
            let [route, body] = [route, body].map(|text| text.replace("WORD", &dice.word()));
            let time = timed(|| connection.call(&route, body))?;
            // The calls that were due meanwhile would have waited too, or a stall would count only once.
            times
                .extend((0..).map(|late| time - pace * f64::from(late)).take_while(|it| *it > 0.0));
            thread::sleep(Duration::from_secs_f64((pace - time % pace) / 1e3));
        }
        Ok(times)
    };
    let connections = CALLS.iter().map(|_| observer.connect()).collect::<Result<Vec<_>>>()?;
    thread::scope(|scope| {
        let spawn = |(call, connection)| scope.spawn(move || client(call, connection));
        let clients = Vec::from_iter(CALLS.into_iter().zip(connections).map(spawn));
        let done = load();
        is_over.store(true, Ordering::Relaxed);
        done.and(clients.into_iter().map(|it| it.join().expect("it does not panic")).collect())
    })
}
