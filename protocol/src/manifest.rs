//! `manifest.yaml`: what a bundle is and what it is good for.

use std::{ops::Deref, sync::Arc};

use jiff::civil::Date;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use crate::{
    Audience, BundleId, BundlePath, Digest, ReleaseKey, Version,
    yaml::{self, Words, YamlError},
};

/// What a node reads from a manifest, whichever of the shapes in use it has.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(from = "RawManifest")]
pub struct Manifest {
    pub id: BundleId,
    pub version: Version,
    /// A title for people; may be empty.
    pub name: String,
    pub description: String,
    pub domains: Vec<String>,
    pub keywords: Vec<String>,
    pub capabilities: Vec<String>,
    pub platforms: Vec<String>,
    pub languages: Vec<String>,
    pub requires_tools: Vec<String>,
    /// Where the system prompt is, if not in a usual place.
    pub prompt: Option<BundlePath>,
    /// Where the workflows are, if not in the usual place.
    pub workflows: Option<BundlePath>,
    /// The most steps that the author means a task to take.
    pub max_steps: Option<u32>,
    /// The most time that the author means a task to take.
    pub timeout_seconds: Option<u32>,
    /// The models that it would like to be run with.
    pub model_preference: Vec<String>,
    /// What it would like to be run by, such as `deerflow`. Empty if it does not say.
    pub runtime: String,
    /// When the author last checked the knowledge.
    pub last_verified: Option<Date>,
    /// What the author says of its future.
    pub status: Option<Lifecycle>,
    /// The releases that it was fused from. If one is revoked, so is this.
    pub fused_from: Vec<ReleaseKey>,
    /// The widest audience that the manifest allows.
    pub widest_audience: Audience,
    /// `permissions.execute`.
    pub open_to: Openness,
}

/// Which of a node's users may see and run a bundle. Each includes those before it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Openness {
    /// No user but an admin.
    #[default]
    Owner,
    #[serde(alias = "friends")]
    Users,
    /// Demo users too.
    Public,
}

/// `temporal.status`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    Active,
    Stable,
    Experimental,
    Legacy,
    Archival,
}

impl Lifecycle {
    /// What it is called, if it says that the knowledge is of the past.
    pub fn past(self) -> Option<&'static str> {
        match self {
            Self::Legacy => Some("legacy"),
            Self::Archival => Some("archival"),
            Self::Active | Self::Stable | Self::Experimental => None,
        }
    }
}

impl Manifest {
    /// The widest audience that a file allows, if it has an `id` as our manifests do. A mistake in
    /// another key does not lift it.
    pub fn audience_in(bytes: &[u8]) -> Option<Audience> {
        #[derive(Deserialize)]
        struct Ceiling {
            #[serde(rename = "id")]
            _id: IgnoredAny,
            public: Option<bool>,
            security: Option<Security>,
            permissions: Option<Access>,
        }
        let Ceiling { public, security, permissions, .. } = yaml::from_manifest(bytes).ok()?;
        Some(widest_audience(public, security, permissions))
    }
}

/// A [`Manifest`] with the bytes that it was read from, so unknown keys and comments are kept.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ManifestFile {
    bytes: Arc<[u8]>,
    manifest: Arc<Manifest>,
}

impl ManifestFile {
    /// Reads and validates a manifest.
    pub fn parse(bytes: &[u8]) -> Result<Self, YamlError> {
        Ok(Self { manifest: Arc::new(yaml::from_manifest(bytes)?), bytes: bytes.into() })
    }

    /// The file as its author wrote it.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The SHA-256 of the file.
    pub fn sha256(&self) -> Digest {
        Digest::of(&self.bytes)
    }
}

impl Deref for ManifestFile {
    type Target = Manifest;

    fn deref(&self) -> &Manifest {
        &self.manifest
    }
}

#[derive(Deserialize)]
struct RawManifest {
    id: BundleId,
    version: Option<Version>,
    name: Option<String>,
    description: Option<String>,
    public: Option<bool>,
    #[serde(default)]
    domains: Words,
    #[serde(default)]
    keywords: Words,
    #[serde(default)]
    capabilities: Words,
    #[serde(default)]
    tools_required: Words,
    fusion_sources: Option<Loose<Vec<Loose<ReleaseKey>>>>,
    meta: Option<Meta>,
    context: Option<Context>,
    agent: Option<Agent>,
    temporal: Option<Temporal>,
    security: Option<Security>,
    permissions: Option<Access>,
}

