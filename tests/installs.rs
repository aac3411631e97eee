//! `install`: agents' folders, the lockfile, edits, updates and revocations.

use std::{fs, os::unix::fs::PermissionsExt};

use anyhow::Result;
use api::resolve::Passage;
use testnet::{Node, wait_until};

use crate::world::{World, assert_has, files_with, skill_text};

const COPY: &str = "app/.claude/skills/deploy/SKILL.md";

/// `studio` has published the skill `deploy`, and `laptop` has installed it in the project `app`.
fn installed(world: &World) -> Result<(Node, Node)> {
    let (studio, laptop) = world.friends()?;
    world.write("skills/deploy/old.md", "Soon gone.")?;
    release(world, &studio, "Ship on Mondays.")?;
    world
        .run_in("app", &laptop, &["install", "deploy", "--agent", "claude-code", "--yes"])?
        .exited(0)?;
    Ok((studio, laptop))
}

fn release(world: &World, studio: &Node, body: &str) -> Result<()> {
    world.skill("deploy", body)?;
    Ok(studio.ok(&["publish", "skills"]).map(drop)?)
}

#[test]
fn a_skill_arrives_with_its_own_files_and_modes_and_none_of_ours() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    let own = [
        ("manifest.yaml", "kind: Deployment\n"),
        ("identity/brand.md", "Blue.\r\n"),
        ("go.sh", "true\n"),
    ];
    own.iter().try_for_each(|(path, text)| world.write(&format!("skills/deploy/{path}"), text))?;
    fs::set_permissions(world.path("skills/deploy/go.sh"), fs::Permissions::from_mode(0o755))?;
    release(&world, &studio, "Go.")?;

    assert_has(
        &world.run_in("app", &laptop, &["install", "deploy"])?.exited(3)?.stderr,
        "outside our sandbox",
    );
    assert!(!world.path("app/bundlefabric.lock").exists());
    world
        .run_in("app", &laptop, &["install", "deploy", "--agent", "claude-code,codex", "--yes"])?
        .exited(0)?;
    for folder in ["app/.claude/skills/deploy", "app/.agents/skills/deploy"] {
        assert_eq!(files_with(&world.path(folder), "")?.len(), 4);
        assert!(own.iter().all(|(path, text)| {
            world.read(&format!("{folder}/{path}")).is_ok_and(|it| it == *text)
        }));
        assert_ne!(fs::metadata(world.path(folder).join("go.sh"))?.permissions().mode() & 0o100, 0);
    }
    let lock = world.read("app/bundlefabric.lock")?;
    assert_has(&lock, &studio.status()?.public_key);
    assert_has(&lock, &studio.list()?[0].digest.to_string());
    Ok(())
}

#[test]
fn a_colleagues_bare_install_gets_exactly_the_locked_digest_after_one_consent() -> Result<()> {
    let world = World::new()?;
    let (studio, _laptop) = installed(&world)?;
    release(&world, &studio, "Ship on Fridays.")?;
    let colleague = world.daemon("colleague")?;
    world.write("clone/bundlefabric.lock", &world.read("app/bundlefabric.lock")?)?;
    assert_has(
        &world.run_in("clone", &colleague, &["install"])?.exited(1)?.stderr,
        "befriend its publisher",
    );

    studio.befriend(&colleague)?;
    colleague.ok(&["fetch", "deploy", "--yes"])?;
    world.run_in("clone", &colleague, &["install"])?.exited(3)?;
    world.run_in("clone", &colleague, &["install", "--yes"])?.exited(0)?;
    assert_eq!(
        world.read("clone/.claude/skills/deploy/SKILL.md")?,
        skill_text("deploy", "Ship on Mondays.")
    );
    assert_eq!(world.read("clone/bundlefabric.lock")?, world.read("app/bundlefabric.lock")?);

    // The project sees its digest, and the node has not moved back to it.
    let found = |folder| {
        world
            .run_in(folder, &colleague, &["--json", "search", "ship"])?
            .json::<Vec<Passage>>()
            .map_err(anyhow::Error::from)
    };
    assert_has(&found("clone")?[0].text, "Mondays");
    assert_has(&found("elsewhere")?[0].text, "Fridays");
    assert_has(&world.run_in("clone", &colleague, &["ask", "when do we ship"])?.stdout, "Mondays");
    Ok(())
}

#[test]
fn under_a_lockfile_other_bundles_are_no_candidates() -> Result<()> {
    let world = World::new()?;
    let (_studio, laptop) = installed(&world)?;
    world.write("client/servers.md", "The staging server is secret.example.")?;
    laptop.ok(&["source", "add", "client"])?;
    laptop.ok(&["ask", "where is the staging server"])?;
    laptop.ok(&["remove", "deploy"])?;
    world.run_in("app", &laptop, &["ask", "when do we ship"])?.exited(0)?;
    world.run_in("app", &laptop, &["ask", "where is the staging server"])?.exited(5)?;
    assert_eq!(world.run_in("app", &laptop, &["search", "staging"])?.stdout, "");
    Ok(())
}

