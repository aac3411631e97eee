//! Reading and changing one key of the config. Both work while another key of it is invalid.

use api::{
    Kind,
    config::{GetSetting, SetSetting, Setting, UnsetSetting},
};
use protocol::yaml;
use secrets::Scanner;
use serde_json::Value;

use crate::{
    Actor, Error, Node, Result,
    audit::Note,
    home::{Config, Outline, outline},
};

const READ_AT_START: [&str; 8] =
    ["listen", "api", "api_proxies", "rate_limits", "advertise", "mdns", "upnp", "queue"];
const TOGETHER: &str = "set keys that need each other at once, as in \
    `bundlefabric config set models.0 '{provider: ollama, model: NAME}'`";
const SEE_KEYS: &str = "docs/cli.md lists the keys";

impl Node {
    /// Reads one key.
    pub async fn get_setting(&self, _: &Actor, GetSetting { key }: GetSetting) -> Result<Setting> {
        check_key(&key)?;
        // Not the references too: reading a key should run no program.
        self.keyring.learn_vault();
        Some(self.setting(&key)?).filter(|it| it.is_set || !it.value.is_null()).ok_or_else(|| {
            let message = outline::discreet(&format!("`{key}` is not set"), &key);
            Error::new(Kind::NotFound, message).hint(SEE_KEYS)
        })
    }

    /// Changes one key, unless the value is a secret or is not one that the key takes.
    pub async fn set_setting(&self, actor: &Actor, call: SetSetting) -> Result<Setting> {
        let (key, value) = (call.key, as_yaml(&call.value)?);
        check_key(&key)?;
        let alone = format!("{key}: {value}");
        self.refuse_secret_in(&alone)?;
        self.change_setting(Note::new(actor.name(), "config.set", alone), &key, |text, old| {
            check_place(old, &key)?;
            outline::set(text, &key, &value)
        })
    }

    /// Takes one key out.
    pub async fn unset_setting(&self, actor: &Actor, call: UnsetSetting) -> Result<Setting> {
        let UnsetSetting { key } = call;
        check_key(&key)?;
        let note = Note::new(actor.name(), "config.unset", key.clone());
        self.change_setting(note, &key, |text, old| match old.get(&key) {
            Some(_) => outline::remove(text, &key),
            None => Err(Error::new(Kind::NotFound, "it is not set").hint(SEE_KEYS)),
        })
    }

    /// `entry` is a key and its value, as YAML.
    pub(crate) fn refuse_secret_in(&self, entry: &str) -> Result<()> {
        self.learn_secrets();
        let is_pasted = Outline::parse(entry).is_ok_and(|it| !it.pasted().is_empty());
        (!is_pasted && self.ledger.secrets.scan(entry).is_empty()).then_some(()).ok_or_else(|| {
            Error::invalid("that value is a secret, and the config holds none")
                .hint("run `bundlefabric secret set NAME`, and write {vault: NAME} in its place")
        })
    }

    fn change_setting(
        &self,
        note: Note,
        key: &str,
        edit: impl FnOnce(&str, &Outline) -> Result<String>,
    ) -> Result<Setting> {
        self.home.rewrite_config(|text| {
            let old = self.home.outline_of(text)?;
            let edited = edit(text, &old).and_then(|edited| check(edited, key));
            let edited = edited.map_err(|mut error| {
                let message = format!("`{key}` was not changed: {error}");
                error.0.message = outline::discreet(&message, &format!("{text} {}", note.detail));
                error
            })?;
            // The entry first, so that no change of the gate or of a model goes unrecorded.
            self.ledger.note(note).map(|()| edited)
        })?;
        self.notice_channels();
        let mut setting = self.setting(key)?;
        if setting.notes.is_empty() {
            setting.notes.extend(self.channel_fault(key));
        }
        if self.mesh.get().is_some() && READ_AT_START.contains(&outline::top(key)) {
            setting.notes.push("it takes effect when the daemon next starts".into());
        }
        Ok(setting)
    }

