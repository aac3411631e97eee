//! The one way that a tool is called: permission, gate, sandbox, receipt.

use gate::{Assessment, Context, Finding, Reason};
use protocol::Limits;
use serde_json::Value;

use crate::{
    Entry, Held, News, Receipt, Subject,
    journal::Progress,
    run::Running,
    stop::Stop,
    tools::{EXEC, Effect, Offered, Output, head_and_tail},
};

const CUT_OFF: &str = "the node stopped while this ran, so some of it may be done";

impl Running<'_> {
    /// Calls `tool`, if it is among `allowed`, unless the journal says what came of that already.
    /// A call that is refused has a receipt too, as does one that comes with an error for its
    /// `arguments`.
    pub(crate) async fn act(
        &self,
        step: &str,
        tool: &str,
        arguments: Result<&Value, String>,
        allowed: &[&Offered<'_>],
    ) -> Result<Receipt, Stop> {
        let progress = self.log.journal().progress(step);
        if let Progress::Done(receipt) = progress {
            return Ok(receipt);
        }
        self.go_on()?;
        let planned = permit(tool, allowed).and_then(|offered| {
            let arguments = arguments?;
            Ok((offered.tool.effect(arguments)?, offered, arguments))
        });
        let output = match (planned, progress) {
            (Ok((effect, offered, arguments)), progress) => {
                let command = match &effect {
                    Effect::Runs(command) if tool == EXEC => command.clone(),
                    _ => format!("{tool} {arguments}"),
                };
                self.clear(step, command, &effect, &progress)?;
                offered.tool.output(arguments).await
            }
            (Err(refusal), Progress::CutOff) => Err(format!("{CUT_OFF}; and now: {refusal}")),
            (Err(refusal), _) => Err(refusal),
        };
        let receipt = self.receipt(step, tool, output);
        self.log.record(Entry::Receipt(receipt.clone()))?;
        Ok(receipt)
    }

    /// Puts an action before the gate. It is held, or it is on record as started.
    fn clear(
        &self,
        step: &str,
        command: String,
        effect: &Effect,
        progress: &Progress,
    ) -> Result<(), Stop> {
        let mut assessment = self.judge(effect);
        let is_held = match progress {
            Progress::Approved => false,
            Progress::CutOff if !effect.can_be_repeated() => {
                let cut_off = Finding {
                    reason: Reason::ImplementationGap,
                    text: command.lines().next().unwrap_or_default().into(),
                    why: format!("{CUT_OFF}; approving runs all of it again"),
                };
                assessment = assessment.findings().iter().cloned().chain([cut_off]).collect();
                true
            }
            _ => self.run.threshold().stops(&assessment),
        };
        let step = step.into();
        if is_held {
            return Err(Stop::Held(Held {
                subject: Subject::Action { step, command },
                assessment,
            }));
        }
        let reads_outside = match effect {
            Effect::Runs(_) => !self.run.permissions.hosts.is_empty(),
            Effect::ReadsOutside | Effect::Fetches(_) | Effect::Sends(_) | Effect::Destroys(_) => {
                true
            }
            Effect::Looks | Effect::Reads(_) | Effect::Writes { .. } => false,
        };
        let doing = News::Doing(self.log.redact(&command));
        self.log.record(Entry::Started { step, command, assessment, reads_outside })?;
        self.run.host.tell(doing);
        Ok(())
    }

    fn judge(&self, effect: &Effect) -> Assessment {
        let read_outside =
            self.run.policy.distrusts_intent() || self.log.journal().has_read_outside();
        let Some(workspace) = &self.run.workspace else { return Assessment::default() };
        let context =
            Context { read_outside, policy: self.run.policy, ..workspace.context(self.run.intent) };
        match effect {
            Effect::Looks | Effect::ReadsOutside => Assessment::default(),
            Effect::Runs(command) => gate::check_command(command, &context),
            Effect::Reads(path) => gate::check_read(path, &context),
            Effect::Writes { path, replaces } => gate::check_write(path, *replaces, &context),
            Effect::Fetches(url) => gate::check_fetch(url, &context),
            Effect::Sends(what) => gate::check_sending(what, read_outside || workspace.foreign),
            Effect::Destroys(what) => gate::check_destroying(what),
        }
    }

    fn receipt(&self, step: &str, tool: &str, output: Result<Output, String>) -> Receipt {
        let Output { exit, stdout, stderr, truncated } = output.unwrap_or_else(Output::failure);
        // Redacted first, since a cut could leave half a secret.
        let [stdout, stderr] = [stdout, stderr].map(|text| self.log.redact(&text));
        let most = Limits::TOOL_OUTPUT.max() as usize;
        let truncated = truncated || stdout.len() > most;
        let [stdout, stderr] = [stdout, stderr].map(|text| head_and_tail(&text, most).into_owned());
        Receipt { step: step.into(), tool: tool.into(), exit, stdout, stderr, truncated }
    }
}

/// Refuses a tool that the bundle did not declare, and so the owner did not consent to.
pub(crate) fn permit<'a, 'b>(
    tool: &str,
    allowed: &[&'a Offered<'b>],
) -> Result<&'a Offered<'b>, String> {
    allowed.iter().copied().find(|it| it.offer.name == tool).ok_or_else(|| {
        let names = Vec::from_iter(allowed.iter().map(|it| it.offer.name.as_str()));
        format!("you have no tool `{tool}`; you have {}", names.join(", "))
    })
}
