//! The pages, each with the changes that its forms ask for.

mod agents;
mod ask;
mod audit;
mod build;
mod bundle;
mod bundles;
mod channels;
mod consent;
mod contents;
mod entrance;
mod friends;
mod people;
mod review;
mod tasks;
mod turn;
mod workers;

use api::events::FollowEvents;
use axum::{Router, routing::get};

use crate::visit::{Site, Visit};

pub(crate) fn routes() -> Router<Site> {
    Router::new()
        .route("/live", get(async |visit: Visit| visit.stream(FollowEvents::SSE).await))
        .merge(agents::routes())
        .merge(ask::routes())
        .merge(audit::routes())
        .merge(build::routes())
        .merge(bundle::routes())
        .merge(bundles::routes())
        .merge(channels::routes())
        .merge(consent::routes())
        .merge(contents::routes())
        .merge(entrance::routes())
        .merge(friends::routes())
        .merge(people::routes())
        .merge(review::routes())
        .merge(tasks::routes())
}
