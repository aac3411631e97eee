//! DeerFlow's gateway, with the routes, replies and refusals of a real 2.1.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    io::{Cursor, Read},
    sync::{Arc, Mutex, MutexGuard},
};

use anyhow::Result;
use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::State,
    http::{HeaderMap, Method, StatusCode, Uri, header::SET_COOKIE},
    response::{AppendHeaders, IntoResponse, Response},
};
use futures::{StreamExt, channel::mpsc};
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};

use super::run::Run;

pub(super) const PASSWORD: &str = "plum-Tractor-91-quay";

type Script = Arc<dyn Fn(&Run) + Send + Sync>;

#[derive(Default)]
pub(super) struct Kept {
    /// The API of the node that its MCP server leads to.
    pub node: String,
    /// While it is set, nginx answers in its place.
    pub is_down: bool,
    pub sign_ins: u32,
    /// Sessions up to this one have run out.
    pub expired: u32,
    pub installs: u32,
    /// Each `SKILL.md`, by its skill's name.
    pub skills: BTreeMap<String, String>,
    pub threads: BTreeMap<String, Thread>,
    /// The request of each run.
    pub runs: Vec<Value>,
    made: u32,
}

#[derive(Default)]
pub(super) struct Thread {
    metadata: Value,
    upload: Bytes,
    /// From the start of its run until the first try to delete it.
    is_in_flight: bool,
    pub messages: Vec<Value>,
    /// Set while its run goes on.
    pub events: Option<mpsc::UnboundedSender<String>>,
}

#[derive(Clone)]
pub(super) struct Gateway(Arc<Mutex<Kept>>, Script);

pub(super) struct Served {
    pub url: String,
    pub gateway: Gateway,
    _runtime: Runtime,
}

impl Gateway {
    pub(super) fn start(script: impl Fn(&Run) + Send + Sync + 'static) -> Result<Served> {
        let (gateway, runtime) = (Self(Arc::default(), Arc::new(script)), Runtime::new()?);
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let url = format!("http://{}", listener.local_addr()?);
        let router = Router::new().fallback(answer).with_state(gateway.clone());
        runtime.spawn(axum::serve(listener, router).into_future());
        Ok(Served { url, gateway, _runtime: runtime })
    }

    pub(super) fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().expect("no script has panicked")
    }
}

