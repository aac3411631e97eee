//! Checks a signed folder against its seal.

use std::{collections::HashSet, path::Path};

use protocol::{
    BundlePath, Digest, File, Limits, Listing, Statement, StatementError, VerifiedRelease, layout,
};
use reader::{Budget, Found, Reason, Selection, Walk};

use super::{
    Edit, OpenError,
    files::{Files, read_to_limit},
};
use crate::{LeftOut, Package, package::Standing};

const LONGEST_LINE: u64 = Limits::PATH.max() + Listing::LINE_OVERHEAD;
pub(crate) const LONGEST_LISTING: u64 = Limits::BUNDLE_FILES.max() * LONGEST_LINE;

/// The limits count content, so the seal and some litter come on top of them.
pub(super) fn budget() -> Budget {
    Budget::with_spare(1_000, LONGEST_LISTING + (16 << 20))
}

/// Whether a folder has a release of ours, valid or not, and not just a file of that name.
pub(super) fn is_sealed(root: &Path) -> bool {
    let release = root.join(layout::RELEASE);
    release.is_file()
        && read_to_limit(&release, Limits::STATEMENT.max())
            .is_ok_and(|json| String::from_utf8_lossy(&json).contains("\"bundlefabric.release."))
}

pub(super) fn open(root: &Path) -> Result<Package, OpenError> {
    let Walk { files: found, skipped } = reader::walk(root, Selection::Everything, &mut budget())?;
    let mut left_out = Vec::new();
    for skipped in skipped {
        match skipped.reason {
            Reason::VersionControl => left_out.push(skipped.into()),
            _ => return Err(skipped.into()),
        }
    }
    let (release, listing) = read_seal(&found)?;
    let files = listed_files(found, &listing, &mut left_out)?;

    let hashed = files.hash(&|_, _| None)?.into_iter();
    let checked = hashed.zip(listing.entries()).map(|(file, entry)| match file {
        // Some file systems and zip tools lose the executable bit, or set it on every file.
        file if file.hashes.sha256 == entry.sha256 => {
            Ok(File { executable: entry.executable, ..file })
        }
        file => Err(Edit::Changed(file.path.to_string()).into()),
    });
    let content = files.content(checked.collect::<Result<_, OpenError>>()?)?;
    let standing = Standing::Signed(release.check_content(content).map_err(Edit::Mismatch)?);
    Ok(Package { standing, sources: files.into_sources(), left_out, unpacked: None })
}

/// The release, whose signature holds, and the listing that it names.
fn read_seal(found: &[Found]) -> Result<(VerifiedRelease, Listing), OpenError> {
    let read = |path: &str, max| match found.iter().find(|file| file.path == path) {
        Some(file) => read_to_limit(&file.location, max),
        None => Err(Edit::Missing(path.into()).into()),
    };
    let json = read(layout::RELEASE, Limits::STATEMENT.max())?;
    let signature = read(layout::SIGNATURE, Limits::STATEMENT.max())?;
    let manifest = read(layout::MANIFEST, Limits::MANIFEST.max())?;
    let release = Statement::from_parts(&json, &signature, &manifest)
        .and_then(VerifiedRelease::try_from)
        .map_err(|error| match error {
            StatementError::Signature => Edit::Signature,
            StatementError::OtherManifest => Edit::Changed(layout::MANIFEST.into()),
            error => Edit::Release(error),
        })?;

    let sums = read(layout::SUMS, release.files * LONGEST_LINE)?;
    if Digest::of(&sums) != release.digest {
        return Err(Edit::Changed(layout::SUMS.into()).into());
    }
    Ok((release, Listing::parse(&sums).map_err(Edit::Listing)?))
}

/// Exactly the files of the listing. Any other, but for the seal and litter, is refused.
fn listed_files(
    found: Vec<Found>,
    listing: &Listing,
    left_out: &mut Vec<LeftOut>,
) -> Result<Files, OpenError> {
    let paths = || listing.entries().iter().map(|entry| &entry.path);
    let listed: HashSet<_> = paths().collect();
    let (content, others): (Vec<_>, Vec<_>) = found
        .into_iter()
        .filter(|file| !layout::SEAL.contains(&file.path.as_str()))
        .partition(|file| BundlePath::from_disk(&file.path).is_ok_and(|it| listed.contains(&it)));

    let files = Files::new(content)?;
    if let Some(missing) = paths().find(|path| !files.contains(path)) {
        return Err(Edit::Missing(missing.to_string()).into());
    }
    for Found { path, .. } in others {
        if !reader::is_litter(&path) {
            return Err(Edit::Unlisted(path).into());
        }
        left_out.push(LeftOut::new(&path, Reason::Litter));
    }
    Ok(files)
}
