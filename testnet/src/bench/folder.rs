//! A given folder, from `publish` until a friend has it, and again after an edit of one file.

use std::{fs, io::Write, path::Path, process::Command, time::Instant};

use super::{
    Samples,
    docs::{SETTLED, copy_all},
    milliseconds,
    observer::peak_megabytes,
    quality::about,
};
use crate::{Error, Node, Program, Ran, Result, write_files};

/// Two new nodes, so that nothing is stored already.
struct Friends<'a> {
    studio: Node,
    laptop: Node,
    place: &'a Path,
    /// The flags of `publish`.
    flags: &'a [String],
}

/// The bundle is a copy of `given`, with a manifest. It reaches no node but the run's own.
pub(super) fn measure(
    program: &Program,
    folder: &Path,
    (given, edited): (&Path, Option<&Path>),
    runs: usize,
    samples: &mut Samples,
) -> Result<()> {
    let (mut flags, mut done) = (Vec::new(), 0);
    while done < runs {
        let place = tempfile::tempdir_in(folder)?;
        let place = place.path();
        copy_all(given, &place.join("files")).map_err(|error| about(given, error))?;
        let (studio, laptop) =
            (Node::started(program, place, "studio")?, Node::started(program, place, "laptop")?);
        studio.befriend(&laptop)?;
        let friends = Friends { studio, laptop, place, flags: &flags };
        match friends.run(edited, samples) {
            Ok(()) => {
                for (who, node) in [("publisher", &friends.studio), ("friend", &friends.laptop)] {
                    samples.add(&format!("peak memory of the {who}"), "MB", peak_megabytes(node)?);
                }
                done += 1;
            }
            // Real documents have examples of secrets. They are still scanned for in the next try.
            Err(Error::Exit { output, .. }) if allow_findings(&output, &mut flags) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Adds an `--allow` for each secret that `refusal` lists, and says whether any was new.
fn allow_findings(refusal: &str, flags: &mut Vec<String>) -> bool {
    let (_, findings) = refusal.split_once("looks like a secret:").unwrap_or_default();
    let known = flags.len();
    for (_, fingerprint) in findings.lines().filter_map(|it| it.strip_suffix(')')?.rsplit_once('('))
    {
        let flag = format!("--allow={fingerprint}");
        if !flags.contains(&flag) {
            flags.push(flag);
        }
    }
    flags.len() > known
}

impl Friends<'_> {
    fn run(&self, edited: Option<&Path>, samples: &mut Samples) -> Result<()> {
        let mut timed = |what: &str, version| -> Result<()> {
            let times = self.share("files", version)?;
            for (step, time) in ["published", "fetched", "exported"].into_iter().zip(times) {
                samples.add(&format!("{what}: {step}"), "ms", time);
            }
            Ok(())
        };
        // Friends have shared something before, so the first use of a daemon is not timed.
        self.share("hello", 1)?;
        let Some(edited) = edited else { return timed("the folder", 1) };
        let file = fs::File::options().append(true).open(self.place.join("files").join(edited));
        let mut file = file.map_err(|error| about(edited, error))?;
        std::thread::sleep(SETTLED);
        timed("the folder", 1)?;
        writeln!(file, "One more line.")?;
        timed("one edit", 2)
    }

    /// The milliseconds from the start until it is published, fetched, and written out as a folder.
    fn share(&self, id: &str, version: u32) -> Result<[f64; 3]> {
        let Self { studio, laptop, place, flags } = self;
        write_files(
            &place.join(id),
            &[("manifest.yaml", format!("id: {id}\nversion: {version}\n"))],
        )?;
        // Earlier work may have left something to index, and pages to write.
        studio.ok(&["search", "anything"])?;
        laptop.ok(&["search", "anything"])?;
        rustix::fs::sync();

        let (path, release, copy) =
            (format!("./{id}"), format!("studio/{id}@{version}"), format!("{id}-{version}"));
        let publish = ["publish", &path].into_iter().chain(flags.iter().map(String::as_str));
        let start = Instant::now();
        let after = |node: &Node, args: &[&str]| node.ok(args).map(|_| milliseconds(start));
        let times = [
            after(studio, &Vec::from_iter(publish))?,
            after(laptop, &["fetch", &release, "--yes"])?,
            after(laptop, &["export", &release, "--format", "dir", "-o", &copy])?,
        ];
        let mut diff = Command::new("diff");
        diff.args(["-rq", "-x", "identity", "-x", "signatures", id, &copy]).current_dir(place);
        Ran::from(&mut diff)?.exited(0).map(|_| times)
    }
}
