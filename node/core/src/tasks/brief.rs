//! What a task's model is told of its bundle.

use agent::Brief;
use protocol::{BundlePath, Limits, VerifiedRelease, layout};

use super::{TaskSettings, record::Record};
use crate::{Node, Result, memory, resolve::is_complex};

impl Node {
    pub(super) async fn brief(
        &self,
        record: &Record,
        release: &VerifiedRelease,
        settings: &TaskSettings,
    ) -> Result<Brief> {
        let intent = record.task.intent();
        let recalled =
            memory::recall(&self.ledger.read()?, &record.actor, &release.bundle(), intent)?;
        Ok(Brief {
            instructions: self.instructions(release).await?,
            recalled,
            preference: release.manifest().model_preference.clone(),
            is_complex: is_complex(intent),
            budget: settings.budget(release.manifest(), record.time_used),
            deerflow: None,
        })
    }

    /// Its prompt or else its description, then its rules and its patterns, as far as they fit.
    async fn instructions(&self, release: &VerifiedRelease) -> Result<String> {
        let (bundle, manifest) = (self.blobs.recall(release).await?, release.manifest());
        let (content, skill) =
            (bundle.content(), |path: &str| path.eq_ignore_ascii_case("skill/skill.md"));
        let mut named = manifest.prompt.iter().map(BundlePath::as_str).chain(layout::PROMPTS);
        let prompt = named.find_map(|path| content.file(path));
        let prompt = prompt.or_else(|| content.files().iter().find(|it| skill(it.path.as_str())));
        let patterns =
            content.files().iter().filter(|it| it.path.as_str().starts_with(layout::PATTERNS));

        let mut text = if prompt.is_some() { String::new() } else { manifest.description.clone() };
        for file in prompt.into_iter().chain(content.file(layout::RULES)).chain(patterns) {
            if Limits::MANIFEST.check(text.len() as u64 + file.hashes.size).is_ok() {
                text.extend([
                    "\n\n",
                    &reader::decode(&self.blobs.read(file).await?).unwrap_or_default(),
                ]);
            }
        }
        Ok(text)
    }
}
