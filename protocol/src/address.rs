//! An address record: where a publisher can be reached.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::{
    Audience, PublicKey, SecretKey, Statement, StatementError, Verified, statement::Payload,
};

/// What a publisher signs so that those who heard of its releases can fetch them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AddressRecord {
    pub public_key: PublicKey,
    pub sequence: u64,
    /// Each is `host:port`, and stands for both QUIC and TCP.
    pub addresses: Vec<String>,
    /// `public` once the publisher has a public release; until then only friends learn where it is.
    pub audience: Audience,
}

impl AddressRecord {
    /// Signs it. Only the publisher's key gives a statement that holds.
    pub fn sign(self, key: &SecretKey) -> Result<Verified, StatementError> {
        Statement::sign(&Payload::Address(self), &[], key)?.verify()
    }
}

/// An address record whose signature holds.
#[derive(Debug, Clone)]
pub struct VerifiedAddress {
    statement: Statement,
    record: AddressRecord,
}

impl VerifiedAddress {
    pub(crate) fn new(statement: Statement, record: AddressRecord) -> Self {
        Self { statement, record }
    }

    /// The record as it was signed.
    pub fn statement(&self) -> &Statement {
        &self.statement
    }
}

impl Deref for VerifiedAddress {
    type Target = AddressRecord;

    fn deref(&self) -> &AddressRecord {
        &self.record
    }
}
