//! Asking a publisher, friend or not, what it has revoked.

use std::sync::Arc;

use protocol::{PublicKey, ReleaseKey, Statement, Verified};

use crate::{
    Address, CallError, HostError, announce,
    message::{MAX_KEYS, Request, Response},
    node::Node,
    reach,
};

/// Why it is not known whether some releases are revoked.
#[derive(Debug, thiserror::Error)]
pub enum RevocationsError {
    #[error(transparent)]
    Call(#[from] CallError),
    #[error("can't record the revocations: {0}")]
    Host(HostError),
}

pub(crate) async fn ask(
    node: &Arc<Node>,
    publisher: PublicKey,
    addresses: &[Address],
    keys: &[ReleaseKey],
) -> Result<(), RevocationsError> {
    for keys in keys.chunks(MAX_KEYS) {
        let request = Request::Revocations(keys.to_vec());
        let Response::Revocations(mut found) =
            reach::call(node, publisher, addresses, request).await?
        else {
            return Err(CallError::Incompatible.into());
        };
        // A stranger must not get other statements into the catalog by way of its reply.
        found.truncate(keys.len());
        found.retain(|statement| revokes_one_of(keys, statement));
        if !found.is_empty() {
            announce::admit(node, publisher, found, None).await.map_err(RevocationsError::Host)?;
        }
    }
    Ok(())
}

fn revokes_one_of(keys: &[ReleaseKey], statement: &Statement) -> bool {
    matches!(statement.clone().verify(), Ok(Verified::Revocation(it)) if keys.contains(&it.key()))
}
