//! References to secrets, the vault, redaction, and a key under a passphrase.
//!
//! A [`Keyring`] is the one way from a [`Reference`] to its secret.
//!
//! A [`Scanner`] knows this node's own secrets by value, and everyone's by shape. A finding stops
//! `publish`, so the rules pass over the placeholders and examples that documentation is full of.

mod escapes;
mod keyring;
mod plausible;
mod prefilter;
mod program;
mod readable;
mod reference;
mod rules;
mod scanner;
mod sealed;
mod vault;

pub use keyring::{Keyring, Unresolved, locate};
pub use readable::readable;
pub use reference::Reference;
pub use scanner::{REDACTED, SHORTEST_REDACTED, Scanner, Secret};
pub use sealed::{Passphrase, Sealed, Unreadable};
pub use vault::{Vault, VaultError, VaultKey};

/// The most bytes that a secret may have.
pub const LONGEST_SECRET: usize = 64 << 10;
