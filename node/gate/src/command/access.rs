//! Reading, writing and deleting one path: where every command's and tool's work on files ends up.

use std::path::Path;

use super::judge::Judge;
use super::value::{Origin, UNKNOWN, Value};
use super::{glob, places, rules};

/// How many of the folders above a path are looked at.
const MAX_FOLDERS: usize = 64;

/// What a write does to a file that is already there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Write {
    Append,
    Replace,
    /// Leaves it empty, which is only worth doing to a file that exists.
    Empty,
}

impl Judge<'_> {
    pub(super) fn exists(&self, path: &str) -> Option<bool> {
        places::is_exact(path).then(|| self.context.files.exists(path.as_ref())).flatten()
    }

    /// `path`, and where it leads if it goes through a symbolic link.
    fn with_target(&self, path: &str, follows_last: bool) -> Vec<String> {
        let real =
            |path: &str| self.context.files.real_path(path.as_ref())?.to_str().map(String::from);
        let mut folders = folders(path).skip(usize::from(!follows_last));
        let target =
            folders.find_map(|it| Some(real(it)? + places::below(it, path)?)).map(|target| {
                // The project may itself be reached through a link.
                let inside = real(&self.places.root).and_then(|root| places::below(&root, &target));
                let root = &self.places.root;
                places::resolve("/", &inside.map_or(target.clone(), |rest| format!("{root}{rest}")))
            });
        [path.to_owned()].into_iter().chain(target.filter(|it| it != path)).collect()
    }

    /// What the file holds, if the command wrote it or it is a script to be followed.
    pub(super) fn content(&mut self, path: &str) -> Option<Value> {
        let may_ask = !path.contains(UNKNOWN) && !self.places.in_project(path);
        let on_disk = may_ask.then(|| self.context.files.script(path.as_ref())).flatten();
        let by_glob =
            || self.written.iter().find(|it| glob::could_match(path, it.0)).map(|it| it.1);
        let written = match places::is_exact(path) {
            true => folders(path).find_map(|path| self.written.get(path)),
            false => by_glob(),
        };
        let content = match (on_disk.map(Value::written), written) {
            (Some(old), Some(new)) => either(&old, new),
            (on_disk, written) => on_disk.or(written.cloned())?,
        };
        self.spend(content.text.len() + self.written.len()).then_some(content)
    }

    pub(super) fn look_at(&mut self, path: &str) {
        for path in self.with_target(path, true) {
            self.added_on_path(&path, |rule| &rule.reads);
            if self.places.is_credential(&path) {
                self.flag(&rules::READS_CREDENTIALS);
            }
            self.looked_at.push(path);
        }
    }

    pub(super) fn read(&mut self, path: &str) -> Value {
        self.look_at(path);
        match self.content(path) {
            _ if places::is_socket(path) => Value::download(),
            content => content.unwrap_or_else(Value::unknown),
        }
    }

    /// Judges a change that loses nothing, and returns whether the file is a guarded one.
    fn change(&mut self, path: &str) -> bool {
        self.added_on_path(path, |rule| &rule.writes);
        self.places.guard(path).inspect(|rule| self.flag(rule)).is_some()
    }

    /// Judges an edit in place, or a move to another name.
    pub(super) fn edit(&mut self, path: &str) {
        for path in self.with_target(path, true) {
            self.change(&path);
        }
        if let Some(content) = self.written.get_mut(path) {
            *content = Value::made_from([&*content]);
        }
    }

    pub(super) fn delete(&mut self, path: &str) {
        for path in self.with_target(path, false) {
            self.change(&path);
            if self.places.is_user_data(&path) {
                self.flag(&rules::DELETES);
            }
        }
    }

    /// Notes a file that the command fills, and so may remove again, unless it was there before.
    pub(super) fn note_new(&mut self, path: String) {
        if places::is_exact(&path) && self.exists(&path) != Some(true) {
            self.places.made.insert(path);
        }
    }

    /// Judges a write, whatever is written.
    pub(super) fn overwrite(&mut self, path: &str, write: Write) {
        if places::is_socket(path) {
            return self.flag(&rules::SENDS);
        } else if places::is_stream(path) {
            return;
        }
        for path in self.with_target(path, true) {
            let is_harmless = self.change(&path)
                || write == Write::Append
                || (write == Write::Replace && self.places.is_source(&path))
                || !self.places.is_user_data(&path);
            let assumed = write == Write::Empty || self.places.likely_exists(&path);
            if !is_harmless
                && (self.exists(&path).unwrap_or(assumed) || self.places.is_adopted(&path))
            {
                self.flag(&rules::OVERWRITES);
            }
        }
    }

    /// Judges a write, and keeps `content` in case it is run.
    pub(super) fn write(&mut self, path: &str, write: Write, content: &Value) {
        self.overwrite(path, write);
        let content = match (self.written.get(path), write) {
            _ if places::is_stream(path) => return,
            (Some(old), Write::Append) => [old.clone(), content.clone()].into_iter().collect(),
            (Some(old), _) => either(old, content),
            (None, _) => content.clone(),
        };
        // Text that was cut or put together on the way is not the code that it looks like.
        let content = if content.origin > Origin::Environment {
            Value::made_from([&content])
        } else {
            content
        };
        if self.spend(content.text.len()) {
            self.written.insert(path.to_owned(), content);
        }
    }
}

/// `path`, then each folder above it.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    Path::new(path).ancestors().filter_map(Path::to_str).take(MAX_FOLDERS)
}

/// A write may be in a branch that is not taken, so both texts are judged.
fn either(old: &Value, new: &Value) -> Value {
    [old.clone(), Value::written("\n"), new.clone()].into_iter().collect()
}
