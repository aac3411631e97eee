//! The stylesheet, the script and the icon, which are part of the program.

use std::sync::LazyLock;

use axum::{Router, routing::get};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use protocol::Digest;

use crate::visit::Site;

const FILES: [(&str, &str, &str); 3] = [
    ("style.css", "text/css; charset=utf-8", include_str!("../assets/style.css")),
    ("script.js", "text/javascript; charset=utf-8", include_str!("../assets/script.js")),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

pub(crate) fn routes() -> Router<Site> {
    FILES.into_iter().fold(Router::new(), |router, (name, kind, text)| {
        let headers = [(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=31536000, immutable")];
        router.route(&format!("/assets/{name}"), get(async move || (headers, text)))
    })
}

/// Its address changes with the content, so a browser may keep it for good.
pub(crate) fn address(name: &str) -> String {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| Digest::of(FILES.map(|(.., text)| text).concat().as_bytes()).hex());
    format!("/assets/{name}?v={}", &VERSION[..12])
}
