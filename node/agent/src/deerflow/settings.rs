//! The `deerflow` key of `config.yaml`.

use secrets::Reference;
use serde::Deserialize;

use crate::outside::Service;

/// Where DeerFlow is, and who the node is there.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub(super) url: Service,
    /// Of an admin, since only they may install skills.
    pub(super) email: String,
    pub(super) password: Reference,
    /// One of DeerFlow's own models, if not its first.
    pub(super) model: Option<String>,
    #[serde(default)]
    pub bundles: Bundles,
}

/// The bundles that run there.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case", expecting = "write `all`, `wishing` or a list of bundles")]
pub enum Bundles {
    #[default]
    All,
    /// Those whose manifest says `agent.runtime: deerflow`.
    Wishing,
    #[serde(untagged)]
    Named(Vec<String>),
}
