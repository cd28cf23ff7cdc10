//! Judges each call by what it does, and works out what it gives back.

use super::Dialect::{JavaScript, Perl, Python};
use super::calls::{Effect, effect_of};
use super::reader::Reader;
use super::value::{Origin, Value};
use crate::arguments::{among, fits};
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::judge::Judge;
use crate::languages::sql;
use crate::loss::rescue::Loss;
use crate::paths::files::SCRATCH;
use crate::secrecy::holds_secret;
use crate::shells::posix;
use crate::{Judged, Kind};

/// What searching the table of calls costs, in the judge's fuel.
const SEARCH_COST: usize = 128;
/// Keywords that name a call's subject.
const SUBJECTS: &str = "args|cmd|command|path|file|src|dst|url|sql|query|port";
/// The name of a database that ends with the program.
const IN_MEMORY: &str = ":memory:";

impl Reader<'_, '_> {
    /// Judges a call to `callee`, a member of `owner`, which began at the token `start`.
    pub fn apply(
        &mut self,
        callee: &str,
        owner: &Value,
        arguments: &[Value],
        start: usize,
    ) -> Judged<Value> {
        let part = self.part(start);
        self.spend(SEARCH_COST + owner.size())?;
        let (owner_name, function) = callee.rsplit_once('.').unwrap_or(("-", callee));
        let effect = match (self.dialect, callee) {
            (Python, "exec" | "builtins.exec") => Some(Effect::Evaluate),
            (
                Python,
                "Function" | "run" | "call" | "Command" | "remove" | "delete" | "copy" | "replace",
            ) => None,
            (JavaScript, "run" | "call") => None,
            _ => effect_of(owner_name, function),
        };
        let result = Value {
            name: format!("{callee}()"),
            ..Value::derived(arguments.iter().chain([owner]))
        };
        let Some(effect) = effect else { return Ok(result) };

        // `Path(a).unlink()` is `os.unlink(a)`, so a path that owns the call counts as an argument.
        let is_method = !owner.is_empty()
            && (owner.word().text != "$_"
                || owner.origin > Origin::Plain
                || owner.word().many
                || owner.word().form == Form::Download
                || among("write_text|write_bytes", function));
        let given = arguments
            .iter()
            .filter(|argument| argument.key.is_empty() || among(SUBJECTS, &argument.key));
        let takes_owner =
            is_method && !matches!(effect, Effect::Run | Effect::Sql | Effect::Variable);
        let given: Vec<_> =
            takes_owner.then_some(owner).into_iter().chain(given).cloned().collect();
        let unknown = Value::unknown();
        let (first, second) = (given.first().unwrap_or(&unknown), given.get(1).unwrap_or(&unknown));
        let option = |names: &str| {
            let keyed =
                arguments.iter().filter(|argument| among(names, &argument.key)).map(Value::word);
            let fields = arguments
                .iter()
                .flat_map(|argument| &argument.fields)
                .filter(|field| among(names, &field.0));
            keyed.chain(fields.map(|field| field.1.clone())).next()
        };
        match effect {
            // A helper such as `def sh(command)` is judged where it is called.
            Effect::Run | Effect::Sql if self.forwards(first)? => {
                self.variables.insert(self.function, Value::named(callee));
            }
            Effect::DeleteTree => self.delete("-r", first, part)?,
            Effect::Delete if option("recursive").is_some_and(|word| word.text != "false") => {
                self.delete("-r", first, part)?
            }
            Effect::Delete if self.dialect == Perl => {
                self.delete("-f", &Value::list(given), part)?
            }
            Effect::Delete => self.delete("-f", first, part)?,
            Effect::Run => {
                let folder =
                    option("cwd").map(|folder| self.judge.place.resolve(&self.cwd, &folder));
                let outer = folder.map(|folder| std::mem::replace(&mut self.cwd, folder));
                let output = self.run_command(&given, part)?;
                self.cwd = outer.unwrap_or_else(|| self.cwd.clone());
                return Ok(output);
            }
            Effect::Evaluate => self
                .evaluate(given.last().filter(|_| function == "Function").unwrap_or(first), part)?,
            Effect::Apply => {
                let (function, items) = match arguments {
                    [function] => (function, owner),
                    [function, items] if owner_name == "-" => (function, items),
                    _ => return Ok(result),
                };
                let name = if function.name.is_empty() {
                    function.word().text
                } else {
                    function.name.clone()
                };
                if !among("map|array_map|forEach|then", name.rsplit('.').next().unwrap_or_default())
                {
                    self.apply(&name, &Value::default(), &[items.item()], start)?;
                }
            }
            Effect::Import if fits("http://*|https://*", &first.word().text) => {
                self.judge.flag(Kind::DownloadExec, part)?;
            }
            Effect::Import => return Ok(Value::named(&first.word().text)),
            Effect::Open => return self.open(&given, option("mode"), result, part),
            Effect::Read => return self.read(first, part),
            Effect::Write | Effect::WriteTo => self.write(first, second, part)?,
            Effect::Change => self.write(first, &unknown, part)?,
            Effect::Copy | Effect::Move => {
                let program = Word::literal(if effect == Effect::Copy { "cp" } else { "mv" });
                self.start(&[program, Word::literal("--"), first.word(), second.word()], part)?;
            }
            Effect::ChangeFolder => self.cwd = self.judge.place.resolve(&self.cwd, &first.word()),
            Effect::DeleteRemote => self.delete_remote(first, part)?,
            Effect::Download => {
                if fits("delete", &first.word().text) {
                    self.delete_remote(second, part)?;
                } else if option("method").is_some_and(|method| fits("delete", &method.text)) {
                    self.delete_remote(first, part)?;
                }
                let sent = option("data|json|body|params").unwrap_or_default();
                let is_sent = |argument: &Value| {
                    argument.origin >= Origin::Environment
                        && !among("headers|auth", &argument.key)
                        && argument.fields.is_empty()
                };
                // A program hands its service a key as a matter of course.
                let leaks = match self.is_file {
                    true => arguments.iter().any(|sent| sent.origin == Origin::Environment),
                    false => arguments.iter().any(is_sent) || holds_secret(&sent),
                };
                if leaks {
                    self.judge.flag(Kind::Secrets, part)?;
                }
                return Ok(Value { words: vec![Stream::Download.to_word()], ..result });
            }
            Effect::DownloadTo => {
                self.judge.write(&self.cwd, &second.word(), Stream::Download, part)?
            }
            Effect::Print => self.print(arguments, part),
            Effect::Sql if callee.starts_with(IN_MEMORY) => {}
            Effect::Sql => {
                for statement in &first.words {
                    sql::check(self.judge, &statement.text, part)?;
                }
            }
            Effect::Connect if first.word().text.ends_with(IN_MEMORY) => {
                return Ok(Value::named(IN_MEMORY));
            }
            Effect::Capture if is_camera(first) => self.judge.flag(Kind::Camera, part)?,
            Effect::Connect | Effect::Capture => {}
            Effect::Unfiltered(_) if arguments.first().is_some_and(|filter| !filter.is_empty()) => {
            }
            Effect::Always(kind) | Effect::Unfiltered(kind) => {
                self.judge.flag(kind, part)?;
            }
            Effect::Join => return self.path(&given),
            Effect::Parent => return Ok(first.clone().parent()),
            Effect::Folder(path) => return Ok(Value::of(Word::literal(path))),
            Effect::Scratch => return Ok(Value::of(Word::literal(format!("/tmp/{SCRATCH}")))),
            Effect::Gap(name) => return Ok(Value { words: vec![Word::unknown(name)], ..result }),
            Effect::Glob => return self.path(&given).map(Value::matches),
            Effect::List => {
                return Ok(self.path(&[first.clone(), Value::of(Word::literal("*"))])?.matches());
            }
            Effect::Variable if given.is_empty() => return Ok(Value::named("ENV")),
            Effect::Variable => return Ok(Value::variable(&first.word().text)),
            Effect::Format => return self.formatted(first, given.get(1..).unwrap_or_default()),
            Effect::Same if function == "read" && owner_name == "open()" => {
                return self.read(first, part);
            }
            Effect::Same
                if first.origin == Origin::Environment && among("list|sorted", function) => {}
            Effect::Same if !given.is_empty() => {
                return Ok(Value { key: String::new(), ..first.clone() });
            }
            Effect::Same => {}
            Effect::Recode => {
                let origin = given.iter().map(|argument| argument.origin).max().unwrap_or_default();
                let shows_values =
                    origin == Origin::Environment && among("items|entries|values", function);
                return Ok(Value {
                    origin: if shows_values { Origin::Secret } else { origin },
                    ..result
                });
            }
        }
        Ok(result)
    }

