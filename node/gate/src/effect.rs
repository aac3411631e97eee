//! The checkpoint before an action that is no command, and whose tool says what it does.

use crate::{Assessment, Finding, Reason};

/// What a button or a tool is called, in English, French and German, when it can't be taken back.
const FOR_GOOD: [(&str, &str); 2] = [
    (
        "delete destroy drop purge erase wipe truncate supprimer effacer löschen",
        "by its name it deletes something; check what, and that it can go",
    ),
    (
        "pay buy purchase refund payout donate payer acheter commander bezahlen kaufen bestellen überweisen",
        "by its name it spends money; check the amount and who gets it",
    ),
];

/// Judges an action that sends, posts or changes something outside this machine. One that deletes
/// or pays, by the words before its address or its arguments, is destructive too.
pub fn check_sending(action: &str, read_untrusted: bool) -> Assessment {
    let outward = (Reason::OutwardEffect, "it changes something outside this machine");
    let untrusted =
        (Reason::UntrustedInput, "text from strangers may have led to it; check what it sends");
    let words = name_words(action);
    let is_named = |names: &str| names.split(' ').any(|name| words.iter().any(|it| it == name));
    let for_good = FOR_GOOD
        .into_iter()
        .filter(|it| is_named(it.0))
        .map(|it| (Reason::DestructiveAction, it.1));
    findings(action, for_good.chain([outward]).chain(read_untrusted.then_some(untrusted)))
}

/// In lower case, with `deleteFile` and `delete_file` as two words.
fn name_words(action: &str) -> Vec<String> {
    let name = action.split("://").flat_map(|it| it.split('{')).next().unwrap_or_default();
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    spaced.split(|it: char| !it.is_alphabetic()).map(str::to_lowercase).collect()
}

/// Judges an action that loses data which is not the task's own.
pub fn check_destroying(action: &str) -> Assessment {
    findings(action, [(Reason::DestructiveAction, "its tool says that it may lose data")])
}

fn findings(action: &str, all: impl IntoIterator<Item = (Reason, &'static str)>) -> Assessment {
    all.into_iter()
        .map(|(reason, why)| Finding { reason, text: action.into(), why: why.into() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sending_that_deletes_or_pays_is_held_even_with_no_outside_text() {
        let score = |action| check_sending(action, false).score();
        assert_eq!(score(r#"click the button "Jetzt kaufen" on https://shop.example"#), 100);
        assert_eq!(score("call deleteBranch of the MCP server git with {}"), 100);
        assert_eq!(score(r#"click the button "Next" on https://shop.example/buy"#), 45);
        assert_eq!(score(r#"call add_note of the MCP server notes with {"text":"pay"}"#), 45);
    }
}
