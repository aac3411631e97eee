//! Who a statement is for.

use std::{fmt, str::FromStr};

/// Who may hold a manifest and its content. Ordered from the narrowest to the widest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Audience {
    Owner,
    Friends,
    Public,
}

/// What a node is known to be to a publisher.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Friend,
    Stranger,
}

impl Audience {
    /// Whether a statement, or the content behind it, may be sent to another node.
    pub fn admits(self, peer: Standing) -> bool {
        match self {
            Self::Owner => false,
            Self::Friends => peer == Standing::Friend,
            Self::Public => true,
        }
    }
}

/// Text that is not an [`Audience`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an audience: use owner, friends or public")]
pub struct UnknownAudience(String);

impl FromStr for Audience {
    type Err = UnknownAudience;

    fn from_str(text: &str) -> Result<Self, UnknownAudience> {
        match text.to_ascii_lowercase().as_str() {
            "owner" => Ok(Self::Owner),
            "friends" => Ok(Self::Friends),
            "public" => Ok(Self::Public),
            _ => Err(UnknownAudience(text.into())),
        }
    }
}

impl fmt::Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Owner => "owner",
            Self::Friends => "friends",
            Self::Public => "public",
        })
    }
}

serde_as_text!(Audience);
