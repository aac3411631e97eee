mod generated;
mod reading;
mod repairs;

use super::*;
use crate::{
    Package,
    fixtures::{Desk, bytes},
};

const CLEAN: &str = "---\nname: links\ndescription: Checks links.\n---\n# Links\n\n---\nMore.\n";

/// Opens a folder `links` that holds `files`.
fn open(desk: &Desk, files: &[(&str, &str)]) -> Package {
    desk.folder("links", files);
    desk.open("links").unwrap()
}

fn with_frontmatter(yaml: &str) -> String {
    format!("---\n{yaml}\n---\nBody.\n")
}

fn try_render(package: &Package, purpose: Purpose) -> Result<Skill, SkillError> {
    let read = |file: &File| (file.clone(), bytes(package, file.path.as_str()).into());
    let files = files_of(package.content())?.into_iter().map(read).collect();
    render(package.content(), files, None, purpose)
}

fn rendered(files: &[(&str, &str)], purpose: Purpose) -> Skill {
    try_render(&open(&Desk::new(), files), purpose).unwrap()
}

fn text<'a>(skill: &'a Skill, path: &str) -> &'a str {
    let file = skill.files.iter().find(|file| file.path.as_str() == path).unwrap();
    str::from_utf8(&file.bytes).unwrap()
}

fn skill_paths(skill: &Skill) -> Vec<&str> {
    skill.files.iter().map(|file| file.path.as_str()).collect()
}
