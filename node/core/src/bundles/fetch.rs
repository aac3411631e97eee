//! `fetch`: consent, transfer, verify, install.

use api::{
    Kind,
    bundles::{Bundle, Fetch},
};
use mesh::DownloadError;
use protocol::VerifiedBundle;

use super::{Among, Consent, Listed, Viewer, batch::Batch};
use crate::{Actor, Error, Node, Result, library};

impl Node {
    /// Installs announced bundles. Nothing is transferred until each of them has consent.
    pub async fn fetch(&self, actor: &Actor, call: Fetch) -> Result<Vec<Bundle>> {
        if call.refs.is_empty() && !call.updates {
            return Err(Error::new(Kind::Invalid, "name a bundle, or ask for updates"));
        }
        if call.updates
            || wanted(&self.viewer()?, &call).is_err_and(|error| error.kind() == Kind::NotFound)
        {
            self.catch_up().await;
        }
        let viewer = self.viewer()?;
        let (mut batch, mut consents) = (Batch::default(), Vec::new());
        for listed in wanted(&viewer, &call)? {
            if !listed.installed && listed.public_key != self.me() {
                self.online()?;
            }
            let release = listed.release(&viewer.view)?;
            match Consent::ask(&viewer, (&listed, release), actor, call.yes, &call.consents)? {
                Ok(consent) => consents.push(consent),
                Err(offer) => batch.offers.push(offer),
            }
        }
        if batch.offers.is_empty() {
            for consent in consents {
                let fetched = batch.check(consent.title(), self.fetch_one(&consent).await);
                batch.done.extend(fetched);
            }
        }
        batch.finish()
    }

    pub(crate) async fn fetch_one(&self, consent: &Consent) -> Result<Bundle> {
        let release = consent.release();
        let installed = library::installed(&self.ledger.read()?, &release.bundle())?;
        if installed.is_some_and(|it| it.digest == release.digest)
            && self.blobs.load(release).await.is_ok()
        {
            return Ok(Bundle {
                notes: vec!["it was installed already".into()],
                ..self.describe(&release.key())?
            });
        }
        let bundle = if release.public_key == self.me() {
            self.blobs.load(release).await?
        } else {
            self.download(consent).await?
        };
        self.ledger.change(|change| self.install(change, &bundle, consent))?;
        self.describe(&release.key())
    }

    async fn download(&self, consent: &Consent) -> Result<VerifiedBundle> {
        let release = consent.release();
        let addresses = self.addresses_of(&self.ledger.read()?, release.public_key)?;
        let progress = self.activities.begin(format!("fetching {}", consent.title()), release.size);
        let bundle = self.online()?.download(release, addresses, |done| progress.set(done)).await;
        bundle.map_err(|error| explain(&error).about(format!("can't fetch {}", consent.title())))
    }

    /// Hears what connected friends have to say. One that does not answer is no reason to fail.
    async fn catch_up(&self) {
        if let Some(mesh) = self.mesh.get() {
            futures::future::join_all(mesh.connected().into_iter().map(|friend| mesh.sync(friend)))
                .await;
        }
    }
}

/// The releases that `call` asks for, one of each bundle.
fn wanted(viewer: &Viewer, call: &Fetch) -> Result<Vec<Listed>> {
    let mut wanted = Vec::new();
    for reference in &call.refs {
        wanted.push(
            viewer
                .unrevoked(viewer.find(reference, Among::Others)?.prefer(|it| !it.draft))?
                .clone(),
        );
    }
    if call.updates {
        for installed in
            library::all(&viewer.view)?.iter().filter(|it| it.bundle.publisher != viewer.me)
        {
            wanted.extend(
                viewer
                    .shelf(&installed.bundle)?
                    .update()
                    .filter(|it| viewer.is_within_reach(it))
                    .cloned(),
            );
        }
    }
    let mut seen = std::collections::HashSet::new();
    wanted.retain(|release| seen.insert(release.bundle()));
    Ok(wanted)
}

fn explain(error: &DownloadError) -> Error {
    match error {
        DownloadError::Refused => Error::new(Kind::Forbidden, error)
            .hint("it may have been revoked, or you may no longer be in its audience"),
        DownloadError::BadContent(_) => {
            Error::new(Kind::Conflict, error).hint("nothing was installed; tell the publisher")
        }
        DownloadError::Store(_) => Error::new(Kind::Internal, error),
        _ => Error::new(Kind::Unavailable, error)
            .hint("only its publisher serves it; try again when their node runs"),
    }
}
