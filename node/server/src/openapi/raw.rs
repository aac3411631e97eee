//! The routes that are no `Call`: files, streams, and what is said about the node itself.

use api::{
    access::Rank,
    audit::ExportAudit,
    contents::{Download, UPLOADS, Uploaded},
    events::{Event, FollowEvents},
    ingest::{INGEST, Ingested, Named},
};
use serde_json::{Value, json};
use utoipa::{PartialSchema, ToSchema};

use super::{add_schemas, content, operation, parameters, success};
use crate::metrics;

pub(super) fn describe(document: &mut Value) {
    about_the_node(document);
    files(document);
    ingest(document);
    streams(document);
}

fn about_the_node(document: &mut Value) {
    let (object, text) = (json!({ "type": "object" }), json!({ "text/plain": {} }));
    for (path, id, summary, needs, reply) in [
        ("/health", "Health", "Say that the node answers.", Rank::Anyone, success(&object)),
        (super::PATH, "GetOpenApi", "Get this document.", Rank::Demo, content(object)),
        (metrics::PATH, "GetMetrics", "Get the metrics, for Prometheus.", Rank::Read, text),
    ] {
        document["paths"][path]["get"] = replying(id, summary, needs, reply);
    }
}

fn files(document: &mut Value) {
    let zip = json!({ "application/zip": { "schema": { "type": "string", "format": "binary" } } });

    let summary = "Send a zip of one file or folder, which later calls may name as a path.";
    let mut upload = replying("Upload", summary, Rank::Publish, success(Uploaded::schema()));
    upload["requestBody"] = json!({ "required": true, "content": zip });
    document["paths"][UPLOADS]["post"] = upload;

    let summary = "Get a bundle as a `.bundle` file, or as a zip of its folder or skill.";
    get::<Download>(document, Download::PATH, replying("Download", summary, Rank::Read, zip));

    let summary = "Get the whole audit log, the oldest entry first.";
    let table = json!({ "application/x-ndjson": {}, "text/csv": {} });
    let export = replying("ExportAudit", summary, Rank::Admin, table);
    get::<ExportAudit>(document, ExportAudit::PATH, export);
}

fn ingest(document: &mut Value) {
    let text = |name, place| json!({ "name": name, "in": place, "required": place == "path", "schema": String::schema() });
    let mut named = parameters(&json!(Named::schema()), |_| Some("query"));
    let others = [text("source", "path"), text("path", "header"), text("filename", "header")];
    named.as_array_mut().into_iter().for_each(|all| all.extend(others.clone()));

    let take = "Send a document into a source, in place of any of that name. It may be gzipped.";
    for (method, id, summary) in [
        ("post", "Ingest", take),
        ("put", "PutDocument", take),
        ("delete", "DeleteDocument", "Take a document out of a source."),
    ] {
        let mut it = replying(id, summary, Rank::Publish, success(Ingested::schema()));
        it["description"] = "It needs the source's `ingest` token, or the rank `publish`.".into();
        it["parameters"] = named.clone();
        if summary == take {
            let bytes = json!({ "*/*": { "schema": { "type": "string", "format": "binary" } } });
            it["requestBody"] = json!({ "required": true, "content": bytes });
            it["responses"]["201"] = it["responses"]["200"].clone();
        }
        document["paths"][INGEST][method] = it;
    }
    add_schemas::<Ingested>(document);
}

fn streams(document: &mut Value) {
    document["components"]["schemas"]["Event"] = json!(Event::schema());
    add_schemas::<Event>(document);

    let summary = "Follow the node's events. The `data` of each is an `Event`, as JSON. \
        The header `Last-Event-ID` takes the place of `after`.";
    let events = replying("FollowEvents", summary, Rank::Demo, json!({ "text/event-stream": {} }));
    get::<FollowEvents>(document, FollowEvents::SSE, events);

    let summary = "Follow the node's events on a WebSocket. Each message is an `Event`, as JSON.";
    let mut socket = operation("FollowEventsOnSocket", &summary.into(), Rank::Demo);
    socket["responses"]["101"] = json!({ "description": "It is a WebSocket from here on." });
    get::<FollowEvents>(document, FollowEvents::WEBSOCKET, socket);
}

fn replying(id: &str, summary: &str, needs: Rank, reply: Value) -> Value {
    let mut operation = operation(id, &summary.into(), needs);
    operation["responses"]["200"] = json!({ "description": "Done.", "content": reply });
    operation
}

fn get<Query: ToSchema>(document: &mut Value, path: &str, mut operation: Value) {
    operation["parameters"] = parameters(&json!(Query::schema()), |_| Some("query"));
    document["paths"][path]["get"] = operation;
    add_schemas::<Query>(document);
}
