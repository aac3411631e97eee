use std::{collections::BTreeMap, fs};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use protocol::SkillFile;

use super::*;
use crate::fixtures::Scratch;

type Files<'a> = &'a [(&'a str, &'a str)];

const V1: Files = &[("SKILL.md", "one\n"), ("docs/old/a.md", "a\n"), ("bin/run.sh", "run\n")];
const V2: Files = &[("SKILL.md", "two\n"), ("bin/run.sh", "run faster\n")];

fn release(files: Files) -> Vec<SkillFile> {
    let file = |(path, text): &(&str, &str)| SkillFile {
        path: path.parse().unwrap(),
        executable: path.ends_with(".sh"),
        bytes: text.to_string().into(),
    };
    files.iter().map(file).collect()
}

fn sums(files: Files) -> Vec<FileSum> {
    release(files).iter().map(FileSum::of).collect()
}

fn tree(files: Files) -> BTreeMap<String, String> {
    files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
}

fn installed(files: Files) -> Scratch {
    let scratch = Scratch::new();
    let written = scratch.write(files, Before::Nothing).unwrap();
    assert_eq!(written, Written { changed: true, ..Written::default() });
    scratch
}

impl Scratch {
    fn write(&self, files: Files, before: Before) -> Result<Written, CopyError> {
        write(&self.at("skill"), &release(files), before, None)
    }

    fn update(&self, old: Files, new: Files) -> Written {
        self.write(new, Before::Wrote(&sums(old))).unwrap()
    }

    fn force(&self, old: Files, new: Files) -> Written {
        let aside = self.at("aside");
        write(&self.at("skill"), &release(new), Before::Wrote(&sums(old)), Some(&aside)).unwrap()
    }

    fn drift(&self, files: Files) -> Vec<String> {
        compare(&self.at("skill"), &sums(files)).unwrap().iter().map(Drift::to_string).collect()
    }

    fn take_back(&self, files: Files) -> Vec<String> {
        take_back(&self.at("skill"), &sums(files), &self.at("aside")).unwrap()
    }
}

#[test]
fn a_copy_has_the_skills_own_files_and_none_of_ours() {
    let files = &[("SKILL.md", "a\r\n"), ("manifest.yaml", ""), ("identity/me.md", "café")];
    let scratch = installed(files);
    assert_eq!(scratch.tree("skill"), tree(files));
    assert_eq!(fs::read_dir(scratch.at("")).unwrap().count(), 1);
    assert_eq!(scratch.update(files, files), Written { existed: true, ..Written::default() });
}

#[test]
fn a_script_is_executable_and_modes_follow_the_umask() {
    let scratch = installed(V1);
    scratch.put("plain/file", "");
    assert_eq!(scratch.mode("skill/SKILL.md"), scratch.mode("plain/file"));
    assert_eq!(scratch.mode("skill/bin/run.sh"), scratch.mode("plain"));
    assert_eq!(scratch.mode("skill"), scratch.mode("plain"));
}

#[test]
fn a_dropped_file_is_gone_after_an_update_with_its_folders() {
    let scratch = installed(V1);
    scratch.update(V1, V2);
    assert_eq!(scratch.tree("skill"), tree(V2));
    assert!(!scratch.at("skill/docs").exists());
}

#[test]
fn an_edit_is_kept_and_reported_by_an_update() {
    let scratch = installed(V1);
    let mine = [("SKILL.md", "mine"), ("docs/old/a.md", "mine too"), (".env", "A=b")];
    mine.iter().for_each(|(path, text)| scratch.put(&format!("skill/{path}"), text));
    assert_eq!(scratch.update(V1, V2).kept, ["SKILL.md", "docs/old/a.md"]);
    assert_eq!(scratch.tree("skill"), tree(&[V2, &mine].concat()));
}

#[test]
fn force_moves_edits_aside_and_leaves_the_users_own_files() {
    let scratch = installed(V1);
    scratch.put("skill/SKILL.md", "mine");
    scratch.put("skill/.env", "A=b");
    assert_eq!(scratch.force(V1, V2).moved, ["SKILL.md"]);
    assert_eq!(scratch.tree("aside"), tree(&[("SKILL.md", "mine")]));
    assert_eq!(scratch.drift(V2), [".env: not part of the release"]);
}

#[test]
fn line_ends_that_git_changed_are_named_and_are_no_edit() {
    let scratch = installed(V1);
    scratch.put("skill/SKILL.md", "one\r\n");
    assert_eq!(scratch.drift(V1), ["SKILL.md: only line ends differ"]);
    scratch.update(V1, V2);
    assert_eq!(scratch.tree("skill"), tree(V2));
}

#[test]
fn each_kind_of_drift_is_named_and_litter_is_none() {
    let scratch = installed(V1);
    for path in ["SKILL.md", "notes/mine.md", ".DS_Store", "bin/__pycache__/a.pyc"] {
        scratch.put(&format!("skill/{path}"), "other");
    }
    scratch.set_mode("skill/bin/run.sh", 0o644);
    fs::remove_file(scratch.at("skill/docs/old/a.md")).unwrap();
    let expected = [
        "SKILL.md: changed",
        "bin/run.sh: the executable bit differs",
        "docs/old/a.md: missing",
        "notes/mine.md: not part of the release",
    ];
    assert_eq!(scratch.drift(V1), expected);
    assert_eq!(Scratch::new().drift(V2), ["SKILL.md: missing", "bin/run.sh: missing"]);
}

