//! Follows a parsed script as PowerShell would run it, taking every branch.

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;

use super::parameters::Argument;
use super::statements::parse;
use super::syntax::{Block, Fault, Node};
use super::value::{self, Item, Value};
use crate::invocation::{Form, Stream, Word};
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};

/// A function that calls itself is followed once more, with the new arguments.
const MAX_CALLS: usize = 2;

pub struct Shell<'j, 'p> {
    pub judge: &'j mut Judge<'p>,
    pub cwd: Word,
    /// The stack of `Push-Location`.
    pub folders: Vec<Word>,
    pub variables: HashMap<String, Value>,
    pub functions: HashMap<String, Rc<Block>>,
    /// Functions that are sure to be defined here, so that they hide any command of their name.
    pub defined: Vec<String>,
    pub aliases: HashMap<String, Word>,
    /// Blocks that have been made. Those that are not seen to run are judged at the end.
    pub blocks: Vec<Rc<Block>>,
    /// The values that the current branch has replaced.
    pub replaced: Vec<(String, Value)>,
    /// The arguments of the script or function that is running.
    pub arguments: Vec<Argument>,
}

impl<'j, 'p> Shell<'j, 'p> {
    pub fn new(judge: &'j mut Judge<'p>, cwd: Word) -> Self {
        Self {
            judge,
            cwd,
            folders: Vec::new(),
            variables: HashMap::new(),
            functions: HashMap::new(),
            defined: Vec::new(),
            aliases: HashMap::new(),
            blocks: Vec::new(),
            replaced: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// Notes a danger in a command whose output is then not known.
    pub fn danger(&mut self, kind: Kind, source: &str) -> Judged<Value> {
        self.judge.flag(kind, source).map(|()| value::unknown())
    }

    pub fn compile(&mut self, code: &str) -> Judged<Rc<Block>> {
        self.judge.spend(2 * code.len(), code)?;
        let tree = if code.contains('\0') { Err(Fault::Syntax) } else { parse(code) };
        let block = Block::new(tree.map_err(|fault| match fault {
            Fault::Syntax => Finding::unreadable("cannot be read as PowerShell", code),
            Fault::TooDeep => Finding::too_deep(code),
            Fault::TooComplex => Finding::too_complex(code),
        })?);
        self.blocks.push(Rc::clone(&block));
        Ok(block)
    }

    /// A block or function can be called in ways that cannot be followed.
    pub fn run_remaining_blocks(&mut self) -> Judged {
        while let Some(block) = self.blocks.pop() {
            if !block.has_run.get() {
                self.call(&block, Vec::new(), &value::unknown())?;
            }
        }
        Ok(())
    }

    /// Runs `block`, with `input` as both `$_` and `$input`.
    pub fn call(
        &mut self,
        block: &Block,
        arguments: Vec<Argument>,
        input: &[Item],
    ) -> Judged<Value> {
        if block.calls.get() >= MAX_CALLS {
            return Ok(value::unknown());
        }
        self.judge.spend(value::weight(input), "a script block")?;
        block.has_run.set(true);
        block.calls.set(block.calls.get() + 1);
        let all: Value = arguments.iter().flat_map(Argument::items).collect();
        let automatic = [("args", all), ("_", input.to_vec()), ("input", input.to_vec())];
        let outer =
            automatic.map(|(name, value)| (name, self.variables.insert(name.into(), value)));
        let outer_arguments = mem::replace(&mut self.arguments, arguments);
        let output = self.branch(|shell| shell.sequence(&block.statements))?;
        self.arguments = outer_arguments;
        for (name, value) in outer {
            self.variables.insert(name.into(), value.unwrap_or_else(value::unknown));
        }
        block.calls.set(block.calls.get() - 1);
        Ok(output)
    }

    /// Runs `work`, after which each variable that it set may have either value.
    fn branch(&mut self, work: impl FnOnce(&mut Self) -> Judged<Value>) -> Judged<Value> {
        self.judge.spend(self.cwd.text.len(), "a branch")?;
        let (outer, cwd) = (mem::take(&mut self.replaced), self.cwd.clone());
        let defined = self.defined.len();
        let output = work(self)?;
        self.defined.truncate(defined);
        for (name, before) in mem::replace(&mut self.replaced, outer) {
            let now = self.variables.entry(name).or_default();
            self.judge.spend(value::weight(now) + value::weight(&before), "a branch")?;
            if !value::words(now).starts_with(&value::words(&before)) {
                now.extend(before);
                for item in now {
                    if let Item::Text(guess) = item {
                        guess.form = guess.form.max(Form::Unknown);
                    }
                }
            }
        }
        if self.cwd != cwd {
            self.cwd.form = self.cwd.form.max(Form::Unknown);
        }
        Ok(output)
    }

    pub fn sequence(&mut self, nodes: &[Node]) -> Judged<Value> {
        self.judge.descend("a script block")?;
        let output = self.all(nodes)?;
        self.judge.ascend();
        Ok(output)
    }

    pub fn all(&mut self, nodes: &[Node]) -> Judged<Value> {
        let mut output = Vec::new();
        for node in nodes {
            output.extend(self.evaluate(node)?);
        }
        Ok(output)
    }

    pub fn evaluate(&mut self, node: &Node) -> Judged<Value> {
        let value = match node {
            Node::Text(text) => Ok(value::literal(text)),
            Node::Parameter(name, _) => Ok(value::literal(format!("-{name}"))),
            Node::Template(parts) => self.template(parts),
            Node::Variable(name) | Node::Splat(name) => self.variable(name),
            Node::List(items) => self.all(items),
            Node::Table(entries) => self.table(entries),
            Node::Block(block) => Ok(vec![Item::Block(self.keep(block))]),
            Node::Type(name) => Ok(vec![Item::Object(name.clone())]),
            Node::Cast(name, operand) => self.cast(name, operand),
            Node::Access(subject, steps, source) => self.access(subject, steps, source),
            Node::Operation(first, rest) => self.operation(first, rest),
            Node::Assign(target, adds, value, source) => self.assign(target, *adds, value, source),
            Node::Command(..) | Node::Redirected(..) => self.stage(node, &[]),
            Node::Pipeline(stages, source) => self.pipeline(stages, source),
            Node::Sequence(statements) => self.sequence(statements),
            Node::Silent(inner) => self.evaluate(inner).map(|_| Vec::new()),
            Node::Maybe(body) => self.branch(|shell| shell.evaluate(body)),
            Node::Loop(body) => self.repeat(body),
            Node::ForEach(name, items, body) => self.for_each(name, items, body),
            Node::Parameters(parameters) => self.bind(parameters),
            Node::Function(name, body) => {
                let body = self.keep(body);
                self.functions.insert(name.clone(), body);
                self.defined.push(name.clone());
                Ok(Vec::new())
            }
        }?;
        self.judge.spend(value::weight(&value), "the script")?;
        Ok(value)
    }

    fn keep(&mut self, block: &Rc<Block>) -> Rc<Block> {
        self.blocks.push(Rc::clone(block));
        Rc::clone(block)
    }

    /// A second round sees what the first one set.
    fn repeat(&mut self, body: &Node) -> Judged<Value> {
        self.branch(|shell| shell.evaluate(body))?;
        self.branch(|shell| shell.evaluate(body))
    }

    fn for_each(&mut self, name: &str, items: &Node, body: &Node) -> Judged<Value> {
        let (items, mut output) = (self.evaluate(items)?, Vec::new());
        for item in if items.is_empty() { value::unknown() } else { items } {
            self.set(name, vec![item]);
            output.extend(self.branch(|shell| shell.evaluate(body))?);
        }
        Ok(output)
    }

    /// Gives each parameter its argument, by name or by position, or else its default.
    fn bind(&mut self, parameters: &[(String, Option<Node>)]) -> Judged<Value> {
        let arguments = mem::take(&mut self.arguments);
        self.judge.spend(parameters.len().saturating_mul(arguments.len()) * 16, "param")?;
        let given = super::parameters::Parameters::sort(&arguments, "");
        let mut by_position = given.positional.iter();
        for (name, default) in parameters {
            let by_name = given.named(&name.to_lowercase());
            let value = match (by_name.is_empty().then(|| by_position.next()), default) {
                (None, _) => by_name,
                (Some(Some(value)), _) if !name.is_empty() => value.to_vec(),
                (_, Some(default)) => self.evaluate(default)?,
                (_, None) => vec![Item::Text(Word::unknown(&name.to_lowercase()))],
            };
            self.judge.spend(value::weight(&value), name)?;
            // A parameter is local, so it says nothing of the next call's.
            self.variables.insert(name.to_lowercase(), value);
        }
        Ok(Vec::new())
    }

    fn pipeline(&mut self, stages: &[Node], source: &str) -> Judged<Value> {
        let mut flowing = Vec::new();
        for (index, stage) in stages.iter().enumerate() {
            let mark = self.judge.mark();
            flowing = self.stage(stage, &flowing)?;
            // The last command alone would not say what it is given.
            for finding in self.judge.found_since(mark).iter_mut().filter(|_| index > 0) {
                if let Kind::DownloadExec | Kind::OpaqueCode | Kind::DeleteIndirect = finding.kind {
                    finding.blame(source);
                }
            }
            self.judge.spend(value::weight(&flowing), source)?;
        }
        Ok(flowing)
    }

    fn stage(&mut self, stage: &Node, input: &[Item]) -> Judged<Value> {
        match stage {
            Node::Command(words, source) => self.command(words, input, source),
            Node::Redirected(inner, files, source) => {
                let mut output = self.stage(inner, input)?;
                for (file, takes_output) in files {
                    let content = match takes_output {
                        true => value::stream(&mem::take(&mut output), source),
                        false => Stream::Empty,
                    };
                    for file in value::words(&self.evaluate(file)?) {
                        self.write(&file, content.clone(), source)?;
                    }
                }
                Ok(output)
            }
            expression => self.evaluate(expression),
        }
    }
}
