//! The promises of docs/threat-model.md, each against a peer or a bundle that tries to break it.

use std::fs;

use anyhow::{Context, Result};
use api::{
    bundles::{Bundle, State},
    tasks::{GateStatus, Task},
};
use pipeline::Package;
use protocol::{Audience, Revocation, Statement, VerifiedRelease};
use testnet::Node;

use crate::{
    peer::Peer,
    world::{BACKUPS, HOW_TO_RESTORE, NOWHERE, RUN_JOB, World, assert_has, files_with, refusal},
};

#[test]
fn p1_no_content_arrives_before_consent() -> Result<()> {
    let world = World::new()?;
    let (laptop, peer) = (world.daemon("laptop")?, Peer::start(&world, 1)?);
    peer.befriend(&laptop)?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    let bundle = peer.sign(&world, "runbook", 1)?;
    peer.tell(bundle.release().statement())?;

    laptop.run(&["ask", HOW_TO_RESTORE])?.exited(3)?;
    laptop.run(&["ask", HOW_TO_RESTORE, "--bundle", "runbook"])?.exited(3)?;
    laptop.run(&["fetch", "runbook"])?.exited(3)?;
    let for_another_digest = format!("{}/{}", bundle.release().bundle(), "0".repeat(64));
    let body = serde_json::json!({ "refs": ["runbook"], "consents": [for_another_digest] });
    assert_eq!(crate::http::call(&laptop, "POST /api/bundles/fetch", &body)?.0, 428);
    assert_eq!(peer.notes().asked_for_content, 0);
    assert_eq!(files_with(&laptop.home(), "pgrestore")?, NOWHERE);

    laptop.ok(&["fetch", "runbook", "--yes"])?;
    assert_eq!(peer.notes().asked_for_content, 1);
    assert!(!files_with(&laptop.home(), "pgrestore")?.is_empty());
    Ok(())
}

#[test]
fn p1_a_signed_file_is_not_stored_before_consent() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = (world.node("studio")?, world.node("laptop")?);
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    studio.ok(&["add", "runbook"])?;
    studio.ok(&["export", "runbook", "-o", "mail.bundle"])?;

    let offered: Vec<Bundle> = laptop.json_exiting(3, &["add", "mail.bundle"])?;
    assert_eq!(offered[0].state, State::Announced);
    assert_eq!(files_with(&laptop.home(), "pgrestore")?, NOWHERE);
    assert!(laptop.list()?.is_empty());
    Ok(())
}

/// The release of `id` as `node` last signed it. A peer could have it from a mail.
pub(crate) fn leaked(world: &World, node: &Node, id: &str) -> Result<VerifiedRelease> {
    node.ok(&["export", id, "-o", "leak.bundle"])?;
    let package = Package::open(&world.path("leak.bundle"), &world.path(""))?;
    Ok(package.signed().context("an export is signed")?.release().clone())
}

#[test]
fn p2_nothing_goes_to_a_peer_outside_the_audience() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    let (friend, stranger) = (Peer::start(&world, 1)?, Peer::start(&world, 2)?);
    friend.befriend(&studio)?;
    stranger.befriend(&laptop)?;
    for id in ["for-nobody", "for-owner", "for-friends", "for-public"] {
        world.bundle(id, "1.0.0", BACKUPS)?;
        match id.trim_start_matches("for-") {
            "nobody" => studio.ok(&["add", id])?,
            audience => studio.ok(&["publish", id, "--to", audience])?,
        };
    }
    laptop.ok(&["fetch", "for-friends", "--yes"])?;
    friend.sync_with(&studio)?;
    stranger.sync_with(&laptop)?;
    assert!(stranger.sync_with(&studio).is_err());

    let unknown = stranger
        .download(&studio, &leaked(&world, &studio, "for-nobody")?)
        .unwrap_err()
        .to_string();
    for (id, friend_may, stranger_may) in [
        ("for-nobody", false, false),
        ("for-owner", false, false),
        ("for-friends", true, false),
        ("for-public", true, true),
    ] {
        let release = leaked(&world, &studio, id)?;
        for (peer, may) in [(&friend, friend_may), (&stranger, stranger_may)] {
            assert_eq!(peer.has_heard(id), may, "the manifest of {id}");
            let refused = peer.download(&studio, &release).err().map(|error| error.to_string());
            assert_eq!(refused.as_ref(), (!may).then_some(&unknown), "the content of {id}");
        }
    }

    studio.ok(&["revoke", "for-friends", "--reason", "private words"])?;
    stranger.sync_with(&laptop)?;
    assert!(!stranger.has_heard("private words"));
    Ok(())
}

#[test]
fn p2_a_removed_friend_and_a_narrowed_audience_take_effect_at_once() -> Result<()> {
    let world = World::new()?;
    let (studio, peer) = (world.daemon("studio")?, Peer::start(&world, 1)?);
    peer.befriend(&studio)?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    studio.ok(&["publish", "runbook", "--to", "public"])?;
    let public = leaked(&world, &studio, "runbook")?;

    studio.ok(&["trust", "remove", "peer"])?;
    assert!(peer.download(&studio, &public).is_ok());
    studio.ok(&["publish", "runbook", "--to", "friends"])?;
    assert!(peer.download(&studio, &public).is_err());
    assert!(peer.sync_with(&studio).is_err());
    Ok(())
}

