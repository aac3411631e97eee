//! `testnet up` and `testnet down`: nodes that stay, to try things on.

use std::{
    collections::BTreeSet,
    fs,
    hash::{BuildHasher, RandomState},
    path::Path,
};

use api::status::Status;

use crate::{Error, Node, Program, Result};

/// Who is whose friend. In each, every node can be reached from every other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topology {
    /// Each of the next.
    Line,
    /// Each of the first.
    Star,
    /// Each of up to two earlier nodes, picked by chance.
    Random,
}

impl Topology {
    /// The earlier nodes that node `number`, counted from 0, befriends.
    fn friends_of(self, number: usize) -> BTreeSet<usize> {
        let by_chance = || RandomState::new().hash_one(()) as usize % number;
        match self {
            _ if number == 0 => [].into(),
            Self::Line => [number - 1].into(),
            Self::Star => [0].into(),
            Self::Random => [by_chance(), by_chance()].into(),
        }
    }
}

/// Starts `count` nodes under `folder`, and makes friends of them.
pub fn up(
    program: &Program,
    folder: &Path,
    count: usize,
    topology: Topology,
) -> Result<Vec<Status>> {
    if folder.exists() {
        return Err(Error::Unexpected(
            "a testnet is up already; `bundlefabric testnet down` removes it".into(),
        ));
    }
    let start = || {
        let nodes =
            (1..=count).map(|number| Node::started(program, folder, &format!("node-{number}")));
        let nodes = nodes.collect::<Result<Vec<_>>>()?;
        for (number, node) in nodes.iter().enumerate() {
            topology
                .friends_of(number)
                .into_iter()
                .try_for_each(|earlier| nodes[earlier].befriend(node))?;
        }
        let statuses = nodes.iter().map(Node::status).collect::<Result<_>>()?;
        nodes.into_iter().for_each(Node::keep);
        Ok(statuses)
    };
    start().inspect_err(|_| drop(fs::remove_dir_all(folder)))
}

/// Stops the nodes under `folder`, and deletes them.
pub fn down(program: &Program, folder: &Path) -> Result<Vec<Status>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut stopped = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.path().join("key").exists() {
            stopped.push(
                Node::existing(program, folder, &entry.file_name().to_string_lossy())
                    .json(&["stop"])?,
            );
        }
    }
    fs::remove_dir_all(folder)?;
    Ok(stopped)
}
