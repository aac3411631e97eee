//! Judges a tool call that will run on the user's own machine, outside any sandbox.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use api::hook::RecordHold;
use gate::{Assessment, Context, Threshold};
use install::{Action, Hook, Place, ToolCall};
use protocol::Limits;

use super::hold;
use crate::{Home, Result};

/// The hold on `call`, if it reaches the owner's threshold.
pub(super) fn hold_on(
    call: &ToolCall,
    agent: Option<Hook>,
    home: Option<&Path>,
) -> Result<Option<RecordHold>> {
    let home = Home::unmade(home)?;
    let policy = home.policy()?;
    // The rest of the environment is the agent's own, and its shell may have changed it since.
    let variables = ["HOME", "TMPDIR"].map(|name| Some((name.to_owned(), env::var(name).ok()?)));
    let context = Context {
        cwd: Some(call.cwd.clone()),
        project: project(&call.workspace),
        node_home: Some(home.path().into()),
        variables: variables.into_iter().flatten().collect(),
        policy: &policy,
        files: &Disk,
        ..Context::default()
    };
    let judged = call.actions.iter().map(|action| (action, assess(action, &context)));
    let (actions, assessments): (Vec<_>, Vec<_>) =
        judged.filter(|(_, assessment)| !assessment.findings().is_empty()).unzip();
    let all: Assessment = assessments.iter().flat_map(Assessment::findings).cloned().collect();
    Ok(policy.threshold(Threshold::default()).stops(&all).then(|| RecordHold {
        agent,
        action: hold::lines(actions),
        findings: all.findings().into(),
    }))
}

fn assess(action: &Action, context: &Context) -> Assessment {
    match action {
        Action::Run(command) => gate::check_command(command, context),
        Action::Read(path) => gate::check_read(path, context),
        Action::Write(path) => gate::check_write(path, true, context),
        Action::Edit(path) => gate::check_write(path, false, context),
        Action::Fetch(url) => gate::check_fetch(url, context),
    }
}

/// An agent that was started in the user's home has no project, or all would be its to rewrite.
fn project(workspace: &Path) -> Option<PathBuf> {
    let project = Place::repository_of(workspace).unwrap_or(workspace);
    (!env::home_dir()?.starts_with(project)).then(|| project.into())
}

struct Disk;

impl gate::Files for Disk {
    /// A script in a temporary folder is one that the agent wrote, not one of the user's.
    fn script(&self, path: &Path) -> Option<String> {
        let is_temporary = path.starts_with("/tmp") || path.starts_with(env::temp_dir());
        let file = is_temporary.then(|| fs::metadata(path).ok())??;
        let is_script = file.is_file() && Limits::INTENT.check(file.len()).is_ok();
        is_script.then(|| fs::read_to_string(path).ok())?
    }

    fn exists(&self, path: &Path) -> Option<bool> {
        path.try_exists().ok()
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok()
    }
}
