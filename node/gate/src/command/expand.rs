//! Works out the values of words: variables, substitutions, `~`, braces and field splitting.

use super::glob;
use super::judge::{Judge, STEP};
use super::shell::Shell;
use super::syntax::{Part, Piece, Word};
use super::value::{UNKNOWN, Value};

/// The longest value from which `${name%pattern}` and its kin are worked out.
const MAX_TRIMMED: usize = 512;

impl Judge<'_> {
    /// The value of a word that the shell does not split.
    pub(super) fn value(&mut self, word: &Word, shell: &Shell, input: &Value) -> Value {
        word.iter().enumerate().map(|(at, part)| self.part(part, at == 0, shell, input)).collect()
    }

    /// The arguments that `words` become.
    pub(super) fn fields(&mut self, words: &[Word], shell: &Shell, input: &Value) -> Vec<Value> {
        let mut fields = Vec::new();
        for word in words {
            let mut open: Option<Value> = None;
            let mut complete = Vec::new();
            let mut has_braces = false;
            for (at, part) in word.iter().enumerate() {
                let value = self.part(part, at == 0, shell, input);
                let pieces = match &part.piece {
                    Piece::Variable(name)
                        if name == "@" && part.quoted && !value.text.is_empty() =>
                    {
                        shell.positional().to_vec()
                    }
                    Piece::Text(text) => {
                        has_braces |= !part.quoted && text.contains('{');
                        vec![value]
                    }
                    _ if part.quoted => vec![value],
                    _ => {
                        value.text.split([' ', '\t', '\n']).map(|it| value.with_text(it)).collect()
                    }
                };
                self.spend(pieces.len() * STEP);
                for (at, piece) in pieces.iter().enumerate() {
                    complete.extend(open.take_if(|_| at > 0));
                    if part.quoted || !piece.text.is_empty() {
                        open.get_or_insert_default().push(piece);
                    }
                }
            }
            complete.extend(open);
            fields.extend(if has_braces { self.braces(complete) } else { complete });
        }
        fields
    }

    /// Turns `a{b,c}` into `ab` and `ac`.
    fn braces(&mut self, mut pending: Vec<Value>) -> Vec<Value> {
        let mut expanded = Vec::new();
        pending.reverse();
        while let Some(value) = pending.pop() {
            let group = value
                .text
                .split_once('}')
                .and_then(|(head, tail)| Some((head.rsplit_once('{')?, tail)));
            match group.filter(|((_, choices), _)| choices.contains(',')) {
                Some(((head, choices), tail)) => {
                    let choices =
                        choices.rsplit(',').take_while(|_| self.spend(value.text.len() + STEP));
                    pending.extend(
                        choices.map(|choice| value.with_text([head, choice, tail].concat())),
                    );
                }
                None => expanded.push(value),
            }
        }
        expanded
    }

    fn part(&mut self, part: &Part, first: bool, shell: &Shell, input: &Value) -> Value {
        self.descend(|judge| match &part.piece {
            Piece::Text(text) => match text.strip_prefix('~').filter(|_| first && !part.quoted) {
                Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                    [shell.variable("HOME"), Value::written(rest)].into_iter().collect()
                }
                Some(rest) => Value::written(format!("/home/{rest}")),
                None => Value::written(text),
            },
            Piece::Variable(name) => shell.variable(name),
            Piece::Modified { name, operator, operand } => {
                modified(shell.variable(name), operator, judge.value(operand, shell, input))
            }
            Piece::Output(body) => {
                let output = judge.subshell(body, shell, input);
                output.with_text(output.text.trim_end_matches('\n'))
            }
            Piece::PipeFrom(body) => {
                let output = judge.subshell(body, shell, input);
                let pipe = format!("/dev/fd/pipe{}", judge.written.len());
                judge.written.insert(pipe.clone(), output);
                Value::written(pipe)
            }
            Piece::PipeTo(body) => {
                judge.subshell(body, shell, &Value::made_from([input]));
                Value::written("/dev/stdout")
            }
            Piece::Number(inner) => {
                judge.subshell(inner, shell, input);
                Value::written("*")
            }
            Piece::Unknown(inner) => Value::made_from([&judge.subshell(inner, shell, input)]),
        })
    }
}

fn modified(value: Value, operator: &str, operand: Value) -> Value {
    let text = value.text.as_str();
    match operator {
        ":-" | "-" if text.is_empty() => return operand,
        // Nothing in sight sets it.
        ":-" | "-" if value == Value::of_environment(UNKNOWN) && !operand.text.is_empty() => {
            return operand;
        }
        ":-" | "-" if !value.is_known() => return value.tainted_by(&operand),
        ":-" | "-" | ":?" | "?" => return value,
        _ if !value.is_known()
            || text.len() > MAX_TRIMMED
            || operand.text.contains([UNKNOWN, '[']) =>
        {
            return Value::made_from([&value, &operand]);
        }
        _ => {}
    }
    let cuts = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
    let cuts = cuts
        .map(|(head, tail)| if operator.starts_with('#') { (head, tail) } else { (tail, head) });
    let kept = cuts.filter(|(cut, _)| glob::matches(&operand.text, cut)).map(|(_, kept)| kept);
    let kept = if operator.len() == 2 {
        kept.min_by_key(|it| it.len())
    } else {
        kept.max_by_key(|it| it.len())
    };
    value.with_text(kept.unwrap_or(text))
}
