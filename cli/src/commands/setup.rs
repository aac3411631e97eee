//! Setting up a model: by questions on a terminal, or by flags.

use std::{fmt::Display, io, path::Path, process};

use api::{
    Kind,
    config::{GetSetting, ListSecrets, Secret, SetSecret, SetSetting},
    doctor::{Health, TryModel},
};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use console::Term;
use dialoguer::{Input, Select};
use node::Provider;
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use crate::{Exit, Output, Result, paths::read_text, session::Target, show};

// The answers that are given as flags. With a terminal and no `--model`, the rest are asked for.
#[derive(clap::Args)]
pub(crate) struct Setup {
    /// Who serves the model; `openai` is also any server that is compatible with it
    #[arg(long, value_parser = providers())]
    provider: Option<Provider>,
    /// The name that the provider knows the model by
    #[arg(long, value_name = "NAME", requires = "provider")]
    model: Option<String>,
    /// Where it is [default: the provider's own]
    #[arg(long, value_name = "URL", requires = "model")]
    base_url: Option<String>,
    /// The variable that has the key [default: the provider's usual one, at its own URL]
    #[arg(long, value_name = "NAME", requires = "model", group = "key")]
    key_env: Option<String>,
    /// The entry of the vault that has the key
    #[arg(long, value_name = "NAME", requires = "model", group = "key")]
    key_vault: Option<String>,
    /// Read the key from stdin, into the vault
    #[arg(long, requires = "model", group = "key")]
    key_stdin: bool,
    /// Add it after the other models, and not in place of the first
    #[arg(long)]
    fallback: bool,
    /// Save it without sending it a request
    #[arg(long)]
    no_try: bool,
}

fn providers() -> impl TypedValueParser<Value = Provider> {
    PossibleValuesParser::new(Provider::ALL.map(Provider::name))
        .try_map(|name| serde_json::from_value::<Provider>(name.into()))
}

/// The node, which is let go of between calls.
#[derive(Clone, Copy)]
struct Guide<'a> {
    target: &'a Target,
    out: Output,
}

impl Setup {
    pub(crate) async fn run(self, target: &Target, out: Output) -> Result {
        let (guide, is_guided) = (Guide { target, out }, self.model.is_none());
        if is_guided && !Output::has_person() {
            return Err(Kind::Invalid.error("there is no terminal to ask on").hint(
                "pass --provider and --model, or change one key with `bundlefabric config set KEY VALUE`",
            ));
        }
        if is_guided {
            leave_on_interrupt()?;
        }
        let models = target.call(out, GetSetting { key: "models".into() }).await?.value;
        let models = models.as_array().map_or(&[][..], Vec::as_slice);
        let first = models.first().and_then(|first| first["model"].as_str());
        let is_fallback = match first.filter(|_| is_guided && !self.fallback) {
            Some(first) => {
                let places = [format!("in place of {first}"), "as a fallback".into()];
                choose("Set up a model", &places)? == 1
            }
            None => self.fallback,
        };

        let entry = loop {
            let entry = self.entry(guide).await?;
            if self.no_try || guide.answers(&entry).await? {
                break entry;
            }
            match is_guided.then(|| choose("What now", &["start over", "save it anyway", "quit"])) {
                Some(Ok(0)) => {}
                Some(Ok(1)) => break entry,
                _ => {
                    let unsaved = Kind::Unavailable.error("the model was not saved");
                    return Err(unsaved.hint("to save it untried, pass --no-try"));
                }
            }
        };
        guide.set(&format!("models.{}", if is_fallback { models.len() } else { 0 }), entry).await?;
        if is_guided && out.confirm("Add a key for Brave's web search?") == Some(true) {
            let key = guide.ask_for_key("brave", "BRAVE_API_KEY").await?;
            guide.set("tools.brave.api_key", key).await?;
        }
        out.hint("`bundlefabric doctor` says what else works on this machine");
        Ok(Exit::Done)
    }

    /// An entry of `models`, as YAML.
    async fn entry(&self, guide: Guide<'_>) -> Result<String> {
        let provider = match self.provider {
            Some(provider) => provider,
            None => Provider::ALL[choose(PROVIDER, &Provider::ALL.map(Provider::name))?],
        };
        let (model, url, key) = match &self.model {
            Some(model) => (model.clone(), self.base_url.clone(), self.key(provider, guide).await?),
            None => {
                let (model, url) = (ask("Model", None)?, ask("URL", Some(provider.base_url()))?);
                let url = Some(url).filter(|url| url != provider.base_url());
                let key = match provider.key_variable() {
                    Some(_) if url.is_some() && choose(NEEDS_KEY, &["no", "yes"])? == 0 => None,
                    Some(usual) => Some(guide.ask_for_key(provider.name(), usual).await?),
                    None => None,
                };
                (model, url, key)
            }
        };
        let url = url.map(|url| format!(", base_url: {}", json!(url))).unwrap_or_default();
        let key = key.map(|key| format!(", api_keys: [{key}]")).unwrap_or_default();
        Ok(format!("{{provider: {}, model: {}{url}{key}}}", provider.name(), json!(model)))
    }

