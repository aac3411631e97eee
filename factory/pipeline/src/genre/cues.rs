//! What shows a document's genre, in English, French and German.

use std::cmp::Reverse;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::Genre;
use crate::describe::Page;

/// What a title counts for. A section counts for 1, so one alone shows nothing.
const TELLING: usize = 2;
/// The most bytes before the colon of a label, such as `**Root cause:**`.
const LABEL: usize = 30;
/// Rules are what a text is about if it has one in this many bytes.
const BYTES_PER_RULE: usize = 250;

/// Cues are in lower case and have no accents. A `*` stands for more words, or none.
struct Cues {
    /// Of a folder, a file or a title.
    names: &'static str,
    /// Of a section or a label.
    sections: &'static str,
}

const BINDING: [&str; 22] = [
    "must",
    "never",
    "always",
    "shall",
    "forbidden",
    "mandatory",
    "doit",
    "doivent",
    "devez",
    "jamais",
    "toujours",
    "interdit",
    "obligatoire",
    "muss",
    "müssen",
    "darf",
    "dürfen",
    "nie",
    "niemals",
    "immer",
    "stets",
    "verboten",
];

impl Genre {
    /// The genre that the nearest folder names, or else the one that the text shows best.
    pub(crate) fn of(page: &Page, text: &str) -> Option<Self> {
        let named = |folder: &str| {
            let folder = plain(folder);
            let is_name = |cue: &str| cue.trim_matches(['*', ' ', '\n']) == folder;
            Self::ALL.into_iter().find(|genre| genre.cues().names.split(',').any(is_name))
        };
        if let Some(genre) = page.path.rsplit('/').skip(1).find_map(named) {
            return Some(genre);
        }
        if page.is_boilerplate() {
            return None;
        }
        let names = [page.name(), page.title()].map(plain);
        let headings = page.headings.iter().skip(1).map(|(_, heading)| heading.as_str());
        let sections: Vec<_> = headings.chain(text.lines().filter_map(label)).map(plain).collect();
        let mut scores = Self::ALL.map(|genre| {
            let cues = genre.cues();
            let telling = [found(cues.names, &names) > 0, genre.has_form(text)];
            let telling = telling.into_iter().filter(|it| *it).count();
            (Reverse(TELLING * telling + found(cues.sections, &sections)), genre)
        });
        scores.sort_by_key(|(score, _)| *score);
        let [(Reverse(best), genre), (Reverse(second), _), ..] = scores;
        (best >= TELLING && best > second).then_some(genre)
    }

    /// Whether most of `text` is what this genre is made of.
    fn has_form(self, text: &str) -> bool {
        let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
        let (count, enough) = match self {
            Self::Doctrine => {
                (lines().filter(|line| is_binding(line)).count(), text.len() / BYTES_PER_RULE)
            }
            Self::Cookbook => {
                let pairs = lines().zip(lines().skip(1));
                (pairs.filter(|(line, next)| is_step(line, next)).count(), lines().count() / 6)
            }
            Self::Reference => {
                (lines().filter(|line| line.starts_with('|')).count(), lines().count() / 2)
            }
            Self::Incidents | Self::Architecture => return false,
        };
        count >= enough.max(3)
    }

