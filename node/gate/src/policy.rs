//! Rules that an owner or a bundle adds to the built-in ones.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize};

use crate::command::{breaks_a_rule, check_pattern};
use crate::{Reason, Threshold};

const MAX_RULES: usize = 100;
const MAX_EXAMPLES: usize = 300;
/// Of a rule's patterns, and of its examples.
const MAX_ENTRIES: usize = 32;
/// Of a name, a `why`, a pattern or an example.
const MAX_BYTES: usize = 400;

/// The owner's `gate.yaml`, or a bundle's `policies/gate.yaml`. It can only hold more.
///
/// Deserialising runs each rule's examples, so a policy that exists does what they say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "RawPolicy")]
pub struct Policy {
    stop_at: Option<Threshold>,
    rules: Vec<Arc<AddedRule>>,
    distrusts_intent: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawPolicy {
    stop_at: Option<Threshold>,
    rules: Option<Vec<AddedRule>>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AddedRule {
    pub(crate) name: String,
    #[serde(deserialize_with = "prose")]
    pub(crate) why: String,
    #[serde(default = "destructive")]
    pub(crate) reason: Reason,
    #[serde(default, deserialize_with = "lines")]
    pub(crate) commands: Vec<String>,
    #[serde(default, deserialize_with = "lines")]
    pub(crate) reads: Vec<String>,
    #[serde(default, deserialize_with = "lines")]
    pub(crate) writes: Vec<String>,
    #[serde(default, deserialize_with = "lines")]
    pub(crate) hosts: Vec<String>,
    #[serde(default, deserialize_with = "lines")]
    matches: Vec<String>,
    #[serde(default, deserialize_with = "lines")]
    spares: Vec<String>,
}

/// It may be wrapped over several lines.
fn prose<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(Vec::from_iter(String::deserialize(from)?.split_whitespace()).join(" "))
}

fn lines<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        expecting = "expected a line or a list of lines; quote one that has `: ` in it or is a number"
    )]
    enum Lines {
        One(String),
        Many(Vec<String>),
    }
    let lines = match Option::deserialize(from)? {
        Some(Lines::One(line)) => vec![line],
        Some(Lines::Many(lines)) => lines,
        None => Vec::new(),
    };
    Ok(lines.iter().map(|line| line.trim().into()).collect())
}

fn destructive() -> Reason {
    Reason::DestructiveAction
}

/// A policy on its way from the node that has checked it to a worker. It may be the sum of several
/// files, so it is read back whole, without the limits of one.
#[derive(Debug, Serialize, Deserialize)]
pub struct SentPolicy(#[serde(with = "Whole")] pub Policy);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Policy")]
struct Whole {
    stop_at: Option<Threshold>,
    rules: Vec<Arc<AddedRule>>,
    distrusts_intent: bool,
}

/// What is wrong with a rule.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("has more than {MAX_ENTRIES} patterns or examples; split it")]
    TooLarge,
    #[error("has a name, `why`, pattern or example that is not one line of 1 to {MAX_BYTES} bytes")]
    NotALine,
    #[error("names nothing; give it `commands`, `reads`, `writes` or `hosts`")]
    NamesNothing,
    #[error("has the reason {0}, which is for answers; use one such as DESTRUCTIVE_ACTION")]
    NotForActions(Reason),
    #[error("has the command {0:?}, which {1}")]
    Pattern(String, &'static str),
    #[error("has the host {0:?}; write the name alone, such as \"*.example.org\"")]
    Host(String),
    #[error("has no example; list under `matches` a command that it must hold")]
    NoExample,
    #[error("does not match its example {0:?}; mend the rule or the example")]
    Misses(String),
    #[error("matches {0:?}, which it should spare; mend the rule or the example")]
    Catches(String),
}

impl Policy {
    pub(crate) const NONE: &Self =
        &Self { stop_at: None, rules: Vec::new(), distrusts_intent: false };

    /// For a task that came through a channel: it is held from 45, and its intent is untrusted input.
    pub fn for_channel() -> Self {
        Self { distrusts_intent: true, ..Threshold::FOR_CHANNEL.into() }
    }

    /// Whether the task counts as having read text from strangers before its first action.
    pub fn distrusts_intent(&self) -> bool {
        self.distrusts_intent
    }

    /// The rules of both, and the lower threshold.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        Self {
            stop_at: self.stop_at.into_iter().chain(other.stop_at).min(),
            rules: [&self.rules[..], &other.rules].concat(),
            distrusts_intent: self.distrusts_intent || other.distrusts_intent,
        }
    }

    /// `usual`, or this policy's `stop_at` if that is lower.
    pub fn threshold(&self, usual: Threshold) -> Threshold {
        self.stop_at.map_or(usual, |own| own.min(usual))
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = &AddedRule> {
        self.rules.iter().map(Arc::as_ref)
    }
}

