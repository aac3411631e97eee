//! No secret leaves in a bundle.

use std::io;

use api::Kind;
use protocol::VerifiedBundle;
use rayon::prelude::*;
use secrets::{Scanner, Secret};
use store::blobs::{PER_THREAD, Reader};

use crate::{Error, Node, Result, blocking};

/// How much of a file is scanned at once.
const WINDOW: usize = 4 << 20;
/// How much of one window is scanned again with the next, so that no secret is cut in two.
const OVERLAP: usize = 16 << 10;
/// The most findings that an error lists.
const LISTED: usize = 20;

impl Node {
    /// Refuses stored content with a secret in it, by file and line. A finding whose fingerprint
    /// is in `allowed` passes, unless it is one of this node's own.
    pub(super) async fn refuse_secrets(
        &self,
        bundle: &VerifiedBundle,
        allowed: &[String],
    ) -> Result<()> {
        self.refuse_secrets_of(&[bundle], allowed).await?.into_iter().collect()
    }

    /// The same for each of several bundles.
    pub(super) async fn refuse_secrets_of(
        &self,
        bundles: &[&VerifiedBundle],
        allowed: &[String],
    ) -> Result<Vec<Result<()>>> {
        self.learn_secrets();
        let stored = self.blobs.reader().await?;
        Ok(blocking(|| bundles.par_iter().map(|it| self.scan(&stored, it, allowed)).collect()))
    }

    fn scan(&self, stored: &Reader, bundle: &VerifiedBundle, allowed: &[String]) -> Result<()> {
        let (release, files) = (bundle.release(), bundle.content().files());
        let progress =
            self.activities.begin(format!("checking {} for secrets", release.id), release.size);
        let in_each = files.par_iter().with_min_len(PER_THREAD).map(|file| {
            let mut scan = Scan::with(&self.ledger.secrets);
            stored.write_to(file, &mut scan)?;
            progress.advance(file.hashes.size);
            Ok(scan.finish())
        });
        let in_each = files.iter().zip(in_each.collect::<Result<Vec<_>>>()?);
        let found = in_each.flat_map(|(file, found)| found.into_iter().map(|it| (&file.path, it)));
        let found: Vec<_> =
            found.filter(|(_, it)| it.own || !allowed.contains(&it.fingerprint)).collect();
        let Some((_, first)) = found.first() else { return Ok(()) };

        let line = |(path, Secret { kind, line, fingerprint, .. }): &(_, Secret)| {
            format!("\n  {path}:{line}: {kind} ({fingerprint})")
        };
        let lines: String = found.iter().take(LISTED).map(line).collect();
        let more = found.get(LISTED..).filter(|more| !more.is_empty());
        let more = more.map(|more| format!("\n  and {} more", more.len())).unwrap_or_default();
        let error = Error::new(
            Kind::Invalid,
            format!("{} holds what looks like a secret:{lines}{more}", release.id),
        );
        Err(error.hint(if found.iter().any(|(_, secret)| secret.own) {
            "take it out; this node's own secrets can never be shared".into()
        } else {
            format!(
                "take it out, or if it is only an example, pass `--allow {}`",
                first.fingerprint
            )
        }))
    }
}

/// Scans a stream in windows, so that a file of any size takes little memory.
struct Scan<'a> {
    scanner: &'a Scanner,
    window: Vec<u8>,
    /// The lines that lie before the window.
    lines: usize,
    found: Vec<Secret>,
}

impl<'a> Scan<'a> {
    fn with(scanner: &'a Scanner) -> Self {
        Self { scanner, window: Vec::new(), lines: 0, found: Vec::new() }
    }

    fn scan_window(&mut self) {
        let text =
            reader::decode(&self.window).unwrap_or_else(|| secrets::readable(&self.window).into());
        let earlier = self.found.len();
        for secret in self.scanner.scan(&text) {
            let secret = Secret { line: secret.line + self.lines, ..secret };
            if !self.found[..earlier]
                .iter()
                .rev()
                .take_while(|it| it.line > self.lines)
                .any(|it| *it == secret)
            {
                self.found.push(secret);
            }
        }
    }

    fn finish(mut self) -> Vec<Secret> {
        self.scan_window();
        self.found
    }
}

impl io::Write for Scan<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.window.extend_from_slice(bytes);
        if self.window.len() >= WINDOW {
            self.scan_window();
            let passed = self.window.drain(..self.window.len() - OVERLAP);
            self.lines += memchr::memchr_iter(b'\n', passed.as_slice()).count();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_secret_at_the_edge_of_a_window_is_found_once_on_its_line() {
        let scanner = Scanner::new(vec!["the-node-secret".into()]);
        let filler = "x".repeat(1023) + "\n";
        for before_edge in [4, 100] {
            let mut text = filler.repeat(WINDOW / filler.len());
            text.replace_range(WINDOW - before_edge.., "the-node-secret\n");
            text += &filler.repeat(8);
            let mut scan = Scan::with(&scanner);
            text.as_bytes().chunks(1024).for_each(|piece| scan.write_all(piece).unwrap());
            let lines: Vec<_> = scan.finish().iter().map(|secret| secret.line).collect();
            assert_eq!(lines, [WINDOW / filler.len()]);
        }
    }
}
