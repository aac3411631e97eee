//! The daemon's listener.

use std::{net::SocketAddr, time::Duration};

use api::{Error, Kind};
use axum::serve::ListenerExt;
use node::Node;
use tokio::net::TcpListener;

use crate::{routes::daemon_router, traffic::Traffic};

/// How long calls that are under way may take once the daemon is to stop.
const GRACE: Duration = Duration::from_secs(3);

/// Starts `node` as a daemon, and answers until it is asked to stop.
pub async fn serve(node: Node) -> Result<(), Error> {
    let address = node.api_address()?;
    let cannot_listen = |cause| {
        Kind::Conflict
            .error(format!("the API can't listen on {address}: {cause}"))
            .hint("choose another address with `bundlefabric init --api IP:PORT`")
    };
    let listener = TcpListener::bind(address).await.map_err(cannot_listen)?;
    let (traffic, access_log) = Traffic::start(node.clone())?;
    node.start(listener.local_addr().map_err(cannot_listen)?).await?;

    // A reply that waits to be coalesced costs more than the call.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let stopping = node.clone();
    let channels = channels::Hub::new(node.clone());
    let router = daemon_router(node.clone(), traffic, channels.clone());
    let serving = axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>())
        .with_graceful_shutdown(async move { stopping.stopping().await });
    let out_of_time = async {
        channels.keep_until(node.stopping()).await;
        tokio::time::sleep(GRACE).await;
    };
    let served = tokio::select! {
        served = serving => served.map_err(|cause| Kind::Internal.error(cause)),
        () = out_of_time => Ok(()),
    };
    access_log.finish().await;
    served
}
