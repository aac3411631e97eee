use super::*;

fn manifest(text: &str) -> protocol::Manifest {
    protocol::Manifest::clone(open(&Desk::new(), &[("SKILL.md", text)]).content().manifest())
}

#[test]
fn a_description_is_the_text_that_was_typed() {
    for typed in
        ["Use when: it fails", "[Beta] Checks links", "[Beta]", "\"A\" or 'b'", "@x", "1.10"]
    {
        let yaml = format!("description: {typed}\nargument-hint: [file] [mode]");
        assert_eq!(manifest(&with_frontmatter(&yaml)).description, typed);
    }
    let wrapped = with_frontmatter("description: Checks links.\n  Use when: one is dead");
    assert_eq!(manifest(&wrapped).description, "Checks links. Use when: one is dead");
}

#[test]
fn how_a_file_was_saved_makes_no_difference() {
    let leads = ["\u{feff}", "\n", "<!-- MIT -->\n"].map(|lead| [lead, CLEAN].concat());
    for saved in leads.into_iter().chain([CLEAN.replace('\n', "\r\n")]) {
        assert_eq!(manifest(&saved), manifest(CLEAN), "{saved:?}");
    }
}

#[test]
fn a_version_is_the_text_that_was_typed() {
    for (yaml, version) in [
        ("version: 1.0", Some("1.0")),
        ("metadata:\n  version: 1.10", Some("1.10")),
        ("version: 2026-03-16", Some("2026-03-16")),
        ("version: latest", None),
    ] {
        let package = open(&Desk::new(), &[("SKILL.md", &with_frontmatter(yaml))]);
        let declared = package.skill_version().unwrap().map(ToString::to_string);
        assert_eq!(declared.as_deref(), version);
        assert_eq!(package.content().manifest().version.to_string(), version.unwrap_or("0.1.0"));
    }
}

#[test]
fn the_id_comes_from_the_name_or_else_the_folder() {
    for (yaml, id) in [("name: PDF Tools", "pdf-tools"), ("name: 链接", "links"), ("", "links")] {
        assert_eq!(manifest(&with_frontmatter(yaml)).id.as_str(), id);
    }
    let desk = Desk::new();
    desk.folder("链接", &[("SKILL.md", "Body.")]);
    assert!(desk.open("链接").unwrap().content().manifest().id.as_str().starts_with("skill-"));
}

#[test]
fn without_a_description_the_first_paragraph_or_heading_stands_in() {
    assert_eq!(
        manifest("# Links\n\nChecks `all`\nlinks.\n\nMore.").description,
        "Checks all links."
    );
    assert_eq!(manifest("---\nname: a\ndescription:\n---\n# Links\n").description, "Links");
}

#[test]
fn allowed_tools_are_the_bundle_s_tools() {
    let forms = [
        "Bash(git add:*) Read",
        "Bash(git add:*), Read",
        "[Read, \"Bash(git add:*)\"]",
        "\n- Read\n- Bash(git add:*)",
    ];
    for form in forms {
        let text = with_frontmatter(&format!("allowed-tools: {form}"));
        let package = open(&Desk::new(), &[("SKILL.md", &text)]);
        assert!(
            package.content().permissions().tools.iter().eq(["Bash(git add:*)", "Read"]),
            "{form}"
        );
    }
}

#[test]
fn a_broken_skill_is_named_with_file_and_line() {
    let laughs = (1..9).fold("l0: &l0 x".to_owned(), |text, n| {
        format!("{text}\nl{n}: &l{n}{}", format!("\n- *l{}", n - 1).repeat(9))
    });
    for (text, fault) in [
        (String::new(), "line 1: there is no description"),
        ("\n---\nname: a\n".into(), "line 2: the frontmatter that starts here has no closing"),
        (with_frontmatter("name: a\ndescription: \"open"), "line 3: "),
        (with_frontmatter("name: a\nname: b"), "line 3: the key \"name\" is there twice"),
        (CLEAN.replace('\n', "\r"), "line 1: its lines end in a bare CR"),
        (with_frontmatter("- a"), "line 2: expected a line such as"),
        (with_frontmatter("<<: {allowed-tools: Bash}"), "line 2: `<<`"),
        (with_frontmatter("allowed-tools: {a: b}"), "line 2: `allowed-tools` must be"),
        (with_frontmatter(&laughs), "alias expansion"),
        (with_frontmatter(&format!("a:\n{}x", "- ".repeat(40))), "nesting"),
        (with_frontmatter(&"#".repeat(70_000)), "64 KiB"),
    ] {
        let desk = Desk::new();
        desk.folder("links", &[("SKILL.md", &text)]);
        let refusal = desk.refusal("links");
        assert!(refusal.contains("links/SKILL.md: line ") && refusal.contains(fault), "{refusal}");
    }
}
