//! Rules on losing work under version control.

use super::Rule;
use crate::Reason;

pub(in crate::command) const DISCARDS_WORK: Rule = Rule {
    reason: Reason::DestructiveAction,
    why: "it discards work that git can't bring back; commit or stash it first",
    calls: &[
        "git reset --hard",
        "git clean -f|--force !-n",
        "git checkout ~--|. !--ours|--theirs",
        "git checkout|switch -f|--force|--discard-changes",
        "git restore !-S|--staged|--ours|--theirs",
        "git restore -W|--worktree",
        "git rm -f|--force !--cached",
        "git stash drop|clear",
        "git branch -D",
        "git branch -d|--delete -f|--force",
        "git worktree|submodule remove|deinit -f|--force",
        "git reflog expire|delete",
        "git gc --prune=now|all",
        "git prune !-n",
        "git lfs prune -f|--force",
        "git update-ref -d",
        "git checkout-index -f|--force",
        "git read-tree --reset -u",
        "git filter-branch|filter-repo !--analyze",
        "git-filter-repo|bfg !--analyze",
        "hg|svn|jj revert|strip|abandon",
        "hg update|up -C|--clean",
    ],
    matches: &[
        "git -C ../api reset --hard",
        "git clean -xfd",
        "git checkout -- .",
        "git checkout src/a.rs",
        "git checkout HEAD~2 Makefile",
        "git restore a.rs",
        "git submodule foreach git reset --hard",
    ],
    spares: &[
        "git reset --soft HEAD~1",
        "git clean -nfd",
        "git checkout -b fix origin/main",
        "git checkout v1.2.3",
        "git restore --staged a.rs",
        r#"git commit -m "git reset --hard""#,
    ],
};

pub(super) const RULES: &[Rule] = &[
    DISCARDS_WORK,
    Rule {
        reason: Reason::DestructiveAction,
        why: "it overwrites or deletes history on the remote; check that nobody else needs it",
        calls: &[
            "git push -f|--force|--force-with-lease|-d|--delete|--mirror|--prune !-n",
            "git push ... +*|:* !-n",
            "gh repo sync --force",
        ],
        matches: &["git push -f", "git push origin :old", "git push origin +main"],
        spares: &["git push -u origin fix", "git push --force --dry-run"],
    },
];
