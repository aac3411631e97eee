//! Which release goes under which name, for which agents.

use std::collections::{BTreeMap, BTreeSet};

use api::{Kind, installs::Install};
use install::Locked;
use protocol::{ReleaseKey, SkillName};

use super::Site;
use crate::{
    Error, Result,
    bundles::{Listed, Viewer},
};

/// The lock entries that `call` asks for. `kept` are locked skills that it names, and `named` other releases.
pub(super) fn choose(
    viewer: &Viewer,
    site: &Site,
    call: &Install,
    kept: Vec<SkillName>,
    named: &[ReleaseKey],
) -> Result<BTreeMap<SkillName, Locked>> {
    let mut chosen: BTreeMap<_, _> =
        kept.into_iter().map(|name| (name.clone(), site.lock.skills[&name].clone())).collect();
    if call.name.is_some() && named.len() != 1 {
        return Err(Error::new(Kind::Invalid, "--as names one skill, so give exactly one REF"));
    }
    let is_exact = call.refs.iter().any(|it| it.contains('@') || it.starts_with("sha256:"));
    let names: BTreeMap<_, _> =
        site.lock.skills.iter().map(|(name, it)| (it.key().bundle, name)).collect();
    let usual = site.place.agents();
    for key in named {
        let known_as = names.get(&key.bundle).copied();
        let name = call
            .name
            .as_ref()
            .or(known_as)
            .cloned()
            .unwrap_or_else(|| SkillName::of(&key.bundle.id));
        let before = chosen.get(&name).or(site.lock.skills.get(&name));
        if let Some(other) = before.filter(|it| it.key().bundle != key.bundle) {
            let (ours, theirs) =
                (viewer.reference(&key.bundle), viewer.reference(&other.key().bundle));
            return Err(Error::new(
                Kind::Conflict,
                format!("{ours} and {theirs} would both be the skill `{name}`"),
            )
            .hint(format!("give it another name: `bundlefabric install {ours} --as NAME`")));
        }
        let release = viewer.listed(key)?;
        let agents = before.map_or_else(
            || if call.agents.is_empty() { usual.clone() } else { BTreeSet::new() },
            |it| it.agents.clone(),
        );
        // A colleague may have locked a later release than this node has fetched.
        let locked = before.map(|it| Listed::find(&viewer.view, &it.key())).transpose()?.flatten();
        let later =
            locked.filter(|it| !is_exact && it.sequence > release.sequence && it.revoked.is_none());
        chosen.insert(name, lock_entry(&later.unwrap_or(release), agents));
    }
    for locked in chosen.values_mut() {
        locked.agents.extend(&call.agents);
        if call.update
            && !is_exact
            && let Some(update) = update(viewer, locked)?
        {
            *locked = lock_entry(&update, locked.agents.clone());
        }
    }
    Ok(chosen)
}

/// The latest release by the same key, if it is later than the locked one.
fn update(viewer: &Viewer, locked: &Locked) -> Result<Option<Listed>> {
    let current = Listed::find(&viewer.view, &locked.key())?;
    // Colleagues can't fetch a draft, so a published skill is never updated to one.
    let drafts_too = current.as_ref().is_some_and(|it| it.draft);
    let latest =
        viewer.shelf(&locked.key().bundle)?.releases.into_iter().find(|it| drafts_too || !it.draft);
    let is_later = |it: &Listed| {
        current
            .as_ref()
            .map_or(it.version > locked.version, |current| it.sequence > current.sequence)
    };
    Ok(latest.filter(|it| is_later(it) && it.revoked.is_none()))
}

pub(super) fn lock_entry(release: &Listed, agents: BTreeSet<install::Agent>) -> Locked {
    Locked {
        id: release.id.clone(),
        version: release.version.clone(),
        publisher: release.public_key,
        digest: release.digest,
        agents,
    }
}
