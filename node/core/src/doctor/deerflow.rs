//! Tries DeerFlow, without starting a run.

use std::time::Duration;

use agent::deerflow::{Bundles, Client, Settings};
use api::doctor::{Checkup, Health};

use super::{amiss, cause, fine};
use crate::{Node, bundles::Among};

const SUBJECT: &str = "DeerFlow";
const HINT: &str = "see docs/deerflow.md";
const PATIENCE: Duration = Duration::from_secs(30);

impl Node {
    /// With a client of its own, so that the password is tried and not an earlier session.
    pub(super) async fn check_deerflow(&self, settings: Option<&Settings>) -> Option<Checkup> {
        let client = Client::new(settings?.clone(), self.keyring.clone());
        let fault = match tokio::time::timeout(PATIENCE, client.check()).await {
            Ok(Ok(url)) => return Some(self.check_named(&settings?.bundles, &url)),
            Ok(Err(fault)) => self.ledger.secrets.redact(&fault.to_string()).into_owned(),
            Err(_) => format!("it gave no reply within {} seconds", PATIENCE.as_secs()),
        };
        Some(amiss(SUBJECT, Health::Fault, "can't run tasks", [cause(fault, HINT)]))
    }

    fn check_named(&self, bundles: &Bundles, url: &str) -> Checkup {
        let named = if let Bundles::Named(named) = bundles { &named[..] } else { &[] };
        let unknown =
            |it: &String| self.viewer().and_then(|viewer| viewer.find(it, Among::All)).err();
        let causes = Vec::from_iter(named.iter().filter_map(unknown).map(|it| cause(it, HINT)));
        match causes.is_empty() {
            true => fine(
                SUBJECT,
                self.ledger.secrets.redact(&format!("answers, and calls back at {url}")),
            ),
            false => amiss(SUBJECT, Health::Fault, "is not sent all of `deerflow.bundles`", causes),
        }
    }
}
