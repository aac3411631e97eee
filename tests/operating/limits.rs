//! Rate limits. Each is set to one a minute, so that the second request is past it.

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Server, bearer};
use crate::{
    http::token,
    world::{World, assert_has, refusal},
};

const ONE_EACH: (&str, &str) =
    ("rate_limits", "{sign_in: 1, wrong_tokens: 1, requests: 1, token_requests: 1}");

fn twice(server: &Server, route: &str, headers: &str, body: &str) -> Result<[u16; 2]> {
    Ok([server.send(route, headers, body)?.status, server.send(route, headers, body)?.status])
}

#[test]
fn wrong_guesses_are_refused_and_shut_out_no_valid_token() -> Result<()> {
    let world = World::new()?;
    let server = Server::start(&world, &[ONE_EACH])?;
    assert_eq!(server.send("GET /api/bundles", &bearer("guess"), "")?.status, 401);
    let refused = server.send("GET /api/bundles", &bearer("another"), "")?;
    let body: Value = serde_json::from_str(&refused.body)?;
    assert_eq!(refused.status, 429);
    assert_eq!(body["success"], false);
    assert_eq!(body["details"]["kind"], "too_many_requests");
    let wait = refused.head.lines().find_map(|line| line.strip_prefix("retry-after: "));
    assert!((1..=61).contains(&wait.context("it says when to retry")?.parse::<u64>()?));

    for name in ["ci", "neighbour"] {
        let scoped = bearer(&token(&server.node, "read", name)?);
        assert_eq!(twice(&server, "GET /api/bundles", &scoped, "")?, [200, 429]);
    }
    assert_eq!(twice(&server, "GET /api/bundles", &bearer(&server.owner), "")?, [200, 200]);
    assert_eq!(twice(&server, "GET /health", "", "")?, [200, 429]);
    Ok(())
}

#[test]
fn every_way_to_try_a_password_or_a_code_is_limited() -> Result<()> {
    let world = World::new()?;
    let server = Server::start(&world, &[("rate_limits.sign_in", "1")])?;
    let scoped = bearer(&token(&server.node, "read", "ci")?);
    let api = ["/api/auth/login", "/api/auth/enter", "/api/auth/password", "/api/demo/redeem"];
    for path in api.into_iter().chain(["/login", "/enter", "/join", "/account"]) {
        let route = format!("POST {path}");
        let first = server.send(&route, "", "{}")?.status;
        assert!(![404, 405, 429].contains(&first), "{route}: {first}");
        assert_eq!(server.send(&route, &scoped, "{}")?.status, 429, "{route}");
    }
    Ok(())
}

#[test]
fn a_forwarded_address_counts_only_from_a_listed_proxy_and_ipv6_by_its_network() -> Result<()> {
    let callers = ["192.0.2.1", "192.0.2.2", "2001:db8::1", "2001:db8::2", "2001:db8:0:1::1"];
    for (proxies, expected) in
        [("[10.0.0.0/8]", [200, 429, 429, 429, 429]), ("[127.0.0.1]", [200, 200, 200, 429, 200])]
    {
        let world = World::new()?;
        let server = Server::start(&world, &[ONE_EACH, ("api_proxies", proxies)])?;
        for (caller, expected) in callers.iter().zip(expected) {
            let reply =
                server.send("GET /health", &format!("X-Forwarded-For: {caller}\r\n"), "")?;
            assert_eq!(reply.status, expected, "{caller} behind {proxies}");
        }
    }
    Ok(())
}

#[test]
fn a_proxy_must_be_an_address_and_a_limit_more_than_0() -> Result<()> {
    let world = World::new()?;
    let node = world.node("server")?;
    let said = refusal(&node, &["config", "set", "api_proxies", "[nginx]"])?;
    assert_has(&said, "neither an IP address nor a network");
    node.run(&["config", "set", "rate_limits.sign_in", "0"])?.exited(1)?;
    assert_eq!(node.ok(&["config", "get", "rate_limits.sign_in"])?.stdout.trim(), "10");
    Ok(())
}
