//! The list in `friends.yaml`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
};

use mesh::{Address, NodeId};
use protocol::{
    Audience, BundleKey, Circle, NodeName, PublicKey, Retirement, Standing,
    yaml::{self, Words, YamlError},
};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, MapAccess, SeqAccess, value},
};

/// How the owner's own bundles are named in a REF.
pub(crate) const ME: &str = "me";
/// A stranger is named by this and the start of its key.
pub(crate) const STRANGER: &str = "key-";

/// Entries with distinct names and keys.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Roster {
    entries: Vec<Entry>,
    /// A retired key is as good as blocked, until the owner confirms another for its entry.
    retired: BTreeMap<PublicKey, Retirement>,
}

/// One entry. Without an `id` it is pending, and trusted with nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<NodeName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<NodeId>,
    #[serde(deserialize_with = "words")]
    pub addresses: Vec<Address>,
    #[serde(deserialize_with = "words", skip_serializing_if = "BTreeSet::is_empty")]
    pub circles: BTreeSet<Circle>,
    /// This node holds and serves its bundles, without installing them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mirror: bool,
    /// It is no friend, gets not even what is public, and its bundles are not offered.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub blocked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls_itself: Option<NodeName>,
    /// Keys that this version does not read. They are written back as they were.
    #[serde(flatten)]
    pub other: BTreeMap<String, serde_json::Value>,
}

impl Entry {
    pub(crate) fn key(&self) -> Option<PublicKey> {
        self.id.as_ref().map(|id| id.0)
    }

    /// One with no name also answers to its address, as that was typed.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.label().to_lowercase() == name.to_lowercase()
            || self.name.is_none() && name.parse().is_ok_and(|it| self.addresses.contains(&it))
    }

    /// The owner's name for it; failing that, one that the peer did not choose.
    pub(crate) fn label(&self) -> String {
        match (&self.name, self.key(), self.addresses.first()) {
            (Some(name), ..) => name.to_string(),
            (_, Some(key), _) => {
                format!("{}-{}", if self.blocked { "node" } else { "friend" }, &key.hex()[..8])
            }
            (.., address) => address.map(Address::to_string).unwrap_or_default(),
        }
    }
}

impl Roster {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, YamlError> {
        let file: Option<File> = yaml::from_slice(bytes)?;
        let entries = file.into_iter().flat_map(|file| file.0).flatten().map(|item| item.0);
        Self::new(entries.collect()).map_err(YamlError::Invalid)
    }

    pub(crate) fn new(entries: Vec<Entry>) -> Result<Self, String> {
        let (mut names, mut keys) = (BTreeMap::new(), BTreeMap::new());
        for entry in &entries {
            let label = entry.label();
            let folded = label.to_lowercase();
            if label.is_empty() {
                return Err("an entry has no name, id or address".into());
            }
            if folded == ME || folded.starts_with(STRANGER) {
                return Err(format!("`{label}` is a reserved name; choose another"));
            }
            if names.insert(folded, ()).is_some() {
                return Err(format!("two friends would be named `{label}`"));
            }
            if let Some(other) = entry.key().and_then(|key| keys.insert(key, label.clone())) {
                return Err(format!("`{other}` and `{label}` have the same id"));
            }
        }
        Ok(Self { entries, retired: BTreeMap::new() })
    }

    /// Looks up which of its keys are retired.
    pub(crate) fn with_retirements<E>(
        mut self,
        retirement: impl Fn(PublicKey) -> Result<Option<Retirement>, E>,
    ) -> Result<Self, E> {
        for key in self.entries.iter().filter_map(Entry::key) {
            self.retired.extend(retirement(key)?.map(|it| (key, it)));
        }
        Ok(self)
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub(crate) fn retirement(&self, entry: &Entry) -> Option<&Retirement> {
        self.retired.get(&entry.key()?)
    }

    pub(crate) fn friend(&self, key: PublicKey) -> Option<&Entry> {
        self.entry(key).filter(|entry| self.trusts(entry))
    }

    pub(crate) fn standing(&self, key: PublicKey) -> Standing {
        self.entry(key).map_or(Standing::Stranger, |entry| self.standing_of(entry))
    }

    /// The friends whom `audience` admits.
    pub(crate) fn within(&self, audience: Audience) -> BTreeSet<PublicKey> {
        let admitted = self.entries.iter().filter(|it| audience.admits(&self.standing_of(it)));
        admitted.filter_map(Entry::key).collect()
    }

    pub(crate) fn circles(&self) -> impl Iterator<Item = Circle> {
        self.entries.iter().flat_map(|entry| entry.circles.iter().copied())
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.is_named(name))
    }

