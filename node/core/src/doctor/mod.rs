//! Finding out what is wrong, and what to do about it.

mod deerflow;
mod models;
mod network;
mod owned;
mod tools;

use std::collections::BTreeSet;

use api::doctor::{Cause, Checkup, Diagnose, Diagnosis, Health};
use futures::future::join_all;
use sandbox::Sandbox;

use crate::{Actor, Node, Result, blocking};

impl Node {
    /// Checks the node, all that its config names and the way to each friend, side by side.
    pub async fn doctor(&self, _: &Actor, _: Diagnose) -> Result<Diagnosis> {
        let secrets = blocking(|| self.check_secrets());
        let (roster, mesh) = (self.trust.roster(), self.mesh.get());
        let friends = roster.entries().iter().filter(|entry| !entry.blocked);
        let friends = friends.filter_map(|entry| Some(network::friend(mesh?, &roster, entry)));
        let (sandbox, services, mut friends) =
            tokio::join!(self.check_sandbox(), self.check_services(), join_all(friends));
        friends.sort_by(|a, b| a.subject.cmp(&b.subject));

        let mut node =
            vec![self.check_daemon(), self.check_config(), self.check_friends(), sandbox];
        node.extend(self.home.rules().err().map(|fault| file("gate.yaml", Err(fault.in_full()))));
        node.extend(mesh.map(|mesh| network::this_node(mesh, &roster)));
        node.extend(secrets.into_iter().chain(services).chain([self.check_modules()]));
        let healthy = node.iter().chain(&friends).all(|it| it.health != Health::Fault);
        Ok(Diagnosis { healthy, node, friends })
    }

    /// An invalid config names none, and is reported by itself.
    async fn check_services(&self) -> Vec<Checkup> {
        let Ok(config) = self.home.config() else { return Vec::new() };
        let (models, deerflow, meaning, tools, workers) = tokio::join!(
            self.check_models(&config),
            self.check_deerflow(config.deerflow.as_ref()),
            self.check_meaning(),
            self.check_tools(&config.tools),
            self.check_workers(config.queue.as_ref())
        );
        [models, Vec::from_iter(deerflow), meaning, tools, workers, self.check_channels()].concat()
    }

    fn check_daemon(&self) -> Checkup {
        match self.mesh.get() {
            Some(_) => fine("daemon", format!("runs, as process {}", std::process::id())),
            None => {
                let cause = cause("friends are not checked without it", "run `bundlefabric start`");
                amiss("daemon", Health::Fault, "is not running", [cause])
            }
        }
    }

    fn check_config(&self) -> Checkup {
        let unread = self.home.config().map(|config| config.unknown.into_keys().collect());
        file("config.yaml", unread.map_err(|fault| fault.in_full()))
    }

    fn check_friends(&self) -> Checkup {
        let roster = self.trust.roster();
        let unread = roster.entries().iter().flat_map(|entry| entry.other.keys().cloned());
        file("friends.yaml", self.trust.fault().map_or_else(|| Ok(unread.collect()), Err))
    }

    async fn check_sandbox(&self) -> Checkup {
        let sandbox = Sandbox::new(self.home.config().unwrap_or_default().sandbox);
        let cause = match sandbox.check().await {
            _ if sandbox::exposes(self.home.path()) => cause(
                "every command could read the node's home",
                "move it out of the system's folders",
            ),
            Ok(backend) => return fine("sandbox", format!("works: {backend}")),
            Err(error) => {
                cause(error, "see docs/sandbox.md for what it needs; all else works without it")
            }
        };
        amiss("sandbox", Health::Fault, "runs no command", [cause])
    }
}

/// One of the owner's files, by the keys in it that are not read, or by its fault.
fn file(name: &str, unread: Result<BTreeSet<String>, String>) -> Checkup {
    match unread {
        Ok(keys) if keys.is_empty() => fine(name, "is valid"),
        Ok(keys) => {
            let unread = |key| {
                cause(
                    format!("this version does not read `{key}`"),
                    "check its spelling, or remove it",
                )
            };
            amiss(name, Health::Fault, "has keys that do nothing", keys.iter().map(unread))
        }
        Err(fault) => amiss(name, Health::Fault, "is invalid", [cause(fault, "mend the file")]),
    }
}

/// A fault, from the error of a use case.
pub(crate) fn failed(subject: &str, summary: &str, error: &crate::Error) -> Checkup {
    let hint = error.0.details.hint.as_deref().unwrap_or("see docs/cli.md");
    amiss(subject, Health::Fault, summary, [cause(error, hint)])
}

pub(crate) fn fine(subject: &str, summary: impl Into<String>) -> Checkup {
    amiss(subject, Health::Ok, summary, [])
}

pub(crate) fn amiss(
    subject: &str,
    health: Health,
    summary: impl Into<String>,
    causes: impl IntoIterator<Item = Cause>,
) -> Checkup {
    let causes = causes.into_iter().collect();
    Checkup { subject: subject.into(), health, summary: summary.into(), causes }
}

pub(crate) fn cause(what: impl ToString, hint: &str) -> Cause {
    Cause { what: what.to_string(), hint: hint.into() }
}
