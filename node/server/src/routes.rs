//! Every route, as the use case behind it.

use std::sync::Arc;

use api::{
    Call, Done, Kind,
    audit::ExportAudit,
    contents::{Download, UPLOADS},
    events::FollowEvents,
};
use axum::{
    Extension, Json, Router, middleware,
    response::IntoResponse,
    routing::{MethodFilter, get, on, post},
};
use node::{Actor, Node};

use crate::{
    call::{UseCase, handle, reply},
    events, files, guard, hooks, ingest, local, mcp, openapi,
    traffic::{self, Traffic},
};

/// All that the daemon serves.
pub(crate) fn daemon_router(node: Node, traffic: Arc<Traffic>, channels: channels::Hub) -> Router {
    let more = mcp::routes(node.clone()).merge(traffic.metrics.routes());
    let api = router(node.clone(), more);
    let for_deerflow = mcp::task::routes(node.clone());
    let pages = dashboard::routes(node.clone(), local::client(api.clone(), ""), api.clone())
        .merge(hooks::routes(channels))
        .route_layer(middleware::from_fn_with_state(node, guard::host_and_origin));
    // Last, so that it is around every route and every guard.
    api.merge(pages)
        .merge(for_deerflow)
        .layer(middleware::from_fn_with_state(traffic, traffic::watch))
}

/// The API of `node`, with `more` behind the same guards.
pub(crate) fn router(node: Node, more: Router<Node>) -> Router {
    let Routes { router, open, described } = routes();
    router
        .merge(more)
        .route(UPLOADS, post(files::upload))
        .route(Download::PATH, get(files::download))
        .route(ExportAudit::PATH, get(files::export_audit))
        .route(FollowEvents::SSE, get(events::server_sent))
        .route(FollowEvents::WEBSOCKET, get(events::websocket))
        .route(openapi::PATH, get(async move || Json(openapi::document(&described))))
        .fallback(async || {
            reply::<Done>(Err(Kind::NotFound.error("there is no such route").hint(SEE_ROUTES)))
        })
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(node.clone(), guard::token))
        .merge(open.method_not_allowed_fallback(wrong_method).layer(Extension(Actor::anonymous())))
        .merge(ingest::routes().method_not_allowed_fallback(wrong_method))
        .route("/health", get(async || reply(Ok(serde_json::json!({ "status": "ok" })))))
        .layer(middleware::from_fn_with_state(node.clone(), guard::host_and_origin))
        .with_state(node)
}

async fn wrong_method() -> impl IntoResponse {
    let wrong = Kind::Invalid.error("that route does not take this method").hint(SEE_ROUTES);
    (http::StatusCode::METHOD_NOT_ALLOWED, reply::<Done>(Err(wrong)))
}

const SEE_ROUTES: &str = "GET /api/openapi.json lists them";

fn routes() -> Routes {
    Routes::default()
        .add(Node::info)
        .add(Node::status)
        .add(Node::doctor)
        .add(Node::try_model)
        .add(Node::activity)
        .add(Node::logs)
        .add(Node::stop)
        .add(Node::list)
        .add(Node::show)
        .add(Node::read_file)
        .add(Node::diff)
        .add(Node::build)
        .add(Node::origin)
        .add(Node::refresh)
        .add(Node::test)
        .add(Node::add)
        .add(Node::publish)
        .add(Node::fetch)
        .add(Node::unfollow)
        .add(Node::revoke)
        .add(Node::fuse)
        .add(Node::rate)
        .add(Node::remove)
        .add(Node::gc)
        .add(Node::export)
        .add(Node::verify)
        .add(Node::search)
        .add(Node::embedder)
        .add(Node::embed)
        .add(Node::resolve)
        .add(Node::list_sources)
        .add(Node::list_documents)
        .add(Node::add_source)
        .add(Node::remove_source)
        .add(Node::list_friends)
        .add(Node::invite)
        .add(Node::add_friend)
        .add(Node::list_shared)
        .add(Node::confirm)
        .add(Node::mirror)
        .add(Node::retire)
        .add(Node::rename_friend)
        .add(Node::remove_friend)
        .add(Node::block)
        .add(Node::join_circle)
        .add(Node::leave_circle)
        .add(Node::create_task)
        .add(Node::list_tasks)
        .add(Node::task)
        .add(Node::watch_task)
        .add(Node::steps)
        .add(Node::transcript)
        .add(Node::update_task)
        .add(Node::cancel_task)
        .add(Node::retry_task)
        .add(Node::stats)
        .add(Node::list_agents)
        .add(Node::claim_task)
        .add(Node::post_result)
        .add(Node::list_workers)
        .add(Node::invite_worker)
        .add(Node::remove_worker)
        .add(Node::join_front)
        .add(Node::leave_front)
        .add(Node::list_lessons)
        .add(Node::forget)
        .add(Node::keep)
        .add(Node::check)
        .add(Node::list_holds)
        .add(Node::approve)
        .add(Node::reject)
        .add(Node::record_hold)
        .add(Node::install_hook)
        .add(Node::uninstall_hook)
        .add(Node::install)
        .add(Node::check_installs)
        .add(Node::uninstall)
        .add(Node::statements)
        .add(Node::expected)
        .add(Node::login)
        .add(Node::logout)
        .add(Node::whoami)
        .add(Node::change_password)
        .add(Node::create_ticket)
        .add(Node::enter)
        .add(Node::list_users)
        .add(Node::add_user)
        .add(Node::remove_user)
        .add(Node::set_password)
        .add(Node::set_role)
        .add(Node::open_bundle)
        .add(Node::list_demo_invites)
        .add(Node::create_demo_invite)
        .add(Node::revoke_demo_invite)
        .add(Node::redeem_demo_invite)
        .add(Node::demo_stats)
        .add(Node::demo_user)
        .add(Node::list_channels)
        .add(Node::pair)
        .add(Node::unpair)
        .add(Node::list_tokens)
        .add(Node::create_token)
        .add(Node::revoke_token)
        .add(Node::get_setting)
        .add(Node::set_setting)
        .add(Node::unset_setting)
        .add(Node::list_secrets)
        .add(Node::set_secret)
        .add(Node::remove_secret)
        .add(Node::import_secrets)
        .add(Node::list_modules)
        .add(Node::show_module)
        .add(Node::discard_upload)
        .add(Node::list_audit)
        .add(Node::audit_entry)
        .add(Node::verify_audit)
}

#[derive(Default)]
struct Routes {
    router: Router<Node>,
    /// Those that need no token.
    open: Router<Node>,
    /// Run only when the document is asked for, since most processes never need it.
    described: Vec<openapi::Describe>,
}

impl Routes {
    /// Serves `use_case` at the route of the request that it takes.
    fn add<C: Call>(mut self, use_case: impl for<'a> UseCase<'a, C>) -> Self {
        let method = MethodFilter::try_from(C::METHOD).expect("calls use standard methods");
        let handler =
            move |node, actor, path, request| handle(use_case, node, actor, path, request);
        let router = if C::IS_OPEN { &mut self.open } else { &mut self.router };
        *router = std::mem::take(router).route(C::PATH, on(method, handler));
        self.described.push(openapi::describe::<C>);
        self
    }
}
