//! The HTTP API, over a plain socket so that every header is the test's own.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testnet::Node;

use crate::world::{BACKUPS, HOW_TO_RESTORE, World, assert_has};

pub(crate) fn send(node: &Node, route: &str, headers: &str, body: &str) -> Result<(u16, Value)> {
    send_to(&node.status()?.api, route, headers, body)
}

pub(crate) fn send_to(api: &str, route: &str, headers: &str, body: &str) -> Result<(u16, Value)> {
    let mut stream = TcpStream::connect(api.trim_start_matches("http://"))?;
    write!(
        stream,
        "{route} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    let (head, body) = reply.split_once("\r\n\r\n").context("a reply has a head")?;
    Ok((head[9..12].parse()?, serde_json::from_str(body)?))
}

/// The owner's token.
pub(crate) fn owner(node: &Node) -> Result<String> {
    Ok(fs::read_to_string(node.home().join("token"))?.trim().into())
}

fn bearer(node: &Node) -> Result<String> {
    Ok(format!("Authorization: Bearer {}\r\n", owner(node)?))
}

/// Calls a route such as `GET /api`, as the owner.
pub(crate) fn call(node: &Node, route: &str, body: &Value) -> Result<(u16, Value)> {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    send(node, route, &format!("Host: localhost\r\n{}", bearer(node)?), &body)
}

/// The same with another token. It gives the status, and the reply's `data` or else all of it.
pub(crate) fn call_as(token: &str, node: &Node, route: &str, body: &Value) -> Result<(u16, Value)> {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let headers = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\n");
    let (status, reply) = send(node, route, &headers, &body)?;
    Ok((status, reply.get("data").cloned().unwrap_or(reply)))
}

/// Makes a token, and gives its secret.
pub(crate) fn token(node: &Node, scope: &str, name: &str) -> Result<String> {
    Ok(node.ok(&["token", "create", "--scope", scope, "--name", name])?.stdout.trim().into())
}

fn get(node: &Node, path: &str) -> Result<Value> {
    Ok(call(node, &format!("GET {path}"), &Value::Null)?.1)
}

#[test]
fn every_reference_in_the_openapi_document_leads_somewhere() -> Result<()> {
    let world = World::new()?;
    let document = get(&world.daemon("laptop")?, "/api/openapi.json")?;
    let text = document.to_string();
    let references: Vec<_> =
        text.split("\"$ref\":\"#").skip(1).filter_map(|rest| rest.split('"').next()).collect();
    assert!(references.contains(&"/components/schemas/Passage"));
    for reference in references {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
    Ok(())
}

#[test]
fn a_web_page_is_refused_even_with_the_token() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    for (headers, expected) in [
        ("Host: rebound.example\r\n", 403),
        ("Host: 127.0.0.1:1\r\nOrigin: https://page.example\r\n", 403),
        ("Host: 127.0.0.1:1\r\nOrigin: null\r\n", 403),
        ("Host: [::1]:1\r\nOrigin: http://[::1]:1\r\n", 200),
    ] {
        assert_eq!(
            send(&laptop, "GET /api/status", &(bearer(&laptop)? + headers), "")?.0,
            expected,
            "{headers}"
        );
    }
    Ok(())
}

#[test]
fn a_task_is_created_waited_for_updated_and_audited() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    laptop.ok(&["add", "runbook"])?;
    let body = json!({ "title": "A question", "description": HOW_TO_RESTORE, "priority": "high" });
    let (status, reply) = call(&laptop, "POST /api/tasks?wait=true", &body)?;
    let task = &reply["data"];
    assert_eq!(
        (status, &reply["success"], &task["status"]),
        (201, &json!(true), &json!("completed"))
    );
    assert_eq!(
        (&task["gate"]["riskLevel"], &task["citations"][0]["lines"]),
        (&json!("LOW"), &json!([7, 7]))
    );

    let route = format!("PUT /api/tasks/{}", task["id"].as_str().unwrap_or_default());
    assert_eq!(call(&laptop, &route, &json!({ "priority": "low" }))?.1["data"]["priority"], "low");
    assert_eq!(call(&laptop, &route, &json!({ "status": "completed" }))?.0, 400);
    assert_eq!(get(&laptop, "/api/audit/3")?["data"]["final_status"], "COMPLETE");
    assert_eq!(
        get(&laptop, "/api/search?q=newest+snapshot&bundle=&limit=1")?["data"][0]["source"],
        "backups.md"
    );
    Ok(())
}

