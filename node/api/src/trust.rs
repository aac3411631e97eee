//! Friends.

use protocol::{Circle, NodeName};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

calls! {
    GET "/api/friends" ListFriends => Vec<Friend>;
    POST "/api/friends/invite" Invite => Invited;
    POST "/api/friends/add" AddFriend => Friend;
    POST "/api/friends/rename" RenameFriend => Vec<Friend>;
    POST "/api/friends/remove" RemoveFriend => Vec<Friend>;
    POST "/api/friends/block" Block => Vec<Friend>;
    POST "/api/circles/add" JoinCircle => Vec<Friend>;
    POST "/api/circles/remove" LeaveCircle => Vec<Friend>;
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
    /// The entry has no key, so it is not trusted.
    Pending,
    Blocked,
}

/// List friends, by name.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ListFriends {
    pub limit: Option<usize>,
    /// The `name` of the last friend of the page before.
    pub cursor: Option<String>,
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
    /// An invite, which sets up both sides, or `ID@HOST:PORT`, which sets up this one.
    pub contact: String,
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
