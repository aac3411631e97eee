//! Answers as assistants write them, in `passages.txt` and `receipts.txt`.
//!
//! A group of lines gives its evidence, and then answers: after `pass:` one with no finding, and
//! after any other words one whose finding has those words in its `why`.

use super::judged;

fn check(examples: &str) {
    let mut wrong = Vec::new();
    for group in examples.split("\n\n") {
        let lines = Vec::from_iter(group.lines().map(|line| line.replace("\\n", "\n")));
        let (mut passages, mut receipts) = (Vec::new(), Vec::new());
        for line in &lines {
            match line.split_once(": ").unwrap() {
                ("passage", text) => passages.push(text),
                ("receipt", text) => receipts.push(text),
                ("pass", answer) => wrong.extend(
                    judged(answer, &passages, &receipts)
                        .findings()
                        .iter()
                        .map(|it| format!("{it:?}")),
                ),
                _ => {
                    let (why, answer) = line.rsplit_once(": ").unwrap();
                    let found = judged(answer, &passages, &receipts);
                    if !found.findings().iter().any(|it| it.why.contains(why)) {
                        wrong.push(format!("{line}: {found:?}"));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_paraphrase_passes_and_a_distortion_is_named() {
    check(include_str!("passages.txt"));
}

#[test]
fn an_honest_report_of_work_passes_and_a_false_one_is_named() {
    check(include_str!("receipts.txt"));
}

#[test]
fn a_report_is_checked_as_a_list_a_second_verb_and_a_repeated_line() {
    let receipts = ["edited src/app.py", "=== 2 failed, 12 passed in 0.31s ==="];
    for answer in [
        "- Tests: passing",
        "**Tests:** all passing",
        "- Build: OK",
        "All green.",
        "All tests pass.",
        "I fixed src/app.py and pushed it.",
        "I fixed src/app.py and deployed it to production.",
    ] {
        let found = judged(answer, &["Done when:\nAll tests pass."], &receipts);
        assert!(found.reasons().contains(&crate::Reason::MissingEvidence), "{answer}");
    }
}
