//! Each service's markup and limit.

use node::channels::code_block;

use super::{Dialect, Style};

/// It takes no room, and keeps its neighbours from being read as a mention or a mark.
const BREAK: char = '\u{200b}';

/// HTML. Telegram counts without the tags, so this stays below its limit.
pub(crate) const TELEGRAM: Dialect = Dialect {
    limit: 4_096,
    length: |text| text.encode_utf16().count(),
    write: |style, text| match style {
        Style::Plain => entities(&unmentioned(text)),
        Style::Bold => around("<b>", &entities(&unmentioned(text)), "</b>"),
        Style::Code => format!("<code>{}</code>", entities(text)),
        Style::Block => format!("<pre>{}</pre>", entities(lines(text))),
        Style::Link => entities(text),
    },
};

pub(crate) const DISCORD: Dialect = Dialect {
    limit: 2_000,
    length: characters,
    write: |style, text| match style {
        Style::Plain => escaped(text),
        Style::Bold => around("**", &escaped(text), "**"),
        Style::Code => format!("`{text}`"),
        Style::Block => fenced(text),
        // In angle brackets it gets no preview.
        Style::Link => format!("<{text}>"),
    },
};

/// Slack refuses an edit past 4,000, and does not say of what. Bytes are the most that it can mean.
pub(crate) const SLACK: Dialect = Dialect {
    limit: 4_000,
    length: str::len,
    write: |style, text| entities(&starred(style, text)),
};

pub(crate) const WHATSAPP: Dialect = Dialect { limit: 4_096, length: characters, write: starred };

pub(crate) const GITHUB: Dialect =
    Dialect { limit: 65_536, length: characters, write: common_mark };

/// Linear names no limit.
pub(crate) const LINEAR: Dialect = Dialect { limit: 50_000, ..GITHUB };

fn characters(text: &str) -> usize {
    text.chars().count()
}

/// A tracker turns an address into a mention, a reference or a preview, unless it is code.
fn common_mark(style: Style, text: &str) -> String {
    let prose = || escaped(&text.replace('#', &format!("#{BREAK}"))).replace('&', "\\&");
    match style {
        Style::Plain => prose(),
        Style::Bold => around("**", &prose(), "**"),
        Style::Code | Style::Link => format!("`{text}`"),
        Style::Block => code_block(lines(text)),
    }
}

/// The markup of Slack and WhatsApp. It has no escapes, so a mark that could open is set apart.
fn starred(style: Style, text: &str) -> String {
    let prose = || {
        rewrite(&unmentioned(text), |before, it| match it {
            '*' | '_' | '~' if before.is_alphanumeric() => it.into(),
            '*' | '_' | '~' | '`' => [BREAK, it, BREAK].iter().collect(),
            _ => it.into(),
        })
    };
    match style {
        Style::Plain => prose(),
        Style::Bold => around("*", &prose(), "*"),
        Style::Code => format!("`{text}`"),
        Style::Block => fenced(text),
        Style::Link => text.into(),
    }
}

fn escaped(text: &str) -> String {
    rewrite(&unmentioned(text), |before, it| match it {
        '\\' | '*' | '_' | '~' | '`' | '|' | '[' | ']' | '<' | '>' | '#' => format!("\\{it}"),
        '-' | '+' | '=' if before.is_whitespace() => format!("\\{it}"),
        _ => it.into(),
    })
}

/// An e-mail address stays as it is.
fn unmentioned(text: &str) -> String {
    rewrite(text, |before, it| match it {
        '@' if !before.is_ascii_alphanumeric() => format!("@{BREAK}"),
        _ => it.into(),
    })
}

fn entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// For a service whose fence is always three backticks.
fn fenced(text: &str) -> String {
    let apart = rewrite(lines(text), |before, it| match (before, it) {
        ('`', '`') => format!("{BREAK}`"),
        _ => it.into(),
    });
    format!("```\n{apart}\n```")
}

fn lines(code: &str) -> &str {
    code.strip_suffix('\n').unwrap_or(code)
}

/// Marks hold only when they touch the words.
fn around(open: &str, text: &str, close: &str) -> String {
    match text.trim() {
        "" => text.into(),
        words => text.replacen(words, &format!("{open}{words}{close}"), 1),
    }
}

/// `write` is given the character before each one, too.
fn rewrite(text: &str, write: impl Fn(char, char) -> String) -> String {
    ['\n'].into_iter().chain(text.chars()).zip(text.chars()).map(|(a, b)| write(a, b)).collect()
}
