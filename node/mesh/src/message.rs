//! What nodes ask each other, in CBOR.

use libp2p::StreamProtocol;
use protocol::{Cursor, ReleaseKey, Statement};
use serde::{Deserialize, Serialize};

use crate::{PAGE_BYTES, Page, Redemption};

pub(crate) const PROTOCOL: StreamProtocol = StreamProtocol::new("/bundlefabric/call/1");

/// The most releases in one [`Request::Revocations`]. The largest revocations of so many fill a page.
pub(crate) const MAX_KEYS: usize = 32;
pub(crate) const MAX_REQUEST_BYTES: u64 = 16 << 10;
/// A page, with room for its framing.
pub(crate) const MAX_RESPONSE_BYTES: u64 = (PAGE_BYTES + PAGE_BYTES / 8) as u64;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Send me your log from here on.
    Page(Option<Cursor>),
    /// My log has grown. Read it, and answer when you have.
    Notice,
    Redeem(Redemption),
    /// Are any of these revoked?
    Revocations(Vec<ReleaseKey>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Response {
    Page(Page),
    Revocations(Vec<Statement>),
    Done,
    /// The peer has no right to that.
    Refused,
    /// The node could not do it now.
    Failed,
}
