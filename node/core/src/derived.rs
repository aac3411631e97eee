//! Keys that last as long as the owner's token, and give nothing of it away.

use crate::Node;

impl Node {
    /// A secret of this node for one `purpose`.
    pub fn derived_key(&self, purpose: &str) -> [u8; 32] {
        blake3::derive_key(purpose, self.identity.token.as_bytes())
    }
}
