//! One turn of a model: within the budget, shown as it comes, and then on record.

use std::sync::atomic::Ordering;

use models::chat::{Message, Piece, Request, Turn};

use super::{Brief, prompt::Opening};
use crate::{Answer, Entry, News, run::Running, stop::Stop};

impl Running<'_> {
    /// The turn after `number` others of that step, from the journal or else from the model.
    pub(super) async fn turn(
        &self,
        Brief { preference, budget, .. }: &Brief,
        Opening { step, system, history, intent, tools, is_the_answer }: &Opening,
        turns: &[Message],
        number: usize,
    ) -> Result<Turn, Stop> {
        let (known, tokens) = {
            let journal = self.log.journal();
            let known = journal.turns().filter(|(of, _)| of == step).nth(number);
            (known.map(|(_, turn)| turn.clone()), journal.tokens())
        };
        if let Some(turn) = known {
            return Ok(turn);
        }
        self.go_on()?;
        let left = budget
            .allow(self.turns.fetch_add(1, Ordering::Relaxed), tokens)
            .map_err(Stop::Spent)?;
        let request =
            Request { system, history, intent, turns, tools, preference, max_output: Some(left) };
        let mut draft = Draft::default();
        let mut show = |piece: Piece<'_>| {
            if *is_the_answer {
                draft.add(piece, self);
            }
        };
        let mut turn = self.run.host.reply(request, &mut show).await?;

        turn.text = self.log.redact(&turn.text);
        for call in &mut turn.calls {
            call.arguments = self.log.redact(&call.arguments);
        }
        self.log.record(Entry::Turn { step: step.clone(), turn: turn.clone() })?;
        if turn.cut_short {
            budget.allow(0, tokens + turn.usage.input + turn.usage.output).map_err(Stop::Spent)?;
        }
        Ok(turn)
    }
}

/// A reply as it comes in.
#[derive(Default)]
struct Draft {
    text: String,
    /// The gate has stopped it, and only a reviewer sees more.
    is_stopped: bool,
}

impl Draft {
    /// Shows each paragraph once it is whole, if the gate passes all of the text up to there.
    fn add(&mut self, piece: Piece<'_>, running: &Running) {
        let Piece::Text(more) = piece else { return *self = Self::default() };
        let seen = self.text.floor_char_boundary(self.text.len().saturating_sub(1));
        self.text += more;
        let Some(end) = self.text[seen..].rfind("\n\n").filter(|_| !self.is_stopped) else {
            return;
        };
        let text = running.log.redact(&self.text[..seen + end]);
        let (answer, assessment) = Answer::written(&text, false, &running.log.journal());
        self.is_stopped = running.run.threshold().stops(&assessment);
        if !self.is_stopped {
            let is_flawless = assessment.findings().is_empty();
            running.run.host.tell(News::Said { text: answer.text, is_flawless });
        }
    }
}
