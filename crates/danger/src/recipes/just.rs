//! The recipes in a `justfile`.

use std::collections::{HashMap, HashSet};

use super::{nearest, run_line};
use crate::Judged;
use crate::arguments::Arguments;
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::judge::scripts::{blaming, follow};
use crate::rules::interpreters::run_file;
use crate::rules::verbs::check_task;

const FILE: &str = "-f|--justfile";
const FOLDER: &str = "-d|--working-directory";
const RUNS_NOTHING: &str = "-n|--dry-run|-l|--list|-s|--show|--summary|--dump|--fmt|--variables|\
    --init|-h|--help|-V|--version|--groups|--completions";
const GAP: &str = "${_}";

type Values = HashMap<String, String>;

#[derive(Default)]
struct Recipe {
    /// As written, such as `*files` or `mode="debug"`.
    parameters: Vec<String>,
    /// Each is a name, or a name and arguments in brackets.
    dependencies: Vec<String>,
    /// Each line's position and text.
    body: Vec<(String, String)>,
}

#[derive(Default)]
struct Justfile {
    folder: Word,
    values: Values,
    aliases: Values,
    recipes: HashMap<String, Recipe>,
    first: Option<String>,
    imported: HashSet<String>,
}

pub fn run(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    let valued = format!("{FILE}|{FOLDER}|--shell|--color|--dotenv-path|-E");
    let (options, words) = Arguments::leading(call.arguments(), &valued);
    if options.has(RUNS_NOTHING) {
        return Ok(Stream::Unknown);
    }
    let (settings, mut words) =
        words.split_at(words.iter().take_while(|word| word.text.contains('=')).count());
    let path = match options.values(FILE).last() {
        Some(file) => Some(judge.place.resolve(call.cwd, file)),
        None => nearest(judge, call.cwd, "justfile|Justfile|.justfile|JUSTFILE", call.source)?
            .map(|(folder, name)| judge.place.resolve(&folder, &Word::literal(name))),
    };
    let text = path.as_ref().map(|path| judge.script(call.cwd, path, call.source)).transpose()?;
    let Some((path, text)) = path.zip(text.flatten()) else {
        return words
            .iter()
            .take(1)
            .try_for_each(|task| check_task(judge, &task.text, call))
            .map(|()| Stream::Unknown);
    };
    let folder = match options.values(FOLDER).last() {
        Some(folder) => judge.place.resolve(call.cwd, folder),
        None => path.with_text(path.text.strip_suffix(path.file_name()).unwrap_or_default()),
    };
    let key = format!("{}#{}", path.text, Word::joined(words).text);
    follow(judge, key, call.source, |judge| {
        let settings = settings.iter().filter_map(|word| word.text.split_once('='));
        let values = settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let mut file = Justfile { folder, values, ..Justfile::default() };
        file.read(judge, path.file_name(), &text)?;
        let (mut printed, mut done) = (Stream::Unknown, HashSet::new());
        if let Some(first) = file.first.as_ref().filter(|_| words.is_empty()) {
            return file.run(judge, first, &[], &mut done);
        }
        while let Some((name, rest)) = words.split_first() {
            let parameters = file.recipe(&name.text).map(|recipe| &recipe.parameters);
            let count = match parameters {
                Some(all) if !all.iter().any(|parameter| parameter.starts_with(['*', '+'])) => {
                    all.len()
                }
                Some(_) => rest.len(),
                None => check_task(judge, &name.text, call).map(|()| 0)?,
            };
            let (given, rest) = rest.split_at(count.min(rest.len()));
            let given: Vec<_> = given.iter().map(|word| word.text.clone()).collect();
            printed = printed.then(file.run(judge, &name.text, &given, &mut done)?);
            words = rest;
        }
        Ok(printed)
    })
}

/// `text` split at each of `marks` that is outside quotes and brackets.
fn pieces(text: &str, marks: &str) -> Vec<String> {
    let (mut pieces, mut quote, mut depth) = (vec![String::new()], None, 0_usize);
    for c in text.chars() {
        match c {
            _ if quote.is_some() => quote = quote.filter(|&open| open != c),
            '"' | '\'' | '`' => quote = Some(c),
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 && marks.contains(c) => {
                pieces.push(String::new());
                continue;
            }
            _ => {}
        }
        pieces.last_mut().into_iter().for_each(|piece| piece.push(c));
    }
    pieces
}

fn words_in(text: &str) -> Vec<String> {
    pieces(text, " \t").into_iter().filter(|word| !word.is_empty()).collect()
}

