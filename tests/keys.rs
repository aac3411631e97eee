//! Moving a node with `key export` and `key import`.

use std::{fs, os::unix::fs::PermissionsExt};

use anyhow::Result;
use api::{bundles::State, status::Status};
use serde_json::Value;
use testnet::{Node, Ran};

use crate::world::{BACKUPS, HOW_TO_RESTORE, World, assert_has, refusal};

const PASSPHRASE: &str = "orchids before nine";
const EXPORT: &[&str] = &["key", "export", "-o", "node.key", "--passphrase-file", "passphrase"];
const IMPORT: &[&str] = &["key", "import", "node.key", "--passphrase-file", "passphrase"];

fn export(world: &World, node: &Node) -> Result<()> {
    world.write("passphrase", &format!("{PASSPHRASE}\r\n"))?;
    Ok(node.ok(EXPORT).map(drop)?)
}

fn import_changes(node: &Node) -> Result<bool> {
    Ok(node.json::<Value>(IMPORT)?["changed"] == true)
}

#[test]
fn a_moved_node_is_the_same_to_its_friends() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    export(&world, &laptop)?;
    assert_eq!(fs::metadata(world.path("node.key"))?.permissions().mode() & 0o777, 0o600);
    assert!(!world.read("node.key")?.contains(world.read("laptop/key")?.trim()));
    let old: Status = laptop.json(&["stop"])?;

    let desk = world.daemon("desk")?;
    assert_has(&refusal(&desk, IMPORT)?, "bundlefabric stop");
    desk.ok(&["stop"])?;
    let config = world.read("desk/config.yaml")?;
    assert_has(&desk.ok(IMPORT)?.stderr, "must stay stopped");
    assert_eq!(world.read("desk/config.yaml")?, config);
    assert_eq!(desk.json::<Status>(&["start"])?.id, old.id);
    assert_has(&desk.ok(&["audit", "list"])?.stdout, "key.imported");
    desk.ok(&["audit", "verify"])?;

    desk.wait_for_friend(&studio)?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    desk.ok(&["publish", "runbook"])?;
    let heard = studio.wait_for_bundle("runbook", State::Announced)?;
    assert_eq!(heard.reference, "laptop/runbook");

    world.bundle("leak", "1.0.0", &world.read("laptop/key")?)?;
    assert_has(&refusal(&desk, &["publish", "leak"])?, "this node's own secrets");
    Ok(())
}

#[test]
fn a_new_home_takes_the_name_too_from_a_file_that_went_by_mail() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    export(&world, &laptop)?;
    world.write(
        "node.key",
        &format!("\u{feff} {}", world.read("node.key")?.replace('\n', "\r\n")),
    )?;
    let mut import = laptop.command(&["--home", "new", "key", "import", "node.key"]);
    Ran::from(import.env("BUNDLEFABRIC_PASSPHRASE", PASSPHRASE))?.exited(0)?;
    let new: Status = laptop.json(&["--home", "new", "status"])?;
    assert_eq!((new.name.as_str(), new.id), ("laptop", laptop.status()?.id));
    Ok(())
}

#[test]
fn the_same_key_changes_nothing_whether_or_not_the_daemon_runs() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    export(&world, &laptop)?;
    assert!(!import_changes(&laptop)?);
    laptop.ok(&["stop"])?;
    assert!(!import_changes(&laptop)?);
    world.write("laptop/friends.yaml", "- coop.invalid\n")?;
    assert!(!import_changes(&laptop)?);
    assert_eq!(world.read("laptop/friends.yaml")?, "- coop.invalid\n");
    Ok(())
}

#[test]
fn a_home_that_another_key_has_used_is_refused_and_loses_nothing() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    export(&world, &laptop)?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    let friend = format!("{}@127.0.0.1:1", laptop.status()?.id);
    let uses: [(&str, &[&str]); 4] = [
        ("bundles", &["add", "runbook"]),
        ("friends", &["trust", "add", "laptop", &friend]),
        ("tasks", &["ask", HOW_TO_RESTORE]),
        ("audit", &["token", "create", "--scope", "read"]),
    ];
    for (what, command) in uses {
        let used = world.node(&format!("used-{}", command[0]))?;
        used.run(command)?;
        let before = used.ok(&["status"])?.stdout;
        let said = refusal(&used, IMPORT)?;
        assert!(said.contains(what) && said.contains("--home"), "{said}");
        assert_eq!(used.ok(&["status"])?.stdout, before);
        used.ok(&["audit", "verify"])?;
    }
    Ok(())
}

#[test]
fn an_import_that_was_cut_short_is_finished_by_the_next() -> Result<()> {
    let world = World::new()?;
    let (laptop, desk) = (world.node("laptop")?, world.node("desk")?);
    world.write("laptop/friends.yaml", "- coop.invalid # to confirm\n")?;
    export(&world, &laptop)?;
    world.write("desk/key", &world.read("laptop/key")?)?;
    desk.status()?;
    assert!(import_changes(&desk)?);
    assert_eq!(world.read("desk/friends.yaml")?, world.read("laptop/friends.yaml")?);
    Ok(())
}

#[test]
fn a_lost_key_is_put_back_but_not_another_in_its_place() -> Result<()> {
    let world = World::new()?;
    let (laptop, desk) = (world.node("laptop")?, world.node("desk")?);
    export(&world, &laptop)?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    for node in [&laptop, &desk] {
        node.ok(&["publish", "runbook"])?;
        fs::remove_file(node.home().join("key"))?;
    }
    assert_has(&refusal(&desk, IMPORT)?, "another node's home");
    assert!(import_changes(&laptop)?);
    assert_eq!(laptop.list()?[0].reference, "me/runbook");
    Ok(())
}

#[test]
fn each_mistake_has_its_own_message() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    export(&world, &laptop)?;
    let file = world.read("node.key")?;
    world.write("cut.key", &file[..file.len() / 2])?;
    world.write("wrong", "orchids after nine")?;
    for (command, message) in [
        ("key import node.key --passphrase-file wrong", "the passphrase is wrong"),
        ("key import cut.key", "cut short"),
        ("key import laptop/config.yaml", "not a key file"),
        ("key import node.key", "no terminal"),
        ("key export -o new.key --passphrase-file -", "the passphrase is empty"),
        ("key export -o node.key --passphrase-file wrong", "exists already"),
        ("key export -o new.key --home unused", "has no key"),
        ("key export -o new.key --node http://127.0.0.1:1", "not with --node"),
        ("key import node.key --node http://127.0.0.1:1", "not with --node"),
    ] {
        assert_has(&refusal(&laptop, &Vec::from_iter(command.split(' ')))?, message);
    }
    assert!(world.read("node.key")? == file && !world.path("new.key").exists());
    Ok(())
}
