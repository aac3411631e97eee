//! Turns rules about system calls into the BPF program that seccomp runs.

use std::mem::offset_of;

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_int, c_long,
    seccomp_data, sock_filter,
};

#[cfg(target_arch = "x86_64")]
const AUDIT_ARCH: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const AUDIT_ARCH: u32 = 0xC000_00B7;

/// What becomes of a call.
#[derive(Clone, Copy)]
pub(super) enum Action {
    Allow,
    /// Fails with this error number.
    Fail(c_int),
    /// Reports success and does nothing.
    Ignore,
    /// Waits for the supervisor's answer.
    Ask,
}

/// A test of one argument, by its position. Only the low 32 bits count: the kernel drops the rest
/// of every argument that is tested here, so a full comparison could be dodged.
#[derive(Clone, Copy)]
pub(super) struct Argument {
    position: usize,
    mask: u32,
    value: u32,
}

impl Argument {
    pub(super) fn is(position: usize, value: c_int) -> Self {
        Self::masked(position, !0, value)
    }

    pub(super) fn masked(position: usize, mask: c_int, value: c_int) -> Self {
        Self { position, mask: mask.cast_unsigned(), value: value.cast_unsigned() }
    }
}

/// A program in the making. The first rule that matches decides; a call with none is allowed.
pub(super) struct Program(Vec<sock_filter>);

impl Program {
    /// Starts with the calls that no rule could judge. Another architecture's kill the process,
    /// and those numbered above `newest`, x32's among them, seem not to exist.
    pub(super) fn up_to(newest: c_long) -> Self {
        Self(vec![
            load(offset_of!(seccomp_data, arch)),
            jump(BPF_JEQ, AUDIT_ARCH, 1, 0),
            statement(BPF_RET, libc::SECCOMP_RET_KILL_PROCESS),
            load(offset_of!(seccomp_data, nr)),
            jump(BPF_JGT, newest as u32, 0, 1),
            decide(Action::Fail(libc::ENOSYS)),
        ])
    }

    pub(super) fn always(&mut self, calls: &[c_long], action: Action) {
        for &call in calls {
            self.0.extend([jump(BPF_JEQ, call as u32, 0, 1), decide(action)]);
        }
    }

    pub(super) fn when(&mut self, call: c_long, argument: Argument, action: Action) {
        self.compare(call, argument, true, action);
    }

    pub(super) fn unless(&mut self, call: c_long, argument: Argument, action: Action) {
        self.compare(call, argument, false, action);
    }

    fn compare(&mut self, call: c_long, argument: Argument, if_equal: bool, action: Action) {
        self.0.extend([
            jump(BPF_JEQ, call as u32, 0, 5),
            load(offset_of!(seccomp_data, args) + size_of::<u64>() * argument.position),
            statement(BPF_ALU | BPF_AND, argument.mask),
            jump(BPF_JEQ, argument.value, (!if_equal).into(), if_equal.into()),
            decide(action),
            load(offset_of!(seccomp_data, nr)),
        ]);
    }

    /// Allows `call` if one of the tests holds, and otherwise fails it with `error`.
    pub(super) fn only(&mut self, call: c_long, tests: &[Argument], error: c_int) {
        for &argument in tests {
            self.when(call, argument, Action::Allow);
        }
        self.always(&[call], Action::Fail(error));
    }

    pub(super) fn finish(mut self) -> Vec<sock_filter> {
        self.0.push(decide(Action::Allow));
        self.0
    }
}

fn decide(action: Action) -> sock_filter {
    let verdict = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Fail(error) => libc::SECCOMP_RET_ERRNO | error.cast_unsigned(),
        Action::Ignore => libc::SECCOMP_RET_ERRNO,
        Action::Ask => libc::SECCOMP_RET_USER_NOTIF,
    };
    statement(BPF_RET, verdict)
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn jump(test: u32, k: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    sock_filter { jt: skip_if_true, jf: skip_if_false, ..statement(BPF_JMP | test, k) }
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}
