//! The testnet's own commands.

use std::fs;

use anyhow::Result;
use api::status::Status;
use testnet::{Ran, wait_until};

use crate::world::{BACKUPS, World, assert_has, program, refusal};

fn demo(world: &World, args: &[&str]) -> Result<String> {
    fs::create_dir(world.path("tmp"))?;
    let mut command =
        program().command(&world.path("unused"), &[&["testnet", "demo"], args].concat());
    let shown = Ran::from(command.env("TMPDIR", world.path("tmp")).current_dir(world.path("")))?
        .exited(0)?;
    assert_eq!(fs::read_dir(world.path("tmp"))?.count(), 0, "it cleans up");
    assert!(!world.path("unused").exists(), "it leaves the user's home alone");
    Ok(shown.stdout)
}

#[test]
fn the_demo_does_the_whole_job_on_the_manual() -> Result<()> {
    let shown = demo(&World::new()?, &[])?;
    for part in [
        "through your friend coop",
        "[1] ",
        "greenhouse.md:3-3",
        "DESTRUCTIVE_ACTION",
        "was revoked: it is out of date",
    ] {
        assert_has(&shown, part);
    }
    Ok(())
}

#[test]
fn the_demo_finds_a_question_in_any_documents() -> Result<()> {
    let world = World::new()?;
    world.write("docs/backups.md", BACKUPS)?;
    assert_has(&demo(&world, &["--from", "docs"])?, "[1] backups.md:");
    Ok(())
}

#[test]
fn up_starts_a_line_of_friends_and_down_removes_it() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let up: Vec<Status> = laptop.json(&["testnet", "up", "--nodes", "3"])?;
    let again = refusal(&laptop, &["testnet", "up"]);
    let down: Vec<Status> = laptop.json(&["testnet", "down"])?;
    assert_eq!(up.iter().map(|node| node.connected).collect::<Vec<_>>(), [1, 2, 1]);
    assert_has(&again?, "up already");
    assert!(down.len() == 3 && down.iter().all(|node| !node.running));
    assert!(!laptop.home().join("testnet").exists());
    Ok(())
}

#[test]
fn a_public_release_reaches_every_node_of_a_star_and_of_a_random_mesh() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    for topology in ["star", "random"] {
        let up: Vec<Status> =
            laptop.json(&["testnet", "up", "--nodes", "6", "--topology", topology])?;
        let on =
            |node: &Status, args: &[&str]| laptop.ok(&[&["--home", &node.home], args].concat());
        let spread = on(&up[5], &["publish", "runbook", "--to", "public"]).and_then(|_| {
            let has_it = |node| Ok(on(node, &["list"])?.stdout.find("runbook"));
            up.iter().try_for_each(|node| wait_until("it has spread", || has_it(node)).map(drop))
        });
        laptop.ok(&["testnet", "down"])?;
        spread?;
        assert!(topology != "star" || up[0].connected == 5);
    }
    Ok(())
}

#[test]
fn the_bench_shares_a_copy_of_a_folder_even_with_an_example_of_a_secret() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let page =
        format!("# Setup\n\nSECRET_KEY = '{}'\n", "192b9bdd22ab9ed4d12e236c78afcb9a".repeat(2));
    world.write("notes/setup.md", &page)?;
    let bench = ["testnet", "bench", "--runs", "1", "--share", "notes", "--edit"];

    let figures = laptop.ok(&[&bench[..], &["setup.md"]].concat())?.stdout;
    assert_has(&figures, "the folder: fetched");
    assert_has(&figures, "one edit: exported");
    let outside = world.path("notes/setup.md").display().to_string();
    assert_has(&laptop.run(&[&bench[..], &[&outside]].concat())?.stderr, "within the folder");
    assert_eq!(world.read("notes/setup.md")?, page);
    Ok(())
}
