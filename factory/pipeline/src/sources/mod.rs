//! Builds a bundle from the documents in some folders and files.

mod manifest;
mod names;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use jiff::civil::Date;
use protocol::{BundleId, BundlePath, Content, ContentError, File, Hashes, Version, layout};
use reader::{Budget, Document, Reading, Skipped, WalkError};

use self::names::Names;
use crate::{
    LeftOut, Package, Source,
    describe::{Description, describe},
    package::Standing,
};

/// Documents that were read and can all lie in one bundle.
#[derive(Debug)]
pub struct Sources {
    documents: Arc<[Document]>,
    /// Where each document goes.
    paths: Vec<BundlePath>,
    left_out: Vec<LeftOut>,
    hashes: OnceLock<Vec<Hashes>>,
    description: OnceLock<Description>,
}

/// Why no bundle can be built.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("found no Markdown or text documents in {}{}", list(.paths), examples(.left_out))]
    NoDocuments { paths: Vec<PathBuf>, left_out: Vec<LeftOut> },
    #[error(transparent)]
    Walk(#[from] WalkError),
    #[error("can't write the manifest: {0}")]
    Manifest(#[from] serde_saphyr::ser::Error),
    #[error(transparent)]
    Content(#[from] ContentError),
}

impl Sources {
    /// Reads folders and files. With several, each one's documents go under a name of their own.
    pub fn read(paths: &[PathBuf]) -> Result<Self, BuildError> {
        let mut budget = Budget::default();
        let mut names = Names::default();
        let (mut documents, mut bundle_paths, mut left_out) = (Vec::new(), Vec::new(), Vec::new());
        for (source, place) in names::places(paths)? {
            let Reading { documents: read, skipped } = reader::read(source, &mut budget)?;
            if read.is_empty() && skipped.is_empty() {
                left_out.push(LeftOut::new(&source.to_string_lossy(), reader::Reason::Empty));
            }
            for Skipped { path, reason } in skipped {
                left_out.push(LeftOut::new(&place.of(&path), reason));
            }
            for document in read {
                let path = place.of(&document.path);
                match names.claim(&path) {
                    Ok(claimed) => {
                        let path = claimed.as_str()[layout::KNOWLEDGE.len()..].into();
                        documents.push(Document { path, ..document });
                        bundle_paths.push(claimed);
                    }
                    Err(why) => left_out.push(LeftOut::new(&path, why)),
                }
            }
        }
        if documents.is_empty() {
            return Err(BuildError::NoDocuments { paths: paths.into(), left_out });
        }
        Ok(Self {
            documents: documents.into(),
            paths: bundle_paths,
            left_out,
            hashes: OnceLock::new(),
            description: OnceLock::new(),
        })
    }

    /// The documents. Each one's path is the one that it has under `rag/`.
    pub fn documents(&self) -> &[Document] {
        &self.documents
    }

    /// The documents and a manifest, as a draft. Only the first call hashes and describes them.
    pub fn package(
        &self,
        id: &BundleId,
        version: &Version,
        today: Date,
    ) -> Result<Package, BuildError> {
        let description = self.description.get_or_init(|| describe(&self.documents));
        let manifest = Bytes::from(manifest::write(id, version, description, today)?);
        let manifest_path = layout::MANIFEST.parse().expect("the layout's paths are valid");

        let hash = |document: &Document| Hashes::of(document.text.as_bytes());
        let hashes = self.hashes.get_or_init(|| self.documents.iter().map(hash).collect());
        let texts = (0..).map(|at| Bytes::from_owner(Text(self.documents.clone(), at)));
        let documents = self.paths.iter().zip(hashes.iter().copied().zip(texts));

        let (mut files, mut sources) = (Vec::new(), HashMap::new());
        for (path, (hashes, bytes)) in
            documents.chain([(&manifest_path, (Hashes::of(&manifest), manifest.clone()))])
        {
            files.push(File { path: path.clone(), executable: false, hashes });
            sources.insert(path.clone(), Source::Bytes(bytes));
        }
        let standing = Standing::Draft(Content::new(files, Some(&manifest), None)?);
        Ok(Package { standing, sources, left_out: self.left_out.clone(), unpacked: None })
    }
}

/// Lends one document's text to a package, so that it is in memory once.
struct Text(Arc<[Document]>, usize);

impl AsRef<[u8]> for Text {
    fn as_ref(&self) -> &[u8] {
        self.0[self.1].text.as_bytes()
    }
}

fn list(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ")
}

fn examples(left_out: &[LeftOut]) -> String {
    const SHOWN: usize = 5;
    let lines = left_out.iter().take(SHOWN).map(|it| format!("\n  {it}"));
    let more = (left_out.len() > SHOWN).then(|| format!("\n  and {} more", left_out.len() - SHOWN));
    lines.chain(more).collect()
}
