//! Parses statements, pipelines and commands.

use super::scanner::{Parser, Template, ends_word, is_name};
use super::syntax::{Block, Fault, Node, Parsed};
use crate::arguments::among;

const KEYWORDS: &str = "if|while|for|do|try|trap|switch|foreach|function|filter|param|class|enum|\
    begin|process|end|clean|dynamicparam|return|throw|exit|break|continue";

pub fn parse(code: &str) -> Parsed<Vec<Node>> {
    let mut parser = Parser::new(code);
    let statements = parser.statements()?;
    parser.rest().is_empty().then_some(statements).ok_or(Fault::Syntax)
}

impl Parser<'_> {
    fn statements(&mut self) -> Parsed<Vec<Node>> {
        let mut statements = Vec::new();
        loop {
            self.skip_lines();
            match self.peek() {
                None | Some(')' | '}') => return Ok(statements),
                Some(';') => self.at += 1,
                _ => statements.push(self.statement()?),
            }
        }
    }

    pub fn statements_until(&mut self, end: &str) -> Parsed<Vec<Node>> {
        let statements = self.nested(Self::statements)?;
        self.expect(end).map(|()| statements)
    }

    fn enclosed(&mut self, start: &str, end: &str) -> Parsed {
        self.expect(start)?;
        self.statements_until(end).map(Node::Sequence)
    }

    fn body(&mut self) -> Parsed {
        self.enclosed("{", "}")
    }

    fn condition(&mut self) -> Parsed {
        self.enclosed("(", ")").map(Node::silent)
    }

    /// Takes the next word, which may be on a later line, if it is one of `names`.
    fn keyword(&mut self, names: &str) -> Option<String> {
        let start = self.at;
        self.skip_lines();
        let word = self.take_while(|c| c.is_ascii_alphabetic()).to_ascii_lowercase();
        if among(names, &word) && self.peek().is_none_or(|c| ends_word(c) || "[$@".contains(c)) {
            return Some(word);
        }
        self.at = start;
        None
    }

    pub fn statement(&mut self) -> Parsed {
        if self.eat(":") {
            self.take_while(is_name);
        }
        let Some(keyword) = self.keyword(KEYWORDS) else { return self.chain() };
        let repeated = |parts| Node::Loop(Box::new(Node::Sequence(parts)));
        Ok(match keyword.as_str() {
            "if" => self.branches()?,
            "try" => self.handlers()?,
            "trap" => self.handler()?,
            "switch" => self.switch()?,
            "foreach" => self.for_each()?,
            "function" | "filter" => self.function()?,
            "param" => self.parameters()?,
            "class" | "enum" => self.class()?,
            "while" | "for" => repeated(vec![self.condition()?, self.body()?]),
            "do" => {
                let body = self.body()?;
                self.keyword("while|until").ok_or(Fault::Syntax)?;
                repeated(vec![body, self.condition()?])
            }
            "return" | "throw" | "exit" | "break" | "continue" => match self.ends_command() {
                true => Node::List(Vec::new()),
                false => self.chain()?,
            },
            _ => self.body()?,
        })
    }

    fn branches(&mut self) -> Parsed {
        let mut parts = vec![self.condition()?, self.body()?.maybe()];
        while let Some(keyword) = self.keyword("elseif|else") {
            if keyword == "elseif" {
                parts.push(self.condition()?);
            }
            parts.push(self.body()?.maybe());
        }
        Ok(Node::Sequence(parts))
    }

    fn handlers(&mut self) -> Parsed {
        let mut parts = vec![self.body()?.maybe()];
        while self.keyword("catch|finally").is_some() {
            parts.push(self.handler()?);
        }
        Ok(Node::Sequence(parts))
    }

    fn handler(&mut self) -> Parsed {
        self.take_while(|c| is_name(c) || c.is_whitespace() || "[].,".contains(c));
        self.body().map(Node::maybe)
    }

    fn for_each(&mut self) -> Parsed {
        self.expect("(")?;
        let name = self.variable_name()?;
        self.keyword("in").ok_or(Fault::Syntax)?;
        let items = Node::Sequence(self.statements_until(")")?);
        Ok(Node::ForEach(name, Box::new(items), Box::new(self.body()?)))
    }

    fn switch(&mut self) -> Parsed {
        let mut subject = Node::List(Vec::new());
        while self.expect("{").is_err() {
            subject = Node::List(match subject {
                Node::List(before) if before.len() < 8 => {
                    before.into_iter().chain([self.argument()?]).collect()
                }
                _ => return Err(Fault::Syntax),
            });
        }
        let mut cases = Vec::new();
        while self.expect("}").is_err() {
            if !self.eat(";") {
                cases.extend([self.nested(Self::argument)?.silent(), self.body()?.maybe()]);
            }
        }
        Ok(Node::ForEach("_".into(), Box::new(subject), Box::new(Node::Sequence(cases))))
    }

    fn function(&mut self) -> Parsed {
        self.skip_lines();
        let name = self.take_while(|c| !ends_word(c)).rsplit(':').next().unwrap_or_default();
        self.skip_lines();
        let mut statements = if self.sees("(") { vec![self.parameters()?] } else { Vec::new() };
        self.expect("{")?;
        statements.extend(self.statements_until("}")?);
        Ok(Node::Function(name.to_lowercase(), Block::new(statements)))
    }

    fn parameters(&mut self) -> Parsed {
        self.expect("(")?;
        let mut parameters = Vec::new();
        let mut attributes = Vec::new();
        while self.expect(")").is_err() {
            if self.sees("[") {
                self.type_name(&mut attributes)?;
            } else if !self.eat(",") {
                let name = self.variable_name()?;
                let default = self.expect("=").is_ok().then(|| self.nested(Self::single));
                parameters.push((name, default.transpose()?));
            }
        }
        // An attribute may hold a script block, which has no name.
        parameters.extend(attributes.into_iter().map(|attribute| (String::new(), Some(attribute))));
        Ok(Node::Parameters(parameters))
    }

    /// Of a class, only the code in it matters.
    fn class(&mut self) -> Parsed {
        self.take_while(|c| c != '{');
        self.expect("{")?;
        let mut code = Vec::new();
        while self.expect("}").is_err() {
            match self.peek() {
                Some('[') => drop(self.type_name(&mut code)?),
                Some('(') => code.extend(self.nested(Self::signature)?),
                Some('{') => code.push(self.body()?.maybe()),
                Some('$') => code.push(self.nested(Self::chain)?),
                _ => drop(self.take()?),
            }
        }
        Ok(Node::Sequence(code).silent())
    }

    fn signature(&mut self) -> Parsed<Vec<Node>> {
        self.expect("(")?;
        self.loose_arguments()
    }

    fn chain(&mut self) -> Parsed {
        let (first, mut rest) = (self.pipeline()?, Vec::new());
        while self.eat("&&") || self.eat("||") {
            self.skip_lines();
            rest.push(self.pipeline()?.maybe());
        }
        self.eat("&");
        if rest.is_empty() {
            return Ok(first);
        }
        Ok(Node::Sequence([first].into_iter().chain(rest).collect()))
    }

    fn pipeline(&mut self) -> Parsed {
        self.skip_space();
        let start = self.at;
        let mut stages = vec![self.stage()?];
        loop {
            let end = self.at;
            self.skip_lines();
            if self.sees("||") || !self.eat("|") {
                self.at = end;
                break;
            }
            self.skip_lines();
            stages.push(self.command()?);
        }
        Ok(Node::Pipeline(stages, self.since(start)))
    }

    fn stage(&mut self) -> Parsed {
        if !self.sees_expression() {
            return self.command();
        }
        let start = self.at;
        let value = self.expression()?;
        let compound =
            ["+=", "-=", "*=", "/=", "%=", "??="].iter().any(|operator| self.eat(operator));
        if compound || self.eat("=") {
            self.skip_lines();
            let assigned = Box::new(self.nested(Self::statement)?);
            return Ok(Node::Assign(Box::new(value), compound, assigned, self.since(start)));
        }
        let mut files = Vec::new();
        while self.redirection(&mut files)? {
            self.skip_space();
        }
        Ok(self.redirected(value, files, start))
    }

    fn ends_command(&mut self) -> bool {
        self.skip_space();
        self.peek().is_none_or(|c| "\n;|&)}".contains(c))
    }

    fn command(&mut self) -> Parsed {
        let start = self.at;
        let is_dot = self.ahead(1).is_some_and(|c| c.is_whitespace() || "$({'\"".contains(c));
        if self.eat("&") || (is_dot && self.eat(".")) {
            self.skip_space();
        }
        let (mut words, mut files) = (vec![self.argument()?], Vec::new());
        while !self.ends_command() {
            if self.eat("--% ") {
                let verbatim = self.take_while(|c| c != '\n' && c != '|').split_whitespace();
                words.extend(verbatim.map(|word| Node::Text(word.replace('"', ""))));
            } else if !self.redirection(&mut files)? {
                words.push(self.parameter_or_arguments()?);
            }
        }
        Ok(self.redirected(Node::Command(words, self.since(start)), files, start))
    }

    fn redirected(&self, node: Node, files: Vec<(Node, bool)>, start: usize) -> Node {
        match files.is_empty() {
            true => node,
            false => Node::Redirected(Box::new(node), files, self.since(start)),
        }
    }

    /// Reads a redirection, if one is next.
    fn redirection(&mut self, files: &mut Vec<(Node, bool)>) -> Parsed<bool> {
        let stream = self.peek().filter(|c| "123456*".contains(*c) && self.ahead(1) == Some('>'));
        self.at += usize::from(stream.is_some());
        if !self.eat(">>") && !self.eat(">") {
            return Ok(false);
        }
        if !self.eat("&1") && !self.eat("&2") {
            self.skip_space();
            files.push((self.argument()?, matches!(stream, None | Some('1' | '*'))));
        }
        Ok(true)
    }

    fn parameter_or_arguments(&mut self) -> Parsed {
        let start = self.at;
        if self.eat("-") && self.peek().is_some_and(|c| c.is_alphabetic() || c == '?') {
            let name = self.take_while(|c| is_name(c) || c == '?').to_owned();
            if self.peek().is_none_or(|c| ends_word(c) && c != ',') {
                return Ok(Node::Parameter(name, None));
            }
            if self.eat(":") && !self.ends_command() {
                return Ok(Node::Parameter(name, Some(Box::new(self.arguments()?))));
            }
        }
        self.at = start;
        self.arguments()
    }

    /// An argument, or several with commas between.
    fn arguments(&mut self) -> Parsed {
        self.eat(",");
        let mut items = vec![self.argument()?];
        while !self.ends_command() && self.eat(",") {
            self.skip_lines();
            items.push(self.argument()?);
        }
        Ok(if items.len() == 1 { items.remove(0) } else { Node::List(items) })
    }

    fn argument(&mut self) -> Parsed {
        self.count_token()?;
        let (start, mut template) = (self.at, Template::default());
        if self.sees_string() || ["(", "{", "@(", "@{", "$("].iter().any(|opener| self.sees(opener))
        {
            return self.access();
        } else if self.sees_expansion() {
            let value = self.access()?;
            if self.peek().is_none_or(|c| ends_word(c) || c == '>') {
                return Ok(value);
            }
            template.push(value);
        } else if self.eat("@") {
            let name = self.take_while(is_name);
            if !name.is_empty() && self.peek().is_none_or(ends_word) {
                return Ok(Node::Splat(name.to_owned()));
            }
            self.at = start;
        }
        while let Some(c) = self.peek().filter(|c| !ends_word(*c) && !self.sees("`\n")) {
            match c {
                '\'' | '"' => template.push(self.string()?),
                _ => self.expandable(&mut template)?,
            }
        }
        if self.at == start { Err(Fault::Syntax) } else { Ok(template.finish()) }
    }
}
