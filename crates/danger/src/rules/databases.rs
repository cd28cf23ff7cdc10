//! Database clients, and the statements that they are given. Tools that drop or reset a database
//! by a subcommand are in `tables/database.txt`.

use super::interpreters::run_shell;
use super::table::rows_for;
use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::languages::inline::{self, Dialect};
use crate::languages::sql;
use crate::{Judged, Kind};

const CLIENTS: &str = include_str!("tables/database-clients.txt");
const REDIS_DESTROYERS: &str = "flushall|flushdb|flush_all|ft.dropindex|swapdb";
const REDIS_VALUED: &str =
    "-h|-p|-a|-n|-u|-s|-r|-i|-d|--user|--pass|--pattern|--cacert|--cert|--key";

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    for row in rows_for(CLIENTS, program) {
        let mut columns =
            row.split_whitespace().map(|column| if column == "." { "" } else { column });
        let [language, subcommand, inline, files] =
            [(); 4].map(|()| columns.next().unwrap_or_default());
        let is_called = call.arguments().iter().any(|word| among(subcommand, &word.text));
        if subcommand.is_empty() || is_called {
            Client { language, subcommand, inline, files }.check(judge, call)?;
        }
    }
    Ok(())
}

/// A row of [`CLIENTS`].
struct Client<'t> {
    language: &'t str,
    subcommand: &'t str,
    inline: &'t str,
    files: &'t str,
}

impl Client<'_> {
    fn check(&self, judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged {
        if self.language == "redis" {
            return redis(judge, call);
        }
        // MySQL's `-psecret` and `-uname` are not clusters of options.
        let is_login = |word: &&Word| {
            word.text.len() > 2
                && fits("-p*|-u*|-h*|-d*", &word.text)
                && !among(self.inline, &word.text)
        };
        let words: Vec<_> =
            call.arguments().iter().filter(|word| !is_login(word)).cloned().collect();
        let arguments = Arguments::parse(&words, &format!("{}|{}", self.inline, self.files));
        if arguments.has("--help|--dry-run|--dry_run") || is_throw_away(call) {
            return Ok(());
        }
        let operands: Vec<_> =
            arguments.words().filter(|word| !among(self.subcommand, &word.text)).collect();
        let mut statements: Vec<_> = arguments.values(self.inline).collect();
        let mut files: Vec<_> = arguments.values(self.files).collect();
        files.extend(
            operands.iter().filter(|word| among(self.files, "*") && fits("*.js|*.sql", &word.text)),
        );
        if among(self.inline, "*") {
            statements.extend(operands.iter().filter(|word| word.text.contains(' ')));
        }
        // Beside a statement, the input is data, as it is for `COPY ... FROM STDIN`.
        if statements.is_empty() && files.is_empty() {
            self.run(judge, call, call.stdin)?;
        }
        for statement in statements {
            self.run(judge, call, &Stream::Text(statement.clone()))?;
        }
        files.into_iter().try_for_each(|file| self.run_file(judge, call, file))
    }

    fn run_file(&self, judge: &mut Judge<'_>, call: Invocation<'_>, file: &Word) -> Judged {
        judge.descend(call.source)?;
        let content = judge.content(call.cwd, file, call.stdin);
        self.run(judge, call, &content)?;
        judge.ascend();
        Ok(())
    }

    fn run(&self, judge: &mut Judge<'_>, call: Invocation<'_>, input: &Stream) -> Judged {
        let code = match input {
            Stream::Download => return judge.flag(Kind::DownloadExec, call.source),
            Stream::Text(code) => code.clone(),
            Stream::File(file) => {
                Word::literal(judge.script(call.cwd, file, call.source)?.unwrap_or_default())
            }
            _ => return Ok(()),
        };
        if self.language == "javascript" {
            return inline::run(judge, Dialect::JavaScript, call, &code).map(drop);
        }
        let included =
            code.text.strip_prefix("source ").map(|file| file.trim_end_matches([';', '\n']));
        included.map_or(Ok(()), |file| self.run_file(judge, call, &code.with_text(file)))?;
        for directive in sql::check(judge, &code.text, call.source)? {
            let (name, rest) = match directive.strip_prefix("\\!") {
                Some(command) => (".shell", command),
                None => directive.split_once(' ').unwrap_or_default(),
            };
            let rest = code.with_text(rest.trim());
            match name {
                ".shell" | ".system" => drop(run_shell(judge, call, &Stream::Text(rest), &[])?),
                ".read" | "\\i" | "\\ir" | "\\include" | "\\." => {
                    self.run_file(judge, call, &rest)?
                }
                ".restore" => judge.flag(Kind::Database, call.source)?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// Whether the database lives only in memory, with none attached and no way out to a shell.
fn is_throw_away(call: Invocation<'_>) -> bool {
    let text = Word::joined(call.arguments()).text + &call.stdin.to_word().text;
    fits(":memory:*", &text) && !fits("*attach*|*.open*|*.sh*|*.sy*|*.read*", &text)
}

fn redis(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged {
    let (_, command) = Arguments::leading(call.arguments(), REDIS_VALUED);
    let input = match call.stdin {
        _ if !command.is_empty() => Word::joined(command),
        Stream::File(file) => {
            Word::literal(judge.script(call.cwd, file, call.source)?.unwrap_or_default())
        }
        stream => stream.to_word(),
    };
    let destroys = |line: &str| {
        let (name, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let calls_it = || {
            rest.split(['\'', '"'])
                .any(|name| fits(REDIS_DESTROYERS, name) || fits("del|unlink", name))
        };
        fits(REDIS_DESTROYERS, name)
            || (fits("del|unlink", name) && input.many)
            || (fits("eval", name) && calls_it())
            || fits("cluster␣reset*|shutdown␣nosave", line.trim())
    };
    if input.text.lines().any(destroys) { judge.flag(Kind::Database, call.source) } else { Ok(()) }
}
