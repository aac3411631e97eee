//! Plain signed webhooks.

use std::{net::TcpListener, thread};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testnet::signing::{self, headers, now};

use super::{
    Desk, merged,
    mock::{Mock, Trouble, reply, text},
};
use crate::{
    http::send_to,
    nginx,
    world::{HOW_TO_RESTORE, World, assert_has},
};

const KEY: &str = "a made-up key for webhooks";

fn desk(world: &World, more: Value) -> Result<Desk> {
    world.write("key", &signing::secret(KEY))?;
    Desk::open(
        world,
        merged(json!({"kind": "webhook", "secret": {"file": world.path("key")}}), more),
    )
}

fn question() -> String {
    json!({"text": HOW_TO_RESTORE}).to_string()
}

fn send(desk: &Desk, query: &str, id: &str, body: &str) -> Result<(u16, Value)> {
    let route = format!("POST /hooks/it{query}");
    let (status, reply) = desk.request(&route, &headers(KEY, id, now(), body), body)?;
    Ok((status, reply.parse()?))
}

#[test]
fn one_that_is_acknowledged_survives_a_kill_and_runs_once_however_often_it_comes() -> Result<()> {
    let world = World::new()?;
    let desk = desk(&world, json!({}))?;
    let replies = thread::scope(|scope| {
        let all = [(); 8].map(|()| scope.spawn(|| send(&desk, "", "one", &question())));
        all.map(|it| it.join().expect("it does not panic"))
    });
    desk.node.kill()?;
    desk.node.ok(&["start"])?;
    let (status, answer) = send(&desk, "?wait=true", "one", &question())?;
    assert_eq!((status, &answer["data"]["outcome"]), (200, &json!("answered")));
    assert_has(&text(&answer["data"]["text"]), "pgrestore");
    for reply in replies {
        assert_eq!(reply?.1["data"]["id"], answer["data"]["id"]);
    }
    assert_eq!((desk.tasks()?.len(), desk.channel()?.owed), (1, 0));
    Ok(())
}

