//! One always-on node, driven by maintainers and CI with `--node` and scoped tokens.

use std::fs;

use anyhow::Result;
use api::{audit::AuditEntry, bundles::Bundle, tasks::Task};
use testnet::{Node, Ran};

use crate::world::{BACKUPS, HOW_TO_RESTORE, NOWHERE, World, assert_has, files_with};

/// Someone with a token for `team`, and a machine of their own.
struct Member<'a> {
    world: &'a World,
    machine: Node,
    url: String,
    token: String,
}

impl<'a> Member<'a> {
    fn new(world: &'a World, team: &Node, name: &str, scope: &str) -> Result<Self> {
        let token = team.ok(&["token", "create", "--scope", scope, "--name", name])?.stdout;
        Ok(Self { world, machine: world.node(name)?, url: team.status()?.api, token })
    }

    fn run(&self, folder: &str, code: i32, args: &[&str]) -> Result<Ran> {
        let mut command = self.world.command_in(
            folder,
            &self.machine,
            &[&["--node", &self.url], args].concat(),
        )?;
        Ok(Ran::from(command.env("BUNDLEFABRIC_TOKEN", &self.token))?.exited(code)?)
    }
}

#[test]
fn maintainers_publish_through_the_node_and_ci_installs_and_checks_against_it() -> Result<()> {
    let world = World::new()?;
    let team = world.daemon("team")?;
    let (first, second) = (
        Member::new(&world, &team, "first", "publish")?,
        Member::new(&world, &team, "second", "publish")?,
    );
    let ci = Member::new(&world, &team, "ci", "read")?;
    world.skill("deploy", "Ship on Mondays.")?;
    world.write("skills/deploy/.env", "PASSWORD=hunter2-in-the-env")?;
    first.run("skills", 0, &["publish", "."])?;
    assert_eq!(files_with(&team.home(), "hunter2-in-the-env")?, NOWHERE);
    assert_eq!(fs::read_dir(team.home().join("data/tmp"))?.count(), 0, "uploads are discarded");

    first.run("app", 0, &["install", "deploy", "--agent", "codex", "--yes"])?;
    ci.run("app", 0, &["install", "--check"])?;
    world.write("fresh/bundlefabric.lock", &world.read("app/bundlefabric.lock")?)?;
    assert_has(&ci.run("fresh", 1, &["install", "--check"])?.stderr, "is missing");
    ci.run("fresh", 3, &["install"])?;
    ci.run("fresh", 0, &["install", "--yes"])?;
    ci.run("fresh", 0, &["install", "--check"])?;

    world.skill("deploy", "Ship on Fridays.")?;
    let published: Vec<Bundle> = second.run("skills", 0, &["--json", "publish", "."])?.json()?;
    assert_eq!(
        (published[0].version.to_string(), published[0].public_key.to_string()),
        ("0.1.1".into(), team.status()?.public_key)
    );
    second.run("skills", 0, &["revoke", "deploy@0.1.0", "--reason", "wrong day"])?;
    assert_has(&ci.run("fresh", 1, &["install", "--check"])?.stderr, "revoked: wrong day");
    ci.run("fresh", 0, &["install", "--update", "--yes"])?;
    assert_has(&world.read("fresh/.agents/skills/deploy/SKILL.md")?, "Fridays");

    let log: Vec<AuditEntry> = team.json(&["audit", "export"])?;
    let publishers: Vec<_> = log
        .iter()
        .filter(|it| it.event == "bundle.published")
        .map(|it| it.actor.as_str())
        .collect();
    assert_eq!(publishers, ["token:first", "token:second"]);
    team.ok(&["stop"])?;
    assert_has(
        &ci.run("fresh", 1, &["install", "--check"])?.stderr,
        "can't learn the current revocations",
    );
    Ok(())
}

