//! A call on several bundles: one that fails does not stop the others.

use std::fmt::Display;

use api::{
    Kind,
    bundles::{Bundle, Offer},
};

use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Batch {
    pub done: Vec<Bundle>,
    pub offers: Vec<Offer>,
    failures: Vec<(String, Error)>,
}

impl Batch {
    /// Gives a success back, and keeps a failure for the end.
    pub(super) fn check<T>(&mut self, subject: impl Display, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failures.push((subject.to_string(), error))).ok()
    }

    pub(super) fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    /// The bundles, or an error that names each failure and still carries them.
    pub(super) fn finish(self) -> Result<Vec<Bundle>> {
        let Self { done, offers, mut failures } = self;
        let total = done.len() + offers.len() + failures.len();
        let mut error = match failures.len() {
            0 if offers.is_empty() => return Ok(done),
            0 => needs_consent(offers.clone()),
            1 if total == 1 => failures.remove(0).1,
            failed => {
                let lines =
                    failures.iter().map(|(subject, error)| format!("\n  {subject}: {error}"));
                let message = format!("{failed} of {total} failed:{}", lines.collect::<String>());
                let mut first = failures.remove(0).1;
                first.0.message = message;
                first
            }
        };
        (error.0.details.done, error.0.details.offers) = (done, offers);
        Err(error)
    }
}

pub(crate) fn needs_consent(offers: Vec<Offer>) -> Error {
    let subject = match &offers[..] {
        [one] => format!("{} {} needs", one.bundle.reference, one.bundle.version),
        many => format!("{} bundles need", many.len()),
    };
    let mut error = Error::new(Kind::NeedsConsent, format!("{subject} your consent"));
    error.0.details.offers = offers;
    error.hint("to consent, run the command again with --yes")
}
