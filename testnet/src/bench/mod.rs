//! Timings of whole processes, as a user feels them. `testnet/peers` sets other tools beside them.

mod api;
mod channels;
mod claims;
mod commands;
mod connection;
mod docs;
mod folder;
mod hook;
mod idle;
mod mesh;
mod network;
mod observer;
mod pages;
mod quality;
mod scale;
mod search;
mod sharing;
mod skills;
mod tasks;
mod workers;

use std::{path::PathBuf, time::Instant};

use serde::Serialize;

use crate::{Program, Result};

/// What to measure.
#[derive(Debug, Clone)]
pub enum Suite {
    /// Two friends sharing a bundle.
    Sharing,
    /// Two friends sharing this folder, and then an edit of the file at this path in it.
    Folder { files: PathBuf, edited: Option<PathBuf> },
    /// What is done with the Agent Skills in this folder.
    Skills(PathBuf),
    /// Building and refreshing a bundle of the documents in this folder, and asking it this.
    Docs { docs: PathBuf, question: Option<String> },
    /// Building a bundle of the documents in this folder, with all its vectors.
    Vectors(PathBuf),
    /// Many nodes, a catalog of so many manifests, and a large bundle.
    Mesh { manifests: usize },
    /// A slow link and reconnections, in network namespaces.
    Network,
    /// Routing or retrieval, on the labelled set in this folder, with this `search.embedder`.
    Quality { set: PathBuf, embedder: String },
    /// Vectors for the documents in this folder, and search on a large node.
    Search(PathBuf),
    /// How soon a webhook is acknowledged.
    Channels,
    /// `gate hook`.
    Hook,
    /// The memory and processor time of a daemon that nobody uses.
    Idle,
    /// Tasks and so many conversations, with a model that answers at once.
    Tasks { conversations: usize },
    /// Three workers against one, with a model that sleeps.
    Workers,
    /// The gate on the shell commands in this folder, beside cc-safety-net.
    Commands(PathBuf),
    /// The gate on results, on the labelled claims in this folder.
    Claims(PathBuf),
    /// The API and the dashboard, with so many tasks and as many audit entries.
    Api { records: u32 },
    /// Every interface, on a node with so many bundles and on one with a tenth. Both are built once
    /// in the folder to `keep`.
    Scale { bundles: u32, keep: Option<PathBuf> },
}

/// One thing, measured several times.
#[derive(Debug, Clone, Serialize)]
pub struct Figure {
    pub what: String,
    pub unit: &'static str,
    pub median: f64,
    pub lowest: f64,
    pub highest: f64,
}

/// Measurements by what they are of, in the order first taken.
#[derive(Default)]
struct Samples(Vec<(String, &'static str, Vec<f64>)>);

/// Measures each thing of `suite`, at most `runs` times.
pub fn bench(program: &Program, runs: usize, suite: Suite) -> Result<Vec<Figure>> {
    let temporary = tempfile::Builder::new().prefix("bundlefabric-bench-").tempdir()?;
    let (folder, mut samples) = (temporary.path(), Samples::default());
    match suite {
        Suite::Sharing => sharing::measure(program, folder, runs, &mut samples)?,
        Suite::Folder { files, edited } => {
            folder::measure(program, folder, (&files, edited.as_deref()), runs, &mut samples)?
        }
        Suite::Skills(skills) => skills::measure(program, folder, &skills, runs, &mut samples)?,
        Suite::Quality { set, embedder } => {
            quality::measure(program, folder, &set, &embedder, &mut samples)?
        }
        Suite::Search(documents) => search::measure(program, folder, &documents, &mut samples)?,
        Suite::Docs { docs, question } => {
            docs::measure(program, folder, &docs, question, runs, &mut samples)?
        }
        Suite::Vectors(docs) => search::vectors(program, folder, &docs, runs, &mut samples)?,
        Suite::Claims(sets) => claims::measure(program, folder, &sets, &mut samples)?,
        Suite::Tasks { conversations } => {
            tasks::measure(program, folder, conversations, runs, &mut samples)?
        }
        Suite::Workers => workers::measure(program, folder, runs, &mut samples)?,
        Suite::Commands(set) => commands::measure(folder, &set, &mut samples)?,
        Suite::Api { records } => api::measure(program, folder, records, runs, &mut samples)?,
        Suite::Scale { bundles, keep } => {
            scale::measure(program, folder, bundles, keep, runs, &mut samples)?
        }
        Suite::Channels => channels::measure(program, folder, runs, &mut samples)?,
        Suite::Hook => hook::measure(program, folder, runs, &mut samples)?,
        Suite::Idle => idle::measure(program, folder, &mut samples)?,
        Suite::Network => network::measure(program, folder, runs, &mut samples)?,
        Suite::Mesh { manifests } => mesh::measure(program, folder, manifests, runs, &mut samples)?,
    }
    Ok(samples.figures())
}

impl Samples {
    fn add(&mut self, what: &str, unit: &'static str, value: f64) {
        match self.0.iter_mut().find(|(known, ..)| known == what) {
            Some((.., values)) => values.push(value),
            None => self.0.push((what.into(), unit, vec![value])),
        }
    }

    fn time<T>(&mut self, what: &str, work: impl FnOnce() -> Result<T>) -> Result<()> {
        let start = Instant::now();
        work().map(|_| self.add(what, "ms", milliseconds(start)))
    }

    fn figures(self) -> Vec<Figure> {
        let figure = |(what, unit, mut values): (_, _, Vec<f64>)| {
            values.sort_by(f64::total_cmp);
            Figure {
                what,
                unit,
                median: values[values.len() / 2],
                lowest: values[0],
                highest: values[values.len() - 1],
            }
        };
        self.0.into_iter().map(figure).collect()
    }
}

fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}
