//! How a copy differs from its release.

use std::{fmt, path::Path};

use super::{
    CopyError, FileSum,
    folder::{Folder, Found, is_litter},
};

/// One file that is not as the release has it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Drift {
    pub path: String,
    pub kind: DriftKind,
}

/// How a file differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DriftKind {
    Changed,
    LineEnds,
    Mode,
    Missing,
    Extra,
}

/// Every difference between `folder` and `expected`, by path. Litter is none.
pub fn compare(folder: &Path, expected: &[FileSum]) -> Result<Vec<Drift>, CopyError> {
    let folder = Folder::open(folder)?;
    let mut drifts = Vec::new();
    for sum in expected {
        let found = folder.as_ref().map_or(Ok(Found::Nothing), |folder| folder.find(&sum.path))?;
        drifts.extend(drift(&found, sum).map(|kind| Drift { path: sum.path.to_string(), kind }));
    }
    let others = folder.map_or(Ok(Vec::new()), |folder| folder.others(expected))?;
    let extra = others.iter().filter(|path| !is_litter(path));
    drifts.extend(extra.map(|it| Drift { path: it.display().to_string(), kind: DriftKind::Extra }));
    drifts.sort();
    Ok(drifts)
}

fn drift(found: &Found, expected: &FileSum) -> Option<DriftKind> {
    match found {
        Found::File(sum) if sum.sha256_lf != expected.sha256_lf => Some(DriftKind::Changed),
        Found::File(sum) if sum.executable != expected.executable => Some(DriftKind::Mode),
        Found::File(sum) => (sum.sha256 != expected.sha256).then_some(DriftKind::LineEnds),
        Found::Folder | Found::Obstacle(_) => Some(DriftKind::Changed),
        Found::Nothing => Some(DriftKind::Missing),
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.kind)
    }
}

impl fmt::Display for DriftKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Changed => "changed",
            Self::LineEnds => "only line ends differ",
            Self::Mode => "the executable bit differs",
            Self::Missing => "missing",
            Self::Extra => "not part of the release",
        })
    }
}
