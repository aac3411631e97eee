use std::{os::unix::fs::symlink, process::Command};

use super::*;
use crate::fixtures::{folder, reasons, sparse};

fn walked(root: &Path, selection: Selection) -> (Vec<String>, Vec<String>) {
    let Walk { files, skipped } = walk(root, selection, &mut Budget::default()).unwrap();
    (files.into_iter().map(|file| file.path).collect(), reasons(&skipped))
}

#[test]
fn what_nobody_means_to_share_is_left_out_and_a_folder_is_named_once() {
    let root = folder(&[
        (".env", ""),
        (".git/config", ""),
        (".git/HEAD", ""),
        ("app/.DS_Store", ""),
        ("app/.env.local", ""),
        ("app/.environment.md", ""),
        ("app/node_modules/a/index.js", ""),
    ]);
    let (files, skipped) = walked(root.path(), Selection::Shared);
    assert_eq!(files, ["app/.environment.md"]);
    assert_eq!(
        skipped,
        [
            ".env: it may hold secrets",
            ".git/: it belongs to version control",
            "app/.DS_Store: it is a file manager's own",
            "app/.env.local: it may hold secrets",
            "app/node_modules/: it holds installed packages or caches",
        ]
    );
    let (files, skipped) = walked(root.path(), Selection::Everything);
    assert_eq!((files.len(), skipped.len()), (5, 1));
}

#[test]
fn the_folders_own_ignore_files_hold_and_outside_a_repository_a_parents_do_not() {
    let parent = folder(&[
        (".gitignore", "*.md"),
        ("root/.gitignore", "\u{feff}*.log\r\n[z-a]\r\n/build/\r\n"),
        ("root/a.log", ""),
        ("root/a.md", ""),
        ("root/build/out", ""),
        ("root/sub/.ignore", "!keep.log\n/draft"),
        ("root/sub/build/in", ""),
        ("root/sub/draft", ""),
        ("root/sub/keep.log", ""),
    ]);
    let (files, skipped) = walked(&parent.path().join("root"), Selection::Shared);
    assert_eq!(files, [".gitignore", "a.md", "sub/.ignore", "sub/build/in", "sub/keep.log"]);
    assert_eq!(
        skipped,
        [
            "a.log: it is ignored by .gitignore",
            "build/: it is ignored by .gitignore",
            "sub/draft: it is ignored by sub/.ignore",
        ]
    );
}

#[test]
fn a_link_is_followed_only_while_it_stays_inside() {
    let parent = folder(&[("outside", "*"), ("root/.env", ""), ("root/docs/a.md", "")]);
    let root = parent.path().join("root");
    for (link, target) in [
        (".gitignore", "../outside"),
        ("alias", "docs"),
        ("b.md", "docs/a.md"),
        ("broken", "broken"),
        ("settings", ".env"),
        ("up", ".."),
    ] {
        symlink(target, root.join(link)).unwrap();
    }
    let (files, skipped) = walked(&root, Selection::Shared);
    assert_eq!(files, ["alias/a.md", "b.md", "docs/a.md"]);
    assert_eq!(
        skipped,
        [
            ".env: it may hold secrets",
            ".gitignore: it is a link that leaves the folder",
            "broken: it is a link that leads nowhere",
            "settings: it is a link to something that is left out",
            "up: it is a link that leaves the folder",
        ]
    );
}

#[test]
fn loops_and_pipes_do_not_stall_a_walk() {
    let root = folder(&[("a/1", ""), ("b/2", "")]);
    symlink("../b", root.path().join("a/to-b")).unwrap();
    symlink("../a", root.path().join("b/to-a")).unwrap();
    let pipe = Command::new("mkfifo").arg(root.path().join(".gitignore")).status();
    assert!(pipe.unwrap().success());

    let (files, skipped) = walked(root.path(), Selection::Shared);
    assert_eq!(files, ["a/1", "a/to-b/2", "b/2", "b/to-a/1"]);
    assert_eq!(
        skipped,
        [
            ".gitignore: it is a pipe, a socket or a device",
            "a/to-b/to-a: it is a link to a folder that it lies in",
            "b/to-a/to-b: it is a link to a folder that it lies in",
        ]
    );
}

#[test]
fn links_that_multiply_a_folder_run_into_the_budget() {
    let root = folder(&[("30/.env", "")]);
    for level in 0..30 {
        let folder = root.path().join(level.to_string());
        fs::create_dir(&folder).unwrap();
        for link in ["a", "b"] {
            symlink(format!("../{}", level + 1), folder.join(link)).unwrap();
        }
    }
    let mut budget = Budget::default();
    (0..999_000).try_for_each(|_| budget.look()).unwrap();
    let error = walk(root.path(), Selection::Shared, &mut budget).unwrap_err();
    assert!(error.to_string().contains("1,000,000 names"), "{error}");
}

#[test]
fn a_folder_past_the_size_limit_is_refused_unread() {
    let root = folder(&[]);
    sparse(&root.path().join("disk.img"), Limits::BUNDLE_SIZE.max() + 1);
    let error = walk(root.path(), Selection::Shared, &mut Budget::default()).unwrap_err();
    assert!(error.to_string().ends_with("the limit for a bundle is 8 GiB"), "{error}");
}
