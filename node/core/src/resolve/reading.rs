//! What a model makes of an intent. It is shown, and decides nothing.

use std::time::Duration;

use api::resolve::Resolution;
use serde::Deserialize;

use super::check_intent;
use crate::{Actor, Node, Result};

const PATIENCE: Duration = Duration::from_secs(20);

const ASKED: &str = r#"Judge the user's request, and do not answer it. How complex is the work, and how experienced does its writer sound?
Reply with JSON alone: {"complexity": "low" or "medium" or "high", "user_level": "beginner" or "intermediate" or "expert"}"#;

#[derive(Deserialize)]
struct Judgement {
    complexity: String,
    user_level: String,
}

/// Nothing with no model, and otherwise its judgement or why it gave none.
pub(super) struct Reading(Option<Result<Judgement, String>>);

impl Node {
    pub(super) async fn read_intent(&self, actor: &Actor, intent: &str) -> Result<Reading> {
        check_intent(intent)?;
        // Only a task counts against a demo user's limit, so nothing else of theirs asks a model.
        if actor.is_demo() {
            return Ok(Reading(None));
        }
        let told = |cause| if actor.is_guest() { "an admin can see why".into() } else { cause };
        Ok(Reading(self.consult(ASKED, intent, PATIENCE).await?.map(|it| it.map_err(told))))
    }
}

impl Reading {
    pub(super) fn added_to(self, mut resolution: Resolution) -> Resolution {
        let one_of = |words: [&str; 3], said: String| {
            Some(said.to_lowercase()).filter(|it| words.contains(&it.as_str()))
        };
        match self.0 {
            Some(Ok(Judgement { complexity, user_level })) => {
                resolution.intent.complexity = one_of(["low", "medium", "high"], complexity);
                resolution.intent.user_level =
                    one_of(["beginner", "intermediate", "expert"], user_level);
            }
            Some(Err(cause)) => {
                resolution.notes.push(format!("the model did not judge the intent: {cause}"))
            }
            None => {}
        }
        resolution
    }
}
