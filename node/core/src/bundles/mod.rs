//! The use cases on bundles, one to a module, and the words that they share.

mod add;
mod batch;
mod build;
mod consent;
mod export;
mod fetch;
mod leaks;
mod list;
mod publish;
mod reference;
mod revoke;
mod shelf;
mod stage;
mod verify;
mod viewer;

pub(crate) use self::{
    build::Documents,
    consent::Consent,
    reference::Among,
    shelf::{Listed, Shelf},
    stage::{absolute, workflows},
    viewer::{Nearness, Viewer},
};
