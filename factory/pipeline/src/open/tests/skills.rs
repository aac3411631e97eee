use std::{fs, io::Write, os::unix::fs::symlink};

use protocol::Audience;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    Export, find_bundles,
    fixtures::{Desk, NOTES, bytes, export, left_out, paths},
    is_bundle,
};

const SKILL: [(&str, &str); 2] = [
    ("SKILL.md", "---\ndescription: Checks links.\nallowed-tools: Read\n---\n"),
    ("run.sh", "true"),
];

/// Zips [`SKILL`] as a forge does, with a comment.
fn zip(desk: &Desk, name: &str, prefix: &str) {
    let mut zip = ZipWriter::new(fs::File::create(desk.path(name)).unwrap());
    for (path, text) in SKILL {
        let mode = if path.ends_with(".sh") { 0o755 } else { 0o644 };
        let options = SimpleFileOptions::DEFAULT.unix_permissions(mode);
        zip.start_file([prefix, path].concat(), options).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.set_raw_comment(b"a commit".as_slice().into()).unwrap();
    zip.finish().unwrap();
}

#[test]
fn a_folder_its_file_and_its_zips_are_the_same_bundle() {
    let desk = Desk::new();
    desk.folder("links", &SKILL);
    desk.folder("links", &[(".env", "")]);
    zip(&desk, "links.skill", "");
    zip(&desk, "download.zip", "links/");

    let package = desk.open("links").unwrap();
    assert_eq!(
        paths(&package),
        ["manifest.yaml", "skill/SKILL.md", "skill/run.sh", "tools/tools.yaml"]
    );
    assert_eq!(left_out(&package), [".env"]);
    let manifest = "id: \"links\"\nversion: \"0.1.0\"\ndescription: \"Checks links.\"\n";
    assert_eq!(bytes(&package, "manifest.yaml"), manifest.as_bytes());
    for name in ["links", "links/SKILL.md", "links.skill", "download.zip"] {
        assert!(is_bundle(&desk.path(name)), "{name}");
        assert_eq!(
            desk.open(name).unwrap().content().digest(),
            package.content().digest(),
            "{name}"
        );
    }
    assert!(["", "links/run.sh", "gone.skill"].iter().all(|name| !is_bundle(&desk.path(name))));
}

#[test]
fn a_new_version_changes_only_the_manifest_and_reads_no_file() {
    let desk = Desk::new();
    let root = desk.folder("links", &SKILL);
    let mut package = desk.open("links").unwrap();
    let before = package.content().files().to_vec();
    fs::remove_dir_all(root).unwrap();

    let version = "0.1.1".parse().unwrap();
    package.set_version(&version).unwrap();
    assert_eq!(package.content().manifest().version, version);
    assert_eq!(bytes(&package, "manifest.yaml"), package.content().manifest().bytes());
    assert_eq!(package.content().files()[1..], before[1..]);
    assert_eq!(package.skill_version(), Some(None));

    desk.folder("notes", &NOTES);
    let mut notes = desk.open("notes").unwrap();
    assert!(notes.skill_version().is_none() && notes.set_version(&version).is_err());
}

#[test]
fn a_skill_s_own_manifest_narrows_the_audience_if_it_is_one_of_ours() {
    for (manifest, widest) in [
        ("id: a\npublic: false", Audience::Friends),
        ("id: a\nversion: latest\nsecurity: {shareable: false}", Audience::Owner),
        ("permissions: {read: contents}", Audience::Public),
    ] {
        let desk = Desk::new();
        desk.folder("links", &[SKILL[0], ("manifest.yaml", manifest)]);
        assert_eq!(desk.open("links").unwrap().content().manifest().widest_audience, widest);
    }
}

#[test]
fn our_seal_makes_a_folder_a_signed_bundle_whatever_is_put_beside_it() {
    let desk = Desk::new();
    desk.folder("links", &SKILL);
    export(&desk.open("links").unwrap(), Export::folder(&desk.path("signed")).unwrap());
    assert!(desk.open("signed").unwrap().signed().is_some());
    desk.folder("signed", &[SKILL[0]]);
    assert!(desk.refusal("signed").starts_with("\"SKILL.md\" is not listed"));
}

#[test]
fn instructions_that_are_ignored_or_lie_outside_are_refused_by_name() {
    let desk = Desk::new();
    let ignored = desk.folder("ignored", &[SKILL[0], (".gitignore", "*.md")]);
    assert!(desk.refusal("ignored").ends_with("it is ignored by .gitignore"));
    symlink(ignored.join("SKILL.md"), desk.folder("linked", &[]).join("SKILL.md")).unwrap();
    assert!(desk.refusal("linked").ends_with("it is a link that leaves the folder"));
}

#[test]
fn each_skill_in_a_tree_is_found_once_even_if_it_is_broken() {
    let desk = Desk::new();
    for name in ["all/.claude/skills/a", "all/b", "all/b/example", "all/node_modules/c", "outside"]
    {
        desk.folder(name, &SKILL);
    }
    desk.folder("all/broken", &[("skill.md", "---")]);
    zip(&desk, "all/d.skill", "");
    symlink("../../b", desk.path("all/.claude/skills/b")).unwrap();
    symlink("node_modules/c", desk.path("all/c")).unwrap();
    symlink("../outside", desk.path("all/e")).unwrap();

    let expected = [".claude/skills/a", "b", "broken", "c", "d.skill"];
    let found = find_bundles(&desk.path("all")).unwrap();
    assert_eq!(found, expected.map(|name| desk.path("all").join(name)));
}
