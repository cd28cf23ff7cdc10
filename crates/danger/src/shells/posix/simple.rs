//! A command with no structure of its own.

use std::cell::OnceCell;
use std::rc::Rc;

/// A simple command, or the words that head a loop, a case or a function, still unexpanded.
#[derive(Debug, Default)]
pub struct Simple {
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
    /// A heredoc's body, which comes after the end of the line.
    pub body: Rc<OnceCell<String>>,
}