#[test]
fn a_folder_that_is_not_ours_is_refused_unless_it_is_the_same() {
    let scratch = installed(V1);
    assert!(matches!(scratch.write(V2, Before::Nothing), Err(CopyError::Occupied(_))));
    assert_eq!(scratch.tree("skill"), tree(V1));
    assert!(!scratch.write(V1, Before::Nothing).unwrap().changed);
}

#[test]
fn a_file_of_unknown_origin_counts_as_an_edit() {
    let scratch = installed(&V1[..1]);
    assert_eq!(scratch.write(V2, Before::Wrote(&[])).unwrap().kept, ["SKILL.md"]);
    assert_eq!(scratch.drift(V2), ["SKILL.md: changed"]);
}

#[test]
fn a_file_becomes_a_folder_and_a_file_again() {
    let (file, folder): (Files, Files) = (&[("docs", "a")], &[("docs/a/b", "b")]);
    let scratch = installed(file);
    for (old, new) in [(file, folder), (folder, file)] {
        scratch.update(old, new);
        assert_eq!(scratch.tree("skill"), tree(new));
    }
}

#[test]
fn nothing_is_written_or_deleted_through_a_link() {
    let scratch = installed(V1);
    let outside = &[("docs/old/a.md", "a\n"), ("bin/run.sh", "run\n"), ("SKILL.md", "one\n")];
    fs::rename(scratch.at("skill"), scratch.at("outside")).unwrap();
    for name in ["SKILL.md", "bin", "docs"] {
        scratch.link(&format!("skill/{name}"), format!("../outside/{name}"));
    }
    scratch.link(".skill.bundlefabric-part", "outside");
    assert_eq!(scratch.update(V1, V2).kept, ["SKILL.md", "bin"]);
    assert_eq!(scratch.force(V1, V2).moved, ["SKILL.md", "bin"]);
    assert_eq!(scratch.take_back(&[V2, &V1[1..2]].concat()), ["docs"]);

    scratch.link("skill", "outside");
    assert!(matches!(scratch.write(V2, Before::Wrote(&[])), Err(CopyError::NotAFolder(_))));
    assert_eq!(scratch.take_back(V1), ["skill"]);
    assert!(!scratch.at("skill").is_symlink());
    assert_eq!(scratch.tree("outside"), tree(outside));
}

#[test]
fn what_a_crash_leaves_is_no_edit() {
    let scratch = installed(V1);
    scratch.put(".skill.bundlefabric-part/SKILL.md", "tw");
    scratch.put("skill/SKILL.md", "");
    scratch.put("skill/bin/run.sh", "run faster\n");
    assert!(scratch.update(V1, V2).kept.is_empty());
    assert_eq!(scratch.tree("skill"), tree(V2));
    assert_eq!(fs::read_dir(scratch.at("")).unwrap().count(), 1);
}

#[test]
fn taking_back_a_clean_copy_leaves_nothing_and_may_be_repeated() {
    let scratch = installed(V1);
    assert!(scratch.take_back(V1).is_empty() && scratch.take_back(V1).is_empty());
    assert_eq!(fs::read_dir(scratch.at("")).unwrap().count(), 0);
}

#[test]
fn taking_back_moves_all_that_we_did_not_write() {
    let scratch = installed(V1);
    let mine = [("SKILL.md", "mine"), ("bin/.env", "A=b"), ("node_modules/a/b.js", "b")];
    mine.iter().for_each(|(path, text)| scratch.put(&format!("skill/{path}"), text));
    assert_eq!(scratch.take_back(V1), ["SKILL.md", "bin/.env", "node_modules"]);
    assert_eq!(scratch.tree("aside"), tree(&mine));
    assert!(!scratch.at("skill").exists());
}

/// Paths that often collide, none of which lies inside another.
fn paths() -> impl Strategy<Value = Vec<String>> {
    prop::collection::btree_set("[ab](/[ab]){0,2}", 0..5).prop_map(|all| {
        let is_file = |path: &&String| !all.iter().any(|it| it.starts_with(&format!("{path}/")));
        all.iter().filter(is_file).cloned().collect()
    })
}

fn saying<'a>(paths: &'a [String], text: &'a str) -> Vec<(&'a str, &'a str)> {
    paths.iter().map(|path| (path.as_str(), text)).collect()
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_edit_is_ever_lost(old in paths(), new in paths(), mine in paths(), force: bool) {
        let (old, new) = (saying(&old, "old"), saying(&new, "new"));
        let scratch = installed(&old);
        let edit = |path: &&String| {
            let path = scratch.at(&format!("skill/{path}"));
            crate::disk::make_way(&path).is_ok() && fs::write(path, "mine").is_ok()
        };
        let edits = mine.iter().filter(edit).count();

        let written = if force { scratch.force(&old, &new) } else { scratch.update(&old, &new) };
        let drifts = compare(&scratch.at("skill"), &sums(&new)).unwrap();
        let complete = drifts.iter().all(|drift| drift.kind == DriftKind::Extra);
        prop_assert!(complete || !written.kept.is_empty());

        scratch.take_back(&new);
        prop_assert_eq!(scratch.tree(".").into_values().collect::<Vec<_>>(), vec!["mine"; edits]);
    }
}
