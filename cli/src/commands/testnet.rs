//! Real nodes on loopback.

use std::path::{Component, Path, PathBuf};

use api::Kind;
use node::{Home, Node};
use testnet::{Program, Suite, Topology};

use crate::paths::{absolute, read_text};
use crate::session::{Owner, owner};
use crate::{Exit, Output, Result, show};

#[derive(clap::Subcommand)]
#[command(defer = true)]
#[expect(clippy::large_enum_variant, reason = "a process has one, and `bench` has many flags")]
pub(crate) enum Command {
    /// Show the whole job on three nodes, then clean up
    Demo {
        /// Documents to build the bundle from [default: this program's manual]
        #[arg(long, value_name = "DIR", value_parser = absolute)]
        from: Option<PathBuf>,
    },
    /// Start nodes that are friends, and leave them running
    Up {
        #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=200))]
        nodes: u16,
        /// Who is whose friend
        #[arg(long, default_value = "line")]
        topology: Shape,
        /// The same seed gives the same random topology
        #[arg(long, value_name = "N", default_value_t = 1)]
        seed: u64,
    },
    /// Stop the nodes of `up`, and delete them
    Down,
    /// Run admission and sync on a made-up network with loss, reordering, partitions and restarts
    Simulate {
        #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(2..=5_000))]
        nodes: u16,
        /// How many runs, each with the next seed
        #[arg(long, value_name = "N", default_value_t = 10)]
        seeds: u16,
        /// The first seed
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u32,
    },
    /// Measure this program
    Bench {
        /// How many times to measure each thing
        #[arg(long, value_name = "N", default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
        runs: u16,
        /// Measure publishing a copy of this folder and fetching it on a friend instead
        #[arg(long, value_name = "DIR", value_parser = absolute, group = "suite")]
        share: Option<PathBuf>,
        /// Then add a line to this file of the copy, and share it again
        #[arg(long, value_name = "PATH", requires = "share", value_parser = inside)]
        edit: Option<PathBuf>,
        /// Measure adding, installing and searching these Agent Skills instead
        #[arg(long, value_name = "DIR", value_parser = absolute, group = "suite")]
        skills: Option<PathBuf>,
        /// Measure building and refreshing a bundle of these documents instead
        #[arg(long, value_name = "DIR", value_parser = absolute, group = "suite")]
        docs: Option<PathBuf>,
        /// What to ask those documents [default: one of their scenarios]
        #[arg(long, value_name = "TEXT", requires = "docs")]
        question: Option<String>,
        /// Measure building a bundle of these documents with all its vectors instead
        #[arg(long, value_name = "DIR", value_parser = absolute, group = "suite")]
        vectors: Option<PathBuf>,
        /// Measure the mesh instead: 50 nodes, a large catalog, and an edit in a large bundle
        #[arg(long, group = "suite")]
        mesh: bool,
        /// The size of that catalog
        #[arg(long, value_name = "N", default_value_t = 100_000, requires = "mesh", value_parser = clap::value_parser!(u32).range(1..200_000))]
        manifests: u32,
        /// Measure how soon a webhook is acknowledged instead
        #[arg(long, group = "suite")]
        channels: bool,
        /// Measure `gate hook` instead
        #[arg(long, group = "suite")]
        hook: bool,
        /// Measure a slow link and reconnections instead, in network namespaces; needs root
        #[arg(long, group = "suite")]
        network: bool,
        /// Measure the quality of routing or retrieval instead, on the labelled set in this folder
        #[arg(long, value_name = "DIR", value_parser = absolute, group = "suite")]
        quality: Option<PathBuf>,
        /// The `search.embedder` for that set
        #[arg(long, value_name = "VALUE", default_value = "builtin", requires = "quality")]
        embedder: String,
        /// Measure making and passing on the vectors of these documents instead, and search on a large node
        #[arg(long, value_name = "DIR", value_parser = absolute, group = "suite")]
        search: Option<PathBuf>,
        /// Measure tasks and conversations instead, with a model that answers at once
        #[arg(long, group = "suite")]
        tasks: bool,
        /// Measure the memory and processor time of an idle daemon with 20 friends instead; it takes five minutes
        #[arg(long, group = "suite")]
        idle: bool,
        /// How many of those conversations go on at once
        #[arg(long, value_name = "N", default_value_t = 500, requires = "tasks", value_parser = clap::value_parser!(u16).range(..=5_000))]
        conversations: u16,
        /// Measure three workers against one instead, with a model that sleeps; needs `redis-server` on the PATH
        #[arg(long, group = "suite")]
        workers: bool,
        /// Measure the gate instead, on this folder's labelled.tsv and nl2bash.txt, beside `cc-safety-net` on the PATH
        #[arg(long, value_name = "DIR", value_parser = absolute, group = "suite")]
        commands: Option<PathBuf>,
        /// Measure the gate on results instead, on each .jsonl file of labelled claims in this folder
        #[arg(long, value_name = "DIR", value_parser = absolute, group = "suite")]
        claims: Option<PathBuf>,
        /// Measure the API and the dashboard instead, on a node with many tasks and audit entries
        #[arg(long, group = "suite")]
        api: bool,
        /// How many of each that node has
        #[arg(long, value_name = "N", default_value_t = 100_000, requires = "api", value_parser = clap::value_parser!(u32).range(1_000..=1_000_000))]
        records: u32,
        /// Measure every command, route, MCP tool and page instead, on a large node and on a tenth of it
        #[arg(long, group = "suite")]
        scale: bool,
        /// The large node's installed bundles; it has ten times as many manifests and tasks
        #[arg(long, value_name = "N", default_value_t = 10_000, requires = "scale", value_parser = clap::value_parser!(u32).range(2_000..=20_000))]
        bundles: u32,
        /// Keep both nodes in this folder as they were built, and use those that are there
        #[arg(long, value_name = "DIR", value_parser = absolute, requires = "scale")]
        keep: Option<PathBuf>,
    },
    /// Give a new node a made-up past, for `bench --api`
    #[command(hide = true)]
    Seed {
        /// A task, as JSON, that the others resemble
        like: PathBuf,
        #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        records: u32,
    },
}

