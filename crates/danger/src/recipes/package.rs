//! The scripts in `package.json`.

use serde_json::{Map, Value};

use super::{file_in, nearest, quoted, run_line};
use crate::Judged;
use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::judge::scripts::follow;
use crate::rules::verbs::check_task;

const MANIFEST: &str = "package.json";
const FOLDER: &str = "--prefix|-C|--dir|--cwd";
const MEMBER: &str = "--workspace|--filter|-F";
const OTHER_VALUED: &str = "--loglevel|--registry|--script-shell|--reporter";
/// Where a workspace usually keeps its members.
const MEMBER_FOLDERS: [&str; 4] = [".", "packages", "apps", "services"];
const RUN: &str = "run|run-script|rum|urn";
/// The scripts that npm runs without `run`.
const SHORT: &str = "test|start|stop|restart";
/// What pnpm, yarn and bun do themselves. Any other word names a script or a program.
const BUILT_IN: &str = "add|install|i|ci|remove|rm|uninstall|un|update|up|upgrade|link|unlink|list|ls|\
    why|info|view|outdated|audit|init|create|publish|unpublish|pack|version|config|set|cache|store|\
    prune|dedupe|rebuild|import|fetch|patch|exec|dlx|x|env|global|help|login|logout|npm|pm|bin|\
    root|licenses|plugin|workspaces";

struct Package {
    folder: Word,
    scripts: Map<String, Value>,
}

impl Package {
    fn nearest(judge: &mut Judge<'_>, start: &Word, source: &str) -> Judged<Option<Self>> {
        let Some((folder, _)) = nearest(judge, start, MANIFEST, source)? else { return Ok(None) };
        let text = judge.script(&folder, &Word::literal(MANIFEST), source)?.unwrap_or_default();
        judge.spend(text.len(), source)?;
        let scripts = match serde_json::from_str(&text) {
            Ok(Value::Object(mut manifest)) => manifest.remove("scripts"),
            Err(_) if text.contains("\"scripts\"") => {
                let reason = "runs a script from a package.json that cannot be read";
                return Err(crate::Finding::unreadable(reason, source));
            }
            _ => None,
        };
        let Some(Value::Object(scripts)) = scripts else { return Ok(None) };
        Ok(Some(Self { folder, scripts }))
    }

    fn run(
        &self,
        judge: &mut Judge<'_>,
        name: &str,
        extra: &[Word],
        source: &str,
    ) -> Judged<Stream> {
        let Some(code) = self.scripts.get(name).and_then(Value::as_str) else {
            return Ok(Stream::Empty);
        };
        let code = extra.iter().fold(code.to_owned(), |code, word| code + " " + &quoted(word));
        let key = format!("{}#{code}", self.folder.text);
        let position = format!("{MANIFEST} \"{name}\"");
        follow(judge, key, source, |judge| run_line(judge, &code, &self.folder, &position))
    }

    fn run_with_hooks(
        &self,
        judge: &mut Judge<'_>,
        name: &str,
        extra: &[Word],
        source: &str,
    ) -> Judged<Stream> {
        let before = self.run(judge, &format!("pre{name}"), &[], source)?;
        let printed = before.then(self.run(judge, name, extra, source)?);
        Ok(printed.then(self.run(judge, &format!("post{name}"), &[], source)?))
    }
}

pub fn run(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Stream>> {
    let is_npm = program == "npm";
    let members = if is_npm { "--workspace|-w" } else { MEMBER };
    let valued = format!("{FOLDER}|{members}|{OTHER_VALUED}");
    let after_options = |words| Arguments::leading(words, &valued).1;
    let (member, words) = match after_options(call.arguments()) {
        [keyword, member, rest @ ..] if keyword.text == "workspace" => (Some(member), rest),
        words => (None, words),
    };
    let Some((first, rest)) = words.split_first() else { return Ok(None) };
    let is_explicit = among(RUN, &first.text);
    let command = match first.text.as_str() {
        _ if is_explicit => after_options(rest),
        "test" | "build" if program == "bun" => return Ok(None),
        name if is_npm && !among(SHORT, name) && !among("t|tst", name) => return Ok(None),
        name if among(BUILT_IN, name) => return Ok(None),
        _ => words,
    };
    let Some((name, extra)) = command.split_first() else { return Ok(None) };
    let name = if !is_explicit && among("t|tst", &name.text) { "test" } else { &name.text };

    // npm takes options for itself up to `--`. The others stop at the script's name.
    let end = extra.iter().position(|word| word.text == "--");
    let own = if is_npm { end.unwrap_or(extra.len()) } else { 0 };
    let options =
        Arguments::parse(&call.arguments()[..call.arguments().len() - extra.len() + own], &valued);
    if options.has("--help|-h") {
        return Ok(None);
    }
    let passed = Arguments::parse(&extra[..own], &valued);
    let rest = &extra[own + usize::from(end == Some(own))..];
    let extra: Vec<_> = passed.words().chain(rest).cloned().collect();

    let folder = options.values(FOLDER).last().map(|folder| judge.place.resolve(call.cwd, folder));
    let folder = folder.unwrap_or_else(|| call.cwd.clone());
    let mut starts = Vec::new();
    for member in options.values(members).chain(member) {
        judge.spend_on_disk(&folder, member, call.source)?;
        starts.push(member_folder(judge, &folder, member));
    }
    if starts.is_empty() {
        starts.push(Some(folder));
    }
    let mut printed = None;
    for start in starts {
        let package =
            start.map(|start| Package::nearest(judge, &start, call.source)).transpose()?;
        let output = match package.flatten().filter(|package| package.scripts.contains_key(name)) {
            Some(it) if options.has("--ignore-scripts") => {
                it.run(judge, name, &extra, call.source)?
            }
            Some(it) => it.run_with_hooks(judge, name, &extra, call.source)?,
            None if is_npm || program == "bun" => {
                check_task(judge, name, call)?;
                continue;
            }
            None => {
                check_task(judge, name, call)?;
                judge.run_inner(Invocation { argv: command, ..call })?
            }
        };
        printed = Some(printed.unwrap_or(Stream::Empty).then(output));
    }
    Ok(printed)
}

fn member_folder(judge: &Judge<'_>, root: &Word, member: &Word) -> Option<Word> {
    let usual = MEMBER_FOLDERS.map(|parent| format!("{parent}/{}", member.file_name()));
    let paths = [member.text.clone()].into_iter().chain(usual);
    let mut folders = paths.map(|path| judge.place.resolve(root, &member.with_text(path)));
    folders.find(|folder| file_in(judge, folder, MANIFEST).is_some())
}

/// `npm-run-all clean 'build:*'`
pub fn run_all(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    let mut printed = Stream::Unknown;
    let package = Package::nearest(judge, call.cwd, call.source)?;
    for task in Arguments::parse(call.arguments(), "").words() {
        let pattern = task.text.split(' ').next().unwrap_or_default();
        let Some(package) = &package else {
            check_task(judge, pattern, call)?;
            continue;
        };
        for name in package.scripts.keys() {
            judge.spend(name.len() * pattern.len() / 8, call.source)?;
            if fits(pattern, name) {
                printed = printed.then(package.run_with_hooks(judge, name, &[], call.source)?);
            }
        }
    }
    Ok(printed)
}
