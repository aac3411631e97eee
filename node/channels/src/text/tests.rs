use proptest::prelude::*;
use pulldown_cmark::{Event, Parser, Tag};

use super::*;

const ANSWER: &str = "# Restore\n\nRun `a <b>` **now** [1]:\n\n- one\n- two\n\n```sh\nx && y\n```";
const UNRULY: &str = "@everyone <!channel> <@U1> <b>x</b> [bank](https://e.org/a_b) \
    ![](https://e.org/p.png) #12 &#64;ada mail@e.org";

fn whole(dialect: &Dialect, text: &str) -> String {
    dialect.parts(text).concat().replace('\u{200b}', "¦")
}

#[test]
fn headings_code_and_lists_take_each_services_markup() {
    assert_eq!(
        whole(&TELEGRAM, ANSWER),
        "<b>Restore</b>\n\nRun <code>a &lt;b&gt;</code> <b>now</b> [1]:\n\n• one\n• two\n\n<pre>x &amp;&amp; y</pre>"
    );
    assert_eq!(
        whole(&DISCORD, ANSWER),
        "**Restore**\n\nRun `a <b>` **now** \\[1\\]:\n\n• one\n• two\n\n```\nx && y\n```"
    );
    assert_eq!(
        whole(&SLACK, ANSWER),
        "*Restore*\n\nRun `a &lt;b&gt;` *now* [1]:\n\n• one\n• two\n\n```\nx &amp;&amp; y\n```"
    );
    assert_eq!(whole(&TELEGRAM, "src/__init__.py, 2*3*4"), "src/__init__.py, 2*3*4");
}

#[test]
fn an_answer_mentions_nobody_and_hides_no_link() {
    for dialect in [&TELEGRAM, &DISCORD, &SLACK, &WHATSAPP, &GITHUB] {
        let text = whole(dialect, UNRULY);
        for kept in ["@¦everyone", "@¦U1", "@¦ada", "mail@e.org", "https://e.org/a_b"] {
            assert!(text.contains(kept), "{kept} in {text}");
        }
        assert!(!text.contains("]("), "{text}");
    }
    assert!(![&TELEGRAM, &SLACK].iter().any(|it| whole(it, UNRULY).contains('<')));
    assert!(whole(&GITHUB, UNRULY).contains("bank (`https://e.org/a_b`)"));
    assert!(whole(&GITHUB, UNRULY).contains("\\#¦12"));
    assert_eq!(whole(&DISCORD, "````\n```\n@here\n````"), "```\n`¦`¦`\n@here\n```");
}

#[test]
fn a_block_that_fits_a_message_stays_whole_and_a_longer_one_is_fenced_in_each() {
    let block = |lines| format!("```\n{}```", "0123456789\n".repeat(lines));
    let parts = DISCORD.parts(&format!("{}\n\n{}", "word ".repeat(300), block(100)));
    assert_eq!(parts[1..], [block(100)]);
    assert_eq!(DISCORD.parts(&block(300)), [block(181), block(119)]);
}

#[test]
fn a_deeply_nested_list_stays_in_proportion() {
    let nested = format!("{}end", "- ".repeat(1_000));
    assert!(whole(&GITHUB, &nested).len() < 20 * nested.len());
}

#[test]
fn length_is_counted_in_each_services_own_unit() {
    let faces = "😀".repeat(4_000);
    let counts = [&WHATSAPP, &TELEGRAM, &SLACK].map(|dialect| dialect.parts(&faces).len());
    assert_eq!(counts, [1, 2, 4]);
}

#[test]
fn the_node_is_addressed_only_by_its_whole_name_outside_code_and_quotations() {
    assert_eq!(addressed("@Helper, how? Ask `x`", "@helper").unwrap(), "how? Ask `x`");
    assert_eq!(addressed("so<@42>why", "<@42>").unwrap(), "sowhy");
    for text in
        ["@helpers", "a@helper", "@helper/team", "`@helper`", "> @helper\n\nyes", "    @helper"]
    {
        assert_eq!(addressed(text, "@helper"), None, "{text}");
    }
}

fn unruly() -> impl Strategy<Value = String> {
    let pieces = [
        "word",
        " ",
        "\n",
        "\n\n",
        "`",
        "```",
        "**",
        "_",
        "<b>",
        "&",
        "@me",
        "\\",
        "😀",
        "[",
        "](",
        ")",
        "- ",
        "> ",
        "# ",
        "https://e.org/",
        "!",
        "    ",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..120).prop_map(|it| it.concat())
}

proptest! {
    #[test]
    fn every_part_fits_and_no_word_is_lost(text in unruly(), limit in 150..400_usize) {
        let letters = |text: &str| text.matches(['w', '😀']).count();
        let written: String = spans::of(&text).into_iter().map(|(_, text)| text).collect();
        for dialect in [TELEGRAM, DISCORD, SLACK, WHATSAPP, GITHUB] {
            let parts = Dialect { limit, ..dialect }.parts(&text);
            prop_assert!(parts.iter().all(|it| (1..=limit).contains(&(dialect.length)(it))));
            prop_assert_eq!(letters(&parts.concat()), letters(&written));
        }
    }

    #[test]
    fn a_trackers_comment_has_no_link_image_or_html_and_never_addresses_the_node(text in unruly()) {
        for part in (Dialect { limit: 200, ..GITHUB }).parts(&text) {
            let is_markup = |event: Event| {
                matches!(event, Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::HtmlBlock))
            };
            prop_assert!(!Parser::new(&part).any(is_markup), "{}", part);
            prop_assert_eq!(addressed(&part, "@me"), None, "{}", part);
        }
    }
}
