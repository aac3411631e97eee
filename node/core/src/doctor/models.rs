//! Tries language models with one real request each.

use std::time::{Duration, Instant};

use agent::deerflow::Bundles;
use api::doctor::{Checkup, Health, TryModel};
use futures::future::join_all;
use models::chat::{ModelSettings, Models, Request};
use protocol::yaml;

use super::{amiss, cause, fine};
use crate::{
    Actor, Error, Node, Result,
    home::{Config, outline},
    settings::as_yaml,
};

/// A local server may have to load the model first.
const PATIENCE: Duration = Duration::from_secs(90);
/// Room for a model that thinks before it answers.
const OUTPUT: u32 = 2_000;

impl Node {
    /// Tries a model that need not be in the config.
    pub async fn try_model(&self, _: &Actor, TryModel { entry }: TryModel) -> Result<Checkup> {
        let entry = as_yaml(&entry)?;
        self.refuse_secret_in(&format!("entry: {entry}"))?;
        let model = yaml::from_slice(entry.as_bytes());
        let model =
            model.map_err(|it| Error::invalid(outline::discreet(&it.to_string(), &entry)))?;
        Ok(self.check_model(model).await)
    }

    pub(super) async fn check_models(&self, config: &Config) -> Vec<Checkup> {
        let Config { models, deerflow, queue, .. } = config;
        if models.is_empty() {
            let so = match (deerflow.as_ref().map(|it| &it.bundles), queue) {
                (Some(Bundles::All), _) => {
                    "DeerFlow's models answer tasks, and nothing else has one"
                }
                (_, Some(_)) => "a task on a worker has that worker's model, if it has one",
                (Some(_), None) => "only the bundles that go to DeerFlow have one",
                (None, None) => "answers are quoted passages",
            };
            let cause = cause(so, "run `bundlefabric config`");
            return vec![amiss("model", Health::Note, "is not set up", [cause])];
        }
        join_all(models.iter().map(|model| self.check_model(model.clone()))).await
    }

    /// Alone and anew, so that no other model answers for it and no key is resting.
    async fn check_model(&self, model: ModelSettings) -> Checkup {
        let (subject, start) = (format!("model {}", model.name()), Instant::now());
        let alone = Models::new(vec![model], self.keyring.clone());
        let request = Request {
            system: "This is a test of the connection.",
            intent: "Reply with one word: ready",
            max_output: Some(OUTPUT),
            ..Request::default()
        };
        let fault = match tokio::time::timeout(PATIENCE, alone.reply(request, &mut |_| {})).await {
            Ok(Ok(_)) => return fine(&subject, format!("answers, in {:.1?}", start.elapsed())),
            Ok(Err(fault)) => fault.to_string(),
            Err(_) => format!("it gave no whole reply within {} seconds", PATIENCE.as_secs()),
        };
        let hint = "check its name, URL and key; `bundlefabric config` sets them and tries again";
        amiss(&subject, Health::Fault, "does not answer", [cause(fault, hint)])
    }
}
