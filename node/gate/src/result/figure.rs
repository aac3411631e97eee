//! Numbers, versions and dates, each reduced to one spelling.

use super::lexicon::{Language, Role};

/// Starts the key of a month, so that 3 May is not the 5th of March.
pub(super) const MONTH: &str = "month ";

/// The keys of the figure that `tokens` start with, and how many tokens it takes.
pub(super) fn read(tokens: &[&str], language: Language) -> Option<(Vec<String>, usize)> {
    date(tokens, language).or_else(|| {
        let (key, taken) = digits(tokens, language).or_else(|| words(tokens, language))?;
        Some((vec![key], taken))
    })
}

pub(super) fn month(number: u32) -> String {
    format!("{MONTH}{number}")
}

fn date(tokens: &[&str], language: Language) -> Option<(Vec<String>, usize)> {
    let (day, month, year, taken) = match *tokens {
        [year, "-", month, "-", day, ..] => (day, month, year, 5),
        [month, "/", day, "/", year, ..]
            if language == Language::English && month.parse().is_ok_and(|it: u8| it <= 12) =>
        {
            (day, month, year, 5)
        }
        [day, "/", month, "/", year, ..] => (day, month, year, 5),
        [dotted, ..] => {
            let (day, rest) = dotted.split_once('.')?;
            let (month, year) = rest.split_once('.')?;
            (day, month, year, 1)
        }
        [] => return None,
    };
    let parts: (u32, u32, u32) = (day.parse().ok()?, month.parse().ok()?, year.parse().ok()?);
    let (day @ 1..100, month @ 1..100, year @ 1000..3000) = parts else { return None };
    Some((vec![day.to_string(), self::month(month), year.to_string()], taken))
}

fn digits(tokens: &[&str], language: Language) -> Option<(String, usize)> {
    let first = tokens.first()?;
    let mut written = first.strip_prefix('v').unwrap_or(first).replace(['\'', '’', '\u{202f}'], "");
    if !written.starts_with(|c: char| c.is_ascii_digit()) || written.contains(char::is_alphabetic) {
        return None;
    }
    let mut taken = 1;
    // Command output is English, and there a space parts two numbers.
    while let [space @ (" " | "\u{a0}"), group, ..] = tokens[taken..]
        && (space != " " || language != Language::English)
        && first.len() <= 3
        && taken < 8
        && written.bytes().all(|it| it.is_ascii_digit())
        && group.split(',').next().is_some_and(is_thousands)
    {
        written += group;
        taken += 2;
    }
    let key = plain(&written, language);
    let scale = match tokens[taken..] {
        ["k" | "K", ..] => Some((1_000, 1)),
        ["M", ..] => Some((1_000_000, 1)),
        [" ", word, ..] => value(word, language).filter(|it| *it >= 1_000).map(|it| (it, 2)),
        _ => None,
    };
    let suffix = matches!(tokens[taken..], ["st" | "nd" | "rd" | "th" | "er" | "e" | "ème", ..]);
    Some(match (scale, key.parse::<f64>()) {
        (Some((scale, more)), Ok(number)) => {
            ((number * f64::from(scale)).round().to_string(), taken + more)
        }
        _ => (key, taken + usize::from(suffix)),
    })
}

fn is_thousands(group: &str) -> bool {
    group.len() == 3 && group.bytes().all(|it| it.is_ascii_digit())
}

/// With no marks between thousands, and a point before decimals. 3.10 stays apart from 3.1.
fn plain(written: &str, language: Language) -> String {
    let (thousands, point) = if language == Language::English { (',', '.') } else { ('.', ',') };
    let ungrouped = |thousands, point| {
        let (whole, decimals) = written.split_once(point).unwrap_or((written, ""));
        let mut groups = whole.split(thousands);
        let leads = groups.next().is_some_and(|it: &str| it.len() <= 3 && !it.starts_with('0'));
        let fits = !whole.contains(thousands) || (leads && groups.all(is_thousands));
        (fits && !decimals.contains(thousands)).then(|| (whole.replace(thousands, ""), decimals))
    };
    match ungrouped(thousands, point).or_else(|| ungrouped(point, thousands)) {
        Some((whole, "" | "00")) => whole.parse().map_or(whole, |it: u64| it.to_string()),
        Some((whole, decimals)) => format!("{whole}.{decimals}"),
        None => written.into(),
    }
}

/// "two hundred and five", "quatre-vingt-dix", "einundzwanzig".
fn words(tokens: &[&str], language: Language) -> Option<(String, usize)> {
    let mut values = vec![value(tokens.first()?, language)?];
    let mut taken = 1;
    loop {
        let last = values[values.len() - 1];
        let (word, more) = match tokens[taken..] {
            [" ", "and", " ", word, ..] if last >= 100 => (word, 4),
            [" " | "-", "et", " " | "-", word @ ("un" | "une" | "onze"), ..] => (word, 4),
            [" ", "-", " ", word, ..] if last >= 20 => (word, 4),
            [" " | "-", word, ..] => (word, 2),
            _ => break,
        };
        let is_french = language == Language::French;
        let next = if is_french && word == "un" { Some(1) } else { value(word, language) };
        match next {
            Some(20) if is_french && last == 4 => values.push(76),
            Some(next) if next >= 100 && next != last => values.push(next),
            Some(next) if next < last && (last >= 20 || (is_french && last == 10)) => {
                values.push(next)
            }
            _ => break,
        }
        taken += more;
    }
    Some((sum(&values).to_string(), taken))
}

fn value(word: &str, language: Language) -> Option<u32> {
    let word = word.to_lowercase();
    let listed = |word: &str| match language.role(word) {
        Some(Role::Number(value)) => Some(value),
        _ => None,
    };
    if language != Language::German || word.len() > 64 {
        return listed(&word);
    }
    let (mut rest, mut values) = (word.as_str(), Vec::new());
    while !rest.is_empty() {
        rest = rest.strip_prefix("und").filter(|_| !values.is_empty()).unwrap_or(rest);
        let mut prefixes = (3..=rest.len().min(10)).rev().filter_map(|end| rest.get(..end));
        let one = |part| (part == "ein" && word != "ein").then_some(1);
        let (part, value) = prefixes.find_map(|it| Some((it, listed(it).or(one(it))?)))?;
        values.push(value);
        rest = &rest[part.len()..];
    }
    u32::try_from(sum(&values)).ok()
}

fn sum(values: &[u32]) -> u64 {
    let (mut total, mut group) = (0_u64, 0_u64);
    for value in values.iter().copied().map(u64::from) {
        match value {
            1_000.. => {
                total =
                    total.saturating_add(std::mem::take(&mut group).max(1).saturating_mul(value));
            }
            100 => group = group.max(1).saturating_mul(100),
            _ => group = group.saturating_add(value),
        }
    }
    total.saturating_add(group)
}
