//! Each published release as a commit and a tag in the owner's git remote.

mod repository;

use std::path::Path;

use api::Kind;
use pipeline::Address;
use protocol::{Audience, Statement, VerifiedRelease, yaml::Words};
use serde::Deserialize;
use store::records::{Change, Table};

use self::repository::Repository;
use crate::{Error, Node, Result, catalog};

/// The releases that are still to be pushed, the oldest first.
const UNPUSHED: Table<str, Statement> = Table::new("history.unpushed");

/// `git` in the config.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GitSettings {
    remote: String,
    /// The circles, and `owner`, whose releases go there too.
    #[serde(default)]
    audiences: Words,
}

impl GitSettings {
    fn admits(&self, audience: Audience) -> bool {
        matches!(audience, Audience::Friends | Audience::Public)
            || self.audiences.0.iter().any(|it| it.parse().ok() == Some(audience))
    }

    /// Queues a release, in the commit that publishes it. If it may not go there, says so.
    pub(super) fn queue(
        &self,
        change: &Change,
        release: &VerifiedRelease,
    ) -> Result<Option<String>> {
        if !self.admits(release.audience) {
            let audience = release.audience;
            return Ok(Some(format!(
                "not pushed to git: `git.audiences` does not name {audience}"
            )));
        }
        UNPUSHED.put(change, &row(release), release.statement())?;
        Ok(None)
    }
}

impl Node {
    /// Pushes all that is queued, and says how that went. After a failure it all stays queued.
    pub(super) async fn push_releases(&self) -> Option<String> {
        self.push_queued().await.unwrap_or_else(|error| {
            let cause = self.ledger.secrets.redact(&error.in_full()).into_owned();
            Some(format!("not pushed to git, so the next publish tries again: {cause}"))
        })
    }

    async fn push_queued(&self) -> Result<Option<String>> {
        let Some(git) = self.home.config()?.git else { return Ok(None) };
        let _pushing = self.pushing.lock().await;
        let (mut queued, mut due) = (Vec::new(), Vec::new());
        {
            let view = self.ledger.read()?;
            for statement in UNPUSHED.all(&view)? {
                let release = VerifiedRelease::try_from(statement)?;
                queued.push(row(&release));
                // Either may have changed since it was queued.
                if git.admits(release.audience)
                    && catalog::revoked(&view, &release.key())?.is_none()
                {
                    due.push(release);
                }
            }
        }
        if queued.is_empty() {
            return Ok(None);
        }
        let tags = if due.is_empty() { Vec::new() } else { self.push(&git.remote, &due).await? };
        self.ledger
            .change(|change| queued.iter().try_for_each(|it| Ok(UNPUSHED.remove(change, it)?)))?;
        Ok(match &tags[..] {
            [] => None,
            [tag] => Some(format!("pushed to {} as {tag}", git.remote)),
            tags => Some(format!("pushed {} releases to {}", tags.len(), git.remote)),
        })
    }

    /// Gives the tags that it made.
    async fn push(&self, remote: &str, releases: &[VerifiedRelease]) -> Result<Vec<String>> {
        let remote = match Path::new(remote) {
            url if pipeline::without_credentials(url) != url => {
                return Err(Error::new(
                    Kind::Invalid,
                    "`git.remote` has a password or token in it",
                )
                .hint("take it out of config.yaml, and give it to a git credential helper"));
            }
            url if Address::of(url) != Address::Path || remote.contains(':') => url.into(),
            _ => self.home.locate(remote),
        };
        let _progress = self.activities.begin("pushing to git".into(), 0);
        let mut repository = Repository::clone_of(&remote, &self.home.tmp()).await?;
        for release in releases {
            let _lease = self.blobs.lease().await;
            repository.commit(&self.blobs.load(release).await?, &self.blobs).await?;
        }
        repository.push().await
    }
}

fn row(release: &VerifiedRelease) -> String {
    format!("{:020}/{}", release.sequence, release.id)
}
