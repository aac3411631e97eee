//! The gate, for tasks that come through a channel, and reviewers in their direct chats.

use anyhow::{Context, Result};
use api::{
    audit::AuditEntry,
    tasks::{Outcome, Reason, Task},
};
use serde_json::{Value, json};
use testnet::{Model, Reply};

use super::{Desk, RESTORE, merged, services::*};
use crate::world::{HOW_TO_RESTORE, RUN_JOB, World, assert_has, refusal};

const OWNER: u64 = 5;
const ASKER: u64 = 7;
/// It scores 45: a price, and a claim with no support.
const BOAST: &str = "The plan costs $40 per month.\n\nZanzibar hosts eleven secret mirrors.";

fn reviewed(world: &World) -> Result<(Desk, Telegram<true>)> {
    let chat = Telegram::start()?;
    let desk = Desk::of(world, &chat, json!({"allow": [ASKER], "rooms": [70]}))?;
    desk.meet(&chat, OWNER, &["--reviewer"]).map(|()| (desk, chat))
}

fn hold_of(task: &Task) -> Result<&str> {
    task.gate.hold.as_deref().context("the task is held")
}

#[test]
fn an_answer_is_held_from_45_and_goes_on_once_a_reviewer_names_its_hold_in_private() -> Result<()> {
    let world = World::new()?;
    let (desk, chat) = reviewed(&world)?;
    Model::start(|_| Reply::text(format!("{RESTORE}\n\n{BOAST}")))?.serve(&desk.node)?;
    let own: Task = desk.node.json(&["ask", HOW_TO_RESTORE])?;
    assert_eq!((own.outcome, own.stop_score), (Some(Outcome::Answered), 45));

    chat.say(&desk, &Said::by(ASKER, HOW_TO_RESTORE))?;
    chat.mock().wait_for(ASKER, "waits for a person")?;
    let held = desk.tasks()?.remove(0);
    let approve = format!("approve {} read it", hold_of(&held)?);
    assert_has(&chat.mock().wait_for(OWNER, hold_of(&held)?)?.text, "Zanzibar");

    for (said, reply) in [
        (Said::by(ASKER, &approve), "Only a reviewer"),
        (Said::by(OWNER, &approve).within(70), "Only a reviewer"),
        (Said::by(OWNER, "/approve"), "Name the hold"),
        (Said::by(OWNER, "approve 0123456789"), "is waiting"),
        (Said::by(ASKER, HOW_TO_RESTORE), "until your earlier message"),
    ] {
        chat.say(&desk, &said)?;
        chat.mock().wait_for(said.chat(), reply)?;
    }
    assert_eq!(desk.node.status()?.holds, 1);
    let seen = [chat.mock().texts(ASKER), chat.mock().texts(70)].concat().concat();
    assert!(!seen.contains("Zanzibar") && !seen.contains("$40"), "{seen}");

    chat.say(&desk, &Said::by(OWNER, &approve))?;
    chat.mock().wait_for(ASKER, "Zanzibar")?;
    let entries: Vec<AuditEntry> =
        desk.node.json(&["audit", "list", "--event", "gate.approved"])?;
    assert_eq!(entries[0].actor, "channel:it/5");
    assert_has(&entries[0].detail, "read it");
    Ok(())
}

#[test]
fn a_reviewer_hears_of_the_owners_own_holds_for_as_long_as_they_are_one() -> Result<()> {
    let world = World::new()?;
    let (desk, chat) = reviewed(&world)?;
    world.workflow(&[r#"rm -rf "$DIR""#])?;
    desk.node.ok(&["add", "job"])?;
    let held: Task = desk.node.json_exiting(4, RUN_JOB)?;
    assert_has(&chat.mock().wait_for(OWNER, hold_of(&held)?)?.text, "rm -rf");
    chat.say(&desk, &Said::by(OWNER, &format!("/reject {}", hold_of(&held)?)))?;
    assert_eq!(desk.tasks()?[0].outcome, Some(Outcome::Rejected));

    desk.pair("5", &[])?;
    let held: Task = desk.node.json_exiting(4, RUN_JOB)?;
    chat.say(&desk, &Said::by(OWNER, &format!("approve {}", hold_of(&held)?)))?;
    chat.mock().wait_for(OWNER, "Only a reviewer")?;
    assert!(!chat.mock().texts(OWNER).concat().contains(hold_of(&held)?));

    chat.say(&desk, &Said::by(9, "hello").within(70))?;
    let code = desk.contact("9")?.code;
    assert_has(&refusal(&desk.node, &["channel", "pair", &code, "--reviewer"])?, "direct chat");
    Ok(())
}

#[test]
fn a_message_that_a_reviewer_forwards_decides_nothing() -> Result<()> {
    fn check(chat: &impl Service, pointer: &str, mark: Value) -> Result<()> {
        let world = World::new()?;
        let desk = Desk::of(&world, chat, json!({}))?;
        desk.meet(chat, OWNER, &["--reviewer"])?;
        world.workflow(&[r#"rm -rf "$DIR""#])?;
        desk.node.ok(&["add", "job"])?;
        let held: Task = desk.node.json_exiting(4, RUN_JOB)?;
        let mut event = chat.event(&Said::by(OWNER, &format!("reject {}", hold_of(&held)?)));
        let message = event.pointer_mut(pointer).context("it has a message")?;
        *message = merged(message.take(), mark);
        chat.deliver(&desk, event)?;
        assert_eq!(desk.node.status()?.holds, 1);
        chat.mock().wait_for(OWNER, "decides nothing").map(drop)
    }
    let origin = json!({"type": "hidden_user", "date": 1, "sender_user_name": "Sender"});
    check(&Telegram::<true>::start()?, "/message", json!({"forward_origin": origin}))?;
    let first = "/entry/0/changes/0/value/messages/0";
    check(&WhatsApp::start()?, first, json!({"context": {"forwarded": true}}))
}

#[test]
fn an_outward_effect_of_a_channels_task_counts_as_after_untrusted_input() -> Result<()> {
    let world = World::new()?;
    let (desk, chat) = reviewed(&world)?;
    world.workflow(&["git push origin main"])?;
    world.write("job/manifest.yaml", "id: job\ndescription: Count failed logins.\n")?;
    desk.node.ok(&["add", "job"])?;
    desk.node.ok(&["config", "set", "channels.it.bundles", "job"])?;
    chat.say(&desk, &Said::by(ASKER, "count failed logins"))?;
    chat.mock().wait_for(ASKER, "waits for a person")?;
    let held = desk.tasks()?.remove(0);
    assert_eq!(held.gate.reasons, [Reason::OutwardEffect, Reason::UntrustedInput]);
    desk.node.ok(&["gate", "reject", hold_of(&held)?, "--reason", "no"])?;
    chat.mock().wait_for(ASKER, "has rejected").map(drop)
}
