//! Settings in JSON, as a tree that keeps their comments and layout.

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde_json::Value;

use super::Fault;

/// What an agent accepts in a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    Strict,
    Commented,
    /// Trailing commas as well.
    Loose,
}

pub(crate) fn parse(text: &str, syntax: Syntax) -> Result<CstRootNode, Fault> {
    let options = ParseOptions {
        allow_comments: syntax != Syntax::Strict,
        allow_trailing_commas: syntax == Syntax::Loose,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    CstRootNode::parse(text, &options).map_err(|error| Fault::Invalid {
        line: error.line_display(),
        cause: error.kind().to_string(),
    })
}

pub(crate) fn top(root: &CstRootNode) -> Result<CstObject, Fault> {
    root.object_value_or_create()
        .ok_or_else(|| Fault::Shape("the top level is not a table of settings".into()))
}

pub(crate) fn object(parent: &CstObject, key: &str) -> Result<CstObject, Fault> {
    parent.object_value_or_create(key).ok_or_else(|| Fault::shape_of(key))
}

/// A value, as the editor takes it.
pub(crate) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
