//! Versions: kept as typed, ordered as semantic versions.

use std::{cmp::Ordering, fmt, str::FromStr};

/// A version such as `1.10`, `v2` or `1.0.0-rc.1`. `1.0` and `1.0.0` are the same version.
#[derive(Debug, Clone)]
pub struct Version {
    text: String,
    /// Without trailing zeros.
    numbers: Vec<u64>,
    stage: Stage,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Preview(Vec<Label>),
    Final,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Number(u64),
    Word(String),
}

/// Text that is not a [`Version`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a version: use numbers and dots, as in 1.2.0")]
pub struct BadVersion(String);

impl Version {
    /// The next patch version: `1.2` gives `1.2.1`, and `1.3.0-rc.1` gives `1.3.0`.
    pub fn next_patch(&self) -> Self {
        let mut numbers = self.numbers.clone();
        numbers.resize(numbers.len().max(3), 0);
        if let (Stage::Final, Some(last)) = (&self.stage, numbers.last_mut()) {
            *last = last.saturating_add(1);
        }
        let text = numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".");
        Self::new(text, numbers, Stage::Final)
    }

    fn new(text: String, mut numbers: Vec<u64>, stage: Stage) -> Self {
        while numbers.pop_if(|number| *number == 0).is_some() {}
        Self { text, numbers, stage }
    }
}

impl Default for Version {
    fn default() -> Self {
        Self::new("0.1.0".into(), vec![0, 1], Stage::Final)
    }
}

impl FromStr for Version {
    type Err = BadVersion;

    fn from_str(text: &str) -> Result<Self, BadVersion> {
        let bad = || BadVersion(text.into());
        let allowed = |c: char| c.is_ascii_alphanumeric() || ".-+".contains(c);
        if text.len() > 64 || !text.chars().all(allowed) {
            return Err(bad());
        }
        let bare = text.strip_prefix(['v', 'V']).unwrap_or(text);
        let bare = bare.split_once('+').map_or(bare, |(version, _build)| version);
        let label =
            |part: &str| part.parse().map_or_else(|_| Label::Word(part.into()), Label::Number);
        let (numbers, stage) = match bare.split_once('-') {
            Some((numbers, labels)) => {
                (numbers, Stage::Preview(labels.split('.').map(label).collect()))
            }
            None => (bare, Stage::Final),
        };
        let numbers = numbers.split('.').map(str::parse).collect::<Result<_, _>>();
        Ok(Self::new(text.into(), numbers.map_err(|_| bad())?, stage))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        (&self.numbers, &self.stage).cmp(&(&other.numbers, &other.stage))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

serde_as_text!(Version);

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn versions_order_by_number_and_previews_come_first() {
        let rising = ["0.9", "1.0.0-rc.2", "1.0.0-rc.10", "v1", "1.0.1", "1.9", "1.10"];
        assert!(rising.map(version).is_sorted_by(|a, b| a < b));
        assert_eq!(version("1.0"), version("1.0.0+build"));
    }

    #[test]
    fn the_next_patch_is_higher() {
        for (from, to) in [("1.2", "1.2.1"), ("0.1.9", "0.1.10"), ("1.3.0-rc.1", "1.3.0")] {
            assert_eq!(version(from).next_patch().to_string(), to);
        }
    }

    #[test]
    fn words_are_not_versions() {
        for bad in ["", "latest", "1..2", "1.x", "1 0"] {
            assert!(bad.parse::<Version>().is_err(), "{bad:?}");
        }
    }
}