    fn start(&mut self, argv: &[Word], source: &str) -> Judged<Stream> {
        let known: Vec<_>;
        let argv = if self.is_file && argv.first().is_some_and(|program| program.text == "rm") {
            known = argv.iter().filter(|word| word.is_known()).cloned().collect();
            &known
        } else {
            argv
        };
        self.judge.run_inner(Invocation { argv, cwd: &self.cwd, source, ..self.call })
    }

    /// A line with gaps is blamed as the code spells it.
    fn shell(&mut self, line: Word, source: &str) -> Judged<Stream> {
        let (call, is_known) =
            (Invocation { cwd: &self.cwd, source, ..self.call }, line.is_known());
        let mark = self.judge.mark();
        let printed = run_shell(self.judge, call, line);
        if !is_known && self.is_file {
            for finding in self.judge.take_since(mark) {
                if !finding.kind.deletes_files() {
                    self.judge.note(finding)?;
                }
            }
        }
        if !is_known {
            self.judge.found_since(mark).iter_mut().for_each(|finding| finding.blame(source));
        }
        printed
    }

    fn delete(&mut self, option: &str, paths: &Value, part: &str) -> Judged {
        let argv = [&["rm", option, "--"].map(Word::literal)[..], &paths.words].concat();
        self.start(&argv, part).map(drop)
    }

