//! Friends.

use jiff::Timestamp;
use protocol::{Circle, NodeName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::bundles::Bundle;

calls! {
    GET "/api/friends" ListFriends => Vec<Friend>, for Admin;
    GET "/api/friends/shared" ListShared => Vec<Bundle>, for Admin;
    POST "/api/friends/invite" Invite => Invited, for Admin;
    POST "/api/friends/add" AddFriend => Friend, for Admin;
    POST "/api/friends/confirm" Confirm => Vec<Friend>, for Admin;
    POST "/api/friends/mirror" Mirror => Vec<Friend>, for Admin;
    POST "/api/friends/rename" RenameFriend => Vec<Friend>, for Admin;
    POST "/api/friends/remove" RemoveFriend => Vec<Friend>, for Admin;
    POST "/api/friends/block" Block => Vec<Friend>, for Admin;
    POST "/api/circles/add" JoinCircle => Vec<Friend>, for Admin;
    POST "/api/circles/remove" LeaveCircle => Vec<Friend>, for Admin;
    POST "/api/key/retire" Retire => Retired;
}

/// An entry of `friends.yaml`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Friend {
    /// The owner's name for it.
    pub name: String,
    /// Its peer id; null while it is pending.
    pub id: Option<String>,
    pub state: Presence,
    pub addresses: Vec<String>,
    pub circles: Vec<String>,
    /// How it is connected, while it is.
    pub route: Option<Route>,
    /// The round trip, in milliseconds, while it is connected.
    pub latency_ms: Option<f64>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_seen: Option<Timestamp>,
    /// Whether this node holds and serves its bundles.
    pub mirror: bool,
    /// Whether it holds and serves this node's bundles.
    pub mirrors_us: bool,
    /// While it is pending, the id that waits to be confirmed: the one that its host shows, or the
    /// successor that its retired key named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shows: Option<String>,
    /// The reason, if its key is retired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retired: Option<String>,
    /// The name that it gave when it redeemed an invite. It proves nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls_itself: Option<String>,
}

/// Whether a friend is there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Connected,
    Offline,
    /// The entry has no key, or a retired one, so it is not trusted.
    Pending,
    Blocked,
}

/// How a connection runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Direct,
    /// Through a third node, which can't read it.
    Relayed,
}

/// List friends, by name.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListFriends {
    pub limit: Option<usize>,
    /// The `name` of the last friend of the page before.
    pub cursor: Option<String>,
}

/// List the owner's unrevoked releases that a friend is or was in the audience of, but for public ones.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ListShared {
    pub name: String,
}

/// Make an invite that works once, within a week.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Invite {
    /// What to call whoever redeems it.
    #[schema(value_type = Option<String>)]
    pub name: Option<NodeName>,
    /// The circles to put them in.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    pub circles: Vec<Circle>,
}

/// An invite.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Invited {
    pub invite: String,
    pub addresses: Vec<String>,
    /// Whether one of the addresses can be reached from outside a private network.
    pub reachable: bool,
}

/// Make a friend.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AddFriend {
    #[schema(value_type = String)]
    pub name: NodeName,
    /// An invite, which sets up both sides, or `ID@HOST:PORT`, which sets up this one. A host alone
    /// makes a pending entry.
    pub contact: String,
}

/// Trust the key of a pending entry: the one that its host shows, or a retired key's successor.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Confirm {
    pub name: String,
    /// The id, as its owner has told it. It also replaces the key of a friend who has lost theirs.
    pub id: Option<String>,
}

/// Hold and serve a friend's bundles without installing them, or stop.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Mirror {
    pub name: String,
    pub mirror: bool,
}

/// Change what the owner calls a friend.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RenameFriend {
    pub name: String,
    #[schema(value_type = String)]
    pub to: NodeName,
}

/// End a friendship. They keep what they have fetched.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RemoveFriend {
    pub name: String,
}

/// Shut a node out. It gets not even what is public, and its bundles are not offered.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Block {
    /// A friend's name, a stranger's `key-…`, or a node's id.
    pub name: String,
}

/// Put friends in a circle.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JoinCircle {
    #[schema(value_type = String)]
    pub circle: Circle,
    pub names: Vec<String>,
}

/// Take friends out of a circle. They keep what they have fetched.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LeaveCircle {
    #[schema(value_type = String)]
    pub circle: Circle,
    pub names: Vec<String>,
}

/// Tell the mesh that this node's key is no longer to be trusted, and go on under a new one.
/// The daemon stops, and has the new key when it starts again.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Retire {
    /// It is public.
    pub reason: Option<String>,
    /// Without it, the reply only says what would happen.
    #[serde(default)]
    pub yes: bool,
}

/// A key that was retired.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Retired {
    pub id: String,
    /// The node's new id, which each friend has to confirm.
    pub successor: String,
    /// How many bundles were signed again with the new key.
    pub bundles: usize,
}
