//! Whether a source is a path, a git repository, a web site, or one that the node is sent
//! documents for. Each travels as a path's text.

use std::path::{Path, PathBuf};

use reader::GitSource;

/// Hosts on which `/OWNER/NAME` is a repository.
const FORGES: [&str; 4] = ["github.com", "gitlab.com", "codeberg.org", "bitbucket.org"];

/// What a source names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Address {
    Path,
    Git,
    Site,
    Ingest,
}

impl Address {
    /// Comes before the name of a source that the node is sent documents for.
    pub const INGEST: &str = "ingest:";

    /// A web URL is a repository if it is on a well-known forge, ends in `.git`, or has `#REF:DIR`.
    pub fn of(source: &Path) -> Self {
        let text = source.to_string_lossy();
        if text.starts_with(Self::INGEST) {
            return Self::Ingest;
        }
        if source.is_absolute() || GitSource::parse(&text).is_none() {
            return Self::Path;
        }
        let Some((_, rest)) = text.split_once("://").filter(|(scheme, _)| is_web(scheme)) else {
            return Self::Git;
        };
        let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        let (login, path) = rest.trim_end_matches('/').split_once('/').unwrap_or((rest, ""));
        let host = login.rsplit('@').next().unwrap_or(login);
        let is_forge = FORGES.iter().any(|it| it.eq_ignore_ascii_case(host)) && path.contains('/');
        // `#:~:text=` is a browser's link to some words of a page.
        let names_folder = fragment.contains(':') && !fragment.contains(":~:");
        if is_forge || path.ends_with(".git") || names_folder { Self::Git } else { Self::Site }
    }
}

/// `source` without the password or token that a URL may have before its host.
pub fn without_credentials(source: &Path) -> PathBuf {
    let stripped = source.to_str().and_then(|text| {
        let (scheme, rest) = text.split_once("://").filter(|_| source.is_relative())?;
        let (user, _) = rest.split('/').next()?.rsplit_once('@')?;
        // On the web, a user without a password is how a token is given.
        (is_web(scheme) || user.contains(':'))
            .then(|| format!("{scheme}://{}", &rest[user.len() + 1..]))
    });
    stripped.map_or_else(|| source.into(), PathBuf::from)
}

fn is_web(scheme: &str) -> bool {
    ["http", "https"].iter().any(|it| it.eq_ignore_ascii_case(scheme))
}

#[cfg(test)]
mod tests {
    use super::{Address::*, *};

    #[test]
    fn a_web_url_is_a_site_unless_it_shows_a_repository() {
        for (text, address) in [
            ("/me@host:docs", Path),
            ("docs", Path),
            ("ingest:wiki", Ingest),
            ("git@h.test:o/r", Git),
            ("file:///srv/r", Git),
            ("https://h.test/o/r.git#v1", Git),
            ("https://h.test/o/r#:docs", Git),
            ("https://GitHub.com/o/r/tree/main/docs", Git),
            ("https://github.com/about", Site),
            ("https://h.test/guide/start#install", Site),
        ] {
            assert_eq!(Address::of(text.as_ref()), address, "{text}");
        }
    }

    #[test]
    fn a_password_or_token_is_dropped_and_an_ssh_user_is_not() {
        for (text, kept) in [
            ("https://hush@h.test/r.git#a@1", "https://h.test/r.git#a@1"),
            ("ssh://me:hush@h.test/r", "ssh://h.test/r"),
            ("ssh://git@h.test/r", "ssh://git@h.test/r"),
        ] {
            assert_eq!(without_credentials(text.as_ref()).as_os_str(), kept);
        }
    }
}
