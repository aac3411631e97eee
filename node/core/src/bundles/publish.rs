//! `publish`: sign for an audience, record, announce.

use std::{collections::HashSet, path::Path};

use api::{
    Kind,
    bundles::{Bundle, Publish, Reach},
};
use pipeline::Package;
use protocol::{Arrival, Audience, BundleKey, Content, Statement, Verified};

use super::{
    Among, Shelf, add::first_with_its_id, batch::Batch, reference::Target, stage::left_out,
    workflows,
};
use crate::{Actor, Error, Node, Result, audit::Note, catalog, library};

/// A publication that is recorded, and the statements of it that gossip may carry.
type Published = (Bundle, Vec<Statement>);

impl Node {
    /// Publishes one of the owner's bundles, or each bundle under a path.
    pub async fn publish(&self, actor: &Actor, call: Publish) -> Result<Vec<Bundle>> {
        let (mut batch, mut published) = (Batch::default(), Vec::new());
        let target = self.viewer()?.target(call.reference.as_deref(), call.path.as_deref());
        match target.ok_or_else(|| Error::new(Kind::Invalid, "name a `ref` or a `path`"))? {
            Target::Reference(reference) => {
                published.push(self.publish_stored(actor, reference, &call).await?)
            }
            Target::Path(path) => {
                let mut seen = HashSet::new();
                for path in self.bundles_at(path)? {
                    published.extend(batch.check(
                        path.display(),
                        self.publish_path(actor, &path, &call, &mut seen).await,
                    ));
                }
            }
        }

        let (bundles, gossip): (Vec<_>, Vec<_>) = published.into_iter().unzip();
        if bundles.iter().any(|bundle| bundle.audience > Audience::Owner) {
            let reach = self.announce(gossip.concat()).await;
            let told = |bundle: Bundle| Bundle {
                reach: (bundle.audience > Audience::Owner).then_some(reach),
                ..bundle
            };
            batch.done = bundles.into_iter().map(told).collect();
        } else {
            batch.done = bundles;
        }
        batch.finish()
    }

    /// Tells the friends who are connected. The others catch up when they next are.
    pub(super) async fn announce(&self, gossip: Vec<Statement>) -> Reach {
        let friends = self.trust.roster().friends().len();
        match self.mesh.get() {
            Some(mesh) => Reach { reached: mesh.announce(gossip).await.len(), friends },
            None => Reach { reached: 0, friends },
        }
    }

    async fn publish_stored(
        &self,
        actor: &Actor,
        reference: &str,
        call: &Publish,
    ) -> Result<Published> {
        let viewer = self.viewer()?;
        let release =
            viewer.find(reference, Among::Own)?.prefer(|it| it.installed).release(&viewer.view)?;
        self.release(actor, self.blobs.load(&release).await?.content(), None, call).await
    }

    async fn publish_path(
        &self,
        actor: &Actor,
        path: &Path,
        call: &Publish,
        seen: &mut HashSet<BundleKey>,
    ) -> Result<Published> {
        let package = self.open_package(path)?;
        if package.signed().is_some_and(|it| it.release().public_key != self.me()) {
            return Err(Error::new(
                Kind::Forbidden,
                "another publisher signed this bundle, so it is not signed again",
            )
            .hint("`bundlefabric add` installs it as theirs"));
        }
        first_with_its_id(seen, self.own(&package.content().manifest().id))?;
        self.release(actor, package.content(), Some(&package), call).await
    }

    /// Makes `content` the latest release of its id. Without a `package`, it is in the store already.
    async fn release(
        &self,
        actor: &Actor,
        content: &Content,
        package: Option<&Package>,
        call: &Publish,
    ) -> Result<Published> {
        let _signing = self.signing.lock().await;
        let shelf = self.viewer()?.shelf(&self.own(&content.manifest().id))?;
        let last = shelf.published().next();
        let wanted = call.to.or(last.map(|last| last.audience)).unwrap_or(Audience::Friends);
        let bundle = self.sign(content, &shelf, wanted)?;
        let release = bundle.release();
        check_version(content, &shelf)?;
        if let Some(package) = package {
            self.store(&bundle, package).await?;
        }
        workflows(&self.blobs, release).await?;

        let is_new = last
            .is_none_or(|last| (last.digest, last.audience) != (release.digest, release.audience));
        let public = release.audience == Audience::Public;
        if is_new {
            self.refuse_secrets(&bundle, &call.allow).await?;
        }
        let gossip = self.ledger.change(|change| {
            let mut gossip = Vec::new();
            if is_new {
                // The address goes first, so that whoever has heard of the release can fetch it.
                gossip.extend(self.refresh_address(change, public)?);
                gossip.extend(public.then(|| release.statement().clone()));
                catalog::admit(change, &Verified::Release(release.clone()), Arrival::Owner)??;
                let allowed = call
                    .allow
                    .iter()
                    .map(|it| format!("; finding {it} allowed"))
                    .collect::<String>();
                let detail =
                    format!("{} {} to {}{allowed}", release.id, release.version, release.audience);
                let note = Note::new(actor.name(), "bundle.published", detail);
                self.ledger
                    .audit(change, Note { artefacts: vec![release.key().to_string()], ..note })?;
            }
            if shelf.installed().is_none_or(|installed| installed.digest != release.digest) {
                library::install(change, &bundle, None)?;
            }
            Ok(gossip)
        })?;

        let wider = shelf.published().filter(|it| {
            it.digest != release.digest && it.audience > release.audience && it.revoked.is_none()
        });
        let notes = [
            (!is_new).then(|| "it was published like this already".into()),
            (release.audience < wanted).then(|| {
                format!("its manifest allows no wider audience than {}", release.audience)
            }),
            (self.mesh.get().is_none() && release.audience > Audience::Owner)
                .then(|| "nobody hears of it until you run `bundlefabric start`".into()),
        ];
        let notes = package.map(left_out).into_iter().flatten().chain(notes.into_iter().flatten());
        let notes = notes
            .chain(wider.map(|it| {
                format!("{} stays with {} until you revoke it", it.version, it.audience)
            }));
        Ok((Bundle { notes: notes.collect(), ..self.describe(&release.key())? }, gossip))
    }
}

/// A published version has one digest, and versions never go down.
fn check_version(content: &Content, shelf: &Shelf) -> Result<()> {
    let (manifest, digest) = (content.manifest(), content.digest());
    let Some(highest) = shelf.published().max_by_key(|it| &it.version) else { return Ok(()) };
    let fault = match manifest.version.cmp(&highest.version) {
        std::cmp::Ordering::Less => {
            format!("is lower than {}, which is published", highest.version)
        }
        std::cmp::Ordering::Equal if highest.digest != digest => {
            "is already published with other content".into()
        }
        _ => return Ok(()),
    };
    Err(Error::new(Kind::Conflict, format!("{} {} {fault}", manifest.id, manifest.version)).hint(
        format!("raise `version` in manifest.yaml, to {} or higher", highest.version.next_patch()),
    ))
}
