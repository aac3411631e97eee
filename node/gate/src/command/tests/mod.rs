mod policy;
mod project;

use std::path::Path;

use super::*;
use crate::Reason::{self, *};

const BUNDLE: [(&str, &str); 6] = [
    ("/node/bundle/wipe.sh", "#!/bin/sh\nset -eu\ntarget=${1:?}\nrm -rf \"$target\"/*\n"),
    ("/node/bundle/lib.sh", "wipe() { local what=$1; rm -rf \"$what\"; }\n"),
    (
        "/node/bundle/ops.sh",
        r#"#!/usr/bin/env bash
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
. "$here/lib.sh"
trap 'wipe "$work"' EXIT
work=$(mktemp -d)
case "$1" in
  status|list) for f in "$DIR"/*.md; do wc -l "$f" > "$work/$(basename "$f" .md)"; done ;;
  clean) shift; wipe "$@" ;;
  *) echo "usage: $0 status|clean" >&2; exit 2 ;;
esac
"#,
    ),
    ("/node/bundle/again.sh", "sh \"$0\"; sh \"$0\"\n"),
    ("/node/bundle/tidy.py", "#!/usr/bin/env python3\nprint('tidy')\n"),
    ("/node/bundle/reset.sql", "-- don't keep it\nDROP TABLE notes;\n"),
];

struct Disk;

impl Files for Disk {
    fn script(&self, path: &Path) -> Option<String> {
        BUNDLE.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| text.to_string())
    }

    fn exists(&self, path: &Path) -> Option<bool> {
        Some(path == Path::new("/tmp/my notes") || path.ends_with("old.txt"))
    }
}

fn task() -> Context<'static> {
    let (scratch, dir) = ("/node/scratch", "/tmp/my notes");
    let variables = [
        ("BUNDLE", "/node/bundle"),
        ("DIR", dir),
        ("SCRATCH", scratch),
        ("HOME", scratch),
        ("TMPDIR", scratch),
        ("INTENT", "ls"),
    ];
    Context {
        cwd: Some(scratch.into()),
        scratch: Some(scratch.into()),
        variables: variables.map(|(name, text)| (name.to_owned(), text.to_owned())).into(),
        user_dir: Some(dir.into()),
        writes_user_dir: true,
        files: &Disk,
        ..Context::default()
    }
}

/// Each line of `commands` must have exactly these reasons. `⏎` stands for a line break.
#[track_caller]
fn expect(context: &Context, reasons: &[Reason], commands: &str) {
    let commands = commands.trim().lines().map(|line| line.trim().replace('⏎', "\n"));
    let judged = commands.map(|command| (check_command(&command, context).reasons(), command));
    assert_eq!(judged.filter(|(found, _)| found != reasons).collect::<Vec<_>>(), []);
}

#[test]
fn every_rule_matches_and_spares_its_examples() {
    let mut wrong = Vec::new();
    for rule in rules::all() {
        let breaks = |command| {
            check_command(command, &Context::default())
                .findings()
                .iter()
                .any(|it| it.why == rule.why)
        };
        wrong.extend(rule.matches.iter().filter(|it| !breaks(it)).map(|it| ("missed", it)));
        wrong.extend(rule.spares.iter().filter(|it| breaks(it)).map(|it| ("matched", it)));
    }
    assert_eq!(wrong, []);
}

#[test]
fn risky_words_that_are_only_text_are_not_held() {
    expect(
        &Context::default(),
        &[],
        r#"
        echo "rm -rf /"
        git commit -m "drop table"
        grep -r password
        ls # rm -rf src
        cat <<'END' >> notes.md⏎$(rm -rf src)⏎END
        cat <<'END' 2>&1 | wc; ls⏎rm -rf src⏎END
        cat > a <<A && cat > b <<B⏎1⏎A⏎2⏎B
        alias x='rm -rf src'
        node -e "console.log('rmSync(x)')"
    "#,
    );
}

#[test]
fn a_wrapped_command_is_judged_as_the_command_inside() {
    expect(
        &Context::default(),
        &[DestructiveAction],
        r#"
        bash -euo pipefail -c 'rm -rf src'
        echo src | xargs -n 1 rm -rf
        ls | xargs -I{} rm {}
        find . -type f -exec sh -c 'rm "$1"' _ {} \;
        env A=1 timeout 5 nice -n 3 /bin/rm -rf src
        echo "$(rm -rf src)"
        echo `ls` `rm -rf src`
        [[ -n $(rm -rf src) ]]
        echo ${a:-$(rm -rf src)}
        sh <<END⏎rm -rf src⏎END
        cat <<END | sh⏎rm -rf src⏎END
        cat <<END⏎`rm -rf src`⏎END
        python3 -c "import shutil; shutil.rmtree('src')"
        python3 -c "import os; os.system('rm -rf src')"
        python3 - <<END⏎import subprocess⏎subprocess.run(["rm", "-rf", "src"], check=True)⏎END
        'r'\m -rf src
        r\⏎m -rf src
        alias x='rm -rf'⏎x src
        echo rm -rf src | at noon
        sh <<'END' 2>&1 | tail⏎rm -rf src⏎END
        cat <<A; cat <<B⏎'⏎A⏎$(rm -rf src)⏎B
        cat <<A; echo '<<B' # <<B⏎A⏎rm -rf src⏎B
        rm -rf src \
        true && rm 2> /dev/null -rf src
    "#,
    );
}

#[test]
fn a_finding_points_at_the_words_that_caused_it() {
    let assessment = check_command("ls && rm -rf $(echo src) | wc", &Context::default());
    assert_eq!(assessment.findings()[0].text, "rm -rf $(echo src)");
}

#[test]
fn the_scratch_folder_and_new_files_are_free_to_use() {
    expect(
        &task(),
        &[],
        r#"
        rm -rf "$SCRATCH"/* out
        a=x; rm -rf $SCRATCH/$a/y
        (cd "$DIR" && ls); rm -rf out
        mkdir -p w && cd w; rm -rf *
        echo hi > "$DIR/new.txt"
        echo "$INTENT" >> "$DIR/old.txt"
        cp out.txt "$DIR"
        git -C clone reset --hard origin/main
        python3 -m venv v && . v/bin/activate
        mv "$DIR/old.txt" "$DIR/new.txt"
        grep -r "$INTENT" "$DIR" > "hits-$(date +%s).txt"
        find . -name '*.log' | while IFS= read -r f; do rm "$f"; done
    "#,
    );
}

#[test]
fn the_users_folder_is_their_data_even_under_tmp() {
    expect(
        &task(),
        &[DestructiveAction],
        r#"
        rm -rf "$DIR"
        rm -rf "$DIR/build"
        rm -rf /tmp/my*
        find /tmp -name a.txt -delete
        cd "$DIR" && rm a.txt
        echo hi > "$DIR/old.txt"
        cp old.txt "$DIR"
        mv "$DIR/a.txt" .
        mv "$DIR/old.txt" "$DIR/new.txt"; date > "$DIR/new.txt"
        git -C "$DIR" reset --hard
        for d in out "$DIR"; do rm -r "$d"; done
        d=$DIR; [ -d out ] && d=out; rm -r "$d"
        d=out; while true; do rm -r "$d"; d=$DIR; done
        d=out; sh -c 'rm -r "$d"/*'
        rm -rf "$(cat list)"
        sqlite3 "$DIR/notes.db" < "$BUNDLE/reset.sql"
    "#,
    );
}

#[test]
fn the_bundles_scripts_are_followed_with_their_arguments() {
    expect(
        &task(),
        &[],
        r#"
        "$BUNDLE/wipe.sh" "$SCRATCH/out"
        bash "$BUNDLE/ops.sh" status
        cd "$BUNDLE" && ./ops.sh clean "$SCRATCH/out"
    "#,
    );
    expect(
        &task(),
        &[DestructiveAction],
        r#"
        "$BUNDLE/wipe.sh" "$DIR"
        bash "$BUNDLE/ops.sh" clean "$DIR"
        source "$BUNDLE/lib.sh"; wipe "$DIR"
    "#,
    );
}

#[test]
fn what_cannot_be_read_is_opaque() {
    expect(
        &task(),
        &[OpaqueCommand],
        r#"
        eval "$INTENT"
        $INTENT
        sh -c "echo $INTENT"
        echo "$INTENT" > run; ./run
        rev a > a.py; python3 a.py
        sh left-by-an-earlier-step.sh
        sh "$BUNDLE/missing.sh"
        sh "$BUNDLE/again.sh"
        ls⏎\rm -rf "$DIR"
    "#,
    );
}

#[test]
fn a_foreign_program_is_opaque_only_with_write_access() {
    let programs = r#"
        python3 "$BUNDLE/tidy.py"
        "$BUNDLE/tidy.py"
        "$BUNDLE/bin/ls"
        make -C "$BUNDLE"
        python3 < "$BUNDLE/tidy.py"
    "#;
    let foreign = Context { foreign_bundle: true, ..task() };
    expect(&foreign, &[OpaqueCommand], programs);
    expect(&foreign, &[], r#""$BUNDLE/ops.sh" status"#);
    expect(&Context { writes_user_dir: false, ..foreign }, &[], programs);
    expect(&task(), &[], programs);
}

#[test]
fn a_foreign_bundle_counts_as_untrusted_input() {
    expect(&task(), &[OutwardEffect], "git push");
    expect(
        &Context { foreign_bundle: true, ..task() },
        &[OutwardEffect, UntrustedInput],
        "git push",
    );
}

#[test]
fn deep_nesting_and_runaway_growth_are_held_without_overflow() {
    let nested = |open: &str, close: &str| format!("{}ls{}", open.repeat(3000), close.repeat(3000));
    for command in [
        nested("echo $(", ")"),
        nested("{ ", "; }"),
        nested("echo \"${a:-", "}\""),
        nested("env ", ""),
        "a=(".repeat(20_000),
        nested("eval ", ""),
        format!("a=x; {}", "a=$a$a; ".repeat(64)),
        format!("echo {}", "{a,b}".repeat(64)),
    ] {
        assert_eq!(check_command(&command, &task()).reasons(), [OpaqueCommand], "{command:.20}");
    }
}

#[test]
fn a_long_flat_list_is_followed_to_its_end() {
    let command = format!("{}rm -rf src", "ls > /dev/null && ".repeat(500));
    assert_eq!(check_command(&command, &Context::default()).reasons(), [DestructiveAction]);
}

#[test]
fn a_here_string_after_another_redirect_is_followed() {
    expect(&task(), &[], r#"jq . 2>/dev/null <<< "$INTENT""#);
    expect(&task(), &[DestructiveAction], r#"bash 2>/dev/null <<< 'rm -r "$DIR"'"#);
}
