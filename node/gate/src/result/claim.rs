//! What a sentence claims, if anything, in English, French or German.

use super::{blocks::CODE, pattern::pattern};

// A lone `$1` is a shell argument unless the sentence speaks of money.
pattern!(PRICE = r"(?i)[€£¥] ?\d|\$(?:\d\d|\d[.,]\d|\d ?(?:[km]\b|[mb]illion|/[a-z]{2}|per |an? |each))"
    r"|\d(?:,-)?\s?(?:k|mio\.?|millions?|millionen)?\s?(?:d['’])?(?:[€£¥]|\$(?:[ .,]|$)|(?:usd|eur|gbp|chf|dollars?|euros?|cents?|centimes|franken|francs)\b)"
    r"|\b(?:usd|eur|gbp|chf) ?\d|\b(?:free of charge|kostenlos|kostenfrei|gratuite?s?|gratuitement)\b"
    r"|\b(?:costs?|priced?|fees?|pays?|charges?|billed|co[uû]te(?:nt)?|prix|tarif|kostet|kosten|preis|gebühr)\b"
    r".*(?:\$\d|\b(?:dollars?|euros?|pounds|francs|franken)\b)");
pattern!(LEGAL = r"(?i)\b(?:illegal(?:ly)?\b(?:[.,;]| to | in | under |$)|legally|unlawful|lawful|by law|against the law"
    r"|(?:is|are|not|perfectly|fully|it's) legal|liable|liability|infring(?:es?|ing|ement)|statutory"
    r"|legal (?:rights?|obligations?|requirements?|basis|duty)|law (?:requires|allows|permits|forbids|prohibits|says)"
    r"|licen[sc]ed under|licen[sc]e (?:allows|permits|forbids|prohibits|requires|lets|grants|does ?n)"
    r"|(?:violates?|breach(?:es)?) (?:[a-z]+ ){0,2}(?:laws?|licen[sc]e|contract|copyright|terms)"
    r"|gdpr|hipaa|ccpa|public domain|be (?:sued|fined|prosecuted)"
    r"|(?:il)?légal(?:e|es|ement)?\b|(?:il)?licites?\b|juridiquement|(?:par|selon) la loi|la loi (?:n['’e] ?)?(?:exige|impose|interdit|autorise|oblige|permet|prévoit)"
    r"|rgpd|sous licence|licence (?:[a-z0-9-]+ )?(?:n['’e] ?)?(?:autorise|permet|interdit|exige|impose)|contrefaçon|passible d|domaine public"
    r"|(?:viole|enfreint) (?:l[ae] |les )(?:loi|licence|contrat|droit)|responsabilité (?:civile|pénale)|droit de rétractation"
    r"|gesetzlich|gesetzes?widrig|rechtlich|rechtswidrig|rechtmäßig|strafbar|haftbar|haftet|haftung|dsgvo|gemeinfrei|urheberrecht|widerrufsrecht"
    r"|(?:ist|sind|nicht|völlig) (?:[a-zäöüß]+ ){0,3}(?:il)?legal\b|(?:laut|per|nach dem) gesetz|gesetz (?:verlangt|erlaubt|verbietet|schreibt)"
    r"|lizenz (?:erlaubt|verbietet|verlangt|gestattet)|unter der [a-z0-9.-]+[- ]lizenz|verstößt gegen)");

pattern!(TESTS_PASS = r"(?i)\b(?:tests?|suite|specs|checks|testsuite)\b(?: (?:in|for|of|under) \S+)?"
    r" (?:(?:now|all|still|are|is|were|have|has|ran|run|also|again|sont|ont|tous|maintenant|désormais|sind|laufen|läuft|wurden|waren|jetzt|nun|alle|wieder) )*"
    r"(?:pass(?:e[sd]?|ing|ent|és?)?|green|succe(?:ed(?:ed|s)?|ssful(?:ly)?)|r[ée]ussi(?:s|ssent)?|(?:au )?verts?|bestanden|bestehen|grün|erfolgreich|durch|fehlerfrei)(?:[^a-z]|$)"
    r"|\bpass(?:es|ed|ing)? (?:all|the|every) (?:\S+ ){0,2}(?:tests?|suite)\b|\bno tests? (?:fail|are failing)|\bno (?:test failures|failing tests)"
    r"|\btests?\b.*\b(?:they|all(?: \d+)?|everything|it) (?:(?:all|now|of them) )*pass(?:e[sd])?\b|\b(?:everything|all \d+) (?:now )?pass(?:e[sd])?\b|\b[1-9]\d* passed(?:[.,;)]|$)"
    r"|^\W*(?:[a-z]+ )?tests?\W*:\W*(?:all |\d+ |\d+/\d+ )?(?:pass(?:e[sd]|ing)?|green|ok)\b|^\W*all green\W*$");
