//! How often the right bundle or passage comes first, on labelled sets, through the HTTP API.
//!
//! A set is a folder with `corpus.jsonl`, `queries.jsonl` and `qrels.tsv`. Under `routing`, each entry
//! becomes a bundle with that name and description. Under `retrieval`, it becomes a page of one bundle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    time::Instant,
};

use api::resolve::{Decision, Passage, Resolution};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Samples, milliseconds, observer::Observer};
use crate::{Error, Node, Program, Result, write_files};

const DEPTH: usize = 10;

#[derive(Deserialize)]
struct Row {
    #[serde(rename = "_id")]
    id: String,
    #[serde(default)]
    title: String,
    text: String,
}

/// A question, and the numbers of the entries that answer it.
struct Query {
    text: String,
    right: BTreeSet<usize>,
}

/// What a node made of a query.
struct Found {
    ranked: Vec<usize>,
    /// Only for routing.
    decided: Option<(Decision, BTreeSet<usize>)>,
}

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    set: &Path,
    embedder: &str,
    samples: &mut Samples,
) -> Result<()> {
    let corpus = rows(&set.join("corpus.jsonl"))?;
    let queries = queries(set, &corpus)?;
    let is_routing = set.parent().is_some_and(|it| it.ends_with("routing"));
    let node = Node::started(program, folder, "node")?;
    let file = |(number, Row { title, text, .. }): (usize, &Row)| match is_routing {
        // The id is not the entry's name, which might not be a valid one.
        true => {
            let manifest = json!({"id": number.to_string(), "name": title, "description": text});
            (format!("{number}/manifest.yaml"), manifest.to_string())
        }
        false => (format!("{number}.md"), format!("# {title}\n\n{text}\n")),
    };
    write_files(&folder.join("set"), &Vec::from_iter(corpus.iter().enumerate().map(file)))?;
    node.ok(if is_routing { &["add", "set"] } else { &["build", "set", "--name", "set"] })?;

    let observer = Observer::of(&node)?;
    for (mode, embedder) in [("words", "none"), ("hybrid", embedder)] {
        node.use_embedder(embedder)?;
        let start = Instant::now();
        observer.call::<Value>("/api/embedder/fill", Some(json!({})))?;
        if embedder != "none" {
            samples.add("making the vectors", "s", start.elapsed().as_secs_f64());
        }
        let mut found = Vec::new();
        for Query { text, .. } in &queries {
            let start = Instant::now();
            found.push(if is_routing {
                resolve(&observer, text)?
            } else {
                search(&observer, text)?
            });
            samples.add(&format!("{mode}: one query"), "ms", milliseconds(start));
        }
        score(&queries, &found, &mut |what, share| {
            samples.add(&format!("{mode}: {what}"), "%", 100.0 * share)
        });
    }
    Ok(())
}

fn resolve(observer: &Observer, intent: &str) -> Result<Found> {
    let Resolution { decision, chosen, candidates, .. } =
        observer.call("/api/resolve", Some(json!({"intent": intent})))?;
    let ranked = candidates.iter().filter_map(|it| number(&it.reference)).collect();
    Ok(Found {
        ranked,
        decided: Some((decision, chosen.iter().filter_map(|it| number(it)).collect())),
    })
}

/// A page ranks by its best passage.
fn search(observer: &Observer, query: &str) -> Result<Found> {
    let query = serde_urlencoded::to_string([("q", query)]).unwrap_or_default();
    let passages: Vec<Passage> =
        observer.call(&format!("/api/search?limit={}&{query}", 3 * DEPTH), None)?;
    let mut seen = BTreeSet::new();
    let ranked = passages.iter().filter_map(|it| number(&it.source)).filter(|it| seen.insert(*it));
    Ok(Found { ranked: ranked.take(DEPTH).collect(), decided: None })
}

/// The 7 of `me/7` or `7.md`.
fn number(name: &str) -> Option<usize> {
    Path::new(name).file_stem()?.to_str()?.parse().ok()
}

fn score(queries: &[Query], found: &[Found], report: &mut dyn FnMut(&str, f64)) {
    let (labelled, others): (Vec<_>, Vec<_>) =
        queries.iter().zip(found).partition(|it| !it.0.right.is_empty());
    let mut mean = |what, among: &[(&Query, &Found)], value: &dyn Fn(&Query, &Found) -> f64| {
        if !among.is_empty() {
            report(
                what,
                among.iter().map(|it| value(it.0, it.1)).sum::<f64>() / among.len() as f64,
            );
        }
    };
    let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    mean("nDCG@10", &labelled, &|query, found| {
        let hits = found.ranked.iter().enumerate().filter(|(_, it)| query.right.contains(it));
        hits.map(|(rank, _)| gain(rank)).sum::<f64>()
            / (0..query.right.len().min(DEPTH)).map(gain).sum::<f64>()
    });
    mean("hit@1", &labelled, &|query, found| {
        found.ranked.first().is_some_and(|it| query.right.contains(it)).into()
    });
    if found.iter().all(|it| it.decided.is_some()) {
        let is = |decision| {
            move |_: &Query, found: &Found| {
                f64::from(found.decided.as_ref().is_some_and(|it| it.0 == decision))
            }
        };
        mean("none, for what has no answer", &others, &is(Decision::None));
        mean("none, for what has one", &labelled, &is(Decision::None));
        mean("fuse", &labelled, &is(Decision::Fuse));
        mean("just the right ones are chosen", &labelled, &|query, found| {
            found.decided.as_ref().is_some_and(|it| it.1 == query.right).into()
        });
    }
}

fn queries(set: &Path, corpus: &[Row]) -> Result<Vec<Query>> {
    let numbers: BTreeMap<_, _> =
        corpus.iter().enumerate().map(|(number, it)| (&*it.id, number)).collect();
    let (labels, mut right) = (read(&set.join("qrels.tsv"))?, BTreeMap::<_, BTreeSet<_>>::new());
    for line in labels.lines() {
        let mut fields = line.split('\t');
        if let (Some(query), Some(entry)) =
            (fields.next(), fields.next().and_then(|it| numbers.get(it)))
        {
            right.entry(query).or_default().insert(*entry);
        }
    }
    let query = |Row { id, text, .. }| Query {
        text,
        right: right.get(id.as_str()).cloned().unwrap_or_default(),
    };
    Ok(rows(&set.join("queries.jsonl"))?.into_iter().map(query).collect())
}

pub(super) fn rows<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let row = |line| serde_json::from_str(line).map_err(|error| about(file, error));
    read(file)?.lines().map(row).collect()
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).map_err(|error| about(file, error))
}

pub(super) fn about(file: &Path, error: impl std::fmt::Display) -> Error {
    Error::Unexpected(format!("{}: {error}", file.display()))
}
