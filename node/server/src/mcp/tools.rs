//! The five tools: their arguments, and their results as plain text.

use std::{num::NonZeroUsize, sync::Arc};

use api::{
    Error, Kind,
    bundles::State,
    resolve::{Decision, Passage},
    tasks::{Check, GateStatus},
};
use rmcp::{
    handler::server::common::schema_for_input,
    model::{JsonObject, Tool, ToolAnnotations},
    schemars::{self, JsonSchema},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{
    Caller,
    ask::Ask,
    bundles, person,
    text::{PAGE, clip, page},
};

/// The most bytes of a passage.
const PASSAGE: usize = 1_500;
/// The most bytes of a heading, a reason or a finding.
const REMARK: usize = 200;

pub(super) fn list() -> Vec<Tool> {
    let reads = || ToolAnnotations::new().read_only(true).open_world(false);
    let acts = ToolAnnotations::new().read_only(false).destructive(false).open_world(true);
    vec![
        tool::<Resolve>("resolve", "Find the bundle that covers an intent. Nothing runs.", reads()),
        tool::<Search>("search", "Search the passages of installed bundles.", reads()),
        tool::<Read>("read", "Read a file of a bundle; with no path, list its files.", reads()),
        tool::<Ask>(
            "ask",
            "Answer an intent from a bundle, with citations, or run its workflow in a sandbox.",
            acts,
        ),
        tool::<GateCheck>(
            "gate_check",
            "Judge the risk of a shell command, or an answer against its evidence. Nothing runs.",
            reads(),
        ),
    ]
}

fn tool<Arguments: JsonSchema + 'static>(
    name: &'static str,
    description: &'static str,
    annotations: ToolAnnotations,
) -> Tool {
    let schema = schema_for_input::<Arguments>().expect("arguments are a struct");
    let mut schema = Arc::unwrap_or_clone(schema);
    // Some model providers refuse a list of types, such as `["string", "null"]`, or a Rust format.
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flatten().filter_map(|(_, it)| it.as_object_mut()) {
        property.remove("format");
        if let Some(main) = property.get("type").and_then(|types| types.get(0)).cloned() {
            property.insert("type".into(), main);
        }
    }
    Tool::new(name, description, schema).with_annotations(annotations)
}

/// A call of one of the tools in [`list`].
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ToolCall {
    Resolve(Resolve),
    Search(Search),
    Read(Read),
    Ask(Ask),
    GateCheck(GateCheck),
}

impl ToolCall {
    pub(super) fn parse(name: &str, arguments: JsonObject) -> Result<Self, Error> {
        serde_json::from_value(json!({ name: arguments })).map_err(crate::call::invalid)
    }

    pub(super) async fn run(
        self,
        caller: &Caller,
        cancelled: &CancellationToken,
    ) -> Result<String, Error> {
        match self {
            Self::Resolve(tool) => tool.run(caller).await,
            Self::Search(tool) => tool.run(caller).await,
            Self::Read(tool) => tool.run(caller).await,
            Self::Ask(tool) => tool.run(caller, cancelled).await,
            Self::GateCheck(tool) => tool.run(caller).await,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Resolve {
    /// What you want to know or do.
    intent: String,
}

impl Resolve {
    const CANDIDATES: usize = 5;

    async fn run(self, caller: &Caller) -> Result<String, Error> {
        let resolution = caller.resolve(self.intent).await?;
        let chosen = resolution.chosen.first().map_or("", String::as_str);
        let mut lines = vec![match resolution.decision {
            Decision::Use => format!("{chosen} is installed and covers that."),
            Decision::Fetch => {
                format!(
                    "{chosen} covers that, and is not fetched: {}",
                    person::consent(caller, chosen)
                )
            }
            Decision::Fuse => {
                format!("{chosen} each cover a part of that; `ask` uses them together.")
            }
            Decision::Build => format!("The owner's documents cover that; `ask` builds {chosen}."),
            Decision::None => "Nothing covers that.".into(),
        }];
        lines.extend(resolution.candidates.iter().take(Self::CANDIDATES).map(|it| {
            let state = if it.state == State::Installed { "installed" } else { "not installed" };
            let why = clip(&it.why, REMARK);
            format!("- {} ({state}, match {:.2}): {why}", it.reference, it.relevance)
        }));
        lines.extend(resolution.notes.iter().map(|note| format!("note: {note}")));
        Ok(clip(&lines.join("\n"), PAGE).into())
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    /// Plain words.
    query: String,
    /// Search only this bundle.
    bundle: Option<String>,
    /// The most passages; by default 5.
    #[schemars(range(max = Search::MOST))]
    limit: Option<NonZeroUsize>,
}

impl Search {
    const MOST: usize = 10;

    async fn run(self, caller: &Caller) -> Result<String, Error> {
        let limit = self.limit.map_or(5, NonZeroUsize::get);
        if limit > Self::MOST {
            return Err(Kind::Invalid.error(format!("`limit` is at most {}", Self::MOST)));
        }
        let passages = caller.search(self.query, self.bundle, limit).await?;
        if passages.is_empty() {
            return Ok("No passage has any of those words.".into());
        }
        let show = |it: &Passage| {
            let place = format!("{} {} {}", it.bundle, it.place(), clip(&it.heading, REMARK));
            format!("[{}]\n{}", place.trim_end(), clip(it.text.trim_end(), PASSAGE))
        };
        Ok(passages.iter().map(show).collect::<Vec<_>>().join("\n\n"))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    /// The bundle, as ID or PUBLISHER/ID.
    bundle: String,
    /// A path from the bundle's list or from a search result.
    path: Option<String>,
    /// The first line, counted from 1.
    from_line: Option<NonZeroUsize>,
    /// The last line.
    to_line: Option<NonZeroUsize>,
}

impl Read {
    async fn run(self, caller: &Caller) -> Result<String, Error> {
        let first = self.from_line.map_or(1, NonZeroUsize::get);
        let last = self.to_line.map_or(usize::MAX, NonZeroUsize::get);
        let text = match self.path.filter(|path| !path.is_empty()) {
            Some(path) => caller.read(self.bundle, path).await?.text,
            None => bundles::overview(caller, self.bundle).await?,
        };
        page(&text, first..=last)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GateCheck {
    /// A shell command. Give this or `answer`.
    command: Option<String>,
    /// An answer, which cites its evidence as [1], [2] and so on.
    answer: Option<String>,
    /// The texts that support `answer`.
    #[serde(default)]
    evidence: Vec<String>,
    /// What your commands printed, in order. "The tests pass" needs one.
    #[serde(default)]
    receipts: Vec<String>,
}

impl GateCheck {
    async fn run(self, caller: &Caller) -> Result<String, Error> {
        let Self { command, answer, evidence, receipts } = self;
        let verdict = caller.check(Check { command, answer, evidence, receipts }).await?;
        let status = if verdict.status == GateStatus::Open { "passes" } else { "blocked" };
        let mut text = format!("{status}: score {}, {}", verdict.stop_score, verdict.risk_level);
        text.extend(verdict.findings.iter().map(|it| {
            format!("\n- {} `{}`: {}", it.reason, clip(&it.text, REMARK), clip(&it.why, REMARK))
        }));
        Ok(clip(&text, PAGE).into())
    }
}
