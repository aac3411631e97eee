//! The home folder and the daemon's life.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, process::Stdio};

use anyhow::Result;
use api::status::Status;

use crate::world::{BACKUPS, World, assert_has, refusal};

#[test]
fn start_and_stop_can_be_repeated_and_the_node_stays_the_same() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    let running = laptop.status()?;
    assert!(running.running);
    assert_eq!(laptop.json::<Status>(&["start"])?.pid, running.pid);
    assert_has(&refusal(&laptop, &["serve"])?, "the daemon is running");

    for _ in 0..2 {
        let stopped: Status = laptop.json(&["stop"])?;
        assert_eq!(
            (stopped.running, &stopped.id, &stopped.api),
            (false, &running.id, &running.api)
        );
    }
    let log = laptop.ok(&["logs"])?.stdout;
    assert!(log.contains("started as") && log.contains("stopped"), "{log}");
    Ok(())
}

#[test]
fn a_start_that_fails_says_why() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let taken = TcpListener::bind("127.0.0.1:0")?;
    laptop.ok(&["init", "--api", &taken.local_addr()?.to_string()])?;
    assert_has(&refusal(&laptop, &["start"])?, "the API can't listen");
    assert!(!laptop.status()?.running);
    Ok(())
}

#[test]
fn commands_that_start_together_take_turns_with_the_home() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let ids = ["a", "b", "c", "d"];
    ids.iter().try_for_each(|id| world.bundle(id, "1.0.0", BACKUPS))?;
    let adding = ids
        .map(|id| laptop.command(&["add", id]).stdout(Stdio::null()).stderr(Stdio::null()).spawn());
    for child in adding {
        assert!(child?.wait()?.success());
    }
    assert_eq!(laptop.list()?.len(), ids.len());
    Ok(())
}

#[test]
fn secrets_and_data_are_the_owners_alone_and_a_lost_key_is_not_replaced() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    for (name, mode) in [("token", 0o600), ("key", 0o600), ("data", 0o700)] {
        assert_eq!(
            fs::metadata(laptop.home().join(name))?.permissions().mode() & 0o777,
            mode,
            "{name}"
        );
    }
    fs::remove_file(laptop.home().join("key"))?;
    assert_has(&refusal(&laptop, &["status"])?, "key is missing");
    Ok(())
}

#[test]
fn init_keeps_the_rest_of_the_config_and_status_names_a_key_that_is_not_read() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    let config = world.read("laptop/config.yaml")? + "# mine\nsourcs: [notes]\n";
    world.write("laptop/config.yaml", &config)?;
    let status: Status = laptop.json(&["init", "--name", "desk"])?;
    assert_eq!(world.read("laptop/config.yaml")?, config.replace("name: laptop", "name: desk"));
    assert_has(&status.warnings[0], "`sourcs`");
    Ok(())
}

#[test]
fn wrong_usage_exits_2() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    for args in [
        &["publish", "x", "--to", "all of us"][..],
        &["revoke", "x"],
        &["ask", "x", "--write"],
        &["fetch"],
    ] {
        laptop.run(args)?.exited(2)?;
    }
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn the_daemon_works_again_once_the_disk_takes_writes_again() -> Result<()> {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let world = World::new()?;
    let laptop = world.node("laptop")?;
    // A write past the size limit then fails, as on a full disk, in place of killing the process.
    let mut start = std::process::Command::new("sh");
    start.args(["-c", "trap '' XFSZ; exec \"$0\" start"]).arg(laptop.command(&[]).get_program());
    testnet::Ran::from(start.env("BUNDLEFABRIC_HOME", laptop.home()))?.exited(0)?;
    let pid = laptop.status()?.pid.and_then(|pid| Pid::from_raw(pid.cast_signed()));
    let limit = |current| prlimit(pid, Resource::Fsize, Rlimit { current, maximum: None });
    assert!(pid.is_some());

    laptop.ok(&["token", "create", "--scope", "read", "--name", "before"])?;
    limit(Some(1))?;
    assert_has(
        &refusal(&laptop, &["token", "create", "--scope", "read", "--name", "during"])?,
        "too large",
    );
    limit(None)?;
    laptop.ok(&["token", "create", "--scope", "read", "--name", "after"])?;
    let names = laptop.ok(&["token", "list"])?.stdout;
    assert!(
        names.contains("before") && names.contains("after") && !names.contains("during"),
        "{names}"
    );
    Ok(())
}
