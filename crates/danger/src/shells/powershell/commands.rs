//! Runs one command: a script block, a function, a cmdlet or a native program.

use std::rc::Rc;

use super::cmdlets;
use super::parameters::{Argument, Parameters};
use super::syntax::{Block, Node, Step};
use super::value::{self, Item, Value};
use super::walk::Shell;
use crate::arguments::{among, fits};
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::secrecy::holds_secret;
use crate::shells::{self, windows::split_command_line};
use crate::{Judged, Kind};

/// What looking a cmdlet up costs, in the judge's fuel.
const SEARCH_COST: usize = 2048;
/// Cmdlets whose output is their input, or part of it.
const PASSERS: &str =
    "sort-object|out-string|out-host|out-default|get-unique|format-table|format-list";
/// Cmdlets that show their arguments without passing them on.
const SHOWERS: &str =
    "write-host|write-warning|write-error|write-verbose|write-information|set-clipboard";
/// Cmdlets whose output holds nothing of their input.
const ABSORBERS: &str =
    "measure-object|test-*|get-member|get-filehash|convertto-securestring|get-help";

/// Cmdlets that no table knows, but whose verb says that they may write a file.
const SAVERS: &str =
    "export-*|save-*|out-*|set-*|new-*|add-*|update-*|copy-*|move-*|write-*|expand-*|read-s3*";
const OUTPUT_PATHS: &str =
    "path|literalpath|filepath|outfile|outputfile|outputpath|destinationpath";

/// A cmdlet with all that it is given.
pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [Argument],
    pub input: &'a [Item],
    pub source: &'a str,
}

impl<'a> Call<'a> {
    pub fn parameters(&self, valued: &str) -> Parameters<'a> {
        Parameters::sort(self.arguments, valued)
    }

    /// `given`, or else what is piped in.
    pub fn or_input(&self, given: Value) -> Value {
        if given.is_empty() { self.input.to_vec() } else { given }
    }

    fn everything(&self) -> Value {
        [self.input, &self.parameters("").values()].concat()
    }
}

impl Shell<'_, '_> {
    pub fn command(&mut self, words: &[Node], input: &[Item], source: &str) -> Judged<Value> {
        let Some((head, rest)) = words.split_first() else { return Ok(Vec::new()) };
        let head = self.evaluate(head)?;
        let mut arguments = Vec::new();
        for word in rest {
            self.argument(word, &mut arguments)?;
        }
        let mut output = Vec::new();
        for item in if head.is_empty() { value::unknown() } else { head } {
            let weight: usize =
                arguments.iter().map(|argument| value::weight(&argument.items())).sum();
            self.judge.spend(SEARCH_COST + weight + value::weight(input), source)?;
            output.extend(match item {
                Item::Block(block) => self.call(&block, arguments.clone(), input)?,
                _ => self.invoke(&item.word(), &arguments, input, source)?,
            });
        }
        Ok(output)
    }

    fn argument(&mut self, word: &Node, arguments: &mut Vec<Argument>) -> Judged {
        match word {
            Node::Parameter(name, value) => {
                let value = value.as_ref().map(|value| self.evaluate(value)).transpose()?;
                arguments.push(Argument::Name(name.clone(), value));
            }
            Node::List(_) => arguments.push(Argument::List(self.evaluate(word)?)),
            Node::Splat(_) => {
                for item in self.evaluate(word)? {
                    let named = |(name, value): &(String, Value)| {
                        Argument::Name(name.clone(), Some(value.clone()))
                    };
                    match &item {
                        Item::Table(entries, _) => arguments.extend(entries.iter().map(named)),
                        _ => arguments.push(Argument::passed_on(item)),
                    }
                }
            }
            _ => arguments.push(Argument::Value(self.evaluate(word)?)),
        }
        Ok(())
    }

    fn invoke(
        &mut self,
        program: &Word,
        arguments: &[Argument],
        input: &[Item],
        source: &str,
    ) -> Judged<Value> {
        // The alias may not have been set, so the name is judged as it stands too.
        let output = self.resolve(program, arguments, input, source)?;
        match self.aliases.get(&program.text.to_lowercase()).cloned() {
            Some(meant) => self.resolve(&meant, arguments, input, source),
            None => Ok(output),
        }
    }

