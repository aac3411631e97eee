//! What a browser is told with every reply, and what it must say with every change.

use api::Kind;
use axum::{
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderValue, header};

use crate::handler::Refusal;

/// Carries the proof of a session. No form can set it, and no other origin's script may.
pub(crate) const CSRF: &str = "x-csrf-token";

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const ALWAYS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub(crate) async fn protect(request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() || request.headers().contains_key(CSRF) {
        next.run(request).await
    } else {
        Refusal(Kind::Forbidden.error("only the dashboard's own pages may ask for a change"))
            .into_response()
    };
    let headers = response.headers_mut();
    for (name, value) in ALWAYS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
