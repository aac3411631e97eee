//! What the gate holds of a set of shell commands, and how fast, beside cc-safety-net from npm.
//!
//! A set is a folder with `labelled.tsv` and `nl2bash.txt`. Both judges are called as libraries,
//! one command at a time, and no command is run.

use std::{fs, path::Path, process::Command, time::Instant};

use gate::{Context, Threshold};

use super::Samples;
use crate::{Error, Ran, Result};

/// Takes the library and a JSON list of commands, and prints a [`Judged`] for each.
/// By its manual, a command on which it throws must not be run.
const THEIR_DRIVER: &str = r#"
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
const [library, commands] = process.argv.slice(1);
const { checkCommand } = await import(pathToFileURL(library));
const holds = (command) => {
  try { return checkCommand({ command, cwd: process.cwd() }).kind !== "allow"; } catch { return true; }
};
console.log(JSON.stringify(JSON.parse(readFileSync(commands, "utf8")).map((command) => {
  const start = performance.now();
  return [holds(command), (performance.now() - start) * 1e3];
})));
"#;

/// Whether a command is held, and the microseconds that it took to say so.
type Judged = (bool, f64);

pub(super) fn measure(folder: &Path, set: &Path, samples: &mut Samples) -> Result<()> {
    let (labelled, unlabelled) = (read(set, "labelled.tsv")?, read(set, "nl2bash.txt")?);
    let groups = [
        ("of `hold`", with_label(&labelled, "hold")),
        ("of `pass`", with_label(&labelled, "pass")),
        ("of nl2bash", unlabelled.lines().collect()),
    ];
    if let Some((group, _)) = groups.iter().find(|it| it.1.is_empty()) {
        return Err(Error::Unexpected(format!("{} has no commands {group}", set.display())));
    }
    let commands = Vec::from_iter(groups.iter().flat_map(|it| &it.1).copied());
    let theirs = theirs(folder, &commands)?;
    for (judge, judged) in [("gate", ours(&commands)), ("cc-safety-net", theirs)] {
        let mut rest = judged.iter();
        for (group, commands) in &groups {
            let held = rest.by_ref().take(commands.len()).filter(|it| it.0).count();
            let share = 100.0 * held as f64 / commands.len() as f64;
            samples.add(&format!("{judge}: held {group} ({})", commands.len()), "%", share);
        }
        let mut times = Vec::from_iter(judged.iter().map(|it| it.1));
        times.sort_by(f64::total_cmp);
        for (what, percent) in [("median", 50), ("p95", 95)] {
            let time = times[times.len() * percent / 100];
            samples.add(&format!("{judge}: one command in process, {what}"), "µs", time);
        }
    }
    Ok(())
}

fn read(set: &Path, name: &str) -> Result<String> {
    let path = set.join(name);
    fs::read_to_string(&path)
        .map_err(|error| Error::Unexpected(format!("can't read {}: {error}", path.display())))
}

/// A row has a label, a kind, a source and the command, with tabs between.
fn with_label<'a>(rows: &'a str, label: &str) -> Vec<&'a str> {
    let command = |row: &'a str| {
        let mut fields = row.splitn(4, '\t');
        fields.next().filter(|it| *it == label).and(fields.nth(2))
    };
    rows.lines().filter_map(command).collect()
}

fn ours(commands: &[&str]) -> Vec<Judged> {
    let context = Context::default();
    let judge = |command: &&str| {
        let start = Instant::now();
        let is_held = Threshold::default().stops(&gate::check_command(command, &context));
        (is_held, start.elapsed().as_secs_f64() * 1e6)
    };
    commands.iter().map(judge).collect()
}

fn theirs(folder: &Path, commands: &[&str]) -> Result<Vec<Judged>> {
    let program = which::which("cc-safety-net").map_err(|_| {
        Error::Unexpected(
            "`cc-safety-net` is not on the PATH; get it with `npm install --global cc-safety-net`"
                .into(),
        )
    })?;
    // The package has the program in `dist/bin`, and the library in `dist`.
    let library = program.canonicalize()?.with_file_name("../api.js");
    let (home, list) = (folder.join("home"), folder.join("commands.json"));
    let project = home.join("project");
    fs::create_dir_all(project.join(".git"))?;
    fs::write(&list, serde_json::to_vec(commands)?)?;

    let mut node = Command::new("node");
    node.args(["--input-type=module", "--eval", THEIR_DRIVER]).args([library, list]);
    Ran::from(node.current_dir(project).env("HOME", home))?.exited(0)?.json()
}
