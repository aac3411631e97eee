//! Turns the nodes of one shell word into its [`Part`]s.
//!
//! The grammar splits `$a/$b/c` in two, joins neighbouring backticks and misses those in a heredoc.
//! So only its bracketed and quoted nodes are used, and the text between them is read here.

use std::ops::Range;

use tree_sitter::Node;

use super::parse::{Source, children};
use super::syntax::{Part, Piece, Statement, Word};

impl Source<'_> {
    /// Groups the nodes that no blank separates.
    pub(super) fn touching<'n, 't>(
        self,
        nodes: &'n [Node<'t>],
    ) -> impl Iterator<Item = &'n [Node<'t>]> {
        nodes.chunk_by(move |a, b| {
            matches!(self.slice(a.end_byte()..b.start_byte()), Some("" | "\\\n"))
        })
    }

    pub(super) fn words(self, nodes: &[Node]) -> Option<Vec<Word>> {
        // The grammar takes a line that starts with a backslash for more words of the line before.
        let runs_on = nodes.iter().any(|node| self.text[node.start_byte()..].starts_with('\n'));
        self.touching(nodes).map(|nodes| self.word(nodes).filter(|_| !runs_on)).collect()
    }

    pub(super) fn word(self, nodes: &[Node]) -> Option<Word> {
        let Some((first, last)) = nodes.first().zip(nodes.last()) else { return Some(Word::new()) };
        self.span(first.start_byte()..last.end_byte(), nodes, false)
    }

    pub(super) fn heredoc(self, nodes: &[Node]) -> Option<Word> {
        let find = |kind| nodes.iter().copied().find(|node| node.kind() == kind);
        let Some(body) = find("heredoc_body") else { return Some(Word::new()) };
        if self.text_of(find("heredoc_start")?)?.contains(['\'', '"', '\\']) {
            return Some(vec![text(self.text_of(body)?, true)]);
        }
        self.span(body.byte_range(), &children(body), true)
    }

    fn span(self, range: Range<usize>, nodes: &[Node], quoted: bool) -> Option<Word> {
        let this = self.deeper()?;
        let (mut word, mut start) = (Word::new(), range.start);
        let mut pending: Vec<_> = nodes.iter().rev().copied().collect();
        while let Some(node) = pending.pop() {
            if matches!(
                node.kind(),
                "concatenation" | "command_name" | "translated_string" | "number"
            ) {
                pending.extend(children(node).into_iter().rev());
            } else if let Some(parts) = this.enclosed(node, quoted)? {
                // Inside quotes, the grammar counts the blanks before an expansion as part of it.
                let own_start = node.end_byte() - this.text_of(node)?.trim_start().len();
                this.plain(this.slice(start..own_start)?, quoted, &mut word)?;
                word.extend(parts);
                start = node.end_byte();
            }
        }
        this.plain(this.slice(start..range.end)?, quoted, &mut word)?;
        Some(word)
    }

    /// The parts of a bracketed or quoted node, or `Some(None)` for any other.
    fn enclosed(self, node: Node, quoted: bool) -> Option<Option<Word>> {
        let source = self.text_of(node)?.trim_start();
        let piece = match node.kind() {
            "string" => {
                let inner = node.end_byte() - source.len() + 1..node.end_byte() - 1;
                let mut word = vec![text("", true)];
                word.extend(self.span(inner, &children(node), true)?);
                return Some(Some(word));
            }
            "raw_string" => return Some(Some(vec![text(source.get(1..source.len() - 1)?, true)])),
            "ansi_c_string" => return Some(Some(vec![ansi_c(source.get(2..source.len() - 1)?)])),
            "expansion" => self.expansion(node)?,
            "command_substitution" if source.starts_with("$(") => Piece::Output(self.inside(node)?),
            "process_substitution" if source.starts_with('<') => {
                Piece::PipeFrom(self.inside(node)?)
            }
            "process_substitution" => Piece::PipeTo(self.inside(node)?),
            "arithmetic_expansion" | "brace_expression" => Piece::Number(self.inside(node)?),
            "array" | "subshell" => Piece::Unknown(self.inside(node)?),
            _ => return Some(None),
        };
        Some(Some(vec![Part { piece, quoted }]))
    }

    fn expansion(self, node: Node) -> Option<Piece> {
        let inner = self.text_of(node)?.trim_start().strip_prefix("${")?.strip_suffix('}')?;
        let name = inner.get(..name_length(inner, usize::MAX))?;
        let rest = &inner[name.len()..];
        let rest = rest.strip_prefix("[0]").unwrap_or(rest);
        let operators = [":-", ":?", "%%", "##", "-", "?", "%", "#"];
        Some(match operators.into_iter().find(|operator| rest.starts_with(operator)) {
            _ if rest.is_empty() => Piece::Variable(name.to_owned()),
            Some(operator) => {
                let end = node.end_byte() - 1;
                let range = end - rest.len() + operator.len()..end;
                let mut nodes = children(node);
                nodes.retain(|child| child.start_byte() >= range.start);
                let operand = self.span(range, &nodes, false)?;
                Piece::Modified { name: name.to_owned(), operator: operator.to_owned(), operand }
            }
            None => Piece::Unknown(self.inside(node)?),
        })
    }

    /// Reads escapes, `$name` and backticks.
    fn plain(self, mut rest: &str, quoted: bool, word: &mut Word) -> Option<()> {
        while let Some(at) = rest.find(['\\', '$', '`']) {
            word.extend((at > 0).then(|| text(&rest[..at], quoted)));
            let (sign, after) = rest[at..].split_at(1);
            let used = match (sign, after.chars().next()) {
                ("\\", Some('\n')) => 1,
                ("\\", Some(next)) if !quoted || "$`\"\\".contains(next) => {
                    word.push(text(&after[..next.len_utf8()], true));
                    next.len_utf8()
                }
                ("`", _) => {
                    let mut ticks = after.match_indices('`').map(|(at, _)| at);
                    let end = ticks.find(|&at| !after[..at].ends_with('\\'))?;
                    let code = after[..end].replace("\\`", "`").replace("\\$", "$");
                    let piece = Piece::Output(Source { text: &code, ..self.deeper()? }.script()?);
                    word.push(Part { piece, quoted });
                    end + 1
                }
                ("$", Some('(' | '{')) => return None,
                ("$", _) if name_length(after, 1) > 0 => {
                    let name = &after[..name_length(after, 1)];
                    word.push(Part { piece: Piece::Variable(name.to_owned()), quoted });
                    name.len()
                }
                _ => {
                    word.push(text(sign, quoted));
                    0
                }
            };
            rest = &after[used..];
        }
        word.extend((!rest.is_empty()).then(|| text(rest, quoted)));
        Some(())
    }
}

fn text(text: &str, quoted: bool) -> Part {
    Part { piece: Piece::Text(text.to_owned()), quoted }
}

/// `$'…'`. Any escape but a line break or a tab could spell anything.
fn ansi_c(escaped: &str) -> Part {
    match escaped.replace("\\n", "\n").replace("\\t", "\t") {
        plain if !plain.contains('\\') => text(&plain, true),
        _ => Part { piece: Piece::Unknown(Statement::Sequence(Vec::new())), quoted: true },
    }
}

/// The length of the variable name that `text` starts with.
fn name_length(text: &str, max_digits: usize) -> usize {
    match text.bytes().next() {
        Some(b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-') => 1,
        Some(b'0'..=b'9') => text.bytes().take(max_digits).take_while(u8::is_ascii_digit).count(),
        _ => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    }
}
