//! What a transfer leaves out, and what `gc` and `remove` give back.

use std::{
    fs,
    os::unix::fs::FileExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use anyhow::Result;
use api::{
    audit::AuditEntry,
    bundles::{Freed, State},
    tasks::Task,
};
use protocol::BlobHash;
use testnet::{Node, Ran, wait_until};

use crate::world::{BACKUPS, RUN_JOB, World, assert_has, refusal};

const MIB: u64 = 1 << 20;

/// A file of a bundle, large enough to be a file in the store too.
struct Asset(BlobHash);

impl Asset {
    fn write(world: &World, folder: &str, fill: char, size: u64) -> Result<Self> {
        let text = format!("{fill}\n").repeat(size as usize / 2);
        world.write(&format!("{folder}/assets/data.bin"), &text)?;
        Ok(Self(BlobHash::of(text.as_bytes())))
    }

    fn path(&self, node: &Node) -> PathBuf {
        node.home().join(format!("data/blobs/data/{}.data", self.0.hex()))
    }

    fn is_on(&self, node: &Node) -> bool {
        self.path(node).exists()
    }

    /// Damages the stored copy at one byte, or undoes that.
    fn flip(&self, node: &Node, at: u64) -> Result<()> {
        let (file, mut byte) =
            (fs::File::options().read(true).write(true).open(self.path(node))?, [0]);
        file.read_exact_at(&mut byte, at)?;
        Ok(file.write_all_at(&[!byte[0]], at)?)
    }
}

fn runbook(world: &World, version: &str, fill: char, size: u64) -> Result<Asset> {
    world.bundle("runbook", version, BACKUPS)?;
    Asset::write(world, "runbook", fill, size)
}

fn gc(node: &Node) -> Result<u64> {
    Ok(node.json::<Freed>(&["gc"])?.bytes)
}

fn entries(node: &Node, folder: &str) -> usize {
    fs::read_dir(node.home().join("data/blobs").join(folder)).map_or(0, Iterator::count)
}

#[test]
fn an_update_needs_no_unchanged_file_unless_that_is_damaged() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    let asset = runbook(&world, "1.0.0", 'a', 3 * MIB)?;
    studio.ok(&["publish", "runbook"])?;
    laptop.ok(&["fetch", "runbook", "--yes"])?;
    world.bundle("runbook", "1.1.0", "# Backups\n\nThere are none.\n")?;
    studio.ok(&["publish", "./runbook"])?;
    asset.flip(&studio, MIB)?;
    laptop.ok(&["fetch", "--updates", "--yes"])?;

    asset.flip(&studio, MIB)?;
    asset.flip(&laptop, 2 * MIB)?;
    assert_has(&refusal(&laptop, &["verify", "studio/runbook"])?, "damaged");
    laptop.ok(&["fetch", "runbook"])?;
    laptop.ok(&["verify", "studio/runbook"])?;
    Ok(())
}

#[test]
fn a_download_goes_on_within_a_file_after_both_nodes_are_killed() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    let asset = runbook(&world, "1.0.0", 'a', 8 * MIB)?;
    studio.ok(&["publish", "runbook"])?;
    asset.flip(&studio, 6 * MIB)?;
    refusal(&laptop, &["fetch", "runbook", "--yes"])?;
    studio.kill()?;
    laptop.kill()?;

    // Now the publisher can supply the end, and no longer the start.
    asset.flip(&studio, 6 * MIB)?;
    asset.flip(&studio, MIB)?;
    studio.ok(&["start"])?;
    laptop.ok(&["start"])?;
    laptop.wait_for_friend(&studio)?;
    laptop.ok(&["fetch", "runbook", "--yes"])?;
    assert_eq!(entries(&laptop, "partial"), 0);
    Ok(())
}

/// Starts a long fetch, and returns once part of it is saved.
fn fetch_under_way(world: &World, studio: &Node, laptop: &Node) -> Result<Child> {
    runbook(world, "1.0.0", 'a', 96 * MIB)?;
    studio.ok(&["publish", "runbook"])?;
    let mut fetch = laptop.command(&["fetch", "runbook", "--yes"]);
    let fetch = fetch.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    wait_until("a part is saved", || Ok((entries(laptop, "partial") > 0).then_some(())))?;
    Ok(fetch)
}

#[test]
fn a_fetch_waits_for_a_publisher_that_restarts() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    let mut fetch = fetch_under_way(&world, &studio, &laptop)?;
    studio.kill()?;
    assert_eq!(laptop.list()?[0].state, State::Announced);
    studio.ok(&["start"])?;
    assert!(fetch.wait()?.success());
    Ok(())
}

#[test]
fn a_fetch_goes_on_unasked_after_its_own_node_restarts() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    let mut fetch = fetch_under_way(&world, &studio, &laptop)?;
    studio.kill()?;
    let records = || std::fs::read(laptop.home().join("data/records.redb"));
    let is_on_record =
        || Ok(String::from_utf8_lossy(&records()?).contains("\"replaces\"").then_some(()));
    wait_until("the consent is on record", is_on_record)?;
    laptop.kill()?;
    assert!(!fetch.wait()?.success());
    studio.ok(&["start"])?;
    laptop.ok(&["start"])?;
    laptop.wait_for_bundle("runbook", State::Installed)?;
    Ok(())
}