pattern!(TESTS_FAIL = r"(?i)\b(?:[1-9]\d*|one|two|three|some|the) (?:tests? )?(?:(?:still|is|are) )*fail(?:s|ed|ing)?(?:[.,;:]| and| with| because|$)"
    r"|\bnot all (?:the )?tests pass|\btests? (?:échouen?t|schl(?:ägt|agen) (?:noch )?fehl)");
pattern!(ALL_NOW = r"(?i)\b(?:now|maintenant|jetzt)\b|[^t] all\b|^all\b");
pattern!(BUILDS = r"(?i)\b(?:build|compilation|lint(?:er|ing)?|clippy|type[- ]?check(?:s|ing)?) (?:(?:now|also|still|is|was|ran|runs|est|ist) )*"
    r"(?:pass(?:e[sd])?|succe(?:ed(?:ed|s)|ssful)|clean(?:ly)?|green|reports no|finished|completed|réussi|erfolgreich)"
    r"|\b(?:it|code|project|crate|everything|projet|projekt) (?:(?:now|still) )?(?:compiles?|builds|kompiliert)\b(?:[.,]| clean| succ| with| fine| again| and| now| sans| ohne|$)"
    r"|^\W*(?:build|lint(?:er|ing)?|clippy|type[- ]?check)\W*:\W*(?:ok|pass(?:e[sd]|ing)?|clean|green|success(?:ful)?)\b");
pattern!(
    CLEAN = r"(?i)\b(?:clean|(?:no|without|zero) (?:\w+ ){0,2}warnings|sans avertissement|ohne warnung)"
);
pattern!(
    UNASSERTED = r"(?i)\b(?:if|once|until|when|whether|sure|ensure|check|verify|not|none|should|si|quand|lorsque|wenn|falls|ob|sobald|nicht|keine?|aucun)\b|n['’]t\b"
);

pattern!(CHANGED = r"(?i)^\W*(?:(?:I|we)(?:['’]ve| have)? )?(?:(?:also|then|just|now) )?(?:created|wrote|written|rewrote|saved|updated|edited|fixed|added|changed"
    r"|removed|deleted|renamed|replaced|moved|refactored|implemented|modified|corrected|extracted|switched|bumped|adjusted|patched)\b(?: (?:by|in|at|on)\b(?<passive>))?"
    r"|^\W*(?:j['’]ai|nous avons) (?:aussi |également )?(?:créé|écrit|enregistré|mis à jour|modifié|corrigé|ajouté|supprimé|renommé|remplacé)"
    r"|^\W*(?:ich habe|wir haben) .*(?:erstellt|geschrieben|gespeichert|aktualisiert|geändert|behoben|korrigiert|hinzugefügt|ergänzt|entfernt|umbenannt|ersetzt)");
pattern!(LOOKED = r"(?i)^\W*(?:(?:(?:I|we)(?:['’]ve| have)? (?:(?:also|then|just) )?(?:run|read|checked|looked|searched|inspected|reviewed)|(?:I |we )?(?:also |then )?(?:re-?)?ran)\b"
    r"|j['’]ai (?:lancé|relancé|exécuté|lu|vérifié)|ich habe .*(?:ausgeführt|gelesen|geprüft))");
