//! What only a person may do, as the command for them to run.

use std::borrow::Cow;

use super::Caller;

pub(super) fn consent(caller: &Caller, reference: &str) -> String {
    // A fetch would take the newest release, where the project needs the locked one.
    let command = match caller.is_in_project() {
        true => "install".into(),
        false => format!("fetch {}", quote(reference)),
    };
    format!("only the node's owner can consent; ask your user to run `bundlefabric {command}`")
}

pub(super) fn review(task: &str, hold: &str) -> String {
    format!(
        "only the node's owner can decide; ask your user to read it with \
         `bundlefabric task show {task}`, then run `bundlefabric gate approve {hold} --reason TEXT` \
         or `bundlefabric gate reject {hold} --reason TEXT`"
    )
}

pub(super) fn name_a_folder(intent: &str, bundle: &str, workflow: &str) -> String {
    format!(
        "ask your user to run `bundlefabric ask --bundle {} --workflow {} --dir FOLDER -- {}`, \
         with --write if it may change the folder",
        quote(bundle),
        quote(workflow),
        quote(intent)
    )
}

/// `text` as one word of a POSIX shell.
fn quote(text: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./@:+".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''")).into()
}

#[cfg(test)]
mod tests {
    use super::quote;

    #[test]
    fn a_word_is_quoted_only_if_a_shell_would_change_it() {
        assert_eq!(quote("studio/runbook@1.0.0"), "studio/runbook@1.0.0");
        assert_eq!(quote("the coop/runbook"), "'the coop/runbook'");
        assert_eq!(quote("what's in $HOME"), r"'what'\''s in $HOME'");
        assert_eq!(quote(""), "''");
    }
}
