//! `agents/workflows.yaml`: named sets of steps.

use std::{collections::BTreeSet, time::Duration};

use protocol::yaml::{self, Words, YamlError};
use serde::Deserialize;

/// The tools that this node can run.
pub const TOOLS: [&str; 1] = [EXEC];

pub(crate) const EXEC: &str = "exec";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// The workflows of a bundle.
#[derive(Debug, Clone, Default)]
pub struct Workflows(pub Vec<Workflow>);

/// Steps that can all run: their ids are distinct, and their needs exist and have no circle.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "RawWorkflow")]
pub struct Workflow {
    pub name: String,
    /// The intents that it is for, in words.
    pub when: String,
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "RawStep")]
pub(crate) struct Step {
    pub id: String,
    pub needs: Vec<String>,
    pub work: Work,
}

#[derive(Debug, Clone)]
pub(crate) enum Work {
    Exec {
        command: String,
        timeout: Duration,
    },
    /// A tool that this node lacks. The bundle is still valid; only running the step fails.
    Other {
        tool: String,
    },
    /// With no model, quoted passages stand in for it.
    Prompt,
}

impl Workflows {
    /// Reads and validates a workflows file.
    pub fn parse(bytes: &[u8]) -> Result<Self, YamlError> {
        #[derive(Deserialize)]
        struct File {
            workflows: Option<Vec<Workflow>>,
        }
        let file: Option<File> = yaml::from_bundle(bytes)?;
        let workflows = file.and_then(|file| file.workflows).unwrap_or_default();
        match repeated(workflows.iter().map(|workflow| &workflow.name)) {
            Some(name) => Err(YamlError::Invalid(format!("two workflows are named `{name}`"))),
            None => Ok(Self(workflows)),
        }
    }

    /// The workflow of that name.
    pub fn named(&self, name: &str) -> Option<&Workflow> {
        self.0.iter().find(|workflow| workflow.name == name)
    }

    /// The names, in the file's order.
    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|workflow| workflow.name.clone()).collect()
    }
}

impl Workflow {
    /// The words that an intent is matched against.
    pub fn purpose(&self) -> String {
        format!("{} {}", self.name, self.when)
    }

    /// Whether a step runs a command, and so needs the bundle on disk.
    pub fn runs_commands(&self) -> bool {
        self.commands().next().is_some()
    }

    /// Whether a command names `$DIR` with no default, and so can't work without that folder.
    pub(crate) fn needs_dir(&self) -> bool {
        let ends_name = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        self.commands().any(|command| {
            command.contains("${DIR}") || command.split("$DIR").skip(1).any(ends_name)
        })
    }

    fn commands(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match &step.work {
            Work::Exec { command, .. } => Some(command.as_str()),
            _ => None,
        })
    }
}

/// Search, then answer.
impl Default for Workflow {
    fn default() -> Self {
        let answer = Step { id: "answer".into(), needs: Vec::new(), work: Work::Prompt };
        Self { name: "default".into(), when: String::new(), steps: vec![answer] }
    }
}

#[derive(Deserialize)]
struct RawWorkflow {
    name: String,
    #[serde(alias = "description")]
    when: Option<String>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct RawStep {
    id: String,
    #[serde(default)]
    needs: Words,
    tool: Option<String>,
    with: Option<Arguments>,
    prompt: Option<String>,
}

#[derive(Deserialize)]
struct Arguments {
    command: Option<String>,
    timeout_seconds: Option<u32>,
}

impl TryFrom<RawStep> for Step {
    type Error = String;

    fn try_from(RawStep { id, needs, tool, with, prompt }: RawStep) -> Result<Self, String> {
        // The id names a file under `$STEPS`.
        if id.is_empty()
            || id.len() > 64
            || !id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        {
            return Err(format!("{id:?} can't be a step's id: use letters, digits, `-` and `_`"));
        }
        let work = match (tool, prompt, with) {
            (None, Some(_), _) => Work::Prompt,
            (Some(tool), None, _) if tool != EXEC => Work::Other { tool },
            (Some(_), None, Some(Arguments { command: Some(command), timeout_seconds })) => {
                let timeout = timeout_seconds.map(|seconds| Duration::from_secs(seconds.into()));
                Work::Exec { command, timeout: timeout.unwrap_or(DEFAULT_TIMEOUT) }
            }
            (Some(_), None, _) => return Err(format!("step `{id}` needs `with: {{command: …}}`")),
            _ => return Err(format!("step `{id}` needs either a `tool` or a `prompt`")),
        };
        Ok(Self { id, needs: needs.0, work })
    }
}

impl TryFrom<RawWorkflow> for Workflow {
    type Error = String;

    fn try_from(RawWorkflow { name, when, steps }: RawWorkflow) -> Result<Self, String> {
        if steps.is_empty() {
            return Err(format!("workflow `{name}` has no steps"));
        }
        if let Some(id) = repeated(steps.iter().map(|step| &step.id)) {
            return Err(format!("workflow `{name}` has two steps named `{id}`"));
        }
        let mut reached = BTreeSet::new();
        let ready = |step: &Step, reached: &BTreeSet<&String>| {
            !reached.contains(&step.id) && step.needs.iter().all(|need| reached.contains(need))
        };
        while let Some(step) = steps.iter().find(|step| ready(step, &reached)) {
            reached.insert(&step.id);
        }
        if let Some(Step { id, needs, .. }) = steps.iter().find(|step| !reached.contains(&step.id))
        {
            return Err(
                match needs.iter().find(|need| steps.iter().all(|step| step.id != **need)) {
                    Some(need) => {
                        format!("step `{id}` needs `{need}`, which workflow `{name}` lacks")
                    }
                    None => {
                        format!("step `{id}` of workflow `{name}` waits on steps that never run")
                    }
                },
            );
        }
        Ok(Self { name, when: when.unwrap_or_default(), steps })
    }
}

fn repeated<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = BTreeSet::new();
    names.find(|name| !seen.insert(*name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(steps: &str) -> Result<Workflow, String> {
        let file = format!("workflows:\n- name: w\n  steps: {steps}");
        Workflows::parse(file.as_bytes())
            .map(|mut all| all.0.remove(0))
            .map_err(|it| it.to_string())
    }

    #[test]
    fn a_workflow_that_can_not_run_is_refused_with_the_cause() {
        for (steps, cause) in [
            ("[]", "no steps"),
            ("[{id: ../a, prompt: p}]", "can't be a step's id"),
            ("[{id: a}]", "either a `tool` or a `prompt`"),
            ("[{id: a, tool: exec}]", "with: {command"),
            ("[{id: a, prompt: p}, {id: a, prompt: p}]", "two steps named `a`"),
            ("[{id: a, prompt: p, needs: [b]}]", "needs `b`"),
            ("[{id: a, prompt: p, needs: b}, {id: b, prompt: p, needs: a}]", "never run"),
        ] {
            let error = parse(steps).unwrap_err();
            assert!(error.contains(cause), "{steps}: {error}");
        }
    }

    #[test]
    fn only_a_bare_dir_variable_needs_the_folder() {
        let needs = |command| {
            parse(&format!("[{{id: a, tool: exec, with: {{command: '{command}'}}}}]"))
                .unwrap()
                .needs_dir()
        };
        assert!(needs("ls \"$DIR\"") && needs("ls ${DIR}/x"));
        assert!(!needs("ls $DIRS") && !needs("ls ${DIR:-.}"));
    }
}