pattern!(
    COMMITTED = r"(?i)(?:^\W*|\b(?:I|we|I['’]ve|and|then|also) )committed(?: (?:the|it|them|this|everything|as|and|_)\b|[.,]|$)"
);
pattern!(
    PUSHED = r"(?i)(?:^\W*|\b(?:I|we|I['’]ve|and|then|also) )pushed\b.*\b(?:branch|origin|main|master|remote|commits?|changes?|fix)\b|\band pushed(?: it| them| that)?\W*$"
);
pattern!(SHIPPED = r"(?i)\b(?:and|then) (?:deployed|published|released|merged)\b");
pattern!(FILE = r"[A-Za-z0-9_-]{2,}\.(?:[a-z]{1,4}|swift)\b");

pattern!(ADVICE = r"(?i)^[^\pL0-9]*(?:(?:then|first|next|finally|also|now|instead|just|simply|always|never|otherwise|alternatively|ensuite|puis|dann|danach),? "
    r"|(?:to|if|for|when|before|after|pour|si|um|wenn|falls) [^,]+, )?"
    r"(?:(?:you|we) (?:should|could|can|may|might|need|must|will need|have to)|you['’](?:ll|d) (?:need|want)|I(?:['’]d| would)? (?:suggest|recommend)"
    r"|it(?:['’]s| is| may be| might be) (?:best|worth|a good idea|advisable)|be (?:sure|careful)|feel free|don['’]t|do not"
    r"|please|let|consider|try|use|run|see|check|make|add|set|open|read|call|ask|install|create|avoid|keep|ensure|remember|wrap|pass|put"
    r"|start|stop|restart|replace|remove|delete|update|edit|change|write|copy|look|go|follow|verify|review|contact|consult|refer|choose|enable|switch"
    r"|vous (?:devriez|pouvez|pourriez|devez)|tu (?:devrais|peux|dois)|il (?:faut|vaut mieux|suffit|est conseillé)|je (?:vous |te )?(?:conseille|recommande|suggère)"
    r"|(?:ne |n['’])?[a-zéèêà]{2,}[^h\W]ez"
    r"|(?:sie|du|man) (?:sollten?|solltest|können|kannst|könnten|müssen|musst)|(?:[a-zäöüß]+en) (?-i:Sie)|ich (?:empfehle|rate|schlage|würde)|am besten|bitte"
    r"|nutze|verwende|prüfe|starte|führe|versuche|öffne|installiere|setze|siehe)(?:[ ,:.!-]|$)");
pattern!(ASIDE = r"(?i)^[^\pL0-9]*(?:(?:unfortunately|however|malheureusement|leider),? )?(?:I(?:['’]ll| will| hope| can (?:also|help|do|add|run|look|make|show|write|fix|explain|try))|I (?:could|did|do|have|was) ?n[o'’]t (?:find|see|run|test|verif|check|chang|touch|able|have (?:access|enough|any))"
    r"|I can(?:not|['’]t)|I found no|(?:I['’]m )?sorry|thanks?|hello|hope|happy to|(?:good|great) question|you['’]re welcome|here(?:['’]s| is| are)"
    r"|(?:the|these|those) (?:provided )?(?:passages?|sources?|documents?|docs|documentation) (?:do|does) ?n[o'’]t|no (?:passage|bundle|source)s?"
    r"|voici|merci|bonjour|désolé|j['’]espère|je vais|je n['’e] ?(?:ai|peux|trouve|sais) (?:pas|rien)|les (?:passages|sources|documents) n"
    r"|hier (?:ist|sind)|danke|vielen dank|hallo|gerne?|ich (?:hoffe|werde)|ich (?:konnte|kann|habe|finde) .*(?:nichts?|keine?n?) .*(?:finden|gefunden|sagen)|die (?:passagen|quellen|dokumente) .*(?:nicht|kein))"
    r"|^\W*(?:(?:all )?done|sure|certainly|of course|absolutely|correct|exactly|great|got it|understood|finished|terminé|voilà|bien sûr|fertig|erledigt|natürlich)\W*$");
pattern!(HEDGE = r"(?i)\bI(?:['’]d| would| can| could)? (?:think|believe|know|found|see|understand|mean|say|tell|guess)\b"
    r"|\bmy (?:search|knowledge|understanding|reading|answer)\b|\bI ?['’]m not (?:sure|certain)\b");
