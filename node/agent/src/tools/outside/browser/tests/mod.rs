//! Real Chromium, against pages on loopback.

mod hosts;
mod pages;
mod refs;

use std::collections::HashMap;

use axum::{
    Router,
    extract::Query,
    http::HeaderMap,
    response::{Html, Redirect},
    routing::{get, post},
};
use serde_json::{Value, json};

use crate::tools::{
    Effect, Tool,
    outside::fixtures::{Site, Task},
};

type Asked = Query<HashMap<String, String>>;

struct Bench {
    tool: Box<dyn Tool>,
    task: Task,
    site: Site,
    /// The owner lists it as `localhost`, which the bundle does not declare. The bundle declares it
    /// as `127.0.0.1`, where the owner does not list its port.
    other: Site,
}

fn routes() -> Router {
    let cookie = async |headers: HeaderMap| format!("cookie: {:?}", headers.get("cookie"));
    Router::new()
        .route("/page", get(async |Query(it): Asked| Html(it["html"].clone())))
        .route("/to", get(async |Query(it): Asked| Redirect::temporary(&it["url"])))
        .route("/next", get(Html("<title>Next</title>Second page")))
        .route("/order", post(async |form: String| format!("Ordered {form}")))
        .route("/login", get(([("set-cookie", "user=ada")], "Welcome")))
        .route("/cookie", get(cookie))
        .route("/file", get(([("content-disposition", "attachment; filename=saved.bin")], "x")))
}

impl Bench {
    async fn new() -> Self {
        Self::with(routes()).await
    }

    async fn with(routes: Router) -> Self {
        let (site, other) = (Site::serve(routes.clone()).await, Site::serve(routes).await);
        let private = [site.address.to_string(), other.by_name()];
        let task = Task::new(&["127.0.0.1"], json!({"private_hosts": private}));
        Self { tool: task.tool("browser_control").await, task, site, other }
    }

    async fn navigate(&self, url: &str) -> Result<String, String> {
        self.tool.call(&json!({"action": "navigate", "url": url})).await
    }

    fn url_of(&self, html: &str) -> String {
        url::Url::parse_with_params(&self.site.url("/page"), [("html", html)]).unwrap().into()
    }

    async fn show(&self, html: &str) -> String {
        self.navigate(&self.url_of(html)).await.unwrap()
    }

    /// Does what only reads.
    async fn quietly(&self, arguments: Value) -> String {
        assert!(self.tool.effect(&arguments).unwrap().can_be_repeated());
        self.tool.call(&arguments).await.unwrap()
    }

    /// Does what the gate is told of as `deed`.
    async fn sending(&self, arguments: Value, deed: &str) -> String {
        let Ok(Effect::Sends(told)) = self.tool.effect(&arguments) else { panic!("{arguments}") };
        assert!(told.starts_with(&format!("{deed} on {}", self.site.url("/"))), "{told}");
        self.tool.call(&arguments).await.unwrap()
    }

    /// Reads until a page's scripts have written `words`.
    async fn until(&self, words: &str) -> String {
        for _ in 0..100 {
            let view = self.quietly(json!({"action": "read"})).await;
            if tree(&view).contains(words) {
                return view;
            }
        }
        panic!("the page never said {words}");
    }

    fn orders(&self) -> usize {
        self.site.requests().iter().filter(|it| it.starts_with("POST")).count()
    }
}

fn tree(view: &str) -> &str {
    view.split_once("\n\n").unwrap().1
}

/// The ref of the element with that name.
fn find(view: &str, name: &str) -> String {
    let mut lines = tree(view).lines().filter(|it| it.contains(&format!(" {name:?}")));
    let found = lines.find_map(|it| it.trim().strip_prefix('[')?.split_once(']'));
    found.unwrap_or_else(|| panic!("no {name} in {view}")).0.into()
}

fn click(view: &str, name: &str) -> Value {
    json!({"action": "click", "ref": find(view, name)})
}

#[tokio::test]
async fn bad_calls_are_refused_before_anything_starts() {
    let task = Task::new(&["docs.example"], json!({"browser": {"program": "false"}}));
    let tool = task.tool("browser_control").await;
    for (arguments, words) in [
        (json!({"action": "navigate", "url": "file:///notes"}), "not file:"),
        (json!({"action": "navigate", "url": "chrome://settings"}), "not chrome:"),
        (json!({"action": "navigate", "url": "javascript:1"}), "not javascript:"),
        (json!({"action": "navigate", "url": "https://other.example"}), "does not declare"),
        (json!({"action": "navigate"}), "missing field `url`"),
        (json!({"action": "hover"}), "expected one of `navigate`"),
        (json!({"action": "press", "ref": "s1e1", "key": "F12"}), "the keys are Enter"),
        (json!({"action": "click", "ref": "s1e1"}), "has no s1e1 now"),
    ] {
        assert!(tool.effect(&arguments).unwrap_err().contains(words), "{arguments}");
        assert!(tool.call(&arguments).await.unwrap_err().contains(words), "{arguments}");
    }
    assert!(!task.context.folder.exists());
    let error = tool.call(&json!({"action": "navigate", "url": "https://docs.example"})).await;
    assert!(error.unwrap_err().ends_with("false did not start"));
}

#[tokio::test]
async fn the_browser_gets_none_of_the_nodes_variables() {
    let folder = tempfile::tempdir().unwrap();
    // Written by a child, so that no other test's fork inherits it open and makes it busy.
    let write = r#"printf '#!/bin/sh\necho "[$CARGO_PKG_NAME] $HOME"' > tell && chmod +x tell"#;
    let mut shell = tokio::process::Command::new("sh");
    assert!(shell.args(["-c", write]).current_dir(&folder).status().await.unwrap().success());
    let task =
        Task::new(&["a.example"], json!({"browser": {"program": folder.path().join("tell")}}));
    let navigate = json!({"action": "navigate", "url": "https://a.example"});
    let error = task.tool("browser_control").await.call(&navigate).await.unwrap_err();
    assert!(std::env::var("CARGO_PKG_NAME").is_ok());
    assert!(error.contains("It said:\n[] /") && error.ends_with("task/browser/1"), "{error}");
}
