use std::process::Command;

use serde_json::{Value, json};

use super::*;
use crate::{Place, SettingsError, fixtures::Scratch};

const CLAUDE: &str = "project/.claude/settings.local.json";
const GEMINI: &str = "project/.gemini/settings.json";

fn add(place: &Place, hook: Hook, program: &str) -> Result<bool, SettingsError> {
    Ok(place.add_hook(hook, &[program])?.save()?.1)
}

fn remove(place: &Place, hook: Hook) -> bool {
    place.remove_hook(hook).unwrap().save().unwrap().1
}

fn settings(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_str(&scratch.text(file)).unwrap()
}

fn call(tool: &str, input: Value) -> Result<Option<ToolCall>, EventError> {
    let event = json!({
        "hook_event_name": "PreToolUse", "cwd": "/app", "tool_name": tool, "tool_input": input,
    });
    Event::read(event.to_string().as_bytes())?.call(Some(Hook::ClaudeCode))
}

fn actions(tool: &str, input: Value) -> Vec<String> {
    call(tool, input).unwrap().unwrap().actions.iter().map(Action::to_string).collect()
}

#[test]
fn a_patch_is_each_file_that_it_names() {
    let patch = "*** Begin Patch\n*** Add File: a b.txt\n+*** Delete File: text\n\
        *** Update File: old.rs\n*** Move to: new.rs\n@@\n-1\n+2\n  *** Delete File: gone \r\n*** End Patch";
    let files = ["write a b.txt", "edit old.rs", "write new.rs", "rm -- gone"];
    assert_eq!(actions("apply_patch", json!({ "command": patch })), files);
    let heredoc = format!("apply_patch <<'EOF'\n{patch}\nEOF");
    assert_eq!(actions("Bash", json!({ "command": heredoc }))[1..], files);
    assert!(matches!(call("apply_patch", json!({ "command": "?" })), Err(EventError::EmptyPatch)));
}

#[test]
fn a_search_reads_its_folder_and_the_names_that_it_asks_for() {
    let search = |glob| actions("Grep", json!({ "pattern": "x", "path": "conf", "glob": glob }));
    assert_eq!(search("*.pem"), ["read conf", "read conf/*.pem"]);
    assert_eq!(search("!*.pem"), ["read conf"]);
}

#[test]
fn a_prompt_fetches_each_address_in_it() {
    let input = json!({ "prompt": "Compare https://a.example/x and\nhttp://b.example" });
    assert_eq!(
        actions("web_fetch", input),
        ["fetch https://a.example/x", "fetch http://b.example"]
    );
}

#[test]
fn a_command_starts_in_the_folder_that_its_tool_names() {
    let call = call("run_shell_command", json!({ "command": "ls", "dir_path": "src" }));
    let ToolCall { workspace, cwd, .. } = call.unwrap().unwrap();
    assert_eq!((workspace, cwd), ("/app".into(), "/app/src".into()));
}

#[test]
fn of_several_open_folders_a_file_belongs_to_its_own() {
    let event = json!({
        "hook_event_name": "preToolUse", "workspace_roots": ["/app", "/lib"],
        "tool_name": "Write", "tool_input": { "file_path": "/lib/a.rs" },
    });
    let call = Event::read(event.to_string().as_bytes()).unwrap().call(Some(Hook::Cursor));
    assert_eq!(call.unwrap().unwrap().workspace.as_os_str(), "/lib");
}

#[test]
fn an_entry_joins_the_users_own_and_leaves_no_trace() {
    let scratch = Scratch::new();
    let (place, before) = (
        scratch.project(),
        "{\n  // mine\n  \"hooks\": {\n    \"BeforeTool\": [\n      \
         { \"matcher\": \"replace\", \"hooks\": [{ \"command\": \"lint\" }] }\n    ]\n  }\n}\n",
    );
    scratch.put(GEMINI, before);
    assert!(add(&place, Hook::GeminiCli, "/bin/bf").unwrap());
    assert!(scratch.text(GEMINI).contains("/bin/bf gate hook --agent gemini-cli"));
    assert!(!add(&place, Hook::GeminiCli, "/bin/bf").unwrap());
    assert!(remove(&place, Hook::GeminiCli) && !remove(&place, Hook::GeminiCli));
    assert_eq!(scratch.text(GEMINI), before);
}

#[test]
fn taking_out_the_only_hook_leaves_settings_that_can_be_read() {
    for hook in Hook::ALL {
        let scratch = Scratch::new();
        let place = scratch.project();
        assert!(add(&place, hook, "/bin/bf").unwrap() && remove(&place, hook));
        let left = std::fs::read_to_string(place.hook_file(hook).unwrap()).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&left).unwrap()["hooks"], json!({}), "{hook}");
        assert!(add(&place, hook, "/bin/bf").unwrap());
    }
}

#[test]
fn an_entry_that_the_user_has_changed_gets_only_the_new_path() {
    let scratch = Scratch::new();
    let file = |handlers: Value| json!({ "hooks": { "PreToolUse": [{ "matcher": "Bash", "hooks": handlers }] } });
    let ours = |program| json!({ "command": format!("{{ {program} gate hook --agent claude-code || exit 2; }}"), "timeout": 99 });
    let theirs = json!({ "command": "lint" });
    scratch.put(CLAUDE, &file(json!([ours("/old/bf"), theirs])).to_string());
    assert!(add(&scratch.project(), Hook::ClaudeCode, "/new/bf").unwrap());
    assert_eq!(settings(&scratch, CLAUDE), file(json!([ours("/new/bf"), theirs])));
    assert!(remove(&scratch.project(), Hook::ClaudeCode));
    assert_eq!(settings(&scratch, CLAUDE), file(json!([theirs])));
}

#[test]
fn a_shell_gets_back_each_word_as_it_was() {
    let (scratch, word) = (Scratch::new(), "it's $HOME `id` \"a\\b\" ; $");
    scratch.project().add_hook(Hook::Cursor, &["printf", "%s\n", word]).unwrap().save().unwrap();
    let hooks = settings(&scratch, "project/.cursor/hooks.json");
    let command = hooks["hooks"]["preToolUse"][0]["command"].as_str().unwrap();
    let printed = Command::new("sh").args(["-c", command]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(printed).unwrap().lines().next(), Some(word));
    assert!(!command.contains("$HOME"), "{command}");
}

#[test]
fn a_byte_order_mark_is_dropped() {
    let (scratch, file) = (Scratch::new(), "project/.codex/hooks.json");
    scratch.put(file, "\u{feff}{}");
    assert!(add(&scratch.project(), Hook::Codex, "bf").unwrap());
    assert!(settings(&scratch, file)["hooks"]["PreToolUse"].is_array());
}

#[test]
fn a_file_that_the_agent_would_skip_is_refused() {
    for (text, fault) in [
        ("{\n// mine\n}", "line 2"),
        ("[]", "the top level is not a table"),
        (r#"{"hooks": []}"#, "`hooks` is not a table"),
        (r#"{"hooks": {"PreToolUse": {}}}"#, "`PreToolUse` is not a list"),
    ] {
        let scratch = Scratch::new();
        scratch.put(CLAUDE, text);
        let error = add(&scratch.project(), Hook::ClaudeCode, "bf").unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}
