//! Turns tree-sitter's tree into [`Statement`]s of bounded depth.

use std::ops::{ControlFlow, Range};
use std::rc::Rc;

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use super::syntax::{Assignment, Command, Part, Piece, Redirect, Statement};

/// How many bytes the parser is given at a time.
const CHUNK: usize = 128;
const MAX_DEPTH: usize = 40;
const MAX_FINDING_TEXT: usize = 300;

/// `None` if `source` is not valid shell, or nests too deeply.
pub(super) fn parse(source: &str) -> Option<Statement> {
    Source { text: source, depth: 0 }.script()
}

/// As much of `text` as a finding shows. No word is cut: half a secret would escape redaction.
pub(super) fn excerpt(text: &str) -> Rc<str> {
    let text = text.trim();
    if text.len() <= MAX_FINDING_TEXT {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(MAX_FINDING_TEXT - '…'.len_utf8())];
    [start.trim_end_matches(|it: char| !it.is_whitespace()), "…"].concat().into()
}

pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// The text being parsed, and how deep in it we are.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) text: &'a str,
    pub(super) depth: usize,
}

/// Redirects, and what the grammar wrongly puts inside them.
#[derive(Default)]
struct Trailer<'t> {
    redirects: Vec<Redirect>,
    arguments: Vec<Node<'t>>,
    piped_to: Option<Statement>,
    then: Option<Statement>,
}

