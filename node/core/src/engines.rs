//! The models, the sandbox and DeerFlow. Each lasts until its settings change, since it learns as it
//! is used: which keys rest, whether it confines, and its session.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use agent::deerflow::{self, Desks};
use models::chat::{ModelSettings, Models, Request, Turn};
use sandbox::Sandbox;
use secrets::Keyring;
use serde::de::DeserializeOwned;

use crate::{Node, Result, access, home::Config, lock};

pub(crate) struct Engines {
    keyring: Keyring,
    models: Kept<Vec<ModelSettings>, Models>,
    sandbox: Kept<sandbox::Settings, Sandbox>,
    deerflow: Kept<deerflow::Settings, deerflow::Client>,
    pub desks: Desks,
}

impl Engines {
    pub(crate) fn new(keyring: Keyring) -> Self {
        Self {
            keyring,
            models: Kept(None.into()),
            sandbox: Kept(None.into()),
            deerflow: Kept(None.into()),
            desks: Desks::new(access::new_token),
        }
    }

    /// None if the config has no model.
    pub(crate) fn models(&self, config: &Config) -> Option<Arc<Models>> {
        let make = |settings| Models::new(settings, self.keyring.clone());
        (!config.models.is_empty()).then(|| self.models.get(&config.models, make))
    }

    /// Has the models read their keys again, and ends the rests of the old ones.
    pub(crate) fn forget_keys(&self) {
        lock(&self.models.0).take();
    }

    pub(crate) fn deerflow(&self, settings: &deerflow::Settings) -> Arc<deerflow::Client> {
        self.deerflow
            .get(settings, |settings| deerflow::Client::new(settings, self.keyring.clone()))
    }

    pub(crate) fn sandbox(&self, config: &Config) -> Arc<Sandbox> {
        self.sandbox.get(&config.sandbox, Sandbox::new)
    }
}

struct Kept<S, T>(Mutex<Option<(S, Arc<T>)>>);

impl<S: Clone + PartialEq, T> Kept<S, T> {
    fn get(&self, settings: &S, make: impl FnOnce(S) -> T) -> Arc<T> {
        let mut kept = lock(&self.0);
        kept.take_if(|(of, _)| of != settings);
        kept.get_or_insert_with(|| (settings.clone(), make(settings.clone()).into())).1.clone()
    }
}

impl Node {
    /// Asks the model, if there is one, for some JSON that the node can do without. The inner error
    /// says why it gave none.
    pub(crate) async fn consult<T: DeserializeOwned>(
        &self,
        system: &str,
        text: &str,
        patience: Duration,
    ) -> Result<Option<Result<T, String>>> {
        let turn = self.ask_model(system, text, patience).await?;
        Ok(turn.map(|turn| agent::json_in(&turn?.text)))
    }

    /// The same, for its whole reply. What goes and what comes is redacted.
    pub(crate) async fn ask_model(
        &self,
        system: &str,
        text: &str,
        patience: Duration,
    ) -> Result<Option<Result<Turn, String>>> {
        let Some(models) = self.engines.models(&self.home.config()?) else { return Ok(None) };
        self.learn_secrets();
        let redact = |text: &str| self.ledger.secrets.redact(text).into_owned();
        let request = Request { system, intent: &redact(text), ..Request::default() };
        Ok(Some(match tokio::time::timeout(patience, models.reply(request, &mut |_| {})).await {
            Ok(Ok(turn)) => Ok(Turn { text: redact(&turn.text), ..turn }),
            Ok(Err(fault)) => Err(redact(&fault.to_string())),
            Err(_) => Err(format!("it took more than {} s", patience.as_secs())),
        }))
    }
}
