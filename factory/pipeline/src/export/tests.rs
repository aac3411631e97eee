use std::{fs, io::Cursor, os::unix::fs::PermissionsExt};

use protocol::Digest;

use super::*;
use crate::fixtures::{Desk, names};

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

/// The same bytes on every machine, and with every version of the zip library.
#[test]
fn an_archive_has_fixed_bytes() {
    let desk = Desk::new();
    let mut export = Export::archive(&desk.path("b.bundle")).unwrap();
    export.file("rag/café.md", false, 2).unwrap().write_all(b"A\n").unwrap();
    export.file("run.sh", true, 0).unwrap();
    std::thread::spawn(|| export.finish()).join().unwrap().unwrap();

    let bytes = fs::read(desk.path("b.bundle")).unwrap();
    let (body, comment) = bytes.split_at(bytes.len() - 64);
    assert_eq!(Digest::of(body).hex().as_bytes(), comment);
    assert_eq!(comment, b"9755d33ee4c87542df07bad1c8fee9d88b0b8f03e06030d76054bb1ea3b721f1");
}

#[test]
fn results_have_the_permissions_of_any_new_file() {
    let desk = Desk::new();
    let plain = desk.folder("plain", &[("file", ""), ("run.sh", "")]);
    let (folder, archive) = (desk.signed("b"), desk.signed("b.bundle"));
    assert_eq!(mode(&folder), mode(&plain));
    assert_eq!(mode(&folder.join("run.sh")), mode(&plain.join("run.sh")));
    assert_eq!([&folder.join("manifest.yaml"), &archive].map(|it| mode(it) & 0o111), [0, 0]);
    assert_eq!(mode(&archive), mode(&plain.join("file")));
}

#[test]
fn an_unfinished_export_leaves_nothing_and_keeps_what_was_there() {
    let desk = Desk::new();
    let (earlier, empty) = (desk.signed("earlier.bundle"), desk.folder("empty", &[]));
    let new = desk.path("new");
    for export in [Export::archive(&earlier), Export::folder(&empty), Export::folder(&new)] {
        export.unwrap().file("a/b.md", false, 1).unwrap().write_all(b"b").unwrap();
    }
    assert_eq!(names(&desk.path("")), ["earlier.bundle", "empty"]);
    assert!(names(&empty).is_empty());
    assert!(desk.open("earlier.bundle").is_ok());
}

#[test]
fn a_folder_goes_only_where_there_is_nothing_or_an_empty_one() {
    let desk = Desk::new();
    let target = desk.folder("b", &[]);
    desk.signed("b");
    assert_eq!(names(&target), ["identity", "manifest.yaml", "rag", "run.sh", "signatures"]);
    assert!(matches!(Export::folder(&target), Err(ExportError::NotEmpty(_))));
    assert!(matches!(Export::folder(&target.join("run.sh")), Err(ExportError::NotEmpty(_))));
    assert!(matches!(Export::folder(&desk.path("no/such")), Err(ExportError::NoParent(_))));
}

#[test]
fn an_archive_replaces_only_a_bundle() {
    let desk = Desk::new();
    assert_eq!(desk.signed("b.bundle"), desk.signed("b.bundle"));

    let mut document = zip::ZipWriter::new(Cursor::new(vec![]));
    document.start_file("word/document.xml", zip::write::SimpleFileOptions::DEFAULT).unwrap();
    fs::write(desk.path("thesis.docx"), document.finish().unwrap().into_inner()).unwrap();
    desk.folder("docs", &[("notes.bundle", "text")]);
    for other in ["thesis.docx", "docs/notes.bundle", "docs"] {
        assert!(matches!(Export::archive(&desk.path(other)), Err(ExportError::NotABundle(_))));
    }
}

#[test]
fn what_appears_at_the_target_meanwhile_is_kept() {
    let desk = Desk::new();
    let (empty, new, file) = (desk.folder("empty", &[]), desk.path("new"), desk.path("file"));
    let exports = [Export::folder(&empty), Export::folder(&new), Export::archive(&file)];
    let theirs = ["empty/a", "new/a", "file"];
    desk.folder("", &theirs.map(|path| (path, "theirs")));

    for (export, path) in exports.into_iter().zip(theirs) {
        let mut export = export.unwrap();
        export.file("a", false, 0).unwrap();
        assert!(export.finish().is_err(), "{path}");
        assert_eq!(fs::read(desk.path(path)).unwrap(), b"theirs");
    }
}

#[test]
fn a_path_that_leaves_the_bundle_is_refused() {
    let desk = Desk::new();
    let mut export = Export::folder(&desk.path("b")).unwrap();
    assert!(matches!(export.file("../out", false, 0), Err(ExportError::Path(_))));
}
