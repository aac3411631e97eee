//! Frontmatter as a list of keys, each with its value and the lines that it was written on.

use std::{
    collections::{HashMap, HashSet},
    mem,
    ops::Range,
};

use protocol::Limits;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, StructureStyle};

use super::{
    Fault,
    value::{Value, is_unprintable, scalar},
};

/// One top-level key.
#[derive(Debug)]
pub(super) struct Field {
    pub(super) key: String,
    pub(super) value: Value,
    pub(super) line: usize,
    /// YAML that gives this key and value, whatever becomes of the other fields.
    pub(super) source: String,
    /// The comments in `source`.
    pub(super) comments: Vec<String>,
    /// Whether `source` keeps to the part of YAML that the reference validator reads.
    pub(super) is_strict: bool,
}

/// Reads a mapping. Empty YAML has no fields. Lines count from 1 within `yaml`.
pub(super) fn parse(yaml: &str) -> Result<Vec<Field>, Fault> {
    let mut reader = Reader {
        yaml,
        events: Parser::new_from_str(yaml),
        anchors: HashMap::new(),
        expanded: 0,
        scalars: Vec::new(),
        indent: 0,
        is_strict: true,
    };
    let (mut entries, mut is_block) = (None, true);
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (Event::MappingStart { style, .. }, _) if entries.is_none() => {
                is_block = style == StructureStyle::Block;
                entries = Some(reader.entries(1)?);
            }
            (
                Event::MappingStart { .. } | Event::SequenceStart { .. } | Event::Scalar { .. },
                at,
            ) => {
                return Err(Fault::new(
                    at.start.line(),
                    "expected a line such as `name: my-skill`",
                ));
            }
            _ => {}
        }
    }
    let entries = entries.unwrap_or_default();
    let stand_alone = is_block
        && reader.anchors.is_empty()
        && entries.iter().all(|entry| entry.at.start.col() == 0)
        && !yaml.lines().any(|line| line.starts_with("..."));

    // Comments above the first key go with it.
    let starts = entries.iter().skip(1).map(|entry| bytes(&entry.at).start);
    let bounds: Vec<_> = [0].into_iter().chain(starts).chain([yaml.len()]).collect();
    let fields = entries.into_iter().zip(bounds.windows(2)).map(|(entry, bounds)| {
        let Entry { key, value, at, is_strict } = entry;
        let syntax = between_scalars(yaml, bounds[0]..bounds[1], &reader.scalars);
        let comments = syntax.lines().filter_map(|line| Some(line[line.find('#')?..].into()));
        let comments: Vec<String> = comments.collect();
        let source = match stand_alone {
            true => yaml[bounds[0]..bounds[1]].into(),
            false => format!("{}: {}\n{}", scalar(&key), value.flow(), comment_lines(&comments)),
        };
        let has_tab =
            syntax.lines().any(|line| line.split('#').take(1).any(|it| it.contains('\t')));
        let is_strict = is_strict
            && stand_alone
            && !has_tab
            && !source.contains("---")
            && !source.contains(|c| is_unprintable(c) && !"\t\r\n".contains(c));
        Field { key, value, line: at.start.line(), source, comments, is_strict }
    });
    Ok(fields.collect())
}

/// Comments, each on a line of its own, in a form that no reader stumbles over.
pub(super) fn comment_lines(comments: &[String]) -> String {
    let line = |it: &String| it.replace("---", "- - - ").replace(is_unprintable, " ") + "\n";
    comments.iter().map(line).collect()
}

/// What `range` holds besides scalars: punctuation, white space and comments.
fn between_scalars(yaml: &str, range: Range<usize>, scalars: &[Range<usize>]) -> String {
    let first = scalars.partition_point(|scalar| scalar.start < range.start);
    let (mut syntax, mut at) = (String::new(), range.start);
    for scalar in scalars[first..].iter().take_while(|scalar| scalar.start < range.end) {
        syntax.push_str(yaml.get(at..scalar.start).unwrap_or_default());
        at = at.max(scalar.end);
    }
    syntax + yaml.get(at..range.end).unwrap_or_default()
}

