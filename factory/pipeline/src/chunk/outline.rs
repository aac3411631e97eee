//! A document as a flat list of blocks.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use reader::Format;

/// More bytes than this make a paragraph, even with a rule below it.
pub(super) const MAX_HEADING: usize = 300;

pub(crate) struct Block {
    pub(crate) range: Range<usize>,
    pub(crate) kind: Kind,
}

pub(crate) enum Kind {
    Heading {
        level: u8,
        title: String,
    },
    /// Something to read, with the code blocks and tables that it is or contains, in order.
    Content {
        unbroken: Vec<Range<usize>>,
    },
    /// A rule, an image or a bare tag. It can lie inside a chunk, but is no reason for one.
    Markup,
    /// A comment, an anchor or link definitions, which a reader never sees.
    Hidden,
}

/// The top-level blocks of a document, in order.
pub(crate) fn blocks(text: &str, format: Format) -> Vec<Block> {
    if format == Format::Code {
        return super::code::blocks(text);
    }
    let (title, body) = title_and_body(text, format);
    let start = text.len() - body.len();
    if format == Format::Text {
        return vec![Block { range: start..text.len(), kind: Kind::Content { unbroken: vec![] } }];
    }
    let events = markdown(body).into_offset_iter();
    let mut events = events.map(|(event, at)| (event, start + at.start..start + at.end));
    let title = title.map(|title| Kind::Heading { level: 1, title: title.into() });
    let mut blocks = Vec::from_iter(title.map(|kind| Block { range: 0..start, kind }));
    let mut end = start;
    while let Some((first, range)) = events.next() {
        // The parser has no event for a link definition.
        if text.get(end..range.start).is_some_and(|gap| !gap.trim().is_empty()) {
            blocks.push(Block { range: end..range.start, kind: Kind::Hidden });
        }
        let kind = match first {
            Event::Start(tag) => read_block(&tag, &text[range.clone()], &range, &mut events),
            _ => Kind::Markup,
        };
        let range = range.start.max(end)..range.end.max(end);
        end = range.end;
        blocks.push(Block { range, kind });
    }
    blocks
}

pub(crate) fn markdown(text: &str) -> Parser<'_> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_HEADING_ATTRIBUTES
        | Options::ENABLE_GFM;
    Parser::new_ext(text, options)
}

/// The title that front matter gives, and the document after that and its byte order mark.
pub(crate) fn title_and_body(text: &str, format: Format) -> (Option<&str>, &str) {
    let text = text.trim_start_matches('\u{feff}');
    let parts = (format == Format::Markdown).then(|| split_front_matter(text)).flatten();
    let (front_matter, body) = parts.unwrap_or(("", text));
    let title = front_matter.lines().find_map(|line| {
        let value = line.strip_prefix("title")?.trim_start().strip_prefix([':', '='])?;
        Some(value.trim().trim_matches(['"', '\'']))
    });
    (title.filter(|it| it.len() <= MAX_HEADING && it.contains(char::is_alphanumeric)), body)
}

fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let (fence, rest) = text.trim_start().split_once('\n')?;
    let fence = ["---", "+++"].into_iter().find(|it| *it == fence.trim_end())?;
    // A document may also open with a rule.
    rest.lines().find(|line| !line.starts_with('#')).filter(|it| it.contains([':', '=']))?;
    let mut length = 0;
    rest.split_inclusive('\n').find(|line| {
        length += line.len();
        line.trim_end() == fence
    })?;
    Some(rest.split_at(length))
}

/// Takes the events up to the end of the block that `tag` opened.
fn read_block<'a>(
    tag: &Tag,
    source: &str,
    range: &Range<usize>,
    events: impl Iterator<Item = (Event<'a>, Range<usize>)>,
) -> Kind {
    let is_unbroken = |tag: &Tag| matches!(tag, Tag::CodeBlock(_) | Tag::Table(_));
    let mut unbroken = Vec::from_iter(is_unbroken(tag).then(|| range.clone()));
    let mut visible = Visible::default();
    let mut depth = 0_usize;
    for (event, range) in events {
        visible.push(&event);
        match &event {
            Event::End(_) if depth == 0 => break,
            Event::End(_) => depth -= 1,
            Event::Start(inner) => {
                depth += 1;
                unbroken.extend(is_unbroken(inner).then_some(range));
            }
            _ => {}
        }
    }
    let is_blank = visible.text.trim_start().is_empty();
    match tag {
        Tag::Heading { level, .. }
            if let title = visible.take()
                && title.len() <= MAX_HEADING =>
        {
            Kind::Heading { level: *level as u8, title }
        }
        _ if !is_blank => Kind::Content { unbroken },
        _ if source.contains("<!--") || source.starts_with("<a ") => Kind::Hidden,
        _ => Kind::Markup,
    }
}

/// Gathers the text that a reader would see.
#[derive(Default)]
pub(crate) struct Visible {
    text: String,
    html: String,
    images: usize,
}

impl Visible {
    pub(crate) fn push(&mut self, event: &Event) {
        match event {
            Event::Start(Tag::Image { .. }) => self.images += 1,
            Event::End(TagEnd::Image) => self.images -= 1,
            _ if self.images > 0 => {}
            // Brackets that make no link come as events of their own, as in "e[x]tract".
            Event::Text(text) if matches!(&**text, "[" | "]") => {}
            Event::Text(text) | Event::Code(text) => self.text.push_str(text),
            Event::Html(html) => self.html.push_str(html),
            Event::End(TagEnd::HtmlBlock) => self.push_html(),
            Event::SoftBreak | Event::HardBreak => self.text.push(' '),
            _ => {}
        }
    }

    /// The text so far, on one line.
    pub(crate) fn take(&mut self) -> String {
        let mut line = String::with_capacity(self.text.len());
        for word in std::mem::take(&mut self.text).split_whitespace() {
            line.extend([if line.is_empty() { "" } else { " " }, word]);
        }
        line
    }

    fn push_html(&mut self) {
        let html = std::mem::take(&mut self.html);
        let mut rest = html.as_str();
        while let Some((before, tag)) = rest.split_once('<') {
            self.text.extend([before, " "]);
            rest = match tag.strip_prefix("!--") {
                Some(comment) => comment.split_once("-->").map_or("", |(_, after)| after),
                None => after_tag(tag),
            };
        }
        self.text.push_str(rest);
    }
}

fn after_tag(tag: &str) -> &str {
    let mut quoted = false;
    let is_end = |c| {
        quoted ^= c == '"';
        c == '>' && !quoted
    };
    tag.split_once(is_end).map_or("", |(_, after)| after)
}
