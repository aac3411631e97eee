//! Repairs a `SKILL.md`'s frontmatter. A field that needs no repair keeps its lines.

use std::{collections::HashSet, mem};

use protocol::SkillName;

use super::{
    Instructions, Purpose, cut,
    fields::{Field, comment_lines},
    instructions::{DESCRIPTION_MAX, field, split_tools, text_of},
    value::{Value, line, quoted, scalar},
};

const COMPATIBILITY_MAX: usize = 500;
/// The keys that the specification defines.
const KEYS: [&str; 6] =
    ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];

/// The repaired text and what was done to it, or `None` if the file is right as it is.
pub(super) fn repair(
    skill: Instructions,
    name: &SkillName,
    purpose: Purpose,
) -> Option<(String, Vec<String>)> {
    let mut repair = Repair { skill, above_body: String::new(), done: Vec::new() };
    repair.syntax();
    repair.name(name);
    repair.description();
    if purpose == Purpose::Export {
        let mut moved = repair.unknown_keys();
        moved.extend(repair.compatibility());
        repair.strict_yaml();
        repair.add_metadata(moved);
    }
    (!repair.done.is_empty()).then(|| (repair.text(), repair.done))
}

struct Repair {
    skill: Instructions,
    /// What no longer fits in or above the frontmatter.
    above_body: String,
    done: Vec<String>,
}

impl Repair {
    fn syntax(&mut self) {
        let Instructions { has_bom, lead, unquoted, .. } = &self.skill;
        if *has_bom {
            self.done.push("saved SKILL.md as UTF-8 without a byte order mark".into());
        }
        if !lead.trim().is_empty() {
            self.above_body = format!("{}\n", lead.trim());
            self.done.push("moved the comment above the frontmatter below it".into());
        } else if !lead.is_empty() {
            self.done.push("removed the blank space above the frontmatter".into());
        }
        let quoted =
            |line| format!("quoted the text on line {line}, which YAML did not read as text");
        self.done.extend(unquoted.iter().map(quoted));
    }

    fn name(&mut self, name: &SkillName) {
        let new = scalar(name.as_str());
        let (source, done) = match self.skill.name() {
            Some(old) if old == name.as_str() => return,
            Some(old) => (
                format!("name: {new} # was {}\n", quoted(old)),
                format!("changed the name from {old:?} to \"{name}\""),
            ),
            None => (format!("name: {new}\n"), format!("added the name \"{name}\"")),
        };
        self.set(0, "name", name.as_str(), source);
        self.done.push(done);
    }

    fn description(&mut self) {
        let whole = self.skill.description.clone();
        let kept = cut(&whole, DESCRIPTION_MAX);
        if text_of(&self.skill.fields, "description").is_none() {
            self.done.push("added a description, from the first words of the body".into());
        } else if self.is_longer("description", DESCRIPTION_MAX) {
            self.above_body += &format!("\n{whole}\n\n");
            self.done.push(format!(
                "cut the description to {DESCRIPTION_MAX} characters; all of it now starts the body"
            ));
        } else {
            return;
        }
        self.set(1, "description", kept, line("description", kept));
    }

    /// Takes out the fields that belong under `metadata`.
    fn unknown_keys(&mut self) -> Vec<Moved> {
        let unknown = self.skill.fields.extract_if(.., |field| !KEYS.contains(&&*field.key));
        let moved = unknown.map(|Field { key, value, comments, .. }| {
            self.done.push(format!("moved the key {key:?} under `metadata`"));
            Moved { key, text: value.to_text().into(), comments }
        });
        moved.collect()
    }

    fn compatibility(&mut self) -> Option<Moved> {
        const KEY: &str = "compatibility";
        let value = &field(&self.skill.fields, KEY)?.value;
        let (was_text, text) = (value.as_text().is_some(), value.to_text().into_owned());
        let too_long = self.is_longer(KEY, COMPATIBILITY_MAX);
        if too_long {
            self.done.push(format!(
                "cut `{KEY}` to {COMPATIBILITY_MAX} characters; all of it is under `metadata`"
            ));
        } else if was_text {
            return None;
        } else {
            self.done.push(format!("wrote `{KEY}` as text"));
        }
        let kept = cut(&text, COMPATIBILITY_MAX);
        self.set(0, KEY, kept, line(KEY, kept));
        too_long.then(|| Moved { key: KEY.into(), text, comments: Vec::new() })
    }

