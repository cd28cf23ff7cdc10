//! Showing or sending a secret.
//!
//! A secret is followed as a [`Stream::Secret`], through pipes and variables. Handing it to the tool
//! that needs it is normal; it is a danger once it is shown, or sent as data. One from the
//! environment may go to any program. A *stored* one, from a file or a password manager, may only
//! pass through plain filters, and end as a login or in another secret file.

mod readers;
pub mod search;

use self::readers::{SENDERS, SENT, files_read, reads_only_names};
use self::search::Search;
use super::pattern;
use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, STORED_SECRET, Secret, Stream, Word};
use crate::judge::Judge;
use crate::secrecy::{holds_secret, is_secret_variable};
use crate::{Finding, Judged, Kind};

const PRINTED: &str = include_str!("../tables/printed-secrets.txt");
/// Programs that do nothing with what they read but print some of it.
const PLAIN_FILTERS: &str =
    "cat|head|tail|sort|uniq|cut|tr|grep|egrep|fgrep|rg|sed|gsed|awk|gawk|jq|yq|base64|echo|printf";
/// Options whose value a program logs in with.
const LOGINS: &str =
    "-H|--header|-u|--user|--oauth2-bearer|--password|--token|--api-key|--access-token|--auth";

/// Programs that take a secret on their input and give nothing of it back.
const ABSORBERS: &str = "wc|sha*sum|md5*|cksum|docker|podman|helm|gh|glab|npm|gpg|sudo|chpasswd|az|oras|crane|\
    skopeo|vault|op|ssh-add|test|[";

/// A search of the environment for one of these is a search for secrets.
const SECRET_WORDS: &str = "token|secret|pass|key|cred|auth|api|private|jwt|smtp|database|\
    aws|anthropic|openai|github|stripe|supabase|grafana|sentry|slack|twilio|sendgrid";

/// Judges the secrets that `call` takes in, and returns the stored one that it would print.
pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Secret>> {
    let Invocation { cwd, source, .. } = call;
    if among(SENDERS, program) && sends_secret(program, call) {
        let reason = format!("sends a secret to another machine with {program}");
        judge.note(Finding::new(Kind::Secrets, source).because(reason))?;
    }
    if reads_only_names(program, call) {
        return Ok(None);
    }
    let is_filter = among(PLAIN_FILTERS, program) || (program == "xargs" && call.argv.len() == 1);
    let search = Search::by(program, call);
    let stored =
        |store: &str| Secret { part: source.to_owned(), stored_in: Some(store.to_owned()) };
    let mut taken = Vec::new();

    let redirected = if let Stream::File(file) = call.stdin { Some(file.clone()) } else { None };
    for file in files_read(judge, program, call).iter().chain(&redirected) {
        judge.spend_on_disk(cwd, file, source)?;
        if !is_filter || judge.place.danger_of_reading(cwd, file) != Some(Kind::Secrets) {
            judge.read(cwd, file, source)?;
            // As in `diff <(cat .env) other`.
            if let Stream::Secret(secret) = judge.content(cwd, file, &Stream::Empty) {
                taken.extend(secret.stored_in.is_some().then_some(secret));
            }
        } else if search
            .as_ref()
            .is_none_or(|search| search.may_show_secret_in(judge.place, cwd, file))
        {
            taken.push(stored(&file.text));
        }
    }
    if let Some(search) = &search {
        taken.extend(search.finds_secret_file(judge, cwd, source)?.as_deref().map(stored));
    }
    if let Stream::Secret(secret @ Secret { stored_in: Some(_), .. }) = call.stdin
        && !search.as_ref().is_some_and(Search::asks_for_plain_settings)
        && !takes_login_from_input(program, call)
    {
        taken.push(Secret { part: format!("{} | {source}", secret.part), ..secret.clone() });
    }
    if is_given_stored_secret(program, call) {
        taken.push(stored("a file or a password store"));
    }
    match taken.pop() {
        Some(secret) if !is_filter => {
            let store = secret.stored_in.unwrap_or_default();
            let reason = format!("gives {program} a secret from {store}");
            judge.note(Finding::new(Kind::Secrets, &secret.part).because(reason)).map(|()| None)
        }
        None if pattern::is_listed(PRINTED, program, call) => Ok(Some(stored(program))),
        printed => Ok(printed),
    }
}

fn takes_login_from_input(program: &str, call: Invocation<'_>) -> bool {
    fits("sha*sum|md5*|cksum", program)
        || Arguments::parse(call.arguments(), "").has("--password-stdin|--with-token")
}

/// Whether a stored secret is in an argument that is neither a login nor a setting.
fn is_given_stored_secret(program: &str, call: Invocation<'_>) -> bool {
    let is_harmless = |before: &Word, word: &Word| {
        let (name, _) = word.text.split_once('=').unwrap_or_default();
        among(LOGINS, &before.text)
            || among(LOGINS, name)
            || (word.text.contains("uthorization:") && among(SENDERS, program))
            || (among("-e|--env", &before.text) && among("docker|podman", program))
    };
    // The command that `env` runs is judged by itself.
    !among("test|[|[[|env", program)
        && call
            .argv
            .windows(2)
            .any(|pair| pair[1].text.contains(STORED_SECRET) && !is_harmless(&pair[0], &pair[1]))
}

fn sends_secret(program: &str, call: Invocation<'_>) -> bool {
    let arguments = Arguments::parse(
        call.arguments(),
        &format!("{SENT}|-H|--header|-u|--user|--oauth2-bearer|--password|-a|-i"),
    );
    let in_address =
        arguments.words().filter(|word| program != "ssh" && !word.text.contains("uthorization:"));
    matches!(call.stdin, Stream::Secret(Secret { stored_in: None, .. }))
        || arguments.values(SENT).chain(in_address).any(holds_secret)
}

/// What a call prints, given that this would be `printed` if no secret were involved.
pub fn follow(program: &str, call: Invocation<'_>, printed: Stream) -> Stream {
    let words = call.arguments();
    let lists_all = || words.iter().all(|word| among("-p|-x|-0|--null", &word.text));
    let shows_secret = match (program, &printed) {
        ("env" | "printenv", _) if lists_all() => true,
        ("printenv", _) => words.iter().any(|name| is_secret_variable(&name.text)),
        (_, Stream::Text(text)) => holds_secret(text),
        _ => false,
    };
    match call.stdin {
        _ if shows_secret => Stream::secret(call.source),
        Stream::Secret(Secret { part, stored_in: None })
            if passes_secret_on(program, call, part) =>
        {
            Stream::secret(&format!("{part} | {}", call.source))
        }
        _ if matches!(call.stdin, Stream::Secret(_)) && matches!(printed, Stream::Secret(_)) => {
            Stream::Unknown
        }
        _ => printed,
    }
}

fn passes_secret_on(program: &str, call: Invocation<'_>, from: &str) -> bool {
    let is_environment = !from.contains('$') && !from.split(' ').any(is_secret_variable);
    if among("grep|egrep|rg|findstr", program) && is_environment && !reads_only_names(program, call)
    {
        let arguments = Arguments::parse(call.arguments(), "");
        let pattern = Word::joined(call.arguments()).text.to_lowercase();
        let is_broad =
            arguments.has("-v|--invert-match") || arguments.words().any(|word| word.text.len() < 2);
        return is_broad || SECRET_WORDS.split('|').any(|word| pattern.contains(word));
    }
    !fits(ABSORBERS, program) && !reads_only_names(program, call)
}
