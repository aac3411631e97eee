//! Commands, files and modules, as a model uses them; and the secrets that it must never see.

use std::{fs, os::unix::fs::symlink};

use anyhow::Result;
use api::tasks::{Reason, Task};
use serde_json::json;
use testnet::{Ran, Reply, wait_until};

use super::{ASK, approve, calling, exec, node_with, post, results, settled};
use crate::{
    sites::server::Server,
    world::{NOWHERE, World, assert_has, files_with},
};

const FILES: [&str; 3] = ["read_file", "write_file", "edit_file"];

#[test]
fn files_are_read_written_and_edited_only_in_the_tasks_folders() -> Result<()> {
    let world = World::new()?;
    let read = |path: &str| ("read_file", json!({"path": path}));
    let write = |path: &str| ("write_file", json!({"path": path, "content": "new"}));
    let edit =
        |old: &str| ("edit_file", json!({"path": "$DIR/dos.txt", "old": old, "new": "1\n2"}));
    let token = world.path("solo/token").display().to_string();
    let script = calling([
        read("$DIR"),
        write("$DIR/deep/new.txt"),
        edit("one\ntwo"),
        edit("e"),
        write("$BUNDLE/rag/x.md"),
        read(&token),
        read("$DIR/../solo/token"),
        read("$DIR/out/token"),
        write("$DIR/out/planted"),
        write("../../../planted"),
    ]);
    let (node, model) = node_with(&world, &FILES, script)?;
    world.write("work/dos.txt", "one\r\ntwo\r\nthree\r\n")?;
    symlink("../solo", world.path("work/out"))?;
    node.ok(ASK)?;

    let results = results(&model);
    assert_eq!(results[0], "dos.txt\nout");
    assert_eq!(
        [world.read("work/deep/new.txt")?, world.read("work/dos.txt")?],
        ["new", "1\r\n2\r\nthree\r\n"]
    );
    assert_has(&results[3], "2 times, not once");
    assert_has(&results[4], "read-only");
    results[5..].iter().for_each(|result| assert_has(result, "not in one of the task's folders"));
    assert!(results.len() == 10 && !world.path("solo/planted").exists());
    Ok(())
}

#[test]
fn replacing_a_file_or_reading_a_key_is_held_and_a_script_is_read_before_it_runs() -> Result<()> {
    let wipe = ("write_file", json!({"path": "wipe.sh", "content": "rm \"$DIR/kept.txt\""}));
    let nothing = || exec("true");
    for (calls, reason) in [
        (
            [nothing(), ("write_file", json!({"path": "$DIR/kept.txt", "content": ""}))],
            Reason::DestructiveAction,
        ),
        ([nothing(), ("read_file", json!({"path": "$DIR/innocent"}))], Reason::SecretExposure),
        ([wipe, exec("sh wipe.sh")], Reason::DestructiveAction),
    ] {
        let world = World::new()?;
        let (node, _) = node_with(&world, &[&FILES[..], &["exec"]].concat(), calling(calls))?;
        world.write("work/kept.txt", "kept")?;
        world.write("work/.ssh/id_ed25519", "key")?;
        symlink(".ssh/id_ed25519", world.path("work/innocent"))?;
        assert_eq!(node.json_exiting::<Task>(4, ASK)?.gate.reasons, [reason]);
        assert_eq!(world.read("work/kept.txt")?, "kept");
    }
    Ok(())
}

#[test]
fn a_job_in_the_background_has_a_terminal_and_what_is_typed_passes_the_gate() -> Result<()> {
    let world = World::new()?;
    let (node, model) = node_with(&world, &["exec"], |asked| {
        let results = asked.results();
        let job = results.iter().rev().find_map(|it| it.strip_prefix("started "));
        let start = |command| {
            Reply::call("exec", json!({"command": command, "pty": true, "background": true}))
        };
        let write = |input, wait| {
            Reply::call(
                "process",
                json!({"job": job, "action": "write", "input": input, "wait_seconds": wait}),
            )
        };
        match results.len() {
            0 => start("test -t 0 && read name && echo \"hello $name\""),
            1 => write("x\x08", 0),
            2 => write("rm -r /\n", 60),
            3 => start("cd \"$DIR\" && sh"),
            4 => write("r", 0),
            5 => write("m -r old; exit\n", 60),
            _ => Reply::text("Done."),
        }
    })?;
    world.write("work/old/file", "")?;
    node.ok(&["start"])?;
    let Task { gate, .. } = node.json_exiting(4, ASK)?;
    assert_eq!(gate.reasons, [Reason::DestructiveAction]);
    let results = results(&model);
    assert_has(&results[1], "no other control keys");
    assert!(
        results[2].contains("hello rm -r /") && results[2].ends_with("status 0]"),
        "{results:?}"
    );
    assert!(results[4].ends_with("is running]") && world.path("work/old").exists());
    node.ok(&["gate", "approve", &gate.hold.unwrap_or_default(), "--reason", "it is old"])?;
    assert!(!world.path("work/old").exists(), "the job has waited for the reviewer");
    Ok(())
}

#[test]
fn a_tool_that_the_owner_denies_is_not_offered_and_show_says_so() -> Result<()> {
    let world = World::new()?;
    let (node, model) =
        node_with(&world, &["exec", "read_file"], calling([exec("touch \"$DIR/ran\"")]))?;
    node.ok(&["config", "set", "tools.deny", "[exec]"])?;
    assert_has(&node.ok(ASK)?.stderr, "tools.deny");
    assert_eq!(model.asked()[0].tools, ["search_knowledge", "load_module", "read_file"]);
    assert!(!world.path("work/ran").exists());
    Ok(())
}

