//! What projects pin. Every search in a project needs it, and a large lockfile is slow to parse.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, Mutex},
};

use install::Lock;
use protocol::{BundleKey, ReleaseKey};

use crate::{Error, Result, home, lock};

/// How many lockfiles are remembered.
const KEPT: usize = 8;

/// The locked release of each of a project's bundles.
pub(crate) type Pins = BTreeMap<BundleKey, ReleaseKey>;

/// The lockfiles that were read last, by their bytes.
#[derive(Default)]
pub(crate) struct Projects(Mutex<Vec<(Vec<u8>, Arc<Pins>)>>);

impl Projects {
    pub(crate) fn pins(&self, project: &Path) -> Result<Arc<Pins>> {
        let missing = || Error::invalid(format!("{} has no {}", project.display(), Lock::FILE));
        if !project.is_dir() {
            return Err(missing());
        }
        let read = || home::read(&project.join(Lock::FILE))?.ok_or_else(missing);
        let bytes = read()?;
        if let Some((_, pins)) = lock(&self.0).iter().find(|(known, _)| *known == bytes) {
            return Ok(pins.clone());
        }
        let locked = super::load(project)?.ok_or_else(missing)?;
        let pins = Arc::new(
            locked.skills.values().map(|it| (it.key().bundle, it.key())).collect::<Pins>(),
        );
        // If it was saved in between, these pins may not be those of these bytes.
        if read()? == bytes {
            let mut recent = lock(&self.0);
            recent.insert(0, (bytes, pins.clone()));
            recent.truncate(KEPT);
        }
        Ok(pins)
    }
}
