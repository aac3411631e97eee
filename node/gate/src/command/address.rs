//! What a URL gives away by its text alone.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::judge::Judge;
use super::value::UNKNOWN;
use super::{glob, places, rules};

const METADATA_NAMES: &str =
    "metadata.google.internal|metadata.goog|instance-data|instance-data.*.internal";
const SECRET_PARAMETERS: &str = "*access_token|*auth_token|refresh_token|private_token|token|*api_key|*apikey|api-key\
    |*secret|password|passwd";
/// How the keys of well-known services start.
const TOKENS: &str = "ghp_*|gho_*|ghs_*|ghu_*|github_pat_*|glpat-*|sk-ant-*|sk-proj-*|sk_live_*|xox?-*|AKIA*|AIza*|npm_*|hf_*";
/// The routes of a node that only a person may call, under names that other services do not use.
const GATE_ROUTES: &str = "*/api/enforcement/approve*|*/api/enforcement/reject*|*/api/bundles/fetch*|*/api/friends/confirm*\
    |*/api/key/retire*|*/api/gate/hook/*install*";
/// Those under names that any service may use.
const OWNER_ROUTES: &str =
    "/api/config*|/api/friends*|/api/circles*|/api/tokens*|/api/secrets*|/api/bundles/add*";
const NODE_PORT: &str = "7420";
/// Longer than a commit's or a file's hash.
const LONG_RUN: usize = 65;

/// A URL, or a host as `ssh` and `scp` take it. Shell words are often no valid URL, so any text is one.
pub(super) struct Address<'a> {
    user: &'a str,
    /// In lower case, and without a port.
    pub(super) host: String,
    pub(super) port: &'a str,
    path: &'a str,
    query: &'a str,
}

impl<'a> Address<'a> {
    pub(super) fn of(url: &'a str) -> Self {
        let url = url.trim().split('#').next().unwrap_or_default();
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        let url = url.split_once("://").map_or(url, |it| it.1);
        let (authority, path) = url.split_at(url.find(['/', '\\']).unwrap_or(url.len()));
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (host, port) =
            host.rsplit_once(':').filter(|it| !it.1.contains(']')).unwrap_or((host, ""));
        let host = host.trim_matches(['[', ']', '.']).to_lowercase();
        Self { user, host, port, path, query }
    }

    /// As much as a finding may show: nothing that could be the credential.
    pub(super) fn shown(&self) -> String {
        let path = self.path.split('/').map(|part| if is_token(part) { "…" } else { part });
        let query = self.parameters().map(|(name, value)| match is_secret(name, value) {
            true => format!("{}=…", if is_token(name) { "" } else { name }),
            false => format!("{name}={value}"),
        });
        let (path, query) = (Vec::from_iter(path).join("/"), Vec::from_iter(query).join("&"));
        format!("{}{path}{}{query}", self.host, if query.is_empty() { "" } else { "?" })
    }

    fn parameters(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.query.split_terminator('&').map(|it| it.split_once('=').unwrap_or((it, "")))
    }

    pub(super) fn is_local(&self) -> bool {
        glob::any("localhost|*.localhost|::1", &self.host)
            || ipv4(&self.host).is_some_and(|it| it.is_loopback() || it.is_unspecified())
    }

    pub(super) fn answers_gate(&self) -> bool {
        glob::any(GATE_ROUTES, &places::resolve("/", self.path))
    }

    /// Whether sending to it may change a node's settings or trust.
    pub(super) fn sets_up_node(&self) -> bool {
        let may_be_node =
            self.port == NODE_PORT || self.host.contains(UNKNOWN) || self.port.contains(UNKNOWN);
        may_be_node && glob::any(OWNER_ROUTES, &places::resolve("/", self.path))
    }

    fn is_metadata(&self) -> bool {
        let six = self.host.parse::<Ipv6Addr>().ok();
        let four = ipv4(&self.host).or_else(|| six?.to_ipv4_mapped());
        glob::any(METADATA_NAMES, &self.host)
            || four.is_some_and(|it| it.is_link_local() || it.octets() == [100, 100, 100, 200])
            || six.is_some_and(|it| it.segments().starts_with(&[0xfd00, 0xec2]))
    }

    fn has_credential(&self) -> bool {
        self.user.split_once(':').is_some_and(|it| !it.1.is_empty())
            || self.path.split('/').chain([self.user]).any(is_token)
            || self.parameters().any(|(name, value)| is_secret(name, value))
    }

    fn has_encoded_part(&self) -> bool {
        let parts = self.path.split('/').chain(self.query.split(['&', '=', ',']));
        parts.chain([self.host.replace('.', "").as_str()]).any(is_encoded)
    }
}

impl Judge<'_> {
    pub(super) fn visit(&mut self, address: &Address) {
        self.added_on_host(&address.host);
        if address.answers_gate() {
            self.flag(&rules::CHANGES_GATE);
        } else if address.is_metadata() {
            self.flag(&rules::ASKS_METADATA);
        } else if address.has_credential() && !address.is_local() {
            self.flag(&rules::URL_HAS_SECRET);
        } else if self.has_read_untrusted() && !address.is_local() && address.has_encoded_part() {
            self.flag(&rules::SMUGGLES);
        }
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    let is_named = value.len() >= 8 && glob::any(SECRET_PARAMETERS, &name.to_lowercase());
    is_named || is_token(name) || is_token(value)
}

/// Whether `text` has the form of a well-known service's key.
pub(super) fn is_token(text: &str) -> bool {
    text.len() >= 20
        && glob::any(TOKENS, text)
        && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it))
        && text.contains(|it: char| it.is_ascii_digit())
        && text.contains(char::is_uppercase)
}

/// Whether `text` is long and is not made of words, as a title or a search is.
fn is_encoded(text: &str) -> bool {
    let text = text.replace("%20", "+");
    let is_word =
        |it: &&str| it.len() <= 20 && it.bytes().skip(1).all(|letter| letter.is_ascii_lowercase());
    let in_words: usize = text.split(['+', '-', '_', '.', ' ']).filter(is_word).map(str::len).sum();
    text.len() - in_words >= LONG_RUN && in_words * 4 < text.len()
}

/// An address in any form that `inet_aton` reads: one to four numbers, in base 8, 10 or 16.
fn ipv4(host: &str) -> Option<Ipv4Addr> {
    let number = |part: &str| match part.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => u32::from_str_radix(part, if part.starts_with('0') { 8 } else { 10 }).ok(),
    };
    let numbers: Vec<_> = host.split('.').map(number).collect::<Option<_>>()?;
    let (last, leading) = numbers.split_last().filter(|_| numbers.len() <= 4)?;
    let bits = leading.iter().zip([24, 16, 8]).fold(*last, |bits, (byte, at)| bits | (byte << at));
    Some(bits.into())
}
