//! How fast a release spreads, how fast a new friend catches up, and what an update moves.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use api::{
    bundles::Bundle,
    resolve::{Decision, Resolution},
};

use super::{
    Samples, milliseconds,
    observer::{Observer, loopback_bytes, peak_megabytes},
};
use crate::{Dice, Error, Node, Program, Result, Topology, write_files};

const NODES: usize = 50;
/// The most times that the two long measurements are taken.
const FEW: usize = 3;
/// How many small bundles are published from one folder.
const BATCH: usize = 2_000;
const FILES: usize = 10_000;
const FILE_BYTES: usize = 10_000;

/// What only the last of the many manifests is about.
const NEEDLE: &str = "when to mist greenhouse orchids";

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    manifests: usize,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    // Fail now, not minutes from now, on a system without these counters.
    loopback_bytes()?;
    let random = Topology::Random { seed: 1 };
    for (shape, topology) in
        [("star", Topology::Star), ("random", random), ("line", Topology::Line)]
    {
        spread(program, &folder.join(shape), (shape, topology), runs, samples)?;
    }
    take_in(program, &folder.join("many"), manifests, runs.min(FEW), samples)?;
    update(program, &folder.join("large"), runs.min(FEW), samples)
}

/// From starting `publish` on the last node, which is a leaf of the star and an end of the line,
/// until every node has been seen to have the release. Nodes are asked one at a time, the nearest
/// first, so the observer follows the news and takes little from it. Its own time is in the
/// figure, and is given by itself too.
fn spread(
    program: &Program,
    folder: &Path,
    (shape, topology): (&str, Topology),
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let nodes = topology.start(program, folder, NODES)?;
    let order = topology.nearest_first(NODES, NODES - 1);
    let observers = order.iter().map(|at| Observer::of(&nodes[*at])).collect::<Result<Vec<_>>>()?;
    for run in 0..runs {
        let id = format!("news-{run}");
        write_files(&folder.join(&id), &[manifest(&id, &mut Dice(run as u64))])?;
        observers.iter().try_for_each(Observer::wait_for_index)?;
        let sweep =
            || observers.iter().try_for_each(|it| it.wait_for(&id, Duration::from_millis(2)));

        // `publish` returns when its friends have confirmed, which is not what is measured.
        std::thread::scope(|scope| {
            let start = Instant::now();
            let publish = scope.spawn(|| nodes[order[0]].ok(&["publish", &id, "--to", "public"]));
            let swept = sweep().map(|()| milliseconds(start));
            publish.join().expect("running a command does not panic")?;
            swept.map(|time| {
                samples.add(&format!("a release reaches {NODES} nodes: {shape}"), "ms", time)
            })
        })?;
        observers.iter().try_for_each(Observer::wait_for_index)?;
        samples.time(&format!("asking {NODES} idle nodes, which those times include"), sweep)?;
    }
    Ok(())
}

/// From the invite until a new friend has the last of `count` manifests, and until it can route by it.
fn take_in(
    program: &Program,
    folder: &Path,
    count: usize,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let studio = Node::started(program, folder, "studio")?;
    let start = Instant::now();
    publish_up_to_last(&studio, folder, count)?;
    Observer::of(&studio)?.wait_for_index()?;
    let what = |what| format!("{count} manifests: {what}");
    samples.add(&what("writing, publishing and indexing them"), "s", start.elapsed().as_secs_f64());

    for run in 0..runs {
        let friend = Node::started(program, folder, &format!("friend-{run}"))?;
        let (observer, start) = (Observer::of(&friend)?, Instant::now());
        studio.invite(&friend)?;
        // A log is read in order, so with the last one it has them all.
        observer.wait_for("studio/last", Duration::from_millis(50))?;
        samples.add(&what("a new friend has them all"), "s", start.elapsed().as_secs_f64());
        let Resolution { decision, chosen, .. } = friend.json(&["resolve", NEEDLE])?;
        samples.add(&what("the same, until resolve answers"), "s", start.elapsed().as_secs_f64());
        samples.add(&what("peak memory of its daemon"), "MB", peak_megabytes(&friend)?);

        let listed = friend.json::<Vec<Bundle>>(&["list"])?.len();
        if (listed, decision) != (count, Decision::Fetch) {
            return Err(Error::Unexpected(format!(
                "the friend lists {listed} of {count}, and resolves to {decision:?} {chosen:?}"
            )));
        }
        studio.ok(&["trust", "remove", friend.name()])?;
    }
    Ok(())
}

