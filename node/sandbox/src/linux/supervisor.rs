//! Judges the calls that are harmless inside the sandbox and harmful outside it: signals, and
//! changes to a file's mode and times.

use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::io::{self, ErrorKind, PipeReader};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::thread;

use libc::{AT_EMPTY_PATH, AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_int, c_long};
use libc::{seccomp_notif, seccomp_notif_resp};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps, UTIME_NOW};
use rustix::io::Errno;
use rustix::process::Pid;

use super::kernel::{self, Listener};

pub(super) struct Supervisor {
    pub(super) listener: Listener,
    pub(super) group: Pid,
    /// The real paths of the folders that the command may change.
    pub(super) writable: Vec<PathBuf>,
}

enum Permitted {
    /// The kernel may make the call. Only for calls judged by their registers alone: what lies in
    /// memory, another thread could swap after the check.
    Proceed,
    /// The supervisor has made the change itself.
    Done,
}

impl Supervisor {
    /// Answers from a thread of its own until `ended` closes. Should the thread fail, the
    /// listener closes with it, and the kernel refuses every call that it would have judged.
    pub(super) fn serve_until(self, ended: PipeReader) -> io::Result<()> {
        thread::Builder::new().name("sandbox".into()).spawn(move || self.serve(&ended)).map(drop)
    }

    fn serve(&self, ended: &PipeReader) -> io::Result<()> {
        // It acts for the command, so it must be able to do no more than the command.
        kernel::drop_capabilities()?;
        loop {
            let answered = match self.listener.receive(ended) {
                Ok(Some(call)) => self.listener.answer(self.answer(&call)),
                Ok(None) => return Ok(()),
                Err(error) => Err(error),
            };
            // A call is not found when its caller was interrupted or killed meanwhile.
            answered.or_else(|error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::Interrupted => Ok(()),
                _ => Err(error),
            })?;
        }
    }

    fn answer(&self, call: &seccomp_notif) -> seccomp_notif_resp {
        let (error, flags) = match self.judge(call) {
            Ok(Permitted::Proceed) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Ok(Permitted::Done) => (0, 0),
            Err(error) => (-error.raw_os_error().unwrap_or(libc::EPERM), 0),
        };
        seccomp_notif_resp { id: call.id, val: 0, error, flags }
    }

    fn judge(&self, call: &seccomp_notif) -> io::Result<Permitted> {
        let caller = Caller(format!("/proc/{}", call.pid).into());
        let [first, second, third, fourth, ..] = call.data.args;
        let id = first as c_int;
        match c_long::from(call.data.nr) {
            libc::SYS_kill
            | libc::SYS_tkill
            | libc::SYS_tgkill
            | libc::SYS_rt_sigqueueinfo
            | libc::SYS_rt_tgsigqueueinfo => self.signal(id),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => self.set_mode(&caller.file_at(AT_FDCWD, first, 0)?, second),
            libc::SYS_fchmod => self.set_mode(&caller.file(id)?, second),
            libc::SYS_fchmodat => self.set_mode(&caller.file_at(id, second, 0)?, third),
            libc::SYS_utimensat => {
                let file = match second {
                    0 => caller.file(id)?,
                    path => caller.file_at(id, path, fourth as c_int)?,
                };
                self.set_times(&file, &caller.times(third)?)
            }
            _ => Err(Errno::NOSYS.into()),
        }
    }

    /// A signal goes to one process of the command: not to a group, and not to the guard.
    fn signal(&self, target: c_int) -> io::Result<Permitted> {
        match Pid::from_raw(target.max(0)) {
            Some(pid) if pid != self.group && kernel::is_member(pid, self.group)? => {
                Ok(Permitted::Proceed)
            }
            _ => Err(Errno::PERM.into()),
        }
    }

    fn set_mode(&self, file: &File, mode: u64) -> io::Result<Permitted> {
        let mode = Mode::from_bits_truncate(mode as u32);
        // Such a program would lend the node's user to whoever runs it later.
        if mode.intersects(Mode::SUID | Mode::SGID) && !file.metadata()?.is_dir() {
            return Err(Errno::PERM.into());
        }
        rustix::fs::chmod(self.changeable(file)?, mode)?;
        Ok(Permitted::Done)
    }

    fn set_times(&self, file: &File, times: &Timestamps) -> io::Result<Permitted> {
        rustix::fs::utimensat(CWD, self.changeable(file)?, times, AtFlags::empty())?;
        Ok(Permitted::Done)
    }

    /// A name for exactly this open file, which no rename or link can redirect, provided that the
    /// file lies in a writable folder.
    fn changeable(&self, file: &File) -> io::Result<String> {
        let name = format!("/proc/self/fd/{}", file.as_raw_fd());
        let real_path = fs::read_link(&name)?;
        if self.writable.iter().any(|folder| real_path.starts_with(folder)) {
            Ok(name)
        } else {
            Err(Errno::PERM.into())
        }
    }
}

/// The `/proc` folder of the thread that waits for an answer.
struct Caller(PathBuf);

impl Caller {
    fn file(&self, descriptor: c_int) -> io::Result<File> {
        locate(&self.descriptor(descriptor), OFlags::empty())
    }

    /// The file that a folder descriptor and the path at `address` name for the caller.
    fn file_at(&self, folder: c_int, address: u64, flags: c_int) -> io::Result<File> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        let length = self.memory()?.read_at(&mut bytes, address)?;
        let path = CStr::from_bytes_until_nul(&bytes[..length]).or(Err(Errno::NAMETOOLONG))?;
        if path.is_empty() {
            return if flags & AT_EMPTY_PATH == 0 {
                Err(Errno::NOENT.into())
            } else {
                self.file(folder)
            };
        }
        let path = Path::new(OsStr::from_bytes(path.to_bytes()));
        // The C library reaches open files this way, and here `self` would be the node.
        let path = match path.strip_prefix("/proc/self") {
            Ok(rest) => self.0.join(rest),
            Err(_) => self.descriptor(folder).join(path),
        };
        let follow = flags & AT_SYMLINK_NOFOLLOW == 0;
        locate(&path, if follow { OFlags::empty() } else { OFlags::NOFOLLOW })
    }

    /// The two `timespec`s at `address`, where null means now.
    fn times(&self, address: u64) -> io::Result<Timestamps> {
        let mut words = [0, UTIME_NOW, 0, UTIME_NOW].map(i64::to_ne_bytes);
        if address != 0 {
            self.memory()?.read_exact_at(words.as_flattened_mut(), address)?;
        }
        let [access, access_nanos, change, change_nanos] = words.map(i64::from_ne_bytes);
        Ok(Timestamps {
            last_access: Timespec { tv_sec: access, tv_nsec: access_nanos },
            last_modification: Timespec { tv_sec: change, tv_nsec: change_nanos },
        })
    }

    fn descriptor(&self, descriptor: c_int) -> PathBuf {
        match descriptor {
            AT_FDCWD => self.0.join("cwd"),
            _ => self.0.join(format!("fd/{descriptor}")),
        }
    }

    fn memory(&self) -> io::Result<File> {
        File::open(self.0.join("mem"))
    }
}

/// Gets hold of a file without opening its content, which for a FIFO or a device would have effects.
fn locate(path: &Path, flags: OFlags) -> io::Result<File> {
    Ok(rustix::fs::open(path, flags | OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?.into())
}
