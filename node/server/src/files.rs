//! The routes that carry a file in place of JSON.

use api::{
    Done,
    audit::{AuditFormat, ExportAudit},
};
use axum::{
    Extension,
    body::Body,
    extract::{RawQuery, State},
    response::{IntoResponse, Response},
};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use node::{Actor, Node};
use tokio_util::io::ReaderStream;

use crate::call::{query, reply};

pub(crate) async fn upload(
    State(node): State<Node>,
    Extension(actor): Extension<Actor>,
    zip: Body,
) -> Response {
    reply(node.upload(&actor, zip.into_data_stream()).await.map_err(Into::into))
}

pub(crate) async fn download(
    State(node): State<Node>,
    Extension(actor): Extension<Actor>,
    asked: RawQuery,
) -> Response {
    let zip = async { Ok(node.download_zip(&actor, query(asked)?).await?) };
    match zip.await {
        Ok(zip) => {
            let stream = ReaderStream::with_capacity(tokio::fs::File::from_std(zip), 256 << 10);
            ([(CONTENT_TYPE, "application/zip")], Body::from_stream(stream)).into_response()
        }
        Err(error) => reply::<Done>(Err(error)),
    }
}

pub(crate) async fn export_audit(
    State(node): State<Node>,
    Extension(actor): Extension<Actor>,
    asked: RawQuery,
) -> Response {
    let export = query(asked).and_then(|call: ExportAudit| {
        let (kind, name) = match call.format {
            AuditFormat::Jsonl => ("application/x-ndjson", "attachment; filename=audit.jsonl"),
            AuditFormat::Csv => ("text/csv; charset=utf-8", "attachment; filename=audit.csv"),
        };
        let body = Body::from_stream(node.export_audit(&actor, call)?);
        Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, name)], body).into_response())
    });
    export.unwrap_or_else(|error| reply::<Done>(Err(error)))
}
