//! Runs of text become spans, spans become rows, and rows are put in the order in which they are read.

use std::mem;

use super::{Span, Style, columns};

/// Gaps, in ems: the least between words, between columns, and between the cells of a table.
pub(super) const WORD_GAP: f64 = 0.15;
pub(super) const COLUMN_GAP: f64 = 0.8;
const CELL_GAP: f64 = 1.15;

/// The spans on one baseline, from the left. There is at least one.
#[derive(Debug)]
pub(super) struct Row(pub(super) Vec<Span>);

impl Row {
    pub(super) fn text(&self) -> String {
        Vec::from_iter(self.0.iter().map(|it| it.text.trim())).join(" ")
    }

    pub(super) fn style(&self) -> Style {
        self.0.iter().fold(self.0[0].style, |style, it| style.and(it.style))
    }

    pub(super) fn baseline(&self) -> f64 {
        self.0[0].baseline
    }

    pub(super) fn left(&self) -> f64 {
        self.0[0].left
    }

    pub(super) fn right(&self) -> f64 {
        self.0[self.0.len() - 1].right
    }
}

impl Span {
    fn is_level_with(&self, other: &Self) -> bool {
        (self.baseline - other.baseline).abs() < self.style.size.max(other.style.size) / 2.0
    }

    /// The gap before `next`, in ems.
    fn gap(&self, next: &Self) -> f64 {
        (next.left - self.right) / self.style.size.max(next.style.size)
    }

    fn append(&mut self, next: &Self) {
        if self.gap(next) > WORD_GAP && !self.text.ends_with(' ') {
            self.text.push(' ');
        }
        // A power, or the mark of a footnote, would become the number's last digit.
        let is_raised = self.baseline - next.baseline > 0.2 * self.style.size;
        if is_raised
            && self.text.ends_with(char::is_numeric)
            && next.text.starts_with(char::is_numeric)
        {
            self.text.push('^');
        }
        self.text.push_str(&next.text);
        (self.right, self.style) = (next.right, self.style.and(next.style));
    }
}

/// Adds a run to the last span, or starts a span with it.
pub(super) fn add(spans: &mut Vec<Span>, run: Span) {
    // The bound is loose to the left, where accents go and where guessed widths run ahead.
    let last = spans.last_mut().filter(|last| {
        last.is_level_with(&run) && run.left >= last.left && last.gap(&run) < COLUMN_GAP
    });
    match (last, run.text.trim().is_empty()) {
        (Some(last), false) => last.append(&run),
        (Some(last), true) if !last.text.ends_with(' ') => last.text.push(' '),
        (None, false) => spans.push(run),
        (_, true) => {}
    }
}

/// The rows across the whole page, from the top.
pub(super) fn rows(mut spans: Vec<Span>) -> Vec<Row> {
    spans.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut rows = Vec::<Row>::new();
    for span in spans {
        match rows.last_mut() {
            Some(row) if row.0[0].is_level_with(&span) => row.0.push(span),
            _ => rows.push(Row(vec![span])),
        }
    }
    rows.iter_mut().for_each(|row| row.0.sort_by(|a, b| a.left.total_cmp(&b.left)));
    rows
}

/// One column after the other, between whatever spans them. Each span is then a cell.
pub(super) fn in_reading_order(page: Vec<Row>) -> Vec<Row> {
    let gutters = columns::gutters(&page);
    let column = |x: f64| gutters.partition_point(|gutter| *gutter < x);
    let (mut ordered, mut columns) = (Vec::new(), vec![Vec::new(); gutters.len() + 1]);
    for row in page {
        if row.0.iter().all(|it| column(it.left) == column(it.right)) {
            row.0.into_iter().for_each(|span| columns[column(span.left)].push(span));
        } else {
            ordered.extend(columns.iter_mut().map(mem::take).flat_map(rows).chain([row]));
        }
    }
    ordered.extend(columns.into_iter().flat_map(rows));

    for Row(spans) in &mut ordered {
        spans.dedup_by(|next, cell| {
            // Justified text stretches most after a sentence.
            let slack = if cell.text.trim_end().ends_with(['.', '?', '!']) { 2.0 } else { 1.0 };
            let is_one_cell = cell.gap(next) < CELL_GAP * slack;
            if is_one_cell {
                cell.append(next);
            }
            is_one_cell
        });
    }
    ordered
}
