//! What a task costs beside its model, with one that answers at once.

use std::{path::Path, thread, time::Instant};

use api::tasks::{Outcome, Task};
use serde_json::{Value, json};

use super::{
    Samples, milliseconds,
    observer::{Observer, peak_megabytes},
};
use crate::{Dice, Error, Model, Node, Program, Reply, Result, write_files};

const MESSAGES: usize = 4;
const COMMANDS: usize = 20;
pub(super) const QUESTION: &str = "how do I restore a snapshot";
pub(super) const ANSWER: &str = "Restore the newest snapshot with `pgrestore`.";

pub(super) fn measure(
    program: &Program,
    folder: &Path,
    conversations: usize,
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let (node, model) = (
        Node::started(program, folder, "node")?,
        Model::start(|_| Reply::text(format!("{ANSWER} [1]")))?,
    );
    let mut dice = Dice(1);
    let pages = (0..50).map(|number| (format!("docs/{number}.md"), dice.prose(4_096)));
    let step = |at: usize| json!({"id": at.to_string(), "needs": Vec::from_iter(at.checked_sub(1).map(|it| it.to_string())), "tool": "exec", "with": {"command": "true"}});
    let workflow =
        |name, steps| json!({"name": name, "steps": Vec::from_iter((0..steps).map(step))});
    let files = [
        ("docs/backups.md", format!("# Backups\n\n{ANSWER}\n")),
        ("job/manifest.yaml", "id: job".into()),
        ("job/tools/tools.yaml", "tools: [{id: exec}]".into()),
        (
            "job/agents/workflows.yaml",
            json!({"workflows": [workflow("one", 1), workflow("more", 1 + COMMANDS)]}).to_string(),
        ),
    ];
    write_files(
        folder,
        &Vec::from_iter(pages.chain(files.map(|(path, text)| (path.into(), text)))),
    )?;
    node.ok(&["build", "docs", "--name", "docs"])?;
    node.ok(&["add", "job"])?;
    model.serve(&node)?;

    let observer = Observer::of(&node)?;
    for (embedder, search) in [("none", "by words"), ("builtin", "by words and meaning")] {
        node.use_embedder(embedder)?;
        node.ok(&["embed"])?;
        for run in 0..runs {
            // Another intent each time, so that none has its vector already.
            let intent = format!("{QUESTION} {run}");
            samples.time(&format!("a one-turn task, {search}: HTTP"), || {
                ask(&observer, json!({"title": intent}))
            })?;
            samples.time(&format!("a one-turn task, {search}: `ask`"), || {
                node.ok(&["ask", &intent, "again"])
            })?;
        }
    }
    for _ in 0..runs {
        let time = |workflow| {
            let start = Instant::now();
            ask(&observer, json!({"title": "run", "bundle": "job", "workflow": workflow}))
                .map(|_| milliseconds(start))
        };
        let (one, more) = (time("one")?, time("more")?);
        samples.add("a task that runs `true`: HTTP", "ms", one);
        samples.add(
            "one more `true`: gated, journalled and sandboxed",
            "ms",
            (more - one) / COMMANDS as f64,
        );
    }
    if conversations == 0 {
        Ok(())
    } else {
        crowd(&node, &observer, &model, conversations, samples)
    }
}

/// Each conversation sends all its messages without waiting for an answer.
fn crowd(
    node: &Node,
    observer: &Observer,
    model: &Model,
    conversations: usize,
    samples: &mut Samples,
) -> Result<()> {
    let before = model.asked().len();
    let converse = |name: usize| -> Result<Task> {
        let task = |number| json!({"title": format!("{QUESTION} #{name}.{number}"), "conversation": name.to_string()});
        (1..MESSAGES).try_for_each(|number| {
            observer.call::<Value>("/api/tasks", Some(task(number))).map(drop)
        })?;
        ask(observer, task(MESSAGES))
    };
    samples.time(
        &format!("{conversations} conversations of {MESSAGES} messages, all at once"),
        || {
            thread::scope(|scope| {
                let all = Vec::from_iter(
                    (0..conversations).map(|name| scope.spawn(move || converse(name))),
                );
                all.into_iter().try_for_each(|it| it.join().expect("it does not panic").map(drop))
            })
        },
    )?;
    samples.add("peak memory", "MB", peak_megabytes(node)?);

    let mut heard = vec![0; conversations];
    for asked in &model.asked()[before..] {
        let mark = asked
            .last()
            .rsplit_once('#')
            .and_then(|(_, mark)| mark.lines().next()?.split_once('.'));
        let place = mark.and_then(|(name, number)| {
            Some((name.parse::<usize>().ok()?, number.parse::<usize>().ok()?))
        });
        match place {
            Some((name, number))
                if number == heard[name] + 1 && asked.messages.len() == 2 * number - 1 =>
            {
                heard[name] = number
            }
            _ => return Err(Error::Unexpected(format!("out of order: {mark:?}"))),
        }
    }
    samples.add(
        "conversations that kept their order",
        "",
        heard.iter().filter(|it| **it == MESSAGES).count() as f64,
    );
    Ok(())
}

pub(super) fn ask(observer: &Observer, task: Value) -> Result<Task> {
    match observer.call::<Task>("/api/tasks?wait=true", Some(task))? {
        task if task.outcome == Some(Outcome::Answered) => Ok(task),
        task => {
            Err(Error::Unexpected(format!("a task ended as {:?}: {:?}", task.outcome, task.error)))
        }
    }
}
