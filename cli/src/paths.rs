//! Files that the user names, on their way to a node that has another working folder or machine.

use std::{
    fmt::Display,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use api::{
    Error, Kind, Remote,
    bundles::{Bundle, Format, Show},
    contents::{DiscardUpload, Download},
    factory::Clones,
    installs::Lock,
};
use pipeline::Address;
use protocol::{BadName, BundleId, Limits};
use reader::{Checkout, GitSource};

use crate::{Result, session::Session};

/// A file or folder on this machine.
pub(crate) enum Given {
    Path(PathBuf),
    /// Cloned here, where the user's credentials are, and not by the node.
    Git(Checkout),
}

impl Given {
    /// A path or a git URL.
    pub(crate) fn source(text: &str) -> Result<Self> {
        match GitSource::parse(text).filter(|_| !Path::new(text).exists()) {
            Some(git) => git
                .and_then(|git| git.checkout())
                .map(Self::Git)
                .map_err(|error| Kind::Invalid.error(error)),
            None => absolute(text).map(Self::Path).map_err(|error| Kind::Invalid.error(error)),
        }
    }

    fn path(&self) -> &Path {
        match self {
            Self::Path(path) => path,
            Self::Git(checkout) => checkout.path(),
        }
    }

    /// Runs `work` with the path by which the node can read it.
    pub(crate) async fn use_on<T>(
        &self,
        api: &Session,
        work: impl AsyncFnOnce(PathBuf) -> Result<T>,
    ) -> Result<T> {
        Self::all(api, &[self.path().into()], async |mut paths| work(paths.remove(0)).await).await
    }

    /// The same for several. For another machine they are uploaded first, and discarded after.
    pub(crate) async fn all<T>(
        api: &Session,
        paths: &[PathBuf],
        work: impl AsyncFnOnce(Vec<PathBuf>) -> Result<T>,
    ) -> Result<T> {
        let Some(remote) = api.remote() else { return work(paths.into()).await };
        let (mut given, mut uploaded) = (paths.to_vec(), Vec::new());
        for path in given.iter_mut().filter(|path| Address::of(path) == Address::Path) {
            let zip =
                tempfile::NamedTempFile::new().map_err(|cause| cannot("pack", path, cause))?;
            let left_out =
                pipeline::pack(path, zip.as_file()).map_err(|error| Kind::Invalid.error(error))?;
            left_out.iter().for_each(|it| api.out.note(format_args!("left out {it}")));
            *path = remote.upload(zip.path()).await?.path;
            uploaded.push(path.clone());
        }
        let result = work(given).await;
        for path in uploaded {
            // If this fails, the node deletes it within the hour.
            let _ = remote.call(DiscardUpload { path }).await;
        }
        result
    }
}

/// Runs `work` with a clone of each git URL among `sources`, by the path that the node reads it at.
pub(crate) async fn with_clones<T>(
    api: &Session,
    sources: &[PathBuf],
    work: impl AsyncFnOnce(Clones) -> Result<T>,
) -> Result<T> {
    let (mut urls, mut checkouts) = (Vec::new(), Vec::new());
    for url in sources.iter().filter(|source| Address::of(source) == Address::Git) {
        checkouts.push(Given::source(&url.to_string_lossy())?);
        urls.push(pipeline::without_credentials(url));
    }
    let paths: Vec<_> = checkouts.iter().map(|it| it.path().into()).collect();
    Given::all(api, &paths, async |paths| work(urls.into_iter().zip(paths).collect()).await).await
}

/// Parses a source of documents. A URL stays its text.
pub(crate) fn source(text: &str) -> io::Result<PathBuf> {
    let path = Path::new(text);
    if path.exists() || Address::of(path) == Address::Path {
        absolute(text)
    } else {
        Ok(path.into())
    }
}

/// Parses the name of a source that is sent its documents, with or without its prefix.
pub(crate) fn ingest(text: &str) -> std::result::Result<BundleId, BadName> {
    text.strip_prefix(Address::INGEST).unwrap_or(text).parse()
}

/// Runs `work` with what a `REF|PATH` may be. A node on this machine settles it when it may be both.
pub(crate) async fn ref_or_path<T>(
    api: &Session,
    text: &str,
    work: impl AsyncFnOnce(Option<String>, Option<PathBuf>) -> Result<T>,
) -> Result<T> {
    let is_path = text.starts_with(['.', '/'])
        || [".bundle", ".skill", "/"].iter().any(|end| text.ends_with(end));
    let given = Given::source(text)?;
    let reference = match &given {
        Given::Path(path) if !is_path && !path.exists() => {
            return work(Some(text.into()), None).await;
        }
        Given::Path(_) if !is_path => Some(text.into()),
        _ => None,
    };
    given.use_on(api, async |path| work(reference, Some(path)).await).await
}

/// Exports from another machine.
pub(crate) async fn download(remote: &Remote, call: Download, to: &Path) -> Result<Bundle> {
    if to.exists() {
        return Err(
            Kind::Conflict.error(format!("{} exists; remove it or name another", to.display()))
        );
    }
    let shown =
        remote.call(Show { reference: call.reference.clone(), brief: true, project: None }).await?;
    let beside = tempfile::tempdir_in(to.parent().unwrap_or(to))
        .map_err(|cause| cannot("write", to, cause))?;
    let zip = beside.path().join("download");
    remote.download(&call, &zip).await?;
    let unpacked = (call.format != Format::Bundle).then(|| pipeline::unpack(&zip, beside.path()));
    let unpacked = unpacked.transpose().map_err(|error| Kind::Invalid.error(error))?;
    fs::rename(unpacked.as_ref().map_or(&*zip, |it| it.path()), to)
        .map_err(|cause| cannot("write", to, cause))?;
    Ok(shown.bundle)
}

/// The project whose lockfile limits what an intent is matched against.
pub(crate) fn project(api: &Session) -> Option<PathBuf> {
    let project = Lock::project_of(&std::env::current_dir().ok()?)?;
    if api.remote().is_some() {
        api.out.note("the node at --node can't see this project's bundlefabric.lock, so all its bundles count");
        return None;
    }
    Some(project)
}

/// Parses a path for the node, whose working folder is not ours.
pub(crate) fn absolute(path: &str) -> io::Result<PathBuf> {
    std::path::absolute(path)
}

/// Reads a text file that the user names; `-` is standard input.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let read = || -> io::Result<Vec<u8>> {
        let source: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        source.take(Limits::DOCUMENT.max() + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().map_err(|cause| cannot("read", path, cause))?;
    Limits::DOCUMENT.check(bytes.len()).map_err(|limit| cannot("read", path, limit))?;
    reader::decode(&bytes)
        .map(Into::into)
        .ok_or_else(|| cannot("read", path, "it is not UTF-8 text"))
}

pub(crate) fn read_texts(paths: &[PathBuf]) -> Result<Vec<String>> {
    paths.iter().map(|path| read_text(path)).collect()
}

pub(crate) fn cannot(verb: &str, path: &Path, cause: impl Display) -> Error {
    Kind::Invalid.error(format!("can't {verb} {}: {cause}", path.display()))
}