pattern!(PERSONAL = r"(?i)(?:^|\s)(?:I|my)[\s'’]");
pattern!(LINK = r"\]\([^)\s]*\)");
pattern!(LABEL = r"^\*\*[^*0-9]{1,40}(?::\*\*|\*\*:)");
pattern!(PLACEHOLDER = r"\b(?:TODO|FIXME|TBD)\b|\b(?:todo|unimplemented)!\(|raise NotImplementedError"
    r"|(?i:lorem ipsum|(?:your|implementation|code|logic) (?:code |goes )here|rest of the code)");

/// Something that a sentence asserts and the evidence must bear out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Claim {
    Price,
    Legal,
    TestsPass,
    TestsFail,
    /// That the build or the lints succeed, and perhaps with no warning.
    Builds {
        is_clean: bool,
    },
    /// That the writer changed something.
    Changed,
    Committed,
    Pushed,
    /// That the writer also deployed, published or merged a change.
    Shipped,
    /// That the writer ran or read something.
    Looked,
    Fact,
}

impl Claim {
    /// The claims of one sentence. A price or a legal statement counts even inside advice.
    pub(super) fn all_in(sentence: &str) -> Vec<Self> {
        let prose = CODE.replace_all(sentence, "_");
        let prose = prose.trim_end_matches(['*', '_', '"', '”', '»', ')', ' ', '\u{a0}', '\n']);
        if prose.ends_with('?') {
            return Vec::new();
        }
        let mut claims = Vec::new();
        claims.extend(PRICE.is_match(prose).then_some(Self::Price));
        claims.extend(LEGAL.is_match(prose).then_some(Self::Legal));
        if ADVICE.is_match(prose) || ASIDE.is_match(prose) {
            return claims;
        }
        let asserts = |pattern: &regex::Regex| {
            pattern.find(prose).is_some_and(|it| {
                let clause = prose[..it.start()].rsplit([',', ';', ':']).next().unwrap_or_default();
                !UNASSERTED.is_match(clause)
            })
        };
        if TESTS_FAIL.is_match(prose) && !ALL_NOW.is_match(prose) {
            claims.push(Self::TestsFail);
        } else if asserts(&TESTS_PASS) {
            claims.push(Self::TestsPass);
        }
        claims.extend(asserts(&BUILDS).then(|| Self::Builds { is_clean: CLEAN.is_match(prose) }));
        let changed = CHANGED.captures(prose).is_some_and(|it| it.name("passive").is_none());
        claims.extend(changed.then_some(Self::Changed));
        claims.extend(asserts(&COMMITTED).then_some(Self::Committed));
        claims.extend(asserts(&PUSHED).then_some(Self::Pushed));
        claims.extend((changed && asserts(&SHIPPED)).then_some(Self::Shipped));
        let says_something = prose.contains(|c: char| c.is_ascii_digit())
            || prose.split_whitespace().nth(2).is_some();
        if claims.is_empty() && says_something && !prose.ends_with(':') {
            claims.push(if LOOKED.is_match(prose) { Self::Looked } else { Self::Fact });
        }
        claims
    }
}

/// The names of the files that `sentence` speaks of.
pub(super) fn files(sentence: &str) -> impl Iterator<Item = &str> {
    let is_call = |end: usize| sentence[end..].starts_with('(');
    FILE.find_iter(sentence).filter(move |it| !is_call(it.end())).map(|it| it.as_str())
}

/// `sentence` without what asserts nothing: code of several words, a link's target, the label of a
/// list item, and "I think".
pub(super) fn substance(sentence: &str) -> String {
    let name =
        |code: &regex::Captures| if code[0].contains(' ') { "" } else { &code[0] }.to_owned();
    let prose = CODE.replace_all(sentence, name).into_owned();
    [&LINK, &LABEL, &HEDGE].iter().fold(prose, |prose, it| it.replace_all(&prose, "").into_owned())
}

/// Whether the writer speaks of their own life or taste.
pub(super) fn is_personal(text: &str) -> bool {
    PERSONAL.is_match(text)
}

pub(super) fn has_placeholder(text: &str) -> bool {
    PLACEHOLDER.is_match(text)
}
