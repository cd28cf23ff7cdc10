//! Follows git's aliases to what they run.

use std::path::Path;
use std::rc::Rc;

use super::interpreters::run_shell;
use super::push::{CHECKOUT_COST, GIT_VALUED};
use crate::arguments::{Arguments, among, fits};
use crate::git::{self, Config};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::{Judge, scripts};
use crate::{Judged, Kind, disk};

/// No alias can take the place of one of git's own commands, so for these no settings are read.
const COMMANDS: &str = "status|diff|log|add|commit|show|push|pull|fetch|checkout|switch|restore|branch|\
    stash|reset|rebase|merge|rev-parse|am|apply|archive|bisect|blame|bundle|cat-file|check-ignore|\
    cherry|cherry-pick|clean|clone|config|describe|diff-tree|for-each-ref|format-patch|fsck|gc|grep|\
    hash-object|help|init|ls-files|ls-remote|ls-tree|merge-base|merge-tree|mv|notes|range-diff|reflog|\
    remote|rev-list|revert|rm|shortlog|show-ref|sparse-checkout|submodule|symbolic-ref|tag|\
    update-index|update-ref|version|worktree";

pub fn run(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Stream>> {
    if program != "git" {
        return Ok(None);
    }
    let (options, words) = Arguments::leading(call.arguments(), GIT_VALUED);
    remember(judge, &options, words, call.source)?;
    let Some((name, rest)) = words.split_first().filter(|(name, _)| !among(COMMANDS, &name.text))
    else {
        return Ok(None);
    };
    let place = judge.place;
    let folder = options.values("-C").fold(call.cwd.clone(), |cwd, next| place.resolve(&cwd, next));
    let named = options.values("--git-dir").last().map(|named| place.resolve(&folder, named));
    let config = settings(judge, &folder, named.as_ref(), call.source)?;
    let key = format!("alias.{}", name.text.to_lowercase());
    judge.spend(judge.disk.git_aliases.len(), call.source)?;
    // What the call sets may not take effect, so the value on disk counts too.
    let long_key = format!("{key}.command");
    let may_be_it = |set: &String| *set == key || *set == long_key || set.contains('$');
    let set_here = judge.disk.git_aliases.iter().filter(|(set, _)| may_be_it(set));
    let mut values = Vec::from_iter(set_here.map(|(_, value)| value.clone()));
    values.extend(config.possible(&key).chain(config.possible(&long_key)).map(Word::literal));
    // As in `GIT_CONFIG_KEY_0=alias.x`.
    let is_set_unseen = |text: &str| text.to_lowercase().contains(&format!("={key}"));
    if judge.mentions(is_set_unseen) || values.iter().any(|value| !value.is_known()) {
        judge.flag(Kind::OpaqueCode, call.source)?;
    }
    let before = &call.argv[..call.argv.len() - words.len()];
    let mut printed = None::<Stream>;
    for value in values.iter().filter(|value| value.is_known()) {
        let output = match value.text.strip_prefix('!') {
            Some(code) => run_in_shell(judge, Invocation { cwd: &folder, ..call }, code, rest)?,
            None => {
                let argv = &[before, &split(&value.text), rest].concat();
                judge.run_inner(Invocation { argv, ..call })?
            }
        };
        printed = Some(printed.unwrap_or_default().then(output));
    }
    Ok(printed)
}

/// Notes the aliases that `-c` or `git config` sets, which the disk does not show.
fn remember(
    judge: &mut Judge<'_>,
    options: &Arguments<'_>,
    words: &[Word],
    source: &str,
) -> Judged {
    let mut set = |key: &str, value: &Word| {
        if fits("alias.*", key) {
            judge.spend(judge.disk.git_aliases.len() * key.len(), source)?;
            let alias = (key.to_lowercase(), value.clone());
            let is_new = !judge.disk.git_aliases.contains(&alias);
            judge.disk.git_aliases.extend(is_new.then_some(alias));
        }
        Ok(())
    };
    for (option, names_variable) in [("-c", false), ("--config-env", true)] {
        for setting in options.values(option) {
            let (key, value) = setting.text.split_once('=').unwrap_or((&setting.text, ""));
            set(
                key,
                &if names_variable { Word::unknown(value) } else { setting.with_text(value) },
            )?;
        }
    }
    let sets = words.first().is_some_and(|command| command.text == "config");
    words.windows(2).filter(|_| sets).try_for_each(|pair| set(&pair[0].text, &pair[1]))
}

fn settings(
    judge: &mut Judge<'_>,
    folder: &Word,
    git_folder: Option<&Word>,
    source: &str,
) -> Judged<Rc<Config>> {
    let key = judge.place.key(folder, git_folder.unwrap_or(folder));
    if let Some(config) = judge.disk.git_settings.get(&key) {
        return Ok(config.clone());
    }
    judge.spend(CHECKOUT_COST, source)?;
    let folders = match git_folder {
        Some(named) => disk::local(named).map(|named| (named.clone(), named)),
        None => top_of(folder).and_then(|top| git::folders_of(Path::new(&top.text))),
    };
    let config = Rc::new(Config::load(Path::new(&judge.place.user().text), folders.as_ref()));
    judge.disk.git_settings.insert(key, config.clone());
    Ok(config)
}

fn top_of(folder: &Word) -> Option<Word> {
    let path = disk::local(folder)?;
    let path = disk::real(&path).unwrap_or(path);
    Some(folder.with_text(git::root_of(&path)?.to_string_lossy()))
}

/// Git runs such an alias at the top of the working tree, with the arguments put after it.
fn run_in_shell(
    judge: &mut Judge<'_>,
    call: Invocation<'_>,
    code: &str,
    arguments: &[Word],
) -> Judged<Stream> {
    judge.spend_on_disk(call.cwd, call.cwd, call.source)?;
    let top = top_of(call.cwd).unwrap_or_else(|| call.cwd.clone());
    let code = if arguments.is_empty() { code.to_owned() } else { format!("{code} \"$@\"") };
    let key = format!("git alias in {}: {code} {}", top.text, Word::joined(arguments).text);
    scripts::follow(judge, key, call.source, |judge| {
        let code = Stream::Text(Word::literal(code));
        run_shell(judge, Invocation { cwd: &top, ..call }, &code, arguments)
    })
}

/// Git splits an alias by its quotes and backslashes, and expands nothing.
fn split(value: &str) -> Vec<Word> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = value.chars();
    while let Some(next) = chars.next() {
        let letter = match (next, quote) {
            (_, None) if next.is_ascii_whitespace() => {
                words.extend(word.take());
                continue;
            }
            ('\'' | '"', None) => quote.replace(next),
            _ if quote == Some(next) => quote.take().and(None),
            ('\\', None | Some('"')) => chars.next(),
            _ => Some(next),
        };
        word.get_or_insert_default().extend(letter);
    }
    words.into_iter().chain(word).map(Word::literal).collect()
}
