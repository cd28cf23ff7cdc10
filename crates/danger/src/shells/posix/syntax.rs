//! A script as a tree of commands. Words stay as they were written, quotes and all, because what
//! they mean depends on the variables at the time that they run.

use std::cell::OnceCell;
use std::rc::Rc;

#[derive(Debug)]
pub enum Command {
    Simple(Simple),
    /// `a; b` or `{ a; b; }`
    Sequence(Vec<Command>),
    /// `a && b || c`
    Chain(Box<Command>, Vec<(Link, Command)>),
    /// `a | b`
    Pipeline(Vec<Command>),
    /// `! a`
    Not(Box<Command>),
    /// `( a )` or `a &`
    Subshell(Box<Command>),
    /// A branch for `if`, and one for each `elif` and `else`.
    If(Vec<Branch>),
    /// `case subject in ... esac`
    Case {
        subject: String,
        arms: Vec<Arm>,
    },
    /// `while` or `until`, with its condition and its body as one sequence.
    Loop(Box<Command>),
    /// `for name in items`, or the same with `select`.
    For {
        name: String,
        items: Vec<String>,
        body: Box<Command>,
    },
    /// `name() body`
    Function(String, Rc<Command>),
    /// A compound command, and the redirections after it as a command with no words.
    Redirected(Box<Command>, Simple),
}

/// How a command in a chain depends on the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    And,
    Or,
}

#[derive(Debug)]
pub struct Branch {
    /// An `else` has an empty one.
    pub condition: Command,
    pub body: Command,
}

#[derive(Debug)]
pub struct Arm {
    pub patterns: Vec<String>,
    pub body: Command,
    /// It ends in `;&` or `;;&`, so later arms may run too.
    pub falls_through: bool,
}

/// A command with no structure of its own, such as `a=b git push >log`.
#[derive(Debug, Default)]
pub struct Simple {
    /// The whole of it as it was written, for a finding to quote.
    pub source: String,
    pub words: Vec<String>,
    pub redirections: Vec<Redirection>,
}

#[derive(Debug)]
pub struct Redirection {
    /// The descriptor before the operator, if one is written.
    pub descriptor: String,
    pub operator: &'static str,
    pub target: String,
    /// A heredoc's body. It is filled in later, when the parser reaches the end of the line.
    pub body: Rc<OnceCell<String>>,
}
