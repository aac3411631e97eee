use super::*;

const MANIFEST: (&str, &str) = (
    "manifest.yaml",
    "id: web_shop\ndescription: Runs the shop\ncapabilities: [deploy, roll back]",
);

#[test]
fn a_bundle_becomes_a_skill_with_its_knowledge_as_references() {
    let scenarios =
        "scenarios: [{name: a, input: b, expected_capabilities: [deploy], min_score: 0.8}]";
    let files = [
        MANIFEST,
        ("prompts/system.md", "# Shop\n\nYou run the shop.\n"),
        ("policies/reasoning_rules.md", "Check first."),
        ("rag/ops/deploy.md", "# Deploying\n"),
        ("scripts/up.sh", "true"),
        ("tests/scenarios.yaml", scenarios),
    ];
    let skill = rendered(&files, Purpose::Export);
    assert_eq!(skill_paths(&skill), ["SKILL.md", "references/ops/deploy.md", "scripts/up.sh"]);
    assert!(skill.files[2].executable);
    let expected = r#"---
name: web-shop
description: "Runs the shop. Use when a task involves: deploy, roll back."
metadata:
  version: "0.1.0"
---

# Shop

You run the shop.

## Reasoning rules

Check first.

## Knowledge

Read only the files that the task needs, and name those that you rely on.

- [references/ops/deploy.md](references/ops/deploy.md): Deploying

## Scripts

- [scripts/up.sh](scripts/up.sh)
"#;
    assert_eq!(text(&skill, "SKILL.md"), expected);
}

#[test]
fn a_large_collection_and_a_long_prompt_are_only_pointed_to() {
    let (paths, prompt): (Vec<_>, _) =
        ((0..50).map(|n| format!("rag/{n}.md")).collect(), "A.\n".repeat(600));
    let mut files = vec![MANIFEST, ("agents/system_prompt.md", &prompt)];
    files.extend(paths.iter().map(|path| (path.as_str(), "# Page")));
    let skill = rendered(&files, Purpose::Install);
    let instructions = text(&skill, "SKILL.md");
    assert!(instructions.len() < 1000 && instructions.contains("(agents/system_prompt.md)"));
    assert_eq!(text(&skill, "agents/system_prompt.md"), prompt);
    assert_eq!(text(&skill, "knowledge-index.md").matches(": Page").count(), 50);
}

#[test]
fn a_document_does_not_become_a_skill_of_its_own() {
    let skill = rendered(&[MANIFEST, ("rag/a/SKILL.md", CLEAN)], Purpose::Install);
    assert_eq!(skill_paths(&skill), ["SKILL.md", "references/a/SKILL.source.md"]);
    assert_eq!(skill.repairs.len(), 1);
}

#[test]
fn two_files_for_one_place_are_refused() {
    let desk = Desk::new();
    let package = open(&desk, &[MANIFEST, ("rag/a.md", ""), ("references/a.md", "")]);
    let refusal = try_render(&package, Purpose::Export).unwrap_err().to_string();
    assert!(refusal.contains("references/a.md"), "{refusal}");
}

#[test]
fn the_prompt_that_the_manifest_names_comes_first() {
    let manifest = ("manifest.yaml", "id: a\nagent: {prompt: mine.md}");
    let package = open(&Desk::new(), &[manifest, ("mine.md", ""), ("prompts/system.md", "")]);
    assert_eq!(prompt_file(package.content()).unwrap().path.as_str(), "mine.md");
}

#[test]
fn a_bundle_past_the_limit_is_refused_before_it_is_read() {
    let file = |path: &str, bytes: &[u8]| File {
        path: path.parse().unwrap(),
        executable: false,
        hashes: protocol::Hashes::of(bytes),
    };
    let mut files = vec![file("manifest.yaml", b"id: a"), file("rag/film", b"")];
    files[1].hashes.size = Limits::SKILL.max() + 1;
    let content = Content::new(files, Some(b"id: a"), None).unwrap();
    assert!(files_of(&content).unwrap_err().to_string().contains("256 MiB"));
}
