//! Text as far as it can be known before the command runs.

/// Stands in a value for text that is not known. Text that is only known to be one file name or
/// one number is written `*`, as a glob would.
pub(super) const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// Stands for the list of all variables, as `env` prints it.
const ALL_VARIABLES: &str = "\u{fffd}=\u{fffd}";

/// Where text comes from, from most to least trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// It stands in the command or in one of the bundle's files.
    #[default]
    Written,
    /// The user's environment, or a tool that only tells a name or a number.
    Environment,
    Computed,
    Network,
}

/// A word, a variable, or what flows through a pipe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Value {
    pub(super) text: String,
    pub(super) origin: Origin,
    /// Whether it may hold a credential from the environment.
    pub(super) secret: bool,
}

impl Value {
    pub(super) fn written(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub(super) fn unknown() -> Self {
        Self { text: UNKNOWN.into(), origin: Origin::Computed, secret: false }
    }

    pub(super) fn download() -> Self {
        Self { origin: Origin::Network, ..Self::unknown() }
    }

    pub(super) fn of_environment(text: impl Into<String>) -> Self {
        Self { text: text.into(), origin: Origin::Environment, secret: false }
    }

    pub(super) fn environment() -> Self {
        Self { text: ALL_VARIABLES.into(), origin: Origin::Computed, secret: true }
    }

    pub(super) fn has_environment(&self) -> bool {
        self.secret && self.text.contains(ALL_VARIABLES)
    }

    /// Unknown text that was made from `inputs`.
    pub(super) fn made_from<'a>(inputs: impl IntoIterator<Item = &'a Self>) -> Self {
        inputs.into_iter().fold(Self::unknown(), Self::tainted_by)
    }

    pub(super) fn joined(values: &[Self]) -> Self {
        let texts: Vec<_> = values.iter().map(|value| value.text.as_str()).collect();
        values.iter().fold(Self::written(texts.join(" ")), Self::tainted_by)
    }

    /// Other text from the same source.
    pub(super) fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), ..*self }
    }

    pub(super) fn tainted_by(self, other: &Self) -> Self {
        Self { origin: self.origin.max(other.origin), secret: self.secret || other.secret, ..self }
    }

    pub(super) fn push(&mut self, other: &Self) {
        self.text.push_str(&other.text);
        *self = std::mem::take(self).tainted_by(other);
    }

    pub(super) fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }

    /// Whether it is known and is no glob.
    pub(super) fn is_exact(&self) -> bool {
        !self.text.contains([UNKNOWN, '*', '?'])
    }
}

impl FromIterator<Self> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(values: I) -> Self {
        let mut whole = Self::default();
        values.into_iter().for_each(|value| whole.push(&value));
        whole
    }
}