#[test]
fn gc_frees_what_was_replaced_revoked_or_half_fetched_and_keeps_what_is_served() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    let publish = |version, fill| {
        let asset = runbook(&world, version, fill, 4 * MIB)?;
        studio.ok(&["publish", "./runbook"])?;
        anyhow::Ok(asset)
    };
    let old = publish("1.0.0", 'a')?;
    laptop.ok(&["fetch", "runbook", "--yes"])?;
    let new = publish("2.0.0", 'b')?;
    laptop.ok(&["fetch", "--updates", "--yes"])?;
    let broken = publish("3.0.0", 'c')?;
    broken.flip(&studio, 3 * MIB)?;
    refusal(&laptop, &["fetch", "--updates", "--yes"])?;
    assert_eq!(entries(&laptop, "partial"), 1);

    assert!(gc(&laptop)? > 5 * MIB);
    assert_eq!([&old, &new].map(|it| it.is_on(&laptop)), [false, true]);
    assert_eq!((entries(&laptop, "partial"), gc(&laptop)?), (0, 0));
    laptop.ok(&["verify"])?;
    let log: Vec<AuditEntry> = laptop.json(&["audit", "export"])?;
    assert!(log.iter().any(|it| it.event == "bundle.collected"));

    assert_eq!(gc(&studio)?, 0);
    studio.ok(&["revoke", "runbook@2.0.0", "--reason", "it is wrong"])?;
    assert_has(&studio.ok(&["gc"])?.stdout, "freed 4.0");
    assert_has(&refusal(&laptop, &["fetch", "runbook@2.0.0", "--yes"])?, "it is wrong");
    laptop.ok(&["fetch", "runbook@1.0.0", "--yes"])?;
    Ok(())
}

#[test]
fn remove_frees_only_what_no_other_bundle_has() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let shared = runbook(&world, "1.0.0", 'a', 2 * MIB)?;
    world.bundle("copy", "1.0.0", BACKUPS)?;
    Asset::write(&world, "copy", 'a', 2 * MIB)?;
    laptop.ok(&["add", "runbook"])?;
    laptop.ok(&["add", "copy"])?;

    laptop.ok(&["remove", "runbook"])?;
    laptop.ok(&["verify"])?;
    laptop.ok(&["remove", "copy"])?;
    assert!(!shared.is_on(&laptop));
    assert_eq!(gc(&laptop)?, 0);
    Ok(())
}

#[test]
fn a_release_stays_while_a_project_locks_it() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let old = runbook(&world, "1.0.0", 'a', 2 * MIB)?;
    laptop.ok(&["add", "runbook"])?;
    let run = |args: &[&str]| anyhow::Ok(world.run_in("project", &laptop, args)?.exited(0)?);
    run(&["install", "runbook"])?;
    let lockfile = format!("project/{}", api::installs::Lock::FILE);
    let lock = world.read(&lockfile)?;
    runbook(&world, "2.0.0", 'b', 2 * MIB)?;
    laptop.ok(&["add", "runbook"])?;
    assert_eq!(gc(&laptop)?, 0);

    // As after a change of branch, the lockfile names it and no recorded copy does.
    run(&["uninstall", "runbook"])?;
    world.write(&lockfile, &lock)?;
    laptop.ok(&["remove", "runbook"])?;
    assert_eq!(gc(&laptop)?, 0);
    world.write(&lockfile, "<<<<<<< ours")?;
    assert_has(&refusal(&laptop, &["gc"])?, api::installs::Lock::FILE);
    assert!(old.is_on(&laptop));

    fs::remove_dir_all(world.path("project"))?;
    assert!(gc(&laptop)? > MIB);
    Ok(())
}

#[test]
fn a_release_and_its_checkout_stay_until_their_task_has_ended() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    world.workflow(&["true", "rm -r \"$DIR/old\""])?;
    world.write("work/old/auth.log", "kept")?;
    let old = Asset::write(&world, "job", 'a', 2 * MIB)?;
    laptop.ok(&["add", "job"])?;
    let held: Task = laptop.json_exiting(4, RUN_JOB)?;
    Asset::write(&world, "job", 'b', 2 * MIB)?;
    laptop.ok(&["add", "job"])?;
    assert_eq!((gc(&laptop)?, entries(&laptop, "checkouts")), (0, 1));

    laptop.ok(&["gate", "reject", &held.id, "--reason", "no"])?;
    assert!(gc(&laptop)? > 4 * MIB);
    assert_eq!((old.is_on(&laptop), entries(&laptop, "checkouts")), (false, 0));
    Ok(())
}

/// The fixture is the content store of a node that added this bundle while it used iroh-blobs 0.104.
#[test]
fn content_that_iroh_blobs_stored_is_taken_over_whole() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.write("old/manifest.yaml", "id: old\nversion: 1.0.0\n")?;
    for (name, size) in [("small", 10), ("medium", 20_000), ("large", 1_200_000)] {
        world.write(&format!("old/{name}.bin"), &name[..1].repeat(size))?;
    }
    laptop.ok(&["add", "old"])?;
    let data = laptop.home().join("data");
    fs::remove_dir_all(data.join("blobs"))?;
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/iroh-blobs.tar.gz");
    Ran::from(Command::new("tar").args(["-xzf", fixture]).current_dir(&data))?.exited(0)?;

    laptop.ok(&["verify"])?;
    assert!(!data.join("blobs/blobs.db").exists());
    assert_eq!((entries(&laptop, "data"), gc(&laptop)?), (1, 0));
    laptop.ok(&["verify"])?;
    Ok(())
}