#[test]
fn what_is_unsigned_old_too_large_or_malformed_is_refused_with_its_cause() -> Result<()> {
    let world = World::new()?;
    let desk = desk(&world, json!({}))?;
    let (body, long) = (question(), json!({"text": "a".repeat(65_537)}).to_string());
    let signed = |body: &str| (headers(KEY, "id", now(), body), body.to_owned());
    for ((headers, body), status, cause) in [
        ((String::new(), body.clone()), 401, "webhook-id"),
        ((headers("another", "id", now(), &body), body.clone()), 401, "webhook-signature"),
        ((signed(&body).0, format!("{body} ")), 401, "webhook-signature"),
        ((headers(KEY, "id", now() - 600, &body), body.clone()), 401, "too old"),
        (signed(&" ".repeat((1 << 20) + 1)), 413, "1 MiB"),
        (signed(&long), 413, "64 KiB"),
        (signed("text"), 400, "not JSON"),
        (signed("{}"), 400, "missing field `text`"),
        (signed(r#"{"text": " "}"#), 400, "empty"),
        (signed(r#"{"text": "a", "sender": "a\nb"}"#), 400, "one line"),
    ] {
        let reply = desk.hook(&headers, &body)?;
        assert!(reply.0 == status && reply.1.contains(cause), "{cause}: {reply:?}");
    }
    desk.node.ok(&["config", "unset", "channels.it.bundles"])?;
    assert_has(&send(&desk, "", "id", &body)?.1.to_string(), "has no bundles");
    desk.node.ok(&["config", "unset", "channels.it"])?;
    assert_eq!(send(&desk, "", "id", &body)?.0, 404);
    assert!(desk.tasks()?.is_empty());
    Ok(())
}

#[test]
fn the_answer_goes_signed_to_the_reply_url_until_it_is_taken_and_is_no_question_itself()
-> Result<()> {
    let receiver = Mock::default().serve(|mock, request| {
        let (id, at) = (request.header("webhook-id"), request.header("webhook-timestamp"));
        let right = headers(KEY, id, at.parse().unwrap_or_default(), &request.body);
        let mut state = mock.state();
        state.greetings.push(id.into());
        match state.trouble() {
            _ if !right.ends_with(&format!(" {}\r\n", request.header("webhook-signature"))) => {
                reply(401, Value::Null)
            }
            Some(_) => reply(500, Value::Null),
            None => reply(200, state.post(&request.route, &request.body, &request.json).into()),
        }
    })?;
    receiver.state().troubles = [Some(Trouble::Outage)].into();
    let world = World::new()?;
    let desk = desk(&world, json!({"reply_url": format!("{}/answers/", receiver.url)}))?;
    let body = json!({"text": HOW_TO_RESTORE, "sender": "shop", "conversation": "order 1"});
    let task = send(&desk, "", "one", &body.to_string())?.1["data"]["id"].take();
    let answer = receiver.wait_for("POST /answers/", "pgrestore")?.request;
    assert_eq!(
        [&answer["reply_to"], &answer["sender"], &answer["conversation"]],
        ["one", "shop", "order 1"]
    );
    let ids = receiver.state().greetings.clone();
    assert_eq!((&answer["task"], ids.len(), &ids[0]), (&task, 2, &ids[1]));
    assert_eq!(send(&desk, "", "two", &answer.to_string())?.0, 200);
    assert_eq!(desk.tasks()?.len(), 1);
    Ok(())
}

#[test]
fn answers_that_the_receiver_keeps_refusing_hold_up_no_other() -> Result<()> {
    let receiver =
        Mock::default().serve(|mock, request| match request.json["reply_to"].as_str() {
            Some("good") => {
                reply(200, mock.state().post("all", &request.body, &request.json).into())
            }
            _ => reply(422, Value::Null),
        })?;
    let world = World::new()?;
    let desk = desk(&world, json!({"reply_url": receiver.url}))?;
    // More in one conversation than are read at once, then more alone than are sent at once.
    for number in 0..300 {
        let body = json!({"text": "hello", "conversation": (number < 260).then_some("stuck")});
        assert_eq!(send(&desk, "?wait=true", &format!("bad{number}"), &body.to_string())?.0, 200);
    }
    send(&desk, "", "good", &question())?;
    receiver.wait_for("all", "pgrestore").map(drop)
}

/// The documented site, but for its TLS, which the test of events covers.
#[test]
#[ignore = "needs nginx"]
fn it_comes_through_nginx_under_a_listed_name_and_past_the_limit_for_visitors() -> Result<()> {
    let world = World::new()?;
    let desk = desk(&world, json!({}))?;
    desk.node.ok(&["config", "set", "api_proxies", "[127.0.0.1]"])?;
    desk.node.ok(&["config", "set", "rate_limits.requests", "1"])?;
    desk.node.ok(&["stop"]).and_then(|_| desk.node.ok(&["start"]))?;
    let documented = include_str!("../../docs/operating/nginx.conf");
    let (upstream, _) = documented.split_once("\nserver {").context("it has a server")?;
    let (_, location) = documented.split_once("location /").context("it has a location")?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let upstream = upstream.replace("127.0.0.1:7420", &desk.api);
    let site =
        format!("{upstream} server {{ listen {address}; access_log off; location /{location}");
    let _nginx = nginx::start(&world, &site, address)?;
    let send = |id| {
        let headers = format!("Host: node.example.org\r\n{}", headers(KEY, id, now(), &question()));
        send_to(&address.to_string(), "POST /hooks/it?wait=true", &headers, &question())
    };
    assert_has(&send("one")?.1.to_string(), "api_hosts");
    desk.node.ok(&["config", "set", "api_hosts", "[node.example.org]"])?;
    for id in ["one", "two", "three"] {
        assert_has(&send(id)?.1.to_string(), "pgrestore");
    }
    Ok(())
}
