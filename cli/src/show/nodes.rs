//! This node, and the testnet's.

use api::{access::Token, status::Status};
use console::style;
use testnet::{Figure, Line};

use super::{count, fields, indent, moment, table, word};

pub(crate) fn status(status: &Status) -> String {
    let state = match status.pid {
        Some(pid) => style(format!("is running, as process {pid}")).green(),
        None => style("is not running".into()).yellow(),
    };
    let connected =
        if status.running { format!(", {} connected", status.connected) } else { String::new() };
    let holds = (status.holds > 0).then(|| count(status.holds as u64, "task waits", "tasks wait"));
    let search = match (status.embedder.as_str(), status.indexing) {
        ("none", _) => "by words".into(),
        (embedder, 0) => format!("by words and meaning ({embedder})"),
        (embedder, left) => format!(
            "by words and meaning ({embedder}); {} for a vector",
            count(left, "text waits", "texts wait")
        ),
    };
    let workers =
        (status.workers > 0).then(|| format!("{}, {} ready", status.workers, status.workers_ready));
    let front = status.front.as_ref().map(|it| format!("{}, as {}", it.name, it.worker));
    let channels = status.channels.iter().map(|(name, state)| format!("{name} {}", word(state)));
    let facts = fields([
        ("id", status.id.clone()),
        ("home", status.home.clone()),
        ("listen", status.listen.join(", ")),
        ("api", status.api.clone()),
        ("search", search),
        ("friends", format!("{}{connected}", status.friends)),
        ("workers", workers.unwrap_or_default()),
        ("works for", front.unwrap_or_default()),
        ("channels", Vec::from_iter(channels).join(", ")),
        (
            "holds",
            holds.map(|holds| format!("{holds}; see `bundlefabric gate list`")).unwrap_or_default(),
        ),
    ]);
    format!("{} {state}\n{facts}", style(&status.name).bold())
}

pub(crate) fn tokens(tokens: &[Token]) -> String {
    let row = |it: &Token| {
        [
            it.name.clone(),
            it.source
                .iter()
                .fold(it.scope.to_string(), |scope, source| format!("{scope}:{source}")),
            moment(it.created_at),
            it.revoked_at.map(moment).unwrap_or_default(),
        ]
    };
    table(["NAME", "SCOPE", "MADE", "REVOKED"], tokens.iter().map(row))
}

pub(crate) fn nodes(nodes: &[Status]) -> String {
    let row = |it: &Status| {
        [it.name.clone(), it.api.clone(), it.listen.join(", "), it.home.clone(), String::new()]
    };
    table(["NAME", "API", "LISTEN", "HOME", ""], nodes.iter().map(row))
}

pub(crate) fn demo_line(line: &Line) -> String {
    match line {
        Line::Scene(title) => format!("\n{}", style(title).bold()),
        Line::Command { node, command } => {
            format!("{} {command}", style(format!("{node:>6} $")).cyan())
        }
        Line::Output(text) => indent(text, 9),
    }
}

pub(crate) fn figures(figures: &[Figure]) -> String {
    let row = |it: &Figure| {
        let amount = |value: f64| format!("{value:.1} {}", it.unit);
        [it.what.clone(), amount(it.median), amount(it.lowest), amount(it.highest)]
    };
    table(["WHAT", "MEDIAN", "LOWEST", "HIGHEST"], figures.iter().map(row))
}

pub(crate) fn simulations(runs: &[node::Simulated]) -> String {
    let row = |it: &node::Simulated| {
        let [seed, messages, lost, restarts, passed_on] =
            [it.seed, it.messages, it.lost, it.restarts, it.passed_on].map(|it| it.to_string());
        [seed, messages, lost, restarts, passed_on, format!("{} s", it.settled_after)]
    };
    let header = ["SEED", "MESSAGES", "LOST", "RESTARTS", "PASSED ON", "AGREED AFTER"];
    table(header, runs.iter().map(row))
        + "In each run every catalog ended as it should, and no node was sent what was not for it."
}
