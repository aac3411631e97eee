//! Bundles as resources and as prompts.

use api::{
    Error, Kind,
    bundles::{Bundle, Shown, State},
};
use rmcp::model::{JsonObject, Prompt, PromptArgument, Resource, ResourceTemplate};
use serde::{Deserialize, Serialize};

use super::{
    Caller, person,
    text::{clip, page},
};
use crate::call::invalid;

/// What stands before an [`Address`] in a resource's URI.
const URI: &str = "bundlefabric://bundle?";
/// The most bundles in a page of a list.
const LISTED: usize = 100;
/// The most bytes of a bundle's description.
const DESCRIPTION: usize = 1_024;

/// A bundle, or a file of it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Address {
    #[serde(rename = "ref")]
    reference: String,
    path: Option<String>,
}

/// A page of the installed bundles, and the cursor of the next.
pub(super) async fn installed(
    caller: &Caller,
    cursor: Option<String>,
) -> Result<(Vec<Bundle>, Option<String>), Error> {
    let bundles = caller.installed(LISTED, cursor).await?;
    let next = bundles.get(LISTED - 1).map(|last| last.reference.clone());
    Ok((bundles, next))
}

pub(super) fn resource(Bundle { reference, description, .. }: Bundle) -> Resource {
    let address = Address { reference, path: None };
    let query = serde_urlencoded::to_string(&address).expect("an address is made of strings");
    Resource::new(format!("{URI}{query}"), address.reference)
        .with_description(clip(&description, DESCRIPTION))
        .with_mime_type("text/plain")
}

pub(super) fn file_template() -> ResourceTemplate {
    ResourceTemplate::new(format!("{URI}ref={{ref}}&path={{path}}"), "file")
        .with_description("A text file of an installed bundle.")
}

/// The text of the resource at `uri`.
pub(super) async fn read(caller: &Caller, uri: &str) -> Result<String, Error> {
    let foreign = || Kind::NotFound.error(format!("a resource's URI starts with {URI}"));
    let query = uri.strip_prefix(URI).ok_or_else(foreign)?;
    let Address { reference, path } = serde_urlencoded::from_str(query).map_err(invalid)?;
    match path {
        Some(path) => Ok(caller.read(reference, path).await?.text),
        None => page(&overview(caller, reference).await?, 1..=usize::MAX),
    }
}

/// What a bundle is for, and its files, one a line.
pub(super) async fn overview(caller: &Caller, reference: String) -> Result<String, Error> {
    let Shown { bundle, prompt, workflows, contents, .. } = readable(caller, reference).await?;
    let about = clip(bundle.description.trim(), DESCRIPTION);
    let mut lines = vec![format!("{} {}: {about}", bundle.reference, bundle.version)];
    lines.extend(prompt.map(|path| format!("instructions: {path}")));
    lines.extend(workflows.iter().map(|name| format!("workflow: {name}")));
    lines.push("files:".into());
    lines.extend(contents.iter().map(|file| format!("{} ({} bytes)", file.path, file.size)));
    Ok(lines.join("\n"))
}

pub(super) fn prompt(Bundle { reference, description, .. }: Bundle) -> Prompt {
    let task = PromptArgument::new("task").with_description("What to do.").with_required(false);
    Prompt::new(reference, Some(clip(&description, DESCRIPTION)), Some(vec![task]))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PromptArguments {
    #[serde(default)]
    task: String,
}

/// The text of the prompt of the bundle `name`.
pub(super) async fn instructions(
    caller: &Caller,
    name: String,
    arguments: JsonObject,
) -> Result<String, Error> {
    let PromptArguments { task } = serde_json::from_value(arguments.into()).map_err(invalid)?;
    let Shown { bundle, prompt, .. } = readable(caller, name.clone()).await?;
    let reference = bundle.reference;
    let instructions = match prompt {
        Some(path) => format!(
            "{}\n\nThis is {path} of the bundle {reference}. The `read` tool opens its other files.",
            caller.read(name, path.clone()).await?.text.trim_end()
        ),
        None => format!(
            "Search the bundle {reference} with the `search` tool, and cite the passages you use."
        ),
    };
    Ok(match task.trim() {
        "" => instructions,
        task => format!("{instructions}\n\nTask: {task}"),
    })
}

/// Describes a bundle whose files the node hands out, or else says why it does not.
async fn readable(caller: &Caller, reference: String) -> Result<Shown, Error> {
    let shown = caller.show(reference).await?;
    let release = shown.bundle.pinned_reference();
    match shown.bundle.state {
        State::Revoked => Err(Kind::NotFound.error(format!("{release} is revoked"))),
        State::Announced | State::Mirrored if shown.contents.is_empty() => Err(Kind::NeedsConsent
            .error(format!("{release} is not fetched"))
            .hint(person::consent(caller, &release))),
        _ => Ok(shown),
    }
}
