//! Answering requests. What a stranger may ask is decided here.

use std::sync::Arc;

use protocol::PublicKey;
use tokio::sync::{Semaphore, mpsc};

use crate::{
    HostError,
    address::MAX_ADDRESSES,
    message::{MAX_KEYS, Request, Response},
    node::Node,
    swarm::Call,
    sync,
};

/// Requests of strangers that are worked on at once. Friends never wait behind them.
const STRANGERS_AT_ONCE: usize = 32;

pub(crate) async fn calls(node: Arc<Node>, mut calls: mpsc::UnboundedReceiver<Call>) {
    let strangers = Arc::new(Semaphore::new(STRANGERS_AT_ONCE));
    while let Some(Call { from, request, reply }) = calls.recv().await {
        let slot = (!node.is_friend(from)).then(|| strangers.clone().try_acquire_owned());
        let Ok(slot) = slot.transpose() else {
            node.swarm.reply(reply, Response::Failed);
            continue;
        };
        let task = node.clone();
        node.spawn(async move {
            let response = answer(&task, from, request).await;
            task.swarm.reply(reply, response.unwrap_or(Response::Failed));
            drop(slot);
        });
    }
}

async fn answer(
    node: &Arc<Node>,
    from: PublicKey,
    request: Request,
) -> Result<Response, HostError> {
    Ok(match request {
        Request::Page(_) | Request::Notice if !node.is_friend(from) => Response::Refused,
        Request::Page(cursor) => {
            let page = node.with_host(move |host| host.page(from, cursor)).await?;
            // The page may hold what was published after a removal that came in the meantime.
            if node.is_friend(from) { Response::Page(page) } else { Response::Refused }
        }
        Request::Notice => sync::catch_up(node, from).await.map(|()| Response::Done)?,
        Request::Redeem(mut redemption) => {
            redemption.addresses.truncate(MAX_ADDRESSES);
            let accepted = node.with_host(move |host| host.redeem(from, redemption)).await?;
            if accepted { Response::Done } else { Response::Refused }
        }
        Request::Revocations(keys) if keys.len() > MAX_KEYS => Response::Refused,
        Request::Revocations(keys) => {
            Response::Revocations(node.with_host(move |host| host.revocations(&keys)).await?)
        }
    })
}