    fn setting(&self, key: &str) -> Result<Setting> {
        let outline = self.home.outline()?;
        let pasted = Scanner::new(outline.pasted().into_iter().map(|it| it.secret).collect());
        let written = outline.get(key).cloned();
        let is_set = written.is_some();
        let mut value = written.unwrap_or_else(|| self.home.default_of(key, self.me()));
        redact(&mut value, &[&pasted, &self.ledger.secrets]);
        let notes = Vec::from_iter(self.home.config().err().map(|fault| fault.in_full()));
        Ok(Setting { key: key.into(), value, is_set, notes })
    }
}

fn check_key(key: &str) -> Result<()> {
    let is_part = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    key.split('.').all(is_part).then_some(()).ok_or_else(|| {
        Error::invalid("a key is words and numbers with dots between them, such as models.0.model")
            .hint(SEE_KEYS)
    })
}

/// Refuses an item past the end of its list, which would leave a gap.
fn check_place(old: &Outline, key: &str) -> Result<()> {
    for (dot, _) in key.match_indices('.') {
        let (list, item) = (&key[..dot], outline::top(&key[dot + 1..]).parse::<usize>());
        let next = old.get(list).and_then(Value::as_array).map_or(0, Vec::len);
        if item.is_ok_and(|item| item > next) {
            return Err(Error::invalid(format!("the next item of that list is `{list}.{next}`")));
        }
    }
    Ok(())
}

/// Passes `edited` if the top-level key that has changed is valid. Keys that were pasted there
/// earlier don't count, so that they can be mended one by one.
fn check(edited: String, key: &str) -> Result<String> {
    let (top, pasted) =
        (outline::top(key), Outline::parse(&edited).map_err(Error::invalid)?.pasted());
    let mended = pasted.iter().try_fold(edited.clone(), |text, it| it.replace(&text, "later"))?;
    let config = Config::parse_for(&mended, top).map_err(|error| {
        let is_partial = error.to_string().contains("missing field");
        error.hint(if is_partial { TOGETHER } else { SEE_KEYS })
    })?;
    if config.unknown.contains_key(top) {
        return Err(Error::invalid(format!("the config has no key `{top}`")).hint(SEE_KEYS));
    }
    Ok(edited)
}

/// A value as YAML on one line. Text that YAML would cut short or refuse is taken as typed.
pub(crate) fn as_yaml(value: &Value) -> Result<String> {
    let Some(text) = value.as_str().map(str::trim) else { return Ok(value.to_string()) };
    let is_bracketed = text.starts_with('{') || text.starts_with('[') && text.ends_with(']');
    let is_quoted = text.starts_with(['"', '\'']);
    match yaml::from_slice::<Value>(text.as_bytes()) {
        _ if text.is_empty() => Err(Error::invalid("the value is empty")
            .hint("to take a key out, run `bundlefabric config unset KEY`")),
        Err(fault) if is_bracketed => {
            Err(Error::invalid(outline::discreet(&fault.to_string(), text)).about("the value"))
        }
        Ok(read) if text.contains('\n') => Ok(read.to_string()),
        Ok(_) if is_bracketed || is_quoted => Ok(text.into()),
        Ok(Value::Bool(_) | Value::Number(_)) if !text.contains(' ') => Ok(text.into()),
        Ok(Value::String(read)) if read == text && !text.contains([',', '[', ']', '{', '}']) => {
            Ok(read)
        }
        Ok(read @ Value::Object(_)) => Ok(read.to_string()),
        _ => Ok(Value::from(text).to_string()),
    }
}

fn redact(value: &mut Value, scanners: &[&Scanner]) {
    match value {
        Value::String(text) => scanners.iter().for_each(|it| *text = it.redact(text).into()),
        Value::Array(items) => items.iter_mut().for_each(|it| redact(it, scanners)),
        Value::Object(fields) => fields.values_mut().for_each(|it| redact(it, scanners)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_brackets_make_a_list_or_a_map() {
        for (typed, written) in [
            ("50", "50"),
            ("1.10", "1.10"),
            ("llama3:8b", "llama3:8b"),
            ("[a, b]", "[a, b]"),
            ("ollama: b", r#"{"ollama":"b"}"#),
            ("[::1]:7420", r#""[::1]:7420""#),
            ("a, b", r#""a, b""#),
            ("notes #2", r#""notes #2""#),
            ("*all", r#""*all""#),
        ] {
            assert_eq!(as_yaml(&typed.into()).unwrap(), written);
        }
        assert!(as_yaml(&"{env: A".into()).is_err());
    }
}
