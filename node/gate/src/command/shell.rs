//! The state of one shell process.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::Context;
use super::glob;
use super::places::{self, Places};
use super::syntax::Statement;
use super::value::{Origin, UNKNOWN, Value};

const SECRET_NAMES: &str = "*_KEY|*APIKEY|*TOKEN|*SECRET|*SECRET_*|*PASSWORD|*PASSWD|*_PASS|*_PWD|*PASSPHRASE|*CREDENTIALS|*_PAT";
/// Names that fit those and hold no credential, or only the path of one.
const PLAIN_NAMES: &str = "*PUBLIC*|*CACHE_KEY|*SORT_KEY|*PRIMARY_KEY|*OBJECT_KEY|*PAGE_TOKEN|*NEXT_TOKEN|*_NAME|*_ARN|*_FILE\
    |*_PATH|GOOGLE_APPLICATION_CREDENTIALS";
/// What variables are taken to hold if nothing says otherwise.
const USUAL: [(&str, &str); 9] = [
    ("$|!|?|#|RANDOM|SECONDS|UID|PPID|USER|LOGNAME|HOSTNAME", "*"),
    ("SHELL|BASH", "/bin/sh"),
    ("EDITOR|VISUAL|PAGER|BROWSER", "less"),
    ("CC|CXX", "cc"),
    ("MAKE", "make"),
    ("PYTHON", "python3"),
    ("TMP|TEMP|RUNNER_TEMP", "/tmp"),
    ("XDG_CACHE_HOME", "/home/user/.cache"),
    ("BUNDLEFABRIC_HOME", "/var/lib/bundlefabric"),
];

#[derive(Clone, Default)]
pub(super) struct Shell {
    pub(super) cwd: Value,
    /// `$0`, `$1` and so on.
    pub(super) arguments: Vec<Value>,
    pub(super) variables: BTreeMap<String, Value>,
    pub(super) exported: BTreeSet<String>,
    pub(super) functions: BTreeMap<String, Rc<Statement>>,
    /// The variables that the running function made local.
    pub(super) locals: BTreeSet<String>,
    /// The code that `trap` runs when this shell ends.
    pub(super) traps: Vec<Value>,
}

impl Shell {
    pub(super) fn new(context: &Context) -> Self {
        let usual = [("HOME", places::home(context)), ("TMPDIR", "/tmp")];
        let given = context.variables.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let mut shell = Self {
            cwd: Value::written(places::start(context)),
            arguments: vec![Value::written("sh"), Value::of_environment(UNKNOWN)],
            ..Self::default()
        };
        for (name, text) in usual.into_iter().chain(given) {
            let origin = if name == "INTENT" { Origin::Computed } else { Origin::Written };
            shell.export(name, Value { origin, secret: is_secret(name), text: text.to_owned() });
        }
        shell
    }

    /// A shell on another machine or in a container.
    pub(super) fn elsewhere() -> Self {
        Self { cwd: Value::written("/elsewhere"), ..Self::default() }
    }

    /// The shell that this one would start.
    pub(super) fn into_child(mut self, arguments: Vec<Value>) -> Self {
        self.variables.retain(|name, _| self.exported.contains(name));
        Self { arguments, traps: Vec::new(), ..self }
    }

    pub(super) fn export(&mut self, name: &str, value: Value) {
        self.exported.insert(name.to_owned());
        self.variables.insert(name.to_owned(), value);
    }

    pub(super) fn variable(&self, name: &str) -> Value {
        if let Ok(position) = name.parse::<usize>() {
            // An unknown argument may stand for any number of them.
            let unknown = self.arguments.last().filter(|last| !last.is_known());
            return self.arguments.get(position).or(unknown).cloned().unwrap_or_default();
        }
        match (name, self.variables.get(name)) {
            (_, Some(value)) => value.clone(),
            ("PWD", _) => self.cwd.clone(),
            ("BASH_SOURCE", _) => self.variable("0"),
            ("@" | "*", _) => Value::joined(self.positional()),
            // `?` is one of the names, so these are no globs.
            _ => match USUAL.iter().find(|it| it.0.split('|').any(|usual| usual == name)) {
                Some((_, text)) => Value::written(*text),
                None => Value { secret: is_secret(name), ..Value::of_environment(UNKNOWN) },
            },
        }
    }

    pub(super) fn positional(&self) -> &[Value] {
        self.arguments.get(1..).unwrap_or_default()
    }

    /// The normalised path that `word` names from here.
    pub(super) fn path(&self, word: &str) -> String {
        places::resolve(&self.cwd.text, word)
    }

    /// Keeps what is true whether or not the code that led here from `before` ran.
    /// Returns whether that code changed anything.
    pub(super) fn merge(&mut self, before: &Self, places: &Places) -> bool {
        let mut changed = false;
        let mut merge = |now: &mut Value, before: &Value| {
            if now != before {
                changed = true;
                if !(places.is_temporary(&now.text) && places.is_temporary(&before.text)) {
                    *now = Value::made_from([now, before]);
                }
            }
        };
        merge(&mut self.cwd, &before.cwd);
        self.variables.iter_mut().for_each(|(name, now)| merge(now, &before.variable(name)));
        if self.arguments != before.arguments {
            changed = true;
            self.arguments = vec![self.variable("0"), Value::made_from(&before.arguments)];
        }
        changed
    }

    /// What a copy costs, in bytes.
    pub(super) fn size(&self) -> usize {
        let values =
            self.variables.values().chain(&self.arguments).chain(&self.traps).chain([&self.cwd]);
        let names = self
            .variables
            .keys()
            .chain(self.functions.keys())
            .chain(&self.exported)
            .chain(&self.locals);
        values
            .map(|value| &value.text)
            .chain(names)
            .map(|text| text.len() + size_of::<String>())
            .sum()
    }
}

/// Whether a variable's name says that it holds a credential.
pub(super) fn is_secret(name: &str) -> bool {
    glob::any(SECRET_NAMES, name) && !glob::any(PLAIN_NAMES, name)
}
