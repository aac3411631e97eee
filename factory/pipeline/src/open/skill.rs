//! Makes a draft of an Agent Skill's folder.

use std::{fs, path::Path};

use protocol::{Audience, ContentError, Digest, Limits, Manifest, layout};

use super::{
    Hasher, OpenError,
    files::{Files, read_to_limit},
    has_extension, is_instructions,
};
use crate::{
    Package,
    package::Standing,
    skill::{INSTRUCTIONS, Instructions, Wrapper},
};

/// How the folder's `SKILL.md` is spelt, if it has one.
pub(super) fn instructions_in(folder: &Path) -> Option<String> {
    let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let file = paths.filter(|path| is_instructions(path) && !path.is_dir()).min()?;
    Some(file.file_name()?.to_str()?.into())
}

pub(super) fn open(
    root: &Path,
    shown: &Path,
    instructions: &str,
    hasher: Hasher,
) -> Result<Package, OpenError> {
    let (files, left_out) = Files::shared(root, instructions, layout::SKILL)?;
    let hashed = files.hash(hasher)?;

    let bytes = read_to_limit(&root.join(instructions), Limits::SKILL.max())?;
    Limits::SKILL
        .check(bytes.len())
        .map_err(|limit| OpenError::TooLarge { file: INSTRUCTIONS, limit })?;
    let path = [layout::SKILL, instructions].concat();
    if !hashed.iter().any(|it| it.path.as_str() == path && it.hashes.sha256 == Digest::of(&bytes)) {
        return Err(ContentError::Changed(INSTRUCTIONS).into());
    }
    let read = Instructions::read(&bytes).map_err(|it| it.in_file(shown.join(instructions)))?;

    let wrapper = Wrapper::new(&read, &folder_name(shown), widest_audience(root)?);
    let version = wrapper.declared.clone().unwrap_or_default();
    let mut sources = files.into_sources();
    let content = wrapper.wrap(&hashed, &version, &mut sources)?;
    Ok(Package { standing: Standing::Skill(content, wrapper), sources, left_out, unpacked: None })
}

fn folder_name(shown: &Path) -> String {
    let name = match shown.file_name() {
        Some(_) if has_extension(shown, &["skill", "zip"]) => shown.file_stem().map(Into::into),
        Some(name) => Some(name.to_owned()),
        None => shown.canonicalize().ok().and_then(|real| real.file_name().map(Into::into)),
    };
    name.unwrap_or_default().to_string_lossy().into()
}

/// What the skill's own `manifest.yaml` allows, if that is one of ours.
fn widest_audience(root: &Path) -> Result<Audience, OpenError> {
    let manifest = root.join(layout::MANIFEST);
    let bytes = manifest.is_file().then(|| read_to_limit(&manifest, Limits::MANIFEST.max()));
    Ok(bytes.transpose()?.and_then(|it| Manifest::audience_in(&it)).unwrap_or(Audience::Public))
}