#[test]
fn a_project_changes_only_on_update_which_keeps_edits_and_drops_what_has_gone() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = installed(&world)?;
    fs::remove_file(world.path("skills/deploy/old.md"))?;
    world.write("skills/deploy/new.md", "Just in.")?;
    release(&world, &studio, "Ship on Fridays.")?;
    laptop.ok(&["fetch", "--updates", "--yes"])?;
    world.run_in("app", &laptop, &["install"])?.exited(0)?;
    assert_has(&world.read(COPY)?, "Mondays");

    world.write(COPY, "My own words.")?;
    assert_has(
        &world.run_in("app", &laptop, &["install", "--update"])?.exited(0)?.stderr,
        "kept your",
    );
    assert_eq!(world.read(COPY)?, "My own words.");
    assert!(
        !world.path("app/.claude/skills/deploy/old.md").exists()
            && world.path("app/.claude/skills/deploy/new.md").exists()
    );

    world.run_in("app", &laptop, &["install", "--force"])?.exited(0)?;
    assert_has(&world.read(COPY)?, "Fridays");
    assert_eq!(files_with(&laptop.home().join("edits"), "My own words.")?.len(), 1);
    Ok(())
}

#[test]
fn check_fails_on_drift_on_a_revocation_and_when_it_can_not_learn_of_one() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = installed(&world)?;
    let check = |code| {
        world
            .run_in("app", &laptop, &["install", "--check"])?
            .exited(code)
            .map_err(anyhow::Error::from)
    };
    check(0)?;
    let original = world.read(COPY)?;
    world.write(COPY, &original.replace('\n', "\r\n"))?;
    assert_has(&check(1)?.stderr, "only line ends differ");
    world.write(COPY, "Something else.")?;
    assert_has(&check(1)?.stderr, ".claude/skills/deploy/SKILL.md");
    world.write(COPY, &original)?;

    studio.ok(&["stop"])?;
    assert_has(&check(1)?.stderr, "can't learn the current revocations");
    studio.ok(&["revoke", "deploy", "--reason", "wrong day"])?;
    studio.ok(&["start"])?;
    laptop.wait_for_friend(&studio)?;
    assert_has(&check(1)?.stderr, "revoked: wrong day");
    Ok(())
}

#[test]
fn global_copies_change_as_they_are_fetched_and_a_revocation_reaches_both_kinds() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = installed(&world)?;
    let global = "user/.claude/skills/deploy";
    world
        .run_in("app", &laptop, &["install", "deploy", "--global", "--agent", "claude-code"])?
        .exited(0)?;
    laptop.ok(&["fetch", "deploy", "--follow"])?;
    release(&world, &studio, "Ship on Fridays.")?;
    wait_until("the global copy has changed", || {
        Ok(world.read(&format!("{global}/SKILL.md")).ok().filter(|it| it.contains("Fridays")))
    })?;
    assert_has(&world.read(COPY)?, "Mondays");

    world.write("app/.claude/skills/deploy/old.md", "My own words.")?;
    studio.ok(&["revoke", "deploy@0.1.0", "--reason", "wrong day"])?;
    assert!(!world.path("app/.claude/skills/deploy").exists() && world.path(global).exists());
    assert_eq!(files_with(&laptop.home().join("edits"), "")?.len(), 1, "only the edit is kept");
    assert_has(&world.run_in("app", &laptop, &["install"])?.exited(1)?.stderr, "revoked");

    studio.ok(&["revoke", "deploy", "--reason", "also wrong"])?;
    assert!(!world.path(global).exists());
    Ok(())
}

#[test]
fn two_publishers_with_one_id_clash_until_one_gets_another_name_and_updates_keep_to_theirs()
-> Result<()> {
    let world = World::new()?;
    let (_studio, laptop) = installed(&world)?;
    world.write(
        "mine/deploy/SKILL.md",
        "---\nname: deploy\ndescription: Mine.\nversion: 9\n---\nMy way.",
    )?;
    laptop.ok(&["add", "mine"])?;
    assert_has(&world.run_in("app", &laptop, &["install", "me/deploy"])?.exited(1)?.stderr, "--as");
    world.run_in("app", &laptop, &["install", "me/deploy", "--as", "my-deploy"])?.exited(0)?;
    world.run_in("app", &laptop, &["install", "--update"])?.exited(0)?;
    assert_has(&world.read(COPY)?, "Mondays");
    assert_has(&world.read("app/.claude/skills/my-deploy/SKILL.md")?, "name: my-deploy");
    Ok(())
}

