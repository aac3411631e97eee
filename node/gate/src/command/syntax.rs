//! A shell script, reduced to what decides its effects.

use std::rc::Rc;

pub(super) enum Statement {
    Command(Command),
    Assign(Assignment),
    /// `export`, `local` and their kin.
    Declare {
        exports: bool,
        local: bool,
        names: Vec<String>,
        assignments: Vec<Assignment>,
    },
    Sequence(Vec<Statement>),
    Pipeline(Vec<Statement>),
    Subshell(Box<Statement>),
    /// What may or may not run: a branch, or the rest of an `&&` list.
    Maybe(Box<Statement>),
    /// What may run any number of times.
    Loop(Box<Statement>),
    For {
        name: String,
        items: Vec<Word>,
        body: Box<Statement>,
    },
    Case {
        subject: Word,
        arms: Vec<(Vec<Word>, Statement)>,
    },
    Function {
        name: String,
        body: Rc<Statement>,
    },
    Redirected {
        body: Box<Statement>,
        redirects: Vec<Redirect>,
        /// The command as it was written, for findings.
        text: Rc<str>,
    },
}

pub(super) struct Command {
    pub(super) assignments: Vec<Assignment>,
    pub(super) words: Vec<Word>,
}

pub(super) struct Assignment {
    pub(super) name: String,
    pub(super) value: Word,
}

pub(super) enum Redirect {
    Read(Word),
    Replace(Word),
    Append(Word),
    /// A heredoc or a here-string.
    Text(Word),
}

pub(super) type Word = Vec<Part>;

pub(super) struct Part {
    pub(super) piece: Piece,
    pub(super) quoted: bool,
}

pub(super) enum Piece {
    Text(String),
    Variable(String),
    /// `${name%pattern}` and other forms with one operator and one operand.
    Modified {
        name: String,
        operator: String,
        operand: Word,
    },
    /// `$(…)` or backticks.
    Output(Statement),
    /// `<(…)`.
    PipeFrom(Statement),
    /// `>(…)`.
    PipeTo(Statement),
    /// Arithmetic, with the statements inside it.
    Number(Statement),
    /// A form whose value is not worked out, with the statements inside it.
    Unknown(Statement),
}
