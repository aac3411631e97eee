use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
};

use protocol::{Content, Digest, File, Hashes, layout};

use crate::{
    Edit, OpenError,
    fixtures::{Desk, NOTES, key, left_out, paths, sign},
    new_file,
};

fn every_file() -> impl Iterator<Item = &'static str> {
    NOTES.map(|(path, _)| path).into_iter().chain(layout::SEAL)
}

fn assert_names(refusal: &str, file: &str) {
    let (cause, hint) = refusal.split_once("; to make an edited copy").unwrap();
    assert!(cause.contains(file) && hint.contains("draft"), "{file}: {refusal}");
}

#[test]
fn a_changed_file_is_named() {
    for file in every_file() {
        let desk = Desk::new();
        let path = desk.signed("b").join(file);
        fs::write(&path, [fs::read(&path).unwrap(), b"\n".into()].concat()).unwrap();
        assert_names(&desk.refusal("b"), file);
    }
}

#[test]
fn a_missing_file_is_named() {
    for file in every_file() {
        let desk = Desk::new();
        fs::remove_file(desk.signed("b").join(file)).unwrap();
        assert_names(&desk.refusal("b"), &format!("{file}\" is missing"));
    }
}

#[test]
fn an_unlisted_file_is_named_even_if_a_draft_would_leave_it_out() {
    for file in ["rag/extra.md", ".env", "node_modules/a.js", "rag/.git/config"] {
        let desk = Desk::new();
        desk.signed("b");
        desk.folder("b", &[(file, "")]);
        assert_names(&desk.refusal("b"), &format!("{file}\" is not listed"));
    }
}

#[test]
fn an_edit_can_not_be_covered_by_editing_the_listing() {
    let desk = Desk::new();
    let root = desk.signed("b");
    let [old, new] = ["true\n", "false\n"].map(|text| Digest::of(text.as_bytes()).hex());
    let sums = fs::read_to_string(root.join(layout::SUMS)).unwrap();
    fs::write(root.join(layout::SUMS), sums.replace(&old, &new)).unwrap();
    fs::write(root.join("run.sh"), "false\n").unwrap();
    assert_names(&desk.refusal("b"), layout::SUMS);
}

#[test]
fn a_release_that_hides_its_scripts_is_refused_though_its_signature_holds() {
    let desk = Desk::new();
    let root = desk.signed("b");
    let release = fs::read_to_string(root.join(layout::RELEASE)).unwrap().replace("true", "false");
    let signature = key().sign(release.as_bytes());
    fs::write(root.join(layout::RELEASE), release).unwrap();
    fs::write(root.join(layout::SIGNATURE), signature).unwrap();
    assert!(matches!(desk.open("b"), Err(OpenError::Edited(Edit::Mismatch(_)))));
}

#[test]
fn an_edited_copy_without_its_seal_is_a_draft() {
    let desk = Desk::new();
    let root = desk.signed("b");
    fs::write(root.join("run.sh"), "false\n").unwrap();
    layout::SEAL.iter().for_each(|file| fs::remove_file(root.join(file)).unwrap());
    assert!(desk.open("b").unwrap().signed().is_none());
}

#[test]
fn litter_and_a_repository_around_a_signed_bundle_are_left_out() {
    let desk = Desk::new();
    desk.signed("b");
    desk.folder("b", &[(".git/HEAD", ""), ("rag/.DS_Store", "")]);
    let package = desk.open("b").unwrap();
    assert!(package.signed().is_some());
    assert_eq!(left_out(&package), [".git/", "rag/.DS_Store"]);
}

#[test]
fn no_rule_hides_a_file_that_the_listing_names() {
    let desk = Desk::new();
    let texts = [(".gitignore", "*.md"), ("Thumbs.db", ""), ("a.md", ""), NOTES[0]];
    let files = texts.map(|(path, text)| File {
        path: path.parse().unwrap(),
        executable: false,
        hashes: Hashes::of(text.as_bytes()),
    });
    let bundle = sign(Content::new(files.into(), Some(NOTES[0].1.as_bytes()), None).unwrap());
    let root = desk.folder("b", &texts);
    for (path, bytes) in bundle.seal() {
        new_file::create(&root.join(path), false).unwrap().write_all(bytes).unwrap();
    }
    assert_eq!(paths(&desk.open("b").unwrap()), texts.map(|(path, _)| path));
}

#[test]
fn the_listing_decides_the_executable_bit() {
    let desk = Desk::new();
    let root = desk.signed("b");
    fs::set_permissions(root.join("run.sh"), Permissions::from_mode(0o644)).unwrap();
    fs::set_permissions(root.join("manifest.yaml"), Permissions::from_mode(0o755)).unwrap();
    let package = desk.open("b").unwrap();
    assert!(package.content().files().iter().map(|it| it.executable).eq([false, false, true]));
}
