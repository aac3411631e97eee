//! The audit log.

use std::{io, path::Path, pin::pin};

use api::{
    Kind,
    audit::{AuditEntry, AuditFormat, ExportAudit, ListAudit, Ruling, VerifyAudit},
    tasks::RiskLevel,
};
use futures::TryStreamExt;
use jiff::Timestamp;
use protocol::Digest;

use crate::paths::read_text;
use crate::{Exit, Result, flags, output, session::Session, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// List entries, the newest first
    List {
        /// The most entries to show
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
        /// Only those of this actor, such as owner or token:NAME
        #[arg(long, value_name = "NAME")]
        actor: Option<String>,
        /// Only this event, such as gate.held, or all of one kind, such as gate
        #[arg(long)]
        event: Option<String>,
        /// Only those about this task; the start of its id will do
        #[arg(long, value_name = "ID")]
        task: Option<String>,
        /// Only those that are approved or stop_required
        #[arg(long, value_parser = flags::variant::<Ruling>)]
        decision: Option<Ruling>,
        /// Only those that are low, medium, high or critical
        #[arg(long, value_parser = flags::variant::<RiskLevel>)]
        level: Option<RiskLevel>,
        /// Only those from this date or time on
        #[arg(long, value_name = "TIME", value_parser = flags::time)]
        since: Option<Timestamp>,
        /// Only those before this date or time
        #[arg(long, value_name = "TIME", value_parser = flags::time)]
        until: Option<Timestamp>,
    },
    /// Check every link and signature
    Verify {
        /// A head noted earlier, or an earlier export; it shows that nothing was cut off since
        #[arg(long, value_name = "HASH|FILE")]
        head: Option<String>,
    },
    /// Print the whole log, the oldest entry first
    Export {
        /// jsonl, with one entry a line, or csv
        #[arg(long, default_value = "jsonl", value_parser = flags::variant::<AuditFormat>)]
        format: AuditFormat,
    },
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::List { limit, actor, event, task, decision, level, since, until } => {
                let filters = ListAudit {
                    actor,
                    event,
                    task,
                    decision,
                    level,
                    since,
                    until,
                    limit: None,
                    cursor: None,
                };
                let none = match filters == ListAudit::default() {
                    true => "the audit log is empty",
                    false => "no entry passes these filters",
                };
                out.list(&entries(api, &filters, limit).await?, show::audit, none)
            }
            Self::Verify { head } => {
                let head = head.as_deref().map(read_head).transpose()?;
                out.data(&api.call(VerifyAudit { head }).await?, |log| match log.head {
                    Some(head) => format!(
                        "the audit log holds: {}, head {head}",
                        show::count(log.entries, "entry", "entries")
                    ),
                    None => "the audit log is empty".into(),
                })
            }
            Self::Export { format: AuditFormat::Jsonl } if out.json => {
                let mut all = entries(api, &ListAudit::default(), usize::MAX).await?;
                all.reverse();
                out.data(&all, |_| String::new())
            }
            Self::Export { .. } if out.json => {
                Err(Kind::Invalid.error("--json and --format csv ask for different things"))
            }
            Self::Export { format } => {
                let mut pieces = pin!(api.client.export_audit(ExportAudit { format }).await?);
                while let Some(piece) = pieces.try_next().await?
                    && output::write_bytes(io::stdout(), &piece)?
                {}
                Ok(Exit::Done)
            }
        }
    }
}

async fn entries(api: &Session, filters: &ListAudit, limit: usize) -> Result<Vec<AuditEntry>> {
    let page = |limit, last: Option<&AuditEntry>| ListAudit {
        limit,
        cursor: last.and_then(|it| it.id.parse().ok()),
        ..filters.clone()
    };
    api.list(limit, page).await
}

fn read_head(head: &str) -> Result<Digest> {
    if head.starts_with("sha256:") {
        return head
            .parse()
            .map_err(|bad| Kind::Invalid.error(format!("{head} is not a hash: {bad}")));
    }
    let export = read_text(Path::new(head))?;
    let last =
        serde_json::from_str::<AuditEntry>(export.trim_end().lines().last().unwrap_or_default());
    last.map(|entry| entry.hash)
        .map_err(|_| Kind::Invalid.error(format!("{head} does not end with an audit entry")))
}
