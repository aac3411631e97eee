//! Filters of tasks and of the audit log, the figures of each day, and the log as a file.

use anyhow::{Context, Result};
use api::{
    audit::{AuditEntry, Ruling},
    stats::{Day, Levels},
    tasks::{Outcome, RiskLevel, Task},
};
use serde_json::{Value, json};
use store::records::{Records, Table};
use testnet::Node;

use crate::{
    http::{call, call_as, token},
    world::{BACKUPS, HOW_TO_RESTORE, World, assert_has, refusal},
};

fn titles(node: &Node, flags: &str) -> Result<Vec<String>> {
    let tasks: Vec<Task> =
        node.json(&Vec::from_iter(format!("task list {flags}").split_whitespace()))?;
    Ok(tasks.into_iter().map(|it| it.title).collect())
}

fn entries(node: &Node, flags: &str) -> Result<Vec<AuditEntry>> {
    Ok(node.json(&Vec::from_iter(format!("audit list {flags}").split_whitespace()))?)
}

fn stats(node: &Node, days: u16) -> Result<Vec<Day>> {
    let (_, mut reply) = call(node, &format!("GET /api/stats?days={days}"), &Value::Null)?;
    Ok(serde_json::from_value(reply["data"].take())?)
}

/// A node with the agent `coder`, and a task that is answered, one with gaps, one held and one pending.
fn busy(world: &World) -> Result<(Node, String)> {
    let node = world.daemon("solo")?;
    let coder = token(&node, "agent", "coder")?;
    let boast = "The plan costs $40 per month. It is illegal to cancel it. All tests pass.";
    for (title, result) in [
        (
            "Restore the Snapshot",
            json!({"answer": "It runs at noon.", "evidence": ["It runs at noon."]}),
        ),
        (
            "price the snapshot",
            json!({"answer": "It costs $40.", "evidence": ["It runs at noon."]}),
        ),
        ("boast", json!({"answer": boast})),
        ("备份 backups.md", Value::Null),
    ] {
        let task =
            json!({"title": title, "assignee": "coder", "conversation": title.len().to_string()});
        let id = call(&node, "POST /api/tasks", &task)?.1["data"]["id"].take();
        if !result.is_null() {
            let route = format!("POST /api/tasks/{}/result", id.as_str().context("an id")?);
            call_as(&coder, &node, &route, &result)?;
        }
    }
    Ok((node, coder))
}

#[test]
fn tasks_are_found_by_what_they_are_now() -> Result<()> {
    let world = World::new()?;
    let (node, _) = busy(&world)?;
    for (flags, expected) in [
        ("--status completed", &["price the snapshot", "Restore the Snapshot"][..]),
        ("--status pending --assignee coder", &["备份 backups.md"]),
        ("--outcome held", &["boast"]),
        ("--gaps", &["price the snapshot"]),
        ("--conversation 5", &["boast"]),
        ("--text snapshot,RESTORE", &["Restore the Snapshot"]),
        ("--text 份,backups", &["备份 backups.md"]),
        ("--text snapshot --limit 1", &["price the snapshot"]),
        ("--text ???", &[]),
        ("--assignee nobody", &[]),
        ("--outcome held --status completed", &[]),
    ] {
        assert_eq!(titles(&node, flags)?, expected, "{flags}");
    }
    assert_has(
        &node.run(&["task", "list", "--status", "done"])?.exited(2)?.stderr,
        "`in_progress`",
    );

    let held: Vec<Task> = node.json(&["gate", "list"])?;
    call(&node, &format!("PUT /api/tasks/{}", held[0].id), &json!({"title": "brag"}))?;
    node.ok(&["task", "cancel", &held[0].id])?;
    assert!(
        titles(&node, "--text boast")?.is_empty() && titles(&node, "--outcome held")?.is_empty()
    );
    assert_eq!(titles(&node, "--text brag --outcome cancelled")?, ["brag"]);

    let [yesterday, today] = &stats(&node, 2)?[..] else { anyhow::bail!("two days") };
    let count =
        |outcome| [yesterday, today].iter().filter_map(|it| it.outcomes.get(&outcome)).sum();
    let counts: [u64; 3] = [Outcome::Answered, Outcome::Cancelled, Outcome::Held].map(count);
    assert_eq!((yesterday.tasks + today.tasks, counts), (4, [2, 1, 0]));
    assert_eq!(call(&node, "GET /api/stats?days=0", &Value::Null)?.0, 400);
    Ok(())
}

#[test]
fn a_token_lists_only_the_tasks_that_it_made_or_was_given() -> Result<()> {
    let world = World::new()?;
    let (node, coder) = busy(&world)?;
    let reader = token(&node, "read", "reader")?;
    let own =
        call_as(&reader, &node, "POST /api/tasks?wait=true", &json!({"title": "snapshot"}))?.1;
    let list = |token, query: &str| {
        call_as(token, &node, &format!("GET /api/tasks?{query}"), &Value::Null)
    };
    assert_eq!(list(&reader, "text=snapshot")?.1, json!([own]));
    assert_eq!(list(&reader, "outcome=held")?.1, json!([]));
    assert_eq!(list(&coder, "")?.1.as_array().map(Vec::len), Some(4));
    assert_eq!(list(&coder, &format!("cursor={}", own["id"].as_str().context("an id")?))?.0, 403);
    Ok(())
}

