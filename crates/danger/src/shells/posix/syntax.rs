//! Parses an outline's skeleton, and puts the leaves back into the tree.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use super::simple::Simple;
use super::{Fault, outline};
use crate::MAX_DEPTH;

/// Only recovery from an error can take the parser this long.
const PARSE_TIME: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub enum Command {
    Simple(Simple),
    Sequence(Vec<Command>),
    /// The first, then each of the others depending on how the last one went: `&&` is true.
    Chain(Box<Command>, Vec<(bool, Command)>),
    Pipeline(Vec<Command>),
    Subshell(Box<Command>),
    /// A branch that may or may not run.
    Maybe(Box<Command>),
    Loop(Box<Command>),
    For(Simple, Box<Command>),
    /// Words that are expanded but not run.
    Words(Simple),
    Function(String, Rc<Command>),
    Redirected(Box<Command>, Simple),
}

pub fn parse(code: &str) -> Result<Command, Fault> {
    let outline::Outline { skeleton, leaves, trailers } = outline::outline(code)?;
    if trailers.is_empty() && is_flat(&skeleton) {
        return flat(&skeleton, leaves);
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|_| Fault::Syntax)?;
    let start = Instant::now();
    let mut give_up = |_: &ParseState| start.elapsed() > PARSE_TIME;
    let options = ParseOptions::new().progress_callback(&mut give_up);
    let mut read = |at: usize, _| skeleton.as_bytes().get(at..).unwrap_or_default();
    let tree =
        parser.parse_with_options(&mut read, None, Some(options)).ok_or(Fault::TooComplex)?;
    if tree.root_node().has_error() {
        return Err(Fault::Syntax);
    }
    let mut builder = Builder { leaves: leaves.into_iter(), trailers };
    let command = builder.command(tree.root_node(), 0)?;
    // Whatever the tree has no place for would go unjudged.
    let whole = builder.leaves.len() == 0 && builder.trailers.is_empty();
    if whole { Ok(command) } else { Err(Fault::Syntax) }
}

/// Whether it is only simple commands, one operator between each two. Most commands are, and
/// starting the parser would cost them more than all the rest of the judgement.
fn is_flat(skeleton: &str) -> bool {
    let tokens: Vec<_> = skeleton.split_whitespace().collect();
    tokens.last() == Some(&";")
        && tokens.chunks(2).all(|pair| matches!(pair, ["_", "|" | "&&" | "||" | ";"]))
}

fn flat(skeleton: &str, leaves: Vec<Simple>) -> Result<Command, Fault> {
    let (mut commands, mut links) = (Vec::new(), Links::new());
    for (leaf, operator) in leaves.into_iter().zip(skeleton.split_whitespace().skip(1).step_by(2)) {
        links.push(Command::Simple(leaf));
        match operator {
            ";" => commands.push(std::mem::replace(&mut links, Links::new()).finish()?),
            _ => links.operator(operator),
        }
    }
    Ok(Command::Sequence(commands))
}

/// A chain of pipelines as it is read: each with whether `&&` comes before it, and its stages.
struct Links(Vec<(bool, Vec<Command>)>);

impl Links {
    fn new() -> Self {
        Self(vec![(true, Vec::new())])
    }

    fn push(&mut self, stage: Command) {
        if let Some((_, stages)) = self.0.last_mut() {
            stages.push(stage);
        }
    }

    fn operator(&mut self, operator: &str) {
        if operator != "|" {
            self.0.push((operator == "&&", Vec::new()));
        }
    }

    fn finish(self) -> Result<Command, Fault> {
        let mut links = self.0.into_iter().map(|(and, stages)| match <[_; 1]>::try_from(stages) {
            Ok([only]) => (and, only),
            Err(stages) => (and, Command::Pipeline(stages)),
        });
        let (_, first) = links.next().ok_or(Fault::Syntax)?;
        Ok(Command::Chain(Box::new(first), links.collect()))
    }
}

struct Builder {
    leaves: std::vec::IntoIter<Simple>,
    trailers: HashMap<usize, Simple>,
}

impl Builder {
    fn leaf(&mut self) -> Result<Simple, Fault> {
        self.leaves.next().ok_or(Fault::Syntax)
    }

    fn command(&mut self, node: Node<'_>, depth: usize) -> Result<Command, Fault> {
        // The outline has checked the nesting, and one level of it is at most a few of the tree.
        if depth > 4 * MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        let parts = children(node);
        let after = |kind| parts.iter().position(|it| it.kind() == kind).map_or(0, |at| at + 1);
        let maybe = |command| Command::Maybe(Box::new(command));
        let command = match node.kind() {
            "command" if parts.len() == 1 => Command::Simple(self.leaf()?),
            "list" | "pipeline" => return self.chain(node, depth),
            "program" | "do_group" => return self.sequence(&parts, depth),
            "elif_clause" | "else_clause" => return self.sequence(&parts, depth).map(maybe),
            "compound_statement" => self.sequence(&parts, depth)?,
            "subshell" => Command::Subshell(Box::new(self.sequence(&parts, depth)?)),
            "while_statement" => Command::Loop(Box::new(self.sequence(&parts, depth)?)),
            "if_statement" => {
                let (condition, rest) = parts.split_at(after("then"));
                let first_branch = rest.iter().take_while(|it| !it.kind().ends_with("_clause"));
                let (branch, others) = rest.split_at(first_branch.count());
                Command::Sequence(vec![
                    self.sequence(condition, depth)?,
                    maybe(self.sequence(branch, depth)?),
                    self.sequence(others, depth)?,
                ])
            }
            "for_statement" => {
                let head = self.leaf()?;
                Command::For(
                    head,
                    Box::new(self.sequence(&parts[after("variable_name")..], depth)?),
                )
            }
            "case_statement" => {
                let subject = Command::Words(self.leaf()?);
                Command::Sequence(vec![subject, self.sequence(&parts[after("in")..], depth)?])
            }
            "case_item" => {
                let patterns = Command::Words(self.leaf()?);
                let body = self.sequence(&parts[after(")")..], depth)?;
                return Ok(maybe(Command::Sequence(vec![patterns, body])));
            }
            "function_definition" => {
                let Ok([name]) = <[String; 1]>::try_from(self.leaf()?.words) else {
                    return Err(Fault::Syntax);
                };
                Command::Function(name, Rc::new(self.sequence(&parts[after("word")..], depth)?))
            }
            _ => return Err(Fault::Syntax),
        };
        Ok(match self.trailers.remove(&node.end_byte()) {
            Some(trailer) => Command::Redirected(Box::new(command), trailer),
            None => command,
        })
    }

    fn sequence(&mut self, nodes: &[Node<'_>], depth: usize) -> Result<Command, Fault> {
        let mut commands = Vec::new();
        for node in nodes {
            if node.is_named() {
                commands.push(self.command(*node, depth + 1)?);
            } else if node.kind() == "&"
                && let Some(background) = commands.pop()
            {
                commands.push(Command::Subshell(Box::new(background)));
            }
        }
        Ok(Command::Sequence(commands))
    }

    /// Flattens lists and pipelines, which the parser nests as deep as they are long, and not
    /// always with `|` binding tightest.
    fn chain(&mut self, node: Node<'_>, depth: usize) -> Result<Command, Fault> {
        let (mut links, mut unread) = (Links::new(), vec![node]);
        while let Some(node) = unread.pop() {
            match node.kind() {
                "list" | "pipeline" => unread.extend(children(node).into_iter().rev()),
                operator @ ("|" | "&&" | "||") => links.operator(operator),
                _ => links.push(self.command(node, depth + 1)?),
            }
        }
        links.finish()
    }
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}
