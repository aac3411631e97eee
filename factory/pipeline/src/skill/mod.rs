//! Agent Skills: reads their `SKILL.md`, and makes a skill of any bundle.
//!
//! Nothing here does I/O. Read the files that [`files_of`] asks for, and pass them to [`render`].

mod fields;
mod generate;
mod instructions;
mod repair;
#[cfg(test)]
mod tests;
mod value;
mod wrapper;

use std::{collections::HashMap, path::PathBuf};

use bytes::Bytes;
use protocol::{
    BundlePath, Content, ContentError, File, LimitExceeded, Limits, ListingError, PathError,
    SkillFile, SkillName, layout,
};

pub(crate) use self::{instructions::Instructions, wrapper::Wrapper};

/// The file that makes a folder a skill.
pub(crate) const INSTRUCTIONS: &str = "SKILL.md";

/// A skill, ready to be written to a folder of its name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skill {
    pub name: SkillName,
    /// Sorted by path.
    pub files: Vec<SkillFile>,
    /// What differs from the author's files, a line each, in words that are safe to print.
    pub repairs: Vec<String>,
}

/// What a skill is made for, which decides how much is repaired.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Only what keeps agents from loading it. Their own keys stay, since they change what it does.
    Install,
    /// All that the specification's reference validator refuses.
    Export,
}

/// Why a skill can't be read or made.
#[derive(Debug, thiserror::Error)]
pub enum SkillError {
    #[error("{}: line {line}: {cause}", file.display())]
    Invalid { file: PathBuf, line: usize, cause: String },
    #[error(
        "its SKILL.md allows tools that the bundle does not declare, so no consent showed them: {0:?}"
    )]
    UndeclaredTools(Vec<String>),
    #[error("it is too large to be a skill: {0}")]
    TooLarge(#[from] LimitExceeded),
    #[error("the bytes of `{0}` were not given")]
    Missing(BundlePath),
    #[error("it is not a skill, so its version is the one in its manifest.yaml")]
    NotASkill,
    #[error(transparent)]
    Listing(#[from] ListingError),
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Content(#[from] ContentError),
}

/// What is wrong in a `SKILL.md`. It quotes no value, which may be a secret.
#[derive(Debug)]
pub(crate) struct Fault {
    line: usize,
    cause: String,
}

impl Fault {
    fn new(line: usize, cause: impl ToString) -> Self {
        Self { line, cause: cause.to_string() }
    }

    pub(crate) fn in_file(self, file: impl Into<PathBuf>) -> SkillError {
        SkillError::Invalid { file: file.into(), line: self.line, cause: self.cause }
    }
}

/// The file that tells an agent how to use a bundle: a skill's `SKILL.md`, else the system prompt.
pub fn prompt_file(bundle: &Content) -> Option<&File> {
    let named = bundle.manifest().prompt.iter().map(BundlePath::as_str);
    instructions_file(bundle)
        .or_else(|| named.chain(layout::PROMPTS).find_map(|it| bundle.file(it)))
}

/// The files whose bytes [`render`] needs.
pub fn files_of(bundle: &Content) -> Result<Vec<&File>, SkillError> {
    let files: Vec<_> = match instructions_file(bundle) {
        Some(_) => bundle.files().iter().filter(|file| own_path(file).is_some()).collect(),
        None => bundle.files().iter().filter(|file| generate::needs(bundle, file)).collect(),
    };
    Limits::SKILL.check(files.iter().map(|file| file.hashes.size).sum::<u64>())?;
    Ok(files)
}

/// Makes a skill of a bundle, from the files that [`files_of`] asks for. Without a `name`, it gets
/// the nearest to the bundle's id.
///
/// A bundle that was made of a skill gives that skill's files and none of ours. Any other gets a
/// `SKILL.md` that is written for it.
pub fn render(
    bundle: &Content,
    files: Vec<(File, Bytes)>,
    name: Option<&SkillName>,
    purpose: Purpose,
) -> Result<Skill, SkillError> {
    let name = name.cloned().unwrap_or_else(|| SkillName::of(&bundle.manifest().id));
    let mut given: HashMap<_, _> = files.into_iter().map(|(it, bytes)| (it.path, bytes)).collect();
    let files = files_of(bundle)?.into_iter().map(|file| match given.remove(&file.path) {
        Some(bytes) => Ok((file, bytes)),
        None => Err(SkillError::Missing(file.path.clone())),
    });
    let files = files.collect::<Result<_, _>>()?;

    let mut skill = match instructions_file(bundle) {
        Some(_) => unwrap(bundle, files, name, purpose)?,
        None => {
            // Its text is the bundle's prompt, which could have an agent run commands too.
            let skill = generate::skill(bundle, files, name)?;
            for file in skill.files.iter().filter(|file| file.path.as_str() == INSTRUCTIONS) {
                check_tools(
                    bundle,
                    &Instructions::read(&file.bytes)
                        .map_err(|fault| fault.in_file(INSTRUCTIONS))?,
                )?;
            }
            skill
        }
    };
    skill.files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(skill)
}

/// The skill that a bundle was made of.
fn unwrap(
    bundle: &Content,
    files: Vec<(&File, Bytes)>,
    name: SkillName,
    purpose: Purpose,
) -> Result<Skill, SkillError> {
    let mut skill = Skill { name, files: Vec::new(), repairs: Vec::new() };
    for (file, mut bytes) in files {
        let Some(mut path) = own_path(file) else { continue };
        if path.eq_ignore_ascii_case(INSTRUCTIONS) {
            let read = Instructions::read(&bytes).map_err(|fault| fault.in_file(path))?;
            check_tools(bundle, &read)?;
            if path != INSTRUCTIONS {
                skill.repairs.push(format!("renamed {path} to {INSTRUCTIONS}"));
                path = INSTRUCTIONS;
            }
            if let Some((text, repairs)) = repair::repair(read, &skill.name, purpose) {
                bytes = text.into();
                skill.repairs.extend(repairs);
            }
        }
        skill.files.push(SkillFile { path: path.parse()?, executable: file.executable, bytes });
    }
    Ok(skill)
}

fn check_tools(bundle: &Content, instructions: &Instructions) -> Result<(), SkillError> {
    let declared = &bundle.permissions().tools;
    let others: Vec<_> = instructions.tools.difference(declared).cloned().collect();
    if others.is_empty() { Ok(()) } else { Err(SkillError::UndeclaredTools(others)) }
}

fn instructions_file(bundle: &Content) -> Option<&File> {
    let is_it = |path: &str| path.eq_ignore_ascii_case(INSTRUCTIONS);
    bundle.files().iter().find(|file| own_path(file).is_some_and(is_it))
}

/// The path within the skill, if the file is one of a skill's own.
fn own_path(file: &File) -> Option<&str> {
    file.path.as_str().strip_prefix(layout::SKILL)
}

/// The longest start of `text` that has at most `max` characters and ends with a whole word, if
/// that leaves at least half.
fn cut(text: &str, max: usize) -> &str {
    let Some((end, next)) = text.char_indices().nth(max) else { return text };
    let space = text[..end + next.len_utf8()].rfind(char::is_whitespace);
    text[..space.filter(|at| *at > end / 2).unwrap_or(end)].trim_end()
}
