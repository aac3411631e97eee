//! Finds and redacts secrets in text.
//!
//! A [`Scanner`] knows this node's own secrets by value, and everyone's by shape. A finding stops
//! `publish`, so the rules pass over the placeholders and examples that documentation is full of.

mod plausible;
mod prefilter;
mod readable;
mod rules;
mod scanner;

pub use readable::readable;
pub use scanner::{Scanner, Secret};
