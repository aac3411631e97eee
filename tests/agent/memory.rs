//! What has worked: recalled, forgotten, and kept in a bundle only on request.

use anyhow::Result;
use api::{bundles::Bundle, memory::Lesson};
use testnet::Reply;

use super::{RESTORE, calling, exec, intent, node_with};
use crate::world::{BACKUPS, HOW_TO_RESTORE, NOWHERE, World, assert_has, files_with};

#[test]
fn what_worked_is_recalled_for_a_like_intent_until_it_is_forgotten() -> Result<()> {
    let world = World::new()?;
    let script = calling([exec("false"), exec("echo polished")]);
    let (node, model) = node_with(&world, &["exec"], move |asked| match intent(asked) {
        "polish the zither" => script(asked),
        "polish a flute" => Reply::text("The tape robot stands in Oslo."),
        _ => Reply::text("Done."),
    })?;
    let recalls = |intent| -> Result<bool> {
        node.ok(&["ask", intent, "--bundle", "ops"])?;
        Ok(model.asked().pop().is_some_and(|it| it.messages[0].text.contains("- echo polished")))
    };
    assert!(
        !recalls("polish the zither")?
            && recalls("polishing zithers")?
            && !recalls("feed the cat")?
    );
    recalls("polish a flute")?;
    let [lesson]: [Lesson; 1] = node.json(&["memory", "list"])?;
    assert_eq!(
        (&lesson.bundle[..], &lesson.actions[..]),
        ("me/ops", &["echo polished".into()][..])
    );

    assert_eq!(node.ok(&["memory", "forget", &lesson.id])?.stdout, "forgot 1 lesson\n");
    assert_has(&node.ok(&["audit", "list", "--limit", "1"])?.stdout, "memory.forgotten");
    assert!(!recalls("polishing zithers")?);
    node.run(&["memory", "forget"])?.exited(2)?;
    Ok(())
}

#[test]
fn a_lesson_gets_into_a_bundle_only_when_it_is_kept_and_stays_through_a_refresh() -> Result<()> {
    let world = World::new()?;
    let (node, model) = node_with(&world, &[], |_| Reply::text(RESTORE))?;
    world.write("notes/backups.md", BACKUPS)?;
    node.ok(&["build", "notes", "--name", "notes"])?;
    node.ok(&["ask", &format!("{HOW_TO_RESTORE} of Zanzibar"), "--bundle", "notes"])?;
    node.ok(&["publish", "me/notes"])?;
    node.ok(&["export", "me/notes", "-o", "before", "--format", "dir"])?;
    assert!(!world.path("before/memory").exists());

    let [lesson]: [Lesson; 1] = node.json(&["memory", "list", "--bundle", "notes"])?;
    let draft: Bundle = node.json(&["memory", "keep", &lesson.id, "--title", "Restoring"])?;
    assert_has(&node.ok(&["audit", "list", "--limit", "1"])?.stdout, "bundle.drafted");
    assert_eq!(draft.version.to_string(), "0.1.1");
    world.write("notes/more.md", "# More\n\nTapes are blue.\n")?;
    node.ok(&["refresh", "notes"])?;
    node.ok(&["publish", "me/notes"])?;
    node.ok(&["export", "me/notes", "-o", "after", "--format", "dir"])?;
    let pattern = world.read(&format!("after/memory/context_patterns/{}.md", lesson.id))?;
    assert_eq!(pattern, "# Restoring\n\n- The answer was in backups.md.\n");
    assert_eq!(files_with(&world.path("after"), "Zanzibar")?, NOWHERE);

    node.ok(&["ask", "anything", "--bundle", "notes"])?;
    assert_has(&model.asked().pop().unwrap_or_default().system, "# Restoring");
    Ok(())
}
