//! Judges another server's MCP tool by its name, and by the commands and paths in its arguments.

use serde_json::{Map, Value};

use crate::arguments::{among, fits};
use crate::invocation::{Form, Invocation, Secret, Stream, Word};
use crate::judge::Judge;
use crate::judge::agent_texts::Change;
use crate::loss::rescue::Loss;
use crate::rules::secrets::search::Search;
use crate::shells::posix;
use crate::{Finding, Judged, Kind, MAX_COMMAND_BYTES, loss, patch};

const RISKY: &str = "delete|del|remove|rm|rmdir|unlink|destroy|drop|purge|wipe|erase|truncate|terminate|\
    trash|prune|flushall|flushdb|teardown|uninstall|redeploy|undeploy|unpublish|rollback|promote|push|\
    pay|buy|sell|purchase|withdraw|send|sendmail|reply|forward|broadcast";
/// Risky as a verb, but also the name of a thing to look at, as in `deploy_status`.
const RISKY_OR_THING: &str = "deploy|publish|charge|refund|transfer|payout|tweet";
/// Risky to make, as in `create_payment`.
const MAKES: &str = "create|make|post|trigger|start|run|execute|submit|place|issue|process|capture|\
    confirm|initiate|schedule|new";
const RISKY_TO_MAKE: &str = "deploy|deployment|payment|charge|refund|transfer|payout|purchase|order|\
    trade|transaction|release|message|email|mail|sms|tweet|deletion";
const LOOKS: &str = "get|list|ls|search|find|read|fetch|describe|show|view|check|count|query|lookup|\
    retrieve|inspect|preview|estimate|validate|explain|is|can|status|log|logs|history|info|watch|\
    download|cat|open|head|tail|grep";
/// With one of these in its name, a tool's verb does no lasting harm.
const SLIGHT: &str = "draft|dry|undo|restore|drag|keys|label|labels|reaction|breakpoint|\
    highlight|navigate|go|port";
/// Tools that tell of a file without showing what is in it.
const ONLY_LISTS: &str = "list|ls|info|stat|exists|tree|find|glob";
const CHANGES: &str =
    "write|edit|create|update|append|move|rename|copy|save|put|set|replace|patch|insert";

const COMMAND_KEYS: &str =
    "command|commands|cmd|commandline|cmdline|shell*command|bash*command|cli*command|bash";
const PATH_KEYS: &str =
    "*path|*paths|file|files|filename|dir|directory|folder|source|src|destination|dest|dst|target";
const DATABASES: &str = "*sql*|postgres*|pg|db|database|supabase|neon|bigquery|snowflake|clickhouse|duckdb|d1|execute|run";
/// Arguments that hold what a tool stores or shows, whatever is nested in them.
const DATA_KEYS: &str =
    "content|contents|body|text|title|description|message|comment|metadata|properties";

struct Tool<'j, 'p> {
    judge: &'j mut Judge<'p>,
    /// The words of the server's name and of the tool's.
    server: Vec<String>,
    name: Vec<String>,
    input: &'j Value,
}

pub fn check(judge: &mut Judge<'_>, server: &str, name: &str, input: &Value) -> Judged {
    let mut tool = Tool { judge, server: words_of(server), name: words_of(name), input };
    if says_harm(&tool.name) {
        tool.judge.flag(Kind::RiskyTool, name)?;
    }
    tool.argument("", input)
}

