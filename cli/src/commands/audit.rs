//! The audit log.

use std::path::Path;

use api::{
    Kind,
    audit::{AuditEntry, ListAudit, VerifyAudit},
};
use protocol::Digest;

use crate::paths::read_text;
use crate::{Exit, Result, output, session::Session, show};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List entries, the newest first
    List {
        /// The most entries to show
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Check every link and signature
    Verify {
        /// A head noted earlier, or an earlier export; it shows that nothing was cut off since
        #[arg(long, value_name = "HASH|FILE")]
        head: Option<String>,
    },
    /// Print the whole log, one JSON entry a line, the oldest first
    Export,
}

impl Command {
    pub(crate) async fn run(self, api: &Session) -> Result {
        let out = api.out;
        match self {
            Self::List { limit } => {
                let entries =
                    api.call(ListAudit { limit: Some(limit), ..ListAudit::default() }).await?;
                out.list(&entries, show::audit, "the audit log is empty")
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
            Self::Export => {
                let mut entries =
                    api.call(ListAudit { limit: Some(usize::MAX), ..ListAudit::default() }).await?;
                entries.reverse();
                if out.json {
                    return out.data(&entries, |_| String::new());
                }
                let lines: String =
                    entries.iter().map(|entry| format!("{}\n", serde_json::json!(entry))).collect();
                output::write(std::io::stdout(), &lines).map(|()| Exit::Done)
            }
        }
    }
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
