//! Reads a `SKILL.md` as people write it.

use std::collections::BTreeSet;

use protocol::{
    Limits, Version,
    yaml::{Prose, YamlError, quote_prose},
};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::{
    Fault, cut,
    fields::{self, Field},
    value::Value,
};

/// The most characters that the specification allows a description.
pub(super) const DESCRIPTION_MAX: usize = 1024;

/// A `SKILL.md`, in parts.
#[derive(Debug)]
pub(crate) struct Instructions {
    pub(super) has_bom: bool,
    pub(super) has_crlf: bool,
    /// The blank lines and HTML comments above the frontmatter.
    pub(super) lead: String,
    pub(super) fields: Vec<Field>,
    /// The lines of the file on which text lacked its quotes. `fields` has them.
    pub(super) unquoted: Vec<usize>,
    pub(super) body: String,
    /// The one in the frontmatter, or else the first words of the body.
    pub(super) description: String,
    pub(super) tools: BTreeSet<String>,
}

impl Instructions {
    pub(crate) fn read(bytes: &[u8]) -> Result<Self, Fault> {
        let text = reader::decode(bytes).ok_or_else(|| not_text(bytes))?;
        let (lead, yaml, body) = split(&text)?;
        let fence = 1 + lead.matches('\n').count();
        Limits::FRONTMATTER.check(yaml.len()).map_err(|limit| Fault::new(fence, limit))?;
        let (mut fields, unquoted) = read_fields(yaml)
            .map_err(|Fault { line, cause }| Fault { line: line + fence, cause })?;
        fields.iter_mut().for_each(|field| field.line += fence);

        let description = match text_of(&fields, "description") {
            Some(description) => description.into(),
            None => first_words(body).ok_or(Fault::new(
                fence,
                "there is no description, and no text to take one from; add `description:` \
                 between two lines of `---` at the top",
            ))?,
        };
        Ok(Self {
            has_bom: !bytes.starts_with(&text.as_bytes()[..text.len().min(2)]),
            has_crlf: text.trim_start().split('\n').next().is_some_and(|it| it.ends_with('\r')),
            lead: lead.into(),
            tools: asked_for(&fields, body)?,
            fields,
            unquoted: unquoted.into_iter().map(|line| line + fence).collect(),
            body: body.into(),
            description,
        })
    }

    pub(super) fn name(&self) -> Option<&str> {
        text_of(&self.fields, "name")
    }

    pub(super) fn version(&self) -> Option<Version> {
        let nested = field(&self.fields, "metadata").and_then(|it| it.value.get("version"));
        let texts = [text_of(&self.fields, "version"), nested.and_then(Value::as_text)];
        texts.into_iter().flatten().find_map(|text| text.trim().parse().ok())
    }
}

pub(super) fn field<'a>(fields: &'a [Field], key: &str) -> Option<&'a Field> {
    fields.iter().find(|field| field.key == key)
}

/// A key's text without the space around it, unless that is empty.
pub(super) fn text_of<'a>(fields: &'a [Field], key: &str) -> Option<&'a str> {
    Some(field(fields, key)?.value.as_text()?.trim()).filter(|text| !text.is_empty())
}

fn not_text(bytes: &[u8]) -> Fault {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    Fault::new(1 + valid.matches('\n').count(), YamlError::NotText)
}

/// What is above the frontmatter, the frontmatter without its fences, and the body.
fn split(text: &str) -> Result<(&str, &str, &str), Fault> {
    let mut rest = text.trim_start();
    while let Some((_, after)) = rest.strip_prefix("<!--").and_then(|it| it.split_once("-->")) {
        rest = after.trim_start();
    }
    if rest.starts_with("---\r") && !rest.starts_with("---\r\n") {
        return Err(Fault::new(1, "its lines end in a bare CR; save it with LF or CRLF"));
    }
    let is_fence = |line: &str| line.trim_end_matches([' ', '\t', '\r', '\n']) == "---";
    let mut lines = rest.split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| is_fence(line)) else {
        return Ok(("", "", text));
    };
    let (lead, rest) = (&text[..text.len() - rest.len()], &rest[opening.len()..]);
    let mut end = 0;
    for line in lines {
        if is_fence(line) {
            return Ok((lead, &rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    let line = 1 + lead.matches('\n').count();
    Err(Fault::new(line, "the frontmatter that starts here has no closing `---`"))
}

/// The fields, and the lines that had to be given quotes.
fn read_fields(yaml: &str) -> Result<(Vec<Field>, Vec<usize>), Fault> {
    let not_text = |fields: &[Field]| {
        let mut texts = ["name", "description"].into_iter().filter_map(|key| field(fields, key));
        let field = texts.find(|field| field.value.as_text().is_none())?;
        Some(Fault::new(field.line, format!("`{}` must be text; put it in quotes", field.key)))
    };
    let parse = |yaml| fields::parse(yaml).and_then(|it| not_text(&it).map_or(Ok(it), Err));
    if let Ok(fields) = parse(yaml) {
        return Ok((fields, Vec::new()));
    }
    let quoted = quote_prose(yaml, Prose::Frontmatter);
    let lines = (1..).zip(yaml.lines().zip(quoted.lines()));
    Ok((parse(&quoted)?, lines.filter(|(_, (old, new))| old != new).map(|(at, _)| at).collect()))
}

/// The `allowed-tools`, and a name for each way in which a skill can have an agent run a command
/// unasked, so that consent shows those too.
fn asked_for(fields: &[Field], body: &str) -> Result<BTreeSet<String>, Fault> {
    let mut asked = field(fields, "allowed-tools").map(tools).transpose()?.unwrap_or_default();
    let starts_word = |(at, _)| body[..at].chars().next_back().is_none_or(char::is_whitespace);
    let has_inline = body.match_indices("!`").any(starts_word) || body.contains("```!");
    asked.extend(field(fields, "hooks").map(|_| "hooks".into()));
    asked.extend(has_inline.then(|| "inline-commands".into()));
    Ok(asked)
}

fn tools(field: &Field) -> Result<BTreeSet<String>, Fault> {
    let tools = match &field.value {
        Value::Text(text) => Some(split_tools(text).collect()),
        Value::List(items) => items.iter().map(|item| Some(item.as_text()?.trim())).collect(),
        Value::Map(_) => None,
    };
    let tools: Vec<_> =
        tools.ok_or(Fault::new(field.line, "`allowed-tools` must be text or a list of texts"))?;
    Ok(tools.into_iter().filter(|tool| !tool.is_empty()).map(Into::into).collect())
}

/// Splits at spaces and commas, but not within the brackets of `Bash(git add:*)`.
pub(super) fn split_tools(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    text.split(move |c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (c == ',' || c.is_whitespace())
    })
}

/// The first paragraph of some Markdown, or else its first heading.
fn first_words(markdown: &str) -> Option<String> {
    let (mut heading, mut text) = (None, String::new());
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::Paragraph | Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            Event::End(end @ (TagEnd::Paragraph | TagEnd::Heading(_)))
                if !text.trim().is_empty() =>
            {
                let words = cut(text.trim(), DESCRIPTION_MAX).to_owned();
                if end == TagEnd::Paragraph {
                    return Some(words);
                }
                heading.get_or_insert(words);
            }
            _ => {}
        }
    }
    heading
}