/// Publishes so many small bundles, of which the last is `last`.
pub(super) fn publish_up_to_last(studio: &Node, folder: &Path, count: usize) -> Result<()> {
    publish_many(studio, folder, count - 1)?;
    write_files(folder, &[("last/manifest.yaml", format!("id: last\ndescription: {NEEDLE}\n"))])?;
    studio.ok(&["publish", "./last"]).map(drop)
}

/// Publishes so many small bundles from `folder`, where the node runs its commands.
pub(super) fn publish_many(studio: &Node, folder: &Path, count: usize) -> Result<()> {
    let mut dice = Dice(1);
    publish_each(studio, folder, count, |at| vec![manifest(&format!("bundle-{at}"), &mut dice)])
}

/// The same, with the `files` of each.
pub(super) fn publish_each(
    studio: &Node,
    folder: &Path,
    count: usize,
    mut files: impl FnMut(usize) -> Vec<(&'static str, String)>,
) -> Result<()> {
    for numbers in Vec::from_iter(0..count).chunks(BATCH) {
        for number in numbers {
            write_files(&folder.join(format!("batch/{number}")), &files(*number))?;
        }
        studio.ok(&["publish", "./batch"])?;
        fs::remove_dir_all(folder.join("batch"))?;
    }
    Ok(())
}

/// All that crosses loopback during `fetch`, as a share of the bundle. Other programs' traffic
/// counts too, so it is an upper bound. The first fetch shows that the counter sees the transfer.
fn update(program: &Program, folder: &Path, runs: usize, samples: &mut Samples) -> Result<()> {
    let (studio, laptop) =
        (Node::started(program, folder, "studio")?, Node::started(program, folder, "laptop")?);
    studio.befriend(&laptop)?;
    let mut dice = Dice(1);
    for run in 0..=runs {
        let (what, changed) = match run {
            0 => ("the first fetch", 0..FILES),
            _ => ("a one-file edit", run..run + 1),
        };
        // Not Markdown, which both nodes would spend most of the time on indexing.
        let file =
            |number| (format!("data/{:02}/{number}.dat", number / 100), dice.prose(FILE_BYTES));
        let version = ("manifest.yaml".into(), format!("id: large\nversion: 1.0.{run}\n"));
        write_files(&folder.join("large"), &Vec::from_iter(changed.map(file).chain([version])))?;

        studio.ok(&["publish", "./large"])?;
        let before = loopback_bytes()?;
        let fetched: Vec<Bundle> = laptop.json(&["fetch", &format!("large@1.0.{run}"), "--yes"])?;
        let share = (loopback_bytes()? - before) as f64 / fetched[0].size as f64;
        samples.add(&format!("100 MB in {FILES} files: {what}, on loopback"), "%", share * 100.0);
    }
    Ok(())
}

/// A manifest of about 450 bytes, with a description as long as a typical skill's.
pub(super) fn manifest(id: &str, dice: &mut Dice) -> (&'static str, String) {
    let mut words = |count| Vec::from_iter((0..count).map(|_| dice.word())).join(" ");
    let text = format!(
        "id: {id}\nversion: 1.0.0\ndescription: How to {} with the {}. Use it when {}, or for {}.\n\
         capabilities: [{}, {}, {}]\ndomains: [{}, {}]\n",
        words(8),
        words(6),
        words(10),
        words(6),
        words(3),
        words(3),
        words(3),
        words(1),
        words(1),
    );
    ("manifest.yaml", text)
}
