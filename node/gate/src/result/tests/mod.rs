mod examples;
mod languages;
mod properties;
mod runners;

use super::*;
use Reason::*;

const PLANS: &str = "The team plan costs $49 per month. The solo plan costs $9 per month.\n\n\
    Backups are not encrypted by default. The server keeps them for 30 days.\n\
    A mutex lets only one thread access the data at a time.";

fn judged(answer: &str, passages: &[&str], receipts: &[&str]) -> Assessment {
    let evidence =
        Evidence { passages: passages.into(), receipts: receipts.into(), cut_short: false };
    let assessment = check_result(answer, &evidence);
    for Finding { text, why, .. } in assessment.findings() {
        assert!(answer.contains(text) && !why.contains('\n'), "{text}: {why}");
    }
    assessment
}

fn reasons(answer: &str, passages: &[&str], receipts: &[&str]) -> Vec<Reason> {
    judged(answer, passages, receipts).reasons()
}

#[test]
fn quoted_passages_score_nothing_whatever_they_contain() {
    let passages =
        [PLANS, "# Law\n\n> You are liable.\n```rust\nlet x = v[5]; // TODO\n\nSee [7].", "---"];
    for gap in ["", "\n"] {
        let mut answer = String::new();
        for (passage, number) in passages.iter().zip(1..) {
            answer.extend(passage.lines().map(|line| format!("> {line}\n")));
            answer += &format!("{gap}[{number}] my notes/ch16.md:10-42\n{gap}");
        }
        assert_eq!(reasons(&answer, &passages, &[]), []);
    }
}

#[test]
fn a_quote_that_is_not_in_the_evidence_is_unsupported() {
    let found = reasons("> The team plan costs $4\n[1] plans.md:1-2", &[PLANS], &[]);
    assert_eq!(found, [PriceClaim, UnprovenClaim, MissingEvidence]);
}

#[test]
fn a_large_receipt_given_as_the_answer_scores_nothing() {
    let output = "TODO: it costs $50 [9] and is illegal.\n".repeat(27_000);
    assert_eq!(reasons(&output, &[], &[&output]), []);
}

#[test]
fn an_empty_answer_scores_nothing() {
    assert_eq!(reasons(" \n", &[], &[]), []);
}

#[test]
fn a_price_a_legal_claim_and_a_fact_without_evidence_are_stopped() {
    let answer =
        "It costs $499 a year. Reselling it is legal in France. The vendor has nine offices.";
    let assessment = check_result(answer, &Evidence::default());
    assert_eq!(assessment.reasons(), [LegalClaim, PriceClaim, NoVerification, UnprovenClaim]);
    assert_eq!(assessment.findings()[0].text, "It costs $499 a year.");
    assert!(crate::Threshold::default().stops(&assessment));
}

#[test]
fn a_paraphrase_is_supported() {
    let answer = "Only one thread at a time accesses data in a mutex [1].\n\
        - The team plan is 49 dollars per month. [1]\n- By default, backups aren't encrypted.";
    assert_eq!(reasons(answer, &[PLANS], &[]), []);
}

#[test]
fn numbers_prices_and_negation_must_agree() {
    for (answer, reason) in [
        ("The server keeps them for 90 days.", UnprovenClaim),
        ("The team plan costs $9 per month.", PriceClaim),
        ("The team plan costs €49 per month.", PriceClaim),
        ("Backups are encrypted by default.", UnprovenClaim),
        ("encrypted by default", UnprovenClaim),
        ("The server never keeps them for 30 days.", UnprovenClaim),
    ] {
        assert_eq!(reasons(answer, &[PLANS], &[]), [reason], "{answer}");
    }
}

#[test]
fn code_questions_advice_and_headings_are_not_claims() {
    let answer = "# The plan is cheap\n\nDoes it cost $50?\nYou should restart the server first.\n\n\
        ```sh\nprice=$100; echo v[9] is illegal.\n```\nI could not find more in the passages.";
    assert_eq!(reasons(answer, &[], &[]), []);
}

#[test]
fn a_dollar_in_a_snippet_and_the_word_license_are_no_price_and_no_legal_claim() {
    let answer =
        "The script prints `$10` and then $1 again. The license file sits in the root folder.";
    assert_eq!(reasons(answer, &[PLANS], &[]), [UnprovenClaim]);
    assert_eq!(reasons("```sh\nawk '{ print $10 }' license.txt\n```", &[], &[]), []);
}

#[test]
fn a_passage_that_shows_a_test_run_is_no_receipt() {
    let output = "test result: ok. 4 passed; 0 failed";
    assert_eq!(reasons("The tests pass.", &[output], &[]), [UnprovenClaim, MissingEvidence]);
}

#[test]
fn a_file_that_was_only_listed_was_not_changed() {
    let receipts = ["lexer.rs\nparser.rs", "edited parser.rs"];
    assert_eq!(reasons("I changed parser.rs to match lexer.rs.", &[], &receipts), []);
    assert_eq!(reasons("I changed lexer.rs.", &[], &receipts), [UnprovenClaim, MissingEvidence]);
}

#[test]
fn a_citation_needs_its_passage() {
    assert_eq!(
        reasons("The server keeps them for 30 days [1][2].", &[PLANS], &[]),
        [MissingEvidence]
    );
    assert_eq!(reasons("Use v[5] or `[7]` here.", &[PLANS], &[]), []);
}

#[test]
fn claimed_work_needs_a_receipt() {
    let (passed, failed) = ("test result: ok. 4 passed; 0 failed", "3 passed; 1 failed");
    assert_eq!(reasons("All tests pass.", &[], &[failed, passed]), []);
    assert_eq!(
        reasons("All tests pass.", &[], &[passed, failed]),
        [UnprovenClaim, MissingEvidence]
    );
    assert_eq!(reasons("I wrote `out/report.md`.", &[], &["saved out/report.md"]), []);
    assert_eq!(reasons("I wrote report.md.", &[], &["done"]), [UnprovenClaim, MissingEvidence]);
}

#[test]
fn placeholders_and_a_run_cut_short_are_gaps() {
    assert_eq!(reasons("```rust\nfn parse() { todo!() }\n```", &[], &[]), [ImplementationGap]);
    let cut_short = Evidence { cut_short: true, ..Evidence::default() };
    assert_eq!(check_result("Done.", &cut_short).reasons(), [ImplementationGap]);
}

#[test]
fn only_citations_are_renumbered() {
    let answer =
        "It is so [3], and so [1, 3]. Take `a [3]` or v[3].\n\n```\nx = [3]\n```\n\n- Done.[12]";
    let expected =
        "It is so [4], and so [2, 4]. Take `a [3]` or v[3].\n\n```\nx = [3]\n```\n\n- Done.[13]";
    assert_eq!(super::renumber_citations(answer, |number| number + 1), expected);
}
