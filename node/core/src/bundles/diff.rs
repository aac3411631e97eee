//! `diff`: what changed between two releases.

use std::{collections::BTreeSet, time::Duration};

use api::{
    Kind,
    bundles::Change,
    contents::{Diff, Difference, FileDifference},
};
use protocol::{File, VerifiedRelease, layout};

use super::{Among, Listed, Viewer};
use crate::{Actor, Error, Node, Result, blocking};

impl Node {
    /// Compares two releases: their files if both are fetched, and else their manifests.
    pub async fn diff(&self, actor: &Actor, call: Diff) -> Result<Difference> {
        let _lease = self.blobs.lease().await;
        let viewer = self.viewer_in(actor, None)?;
        let (from, to) = pair(&viewer, &call)?;
        let (old, new) = (from.release(&viewer.view)?, to.release(&viewer.view)?);
        let mut difference = Difference {
            added: to.permissions.beyond(&from.permissions).into(),
            dropped: from.permissions.beyond(&to.permissions).into(),
            complete: [&from, &to]
                .iter()
                .all(|it| it.held || (it.public_key == self.me() && it.revoked.is_none())),
            from: viewer.pinned(&from)?,
            to: viewer.pinned(&to)?,
            files: Vec::new(),
            findings: Vec::new(),
        };
        if !difference.complete {
            let text = |release: &VerifiedRelease| {
                reader::decode(release.manifest().bytes()).unwrap_or_default().into_owned()
            };
            let patch = Some(patch(&text(&old), &text(&new)));
            difference.files.push(FileDifference {
                path: layout::MANIFEST.into(),
                change: Change::Updated,
                executable: None,
                patch,
            });
            return Ok(difference);
        }

        let (old, new) = (self.blobs.recall(&old).await?, self.blobs.recall(&new).await?);
        let (old, new) = (old.content(), new.content());
        let paths: BTreeSet<_> =
            old.files().iter().chain(new.files()).map(|file| file.path.as_str()).collect();
        for path in paths {
            let (before, after) = (old.file(path), new.file(path));
            if before != after {
                difference.files.push(self.compare(path, before, after).await?);
                difference.findings.extend(self.findings(after).await?);
            }
        }
        Ok(difference)
    }

    async fn compare(
        &self,
        path: &str,
        before: Option<&File>,
        after: Option<&File>,
    ) -> Result<FileDifference> {
        let text = async |file| match file {
            Some(file) => self.text_of(file).await,
            None => Ok(Some(String::new())),
        };
        let was_executable = before.is_some_and(|file| file.executable);
        Ok(FileDifference {
            path: path.into(),
            change: match (before, after) {
                (None, _) => Change::New,
                (_, None) => Change::Gone,
                _ => Change::Updated,
            },
            executable: after.map(|file| file.executable).filter(|now| *now != was_executable),
            patch: text(before).await?.zip(text(after).await?).map(|(old, new)| patch(&old, &new)),
        })
    }
}

/// The two releases that `call` means, the earlier first.
fn pair(viewer: &Viewer, Diff { reference, to }: &Diff) -> Result<(Listed, Listed)> {
    let found = viewer.find(reference, Among::All)?;
    let named = found.prefer(|it| it.installed);
    if let Some(to) = to {
        return Ok((named.clone(), viewer.find(to, Among::All)?.prefer(|it| it.installed).clone()));
    }
    let earlier = || found.shelf.releases.iter().filter(|it| it.sequence < named.sequence);
    match (
        found.shelf.update().filter(|_| named.installed),
        earlier().find(|it| it.held).or(earlier().next()),
    ) {
        (Some(update), _) => Ok((named.clone(), update.clone())),
        (None, Some(before)) => Ok((before.clone(), named.clone())),
        (None, None) => Err(Error::new(
            Kind::NotFound,
            format!("{} has no other release to compare with", viewer.title(named)),
        )),
    }
}

fn patch(old: &str, new: &str) -> String {
    // Past the timeout the patch is still right, only longer than it need be.
    blocking(|| {
        similar::TextDiff::configure()
            .timeout(Duration::from_secs(1))
            .diff_lines(old, new)
            .unified_diff()
            .to_string()
    })
}
