//! Reading what is inside a stored bundle.

use agent::Workflows;
use api::{
    Kind,
    contents::{Advice, FileText, ReadFile},
};
use gate::Policy;
use pipeline::skill::{self, Purpose, Skill};
use protocol::{BundlePath, File, Limits, SkillName, VerifiedBundle, VerifiedRelease, layout};
use store::blobs::Blobs;

use crate::{Actor, Error, Node, Result, blocking, home::policy::policy_of};

impl Node {
    /// Reads one text file, by its path in the bundle or by the `source` of one of its passages.
    pub async fn read_file(
        &self,
        actor: &Actor,
        ReadFile { reference, path, project }: ReadFile,
    ) -> Result<FileText> {
        let viewer = self.viewer_in(actor, project.as_deref())?;
        let release = viewer.usable(&reference)?.release(&viewer.view)?;
        if let Some(page) = self.page(&release, &path).await? {
            return Ok(page);
        }
        for path in pipeline::stored_paths(path.trim_start_matches("./")) {
            if let Some(bytes) = self.blobs.read_path(&release, &path, Limits::SHOWN).await? {
                let text = reader::decode(&bytes)
                    .ok_or_else(|| Error::new(Kind::Invalid, format!("{path} is not text")))?;
                return Ok(FileText { text: text.into(), path });
            }
        }
        Err(Error::new(Kind::NotFound, format!("{reference} has no file {path:?}"))
            .hint(format!("`bundlefabric show {reference}` lists its files")))
    }

    /// The file that came from `url`.
    async fn page(&self, release: &VerifiedRelease, url: &str) -> Result<Option<FileText>> {
        let Some(stem) = reader::page_stem(url) else { return Ok(None) };
        let bundle = self.blobs.recall(release).await?;
        for file in bundle.content().files().iter().filter(|it| it.path.as_str().contains(&stem)) {
            let (path, text) = (file.path.to_string(), self.text_of(file).await?);
            if let Some(text) = text.filter(|text| pipeline::source_of(&path, text) == url) {
                return Ok(Some(FileText { text, path }));
            }
        }
        Ok(None)
    }

    /// The text of `file`, if it is text and small enough to show.
    pub(super) async fn text_of(&self, file: &File) -> Result<Option<String>> {
        if Limits::SHOWN.check(file.hashes.size).is_err() {
            return Ok(None);
        }
        Ok(reader::decode(&self.blobs.read(file).await?).map(Into::into))
    }

    /// Hidden characters in `files`, and what the gate makes of those that are scripts.
    pub(super) async fn findings(
        &self,
        files: impl IntoIterator<Item = &File, IntoIter: Send>,
    ) -> Result<Vec<Advice>> {
        let mut findings = Vec::new();
        for file in files {
            let text = self.text_of(file).await?;
            let advise = |what: String| Advice { path: file.path.to_string(), line: None, what };
            findings.extend(text.iter().flat_map(|text| hidden_characters(&file.path, text)));
            match text {
                Some(text) if is_shell(file, &text) && Limits::INTENT.check(text.len()).is_ok() => {
                    let assessment =
                        blocking(|| gate::check_command(&text, &gate::Context::default()));
                    findings.extend(assessment.findings().iter().map(|it| {
                        Advice {
                            line: text
                                .find(&it.text)
                                .map(|at| text[..at].matches('\n').count() + 1),
                            ..advise(
                                self.ledger
                                    .secrets
                                    .redact(&format!("{} `{}`: {}", it.reason, it.text, it.why))
                                    .into(),
                            )
                        }
                    }));
                }
                _ if file.is_script() => findings
                    .push(advise("a program that the gate can't read; read it yourself".into())),
                _ if is_nested_skill(file) => {
                    findings.push(advise(
                        "a skill inside the skill; consent did not list its tools".into(),
                    ));
                }
                _ => {}
            }
        }
        Ok(findings)
    }

    /// A stored bundle as an Agent Skill.
    pub(crate) async fn render(
        &self,
        bundle: &VerifiedBundle,
        name: Option<&SkillName>,
        purpose: Purpose,
    ) -> Result<Skill> {
        let mut files = Vec::new();
        for file in skill::files_of(bundle.content())? {
            files.push((file.clone(), self.blobs.read(file).await?));
        }
        Ok(skill::render(bundle.content(), files, name, purpose)?)
    }
}

/// The characters in `text` that an agent would read and a person would not see.
pub(crate) fn hidden_characters(path: &BundlePath, text: &str) -> Vec<Advice> {
    let advise =
        |pipeline::Hidden { line, what }| Advice { path: path.to_string(), line: Some(line), what };
    pipeline::hidden_characters(text).into_iter().map(advise).collect()
}

/// Some agents load every `SKILL.md` under their folder, however deep.
fn is_nested_skill(file: &File) -> bool {
    let path = file.path.as_str();
    path.strip_prefix(layout::SKILL).unwrap_or(path).to_ascii_lowercase().ends_with("/skill.md")
}

fn is_shell(file: &File, text: &str) -> bool {
    let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    match interpreter {
        Some(line) => {
            line.split(['/', ' ']).any(|word| ["sh", "bash", "dash"].contains(&word.trim()))
        }
        None => file.path.extension().is_some_and(|it| it == "sh" || it == "bash"),
    }
}

pub(super) fn workflows_path(release: &VerifiedRelease) -> &str {
    release.manifest().workflows.as_ref().map_or(layout::WORKFLOWS, BundlePath::as_str)
}

/// The workflows of a stored release. Most bundles have none.
pub(crate) async fn workflows(blobs: &Blobs, release: &VerifiedRelease) -> Result<Workflows> {
    let path = workflows_path(release);
    let Some(bytes) = blobs.read_path(release, path, Limits::MANIFEST).await? else {
        return Ok(Workflows::default());
    };
    Workflows::parse(&bytes).map_err(|error| Error::new(Kind::Invalid, error).about(path))
}

/// What a stored release adds to the gate.
pub(crate) async fn policy(blobs: &Blobs, release: &VerifiedRelease) -> Result<Policy> {
    let bytes = blobs.read_path(release, layout::GATE, Limits::MANIFEST).await?;
    bytes.map_or_else(
        || Ok(Policy::default()),
        |it| policy_of(&it).map_err(|error| error.about(layout::GATE)),
    )
}
