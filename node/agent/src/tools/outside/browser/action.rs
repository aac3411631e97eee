//! What a model asks of the browser, and what that comes to.

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::refs::{Element, Refs};
use crate::tools::{
    Effect,
    outside::{Context, excerpt::Excerpt},
};

/// They move about, or close something.
const QUIET_KEYS: [&str; 10] = [
    "Tab",
    "Escape",
    "ArrowUp",
    "ArrowDown",
    "ArrowLeft",
    "ArrowRight",
    "PageUp",
    "PageDown",
    "Home",
    "End",
];
const ACTING_KEYS: [&str; 4] = ["Enter", "Space", "Backspace", "Delete"];
const FIELDS: [&str; 2] = ["textbox", "searchbox"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Call {
    profile_id: Option<String>,
    #[serde(flatten)]
    action: Action,
    #[serde(flatten)]
    pub(super) excerpt: Excerpt,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Navigate { url: String },
    Read,
    Back,
    Click { r#ref: String },
    Type { r#ref: String, text: String, submit: Option<bool> },
    Select { r#ref: String, option: String, submit: Option<bool> },
    Press { r#ref: String, key: String },
}

/// A call whose URL is allowed and whose ref is known.
#[derive(Debug)]
pub(super) enum Step {
    Open(Url),
    Read,
    Back,
    On(Box<Element>, Input),
}

#[derive(Debug)]
pub(super) enum Input {
    /// The link's URL is opened, and its scripts don't run: they could send anything.
    Follow(Url),
    Focus,
    Click,
    Type {
        text: String,
        submit: bool,
    },
    Select {
        option: String,
        submit: bool,
    },
    Press(String),
}

impl Call {
    pub(super) fn schema() -> Value {
        let actions = ["navigate", "read", "click", "type", "press", "select", "back"];
        let text = |description| json!({"type": "string", "description": description});
        Excerpt::offer(json!({
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": actions},
                "url": text("For navigate."),
                "ref": text("The element, for click, type, press and select."),
                "text": text("For type. It replaces what the field holds."),
                "option": text("For select: the name of an option."),
                "key": {"type": "string", "enum": keys(), "description": "For press."},
                "submit": {"type": "boolean", "description": "For type and select: then send the form."},
                "profileId": text("Each profile has its own page and cookies. Leave it out unless you need two."),
            },
            "required": ["action"],
        }))
    }

    pub(super) fn profile(&self) -> &str {
        self.profile_id.as_deref().filter(|it| !it.is_empty()).unwrap_or("default")
    }

    pub(super) fn plan(&self, refs: &Refs, context: &Context) -> Result<Step, String> {
        let element = |name| refs.find(self.profile(), name);
        let (element, input) = match &self.action {
            Action::Navigate { url } => return context.page(url).map(Step::Open),
            Action::Read => return Ok(Step::Read),
            Action::Back => return Ok(Step::Back),
            Action::Click { r#ref } => {
                let element = element(r#ref)?;
                let input = match element.leads_to() {
                    Some(url) => Input::Follow(context.page(url)?),
                    None if FIELDS.contains(&&*element.role) => Input::Focus,
                    None => Input::Click,
                };
                (element, input)
            }
            Action::Type { r#ref, text, submit } => {
                (element(r#ref)?, Input::Type { text: text.clone(), submit: *submit == Some(true) })
            }
            Action::Select { r#ref, option, submit } => {
                let submit = *submit == Some(true);
                (element(r#ref)?, Input::Select { option: option.clone(), submit })
            }
            Action::Press { r#ref, key } if keys().contains(&&**key) => {
                (element(r#ref)?, Input::Press(key.clone()))
            }
            Action::Press { .. } => return Err(format!("the keys are {}", keys().join(", "))),
        };
        Ok(Step::On(element.into(), input))
    }
}

impl Step {
    pub(super) fn sends(&self) -> bool {
        matches!(self.effect(), Effect::Sends(_))
    }

    pub(super) fn effect(&self) -> Effect {
        let (element, input) = match self {
            Self::Open(url) => return Effect::Fetches(url.to_string()),
            Self::On(element, input) => (element, input),
            _ => return Effect::ReadsOutside,
        };
        let deed = match input {
            Input::Click => "click".into(),
            Input::Type { text, submit: true } => format!("submit {text:?} in"),
            Input::Select { option, submit: true } => format!("submit {option:?} in"),
            Input::Press(key) if ACTING_KEYS.contains(&&**key) => format!("press {key} in"),
            _ => return Effect::ReadsOutside,
        };
        Effect::Sends(format!("{deed} the {} {:?} on {}", element.role, element.name, element.page))
    }
}

fn keys() -> Vec<&'static str> {
    [&ACTING_KEYS[..], &QUIET_KEYS].concat()
}
