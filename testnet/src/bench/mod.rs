//! Timings of whole processes, as a user feels them, beside the tools that do the same job.

mod git;
mod sharing;
mod skills;

use std::{path::Path, time::Instant};

use serde::Serialize;

use crate::{Program, Result};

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

/// Measures each thing `runs` times: sharing, or else what is done with the Agent Skills in `skills`.
pub fn bench(program: &Program, runs: usize, skills: Option<&Path>) -> Result<Vec<Figure>> {
    let folder = tempfile::Builder::new().prefix("bundlefabric-bench-").tempdir()?;
    let mut samples = Samples::default();
    match skills {
        None => sharing::measure(program, folder.path(), runs, &mut samples)?,
        Some(skills) => skills::measure(program, folder.path(), skills, runs, &mut samples)?,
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
