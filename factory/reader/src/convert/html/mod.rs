//! HTML as Markdown. What goes is told by its markup, never by a score, so no manual loses text.

mod escapes;
mod navigation;
mod table;
mod web_page;

use std::{borrow::Cow, sync::LazyLock};

use encoding_rs::{Encoding, WINDOWS_1252};
use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{HandlerResult, Handlers},
    node::Node,
    options::{BulletListMarker, NestingDepthLimit, Options},
};
use protocol::{LimitExceeded, Limits};
use regex::bytes::Regex;

pub(crate) use self::web_page::WebPage;
use super::markdown;
use crate::Reason;

static CHARSET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)<meta[^>]*charset=["']?([\w-]+)"#).expect("the pattern is valid")
});
static CONVERTER: LazyLock<HtmlToMarkdown> = LazyLock::new(|| {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        nesting_depth_limit: NestingDepthLimit::Error(Limits::MARKUP_DEPTH.max() as usize),
        ol_number_spacing: 1,
        pad_table_cells: false,
        ul_bullet_spacing: 1,
        ..Options::default()
    };
    HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(navigation::NEVER_READ.into())
        .add_handler(vec!["a"], link)
        .add_handler(vec!["img"], image)
        .add_handler(vec!["pre"], preformatted)
        .add_handler(vec!["table"], table::convert)
        .add_handler(vec!["button"], navigation::button)
        .add_handler(vec!["sup", "del", "s"], marked)
        .add_handler(navigation::CONTAINERS.into(), navigation::leave_out)
        .build()
});

pub(super) fn convert(bytes: &[u8]) -> Result<String, Reason> {
    markdown_of(&CONVERTER.html_to_tree(&decode(bytes)?)?.root())
}

fn markdown_of(root: &Node) -> Result<String, Reason> {
    let content = root.find(navigation::is_main).unwrap_or(root.clone());
    let text = CONVERTER.convert(&content).map_err(|_| LimitExceeded(Limits::MARKUP_DEPTH))?;

    let has_title = text.trim().is_empty() || content.find(|it| is(it, &["h1"])).is_some();
    let title = root.find(|it| is(it, &["title"])).filter(|_| !has_title);
    let title = title.map(|title| markdown::one_line(&text_of(&title)));
    // "Slices - The Book" adds only the site's name to a page that opens with "Slices".
    let opening = content.find(|it| is(it, &["h2", "h3"])).filter(|_| text.trim().starts_with('#'));
    let opening = opening.map(|heading| markdown::one_line(&text_of(&heading)));
    let title = title.filter(|title| opening.is_none_or(|it| !title.starts_with(&it)));
    let title = title.map(|title| markdown::heading(1, &title) + "\n\n");
    Ok(title.unwrap_or_default() + &escapes::fewer(text.trim()) + "\n")
}

/// Old pages are seldom UTF-8, and often don't say what they are.
fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Reason> {
    Limits::MARKUP.check(bytes.len())?;
    let text = crate::decode(bytes).unwrap_or_else(|| {
        let declared = CHARSET.captures(bytes).and_then(|it| Encoding::for_label(&it[1]));
        declared.unwrap_or(WINDOWS_1252).decode(bytes).0
    });
    if text.contains('\0') { Err(Reason::NotText) } else { Ok(text) }
}

/// A link within the page leads nowhere once it is quoted, and one such as `¶` says nothing.
fn link(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    if !navigation::is_anchor(element.node) {
        return handlers.fallback(element);
    }
    let text = handlers.walk_children(element.node, element.context);
    let is_sign =
        text.content.trim_matches([' ', '\\', '#', '¶', '§', '🔗', '\u{200b}']).is_empty();
    (!is_sign).then_some(text)
}

fn image(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let is_inline = element.node.attr("src").is_some_and(|it| it.starts_with("data:"));
    if is_inline { None } else { handlers.fallback(element) }
}

/// Plain, `10<sup>3</sup>` would read as 103, and a price that is struck out as one that holds.
fn marked(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let text = handlers.walk_children(element.node, element.context).content;
    Some(
        match element.tag {
            "sup" if text.starts_with(|it: char| it.is_numeric() || "-−".contains(it)) => {
                format!("^{text}")
            }
            "del" | "s" if !text.trim().is_empty() && !text.contains('\n') => format!("~~{text}~~"),
            _ => text,
        }
        .into(),
    )
}

/// htmd would write emphasis and links into code, and run lines together that are `<div>`s.
fn preformatted(_: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let (mut code, mut language) = (String::new(), None);
    for node in descendants(element.node) {
        let named = |class: &str| {
            class.split(' ').find_map(|it| it.strip_prefix("language-").map(String::from))
        };
        language = language.or_else(|| named(&node.attr("class")?));
        let starts_line = is(&node, &["div", "p"]) && !code.is_empty() && !code.ends_with('\n');
        if starts_line || is(&node, &["br"]) {
            code.push('\n');
        }
        let is_label = node.parent().is_some_and(|it| is(&it, &["button", "script", "style"]));
        code.extend(node.text().filter(|_| !is_label).as_deref());
    }
    let block =
        markdown::code_block(&code).replacen('\n', &(language.unwrap_or_default() + "\n"), 1);
    Some(format!("\n\n{block}\n\n").into())
}

fn is(node: &Node, tags: &[&str]) -> bool {
    node.tag_name().is_some_and(|tag| tags.contains(&tag))
}

/// `root` and all that it holds, in order.
fn descendants<'a>(root: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let mut next = vec![(root.clone(), false)];
    std::iter::from_fn(move || {
        let (node, is_inner) = next.pop()?;
        next.extend(node.next_sibling().filter(|_| is_inner).map(|it| (it, true)));
        next.extend(node.first_child().map(|it| (it, true)));
        Some(node)
    })
}

fn all<'a>(root: &Node<'a>, tags: &[&str]) -> Vec<Node<'a>> {
    descendants(root).filter(|it| is(it, tags)).collect()
}

fn text_of(root: &Node) -> String {
    let text = |node: Node| {
        let line_end = || is(&node, &["br"]).then(|| "\n".to_owned());
        node.text().map(|text| text.to_string()).or_else(line_end)
    };
    descendants(root).filter_map(text).collect()
}
