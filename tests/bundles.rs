//! One node: add, build, publish, export, verify.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use anyhow::Result;
use api::bundles::{Bundle, Shown, State};
use protocol::Audience;
use testnet::Ran;

use crate::world::{BACKUPS, World, assert_has, refusal};

#[test]
fn an_unsigned_folder_becomes_a_draft_that_is_replaced_freely() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    world.bundle("runbook", "1.10", BACKUPS)?;
    world.write("runbook/.env", "PASSWORD=x")?;
    assert_has(&studio.ok(&["add", "runbook"])?.stderr, "left out .env");
    let first = studio.list()?.remove(0);
    assert_eq!(
        (first.reference.as_str(), first.state, first.audience),
        ("me/runbook", State::Installed, Audience::Owner)
    );
    assert_eq!((first.version.to_string(), first.files, first.tps), ("1.10".into(), 2, 0.55));

    world.bundle("runbook", "1.0", "# Other\n")?;
    studio.ok(&["add", "runbook"])?;
    let listed = studio.list()?;
    assert!(listed.len() == 1 && listed[0].digest != first.digest);
    Ok(())
}

#[test]
fn one_broken_bundle_among_several_is_named_and_the_others_are_added() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    for (folder, manifest) in
        [("a", "id: a"), ("b", "id: b\nversion: soon"), ("c", "id: c"), ("d", "id: a")]
    {
        world.write(&format!("all/{folder}/manifest.yaml"), manifest)?;
    }
    let ran = studio.run(&["--json", "add", "all"])?.exited(1)?;
    assert_eq!(ran.json::<Vec<Bundle>>()?.len(), 2);
    for part in ["2 of 4 failed", "all/b: manifest.yaml", "line 2", "has the id `a` too"] {
        assert_has(&ran.stderr, part);
    }
    Ok(())
}

#[test]
fn a_manifest_with_nested_keys_and_files_that_are_not_there_publishes_as_it_stands() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    let manifest = "# notes of mine\nid: shop-tags\nversion: 2.0.1\nmeta: {domain: analytics, description: Checks tags}\n\
        context: {platforms: [wordpress, shopify], requires_tools: [inspector]}\nrag: {index: rag/index.qdrant}\n\
        agent: {runtime: deerflow, workflows: agents/workflows.yaml}\n\
        temporal: {freshness_score: 1, usage_count: 9000, last_verified: 2001-01-01}\n\
        security: {shareable: true, public_key: 'ed25519:...'}\npermissions: {read: public}\n";
    world.write("tags/manifest.yaml", manifest)?;
    world.write("studio/config.yaml", "stack: [WordPress]\n")?;
    studio.ok(&["publish", "tags", "--to", "public"])?;
    studio.ok(&["export", "shop-tags", "-o", "out", "--format", "dir"])?;
    assert_eq!(world.read("out/manifest.yaml")?, manifest);

    let Shown { bundle, .. } = studio.json(&["show", "shop-tags"])?;
    assert_eq!((bundle.audience, bundle.tps), (Audience::Public, 0.1));
    assert_has(&bundle.notes[0], "lacks: inspector");
    Ok(())
}

#[test]
fn an_export_passes_the_manuals_check_with_standard_tools() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    world.write("runbook/scripts/run it.sh", "true\n")?;
    fs::set_permissions(
        world.path("runbook/scripts/run it.sh"),
        fs::Permissions::from_mode(0o755),
    )?;
    studio.ok(&["publish", "runbook"])?;
    studio.ok(&["export", "me/runbook", "-o", "out", "--format", "dir"])?;

    let manual = include_str!("../docs/bundle-format.md");
    let script =
        manual.split("```").find(|block| block.contains("openssl pkeyutl")).unwrap_or_default();
    let checked = Ran::from(
        Command::new("sh")
            .args(["-c", script.trim_start_matches("sh")])
            .current_dir(world.path("out")),
    )?;
    assert_eq!(
        checked.stdout, "Files OK\nDigest OK\nSignature Verified Successfully\n",
        "{}",
        checked.stderr
    );
    assert_ne!(fs::metadata(world.path("out/scripts/run it.sh"))?.permissions().mode() & 0o100, 0);
    Ok(())
}

#[test]
fn a_mailed_bundle_keeps_its_publisher_and_its_bytes_and_a_changed_one_is_refused() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = (world.node("studio")?, world.node("laptop")?);
    world.bundle("runbook", "1.0.0", BACKUPS)?;
    let published: Vec<Bundle> = studio.json(&["publish", "runbook"])?;
    studio.ok(&["export", "me/runbook", "-o", "mail.bundle"])?;
    let bytes = fs::read(world.path("mail.bundle"))?;
    for at in (0..bytes.len()).step_by(bytes.len() / 12).chain([bytes.len() - 1]) {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        fs::write(world.path("changed.bundle"), changed)?;
        refusal(&laptop, &["add", "changed.bundle", "--yes"])?;
    }
    assert!(laptop.list()?.is_empty());

    let added: Vec<Bundle> = laptop.json(&["add", "mail.bundle", "--yes"])?;
    assert_eq!(
        (added[0].public_key, added[0].audience),
        (published[0].public_key, Audience::Friends)
    );
    assert!(added[0].reference.starts_with("key-"), "a claimed name is not shown as a trusted one");
    laptop.ok(&["export", &added[0].reference, "-o", "again.bundle"])?;
    assert_eq!(fs::read(world.path("again.bundle"))?, bytes);
    assert_has(&refusal(&laptop, &["publish", "mail.bundle"])?, "not signed again");
    laptop.ok(&["verify", "mail.bundle"])?;
    Ok(())
}

