//! How well the gate tells supported claims from unsupported ones, beside plain word overlap.
//!
//! A set is a `.jsonl` file, each row with an `evidence`, a `claim` and whether that is `supported`.
//! The gate calls a claim unsupported if it has any finding.

use std::{collections::HashSet, fs, path::Path, time::Instant};

use api::tasks::Verdict;
use serde::Deserialize;
use serde_json::json;

use super::{
    Samples, milliseconds,
    observer::Observer,
    quality::{about, rows},
};
use crate::{Node, Program, Result};

#[derive(Deserialize)]
struct Row {
    evidence: String,
    claim: String,
    supported: bool,
}

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    sets: &Path,
    samples: &mut Samples,
) -> Result<()> {
    let entries = fs::read_dir(sets).map_err(|error| about(sets, error))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|it| it == "jsonl"));
    files.sort();
    if files.is_empty() {
        return Err(about(sets, "it has no .jsonl file; name a folder of labelled claims"));
    }
    let node = Node::started(program, folder, "node")?;
    let observer = Observer::of(&node)?;
    for file in files {
        let (set, rows) = (file.file_stem().unwrap_or_default().display(), rows::<Row>(&file)?);
        if rows.iter().all(|it| it.supported) || rows.iter().all(|it| !it.supported) {
            return Err(about(&file, "it needs both supported and unsupported claims"));
        }
        let mut passed = Vec::new();
        for Row { evidence, claim, .. } in &rows {
            let (check, start) = (json!({"answer": claim, "evidence": [evidence]}), Instant::now());
            let verdict: Verdict = observer.call("/api/gate/check", Some(check))?;
            samples.add(&format!("{set}: one check, over HTTP"), "ms", milliseconds(start));
            passed.push(verdict.findings.is_empty());
        }
        let ours = balanced_accuracy(&rows, passed.into_iter());
        samples.add(&format!("{set}: balanced accuracy, the gate"), "%", ours);
        samples.add(&format!("{set}: balanced accuracy, word overlap"), "%", best_overlap(&rows));
    }
    Ok(())
}

/// The mean of the shares of supported and of unsupported rows that are told right, in percent.
fn balanced_accuracy(rows: &[Row], passed: impl Iterator<Item = bool>) -> f64 {
    let (mut right, mut all) = ([0.0; 2], [0.0; 2]);
    for (row, passed) in rows.iter().zip(passed) {
        all[usize::from(row.supported)] += 1.0;
        right[usize::from(row.supported)] += f64::from(passed == row.supported);
    }
    50.0 * (right[0] / all[0] + right[1] / all[1])
}

/// The balanced accuracy of word overlap, at the threshold that suits these very rows best.
fn best_overlap(rows: &[Row]) -> f64 {
    let shares = Vec::from_iter(rows.iter().map(overlap));
    let at = |threshold| balanced_accuracy(rows, shares.iter().map(|share| share >= threshold));
    shares.iter().map(at).fold(0.0, f64::max)
}

/// The share of the claim's distinct words that the evidence has.
fn overlap(row: &Row) -> f64 {
    let words = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
        words.map(str::to_lowercase).collect::<HashSet<_>>()
    };
    let claim = words(&row.claim);
    claim.intersection(&words(&row.evidence)).count() as f64 / claim.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_gets_its_best_threshold_and_each_label_weighs_half() {
        let claims = [("a b", true), ("A b x", true), ("a b y", false), ("x", false), ("y", false)];
        let rows = claims.map(|(claim, supported)| Row {
            evidence: "a, b".into(),
            claim: claim.into(),
            supported,
        });
        assert_eq!(balanced_accuracy(&rows, [true; 5].into_iter()), 50.0);
        assert_eq!(best_overlap(&rows).round(), 83.0);
    }
}
