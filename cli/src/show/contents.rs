//! Files, findings and differences.

use api::contents::{Advice, Difference, FileDifference, FileEntry};
use console::style;
use indicatif::HumanBytes;

use super::{bundles::permissions, fields, line, word};

pub(super) fn files(files: &[FileEntry]) -> String {
    const LISTED: usize = 40;
    let row = |it: &FileEntry| {
        format!(
            "  {:>10}  {}{}\n",
            HumanBytes(it.size).to_string(),
            it.path,
            if it.executable { " (executable)" } else { "" }
        )
    };
    let more = (files.len() > LISTED)
        .then(|| format!("  and {} more; --json lists them all\n", files.len() - LISTED));
    section("files", files.iter().take(LISTED).map(row).chain(more).collect())
}

pub(super) fn findings(findings: &[Advice]) -> String {
    section(
        "worth a look",
        findings
            .iter()
            .map(|it| format!("  {}\n", style(line(&it.to_string())).yellow()))
            .collect(),
    )
}

pub(crate) fn difference(
    Difference { from, to, added, dropped, files, findings: found, .. }: &Difference,
) -> String {
    let asks = [("now asks for", added), ("no longer", dropped)]
        .map(|(label, it)| (label, permissions(it).unwrap_or_default()));
    let title = style(format!("{} → {}", from.reference, to.reference)).bold();
    format!(
        "{title}\n{}{}{}",
        fields(asks),
        files.iter().map(file).collect::<String>(),
        findings(found)
    )
}

fn file(FileDifference { path, change, executable, patch }: &FileDifference) -> String {
    let mode = executable
        .map_or("", |now| if now { ", now executable" } else { ", no longer executable" });
    let colour = |line: &str| {
        let styled = match line.as_bytes().first() {
            Some(b'+') => style(line).green(),
            Some(b'-') => style(line).red(),
            Some(b'@') => style(line).cyan(),
            _ => style(line),
        };
        format!("{styled}\n")
    };
    let patch = patch.as_ref().map_or("not text, or too large to compare\n".into(), |patch| {
        patch.lines().map(colour).collect::<String>()
    });
    format!("\n{}\n{patch}", style(format!("{path} ({}{mode})", word(change))).bold())
}

fn section(title: &str, body: String) -> String {
    if body.is_empty() { body } else { format!("\n{}\n{body}", style(title).bold()) }
}
