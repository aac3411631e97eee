//! The files that make a bundle of a skill: a manifest, and the tools that it declares.

use std::collections::{BTreeSet, HashMap};

use protocol::{Audience, BundleId, BundlePath, Content, Digest, File, Hashes, Version, layout};

use super::{Instructions, SkillError, cut, own_path, value::quoted};
use crate::Source;

/// The most characters of a description that a manifest takes. Even escaped, they fit its limit.
const DESCRIPTION_MAX: usize = 8192;

/// What those files say. It depends on nothing but the skill, so the same skill has the same digest.
#[derive(Debug)]
pub(crate) struct Wrapper {
    id: BundleId,
    /// The version in the skill's frontmatter.
    pub(crate) declared: Option<Version>,
    description: String,
    tools: BTreeSet<String>,
    widest_audience: Audience,
}

impl Wrapper {
    pub(crate) fn new(skill: &Instructions, folder: &str, widest_audience: Audience) -> Self {
        Self {
            id: id(skill.name(), folder),
            declared: skill.version(),
            description: cut(&skill.description, DESCRIPTION_MAX).into(),
            tools: skill.tools.clone(),
            widest_audience,
        }
    }

    /// The content that the skill's own among `files` make with ours, which go into `sources`.
    pub(crate) fn wrap(
        &self,
        files: &[File],
        version: &Version,
        sources: &mut HashMap<BundlePath, Source>,
    ) -> Result<Content, SkillError> {
        let (manifest, tools) = (self.manifest(version), self.tools());
        let mut files: Vec<_> = files.iter().filter(|it| own_path(it).is_some()).cloned().collect();
        let mut ours = Vec::new();
        for (path, text) in [(layout::MANIFEST, Some(&manifest)), (layout::TOOLS, tools.as_ref())] {
            let Some(text) = text else { continue };
            let (path, hashes) = (path.parse::<BundlePath>()?, Hashes::of(text.as_bytes()));
            ours.push((path.clone(), Source::Bytes(text.clone().into())));
            files.push(File { path, executable: false, hashes });
        }
        let tools = tools.as_ref().map(String::as_bytes);
        let content = Content::new(files, Some(manifest.as_bytes()), tools)?;
        sources.extend(ours);
        Ok(content)
    }

    // Written by hand: a library's output may change, and every skill's digest with it.
    fn manifest(&self, version: &Version) -> String {
        let [id, version, description] =
            [self.id.as_str(), &version.to_string(), &self.description].map(quoted);
        let ceiling = match self.widest_audience {
            Audience::Public => String::new(),
            narrower => format!("permissions:\n  read: {}\n", quoted(&narrower.to_string())),
        };
        format!("id: {id}\nversion: {version}\ndescription: {description}\n{ceiling}")
    }

    fn tools(&self) -> Option<String> {
        let lines: String =
            self.tools.iter().map(|id| format!("  - id: {}\n", quoted(id))).collect();
        (!lines.is_empty()).then(|| format!("tools:\n{lines}"))
    }
}

/// The id nearest to the name, else to the folder's. A name in another script gives a hash.
fn id(name: Option<&str>, folder: &str) -> BundleId {
    let nearest = |text: &str| text.parse().ok().or_else(|| BundleId::slug(text));
    name.and_then(nearest).or_else(|| nearest(folder)).unwrap_or_else(|| {
        let hash = Digest::of(name.unwrap_or(folder).as_bytes()).hex();
        format!("skill-{}", &hash[..8]).parse().expect("a word and hex digits are an id")
    })
}
