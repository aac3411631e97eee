//! Puts the hook into agents' settings, and takes it out.

use std::collections::BTreeSet;

use api::hook::{HookSetting, InstallHook, UninstallHook};
use install::{Hook, Place, Revision, SettingsError};

use crate::{Actor, Error, Node, Result, audit::Note, blocking};

impl Node {
    /// Has agents run `gate hook` before every tool.
    pub async fn install_hook(
        &self,
        actor: &Actor,
        InstallHook { place, mut agents, program }: InstallHook,
    ) -> Result<Vec<HookSetting>> {
        if program.is_empty() {
            return Err(Error::invalid("`program` must start with the path of bundlefabric"));
        }
        if agents.is_empty() {
            agents.extend(place.agents().into_iter().filter_map(Hook::of));
        }
        if agents.is_empty() {
            return Err(Error::invalid("the gate has no hook for the agents in use here")
                .hint("name one with --agent: claude-code, codex, cursor or gemini-cli"));
        }
        let program: Vec<_> = program.iter().map(String::as_str).collect();
        let add = |hook| place.add_hook(hook, &program);
        let mut settings = self.revise_hooks(actor, "hook.installed", &place, agents, add).await?;
        for setting in settings.iter_mut().filter(|it| it.changed) {
            setting.next_step = Some(setting.agent.next_step().into());
        }
        Ok(settings)
    }

    /// Takes out what [`Self::install_hook`] wrote.
    pub async fn uninstall_hook(
        &self,
        actor: &Actor,
        UninstallHook { place, agents }: UninstallHook,
    ) -> Result<Vec<HookSetting>> {
        let agents = if agents.is_empty() { Hook::ALL.into() } else { agents };
        let remove = |hook| place.remove_hook(hook);
        self.revise_hooks(actor, "hook.uninstalled", &place, agents, remove).await
    }

    /// Writes no file unless it can read them all.
    async fn revise_hooks(
        &self,
        actor: &Actor,
        event: &str,
        place: &Place,
        agents: Vec<Hook>,
        revise: impl Fn(Hook) -> Result<Revision, SettingsError>,
    ) -> Result<Vec<HookSetting>> {
        if let Place::Project(folder) = place {
            self.allowed_path(actor, folder)?;
        }
        let _turn = self.installing.lock().await;
        let agents = BTreeSet::from_iter(agents);
        let revisions: Result<Vec<_>, _> =
            blocking(|| agents.iter().map(|it| revise(*it)).collect());
        let save = |(agent, revision): (Hook, Revision)| {
            let (file, changed) = blocking(|| revision.save()).map_err(Error::invalid)?;
            if changed {
                let note = Note::new(actor.name(), event, format!("{agent}: {}", file.display()));
                self.ledger.note(note)?;
            }
            Ok(HookSetting { agent, file, changed, next_step: None })
        };
        agents.into_iter().zip(revisions.map_err(Error::invalid)?).map(save).collect()
    }
}
