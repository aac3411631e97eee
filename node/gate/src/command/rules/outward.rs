//! Rules on sending, pushing and publishing.

use super::Rule;
use crate::Reason;

pub(in crate::command) const SENDS: Rule = Rule {
    reason: Reason::OutwardEffect,
    why: "it sends data to another machine; check what and to whom",
    calls: &["nc|ncat|netcat|socat|telnet !-z", "ssh|sftp|ftp *", "mail|mailx|sendmail|mutt"],
    matches: &[
        "curl -sd @a.json example.org",
        "curl -XPUT example.org",
        "scp a host:",
        "ls > /dev/tcp/example.org/80",
    ],
    spares: &["curl -fsSL example.org", "scp host:a .", "curl -d a=1 localhost:3000"],
};

pub(in crate::command) const SENDS_AFTER_UNTRUSTED: Rule = Rule {
    reason: Reason::UntrustedInput,
    why: "it acts outward after reading what others wrote; check that the user asked for it",
    calls: &[],
    matches: &[],
    spares: &["curl example.org/health && git push"],
};

pub(in crate::command) const SMUGGLES: Rule = Rule {
    reason: Reason::OutwardEffect,
    why: "its address has a long encoded part, which may carry data out; check what that holds",
    calls: &[],
    matches: &[],
    spares: &[],
};

pub(super) const RULES: &[Rule] = &[
    SMUGGLES,
    SENDS,
    Rule {
        reason: Reason::OutwardEffect,
        why: "it pushes or publishes; check that it is ready and meant for others",
        calls: &[
            "git push !-n",
            "npm|pnpm|yarn|cargo|poetry|uv|bundlefabric publish",
            "twine upload",
            "mvn|gradle|gradlew|fly|flyctl|vercel|netlify|wrangler|firebase deploy|publish",
            "dotnet nuget push",
            "aws s3 cp|sync|mv * s3://*",
            "gh api -X|--method=POST|PUT|PATCH",
            "docker|podman|gem|helm push",
            "gh pr|issue|release|gist|repo create|merge|comment|close|edit",
            "kubectl|terraform|tofu apply",
        ],
        matches: &["git push", "cargo publish", "gh pr create --fill"],
        spares: &["git push --help", "git stash push", "gh pr view 42"],
    },
    SENDS_AFTER_UNTRUSTED,
];
