//! A secret goes into the vault, reaches its service, and is seen nowhere else.

use std::fs::{self, File};

use anyhow::Result;
use api::{access::Token, config::Secret};
use serde_json::json;
use testnet::{Node, Ran, Service};

use crate::{
    http::{call, send},
    world::{BACKUPS, NOWHERE, RUN_JOB, World, assert_has, files_with, refusal},
};

/// It has no shape that a scanner knows.
pub(crate) const PLANTED: &str = "mauve-walrus-kettle";

pub(crate) fn store(world: &World, node: &Node, name: &str, value: &str) -> Result<Ran> {
    world.write("typed", value)?;
    let typed = File::open(world.path("typed"))?;
    Ok(Ran::from(node.command(&["secret", "set", name]).stdin(typed))?)
}

fn embedder(service: &Service, key: &str) -> String {
    format!("{{openai: toy, base_url: '{}/v1', api_key: {key}}}", service.url)
}

#[test]
fn a_stored_key_reaches_its_service_after_a_crash_and_a_new_node_key() -> Result<()> {
    let (world, service) = (World::new()?, Service::start()?);
    let node = world.daemon("solo")?;
    world.write("docs/backups.md", BACKUPS)?;
    node.ok(&["build", "docs", "--name", "docs"])?;
    store(&world, &node, "vectors", "stale-sesame")?.exited(0)?;
    node.use_embedder(&embedder(&service, "{vault: vectors}"))?;
    assert_has(&refusal(&node, &["embed"])?, "401");

    store(&world, &node, "vectors", &format!("{}\r\n", Service::KEY))?.exited(0)?;
    node.ok(&["embed"])?;
    node.kill()?;
    world.write("solo/.bundlefabric-unfinished-a1", "what a crash left of sesame")?;
    node.ok(&["key", "retire", "--yes"])?;
    world.write("docs/more.md", "# More\n\nKeep a copy elsewhere.\n")?;
    node.ok(&["build", "docs", "--name", "docs"])?;
    node.ok(&["embed"])?;
    assert_has(&node.ok(&["secret", "list"])?.stdout, "vectors  search.embedder.api_key");
    assert_has(&node.ok(&["audit", "list"])?.stdout, "secret.set");
    assert_eq!(files_with(&node.home(), "sesame")?, NOWHERE);

    assert_has(&node.ok(&["secret", "remove", "vectors"])?.stderr, "still refers to it");
    assert_has(&refusal(&node, &["secret", "remove", "vectors"])?, "no secret named");
    Ok(())
}

#[test]
fn a_value_is_never_an_argument_a_name_or_empty() -> Result<()> {
    let world = World::new()?;
    let node = world.node("solo")?;
    let said = node.run(&["secret", "set", "mail", PLANTED])?.exited(2)?.stderr;
    assert!(said.contains("never an argument") && !said.contains(PLANTED), "{said}");
    let key = ["AKIA", "Q7RZ3MWT5KD2HVNB"].concat();
    for (name, value, fault) in
        [("mail", " \n", "is empty"), ("../mail", "x", "a letter"), (&key, "x", "like a secret")]
    {
        let said = store(&world, &node, name, value)?.exited(1)?.stderr;
        assert!(said.contains(fault) && !said.contains(&key), "{said}");
    }
    assert!(node.json::<Vec<Secret>>(&["secret", "list"])?.is_empty());
    assert_has(&store(&world, &node, "local", "none")?.stderr, "not redacted");
    Ok(())
}

#[test]
fn only_the_owner_reaches_the_vault_and_the_config_and_no_reply_has_a_value() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    let Token { token, .. } = node.json(&["token", "create", "--scope", "publish"])?;
    let colleague =
        format!("Host: localhost\r\nAuthorization: Bearer {}\r\n", token.unwrap_or_default());
    for (route, body) in [
        ("POST /api/secrets", json!({"name": "mail", "value": PLANTED})),
        ("GET /api/secrets", json!({})),
        ("POST /api/secrets/import", json!({})),
        ("POST /api/secrets/remove", json!({"name": "mail"})),
        ("POST /api/config", json!({"key": "gate.stop_at", "value": 50})),
        ("GET /api/config?key=gate", json!({})),
        ("POST /api/config/unset", json!({"key": "gate"})),
    ] {
        assert_eq!(send(&node, route, &colleague, &body.to_string())?.0, 403, "{route}");
        let (status, reply) = call(&node, route, &body)?;
        assert!(status == 200 && !reply.to_string().contains(PLANTED), "{route}: {reply}");
    }
    Ok(())
}

