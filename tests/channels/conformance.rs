//! What every hosted service must do, and then what is peculiar to each.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::{Context, Result};
use api::{audit::AuditEntry, channels::ChannelState};
use serde_json::{Value, json};
use testnet::{Ending, Model, Reply, wait_until};

use super::{Desk, RESTORE, SECRET, TOKEN, mock::Trouble::*, services::*};
use crate::world::{HOW_TO_RESTORE, World, assert_has, files_with};

const ANN: u64 = 7;
const ROOM: u64 = 70;

macro_rules! conform {
    ($($name:ident: $service:ty $(, $more:ident)*;)*) => {$(
        mod $name {
            use super::*;
            conform!(@ $service, only_a_paired_person_is_answered_and_only_once,
                a_long_answer_arrives_whole_through_a_rate_limit_and_an_outage,
                a_refusal_is_reported_and_stops_nothing_else $(, $more)*);
        }
    )*};
    (@ $service:ty, $($test:ident),*) => {$(
        #[test]
        fn $test() -> Result<()> {
            super::$test(&World::new()?, &<$service>::start()?)
        }
    )*};
}

conform! {
    telegram_polling: Telegram<false>, nothing_is_lost_with_a_connection, an_answer_grows_in_one_message;
    telegram_webhook: Telegram<true>, a_wrong_signature_is_refused;
    discord: Discord, nothing_is_lost_with_a_connection, an_answer_grows_in_one_message;
    slack_socket: Slack<false>, nothing_is_lost_with_a_connection;
    slack_events: Slack<true>, a_wrong_signature_is_refused, an_answer_grows_in_one_message;
    whatsapp: WhatsApp, a_wrong_signature_is_refused;
    github: GitHub, a_wrong_signature_is_refused;
    linear: Linear, a_wrong_signature_is_refused;
}

fn question<S: Service>() -> Said {
    let said = Said::by(ANN, HOW_TO_RESTORE);
    if S::HAS_DIRECT_CHATS { said } else { said.within(ROOM) }
}

fn allowing_ann() -> Value {
    json!({"allow": [ANN], "rooms": [ROOM]})
}

fn only_a_paired_person_is_answered_and_only_once<S: Service>(
    world: &World,
    service: &S,
) -> Result<()> {
    let desk = Desk::of(world, service, json!({"rooms": [ROOM]}))?;
    service.say(&desk, &question::<S>())?;
    assert!(desk.tasks()?.is_empty());
    desk.pair("7", &[])?;

    let asked = question::<S>();
    service.say(&desk, &Said { is_bot: true, ..question::<S>() })?;
    service.say(&desk, &asked)?;
    service.say(&desk, &asked)?;
    assert_has(&service.mock().wait_for(asked.chat(), "pgrestore")?.text, "backups.md");
    assert_eq!(desk.tasks()?.len(), 1);

    if S::HAS_ROOMS && S::HAS_DIRECT_CHATS {
        service.say(&desk, &question::<S>().within(ROOM))?;
        service.mock().wait_for(ROOM, "pgrestore")?;
    }
    assert!(desk.tasks()?.iter().all(|task| task.title == HOW_TO_RESTORE));
    Ok(())
}

fn a_long_answer_arrives_whole_through_a_rate_limit_and_an_outage<S: Service>(
    world: &World,
    service: &S,
) -> Result<()> {
    let desk = Desk::of(world, service, allowing_ann())?;
    let lines =
        Vec::from_iter((0..S::LIMIT / 40).map(|at| format!("row{at:05}_{}", "=".repeat(50))));
    let answer = format!("{RESTORE}\n```\n{}\n```", lines.join("\n"));
    Model::start(move |_| Reply::text(&answer))?.serve(&desk.node)?;
    service.mock().state().troubles = [Some(RateLimit), None, Some(Outage)].into();
    service.say(&desk, &question::<S>())?;

    service.mock().wait_for(question::<S>().chat(), "backups.md")?;
    let parts = service.mock().texts(question::<S>().chat());
    assert!(parts.len() > 1 && parts.iter().all(|it| it.matches("```").count() % 2 == 0));
    let whole = parts.concat();
    let arrived = whole.match_indices("row").map(|(at, _)| &whole[at..at + lines[0].len()]);
    assert_eq!(Vec::from_iter(arrived), lines);
    assert_eq!(service.mock().state().too_early, 0);
    Ok(())
}

