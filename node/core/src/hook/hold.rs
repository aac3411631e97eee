//! A hold of the hook: its entry in the audit log, and its reason in words.

use api::{
    hook::RecordHold,
    tasks::{GateStatus, Verdict},
};
use gate::{Assessment, Finding, Reason};
use install::{Action, Hook};
use secrets::Scanner;

use crate::{Actor, Error, Node, Result, audit::Note};

/// The most findings that a reason spells out.
const SHOWN: usize = 5;

impl Node {
    /// Audits a hold under its agent's name. Nothing waits here: the agent asks its own user.
    pub async fn record_hold(
        &self,
        _: &Actor,
        RecordHold { agent, action, findings }: RecordHold,
    ) -> Result<Verdict> {
        self.learn_secrets();
        let agent = agent.map_or("unknown-agent".into(), |agent| agent.to_string());
        let assessment = findings.into_iter().collect();
        let note = Note {
            assessment: Some(&assessment),
            stopped: Some("the agent's user decides".into()),
            ..Note::new(&agent, "hook.held", action)
        };
        self.ledger.note(note)?;
        Ok(Verdict::new(GateStatus::Blocked, &self.redacted(&assessment)))
    }
}

/// The hold on a call that could not be judged.
pub(super) fn unjudged(agent: Option<Hook>, actions: &[Action], cause: &Error) -> RecordHold {
    let why = format!("the gate can't judge this call: {}", cause.in_full());
    let action = format!("{why}\n{}", lines(actions)).trim_end().into();
    let finding = Finding { reason: Reason::OpaqueCommand, text: String::new(), why };
    RecordHold { agent, action, findings: vec![finding] }
}

pub(super) fn lines<'a>(actions: impl IntoIterator<Item = &'a Action>) -> String {
    actions.into_iter().map(Action::to_string).collect::<Vec<_>>().join("\n")
}

/// What the agent shows its user or its model.
pub(super) fn reason(findings: Vec<Finding>) -> String {
    let all: Assessment = findings.into_iter().collect();
    let head =
        format!("Held by the BundleFabric gate: score {}, {}.", all.score(), all.risk_level());
    let shown =
        all.findings().iter().take(SHOWN).map(|Finding { reason, text, why }| match &**text {
            "" => format!("{reason}: {why}"),
            text => format!("{reason} `{text}`: {why}"),
        });
    let more = all.findings().get(SHOWN..).filter(|more| !more.is_empty());
    let lines = [head].into_iter().chain(shown);
    let lines = lines.chain(more.map(|more| format!("and {} more", more.len())));
    lines.map(|line| line.replace(char::is_control, " ")).collect::<Vec<_>>().join("\n")
}

/// The same when the node did not answer, so that secrets are known only by their shape.
pub(super) fn unaudited_reason(findings: Vec<Finding>, cause: &Error) -> String {
    let reason = format!("{}\nThis hold is not in the audit log: {cause}.", reason(findings));
    Scanner::new(Vec::new()).redact(&reason).into_owned()
}
