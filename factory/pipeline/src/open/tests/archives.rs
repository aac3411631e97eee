use std::{
    fs,
    io::{Cursor, Write},
};

use protocol::layout;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    OpenError,
    fixtures::{Desk, NOTES, bytes, names, paths},
};

enum Entry<'a> {
    File(&'a str, &'a [u8]),
    Folder(&'a str),
    Link(&'a str, &'a str),
}
use Entry::*;

const MANIFEST: Entry = File(NOTES[0].0, NOTES[0].1.as_bytes());

/// A zip as another tool makes it: compressed, with no comment and no executable bit.
fn zip<'a>(entries: impl IntoIterator<Item = Entry<'a>>) -> Vec<u8> {
    let (mut zip, options) = (ZipWriter::new(Cursor::new(vec![])), SimpleFileOptions::DEFAULT);
    for entry in entries {
        match entry {
            File(name, bytes) => {
                zip.start_file(name, options).unwrap();
                zip.write_all(bytes).unwrap();
            }
            Folder(name) => zip.add_directory(name, options).unwrap(),
            Link(name, target) => zip.add_symlink(name, target, options).unwrap(),
        }
    }
    zip.finish().unwrap().into_inner()
}

/// Why `zip` is refused. Nothing of it may stay, in the temporary folder or beside that.
fn refusal(zip: Vec<u8>) -> String {
    let desk = Desk::new();
    fs::write(desk.folder("", &[]).join("b.zip"), zip).unwrap();
    let tmp = desk.folder("tmp", &[]);
    let refusal = desk.refusal("b.zip");
    assert_eq!(names(&desk.path("")), ["b.zip", "tmp"]);
    assert!(names(&tmp).is_empty());
    refusal
}

fn central_headers(zip: &[u8]) -> Vec<usize> {
    (0..zip.len()).filter(|at| zip[*at..].starts_with(b"PK\x01\x02")).collect()
}

#[test]
fn an_archive_opens_signed_and_its_files_last_as_long_as_the_package() {
    let desk = Desk::new();
    desk.signed("b.bundle");
    let package = desk.open("b.bundle").unwrap();
    assert_eq!(package.signed().unwrap().release().id.as_str(), "notes");
    assert_eq!(bytes(&package, "run.sh"), b"true\n");
    drop(package);
    assert!(names(&desk.path("tmp")).is_empty());
}

#[test]
fn no_changed_byte_of_an_archive_is_taken_and_no_cut_one() {
    let desk = Desk::new();
    let path = desk.signed("b.bundle");
    let original = fs::read(&path).unwrap();
    let is_refused = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        matches!(desk.open("b.bundle"), Err(OpenError::Checksum(_) | OpenError::NotABundle(_)))
    };
    assert!(!is_refused(&original));
    for at in 0..original.len() {
        // 0x20 changes the case of a hex digit, and 0x40 makes the comment's length zero.
        for bit in [0x01, 0x20, 0x40] {
            let mut changed = original.clone();
            changed[at] ^= bit;
            assert!(is_refused(&changed), "changed byte {at}");
        }
        assert!(is_refused(&original[..at]), "cut at {at}");
    }
    assert!(is_refused(&[&original[..], b"0"].concat()));
}

#[test]
fn another_tools_zip_of_a_signed_folder_is_judged_by_its_content() {
    let desk = Desk::new();
    let root = desk.signed("b");
    let digest = desk.open("b").unwrap().content().digest();
    for (prefix, separator) in [("", "/"), ("./", "/"), ("notes/", "/"), ("notes/", "\\")] {
        let files = NOTES.map(|(path, _)| path).into_iter().chain(layout::SEAL).map(|path| {
            (format!("{prefix}{path}").replace('/', separator), fs::read(root.join(path)).unwrap())
        });
        let files: Vec<_> = files.collect();
        let litter = [Folder("__MACOSX"), File("__MACOSX/notes/._run.sh", b"")];
        let entries = || files.iter().map(|(name, bytes)| File(name, bytes));

        fs::write(desk.path("b.zip"), zip(entries().chain(litter))).unwrap();
        assert_eq!(desk.open("b.zip").unwrap().signed().unwrap().release().digest, digest);
        assert!(refusal(zip(entries().skip(1))).contains("\"manifest.yaml\" is missing"));
    }
}

#[test]
fn a_zipped_draft_follows_the_rules_of_a_folder() {
    let desk = Desk::new();
    let entries = [Link("b.md", "a.md"), File("a.md", b"A"), File(".git/HEAD", b""), MANIFEST];
    fs::write(desk.path("b.zip"), zip(entries)).unwrap();
    let package = desk.open("b.zip").unwrap();
    assert_eq!(paths(&package), ["a.md", "b.md", "manifest.yaml"]);
    assert_eq!(bytes(&package, "b.md"), b"A");
    assert!(
        refusal(zip([File("a.md", b"")])).ends_with("b.zip has no manifest.yaml and no SKILL.md")
    );
}

#[test]
fn an_entry_that_leaves_the_folder_is_refused_by_name() {
    let outside = Desk::new();
    let absolute = outside.path("out");
    for name in ["../../out", "a/../../out", "..\\..\\out", absolute.to_str().unwrap()] {
        let expected = format!("the archive's entry {name:?} leaves the folder");
        assert_eq!(refusal(zip([MANIFEST, File(name, b"")])), expected);
    }
    assert!(!absolute.exists());
}

#[test]
fn nothing_is_read_or_written_through_a_link_that_leaves_the_folder() {
    let link = || Link("up", "../..");
    assert!(refusal(zip([MANIFEST, link()])).contains("\"up\" can't be in a bundle"));
    assert!(refusal(zip([MANIFEST, link(), File("up/out", b"")])).contains("\"up\""));
    assert!(refusal(zip([MANIFEST, link(), Link("up/out", "x")])).contains("\"up\""));
    assert!(refusal(zip([link()])).ends_with("has no manifest.yaml and no SKILL.md"));
}

#[test]
fn a_duplicate_entry_is_refused_by_name() {
    let mut twice = zip([MANIFEST, File("a.md", b"1"), File("b.md", b"2")]);
    for at in 0..twice.len() {
        if twice[at..].starts_with(b"b.md") {
            twice[at] = b'a';
        }
    }
    assert_eq!(refusal(twice), "the name \"a.md\" is used twice");
}

#[test]
fn declared_sizes_are_held_to_the_limit_and_real_bytes_to_them() {
    let declaring = |size: u32| {
        let mut zip = zip(["a", "b", "c"].map(|name| File(name, &[0; 10_000])));
        for header in central_headers(&zip) {
            zip[header + 24..][..4].copy_from_slice(&size.to_le_bytes());
        }
        refusal(zip)
    };
    assert!(declaring(u32::MAX - 1).ends_with("the limit for a bundle is 8 GiB"));
    assert!(declaring(10).starts_with("can't unpack \"a\""));
}
