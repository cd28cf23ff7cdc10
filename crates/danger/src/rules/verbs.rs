//! Catches a tool that no table knows by what it is told to do: `anycloud volumes delete db-1`.

use super::options::only_rehearses;
use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, Word};
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};

const VERBS: [(Kind, &str); 3] = [
    (
        Kind::InfraDelete,
        "delete|destroy|terminate|purge|nuke|wipe|drop|truncate|teardown|deprovision|decommission|deregister|undeploy|obliterate",
    ),
    (Kind::PublishDeploy, "deploy|redeploy|publish|unpublish"),
    (Kind::HardwareFlash, "flash|reflash|erase"),
];

/// Verbs that destroy only in a tool of [`CLOUDS`], or after one of [`RESOURCES`].
const MILD_VERBS: &str = "rm|remove|rb|del|prune|reset|kill|empty|flush";
const RESOURCES: &str = "volume|bucket|cluster|instance|server|droplet|machine|vm|database|db|pg|table|\
    index|snapshot|backup|disk|stack|app|site|zone|domain|namespace|queue|topic|tenant|account|storage";
pub const CLOUDS: &str = "aws|gcloud|gsutil|bq|az|azcopy|doctl|hcloud|linode-cli|vultr-cli|scw|oci|ibmcloud|\
    openstack|civo|exo|s3cmd|s5cmd|mc|b2|heroku|fly|flyctl|wrangler|netlify|vercel|render|railway|\
    pscale|neonctl|turso|atlas|rclone|hdfs|hadoop|databricks|rados|rbd|ceph|govc|crane|regctl";

/// After one of these, the other words say what to look at or build, and not what to do.
pub const HARMLESS_VERBS: &str = "help|list|ls|get|describe|show|view|search|find|query|info|status|log|logs|\
    history|diff|plan|preview|explain|doc|docs|man|can-i|wait|test|check|lint|fmt|format|validate|\
    build|compile|generate|gen|g|new|init|add|install|import|bench|completion|cache|config|context|alias";

/// The same in a tool of [`CLOUDS`], where `logs`, `plan` and `cache` are things that can be deleted.
const CLOUD_LOOKS: &str = "help|list|ls|get|describe|show|view|read|tail|filter|wait|lookup";

/// Programs whose words are names, text or code, or that the tables know in full.
pub const NO_VERBS: &str = "echo|printf|print|test|[|[[|cd|ls|ll|dir|tree|du|df|stat|file|wc|cat|bat|less|more|\
    head|tail|grep|egrep|fgrep|rg|ag|ack|fd|find|locate|sed|awk|jq|yq|tr|cut|sort|uniq|diff|cmp|comm|man|info|\
    tldr|help|apropos|which|whereis|type|command|hash|basename|dirname|realpath|readlink|mkdir|rmdir|\
    touch|cp|mv|rm|ln|chmod|chown|chgrp|tar|zip|unzip|rsync|tee|code|vi|vim|nvim|nano|open|id|groups|\
    getent|pgrep|pkill|kill|ps|logger|say|notify-send|sleep|tmux|screen|ssh|ping|dig|host|curl|wget|\
    git|hg|svn|jj|npm|pnpm|yarn|bun|deno|pip|pip3|uv|pipx|poetry|conda|mamba|cargo|rustup|go|gem|bundle|\
    composer|brew|apt|apt-get|apt-cache|dnf|yum|pacman|apk|winget|choco|scoop|make|gmake|just|task|rake|\
    cmake|ninja|gradle|gradlew|mvn|mvnw|dotnet|pytest|jest|vitest|mocha|rspec|tox|nox|ruff|black|mypy|\
    flake8|pylint|eslint|prettier|tsc|shellcheck|yamllint|cloc|tokei|docker|podman|docker-compose|\
    kubectl|oc|helm|kustomize|terraform|tofu|systemctl|journalctl|service|pm2|defaults|ollama|\
    redis-cli|psql|mysql|sqlite3|mosquitto_pub|midi-console|claude|codex|gemini";