fn bytes(span: &Span) -> Range<usize> {
    span.byte_range().expect("a parser of a string knows its offsets")
}

struct Entry {
    key: String,
    value: Value,
    at: Span,
    is_strict: bool,
}

struct Reader<'a> {
    yaml: &'a str,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    /// The size of what aliases have stood for.
    expanded: usize,
    scalars: Vec<Range<usize>>,
    /// Of the mapping last read.
    indent: usize,
    /// Of the entry at hand.
    is_strict: bool,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
        let event = self.events.next().expect("nothing is read past an error or the end");
        event.map_err(|error| Fault::new(error.marker().line(), error.info()))
    }

    /// The rest of a mapping.
    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>, Fault> {
        let (mut entries, mut keys, mut indents) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut all_strict = mem::replace(&mut self.is_strict, true);
        while let Some((key, at)) = self.value(depth)? {
            let fault = |cause| Fault::new(at.start.line(), cause);
            let key = key.to_text().into_owned();
            // With either, two readers could disagree on which tools are allowed.
            if key == "<<" {
                return Err(fault("`<<` is not read by every agent; write the keys out".into()));
            }
            if !keys.insert(key.clone()) {
                return Err(fault(format!("the key {key:?} is there twice")));
            }
            let (value, _) =
                self.value(depth)?.ok_or_else(|| fault("a value is missing".into()))?;
            if let Value::Map(_) = value {
                indents.insert(self.indent);
            }
            let is_strict = mem::replace(&mut self.is_strict, true);
            all_strict &= is_strict;
            entries.push(Entry { key, value, at, is_strict });
        }
        // The validator wants the mappings within one mapping to be indented alike.
        self.is_strict = all_strict && indents.len() < 2;
        self.indent = entries.first().map_or(0, |entry| entry.at.start.col());
        Ok(entries)
    }

    /// The next value, or `None` at the end of a list or mapping.
    fn value(&mut self, depth: usize) -> Result<Option<(Value, Span)>, Fault> {
        let (event, at) = self.next()?;
        let too_much = |limit| Fault::new(at.start.line(), limit);
        Limits::YAML_DEPTH.check(depth).map_err(too_much)?;
        let (value, anchor, is_strict) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                self.scalars.push(bytes(&at));
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                let trips = self.yaml.get(bytes(&at)).is_some_and(|it| it.contains('\t'))
                    || matches!(&*value, "=" | "<<");
                let is_strict = tag.is_none() && !(is_plain && trips);
                let is_null = is_plain && matches!(&*value, "~" | "null");
                (
                    Value::Text(if is_null { String::new() } else { value.into() }),
                    anchor_id,
                    is_strict,
                )
            }
            Event::SequenceStart { style, anchor_id, tag, .. } => {
                let mut items = Vec::new();
                while let Some((item, _)) = self.value(depth + 1)? {
                    items.push(item);
                }
                (Value::List(items), anchor_id, tag.is_none() && style == StructureStyle::Block)
            }
            Event::MappingStart { style, anchor_id, tag, .. } => {
                let entries = self.entries(depth + 1)?.into_iter().map(|it| (it.key, it.value));
                let is_strict = tag.is_none() && style == StructureStyle::Block;
                (Value::Map(entries.collect()), anchor_id, is_strict)
            }
            Event::Alias { anchor_id, .. } => {
                let value = self.anchors.get(&anchor_id);
                let value = value.ok_or(Fault::new(at.start.line(), "an alias names itself"))?;
                self.expanded += value.size();
                Limits::YAML_ALIASES.check(self.expanded).map_err(too_much)?;
                (value.clone(), 0, false)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Ok(None),
            _ => return Err(Fault::new(at.start.line(), "expected a value")),
        };
        self.is_strict &= is_strict;
        if anchor != 0 {
            self.anchors.insert(anchor, value.clone());
        }
        Ok(Some((value, at)))
    }
}