    fn cues(self) -> Cues {
        match self {
            Self::Doctrine => Cues {
                names: "* doctrine, * policy, * policies, principles, * guidelines, * conventions,
                    * style guide, * standards, * best practices, rules, * house rules, politique *,
                    principes *, regles *, charte *, bonnes pratiques *, * richtlinie *,
                    * richtlinien *, * grundsatze *, * regeln, * konventionen, * leitlinien *",
                sections: "* rules, * principles, policy, exceptions, enforcement, regles *,
                    principes *, * regeln, grundsatze, ausnahmen, geltungsbereich",
            },
            Self::Cookbook => Cues {
                names: "* cookbook, * recipes, recipe *, how to *, howto *, * runbook *, runbooks,
                    * tutorial *, tutorials, * walkthrough, quickstart *, quick start *,
                    getting started *, installation, comment faire *, recette *, recettes *,
                    tutoriel *, tutoriels, * mode d emploi, * pas a pas, * anleitung *, anleitungen,
                    * kochbuch, rezepte, erste schritte *, * schritt fur schritt",
                sections: "prerequisites, before you begin, steps, step 1 *, step 2 *, procedure,
                    prerequis, etapes, etape 1 *, etape 2 *, voraussetzungen, schritte, schritt 1 *,
                    schritt 2 *, vorgehen",
            },
            Self::Incidents => Cues {
                names: "* incident *, * incidents, * postmortem *, postmortems, * post mortem *,
                    * outage *, outages, * troubleshooting *, known issues *, * panne *, pannes,
                    depannage *, problemes connus *, * storung *, storungen, * vorfall *, vorfalle,
                    * ausfall *, fehlerbehebung *, bekannte probleme *",
                sections:
                    "root cause *, cause, symptom, symptoms, impact, timeline, resolution, fix,
                    workaround, lessons learned, what happened, cause racine, symptome, symptomes,
                    chronologie, correctif, contournement, ursache, auswirkung, auswirkungen,
                    zeitlicher ablauf, behebung, losung",
            },
            Self::Reference => Cues {
                names: "* reference, api, * glossary, * cheat sheet, * cheatsheet, * specification,
                    appendix *, reference de *, reference des *, glossaire *, aide memoire *,
                    annexe *, * referenz, * glossar, * spezifikation, anhang *",
                sections: "synopsis, syntax, options, parameters, arguments, returns, return value,
                    fields, endpoints, exit status, environment variables, syntaxe, parametres,
                    valeur de retour, optionen, parameter, ruckgabewert, felder",
            },
            Self::Architecture => Cues {
                names: "* architecture *, adr *, adrs, decisions, * design doc, * system design,
                    design, * internals, conception, * architektur *, systemarchitektur *,
                    entscheidungen, * entwurf",
                sections: "* architecture, components, data flow, decision, consequences,
                    alternatives considered, trade offs, composants, flux de donnees, * architektur,
                    komponenten, datenfluss, entscheidung, konsequenzen",
            },
        }
    }
}

/// Whether `text` has a word that makes a rule of it.
pub(crate) fn is_binding(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphabetic());
    words.any(|word| BINDING.iter().any(|it| it.eq_ignore_ascii_case(word)))
}

/// A numbered item, or a listed one that announces code.
fn is_step(line: &str, next: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    after_number.len() < line.len() && after_number.starts_with(". ")
        || line.starts_with("- ") && line.ends_with(':') && next.starts_with('`')
}

fn label(line: &str) -> Option<&str> {
    let label = &line[..line.bytes().take(LABEL).position(|byte| byte == b':')?];
    label.trim_start_matches(['-', '*', ' ']).starts_with(char::is_uppercase).then_some(label)
}

/// How many of `cues` one of `texts` fits.
fn found(cues: &str, texts: &[String]) -> usize {
    let fits = |cue: &str, words: &str, text: &str| {
        // Looking is much quicker than getting ready to say where.
        text.contains(words)
            && text.match_indices(words).any(|(at, _)| {
                let (before, after) = (&text[..at], &text[at + words.len()..]);
                (before.is_empty() || cue.starts_with('*') && before.ends_with(' '))
                    && (after.is_empty() || cue.ends_with('*') && after.starts_with(' '))
            })
    };
    let cues = cues.split(',').map(|cue| (cue.trim(), cue.trim().trim_matches(['*', ' '])));
    cues.filter(|(cue, words)| texts.iter().any(|text| fits(cue, words, text))).count()
}

/// The words of `text` as cues spell them, without a number in front.
fn plain(text: &str) -> String {
    let letters = text.nfd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase);
    let text: String = letters.collect();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    Vec::from_iter(words.skip_while(|word| word.starts_with(char::is_numeric))).join(" ")
}