impl From<Threshold> for Policy {
    fn from(stop_at: Threshold) -> Self {
        Self { stop_at: Some(stop_at), ..Self::default() }
    }
}

impl TryFrom<RawPolicy> for Policy {
    type Error = String;

    fn try_from(RawPolicy { stop_at, rules }: RawPolicy) -> Result<Self, String> {
        let rules = rules.unwrap_or_default();
        let examples: usize = rules.iter().map(|it| it.matches.len() + it.spares.len()).sum();
        if rules.len() > MAX_RULES || examples > MAX_EXAMPLES {
            return Err(format!(
                "a policy may have {MAX_RULES} rules and {MAX_EXAMPLES} examples; this one has {} and {examples}",
                rules.len()
            ));
        }
        let checked = rules.into_iter().map(Arc::new).map(|rule| {
            let checked = rule.check_form().and_then(|()| check_examples(&rule));
            checked.map_err(|fault| {
                format!("rule \"{:.60}\" {fault}", rule.name.escape_debug().to_string())
            })?;
            Ok(rule)
        });
        Ok(Self { stop_at, rules: checked.collect::<Result<_, String>>()?, ..Self::default() })
    }
}

impl AddedRule {
    fn check_form(&self) -> Result<(), Fault> {
        let patterns = [&self.commands, &self.reads, &self.writes, &self.hosts];
        let patterns = Vec::from_iter(patterns.into_iter().flatten());
        let examples = Vec::from_iter(self.matches.iter().chain(&self.spares));
        let is_line = |text: &String| {
            !text.trim().is_empty() && text.len() <= MAX_BYTES && !text.contains(char::is_control)
        };
        if patterns.len().max(examples.len()) > MAX_ENTRIES {
            Err(Fault::TooLarge)
        } else if ![&patterns[..], &examples, &[&self.name, &self.why]]
            .concat()
            .into_iter()
            .all(is_line)
        {
            Err(Fault::NotALine)
        } else if patterns.is_empty() {
            Err(Fault::NamesNothing)
        } else if self.reason < Reason::DestructiveAction {
            Err(Fault::NotForActions(self.reason))
        } else if let Some(host) = self.hosts.iter().find(|it| it.contains(['/', ' ', '@'])) {
            Err(Fault::Host(host.clone()))
        } else if self.matches.is_empty() {
            Err(Fault::NoExample)
        } else {
            let check =
                |it: &String| check_pattern(it).map_err(|why| Fault::Pattern(it.clone(), why));
            self.commands.iter().try_for_each(check)
        }
    }
}

fn check_examples(rule: &Arc<AddedRule>) -> Result<(), Fault> {
    let alone = Policy { rules: vec![rule.clone()], ..Policy::default() };
    if let Some(missed) = rule.matches.iter().find(|it| !breaks_a_rule(it, &alone)) {
        return Err(Fault::Misses(missed.clone()));
    }
    let caught = rule.spares.iter().find(|it| breaks_a_rule(it, &alone));
    caught.map_or(Ok(()), |caught| Err(Fault::Catches(caught.clone())))
}
