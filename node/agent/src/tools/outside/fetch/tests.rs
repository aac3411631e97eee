use std::{collections::HashMap, net::Ipv4Addr};

use axum::{
    Router,
    extract::Query,
    response::{Html, Redirect},
    routing::get,
};
use serde_json::json;

use super::*;
use crate::tools::outside::fixtures::{Site, Task};

const PAGE: &str = "<meta name=robots content=noindex><nav><a href=/>Home</a></nav>\
    <main><h1>Grüße</h1><p>Run <code>make</code>.<script>track()</script></main>";

async fn site() -> Site {
    let typed =
        |kind, body: &'static [u8]| get(move || async move { ([("content-type", kind)], body) });
    let to = async |Query(it): Query<HashMap<String, String>>| Redirect::temporary(&it["url"]);
    let routes = Router::new()
        .route("/", get(Html(PAGE)))
        .route("/to", get(to))
        .route("/loop", get(Redirect::permanent("/loop")))
        .route("/refresh", get(Html("<meta http-equiv=refresh content='0; url=/'>")))
        .route("/app", get(Html("<div id=app></div><script src=app.js></script>")))
        .route("/data", typed("application/json", br#"{"a": 1}"#))
        .route("/old", typed("text/plain; charset=iso-8859-1", b"caf\xe9"))
        .route("/logo", typed("image/png", b"\x89PNG"))
        .route("/paper", typed("application/pdf", PDF));
    Site::serve(routes).await
}

const PDF: &[u8] = b"%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 44>> stream
BT /F 12 Tf 70 400 Td (Rotate the key) Tj ET
endstream endobj
trailer <</Root 1 0 R>>";

/// In its DNS, every name leads to loopback.
fn tool(declared: &[&str], private: &[String]) -> WebFetch {
    let task = Task::new(declared, json!({"private_hosts": private}));
    let policy = AddressPolicy::with_resolver(|_| Ok(vec![Ipv4Addr::LOCALHOST.into()]));
    WebFetch { policy, ..WebFetch::new(&task.context) }
}

async fn fetch(path: &str) -> Result<String, String> {
    let site = site().await;
    let tool = tool(&["127.0.0.1"], &[site.address.to_string()]);
    let page = tool.call(&json!({"url": site.url(path)})).await;
    page.map(|it| it.replace(&site.url(""), ""))
}

#[tokio::test]
async fn pages_and_files_come_as_text_with_the_address_that_they_came_from() {
    for path in ["/", "/to?url=/", "/refresh"] {
        assert_eq!(fetch(path).await.unwrap(), "From /\n\n# Grüße\n\nRun `make`.\n");
    }
    assert_eq!(fetch("/data").await.unwrap(), "From /data\n\n{\"a\": 1}");
    assert_eq!(fetch("/old").await.unwrap(), "From /old\n\ncafé");
    assert!(fetch("/paper").await.unwrap().contains("\nRotate the key"));
}

#[tokio::test]
async fn max_chars_cuts_the_page() {
    let site = site().await;
    let tool = tool(&["127.0.0.1"], &["127.0.0.1".into()]);
    let page = tool.call(&json!({"url": site.url("/"), "maxChars": 5})).await.unwrap();
    assert!(
        page.ends_with("\n\n# Grü\n[Cut at character 5 of 21. Go on with offset 5.]"),
        "{page}"
    );
}

#[tokio::test]
async fn what_gives_no_text_is_an_error() {
    for (path, words) in [
        ("/gone", "404 Not Found"),
        ("/loop", "after 10 redirects"),
        ("/logo", "it is image/png"),
        ("/app", "until JavaScript runs"),
    ] {
        let error = fetch(path).await.unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn only_a_plain_web_address_of_a_declared_host_passes() {
    let tool = tool(&["docs.example"], &[]);
    let effect = |url| tool.effect(&json!({"url": url}));
    assert_eq!(
        effect("https://DOCS.example./a"),
        Ok(Effect::Fetches("https://docs.example./a".into()))
    );
    for (url, words) in [
        ("https://docs.example.other.example/", "Only these hosts can be reached: docs.example"),
        ("https://me:pass@docs.example/", "user name or a password"),
        ("file://docs.example/notes", "not file:"),
        ("docs.example/a", "no URL"),
    ] {
        assert!(effect(url).unwrap_err().contains(words), "{url}");
    }
}

#[tokio::test]
async fn a_redirect_or_a_dns_answer_that_leads_to_a_private_address_is_refused() {
    let (open, closed) = (site().await, site().await);
    let tool = tool(&["127.0.0.1", "docs.example"], &[open.address.to_string()]);
    let named = format!("http://docs.example:{}/", closed.address.port());
    for url in [closed.url("/"), named] {
        for url in [open.url(&format!("/to?url={url}")), url] {
            let error = tool.call(&json!({"url": url})).await.unwrap_err();
            assert!(error.contains("a private address; only the node's owner"), "{error}");
        }
    }
    assert_eq!((open.requests().len(), closed.requests().len()), (2, 0));
}

#[tokio::test]
async fn an_undeclared_host_is_not_reached_even_if_the_owner_lists_it() {
    let (open, other) = (site().await, site().await);
    let tool = tool(&["127.0.0.1"], &[open.address.to_string(), other.by_name()]);
    let url = format!("http://{}/", other.by_name());
    for url in [open.url(&format!("/to?url={url}")), url] {
        let error = tool.call(&json!({"url": url})).await.unwrap_err();
        assert!(error.contains("does not declare localhost"), "{error}");
    }
    assert!(other.requests().is_empty());
}