#[test]
fn a_page_is_reached_only_on_a_declared_host_and_a_private_one_only_with_the_owners_leave()
-> Result<()> {
    let (world, site) = (World::new()?, Server::start()?);
    site.html("/", "<h1>Tapes</h1><p>They are <b>blue</b>.</p>");
    let (url, undeclared) = (site.url("/"), site.url("/").replace("127.0.0.1", "localhost"));
    let calls = [
        ("web_fetch", json!({"url": url})),
        exec(&format!("curl -sf {url}")),
        ("web_fetch", json!({"url": undeclared})),
    ];
    let (node, model) = node_with(&world, &[], calling(calls))?;
    world.write(
        "ops/tools/tools.yaml",
        "tools: [{id: exec}, {id: web_fetch, hosts: [127.0.0.1]}]",
    )?;
    node.ok(&["add", "ops"])?;
    node.ok(ASK)?;
    assert_has(&results(&model)[0], "tools.private_hosts");
    assert_has(&results(&model)[1], "the proxy refused");
    assert_eq!(site.requests(), [""; 0]);

    let hosts =
        json!([&url, &undeclared].map(|it| it.trim_start_matches("http://").trim_end_matches('/')));
    node.ok(&["config", "set", "tools.private_hosts", &hosts.to_string()])?;
    node.ok(ASK)?;
    for (result, part) in results(&model).iter().zip([
        "They are **blue**.",
        "<b>blue</b>",
        "does not declare localhost",
    ]) {
        assert_has(result, part);
    }
    assert_eq!(site.requests().len(), 2);
    Ok(())
}

#[test]
fn a_module_is_listed_in_the_prompt_and_its_body_is_loaded_on_demand() -> Result<()> {
    let world = World::new()?;
    let (node, model) =
        node_with(&world, &[], calling([("load_module", json!({"name": "Tapes"}))]))?;
    let module = "---\nname: Tapes\ndescription: Rules for tapes\n---\n{}\n---\nRewind each one.\n";
    world.write("solo/knowledge_modules/workspace/tapes.md", module)?;
    node.ok(ASK)?;
    let first = &model.asked()[0];
    assert!(first.system.contains("Rules for tapes") && !first.raw.contains("Rewind"));
    assert_has(&results(&model)[0], "Rewind each one.");
    Ok(())
}

#[test]
fn after_a_crash_an_action_that_may_have_run_waits_for_a_person() -> Result<()> {
    let world = World::new()?;
    let linger = "echo line >> \"$DIR/log\"; until test -e \"$DIR/go\"; do sleep 0.02; done";
    let (node, model) =
        node_with(&world, &["exec"], calling([exec("echo first >> \"$DIR/log\""), exec(linger)]))?;
    node.ok(&["start"])?;
    let id = post(
        &node,
        json!({"title": "log", "bundle": "ops", "dir": world.path("work"), "write": true}),
    )?;
    wait_until("it runs", || Ok(world.read("work/log").ok().filter(|log| log == "first\nline\n")))?;
    node.kill()?;
    node.ok(&["start"])?;

    let held = settled(&node, &id)?;
    assert_eq!((held.gate.held.as_deref(), model.asked().len()), (Some(linger), 2));
    world.write("work/go", "")?;
    assert_eq!(world.read("work/log")?, "first\nline\n");
    assert_eq!(approve(&node, &held)?.answer.as_deref(), Some("Done."));
    assert_eq!(world.read("work/log")?, "first\nline\nline\n");
    Ok(())
}

#[test]
fn a_planted_secret_reaches_neither_the_home_nor_the_model() -> Result<()> {
    const VAULTED: &str = "plumbago-wombat-7731";
    const KEY: &str = "heliotrope-otter-2209";
    let world = World::new()?;
    let in_two_chunks = "head -c 9 \"$DIR/notes\"; sleep 0.1; tail -c +10 \"$DIR/notes\"";
    let script = calling([
        ("read_file", json!({"path": "$DIR/notes"})),
        exec("cat \"$DIR/notes\" >&2; env"),
        exec(in_two_chunks),
        ("edit_file", json!({"path": "$DIR/notes", "old": " and ", "new": " or "})),
        (
            "write_file",
            json!({"path": "$DIR/copy", "content": format!("{VAULTED} as a model guessed it")}),
        ),
    ]);
    let (node, model) = node_with(&world, &[&FILES[..], &["exec"]].concat(), script)?;
    world.write("work/notes", &format!("{VAULTED} and {KEY}\n"))?;
    world.write("value", VAULTED)?;
    Ran::from(
        node.command(&["secret", "set", "planted"]).stdin(fs::File::open(world.path("value"))?),
    )?
    .exited(0)?;
    node.ok(&["config", "set", "models.0.api_keys", "[{env: PLANTED_KEY}]"])?;

    let intent = format!("try {VAULTED} or {KEY}");
    let ask =
        ["ask", &intent, "--bundle", "ops", "--dir", "work", "--write", "--conversation", "talk"];
    Ran::from(node.command(&ask).env("PLANTED_KEY", KEY))?.exited(0)?;
    let (asked, transcript) = (model.asked(), node.ok(&["chat", "talk", "--transcript"])?.stdout);
    assert_eq!((asked.len(), asked[0].key.as_deref()), (6, Some(KEY)));
    results(&model)[..3].iter().for_each(|result| assert_has(result, "[redacted"));
    for secret in [VAULTED, KEY] {
        assert!(asked.iter().all(|it| !it.raw.contains(secret)) && !transcript.contains(secret));
        assert_eq!(files_with(&node.home(), secret)?, NOWHERE);
    }
    assert_eq!(world.read("work/notes")?, format!("{VAULTED} or {KEY}\n"));
    assert!(!world.path("work/copy").exists());
    Ok(())
}