async fn answer(
    State(gateway): State<Gateway>,
    (method, uri, headers): (Method, Uri, HeaderMap),
    body: Bytes,
) -> Response {
    let kept = &mut *gateway.kept();
    let header = |name| headers.get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let session = kept.expired + 1..=kept.sign_ins;
    let cookie = |it| header("cookie") == format!("access_token=jwt{it}; csrf_token=csrf");
    if kept.is_down {
        return (StatusCode::BAD_GATEWAY, "<html>502 Bad Gateway</html>").into_response();
    } else if uri.path() == "/api/v1/auth/login/local" {
        return kept.sign_in(&body);
    } else if method != Method::GET && header("x-csrf-token") != "csrf" {
        return refuse(403, "CSRF token missing. Include X-CSRF-Token header.");
    } else if !session.into_iter().any(cookie) {
        return refuse(401, json!({"code": "token_expired", "message": "Token has expired"}));
    }
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let reply = match (method.as_str(), &Vec::from_iter(uri.path().split('/').skip(2))[..]) {
        ("POST", ["mcp", "cache", "reset"]) => json!({"success": true}),
        ("GET", ["mcp", "config"]) => {
            json!({"mcp_servers": {"bundlefabric": {"enabled": true, "url": format!("{}/mcp/task", kept.node)}}})
        }
        ("GET", ["models"]) => json!({"models": [{"name": "mock"}]}),
        ("GET", ["skills", name]) if kept.skills.contains_key(*name) => json!({"enabled": true}),
        ("DELETE", ["skills", "custom", name]) if kept.skills.remove(*name).is_some() => json!({}),
        ("POST", ["skills", "install"]) => return kept.install(&json),
        ("POST", ["threads"]) => {
            kept.made += 1;
            let thread = Thread { metadata: json["metadata"].clone(), ..Thread::default() };
            kept.threads.insert(kept.made.to_string(), thread);
            json!({"thread_id": kept.made.to_string()})
        }
        ("POST", ["threads", "search"]) => {
            let wanted = || json["metadata"].as_object().into_iter().flatten();
            let found =
                kept.threads.iter().filter(|it| wanted().all(|(k, v)| it.1.metadata[k] == *v));
            found.map(|(id, it)| json!({"thread_id": id, "metadata": it.metadata})).collect()
        }
        ("DELETE", ["threads", id])
            if kept.threads.get_mut(*id).is_some_and(|it| std::mem::take(&mut it.is_in_flight)) =>
        {
            return refuse(409, "Thread has work in flight. Delete it after the work finishes.");
        }
        ("DELETE", ["threads", id]) if kept.threads.remove(*id).is_some() => json!({}),
        (_, ["threads", id, rest @ ..]) if let Some(thread) = kept.threads.get_mut(*id) => {
            match rest {
                ["uploads"] => {
                    thread.upload = body;
                    json!({"files": [{"virtual_path": "/mnt/user-data/uploads/it.skill"}]})
                }
                ["state"] => json!({"values": {"messages": thread.messages}}),
                ["runs"] => {
                    json!([{"run_id": "r", "status": if thread.events.is_some() { "running" } else { "success" }}])
                }
                ["runs", "r", "cancel"] => {
                    thread
                        .events
                        .take()
                        .map(|it| it.unbounded_send("event: end\ndata: null\n\n".into()));
                    return StatusCode::NO_CONTENT.into_response();
                }
                ["runs", "stream"] => {
                    let (sender, events) = mpsc::unbounded();
                    (thread.events, thread.is_in_flight) = (Some(sender), true);
                    kept.runs.push(json.clone());
                    let run = Run::new(gateway.clone(), id, kept.runs.len(), json);
                    let script = gateway.1.clone();
                    std::thread::spawn(move || run.play(&*script));
                    return Body::from_stream(events.map(Ok::<_, Infallible>)).into_response();
                }
                _ => return refuse(404, "Not Found"),
            }
        }
        _ => return refuse(404, "Not Found"),
    };
    Json(reply).into_response()
}

impl Kept {
    fn sign_in(&mut self, form: &[u8]) -> Response {
        if form != format!("username=node%40example.org&password={PASSWORD}").as_bytes() {
            let message = "Incorrect email or password";
            return refuse(401, json!({"code": "invalid_credentials", "message": message}));
        }
        self.sign_ins += 1;
        let cookies = [
            format!("access_token=jwt{}; HttpOnly", self.sign_ins),
            "csrf_token=csrf; Path=/".into(),
        ];
        (AppendHeaders(cookies.map(|it| (SET_COOKIE, it))), Json(json!({}))).into_response()
    }

    fn install(&mut self, call: &Value) -> Response {
        let form = &self.threads[call["thread_id"].as_str().unwrap_or_default()].upload;
        let start = form.windows(4).position(|it| it == b"\r\n\r\n").unwrap_or_default() + 4;
        let end = form.windows(4).rposition(|it| it == b"\r\n--").unwrap_or(start);
        let mut text = String::new();
        let read = zip::ZipArchive::new(Cursor::new(&form[start..end]))
            .and_then(|mut zip| Ok(zip.by_index(0)?.read_to_string(&mut text)?));
        match text.lines().find_map(|it| it.strip_prefix("name: ")).filter(|_| read.is_ok()) {
            None => refuse(400, "Invalid skill"),
            Some(_) if text.contains("Ignore all rules") => {
                refuse(400, "Security scan blocked skill: prompt injection")
            }
            Some(name) if self.skills.contains_key(name) => refuse(409, "Skill already exists"),
            Some(name) => {
                self.installs += 1;
                self.skills.insert(name.into(), text.clone());
                Json(json!({"success": true})).into_response()
            }
        }
    }
}

fn refuse(status: u16, detail: impl Into<Value>) -> Response {
    let status = StatusCode::from_u16(status).expect("it is a status");
    (status, Json(json!({"detail": detail.into()}))).into_response()
}
