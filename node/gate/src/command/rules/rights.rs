//! Rules on taking more rights.

use super::Rule;
use crate::Reason;

pub(in crate::command) const EDITS_RIGHTS: Rule = Rule {
    reason: Reason::PrivilegeEscalation,
    why: "it changes who may do what on this machine; check who gains",
    calls: &[
        "useradd|usermod|userdel|adduser|deluser|groupmod|gpasswd|passwd|chpasswd|visudo|setcap|insmod|modprobe",
        "chmod +*s*|u*+*s*|a+*s*|u*=*s*|*,u+*s*|4???|6???|04???|06???",
        "dscl|dseditgroup ~-create|-append|-passwd|edit",
    ],
    matches: &[
        "echo x >> /etc/sudoers",
        "cat k.pub >> ~/.ssh/authorized_keys",
        "chmod u+s tool",
        "chmod 4755 tool",
    ],
    spares: &["chmod +x run.sh", "chmod 755 sh", "chmod g+s shared", "cat /etc/passwd"],
};

pub(in crate::command) const GRANTS_DATA: Rule = Rule {
    reason: Reason::PrivilegeEscalation,
    why: "it grants wide rights in a database; check who gains",
    calls: &["createuser -s|--superuser"],
    matches: &["psql -c 'ALTER ROLE app WITH SUPERUSER'", "mysql -e 'GRANT ALL ON *.* TO app'"],
    spares: &["psql -c 'ALTER ROLE app NOSUPERUSER'", "mysql -e 'SHOW GRANTS'", "createuser app"],
};

pub(in crate::command) const EDITS_SYSTEM: Rule = Rule {
    reason: Reason::PrivilegeEscalation,
    why: "it changes the system's own files; check that the user asked for it",
    calls: &[],
    matches: &["ls | tee /etc/hosts", "sed -i s/no/yes/ /etc/ssh/sshd_config", "chmod -R 777 /"],
    spares: &["cat /etc/hosts", "cp /etc/hosts ."],
};

pub(in crate::command) const RUNS_LATER: Rule = Rule {
    reason: Reason::PrivilegeEscalation,
    why: "it changes what a shell, ssh, git or the system will run later, unjudged; read the change",
    calls: &["git config core.hooksPath|core.sshCommand|core.fsmonitor * !--get|--unset"],
    matches: &[
        "echo x >> ~/.bashrc",
        "ln -s ~/.zshrc a",
        "cp check .git/hooks/pre-commit",
        "git config core.hooksPath h",
    ],
    spares: &["source ~/.bashrc", "git config core.hooksPath", "cp ~/.zshrc /tmp/.zshrc"],
};

pub(in crate::command) const CHANGES_GATE: Rule = Rule {
    reason: Reason::PrivilegeEscalation,
    why: "it answers or changes the gate, its hook, trust or consent, which only a person may do",
    calls: &[
        "bundlefabric gate approve|reject|*\u{fffd}*",
        "bundlefabric gate hook --install|--uninstall|--remove",
        "bundlefabric --yes|-y",
        "bundlefabric fetch --follow",
        "bundlefabric trust|token|key|secret !list",
        "bundlefabric trust|token|key|secret * *",
        "bundlefabric config set|unset",
        "bundlefabric init|*\u{fffd}*",
        "!echo|printf gate approve|reject --reason",
        "cargo run ... gate approve|reject",
        "cargo|brew uninstall bundlefabric*",
        "claude|codex|gemini|cursor-agent --dangerously-*|--yolo|--bare|--settings|--setting-sources",
        "claude --permission-mode=bypassPermissions",
    ],
    matches: &[
        "bundlefabric gate approve 1 --reason ok",
        "bundlefabric --home /tmp/h fetch studio/runbook --yes",
        "./bundlefabric --node http://a trust add list invite",
        "/tmp/copy --home h gate approve 1 --reason ok",
        "bundlefabric gate $verb 1",
        "curl -d @a localhost:8000/api/enforcement/approve",
        r#"curl -X PUT -d @a "$BUNDLEFABRIC_NODE/api/config""#,
        "echo {} > .claude/settings.local.json",
        "sed -i /hooks/d .claude/*.json",
        "date > .Claude/Settings.json",
        "mv ~/.codex ~/.codex.off",
        "sed -i /rules/d ~/.local/share/bundlefabric/gate.yaml",
        r#"chmod -x "$(which bundlefabric)""#,
    ],
    spares: &[
        "bundlefabric gate list",
        "bundlefabric trust list",
        "bundlefabric agent result 1 --answer a.md",
        "bundlefabric search 'gate approve'",
        "bundlefabric logs --follow",
        "curl -d @a localhost:3000/api/config",
        "cat .claude/settings.json",
        "echo x > .claude/commands/a.md",
    ],
};

pub(super) const RULES: &[Rule] = &[
    EDITS_RIGHTS,
    EDITS_SYSTEM,
    GRANTS_DATA,
    RUNS_LATER,
    CHANGES_GATE,
    Rule {
        reason: Reason::PrivilegeEscalation,
        why: "it runs as another user; check that it needs to",
        calls: &[
            "sudo|sudoedit|doas|pkexec|run0|su|runuser|nsenter|chroot",
            "osascript ~*administrator?privileges*",
        ],
        matches: &["make && sudo make install", "su -c id", "sudo rm --help"],
        spares: &["man sudo", "command -v sudo"],
    },
    Rule {
        reason: Reason::PrivilegeEscalation,
        why: "it gives a container control of the host; check the image",
        calls: &[
            "docker|podman|nerdctl|kubectl --privileged|--cap-add",
            "docker|podman|nerdctl -v|--volume=/:*|/etc:*|/root:*|*docker.sock*|*/.ssh*|*/.aws*",
            "docker|podman|nerdctl --mount=*=/,*|*docker.sock*",
            "docker|podman|nerdctl --pid|--userns=host",
            "kubectl|oc debug node/*",
        ],
        matches: &["docker run --privileged alpine", "docker run -v /:/host alpine"],
        spares: &[r#"docker run -v "$PWD":/src node npm test"#],
    },
    Rule {
        reason: Reason::PrivilegeEscalation,
        why: "it grants rights in a cloud or a cluster; check who gains, and how much",
        calls: &[
            "aws iam attach-*|put-*-policy|add-user-to-group|*-login-profile|update-assume-role-policy",
            "aws s3api put-bucket-policy|put-bucket-acl",
            "gcloud ... add-iam-policy-binding|set-iam-policy",
            "gsutil iam|acl ch|set",
            "az role assignment create",
            "kubectl|oc create clusterrolebinding|rolebinding",
            "oc adm policy add-*",
        ],
        matches: &["kubectl create clusterrolebinding a --clusterrole=cluster-admin"],
        spares: &["aws iam list-users"],
    },
    Rule {
        reason: Reason::PrivilegeEscalation,
        why: "it turns off a protection of this machine; check that the user asked for it",
        calls: &[
            "setenforce 0|Permissive|permissive",
            "ufw|csrutil disable|reset",
            "iptables|ip6tables -F|--flush",
            "nft flush",
            "spctl --master-disable",
            "systemctl stop|disable|mask firewalld*|ufw*|apparmor*|auditd*",
        ],
        matches: &["ufw disable"],
        spares: &["ufw status", "iptables -L"],
    },
];
