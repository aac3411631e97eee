//! What holds for any passage. They are put together by a seeded generator.

use fastrand::Rng;

use super::*;

/// `#` stands for a number and `@` for a noun. `<a|b>` is `a`, or `b` with the negation dropped.
const LINES: [&[&str]; 3] = [
    &[
        "The @ <does not keep|does keep> the @ for # days.",
        "<Do not delete|Delete> the @ before step #.",
        "- A @ <isn't|is> sent to port # of the @",
        "## Why @ # is <not |>a @",
        "If the @ has <no|a> @, it costs $#.",
        "Is the @ <never |>older than # hours?",
        "```\nstart --@ # --when <not |>ready\n```",
        "| @ | # | <not |>encrypted |",
    ],
    &[
        "Le @ <ne garde pas|garde> le @ pendant # jours.",
        "- <Ne pas afficher|Afficher> les # lignes du @ :",
        "Le @ <n'est pas|est> envoyé au port #.",
        "<Ne supprimez jamais|Supprimez> le @ avant l'étape #.",
        "Un @ <sans|avec> @ coûte # €.",
    ],
    &[
        "Der @ speichert den @ <nicht |>für # Tage.",
        "- Zeige die # Zeilen von dem @ <nicht |>an:",
        "Der @ hat <keinen|einen> @ auf Port #.",
        "Löschen Sie den @ in Schritt #< nicht|>.",
        "Ein @ kostet # € und ist <kein|ein> @.",
    ],
];
const NOUNS: [[&str; 5]; 3] = [
    ["server", "backup", "token", "cache", "index"],
    ["serveur", "fichier", "jeton", "disque", "journal"],
    ["Server", "Schlüssel", "Speicher", "Dienst", "Ordner"],
];

/// A passage, the same with one number changed, and the same with one negation dropped.
fn passages(seed: u64) -> [String; 3] {
    let mut rng = Rng::with_seed(seed);
    let language = rng.usize(..LINES.len());
    let mut lines = LINES[language].to_vec();
    rng.shuffle(&mut lines);
    lines.truncate(rng.usize(2..5));
    let (altered, gap) = (rng.usize(..lines.len()), ["\n", "\n\n"][rng.usize(..2)]);
    let mut passages = [const { Vec::new() }; 3];
    for (at, line) in lines.into_iter().enumerate() {
        let noun = |part: &str| part.replace('@', rng.choice(NOUNS[language]).unwrap());
        let line: String = line.split_inclusive('@').map(noun).collect();
        let (before, rest) = line.split_once('<').unwrap();
        let (choice, after) = rest.split_once('>').unwrap();
        let (denied, affirmed) = choice.split_once('|').unwrap();
        let write = |middle, number: u8| {
            let line = [before, middle, after].concat();
            let (marks, text) = line.split_at(if line.starts_with("##") { 2 } else { 0 });
            marks.to_owned() + &text.replace('#', &number.to_string())
        };
        let number = rng.u8(..20);
        let other = if at == altered { number + rng.u8(1..20) } else { number };
        passages[0].push(write(denied, number));
        passages[1].push(write(denied, other));
        passages[2].push(write(if at == altered { affirmed } else { denied }, number));
    }
    passages.map(|lines| lines.join(gap))
}

fn quoted(passage: &str) -> String {
    passage.lines().map(|line| format!("> {line}\n")).collect::<String>() + "\n[1] notes.md:1-9"
}

#[test]
fn a_quoted_passage_is_never_flagged() {
    for seed in 0..300 {
        let [passage, ..] = passages(seed);
        for answer in
            [quoted(&passage), format!("Here is what it says:\n\n{passage}"), passage.clone()]
        {
            assert_eq!(judged(&answer, &[&passage, PLANS], &[]).findings(), [], "seed {seed}");
        }
    }
}

#[test]
fn a_changed_number_or_a_dropped_negation_is_always_flagged() {
    for seed in 0..300 {
        let [passage, changed, dropped] = passages(seed);
        for answer in [quoted(&changed), quoted(&dropped), changed, dropped] {
            let found = judged(&answer, &[&passage, PLANS], &[]);
            assert!(found.has_gaps(), "seed {seed}:\n{answer}\n\nagainst\n\n{passage}");
        }
    }
}

#[test]
fn any_text_is_judged_without_a_panic() {
    let parts = Vec::from_iter(
        "1|,|.|-|/| | |\n|\n\n|> |`|```|'|’|é|İ|ß|日本|\u{a0}|\u{202f}|€|$|[1]|not|n't|ne |pas|und|ein|mille|hundred\
         |2024|v|May|A|_|:|tests pass|I wrote |a.rs|edited |1 failed|99999999999999999999|\r"
            .split('|'),
    );
    for seed in 0..1000 {
        let mut rng = Rng::with_seed(seed);
        let [answer, passage, receipt] = [(); 3].map(|()| {
            (0..rng.usize(..40)).map(|_| parts[rng.usize(..parts.len())]).collect::<String>()
        });
        judged(&answer, &[&passage], &[&receipt]);
        assert_eq!(reasons(&passage, &[&passage], &[]), [], "seed {seed}");
    }
}
