//! Tells the parts of a page that only lead elsewhere.

use std::iter;

use htmd::{
    Element,
    element_handler::{HandlerResult, Handlers},
    node::Node,
};

use super::{all, is, text_of};

pub(super) const NEVER_READ: [&str; 10] =
    ["dialog", "head", "iframe", "nav", "noscript", "script", "select", "style", "svg", "template"];
pub(super) const CONTAINERS: [&str; 9] =
    ["a", "aside", "div", "footer", "header", "ol", "section", "table", "ul"];
const ROLES: [&str; 4] = ["banner", "contentinfo", "navigation", "search"];
/// Words in a class or an id that mark a menu, if the element is mostly links.
const MENUS: [&str; 7] = ["breadcrumb", "footer", "menu", "nav", "pagination", "sidebar", "toc"];

pub(super) fn leave_out(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    if is_navigation(element.node) { None } else { handlers.fallback(element) }
}

/// A button is text where a sentence names it, or where it is the whole heading of a fold.
pub(super) fn button(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let parent = element.node.parent()?;
    let is_alone = || text_of(&parent).trim() == text_of(element.node).trim();
    let is_text = is(&parent, &["p", "li"]) && !is_alone()
        || is(&parent, &["h1", "h2", "h3", "h4", "h5", "h6", "dt"]) && is_alone();
    is_text.then(|| handlers.walk_children(element.node, element.context))
}

pub(super) fn is_main(node: &Node) -> bool {
    is(node, &["main"]) || node.attr("role").is_some_and(|role| &*role == "main")
}

/// Whether `node` is a link within its page.
pub(super) fn is_anchor(node: &Node) -> bool {
    node.attr("href").is_some_and(|it| it.starts_with('#'))
}

fn is_navigation(node: &Node) -> bool {
    let has_role = node.attr("role").is_some_and(|role| ROLES.contains(&&*role));
    let is_permalink = node.attr("class").is_some_and(|it| it.contains("anchor-link"));
    let is_frame = is(node, &["header", "footer"]) && !lies_in_content(node);
    let is_menu = || (is(node, &["aside"]) || is_named_menu(node)) && linked(node, |_| true) > 0.7;
    let is_contents = || is(node, &["ul", "ol"]) && linked(node, is_anchor) > 0.9;
    (has_role || is_permalink || is_frame || is_menu() || is_contents())
        && node.find(|it| is(it, &["h1", "pre"])).is_none()
}

fn lies_in_content(node: &Node) -> bool {
    iter::successors(node.parent(), Node::parent)
        .any(|it| is_main(&it) || is(&it, &["article", "section", "blockquote"]))
}

fn is_named_menu(node: &Node) -> bool {
    let mut names = ["class", "id"].into_iter().filter_map(|name| node.attr(name));
    !is(node, &["a"]) && names.any(|name| MENUS.iter().any(|it| name.to_lowercase().contains(it)))
}

/// The share of the letters of `node` that lie in such links.
fn linked(node: &Node, counts: impl Fn(&Node) -> bool) -> f64 {
    let letters = |node: &Node| text_of(node).chars().filter(|it| it.is_alphabetic()).count();
    let linked: usize = all(node, &["a"]).iter().filter(|it| counts(it)).map(letters).sum();
    linked as f64 / letters(node).max(1) as f64
}
