//! Circles and blocks.

use anyhow::Result;
use api::{
    bundles::{Bundle, Reach, State},
    trust::{Friend, Presence},
};

use crate::{
    peer::Peer,
    promises::leaked,
    world::{BACKUPS, World, assert_has, refusal},
};

#[test]
fn a_friend_outside_the_circle_and_a_removed_member_get_neither_manifest_nor_content() -> Result<()>
{
    let world = World::new()?;
    let ((studio, laptop), peer) = (world.friends()?, Peer::start(&world, 1)?);
    peer.befriend(&studio)?;
    peer.befriend(&laptop)?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    assert_has(&refusal(&studio, &["publish", "runbook", "--to", "staf"])?, "circle named `staf`");
    studio.ok(&["trust", "circle", "add", "staff", "laptop"])?;
    let published: Vec<Bundle> = studio.json(&["publish", "runbook", "--to", "staff"])?;
    assert_eq!(published[0].reach, Some(Reach { reached: 1, friends: 1 }));
    laptop.ok(&["fetch", "runbook", "--yes"])?;

    let gets = |version: &str| -> Result<[bool; 2]> {
        [&studio, &laptop].into_iter().try_for_each(|node| peer.sync_with(node))?;
        let release = leaked(&world, &studio, &format!("me/runbook@{version}"))?;
        Ok([
            peer.has_heard(&format!("version: {version}")),
            peer.download(&studio, &release).is_ok(),
        ])
    };
    assert_eq!(gets("1.0.0")?, [false; 2]);
    studio.ok(&["trust", "circle", "add", "staff", "peer"])?;
    assert_eq!(gets("1.0.0")?, [true; 2]);

    studio.ok(&["trust", "circle", "remove", "staff", "peer"])?;
    world.bundle("runbook", "2.0.0", BACKUPS)?;
    assert_eq!(
        studio.json::<Vec<Bundle>>(&["publish", "runbook"])?[0].audience.to_string(),
        "staff"
    );
    assert_eq!(gets("2.0.0")?, [false; 2]);
    Ok(())
}

#[test]
fn whoever_joins_a_circle_gets_its_earlier_releases_by_command_invite_or_edit() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    let (coop, guest) = (world.daemon("coop")?, world.daemon("guest")?);
    studio.befriend(&coop)?;
    world.write("runbook/manifest.yaml", "id: runbook\npermissions: {read: staff}\n")?;
    studio.ok(&["publish", "runbook", "--to", "public"])?;
    assert!(laptop.list()?.is_empty());

    studio.ok(&["trust", "circle", "add", "staff", "laptop"])?;
    let invite = studio.ok(&["trust", "invite", "--circle", "staff"])?.stdout;
    guest.ok(&["trust", "add", "studio", &invite])?;
    let by_hand = world
        .read("studio/friends.yaml")?
        .replace("- name: coop\n", "- name: coop\n  circles: staff\n");
    world.write("studio/friends.yaml", &by_hand)?;
    for member in [&laptop, &guest, &coop] {
        member.wait_for_bundle("runbook", State::Announced)?;
        member.ok(&["fetch", "runbook", "--yes"])?;
    }
    Ok(())
}

#[test]
fn a_removed_member_still_learns_of_a_revocation() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    studio.ok(&["trust", "circle", "add", "staff", "laptop"])?;
    studio.ok(&["publish", "runbook", "--to", "staff"])?;
    laptop.ok(&["fetch", "runbook", "--yes"])?;
    laptop.ok(&["stop"])?;
    assert_has(&studio.ok(&["trust", "remove", "laptop"])?.stdout, "keep what they have fetched");
    studio.ok(&["revoke", "runbook", "--reason", "old"])?;
    laptop.ok(&["start"])?;
    laptop.wait_for_bundle("runbook", State::Revoked)?;
    Ok(())
}

#[test]
fn a_blocked_node_gets_nothing_public_redeems_no_invite_and_is_not_offered() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    for (node, id) in [(&studio, "ours"), (&laptop, "theirs")] {
        world.bundle(id, "1.0.0", BACKUPS)?;
        node.ok(&["publish", id, "--to", "public"])?;
    }
    assert_eq!(
        studio.json::<Vec<Friend>>(&["trust", "block", "laptop"])?[0].state,
        Presence::Blocked
    );
    assert_eq!(studio.list()?.iter().map(|it| it.id.as_str()).collect::<Vec<_>>(), ["ours"]);
    refusal(&laptop, &["fetch", "ours", "--yes"])?;
    refusal(&laptop, &["trust", "add", "studio", &studio.ok(&["trust", "invite"])?.stdout])?;

    let friends = world.read("studio/friends.yaml")?;
    world.write("studio/friends.yaml", &format!("{friends}oops: ["))?;
    studio.ok(&["stop"])?;
    studio.ok(&["start"])?;
    refusal(&laptop, &["fetch", "ours", "--yes"])?;

    world.write("studio/friends.yaml", &friends)?;
    studio.ok(&["trust", "remove", "laptop"])?;
    laptop.ok(&["fetch", "ours", "--yes"])?;
    Ok(())
}

#[test]
fn a_revocation_reaches_each_circle_that_the_release_ever_had() -> Result<()> {
    let world = World::new()?;
    let ((studio, laptop), coop) = (world.friends()?, world.daemon("coop")?);
    studio.befriend(&coop)?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    for (circle, member) in [("staff", &laptop), ("clients", &coop)] {
        studio.ok(&["trust", "circle", "add", circle, member.name()])?;
        studio.ok(&["publish", "runbook", "--to", circle])?;
        member.ok(&["fetch", "runbook", "--yes"])?;
    }
    let revoked: Bundle = studio.json(&["revoke", "runbook", "--reason", "old"])?;
    assert_eq!(revoked.reach, Some(Reach { reached: 2, friends: 2 }));
    assert_eq!([laptop.list()?[0].state, coop.list()?[0].state], [State::Revoked; 2]);
    Ok(())
}
