//! Tasks, verdicts and the audit log.

use api::{
    agents::Agent,
    audit::AuditEntry,
    memory::Lesson,
    tasks::{GateStatus, Status, Task, Usage, Verdict},
    workers::Worker,
};
use console::style;

use super::{count, fields, indent, line, moment, table, word};

pub(crate) fn tasks(tasks: &[Task]) -> String {
    let row = |it: &Task| {
        [
            it.id[..8].into(),
            moment(it.created_at),
            standing(it),
            it.stop_score.to_string(),
            line(&it.title),
        ]
    };
    table(["ID", "ASKED", "STATE", "SCORE", "INTENT"], tasks.iter().map(row))
}

pub(crate) fn task(task: &Task) -> String {
    let resolution = task
        .resolution
        .as_ref()
        .map(|it| format!("{} {}", word(&it.decision), it.chosen.join(", ")));
    let facts = fields([
        ("intent", line(task.intent())),
        ("asked", moment(task.created_at)),
        ("state", standing(task)),
        ("waits", task.waits_because.clone().unwrap_or_default()),
        ("worker", task.worker.clone().unwrap_or_default()),
        ("decision", resolution.unwrap_or_default()),
        ("workflow", line(task.workflow.as_deref().unwrap_or_default())),
        ("assignee", line(task.assignee.as_deref().unwrap_or_default())),
        ("conversation", line(task.conversation.as_deref().unwrap_or_default())),
        ("model", usage(&task.usage)),
        ("next try", task.retry_at.map(moment).unwrap_or_default()),
        ("error", line(task.error.as_deref().unwrap_or_default())),
    ]);
    let gate = (!task.gate.findings.is_empty()).then(|| verdict(&task.gate));
    let parts = [Some(format!("{}\n{facts}", style(&task.id).bold())), gate, task.answer.clone()];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

fn usage(
    Usage { steps, input_tokens, cached_tokens, output_tokens, cost, models }: &Usage,
) -> String {
    if *steps == 0 {
        return String::new();
    }
    let models = Vec::from_iter(models.iter().map(String::as_str)).join(", ");
    let (steps, cost) = (
        count((*steps).into(), "step", "steps"),
        cost.map(|it| format!(", ${it:.4}")).unwrap_or_default(),
    );
    format!(
        "{models}: {steps}, {input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out{cost}"
    )
}

pub(crate) fn lessons(lessons: &[Lesson]) -> String {
    let show = |Lesson { id, bundle, intent, actions, sources, learned_at }: &Lesson| {
        let facts = [
            ("intent", line(intent)),
            ("bundle", bundle.clone()),
            ("learned", moment(*learned_at)),
            ("sources", line(&sources.join(", "))),
        ];
        format!("{}\n{}{}", style(id).bold(), fields(facts), indent(&actions.join("\n"), 4))
    };
    lessons.iter().map(show).collect::<Vec<_>>().join("\n")
}

pub(crate) fn agents(agents: &[Agent]) -> String {
    let row = |Agent { name, status, tasks, last_seen }: &Agent| {
        let waiting = tasks.iter().filter(|it| it.status == Status::Pending).count();
        let doing = tasks.iter().filter(|it| it.status != Status::Pending);
        [
            name.clone(),
            word(status),
            last_seen.map(moment).unwrap_or_default(),
            waiting.to_string(),
            titles(doing),
        ]
    };
    table(["NAME", "STATE", "LAST SEEN", "WAITING", "TASKS"], agents.iter().map(row))
}

pub(crate) fn workers(workers: &[Worker]) -> String {
    let row = |it: &Worker| {
        [
            it.name.clone(),
            word(&it.status),
            it.last_seen.map(moment).unwrap_or_default(),
            it.at_once.map(|most| format!("{} of {most}", it.tasks.len())).unwrap_or_default(),
            it.trouble.as_deref().map_or_else(|| titles(it.tasks.iter()), line),
        ]
    };
    table(["NAME", "STATE", "LAST SEEN", "RUNS", "DOING"], workers.iter().map(row))
}

fn titles<'a>(tasks: impl Iterator<Item = &'a Task>) -> String {
    Vec::from_iter(tasks.map(|it| format!("{} {}", &it.id[..8], line(&it.title)))).join("; ")
}

pub(crate) fn holds(tasks: &[Task]) -> String {
    let show = |it: &Task| {
        let bundle = it
            .resolution
            .iter()
            .flat_map(|resolution| &resolution.chosen)
            .cloned()
            .collect::<Vec<_>>();
        let facts = [
            ("intent", line(&it.title)),
            ("bundle", bundle.join(", ")),
            ("assignee", line(it.assignee.as_deref().unwrap_or_default())),
            ("task", it.id.clone()),
        ];
        verdict(&it.gate) + &fields(facts)
    };
    tasks.iter().map(show).collect::<Vec<_>>().join("\n")
}

pub(crate) fn verdict(verdict: &Verdict) -> String {
    let state = match (verdict.status, &verdict.approved_by) {
        (GateStatus::Open, Some(by)) => style(format!("approved by {by}")).green(),
        (GateStatus::Open, None) => style("passes".into()).green(),
        (GateStatus::Blocked, _) => style("blocked".into()).red(),
        (GateStatus::AwaitingApproval, _) => {
            style(format!("held as {}", verdict.hold.as_deref().unwrap_or_default())).red()
        }
    };
    let held = verdict.held.as_deref().map(|text| indent(text, 4)).unwrap_or_default();
    let findings = verdict.findings.iter().map(|it| {
        format!("  {} `{}`: {}\n", style(it.reason).yellow(), line(&it.text), line(&it.why))
    });
    format!(
        "{state}: score {}, {}\n{held}{}",
        verdict.stop_score,
        verdict.risk_level,
        findings.collect::<String>()
    )
}

pub(crate) fn audit(entries: &[AuditEntry]) -> String {
    let row = |it: &AuditEntry| {
        let task = it.task_id.as_deref().map_or("", |id| &id[..8]).into();
        [
            it.id.clone(),
            moment(it.created_at),
            it.actor.clone(),
            it.event.clone(),
            task,
            it.stop_score.to_string(),
            line(&it.detail),
        ]
    };
    table(["ID", "WHEN", "ACTOR", "EVENT", "TASK", "SCORE", "DETAIL"], entries.iter().map(row))
}

fn standing(task: &Task) -> String {
    task.outcome.map_or_else(|| word(&task.status), |outcome| word(&outcome))
}
