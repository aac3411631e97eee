//! Building a bundle from files that the browser sends, a site, or a folder on the node.

use std::{
    fs::File,
    io::{Seek, Write},
    path::PathBuf,
};

use api::{
    Envelope, Error, Kind,
    bundles::Build,
    contents::{DiscardUpload, UPLOADS, Uploaded},
    resolve::AddSource,
    status::GetActivity,
};
use axum::{Json, Router, body::Body, extract::Request, routing::post};
use http::header::CONTENT_TYPE;
use maud::html;
use multer::Multipart;
use protocol::Limits;
use tokio::task::block_in_place;
use tokio_util::io::ReaderStream;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::friends::jobs;
use crate::{
    handler::{Next, Nothing, Refusal, invalid, page},
    view::{Page, Section, back, bundle_link, form, heading},
    visit::{Result, Site, Visit},
};

pub(super) fn routes() -> Router<Site> {
    let built = async |visit: Visit, request: Request| {
        build(visit, request).await.map(Json).map_err(Refusal)
    };
    Router::new()
        .route("/bundles/build", page(Section::Bundles, show))
        .route("/do/build", post(built))
}

fn allowed(visit: &Visit) -> Result<()> {
    visit
        .can::<Build>()
        .then_some(())
        .ok_or_else(|| Kind::Forbidden.error("only an admin builds bundles"))
}

async fn show(visit: Visit, _: Nothing) -> Result<Page> {
    allowed(&visit)?;
    let activity = visit.call(GetActivity {}).await?;
    let content = html! {
        (back("/bundles", "Bundles"))
        (heading(
            "Build a bundle",
            "Your documents become a draft, which stays on this node until you publish it.",
            html! {},
        ))
        form #build.card.narrow method="post" action="/do/build" enctype="multipart/form-data" {
            (form::required(
                "Name",
                "name",
                "Such as team-handbook. A name that you have used makes its next version.",
            ))
            fieldset {
                legend { "Documents, from one or more of these" }
                .pair {
                    (form::field("Files", "Markdown, text, code, HTML, PDF or DOCX.", html! {
                        input type="file" name="file" multiple;
                    }))
                    (form::field("A whole folder", "With all that is under it.", html! {
                        input type="file" name="file" webkitdirectory;
                    }))
                }
                (form::field("A site", "The pages under this address are read.", html! {
                    input type="url" name="source" placeholder="https://";
                }))
                @if visit.can::<AddSource>() {
                    (form::optional(
                        "A folder on the node",
                        "source",
                        "Its full path, on the machine that the node runs on.",
                    ))
                }
            }
            (form::check("Send nothing to a language model", "no_model", false))
            (form::submit("Build"))
            output.fault role="alert" {}
        }
        .narrow data-busy[!activity.is_empty()] { (jobs(&activity)) }
    };
    Ok(Page::new("Build a bundle", content))
}

async fn build(visit: Visit, request: Request) -> Result<Next> {
    // Before any of it is written to the disk.
    allowed(&visit)?;
    let Sent { name, mut sources, no_model, zip } = Sent::read(request).await?;
    let name = name.trim().parse().map_err(invalid)?;
    let upload = match zip {
        Some(zip) => Some(upload(&visit, zip).await?),
        None if sources.is_empty() => return Err(invalid("choose files, a site or a folder")),
        None => None,
    };
    sources.extend(upload.clone());
    let built =
        visit.call(Build { sources, clones: <_>::default(), name, version: None, no_model }).await;
    if let Some(path) = upload {
        // If this fails, the node deletes it within the hour.
        visit.call(DiscardUpload { path }).await.ok();
    }
    let bundle = built?;
    let said = [format!("Built {}", bundle.pinned_reference())].into_iter().chain(bundle.notes);
    Ok(Next::say(Vec::from_iter(said).join("; ")).at(bundle_link(&bundle.reference)))
}

#[derive(Default)]
struct Sent {
    name: String,
    sources: Vec<PathBuf>,
    no_model: bool,
    /// The files, in the form in which the API takes and checks an upload.
    zip: Option<File>,
}

impl Sent {
    async fn read(request: Request) -> Result<Self> {
        let kind = request.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let boundary = multer::parse_boundary(kind.unwrap_or_default()).map_err(invalid)?;
        let limits = multer::SizeLimit::new()
            .whole_stream(Limits::ARCHIVE.max())
            .per_field(Limits::INTENT.max())
            .for_field("file", Limits::DOCUMENT.max());
        let constraints = multer::Constraints::new().size_limit(limits);
        let mut parts = Multipart::with_constraints(
            request.into_body().into_data_stream(),
            boundary,
            constraints,
        );

        let mut zip = ZipWriter::new(tempfile::tempfile().map_err(unwritable)?);
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let (mut sent, mut has_files) = (Self::default(), false);
        while let Some(mut part) = parts.next_field().await.map_err(invalid)? {
            match (part.name().unwrap_or_default(), part.file_name().unwrap_or_default()) {
                ("name", _) => sent.name = part.text().await.map_err(invalid)?,
                ("no_model", _) => sent.no_model = true,
                ("source", _) => {
                    let text = part.text().await.map_err(invalid)?;
                    sent.sources
                        .extend(Some(text.trim()).filter(|it| !it.is_empty()).map(PathBuf::from));
                }
                ("file", path) if !path.is_empty() => {
                    has_files = true;
                    zip.start_file(format!("documents/{path}"), stored).map_err(invalid)?;
                    while let Some(bytes) = part.chunk().await.map_err(invalid)? {
                        block_in_place(|| zip.write_all(&bytes)).map_err(unwritable)?;
                    }
                }
                _ => {}
            }
        }
        sent.zip = has_files.then(|| zip.finish()).transpose().map_err(unwritable)?;
        Ok(sent)
    }
}

async fn upload(visit: &Visit, mut zip: File) -> Result<PathBuf> {
    zip.rewind().map_err(unwritable)?;
    let body = Body::from_stream(ReaderStream::new(tokio::fs::File::from_std(zip)));
    let reply = visit.pass(http::Request::post(UPLOADS), body).await.into_body();
    let reply = axum::body::to_bytes(reply, usize::MAX).await.map_err(unwritable)?;
    let Envelope::<Uploaded> { data, error, .. } =
        serde_json::from_slice(&reply).map_err(unwritable)?;
    data.map(|it| it.path).ok_or_else(|| invalid(error.unwrap_or_default()))
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Kind::Internal.error(format!("the upload can't be stored: {cause}"))
}
