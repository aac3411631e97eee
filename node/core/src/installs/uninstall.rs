//! `uninstall`: out of the agents' folders and the lockfile. The node keeps the bundle.

use std::collections::BTreeSet;

use api::{
    Kind,
    installs::{Agent, Installation, InstalledSkill, Uninstall},
};
use protocol::SkillName;

use super::{Site, report};
use crate::{
    Actor, Error, Node, Result,
    audit::Note,
    bundles::{Among, Viewer},
};

impl Node {
    /// Removes skills. What the user edited or added in them is moved aside.
    pub async fn uninstall(&self, actor: &Actor, call: Uninstall) -> Result<Installation> {
        let _turn = self.installing.lock().await;
        let (viewer, mut site) = (self.viewer()?, self.site(actor, call.place)?);
        let names = call
            .refs
            .iter()
            .map(|text| locked_as(&viewer, &site, text))
            .collect::<Result<Vec<_>>>()?;
        let mut done = Installation::default();
        for name in names.into_iter().flatten().collect::<BTreeSet<_>>() {
            let Some(locked) = site.lock.skills.remove(&name) else { continue };
            let folders = site.folders(&name, &locked)?;
            let mut skill = InstalledSkill { changed: true, ..report(&viewer, &name, &locked) };
            skill.folders = folders.iter().map(|folder| folder.display().to_string()).collect();
            match self.copies.take_back(&name, &folders) {
                Ok(notes) => skill.notes = notes,
                Err(error) => {
                    skill.problems.push(error.in_full());
                    site.lock.skills.insert(name, locked);
                }
            }
            done.skills.push(skill);
        }
        if !done.skills.is_empty() {
            site.save()?;
            let note =
                Note::new(actor.name(), "skill.uninstalled", site.root.display().to_string());
            let artefacts = done.skills.iter().map(|skill| skill.name.to_string()).collect();
            self.ledger.note(Note { artefacts, ..note })?;
        }
        for agent in Agent::ALL.into_iter().filter(|_| call.mcp) {
            let (file, changed) = site.place.remove_mcp(agent).map_err(Error::invalid)?;
            if changed {
                self.ledger.note(Note::new(
                    actor.name(),
                    "mcp.uninstalled",
                    file.display().to_string(),
                ))?;
            }
            done.notes.extend(
                changed.then(|| format!("the MCP server is no longer in {}", file.display())),
            );
        }
        Ok(done)
    }
}

/// The locked skills that `text` names: by their own name, or by a REF.
fn locked_as(viewer: &Viewer, site: &Site, text: &str) -> Result<Vec<SkillName>> {
    if let Some(name) = text.parse().ok().filter(|name| site.lock.skills.contains_key(name)) {
        return Ok(vec![name]);
    }
    let bundles: BTreeSet<_> = viewer
        .find_all(text, Among::All)?
        .iter()
        .map(|found| found.prefer(|_| true).bundle())
        .collect();
    let names =
        site.lock.skills.iter().filter(|(_, locked)| bundles.contains(&locked.key().bundle));
    Some(names.map(|(name, _)| name.clone()).collect::<Vec<_>>())
        .filter(|names| !names.is_empty())
        .ok_or_else(|| {
            let other = if site.is_global() {
                "leave out --global for a project's skills"
            } else {
                "add --global for global skills"
            };
            Error::new(Kind::NotFound, format!("{text} is not installed here")).hint(other)
        })
}
