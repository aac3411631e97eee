//! `/metrics`, and the dashboard and rules that read it.

use std::{fs, process::Command};

use anyhow::Result;
use api::bundles::State;

use super::{Server, bearer, example};
use crate::{
    http::token,
    world::{BACKUPS, HOW_TO_RESTORE, RUN_JOB, World, assert_has},
};

/// The metrics of a node that has fetched a friend's bundle, answered from it, and holds a task.
fn scrape(world: &World) -> Result<String> {
    let (server, studio) = (Server::start(world, &[])?, world.daemon("studio")?);
    studio.befriend(&server.node)?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    studio.ok(&["publish", "runbook"])?;
    server.node.wait_for_bundle("runbook", State::Announced)?;
    server.node.ok(&["ask", HOW_TO_RESTORE, "--yes"])?;
    world.workflow(&[r#"rm -rf "$DIR""#])?;
    server.node.ok(&["add", "job"])?;
    server.node.run(RUN_JOB)?.exited(4)?;

    assert_eq!(server.send("GET /metrics", "", "")?.status, 401);
    let prometheus = bearer(&token(&server.node, "read", "scraper")?);
    server.send("GET /api/tasks/runbook", &prometheus, "")?;
    server.send("GET /api/studio", &prometheus, "")?;
    let reply = server.send("GET /metrics", &prometheus, "")?;
    assert_has(&reply.head, "content-type: text/plain; version=0.0.4");
    Ok(reply.body)
}

#[test]
fn they_count_what_happened_and_name_nobody() -> Result<()> {
    let metrics = scrape(&World::new()?)?;
    for line in [
        r#"http_requests_total{method="GET",route="/api/tasks/{id}",status="404"} 1"#,
        r#"http_request_duration_seconds_count{route="other"} 1"#,
        r#"tasks{outcome="answered"} 1"#,
        r#"tasks{outcome="failed"} 0"#,
        r#"scored_tasks{level="critical"} 1"#,
        "holds 1",
        r#"friends{state="connected"} 1"#,
        r#"bundles{state="installed"} 2"#,
        r#"transfers_total{result="done"} 1"#,
        "transfers_running 0",
    ] {
        assert_has(&metrics, &format!("\nbundlefabric_{line}\n"));
    }
    for absent in ["runbook", "studio", "scraper", "oldest_hold_age_seconds 0\n"] {
        assert!(!metrics.contains(absent), "{absent} in:\n{metrics}");
    }
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn each_one_that_the_dashboard_the_rules_or_the_manual_names_exists() -> Result<()> {
    let metrics = scrape(&World::new()?)?;
    for file in ["grafana.json", "alerts.yaml", "../operating.md"] {
        let text = fs::read_to_string(example(file))?;
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let is_metric = |it: &&str| it.starts_with("bundlefabric_") || it.starts_with("process_");
        let names: Vec<_> = words.filter(is_metric).collect();
        assert!(names.len() > 5, "{file}");
        for name in names {
            let forms = [format!("\n{name}{{"), format!("\n{name} "), format!("# TYPE {name} ")];
            assert!(forms.iter().any(|form| metrics.contains(form)), "{name} of {file}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_them_and_the_rules() -> Result<()> {
    let world = World::new()?;
    world.write("metrics", &scrape(&world)?)?;
    for args in ["check metrics", "check rules alerts.yaml", "test rules alerts.test.yaml"] {
        let mut promtool = Command::new("promtool");
        promtool.args(args.split(' ')).current_dir(example(""));
        let said = promtool.stdin(fs::File::open(world.path("metrics"))?).output()?;
        assert!(said.status.success(), "{args}: {said:?}");
    }
    Ok(())
}
