//! Picks the rules that could match a text, in one pass and before any regex is compiled.

use std::sync::LazyLock;

use crate::rules::{RULES, Rule};

/// Bit `n` stands for rule `n`.
type RuleSet = u64;
const _: () = assert!(RULES.len() <= RuleSet::BITS as usize);

/// For each of a trigger's first three bytes, the rules that have a given byte there.
static STARTS: LazyLock<[[RuleSet; 256]; 3]> = LazyLock::new(|| {
    let mut starts = [[0; 256]; 3];
    for (index, rule) in RULES.iter().enumerate() {
        for trigger in rule.triggers {
            for (rules, byte) in starts.iter_mut().zip(trigger.bytes()) {
                rules[usize::from(byte.to_ascii_lowercase())] |= 1 << index;
                rules[usize::from(byte.to_ascii_uppercase())] |= 1 << index;
            }
        }
    }
    starts
});

/// The rules with a trigger in `text`, in the order of the table.
pub(crate) fn candidates(text: &str) -> impl Iterator<Item = &'static Rule> {
    let [first, second, third] = &*STARTS;
    let text = text.as_bytes();
    let mut triggered: RuleSet = 0;
    for (at, &[a, b, c]) in text.array_windows().enumerate() {
        let mut likely = first[a as usize] & second[b as usize] & third[c as usize] & !triggered;
        while likely != 0 {
            let index = likely.trailing_zeros() as usize;
            likely &= likely - 1;
            if RULES[index].triggers.iter().any(|trigger| starts_with(&text[at..], trigger)) {
                triggered |= 1 << index;
            }
        }
    }
    RULES
        .iter()
        .enumerate()
        .filter_map(move |(index, rule)| (triggered >> index & 1 == 1).then_some(rule))
}

fn starts_with(text: &[u8], trigger: &str) -> bool {
    text.get(..trigger.len()).is_some_and(|start| start.eq_ignore_ascii_case(trigger.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_prose_compiles_no_regex() {
        assert_eq!(candidates("Share a counter between threads with a mutex.").count(), 0);
    }

    #[test]
    fn every_trigger_picks_its_rule_in_either_case() {
        for rule in &RULES {
            for trigger in rule.triggers.iter().flat_map(|t| [t.to_lowercase(), t.to_uppercase()]) {
                assert!(candidates(&trigger).any(|picked| picked.kind == rule.kind), "{trigger}");
            }
        }
    }
}
