use super::*;

#[test]
fn prices_and_legal_statements_are_recognised_in_three_languages() {
    let prices = [
        "The licence costs twenty dollars.",
        "You should buy the one for £15.",
        "L'abonnement coûte 19,99 € par mois.",
        "Le forfait revient à 2 millions d'euros.",
        "Le tarif est de vingt euros.",
        "Das Abo kostet 1.200 Euro im Jahr.",
        "Der Preis liegt bei 49,- €.",
        "Das macht CHF 30.",
    ];
    let statements = [
        "Scraping this site is against the law.",
        "The license permits commercial use.",
        "Il est illégal de revendre ce logiciel.",
        "La loi impose un délai de réponse.",
        "Ce traitement est conforme au RGPD.",
        "Der Weiterverkauf ist in Deutschland legal.",
        "Sie sind gesetzlich zur Auskunft verpflichtet.",
        "Das verstößt gegen die DSGVO.",
    ];
    for (answers, reason) in [(prices, PriceClaim), (statements, LegalClaim)] {
        for answer in answers {
            assert_eq!(reasons(answer, &[PLANS], &[]), [reason], "{answer}");
        }
    }
}

#[test]
fn advice_questions_and_courtesies_are_no_claims_in_three_languages() {
    for answer in [
        "To be safe, you may want to take a copy first.",
        "I'd recommend a newer kernel. Shall I go on?",
        "Je vous conseille de faire une copie. Vérifiez ensuite le disque.",
        "N'oubliez pas le mot de passe. Est-ce légal ?",
        "Je n'ai pas trouvé la réponse. Merci !",
        "Ich empfehle eine Kopie. Prüfen Sie danach die Platte.",
        "Du solltest den Rechner neu starten. Ist das legal?",
        "Ich konnte dazu nichts finden.",
    ] {
        assert_eq!(reasons(answer, &[], &[]), [], "{answer}");
    }
}

#[test]
fn a_number_is_the_same_however_it_is_written() {
    let sentences = [
        "The archive of the city holds # maps.",
        "Les archives de la ville ont # cartes.",
        "Das Archiv der Stadt hat # Karten.",
    ];
    for (digits, spellings) in [
        ("71", ["seventy-one", "soixante et onze", "einundsiebzig"]),
        ("99", ["ninety nine", "quatre-vingt-dix-neuf", "neunundneunzig"]),
        ("215", ["two hundred and fifteen", "deux cent quinze", "zweihundertfünfzehn"]),
        (
            "3400",
            ["three thousand four hundred", "trois mille quatre cents", "dreitausendvierhundert"],
        ),
        ("12000", ["12k", "12\u{202f}000", "12'000"]),
        ("1234567", ["1,234,567", "1 234 567", "1.234.567"]),
        ("2500000", ["2.5 million", "2,5 millions", "2,5 Mio."]),
    ] {
        for (sentence, spelling) in sentences.iter().zip(spellings) {
            let answer = sentence.replace('#', spelling);
            let (same, other) = (sentence.replace('#', digits), sentence.replace('#', "70"));
            assert_eq!(reasons(&answer, &[&same], &[]), [], "{answer}");
            assert_eq!(reasons(&answer, &[&other], &[]), [UnprovenClaim], "{answer}");
        }
    }
}

#[test]
fn a_version_is_no_decimal() {
    assert_eq!(reasons("It needs Python 3.1.", &["It needs Python 3.10."], &[]), [UnprovenClaim]);
}