    fn delete_remote(&mut self, address: &Value, part: &str) -> Judged {
        let argv = [&["curl", "-X", "DELETE"].map(Word::literal)[..], &[address.word()]].concat();
        self.start(&argv, part).map(drop)
    }

    /// Judges a line for the shell, or a program and its arguments.
    pub fn run_command(&mut self, given: &[Value], part: &str) -> Judged<Value> {
        let mut printed = Stream::Empty;
        match given {
            [choice, ..] if !choice.is_list && !choice.rows.is_empty() => {
                for argv in &choice.rows {
                    printed = printed.then(self.start(argv, part)?);
                }
            }
            [line, rest @ ..]
                if !line.is_list
                    && rest
                        .iter()
                        .all(|argument| argument.words.iter().all(|word| word.text == "$_")) =>
            {
                for line in &line.words {
                    // A download that only fills in an argument is not what runs.
                    let form = if line.text.starts_with('$') {
                        line.form
                    } else {
                        line.form.min(Form::Unknown)
                    };
                    // In a loop, a gap stands for a list, as a substitution does.
                    let text = line.text.replace("$_", if line.many { "$(ls)" } else { "${gap}" });
                    printed = printed.then(self.shell(Word { text, form, many: false }, part)?);
                }
            }
            _ => {
                let argv = Value::list(given.to_vec()).words;
                printed = match &argv[..] {
                    [line, ..] if line.text.contains(' ') && line.is_known() => {
                        self.shell(line.clone(), part)?
                    }
                    argv => self.start(argv, part)?,
                };
            }
        }
        if let Stream::Secret(_) = printed {
            self.printed = printed.clone();
        }
        Ok(Value::of(printed.to_word()))
    }

    /// `"command" | getline`, or `print | "command"`.
    pub fn awk_pipe(&mut self, left: &Value, right: &Value, start: usize) -> Judged<Value> {
        let (command, stdin) =
            if right.name == "getline" { (left, Stream::Empty) } else { (right, Stream::Unknown) };
        let call = Invocation { stdin: &stdin, source: self.part(start), ..self.call };
        run_shell(self.judge, call, command.word()).map(|_| Value::unknown())
    }

    fn evaluate(&mut self, code: &Value, part: &str) -> Judged {
        for word in code.words.iter().filter(|_| code.origin != Origin::File) {
            if word.form == Form::Download {
                return self.judge.unseen(word, part);
            }
            let call = Invocation { cwd: &self.cwd, source: part, ..self.call };
            if let secret @ Stream::Secret(_) = super::run(self.judge, self.dialect, call, word)? {
                self.printed = secret;
            }
        }
        Ok(())
    }