#[test]
fn lists_page_by_limit_and_cursor() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    for (id, command) in [("a", "publish"), ("a", "add"), ("a-b", "add"), ("b", "add")] {
        world.bundle(id, "1.0.0", command)?;
        laptop.ok(&[command, id])?;
        laptop.run(&["ask", id])?;
    }
    for (route, key, rows) in [("/api/bundles", "ref", 4), ("/api/tasks", "id", 4)] {
        let (mut paged, mut cursor) = (Vec::new(), String::new());
        while let Some(row) =
            get(&laptop, &format!("{route}?limit=1&cursor={cursor}"))?["data"].get(0)
        {
            cursor = row[key].as_str().unwrap_or_default().into();
            paged.push(row.clone());
        }
        assert_eq!(
            (paged.len(), json!(paged)),
            (rows, get(&laptop, route)?["data"].take()),
            "{route}"
        );
    }
    Ok(())
}

#[test]
fn bundles_are_listed_in_the_order_of_their_refs_and_filtered() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = world.friends()?;
    // More than are looked up at once, and each is the start of the next.
    let ids = Vec::from_iter((0..40).map(|parts| format!("a{}", "-b".repeat(parts))));
    for id in &ids {
        let manifest = format!("id: {id}\ndescription: 'Say \"Ölwechsel\" {}.'", id.len());
        world.write(&format!("many/{id}/manifest.yaml"), &manifest)?;
    }
    studio.ok(&["publish", "./many"])?;
    laptop.ok(&["fetch", "a-b", "--yes"])?;
    world.bundle("draft", "1.0.0", "Notes.")?;
    laptop.ok(&["add", "draft"])?;

    let refs = |query: &str| -> Result<Vec<String>> {
        let listed = get(&laptop, &format!("/api/bundles?{query}"))?["data"].take();
        let listed: Vec<api::bundles::Bundle> = serde_json::from_value(listed)?;
        Ok(listed.into_iter().map(|it| it.reference).collect())
    };
    let all = ids.iter().map(|id| format!("studio/{id}"));
    let all = Vec::from_iter(["me/draft".into()].into_iter().chain(all));
    assert_eq!(refs("")?, all);
    for (at, cursor) in all.iter().enumerate() {
        let next = Vec::from_iter(all.iter().skip(at + 1).take(3).cloned());
        assert_eq!(refs(&format!("limit=3&cursor={cursor}"))?, next);
    }
    assert_eq!(refs("installed=true")?, ["me/draft", "studio/a-b"]);
    assert_eq!(refs("installed=true&text=say")?, ["studio/a-b"]);
    assert_eq!(refs("text=%22%C3%B6LWECHSEL%22+STUDIO/+79.")?, all[40..]);
    assert_eq!(refs("text=snapshot")?, ["me/draft"]);
    assert_eq!(refs("text=sha256")?, [""; 0]);
    Ok(())
}

#[test]
fn a_brief_status_has_no_warnings() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    world.write("laptop/config.yaml", &(world.read("laptop/config.yaml")? + "\nmisspelt: 1\n"))?;
    let mut whole = get(&laptop, "/api/status")?["data"].take();
    assert!(whole["warnings"].to_string().contains("misspelt"));
    whole["warnings"] = json!([]);
    assert_eq!(get(&laptop, "/api/status?brief=true")?["data"], whole);
    Ok(())
}

#[test]
fn a_bad_request_gets_an_error_that_names_the_cause() -> Result<()> {
    let world = World::new()?;
    let laptop = world.daemon("laptop")?;
    for (route, body, expected, cause) in [
        ("POST /api/tasks", json!({}), 400, "title"),
        ("POST /api/resolve", json!({ "intent": "x", "form": [] }), 400, "form"),
        ("POST /api/resolve", json!({ "intent": "x".repeat(70_000) }), 413, "64 KiB"),
        ("POST /api/resolve", json!({ "intent": "x".repeat(1 << 20) }), 413, "1 MiB"),
        ("POST /api/bundles/add", json!({ "path": "here" }), 400, "not absolute"),
        ("GET /api/tasks/nothing", Value::Null, 404, "no task"),
        ("GET /api/nothing", Value::Null, 404, "no such route"),
        ("DELETE /api/tasks", Value::Null, 405, "method"),
    ] {
        let (status, reply) = call(&laptop, route, &body)?;
        assert_eq!((status, &reply["success"]), (expected, &json!(false)), "{route}");
        assert_has(reply["error"].as_str().unwrap_or_default(), cause);
    }
    Ok(())
}
