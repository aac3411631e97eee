//! Skills in agents' folders, and the hook in their settings.

use std::{collections::BTreeSet, path::Path};

use api::{hook::HookSetting, installs::Installation};
use console::style;

use super::count;

/// A line for each skill that changed, and one for all the others.
pub(crate) fn installation(verb: &str, Installation { skills, .. }: &Installation) -> String {
    let sound = || skills.iter().filter(|skill| skill.problems.is_empty());
    let changed = sound().filter(|skill| skill.changed).map(|it| {
        format!(
            "{} {} from {} {}",
            style(verb).green(),
            style(&it.name).bold(),
            it.reference,
            it.version
        )
    });
    let others = sound().filter(|skill| !skill.changed).count() as u64;
    let others = (others > 0).then(|| match verb {
        "checked" => {
            format!("{} as locked, and not revoked", count(others, "skill is", "skills are"))
        }
        _ => format!("{} up to date", count(others, "skill was", "skills were")),
    });
    let folders = sound().filter(|skill| skill.changed).flat_map(|skill| &skill.folders);
    let folders: BTreeSet<_> = folders.filter_map(|folder| Path::new(folder).parent()).collect();
    let folders = folders
        .into_iter()
        .map(|folder| style(format!("in {}", folder.display())).dim().to_string());
    changed.chain(folders).chain(others).map(|line| line + "\n").collect()
}

/// A line for each agent: the word for a file that `changed` or for one that stayed the `same`.
pub(crate) fn hook_settings(settings: &[HookSetting], changed: &str, same: &str) -> String {
    let line = |it: &HookSetting| {
        let verb = if it.changed { style(changed).green() } else { style(same).dim() };
        format!("{}: {verb} {}\n", style(it.agent).bold(), it.file.display())
    };
    settings.iter().map(line).collect()
}