#[derive(Default, Deserialize)]
struct Meta {
    description: Option<String>,
    domain: Option<String>,
    subdomain: Option<String>,
    created_at: Option<Day>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Context {
    platforms: Words,
    languages: Words,
    requires_tools: Words,
}

#[derive(Default, Deserialize)]
struct Agent {
    prompt: Option<String>,
    workflows: Option<BundlePath>,
    max_steps: Option<u32>,
    timeout_seconds: Option<u32>,
    model_preference: Option<Loose<Words>>,
    runtime: Option<Loose<String>>,
}

#[derive(Default, Deserialize)]
struct Temporal {
    last_verified: Option<Day>,
    last_updated: Option<Day>,
    status: Option<Loose<String>>,
}

/// A value that other tools write in ways of their own, which are no reason to refuse a manifest.
#[derive(Deserialize)]
#[serde(untagged)]
enum Loose<T> {
    Ours(T),
    Other(IgnoredAny),
}

impl<T> Loose<T> {
    fn ours(self) -> Option<T> {
        if let Self::Ours(value) = self { Some(value) } else { None }
    }
}

impl Loose<String> {
    /// The variant that the word names, in any case.
    fn variant<T: serde::de::DeserializeOwned>(self) -> Option<T> {
        serde_json::from_value(self.ours()?.trim().to_lowercase().into()).ok()
    }
}

/// A date with its year first, and perhaps a time after it. Any other order could be read two ways.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Day(Date);

impl TryFrom<String> for Day {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let day = text.split(['T', ' ']).next().unwrap_or_default().replace(['/', '.'], "-");
        let date = Date::strptime("%Y-%m-%d", day).ok().filter(|date| date.year() >= 1000);
        date.map(Self).ok_or_else(|| format!("{text:?} is not a date in the form YYYY-MM-DD"))
    }
}

#[derive(Default, Deserialize)]
struct Security {
    shareable: Option<bool>,
    contains_secrets: Option<bool>,
}

#[derive(Deserialize)]
struct Access {
    read: Option<String>,
    execute: Option<Loose<String>>,
}

impl From<RawManifest> for Manifest {
    fn from(raw: RawManifest) -> Self {
        let meta = raw.meta.unwrap_or_default();
        let context = raw.context.unwrap_or_default();
        let agent = raw.agent.unwrap_or_default();
        let temporal = raw.temporal.unwrap_or_default();
        let dates = [temporal.last_verified, temporal.last_updated, meta.created_at];

        let mut permissions = raw.permissions;
        let execute = permissions.as_mut().and_then(|access| access.execute.take());
        let sources = raw.fusion_sources.and_then(Loose::ours).unwrap_or_default();

        Self {
            status: temporal.status.and_then(Loose::variant),
            fused_from: sources.into_iter().filter_map(Loose::ours).collect(),
            id: raw.id,
            version: raw.version.unwrap_or_default(),
            name: raw.name.unwrap_or_default().trim().into(),
            description: raw.description.or(meta.description).unwrap_or_default().trim().into(),
            domains: raw.domains.0.into_iter().chain(meta.domain).chain(meta.subdomain).collect(),
            keywords: raw.keywords.0,
            capabilities: raw.capabilities.0,
            platforms: context.platforms.0,
            languages: context.languages.0,
            requires_tools: [context.requires_tools.0, raw.tools_required.0].concat(),
            // Some write the prompt itself there, which is no reason to refuse the manifest.
            prompt: agent.prompt.and_then(|path| path.trim_start_matches("./").parse().ok()),
            workflows: agent.workflows,
            max_steps: agent.max_steps,
            timeout_seconds: agent.timeout_seconds,
            model_preference: agent.model_preference.and_then(Loose::ours).unwrap_or_default().0,
            runtime: agent.runtime.and_then(Loose::ours).unwrap_or_default(),
            last_verified: dates.into_iter().flatten().next().map(|Day(date)| date),
            widest_audience: widest_audience(raw.public, raw.security, permissions),
            open_to: execute.and_then(Loose::variant).unwrap_or_default(),
        }
    }
}

