//! The whole job on three nodes. Each line shown is what a real command printed.

use std::path::Path;

use api::{
    bundles::{Shown, State},
    resolve::{Decision, Resolution},
    tasks::Task,
};
use include_dir::{Dir, include_dir};
use serde::Serialize;

use crate::{Error, Node, Program, Result, write_files};

static MANUAL: Dir = include_dir!("$CARGO_MANIFEST_DIR/../docs");

const ID: &str = "handbook";
const ABOUT_THE_MANUAL: &str = "what does a revocation cover";
const ABOUT_THE_NOTES: &str = "when are the greenhouse orchids misted";

const ON_THE_LAPTOP: [(&str, &str); 5] = [
    (
        "notes/greenhouse.md",
        "# Greenhouse\n\nThe orchids are misted on Mondays and Thursdays, before nine.\n",
    ),
    ("pictures/holiday/beach.jpg", ""),
    ("tidy/manifest.yaml", "id: tidy\ndescription: Clears old pictures out of a folder.\n"),
    ("tidy/tools/tools.yaml", "tools:\n  - id: exec\n"),
    (
        "tidy/agents/workflows.yaml",
        "workflows:\n  - name: clear\n    when: clear old pictures out of a folder\n    steps:\n      \
         - {id: delete, tool: exec, with: {command: 'rm -rf \"$DIR/holiday\"'}}\n",
    ),
];

/// What the demo shows.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    /// What comes next.
    Scene(&'static str),
    Command {
        node: String,
        command: String,
    },
    Output(String),
}

struct Stage<F>(F);

/// Runs the demo on the documents in `from`, or on the manual, and leaves nothing behind.
pub fn demo(program: &Program, from: Option<&Path>, say: impl FnMut(Line)) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("bundlefabric-demo-").tempdir()?;
    let folder = folder.path();
    std::fs::create_dir(folder.join("manual"))?;
    MANUAL.extract(folder.join("manual"))?;
    write_files(folder, &ON_THE_LAPTOP)?;
    let mut stage = Stage(say);

    stage.scene(
        "Three nodes in a line: studio and laptop are both friends of coop, not of each other",
    );
    let [studio, coop, laptop] =
        ["studio", "coop", "laptop"].map(|name| Node::started(program, folder, name));
    let (studio, coop, laptop) = (studio?, coop?, laptop?);
    coop.befriend(&studio)?;
    coop.befriend(&laptop)?;
    stage.show(&coop, 0, &["trust", "list"])?;

    stage.scene("studio builds a bundle from documents, and publishes it");
    stage.show(
        &studio,
        0,
        &["build", &from.map_or("manual".into(), Path::to_string_lossy), "--name", ID],
    )?;
    stage.show(&studio, 0, &["publish", ID, "--to", "public"])?;

    stage.scene("laptop hears of it through coop, and takes no content without consent");
    laptop.wait_for_bundle(ID, State::Announced)?;
    stage.show(&laptop, 0, &["list"])?;
    let question =
        if from.is_some() { question_for(&studio, &laptop)? } else { ABOUT_THE_MANUAL.into() };
    stage.show(&laptop, 3, &["ask", &question])?;

    stage.scene("laptop consents, fetches from studio, and answers with citations");
    stage.show(&laptop, 0, &["fetch", ID, "--yes"])?;
    stage.show(&laptop, 0, &["ask", &question])?;

    stage.scene("A question that no bundle covers gets one built");
    stage.show(&laptop, 5, &["ask", ABOUT_THE_NOTES])?;
    stage.show(&laptop, 0, &["ask", ABOUT_THE_NOTES, "--from", "notes"])?;

    stage.scene("A step that would delete a folder is held, and rejected");
    stage.show(&laptop, 0, &["add", "tidy"])?;
    stage.show(
        &laptop,
        4,
        &["ask", "clear out old pictures", "--bundle", "tidy", "--dir", "pictures", "--write"],
    )?;
    let held: Vec<Task> = laptop.json(&["gate", "list"])?;
    let hold = held.into_iter().find_map(|task| task.gate.hold).unwrap_or_default();
    stage.show(&laptop, 0, &["gate", "reject", &hold, "--reason", "those are the only copies"])?;
    if !folder.join("pictures/holiday/beach.jpg").exists() {
        return Err(Error::Unexpected("the rejected step ran".into()));
    }

    stage.scene("studio takes its bundle back, and that reaches laptop too");
    stage.show(&studio, 0, &["revoke", ID, "--reason", "it is out of date"])?;
    laptop.wait_for_bundle(ID, State::Revoked)?;
    stage.show(&laptop, 1, &["ask", &question, "--bundle", ID])?;

    stage.scene("All of it is in laptop's signed audit log");
    stage.show(&laptop, 0, &["audit", "verify"])
}

impl<F: FnMut(Line)> Stage<F> {
    fn scene(&mut self, title: &'static str) {
        self.0(Line::Scene(title));
    }

    /// Shows a command and what it printed. The demo fails unless it exits with `code`.
    fn show(&mut self, node: &Node, code: i32, args: &[&str]) -> Result<()> {
        let quoted = args
            .iter()
            .map(|word| if word.contains(' ') { format!("'{word}'") } else { (*word).into() });
        let command = format!("bundlefabric {}", quoted.collect::<Vec<_>>().join(" "));
        self.0(Line::Command { node: node.name().into(), command });
        let ran = node.run(args)?.exited(code)?;
        // `ask` says which bundle it uses before it answers; other asides come after the result.
        let (before, after) = ran
            .stderr
            .split_inclusive('\n')
            .partition::<String, _>(|line| line.starts_with("using "));
        self.0(Line::Output(before + &shorten_quotes(&ran.stdout) + &after));
        Ok(())
    }
}

/// A question about some topic of the documents, which the manifest alone is enough to route.
fn question_for(publisher: &Node, asker: &Node) -> Result<String> {
    let Shown { mut capabilities, .. } = publisher.json(&["show", ID])?;
    capabilities.sort_by_key(|topic| topic.split_whitespace().count().abs_diff(4));
    for topic in capabilities.iter().take(20) {
        let question = format!("tell me about {}", topic.to_lowercase());
        let routed = asker.run(&["--json", "resolve", &question])?.json::<Resolution>()?.decision
            == Decision::Fetch;
        if routed && publisher.run(&["ask", &question])?.code == Some(0) {
            return Ok(question);
        }
    }
    Err(Error::Unexpected("the documents have no title or heading to ask about".into()))
}

/// Keeps the first lines of each quoted passage.
fn shorten_quotes(answer: &str) -> String {
    const KEPT: usize = 5;
    let mut quoted = 0;
    let shown = answer.split_inclusive('\n').filter_map(|line| {
        quoted = if line.starts_with('>') { quoted + 1 } else { 0 };
        (quoted <= KEPT).then_some(line).or((quoted == KEPT + 1).then_some("> …\n"))
    });
    shown.collect()
}