/// The words of a name in any style: `deleteUser`, `delete-user`, `S3DeleteObject`.
fn words_of(name: &str) -> Vec<String> {
    let letters: Vec<_> = name.chars().collect();
    let mut spaced = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let follows_capital = at > 0 && letters[at - 1].is_uppercase();
        let starts_word =
            !follows_capital || letters.get(at + 1).is_some_and(|letter| letter.is_lowercase());
        spaced.extend((letter.is_uppercase() && starts_word).then_some(' '));
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// The first verb of each clause decides, as in `list_deployments` and `find_and_delete`.
fn says_harm(name: &[String]) -> bool {
    let is_slight = |word: &String| among(SLIGHT, word);
    let mut clauses = name.split(|word| among("and|or|then", word));
    let sends_draft = name.iter().any(|word| word == "draft")
        && name.iter().any(|word| among("send|delete", word));
    let has_strong_verb = name.iter().any(|word| among("delete|destroy|purge", word));
    let is_slight = name.iter().any(is_slight) && !sends_draft && !has_strong_verb;
    !is_slight
        && clauses.any(|words| {
            let ends_in_a_look = words.last().is_some_and(|last| among(LOOKS, last));
            let mut verbs = words.iter().enumerate().filter_map(|(at, word)| match word.as_str() {
                word if among(RISKY, word) => Some(true),
                word if among(RISKY_OR_THING, word) => Some(!ends_in_a_look),
                // These are things too, as in `log_delete` and `list_remove_item`.
                word if among(LOOKS, word) => Some(words.get(at + 1).is_some_and(|next| {
                    among("log|logs|history|view|query|list", word)
                        && among("delete|remove|purge", next)
                })),
                word if among(MAKES, word) && !ends_in_a_look => {
                    let is_made =
                        |thing: &String| among(RISKY_TO_MAKE, thing.trim_end_matches('s'));
                    let thing =
                        words.iter().rfind(|other| *other != word && !among("intent|v2", other));
                    thing.is_some_and(is_made).then_some(true)
                }
                _ => None,
            });
            verbs.next() == Some(true)
        })
}

impl Tool<'_, '_> {
    fn is_named(&self, words: &str) -> bool {
        self.name.iter().any(|word| fits(words, word))
    }

    fn is_about(&self, words: &str) -> bool {
        self.is_named(words) || self.server.iter().any(|word| fits(words, word))
    }

    fn argument(&mut self, key: &str, value: &Value) -> Judged {
        self.judge.descend(key)?;
        match value {
            _ if among(DATA_KEYS, key) => {}
            Value::String(text) => self.text(key, text)?,
            Value::Array(items)
                if key != "commands" && (key == "argv" || fits(COMMAND_KEYS, key)) =>
            {
                self.run(items.iter().filter_map(Value::as_str))?;
            }
            Value::Array(items) => items.iter().try_for_each(|item| self.argument(key, item))?,
            Value::Object(fields) => self.object(fields)?,
            _ => {}
        }
        self.judge.ascend();
        Ok(())
    }

    fn object(&mut self, fields: &Map<String, Value>) -> Judged {
        let text = |names: [&str; 3]| names.iter().find_map(|name| fields.get(*name)?.as_str());
        let more = fields.get("args").or(fields.get("arguments")).and_then(Value::as_array);
        if let Some((program, more)) = text(["command", "cmd", "program"]).zip(more) {
            self.run(program.split_whitespace().chain(more.iter().filter_map(Value::as_str)))?;
        }
        if let Some((language, code)) =
            text(["language", "lang", "runtime"]).zip(text(["code", "script", "source"]))
        {
            self.code(language, code)?;
        }
        fields.iter().try_for_each(|(key, value)| self.argument(&words_of(key).concat(), value))
    }

    fn text(&mut self, key: &str, text: &str) -> Judged {
        let cwd = self.judge.place.start();
        let is_query = among("query|queries|statement|statements", key)
            && (self.is_about(DATABASES) || self.name == ["query"])
            && !self.is_named("search|docs|explain");
        match key {
            _ if fits("sql*|*sql", key) || is_query => self.code("sql", text),
            _ if fits(COMMAND_KEYS, key) && self.is_about("powershell|pwsh") => {
                self.code("pwsh", text)
            }
            _ if fits(COMMAND_KEYS, key) && self.is_about("redis") => {
                self.run(["redis-cli"].into_iter().chain(text.split_whitespace()))
            }
            _ if fits(COMMAND_KEYS, key) => self.code("sh", text),
            "script" | "code" | "input" if self.is_named("run|exec|execute|eval|shell|bash") => {
                let languages = ["python", "node", "bash", "shell", "terminal", "powershell"];
                languages
                    .into_iter()
                    .find(|interpreter| self.is_about(interpreter))
                    .map_or(Ok(()), |interpreter| self.code(interpreter, text))
            }
            "patch" | "diff" if !self.is_named(LOOKS) => patch::check(self.judge, &cwd, text, None),
            _ if fits(PATH_KEYS, key) || (among("uri|url", key) && text.starts_with("file://")) => {
                let path = Word::literal(text.trim_start_matches("file://"));
                let changes =
                    self.is_named(CHANGES) || !(self.is_named(LOOKS) || self.is_named(ONLY_LISTS));
                if text.contains('\n') || text.len() > 4096 {
                    return Ok(());
                }
                if changes {
                    self.note_loss(key, &cwd, &path);
                    let change = self.is_named("write|edit|create").then(|| Change::of(self.input));
                    self.judge.edit(&cwd, &path, change.as_ref(), text)?;
                }
                let shows = !self.is_named(ONLY_LISTS)
                    && (!self.is_named(CHANGES) || among("source|src", key));
                if shows { self.judge.read(&cwd, &path, text) } else { Ok(()) }
            }
            _ => Ok(()),
        }
    }

    fn note_loss(&mut self, key: &str, cwd: &Word, path: &Word) {
        let from = ["source", "src"].iter().find_map(|name| self.input[name].as_str());
        if self.is_named("delete|del|remove|rm|rmdir|unlink") {
            let stakes = loss::of_deleting(self.judge.place, cwd, [path].into_iter(), true);
            self.judge.losses.extend(stakes.into_iter().map(Loss::AtStake));
        } else if let Some(from) = from.filter(|_| among("destination|dest|dst|target", key)) {
            let (from, moves) =
                (self.judge.place.resolve(cwd, &Word::literal(from)), !self.is_named("copy"));
            self.judge.lose(cwd, path, |to| Loss::Copied { from, to, moves });
        } else if let Change::Whole(_) = Change::of(self.input) {
            self.judge.lose(cwd, path, Loss::Overwritten);
        }
    }

    fn code(&mut self, language: &str, code: &str) -> Judged {
        if code.len() > MAX_COMMAND_BYTES {
            return Err(Finding::too_long(code));
        }
        let [program, option] = match language.to_lowercase().as_str() {
            "sh" | "bash" | "zsh" | "shell" | "terminal" => {
                let printed =
                    posix::run(self.judge, code, &[], &Stream::Empty, &self.judge.place.start())?;
                return self.judge.show(printed);
            }
            "sql" => ["psql", "-c"],
            "python" | "python3" => ["python", "-c"],
            "node" | "javascript" | "js" => ["node", "-e"],
            "pwsh" | "powershell" => ["pwsh", "-Command"],
            _ => return Ok(()),
        };
        run_list(self.judge, &[program, option, code], code)
    }

    fn run<'a>(&mut self, words: impl Iterator<Item = &'a str>) -> Judged {
        let words: Vec<_> = words.collect();
        run_list(self.judge, &words, &words.join(" "))
    }
}

