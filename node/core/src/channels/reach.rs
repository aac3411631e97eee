//! The bundles that a channel sees.

use std::sync::Arc;

use api::Kind;

use super::{Address, Id, contacts::Standing};
use crate::{
    Error, Node, Result,
    bundles::{Among, Viewer},
    installs::Pins,
};

impl Node {
    /// The releases that answer at `at` now. A task fails once its asker is no longer paired.
    pub(crate) fn reach_of(&self, at: &Address) -> Result<Arc<Pins>> {
        let (settings, viewer) = (self.channel(&at.channel)?, self.viewer()?);
        if !Standing::of(&viewer.view, &settings, at)?.is_answered() {
            return Err(Error::new(Kind::Forbidden, format!("{} is no longer paired", at.who())));
        }
        Ok(self.installed(&viewer, settings.bundles(at))?.0.into())
    }

    /// The installed releases that `references` name, and why any of them names none. Nothing else
    /// counts, so no message leads to a fetch.
    pub(super) fn installed(
        &self,
        viewer: &Viewer,
        references: &[Id],
    ) -> Result<(Pins, Vec<Error>)> {
        let (mut pins, mut faults) = (Pins::new(), Vec::new());
        for reference in references {
            let found = match viewer.find_all(reference, Among::All) {
                // A friend who announces the same id must not silence the channel.
                Err(error) if error.kind() == Kind::Invalid => self
                    .viewer()?
                    .of_installed()?
                    .find_all(reference, Among::All)
                    .map_err(|_| error),
                found => found,
            };
            let releases = found.iter().flatten().map(|it| it.prefer(|it| it.installed));
            let usable = Vec::from_iter(releases.filter(|it| it.installed && it.revoked.is_none()));
            let is_missing = usable.is_empty();
            pins.extend(usable.into_iter().map(|it| (it.bundle(), it.key())));
            match found {
                Err(error) if error.kind() == Kind::Internal => return Err(error),
                Err(error) => faults.push(error),
                Ok(_) if is_missing => {
                    faults.push(Error::invalid(format!("{} is not installed", &**reference)))
                }
                Ok(_) => {}
            }
        }
        Ok((pins, faults))
    }
}
