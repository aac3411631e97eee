//! Every command, route, MCP tool and page, on a large node and on one with a tenth of its data.

mod coverage;
mod home;
mod load;
mod play;
mod script;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use self::{play::Player, script::Script};
use super::{Figure, Samples, api::percentile, observer::Observer};
use crate::{Node, Program, Result, Service};

/// The most times that each step is taken.
const RUNS: usize = 3;
/// The most milliseconds that anything interactive should take.
const INTERACTIVE: f64 = 100.0;
/// How many times as long it may take with ten times the data.
const GROWTH: f64 = 12.0;
/// Times below this many milliseconds vary too much to take a ratio of.
const NOISE: f64 = 0.5;

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    bundles: u32,
    keep: Option<PathBuf>,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let (keep, embedder) = (keep.unwrap_or_else(|| folder.join("kept")), Service::start()?);
    let script = Script::read()?;
    let (mut sizes, mut untimed) = (Vec::new(), Vec::new());
    for bundles in [bundles / 10, bundles] {
        let (kept, folder) = (keep.join(bundles.to_string()), folder.join(bundles.to_string()));
        if !kept.exists() {
            samples.time(&format!("{bundles} bundles: building the node"), || {
                home::build(program, &folder, bundles, &embedder, &kept)
            })?;
        }
        let node = home::open(program, &folder, &kept, &embedder)?;
        let friend = Node::started(program, &folder, "friend")?;
        let stranger = Node::started(program, &folder, "stranger")?;
        node.invite(&friend)?;
        Observer::of(&friend)?.wait_for("node/last", Duration::from_millis(50))?;
        Observer::of(&friend)?.wait_for_index()?;
        untimed = coverage::untimed(&node, &script)?;

        let mut times = Samples::default();
        let mut player = Player::new(&node, &friend, &stranger, &folder, bundles)?;
        for _ in 0..runs.min(RUNS) {
            player.play(&script.each_run, &mut times)?;
        }
        load::measure(&node, &friend, &folder, &mut times)?;
        player.play(&script.once, &mut times)?;
        sizes.push((bundles, times));
        drop((node, friend, stranger));
        fs::remove_dir_all(folder)?;
    }
    report(sizes, samples);
    untimed.iter().for_each(|what| samples.add(&format!("not timed: {what}"), "", 1.0));
    Ok(())
}

/// Every figure of each size, then each interface in brief, and what has grown too much.
fn report(sizes: Vec<(u32, Samples)>, samples: &mut Samples) {
    let mut figures = Vec::new();
    for (bundles, times) in sizes {
        let named =
            times.0.iter().map(|it| (format!("{bundles} bundles: {}", it.0), it.1, it.2.clone()));
        samples.0.extend(named);
        figures.push((bundles, times.figures()));
    }
    for (bundles, figures) in &figures {
        let mut interfaces = BTreeMap::<_, Vec<_>>::new();
        for Figure { what, median, .. } in figures {
            interfaces.entry(what.split(':').next().unwrap_or_default()).or_default().push(*median);
        }
        for (interface, times) in interfaces.into_iter().filter(|(it, _)| !it.starts_with("during"))
        {
            let what = |what| format!("{bundles} bundles, {interface}: {what}");
            let slow = times.iter().filter(|time| **time > INTERACTIVE).count();
            samples.add(&what("timed"), "", times.len() as f64);
            samples.add(&what("over 100 ms"), "", slow as f64);
            samples.add(&what("their median"), "ms", percentile(times, 50));
        }
    }
    for (small, large) in figures[0].1.iter().zip(&figures[1].1) {
        if large.median > GROWTH * small.median.max(NOISE) {
            let what = format!("grows too fast: {}", large.what);
            samples.add(&what, "times", large.median / small.median);
        }
    }
}