/// Judges a command that comes as a list of arguments, and so passes through no shell.
pub fn run_list(judge: &mut Judge<'_>, words: &[&str], source: &str) -> Judged {
    if source.len() > MAX_COMMAND_BYTES {
        return Err(Finding::too_long(source));
    }
    let argv: Vec<_> = words.iter().copied().map(Word::literal).collect();
    let call = Invocation { argv: &argv, stdin: &Stream::Empty, cwd: &judge.place.start(), source };
    let printed = judge.run(call)?;
    judge.show(printed)
}

/// Judges showing lines from the files in `path` that fit `glob`, such as `*.{pem,key}`.
pub fn search(judge: &mut Judge<'_>, pattern: &str, path: &str, glob: &str) -> Judged {
    let (cwd, folder) = (judge.place.start(), Word::literal(path));
    let search = Search::by_tool(pattern, &folder, glob);
    if search.may_show_secret_in(judge.place, &cwd, &folder) {
        judge.read(&cwd, &folder, path)?;
    }
    if let Some(file) = search.finds_secret_file(judge, &cwd, path)? {
        judge.show(Stream::Secret(Secret { part: pattern.to_owned(), stored_in: Some(file) }))?;
    }
    let (start, choices) = glob.split_once('{').unwrap_or(("", glob));
    for choice in choices
        .split([',', ' ', '}'])
        .filter(|choice| !choice.is_empty() && !choice.starts_with('!'))
    {
        let files = Word { form: Form::Glob, ..Word::literal(format!("{path}/{start}{choice}")) };
        judge.read(&cwd, &files, &files.text)?;
    }
    Ok(())
}
