//! Cmdlets that handle items: files, and also registry keys and environment variables.

use super::commands::Call;
use super::parameters::as_pattern;
use super::value::{self, Item, Value};
use super::walk::Shell;
use crate::arguments::{among, fits};
use crate::invocation::{Form, Stream, Word};
use crate::shells::windows::{enter, with_slashes};
use crate::{Judged, Kind};

const PATH: &str = "path|literalpath|lp|pspath|filepath";
const VALUED: &str =
    "path|literalpath|filepath|destination|destinationpath|value|name|newname|pattern|source";
const WRITERS: &str =
    "set-content|add-content|out-file|tee-object|export-csv|export-clixml|start-transcript";
const CHANGERS: &str = "clear-item|set-item|set-itemproperty|new-itemproperty|remove-itemproperty|\
    clear-itemproperty|rename-itemproperty|copy-itemproperty|move-itemproperty";
const READERS: &str = "get-content|import-csv|import-clixml|format-hex|import-powershelldatafile";
const REGISTRY: &str = "hklm:*|hkcu:*|hkcr:*|hku:*|registry::*|*\\registry::*|wsman:*";
/// Drives that last only as long as the shell.
const TRANSIENT: &str = "env:*|variable:*|alias:*|function:*";

impl Shell<'_, '_> {
    /// Judges `call`, if it is such a cmdlet.
    pub fn item_cmdlet(&mut self, call: &Call<'_>) -> Judged<Option<Value>> {
        let (parameters, source) = (call.parameters(VALUED), call.source);
        let given = parameters.get(PATH, 0);
        let paths = as_paths(&call.or_input(given.clone()));
        let second = |names| parameters.second(names, PATH);
        let mut output = Vec::new();
        match call.name {
            "remove-item" => {
                let extra = parameters.positional.iter().skip(1).flat_map(|items| as_paths(items));
                let paths: Vec<_> = paths.into_iter().chain(extra).collect();
                let paths = self.narrow(paths, &parameters.named("include|filter"), source)?;
                self.delete(&paths, parameters.has("recurse"), source)?;
            }
            "clear-content" => self.delete(&paths, false, source)?,
            "get-childitem" | "get-item" | "resolve-path" | "convert-path" => {
                output = self.list(call, paths)?;
            }
            "copy-item" | "move-item" => {
                let target = as_paths(&second("destination")).pop().unwrap_or(Word::literal("."));
                self.copy(&paths, &target, call.name == "move-item", source)?;
            }
            "rename-item" => {
                let name = value::text(&parameters.get("newname", usize::from(!given.is_empty())));
                for path in &paths {
                    let target = path.join(&Word::literal("..")).join(&name);
                    self.change(path, source)?;
                    let content = self.judge.content(&self.cwd, path, &Stream::Empty);
                    self.write(&target, content, source)?;
                }
            }
            "new-item" => output = self.new_item(call, &given)?,
            "compress-archive" => {
                paths.iter().try_for_each(|path| self.read(path, source).map(drop))?;
                as_paths(&second("destinationpath"))
                    .iter()
                    .try_for_each(|path| self.change(path, source))?;
            }
            "expand-archive" => {
                let folder =
                    as_paths(&second("destinationpath")).pop().unwrap_or(Word::literal("."));
                self.like("unzip -d", &[vec![folder], paths].concat(), source)?;
            }
            "start-bitstransfer" => {
                let url = value::text(&parameters.get("source", 0));
                let target = as_paths(&parameters.second("destination", "source")).pop();
                let target = target.unwrap_or(Word::literal("."));
                self.write(
                    &target.join(&Word::literal(url.file_name())),
                    Stream::Download,
                    source,
                )?;
                self.write(&target, Stream::Download, source)?;
            }
            "import-module" => {
                for module in as_paths(&parameters.get("name", 0)) {
                    if self.judge.content(&self.cwd, &module, &Stream::Empty).is_download() {
                        self.judge.flag(Kind::DownloadExec, source)?;
                    }
                }
            }
            "select-string" => output = self.search(call)?,
            "join-path" => {
                let rest = parameters
                    .positional
                    .iter()
                    .skip(usize::from(parameters.named(PATH).is_empty()));
                let names = [
                    parameters.named("childpath"),
                    rest.flat_map(|items| items.to_vec()).collect(),
                ];
                let join = |path: Word| {
                    value::words(&names.concat())
                        .iter()
                        .fold(path, |folder, name| folder.join(name))
                };
                self.judge.spend(paths.len() * value::weight(&names.concat()), source)?;
                output = paths.into_iter().map(join).map(Item::Text).collect();
            }
            "split-path" if !parameters.has("leaf|leafbase|extension|qualifier") => {
                output =
                    paths.iter().map(|path| Item::Text(path.join(&Word::literal("..")))).collect();
            }
            "new-temporaryfile" => output = self.like("mktemp", &[], source)?,
            "get-location" => output.push(Item::Text(self.cwd.clone())),
            "set-location" => self.enter(&given),
            "push-location" => {
                self.folders.push(self.cwd.clone());
                self.enter(&given);
            }
            "pop-location" => self.cwd = self.folders.pop().unwrap_or_else(|| Word::unknown("_")),
            name if among(WRITERS, name) => {
                let content = value::stream(&call.or_input(second("value|inputobject")), source);
                for path in as_paths(&given) {
                    self.write(&path, content.clone(), source)?;
                }
                output.extend_from_slice(if name == "tee-object" { call.input } else { &[] });
            }
            name if among(CHANGERS, name) => {
                paths.iter().try_for_each(|path| self.change(path, source))?
            }
            name if among(READERS, name) => {
                for path in &paths {
                    output.extend(self.read(path, source)?);
                }
            }
            _ => return Ok(None),
        }
        self.judge.spend(self.cwd.text.len(), source)?;
        Ok(Some(output))
    }

