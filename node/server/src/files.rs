//! The two routes that carry a zip in place of JSON.

use api::Done;
use axum::{
    Extension,
    body::Body,
    extract::{RawQuery, State},
    response::{IntoResponse, Response},
};
use http::header::CONTENT_TYPE;
use node::{Actor, Node};
use tokio_util::io::ReaderStream;

use crate::call::{invalid, reply};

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
    RawQuery(query): RawQuery,
) -> Response {
    let zip = async {
        let call = serde_urlencoded::from_str(&query.unwrap_or_default()).map_err(invalid)?;
        Ok(node.download_zip(&actor, call).await?)
    };
    match zip.await {
        Ok(zip) => {
            let stream = ReaderStream::with_capacity(tokio::fs::File::from_std(zip), 256 << 10);
            ([(CONTENT_TYPE, "application/zip")], Body::from_stream(stream)).into_response()
        }
        Err(error) => reply::<Done>(Err(error)),
    }
}
