//! Splitting a complex intent into steps.

use serde::Deserialize;

use super::{json_in, prompt::Opening};
use crate::{
    Entry, News, Workflow,
    run::Running,
    stop::Stop,
    workflow::{Prompt, Step, Work},
};

/// No workflow can have a step of this name.
const STEP: &str = ":plan";
const MOST_STEPS: usize = 6;

const PLANNER: &str = r#"Split the user's request into the few steps that it takes, at most 6. Do not answer it.
Each step goes to an assistant that can search the documents. Steps run side by side, unless one needs what another finds.
Their results are put together afterwards, so that is no step. If the request is one thing, give no steps.
Reply with JSON alone, like this:
{"steps": [{"id": "a", "prompt": "…"}, {"id": "b", "needs": ["a"], "prompt": "…"}]}"#;

#[derive(Deserialize)]
struct Plan {
    steps: Vec<Planned>,
}

#[derive(Deserialize)]
struct Planned {
    id: Name,
    #[serde(default)]
    needs: Vec<Name>,
    prompt: String,
}

/// Some models number their steps.
type Name = serde_json::Value;

impl Running<'_> {
    /// A workflow for this intent, if it is complex and the bundle's own is a single prompt.
    pub(crate) async fn plan(&self) -> Result<Option<Workflow>, Stop> {
        let brief = self.run.brief.as_ref().filter(|brief| brief.is_complex);
        let (Some(brief), [last @ Step { work: Work::Prompt(prompt), .. }]) =
            (brief, &self.run.workflow.steps[..])
        else {
            return Ok(None);
        };
        let (step, intent) = (STEP.to_owned(), self.log.redact(self.run.intent));
        if self.log.journal().asked(STEP).is_none() {
            self.log.record(Entry::Asked { step: step.clone(), text: intent.clone() })?;
        }
        let (system, history, tools) = (PLANNER.into(), self.history()?, Vec::new());
        let opening = Opening { step, system, history, intent, tools, is_the_answer: false };
        let plan = json_in::<Plan>(&self.turn(brief, &opening, &[], 0).await?.text);
        Ok(plan.and_then(|plan| plan.leading_to(last, prompt)).unwrap_or_else(|cause| {
            self.run.host.tell(News::Trouble(format!(
                "the model gave no plan, so it answers in one step: {cause}"
            )));
            None
        }))
    }
}

impl Plan {
    /// Its steps, and then `last`, which needs them all. They have no tool that this lacks.
    fn leading_to(self, last: &Step, of_last: &Prompt) -> Result<Option<Workflow>, String> {
        match self.steps.len() {
            0 | 1 => return Ok(None),
            count if count > MOST_STEPS => return Err(format!("it has {count} steps")),
            _ => {}
        }
        // The ids become names of files, so the model's own are not used.
        let id = |name: &Name| {
            let text = |name: &Name| name.to_string().replace('"', "");
            let at = self.steps.iter().position(|it| text(&it.id) == text(name));
            at.map(|at| format!("part-{}", at + 1)).ok_or(format!("it has no step {name}"))
        };
        let step = |Planned { id: name, needs, prompt }: &Planned| {
            let text = format!("Do only this part of it: {prompt}");
            let prompt = Prompt { text, query: Some(prompt.clone()), tools: of_last.tools.clone() };
            let needs = needs.iter().map(id).collect::<Result<_, _>>()?;
            Ok(Step { id: id(name)?, needs, work: Work::Prompt(prompt) })
        };
        let mut steps = self.steps.iter().map(step).collect::<Result<Vec<_>, String>>()?;
        steps.push(Step { needs: steps.iter().map(|it| it.id.clone()).collect(), ..last.clone() });
        Workflow::of("planned", steps).map(Some)
    }
}