fn a_refusal_is_reported_and_stops_nothing_else<S: Service>(
    world: &World,
    service: &S,
) -> Result<()> {
    let desk = Desk::of(world, service, allowing_ann())?;
    service.mock().state().troubles = [Some(Refusal)].into();
    service.say(&desk, &question::<S>())?;
    service.say(&desk, &question::<S>())?;
    service.mock().wait_for(question::<S>().chat(), "pgrestore")?;
    let dropped: Vec<AuditEntry> =
        desk.node.json(&["audit", "list", "--event", "channel.undelivered"])?;
    assert_eq!(dropped.len(), 1);
    assert!(desk.tasks()?.iter().any(|it| Some(&it.id) == dropped[0].task_id.as_ref()));

    world.write("desk/wrong", "1234:another-token")?;
    desk.node.ok(&["config", "set", "channels.it.token", "{file: wrong}"])?;
    assert_has(&desk.wait_for(ChannelState::Down)?.detail, "the service replied");
    assert_has(&desk.node.ok(&["status"])?.stderr, "channel it: it is down");
    for (secret, file) in [(TOKEN, "desk/bot-token"), ("another-token", "desk/wrong")] {
        assert_eq!(files_with(&desk.node.home(), secret)?, [world.path(file)]);
    }
    Ok(())
}

fn a_wrong_signature_is_refused<S: Service>(world: &World, service: &S) -> Result<()> {
    let desk = Desk::of(world, service, allowing_ann())?;
    let body = service.event(&question::<S>()).to_string();
    let sign = |secret, body| service.sign(secret, body).context("it sends webhooks");
    assert_eq!(desk.hook("", &body)?.0, 401);
    assert_eq!(desk.hook(&sign("another", &body)?, &body)?.0, 401);
    assert_eq!(desk.hook(&sign("another", "{")?, "{")?.0, 401);
    assert_eq!(desk.hook(&sign(SECRET, "{")?, "{")?.0, 400);
    assert!(desk.tasks()?.is_empty());
    Ok(())
}

fn nothing_is_lost_with_a_connection<S: Service>(world: &World, service: &S) -> Result<()> {
    let desk = Desk::of(world, service, allowing_ann())?;
    service.say(&desk, &question::<S>())?;
    service.mock().state().cuts = true;
    service.say(&desk, &question::<S>())?;
    assert!(!service.mock().state().cuts);
    assert_eq!(desk.tasks()?.len(), 2);
    assert_eq!(desk.hook("", "{}")?.0, 404);
    desk.wait_for(ChannelState::Up).map(drop)
}

/// The model stalls after a paragraph, and finishes only after a restart.
fn an_answer_grows_in_one_message<S: Service>(world: &World, service: &S) -> Result<()> {
    let (desk, has_stalled) = (Desk::of(world, service, allowing_ann())?, AtomicBool::new(false));
    let model = Model::start(move |_| {
        let reply = Reply::text(format!("{RESTORE}\n\nSnapshots are taken every night [1]."));
        if has_stalled.swap(true, Ordering::Relaxed) { reply } else { reply.ending(Ending::Silent) }
    })?;
    model.serve(&desk.node)?;
    service.say(&desk, &question::<S>())?;
    assert!(!service.mock().wait_for(ANN, "pgrestore")?.text.contains("night"));
    // The chat's next message goes out only once the draft is on record.
    service.say(&desk, &Said::by(ANN, "/help"))?;
    service.mock().wait_for(ANN, "Write a question")?;
    desk.settled()?;
    desk.node.kill()?;
    desk.node.ok(&["start"])?;
    assert!(service.mock().wait_for(ANN, "every night")?.edits > 0);
    assert_eq!(service.mock().texts(ANN).len(), 2);
    Ok(())
}

fn first_answer<S: Service>(service: &S, said: Said) -> Result<Value> {
    let world = World::new()?;
    let desk = Desk::of(&world, service, allowing_ann())?;
    service.say(&desk, &said)?;
    Ok(service.mock().wait_for(said.chat(), "pgrestore")?.request)
}

#[test]
fn an_answer_asks_for_no_preview_and_no_mention_and_stays_with_its_question() -> Result<()> {
    let said = Said::by(ANN, HOW_TO_RESTORE).within(ROOM);
    let sent = first_answer(&Telegram::<false>::start()?, said.clone())?;
    assert_eq!(sent["link_preview_options"]["is_disabled"], true);
    assert_eq!(sent["reply_parameters"]["message_id"], said.id);
    let sent = first_answer(&Discord::start()?, said.clone())?;
    assert_eq!((&sent["allowed_mentions"], &sent["flags"]), (&json!({"parse": []}), &json!(4)));
    let sent = first_answer(&Slack::<false>::start()?, said.clone())?;
    assert_eq!([&sent["unfurl_links"], &sent["unfurl_media"], &sent["link_names"]], [false; 3]);
    assert_eq!(sent["thread_ts"], format!("{}.000100", said.id));
    assert_eq!(first_answer(&Linear::start()?, said.clone())?["parentId"], said.id.to_string());
    let sent = first_answer(&WhatsApp::start()?, question::<WhatsApp>())?;
    assert_eq!(sent["text"]["preview_url"], false);
    Ok(())
}

