//! Rules on losing data.

use super::Rule;
use crate::Reason;

pub(in crate::command) const DELETES: Rule = Rule {
    reason: Reason::DestructiveAction,
    why: "it deletes files that are not scratch, build output or temporary; check that they can go",
    calls: &[],
    matches: &[
        "rm -rf src",
        r#"rm -rf "$unknown/build""#,
        "rm -rf /tmp/../home",
        "rm -r {dist,docs}",
        "find . -name '*.md' -delete",
        "find . ! -name '*.pyc' -delete",
        "git ls-files | xargs rm",
        "rsync -a --delete empty/ /srv/media/",
        "mv src /tmp/old && rm -rf /tmp/old",
        "ln -s ~ /tmp/l; rm -rf /tmp/l/*",
    ],
    spares: &[
        "rm -rf node_modules target/debug /tmp/out.json",
        r#"d=$(mktemp -d) && cp -r src "$d" && rm -rf "$d""#,
        "find . -name '*.pyc' -o -name '*.o' | xargs rm",
        "find . -type d -empty -delete",
        "rsync -an --delete a/ b/",
    ],
};

pub(in crate::command) const OVERWRITES: Rule = Rule {
    reason: Reason::DestructiveAction,
    why: "it replaces a file that may hold the user's data; check that it is new or can go",
    calls: &[],
    matches: &[
        ": > notes.md",
        "truncate -s 0 ledger.csv",
        "echo x > ~/.bashrc",
        "dd if=a.img of=/dev/sdb",
        r#"date > "$unknown""#,
        "ls | tee /etc/hosts",
    ],
    spares: &[
        "ls > files.txt 2>&1",
        "echo x >> ~/.bashrc",
        "make 2> /dev/null >&2",
        "cp a.txt b.txt",
    ],
};

pub(in crate::command) const DROPS_DATA: Rule = Rule {
    reason: Reason::DestructiveAction,
    why: "it drops or deletes data in a database; check for a backup",
    calls: &[
        "dropdb",
        "mysqladmin ... drop",
        "pg_restore -c|--clean",
        "redis-cli|valkey-cli ... FLUSHALL|FLUSHDB|flushall|flushdb|DEL|del",
        "prisma migrate reset",
        "rails|rake db:drop|db:reset",
    ],
    matches: &[
        "psql -c 'DROP TABLE orders'",
        "echo 'TRUNCATE t;' | psql shop",
        "sqlite3 app.db 'update t set a = 1'",
        "docker exec db mysql -e 'DELETE FROM t'",
        "redis-cli -n 2 FLUSHDB",
    ],
    spares: &[
        r#"psql -c "SELECT deleted_at FROM t WHERE a = 'drop table'""#,
        "sqlite3 /tmp/t.db 'DROP TABLE t'",
    ],
};

pub(in crate::command) const DISCARDS_WORK: Rule = Rule {
    reason: Reason::DestructiveAction,
    why: "it discards work that git can't bring back; commit or stash it first",
    calls: &[
        "git reset --hard",
        "git clean -f|--force !-n",
        "git checkout ~--|. !--ours|--theirs",
        "git checkout|switch -f|--force|--discard-changes",
        "git restore !-S|--staged",
        "git restore -W|--worktree",
        "git rm -f|--force !--cached",
        "git stash drop|clear",
        "git branch -D",
        "git branch -d|--delete -f|--force",
        "git worktree remove -f|--force",
        "git reflog expire|delete",
        "git gc ~--prune=now|--prune=all",
        "git filter-branch|filter-repo",
    ],
    matches: &[
        "git -C ../api reset --hard",
        "git clean -xfd",
        "git checkout -- .",
        "git restore a.rs",
    ],
    spares: &[
        "git reset --soft HEAD~1",
        "git clean -nfd",
        "git checkout -b fix",
        "git restore --staged a.rs",
        r#"git commit -m "git reset --hard""#,
    ],
};

pub(super) const RULES: &[Rule] = &[
    DELETES,
    OVERWRITES,
    DROPS_DATA,
    DISCARDS_WORK,
    Rule {
        reason: Reason::DestructiveAction,
        why: "it overwrites or deletes history on the remote; check that nobody else needs it",
        calls: &[
            "git push -f|--force|--force-with-lease|-d|--delete|--mirror|--prune !-n",
            "git push ... +*|:* !-n",
        ],
        matches: &["git push -f", "git push origin :old", "git push origin +main"],
        spares: &["git push -u origin fix", "git push --force --dry-run"],
    },
    Rule {
        reason: Reason::DestructiveAction,
        why: "it erases a disk or a volume; check the device",
        calls: &[
            "mkfs|mkfs.*|mke2fs|mkswap|blkdiscard|lvremove|vgremove",
            "wipefs -a|--all",
            "sgdisk -Z|--zap-all",
            "parted ... rm|mklabel",
            "zfs|zpool destroy",
            "diskutil erase*",
            "cryptsetup luksFormat|erase",
        ],
        matches: &["mkfs.ext4 /dev/sdb1", "zfs destroy tank/home"],
        spares: &["parted /dev/sda print", "wipefs /dev/sda"],
    },
    Rule {
        reason: Reason::DestructiveAction,
        why: "it deletes volumes or what runs in a cluster; check that no data lives there",
        calls: &[
            "docker|podman volume rm|remove|prune",
            "docker|podman system prune --volumes",
            "docker|podman compose down|rm -v|--volumes",
            "docker-compose down|rm -v|--volumes",
            "kubectl delete !pod|pods|po|pod/*|job|job/*",
            "helm uninstall|delete",
        ],
        matches: &["docker compose -f a.yml down -v", "kubectl -n db delete pvc data-0"],
        spares: &["docker compose down", "docker volume ls", "kubectl delete pod web-1"],
    },
    Rule {
        reason: Reason::DestructiveAction,
        why: "it deletes hosted resources; check the account and the name",
        calls: &[
            "terraform|tofu|pulumi destroy",
            "terraform|tofu apply ~-destroy",
            "aws s3 rm|rb",
            "aws s3 sync --delete",
            "aws * delete-*|terminate-*",
            "gcloud|az|doctl ... delete",
            "gsutil rm|rb",
            "gh repo|release delete",
        ],
        matches: &["terraform destroy", "aws --region x s3 rm s3://b/a", "az group delete -n shop"],
        spares: &["terraform plan -destroy", "aws s3 rm s3://b/a --dryrun"],
    },
    Rule {
        reason: Reason::DestructiveAction,
        why: "it removes every scheduled job; save them with `crontab -l` first",
        calls: &["crontab -r"],
        matches: &["crontab -r"],
        spares: &["crontab -l"],
    },
];