    fn strict_yaml(&mut self) {
        for field in self.skill.fields.iter_mut().filter(|field| !field.is_strict) {
            field.source = strict(&field.key, &field.value) + &comment_lines(&field.comments);
            self.done.push(format!("wrote `{}` in the plain YAML that validators read", field.key));
        }
    }

    fn add_metadata(&mut self, mut moved: Vec<Moved>) {
        const KEY: &str = "metadata";
        if moved.is_empty() {
            return;
        }
        let (mut source, mut taken) = (format!("{KEY}:\n"), HashSet::new());
        let fields = &mut self.skill.fields;
        let at = fields.iter().position(|field| field.key == KEY).unwrap_or(fields.len());
        match (at < fields.len()).then(|| fields.remove(at)) {
            Some(Field { value: Value::Map(old), source: lines, .. }) if !old.is_empty() => {
                taken.extend(old.into_iter().map(|(key, _)| key));
                source = lines;
            }
            Some(Field { key, value, comments, .. }) if value.size() > 1 => {
                moved.insert(0, Moved { key, text: value.to_text().into(), comments });
            }
            Some(Field { comments, .. }) => source += &comment_lines(&comments),
            None => {}
        }
        let is_yaml = |line: &&str| !line.trim().is_empty() && !line.trim().starts_with('#');
        let first_key = source.lines().filter(is_yaml).nth(1);
        let indent = " ".repeat(first_key.map_or(2, |it| it.len() - it.trim_start().len()));
        for Moved { mut key, text, comments } in moved {
            while !taken.insert(key.clone()) {
                key.insert_str(0, "top-level-");
            }
            source.extend([&*indent, &line(&key, &text), &comment_lines(&comments)]);
        }
        self.set(at, KEY, "", source);
    }

    fn is_longer(&self, key: &str, max: usize) -> bool {
        field(&self.skill.fields, key).is_some_and(|it| it.value.to_text().chars().count() > max)
    }

    /// Gives a key new lines, and keeps its comments. A key that is not there goes to place `at`.
    fn set(&mut self, at: usize, key: &str, text: &str, source: String) {
        let fields = &mut self.skill.fields;
        let (key, value) = (key.into(), Value::Text(text.into()));
        let new = Field { key, value, line: 0, source, comments: Vec::new(), is_strict: true };
        match fields.iter_mut().find(|field| field.key == new.key) {
            Some(field) => {
                let old = mem::replace(field, new);
                field.source += &comment_lines(&old.comments);
            }
            None => fields.insert(at.min(fields.len()), new),
        }
    }

    fn text(&self) -> String {
        let fields: String = self.skill.fields.iter().map(|field| field.source.as_str()).collect();
        let head = format!("---\n{fields}---\n{}", self.above_body).replace("\r\n", "\n");
        (if self.skill.has_crlf { head.replace('\n', "\r\n") } else { head }) + &self.skill.body
    }
}

/// What goes under `metadata`.
struct Moved {
    key: String,
    text: String,
    comments: Vec<String>,
}

/// A field that the specification defines, without brackets, anchors or tags.
fn strict(key: &str, value: &Value) -> String {
    match (key, value) {
        ("metadata", Value::Map(entries)) => {
            let lines = entries.iter().map(|(key, it)| format!("  {}", line(key, &it.to_text())));
            format!("{key}:\n{}", lines.collect::<String>())
        }
        ("allowed-tools", Value::List(items)) => {
            let tools: Vec<_> = items.iter().map(Value::to_text).collect();
            let text = tools.join(" ");
            if tools.is_empty() || split_tools(&text).eq(tools.iter().map(|tool| &**tool)) {
                return line(key, &text);
            }
            // A tool with a space in its name would become two.
            let lines = tools.iter().map(|tool| format!("  - {}\n", scalar(tool)));
            format!("{key}:\n{}", lines.collect::<String>())
        }
        _ => line(key, &value.to_text()),
    }
}
