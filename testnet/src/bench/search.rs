//! How soon a node and its friend can search by meaning, and how fast search is on a large node.

use std::{fs, path::Path, time::Instant};

use api::resolve::{Passage, Resolution};
use serde_json::{Value, json};

use super::{
    Samples,
    mesh::publish_many,
    milliseconds,
    observer::{Observer, peak_megabytes},
};
use crate::{Dice, Error, Node, Program, Result, Service, write_files};

const ENTRIES: usize = 100_000;
const PASSAGES_A_PAGE: usize = 100;
const QUERIES: usize = 300;

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    documents: &Path,
    samples: &mut Samples,
) -> Result<()> {
    lending(program, &folder.join("friends"), documents, samples)?;

    let node = Node::started(program, folder, "passages")?;
    let mut dice = Dice(1);
    let mut passage = |number| dice.passage(number);
    let page =
        |number| (format!("rag/{number}.md"), (0..PASSAGES_A_PAGE).map(&mut passage).collect());
    let pages = (0..ENTRIES / PASSAGES_A_PAGE)
        .map(page)
        .chain([("manifest.yaml".into(), String::from("id: large"))]);
    write_files(&folder.join("large"), &Vec::from_iter(pages))?;
    node.ok(&["add", "large"])?;
    at_scale(&node, "search, 100,000 passages", samples, |observer, words| {
        observer
            .call::<Vec<Passage>>(&format!("/api/search?q={}", words.replace(' ', "+")), None)
            .map(drop)
    })?;
    drop(node);

    let node = Node::started(program, folder, "manifests")?;
    publish_many(&node, folder, ENTRIES)?;
    at_scale(&node, "resolve, 100,000 manifests", samples, |observer, words| {
        observer.call::<Resolution>("/api/resolve", Some(json!({"intent": words}))).map(drop)
    })
}

/// With no daemon, `build` loads the model and makes every vector before it exits.
pub(super) fn vectors(
    program: &Program,
    folder: &Path,
    documents: &Path,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    for run in 0..runs {
        let node = Node::init(program, folder, &format!("node-{run}"))?;
        node.use_embedder("builtin")?;
        samples.time("build, with all vectors", || {
            node.ok(&["build", &documents.to_string_lossy(), "--name", "book"])
        })?;
        if let waiting @ 1.. = node.status()?.indexing {
            return Err(Error::Unexpected(format!("{waiting} texts have no vector")));
        }
    }
    Ok(())
}

/// The publisher's own time is what a friend would need without it. Both have the model on disk.
fn lending(
    program: &Program,
    folder: &Path,
    documents: &Path,
    samples: &mut Samples,
) -> Result<()> {
    let [studio, laptop] = ["studio", "laptop"].map(|name| Node::started(program, folder, name));
    let (studio, laptop) = (studio?, laptop?);
    studio.befriend(&laptop)?;
    studio.ok(&["build", &documents.to_string_lossy(), "--name", "book"])?;
    studio.ok(&["publish", "me/book"])?;
    for node in [&studio, &laptop] {
        node.use_embedder("builtin")?;
    }
    samples.add("texts to embed", "", studio.status()?.indexing as f64);
    samples.time("searchable by meaning, by embedding it", || studio.ok(&["embed"]))?;
    laptop.ok(&["fetch", "book", "--yes"])?;
    samples.time("searchable by meaning on a friend, after the fetch", || laptop.ok(&["embed"]))
}

/// The entries' vectors are made up, and then passed off as the built-in model's, which embeds each query.
fn at_scale(
    node: &Node,
    what: &str,
    samples: &mut Samples,
    ask: impl Fn(&Observer, &str) -> Result<()>,
) -> Result<()> {
    let vectors = node.home().join("data/vectors");
    let file = || {
        fs::read_dir(&vectors)?
            .next()
            .ok_or(Error::Unexpected("there are no vectors".into()))?
            .map(|it| it.path())
            .map_err(Error::from)
    };
    Service::start()?.serve(node)?;
    Observer::of(node)?.call::<Value>("/api/embedder/fill", Some(json!({})))?;
    node.ok(&["stop"])?;
    let made_up = vectors.with_extension("made-up");
    fs::rename(file()?, &made_up)?;
    node.use_embedder("builtin")?;
    node.ok(&["search", "anything"])?;
    fs::rename(made_up, file()?)?;

    node.ok(&["start"])?;
    let (observer, mut dice, mut times) = (Observer::of(node)?, Dice(2), Vec::new());
    for _ in 0..QUERIES {
        let words = format!("how do I {} the {} with a {}", dice.word(), dice.word(), dice.word());
        let start = Instant::now();
        ask(&observer, &words)?;
        times.push(milliseconds(start));
    }
    samples.add(&format!("{what}: the first after a start"), "ms", times[0]);
    times.sort_by(f64::total_cmp);
    samples.add(&format!("{what}: median"), "ms", times[QUERIES / 2]);
    samples.add(&format!("{what}: p95"), "ms", times[QUERIES * 95 / 100]);
    samples.add(&format!("{what}: peak memory"), "MB", peak_megabytes(node)?);
    Ok(())
}
