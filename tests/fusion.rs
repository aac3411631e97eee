//! Fusion, and what decides between bundles that match equally well.

use anyhow::Result;
use api::{
    bundles::{Bundle, State},
    resolve::{Decision, Resolution},
    tasks::Task,
};
use testnet::Node;

use crate::world::{BACKUPS, HOW_TO_RESTORE, World, assert_has, refusal};

const LEAVE: &str = "# Holidays\n\nBook vacation days with your manager two weeks ahead.\n";
const BOTH: &str = "restore the newest snapshot, and book vacation days";

fn leave(world: &World) -> Result<()> {
    world.write("leave/manifest.yaml", "id: leave\n")?;
    world.write("leave/rag/leave.md", LEAVE)
}

fn audience_of_fusion(node: &Node, sources: [&str; 2], name: &str) -> Result<String> {
    node.ok(&["fuse", sources[0], sources[1], "--name", name])?;
    Ok(node.json::<Vec<Bundle>>(&["publish", name, "--to", "public"])?[0].audience.to_string())
}

#[test]
fn a_fusion_names_its_sources_drops_duplicates_and_reports_conflicts() -> Result<()> {
    let world = World::new()?;
    let node = world.node("solo")?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    leave(&world)?;
    world.write("leave/rag/copy.md", &BACKUPS.replace('\n', "\r\n"))?;
    world.write("leave/rag/rival.md", &BACKUPS.replace("every night", "every week"))?;
    let sources =
        [node.json::<Vec<Bundle>>(&["add", "runbook"])?, node.json(&["add", "leave"])?].concat();

    let fused: Bundle = node.json(&["fuse", "runbook", "leave", "--name", "all"])?;
    assert_eq!(
        fused.notes,
        [
            "left out leave/copy.md, which repeats runbook/backups.md",
            "conflict: runbook/backups.md and leave/rival.md differ under \"Backups\"; both are kept",
        ]
    );
    let manifest = node.ok(&["show", "all", "--file", "manifest.yaml"])?.stdout;
    sources.iter().for_each(|source| assert_has(&manifest, &source.digest.hex()));
    assert_has(
        &node.ok(&["ask", "book vacation days", "--bundle", "all"])?.stdout,
        "leave/leave.md:3",
    );
    assert_has(
        &refusal(&node, &["fuse", "runbook", "runbook", "--name", "twice"])?,
        "different bundles",
    );
    Ok(())
}

#[test]
fn a_fusion_goes_no_wider_than_its_sources_and_is_stopped_with_one_everywhere() -> Result<()> {
    let world = World::new()?;
    let ((studio, laptop), coop) = (world.friends()?, world.daemon("coop")?);
    laptop.befriend(&coop)?;
    for (id, audience) in [("open", "public"), ("closed", "friends")] {
        world.bundle(id, "1.0.0", BACKUPS)?;
        studio.ok(&["publish", id, "--to", audience])?;
        laptop.ok(&["fetch", id, "--yes"])?;
    }
    for circle in ["staff", "clients"] {
        world.bundle(circle, "1.0.0", LEAVE)?;
        laptop.ok(&["trust", "circle", "add", circle, "coop"])?;
        laptop.ok(&["publish", circle, "--to", circle])?;
    }
    assert_eq!(audience_of_fusion(&laptop, ["closed", "staff"], "a")?, "owner");
    assert_eq!(audience_of_fusion(&laptop, ["clients", "staff"], "b")?, "owner");
    assert_eq!(audience_of_fusion(&laptop, ["open", "staff"], "c")?, "staff");
    world.bundle("clients", "1.1.0", BACKUPS)?;
    laptop.ok(&["add", "clients"])?;
    assert_eq!(audience_of_fusion(&laptop, ["open", "clients"], "of-a-draft")?, "owner");
    laptop.ok(&["fuse", "c", "staff", "--name", "deeper"])?;
    coop.ok(&["fetch", "c", "--yes"])?;

    studio.ok(&["revoke", "open", "--reason", "wrong"])?;
    for (node, id) in [(&laptop, "c"), (&laptop, "deeper"), (&coop, "c")] {
        let reason = node.wait_for_bundle(id, State::Revoked)?.revoked;
        assert_eq!(reason.as_deref(), Some("it was fused from open, which was revoked: wrong"));
    }
    refusal(&coop, &["ask", HOW_TO_RESTORE, "--bundle", "c"])?;
    Ok(())
}

#[test]
fn an_intent_with_parts_for_different_bundles_is_answered_from_both() -> Result<()> {
    let world = World::new()?;
    let node = world.node("solo")?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    leave(&world)?;
    ["runbook", "leave"].into_iter().try_for_each(|id| node.ok(&["add", id]).map(drop))?;
    let Resolution { decision, mut chosen, .. } = node.json(&["resolve", BOTH])?;
    chosen.sort_by(|a, b| b.cmp(a));
    assert_eq!((decision, chosen), (Decision::Fuse, vec!["me/runbook".into(), "me/leave".into()]));

    let sources: Vec<_> =
        node.json::<Task>(&["ask", BOTH])?.citations.into_iter().map(|it| it.source).collect();
    assert_eq!(
        (sources.first().map(String::as_str), sources.last().map(String::as_str)),
        (Some("runbook/backups.md"), Some("leave/leave.md"))
    );
    assert_eq!(node.list()?.len(), 2);
    let one = "stop the database and restore the newest snapshot";
    assert_eq!(node.json::<Resolution>(&["resolve", one])?.decision, Decision::Use);
    Ok(())
}

#[test]
fn a_rating_breaks_a_tie_but_what_is_archival_loses_it_and_is_labelled() -> Result<()> {
    let world = World::new()?;
    let node = world.node("solo")?;
    let temporals =
        [("aa", "status: Archival"), ("bb", "status: [odd]"), ("cc", "last_verified: 2001-01-01")];
    for (id, temporal) in temporals {
        world.write(
            &format!("{id}/manifest.yaml"),
            &format!("id: {id}\ntemporal: {{{temporal}}}\n"),
        )?;
        world.write(&format!("{id}/rag/backups.md"), BACKUPS)?;
        node.ok(&["add", id])?;
    }
    let chosen =
        || anyhow::Ok(node.json::<Resolution>(&["resolve", HOW_TO_RESTORE])?.chosen.concat());
    assert_eq!(chosen()?, "me/bb");
    [("aa", "5"), ("bb", "1"), ("cc", "5")]
        .into_iter()
        .try_for_each(|(id, stars)| node.ok(&["rate", id, stars]).map(drop))?;
    assert_eq!(chosen()?, "me/cc");

    let listed = node.ok(&["list"])?.stdout;
    ["[archival, rated 5/5]", "[stale, rated 5/5]"]
        .into_iter()
        .for_each(|it| assert_has(&listed, it));
    assert!(node.ok(&["ask", HOW_TO_RESTORE, "--bundle", "aa"])?.stdout.starts_with("[archival] "));
    Ok(())
}