#[test]
fn a_key_in_the_config_is_refused_with_a_command_that_moves_it() -> Result<()> {
    let (world, service) = (World::new()?, Service::start()?);
    let node = world.node("solo")?;
    node.use_embedder(&format!("{}  # paid", embedder(&service, Service::KEY)))?;
    let said = refusal(&node, &["list"])? + &node.ok(&["config", "get", "search"])?.stdout;
    assert!(said.contains("`search.embedder.api_key`") && !said.contains(Service::KEY), "{said}");
    assert_has(&said, "`bundlefabric secret import`");
    store(&world, &node, "search.embedder.api_key", PLANTED)?.exited(0)?;

    node.ok(&["secret", "import"])?;
    assert_has(&world.read("solo/config.yaml")?, "{vault: search.embedder.api_key-2}}  # paid");
    world.write("docs/backups.md", BACKUPS)?;
    node.ok(&["build", "docs", "--name", "docs"])?;
    node.ok(&["embed"])?;
    assert_eq!(files_with(&node.home(), Service::KEY)?, NOWHERE);
    Ok(())
}

#[test]
fn no_error_quotes_a_key_wherever_it_was_pasted() -> Result<()> {
    let (world, key) = (World::new()?, "BSAq7Rz3mWt5Kd2hVnB9xLp4");
    let node = world.node("solo")?;
    for place in ["mdns: @", "gate: @", "gate: {@}", "@: 1", "name: *@", "@", "api_key: @", "a: [@"]
    {
        world.write("solo/config.yaml", &place.replace('@', key))?;
        for command in [&["status"][..], &["doctor"], &["config", "set", "gate.stop_at", "50"]] {
            let Ran { stdout, stderr, .. } = node.run(command)?;
            assert!(!stdout.contains(key) && !stderr.contains(key), "{place}: {stdout}{stderr}");
        }
    }
    Ok(())
}

#[test]
fn no_secret_of_the_vault_or_of_a_reference_gets_into_a_bundle() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    world.bundle("notes", "1.0.0", BACKUPS)?;
    node.ok(&["add", "notes"])?;
    store(&world, &node, "mail", PLANTED)?.exited(0)?;
    world.write("printed", "ochre-walrus-kettle")?;
    let program = "{exec: [sh, -c, 'echo >> ../runs; cat ../printed']}";
    for reference in [program, "{file: ../kept}"] {
        let server = format!("{{url: 'http://127.0.0.1:1', api_key: {reference}}}");
        node.ok(&["config", "set", "search.qdrant", &server])?;
    }
    world.write("kept", "azure-walrus-kettle")?;

    let leaky = format!("{BACKUPS}\n{PLANTED}\n\nochre-walrus-kettle\n\nazure-walrus-kettle\n");
    world.bundle("notes", "1.0.1", &leaky)?;
    node.ok(&["build", "notes/rag", "--name", "built"])?;
    assert_eq!(files_with(&node.home(), "walrus")?, NOWHERE);
    assert_eq!(refusal(&node, &["publish", "./notes"])?.matches("secret of this node").count(), 3);
    assert_eq!(world.read("runs")?, "\n", "the program is run once");
    Ok(())
}

#[test]
fn a_commands_output_is_redacted_of_a_secret_that_was_stored_earlier() -> Result<()> {
    let world = World::new()?;
    let node = world.daemon("solo")?;
    world.workflow(&["cat \"$DIR/note\""])?;
    world.write("work/note", PLANTED)?;
    node.ok(&["add", "job"])?;
    store(&world, &node, "mail", PLANTED)?.exited(0)?;
    assert_has(&node.ok(RUN_JOB)?.stdout, "[redacted secret of this node]");
    assert_eq!(files_with(&node.home(), PLANTED)?, NOWHERE);
    Ok(())
}

#[test]
fn a_vault_without_its_key_says_what_to_do_and_is_not_overwritten() -> Result<()> {
    let world = World::new()?;
    let node = world.node("solo")?;
    store(&world, &node, "mail", PLANTED)?.exited(0)?;
    fs::remove_file(node.home().join("vault.key"))?;
    assert_has(&node.ok(&["secret", "list"])?.stderr, "vault.key is missing");
    store(&world, &node, "chat", PLANTED)?.exited(0)?;
    assert_has(&node.ok(&["secret", "list"])?.stderr, "run `bundlefabric secret set mail`");

    world.write("solo/vault.json", "{\"secrets\": {")?;
    assert_has(&store(&world, &node, "mail", PLANTED)?.exited(1)?.stderr, "vault.json");
    assert_eq!(world.read("solo/vault.json")?, "{\"secrets\": {");
    Ok(())
}
