//! Reading, writing and editing files in the task's folders.

use std::io;

use async_trait::async_trait;
use models::chat;
use schemars::JsonSchema;
use secrets::Scanner;
use serde::Deserialize;
use serde_json::Value;

use super::{Effect, Place, Tool, offer, parse};
use crate::Workspace;

pub(super) const READ: &str = "read_file";
pub(super) const WRITE: &str = "write_file";
pub(super) const EDIT: &str = "edit_file";

const LARGEST_FILE: u64 = 16 << 20;
/// Less than a model is shown of one result, so that a page has no hole.
const PAGE: usize = 20_000;

pub(super) struct ReadFile<'a>(pub &'a Workspace, pub &'a Scanner);

/// Reads a text file, a page at a time, or lists a folder.
#[derive(Deserialize, JsonSchema)]
struct Reading {
    /// Such as $DIR/notes.txt.
    path: String,
    /// The line to start at, counted from 1.
    #[serde(default)]
    line: usize,
}

#[async_trait]
impl Tool for ReadFile<'_> {
    fn offer(&self) -> chat::Tool {
        offer::<Reading>(READ)
    }

    fn effect(&self, arguments: &Value) -> Result<Effect, String> {
        Ok(Effect::Reads(Place::of(self.0, &parse::<Reading>(arguments)?.path)?.path()))
    }

    async fn call(&self, arguments: &Value) -> Result<String, String> {
        let (Reading { path, line }, secrets) = (parse(arguments)?, self.1.clone());
        on_disk(Place::of(self.0, &path)?, move |place| {
            let text = match place.list()? {
                Some(names) => names.join("\n"),
                None => place.read(LARGEST_FILE)?,
            };
            // The whole of it, since a page may start in the middle of a key.
            Ok(page(&secrets.redact_keeping_lines(&text), line.max(1)))
        })
        .await
    }
}

/// A line that is longer than a page counts as several.
fn page(text: &str, first: usize) -> String {
    let mut rest = text;
    let mut lines = (1..)
        .zip(std::iter::from_fn(|| {
            let line = rest[..rest.floor_char_boundary(PAGE)].split_inclusive('\n').next()?;
            rest = &rest[line.len()..];
            Some(line)
        }))
        .skip(first - 1);
    let mut page = String::new();
    while let Some((number, line)) = lines.next() {
        if page.len() + line.len() > PAGE {
            return format!("{page}[it goes on at line {number} of {}]", number + lines.count());
        }
        page += line;
    }
    page
}

pub(super) struct WriteFile<'a>(pub &'a Workspace);

/// Writes a new text file. To change one that is there, prefer `edit_file`.
#[derive(Deserialize, JsonSchema)]
struct Writing {
    /// Such as $DIR/notes.txt.
    path: String,
    content: String,
}

#[async_trait]
impl Tool for WriteFile<'_> {
    fn offer(&self) -> chat::Tool {
        offer::<Writing>(WRITE)
    }

    fn effect(&self, arguments: &Value) -> Result<Effect, String> {
        let place = Place::of(self.0, &parse::<Writing>(arguments)?.path)?.writable()?;
        Ok(Effect::Writes { path: place.path(), replaces: true })
    }

    async fn call(&self, arguments: &Value) -> Result<String, String> {
        let Writing { path, content } = parse(arguments)?;
        on_disk(Place::of(self.0, &path)?.writable()?, move |place| {
            place.write(&content).map(|()| format!("wrote {path}, {} bytes", content.len()))
        })
        .await
    }
}

pub(super) struct EditFile<'a>(pub &'a Workspace);

/// Replaces one piece of a text file.
#[derive(Deserialize, JsonSchema)]
struct Editing {
    /// Such as $DIR/notes.txt.
    path: String,
    /// Text that stands in the file exactly once.
    old: String,
    new: String,
}

#[async_trait]
impl Tool for EditFile<'_> {
    fn offer(&self) -> chat::Tool {
        offer::<Editing>(EDIT)
    }

    fn effect(&self, arguments: &Value) -> Result<Effect, String> {
        let Editing { path, old, .. } = parse(arguments)?;
        let place = Place::of(self.0, &path)?.writable()?;
        // A file of more than twice the size has more than `old`, whatever its line ends.
        let whole = place.read(2 * old.len() as u64 + 64);
        let replaces = whole.is_ok_and(|it| it.split_whitespace().eq(old.split_whitespace()));
        Ok(Effect::Writes { path: place.path(), replaces })
    }

    async fn call(&self, arguments: &Value) -> Result<String, String> {
        let Editing { path, old, new } = parse(arguments)?;
        on_disk(Place::of(self.0, &path)?.writable()?, move |place| {
            let text = place.read(LARGEST_FILE)?;
            // A model writes line feeds, whatever the file has.
            let is_crlf = text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r'));
            let [old, new] = [old, new].map(|it| match is_crlf {
                true => it.replace("\r\n", "\n").replace('\n', "\r\n"),
                false => it,
            });
            match text.matches(&old).count() {
                1 => place.write(&text.replacen(&old, &new, 1)).map(|()| format!("edited {path}")),
                times => {
                    Err(io::Error::other(format!("`old` stands in it {times} times, not once")))
                }
            }
        })
        .await
    }
}

async fn on_disk(
    place: Place,
    work: impl FnOnce(&Place) -> io::Result<String> + Send + 'static,
) -> Result<String, String> {
    let work = move || work(&place).map_err(|cause| format!("{}: {cause}", place.name));
    tokio::task::spawn_blocking(work).await.map_err(|it| it.to_string())?
}
