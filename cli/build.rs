//! Packs the program's relocations, where the linker and the C library both know that form.
//!
//! The loader goes through all of them at each start, and unpacked they are megabytes.

use std::{env, fs, path::PathBuf, process::Command};

const PACK: &str = "-Wl,-z,pack-relative-relocs";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if packed_programs_run() == Some(true) {
        println!("cargo::rustc-link-arg-bins={PACK}");
    }
}

/// It tries one out, so a build for another machine is left as it is. glibc knows them from 2.36 on.
fn packed_programs_run() -> Option<bool> {
    let target = env::var("TARGET").ok().filter(|it| it.ends_with("linux-gnu"))?;
    env::var("HOST").ok().filter(|host| *host == target)?;
    let program = PathBuf::from(env::var_os("OUT_DIR")?).join("probe");
    let source = program.with_extension("rs");
    fs::write(&source, "fn main() {}").ok()?;

    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(source).arg("-o").arg(&program).arg(format!("-Clink-arg={PACK}"));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split_terminator('\x1f'));
    Some(
        rustc.output().ok()?.status.success()
            && Command::new(program).output().ok()?.status.success(),
    )
}
