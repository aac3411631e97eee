//! Passwords, and how sessions begin and end.

use anyhow::Result;
use serde_json::{Value, json};
use testnet::Ran;

use super::{PASSWORD, Person, each, jwt, login, piped, stdin, unlimited};
use crate::{
    http::{call, call_as},
    world::{NOWHERE, World, assert_has, files_with},
};

#[test]
fn a_wrong_name_a_wrong_password_and_a_removed_user_get_the_same_reply() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    let (ana, _) = (Person::new(&team, "ana", "user")?, Person::new(&team, "gone", "user")?);
    team.ok(&["user", "remove", "gone"])?;
    let me = json!({"name": "user:ana", "role": "user", "scope": null, "tasks_left": null});
    assert_eq!(ana.get("/api/auth/me")?, me);
    assert_eq!(login(&team, " Ana", PASSWORD)?.1["user"], me);

    let refusal = login(&team, "ana", "wrong horse battery")?;
    assert_eq!(refusal.0, 401);
    for (name, password) in [("bob", PASSWORD), ("gone", PASSWORD), ("owner", PASSWORD), ("", "")] {
        assert_eq!(login(&team, name, password)?, refusal, "{name}");
    }
    Ok(())
}

#[test]
fn a_session_outlasts_a_restart_and_ends_at_once_with_any_change_to_its_user() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    let first = Person::new(&team, "ana", "admin")?;
    let again = || anyhow::Ok(Person { node: &team, jwt: jwt(login(&team, "ana", PASSWORD)?)? });
    let second = again()?;
    first.ok("POST /api/auth/logout", Value::Null)?;
    team.ok(&["stop"])?;
    team.ok(&["start"])?;
    assert!(!first.is_signed_in()? && second.is_signed_in()?);

    for change in ["role ana user", "password ana", "remove ana"] {
        let session = again()?;
        assert!(session.is_signed_in()?);
        let args = Vec::from_iter(["user"].into_iter().chain(change.split(' ')));
        piped(&team, &args, PASSWORD)?.exited(0)?;
        assert!(!session.is_signed_in()?, "{change}");
    }
    Ok(())
}

#[test]
fn a_user_signs_in_and_changes_their_own_password_from_another_machine() -> Result<()> {
    let world = World::new()?;
    let (team, laptop) = (unlimited(&world, "team")?, world.node("laptop")?);
    let (old, url) = (Person::new(&team, "ana", "user")?, team.status()?.api);
    let signed_in =
        piped(&laptop, &["--node", &url, "user", "login", "ana"], &format!("{PASSWORD}\r\n"))?;
    let token = signed_in.exited(0)?.stdout;
    let change = |input: &str| {
        let mut command = laptop.command(&["--node", &url, "user", "password"]);
        anyhow::Ok(Ran::from(command.env("BUNDLEFABRIC_TOKEN", &token).stdin(stdin(input)?))?)
    };
    assert_has(&change("a guess\nstaple staple\n")?.exited(1)?.stderr, "current password is wrong");
    assert_has(&change(&format!("{PASSWORD}\nshort\n"))?.exited(1)?.stderr, "8 to 256");
    let new = change(&format!("{PASSWORD}\nstaple staple\n"))?.exited(0)?.stdout;

    assert!(!old.is_signed_in()? && Person { node: &team, jwt: new.trim().into() }.is_signed_in()?);
    assert_eq!(login(&team, "ana", PASSWORD)?.0, 401);
    assert_eq!(login(&team, "ana", "staple staple")?.0, 200);
    Ok(())
}

#[test]
fn a_name_means_one_person_for_ever_and_passes_for_nobody_else() -> Result<()> {
    let world = World::new()?;
    let node = world.node("solo")?;
    let add = |name| piped(&node, &["user", "add", name], PASSWORD);
    add("ana")?.exited(0)?;
    node.ok(&["user", "remove", "ana"])?;
    assert_has(&add("ANA")?.exited(1)?.stderr, "once did");
    for name in ["owner", "Owner", "token:ci", "user:ana", "аna", "a/b", ""] {
        assert_has(&add(name)?.exited(1)?.stderr, "a user's name has");
    }
    assert_eq!(node.json::<Value>(&["user", "list"])?, json!([]));
    Ok(())
}

#[test]
fn no_password_and_no_jwt_reaches_the_disk_or_the_terminal() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    let refused = team.run(&["user", "add", "ana", PASSWORD])?.exited(2)?.stderr;
    assert!(refused.contains("never an argument") && !refused.contains(PASSWORD));

    let ana = Person::new(&team, "ana", "user")?;
    // People type a password into the wrong field, and paste a token into a question.
    login(&team, PASSWORD, PASSWORD)?;
    ana.ask(json!({"title": "what is this", "description": format!("what is {}", ana.jwt)}))?;
    ana.ok("POST /api/auth/password", json!({"current": PASSWORD, "password": PASSWORD}))?;
    let log: Value = team.json(&["audit", "list"])?;
    assert!(each(&log, "event").contains(&"user.password_changed"));
    team.ok(&["stop"])?;
    for secret in [PASSWORD, &ana.jwt] {
        assert_eq!(files_with(&team.home(), secret)?, NOWHERE);
    }
    Ok(())
}

#[test]
fn a_ticket_signs_the_owner_in_once_until_the_owner_s_token_is_replaced() -> Result<()> {
    let world = World::new()?;
    let team = unlimited(&world, "team")?;
    let code =
        json!({"code": call(&team, "POST /api/auth/ticket", &Value::Null)?.1["data"]["code"]});
    let enter = || call_as("", &team, "POST /api/auth/enter", &code);
    let owner = Person { node: &team, jwt: jwt(enter()?)? };
    assert_eq!(owner.get("/api/auth/me")?["scope"], "owner");
    assert_eq!(enter()?.0, 401);

    team.ok(&["stop"])?;
    std::fs::remove_file(team.home().join("token"))?;
    team.ok(&["start"])?;
    assert!(!owner.is_signed_in()?);
    Ok(())
}
