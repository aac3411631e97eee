use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

const HEAD: &str = "name: links\ndescription: Checks links.";

/// Asserts what a purpose makes of the fields that follow [`HEAD`], and with how many repairs.
#[track_caller]
fn assert_repair(purpose: Purpose, typed: &str, repaired: &str, repairs: usize) {
    let skill = rendered(&[("SKILL.md", &with_frontmatter(&format!("{HEAD}\n{typed}")))], purpose);
    assert_eq!(text(&skill, "SKILL.md"), with_frontmatter(&format!("{HEAD}\n{repaired}")));
    assert_eq!(skill.repairs.len(), repairs, "{:?}", skill.repairs);
}

#[test]
fn a_valid_skill_gives_back_its_own_files_and_none_of_ours() {
    let instructions =
        with_frontmatter(&format!("# C#\n{HEAD}\nallowed-tools:\n- Read")).replace('\n', "\r\n");
    let files = [
        ("SKILL.md", instructions.as_str()),
        ("identity/bundle.id", "com.example.app"),
        ("manifest.yaml", "kind: Deployment"),
        ("scripts/check.sh", "true"),
    ];
    for purpose in [Purpose::Install, Purpose::Export] {
        let skill = rendered(&files, purpose);
        assert_eq!(skill_paths(&skill), files.map(|(path, _)| path));
        assert!(files.iter().all(|(path, original)| text(&skill, path) == *original));
        assert!(skill.files.iter().map(|file| file.executable).eq([false, false, false, true]));
        assert_eq!(skill.repairs, [""; 0]);
    }
}

#[test]
fn what_keeps_an_agent_from_loading_a_skill_is_repaired_and_stated() {
    let typed =
        "\u{feff}\n---\r\nname: My Links # mine\r\ndescription: Use when: dead\r\n---\r\nBody.";
    let skill = rendered(&[("skill.md", typed)], Purpose::Install);
    assert_eq!(
        text(&skill, "SKILL.md"),
        "---\r\nname: my-links # was \"My Links\"\r\n# mine\r\ndescription: 'Use when: dead'\r\n---\r\nBody."
    );
    assert_eq!(
        skill.repairs,
        [
            "renamed skill.md to SKILL.md",
            "saved SKILL.md as UTF-8 without a byte order mark",
            "removed the blank space above the frontmatter",
            "quoted the text on line 4, which YAML did not read as text",
            "changed the name from \"My Links\" to \"my-links\"",
        ]
    );
}

#[test]
fn a_file_without_frontmatter_gets_one() {
    let skill = rendered(&[("SKILL.md", "Checks links.\n")], Purpose::Install);
    let expected = "---\nname: links\ndescription: \"Checks links.\"\n---\nChecks links.\n";
    assert_eq!(text(&skill, "SKILL.md"), expected);
}

#[test]
fn an_install_leaves_agents_own_keys_and_an_export_moves_them() {
    let typed = "argument-hint: [file]\nversion: 1.10\nhooks:\n  Stop:\n  - run: a, b";
    assert_repair(Purpose::Install, typed, typed, 0);
    let moved = "metadata:\n  argument-hint: \"[file]\"\n  version: \"1.10\"\n  \
                 hooks: \"{Stop: [{run: \\\"a, b\\\"}]}\"";
    assert_repair(Purpose::Export, typed, moved, 3);
}

#[test]
fn a_moved_key_joins_the_metadata_that_is_there() {
    let moved = "metadata:\n    version: 2\n    top-level-version: \"1\"\n# old";
    assert_repair(Purpose::Export, "version: 1 # old\nmetadata:\n    version: 2", moved, 1);
    assert_repair(Purpose::Export, "a: b\nmetadata: {c: d}", "metadata:\n  c: d\n  a: b", 2);
    assert_repair(Purpose::Export, "a: b\nmetadata: c", "metadata:\n  metadata: c\n  a: b", 1);
}

#[test]
fn an_export_has_only_yaml_that_the_validator_reads() {
    for (typed, repaired) in [
        ("allowed-tools: [Read, Bash(git add:*)]", "allowed-tools: \"Read Bash(git add:*)\""),
        ("allowed-tools: [Read, My Server/a]", "allowed-tools:\n  - Read\n  - \"My Server/a\""),
        ("license: 'a --- b'", "license: \"a --\\x2d b\""),
        ("license:\tMIT", "license: MIT"),
        ("compatibility:\n- git\n- jq", "compatibility: \"[git, jq]\""),
    ] {
        assert_repair(Purpose::Export, typed, repaired, 1);
    }
}

#[test]
fn text_that_is_too_long_is_cut_and_kept_elsewhere() {
    let long = "étape ".repeat(200) + "end";
    let typed =
        with_frontmatter(&format!("name: links\ndescription: {long}\ncompatibility: {long}"));
    let skill = rendered(&[("SKILL.md", &typed)], Purpose::Export);
    let read = Instructions::read(text(&skill, "SKILL.md").as_bytes()).unwrap();
    assert_eq!(read.description, "étape ".repeat(170).trim_end());
    assert_eq!(read.body, format!("\n{long}\n\nBody.\n"));
    let value = |key| &instructions::field(&read.fields, key).unwrap().value;
    assert_eq!(value("compatibility").to_text(), "étape ".repeat(83).trim_end());
    assert_eq!(value("metadata").get("compatibility").unwrap().to_text(), long);
}

#[test]
fn a_skill_can_go_by_another_name() {
    let package = open(&Desk::new(), &[("SKILL.md", CLEAN)]);
    let files = vec![(prompt_file(package.content()).unwrap().clone(), CLEAN.into())];
    let name = "2048".parse().unwrap();
    let skill = render(package.content(), files, Some(&name), Purpose::Install).unwrap();
    assert!(text(&skill, "SKILL.md").starts_with("---\nname: \"2048\" # was \"links\"\n"));
    assert_eq!(skill.name, name);
}

#[test]
fn tools_that_no_consent_showed_are_refused() {
    let desk = Desk::new();
    let instructions = with_frontmatter("allowed-tools: Read Bash");
    let tools = ("tools/tools.yaml", "tools: [{id: Read}]");
    let package =
        open(&desk, &[("manifest.yaml", "id: a"), tools, ("skill/SKILL.md", &instructions)]);
    let refusal = try_render(&package, Purpose::Install).unwrap_err();
    assert!(matches!(refusal, SkillError::UndeclaredTools(tools) if tools == ["Bash"]));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 500,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_repaired_file_needs_no_repair_and_allows_the_same_tools(
        yaml in r#"((name|description|metadata|allowed-tools|x|  y|  z):( ([aé:#'"\[\]{},|>&* ]|---|\n  |\n- |\r){0,5})?\n){0,4}"#,
        purpose in prop::sample::select(vec![Purpose::Install, Purpose::Export]),
    ) {
        let name = "links".parse().unwrap();
        let Ok(read) = Instructions::read(with_frontmatter(&yaml).as_bytes()) else { return Ok(()) };
        let (tools, description) = (read.tools.clone(), read.description.clone());
        let (text, _) = repair::repair(read, &name, purpose).unwrap();
        let again = Instructions::read(text.as_bytes()).unwrap();
        prop_assert_eq!((&again.tools, &again.description), (&tools, &description));
        prop_assert_eq!(repair::repair(again, &name, purpose), None);
    }
}