    async fn key(&self, provider: Provider, guide: Guide<'_>) -> Result<Option<String>> {
        if self.key_stdin {
            return guide.store(provider.name(), read_text(Path::new("-"))?).await.map(Some);
        }
        let stored = self.key_vault.as_deref().map(|name| reference("vault", name));
        Ok(self.key_env.as_deref().map(|name| reference("env", name)).or(stored))
    }
}

const PROVIDER: &str = "Provider (openai is also any server that is compatible with it)";
const NEEDS_KEY: &str = "Does that server need a key";

impl Guide<'_> {
    /// A reference to a key for `service`, as YAML.
    async fn ask_for_key(self, service: &str, variable: &str) -> Result<String> {
        let stored = self.target.call(self.out, ListSecrets::default()).await?;
        let stored = Vec::from_iter(stored.iter().filter(|it| it.name.starts_with(service)));
        let ways = ["type it, and keep it in the vault", "read it from an environment variable"];
        let reuse = stored.iter().map(|it| format!("use {} from the vault", it.name));
        match choose("API key", &Vec::from_iter(ways.map(String::from).into_iter().chain(reuse)))? {
            0 => self.store(service, Output::ask_unseen("Key (not shown)")?).await,
            1 => Ok(reference("env", &ask("Name of the variable", Some(variable))?)),
            nth => Ok(reference("vault", &stored[nth - ways.len()].name)),
        }
    }

    /// Under a name of its own, so that a mistyped key replaces none that works.
    async fn store(self, service: &str, value: String) -> Result<String> {
        let stored = self.target.call(self.out, ListSecrets::default()).await?;
        let name = Secret::free_name(service, |name| stored.iter().all(|it| it.name != name));
        let Secret { name, .. } = self.target.call(self.out, SetSecret { name, value }).await?;
        self.out.note(format_args!("the key is in the vault as {name}"));
        Ok(reference("vault", &name))
    }

    async fn answers(self, entry: &str) -> Result<bool> {
        let found = self.target.call(self.out, TryModel { entry: entry.into() }).await?;
        self.out.aside(show::checkup(&found));
        Ok(found.health == Health::Ok)
    }

    async fn set(self, key: &str, value: String) -> Result {
        let call = SetSetting { key: key.into(), value: Value::String(value) };
        self.out.data(&self.target.call(self.out, call).await?, |_| format!("saved as {key}"))
    }
}

/// A prompt that Ctrl-C ends would leave the cursor hidden or the echo off. And after a call to the
/// daemon, which listens for that signal, it would not end at all.
fn leave_on_interrupt() -> Result<()> {
    let mut interrupt =
        signal(SignalKind::interrupt()).map_err(|cause| Kind::Internal.error(cause))?;
    let modes = tcgetattr(io::stdin()).map_err(|cause| Kind::Internal.error(cause))?;
    tokio::spawn(async move {
        interrupt.recv().await;
        // Nobody is left to tell if these fail.
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &modes);
        let _ = Term::stderr().show_cursor().and_then(|()| Term::stderr().write_line(""));
        process::exit(128 + libc::SIGINT)
    });
    Ok(())
}

fn reference(kind: &str, name: &str) -> String {
    format!("{{{kind}: {}}}", json!(name))
}

fn choose(question: &str, answers: &[impl Display]) -> Result<usize> {
    Select::new().with_prompt(question).items(answers).default(0).interact().map_err(unanswered)
}

fn ask(question: &str, default: Option<&str>) -> Result<String> {
    let input = default.iter().fold(Input::new(), |input, it| input.default((*it).to_owned()));
    let answer: String = input.with_prompt(question).interact().map_err(unanswered)?;
    Ok(answer.trim().into())
}

fn unanswered(cause: dialoguer::Error) -> api::Error {
    // A menu reads Ctrl-C as a key, and may get here before the signal does.
    let _ = Term::stderr().show_cursor();
    Kind::Invalid.error(format!("can't read the answer: {cause}"))
}