    /// An entry's name and what it is trusted with, for the audit log.
    pub(crate) fn summary(&self, entry: &Entry) -> String {
        let circles = entry.circles.iter().map(|circle| format!("in {circle}"));
        let is_retired = self.retirement(entry).is_some();
        let flags =
            [(entry.mirror, "mirrored"), (entry.blocked, "blocked"), (is_retired, "retired")];
        let flags = flags.into_iter().filter(|it| it.0).map(|it| it.1.into());
        Vec::from_iter([entry.label()].into_iter().chain(circles).chain(flags)).join(", ")
    }

    /// What the node `me` calls the publisher `key`.
    pub(crate) fn publisher(&self, me: PublicKey, key: PublicKey) -> String {
        match self.friend(key) {
            _ if key == me => ME.into(),
            Some(friend) => friend.label(),
            None => format!("{STRANGER}{}", &key.hex()[..16]),
        }
    }

    pub(crate) fn reference(&self, me: PublicKey, bundle: &BundleKey) -> String {
        format!("{}/{}", self.publisher(me, bundle.publisher), bundle.id)
    }

    pub(crate) fn entry(&self, key: PublicKey) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key() == Some(key))
    }

    fn trusts(&self, entry: &Entry) -> bool {
        !entry.blocked && self.retirement(entry).is_none()
    }

    fn standing_of(&self, entry: &Entry) -> Standing {
        if self.trusts(entry) { Standing::Friend(entry.circles.clone()) } else { Standing::Blocked }
    }
}

fn words<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>, C: FromIterator<T>>(
    from: D,
) -> Result<C, D::Error> {
    Words::deserialize(from)?.0.iter().map(|word| word.parse().map_err(de::Error::custom)).collect()
}

/// `friends:` and a list, or the bare list.
struct File(Vec<Option<Item>>);

/// An entry, or a bare host name.
struct Item(Entry);

impl<'de> Deserialize<'de> for File {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Keyed {
            friends: Option<Vec<Option<Item>>>,
        }
        struct Shapes;
        impl<'de> de::Visitor<'de> for Shapes {
            type Value = File;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("`friends:` and a list")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<File, A::Error> {
                Vec::deserialize(value::SeqAccessDeserializer::new(list)).map(File)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<File, A::Error> {
                let keyed = Keyed::deserialize(value::MapAccessDeserializer::new(map))?;
                Ok(File(keyed.friends.unwrap_or_default()))
            }
        }
        from.deserialize_any(Shapes)
    }
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Shapes;
        impl<'de> de::Visitor<'de> for Shapes {
            type Value = Entry;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a host name, or `name`, `id` and `addresses`")
            }

            fn visit_str<E: de::Error>(self, host: &str) -> Result<Entry, E> {
                Ok(Entry { addresses: vec![host.parse().map_err(E::custom)?], ..Entry::default() })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Entry, A::Error> {
                Entry::deserialize(value::MapAccessDeserializer::new(map))
            }
        }
        from.deserialize_any(Shapes).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Roster, String> {
        Roster::parse(text.as_bytes()).map_err(|error| error.to_string())
    }

    #[test]
    fn the_example_file_has_one_friend_and_one_pending_host() {
        let roster = parse(include_str!("../../../../friends.yaml.example")).unwrap();
        let labels: Vec<_> = roster.entries().iter().map(Entry::label).collect();
        assert_eq!(labels, ["studio", "coop.example.org:7421"]);
        assert_eq!(roster.within(Audience::Friends).len(), 1);
    }

    #[test]
    fn a_bare_list_reads_as_the_keyed_one_and_an_empty_file_as_nobody() {
        assert_eq!(parse("- a.example\n"), parse("friends:\n  - a.example\n"));
        for empty in ["", "# nobody\n", "friends:\n", "friends: []"] {
            assert_eq!(parse(empty), Ok(Roster::default()));
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("freinds:\n- a.example", "freinds"),
            ("- {name: a}\n- {name: A}", "two friends"),
            ("- {name: me}", "reserved"),
            ("- name: a\n  id: 12D3", "line 2"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
