use protocol::{BundleKey, Manifest, ManifestFile};

use super::*;

const WIFI: &str = "The guest wifi is called Harbour.\nIts password is on the fridge.";

fn key(id: &str) -> BundleKey {
    format!("{}/{id}", "07".repeat(32)).parse().unwrap()
}

fn manifest(description: &str, keywords: impl IntoIterator<Item = String>) -> Manifest {
    let empty = Manifest::clone(&ManifestFile::parse(b"id: any").unwrap());
    Manifest { description: description.into(), keywords: keywords.into_iter().collect(), ..empty }
}

fn passage(text: &str) -> Passage {
    Passage { source: "a.md".into(), lines: [3, 4], heading: String::new(), text: text.into() }
}

fn install(index: &Index, id: &str, texts: &[&str]) {
    let mut edit = index.edit().unwrap();
    texts.iter().for_each(|text| edit.add_passage(&key(id), &passage(text)).unwrap());
    edit.commit(index.position() + 1).unwrap();
}

fn announce(index: &Index, id: &str, manifest: &Manifest) {
    let mut edit = index.edit().unwrap();
    edit.add_manifest(&key(id), manifest).unwrap();
    edit.commit(index.position() + 1).unwrap();
}

fn index_of(texts: &[&str]) -> Index {
    let index = Index::in_memory().unwrap();
    install(&index, "notes", texts);
    index
}

fn answer(index: &Index, query: &str) -> Option<String> {
    let best = index.passages(query, None, 1).unwrap().pop()?;
    best.answers.then_some(best.passage.text)
}

fn covering(index: &Index, intent: &str) -> Vec<String> {
    let hits = index.bundles(intent, 10).unwrap();
    hits.iter().filter(|hit| hit.covers).map(|hit| hit.bundle.id.to_string()).collect()
}

fn other_words(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|n| format!("word{n}"))
}

#[test]
fn a_word_that_no_document_has_leaves_the_others_matching() {
    let index = index_of(&[WIFI, "Bins go out on Monday."]);
    assert_eq!(answer(&index, "guest wifi passwords xyzzy").unwrap(), WIFI);
}

#[test]
fn accents_case_and_unspaced_scripts_are_found() {
    let texts = [
        "Pour déboguer une balise, ouvrez la console.",
        "Die Straße ist gesperrt.",
        "重启服务器之前先备份数据库。",
        "サーバーを再起動する手順です。",
    ];
    let index = index_of(&texts);
    for (query, expected) in [
        ("comment deboguer une balise", 0),
        ("DE\u{301}BOGUER", 0),
        ("Warum ist die Strasse gesperrt?", 1),
        ("如何备份数据库？", 2),
        ("サーバーの再起動はどうやりますか", 3),
    ] {
        assert_eq!(answer(&index, query).as_deref(), Some(texts[expected]), "{query}");
    }
}

#[test]
fn identifiers_are_found_as_typed() {
    let texts = [
        "Reset the conn after an err.",
        "There is no need to verify.",
        "Take the std mem chapter.",
        "Written in C.",
        "Written in C#.",
        "Retry after ERR_CONN_RESET.",
        "Commit with `--no-verify`.",
        "Call `std::mem::take(&mut x)`.",
        "Written in C++.",
        "Keep them in a HashMap.",
    ];
    let index = index_of(&texts);
    for (query, expected) in [
        ("C", 3),
        ("c#", 4),
        ("ERR_CONN_RESET", 5),
        ("--no-verify", 6),
        ("std::mem::take", 7),
        ("mem::take", 7),
        ("C++", 8),
        ("hashmap", 9),
        ("hash map", 9),
    ] {
        assert_eq!(answer(&index, query).as_deref(), Some(texts[expected]), "{query}");
    }
}

#[test]
fn query_syntax_is_text() {
    let index = index_of(&[WIFI]);
    for query in ["\"guest wifi", "wifi:password", "wifi AND NOT password", "(wifi* -guest^"] {
        assert_eq!(answer(&index, query).as_deref(), Some(WIFI), "{query}");
    }
    for query in ["", "*", "wi*", "\u{301}\0"] {
        assert_eq!(index.passages(query, None, 5).unwrap(), [], "{query}");
    }
}

#[test]
fn question_words_carry_no_meaning() {
    assert_eq!(content_words("How do I share a Counter, or counters?"), ["share", "Counter"]);
    assert_eq!(content_words("Comment déboguer l'agent ?"), ["déboguer", "agent"]);
    assert_eq!(content_words("Wie kann man die Rechnung ändern?"), ["Rechnung", "ändern"]);
    assert_eq!(content_words("is a comment in C++ --all"), ["comment", "C++", "--all"]);
}

#[test]
fn filler_can_be_looked_up_but_answers_nothing() {
    let hits = index_of(&["Add a `where` to the query."]).passages("where", None, 5).unwrap();
    assert_eq!(hits.iter().map(|hit| hit.answers).collect::<Vec<_>>(), [false]);
}

