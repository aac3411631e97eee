//! Spreading statements.
//!
//! Gossip is the quick way, and may lose a message. So whoever has something new also sends its
//! friends a notice, which makes them sync.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::join_all;
use protocol::{Audience, Cursor, PublicKey, Statement};
use tokio::{sync::mpsc, time::timeout};

use crate::{HostError, Outcome, node::Node, swarm::Rumour, sync};

const CONFIRMATION: Duration = Duration::from_secs(2);
/// The most gossiped statements that are admitted together.
const BATCH: usize = 128;

pub(crate) async fn announce(node: &Arc<Node>, public: Vec<Statement>) -> BTreeSet<PublicKey> {
    let confirmations = node.connected_friends().into_iter().filter_map(|friend| {
        let confirmed = timeout(CONFIRMATION, sync::link(node, friend)?.notices.ask());
        Some(async move { (confirmed.await == Ok(Some(true))).then_some(friend) })
    });
    let confirmations = join_all(confirmations);
    for statement in public {
        // Friends pass gossip on, so a mistake by the caller could not be taken back.
        if statement.clone().verify().is_ok_and(|it| it.audience() == Audience::Public) {
            node.swarm.gossip(statement);
        }
        tokio::task::coop::consume_budget().await;
    }
    confirmations.await.into_iter().flatten().collect()
}

/// Hands statements to the host, and tells our other friends if a public one was new.
pub(crate) async fn admit(
    node: &Arc<Node>,
    from: PublicKey,
    statements: Vec<Statement>,
    cursor: Option<Cursor>,
) -> Result<Vec<Outcome>, HostError> {
    let outcomes = node.with_host(move |host| host.admit(from, statements, cursor)).await?;
    if outcomes.contains(&Outcome::Kept { public: true }) {
        let others = node.connected_friends().into_iter().filter(|friend| *friend != from);
        others.filter_map(|friend| sync::link(node, friend)).for_each(|it| it.notices.nudge());
    }
    Ok(outcomes)
}

/// Admits what friends gossip, and lets the swarm forward what proves to be public.
pub(crate) async fn hear(node: Arc<Node>, mut gossip: mpsc::Receiver<Rumour>) {
    let mut batch = Vec::new();
    while gossip.recv_many(&mut batch, BATCH).await > 0 {
        batch.retain(|rumour: &Rumour| node.is_friend(rumour.from));
        batch.sort_by_key(|rumour| rumour.from);
        for rumours in batch.chunk_by(|a, b| a.from == b.from) {
            let statements = rumours.iter().map(|rumour| rumour.statement.clone()).collect();
            let outcomes = admit(&node, rumours[0].from, statements, None).await;
            for (rumour, outcome) in rumours.iter().zip(outcomes.unwrap_or_default()) {
                if let Outcome::Kept { public: true } | Outcome::Ignored { public: true } = outcome
                {
                    node.swarm.forward(rumour.clone());
                }
            }
        }
        batch.clear();
    }
}
