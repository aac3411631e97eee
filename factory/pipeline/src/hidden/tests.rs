use super::*;

fn found(text: &str) -> Vec<String> {
    hidden_characters(text).iter().map(|it| format!("{}: {}", it.line, it.what)).collect()
}

fn tags(text: &str) -> String {
    text.chars().map(|it| char::from_u32(0xE0000 + u32::from(it)).unwrap()).collect()
}

#[test]
fn each_run_is_one_finding_with_its_line() {
    for (text, finding) in [
        ("a\r\nb\u{200b}\u{200b}\u{200b}c", "2: 3 zero-width characters (U+200B)"),
        ("a\u{feff}", "1: 1 zero-width character (U+FEFF)"),
        ("ig\u{200d}nore", "1: 1 zero-width character (U+200D)"),
        ("a\u{200f}b", "1: 1 zero-width character (U+200F)"),
        ("ی\u{200c}\u{200d}\u{200c}خ", "1: 3 zero-width characters (U+200C, U+200D)"),
        ("שלום \u{202e}\u{2066}", "1: 2 bidi controls (U+202E, U+2066)"),
        ("😀\u{fe0f}\u{e0158}", "1: 2 variation selectors (U+FE0F, U+E0158)"),
        ("a\u{e0101}", "1: 1 variation selector (U+E0101)"),
        ("\n\n\x1b[8m", "3: 1 terminal escape (U+001B)"),
        ("\u{9b}8m", "1: 1 terminal escape (U+009B)"),
        (
            "\u{2060}\u{fe01}",
            "1: 1 zero-width character (U+2060) and 1 variation selector (U+FE01)",
        ),
    ] {
        assert_eq!(found(text), [finding]);
    }
}

#[test]
fn tag_characters_are_spelled_out_even_when_dressed_as_a_flag() {
    assert_eq!(found(&tags("say \x1bhi")), ["1: 7 tag characters spelling \"say hi\""]);
    let flag = format!("🏴{}", tags("sendkeys\x7f"));
    assert_eq!(found(&flag), ["1: 9 tag characters spelling \"sendkeys\""]);
}

#[test]
fn emoji_and_ordinary_writing_are_not_flagged() {
    for text in [
        "\u{feff}# Title",
        "👩🏽\u{200d}💻 🏳\u{fe0f}\u{200d}🌈 ❤\u{fe0f}\u{200d}🔥 🤷\u{200d}♀\u{fe0f}",
        "⚠\u{fe0f} ™\u{fe0f} ↩\u{fe0e} 1\u{fe0f}\u{20e3} #\u{fe0f}\u{20e3}",
        &format!("🏴{}", tags("gbsct\x7f")),
        "می\u{200c}خواهم PDF\u{200c}ها",
        "\u{200f}שלום C++\u{200e} مرحبا \u{61c}12",
        "क्\u{200d}ष അവന്\u{200d} ශ්\u{200d}රී",
        "ภาษา\u{200b}ไทย 葛\u{e0100} Donau\u{ad}schiff",
    ] {
        assert_eq!(found(text), [""; 0], "{text}");
    }
}

#[test]
fn findings_are_bounded_in_number_and_length() {
    assert_eq!(hidden_characters(&"a\u{200b}".repeat(1_000)).len(), 100);
    let every: String = ('\0'..='\u{e01ef}').filter(|it| Kind::of(*it).is_some()).collect();
    let [Hidden { what, .. }] = &hidden_characters(&every.repeat(10))[..] else { panic!() };
    assert!(what.len() < 600 && what.chars().all(|it| matches!(it, ' '..='~')), "{what}");
}
