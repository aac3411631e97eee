//! Everything that is printed goes through here. Results go to stdout; all else to stderr.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use api::{Error, Kind, bundles::Offer};
use console::{Term, style};
use serde::Serialize;

use crate::{Exit, Result, show};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Output {
    pub json: bool,
}

impl Output {
    /// Prints a reply: as JSON, or as `text` makes it.
    pub(crate) fn data<T: Serialize + ?Sized>(
        self,
        data: &T,
        text: impl FnOnce(&T) -> String,
    ) -> Result {
        if self.json {
            let json =
                serde_json::to_string_pretty(data).map_err(|cause| Kind::Internal.error(cause))?;
            write(io::stdout(), &json)?;
        } else {
            self.text(&text(data))?;
        }
        Ok(Exit::Done)
    }

    /// Prints a list; if it is empty, says what would fill it.
    pub(crate) fn list<T: Serialize>(
        self,
        items: &[T],
        text: impl FnOnce(&[T]) -> String,
        empty: &str,
    ) -> Result {
        if items.is_empty() {
            self.aside(empty);
        }
        self.data(items, |items| if items.is_empty() { String::new() } else { text(items) })
    }

    /// Prints JSON, a value to a line.
    pub(crate) fn lines(self, values: &[serde_json::Value]) -> Result {
        self.data(values, |values| values.iter().map(|value| format!("{value}\n")).collect())
    }

    pub(crate) fn text(self, text: &str) -> Result<()> {
        write(io::stdout(), &harmless(text, console::colors_enabled()))
    }

    /// Says something that is not the result. If even that can't be written, there is nobody to tell.
    pub(crate) fn aside(self, text: impl Display) {
        let _ = write(io::stderr(), &harmless(&text.to_string(), console::colors_enabled_stderr()));
    }

    pub(crate) fn dimly(self, text: impl Display) {
        self.aside(style(text).for_stderr().dim());
    }

    pub(crate) fn note(self, text: impl Display) {
        self.aside(format_args!("{} {text}", style("note:").for_stderr().dim()));
    }

    pub(crate) fn hint(self, text: impl Display) {
        self.aside(format_args!("{} {text}", style("hint:").for_stderr().cyan()));
    }

    pub(crate) fn error(self, text: impl Display) {
        self.aside(format_args!("{} {text}", style("error:").for_stderr().red().bold()));
    }

    /// Shows `offers`, and asks for consent if there is a person to ask.
    pub(crate) fn consent(self, offers: &[Offer]) -> Option<bool> {
        self.aside(show::offers(offers));
        self.confirm(if offers.len() == 1 { "Fetch it?" } else { "Fetch them all?" })
    }

    /// A person's yes or no; none without a terminal, or on Ctrl-C.
    pub(crate) fn confirm(self, question: &str) -> Option<bool> {
        let ask = || {
            dialoguer::Confirm::new()
                .with_prompt(question)
                .default(false)
                .wait_for_newline(true)
                .interact()
        };
        Self::has_person().then(ask)?.ok()
    }

    /// Asks for a line that the terminal does not show.
    pub(crate) fn ask_unseen(question: &str) -> Result<String> {
        let term = Term::stderr();
        let answer =
            term.write_str(&format!("{question}: ")).and_then(|()| term.read_secure_line());
        answer.map_err(|cause| Kind::Invalid.error(format!("can't read the answer: {cause}")))
    }

    pub(crate) fn has_person() -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Prints an error, and what did go through in spite of it.
    pub(crate) fn failure(self, error: &Error) -> Exit {
        let details = &error.details;
        let offered = details.offers.iter().map(|offer| &offer.bundle);
        let bundles: Vec<_> = details.done.iter().chain(offered).collect();
        if !bundles.is_empty() {
            let _ = self.data(&bundles, |_| show::bundles(&details.done));
        }
        self.error(error);
        details.hint.iter().for_each(|hint| self.hint(hint));
        if details.kind == Kind::NeedsConsent { Exit::NeedsConsent } else { Exit::Failed }
    }
}

/// Writes `text` as whole lines.
pub(crate) fn write(stream: impl Write, text: &str) -> Result<()> {
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    write_bytes(stream, [text, end].concat().as_bytes()).map(drop)
}

/// Says whether the reader is still there. One that has had enough, as `head` does, is no failure.
pub(crate) fn write_bytes(mut stream: impl Write, bytes: &[u8]) -> Result<bool> {
    match stream.write_all(bytes) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Kind::Internal.error(format!("can't write the output: {cause}")))
        }
        written => Ok(written.is_ok()),
    }
}

/// Other people wrote much of what is shown. It may not move the cursor, hide text or turn it
/// around; of the escape codes, only the few colours that we use ourselves get through.
fn harmless(text: &str, colours: bool) -> String {
    const OURS: [&str; 7] = ["[0m", "[1m", "[2m", "[31m", "[32m", "[33m", "[36m"];
    let text = text.replace("\r\n", "\n");
    let shown = text.char_indices().map(|(at, c)| match c {
        '\n' | '\t' => c,
        '\x1b' if colours && OURS.iter().any(|code| text[at + 1..].starts_with(code)) => c,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ if c.is_control() => '\u{fffd}',
        _ => c,
    });
    shown.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_friends_text_can_not_drive_the_terminal() {
        let text = "a\x1b[2J\x1b[8m\rb\u{202e}\x1b[1mc\r\n";
        assert_eq!(harmless(text, true), "a\u{fffd}[2J\u{fffd}[8m\u{fffd}b\u{fffd}\x1b[1mc\n");
        assert!(!harmless(text, false).contains('\x1b'));
    }
}
