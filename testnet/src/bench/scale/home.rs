//! A node of a given size. It is built once, and each measurement works on a copy.

use std::{fs, path::Path, time::Duration};

use crate::{
    Dice, Node, Program, Result, Service,
    bench::{
        Samples,
        api::seeded,
        mesh::{manifest, publish_each, publish_up_to_last},
        observer::Observer,
    },
};

/// For each installed bundle.
pub(super) const TASKS: u32 = 10;
pub(super) const ANNOUNCED: u32 = 9;
const PASSAGES: usize = 20;

/// Leaves a home at `kept` that has published `own-0` and so on. Its friend `studio`, who is off,
/// has announced `bundle-0` and so on. Every text has a vector.
pub(super) fn build(
    program: &Program,
    folder: &Path,
    bundles: u32,
    embedder: &Service,
    kept: &Path,
) -> Result<()> {
    let node = seeded(program, folder, bundles * TASKS, &mut Samples::default())?;
    let mut dice = Dice(2);
    publish_each(&node, folder, bundles as usize, |number| {
        let page = (0..PASSAGES).map(|part| dice.passage(part)).collect();
        vec![manifest(&format!("own-{number}"), &mut dice), ("rag/guide.md", page)]
    })?;
    publish_up_to_last(&node, folder, 1)?;

    let studio = Node::init(program, folder, "studio")?;
    publish_up_to_last(&studio, folder, (bundles * ANNOUNCED) as usize)?;
    studio.ok(&["start"])?;
    node.ok(&["start"])?;
    studio.invite(&node)?;
    let observer = Observer::of(&node)?;
    observer.wait_for("studio/last", Duration::from_millis(50))?;
    drop(studio);

    embedder.serve(&node)?;
    observer.wait_for_vectors()?;
    embedder.state().texts = Vec::new();
    node.ok(&["stop"])?;
    // One that was cut short must not pass for whole.
    let partial = kept.with_extension("partial");
    copy(&node.home(), &partial)?;
    fs::rename(partial, kept)?;
    Ok(fs::remove_dir_all(folder)?)
}

/// A running copy of `kept`, which has done whatever a newer program does to an older home.
pub(super) fn open(
    program: &Program,
    folder: &Path,
    kept: &Path,
    embedder: &Service,
) -> Result<Node> {
    copy(kept, &folder.join("node"))?;
    let node = Node::init(program, folder, "node")?;
    embedder.serve(&node)?;
    node.ok(&["start"])?;
    Observer::of(&node)?.wait_for_vectors()?;
    // Or the first commit would wait for all that was copied.
    rustix::fs::sync();
    Ok(node)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            copy(&from, &to)?
        } else {
            fs::copy(from, to).map(drop)?
        }
    }
    Ok(fs::set_permissions(to, from.metadata()?.permissions())?)
}
