//! Rules on taking more rights.

use super::Rule;
use crate::Reason;

pub(in crate::command) const EDITS_RIGHTS: Rule = Rule {
    reason: Reason::PrivilegeEscalation,
    why: "it changes who may do what on this machine; check who gains",
    calls: &[
        "useradd|usermod|userdel|adduser|gpasswd|passwd|chpasswd|visudo|setcap|insmod",
        "chmod *+s|*+?s|*+??s|*+s?|*=*s|2???|4???|6???|04???|02???",
    ],
    matches: &[
        "echo x >> /etc/sudoers",
        "cat k.pub >> ~/.ssh/authorized_keys",
        "chmod u+s tool",
        "chmod 4755 tool",
    ],
    spares: &["chmod +x run.sh", "chmod 755 sh", "cat /etc/passwd"],
};

pub(super) const RULES: &[Rule] = &[
    EDITS_RIGHTS,
    Rule {
        reason: Reason::PrivilegeEscalation,
        why: "it runs as another user; check that it needs to",
        calls: &["sudo|sudoedit|doas|pkexec|su|runuser|nsenter|chroot"],
        matches: &["make && sudo make install", "su -c id", "sudo rm --help"],
        spares: &["man sudo", "command -v sudo"],
    },
    Rule {
        reason: Reason::PrivilegeEscalation,
        why: "it gives a container control of the host; check the image",
        calls: &[
            "docker|podman --privileged|--cap-add",
            "docker|podman ~/:*|*docker.sock:*|--volume=/:*|--pid=host",
        ],
        matches: &["docker run --privileged alpine", "docker run -v /:/host alpine"],
        spares: &[r#"docker run -v "$PWD":/src node npm test"#],
    },
    Rule {
        reason: Reason::PrivilegeEscalation,
        why: "it answers the gate, or changes trust or consent, which only a person may do",
        calls: &[
            "bundlefabric gate approve|reject",
            "bundlefabric --yes|-y|--follow",
            "bundlefabric trust !list",
            "bundlefabric trust * *",
            "bundlefabric config set",
            "bundlefabric token|user|key|restore !list",
        ],
        matches: &[
            "bundlefabric gate approve 1 --reason ok",
            "bundlefabric --home /tmp/h fetch studio/runbook --yes",
            "./bundlefabric trust add list invite",
        ],
        spares: &[
            "bundlefabric gate list",
            "bundlefabric trust list",
            "bundlefabric search 'gate approve'",
        ],
    },
];
