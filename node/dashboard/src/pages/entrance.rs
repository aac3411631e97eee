//! Signing in and out: with a password, the code of `bundlefabric ui`, or a demo invite.

use api::{
    Call,
    auth::{ChangePassword, Enter, GetMe, Login, Logout, Session},
    demo::Redeem,
};
use axum::{
    Json, Router,
    body::Bytes,
    extract::State,
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use http::{HeaderMap, header::SET_COOKIE};
use maud::{Markup, html};

use crate::{
    assets,
    cookie::proof,
    handler::{Next, Nothing, Refusal, fields, page},
    view::{Page, Section, document, form, heading},
    visit::{Result, Site, Visit},
};

type Reply = std::result::Result<Response, Refusal>;

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/login", get(async || login()).post(sign_in::<Login>))
        .route("/enter", get(async || enter()).post(sign_in::<Enter>))
        .route("/join", get(async || join()).post(sign_in::<Redeem>))
        .route("/logout", post(sign_out))
        .route("/account", page(Section::Account, account).post(change_password))
}

async fn sign_in<C: Call<Reply = Session>>(
    State(site): State<Site>,
    request: HeaderMap,
    form: Bytes,
) -> Reply {
    let call: C = fields(&form)?;
    Ok(begin(&site, &site.client.call(call).await?, &request, Next::go("/")))
}

async fn change_password(
    State(site): State<Site>,
    visit: Visit,
    request: HeaderMap,
    form: Bytes,
) -> Reply {
    let call: ChangePassword = fields(&form)?;
    Ok(begin(
        &site,
        &visit.call(call).await?,
        &request,
        Next::say("Your password is changed").at("/"),
    ))
}

fn begin(
    site: &Site,
    Session { token, expires_at, .. }: &Session,
    request: &HeaderMap,
    next: Next,
) -> Response {
    let cookie = site.jar.keep(token, *expires_at, request);
    ([(SET_COOKIE, cookie)], Json(Next { proof: Some(proof(token)), ..next })).into_response()
}

async fn sign_out(State(site): State<Site>, visit: Visit, request: HeaderMap) -> Reply {
    visit.call(Logout {}).await?;
    Ok(([(SET_COOKIE, site.jar.forget(&request))], Json(Next::go("/login"))).into_response())
}

fn door(title: &str, content: Markup, other_ways: Markup) -> Html<String> {
    let body = html! {
        main.door {
            img src=(assets::address("icon.svg")) alt="";
            h1 { (title) }
            .card { (content) }
            p.muted { (other_ways) }
        }
    };
    Html(document(title, body).into_string())
}

fn name() -> Markup {
    form::field(
        "Name",
        "",
        html! {
            input name="name" required autofocus autocomplete="username" autocapitalize="none";
        },
    )
}

fn password(label: &str, name: &str) -> Markup {
    form::field(
        label,
        "",
        html! { input type="password" name=(name) required autocomplete="current-password"; },
    )
}

pub(super) fn new_password(label: &str) -> Markup {
    form::field(
        label,
        "At least 8 characters.",
        html! {
            input type="password" name="password" required minlength="8" autocomplete="new-password";
        },
    )
}

fn login() -> Html<String> {
    let fields = html! { (name()) (password("Password", "password")) (form::submit("Sign in")) };
    door(
        "Sign in to BundleFabric",
        form::post("/login", fields),
        html! {
            "Is this node yours? " code { "bundlefabric ui" } " signs you in." br;
            "Do you have an invite? " a href="/join" { "Redeem it" } "."
        },
    )
}

/// The script takes the code from the address's fragment, and sends the form.
fn enter() -> Html<String> {
    let fields = html! {
        input type="hidden" name="code" data-fragment="send"; p {
            "The link from " code { "bundlefabric ui" } " works once, within a minute."
        }
    };
    door(
        "Signing you in",
        form::post("/enter", fields),
        html! { a href="/login" { "Sign in with a password" } },
    )
}

fn join() -> Html<String> {
    let fields = html! {
        (form::field("Invite code", "", html! {
            input name="code" required autocomplete="off" data-fragment;
        }))
        (name())
        (new_password("Choose a password"))
        (form::submit("Start the demo"))
    };
    door(
        "Try BundleFabric",
        form::post("/join", fields),
        html! { "Have you been here before? " a href="/login" { "Sign in" } "." },
    )
}

async fn account(visit: Visit, _: Nothing) -> Result<Page> {
    let me = visit.call(GetMe {}).await?;
    let content = html! {
        (heading("Your account", html! {
            "The audit log calls you " code { (me.name) } "."
        }, html! {}))
        .card.narrow {
            @if me.role.is_some() {
                (form::post("/account", html! {
                    (password("Current password", "current")) (new_password("New password"))
                    (form::submit("Change the password"))
                }))
            } @else {
                p {
                    "The owner has no password. To sign in from anywhere without a terminal, " a
                    href="/users" { "add an admin" } " for yourself."
                }
            }
        }
    };
    Ok(Page::new("Your account", content))
}
