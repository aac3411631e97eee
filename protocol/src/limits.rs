//! Every bound on input, in one place.

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;

/// The bounds on input. Each is checked before memory is spent.
#[derive(Debug)]
pub struct Limits;

impl Limits {
    /// Bytes of a manifest, and of a bundle's tools or workflows file.
    pub const MANIFEST: Limit =
        Limit::new(64 * KIB, "a manifest, tools or workflows file", "64 KiB");
    /// Bytes of the frontmatter of a `SKILL.md`.
    pub const FRONTMATTER: Limit = Limit::new(64 * KIB, "a skill's frontmatter", "64 KiB");
    /// Bytes of the file of a knowledge module.
    pub const MODULE: Limit = Limit::new(256 * KIB, "a knowledge module", "256 KiB");
    /// Nesting in a YAML file.
    pub const YAML_DEPTH: Limit = Limit::new(32, "nesting in YAML", "32 levels");
    /// Values that the aliases of a YAML file may expand to.
    pub const YAML_ALIASES: Limit = Limit::new(10_000, "alias expansion in YAML", "10,000 values");
    /// Files in a bundle.
    pub const BUNDLE_FILES: Limit = Limit::new(100_000, "a bundle", "100,000 files");
    /// Bytes of all files in a bundle.
    pub const BUNDLE_SIZE: Limit = Limit::new(8 * GIB, "a bundle", "8 GiB");
    /// Bytes of a path in a bundle.
    pub const PATH: Limit = Limit::new(KIB, "a path", "1,024 bytes");
    /// Bytes of one source document.
    pub const DOCUMENT: Limit = Limit::new(256 * MIB, "one source document", "256 MiB");
    /// Bytes of HTML or XML, once unpacked. Its tree takes many times as much memory.
    pub const MARKUP: Limit = Limit::new(64 * MIB, "the HTML or XML of a document", "64 MiB");
    /// Bytes of the instructions that draw a page of a PDF. Parsed, they take many times as much.
    pub const PDF_PAGE: Limit = Limit::new(16 * MIB, "what one page of a PDF draws", "16 MiB");
    /// Nesting of elements in HTML or XML, and of forms in a PDF.
    pub const MARKUP_DEPTH: Limit = Limit::new(256, "nesting in a document", "256 levels");
    /// Bytes of one reply of a web site, packed or unpacked.
    pub const PAGE: Limit = Limit::new(64 * MIB, "a page or file of a site", "64 MiB");
    /// Addresses that one reading of a site asks for.
    pub const SITE_PAGES: Limit = Limit::new(10_000, "a site", "10,000 pages");
    /// Bytes of all replies in one reading of a site, unpacked.
    pub const SITE_SIZE: Limit = Limit::new(GIB, "a site", "1 GiB");
    /// Seconds that one reading of a site takes.
    pub const SITE_TIME: Limit = Limit::new(3600, "reading a site", "one hour");
    /// Bytes of all files of a skill that is installed or exported, which are in memory at once.
    pub const SKILL: Limit = Limit::new(256 * MIB, "a skill", "256 MiB");
    /// Names looked at in a folder or archive, kept or not. Links can make a small folder endless.
    pub const NAMES: Limit = Limit::new(1_000_000, "a folder or archive", "1,000,000 names");
    /// Bytes of a `.gitignore` or `.ignore`.
    pub const IGNORE_FILE: Limit = Limit::new(MIB, "an ignore file", "1 MiB");
    /// Bytes of a file that is shown, compared or checked for hidden characters.
    pub const SHOWN: Limit = Limit::new(4 * MIB, "a file that is shown", "4 MiB");
    /// Bytes of a zip that is uploaded or downloaded: a bundle, with room for its headers.
    pub const ARCHIVE: Limit = Limit::new(9 * GIB, "an upload or download", "9 GiB");
    /// Signed bytes of one statement.
    pub const STATEMENT: Limit = Limit::new(32 * KIB, "a signed statement", "32 KiB");
    /// Releases and address records taken from one friend.
    pub const STATEMENTS_PER_FRIEND: Limit =
        Limit::new(200_000, "statements taken from one friend", "200,000");
    /// Revocations taken from one friend. Its own quota, so that releases can't crowd them out.
    pub const REVOCATIONS_PER_FRIEND: Limit =
        Limit::new(200_000, "revocations taken from one friend", "200,000");
    /// Grants taken from one friend: its circles that this node is in, and `friends`.
    pub const GRANTS_PER_FRIEND: Limit = Limit::new(64, "grants taken from one friend", "64");
    /// Bytes of a JSON request.
    pub const REQUEST: Limit = Limit::new(MIB, "a JSON request", "1 MiB");
    /// Bytes of the body of a webhook.
    pub const WEBHOOK: Limit = Limit::new(MIB, "a webhook's body", "1 MiB");
    /// Bytes of what a channel calls a sender, a room or a conversation.
    pub const CHANNEL_ID: Limit = Limit::new(256, "an id in a channel", "256 bytes");
    /// Bytes of one reply of a channel's service.
    pub const CHANNEL_REPLY: Limit = Limit::new(16 * MIB, "a service's reply", "16 MiB");
    /// Bytes of an intent or a command.
    pub const INTENT: Limit = Limit::new(64 * KIB, "an intent or a command", "64 KiB");
    /// Bytes of what a coding agent sends to `gate hook`, which has the text of a file to write.
    pub const HOOK_EVENT: Limit = Limit::new(16 * MIB, "a hook's event", "16 MiB");
    /// Bytes of a tool's output that are kept.
    pub const TOOL_OUTPUT: Limit = Limit::new(MIB, "a tool's output", "1 MiB");
}

/// One bound, with the words that name it in an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    max: u64,
    subject: &'static str,
    in_words: &'static str,
}

impl Limit {
    const fn new(max: u64, subject: &'static str, in_words: &'static str) -> Self {
        Self { max, subject, in_words }
    }

    /// The largest amount allowed.
    pub const fn max(self) -> u64 {
        self.max
    }

    /// Refuses an amount past the bound.
    pub fn check(self, amount: impl TryInto<u64>) -> Result<(), LimitExceeded> {
        match amount.try_into() {
            Ok(amount) if amount <= self.max => Ok(()),
            _ => Err(LimitExceeded(self)),
        }
    }
}

/// Input went past a [`Limit`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the limit for {} is {}", .0.subject, .0.in_words)]
pub struct LimitExceeded(pub Limit);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_admits_its_maximum_and_names_itself_past_it() {
        assert_eq!(Limits::PATH.check(1024), Ok(()));
        let refusal = Limits::PATH.check(1025).unwrap_err();
        assert_eq!(refusal.to_string(), "the limit for a path is 1,024 bytes");
    }
}
