//! Who is answered, where, and from which bundles.

use anyhow::Result;
use api::{audit::AuditEntry, bundles::State, channels::ChannelState};
use serde_json::{Value, json};
use testnet::{Model, Reply};

use super::{Desk, RESTORE, merged, mock::Trouble, services::*};
use crate::world::{BACKUPS, HOW_TO_RESTORE, World, assert_has, files_with, refusal};

type Chat = Telegram<true>;

const PAYROLL: &str = "# Payroll\n\nSalaries are paid by the treasurer on the last Friday.\n";
const WHEN_PAID: &str = "when are salaries paid by the treasurer";

#[test]
fn strangers_are_told_their_code_once_and_only_so_many_are_kept() -> Result<()> {
    let (world, chat) = (World::new()?, Chat::start()?);
    let desk = Desk::of(&world, &chat, json!({}))?;
    chat.say(&desk, &Said::by(99, "marker-of-a-stranger").within(70))?;
    for sender in (100..160).chain(100..160) {
        chat.say(&desk, &Said::by(sender, "marker-of-a-stranger"))?;
    }
    desk.settled()?;
    assert_eq!((desk.channel()?.contacts.len(), chat.mock().state().posts.len()), (50, 48));
    chat.mock().wait_for(100, &desk.contact("100")?.code)?;
    assert!(files_with(&desk.node.home(), "marker-of-a-stranger")?.is_empty());
    assert_has(&desk.node.ok(&["status"])?.stderr, "waiting to be paired: 50");
    assert_has(
        &refusal(&desk.node, &["channel", "pair", "00000000"])?,
        "no sender or room has that code",
    );
    Ok(())
}

#[test]
fn a_room_needs_pairing_of_its_own_and_may_have_other_bundles() -> Result<()> {
    let (world, chat) = (World::new()?, Chat::start()?);
    let desk =
        Desk::of(&world, &chat, json!({"bundles": ["ops", "pay"], "room_bundles": ["ops"]}))?;
    world.write("pay/payroll.md", PAYROLL)?;
    desk.node.ok(&["build", "pay", "--name", "pay"])?;
    desk.meet(&chat, 7, &[])?;
    chat.say(&desk, &Said::by(7, HOW_TO_RESTORE).within(70))?;
    chat.mock().wait_for(70, "pair this room")?;
    desk.pair("70", &[])?;
    chat.say(&desk, &Said::by(8, HOW_TO_RESTORE).within(70))?;
    assert!(desk.tasks()?.is_empty());

    chat.say(&desk, &Said::by(7, WHEN_PAID))?;
    chat.mock().wait_for(7, "last Friday")?;
    chat.say(&desk, &Said::by(7, WHEN_PAID).within(70))?;
    chat.mock().wait_for(70, "don't answer that")?;

    desk.pair("70", &["--everyone"])?;
    chat.say(&desk, &Said::by(8, HOW_TO_RESTORE).within(70))?;
    chat.mock().wait_for(70, "pgrestore")?;
    chat.say(&desk, &Said::by(8, HOW_TO_RESTORE))?;
    chat.mock().wait_for(8, "I don't know you yet")?;
    assert_eq!(desk.tasks()?.len(), 3);
    Ok(())
}

#[test]
fn no_bundle_answers_in_a_chats_room_until_it_is_named_for_rooms() -> Result<()> {
    let (world, chat) = (World::new()?, Chat::start()?);
    let desk = Desk::of(&world, &chat, json!({"allow": [7], "room_bundles": null}))?;
    chat.say(&desk, &Said::by(7, "hello").within(70))?;
    desk.pair("70", &[])?;
    chat.say(&desk, &Said::by(7, HOW_TO_RESTORE).within(70))?;
    chat.mock().wait_for(70, "has no bundles")?;
    assert!(desk.tasks()?.is_empty());
    assert_has(&desk.channel()?.warnings.concat(), "channels.it.room_bundles");
    Ok(())
}

#[test]
fn a_trackers_bundles_answer_in_private_and_only_its_room_bundles_in_public() -> Result<()> {
    fn check(tracker: &impl Service, within: &str, publicity: Value) -> Result<()> {
        let world = World::new()?;
        let rules = json!({"allow": [7], "rooms": ["*"], "room_bundles": null});
        let desk = Desk::of(&world, tracker, rules)?;
        let ask_in_public = || {
            let mut event = tracker.event(&Said::by(7, HOW_TO_RESTORE).within(71));
            event[within] = merged(event[within].take(), publicity.clone());
            tracker.deliver(&desk, event)
        };
        tracker.say(&desk, &Said::by(7, HOW_TO_RESTORE).within(70))?;
        tracker.mock().wait_for(70, "pgrestore")?;
        ask_in_public()?;
        tracker.mock().wait_for(71, "has no bundles")?;
        desk.node.ok(&["config", "set", "channels.it.room_bundles", "ops"])?;
        ask_in_public()?;
        tracker.mock().wait_for(71, "pgrestore").map(drop)
    }
    check(&GitHub::start()?, "repository", json!({"private": false}))?;
    check(&Linear::start()?, "data", json!({"syncedWith": [{"service": "github"}]}))
}