    fn resolve(
        &mut self,
        program: &Word,
        arguments: &[Argument],
        input: &[Item],
        source: &str,
    ) -> Judged<Value> {
        let name = program.text.to_lowercase();
        if let Some(function) = self.functions.get(&name).map(Rc::clone) {
            let output = self.call(&function, arguments.to_vec(), input)?;
            self.judge.spend(self.defined.len(), source)?;
            // A built-in alias comes before a function.
            if self.defined.contains(&name)
                && cmdlets::full_name(&name).is_none_or(|full| full == name)
            {
                return Ok(output);
            }
        }
        let words: Vec<_> = arguments.iter().flat_map(Argument::words).collect();
        match cmdlets::full_name(&name).filter(|_| !is_native(&name, &words)) {
            Some(name) => self.cmdlet(&Call { name, arguments, input, source }),
            None => self.native(program, &words, input, source),
        }
    }

    pub fn native(
        &mut self,
        program: &Word,
        arguments: &[Word],
        input: &[Item],
        source: &str,
    ) -> Judged<Value> {
        let argv = [std::slice::from_ref(program), arguments].concat();
        let stdin = &value::stream(input, source);
        let call = Invocation { argv: &argv, stdin, cwd: &self.cwd, source };
        shells::start_on_windows(self.judge, call).map(value::content)
    }

    /// Judges what a cmdlet does by the program that does the same.
    pub fn like(&mut self, program: &str, arguments: &[Word], source: &str) -> Judged<Value> {
        let mut words: Vec<_> = program.split(' ').map(Word::literal).collect();
        words.extend_from_slice(arguments);
        self.native(&words[0], &words[1..], &[], source)
    }

    fn cmdlet(&mut self, call: &Call<'_>) -> Judged<Value> {
        let parameters = call.parameters("");
        if parameters.only_rehearses() && !call.name.starts_with("write-") {
            return Ok(Vec::new());
        }
        if let Some(output) = self.item_cmdlet(call)? {
            return Ok(output);
        }
        let Call { name, input, source, .. } = *call;
        let first = |names| call.or_input(call.parameters(names).get(names, 0));
        match name {
            "write-output" => Ok(call.everything()),
            "foreach-object" => self.for_each_object(&parameters.values(), input, source),
            "where-object" => self.filter(&parameters.values(), input, source),
            "select-object" => Ok(select(&parameters, input)),
            "invoke-expression" => self.run_text(&first("command"), source),
            "invoke-webrequest" | "invoke-restmethod" => self.request(call),
            "start-process" | "invoke-item" => self.start_process(call),
            "invoke-sqlcmd" | "invoke-sqlcmd2" | "invoke-dbaquery" | "invoke-sqlitequery" => {
                self.like("sqlcmd -Q", &[value::text(&first("query"))], source)
            }
            "get-command" | "get-process" | "get-service" => Ok(first("name|id")),
            "stop-process" | "stop-service" | "suspend-service" | "restart-service" => {
                self.stop(&call.everything(), source)
            }
            "new-object" => self.new_object(&parameters, source),
            "set-alias" | "set-variable" => {
                let (key, value) =
                    (value::text(&first("name")), parameters.second("value", "name"));
                match name {
                    "set-alias" => {
                        drop(self.aliases.insert(key.text.to_lowercase(), value::text(&value)))
                    }
                    _ => self.set(&key.text, call.or_input(value)),
                }
                Ok(Vec::new())
            }
            "add-type" if value::text(&call.everything()).form == Form::Download => {
                self.danger(Kind::DownloadExec, source)
            }
            "out-null" | "start-sleep" => Ok(Vec::new()),
            _ if among(SHOWERS, name) => match value::stream(&call.everything(), source) {
                Stream::Secret(_) => self.danger(Kind::Secrets, source),
                _ => Ok(Vec::new()),
            },
            _ if among(PASSERS, name) => Ok(input.to_vec()),
            _ if fits(ABSORBERS, name) => Ok(value::unknown()),
            _ => self.other_cmdlet(call, &parameters),
        }
    }