#[test]
fn the_users_own_skill_is_never_overwritten_and_never_deleted() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.skill("deploy", "Go.")?;
    laptop.ok(&["publish", "skills"])?;
    let install =
        || world.run_in("app", &laptop, &["install", "deploy", "--agent", "codex,claude-code"]);
    world.write(COPY, "Older, and mine.")?;
    install()?.exited(1)?;
    assert_eq!(world.read(COPY)?, "Older, and mine.");
    assert!(!world.path("app/.agents").exists(), "all of a skill's folders, or none");

    // Here the folder is the very source that was published.
    world.write(COPY, &skill_text("deploy", "Go."))?;
    install()?.exited(0)?;
    laptop.ok(&["revoke", "deploy", "--reason", "not yet"])?;
    assert_eq!(files_with(&laptop.home().join("edits"), "Go.")?.len(), 1);
    Ok(())
}

#[test]
fn uninstall_removes_the_copy_and_the_lock_entry_and_moves_edits_aside() -> Result<()> {
    let world = World::new()?;
    let (_studio, laptop) = installed(&world)?;
    world.write("app/.claude/skills/deploy/notes.md", "My own words.")?;
    assert_has(
        &world.run_in("app", &laptop, &["uninstall", "studio/deploy"])?.exited(0)?.stderr,
        "moved your notes.md",
    );
    assert!(!world.path("app/.claude/skills/deploy").exists());
    assert!(!world.read("app/bundlefabric.lock")?.contains("deploy"));
    world.run_in("app", &laptop, &["uninstall", "deploy"])?.exited(1)?;
    Ok(())
}

#[test]
fn install_mcp_adds_the_server_and_keeps_the_rest_of_the_file() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let before =
        "{\n  // ours\n  \"mcpServers\": {\n    \"other\": { \"command\": \"x\" }\n  }\n}\n";
    world.write("app/.cursor/mcp.json", before)?;
    world.run_in("app", &laptop, &["install", "--mcp"])?.exited(0)?;
    let after = world.read("app/.cursor/mcp.json")?;
    assert!(after.contains("// ours") && after.contains("\"bundlefabric\""), "{after}");
    world.run_in("app", &laptop, &["uninstall", "--mcp"])?.exited(0)?;
    assert_eq!(world.read("app/.cursor/mcp.json")?, before);
    Ok(())
}

/// What git does to a project: it replaces the lockfile and the copy, and tells nobody.
fn checked_out(world: &World, project: &str, lock: &str, body: &str) -> Result<()> {
    world.write(&format!("{project}/bundlefabric.lock"), lock)?;
    world.write(&format!("{project}/.claude/skills/deploy/old.md"), "Soon gone.")?;
    world.write(&format!("{project}/.claude/skills/deploy/SKILL.md"), &skill_text("deploy", body))
}

#[test]
fn copies_that_git_wrote_are_no_edits_and_a_revocation_finds_them() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = installed(&world)?;
    let first = world.read("app/bundlefabric.lock")?;
    release(&world, &studio, "Ship on Fridays.")?;
    let update = |project, node| {
        world
            .run_in(project, node, &["install", "--update", "--yes"])?
            .exited(0)
            .map_err(anyhow::Error::from)
    };
    update("app", &laptop)?;

    checked_out(&world, "app", &first, "Ship on Mondays.")?;
    assert_eq!(update("app", &laptop)?.stderr, "");
    assert_has(&world.read(COPY)?, "Fridays");

    checked_out(&world, "app", &first, "Ship on Mondays.")?;
    studio.ok(&["revoke", "deploy@0.1.0", "--reason", "wrong day"])?;
    assert!(!world.path(COPY).exists());

    let colleague = world.daemon("colleague")?;
    studio.befriend(&colleague)?;
    checked_out(&world, "clone", &first, "Ship on Mondays.")?;
    update("clone", &colleague)?;
    world.run_in("clone", &colleague, &["install", "--check"])?.exited(0)?;
    Ok(())
}

#[test]
fn an_edit_does_not_shield_the_text_of_a_revoked_release() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = installed(&world)?;
    world.write(COPY, &(world.read(COPY)? + "And a line of mine."))?;
    release(&world, &studio, "Ship on Fridays.")?;
    world.run_in("app", &laptop, &["install", "--update", "--yes"])?.exited(0)?;
    studio.ok(&["revoke", "deploy@0.1.0", "--reason", "wrong day"])?;
    assert!(!world.path(COPY).exists());
    assert_eq!(files_with(&laptop.home().join("edits"), "a line of mine")?.len(), 1);
    Ok(())
}

#[test]
fn a_fetch_by_a_projects_install_updates_the_global_copy_too() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = installed(&world)?;
    world
        .run_in("app", &laptop, &["install", "deploy", "--global", "--agent", "codex"])?
        .exited(0)?;
    release(&world, &studio, "Ship on Fridays.")?;
    world.run_in("app", &laptop, &["install", "--update", "--yes"])?.exited(0)?;
    assert_has(&world.read("user/.agents/skills/deploy/SKILL.md")?, "Fridays");
    Ok(())
}
