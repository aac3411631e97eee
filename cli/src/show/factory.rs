//! What a source was sent, what a refresh changed, and how a bundle did on its scenarios.

use api::{
    factory::{Changed, Refreshed, Report},
    ingest::Document,
};
use console::style;
use indicatif::HumanBytes;

use super::{count, done, line, table, word};

/// The most changed documents that are named.
const NAMED: usize = 20;

pub(crate) fn documents(documents: &[Document]) -> String {
    let row = |it: &Document| [it.name.clone(), HumanBytes(it.size).to_string()];
    table(["NAME", "SIZE"], documents.iter().map(row))
}

pub(crate) fn refreshed(Refreshed { bundle, changes }: &Refreshed) -> String {
    if changes.is_empty() {
        return format!(
            "{} {} is up to date: nothing has changed",
            bundle.reference, bundle.version
        );
    }
    let named = changes.iter().take(NAMED);
    let named = named.map(|Changed { source, change }| format!("\n  {:7}  {source}", word(change)));
    let more = (changes.len() > NAMED).then(|| format!("\n  and {} more", changes.len() - NAMED));
    [done("refreshed", bundle)].into_iter().chain(named).chain(more).collect()
}

pub(crate) fn report(Report { id, version, passed, scenarios, .. }: &Report) -> String {
    if scenarios.is_empty() {
        return format!("{id} {version} has no scenarios");
    }
    let failures = scenarios.iter().filter(|it| !it.passed).map(|it| {
        let faults: String = it.faults.iter().map(|fault| format!("  {}\n", line(fault))).collect();
        let failed = style("failed").red();
        format!("{failed} {}\n  asked: {}\n{faults}\n", line(&it.name), line(&it.input))
    });
    let all = count(scenarios.len() as u64, "scenario", "scenarios");
    failures.chain([format!("{id} {version} passed {passed} of {all}")]).collect()
}