    fn other_cmdlet(&mut self, call: &Call<'_>, parameters: &Parameters<'_>) -> Judged<Value> {
        if let Some(kind) = cmdlets::danger(call.name, parameters) {
            return self.danger(kind, call.source);
        }
        if fits(SAVERS, call.name) {
            for path in value::words(&parameters.get(OUTPUT_PATHS, 0)) {
                self.change(&path, call.source)?;
            }
        }
        let passed = parameters.named("argumentlist|args").into_iter().map(Argument::passed_on);
        let (passed, mut output): (Vec<_>, _) = (passed.collect(), Vec::new());
        for item in parameters.values() {
            if let Item::Block(block) = item {
                output.extend(self.call(&block, passed.clone(), &call.or_input(Vec::new()))?);
            }
        }
        let code = parameters.get("scriptblock", usize::MAX);
        if code.iter().any(|item| !matches!(item, Item::Block(_))) {
            self.judge.unseen(&value::text(&code), call.source)?;
        }
        let is_conversion = call.name.starts_with("convert");
        output.extend(value::derived(&if is_conversion {
            call.everything()
        } else {
            call.input.to_vec()
        }));
        Ok(output)
    }

    pub fn for_each_object(
        &mut self,
        given: &[Item],
        input: &[Item],
        source: &str,
    ) -> Judged<Value> {
        let (unknown, mut output) = (value::unknown(), Vec::new());
        for item in if input.is_empty() { &unknown } else { input } {
            let item = std::slice::from_ref(item);
            for action in given {
                output.extend(match action {
                    Item::Block(block) => self.call(block, Vec::new(), item)?,
                    member => self.method(item, &member.word().text.to_lowercase(), &[], source)?,
                });
            }
        }
        Ok(output)
    }

    /// What is left of `input` after a test, which is a block or a property and its value.
    pub fn filter(&mut self, test: &[Item], input: &[Item], source: &str) -> Judged<Value> {
        let mut names = match test {
            [Item::Text(property), names @ ..]
                if fits("name", &property.text) && fits("* -eq *|* -in *|* -like *", source) =>
            {
                names.to_vec()
            }
            _ => Vec::new(),
        };
        for item in test {
            if let Item::Block(block) = item {
                self.call(block, Vec::new(), input)?;
                if let Some(compared) = names_kept_by(block) {
                    names = self.evaluate(compared)?;
                }
            }
        }
        match input {
            [Item::Content(Stream::Secret(_))] => {
                let pattern = Word::literal(source.replace('$', ""));
                self.native(&Word::literal("grep"), &[pattern], input, source)
            }
            [Item::Text(listing)] if listing.many && !names.is_empty() => {
                let folder = listing.with_text(listing.text.trim_end_matches('*'));
                Ok(names.iter().map(|name| Item::Text(folder.join(&name.word()))).collect())
            }
            _ => Ok(input.to_vec()),
        }
    }

    /// Turns text into a block of code.
    pub fn block_of(&mut self, code: &[Item], source: &str) -> Judged<Rc<Block>> {
        let code = match code {
            [Item::Block(block)] => return Ok(Rc::clone(block)),
            [Item::Text(word)] => Stream::Text(word.clone()),
            _ => value::stream(code, source),
        };
        let code = shells::code_in(self.judge, &code, &self.cwd, source)?;
        self.compile(&code.unwrap_or_default())
    }

    pub fn run_text(&mut self, code: &[Item], source: &str) -> Judged<Value> {
        let block = self.block_of(code, source)?;
        self.call(&block, Vec::new(), &[])
    }

