use serde_json::{Value, json};

use crate::{Agent, Place, SettingsError, fixtures::Scratch};

const JSON: (Agent, &str) = (Agent::Cursor, "project/.cursor/mcp.json");
const TOML: (Agent, &str) = (Agent::Codex, "project/.codex/config.toml");

fn add(place: &Place, agent: Agent) -> Result<bool, SettingsError> {
    place.add_mcp(agent, &["mcp".into()]).map(|(_, changed)| changed)
}

#[test]
fn the_server_is_added_once_and_removed_once_for_every_agent() {
    for agent in Agent::ALL {
        let scratch = Scratch::new();
        for place in [scratch.project(), scratch.global(&[])] {
            let (path, removed) = place.remove_mcp(agent).unwrap();
            assert!(!removed && !path.exists());
            assert!(add(&place, agent).unwrap() && !add(&place, agent).unwrap());
            assert!(place.remove_mcp(agent).unwrap().1 && !place.remove_mcp(agent).unwrap().1);
        }
    }
}

#[test]
fn each_agent_gets_the_entry_that_it_reads() {
    let scratch = Scratch::new();
    for agent in Agent::ALL {
        add(&scratch.global(&[]), agent).unwrap();
    }
    let read = |path| serde_json::from_str::<Value>(&scratch.text(path)).unwrap();
    assert_eq!(
        read("home/.claude.json")["mcpServers"]["bundlefabric"],
        json!({"type": "stdio", "command": "bundlefabric", "args": ["mcp"]})
    );
    assert_eq!(
        read("home/.config/opencode/opencode.json")["mcp"]["bundlefabric"],
        json!({"type": "local", "command": ["bundlefabric", "mcp"]})
    );
    let copilot = read("home/.copilot/mcp-config.json");
    assert_eq!(copilot["mcpServers"]["bundlefabric"]["tools"], json!(["*"]));
    assert_eq!(
        scratch.text("home/.codex/config.toml"),
        "[mcp_servers.bundlefabric]\ncommand = \"bundlefabric\"\nargs = [\"mcp\"]\n"
    );
    assert_eq!(scratch.mode("home/.claude.json"), 0o600);
}

#[test]
fn adding_and_removing_gives_back_the_same_file() {
    for ((agent, path), text) in [
        (JSON, "{\n\t// ours\n\t\"mcpServers\": {\n\t\t\"z\": {}, // z\n\t},\n\t\"a\": 1.50\n}\n"),
        (JSON, "\u{feff}{\r\n  \"mcpServers\": {\r\n    \"z\": {}\r\n  }\r\n}"),
        (TOML, "# ours\nmodel = 'x'\n\n[mcp_servers.z] # z\ncommand = 'z'\n\n[a]\nb = 1\n"),
        (TOML, "model = 'x'\r\n# the end\r\n"),
        (TOML, "mcp_servers.z.command = 'z'\n"),
    ] {
        let scratch = Scratch::new();
        scratch.put(path, text);
        scratch.set_mode(path, 0o660);
        assert!(add(&scratch.project(), agent).unwrap());
        assert!(scratch.project().remove_mcp(agent).unwrap().1);
        assert_eq!((scratch.text(path).as_str(), scratch.mode(path)), (text, 0o660));
    }
}

#[test]
fn a_server_is_added_to_an_inline_table() {
    let (scratch, (agent, path)) = (Scratch::new(), TOML);
    scratch.put(path, "mcp_servers = { z = { command = 'z' } }\n");
    assert!(add(&scratch.project(), agent).unwrap() && !add(&scratch.project(), agent).unwrap());
    assert!(scratch.text(path).contains("z = { command = 'z' }"));
}

#[test]
fn an_update_keeps_the_users_keys_and_comments_in_our_entry() {
    let json = r#"{"mcpServers": {"bundlefabric": {"env": {"A": "b"}, "type": "stdio",
        "command": "bundlefabric", "args": ["old"] /* why */}}}"#;
    let toml = "[mcp_servers.bundlefabric]\ncommand = 'bundlefabric'\n# why\n\
                args = [\"old\"] # so\nenabled = false\n";
    for ((agent, path), text) in [(JSON, json), (TOML, toml)] {
        let scratch = Scratch::new();
        scratch.put(path, text);
        add(&scratch.project(), agent).unwrap();
        assert_eq!(scratch.text(path), text.replace("old", "mcp"));
    }
}

#[test]
fn a_config_that_can_not_take_the_entry_is_named_and_left_alone() {
    for ((agent, path), text, cause) in [
        (JSON, "{\n\"a\": 1,\n\"b\" 2\n}", "mcp.json, line 3"),
        (JSON, "[]", "the top level"),
        (JSON, r#"{"mcpServers": []}"#, "`mcpServers`"),
        (JSON, r#"{"mcpServers": {"bundlefabric": {"url": "x"}}}"#, "by URL"),
        (TOML, "a = 1\nb = \n", "config.toml, line 2"),
        (TOML, "mcp_servers = 1\n", "`mcp_servers`"),
        (TOML, "[mcp_servers.bundlefabric]\nurl = 'x'\n", "by URL"),
    ] {
        let scratch = Scratch::new();
        scratch.put(path, text);
        let error = add(&scratch.project(), agent).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(scratch.text(path), text);
    }
}

#[test]
fn a_linked_config_is_edited_for_a_user_and_refused_for_a_project() {
    let scratch = Scratch::new();
    scratch.put("dotfiles/mcp.json", "{}");
    scratch.link("project/.cursor/mcp.json", "../../dotfiles/mcp.json");
    scratch.link("home/.cursor/mcp.json", "../../dotfiles/mcp.json");

    assert!(matches!(add(&scratch.project(), Agent::Cursor), Err(SettingsError::Place(_))));
    assert_eq!(scratch.text("dotfiles/mcp.json"), "{}");

    add(&scratch.global(&[]), Agent::Cursor).unwrap();
    assert!(scratch.text("dotfiles/mcp.json").contains("bundlefabric"));
    assert!(scratch.at("home/.cursor/mcp.json").is_symlink());
}