impl Justfile {
    fn read(&mut self, judge: &mut Judge<'_>, file: &str, text: &str) -> Judged {
        let (mut current, mut is_default) = (None::<String>, false);
        for (line, number) in text.lines().zip(1..) {
            let position = format!("{file}:{number}");
            judge.spend(line.len(), &position)?;
            if line.starts_with([' ', '\t']) || line.is_empty() {
                let recipe = current.as_ref().and_then(|name| self.recipes.get_mut(name));
                match recipe.map(|recipe| &mut recipe.body) {
                    Some(body) => match body.last_mut().filter(|last| last.1.ends_with('\\')) {
                        Some(last) => last.1.extend(["\n", line]),
                        None => body.push((position, line.to_owned())),
                    },
                    None => continue,
                }
                continue;
            }
            let code = pieces(line, "#").swap_remove(0);
            let sides = pieces(&code, ":");
            let head = words_in(&sides[0]);
            let head: Vec<_> = head.iter().map(String::as_str).collect();
            let rest = sides[1..].join(":");
            match (&head[..], rest.strip_prefix('=').map(str::trim)) {
                ([], _) | (["set", ..], Some(_)) => {}
                _ if code.starts_with('[') => is_default |= code.trim() == "[default]",
                (["alias", name], Some(recipe)) => {
                    drop(self.aliases.insert((*name).into(), recipe.into()))
                }
                ([name] | ["export", name], Some(expression)) => {
                    let value = self.evaluate(judge, expression, &Values::new(), &position)?;
                    self.values.entry((*name).to_owned()).or_insert(value);
                }
                (["import" | "import?", path], _) => {
                    let path = Word::literal(path.trim_matches(['"', '\'']));
                    if self.imported.insert(path.text.clone())
                        && let Some(text) = judge.script(&self.folder, &path, &position)?
                    {
                        judge.descend(&position)?;
                        self.read(judge, &path.text, &text)?;
                        judge.ascend();
                    }
                }
                ([name, parameters @ ..], None) if sides.len() > 1 => {
                    let name = name.trim_start_matches('@').to_owned();
                    if std::mem::take(&mut is_default) || self.first.is_none() {
                        self.first = Some(name.clone());
                    }
                    // A recipe may be given once for each platform.
                    let recipe = self.recipes.entry(name.clone()).or_default();
                    recipe.parameters =
                        parameters.iter().map(|&parameter| parameter.to_owned()).collect();
                    recipe.dependencies.extend(words_in(&rest));
                    current = Some(name);
                }
                _ => current = None,
            }
        }
        Ok(())
    }

    fn recipe(&self, name: &str) -> Option<&Recipe> {
        self.recipes.get(self.aliases.get(name).map_or(name, String::as_str))
    }

    /// The value of strings and names that are joined by `+` or `/`.
    fn evaluate(
        &self,
        judge: &mut Judge<'_>,
        text: &str,
        own: &Values,
        position: &str,
    ) -> Judged<String> {
        for code in text.split('`').skip(1).step_by(2) {
            run_line(judge, code, &self.folder, position)?;
        }
        let mut value = String::new();
        for term in words_in(text) {
            let string =
                ['"', '\''].iter().find_map(|&quote| term.strip_prefix(quote)?.strip_suffix(quote));
            let piece = match term.as_str() {
                "+" => "",
                "/" => "/",
                "if" => return Ok(GAP.to_owned()),
                "just_executable()" => "just",
                "justfile_directory()" | "justfile_dir()" => &self.folder.text,
                name => string
                    .or(own.get(name).or(self.values.get(name)).map(String::as_str))
                    .unwrap_or(GAP),
            };
            judge.spend(piece.len(), position)?;
            value += piece;
        }
        Ok(value)
    }

    fn run(
        &self,
        judge: &mut Judge<'_>,
        name: &str,
        given: &[String],
        done: &mut HashSet<String>,
    ) -> Judged<Stream> {
        let recipe = self.recipe(name).filter(|_| done.insert(format!("{name}{given:?}")));
        let Some(recipe) = recipe else { return Ok(Stream::Empty) };
        judge.descend(name)?;
        let mut own = Values::new();
        for (index, parameter) in recipe.parameters.iter().enumerate() {
            let (head, default) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = match given.get(index..) {
                Some(rest @ [_, ..]) if head.starts_with(['*', '+']) => rest.join(" "),
                Some([value, ..]) => value.clone(),
                _ => self.evaluate(judge, default, &own, name)?,
            };
            judge.spend(value.len() + head.len(), name)?;
            own.insert(head.trim_start_matches(['*', '+', '$']).to_owned(), value);
        }
        let mut printed = Stream::Empty;
        for dependency in &recipe.dependencies {
            judge.spend(dependency.len(), name)?;
            let words = words_in(dependency.trim_start_matches('(').trim_end_matches(')'));
            let Some((needed, arguments)) = words.split_first() else { continue };
            let arguments =
                arguments.iter().map(|argument| self.evaluate(judge, argument, &own, name));
            let arguments = arguments.collect::<Judged<Vec<_>>>()?;
            printed = printed.then(self.run(judge, needed, &arguments, done)?);
        }
        printed = printed.then(self.run_body(judge, recipe, &own)?);
        judge.ascend();
        Ok(printed)
    }

    fn run_body(&self, judge: &mut Judge<'_>, recipe: &Recipe, own: &Values) -> Judged<Stream> {
        let Some((start, first)) = recipe.body.first() else { return Ok(Stream::Empty) };
        let indent = &first[..first.len() - first.trim_start().len()];
        let mut lines = Vec::new();
        for (position, line) in &recipe.body {
            judge.spend(line.len(), position)?;
            let (mut code, mut rest) = (String::new(), line.strip_prefix(indent).unwrap_or(line));
            while let Some((before, after)) = rest.split_once("{{")
                && let Some((expression, after)) = after.split_once("}}")
            {
                code.extend([before, &self.evaluate(judge, expression, own, position)?]);
                rest = after;
            }
            lines.push((position, code + rest));
        }
        if first.trim_start().starts_with("#!") {
            let script: Vec<_> = lines.into_iter().map(|(_, line)| line).collect();
            let (code, argv) = (Word::literal(script.join("\n")), [Word::literal("recipe")]);
            let call = Invocation {
                argv: &argv,
                stdin: &Stream::Empty,
                cwd: &self.folder,
                source: &code.text,
            };
            let mark = judge.mark();
            let printed = run_file(judge, call, &Stream::Text(code.clone()));
            return blaming(judge, mark, printed, |part| format!("{start}: {part}"));
        }
        lines.iter().try_fold(Stream::Empty, |printed, (position, line)| {
            let code = line.trim_start_matches(['@', '-', ' ', '\t']);
            Ok(printed.then(run_line(judge, code, &self.folder, position)?))
        })
    }
}