    fn request(&mut self, call: &Call<'_>) -> Judged<Value> {
        let parameters = call.parameters("uri|outfile|body|form|infile|headers|method");
        for file in value::words(&parameters.named("infile")) {
            self.read(&file, call.source)?;
        }
        let sent =
            [parameters.get("uri", 0), call.or_input(parameters.named("body|form"))].concat();
        if value::words(&sent).iter().any(holds_secret) {
            self.judge.flag(Kind::Secrets, call.source)?;
        }
        let method = value::text(&parameters.named("method"));
        if fits("delete", &method.text) {
            self.like("curl -X DELETE", &value::words(&parameters.get("uri", 0)), call.source)?;
        }
        for file in value::words(&parameters.named("outfile")) {
            self.write(&file, Stream::Download, call.source)?;
        }
        Ok(value::content(Stream::Download))
    }

    fn start_process(&mut self, call: &Call<'_>) -> Judged<Value> {
        const PROGRAM: &str = "filepath|path|literalpath";
        let parameters =
            call.parameters("filepath|argumentlist|args|verb|workingdirectory|windowstyle");
        if fits("runas*", &value::text(&parameters.named("verb")).text)
            || parameters.has("credential")
        {
            self.judge.flag(Kind::Privilege, call.source)?;
        }
        for file in value::words(&parameters.named("redirectstandardoutput|redirectstandarderror"))
        {
            self.write(&file, Stream::Unknown, call.source)?;
        }
        let line = value::text(&parameters.second("argumentlist|args", PROGRAM));
        let outer = self.cwd.clone();
        self.enter(&parameters.named("workingdirectory"));
        let programs = value::words(&call.or_input(parameters.get(PROGRAM, 0)));
        for program in programs.iter().filter(|program| !program.text.contains("://")) {
            self.native(program, &split_command_line(&line), &[], call.source)?;
        }
        self.cwd = outer;
        Ok(value::unknown())
    }

    /// Names of processes have wildcards, where `pkill` has a pattern.
    pub fn stop(&mut self, processes: &[Item], source: &str) -> Judged<Value> {
        let names = value::words(processes);
        self.like(
            "pkill",
            &if names.is_empty() { vec![Word::unknown("_")] } else { names },
            source,
        )?;
        Ok(Vec::new())
    }

    fn new_object(&mut self, parameters: &Parameters<'_>, source: &str) -> Judged<Value> {
        let class = value::text(&parameters.get("typename|comobject", 0)).text.to_lowercase();
        let arguments =
            parameters.second("argumentlist", "typename").into_iter().map(|item| vec![item]);
        self.method(&[Item::Object(class)], "new", &arguments.collect::<Vec<_>>(), source)
    }
}

/// Some aliases hide a program on Windows, and are that program elsewhere. The arguments say which.
fn is_native(name: &str, words: &[Word]) -> bool {
    let any = |patterns| words.iter().any(|word| fits(patterns, &word.text));
    match name {
        "rm" | "cp" | "mv" | "ls" | "cat" | "kill" => any("--*|-f|-rf*|-fr|-la|-al|-9"),
        "curl" | "wget" => !any("-outf*|-uri|-useb*|-method|-body|-infile"),
        "sc" => words
            .first()
            .is_some_and(|word| fits("create|config|delete|start|stop|query*", &word.text)),
        _ => false,
    }
}

fn select(parameters: &Parameters<'_>, input: &[Item]) -> Value {
    let kept = value::text(&parameters.get("property|expandproperty", 0));
    match input {
        [Item::Content(Stream::Secret(_))] if fits("name|key", &kept.text) => value::unknown(),
        _ => input.to_vec(),
    }
}

/// The names in a test such as `{ $_.Name -in 'bin', 'obj' }`.
fn names_kept_by(block: &Block) -> Option<&Node> {
    let [Node::Pipeline(stages, _)] = &block.statements[..] else { return None };
    let [Node::Operation(subject, tests)] = &stages[..] else { return None };
    let (Node::Access(_, steps, _), [(operator, names)]) = (&**subject, &tests[..]) else {
        return None;
    };
    let [Step::Property(Node::Text(property))] = &steps[..] else { return None };
    (fits("name", property) && among("eq|in|like", operator)).then_some(names)
}
