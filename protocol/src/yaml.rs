//! Reads the YAML that people write, within [`Limits`].

mod prose;

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, SeqAccess, value::SeqAccessDeserializer},
};

pub use self::prose::{Prose, quote_prose};
use crate::{LimitExceeded, Limits};

/// Why a YAML file can't be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum YamlError {
    #[error("{0}")]
    Invalid(String),
    #[error("it is not UTF-8 text; save it as UTF-8")]
    NotText,
    #[error(transparent)]
    Limit(#[from] LimitExceeded),
}

/// Reads one of a bundle's own YAML files, which may be as large as a manifest.
pub fn from_bundle<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, YamlError> {
    Limits::MANIFEST.check(bytes.len())?;
    from_slice(bytes)
}

/// Reads a YAML document. Errors name the line, and quote none of it: it may hold a secret.
pub fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, YamlError> {
    from_str(&decode(bytes)?)
}

/// Reads a manifest, whose `name` and `description` may be [`Prose`].
pub(crate) fn from_manifest<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, YamlError> {
    Limits::MANIFEST.check(bytes.len())?;
    let text = decode(bytes)?;
    from_str(&text).or_else(|_| from_str(&quote_prose(&text, Prose::Manifest)))
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, YamlError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed { Err(YamlError::NotText) } else { Ok(text) }
}

fn from_str<T: DeserializeOwned>(text: &str) -> Result<T, YamlError> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: Limits::YAML_DEPTH.max() as usize },
        alias_limits: serde_saphyr::alias_limits! {
            max_total_replayed_events: Limits::YAML_ALIASES.max() as usize,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        YamlError::Invalid(error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
    })
}

/// A list of words as people type it: `[a, b]`, `a, b`, one word, or nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Words(pub Vec<String>);

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordsVisitor).map(Self)
    }
}

struct WordsVisitor;

impl<'de> de::Visitor<'de> for WordsVisitor {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of words")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(text.split(',').map(str::trim).filter(|word| !word.is_empty()).map(Into::into).collect())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        let words = Vec::<Option<String>>::deserialize(SeqAccessDeserializer::new(items))?;
        Ok(words.into_iter().flatten().collect())
    }
}