#[test]
fn the_audit_log_is_filtered_as_a_scan_of_it_would_be() -> Result<()> {
    let world = World::new()?;
    let (node, _) = busy(&world)?;
    let all = entries(&node, "")?;
    let (task, from, to) = (all[1].task_id.clone().context("a task")?, &all[6], &all[2]);
    let (since, until) = (from.created_at, to.created_at);
    type Test<'a> = &'a dyn Fn(&AuditEntry) -> bool;
    let cases: [(String, Test); 7] = [
        ("--actor token:coder".into(), &|it| it.actor == "token:coder"),
        ("--event gate.result".into(), &|it| it.event == "gate.result"),
        ("--event task --actor owner".into(), &|it| it.event == "task.created"),
        (format!("--task {}", &task[..8]), &|it| it.task_id.as_ref() == Some(&task)),
        ("--decision stop-required".into(), &|it| it.decision == Ruling::StopRequired),
        ("--level low --since 2001-01-01".into(), &|it| it.risk_level == RiskLevel::Low),
        (format!("--since {since} --until {until}"), &|it| (since..until).contains(&it.created_at)),
    ];
    for (flags, passes) in cases {
        let expected = Vec::from_iter(all.iter().filter(|it| passes(it)).cloned());
        assert!((1..all.len()).contains(&expected.len()), "{flags}");
        assert_eq!(entries(&node, &flags)?, expected, "{flags}");
    }
    Ok(())
}

#[test]
fn a_formula_in_the_csv_stays_text_and_the_json_lines_stay_as_signed() -> Result<()> {
    let world = World::new()?;
    let node = world.node("solo")?;
    assert_eq!(node.ok(&["audit", "export", "--format", "csv"])?.stdout.lines().count(), 1);
    let formula = "=SUM(1,2) \"quoted\",\nrm -r photos";
    node.ok(&["start"])?;
    let (_, reply) =
        call(&node, "POST /api/gate/hook/holds", &json!({"action": formula, "findings": []}))?;
    let csv = node.ok(&["audit", "export", "--format", "csv"])?.stdout;
    let mut rows = csv::Reader::from_reader(csv.as_bytes());
    let (columns, row) =
        (rows.headers()?.clone(), rows.records().next().with_context(|| reply.to_string())??);
    let entry: Value = serde_json::from_str(&node.ok(&["audit", "export"])?.stdout)?;
    assert_eq!(Some(columns.len()), entry.as_object().map(|it| it.len()));
    assert_eq!((&row[4], &entry["detail"]), (&*format!("'{formula}"), &json!(formula)));
    assert_eq!(entry[&columns[14]], row[14]);
    assert_eq!(call(&node, "GET /api/audit/export?format=xls", &Value::Null)?.0, 400);
    Ok(())
}

#[test]
fn a_long_past_is_read_in_pages_and_exported_whole() -> Result<()> {
    let world = World::new()?;
    let (model, node) = (world.node("model")?, world.node("solo")?);
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    model.ok(&["add", "runbook"])?;
    world.write("task.json", &model.ok(&["--json", "ask", HOW_TO_RESTORE])?.stdout)?;
    assert_has(&refusal(&model, &["testnet", "seed", "task.json", "1"])?, "only a new node");
    node.ok(&["testnet", "seed", "task.json", "1100"])?;
    node.ok(&["start"])?;

    assert_eq!(
        (titles(&node, "--limit 1050")?.len(), titles(&node, "--gaps --limit 999")?.len()),
        (1050, 110)
    );
    let (status, reply) = call(&node, "GET /api/audit?limit=1001", &Value::Null)?;
    assert_eq!((status, &reply["error"]), (400, &json!("`limit` is at most 1000")));
    let lines = node.ok(&["audit", "export"])?.stdout;
    let exported =
        lines.lines().map(serde_json::from_str).collect::<Result<Vec<AuditEntry>, _>>()?;
    assert!(exported.iter().map(|it| it.id.clone()).eq((1..=1100).map(|id| id.to_string())));
    assert_eq!(node.json::<Vec<AuditEntry>>(&["audit", "export"])?, exported);
    let days = stats(&node, 366)?;
    let sum = |level: fn(&Levels) -> u64| days.iter().map(|it| level(&it.levels)).sum::<u64>();
    assert_eq!([sum(|it| it.low), sum(|it| it.medium), sum(|it| it.critical)], [935, 110, 11]);
    Ok(())
}

#[test]
fn a_home_of_format_2_is_indexed_when_it_is_first_opened() -> Result<()> {
    let world = World::new()?;
    let (node, _) = busy(&world)?;
    let days = stats(&node, 366)?;
    node.ok(&["stop"])?;
    let look = || -> Result<_> {
        let holds = (node.status()?.holds, node.ok(&["gate", "list"])?.stdout);
        Ok((titles(&node, "--text snapshot --gaps")?, entries(&node, "--event gate")?, holds))
    };
    let before = look()?;

    // Format 2 had the same rows, and none of the tables that are derived from them.
    let (file, old) = (node.home().join("data/records.redb"), world.path("old.redb"));
    let records = Records::open(&file)?;
    let view = records.read()?;
    Records::open(&old)?.write(|change| {
        for table in ["tasks", "tasks.open", "audit"].map(Table::<u64, Value>::new) {
            for key in 1..=table.last(&view)? {
                table.get(&view, &key)?.map(|row| table.put(change, &key, &row)).transpose()?;
            }
        }
        for table in ["tasks.numbers", "tasks.queued"].map(Table::<str, Value>::new) {
            for (key, row) in table.keys(&view, |_| true)?.iter().zip(table.all(&view)?) {
                table.put(change, key, &row)?;
            }
        }
        Table::<str, u32>::new("meta").put(change, "format", &2)
    })?;
    drop((view, records));
    std::fs::rename(old, file)?;

    assert_eq!((before.0.len(), before.1.len(), before.2.0), (1, 3, 1));
    assert_eq!(look()?, before);
    node.ok(&["start"])?;
    let busy = |days: Vec<Day>| Vec::from_iter(days.into_iter().filter(|it| it.tasks > 0));
    assert_eq!(busy(stats(&node, 366)?), busy(days));
    Ok(())
}
