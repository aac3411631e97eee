//! `install`: choose, consent, fetch, write, lock.

use std::collections::BTreeSet;

use api::{
    Remote,
    bundles::Bundle,
    installs::{Install, Installation},
};
use install::Locked;
use protocol::Audience;

use super::{Site, choose, report, upstream, write::Job};
use crate::{
    Actor, Error, Node, Result,
    audit::Note,
    bundles::{Answer, Consent, Listed, Viewer, needs_consent},
};

impl Node {
    /// Writes bundles as skills where agents read them. With no REF, exactly what the lockfile names.
    pub async fn install(&self, actor: &Actor, call: Install) -> Result<Installation> {
        let turn = self.installing.lock().await;
        let _lease = self.blobs.lease().await;
        let mut site = self.site(actor, call.place.clone())?;
        if call.refs.is_empty() && !call.mcp {
            site = site.with_skills()?;
        }
        self.remember(&site)?;
        let upstream = upstream::connect(call.upstream.as_ref())?;
        let is_locked = |text: &String| {
            text.parse().ok().filter(|name| call.update && site.lock.skills.contains_key(name))
        };
        let refs: Vec<_> =
            call.refs.iter().filter(|text| is_locked(text).is_none()).cloned().collect();
        let kept = match &call.refs[..] {
            [] => site.lock.skills.keys().cloned().collect(),
            named => named.iter().filter_map(is_locked).collect(),
        };
        let named = self
            .learn(upstream.as_ref(), &refs, site.lock.skills.values().map(Locked::key).collect())
            .await?;

        let viewer = self.viewer()?;
        let chosen = choose::choose(&viewer, &site, &call, kept, &named)?;
        let mut jobs: Vec<_> = chosen
            .into_iter()
            .map(|(name, locked)| Job { report: report(&viewer, &name, &locked), locked })
            .collect();
        let answer = Answer { actor, yes: call.yes, named: &call.consents };
        let mut fetched = self.gather(&viewer, &site, &mut jobs, answer, upstream.as_ref()).await?;
        drop(viewer);

        let paused = call.pause && self.look_for_hidden(&mut jobs).await;
        let mut notes = Vec::new();
        if !paused {
            self.write_skills(actor, &mut site, &mut jobs, call.force).await?;
            notes = self.copies.take_back_revoked();
        }
        if call.mcp && !paused {
            let locked = || {
                site.lock.skills.values().flat_map(|it| it.agents.clone()).collect::<BTreeSet<_>>()
            };
            let agents = [call.agents.iter().copied().collect(), locked(), site.place.agents()]
                .into_iter()
                .find(|it| !it.is_empty());
            for agent in agents.unwrap_or_default() {
                let (file, changed) =
                    site.place.add_mcp(agent, &["mcp".into()]).map_err(Error::invalid)?;
                if changed {
                    self.ledger.note(Note::new(
                        actor.name(),
                        "mcp.installed",
                        file.display().to_string(),
                    ))?;
                }
                notes.push(format!(
                    "the MCP server {} in {}",
                    if changed { "is now" } else { "was already" },
                    file.display()
                ));
            }
        }
        drop(turn);
        self.refresh_global(actor, &mut fetched).await;
        notes.extend(fetched.into_iter().flat_map(|bundle| bundle.notes));
        Ok(Installation { skills: jobs.into_iter().map(|job| job.report).collect(), paused, notes })
    }

    /// Gets the content of every job, after one consent for all that is not here yet.
    /// Gives the bundles that it fetched.
    async fn gather(
        &self,
        viewer: &Viewer,
        site: &Site,
        jobs: &mut [Job],
        answer: Answer<'_>,
        upstream: Option<&Remote>,
    ) -> Result<Vec<Bundle>> {
        let (mut offers, mut consents, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
        for Job { locked, report } in jobs {
            match Listed::find(&viewer.view, &locked.key())? {
                None => report.problems.push(format!(
                    "this node has not heard of that release; befriend its publisher, {}, or use --node",
                    mesh::NodeId(locked.publisher)
                )),
                Some(Listed { revoked: Some(reason), .. }) => {
                    report.problems.push(format!("it was revoked: {reason}; run `bundlefabric install --update`, or uninstall it"));
                    report.notes = self.copies.take_back(&report.name, &site.folders(&report.name, locked)?)?;
                }
                Some(release) => {
                    let is_private = release.audience == Audience::Owner && !site.is_global();
                    report.notes.extend(is_private.then(|| "it is not published, so friends can't fetch it".into()));
                    match (!release.held).then(|| Consent::ask(viewer, &release, answer)).transpose()? {
                        Some(Ok(consent)) => {
                            consents.push(consent);
                            waiting.push(report);
                        }
                        Some(Err(offer)) => offers.push(offer),
                        None => {}
                    }
                }
            }
        }
        if upstream.is_none()
            && !(offers.is_empty()
                && consents.iter().all(|it| it.release().public_key == self.me()))
        {
            self.online().map_err(|error| {
                error
                    .hint("run `bundlefabric start`, or install from a team's node with --node URL")
            })?;
        }
        if !offers.is_empty() {
            return Err(needs_consent(offers));
        }
        let (results, mut fetched) = (self.obtain_all(&consents, upstream).await, Vec::new());
        let viewer = self.viewer()?;
        for ((report, consent), result) in waiting.into_iter().zip(&consents).zip(results) {
            match result {
                Ok(_) => fetched.push(viewer.describe(&consent.release().key())?),
                Err(error) => report.problems.push(error.in_full()),
            }
        }
        Ok(fetched)
    }
}
