use std::os::unix::fs::symlink;

use crate::{
    OpenError, Package, find_bundles,
    fixtures::{Desk, NOTES, bytes, left_out, paths},
};

#[test]
fn a_draft_keeps_its_executable_bits_and_says_what_it_left_out() {
    let desk = Desk::new();
    desk.folder("b", &NOTES);
    desk.folder("b", &[(".env", ""), (".git/HEAD", ""), (".gitignore", "*.log"), ("a.log", "")]);

    let package = desk.open("b").unwrap();
    assert!(package.signed().is_none());
    assert_eq!(paths(&package), [".gitignore", "manifest.yaml", "rag/café.md", "run.sh"]);
    assert_eq!(left_out(&package), [".env", ".git/", "a.log"]);
    let executable = package.content().files().iter().map(|file| file.executable);
    assert!(executable.eq([false, false, false, true]));
}

#[test]
fn a_package_can_cross_threads() {
    let desk = Desk::new();
    desk.folder("b", &NOTES);
    let package = std::sync::Arc::<Package>::new(desk.open("b").unwrap());
    assert_eq!(std::thread::spawn(move || paths(&package).len()).join().unwrap(), 3);
}

#[test]
fn a_link_that_stays_inside_is_packed_and_one_that_leaves_is_refused_by_name() {
    let desk = Desk::new();
    let root = desk.folder("b", &NOTES);
    symlink("rag/café.md", root.join("README.md")).unwrap();
    assert_eq!(bytes(&desk.open("b").unwrap(), "README.md"), "# Café\n".as_bytes());

    symlink(desk.folder("private", &[("key", "")]), root.join("rag/keys")).unwrap();
    let refusal = "\"rag/keys\" can't be in a bundle: it is a link that leaves the folder";
    assert_eq!(desk.refusal("b"), refusal);
}

#[test]
fn accents_stored_apart_give_the_same_digest() {
    let desk = Desk::new();
    desk.folder("nfc", &NOTES);
    desk.folder("nfd", &[NOTES[0], ("rag/cafe\u{301}.md", NOTES[1].1), NOTES[2]]);
    let [nfc, nfd] = ["nfc", "nfd"].map(|name| desk.open(name).unwrap());
    assert_eq!(nfc.content().digest(), nfd.content().digest());
    assert_eq!(bytes(&nfd, NOTES[1].0), NOTES[1].1.as_bytes());
}

#[test]
#[cfg(target_os = "linux")]
fn names_that_differ_only_in_case_are_refused_naming_both() {
    let desk = Desk::new();
    desk.folder("b", &[NOTES[0], ("README.md", ""), ("Readme.md", "")]);
    assert!(desk.refusal("b").starts_with("`README.md` and `Readme.md`"));
}

#[test]
fn a_manifest_that_is_absent_ignored_or_too_large_is_named_as_such() {
    let desk = Desk::new();
    desk.folder("absent", &[("a.md", "")]);
    assert!(matches!(desk.open("absent"), Err(OpenError::NoManifest(_))));
    assert!(matches!(desk.open("absent/a.md"), Err(OpenError::NotABundle(_))));

    desk.folder("ignored", &[NOTES[0], (".gitignore", "*.yaml")]);
    assert!(desk.refusal("ignored").ends_with("it is ignored by .gitignore"));
    desk.folder("large", &[("manifest.yaml", &"#".repeat(70_000))]);
    assert!(desk.refusal("large").starts_with("manifest.yaml is too large"));
}

#[test]
fn the_outermost_bundles_under_a_folder_are_found_in_order() {
    let desk = Desk::new();
    for name in ["z", "z/nested", "group/a", "node_modules/b"] {
        desk.folder(&format!("all/{name}"), &NOTES);
    }
    symlink("..", desk.path("all/group/up")).unwrap();

    let found = |name| find_bundles(&desk.path(name));
    assert_eq!(found("all").unwrap(), ["all/group/a", "all/z"].map(|it| desk.path(it)));
    assert_eq!(found("all/z").unwrap(), [desk.path("all/z")]);
    assert_eq!(found("all/z/run.sh").unwrap(), [desk.path("all/z/run.sh")]);
    assert!(matches!(found("all/z/rag"), Err(OpenError::NoManifest(_))));
}
