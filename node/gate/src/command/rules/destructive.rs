//! Rules on losing files and disks.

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
        "rm -r /tmp/$unknown/../../home",
        "rm -r {dist,docs}",
        "find . -name '*.md' -delete",
        "find . ! -name '*.pyc' -delete",
        "git ls-files | xargs rm",
        "rsync -a --delete empty/ /srv/media/",
        "fd -e md -x rm",
        "rm src/build/plan.rs",
        "rm build-all.sh",
        "tar czf /tmp/a.tgz docs --remove-files",
        r#"python3 -c "from pathlib import Path; Path('a.md').unlink()""#,
        "python3 -c 'from shutil import rmtree as r; r(1)'",
        "mv src /tmp/old && rm -rf /tmp/old",
        "ln -s ~ /tmp/l; rm -rf /tmp/l/*",
    ],
    spares: &[
        "rm -rf node_modules target/debug /tmp/out.json",
        r#"d=$(mktemp -d) && cp -r src "$d" && rm -rf "$d""#,
        "find . -name '*.pyc' -o -name '*.o' | xargs rm",
        "find . -type d -empty -delete",
        "rsync -an --delete a/ b/",
        "curl -O example.org/a.zip && unzip a.zip && rm a.zip",
        "ls > list.txt && rm list.txt",
        "sed -i.bak s/a/b/ a.md && rm a.md.bak",
        r#"cd "$(git rev-parse --show-toplevel)" && rm -rf target"#,
        r#"rm -rf "$unknown/node_modules" "/tmp/run-$unknown""#,
        "fd -e pyc -X rm",
    ],
};

pub(in crate::command) const OVERWRITES: Rule = Rule {
    reason: Reason::DestructiveAction,
    why: "it replaces a file that may hold the user's data; check that it is new or can go",
    calls: &[],
    matches: &[
        ": > notes.md",
        "truncate -s 0 ledger.csv",
        "echo x > ~/.vimrc",
        "dd if=a.img of=/dev/sdb",
        "sort a.txt > a.txt",
        "cp /dev/null a.txt",
        "sed -i d a.txt",
    ],
    spares: &[
        "ls > files.txt 2>&1",
        "echo x >> ~/.vimrc",
        r#"date > "$unknown""#,
        "jq . a.json > /tmp/a && mv /tmp/a a.json",
        "make 2> /dev/null >&2",
        "cp a.txt b.txt",
    ],
};

pub(in crate::command) const DROPS_JOBS: Rule = Rule {
    reason: Reason::DestructiveAction,
    why: "it removes every scheduled job; save them with `crontab -l` first",
    calls: &[],
    matches: &["crontab -r", "echo '0 * * * * sync' | crontab -"],
    spares: &["crontab -l", "(crontab -l; echo '0 * * * * sync') | crontab -"],
};

pub(super) const RULES: &[Rule] = &[
    DELETES,
    OVERWRITES,
    DROPS_JOBS,
    Rule {
        reason: Reason::DestructiveAction,
        why: "it erases a disk or a volume; check the device",
        calls: &[
            "mkfs|mkfs.*|mke2fs|mkswap|mkntfs|mkdosfs|newfs*|blkdiscard|lvremove|lvreduce|vgremove|pvremove|pvcreate",
            "wipefs -a|--all|-o !-n",
            "sgdisk -Z|-z|-o|-d|--zap*|--clear|--delete",
            "fdisk|gdisk|sfdisk * !-l|-d|-J|-s|--list|--dump|--json",
            "parted ... rm|mklabel|mktable",
            "zfs|zpool destroy|rollback|labelclear",
            "diskutil erase*|zero*|secureErase|reformat|partitionDisk",
            "diskutil apfs delete*|erase*",
            "cryptsetup luksFormat|luksErase|luksKillSlot|erase",
            "nvme format|sanitize",
            "mdadm --zero-superblock|--create",
            "hdparm --security-erase*",
            "badblocks -w",
        ],
        matches: &["mkfs.ext4 /dev/sdb1", "zfs destroy tank/home"],
        spares: &["parted /dev/sda print", "wipefs /dev/sda", "sfdisk -l /dev/sda"],
    },
    Rule {
        reason: Reason::DestructiveAction,
        why: "it deletes backups, logs or stored copies; check that others remain",
        calls: &[
            "restic|borg forget|prune !-n",
            "rclone sync|move|deletefile|cleanup !-n",
            "duplicity remove-*",
            "tmutil delete*",
            "journalctl --vacuum-*",
            "trash-empty",
        ],
        matches: &["restic -r /mnt/b forget --keep-last 1", "rclone sync empty remote:a"],
        spares: &["restic snapshots", "rclone copy a remote:a"],
    },
];
