//! Sharing a bundle, the commands that go through the daemon, and the daemon's memory.

use std::{
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use super::{Samples, milliseconds};
use crate::{Dice, Error, Node, Program, Ran, Result, write_files};

/// How long a daemon is left alone before its memory is read.
const IDLE: Duration = Duration::from_secs(10);
const FILES: usize = 50;
const FILE_BYTES: usize = 4096;

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let (studio, laptop) =
        (Node::started(program, folder, "studio")?, Node::started(program, folder, "laptop")?);
    studio.befriend(&laptop)?;

    samples.add("idle daemon with one friend", "MB", idle_megabytes(&laptop)?);
    for run in 0..runs {
        let id = format!("bundle-{run}");
        write_files(&folder.join(&id), &bundle(&id, run as u64))?;

        let start = Instant::now();
        samples.time("50 files: publish, then fetch on a friend", || {
            studio.ok(&["publish", &format!("./{id}")])?;
            laptop.ok(&["fetch", &id, "--yes"])
        })?;
        laptop.ok(&["search", "page", "--bundle", &id])?;
        samples.add("50 files: the same, until a search finds them", "ms", milliseconds(start));
        // The publisher indexes too, and the next run should not pay for that.
        studio.ok(&["search", "page"])?;
    }
    for _ in 0..runs {
        samples.time(&format!("list of {runs} bundles, through the daemon"), || {
            laptop.ok(&["list"])
        })?;
        samples.time("search, through the daemon", || laptop.ok(&["search", "page 7"]))?;
        samples.time("ask, through the daemon", || laptop.ok(&["ask", "page 7"]))?;
    }
    samples.add("idle daemon after all that", "MB", idle_megabytes(&laptop)?);
    for _ in 0..runs {
        laptop.ok(&["stop"])?;
        samples.time("list, with no daemon", || laptop.ok(&["list"]))?;
        samples.time("start", || laptop.ok(&["start"]))?;
    }
    Ok(())
}

fn idle_megabytes(node: &Node) -> Result<f64> {
    std::thread::sleep(IDLE);
    let pid = node.status()?.pid.unwrap_or_default().to_string();
    let kibibytes =
        Ran::from(Command::new("ps").args(["-o", "rss=", "-p", &pid]))?.exited(0)?.stdout;
    let kibibytes: f64 = kibibytes
        .trim()
        .parse()
        .map_err(|_| Error::Unexpected(format!("ps printed {kibibytes:?}")))?;
    Ok(kibibytes * 1024.0 / 1e6)
}

/// A manifest and pages of made-up words, different for each seed so that nothing is cached.
fn bundle(id: &str, seed: u64) -> Vec<(String, String)> {
    let mut dice = Dice(seed);
    let pages = (1..FILES).map(|number| {
        (format!("rag/page-{number}.md"), format!("# Page {number}\n\n{}", dice.prose(FILE_BYTES)))
    });
    pages.chain([("manifest.yaml".into(), format!("id: {id}\nversion: 1.0.0\n"))]).collect()
}
