//! An answer as HTML. Whoever wrote it gets no markup, image or scheme of their own.

use api::resolve::Passage;
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd,
    TextMergeStream,
};

use super::passage_link;

pub(crate) fn render(text: &str, citations: &[Passage]) -> Markup {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let (mut in_code, mut links) = (false, Vec::new());
    let events = TextMergeStream::new(Parser::new_ext(text, options)).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::Start(Tag::Image { .. }) => Event::Text("[image: ".into()),
            Event::End(TagEnd::Image) => Event::Text("]".into()),
            Event::Start(Tag::Link { link_type, ref dest_url, .. }) => {
                let is_kept = link_type != LinkType::Email && is_allowed(dest_url);
                links.push(is_kept);
                is_kept.then_some(event)?
            }
            Event::End(TagEnd::Link) => links.pop()?.then_some(event)?,
            // An alignment would be an inline style.
            Event::Start(Tag::Table(columns)) => {
                Event::Start(Tag::Table(vec![Alignment::None; columns.len()]))
            }
            // The page has the larger ones.
            Event::Start(Tag::Heading { .. }) => Event::Html("<h3>".into()),
            Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H3)),
            Event::Start(Tag::CodeBlock(_)) => {
                in_code = true;
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::CodeBlock) => {
                in_code = false;
                event
            }
            Event::Text(text) if !in_code && !links.contains(&true) => {
                Event::InlineHtml(annotated(&text, citations).into_string().into())
            }
            other => other,
        })
    });
    let mut safe = String::new();
    pulldown_cmark::html::push_html(&mut safe, events);
    html! { .prose { (PreEscaped(safe)) } }
}

fn is_allowed(address: &str) -> bool {
    let scheme = address.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    // Browsers read `\` as `/`, and skip tabs.
    let is_own = address.starts_with('/')
        && !address.starts_with("//")
        && !address.contains(|it: char| it == '\\' || it.is_control());
    is_own || matches!(scheme.as_deref(), Some("http" | "https"))
}

/// Makes links of `[1]` and `[1, 2]`, and a badge of the gate's `[unverified]`.
fn annotated(text: &str, citations: &[Passage]) -> Markup {
    let cited = |number: &str| {
        let number: usize = number.trim().parse().ok()?;
        Some((number, citations.get(number.checked_sub(1)?)?))
    };
    html! {
        @for piece in text.split_inclusive(']') {
            @match piece.strip_suffix(']').and_then(|it| it.rsplit_once('[')) {
                Some((before, "unverified")) => {
                    (before) span.badge.warn title="The evidence does not support this" {
                        "unverified"
                    }
                },
                Some((before, inner)) if inner.split(',').all(|it| cited(it).is_some()) => {
                    (before)
                    @for (number, passage) in inner.split(',').filter_map(cited) {
                        a.cite href=[passage_link(passage)] title=(passage.place()) { (number) }
                    }
                },
                _ => (piece),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        let passage = Passage {
            bundle: "me/ops".into(),
            source: "a b.md".into(),
            lines: [3, 5],
            heading: String::new(),
            text: String::new(),
            score: 1.0,
        };
        render(text, &[passage]).into_string()
    }

    #[test]
    fn markup_images_and_other_schemes_stay_text() {
        for text in [
            "<script>alert(1)</script>",
            "a <img src=x onerror=alert(1)> b",
            "![logo](http://127.0.0.1:9/a.png)",
            "[a](javascript:alert(1)) [b](JaVaScRiPt://%0aalert(1)) [c](data:text/html,x)",
            "[a](//example.org) [b](/\\example.org) <me@example.org> [c](other.md)",
            "| a |\n|--:|\n| 1 |",
            "```x\" onload=\"y\n<script>[1]\n```",
        ] {
            let html = shown(text);
            let found = ["<script", "<img", "<a ", "style=", "onload"].map(|it| html.contains(it));
            assert_eq!(found, [false; 5], "{html}");
        }
    }

    #[test]
    fn web_links_and_citations_lead_somewhere() {
        let html = shown("See [this](https://example.org/a) [1], not [2] or `x[1]`.");
        assert!(html.contains(r#"<a href="https://example.org/a">this</a>"#), "{html}");
        assert!(html.contains("path=a+b.md&amp;from=3&amp;to=5#passage"), "{html}");
        assert!(html.contains("not [2] or <code>x[1]</code>"), "{html}");
    }
}