    pub fn enter(&mut self, folder: &[Item]) {
        if let Some(folder) = folder.last() {
            self.cwd = enter(self.judge.place, &self.cwd, &folder.word());
        }
    }

    /// Whether `path` is a file's. The other drives have their own dangers.
    fn is_file_to_change(&mut self, path: &Word, source: &str) -> Judged<bool> {
        if fits(REGISTRY, &path.text) || (fits("*/hklm:*|*/hkcu:*", &self.cwd.text)) {
            return self.judge.flag(Kind::Persistence, source).map(|()| false);
        }
        if fits("cert:*", &path.text) {
            return self.judge.flag(Kind::Privilege, source).map(|()| false);
        }
        Ok(!fits(TRANSIENT, &path.text))
    }

    pub fn change(&mut self, path: &Word, source: &str) -> Judged {
        match self.is_file_to_change(path, source)? {
            true => self.judge.change(&self.cwd, &with_slashes(path), source),
            false => Ok(()),
        }
    }

    /// Appending and replacing are alike here, since what was in the file still counts.
    pub fn write(&mut self, path: &Word, content: Stream, source: &str) -> Judged {
        match self.is_file_to_change(path, source)? {
            true => self.judge.write(&self.cwd, &with_slashes(path), content, source),
            false => Ok(()),
        }
    }

    pub fn read(&mut self, path: &Word, source: &str) -> Judged<Value> {
        if fits("env:*", &path.text) {
            return self.environment(&path.text[4..], source);
        }
        let path = with_slashes(path);
        self.judge.read(&self.cwd, &path, source)?;
        Ok(value::content(self.judge.content(&self.cwd, &path, &Stream::Empty)))
    }

    /// The variables that `pattern` names.
    pub fn environment(&mut self, pattern: &str, source: &str) -> Judged<Value> {
        let name = pattern.trim_matches(['/', '\\', '*']);
        let all = value::content(Stream::secret(source));
        match name {
            "" => Ok(all),
            _ if pattern.contains('*') => self.filter(&[], &all, name),
            _ => self.variable(&format!("env:{name}")),
        }
    }

    pub fn delete(&mut self, paths: &[Word], is_recursive: bool, source: &str) -> Judged {
        let mut files = Vec::new();
        for path in paths {
            if self.is_file_to_change(path, source)? {
                files.push(with_slashes(path));
            }
        }
        self.like(if is_recursive { "rm -r --" } else { "rm --" }, &files, source).map(drop)
    }

