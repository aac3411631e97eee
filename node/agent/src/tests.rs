//! Runs of real commands in the real sandbox, against a journal in memory.

use std::{fs, path::PathBuf, sync::Mutex, time::Duration};

use api::resolve::Passage;
use gate::{Reason, Threshold};
use models::chat::{ChatError, Piece, Request, Turn};
use protocol::Permissions;
use secrets::{Keyring, Scanner};

use crate::*;

struct Bench {
    root: tempfile::TempDir,
    journal: Mutex<Journal>,
    passages: Vec<Passage>,
    workflow: Workflow,
    tools: &'static [&'static str],
    threshold: Threshold,
    /// What its model says, if it has one.
    reply: Option<&'static str>,
    news: Mutex<Vec<News>>,
}

#[async_trait::async_trait]
impl Host for Bench {
    async fn answering(&self, _: &str) -> Result<Vec<Passage>, HostError> {
        Ok(self.passages.clone())
    }

    async fn search(&self, query: &str) -> Result<Vec<Passage>, HostError> {
        self.answering(query).await
    }

    async fn reply(
        &self,
        _: Request<'_>,
        on_text: &mut (dyn for<'a> FnMut(Piece<'a>) + Send),
    ) -> Result<Turn, ChatError> {
        let text = self.reply.ok_or_else(ChatError::default)?;
        text.split_inclusive(|_| true).for_each(|letter| on_text(Piece::Text(letter)));
        Ok(Turn { text: text.into(), ..Turn::default() })
    }

    fn exchanges(&self, _: usize) -> Result<Vec<Exchange>, HostError> {
        Ok(Vec::new())
    }

    fn record(&self, entries: &[Entry]) -> Result<(), HostError> {
        self.journal.lock().unwrap().0.extend_from_slice(entries);
        Ok(())
    }

    fn tell(&self, news: News) {
        self.news.lock().unwrap().push(news);
    }
}

fn passage(source: &str, text: &str) -> Passage {
    let (bundle, heading) = ("me/notes".into(), String::new());
    Passage { bundle, source: source.into(), lines: [3, 5], heading, text: text.into(), score: 1.0 }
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
            reply: None,
            news: Mutex::default(),
        }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    async fn run(&self, intent: &str) -> Result<Ending, RunError> {
        let tools = self.tools.iter().map(|tool| tool.to_string()).collect();
        let dir = Some(Folder { path: self.path("dir"), writable: true });
        let secrets = Scanner::new(vec!["the-node-secret".into()]);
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
            policy: &self.threshold.into(),
            means: Means {
                sandbox: &sandbox::Sandbox::new(Default::default()),
                keyring: &Keyring::new(self.root.path(), secrets.clone()),
                modules: Some(&Modules::new(&self.path("modules"), secrets)),
                settings: &Default::default(),
                connections: &Default::default(),
            },
            brief: self.reply.map(|_| Brief {
                instructions: String::new(),
                recalled: Vec::new(),
                preference: Vec::new(),
                is_complex: false,
                deerflow: None,
                budget: Budget {
                    steps: 1,
                    tokens: 1,
                    time: Duration::from_secs(3600),
                    time_used: Duration::ZERO,
                },
            }),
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
        self.record(&[Entry::Held(held.clone())]).unwrap();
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

    bench.record(&[Entry::Approved]).unwrap();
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
        reads_outside: false,
    };
    bench.record(&[started]).unwrap();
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
    let bench = Bench {
        passages: vec![passage("runbook.md", "It costs $5.\n\nUse the-node-secret.")],
        ..Bench::new(&[("a", "", "echo 7 logins"), ("b", "a", "")])
    };
    let Ending::Answered(answer, assessment) = bench.run("x").await.unwrap() else { panic!() };
    let quote = "> It costs $5.\n>\n> Use [redacted secret of this node].";
    assert_eq!(answer.text, format!("7 logins\n\n{quote}\n\n[1] runbook.md:3-5"));
    assert_eq!(assessment.score(), 0);
}

#[tokio::test]
async fn a_result_at_the_threshold_is_held_until_it_is_approved() {
    let flood = Bench::new(&[("a", "", "yes xxx | head -c 2000000")]);
    let bench = Bench { threshold: 10.try_into().unwrap(), ..flood };
    assert!(matches!(bench.hold().await.subject, Subject::Result(_)));
    bench.record(&[Entry::Approved]).unwrap();
    assert!(bench.answer("x").await.starts_with("xxx"));
}

#[tokio::test]
async fn paragraphs_are_shown_as_they_will_stand_until_the_gate_stops_the_answer() {
    let bench = Bench {
        passages: vec![
            passage("a.md", "Backups run at noon."),
            passage("b.md", "The disk holds 9 copies."),
        ],
        reply: Some(
            "The disk holds 9 copies [2].\n\nThe tape robot stands in Oslo.\n\n\
             The plan costs $40 per month. It is illegal to delete them.\n\nBackups run at noon [1].\n\n",
        ),
        ..Bench::new(&[("answer", "", "")])
    };
    let Subject::Result(answer) = bench.hold().await.subject else { panic!() };
    let said = [
        "The disk holds 9 copies [1].",
        "The disk holds 9 copies [1].\n\nThe tape robot stands in Oslo. [unverified]",
    ];
    assert_eq!(
        *bench.news.lock().unwrap(),
        [0, 1].map(|at| News::Said { text: said[at].into(), is_flawless: at == 0 })
    );
    assert!(
        answer.text.starts_with(said[1])
            && answer.text.ends_with("noon [2].\n\n[1] b.md:3-5\n[2] a.md:3-5")
    );
}

#[test]
fn a_journal_from_before_there_were_models_is_read() {
    let stored = r#"[{"started": {"step": "a", "command": "true", "assessment": {"findings": []}}},
        {"receipt": {"step": "a", "exit": {"code": 0}, "stdout": "", "stderr": "", "truncated": false}}]"#;
    let journal = Journal(serde_json::from_str(stored).unwrap());
    assert_eq!(Vec::from_iter(journal.successes()), ["true"]);
}
