use jiff::civil::date;

use super::*;
use crate::fixtures::{Desk, bytes, left_out, paths};

const GUIDE: &str = "# Deploying\n\nRoll the release out to one server first.\n";

fn built(sources: &[PathBuf]) -> Package {
    let (id, version) = ("notes".parse().unwrap(), "1.10".parse().unwrap());
    Sources::read(sources).unwrap().package(&id, &version, date(2026, 3, 16)).unwrap()
}

#[test]
fn documents_go_under_rag_beside_a_manifest_that_names_no_local_path() {
    let desk = Desk::new();
    let package = built(&[desk.folder("private", &[("ops/deploy.md", GUIDE), ("logo.png", "")])]);
    assert_eq!(paths(&package), ["manifest.yaml", "rag/ops/deploy.md"]);
    assert_eq!(left_out(&package), ["logo.png"]);
    assert_eq!(bytes(&package, "rag/ops/deploy.md"), GUIDE.as_bytes());

    let manifest = package.content().manifest();
    assert_eq!(manifest.version.to_string(), "1.10");
    assert_eq!(manifest.last_verified, Some(date(2026, 3, 16)));
    assert!(!String::from_utf8(bytes(&package, "manifest.yaml")).unwrap().contains("private"));
}

#[test]
fn a_copy_from_another_system_gives_the_same_digest() {
    let desk = Desk::new();
    let windows = format!("\u{feff}{}", GUIDE.replace('\n', "\r\n"));
    let here = built(&[desk.folder("here", &[("café.md", GUIDE)])]);
    let there = built(&[desk.folder("there", &[("cafe\u{301}.md", &windows), ("Thumbs.db", "")])]);
    assert_eq!(here.content().digest(), there.content().digest());
}

#[test]
fn several_sources_are_kept_apart_and_one_named_twice_is_read_once() {
    let desk = Desk::new();
    let [a, b] = ["a/docs", "b/Docs"].map(|name| desk.folder(name, &[("x.md", GUIDE)]));
    let empty = desk.folder("empty", &[]);
    let package = built(&[a.clone(), b.clone(), a.join("x.md"), b.join("x.md"), a.clone(), empty]);
    assert_eq!(
        paths(&package)[1..],
        ["rag/Docs-2/x.md", "rag/docs/x.md", "rag/x-2.md", "rag/x.md"]
    );
    assert_eq!(package.left_out()[0].why, "it is empty");
    assert_eq!(paths(&built(&[a.clone(), a.join(".")]))[1..], ["rag/x.md"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_document_whose_name_does_not_fit_is_reported_and_the_rest_are_built() {
    let desk = Desk::new();
    let names = ["A.md", "Ops/1.md", "a.md", "back\\slash.md", "esc\u{1b}.md", "ops/2.md"];
    let twins = ["e\u{301}.md", "é.md", "z.md/in.md", "Z.md"];
    desk.folder("docs", &twins.map(|name| (name, GUIDE)));
    let package = built(&[desk.folder("docs", &names.map(|name| (name, GUIDE)))]);

    assert_eq!(paths(&package)[1..], ["rag/A.md", "rag/Ops/1.md", "rag/Z.md", "rag/é.md"]);
    let unfit = ["a.md", "back\\slash.md", "esc\u{fffd}.md", "ops/2.md", "z.md/in.md", "é.md"];
    assert_eq!(left_out(&package), unfit);
    assert!(package.left_out()[0].why.contains("`A.md`"));
}

#[test]
fn a_missing_path_and_a_source_without_documents_are_named() {
    let desk = Desk::new();
    let docs = desk.folder("docs", &[("a.md", GUIDE)]);
    let refusal = |paths: &[PathBuf]| Sources::read(paths).unwrap_err().to_string();
    assert!(refusal(&[docs, desk.path("gone")]).contains("gone: No such file"));

    let error = refusal(&[desk.folder("scans", &[("a.pdf", ""), ("b.pdf", "")])]);
    assert!(error.ends_with("scans\n  *.pdf: 2 files that are not Markdown or plain text"));
}
