//! Typed tables. Keys sort as bytes; values are JSON.

use std::{
    borrow::Cow,
    marker::PhantomData,
    ops::Bound,
    sync::{Arc, Mutex, PoisonError},
};

use redb::{ReadableTable, TableDefinition, TableError, TableHandle};
use serde::{Serialize, de::DeserializeOwned};

use super::{RecordError, Rows, database};

/// The rows that [`Table::in_batches`] has in memory at once.
const BATCH: u64 = 4_096;

/// A consistent view of the records.
pub struct Snapshot {
    pub(crate) transaction: redb::ReadTransaction,
    /// By name. Finding a table costs as much as finding a row in it.
    opened: Mutex<Vec<(String, Option<Opened>)>>,
}

type Opened = Arc<redb::ReadOnlyTable<&'static [u8], &'static [u8]>>;

/// A write that is under way. It sees its own edits.
pub struct Change(pub(crate) redb::WriteTransaction);

pub(super) type Definition = TableDefinition<'static, &'static [u8], &'static [u8]>;
type Span<'a> = (Bound<&'a [u8]>, Bound<&'a [u8]>);
type Keys<'a> = &'a [Cow<'a, [u8]>];
type Visit<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Result<bool, RecordError>;

/// The direction of a scan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Rising,
    Falling,
}

/// A [`Snapshot`] or a [`Change`].
pub trait View {
    /// Shows `visit` the rows in `span` until it returns false.
    #[doc(hidden)]
    fn scan(
        &self,
        table: Definition,
        span: Span,
        order: Order,
        visit: Visit,
    ) -> Result<(), RecordError>;

    /// Shows `visit` the row at each of `keys` that has one.
    #[doc(hidden)]
    fn pick(&self, table: Definition, keys: Keys, visit: Visit) -> Result<(), RecordError>;
}

impl Snapshot {
    pub(super) fn new(transaction: redb::ReadTransaction) -> Self {
        Self { transaction, opened: Mutex::default() }
    }

    /// None if nothing was ever put in it.
    fn open(&self, table: Definition) -> Result<Option<Opened>, RecordError> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = opened.iter().find(|(name, _)| name == table.name()) {
            return Ok(known.clone());
        }
        let found = match self.transaction.open_table(table) {
            Err(TableError::TableDoesNotExist(_)) => None,
            found => Some(Arc::new(found.map_err(database)?)),
        };
        opened.push((table.name().into(), found.clone()));
        Ok(found)
    }
}

impl View for Snapshot {
    fn scan(
        &self,
        table: Definition,
        span: Span,
        order: Order,
        visit: Visit,
    ) -> Result<(), RecordError> {
        self.open(table)?.map_or(Ok(()), |table| scan(&*table, span, order, visit))
    }

    fn pick(&self, table: Definition, keys: Keys, visit: Visit) -> Result<(), RecordError> {
        self.open(table)?.map_or(Ok(()), |table| pick(&*table, keys, visit))
    }
}

impl View for Change {
    fn scan(
        &self,
        table: Definition,
        span: Span,
        order: Order,
        visit: Visit,
    ) -> Result<(), RecordError> {
        scan(&self.0.open_table(table).map_err(database)?, span, order, visit)
    }

    fn pick(&self, table: Definition, keys: Keys, visit: Visit) -> Result<(), RecordError> {
        pick(&self.0.open_table(table).map_err(database)?, keys, visit)
    }
}

fn pick(
    table: &impl ReadableTable<&'static [u8], &'static [u8]>,
    keys: Keys,
    visit: Visit,
) -> Result<(), RecordError> {
    for key in keys {
        if let Some(value) = table.get(&**key).map_err(database)? {
            visit(key, value.value())?;
        }
    }
    Ok(())
}

fn scan(
    table: &impl ReadableTable<&'static [u8], &'static [u8]>,
    span: Span,
    order: Order,
    visit: Visit,
) -> Result<(), RecordError> {
    let mut rows = table.range::<&[u8]>(span).map_err(database)?;
    while let Some(row) = if order == Order::Rising { rows.next() } else { rows.next_back() } {
        let (key, value) = row.map_err(database)?;
        if !visit(key.value(), value.value())? {
            break;
        }
    }
    Ok(())
}

/// What a table can be keyed by: text, or numbers in their order.
pub trait Key {
    /// The bytes that the row sorts by.
    fn bytes(&self) -> Cow<'_, [u8]>;
}

impl Key for str {
    fn bytes(&self) -> Cow<'_, [u8]> {
        self.as_bytes().into()
    }
}

impl Key for u64 {
    fn bytes(&self) -> Cow<'_, [u8]> {
        self.to_be_bytes().to_vec().into()
    }
}

/// A named table from `K` to `V`. Each subject declares its own, as constants.
pub struct Table<K: ?Sized, V>(Definition, PhantomData<fn(&K) -> V>);

impl<K: Key + ?Sized, V: Serialize + DeserializeOwned> Table<K, V> {
    /// The table of that name. It exists once something is put in it.
    pub const fn new(name: &'static str) -> Self {
        Self(TableDefinition::new(name), PhantomData)
    }

    /// The value at `key`.
    pub fn get(&self, view: &impl View, key: &K) -> Result<Option<V>, RecordError> {
        Ok(self.at(view, &[key.bytes()])?.pop())
    }

    /// Whether there is a row at `key`. It does not decode the value.
    pub fn has(&self, view: &impl View, key: &K) -> Result<bool, RecordError> {
        let mut found = false;
        view.pick(self.0, &[key.bytes()], &mut |_, _| {
            found = true;
            Ok(true)
        })?;
        Ok(found)
    }