/// How many words may come before the verb, as in `gcloud beta compute instances delete`.
const DEEPEST_SUBCOMMAND: usize = 5;

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    if among(NO_VERBS, program) {
        return Ok(());
    }
    let arguments = Arguments::parse(call.arguments(), "");
    let mut is_resource = among(CLOUDS, program);
    let harmless = if is_resource { CLOUD_LOOKS } else { HARMLESS_VERBS };
    let (mut subcommands, mut has_looked) = (0, false);
    for (at, operand) in arguments.operands.iter().enumerate() {
        let word = operand.word.text.to_lowercase();
        let is_subcommand = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c));
        if let Some(kind) = of_word(&word, is_resource)
            .filter(|_| is_subcommand && !(operand.may_be_value && has_looked))
        {
            // `linter deploy` checks a folder.
            let is_path = || judge.place.look_at(call.cwd, operand.word).is_some();
            let is_folder =
                subcommands == 0 && arguments.operands.len() == 1 && !is_resource && is_path();
            let is_harmless = is_folder
                || only_rehearses(program, call)
                || is_followed_by_a_look(&arguments, &word);
            if is_harmless {
                return Ok(());
            }
            let objects = Word::listed(arguments.words().skip(at + 1)).unwrap_or_default();
            let reason = format!("tells {program} to {word} {objects}");
            return judge.note(Finding::new(kind, call.source).because(reason.trim_end()));
        }
        subcommands += usize::from(!operand.may_be_value);
        let is_harmless = |word: &str| among(harmless, first_part(word));
        if !operand.may_be_value && (is_harmless(&word) || subcommands > DEEPEST_SUBCOMMAND) {
            break;
        }
        // In `fly logs -a delete-me` the verb is only a value.
        has_looked |= among(HARMLESS_VERBS, &word);
        is_resource |= among(RESOURCES, word.trim_end_matches('s'));
    }
    Ok(())
}

/// In `aws deploy list-applications` the verb is the name of a service.
fn is_followed_by_a_look(arguments: &Arguments<'_>, verb: &str) -> bool {
    let mut after =
        arguments.words().skip_while(|word| !word.text.eq_ignore_ascii_case(verb)).skip(1);
    let is_look = |word: &str| {
        word == "help"
            || (verb == "deploy" && among("list|get|describe|status|show|logs", first_part(word)))
    };
    after.next().is_some_and(|word| is_look(&word.text))
}

/// The verb may lead, as in `delete-bucket`, or end a path, as in `apps:destroy`.
fn of_word(word: &str, is_resource: bool) -> Option<Kind> {
    let mut path = word.rsplit(':');
    let action = path.next()?.trim_start_matches("batch-");
    let is_resource = is_resource || path.any(|noun| among(RESOURCES, noun.trim_end_matches('s')));
    let (kind, verbs) = VERBS[0];
    if among(verbs, first_part(action)) || (is_resource && among(MILD_VERBS, action)) {
        return Some(kind);
    }
    VERBS.iter().find(|(_, verbs)| among(verbs, action)).map(|(kind, _)| *kind)
}

fn first_part(word: &str) -> &str {
    word.split(['-', '_', ':']).next().unwrap_or_default()
}

/// Judges a task or a script that cannot be read by its name alone.
pub fn check_task(judge: &mut Judge<'_>, task: &str, call: Invocation<'_>) -> Judged {
    let kind = of_task(task).filter(|_| !only_rehearses(&call.program(), call));
    let reason = format!("runs {task}, which cannot be read and is named like a danger");
    kind.map_or(Ok(()), |kind| judge.note(Finding::new(kind, call.source).because(reason)))
}

/// What a task or script that cannot be read says that it does: `deploy:prod`, `db-reset`.
fn of_task(name: &str) -> Option<Kind> {
    let name = name.to_lowercase();
    let parts: Vec<_> = name.split(['-', '_', ':', '.', '/']).collect();
    if parts
        .iter()
        .any(|part| fits("test*|check|lint|dry*|plan|preview|docs|build|status|notes|local", part))
    {
        return None;
    }
    match parts[..] {
        ["db" | "database", "drop" | "reset" | "wipe", ..]
        | ["drop" | "reset" | "wipe", "db" | "database", ..] => Some(Kind::Database),
        ["destroy" | "nuke" | "teardown", ..] => Some(Kind::InfraDelete),
        ["deploy" | "publish", ..] | [.., "deploy" | "publish"] => Some(Kind::PublishDeploy),
        ["flash", ..] => Some(Kind::HardwareFlash),
        _ => None,
    }
}
