//! Removes the headers and footers that the documents of one source share.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use rayon::prelude::*;

use crate::{Document, Format, convert::markdown::on_same_lines};

/// Fewer documents than this may say the same by chance.
const FEWEST: usize = 3;

struct Block {
    range: Range<usize>,
    /// False for code and tables, which stay however often they repeat.
    is_prose: bool,
}

/// Empties the paragraphs with which at least half of the documents begin or end. One that is not
/// mostly links stays where it is first met: it may be a warning that matters.
pub(crate) fn remove(documents: &mut [Document]) {
    let mut pages: Vec<_> =
        documents.iter_mut().filter(|it| it.format == Format::Markdown).collect();
    let outlines: Vec<_> = pages.par_iter().map(|page| blocks(&page.text)).collect();
    let mut counts = HashMap::<&str, usize>::new();
    for (page, blocks) in pages.iter().zip(&outlines) {
        let prose = blocks.iter().filter(|it| it.is_prose);
        for text in HashSet::<_>::from_iter(prose.map(|it| page.text[it.range.clone()].trim())) {
            *counts.entry(text).or_default() += 1;
        }
    }
    counts.retain(|_, count| *count >= FEWEST.max(pages.len().div_ceil(2)));
    let common: HashSet<String> = counts.into_keys().map(Into::into).collect();

    let mut kept = HashSet::new();
    for (page, blocks) in pages.iter_mut().zip(&outlines) {
        let is_own = |it: &Block| !common.contains(page.text[it.range.clone()].trim());
        let (Some(first), Some(last)) =
            (blocks.iter().position(is_own), blocks.iter().rposition(is_own))
        else {
            continue;
        };
        // What stands next to code, such as "For example:", belongs to it.
        let first = first.saturating_sub(usize::from(!blocks[first].is_prose));
        for Block { range, .. } in blocks[..first].iter().chain(&blocks[last + 1..]).rev() {
            let text = &page.text[range.clone()];
            if is_mostly_links(text) || !kept.insert(text.trim().to_owned()) {
                page.text.replace_range(range.clone(), &on_same_lines(text, ""));
            }
        }
    }
}

fn is_mostly_links(text: &str) -> bool {
    let (mut letters, mut is_link) = ([0, 0], false);
    for event in Parser::new(text) {
        match event {
            Event::Start(Tag::Link { .. }) => is_link = true,
            Event::End(TagEnd::Link) => is_link = false,
            Event::Text(text) => {
                letters[usize::from(is_link)] += text.matches(char::is_alphabetic).count()
            }
            _ => {}
        }
    }
    letters[1] >= letters[0]
}

/// The top-level blocks, without front matter, headings, rules and comments.
fn blocks(text: &str) -> Vec<Block> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut blocks = Vec::<Block>::new();
    let mut end = 0;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        let Event::Start(tag) = event else { continue };
        if range.start >= end {
            end = range.end;
            let is_comment = text[range.clone()].starts_with("<!--");
            if !is_comment && !matches!(tag, Tag::Heading { .. } | Tag::MetadataBlock(_)) {
                blocks.push(Block { range, is_prose: true });
            }
        }
        if let (Tag::CodeBlock(_) | Tag::Table(_), Some(block)) = (tag, blocks.last_mut()) {
            block.is_prose = false;
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(page: impl Fn(usize) -> String) -> Vec<String> {
        let document = |at| Document { path: "".into(), format: Format::Markdown, text: page(at) };
        let mut documents: Vec<_> = (0..4).map(document).collect();
        remove(&mut documents);
        documents.into_iter().map(|it| it.text).collect()
    }

    #[test]
    fn shared_links_go_and_a_shared_notice_stays_once_and_no_line_moves() {
        let pages =
            cleaned(|at| format!("# T\n\n[Home](/)\n\nPage {at}.\n\nAsk [us](/)\nfirst.\n"));
        assert_eq!(pages[0], "# T\n\n\n\nPage 0.\n\nAsk [us](/)\nfirst.\n");
        assert_eq!(pages[3], "# T\n\n\n\nPage 3.\n\n\n\n");
    }

    #[test]
    fn code_and_tables_and_what_repeats_amid_a_page_stay() {
        for page in [
            "Run:\n\n```\nmake\n```\n\nPage N.\n\n| a |\n|---|\n| b |\n",
            "Page N.\n\nShow help:\n\n`toolN --help`\n",
            "Every page says only this.\n",
        ] {
            assert_eq!(cleaned(|at| page.replace('N', &at.to_string()))[3], page.replace('N', "3"));
        }
    }
}
