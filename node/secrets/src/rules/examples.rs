//! What each rule must and must not match. `§` stands for the value, which is made here so that
//! the source holds nothing that a scanner would flag.

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, Encoding, HEXLOWER};
use sha2::{Digest, Sha256};

use super::RULES;
use crate::Scanner;

fn noise(encoding: &Encoding, length: usize) -> String {
    let bytes: Vec<_> = (0..8_u8).flat_map(|seed| Sha256::digest([seed])).collect();
    encoding.encode(&bytes).chars().filter(char::is_ascii_alphanumeric).take(length).collect()
}

fn mixed(length: usize) -> String {
    noise(&BASE64_NOPAD, length)
}

fn hex(length: usize) -> String {
    noise(&HEXLOWER, length)
}

fn pem(label: &str, body: &str) -> String {
    format!("-----BEGIN {label}-----{body}-----END {label}-----")
}

/// Kind, text and value. Each value must be found once, and be redacted whole.
#[rustfmt::skip]
fn secrets() -> Vec<(&'static str, &'static str, String)> {
    let token = |prefix: &str, length| [prefix, &mixed(length)].concat();
    let line = mixed(64);
    vec![
        ("private key", "§\n", pem("PRIVATE KEY", &format!("\n{line}\n"))),
        ("private key", r#"{"private_key": "§\n"}"#, pem("PRIVATE KEY", &format!(r"\n{line}\nAb==\n"))),
        ("private key", "1\t§", pem("OPENSSH PRIVATE KEY", &format!("\r\n2\t{line}\r\n3\t"))),
        ("private key", "§", pem("RSA PRIVATE KEY", &format!("\nProc-Type: 4,ENCRYPTED\n\n{line}\n"))),
        ("private key", "§\nand so on", format!("-----BEGIN {}-----\n{line}\n{line}", "EC PRIVATE KEY")),
        ("age private key", "§", ["AGE-SECRET-KEY-1", &noise(&BASE32_NOPAD, 58)].concat()),
        ("BundleFabric API token", "--token §", ["bft_", &noise(&BASE32_NOPAD, 52).to_lowercase()].concat()),
        ("AWS access key", "id,§,", ["AKIA", &noise(&BASE32_NOPAD, 16)].concat()),
        ("GitHub token", r#""one\n§""#, token("ghp_", 36)),
        ("GitHub token", "https://git:§@git.acme.io", token("github_pat_", 22) + &token("_", 59)),
        ("GitLab token", "§.", token("glpat-", 20)),
        ("Slack token", "§", token("xoxb-2950418-7730529-", 24)),
        ("Slack webhook", "https://hooks.slack.com/services/§", token("T04KD/B07QZ/", 24)),
        ("Discord webhook", "https://discord.com/api/webhooks/8301/§", mixed(68)),
        ("Telegram bot token", "/bot§/getMe", token("730418529:AA", 33)),
        ("Stripe key", "-u §:", token("sk_live_", 24)),
        ("Anthropic API key", "«§»", token("sk-ant-api03-", 95)),
        ("OpenRouter API key", "§", ["sk-or-v1-", &hex(64)].concat()),
        ("OpenAI API key", "§", token("sk-", 48)),
        ("OpenAI API key", "OPENAI_API_KEY=§", token("sk-proj-", 120)),
        ("Groq API key", "§", token("gsk_", 52)),
        ("Google credential", "?key=§&q=1", token("AIza", 35)),
        ("npm token", ":_authToken=§", token("npm_", 36)),
        ("PyPI token", "§", token("pypi-AgE", 150)),
        ("Hugging Face token", "login('§')", token("hf_", 34)),
        ("SendGrid API key", "§", token("SG.", 22) + &token(".", 43)),
        ("DigitalOcean token", "§", ["dop_v1_", &hex(64)].concat()),
        ("JSON Web Token", "§", token("eyJ", 17) + &token(".eyJ", 40) + &token(".", 43)),
        ("password in a URL", "postgres://app:§@db.acme.io/shop", "tulip-77".to_owned()),
        ("password in a URL", "redis://:§@localhost", mixed(20)),
        ("authorization header", "-H 'Authorization: Bearer §'", hex(40)),
        ("password, token or key", "aws_secret_access_key = §", mixed(20) + &token("/", 19)),
        ("password, token or key", r#"{"apiKey":"§"}"#, hex(32)),
        ("password, token or key", "export DB_PASSWORD='§'", mixed(8) + &token("!", 8)),
        ("password, token or key", "**Password:** §", hex(16)),
        ("password, token or key", "**Passwort**: §", hex(16)),
        ("password, token or key", "Mot de passe : §", hex(16)),
        ("password in a command", "mysqldump -u root -p§ shop", hex(16)),
        ("password, token or key", "secret_key_base: §", hex(128)),
    ]
}

#[rustfmt::skip]
fn lookalikes() -> Vec<(&'static str, String)> {
    let plain = |text| (text, String::new());
    vec![
        ("§", pem("PRIVATE KEY", "\n...\n")),
        ("§", pem("PRIVATE KEY", "\n<your key>\n") + &mixed(64)),
        ("§", pem("PUBLIC KEY", &format!("\n{}\n", mixed(64)))),
        ("AKIA§", "IOSFODNN7EXAMPLE".to_owned()),
        ("ghp_§", "x".repeat(36)),
        ("bft_§", "a".repeat(52)),
        ("xoxb-1234567890-§", mixed(24)),
        ("task-§", hex(40)),
        ("base64,Qz/AIza§+Qz", mixed(35)),
        ("api_key: §...", mixed(20)),
        ("public_key: §", hex(64)),
        ("Idempotency-Key: §", hex(32)),
        ("nextPageToken=§", mixed(32)),
        ("key: §", hex(40)),
        ("sha256: §", hex(64)),
        plain("sk-proj-a-name-that-is-long-enough-to-look-like-a-key"),
        plain("api_key = <your-key>"),
        plain("token: ${GITHUB_TOKEN}"),
        plain("password = $DATABASE_PASSWORD"),
        plain("secret: my-app-secret-v2"),
        plain("let token = response.data.oauth2AccessToken;"),
        plain("OpenKey = win32api.RegOpenKey"),
        plain("signingKey = toBase64Utf8String"),
        plain("let api_key = Ed25519X25519Kdf2::new();"),
        plain("Authorization: Bearer YOUR_ACCESS_TOKEN_HERE"),
        plain("https://user:password@git.acme.io"),
        plain("postgres://shop:shop@db.acme.io"),
        plain("postgres://app:hunter2@localhost:5432"),
        plain("https://ci:${DEPLOY}@git.acme.io"),
        plain("https://acme.io:8080/@studio"),
    ]
}

#[test]
fn every_secret_is_found_once_and_redacted_whole() {
    let scanner = Scanner::new(Vec::new());
    for (kind, template, value) in secrets() {
        let text = template.replace('§', &value);
        let kinds: Vec<_> = scanner.scan(&text).iter().map(|secret| secret.kind).collect();
        assert_eq!(kinds, [kind], "{text}");
        let redacted = scanner.redact(&text);
        assert_eq!(redacted, template.replace('§', &format!("[redacted {kind}]")));
        assert_eq!(scanner.scan(&redacted), [], "{redacted}");
    }
}

#[test]
fn no_lookalike_is_a_secret() {
    for (template, value) in lookalikes() {
        let text = template.replace('§', &value);
        assert_eq!(Scanner::new(Vec::new()).scan(&text), [], "{text}");
    }
}

#[test]
fn every_rule_has_an_example() {
    let secrets = secrets();
    for rule in &RULES {
        assert!(secrets.iter().any(|(kind, ..)| *kind == rule.kind), "{}", rule.kind);
    }
}
