//! The audit log as a file.

use api::{
    Kind,
    access::Rank,
    audit::{AuditEntry, AuditFormat, ExportAudit},
};
use bytes::Bytes;
use futures::{Stream, stream};
use serde_json::Value;

use super::AUDIT;
use crate::{Actor, Error, Node, Result};

/// The entries that are in memory at once.
const BATCH: u64 = 256;

const COLUMNS: [&str; 16] = [
    "id",
    "created_at",
    "actor",
    "event",
    "detail",
    "task_id",
    "decision",
    "final_status",
    "risk_level",
    "stop_score",
    "verified_artefacts",
    "missing_invalid_parts",
    "required_next_action",
    "previous",
    "hash",
    "signature",
];

impl Node {
    /// Writes out the log as it stands, the oldest entry first, piece by piece as it is read.
    pub fn export_audit(
        &self,
        actor: &Actor,
        ExportAudit { format }: ExportAudit,
    ) -> Result<impl Stream<Item = Result<Bytes>> + use<>> {
        actor.may(Rank::Admin)?;
        let (ledger, last) = (self.ledger.clone(), AUDIT.last(&self.ledger.read()?)?);
        Ok(stream::iter((0..=last / BATCH).map(move |batch| {
            let numbers = Vec::from_iter(batch * BATCH..(last + 1).min((batch + 1) * BATCH));
            let entries = AUDIT.each(&ledger.read()?, &numbers)?;
            let written = match format {
                AuditFormat::Jsonl => json_lines(&entries),
                AuditFormat::Csv => csv_rows(&entries, batch == 0),
            };
            written.map(Bytes::from).map_err(|cause| Error::new(Kind::Internal, cause))
        })))
    }
}

fn json_lines(entries: &[AuditEntry]) -> std::io::Result<Vec<u8>> {
    let mut lines = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut lines, entry)?;
        lines.push(b'\n');
    }
    Ok(lines)
}

fn csv_rows(entries: &[AuditEntry], with_header: bool) -> std::io::Result<Vec<u8>> {
    let mut rows =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    if with_header {
        rows.write_record(COLUMNS)?;
    }
    for entry in entries {
        let fields = serde_json::to_value(entry)?;
        rows.write_record(COLUMNS.map(|column| cell(&fields[column])))?;
    }
    rows.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// Text that neither a spreadsheet nor a terminal acts on.
fn cell(field: &Value) -> String {
    let text = match field {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        number => number.to_string(),
    };
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}");
    if is_formula { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_formula_stays_text() {
        for formula in ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " \n=1", "＝1"] {
            assert_eq!(cell(&formula.into()), format!("'{formula}"));
        }
        assert_eq!(cell(&"a = b\x1b[2J".into()), "a = b\u{fffd}[2J");
        assert_eq!([cell(&70.into()), cell(&Value::Null)], ["70", ""]);
    }
}