#[derive(Clone, clap::ValueEnum)]
pub(crate) enum Shape {
    /// Each of the next
    Line,
    /// Each of the first
    Star,
    /// Each of up to two earlier nodes
    Random,
}

impl Command {
    pub(crate) async fn run(self, home: Option<&Path>, out: Output) -> Result {
        let program =
            Program::at(std::env::current_exe().map_err(|cause| Kind::Internal.error(cause))?);
        let playground = || Home::at(home).map(|home| home.path().join("testnet"));
        // The nodes are stopped at their next call, which lets the caller clean up after itself.
        let interrupted = program.clone();
        tokio::spawn(
            async move { tokio::signal::ctrl_c().await.map(|()| interrupted.interrupt()) },
        );
        match self {
            Self::Demo { from } => {
                let mut lines = Vec::new();
                let say = |line: testnet::Line| {
                    if !out.json {
                        let _ = out.text(&show::demo_line(&line));
                    }
                    lines.push(line);
                };
                testnet::demo(&program, from.as_deref(), say).map_err(failed)?;
                out.data(&lines, |_| String::new())
            }
            Self::Up { nodes, topology, seed } => {
                let topology = match topology {
                    Shape::Line => Topology::Line,
                    Shape::Star => Topology::Star,
                    Shape::Random => Topology::Random { seed },
                };
                out.data(
                    &testnet::up(&program, &playground()?, nodes.into(), topology)
                        .map_err(failed)?[..],
                    show::nodes,
                )?;
                out.hint("drive one with `bundlefabric --home HOME …`; `bundlefabric testnet down` removes them");
                Ok(Exit::Done)
            }
            Self::Down => {
                let stopped = testnet::down(&program, &playground()?).map_err(failed)?;
                out.data(&stopped[..], |stopped| {
                    format!("removed {}", show::count(stopped.len() as u64, "node", "nodes"))
                })
            }
            Self::Simulate { nodes, seeds, seed } => {
                let mut runs = Vec::new();
                for seed in (u64::from(seed)..).take(seeds.into()) {
                    program.check_interrupt().map_err(failed)?;
                    runs.push(node::simulate(nodes.into(), seed)?);
                }
                out.data(&runs[..], show::simulations)
            }
            Self::Seed { like, records } => {
                let like = serde_json::from_str(&read_text(&like)?);
                let like = like.map_err(|cause| Kind::Invalid.error(cause))?;
                let Owner::Us(claim) = owner(&Home::at(home)?, out).await? else {
                    return Err(Kind::Conflict
                        .error("its daemon runs")
                        .hint("run `bundlefabric stop`"));
                };
                let node = Node::open(claim).await?;
                let seeded = node.seed(&like, records);
                node.close().await;
                Ok(seeded.map(|()| Exit::Done)?)
            }
            Self::Bench {
                runs,
                share,
                edit,
                skills,
                docs,
                question,
                vectors,
                mesh,
                manifests,
                channels,
                hook,
                network,
                quality,
                embedder,
                search,
                tasks,
                idle,
                conversations,
                workers,
                commands,
                claims,
                api,
                records,
                scale,
                bundles,
                keep,
            } => {
                let suite = match skills {
                    Some(skills) => Suite::Skills(skills),
                    None if let Some(files) = share => Suite::Folder { files, edited: edit },
                    None if let Some(docs) = docs => Suite::Docs { docs, question },
                    None if let Some(docs) = vectors => Suite::Vectors(docs),
                    None if let Some(set) = quality => Suite::Quality { set, embedder },
                    None if let Some(documents) = search => Suite::Search(documents),
                    None if let Some(set) = commands => Suite::Commands(set),
                    None if let Some(sets) = claims => Suite::Claims(sets),
                    None if mesh => Suite::Mesh { manifests: manifests as usize },
                    None if api => Suite::Api { records },
                    None if scale => Suite::Scale { bundles, keep },
                    None if channels => Suite::Channels,
                    None if hook => Suite::Hook,
                    None if network => Suite::Network,
                    None if idle => Suite::Idle,
                    None if tasks => Suite::Tasks { conversations: conversations.into() },
                    None if workers => Suite::Workers,
                    None => Suite::Sharing,
                };
                let figures = testnet::bench(&program, runs.into(), suite).map_err(failed)?;
                out.data(&figures[..], show::figures)
            }
        }
    }
}

/// Any other path would lead out of the copy, to a file of the user's.
fn inside(path: &str) -> std::result::Result<PathBuf, &'static str> {
    let is_inside = Path::new(path).components().all(|it| matches!(it, Component::Normal(_)));
    is_inside.then(|| path.into()).ok_or("give its path within the folder")
}

fn failed(error: testnet::Error) -> api::Error {
    Kind::Internal.error(error)
}