#[test]
fn the_verdict_is_the_same_on_one_note_and_among_thousands() {
    for others in [0, 3000] {
        let texts: Vec<_> = other_words(others).chain([WIFI.into()]).collect();
        let index = index_of(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        for intent in
            ["wifi", "what is the wifi password", "where do visitors get the wifi password"]
        {
            assert_eq!(covering(&index, intent), ["notes"], "{intent} among {others}");
        }
        for intent in ["what is it called", "reset my password", "how do I defrost the fridge"] {
            assert!(covering(&index, intent).is_empty(), "{intent} among {others}");
        }
    }
}

#[test]
fn words_scattered_over_passages_cover_nothing() {
    let index = index_of(&["A wine from Portugal.", "The frame rate.", "A vat of dye."]);
    assert!(covering(&index, "what is the VAT rate in Portugal").is_empty());
}

#[test]
fn a_hit_says_which_words_matched_and_where() {
    let index = index_of(&[WIFI]);
    announce(&index, "network", &manifest("Sets up routers.", ["wifi".into()]));
    let hits = index.bundles("the Guests' WiFi today", 5).unwrap();
    assert_eq!(hits[0].words, ["Guests", "WiFi"]);
    assert_eq!((hits[0].source.as_deref(), hits[1].source.as_deref()), (Some("a.md"), None));
    assert!(1.0 >= hits[0].relevance && hits[0].relevance > hits[1].relevance);
}

#[test]
fn a_long_keyword_list_must_hold_more_of_an_intent() {
    let index = Index::in_memory().unwrap();
    let words = || ["tax", "rate"].map(String::from).into_iter();
    announce(&index, "focused", &manifest("", words()));
    announce(&index, "broad", &manifest("", words().chain(other_words(3000))));
    announce(&index, "stuffed", &manifest("", other_words(5000).chain(words())));
    assert_eq!(covering(&index, "tax rate"), ["focused", "broad"]);
    assert_eq!(covering(&index, "tax rate in Portugal"), ["focused"]);
}

#[test]
fn a_big_bundle_crowds_out_no_other() {
    let index = Index::in_memory().unwrap();
    install(&index, "big", &["guest wifi"; 200]);
    install(&index, "big", &["guest wifi"; 200]);
    install(&index, "small", &[WIFI]);
    let hits = index.bundles("guest wifi", 2).unwrap();
    assert_eq!(Vec::from_iter(hits.into_iter().map(|it| it.bundle)), [key("big"), key("small")]);

    let within = index.passages("guest wifi", Some(&key("small")), 5).unwrap();
    assert_eq!(Vec::from_iter(within.into_iter().map(|it| it.passage)), [passage(WIFI)]);
}

#[test]
fn the_question_after_a_long_paste_is_still_searched() {
    let intent = format!("{} guest wifi", Vec::from_iter(other_words(6000)).join(" "));
    assert_eq!(index_of(&[WIFI]).bundles(&intent, 1).unwrap()[0].words, ["guest", "wifi"]);
}

#[test]
fn an_edit_applies_in_order_and_only_when_committed() {
    let index = index_of(&[WIFI]);
    let replace = || {
        let mut edit = index.edit().unwrap();
        edit.remove(&key("notes"));
        edit.add_passage(&key("notes"), &passage("No wifi here.")).unwrap();
        edit
    };
    drop(replace());
    assert_eq!((index.position(), answer(&index, "wifi").unwrap().as_str()), (1, WIFI));

    let edit = replace();
    std::thread::spawn(|| edit.commit(7)).join().unwrap().unwrap();
    let hits = index.passages("wifi", None, 5).unwrap();
    assert_eq!((index.position(), hits.len(), &*hits[0].passage.text), (7, 1, "No wifi here."));
}

#[test]
fn small_edits_are_merged_and_their_position_is_kept() {
    let dir = tempfile::tempdir().unwrap();
    let index = Index::open(dir.path()).unwrap();
    (0..15).for_each(|n| install(&index, &format!("b{n}"), &[WIFI]));
    let index = Index::open(dir.path()).unwrap();
    assert!(index.reader.searcher().segment_readers().len() < 8);
    assert_eq!((index.position(), index.bundles("wifi", 99).unwrap().len()), (15, 15));
}

#[test]
fn a_damaged_or_foreign_index_starts_empty() {
    let cut_short = |extension: &'static str| {
        move |dir: &Path| {
            let files = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
            files
                .filter(|file| file.extension().is_some_and(|it| it == extension))
                .for_each(|file| fs::write(file, "{").unwrap());
        }
    };
    let other_schema = |dir: &Path| {
        let meta = fs::read_to_string(dir.join("meta.json")).unwrap();
        fs::write(dir.join("meta.json"), meta.replace(schema::ANALYZER, "words-0")).unwrap();
    };
    let harms: [&dyn Fn(&Path); 4] =
        [&cut_short("json"), &cut_short("idx"), &cut_short("store"), &other_schema];
    for harm in harms {
        let dir = tempfile::tempdir().unwrap();
        install(&Index::open(dir.path()).unwrap(), "old", &[WIFI]);
        harm(dir.path());
        let index = Index::open(dir.path()).unwrap();
        assert_eq!(index.position(), 0);
        install(&index, "new", &[WIFI]);
        assert_eq!(covering(&index, "wifi"), ["new"]);
    }
}