fn widest_audience(
    public: Option<bool>,
    security: Option<Security>,
    permissions: Option<Access>,
) -> Audience {
    let security = security.unwrap_or_default();
    let read = permissions.and_then(|access| access.read);
    let private = security.shareable == Some(false) || security.contains_secrets == Some(true);
    let ceilings = [
        // A word that we don't know must not widen the audience.
        read.map(|word| word.parse().unwrap_or(Audience::Owner)),
        private.then_some(Audience::Owner),
        (public == Some(false)).then_some(Audience::Friends),
    ];
    ceilings.into_iter().flatten().fold(Audience::Public, Audience::within)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Manifest {
        Manifest::clone(&ManifestFile::parse(text.as_bytes()).unwrap())
    }

    fn refusal(text: &str) -> String {
        ManifestFile::parse(text.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn only_a_known_word_opens_a_bundle_to_users() {
        for (permissions, expected) in [
            ("{read: public}", Openness::Owner),
            ("{execute: Public}", Openness::Public),
            ("{execute: users}", Openness::Users),
            ("{execute: friends}", Openness::Users),
            ("{execute: staff}", Openness::Owner),
            ("{execute: [public]}", Openness::Owner),
        ] {
            assert_eq!(parse(&format!("id: a\npermissions: {permissions}")).open_to, expected);
        }
    }

    #[test]
    fn the_nested_and_the_flat_shape_read_the_same() {
        let nested = parse(
            "id: tags\nmeta: {domain: analytics, description: Debugs tags}\n\
             context: {requires_tools: [browser]}\ntemporal: {last_verified: 2026-03-16}\nextra: {a: 1}",
        );
        let flat = parse(
            "id: tags\ndescription: Debugs tags\ndomains: analytics\ntools_required: [browser]\n\
             temporal: {last_updated: '2026-03-16T10:00:00Z'}",
        );
        assert_eq!(nested, flat);
        assert_eq!(flat.last_verified, Some(jiff::civil::date(2026, 3, 16)));
    }

    #[test]
    fn the_agent_s_prompt_and_budgets_are_read() {
        let manifest = parse("id: a\nagent: {prompt: ./p.md, max_steps: 12, timeout_seconds: 300}");
        assert_eq!(manifest.prompt.unwrap().as_str(), "p.md");
        assert_eq!((manifest.max_steps, manifest.timeout_seconds), (Some(12), Some(300)));
    }

    #[test]
    fn a_colon_or_a_bracket_in_a_name_or_description_is_text() {
        let manifest = parse("id: a\nname: [Beta]\nmeta:\n  description: Use when: it's down\r\n");
        assert_eq!((&*manifest.name, &*manifest.description), ("[Beta]", "Use when: it's down"));
        assert!(refusal("id: a\nname: a: b\nversion: x").contains("line 3"));
    }

    #[test]
    fn a_key_that_is_indented_by_mistake_does_not_become_text() {
        assert!(refusal("id: a\ndescription: Notes\n  public: false").contains("line 3"));
    }

    #[test]
    fn a_date_is_read_year_first_or_refused() {
        let manifest = |date| format!("id: a\ntemporal:\n  last_verified: {date}");
        for date in ["2026-03-06", "2026/3/6", "2026-03-06 10:00:00"] {
            assert_eq!(parse(&manifest(date)).last_verified, Some(jiff::civil::date(2026, 3, 6)));
        }
        for date in ["06/03/2026", "06.03.26", "March 2026"] {
            assert!(refusal(&manifest(date)).contains("YYYY-MM-DD"), "{date}");
        }
    }

    #[test]
    fn numbers_stay_the_text_that_was_typed() {
        let manifest = parse("id: 2048\nversion: 1.10\nkeywords: [1.50, no, 007]");
        assert_eq!(manifest.version.to_string(), "1.10");
        assert_eq!(manifest.keywords, ["1.50", "no", "007"]);
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        assert_eq!(parse("\u{feff}id: a\r\nname: Café\r\nmeta:\r\n"), parse("id: a\nname: Café"));
    }

    #[test]
    fn a_manifest_can_only_narrow_the_audience() {
        for (text, widest) in [
            ("", Audience::Public),
            ("permissions: {read: friends}", Audience::Friends),
            ("permissions: {read: all of us}", Audience::Owner),
            ("permissions: {read: staff}\npublic: false", "staff".parse().unwrap()),
            ("public: false", Audience::Friends),
            ("permissions: {read: public}\nsecurity: {shareable: false}", Audience::Owner),
        ] {
            assert_eq!(parse(&format!("id: a\n{text}")).widest_audience, widest, "{text}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let error = refusal("id: a\nversion: latest\n");
        assert!(error.contains("not a version") && error.contains("line 2"), "{error}");
        assert!(refusal("version: 1.0").contains("id"));
    }

    #[test]
    fn size_depth_and_aliases_are_bounded() {
        assert!(refusal(&format!("id: a\n# {}", "x".repeat(65_536))).contains("64 KiB"));
        let deep = refusal(&format!("id: a\nx: {}{}", "[".repeat(40), "]".repeat(40)));
        assert!(deep.to_lowercase().contains("depth"), "{deep}");
        let laughs = (1..12).fold("id: a\nl0: &l0 [x, x]\n".to_owned(), |text, n| {
            let alias = format!("*l{}", n - 1);
            format!("{text}l{n}: &l{n} [{}]\n", [alias.as_str(); 8].join(", "))
        });
        assert!(ManifestFile::parse(laughs.as_bytes()).is_err());
    }
}
