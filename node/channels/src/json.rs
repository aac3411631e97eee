//! Reads the few fields that matter from a service's JSON, whatever else it has.

use node::channels::Party;
use serde_json::Value;

pub(crate) trait Fields {
    /// Empty unless it is text.
    fn text(&self) -> &str;
    /// Text that is not empty, or a number.
    fn id(&self) -> Option<String>;
    fn items(&self) -> &[Value];
    /// An object with an `id`, and a name under that key.
    fn party(&self, name: &str) -> Option<Party>;
}

impl Fields for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn id(&self) -> Option<String> {
        match self {
            Self::String(text) if !text.is_empty() => Some(text.clone()),
            Self::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn party(&self, name: &str) -> Option<Party> {
        Some(Party { id: self["id"].id()?, name: self[name].text().into() })
    }
}
