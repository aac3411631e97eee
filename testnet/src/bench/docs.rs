//! Building a folder of documents with and without the daemon, searching it, and refreshing it.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use api::{factory::Report, resolve::Passage};

use super::{Samples, milliseconds};
use crate::{Error, Node, Program, Result};

/// A node can't know a younger file by its times, and real documents are older.
pub(super) const SETTLED: Duration = Duration::from_secs(3);
const BUILD: [&str; 4] = ["build", "docs", "--name", "docs"];

/// Each run has nodes of its own, so that nothing is cached. The edits go to a copy.
pub(super) fn measure(
    program: &Program,
    folder: &Path,
    docs: &Path,
    question: Option<String>,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let copy = folder.join("docs");
    copy_all(docs, &copy)?;
    let (question, edited) = subject(program, folder, question)?;
    for run in 0..runs {
        let node = Node::started(program, folder, &format!("node-{run}"))?;
        let alone = Node::init(program, folder, &format!("alone-{run}"))?;
        rustix::fs::sync();
        std::thread::sleep(SETTLED);
        samples.time("first build with no daemon, until it answers", || {
            alone.ok(&BUILD)?;
            alone.ok(&["ask", &question])
        })?;
        samples.time("one search, with no daemon", || alone.ok(&["search", &question]))?;
        rustix::fs::sync();
        let mut timed = |what: &str, command: &[&str], intent: &str| -> Result<_> {
            let start = Instant::now();
            node.ok(command)?;
            let alone = milliseconds(start);
            node.ok(&["ask", intent])?;
            let answered = milliseconds(start);
            samples.add(what, "ms", alone);
            samples.add(&format!("{what}, until it answers"), "ms", answered);
            Ok([alone, answered])
        };
        let first = timed("first build", &BUILD, &question)?;
        let news = format!("Edit{run} polishes the zither with beeswax.");
        writeln!(
            fs::File::options().append(true).open(copy.join(&edited))?,
            "\n# Zither\n\n{news}"
        )?;
        let again = timed("refresh after one edit", &["refresh", "docs"], &news)?;
        for (at, what) in ["", ", until each answers"].into_iter().enumerate() {
            let what = format!("refresh as a share of the first build{what}");
            samples.add(&what, "%", 100.0 * again[at] / first[at]);
        }
        samples.time("one search, through the daemon", || node.ok(&["search", &question]))?;
    }
    Ok(())
}

/// A question that the documents answer, from their scenarios if none is `given`, and a Markdown file to edit.
fn subject(program: &Program, folder: &Path, given: Option<String>) -> Result<(String, PathBuf)> {
    let scout = Node::started(program, folder, "scout")?;
    scout.ok(&BUILD)?;
    let questions = match given {
        Some(question) => vec![question],
        None => Vec::from_iter(
            scout.json::<Report>(&["test", "docs"])?.scenarios.into_iter().map(|it| it.input),
        ),
    };
    for question in questions {
        let found: Vec<Passage> = scout.json(&["search", &question, "--limit", "1"])?;
        if let Some(passage) = found.first().filter(|it| it.source.ends_with(".md")) {
            return Ok((question, passage.source.as_str().into()));
        }
    }
    Err(Error::Unexpected("the folder has no Markdown that answers".into()))
}

pub(super) fn copy_all(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, target) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() {
            copy_all(&entry.path(), &target)?;
        } else if kind.is_file() {
            // Not `fs::copy`, which would keep a read-only file so.
            fs::write(target, fs::read(entry.path())?)?;
        }
    }
    Ok(())
}
