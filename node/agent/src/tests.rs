//! Runs of real commands in the real sandbox, against a journal in memory.

use std::{fs, path::PathBuf, sync::Mutex};

use api::resolve::Passage;
use gate::{Reason, Threshold};
use protocol::Permissions;
use secrets::Scanner;

use crate::*;

struct Bench {
    root: tempfile::TempDir,
    journal: Mutex<Journal>,
    passages: Vec<Passage>,
    workflow: Workflow,
    tools: &'static [&'static str],
    threshold: Threshold,
}

impl Host for Bench {
    async fn passages(&self, _: &str) -> Result<Vec<Passage>, HostError> {
        Ok(self.passages.clone())
    }

    fn record(&self, entry: &Entry) -> Result<(), HostError> {
        self.journal.lock().unwrap().0.push(entry.clone());
        Ok(())
    }
}

impl Bench {
    /// Each step is an id, its needs, and a command; an empty command makes a prompt step.
    fn new(steps: &[(&str, &str, &str)]) -> Self {
        let step = |(id, needs, command): &(&str, &str, &str)| match *command {
            "" => format!("  - {{id: {id}, needs: [{needs}], prompt: Explain.}}\n"),
            _ => format!(
                "  - {{id: {id}, needs: [{needs}], tool: exec, with: {{command: {command:?}}}}}\n"
            ),
        };
        let file = format!(
            "workflows:\n- name: w\n  steps:\n{}",
            steps.iter().map(step).collect::<String>()
        );
        let root = tempfile::tempdir().unwrap();
        for folder in ["bundle", "dir/photos"] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
        }
        Self {
            root,
            journal: Mutex::default(),
            passages: Vec::new(),
            workflow: Workflows::parse(file.as_bytes()).unwrap().0.remove(0),
            tools: &["exec"],
            threshold: Threshold::default(),
        }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    async fn run(&self, intent: &str) -> Result<Ending, RunError> {
        let tools = self.tools.iter().map(|tool| tool.to_string()).collect();
        let dir = Some(Folder { path: self.path("dir"), writable: true });
        let run = Run {
            host: self,
            intent,
            workflow: &self.workflow,
            permissions: &Permissions { tools, ..Permissions::default() },
            workspace: Some(Workspace {
                bundle: self.path("bundle"),
                foreign: false,
                task: self.path("task"),
                dir,
            }),
            threshold: self.threshold,
            secrets: &Scanner::new(vec!["the-node-secret".into()]),
        };
        let journal = self.journal.lock().unwrap().clone();
        run.resume(journal).await
    }

    async fn answer(&self, intent: &str) -> String {
        match self.run(intent).await.unwrap() {
            Ending::Answered(answer, _) => answer.text,
            other => panic!("{other:?}"),
        }
    }

    async fn hold(&self) -> Held {
        let Ending::Held(held) = self.run("x").await.unwrap() else { panic!("not held") };
        self.record(&Entry::Held(held.clone())).unwrap();
        held
    }
}

#[tokio::test]
async fn the_intent_and_earlier_outputs_reach_a_command_as_data() {
    let bench = Bench::new(&[("a", "", r#"printf %s "$INTENT""#), ("b", "a", r#"cat "$STEPS/a""#)]);
    let intent = "\"; touch \"$DIR/x\" $(touch $DIR/x)";
    assert_eq!(bench.answer(intent).await, intent);
    assert!(!bench.path("dir/x").exists());
}

#[tokio::test]
async fn steps_whose_needs_are_met_run_side_by_side() {
    let bench = Bench::new(&[
        ("p", "", "mkfifo pipe"),
        ("w", "p", "echo met > pipe"),
        ("r", "p", "cat pipe"),
    ]);
    assert_eq!(bench.answer("x").await, "met");
}

#[tokio::test]
async fn an_approval_releases_one_action_once() {
    let bench = Bench::new(&[
        ("log", "", r#"echo line >> "$DIR/log""#),
        ("wipe", "log", r#"rm -r "$DIR/photos""#),
        ("more", "wipe", r#"rm "$DIR/log""#),
    ]);
    assert_eq!(bench.hold().await.assessment.reasons(), [Reason::DestructiveAction]);
    assert!(bench.hold().await.subject.text().contains("photos"), "a hold without approval stays");
    assert!(bench.path("dir/photos").exists());

    bench.record(&Entry::Approved).unwrap();
    assert_eq!(bench.hold().await.subject.text(), r#"rm "$DIR/log""#);
    assert!(!bench.path("dir/photos").exists());
    assert_eq!(fs::read_to_string(bench.path("dir/log")).unwrap(), "line\n");
}

#[tokio::test]
async fn a_step_that_started_and_has_no_receipt_is_held() {
    let bench = Bench::new(&[("log", "", r#"echo line >> "$DIR/log""#)]);
    let started = Entry::Started {
        step: "log".into(),
        command: String::new(),
        assessment: Default::default(),
    };
    bench.record(&started).unwrap();
    assert_eq!(bench.hold().await.assessment.reasons(), [Reason::ImplementationGap]);
    assert!(!bench.path("dir/log").exists());
}

#[tokio::test]
async fn an_undeclared_tool_is_refused_outright() {
    let bench = Bench { tools: &[], ..Bench::new(&[("a", "", r#"touch "$DIR/ran""#)]) };
    assert!(matches!(bench.run("x").await, Err(RunError::Undeclared { .. })));
    assert!(!bench.path("dir/ran").exists());
}

#[tokio::test]
async fn a_failed_step_ends_the_run_with_its_message() {
    let bench =
        Bench::new(&[("a", "", "echo no logs >&2; exit 3"), ("b", "a", r#"touch "$DIR/ran""#)]);
    assert_eq!(bench.run("x").await.unwrap_err().to_string(), "step `a` exited with 3:\nno logs");
    assert!(!bench.path("dir/ran").exists());
}

#[tokio::test]
async fn a_prompt_step_gives_the_outputs_it_needs_and_quoted_passages_redacted() {
    let passage = Passage {
        bundle: "me/notes".into(),
        source: "runbook.md".into(),
        lines: [3, 5],
        heading: String::new(),
        text: "It costs $5.\n\nUse the-node-secret.".into(),
        score: 1.0,
    };
    let bench = Bench {
        passages: vec![passage],
        ..Bench::new(&[("a", "", "echo 7 logins"), ("b", "a", "")])
    };
    let Ending::Answered(answer, assessment) = bench.run("x").await.unwrap() else { panic!() };
    let quote = "> It costs $5.\n>\n> Use [redacted secret of this node].";
    assert_eq!(answer.text, format!("7 logins\n\n{quote}\n\n[1] runbook.md:3-5"));
    assert_eq!(assessment.score(), 0);
}

#[tokio::test]
async fn a_result_at_the_threshold_is_held_until_it_is_approved() {
    let flood = Bench::new(&[("a", "", "head -c 2000000 /dev/zero | tr '\\0' x")]);
    let bench = Bench { threshold: 10.try_into().unwrap(), ..flood };
    assert!(matches!(bench.hold().await.subject, Subject::Result(_)));
    bench.record(&Entry::Approved).unwrap();
    assert!(bench.answer("x").await.starts_with("xxx"));
}