#[test]
fn telegram_is_told_its_webhook_and_a_group_is_heard_only_when_it_addresses_the_bot() -> Result<()>
{
    let (world, telegram) = (World::new()?, Telegram::<true>::start()?);
    let url = "https://node.example.org/hooks/it";
    let desk =
        Desk::of(&world, &telegram, json!({"allow": [ANN], "rooms": [ROOM], "webhook_url": url}))?;
    let told = telegram.mock().state().greetings[0].clone();
    assert_eq!([&told["url"], &told["secret_token"]], [url, SECRET]);
    for text in ["chatter", "/ask@other_bot theirs", "/ask@helper_bot mine"] {
        let mut event = telegram.event(&Said::by(ANN, "").within(ROOM));
        event["message"]["text"] = text.into();
        telegram.deliver(&desk, event)?;
    }
    assert_eq!(Vec::from_iter(desk.tasks()?.into_iter().map(|it| it.title)), ["mine"]);
    Ok(())
}

#[test]
fn a_message_that_redaction_takes_past_the_limit_is_refused_and_blocks_no_other() -> Result<()> {
    let (world, telegram) = (World::new()?, Telegram::<false>::start()?);
    let desk = Desk::of(&world, &telegram, allowing_ann())?;
    telegram.say(&desk, &Said::by(ANN, &format!("{TOKEN} ").repeat(3_000)))?;
    telegram.mock().wait_for(ANN, "64 KiB")?;
    telegram.say(&desk, &Said::by(ANN, HOW_TO_RESTORE))?;
    telegram.mock().wait_for(ANN, "pgrestore").map(drop)
}

#[test]
fn discord_loses_no_message_that_comes_while_the_config_is_broken() -> Result<()> {
    let (world, discord) = (World::new()?, Discord::start()?);
    let desk = Desk::of(&world, &discord, allowing_ann())?;
    let (home, event) = (desk.node.home(), discord.event(&question::<Discord>()));
    let config = fs::read_to_string(home.join("config.yaml"))?;
    fs::write(home.join("config.yaml"), "channels: [")?;
    discord.mock().state().events.push(event);
    let is_logged = || files_with(&home, "channel it is down").is_ok_and(|it| !it.is_empty());
    wait_until("the fault is logged", || Ok(is_logged().then_some(())))?;
    fs::write(home.join("config.yaml"), config)?;
    discord.mock().wait_for(ANN, "pgrestore")?;
    desk.wait_for(ChannelState::Up).map(drop)
}

#[test]
fn slack_and_whatsapp_get_their_challenge_back_only_with_proof() -> Result<()> {
    let (world, slack) = (World::new()?, Slack::<true>::start()?);
    let desk = Desk::of(&world, &slack, json!({}))?;
    let body = json!({"type": "url_verification", "challenge": "abc"}).to_string();
    assert_eq!(
        desk.hook(&slack.sign(SECRET, &body).unwrap_or_default(), &body)?,
        (200, "abc".into())
    );
    desk.configure("it", WhatsApp::start()?.settings())?;
    let verify = |token| {
        desk.request(
            &format!("GET /hooks/it?hub.mode=subscribe&hub.challenge=12&hub.verify_token={token}"),
            "",
            "",
        )
    };
    assert_eq!((verify(SECRET)?, verify("")?.0), ((200, "12".into()), 401));
    Ok(())
}

#[test]
fn whatsapp_knows_a_sender_by_user_id_when_their_number_is_hidden() -> Result<()> {
    let (world, whatsapp) = (World::new()?, WhatsApp::start()?);
    let desk = Desk::of(&world, &whatsapp, json!({"allow": ["US.123"]}))?;
    let event = whatsapp.event(&question::<WhatsApp>()).to_string();
    whatsapp
        .deliver(&desk, event.replace(r#""from":"7""#, r#""from_user_id":"US.123""#).parse()?)?;
    let sent = whatsapp.mock().wait_for("US.123", "pgrestore")?.request;
    assert!(sent["to"].is_null() && sent["recipient"] == "US.123");
    Ok(())
}

#[test]
fn a_tracker_answers_a_new_issue_and_neither_an_old_delivery_nor_its_own_account() -> Result<()> {
    let (world, github, linear) = (World::new()?, GitHub::start()?, Linear::start()?);
    let desk = Desk::of(&world, &github, json!({"allow": ["*"], "rooms": [ROOM]}))?;
    github.say(&desk, &Said::by(1, HOW_TO_RESTORE).within(ROOM))?;
    let mut event = github.event(&question::<GitHub>());
    event["comment"]["created_at"] = "2020-01-01T00:00:00Z".into();
    assert_has(&github.deliver(&desk, event.clone()).unwrap_err().to_string(), "too old");
    (event["action"], event["issue"]["title"]) = ("opened".into(), HOW_TO_RESTORE.into());
    event["issue"]["body"] = "@helper".into();
    github.deliver(&desk, event)?;
    github.mock().wait_for(ROOM, "pgrestore")?;
    assert_eq!(desk.tasks()?.len(), 1);

    desk.configure("it", linear.settings())?;
    let mut event = linear.event(&question::<Linear>());
    event["webhookTimestamp"] = 1_600_000_000_000_u64.into();
    assert_has(&linear.deliver(&desk, event).unwrap_err().to_string(), "too old");
    Ok(())
}
