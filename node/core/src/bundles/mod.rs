//! The use cases on bundles, one to a module, and the words that they share.

mod add;
mod author;
mod batch;
mod build;
mod consent;
mod contents;
mod diff;
mod directory;
mod enter;
mod export;
mod fetch;
mod follow;
mod fuse;
mod gc;
mod history;
mod leaks;
mod list;
mod memory;
mod mirror;
mod notices;
mod open;
mod publish;
mod rate;
mod reference;
mod refresh;
mod revoke;
mod shelf;
mod sites;
mod stage;
mod test;
mod trees;
mod trial;
mod unfinished;
mod verify;
mod viewer;

pub(crate) use self::{
    author::known,
    batch::needs_consent,
    build::Documents,
    consent::{Answer, Consent},
    contents::{hidden_characters, policy, workflows},
    enter::enter,
    fetch::updates,
    follow::forget_publisher,
    history::GitSettings,
    list::lacking_tools,
    notices::Notices,
    open::{Opened, openness_of},
    reference::Among,
    shelf::{Listed, Shelf},
    sites::{Occasion, remembered},
    viewer::{Nearness, Viewer},
};
