//! The two kinds of route: a page to read, and a change that a form asks for.

use api::{Call, Error, Kind};
use axum::{
    Json,
    body::Bytes,
    extract::{RawPathParams, RawQuery},
    response::{Html, IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
use maud::Markup;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    view::{self, Page, Section},
    visit::{Result, Site, Visit},
};

/// Serves what `render` makes of the fields in the path and the query.
pub(crate) fn page<Q, F>(section: Section, render: fn(Visit, Q) -> F) -> MethodRouter<Site>
where
    Q: DeserializeOwned + Send + 'static,
    F: Future<Output = Result<Page>> + Send + 'static,
{
    get(async move |visit: Visit, path: RawPathParams, RawQuery(query): RawQuery| {
        let path = serde_urlencoded::to_string(Vec::from_iter(&path)).unwrap_or_default();
        let query = format!("{path}&{}", query.unwrap_or_default());
        let page = match fields(query.as_bytes()) {
            Ok(fields) => render(visit.clone(), fields).await,
            Err(error) => Err(error),
        };
        let status =
            page.as_ref().map_or_else(|error| error.kind().status(), |_| http::StatusCode::OK);
        let page = page.unwrap_or_else(|error| Page::of_error(&error));
        (status, Html(page.framed(&visit, section).await.into_string()))
    })
}

/// Has `run` do what a form asks for.
pub(crate) fn change<Q, F>(run: fn(Visit, Q) -> F) -> MethodRouter<Site>
where
    Q: DeserializeOwned + Send + 'static,
    F: Future<Output = Result<Next>> + Send + 'static,
{
    post(async move |visit: Visit, form: Bytes| {
        let form = fields(&form)?;
        Ok::<_, Refusal>(Json(run(visit, form).await?))
    })
}

/// For a form whose fields are those of a call.
pub(crate) fn call<C: Call>(then: fn(C::Reply) -> Next) -> MethodRouter<Site> {
    post(async move |visit: Visit, form: Bytes| {
        let call: C = fields(&form)?;
        Ok::<_, Refusal>(Json(then(visit.call(call).await?)))
    })
}

/// Reads a form or a query. A field that was left empty is not given.
pub(crate) fn fields<T: DeserializeOwned>(encoded: &[u8]) -> Result<T> {
    let mut pairs: Vec<(String, String)> =
        serde_urlencoded::from_bytes(encoded).map_err(invalid)?;
    pairs.retain(|(_, value)| !value.is_empty());
    serde_html_form::from_str(&serde_urlencoded::to_string(pairs).map_err(invalid)?)
        .map_err(invalid)
}

pub(crate) fn invalid(cause: impl ToString) -> Error {
    Kind::Invalid.error(cause)
}

/// The query of a page that takes none.
#[derive(serde::Deserialize)]
pub(crate) struct Nothing {}

/// What the script does after a change, besides reading the page again.
#[derive(Default, Serialize)]
pub(crate) struct Next {
    pub say: Option<String>,
    pub go: Option<String>,
    /// The content of a dialog.
    pub show: Option<String>,
    pub proof: Option<String>,
}

impl Next {
    pub(crate) fn say(text: impl Into<String>) -> Self {
        Self { say: Some(text.into()), ..Self::default() }
    }

    pub(crate) fn go(address: impl Into<String>) -> Self {
        Self { go: Some(address.into()), ..Self::default() }
    }

    pub(crate) fn show(title: &str, content: Markup) -> Self {
        Self { show: Some(view::sheet(title, content).into_string()), ..Self::default() }
    }

    pub(crate) fn at(self, address: impl Into<String>) -> Self {
        Self { go: Some(address.into()), ..self }
    }
}

/// A change that was not made.
pub(crate) struct Refusal(pub Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0.kind().status(), Json(serde_json::json!({ "error": view::explain(&self.0) })))
            .into_response()
    }
}
