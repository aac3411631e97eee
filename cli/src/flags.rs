//! Values that flags take.

use jiff::Timestamp;
use serde::de::{DeserializeOwned, IntoDeserializer, value::Error};

/// A variant as the API spells it, in either case, with `-` or `_`.
pub(crate) fn variant<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let read = |text: String| T::deserialize(text.replace('-', "_").into_deserializer());
    read(text.to_uppercase()).or_else(|_: Error| read(text.to_lowercase()))
}

/// A time with its offset, or the start of a day by UTC.
pub(crate) fn time(text: &str) -> Result<Timestamp, &'static str> {
    let day = || format!("{text}T00:00:00Z").parse();
    text.parse().or_else(|_| day()).map_err(|_| "write it as 2027-01-31 or 2027-01-31T14:00:00Z")
}
