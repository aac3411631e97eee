//! Looking through a table whose keys are paths, such as `a/b/c`, without decoding its values.

use std::ops::Bound;

use super::{Order, RecordError, View, table::Definition};

/// The rows of a table under one prefix. Their keys are given and taken without it.
#[derive(Clone, Copy)]
pub struct Rows {
    pub(super) table: Definition,
    pub(super) prefix: &'static str,
}

impl Rows {
    /// Shows `visit` the rows `under` a path until it returns false: the rest of each key, starting
    /// at `from`, and its JSON.
    pub fn skim(
        &self,
        view: &impl View,
        under: &str,
        from: &str,
        mut visit: impl FnMut(&str, &[u8]) -> bool,
    ) -> Result<(), RecordError> {
        let shared = [self.prefix, under].concat().into_bytes();
        // No UTF-8 text has that last byte.
        let [start, end] = [from.as_bytes(), &[0xff]].map(|rest| [&shared, rest].concat());
        let span = (Bound::Included(&start[..]), Bound::Excluded(&end[..]));
        view.scan(self.table, span, Order::Rising, &mut |key, row| {
            Ok(visit(str::from_utf8(&key[shared.len()..]).unwrap_or_default(), row))
        })
    }

    /// The rest of the first key `under` a path, starting at `from`.
    pub fn first(
        &self,
        view: &impl View,
        under: &str,
        from: &str,
    ) -> Result<Option<String>, RecordError> {
        let mut first = None;
        self.skim(view, under, from, |key, _| {
            first = Some(key.into());
            false
        })?;
        Ok(first)
    }

    /// The distinct first parts of the keys. It reads one row for each.
    pub fn roots(&self, view: &impl View) -> Result<Vec<String>, RecordError> {
        let (mut roots, mut from) = (Vec::new(), String::new());
        while let Some(key) = self.first(view, "", &from)?
            && let Some((root, _)) = key.split_once('/')
        {
            // It is the character after `/`.
            from = format!("{root}0");
            roots.push(root.into());
        }
        Ok(roots)
    }
}
