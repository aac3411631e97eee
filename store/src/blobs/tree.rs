//! The proof of a large blob, by which each of its pieces can be checked alone.

use std::ops::Range;

use blake3::hazmat::{
    ChainingValue, HasherExt, Mode, merge_subtrees_non_root, merge_subtrees_root,
};
use protocol::BlobHash;

use super::PIECE;

/// The layer of BLAKE3's own tree at which each node covers one piece.
#[derive(Debug, Clone, Default)]
pub(super) struct Tree {
    /// Only the last piece proves it.
    size: u64,
    values: Vec<ChainingValue>,
}

impl Tree {
    /// The bytes that the values of a blob of `size` take.
    pub(super) fn values_size(size: u64) -> u64 {
        size.div_ceil(PIECE) * size_of::<ChainingValue>() as u64
    }

    /// `None` unless `values` are those of the blob `hash`.
    pub(super) fn checked(hash: BlobHash, size: u64, values: &[u8]) -> Option<Self> {
        let tree = Self { size, values: values.as_chunks().0.into() };
        (values.len() as u64 == Self::values_size(size) && tree.root()? == hash).then_some(tree)
    }

    /// Reads [`Self::to_bytes`].
    pub(super) fn parse(hash: BlobHash, bytes: &[u8]) -> Option<Self> {
        let (size, values) = bytes.split_first_chunk()?;
        Self::checked(hash, u64::from_le_bytes(*size), values)
    }

    /// The size, then the values.
    pub(super) fn to_bytes(&self) -> Vec<u8> {
        [&self.size.to_le_bytes(), self.values.as_flattened()].concat()
    }

    pub(super) fn size(&self) -> u64 {
        self.size
    }

    pub(super) fn pieces(&self) -> u64 {
        self.values.len() as u64
    }

    /// Where piece `at` lies in the blob.
    pub(super) fn span(&self, at: u64) -> Range<u64> {
        at * PIECE..self.size.min((at + 1) * PIECE)
    }

    pub(super) fn holds(&self, at: u64, piece: &[u8]) -> bool {
        self.values[at as usize] == value(at, piece)
    }

    /// Takes the next piece. Only the last may be short, and none is empty.
    pub(super) fn grow(&mut self, piece: &[u8]) {
        self.values.push(value(self.pieces(), piece));
        self.size += piece.len() as u64;
    }

    /// The hash of the blob, if it has more than one piece.
    pub(super) fn root(&self) -> Option<BlobHash> {
        let (left, right) = children(&self.values)?;
        Some(BlobHash(merge_subtrees_root(&left, &right, Mode::Hash).into()))
    }
}

fn value(at: u64, piece: &[u8]) -> ChainingValue {
    blake3::Hasher::new().set_input_offset(at * PIECE).update(piece).finalize_non_root()
}

/// The left child covers the largest power of two that leaves something for the right.
fn children(values: &[ChainingValue]) -> Option<(ChainingValue, ChainingValue)> {
    let merge = |values| match children(values) {
        Some((left, right)) => merge_subtrees_non_root(&left, &right, Mode::Hash),
        None => values[0],
    };
    let (left, right) = values.split_at(values.len().next_power_of_two() / 2);
    (values.len() > 1).then(|| (merge(left), merge(right)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blobs::tests::noise;

    fn tree_of(bytes: &[u8]) -> Tree {
        let mut tree = Tree::default();
        bytes.chunks(PIECE as usize).for_each(|piece| tree.grow(piece));
        tree
    }

    #[test]
    fn the_root_is_the_blake3_of_the_blob() {
        for size in [PIECE + 1, 2 * PIECE, 3 * PIECE - 1, 4 * PIECE, 5 * PIECE + 1025, 7 * PIECE] {
            let bytes = noise(size as usize);
            assert_eq!(tree_of(&bytes).root(), Some(BlobHash::of(&bytes)), "{size}");
        }
        assert_eq!((tree_of(&[]).root(), tree_of(&[1]).root()), (None, None));
    }

    #[test]
    fn a_changed_value_or_a_piece_in_another_place_is_refused() {
        let bytes = vec![7; 3 * PIECE as usize];
        let (hash, tree) = (BlobHash::of(&bytes), tree_of(&bytes));
        let mut written = tree.to_bytes();
        assert!(Tree::parse(hash, &written).unwrap().holds(2, &bytes[..PIECE as usize]));
        assert!(!tree.holds(2, &bytes[..PIECE as usize - 1]));
        assert_ne!(tree.values[0], tree.values[1]);
        assert!(Tree::parse(hash, &written[..written.len() - 32]).is_none());
        written[50] ^= 1;
        assert!(Tree::parse(hash, &written).is_none());
    }
}