#[test]
fn an_old_file_does_not_replace_a_newer_release() -> Result<()> {
    let world = World::new()?;
    let (studio, laptop) = (world.node("studio")?, world.node("laptop")?);
    for version in ["1", "2"] {
        world.bundle("runbook", version, BACKUPS)?;
        studio.ok(&["publish", "runbook"])?;
        studio.ok(&["export", "me/runbook", "-o", &format!("{version}.bundle")])?;
    }
    laptop.ok(&["add", "2.bundle", "--yes"])?;
    assert_has(&refusal(&laptop, &["add", "1.bundle", "--yes"])?, "older than 2");
    Ok(())
}

#[test]
fn a_secret_stops_publish_and_export_with_its_file_and_line() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    let key = ["AKIA", "Q3EGRZ7XW2M5TKJD"].concat();
    world.bundle("runbook", "1.0.0", &format!("# Keys\n\nUse {key} for this.\n"))?;
    studio.ok(&["add", "runbook"])?;
    assert_has(&refusal(&studio, &["export", "runbook", "-o", "out.bundle"])?, "rag/backups.md:3");
    let said = refusal(&studio, &["publish", "runbook"])?;
    assert_has(&said, "rag/backups.md:3: AWS access key");
    assert!(!said.contains(&key));
    assert_eq!(studio.list()?[0].audience, Audience::Owner);

    let fingerprint = |said: &str| said.split(['(', ')']).nth(1).unwrap_or_default().to_owned();
    studio.ok(&["publish", "runbook", "--allow", &fingerprint(&said)])?;

    world.bundle("runbook", "1.0.1", &world.read("studio/token")?)?;
    let own = fingerprint(&refusal(&studio, &["publish", "runbook"])?);
    assert_has(&refusal(&studio, &["publish", "runbook", "--allow", &own])?, "can never be shared");
    Ok(())
}

#[test]
fn a_published_version_has_one_digest_never_goes_down_and_keeps_its_audience() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    world.bundle("runbook", "1.9", BACKUPS)?;
    studio.ok(&["publish", "runbook", "--to", "owner"])?;
    world.bundle("runbook", "1.9.0", "# Edited\n")?;
    assert_has(&refusal(&studio, &["publish", "runbook"])?, "already published with other content");
    world.bundle("runbook", "1.8", "# Edited\n")?;
    assert_has(&refusal(&studio, &["publish", "runbook"])?, "lower than 1.9");
    world.bundle("runbook", "1.10", "# Edited\n")?;
    assert_eq!(studio.json::<Vec<Bundle>>(&["publish", "runbook"])?[0].audience, Audience::Owner);
    Ok(())
}

#[test]
fn a_manifest_narrows_the_audience_and_publish_says_so() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    world.write("private/manifest.yaml", "id: private\npermissions: {read: friends}\n")?;
    let published: Vec<Bundle> = studio.json(&["publish", "private", "--to", "public"])?;
    assert_eq!(published[0].audience, Audience::Friends);
    assert_has(&published[0].notes.join("\n"), "no wider audience than friends");
    Ok(())
}

#[test]
fn a_build_is_described_by_its_content_and_its_version_rises_after_a_publish() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    let build = || studio.json::<Bundle>(&["build", "handbook", "--name", "handbook"]);
    world.write("handbook/backups.md", BACKUPS)?;
    let first = build()?;
    assert_has(&first.description.to_lowercase(), "snapshots");

    // The word names both the folder of documents and the bundle.
    studio.ok(&["publish", "handbook"])?;
    assert_eq!(build()?.digest, first.digest);
    world.write("handbook/more.txt", "Certificates are renewed in March.")?;
    assert_eq!(build()?.version.to_string(), "0.1.1");
    let rows: Vec<_> = studio.list()?.into_iter().map(|it| (it.reference, it.audience)).collect();
    assert_eq!(
        rows,
        [("me/handbook".into(), Audience::Owner), ("me/handbook@0.1.0".into(), Audience::Friends)]
    );
    Ok(())
}

#[test]
fn a_new_audience_for_an_earlier_release_leaves_a_later_draft_installed() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    world.bundle("runbook", "1", BACKUPS)?;
    studio.ok(&["publish", "runbook"])?;
    world.bundle("runbook", "2", BACKUPS)?;
    studio.ok(&["add", "runbook"])?;
    studio.ok(&["publish", "runbook@1", "--to", "public"])?;
    let rows: Vec<_> =
        studio.list()?.iter().map(|it| (it.version.to_string(), it.state, it.audience)).collect();
    assert_eq!(
        rows,
        [
            ("2".into(), State::Installed, Audience::Owner),
            ("1".into(), State::Announced, Audience::Public)
        ]
    );
    Ok(())
}

#[test]
fn a_workflow_that_can_not_run_is_refused_when_it_is_added() -> Result<()> {
    let world = World::new()?;
    let studio = world.node("studio")?;
    world.workflow(&["true"])?;
    world.write(
        "job/agents/workflows.yaml",
        "workflows:\n- name: run\n  steps:\n  - {id: a, tool: exec}\n",
    )?;
    assert_has(&refusal(&studio, &["add", "job"])?, "agents/workflows.yaml: step `a` needs");
    assert!(studio.list()?.is_empty());
    Ok(())
}
