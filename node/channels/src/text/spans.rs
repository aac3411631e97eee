//! Markdown as runs of text, each in one style.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::Style;

/// With no bound, the indents of a nested list would grow as the square of its length.
const DEEPEST_INDENT: usize = 8;

#[derive(Default)]
struct Spans {
    all: Vec<(Style, String)>,
    /// Line ends that are owed before the next text.
    gap: usize,
    /// A list item has begun, and has no text yet.
    is_after_bullet: bool,
    bold: usize,
    is_code: bool,
    /// The next number of each list that is open, or none for bullets.
    lists: Vec<Option<u64>>,
    /// Where each open link leads.
    links: Vec<String>,
}

/// HTML is text like any other, and a link or an image shows where it leads.
pub(super) fn of(markdown: &str) -> Vec<(Style, String)> {
    let mut spans = Spans::default();
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        spans.take(event, &markdown[range]);
    }
    spans.all.into_iter().flat_map(|(style, text)| with_links(style, text)).collect()
}

/// Where `markdown` has code or a quotation.
pub(super) fn quoted(markdown: &str) -> Vec<Range<usize>> {
    let is_quoted = |event: &Event| {
        matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_)))
    };
    Parser::new(markdown).into_offset_iter().filter(|it| is_quoted(&it.0)).map(|it| it.1).collect()
}

impl Spans {
    fn take(&mut self, event: Event, source: &str) {
        let is_starred = source.starts_with('*');
        match event {
            Event::Start(Tag::Strong) if is_starred => self.bold += 1,
            Event::End(TagEnd::Strong) if is_starred => self.bold -= 1,
            // These are as often part of a name or a sum, such as `__init__.py` or `2*3*4`.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => self.text("__"),
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                self.text(if is_starred { "*" } else { "_" })
            }
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Code(code) if code.contains('`') || code.trim().is_empty() => self.text(&code),
            Event::Code(code) => self.push(Style::Code, &code),
            Event::Text(text) if self.is_code => self.push(Style::Block, &text),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.text(&text),
            Event::SoftBreak | Event::HardBreak => self.leave(1),
            _ => self.leave(2),
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.into_string())
            }
            Tag::Item => {
                let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(DEEPEST_INDENT));
                let bullet = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}.", std::mem::replace(next, *next + 1)),
                    _ => "•".into(),
                };
                self.leave(1);
                self.push(Style::Plain, &format!("{indent}{bullet} "));
                self.is_after_bullet = true;
            }
            Tag::List(first) => {
                self.leave(if self.lists.is_empty() { 2 } else { 1 });
                self.lists.push(first);
            }
            Tag::CodeBlock(_) => (self.is_code, self.gap) = (true, 2),
            tag => {
                self.bold += usize::from(matches!(tag, Tag::Heading { .. }));
                self.leave(2);
            }
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Link | TagEnd::Image => {
                let target = self.links.pop().unwrap_or_default();
                if !self.all.last().is_some_and(|(_, text)| text.ends_with(&target)) {
                    self.push(Style::Plain, &format!(" ({target})"));
                }
            }
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::Item => self.is_after_bullet = false,
            tag => {
                self.bold -= usize::from(matches!(tag, TagEnd::Heading(_)));
                self.is_code = false;
                self.leave(2);
            }
        }
    }

    fn leave(&mut self, lines: usize) {
        if !self.is_after_bullet {
            self.gap = self.gap.max(lines);
        }
    }

    fn text(&mut self, text: &str) {
        self.push(if self.bold > 0 { Style::Bold } else { Style::Plain }, text);
    }

    fn push(&mut self, style: Style, text: &str) {
        let gap = std::mem::take(&mut self.gap);
        if gap > 0 && !self.all.is_empty() {
            self.push(Style::Plain, &"\n".repeat(gap));
        }
        self.is_after_bullet = false;
        match self.all.last_mut() {
            Some((last, before)) if *last == style => before.push_str(text),
            _ => self.all.push((style, text.into())),
        }
    }
}

/// An address is set apart, since escaping its characters would break it.
fn with_links(style: Style, text: String) -> Vec<(Style, String)> {
    let (mut spans, mut rest) = (Vec::new(), text.as_str());
    let starts = |rest: &str| {
        let mut all = rest.match_indices("http").map(|(at, _)| at);
        all.find(|at| ["http://", "https://"].iter().any(|it| rest[*at..].starts_with(it)))
    };
    while let Some(at) = starts(rest).filter(|_| matches!(style, Style::Plain | Style::Bold)) {
        let word = rest[at..].split(|it: char| it.is_whitespace() || "<>`\"".contains(it)).next();
        let link = word.unwrap_or_default().trim_end_matches(['.', ',', ';', '!', '?', ')', ']']);
        spans.extend([(style, rest[..at].into()), (Style::Link, link.into())]);
        rest = &rest[at + link.len()..];
    }
    spans.push((style, rest.to_owned()));
    spans.retain(|(_, text)| !text.is_empty());
    spans
}
