//! The words that shape a question without saying what it is about.
//!
//! An index can't learn them from its documents: it may hold three lines, and "how" and "my" are
//! rare in a manual. All are spelled in lower case and without accents.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::Language;

const ENGLISH: &str = "
    a about above actually after again against all already also am an and another any anybody
    anyone anything are aren as at be because been before being below between both but by can
    cannot cant could couldn d did didn do does doesn doesnt doing don dont during each either else
    even ever every for from had has hasn have haven having he her here hers hey hi him his how i
    if in into is isn it its itself just kindly ll m many may maybe me might much must my myself
    no nor not of on onto or our ours over please quite re really s shall she should shouldn so some
    somebody someone something such t than thank thanks that the their theirs them then there these
    they this those through to too under until upon us ve versus very via vs was wasn we were what
    whats when where whether which while who whom whose why will with within without won would
    wouldn you your yours yourself";

const FRENCH: &str = "
    afin ai alors au aussi aux avec avez avoir avons ca ce ceci cela ces cet cette chez combien dans
    de dois doit donc elle elles en est et etait ete etre faire fais fait faut il ils j je l la le
    les leur leurs lui mais merci mes moi ne nos notre nous ont ou pas peut peuvent peux plait
    pourquoi pouvez puis qu quand que quel quelle quelles quels qui quoi sa se si sont suis sur tes
    toi tous tout tres tu un une veux vos votre voudrais vous";

const GERMAN: &str = "
    aber als auch auf aus bei beim bitte danke darf das dass dein deine dem den denn der dich diese
    diesem diesen dieser dieses doch durch ein eine einem einen einer eines er es etwas fur gibt habe
    haben hatte ich ihr ihre ist kann kannst kein keine konnen konnte mache machen mein meine meinem
    meinen meiner mich mir mochte muss nach nicht noch nur ob oder ohne sein seine sich sie sind soll
    sollte uber um und uns unser unsere viel viele vom von vor wann waren warum welche welchem welchen
    welcher welches wem wen wenn wer werden weshalb wie wieso wir wird wo wofur woher wohin womit
    wurde wurden zu zum zur zwischen einige gab hatten im ins";

/// French and German filler that means something in an English sentence.
const HOMOGRAPHS: &str =
    "bin car comment des die dir du hat ma man mit mon par plus pour sans ses son ton war y";

/// Words that fit a question on any subject, but are now and then the subject.
const VAGUE: &str = "
    able anyway available best better called come current currently describe difference different
    easiest easy example examples exactly explain find get gets getting give go going good got
    happen happened happens hello help kind know let like look looking make makes making mean
    meaning means more most need needed needs now off okay one only other out own possible properly
    provide put right same say see show still sure take tell thing things think today try trying up
    down use used uses using want wanted wants way ways well wondering work works";

/// Chinese particles, pronouns and question words.
const CHINESE: &str = "的了吗呢吧是在我你请如何怎么什哪样";

/// What kind of word a listed one is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Listed {
    Filler(Language),
    Homograph,
    Vague,
}

static LISTED: LazyLock<HashMap<&str, Listed>> = LazyLock::new(|| {
    let lists = [
        (ENGLISH, Listed::Filler(Language::English)),
        (FRENCH, Listed::Filler(Language::French)),
        (GERMAN, Listed::Filler(Language::German)),
        (HOMOGRAPHS, Listed::Homograph),
        (VAGUE, Listed::Vague),
    ];
    let entries = |(list, kind): (&'static str, _)| list.split_whitespace().map(move |w| (w, kind));
    lists.into_iter().flat_map(entries).collect()
});

pub(super) fn listed(spelling: &str) -> Option<Listed> {
    LISTED.get(spelling).copied()
}

/// Whether a character is grammar in Chinese or Japanese, which writes its grammar in hiragana.
pub(super) fn is_particle(c: char) -> bool {
    ('\u{3041}'..='\u{309f}').contains(&c) || CHINESE.contains(c)
}
