//! The vault's use cases. A value goes in, and no reply or audit entry ever has it.

mod learn;

use std::sync::Mutex;

use api::{
    Kind,
    config::{ImportSecrets, ListSecrets, RemoveSecret, Secret, SetSecret},
};
use secrets::{LONGEST_SECRET, Reference, SHORTEST_REDACTED, Vault, VaultError, VaultKey};

pub(crate) use self::learn::Learned;
use crate::{
    Actor, Error, Node, Result,
    audit::Note,
    blocking,
    home::{self, Pasted},
    lock, page, random,
};

const LONGEST_NAME: usize = 64;

impl Node {
    /// Lists the vault's entries, by name.
    pub async fn list_secrets(&self, _: &Actor, call: ListSecrets) -> Result<Vec<Secret>> {
        let vault = Vault::read(self.home.path())?;
        let is_after = |name: &&str| Some(*name) > call.cursor.as_deref();
        let names = page(vault.names().collect(), is_after, call.limit);
        Ok(names.into_iter().map(|name| self.stored_secret(name)).collect())
    }

    /// Puts a secret into the vault, or replaces one.
    pub async fn set_secret(&self, actor: &Actor, call: SetSecret) -> Result<Secret> {
        self.check_secret_name(&call.name)?;
        self.store_secret(actor, &call.name, call.value.trim())?;
        Ok(self.stored_secret(&call.name))
    }

    /// Takes a secret out of the vault.
    pub async fn remove_secret(&self, actor: &Actor, call: RemoveSecret) -> Result<Secret> {
        let RemoveSecret { name } = call;
        self.check_secret_name(&name)?;
        self.change_vault(Note::new(actor.name(), "secret.removed", name.clone()), |vault| {
            vault.remove(&name).then_some(()).ok_or_else(|| {
                Error::new(Kind::NotFound, format!("the vault has no secret named {name}"))
                    .hint("see `bundlefabric secret list`")
            })
        })?;
        let used_by = self.users_of(&name);
        let notes = used_by.iter().map(|key| format!("`{key}` in the config still refers to it"));
        Ok(Secret { notes: notes.collect(), name, used_by })
    }

    /// Moves each key that is written in the config into the vault.
    pub async fn import_secrets(&self, actor: &Actor, _: ImportSecrets) -> Result<Vec<Secret>> {
        let mut names = Vec::new();
        // The vault first, so that a crash leaves a key in both places and never in neither.
        self.home.rewrite_config(|text| {
            self.home.outline_of(text)?.pasted().iter().try_fold(text.to_owned(), |text, pasted| {
                let name = self.name_for(pasted)?;
                let text = pasted.replace(&text, &name)?;
                self.store_secret(actor, &name, &pasted.secret)?;
                names.push(name);
                Ok(text)
            })
        })?;
        Ok(names.iter().map(|name| self.stored_secret(name)).collect())
    }

    fn store_secret(&self, actor: &Actor, name: &str, value: &str) -> Result<()> {
        match value.len() {
            0 => return Err(Error::invalid("the secret is empty, so nothing was stored")),
            1..=LONGEST_SECRET => {}
            _ => return Err(Error::new(Kind::TooLarge, "the limit for a secret is 64 KiB")),
        }
        self.change_vault(Note::new(actor.name(), "secret.set", name.into()), |vault| {
            let key = self.vault_key()?;
            vault.insert(name, value, &key, random());
            Ok(())
        })
    }

    fn change_vault(&self, note: Note, edit: impl FnOnce(&mut Vault) -> Result<()>) -> Result<()> {
        static EDITING: Mutex<()> = Mutex::new(());
        blocking(|| {
            let _editing = lock(&EDITING);
            // Before, too: a value that is replaced may still be valid somewhere.
            self.keyring.learn_vault();
            let mut vault = Vault::read(self.home.path())?;
            edit(&mut vault)?;
            // The entry first, so that no crash leaves a change unrecorded.
            self.ledger.note(note)?;
            home::write(&self.home.path().join(Vault::FILE), &vault.text())?;
            self.keyring.learn_vault();
            self.meanings.forget_keys();
            self.engines.forget_keys();
            self.channels.forget_keys();
            Ok(())
        })
    }

    /// A new key is durable before anything is stored under it.
    fn vault_key(&self) -> Result<VaultKey> {
        if let Some(key) = VaultKey::read(self.home.path())? {
            return Ok(key);
        }
        let (key, file) = (VaultKey::new(random()), self.home.path().join(VaultKey::FILE));
        if file.is_symlink() {
            let message = format!("{} is a link to a file that is not there", file.display());
            return Err(Error::new(Kind::Conflict, message).hint("mount its disk, or delete it"));
        }
        home::write(&file, &key.text()).map(|()| key)
    }

    /// The name is not quoted, since it may be the secret.
    fn check_secret_name(&self, name: &str) -> Result<()> {
        let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.len() <= LONGEST_NAME
            && name.chars().all(is_in_name);
        let fault = match is_valid {
            true if self.ledger.secrets.scan(name).is_empty() => return Ok(()),
            true => "that name looks like a secret",
            false => "a secret's name is a letter, then up to 63 letters, digits, `-`, `_` and `.`",
        };
        Err(Error::invalid(fault).hint("name it as in `bundlefabric secret set openai`"))
    }

    /// After its place in the config, and not that of an entry with another value.
    fn name_for(&self, Pasted { key, secret }: &Pasted) -> Result<String> {
        let vault = Vault::read(self.home.path())?;
        let stem: String = key.chars().filter(|c| is_in_name(*c)).take(LONGEST_NAME - 8).collect();
        let has_it = |name: &str| {
            self.keyring.reveal(&Reference::Vault(name.into())).is_ok_and(|it| it == *secret)
        };
        Ok(Secret::free_name(&stem, |name| vault.names().all(|it| it != name) || has_it(name)))
    }

    fn stored_secret(&self, name: &str) -> Secret {
        let note = match self.keyring.reveal(&Reference::Vault(name.into())) {
            Ok(value) => (value.len() < SHORTEST_REDACTED).then(|| {
                format!(
                    "{name} has fewer than {SHORTEST_REDACTED} characters, so it is not redacted"
                )
            }),
            Err(fault) => Some(fault.to_string()),
        };
        Secret { name: name.into(), used_by: self.users_of(name), notes: Vec::from_iter(note) }
    }

    fn users_of(&self, name: &str) -> Vec<String> {
        let references = self.home.outline().unwrap_or_default().references().into_iter();
        references.filter(|(_, it)| *it == Reference::Vault(name.into())).map(|it| it.0).collect()
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

impl From<VaultError> for Error {
    fn from(error: VaultError) -> Self {
        Self::new(Kind::Conflict, error)
    }
}