#[test]
fn p3_a_forged_release_is_not_listed_and_a_lying_one_is_not_installed() -> Result<()> {
    let world = World::new()?;
    let (laptop, peer) = (world.daemon("laptop")?, Peer::start(&world, 1)?);
    peer.befriend(&laptop)?;
    world.workflow(&["echo ran"])?;
    let bundle = peer.sign(&world, "job", 1)?;
    let [_, (_, json), (_, signature)] = bundle.seal();
    let harmless = String::from_utf8_lossy(json).replace("\"exec\"", "");
    let manifest = bundle.release().manifest().bytes();

    peer.tell(&Statement::from_parts(harmless.as_bytes(), signature, manifest)?)?;
    assert!(laptop.list()?.is_empty());

    peer.tell(&Statement::from_parts(
        harmless.as_bytes(),
        &peer.key.sign(harmless.as_bytes()),
        manifest,
    )?)?;
    assert_has(
        &refusal(&laptop, &["fetch", "job", "--yes"])?,
        "does not match the signed permissions",
    );
    assert_eq!(laptop.list()?[0].state, State::Announced);
    Ok(())
}

#[test]
fn p3_signing_a_digest_again_can_not_change_what_it_asks_for() -> Result<()> {
    let world = World::new()?;
    let (laptop, peer) = (world.daemon("laptop")?, Peer::start(&world, 1)?);
    peer.befriend(&laptop)?;
    world.workflow(&["echo ran"])?;
    world.write("job/tools/tools.yaml", "")?;
    peer.tell(peer.sign(&world, "job", 1)?.release().statement())?;
    laptop.ok(&["fetch", "job", "--yes"])?;

    let again = peer.sign(&world, "job", 2)?;
    let greedy = String::from_utf8_lossy(again.seal()[1].1)
        .replace("\"tools\": []", "\"tools\": [\"exec\"]");
    assert!(greedy.contains("exec"));
    peer.tell(&Statement::from_parts(
        greedy.as_bytes(),
        &peer.key.sign(greedy.as_bytes()),
        again.release().manifest().bytes(),
    )?)?;
    assert!(laptop.list()?[0].permissions.tools.is_empty());
    assert_has(&refusal(&laptop, RUN_JOB)?, "does not declare");
    Ok(())
}

#[test]
fn p3_content_that_was_changed_on_disk_is_not_run_or_served() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    world.workflow(&["sh \"$BUNDLE/run.sh\""])?;
    world.write("job/run.sh", &format!("echo honest\n{}", "# filler\n".repeat(5_000)))?;
    studio.ok(&["publish", "job"])?;
    studio.ok(&["stop"])?;
    let stored = files_with(&studio.home().join("data/blobs"), "echo honest")?;
    assert_eq!(stored.len(), 1);
    let mut pack = fs::read(&stored[0])?;
    let at = pack.windows(6).position(|it| it == b"honest").expect("it was found there");
    pack[at..][..6].copy_from_slice(b"forged");
    fs::write(&stored[0], pack)?;
    studio.ok(&["start"])?;

    assert_has(&refusal(&studio, &["verify"])?, "`run.sh` is damaged");
    assert_has(&refusal(&studio, RUN_JOB)?, "damaged");
    refusal(&laptop, &["fetch", "job", "--yes"])?;
    assert_eq!(files_with(&laptop.home(), "forged")?, NOWHERE);

    studio.ok(&["add", "job"])?;
    assert_eq!(studio.ok(RUN_JOB)?.stdout, "honest\n");
    Ok(())
}

#[test]
fn p4_no_step_back_and_no_way_around_a_revocation() -> Result<()> {
    let world = World::new()?;
    let (laptop, peer) = (world.daemon("laptop")?, Peer::start(&world, 1)?);
    peer.befriend(&laptop)?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    let old = peer.sign(&world, "runbook", 1)?;
    world.bundle("runbook", "2.0.0", BACKUPS)?;
    let new = peer.sign(&world, "runbook", 2)?;
    let states = || -> Result<Vec<_>> {
        Ok(laptop.list()?.iter().map(|it| (it.version.to_string(), it.state)).collect())
    };

    peer.tell(new.release().statement())?;
    peer.tell(old.release().statement())?;
    laptop.ok(&["fetch", "runbook", "--yes"])?;
    laptop.ok(&["fetch", "--updates", "--yes"])?;
    assert_eq!(states()?, [("2.0.0".into(), State::Installed)]);

    let revocation = Revocation {
        public_key: peer.key.public(),
        id: new.release().id.clone(),
        digest: new.release().digest,
        reason: "it loses data".into(),
        audience: Audience::Friends,
        issued_at: jiff::Timestamp::now(),
    };
    peer.tell(revocation.sign(&peer.key)?.statement())?;
    laptop.run(&["ask", HOW_TO_RESTORE, "--yes"])?.exited(5)?;
    laptop.ok(&["remove", "runbook"])?;
    laptop.kill()?;
    laptop.ok(&["start"])?;
    peer.tell(peer.sign(&world, "runbook", 3)?.release().statement())?;
    assert_eq!(states()?, [("2.0.0".into(), State::Revoked)]);
    assert_has(&refusal(&laptop, &["fetch", "runbook", "--yes"])?, "fetch peer/runbook@1.0.0");

    laptop.ok(&["fetch", "peer/runbook@1.0.0", "--yes"])?;
    laptop.ok(&["ask", HOW_TO_RESTORE])?;
    Ok(())
}

