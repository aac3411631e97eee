//! Applies the rules that a [`Policy`](crate::Policy) adds.

use super::address::Address;
use super::call::Call;
use super::judge::Judge;
use super::programs::scripts::{INTERPRETERS, SHELLS};
use super::rules::pattern;
use super::{glob, places};
use crate::policy::AddedRule;

pub(super) fn why(rule: &AddedRule) -> String {
    format!("{} (rule `{}`)", rule.why, rule.name)
}

impl Judge<'_> {
    pub(super) fn added_on_call(&mut self, call: &Call) {
        if self.context.policy.rules().next().is_none() {
            return;
        }
        let size = call.words.iter().map(|word| word.text.len() + 1).sum();
        let runs_script = call.is(SHELLS) || call.is(INTERPRETERS) || call.is("source|.");
        let script = Call::new(call.words_from_operand(0)).filter(|_| runs_script);
        let fits =
            |it: &str| [call].into_iter().chain(&script).any(|call| pattern::matches(it, call));
        self.added(size, |rule| &rule.commands, fits);
        if !call.is("echo|printf|grep|rg|sed") {
            for word in call.arguments() {
                // An option's value may be joined to it, as in `--host=db`.
                let option = word.text.split_once('=').filter(|it| it.0.starts_with('-'));
                self.added_on_host(&Address::of(option.map_or(&word.text, |it| it.1)).host);
            }
        }
    }

    pub(super) fn added_on_host(&mut self, host: &str) {
        self.added(host.len(), |rule| &rule.hosts, |it| glob::any(&it.to_lowercase(), host));
    }

    pub(super) fn added_on_path(&mut self, path: &str, patterns: fn(&AddedRule) -> &Vec<String>) {
        let home = places::home(self.context);
        self.added(path.len(), patterns, |it| covers(it, path, home));
    }

    /// Objects for each rule with a pattern that `fits` something of this `size`.
    fn added(
        &mut self,
        size: usize,
        patterns: fn(&AddedRule) -> &Vec<String>,
        fits: impl Fn(&str) -> bool,
    ) {
        for rule in self.context.policy.rules() {
            if patterns(rule).iter().any(|it| self.spend(it.len() * size / 16 + 16) && fits(it)) {
                self.object(rule.reason, why(rule));
            }
        }
    }
}

/// Whether `path`, which may be a glob, is what `pattern` names or lies in it. A pattern that
/// starts with `/` or `~` names one place, which the folders above it hold; any other, every such.
fn covers(pattern: &str, path: &str, home: &str) -> bool {
    // A glob in the path may pick the file, but only once the folder is the right one.
    let fit = |(at, (pattern, name)): (usize, (&str, &str))| {
        glob::any(pattern, name) || (at > 0 && glob::could_match(name, pattern))
    };
    let whole = match pattern.strip_prefix("~/") {
        Some(rest) => places::resolve(home, rest),
        None => places::resolve("/", pattern),
    };
    let wanted = || whole.split('/').skip(1).filter(|part| *part != "**");
    let names = Vec::from_iter(path.split('/').skip(1));
    if pattern.starts_with(['/', '~']) {
        places::overlaps(&whole, path) || wanted().zip(names).enumerate().all(fit)
    } else {
        // A path that ends early is a folder that holds the files.
        (0..names.len()).any(|at| wanted().zip(names[at..].iter().copied()).enumerate().all(fit))
    }
}
