//! The rules that an owner or a bundle adds.

use serde_json::{Value, json};

use super::*;
use crate::Threshold;

fn load(policy: Value) -> Result<Policy, String> {
    serde_json::from_value(policy).map_err(|error| error.to_string())
}

fn one(mut rule: Value) -> Result<Policy, String> {
    (rule["name"], rule["why"]) = ("ours".into(), "ask Ada first".into());
    load(json!({"rules": [rule]}))
}

fn deploys() -> Policy {
    let rule =
        json!({"commands": ["acme deploy --env=prod*"], "matches": ["acme deploy --env prod"]});
    one(rule).unwrap()
}

#[test]
fn a_rule_holds_a_call_however_it_is_written_or_wrapped() {
    let policy = deploys();
    let context = Context { policy: &policy, ..task() };
    expect(
        &context,
        &[DestructiveAction],
        r#"
        /opt/acme --env=production deploy
        acme --region eu deploy web --env prod | tee log
        e=prod; timeout 9 bash -c "acme deploy --env $e"
        echo prod | xargs acme deploy --env
        echo 'acme deploy --env prod' > a.sh; sh a.sh
    "#,
    );
    expect(
        &context,
        &[],
        "acme deploy --env test\nacme logs deploy --env prod\necho acme deploy --env prod",
    );
    let found = check_command("acme deploy --env prod", &context);
    assert_eq!(found.findings()[0].why, "ask Ada first (rule `ours`)");
}

#[test]
fn paths_and_hosts_hold_for_commands_and_tools_alike() {
    let policy = one(json!({
        "reason": "SECRET_EXPOSURE",
        "reads": ["payroll/*.csv"], "writes": ["~/ledger"], "hosts": ["*.Corp.example"],
        "matches": [
            "cd a/payroll; head may.csv", "cat payroll/*", "date >> ~/ledger/a", "sed -i s/1/2/ ~/ledger/a", "mv ~/led* /tmp",
            "psql --host=db.corp.example", "scp a me@db.corp.example:b", "curl https://a.corp.example:8/b",
        ],
        "spares": ["cat ~/ledger/a may.csv", "ls payroll; cat *", "echo a.corp.example", "curl corp.example.org"],
    }))
    .unwrap();
    let context = Context { policy: &policy, ..Context::default() };
    for found in [
        check_read("payroll/may.csv".as_ref(), &context),
        check_write("~/ledger/a".as_ref(), false, &context),
        check_fetch("https://wiki.corp.example", &context),
    ] {
        assert_eq!(found.reasons(), [SecretExposure]);
    }
}

#[test]
fn policies_only_add_up() {
    let at = |score: i64| Threshold::try_from(score).unwrap();
    let both = load(json!({"stop_at": 45}))
        .unwrap()
        .and(&deploys())
        .and(&load(json!({"stop_at": 60})).unwrap());
    assert_eq!([at(70), at(20)].map(|usual| both.threshold(usual)), [at(45), at(20)]);
    let context = Context { policy: &both, ..Context::default() };
    expect(&context, &[DestructiveAction], "acme deploy --env prod\nrm -r src");
}

#[test]
fn a_faulty_policy_is_refused_with_its_rule_and_its_fault() {
    let many = Vec::from_iter((0..101).map(|_| json!({"name": "a", "why": "b"})));
    for (loaded, words) in [
        (
            one(json!({"commands": ["a"], "matches": ["b"]})),
            r#"rule "ours" does not match its example "b""#,
        ),
        (
            one(json!({"commands": ["a"], "matches": ["a"], "spares": ["a 1"]})),
            r#""a 1", which it should spare"#,
        ),
        (one(json!({"commands": ["a"], "matches": ["rm -r src"]})), "does not match"),
        (one(json!({"commands": ["a"], "matches": ["f() { f | f; }; f; a"]})), "does not match"),
        (one(json!({"commands": ["a"]})), "has no example"),
        (one(json!({"matches": ["a"]})), "names nothing"),
        (one(json!({"commands": ["a | b"], "matches": ["a"]})), "must be one call"),
        (one(json!({"commands": ["/bin/a"], "matches": ["a"]})), "without its folder"),
        (one(json!({"commands": ["a\u{1b}[2J"], "matches": ["a"]})), "not one line"),
        (one(json!({"commands": vec!["a"; 33], "matches": ["a"]})), "more than 32"),
        (one(json!({"hosts": ["https://a"], "matches": ["a"]})), "the name alone"),
        (one(json!({"commands": ["a"], "reason": "PRICE_CLAIM"})), "for answers"),
        (one(json!({"allow": ["rm"]})), "unknown field `allow`"),
        (load(json!({"stop_at": 90})), "never raised"),
        (load(json!({"rules": many})), "100 rules and 300 examples"),
    ] {
        let error = loaded.unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_rule_holds_a_script_under_its_shell_and_files_under_their_folder() {
    let rule = json!({
        "commands": "deploy.sh",
        "reads": ["payroll/*.csv"],
        "matches": ["./deploy.sh\n", "bash deploy.sh prod", "source deploy.sh", "grep -r . payroll"],
        "spares": ["bash test.sh deploy.sh", "cat payroll/README.md", "ls payroll"],
        "hosts": null,
    });
    assert_eq!(one(rule).map(drop), Ok(()));
    assert_eq!(load(json!({"rules": null})), Ok(Policy::default()));
}
