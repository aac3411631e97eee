//! Rows become headings, paragraphs, lists, code and tables.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::layout::Row;
use crate::convert::markdown;

const BULLETS: [char; 10] = ['•', '●', '○', '■', '▪', '◦', '‣', '\u{f0b7}', '\u{f0a7}', '\u{f0d8}'];
/// More bytes than this are no heading, however they are set.
const LONGEST_HEADING: usize = 150;
/// The width of a letter of code, in ems.
const CODE_LETTER: f64 = 0.6;

/// A row, and the number of its page.
type Line<'a> = (usize, &'a Row);

pub(super) fn write(pages: &[Vec<Row>]) -> String {
    let lines = (1..).zip(pages).flat_map(|(page, rows)| rows.iter().map(move |row| (page, row)));
    let lines: Vec<Line> = lines.collect();
    let habits = Habits::of(&lines);
    let (mut text, mut page) = (String::new(), 0);
    for block in lines.chunk_by(|above, below| habits.goes_on(*above, *below)) {
        if block[0].0 != page {
            page = block[0].0;
            text += &format!("<!-- page {page} -->\n\n");
        }
        text += &habits.block(&Vec::from_iter(block.iter().map(|(_, row)| *row)));
        text += "\n\n";
    }
    text.pop();
    text
}

/// How a document sets its text.
struct Habits {
    /// The grade of most of the text, and those that are larger.
    body: u32,
    larger: BTreeSet<u32>,
    /// The usual distance between baselines, in ems.
    leading: f64,
    /// Words that have a hyphen even in the middle of a line.
    compounds: HashSet<String>,
}

impl Habits {
    fn of(lines: &[Line]) -> Self {
        let (mut amounts, mut compounds) = (BTreeMap::<u32, usize>::new(), HashSet::new());
        for (_, row) in lines {
            let text = row.text();
            *amounts.entry(row.style().grade()).or_default() += text.len();
            compounds.extend(text.split(' ').filter(|it| it.contains('-')).map(bare));
        }
        let body = amounts.iter().max_by_key(|(_, amount)| **amount).map_or(0, |(grade, _)| *grade);
        let larger = amounts.into_keys().filter(|it| f64::from(*it) > 1.12 * f64::from(body));
        let steps = lines.windows(2).map(|pair| step(pair[0].1, pair[1].1));
        let mut steps: Vec<_> = steps.filter(|it| (0.9..2.5).contains(it)).collect();
        steps.sort_by(f64::total_cmp);
        let leading = steps.get(steps.len() / 3).copied().unwrap_or(1.2);
        Self { body, larger: larger.collect(), leading, compounds }
    }

    /// Whether two rows are of one block.
    fn goes_on(&self, (page, above): Line, (next_page, below): Line) -> bool {
        let (style, next, step) = (above.style(), below.style(), step(above, below));
        if style.is_code || next.is_code {
            return style.is_code == next.is_code;
        }
        if is_table_row(above) && is_table_row(below) {
            return step < 3.0 * self.leading;
        }
        let (text, next_text) = (above.text(), below.text());
        if (style.grade(), style.is_bold) != (next.grade(), next.is_bold)
            || above.0.len().max(below.0.len()) > 2
            || starts_item(&next_text)
        {
            return false;
        }
        let ends_sentence = text.ends_with(['.', '!', '?', ':', '。']);
        if page != next_page || step < 0.0 {
            return !ends_sentence && !next_text.starts_with(char::is_uppercase);
        }
        let is_indented = below.left() > above.left() + 0.7 * style.size && !starts_item(&text);
        let is_short = above.right() < below.right() - 4.0 * style.size;
        step < 1.2 * self.leading && !(ends_sentence && (is_indented || is_short))
    }

    fn block(&self, rows: &[&Row]) -> String {
        let style = rows[0].style();
        if style.is_code {
            return code(rows);
        }
        if rows.len() > 1 && rows.iter().all(|row| is_table_row(row)) {
            return table(rows);
        }
        let text = rows.iter().fold(String::new(), |text, row| self.join(text, &row.text()));
        let stands_out = self.larger.contains(&style.grade())
            || style.is_bold && style.grade() >= self.body && !text.ends_with(['.', ':']);
        let is_title = text.len() <= LONGEST_HEADING && text.contains(char::is_alphabetic);
        if let Some(item) = text.strip_prefix(BULLETS) {
            format!("- {}", item.trim_start_matches([' ', '\u{200b}']))
        } else if stands_out && is_title && rows[0].0.len() == 1 {
            markdown::heading(
                self.larger.iter().filter(|it| **it > style.grade()).count() + 1,
                &text,
            )
        } else {
            markdown::paragraph(&text)
        }
    }

    /// Adds a line to a paragraph, and mends a word that was broken between them.
    fn join(&self, mut text: String, line: &str) -> String {
        let start = text.rsplit(' ').next().unwrap_or_default();
        let is_broken = start.strip_suffix('-').is_some_and(|it| it.ends_with(char::is_alphabetic));
        let word = bare(&[start, line.split(' ').next().unwrap_or_default()].concat());
        if !is_broken {
            let runs_on = text.ends_with(is_unspaced) && line.starts_with(is_unspaced);
            text.push_str(if runs_on { "" } else { " " });
        } else if line.starts_with(char::is_lowercase) && !self.compounds.contains(&word) {
            text.pop();
        }
        if text == " " { line.into() } else { text + line }
    }
}

/// How far `below` lies under `above`, in ems.
fn step(above: &Row, below: &Row) -> f64 {
    (below.baseline() - above.baseline()) / above.style().size
}

fn is_table_row(row: &Row) -> bool {
    row.0.len() > 1 && !starts_item(&row.text())
}

fn starts_item(text: &str) -> bool {
    let number = text.split_once(' ').and_then(|(first, _)| first.strip_suffix(['.', ')']));
    text.starts_with(BULLETS) || number.is_some_and(|it| it.parse::<u8>().is_ok())
}

/// Chinese and Japanese have no spaces, and break a line within a word.
fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3000}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ff9f}')
}

fn bare(word: &str) -> String {
    word.trim_matches(|it: char| !it.is_alphanumeric()).to_lowercase()
}

/// A row with fewer cells than the fullest has its gaps where that has columns and it has none.
fn table(rows: &[&Row]) -> String {
    let columns = rows.iter().map(|row| &row.0[..]).max_by_key(|it| it.len()).unwrap_or_default();
    let cells = |Row(spans): &&Row| {
        let mut cells = Vec::new();
        for (at, span) in spans.iter().enumerate() {
            let passed = columns.partition_point(|column| column.right < span.left);
            cells.resize(
                cells.len().max(passed.min(columns.len() - spans.len() + at)),
                String::new(),
            );
            cells.push(span.text.clone());
        }
        cells
    };
    markdown::table(&Vec::from_iter(rows.iter().map(cells)))
}

fn code(rows: &[&Row]) -> String {
    const DEEPEST: f64 = 80.0;
    let margin = rows.iter().map(|row| row.left()).fold(f64::MAX, f64::min);
    let line = |row: &&Row| {
        let indent = ((row.left() - margin) / (CODE_LETTER * row.style().size)).round();
        let spaces = row.0[0].text.chars().take_while(|it| it.is_whitespace()).count();
        " ".repeat(indent.min(DEEPEST) as usize + spaces) + &row.text() + "\n"
    };
    markdown::code_block(&String::from_iter(rows.iter().map(line)))
}
