//! The Landlock rules: which files a command may open, and for what.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::fs::{Mode, OFlags};

use crate::{Job, SandboxError, system};

/// Linux 5.19. With these rights and the filter, the sandbox is complete.
const REQUIRED: ABI = ABI::V2;
/// Linux 6.12. What this adds is a second lock on doors that the filter already shuts.
const WANTED: ABI = ABI::V6;

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// The files of one job.
pub(super) struct Files {
    pub(super) ruleset: OwnedFd,
    /// The real paths of the folders that the command may change.
    pub(super) writable: Vec<PathBuf>,
}

impl Files {
    pub(super) fn of(job: &Job) -> Result<Self, SandboxError> {
        let required = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(REQUIRED))
            .map_err(|_| SandboxError::UnsupportedKernel)?;
        let mut ruleset = allow_system(required).map_err(refused)?;

        let mut writable = Vec::new();
        let dir = job.dir.as_ref().map(|dir| (&dir.path, dir.writable));
        let read_only = job.read_only.iter().map(|path| (path, false));
        for (path, may_write) in read_only.chain([(&job.scratch, true)]).chain(dir) {
            let (folder, real_path) =
                open(path).map_err(|cause| SandboxError::Folder { path: path.clone(), cause })?;
            ruleset =
                ruleset.add_rule(PathBeneath::new(folder, rights(may_write))).map_err(refused)?;
            writable.extend(may_write.then_some(real_path));
        }
        let ruleset = Option::from(ruleset).ok_or(SandboxError::UnsupportedKernel)?;
        Ok(Self { ruleset, writable })
    }
}

fn allow_system(required: Ruleset) -> Result<RulesetCreated, RulesetError> {
    required
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(WANTED))?
        .scope(Scope::from_all(WANTED))?
        .create()?
        .add_rules(path_beneath_rules(system::readable(), rights(false)))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile))
}

fn rights(may_write: bool) -> BitFlags<AccessFs> {
    if may_write {
        AccessFs::from_all(WANTED)
            & !(AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::MakeSock | AccessFs::IoctlDev)
    } else {
        AccessFs::from_read(WANTED)
    }
}

fn open(folder: &Path) -> io::Result<(File, PathBuf)> {
    let real_path = folder.canonicalize()?;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    Ok((rustix::fs::open(&real_path, flags, Mode::empty())?.into(), real_path))
}

fn refused(error: RulesetError) -> SandboxError {
    SandboxError::Landlock(io::Error::other(error))
}
