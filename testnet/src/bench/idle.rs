//! What a daemon with many friends takes while nobody uses it.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use super::{Samples, observer::counter};
use crate::{Dice, Error, Node, Program, Result, Topology, write_files};

const FRIENDS: usize = 20;
/// The mesh has calmed down by then, and the embedder has left memory.
const SETTLING: Duration = Duration::from_secs(70);
/// Linux counts processor time in hundredths of a second.
const WATCHED: Duration = Duration::from_secs(60);

pub(super) fn measure(program: &Program, folder: &Path, samples: &mut Samples) -> Result<()> {
    let nodes = Topology::Star.start(program, folder, 1 + FRIENDS)?;
    let (node, friends) = (&nodes[0], &nodes[1..]);
    node.use_embedder("builtin")?;
    watch(node, &format!("idle with {FRIENDS} friends"), samples)?;

    let mut dice = Dice(1);
    let pages = (0..100).map(|number| (format!("docs/{number}.md"), dice.prose(4_096)));
    write_files(folder, &Vec::from_iter(pages))?;
    node.ok(&["build", "docs", "--name", "docs"])?;
    node.ok(&["publish", "me/docs"])?;
    node.ok(&["embed"])?;
    for friend in friends {
        friend.ok(&["fetch", &format!("{}/docs", node.name()), "--yes"])?;
        node.ok(&["search", &dice.prose(40)])?;
    }
    watch(node, "idle after building, embedding, serving and searching", samples)
}

/// It asks the daemon nothing meanwhile, since that would be work.
fn watch(node: &Node, what: &str, samples: &mut Samples) -> Result<()> {
    let process = format!("/proc/{}", node.status()?.pid.unwrap_or_default());
    rest(node, SETTLING)?;
    let (before, start) = (processor_seconds(&process)?, Instant::now());
    rest(node, WATCHED)?;
    let share = (processor_seconds(&process)? - before) / start.elapsed().as_secs_f64();
    // Figures are shown with one decimal.
    samples.add(&format!("{what}: processor time a second"), "ms", 1e3 * share);
    for (part, label) in [("resident", "VmRSS:"), ("of that, in no file", "RssAnon:")] {
        let kibibytes = counter(&format!("{process}/status"), label)?;
        samples.add(&format!("{what}: {part}"), "MB", kibibytes as f64 * 1024.0 / 1e6);
    }
    Ok(())
}

fn rest(node: &Node, time: Duration) -> Result<()> {
    (0..time.as_secs()).try_for_each(|_| {
        std::thread::sleep(Duration::from_secs(1));
        node.check_interrupt()
    })
}

/// Its own and the kernel's, with that of threads that have ended.
fn processor_seconds(process: &str) -> Result<f64> {
    let stat = fs::read_to_string(format!("{process}/stat")).unwrap_or_default();
    let ticks = stat.rsplit_once(") ").and_then(|(_, fields)| {
        fields.split(' ').skip(11).take(2).map(|it| it.parse::<f64>().ok()).sum::<Option<f64>>()
    });
    let ticks = ticks.ok_or_else(|| Error::Unexpected("this benchmark needs Linux".into()))?;
    Ok(ticks / 100.0)
}