impl<'a> Source<'a> {
    pub(super) fn script(self) -> Option<Statement> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
        // Error recovery, and the scanner's looking ahead, can each take quadratic time.
        let mut stop_at_error = |state: &ParseState| match state.has_error() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let mut reads = 0..self.text.len() + CHUNK;
        let mut read = |at: usize, _| {
            let rest = reads.next().and(self.text.as_bytes().get(at..)).unwrap_or_default();
            &rest[..rest.len().min(CHUNK)]
        };
        let options = ParseOptions::new().progress_callback(&mut stop_at_error);
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        let root = tree.root_node();
        if root.has_error() || reads.is_empty() { None } else { self.statement(root) }
    }

    pub(super) fn deeper(self) -> Option<Self> {
        (self.depth < MAX_DEPTH).then_some(Self { depth: self.depth + 1, ..self })
    }

    pub(super) fn slice(self, range: Range<usize>) -> Option<&'a str> {
        self.text.get(range)
    }

    pub(super) fn text_of(self, node: Node) -> Option<&'a str> {
        self.slice(node.byte_range())
    }

    /// The statements anywhere inside `node`, in order.
    pub(super) fn inside(self, node: Node) -> Option<Statement> {
        let background = |child: Node| self.text[child.end_byte()..].trim_start().starts_with('&');
        let statements = children(node).into_iter().map(|child| {
            let statement = self.statement(child)?;
            Some(if background(child) { Statement::Subshell(statement.into()) } else { statement })
        });
        statements.collect::<Option<_>>().map(Statement::Sequence)
    }

    fn statement(self, node: Node) -> Option<Statement> {
        let this = self.deeper()?;
        Some(match node.kind() {
            "command" | "redirected_statement" | "list" | "pipeline" => {
                this.trailed(node, Vec::new())?
            }
            "variable_assignment" => Statement::Assign(this.assignment(node)?),
            "declaration_command" | "unset_command" => this.declaration(node)?,
            "subshell" | "command_substitution" | "process_substitution" => {
                Statement::Subshell(this.inside(node)?.into())
            }
            "file_redirect" | "herestring_redirect" => this.redirected(None, vec![node], node)?,
            "if_statement" => this.branches(node)?,
            "elif_clause" | "else_clause" => Statement::Maybe(this.inside(node)?.into()),
            "while_statement" | "c_style_for_statement" => {
                Statement::Loop(this.inside(node)?.into())
            }
            "for_statement" => this.for_loop(node)?,
            "case_statement" => this.case(node)?,
            "function_definition" => {
                let name = this.text_of(node.child_by_field_name("name")?)?.to_owned();
                let body = this.redirected(
                    node.child_by_field_name("body"),
                    field(node, "redirect"),
                    node,
                )?;
                Statement::Function { name, body: body.into() }
            }
            _ => this.inside(node)?,
        })
    }

    /// The grammar hangs redirects on a whole list or pipeline. They belong to its last command.
    fn trailed<'t>(self, node: Node<'t>, redirects: Vec<Node<'t>>) -> Option<Statement> {
        let this = self.deeper()?;
        match node.kind() {
            "redirected_statement" => {
                let body = node.child_by_field_name("body");
                let own = children(node).into_iter().filter(|child| Some(*child) != body);
                let redirects = own.chain(redirects).collect();
                match body {
                    Some(body) => this.trailed(body, redirects),
                    None => this.redirected(None, redirects, node),
                }
            }
            "pipeline" => {
                let mut stages = children(node);
                let last = this.trailed(stages.pop()?, redirects);
                let stages = stages.into_iter().map(|stage| this.statement(stage)).chain([last]);
                stages.collect::<Option<_>>().map(Statement::Pipeline)
            }
            "list" => this.list(node, redirects),
            _ => this.redirected(Some(node), redirects, node),
        }
    }

    /// A list nests to the left, once per operator, so it is unwound without recursion.
    fn list<'t>(self, mut node: Node<'t>, mut redirects: Vec<Node<'t>>) -> Option<Statement> {
        let mut rest = Vec::new();
        loop {
            let body = node.child_by_field_name("body").filter(|body| body.kind() == "list");
            if let Some(list) = body {
                redirects.splice(..0, children(node).into_iter().skip(1));
                node = list;
            }
            let ("list", &[left, right]) = (node.kind(), &children(node)[..]) else { break };
            let statement = self.trailed(right, std::mem::take(&mut redirects))?;
            let on_failure = node.child(1)?.kind() == "||";
            rest.push(if on_failure { Statement::Maybe(statement.into()) } else { statement });
            node = left;
        }
        rest.reverse();
        let rest = Statement::Maybe(Statement::Sequence(rest).into());
        Some(Statement::Sequence(vec![self.statement(node)?, rest]))
    }

    fn redirected<'t>(
        self,
        body: Option<Node<'t>>,
        mut redirects: Vec<Node<'t>>,
        whole: Node,
    ) -> Option<Statement> {
        let end = redirects.last().map_or(0, Node::end_byte).max(whole.end_byte());
        let text = excerpt(self.slice(whole.start_byte()..end)?);
        let command = body.filter(|body| body.kind() == "command");
        redirects.splice(..0, command.into_iter().flat_map(|command| field(command, "redirect")));
        let mut trailer = Trailer::default();
        redirects.into_iter().try_for_each(|redirect| self.redirect(redirect, &mut trailer))?;
        let body = match (command, body) {
            (Some(command), _) => self.command(command, trailer.arguments)?,
            _ if !trailer.arguments.is_empty() => return None,
            (None, Some(body)) => self.statement(body)?,
            (None, None) => Statement::Sequence(Vec::new()),
        };
        let mut statement =
            Statement::Redirected { body: body.into(), redirects: trailer.redirects, text };
        if let Some(next) = trailer.piped_to {
            statement = Statement::Pipeline(vec![statement, next]);
        }
        Some(match trailer.then {
            Some(next) => Statement::Sequence(vec![statement, Statement::Maybe(next.into())]),
            None => statement,
        })
    }

    fn redirect<'t>(self, node: Node<'t>, trailer: &mut Trailer<'t>) -> Option<()> {
        let mut operands = children(node);
        operands.retain(|operand| operand.kind() != "file_descriptor");
        if node.kind() == "heredoc_redirect" {
            trailer.redirects.push(Redirect::Text(self.heredoc(&operands)?));
            trailer.arguments.extend(field(node, "argument"));
            field(node, "redirect").into_iter().try_for_each(|it| self.redirect(it, trailer))?;
            match (
                node.child_by_field_name("right"),
                operands.iter().find(|it| it.kind() == "pipeline"),
            ) {
                (Some(next), _) => trailer.then = Some(self.statement(next)?),
                (None, Some(&next)) => trailer.piped_to = Some(self.statement(next)?),
                (None, None) => {}
            }
            return Some(());
        }
        let operator = node.children(&mut node.walk()).find(|child| !child.is_named())?.kind();
        let redirect = match operator {
            "<" | "<&" => Redirect::Read,
            "<<<" => Redirect::Text,
            ">>" | "&>>" => Redirect::Append,
            ">&-" | "<&-" => {
                trailer.arguments.extend(operands);
                return Some(());
            }
            _ => Redirect::Replace,
        };
        let target = self.touching(&operands).next()?;
        let is_descriptor = operator.ends_with('&') && target[0].kind() == "number";
        if !is_descriptor {
            trailer.redirects.push(redirect(self.word(target)?));
        }
        trailer.arguments.extend(&operands[target.len()..]);
        Some(())
    }

    fn command<'t>(self, node: Node<'t>, later: Vec<Node<'t>>) -> Option<Statement> {
        let (mut assignments, mut words) = (Vec::new(), Vec::new());
        for child in children(node) {
            match child.kind() {
                "variable_assignment" => assignments.push(self.assignment(child)?),
                "file_redirect" | "herestring_redirect" => {}
                _ => words.push(child),
            }
        }
        // The grammar takes `time (…)` for a call with one argument.
        if let [name, body] = words[..]
            && body.kind() == "subshell"
            && self.text_of(name)? == "time"
        {
            return self.statement(body);
        }
        words.extend(later);
        Some(Statement::Command(Command { assignments, words: self.words(&words)? }))
    }

    fn assignment(self, node: Node) -> Option<Assignment> {
        let target = node.child_by_field_name("name")?;
        let name = self.text_of(target.child_by_field_name("name").unwrap_or(target))?.to_owned();
        let mut value = self.word(&field(node, "value"))?;
        if target.kind() == "subscript" || node.child(1)?.kind() == "+=" {
            value.insert(0, Part { piece: Piece::Unknown(self.inside(target)?), quoted: false });
        }
        Some(Assignment { name, value })
    }

    fn declaration(self, node: Node) -> Option<Statement> {
        let keyword = node.child(0)?.kind();
        let (mut names, mut assignments) = (Vec::new(), Vec::new());
        let mut exports = keyword == "export";
        for child in children(node) {
            let text = self.text_of(child)?;
            if child.kind() == "variable_assignment" {
                assignments.push(self.assignment(child)?);
            } else if text.starts_with('-') {
                exports |= text.contains('x');
            } else if child.kind() == "variable_name" && matches!(keyword, "export" | "readonly") {
                names.push(text.to_owned());
            } else {
                let name = text.trim_matches(['"', '\'']).split('=').next()?.to_owned();
                let piece = Piece::Unknown(self.statement(child)?);
                assignments.push(Assignment { name, value: vec![Part { piece, quoted: false }] });
            }
        }
        names.extend(assignments.iter().map(|assignment| assignment.name.clone()));
        let local = matches!(keyword, "local" | "declare" | "typeset");
        Some(Statement::Declare { exports, local, names, assignments })
    }

    fn branches(self, node: Node) -> Option<Statement> {
        let (mut first, mut others) = (Vec::new(), Vec::new());
        let mut condition = Vec::new();
        let mut after_then = false;
        for child in node.children(&mut node.walk()) {
            match child.kind() {
                "then" => after_then = true,
                "elif_clause" | "else_clause" => others.push(self.statement(child)?),
                _ if after_then => first.push(self.statement(child)?),
                _ => condition.push(self.statement(child)?),
            }
        }
        condition.push(Statement::Maybe(Statement::Sequence(first).into()));
        condition.extend(others);
        Some(Statement::Sequence(condition))
    }

    fn for_loop(self, node: Node) -> Option<Statement> {
        let mut items = self.words(&field(node, "value"))?;
        if items.is_empty() {
            items.push(vec![Part { piece: Piece::Variable("@".into()), quoted: true }]);
        }
        let name = self.text_of(node.child_by_field_name("variable")?)?.to_owned();
        Some(Statement::For {
            name,
            items,
            body: self.statement(node.child_by_field_name("body")?)?.into(),
        })
    }

    fn case(self, node: Node) -> Option<Statement> {
        let mut arms = Vec::new();
        for arm in children(node).into_iter().filter(|child| child.kind() == "case_item") {
            if arm.child_by_field_name("fallthrough").is_some() {
                return Some(Statement::Loop(self.inside(node)?.into()));
            }
            let patterns = field(arm, "value").into_iter().filter(Node::is_named);
            arms.push((
                patterns.map(|it| self.word(&[it])).collect::<Option<_>>()?,
                self.inside(arm)?,
            ));
        }
        Some(Statement::Case { subject: self.word(&field(node, "value"))?, arms })
    }
}
