//! Edits Codex's config, which is TOML.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, TomlError, Value};

use super::SERVER;
use crate::settings::Fault;

const SERVERS: &str = "mcp_servers";

pub(super) fn add(text: &str, args: &[String]) -> Result<Option<String>, Fault> {
    let mut document = parse(text)?;
    let entry = table(table(document.as_table_mut(), SERVERS)?, SERVER)?;
    if entry.contains_key("url") {
        return Err(Fault::Remote);
    }
    let same_command = entry.get("command").and_then(Item::as_str) == Some(SERVER);
    let same_args = entry.get("args").and_then(Item::as_array).is_some_and(|old| {
        old.iter().map(Value::as_str).eq(args.iter().map(|arg| Some(arg.as_str())))
    });
    if !same_command {
        set(entry, "command", SERVER.into());
    }
    if !same_args {
        set(entry, "args", Array::from_iter(args).into());
    }
    Ok((!same_command || !same_args).then(|| render(&document, text)))
}

pub(super) fn remove(text: &str) -> Result<Option<String>, Fault> {
    let mut document = parse(text)?;
    let servers = document.get_mut(SERVERS).and_then(Item::as_table_like_mut);
    Ok(servers.and_then(|servers| servers.remove(SERVER)).map(|_| render(&document, text)))
}

fn parse(text: &str) -> Result<DocumentMut, Fault> {
    text.parse().map_err(|error: TomlError| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|byte| *byte == b'\n').count();
        Fault::Invalid { line, cause: error.message().into() }
    })
}

/// The editor writes LF, whatever the file had.
fn render(document: &DocumentMut, old: &str) -> String {
    let new = document.to_string();
    if old.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new }
}

fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, Fault> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).ok_or_else(|| Fault::shape_of(key))
}

/// Sets a value, and keeps the comments around the old one.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    if let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) {
        *value.decor_mut() = old.decor().clone();
        *old = value;
    } else {
        table.insert(key, value.into());
    }
}