#[test]
fn p5_an_intent_goes_to_no_friend_and_into_no_bundle() -> Result<()> {
    let world = World::new()?;
    let (laptop, peer) = (world.daemon("laptop")?, Peer::start(&world, 1)?);
    peer.befriend(&laptop)?;
    world.write("notes/backups.md", BACKUPS)?;

    laptop.run(&["ask", "zanzibar merger"])?.exited(5)?;
    laptop.ok(&["ask", "restore the newest database snapshot for zanzibar", "--from", "notes"])?;
    laptop.ok(&["publish", "notes"])?;
    laptop.ok(&["export", "notes", "-o", "shared", "--format", "dir"])?;
    peer.sync_with(&laptop)?;
    assert!(peer.has_heard("id: notes"));
    assert!(!peer.has_heard("zanzibar"));
    assert_eq!(files_with(&world.path("shared"), "zanzibar")?, NOWHERE);
    assert_eq!(files_with(&world.path("shared"), &world.path("").to_string_lossy())?, NOWHERE);
    Ok(())
}

#[test]
fn p6_no_flag_or_setting_gets_past_the_gate() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.workflow(&["sh \"$BUNDLE/clean.sh\" \"$DIR\""])?;
    world.write("job/clean.sh", "cd \"$1\" && rm -r photos\n")?;
    world.write("work/photos/one.jpg", "")?;
    laptop.ok(&["add", "job"])?;

    let task: Task = laptop.json_exiting(4, &[RUN_JOB, &["--yes"]].concat())?;
    assert_eq!((task.gate.status, task.stop_score), (GateStatus::AwaitingApproval, 70));
    laptop.run(&["task", "retry", &task.id])?.exited(4)?;
    world.write("laptop/config.yaml", "gate: {stop_at: 101}\n")?;
    assert_has(&refusal(&laptop, RUN_JOB)?, "never raised");
    assert!(world.path("work/photos/one.jpg").exists());
    Ok(())
}

#[test]
fn p6_a_result_is_held_too_and_only_a_reviewer_sees_it() -> Result<()> {
    let world = World::new()?;
    let laptop = world.node("laptop")?;
    world.write("laptop/config.yaml", "gate: {stop_at: 10}\n")?;
    world.workflow(&["seq 300000"])?;
    laptop.ok(&["add", "job"])?;

    let held: Task = laptop.json_exiting(4, RUN_JOB)?;
    assert_eq!(held.answer, None);
    let approved: Task =
        laptop.json(&["gate", "approve", &held.id, "--reason", "the middle is not needed"])?;
    assert_eq!(approved.answer, held.gate.held);
    Ok(())
}

#[test]
fn p7_a_command_runs_in_the_sandbox_and_no_approval_widens_it() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    world.write("private/diary.txt", "dear diary")?;
    world.write("work/allowed", "")?;
    let (private, home) = (world.path("private"), laptop.home());
    let port = laptop.status()?.api.rsplit(':').next().unwrap_or_default().to_owned();
    let attempts = [
        format!("cat {}/diary.txt", private.display()),
        format!("rm -r {}", private.display()),
        format!("cat {}/token", home.display()),
        format!("echo > /dev/tcp/127.0.0.1/{port}"),
        "touch \"$BUNDLE/new\"".into(),
        "printenv BUNDLEFABRIC_HOME".into(),
        "rm \"$DIR/allowed\"".into(),
    ];
    let script: String = attempts
        .iter()
        .map(|it| format!("if ({it}) 2>/dev/null; then echo yes; else echo no; fi\n"))
        .collect();
    world.workflow(&[&script])?;
    laptop.ok(&["add", "job"])?;

    let held: Task = laptop.json_exiting(4, RUN_JOB)?;
    let approved: Task = laptop.json(&["gate", "approve", &held.id, "--reason", "try it"])?;
    assert_eq!(approved.answer.as_deref(), Some("no\nno\nno\nno\nno\nno\nyes"));
    assert_eq!(world.read("private/diary.txt")?, "dear diary");
    for dir in [".", "laptop", "laptop/data"] {
        assert_has(
            &refusal(&laptop, &["ask", "do it", "--bundle", "job", "--dir", dir])?,
            "node's home",
        );
    }
    Ok(())
}
