use super::{converted, refusal};

#[test]
fn navigation_goes_and_short_text_code_and_tables_stay() {
    let page = r##"<title>Tab</title><script>track()</script>
        <header><a href="/">Acme</a> rocks</header><nav>Menu</nav>
        <div class="sidebar"><a href="a">Other page</a></div>
        <h1>Tool<a href="#tool">¶</a></h1><ul><li><a href="#use">Use</a></ul>
        <h2><a href="#top">Use</a></h2><div class="menu">Open the menu.</div>
        <aside>Take care.</aside><pre>a &lt; <b>b</b></pre>
        <table><tr><td>-v<td>loud<tr><td>q<td>quiet</table><footer>© Acme</footer>"##;
    let expected = "# Tool\n\n## Use\n\nOpen the menu.\n\nTake care.\n\n```\na < b\n```\n\n\
        | -v | loud |\n| --- | --- |\n| q | quiet |\n";
    assert_eq!(converted("a.html", page), expected);
}

#[test]
fn a_page_that_marks_its_main_part_is_only_that_under_its_title() {
    let page = "<title>Tool</title><p>Buy now.</p><main><p>Run it.</p></main>";
    assert_eq!(converted("a.html", page), "# Tool\n\nRun it.\n");
    let page = "<title>Tool - The Book</title><main><h2>Tool</h2>Run it.</main>";
    assert_eq!(converted("a.html", page), "## Tool\n\nRun it.\n");
}

#[test]
fn an_old_page_is_read_in_its_own_encoding() {
    assert_eq!(converted("a.html", b"<p>caf\xe9"), "café\n");
    assert_eq!(converted("a.html", b"<meta charset=koi8-r><p>\xc4\xc1"), "да\n");
}

#[test]
fn a_page_that_only_a_script_fills_is_empty() {
    assert_eq!(refusal("a.html", "<title>App</title><script>go()</script>"), "it is empty");
}

#[test]
fn endless_nesting_meets_the_limit() {
    let page = "<div>".repeat(1000) + "deep";
    let read = super::each(&[page], |it| super::Original::Html.read("a.html", it.as_bytes()));
    assert!(read[0].as_ref().unwrap_err().to_string().contains("256 levels"));
}

#[test]
fn each_cell_stays_in_its_row_and_column() {
    let page = "<table><caption>Hosts</caption><tr><th colspan=2>Name</th><th>Port</th></tr>\
        <tr><th rowspan=2>web</th><td>a</td><td>80</td></tr><tr><td>b</td><td>81</td></tr></table>";
    assert_eq!(
        converted("a.html", page),
        "Hosts\n\n| Name |  | Port |\n| --- | --- | --- |\n| web | a | 80 |\n| web | b | 81 |\n"
    );
}

#[test]
fn names_figures_and_lines_of_code_read_as_they_are_shown() {
    let page = r#"<h2><button>Why?</button></h2><button>Share</button>
        <p>Set MAX_SIZE to 10<sup>3</sup> for <del>$20</del> $10, and press <button>Save</button>.</p>
        <pre><button>Copy</button><code class="language-tex"><div>a\_b</div><div>c</div></code></pre>"#;
    assert_eq!(
        converted("a.html", page),
        "## Why?\n\nSet MAX_SIZE to 10^3 for ~~$20~~ $10, and press Save.\n\n```tex\na\\_b\nc\n```\n"
    );
}