    fn open(
        &mut self,
        given: &[Value],
        mode: Option<Word>,
        result: Value,
        part: &str,
    ) -> Judged<Value> {
        let (path, mode) = match (self.dialect, given) {
            (Perl, [_, mode, path, ..]) => (path.clone(), mode.word().text),
            (Perl, [_, both]) => {
                let both = both.word();
                let path = both.with_text(both.text.trim_start_matches(['<', '>', ' ']));
                (Value::of(path), both.text.chars().take(1).filter(|mark| *mark == '>').collect())
            }
            (_, [path, rest @ ..]) => {
                (path.clone(), mode.or(rest.first().map(Value::word)).unwrap_or_default().text)
            }
            _ => return Ok(result),
        };
        if mode.contains(['w', 'a', 'x', '+', '>']) {
            self.write(&path, &Value::unknown(), part)?;
        } else if self.read(&path, part)?.word().form == Form::Download {
            return Ok(Value::of(Stream::Download.to_word()));
        }
        Ok(Value { words: path.words, name: "open()".to_owned(), ..Value::default() })
    }

    fn read(&mut self, paths: &Value, part: &str) -> Judged<Value> {
        for path in &paths.words {
            // A program loads its own settings, so only printing them counts.
            if self.is_file && self.judge.place.is_secret(&self.cwd, path) {
                return Ok(Value { origin: Origin::Secret, ..Value::unknown() });
            }
            self.judge.read(&self.cwd, path, part)?;
        }
        let path = paths.word();
        Ok(match self.judge.content(&self.cwd, &path, self.call.stdin) {
            _ if fits("http://*|https://*", &path.text) => Value::of(Stream::Download.to_word()),
            // What cannot be named may be the input, as in `readFileSync(0)`.
            _ if path.text == "$_" => Value::derived([&Value::of(self.call.stdin.to_word())]),
            Stream::File(_) => Value { origin: Origin::File, ..Value::unknown() },
            content => Value::of(content.to_word()),
        })
    }

    fn write(&mut self, paths: &Value, content: &Value, part: &str) -> Judged {
        let content = content.word();
        paths.words.iter().try_for_each(|path| match content.form {
            // An edit to a file leaves it a file on disk, and not code that nobody can see.
            Form::Unknown => {
                self.judge.lose(&self.cwd, path, Loss::Overwritten);
                self.judge.change(&self.cwd, path, part)
            }
            _ => self.judge.write(&self.cwd, path, Stream::Text(content.clone()), part),
        })
    }

    pub fn print(&mut self, values: &[Value], part: &str) {
        if values.iter().any(|value| value.origin >= Origin::Environment) {
            self.printed = Stream::secret(part);
        }
    }

    fn path(&mut self, parts: &[Value]) -> Judged<Value> {
        let mut parts = parts.iter().filter(|part| !part.words.is_empty());
        let mut path = parts.next().cloned().unwrap_or_else(|| Value::of(Word::literal(".")));
        for part in parts {
            self.spend(path.words.len() * part.size() + path.size() * part.words.len())?;
            // An entry of a listing already has its folder.
            let folder = path.word().text;
            let is_whole = part.word().many && part.word().text.starts_with(&format!("{folder}/"));
            path = if is_whole { part.clone() } else { path.joined("/", part) };
        }
        Ok(Value { words: path.words, ..Value::default() })
    }

    /// `template` with `values` in place of each `{}` or `%s`.
    pub fn formatted(&mut self, template: &Value, values: &[Value]) -> Judged<Value> {
        let (template, values) = (template.word(), Value::list(values.to_vec()));
        self.spend(template.text.len() + values.size())?;
        let (mut text, mut words) = (template.with_text(""), values.words.iter());
        for (index, piece) in template.text.replace("{}", "%s").split("%s").enumerate() {
            if index > 0 {
                text.append(words.next().unwrap_or(&Word::unknown("_")));
            }
            text.text += piece;
        }
        Ok(Value { origin: values.origin, ..Value::of(text) })
    }
}

/// Judges giving `line` to a new shell, as `system` does.
fn run_shell(judge: &mut Judge<'_>, call: Invocation<'_>, line: Word) -> Judged<Stream> {
    match judge.visible(&Stream::Text(line), call.source)? {
        Some(line) => posix::run(judge, line, &[], call.stdin, call.cwd),
        None if call.stdin.is_download() => Ok(Stream::Download),
        None => Ok(Stream::Unknown),
    }
}

/// OpenCV takes a camera's number, or its path.
fn is_camera(source: &Value) -> bool {
    source.name.parse::<u8>().is_ok() || source.word().text.starts_with("/dev/v")
}
