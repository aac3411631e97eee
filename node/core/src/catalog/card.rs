//! What lists and rankings need of a release, so that they check no signature and parse no YAML.

use std::ops::Deref;

use jiff::{civil::Date, tz::TimeZone};
use protocol::{Audience, Cohort, Lifecycle, Openness, PublicKey, Release, VerifiedRelease};
use serde::{Deserialize, Serialize};

/// The most characters of a description that a list shows.
const DESCRIPTION: usize = 1_024;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Card {
    pub release: Release,
    pub description: String,
    pub domains: Vec<String>,
    pub last_verified: Option<Date>,
    #[serde(default)]
    pub status: Option<Lifecycle>,
    /// None on a card that was stored before this was read.
    #[serde(default)]
    pub open_to: Option<Openness>,
    /// Its platforms, languages and tools.
    pub stack: Vec<String>,
    /// The peer that it came from; none if the owner made or added it.
    pub via: Option<PublicKey>,
    /// Every audience that this digest was ever signed for, as it stood the first time.
    pub audiences: Vec<Cohort>,
}

impl Card {
    pub(crate) fn new(release: &VerifiedRelease, via: Option<PublicKey>) -> Self {
        let manifest = release.manifest();
        let description =
            if manifest.description.is_empty() { &manifest.name } else { &manifest.description };
        Self {
            release: Release::clone(release),
            description: description.chars().take(DESCRIPTION).collect(),
            domains: manifest.domains.clone(),
            last_verified: manifest.last_verified,
            status: manifest.status,
            open_to: Some(manifest.open_to),
            stack: [&manifest.platforms[..], &manifest.languages, &manifest.requires_tools]
                .concat(),
            via,
            audiences: vec![Cohort { audience: release.audience, epoch: release.epoch }],
        }
    }

    /// When its author last checked it, or else signed it.
    pub(crate) fn verified(&self) -> Date {
        self.last_verified.unwrap_or_else(|| TimeZone::UTC.to_datetime(self.issued_at).date())
    }

    /// The widest of its audiences; of two circles, the later.
    pub(crate) fn widest(&self) -> Audience {
        self.audiences.iter().fold(self.audience, |widest, it| {
            if it.audience > widest { it.audience } else { widest }
        })
    }

    /// Takes over the audiences of an earlier signing.
    pub(super) fn succeed(&mut self, earlier: Self) {
        let is_new = |it: &Cohort| earlier.audiences.iter().all(|old| old.audience != it.audience);
        self.audiences.retain(is_new);
        self.audiences.extend(earlier.audiences);
    }
}

impl Deref for Card {
    type Target = Release;

    fn deref(&self) -> &Release {
        &self.release
    }
}
