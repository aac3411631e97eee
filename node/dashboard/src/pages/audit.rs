//! The audit log: filter, verify, export.

use api::{
    Kind,
    audit::{AuditEntry, AuditHead, ExportAudit, ListAudit, Ruling, VerifyAudit},
    tasks::RiskLevel,
};
use axum::{Router, extract::RawQuery, routing::get};
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use crate::{
    handler::{Next, call, page},
    view::{
        Icon, Page, Section, Tone, badge, copyable, empty, exact, fact,
        form::{self, Weight},
        grouped, heading, moment, notice, older, score, task_link, word,
    },
    visit::{Result, Site, Visit},
};

const PAGE: usize = 40;
const LEVELS: [RiskLevel; 4] =
    [RiskLevel::Low, RiskLevel::Medium, RiskLevel::High, RiskLevel::Critical];

pub(super) fn routes() -> Router<Site> {
    let export = async |visit: Visit, RawQuery(query): RawQuery| {
        visit.stream(&format!("{}?{}", ExportAudit::PATH, query.unwrap_or_default())).await
    };
    Router::new()
        .route("/audit", page(Section::Audit, show))
        .route("/audit/export", get(export))
        .route("/do/verify", call::<VerifyAudit>(verified))
}

fn verified(AuditHead { entries, head }: AuditHead) -> Next {
    Next::show(
        "The log is whole",
        html! {
            (notice(Tone::Good, html! {
                "Every link and signature holds, up to entry " (grouped(entries)) "."
            }))
            @if let Some(head) = head {
                p {
                    "Keep this hash somewhere else. With it, a later check also shows that no \
                     end was cut off."
                }
                (copyable("Hash of the last entry", &head.to_string()))
            }
        },
    )
}

/// That of the API, but with whole days of UTC for times.
#[derive(Clone, Serialize, Deserialize)]
struct Filter {
    actor: Option<String>,
    event: Option<String>,
    task: Option<String>,
    decision: Option<Ruling>,
    level: Option<RiskLevel>,
    from: Option<Date>,
    to: Option<Date>,
    cursor: Option<u64>,
}

impl From<Filter> for ListAudit {
    fn from(Filter { actor, event, task, decision, level, from, to, cursor }: Filter) -> Self {
        let start = |day: Date| TimeZone::UTC.to_timestamp(day.into()).ok();
        let since: Option<Timestamp> = from.and_then(start);
        let until = to.and_then(|day| start(day.tomorrow().ok()?));
        Self { actor, event, task, decision, level, since, until, limit: Some(PAGE), cursor }
    }
}

async fn show(visit: Visit, filter: Filter) -> Result<Page> {
    let entries = match visit.call(ListAudit::from(filter.clone())).await {
        // A task's id that is still being typed names none, or several.
        Err(error) if matches!(error.kind(), Kind::NotFound | Kind::Invalid) => Vec::new(),
        entries => entries?,
    };
    let controls = html! {
        a.button href="/audit/export?format=jsonl" download { (Icon::Down) "JSONL" }
        a.button href="/audit/export?format=csv" download { (Icon::Down) "CSV" }
        (form::dialog(Weight::Main, "Verify", "Verify the audit log", "/do/verify", html! {
            (form::optional(
                "A hash that you noted earlier",
                "head",
                "Optional. It must still be in the log.",
            ))
            (form::submit("Check every entry"))
        }))
    };
    let content = html! {
        (heading(
            "Audit log",
            "Every verdict, consent and change, signed and linked to the one before.",
            controls,
        ))
        form.filters role="search" {
            (form::search("event", "Event, such as gate.held", filter.event.as_deref()))
            input name="actor" value=[&filter.actor] placeholder="Who" aria-label="Who" size="8";
            input name="task" value=[&filter.task] placeholder="Task id" aria-label="Task id"
                size="8";
            (form::choice(
                "decision",
                "Any decision",
                &[Ruling::Approved, Ruling::StopRequired],
                filter.decision,
            ))
            (form::choice("level", "Any level", &LEVELS, filter.level))
            @for (label, name, day) in [("From", "from", filter.from), ("To", "to", filter.to)] {
                label.day title="A whole day, by UTC" {
                    span { (label) } input type="date" name=(name) value=[day] max=(Date::MAX);
                }
            }
        }
        @if let Some(last) = entries.last() {
            #entries.card.flush { @for it in &entries { (entry(it)) } }
            @if entries.len() == PAGE {
                (older(&Filter { cursor: last.id.parse().ok(), ..filter.clone() }))
            }
        } @else {
            (empty(
                Icon::Scroll,
                "No entries here",
                "Widen the filters. An event is a full name, or a kind such as gate, task or \
                 bundle. Who is owner, user:NAME or token:NAME.",
            ))
        }
    };
    Ok(Page::new("Audit log", content))
}

fn entry(it: &AuditEntry) -> Markup {
    let list = |name, json: &str| {
        let items: Vec<serde_json::Value> = serde_json::from_str(json).unwrap_or_default();
        let text =
            |item: &serde_json::Value| item.as_str().map_or_else(|| item.to_string(), String::from);
        html! {
            @if !items.is_empty() {
                (fact(name, html! { @for item in &items { div { (exact(&text(item))) } } }))
            }
        }
    };
    html! {
        details.line.entry id={ "entry-" (it.id) } {
            summary {
                span.muted { (moment(it.created_at)) }
                span {
                    (badge(if it.decision == Ruling::Approved {
                        Tone::Plain
                    } else { Tone::Bad }, &it.event))
                }
                span.who { (it.actor) }
                span.detail { (exact(&it.detail[..it.detail.floor_char_boundary(200)])) }
                span { @if it.stop_score > 0 { (score(it.stop_score)) } }
            }
            dl.facts {
                (fact("Entry", &it.id))
                @if !it.detail.is_empty() {
                    (fact("Detail", html! { pre.exact { (exact(&it.detail)) } }))
                }
                @if let Some(id) = &it.task_id {
                    (fact("Task", html! { a href=(task_link(id)) { (id) } }))
                }
                (fact("Status", word(&it.final_status)))
                (list("Checked", &it.verified_artefacts))
                (list("Found", &it.missing_invalid_parts))
                (fact("Next action", &it.required_next_action))
                (fact("Hash", html! { code.digest { (it.hash) } }))
            }
        }
    }
}