#[test]
fn a_token_does_only_what_its_scope_allows_and_nothing_once_it_is_revoked() -> Result<()> {
    let world = World::new()?;
    let team = world.daemon("team")?;
    let (reader, writer) = (
        Member::new(&world, &team, "reader", "read")?,
        Member::new(&world, &team, "writer", "publish")?,
    );
    world.write("docs/backups.md", BACKUPS)?;
    writer.run("docs", 0, &["build", ".", "--name", "runbook"])?;
    assert_has(&reader.run("docs", 0, &["ask", HOW_TO_RESTORE])?.stdout, "pgrestore");
    reader.run("out", 0, &["export", "runbook", "--format", "skill", "-o", "runbook"])?;
    assert_eq!(world.read("out/runbook/references/backups.md")?, BACKUPS);

    world.write("private/pay.md", "The payroll runs on Tuesdays.")?;
    team.ok(&["source", "add", "private"])?;
    reader.run("docs", 5, &["ask", "when does the payroll run"])?;
    assert_has(&reader.run("docs", 1, &["publish", "runbook"])?.stderr, "scope `publish`");
    let task: Task = team.json(&["ask", HOW_TO_RESTORE])?;
    for line in [
        "fetch x --yes",
        "ask x --yes",
        "trust invite",
        "gate list",
        "gate approve 0123456789 --reason x",
        "token create --scope read",
        "audit list",
    ] {
        assert_has(
            &writer.run("docs", 1, &line.split(' ').collect::<Vec<_>>())?.stderr,
            "only the node's owner",
        );
    }
    assert_has(&writer.run("docs", 1, &["task", "show", &task.id])?.stderr, "another token");

    team.ok(&["token", "revoke", "reader"])?;
    assert_has(&reader.run("docs", 1, &["list"])?.stderr, "revoked");
    assert_eq!(files_with(&team.home(), writer.token.trim())?, NOWHERE);
    Ok(())
}

#[test]
fn a_scoped_token_can_not_name_a_path_on_the_nodes_disk() -> Result<()> {
    let world = World::new()?;
    let team = world.daemon("team")?;
    let writer = Member::new(&world, &team, "writer", "publish")?;
    world.bundle("private", "1.0.0", BACKUPS)?;
    let path = world.path("private");
    for (route, body) in [
        ("POST /api/bundles/add", serde_json::json!({ "path": path })),
        ("POST /api/bundles/publish", serde_json::json!({ "ref": "x", "path": path })),
        ("POST /api/bundles/verify", serde_json::json!({ "path": path })),
        ("POST /api/bundles/build", serde_json::json!({ "sources": [path], "name": "x" })),
        ("POST /api/resolve", serde_json::json!({ "intent": "x", "from": [path] })),
        ("POST /api/resolve", serde_json::json!({ "intent": "x", "project": path })),
        ("POST /api/tasks", serde_json::json!({ "title": "x", "dir": path })),
    ] {
        let headers =
            format!("Host: localhost\r\nAuthorization: Bearer {}\r\n", writer.token.trim());
        assert_eq!(crate::http::send(&team, route, &headers, &body.to_string())?.0, 403, "{route}");
    }
    Ok(())
}

#[test]
fn a_tokens_draft_reaches_neither_the_owners_agent_nor_a_lockfile() -> Result<()> {
    let world = World::new()?;
    let team = world.daemon("team")?;
    let writer = Member::new(&world, &team, "writer", "publish")?;
    world.skill("deploy", "Published.")?;
    team.ok(&["publish", "skills"])?;
    world
        .run_in("app", &team, &["install", "deploy", "--global", "--agent", "codex"])?
        .exited(0)?;

    world.skill("deploy", "Only a draft.")?;
    writer.run("skills", 0, &["add", "."])?;
    writer.run("app", 0, &["install", "deploy", "--agent", "codex", "--yes"])?;
    for place in ["user", "app"] {
        assert_has(&world.read(&format!("{place}/.agents/skills/deploy/SKILL.md"))?, "Published.");
    }
    Ok(())
}
