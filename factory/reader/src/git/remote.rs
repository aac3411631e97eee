//! The URL of a repository, which may hold credentials.

use std::fmt;

use super::{GitError, address::percent_decode};

const SCHEMES: [&str; 5] = ["https://", "http://", "ssh://", "git://", "file://"];

/// A URL that git can take for nothing else. It prints without its credentials.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Remote {
    /// Empty for `user@host:path`.
    scheme: &'static str,
    /// With its `@`, or empty.
    user: String,
    host: String,
    /// With the `/` or `:` before it.
    path: String,
}

impl Remote {
    pub(super) fn looks_like(text: &str) -> bool {
        let login = text.split_once(':').and_then(|(login, _)| login.split_once('@'));
        let is_name = |name: &str| !name.is_empty() && !name.contains(['/', ' ', '#']);
        scheme(text).is_some() || login.is_some_and(|(user, host)| is_name(user) && is_name(host))
    }

    /// No error repeats the URL: where it is malformed, its credentials can't be told apart.
    pub(super) fn new(url: &str) -> Result<Self, GitError> {
        let scheme = scheme(url).unwrap_or_default();
        let rest = &url[scheme.len()..];
        let end = rest.find(if scheme.is_empty() { ':' } else { '/' });
        let (login, path) = rest.split_at(end.unwrap_or(rest.len()));
        let (user, host) = login.split_at(login.rfind('@').map_or(0, |at| at + 1));
        let port = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or("", |it| it.1);

        let faults = [
            (url.contains(char::is_control), "has a control character"),
            (
                !port.bytes().all(|it| it.is_ascii_digit()),
                "has a port that is no number; in a password, write / as %2F and # as %23",
            ),
            (
                user.starts_with('-') || host.starts_with('-'),
                "has a user or a host that starts with `-`",
            ),
            (host.is_empty() && scheme != "file://", "has no host"),
            (path.len() < 2 || path.starts_with(":-"), "names no repository"),
        ];
        match faults.into_iter().find(|(found, _)| *found) {
            Some((_, fault)) => Err(GitError::Url(fault)),
            None => Ok(Self { scheme, user: user.into(), host: host.into(), path: path.into() }),
        }
    }

    pub(super) fn is_web(&self) -> bool {
        self.scheme.starts_with("http")
    }

    /// The URL with its credentials, for git alone.
    pub(super) fn expose(&self) -> String {
        [self.scheme, &self.user, &self.host, &self.path].concat()
    }

    /// The name that a clone's folder would have.
    pub(super) fn name(&self) -> &str {
        let names = self.path[1..].rsplit('/').map(|part| part.trim_end_matches(".git"));
        let mut names = names.filter(|name| !matches!(*name, "" | "." | ".."));
        names.next().unwrap_or("repository")
    }

    /// `text` without the credentials, whether it spells them as the URL does or not.
    pub(super) fn redact(&self, text: &str) -> String {
        let without_login = |word: &str| match (word.find("://"), word.rfind('@')) {
            (Some(scheme), Some(at)) if scheme < at && !word[scheme + 3..at].contains('/') => {
                [&word[..scheme + 3], &word[at + 1..]].concat()
            }
            _ => word.into(),
        };
        let text: String = text.split_inclusive(char::is_whitespace).map(without_login).collect();
        match self.secret() {
            Some(secret) => text.replace(secret, "***").replace(&percent_decode(secret), "***"),
            None => text,
        }
    }

    /// The password or, on the web, a user without one: that is how a token is given.
    fn secret(&self) -> Option<&str> {
        let user = self.user.strip_suffix('@')?;
        let (name, password) = user.split_once(':').unwrap_or((user, ""));
        [password, if self.is_web() { name } else { "" }].into_iter().find(|it| !it.is_empty())
    }
}

fn scheme(url: &str) -> Option<&'static str> {
    let starts =
        |it: &&str| url.get(..it.len()).is_some_and(|start| start.eq_ignore_ascii_case(it));
    SCHEMES.into_iter().find(starts)
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let user = if self.secret().is_some() { "" } else { &self.user };
        write!(f, "{}{user}{}{}", self.scheme, self.host, self.path)
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_named_as_its_clone_would_be() {
        for url in ["https://h.test/o/r.git/", "git@h.test:r", "file:///r/.git", "file:///r/.."] {
            assert_eq!(Remote::new(url).unwrap().name(), "r", "{url}");
        }
    }

    #[test]
    fn credentials_are_taken_out_of_a_message_in_any_spelling() {
        let remote = Remote::new(&["https://me:", "a%2fb@h.test/r"].concat()).unwrap();
        let message = ["at 'https://me:", "a%2Fb@h.test/r': a/b or a%2fb"].concat();
        assert_eq!(remote.redact(&message), "at 'https://h.test/r': *** or ***");
    }
}
