//! How soon a webhook is acknowledged. Its message and its task are on disk by then.

use std::{path::Path, time::Instant};

use serde_json::{Value, json};

use super::{Samples, connection::Connection, milliseconds};
use crate::{Error, Node, Program, Result, signing, write_files};

const KEY: &str = "made up for a benchmark";
const BURST: usize = 500;

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let node = Node::started(program, folder, "node")?;
    let document = "# Backups\n\nRestore the newest snapshot with `pgrestore`.\n";
    write_files(folder, &[("docs/backups.md", document), ("node/secret", &signing::secret(KEY))])?;
    node.ok(&["build", "docs", "--name", "docs"])?;
    let channel = "{kind: webhook, secret: {file: secret}, bundles: [docs]}";
    node.ok(&["config", "set", "channels.bench", channel])?;
    let mut sender =
        Sender(Connection::open(node.status()?.api.trim_start_matches("http://"), "Accept: */*")?);
    sender.answer("first")?;
    for run in 0..runs {
        let id = format!("alone{run}");
        samples.add("a webhook is acknowledged", "ms", sender.send(&id, "")?);
        sender.answer(&id)?;
        samples.add("the same one again is acknowledged", "ms", sender.send(&id, "")?);
        samples.time("a webhook is answered, with no model", || {
            sender.answer(&format!("whole{run}"))
        })?;
    }
    let burst = (0..BURST).map(|number| sender.send(&format!("burst{number}"), ""));
    let mut times = burst.collect::<Result<Vec<_>>>()?;
    let what = format!("each of {BURST} in a row, while their tasks run");
    times.iter().for_each(|time| samples.add(&what, "ms", *time));
    times.sort_by(f64::total_cmp);
    samples.add("the 99th percentile of those", "ms", times[BURST * 99 / 100]);
    (0..BURST).try_for_each(|number| sender.answer(&format!("burst{number}")))
}

struct Sender(Connection);

impl Sender {
    /// Gives the milliseconds until the reply.
    fn send(&mut self, id: &str, query: &str) -> Result<f64> {
        let body = json!({"text": "how do I restore a snapshot"}).to_string();
        self.0.set_credential(signing::headers(KEY, id, signing::now(), &body).trim_end());
        let start = Instant::now();
        self.0.call(&format!("POST /hooks/bench{query}"), &body).map(|()| milliseconds(start))
    }

    fn answer(&mut self, id: &str) -> Result<()> {
        self.send(id, "?wait=true")?;
        match serde_json::from_slice::<Value>(&self.0.body)? {
            reply if reply["data"]["outcome"] == "answered" => Ok(()),
            reply => Err(Error::Unexpected(format!("a webhook was answered with {reply}"))),
        }
    }
}
