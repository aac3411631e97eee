//! Writes the manifest of a built bundle.

use jiff::civil::Date;
use protocol::{BundleId, Version};
use serde::Serialize;

use crate::describe::Description;

#[derive(Serialize)]
struct Manifest<'a> {
    id: &'a BundleId,
    version: &'a Version,
    description: &'a str,
    capabilities: &'a [String],
    keywords: &'a [String],
    temporal: Temporal,
}

#[derive(Serialize)]
struct Temporal {
    last_verified: Date,
}

pub(super) fn write(
    id: &BundleId,
    version: &Version,
    Description { description, capabilities, keywords }: &Description,
    today: Date,
) -> Result<String, serde_saphyr::ser::Error> {
    let temporal = Temporal { last_verified: today };
    let manifest = Manifest { id, version, description, capabilities, keywords, temporal };
    serde_saphyr::to_string(&manifest)
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use proptest::{prelude::*, test_runner::RngSeed};
    use protocol::ManifestFile;

    use super::*;

    fn written(description: &str, words: &[String]) -> String {
        let description = Description {
            description: description.into(),
            capabilities: words.into(),
            keywords: words.into(),
        };
        let (id, version) = ("2048".parse().unwrap(), "1.10".parse().unwrap());
        write(&id, &version, &description, date(2026, 3, 16)).unwrap()
    }

    #[test]
    fn text_that_looks_like_another_type_is_quoted() {
        let words = ["no", "007", "plain words"].map(String::from);
        let expected = r#"id: "2048"
version: "1.10"
description: "Use when: it fails"
capabilities:
- "no"
- "007"
- plain words
keywords:
- "no"
- "007"
- plain words
temporal:
  last_verified: "2026-03-16"
"#;
        assert_eq!(written("Use when: it fails", &words), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_reads_back_as_it_was(
            description in "[ -~é語\n\t\u{1b}\u{85}\u{2028}\u{feff}]{0,200}",
            words in prop::collection::vec("[ -~é\u{2028}]{1,6}|[a-z :#]{70,120}", 0..4),
        ) {
            let read = ManifestFile::parse(written(&description, &words).as_bytes()).unwrap();
            prop_assert_eq!(&read.description, description.trim());
            prop_assert_eq!((&read.capabilities, &read.keywords), (&words, &words));
        }
    }
}