#[test]
fn a_channel_neither_builds_nor_fetches_and_says_when_it_has_no_bundles() -> Result<()> {
    let (world, chat) = (World::new()?, Chat::start()?);
    let desk = Desk::of(&world, &chat, json!({"allow": [7], "bundles": ["ops", "theirs"]}))?;
    let friend = world.daemon("friend")?;
    friend.befriend(&desk.node)?;
    world.bundle("theirs", "1.0.0", BACKUPS)?;
    for id in ["ops", "theirs"] {
        friend.ok(&["publish", id])?;
        desk.node.wait_for_bundle(id, State::Announced)?;
    }
    world.write("pay/payroll.md", PAYROLL)?;
    desk.node.ok(&["source", "add", "pay"])?;
    chat.say(&desk, &Said::by(7, WHEN_PAID))?;
    chat.mock().wait_for(7, "don't answer that")?;
    chat.say(&desk, &Said::by(7, HOW_TO_RESTORE))?;
    chat.mock().wait_for(7, "pgrestore")?;
    assert_eq!(desk.node.list()?.iter().filter(|it| it.state == State::Installed).count(), 1);
    assert_eq!(desk.channel()?.warnings, ["theirs is not installed"]);

    desk.node.ok(&["config", "unset", "channels.it.bundles"])?;
    chat.say(&desk, &Said::by(7, HOW_TO_RESTORE))?;
    chat.mock().wait_for(7, "has no bundles").map(drop)
}

#[test]
fn no_conversation_or_lesson_passes_to_another_sender_or_room() -> Result<()> {
    let (world, chat) = (World::new()?, Chat::start()?);
    let desk = Desk::of(&world, &chat, json!({"allow": [7, 8], "rooms": [70]}))?;
    let model = Model::start(|_| Reply::text(RESTORE))?;
    model.serve(&desk.node)?;
    let places = [(7, None), (7, Some(70)), (8, Some(70)), (8, None), (7, None)];
    for (number, (sender, room)) in places.into_iter().enumerate() {
        let said = Said { room, ..Said::by(sender, &format!("{HOW_TO_RESTORE} mark{number}")) };
        chat.say(&desk, &said)?;
        let task = desk.tasks()?.remove(0).id;
        crate::http::call(&desk.node, &format!("GET /api/tasks/{task}?wait=true"), &json!(null))?;
    }
    let marks = |raw: &str| Vec::from_iter((0..5).filter(|it| raw.contains(&format!("mark{it}"))));
    let told = Vec::from_iter(model.asked().iter().map(|it| marks(&it.raw)));
    assert_eq!(told, [vec![0], vec![1], vec![2], vec![3], vec![0, 4]]);
    Ok(())
}

#[test]
fn what_is_owed_survives_a_kill_unless_its_receiver_is_unpaired() -> Result<()> {
    let (world, chat) = (World::new()?, Chat::start()?);
    let desk = Desk::of(&world, &chat, json!({}))?;
    [7, 8].into_iter().try_for_each(|sender| desk.meet(&chat, sender, &[]))?;
    desk.settled()?;
    chat.mock().state().troubles = vec![Some(Trouble::Outage); 1_000].into();
    let asked = [7, 8].map(|sender| Said::by(sender, HOW_TO_RESTORE));
    asked.iter().try_for_each(|said| chat.say(&desk, said))?;
    desk.node.kill()?;
    desk.node.ok(&["channel", "unpair", &desk.contact("8")?.code])?;
    chat.mock().state().troubles.clear();
    desk.node.ok(&["start"])?;
    chat.say(&desk, &asked[0])?;
    chat.mock().wait_for(7, "pgrestore")?;
    let audit = desk.node.ok(&["audit", "list", "--event", "channel", "--json"])?.stdout;
    for words in ["channel.paired", "channel.unpaired", "the sender 8 of it"] {
        assert_has(&audit, words);
    }
    let dropped =
        || desk.node.json::<Vec<AuditEntry>>(&["audit", "list", "--event", "channel.undelivered"]);
    assert_eq!(
        testnet::wait_until("it is dropped", || Ok(dropped()?.pop()))?.actor,
        "channel:it/8"
    );
    assert_eq!(
        (chat.mock().texts(7).len(), chat.mock().texts(8).len(), desk.tasks()?.len()),
        (3, 2, 2)
    );
    Ok(())
}

#[test]
fn a_sender_who_floods_is_told_so_and_makes_only_so_many_tasks() -> Result<()> {
    let (world, chat) = (World::new()?, Chat::start()?);
    let desk = Desk::of(&world, &chat, json!({"allow": ["*"], "per_minute": 2}))?;
    (0..12).try_for_each(|_| chat.say(&desk, &Said::by(7, HOW_TO_RESTORE)))?;
    chat.mock().wait_for(7, "more than 2 messages")?;
    // A new minute may have begun meanwhile.
    assert!(desk.tasks()?.len() <= 4 && chat.mock().texts(7).len() <= 6);
    Ok(())
}

#[test]
fn a_misconfigured_channel_says_why_and_stops_no_other() -> Result<()> {
    let (world, chat) = (World::new()?, Chat::start()?);
    let desk = Desk::of(&world, &chat, json!({"allow": [7]}))?;
    desk.configure("typo", json!({"kind": "telegram", "tokn": {"env": "A"}}))?;
    desk.configure("unset", json!({"kind": "webhook", "secret": {"vault": "later"}}))?;
    desk.node.wait_for_finding("channel unset", "is down")?;
    let report = desk.node.run(&["doctor"])?.stdout;
    assert_has(&report, "unknown field `tokn`");
    assert_has(&report, "the vault's entry later");
    assert_eq!(desk.request("POST /hooks/unset", "", "{}")?.0, 503);
    chat.say(&desk, &Said::by(7, HOW_TO_RESTORE))?;
    chat.mock().wait_for(7, "pgrestore")?;

    let secret = json!({"name": "later", "value": "made-up-later"});
    crate::http::call(&desk.node, "POST /api/secrets", &secret)?;
    desk.node.wait_for_finding("channel unset", "is up")?;
    assert_eq!(desk.node.status()?.channels["typo"], ChannelState::Down);
    Ok(())
}