    pub fn copy(&mut self, paths: &[Word], target: &Word, moves: bool, source: &str) -> Judged {
        self.is_file_to_change(target, source)?;
        let words: Vec<_> = paths.iter().chain([target]).map(with_slashes).collect();
        self.like(if moves { "mv --" } else { "cp --" }, &words, source).map(drop)
    }

    /// What is called one of `names` in each of `folders`, if any names are given.
    fn narrow(&mut self, folders: Vec<Word>, names: &[Item], source: &str) -> Judged<Vec<Word>> {
        if names.is_empty() {
            return Ok(folders);
        }
        let mut paths = Vec::new();
        for folder in folders {
            let folder = folder.with_text(folder.text.trim_end_matches('*'));
            let folder = if folder.text.is_empty() { Word::literal(".") } else { folder };
            self.judge.spend(folder.text.len() * names.len() + value::weight(names), source)?;
            let found = as_paths(names).into_iter().map(|name| folder.join(&name));
            paths.extend(found.map(|path| Word { many: true, ..path }));
        }
        Ok(paths)
    }

    fn list(&mut self, call: &Call<'_>, mut paths: Vec<Word>) -> Judged<Value> {
        if let Some(path) = paths.iter().find(|path| fits("env:*", &path.text)) {
            return self.environment(&path.text[4..], call.source);
        }
        if call.name == "get-childitem" {
            let parameters = call.parameters("path");
            let names = [parameters.second("filter", PATH), parameters.named("include")].concat();
            paths.extend(paths.is_empty().then(|| Word::literal(".")));
            let is_folder = |path: &Word| {
                path.form != Form::Glob && !self.judge.place.is_secret(&self.cwd, path)
            };
            let whole = |path: Word| match names.is_empty()
                && (is_folder(&path) || path.file_name().starts_with('.'))
            {
                true => as_pattern(Word { many: true, ..path.join(&Word::literal("*")) }),
                false => path,
            };
            let listed: Vec<_> = paths.into_iter().map(whole).collect();
            paths = self.narrow(listed, &names, call.source)?;
        }
        Ok(paths.into_iter().map(Item::Text).collect())
    }

    fn new_item(&mut self, call: &Call<'_>, given: &[Item]) -> Judged<Value> {
        let parameters = call.parameters(VALUED);
        let (name, content) = (parameters.named("name"), parameters.named("value|target"));
        let kind = value::text(&parameters.named("itemtype|type")).text;
        let paths = if given.is_empty() { vec![Word::literal(".")] } else { as_paths(given) };
        let paths = self.narrow(paths, &name, call.source)?;
        for path in &paths {
            if fits("d*", &kind) || fits("md *|mkdir *", call.source) {
                self.is_file_to_change(path, call.source)?;
            } else if fits("*link|junction", &kind) {
                self.copy(&as_paths(&content), path, true, call.source)?;
            } else {
                self.write(
                    path,
                    value::stream(&call.or_input(content.clone()), call.source),
                    call.source,
                )?;
            }
        }
        Ok(paths.into_iter().map(|path| Item::Text(Word { many: false, ..path })).collect())
    }

    fn search(&mut self, call: &Call<'_>) -> Judged<Value> {
        let parameters = call.parameters(VALUED);
        let files = parameters.second(PATH, "pattern");
        let is_file =
            |item: &&Item| matches!(item, Item::Text(word) if word.form == Form::Glob || word.many);
        let piped: Value = call.input.iter().filter(is_file).cloned().collect();
        if parameters.has("quiet") {
            return Ok(value::unknown());
        }
        let words =
            [vec![value::text(&parameters.get("pattern", 0))], as_paths(&[files, piped].concat())];
        let words = [&[Word::literal("-e")], &words.concat()[..]].concat();
        self.native(&Word::literal("grep"), &words, call.input, call.source)
    }
}

pub fn as_paths(value: &[Item]) -> Vec<Word> {
    value::words(value).into_iter().map(as_pattern).collect()
}
