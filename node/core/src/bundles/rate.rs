//! `rate`: the owner's opinion of a bundle.

use api::{bundles::Bundle, evaluate::Rate, events::EventKind};
use protocol::BundleKey;
use store::records::{Table, View};

use super::Among;
use crate::{Actor, Error, Node, Result, audit::Note, feed};

/// By bundle, so that it lasts over its releases.
const RATINGS: Table<str, u8> = Table::new("library.ratings");

impl Node {
    /// Rates a bundle, or takes its rating back.
    pub async fn rate(&self, actor: &Actor, Rate { reference, stars }: Rate) -> Result<Bundle> {
        let key = self.viewer()?.find(&reference, Among::All)?.prefer(|it| it.installed).key();
        let detail = format!("{}: {stars}", self.viewer()?.reference(&key.bundle));
        self.ledger.change(|change| {
            match stars {
                0 => RATINGS.remove(change, &key.bundle.to_string())?,
                1..=5 => RATINGS.put(change, &key.bundle.to_string(), &stars)?,
                _ => return Err(Error::invalid("a rating is from 1 to 5, or 0 for none")),
            }
            feed::record_bundle(change, EventKind::BundleChanged, &key.bundle)?;
            self.ledger.audit(change, Note::new(actor.name(), "bundle.rated", detail))
        })?;
        self.viewer()?.describe(&key)
    }
}

pub(super) fn rating(view: &impl View, bundle: &BundleKey) -> Result<Option<u8>> {
    Ok(RATINGS.get(view, &bundle.to_string())?)
}
