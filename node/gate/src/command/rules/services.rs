//! Rules on losing data in databases, containers, clusters and clouds.

use super::Rule;
use crate::Reason;

pub(in crate::command) const DROPS_DATA: Rule = Rule {
    reason: Reason::DestructiveAction,
    why: "it drops or deletes data in a database; check for a backup",
    calls: &[
        "dropdb|pg_dropcluster|pg_resetwal",
        "mysqladmin|mariadb-admin ... drop",
        "pg_restore -c|--clean !-l|--list",
        "mongorestore|mongoimport --drop",
        "redis-cli|valkey-cli|keydb-cli FLUSHALL|FLUSHDB|flushall|flushdb|DEL|del|UNLINK|unlink",
        "etcdctl del|rm",
        "kafka-* --delete",
        "rabbitmqctl|rabbitmqadmin reset|force_reset|purge*|delete*",
        "prisma migrate reset",
        "prisma db push --force-reset|--accept-data-loss",
        "rails|rake ... db:drop*|db:reset|db:purge|db:truncate_all|db:schema:load|db:migrate:reset|db:seed:replant|db:rollback",
        "manage.py|django-admin|django flush|reset_db|reset_schema",
        "manage.py|django-admin|django migrate * zero",
        "artisan migrate:fresh|migrate:reset|migrate:refresh|migrate:rollback|db:wipe",
        "console doctrine:*:drop|doctrine:fixtures:load",
        "mix ecto.drop|ecto.reset|ecto.rollback",
        "alembic|flask ... downgrade !--sql",
        "sequelize*|typeorm*|knex db:drop|schema:drop|db:migrate:undo*|migrate:rollback",
        "supabase|sqlx|diesel|turso|wp db|database reset|clean",
        "drizzle-kit push --force",
        "goose|dbmate|migrate ... reset|down",
        "flyway|liquibase clean|dropAll|drop-all",
        "dotnet ef database drop",
    ],
    matches: &[
        "psql -c 'DROP TABLE orders'",
        "echo 'TRUNCATE t;' | psql shop",
        "sqlite3 app.db 'update t set a = 1'",
        "mysql -e 'alter table t drop a'",
        "docker exec db mysql -e 'DELETE FROM t'",
        "docker compose run --rm web rails db:drop",
        "redis-cli -n 2 FLUSHDB",
        "python manage.py flush",
        r#"mongosh --eval "db.a.drop()""#,
    ],
    spares: &[
        r#"psql -c "SELECT deleted_at FROM t WHERE a = 'drop table'""#,
        "sqlite3 /tmp/t.db 'DROP TABLE t'",
        "psql -c 'alter table t drop constraint c'",
        "redis-cli get del",
        "python manage.py migrate",
    ],
};

pub(in crate::command) const DELETES_HOSTED: Rule = Rule {
    reason: Reason::DestructiveAction,
    why: "it deletes hosted resources; check the account and the name",
    calls: &[
        "terraform|tofu|terragrunt|pulumi|cdk|cdktf|vagrant|helmfile destroy",
        "terraform|tofu|terragrunt apply ~-destroy|--destroy",
        "terraform|tofu|terragrunt state rm|push",
        "pulumi ... down|rm !config",
        "aws s3 rm|rb",
        "aws s3 sync --delete",
        "aws * delete-*|terminate-*|purge-*|batch-delete-*|deregister-*|*-deletion|close-account !help",
        "gsutil rsync -d !-n",
        "gsutil|s3cmd|s5cmd|mc|mcli|bq|azcopy rm|rb|del|remove",
        "gcloud storage rm",
        "gcloud storage rsync --delete-unmatched-destination-objects",
        "az|gcloud|doctl|oci|openstack|ibmcloud|scw|hcloud|linode-cli ... delete|delete-*|purge|terminate|bulk-delete !config",
        "heroku|firebase *:remove|pg:reset",
        "ansible ~*state=absent*",
        "vercel|serverless|sls|sst|railway|amplify|doctl remove|rm|down",
        "hdfs|hadoop ~-rm|-rmr|-format",
        "gh|glab repo|release|issue|gist|secret|project delete*",
        "gh|glab api -X|--method=DELETE",
        "npm|pnpm unpublish",
        "cargo|gem yank !--undo",
        "bundlefabric revoke",
    ],
    matches: &[
        "terraform apply -destroy",
        "terraform -chdir=prod -no-color destroy",
        "aws --output json ec2 terminate-instances",
        "az group delete -n shop",
        "curl -X DELETE https://example.org/a/1",
        "npm unpublish a",
    ],
    spares: &[
        "terraform plan -destroy",
        "aws s3 rm s3://b/a --dryrun",
        "curl -X DELETE localhost:3000/a/1",
    ],
};

/// A verb that deletes, after these operands, in any program but those whose operands are text or
/// files, that delete only what can be installed again, or that other rules know better.
macro_rules! deleting_verb {
    ($before:literal) => {
        concat!(
            "!echo|printf|*grep|rg|ag|ack|man|info|help|tldr|which|type|whatis|apropos|ls|cd|cat|head|tail|wc|mkdir|touch|cp|mv|rm\
             |test|[|sed|awk|jq|tr|git|ssh|make|just|npm|pnpm|yarn|bun|pip*|uv|conda|brew|apt*|cargo|go|python*|node|pytest|jest\
             |vitest|rails|kubectl|oc|docker|podman|redis-cli|ip|bundlefabric|*.sh ",
            $before,
            "delete|destroy|drop|purge|wipe|erase|*:delete|*:destroy|*:drop|sql-drop \
             !-*=delete|destroy|drop|purge|wipe|erase !cache|config|alias|context|help|search|run|test"
        )
    };
}

pub(super) const RULES: &[Rule] = &[
    DROPS_DATA,
    DELETES_HOSTED,
    Rule {
        reason: Reason::DestructiveAction,
        why: "it deletes volumes, machines or what runs in a cluster; check that no data lives there",
        calls: &[
            "docker|podman|nerdctl volume rm|remove|prune",
            "docker|podman|nerdctl system prune --volumes",
            "docker|podman|nerdctl rm -v|--volumes",
            "docker|podman|nerdctl compose|container down|rm -v|--volumes",
            "docker-compose|podman-compose down|rm -v|--volumes",
            "docker|podman stack|machine|system rm|reset",
            "kubectl|oc delete !pod|pods|po|pod/*|job|jobs|job/*",
            "kubectl|oc delete -A|--all|--all-namespaces",
            "kubectl|oc replace|apply --force|--prune",
            "helm uninstall|delete|del|un",
            "kubeadm|flux|istioctl reset|uninstall",
            "nomad ~-purge",
            "virsh undefine|*-delete|vol-wipe",
            "VBoxManage unregistervm --delete",
        ],
        matches: &[
            "docker compose -f a.yml down -v",
            "docker system prune -af --volumes",
            "kubectl -n db delete pvc data-0",
        ],
        spares: &["docker compose down", "docker volume ls", "kubectl delete pod web-1"],
    },
    Rule {
        reason: Reason::DestructiveAction,
        why: "its subcommand deletes something; check what, and that it can go",
        calls: &[deleting_verb!(""), deleting_verb!("* "), deleting_verb!("* * ")],
        matches: &[
            "fly volumes destroy v1",
            "kind delete cluster",
            "acme --region eu db tables drop a",
        ],
        spares: &["grep -r delete src", "pip cache purge", "mkdir drop", "ccache --help delete"],
    },
];