    /// Sets the value at `key`.
    pub fn put(&self, change: &Change, key: &K, value: &V) -> Result<(), RecordError> {
        let mut table = change.0.open_table(self.0).map_err(database)?;
        table.insert(&*key.bytes(), &*serde_json::to_vec(value)?).map(drop).map_err(database)
    }

    /// Removes the row at `key`, if there is one.
    pub fn remove(&self, change: &Change, key: &K) -> Result<(), RecordError> {
        let mut table = change.0.open_table(self.0).map_err(database)?;
        table.remove(&*key.bytes()).map(drop).map_err(database)
    }

    /// Every value, in the order of the keys.
    pub fn all(&self, view: &impl View) -> Result<Vec<V>, RecordError> {
        self.values(view, (Bound::Unbounded, Bound::Unbounded), Order::Rising, usize::MAX)
    }

    fn at(&self, view: &impl View, keys: Keys) -> Result<Vec<V>, RecordError> {
        let mut values = Vec::with_capacity(keys.len());
        view.pick(self.0, keys, &mut |_, value| {
            values.push(decode(value)?);
            Ok(true)
        })?;
        Ok(values)
    }

    fn values(
        &self,
        view: &impl View,
        span: Span,
        order: Order,
        limit: usize,
    ) -> Result<Vec<V>, RecordError> {
        let mut values = Vec::new();
        view.scan(self.0, span, order, &mut |_, value| {
            values.push(decode(value)?);
            Ok(values.len() < limit)
        })?;
        Ok(values)
    }
}

impl<V: Serialize + DeserializeOwned> Table<str, V> {
    /// The values whose keys start with `prefix`.
    pub fn under(&self, view: &impl View, prefix: &str) -> Result<Vec<V>, RecordError> {
        self.some_under(view, prefix, Order::Rising, usize::MAX)
    }

    /// The first `limit` of those, in `order`.
    pub fn some_under(
        &self,
        view: &impl View,
        prefix: &str,
        order: Order,
        limit: usize,
    ) -> Result<Vec<V>, RecordError> {
        // No UTF-8 text has this byte, so it sorts after every key with the prefix.
        let end = [prefix.as_bytes(), &[0xff]].concat();
        self.values(view, (Bound::Included(prefix.as_bytes()), Bound::Excluded(&end)), order, limit)
    }

    /// The rows whose keys start with `prefix`, to look through without decoding them.
    pub const fn rows(&self, prefix: &'static str) -> Rows {
        Rows { table: self.0, prefix }
    }

    /// The keys that pass `test`. It reads no values, so it is quick on a large table.
    pub fn keys(
        &self,
        view: &impl View,
        test: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>, RecordError> {
        let mut keys = Vec::new();
        view.scan(self.0, (Bound::Unbounded, Bound::Unbounded), Order::Rising, &mut |key, _| {
            keys.extend(str::from_utf8(key).ok().filter(|key| test(key)).map(String::from));
            Ok(true)
        })?;
        Ok(keys)
    }
}

impl<V: Serialize + DeserializeOwned> Table<u64, V> {
    /// The highest key, or 0 in an empty table.
    pub fn last(&self, view: &impl View) -> Result<u64, RecordError> {
        let mut last = 0;
        view.scan(self.0, (Bound::Unbounded, Bound::Unbounded), Order::Falling, &mut |key, _| {
            last = number(key);
            Ok(false)
        })?;
        Ok(last)
    }

    /// Puts `value` after the last row, and returns its key.
    pub fn append(&self, change: &Change, value: &V) -> Result<u64, RecordError> {
        let key = self.last(change)? + 1;
        self.put(change, &key, value).map(|()| key)
    }

    /// Shows `visit` the rows beyond `start`, in `order`, until it returns false.
    pub fn walk(
        &self,
        view: &impl View,
        start: u64,
        order: Order,
        mut visit: impl FnMut(u64, V) -> bool,
    ) -> Result<(), RecordError> {
        let start = start.bytes();
        let span = match order {
            Order::Rising => (Bound::Excluded(&*start), Bound::Unbounded),
            Order::Falling => (Bound::Unbounded, Bound::Excluded(&*start)),
        };
        view.scan(self.0, span, order, &mut |key, value| Ok(visit(number(key), decode(value)?)))
    }

    /// The values at `keys`, in that order. A key that has none is left out.
    pub fn each(&self, view: &impl View, keys: &[u64]) -> Result<Vec<V>, RecordError> {
        self.at(view, &Vec::from_iter(keys.iter().map(Key::bytes)))
    }

    /// Shows `visit` every value, some thousands at a time. It may write to any table meanwhile.
    pub fn in_batches<E: From<RecordError>>(
        &self,
        view: &impl View,
        mut visit: impl FnMut(&[V]) -> Result<(), E>,
    ) -> Result<(), E> {
        (0..=self.last(view)?)
            .step_by(BATCH as usize)
            .try_for_each(|first| visit(&self.each(view, &Vec::from_iter(first..first + BATCH))?))
    }
}

/// Checking the whole row for UTF-8 at once is quicker than checking each string in it.
fn decode<V: DeserializeOwned>(row: &[u8]) -> serde_json::Result<V> {
    str::from_utf8(row).map_or_else(|_| serde_json::from_slice(row), serde_json::from_str)
}

fn number(key: &[u8]) -> u64 {
    key.try_into().map_or(0, u64::from_be_bytes)
}
