//! A PowerShell script, reduced to what decides which commands run and with what.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::rc::Rc;

/// A statement or an expression. Long runs are flat lists, so only nesting makes a tree deep.
pub enum Node {
    Text(String),
    /// Text with expansions in it.
    Template(Vec<Node>),
    /// The name keeps its scope or drive, as in `env:PATH`.
    Variable(String),
    Splat(String),
    /// `-Name`, or `-Name:value`.
    Parameter(String, Option<Box<Node>>),
    List(Vec<Node>),
    Table(Vec<(Node, Node)>),
    Block(Rc<Block>),
    Type(String),
    Cast(String, Box<Node>),
    Access(Box<Node>, Vec<Step>, Source),
    /// Operators are in lower case, without their dash, and are applied from left to right.
    Operation(Box<Node>, Vec<(String, Node)>),
    /// The flag is for `+=` and its like.
    Assign(Box<Node>, bool, Box<Node>, Source),
    Command(Vec<Node>, Source),
    /// Each file, and whether it takes the ordinary output.
    Redirected(Box<Node>, Vec<(Node, bool)>, Source),
    Pipeline(Vec<Node>, Source),
    Sequence(Vec<Node>),
    /// Runs, but its value is not output: a condition, say.
    Silent(Box<Node>),
    Maybe(Box<Node>),
    Loop(Box<Node>),
    ForEach(String, Box<Node>, Box<Node>),
    /// `param(...)`: each name, with its default.
    Parameters(Vec<(String, Option<Node>)>),
    Function(String, Rc<Block>),
}

pub enum Step {
    Property(Node),
    Method(Node, Vec<Node>),
    Index(Node),
}

/// A script block, or a function's body.
pub struct Block {
    pub statements: Vec<Node>,
    pub has_run: Cell<bool>,
    /// How many calls to it are under way.
    pub calls: Cell<usize>,
}

impl Block {
    pub fn new(statements: Vec<Node>) -> Rc<Self> {
        Rc::new(Self { statements, has_run: Cell::new(false), calls: Cell::new(0) })
    }
}

impl Node {
    pub fn silent(self) -> Self {
        Self::Silent(Box::new(self))
    }

    pub fn maybe(self) -> Self {
        Self::Maybe(Box::new(self))
    }
}

/// A part of a script as it was written.
pub struct Source(pub Rc<str>, pub Range<usize>);

impl Deref for Source {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.get(self.1.clone()).unwrap_or_default().trim_end()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Syntax,
    TooDeep,
    TooComplex,
}

pub type Parsed<T = Node> = Result<T, Fault>;
