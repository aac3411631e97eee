//! Tables of data. htmd takes one without a head for layout, and drops the heads of rows.

use htmd::{
    Element,
    element_handler::{HandlerResult, Handlers},
    node::Node,
};

use super::{all, is, markdown};

const BLOCKS: [&str; 7] = ["pre", "ul", "ol", "div", "h1", "h2", "h3"];
/// With these bounds, a small page can't make a huge table.
const LONGEST_SPAN: usize = 30;
const LONGEST_REPEATED: usize = 100;

pub(super) fn convert(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let table = element.node;
    let has = |tags: &[&str]| table.find(|it| is(it, tags)).is_some();
    if all(table, &["table"]).len() > 1 || has(&BLOCKS) && !has(&["th"]) {
        return handlers.fallback(element);
    }
    let text = |cell: &Node| handlers.walk_children(cell, element.context).content;
    // For each column, the text that reaches down into it, and for how many more rows.
    let (mut rows, mut above) = (Vec::new(), Vec::<(String, usize)>::new());
    for row in all(table, &["tr"]) {
        let (mut cells, mut row) = (all(&row, &["th", "td"]).into_iter(), Vec::new());
        loop {
            if let Some((text, left @ 1..)) = above.get_mut(row.len()) {
                *left -= 1;
                row.push(if text.len() <= LONGEST_REPEATED { text.clone() } else { String::new() });
                continue;
            }
            let Some(cell) = cells.next() else { break };
            let mut text = text(&cell);
            for _ in 0..span(&cell, "colspan") {
                above.resize(above.len().max(row.len() + 1), Default::default());
                above[row.len()] = (text.clone(), span(&cell, "rowspan") - 1);
                row.push(std::mem::take(&mut text));
            }
        }
        rows.push(row);
    }
    let caption = table.find(|it| is(it, &["caption"])).map(|it| text(&it) + "\n\n");
    Some(format!("\n\n{}{}\n\n", caption.unwrap_or_default(), markdown::table(&rows)).into())
}

fn span(cell: &Node, name: &str) -> usize {
    cell.attr(name).and_then(|it| it.trim().parse().ok()).unwrap_or(1).clamp(1, LONGEST_SPAN)
}
