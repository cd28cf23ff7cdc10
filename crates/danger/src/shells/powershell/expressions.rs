//! Parses expressions. Only commas bind more tightly than other operators: the rest of precedence
//! does not change what runs.

use super::scanner::{Parser, ends_word, is_name};
use super::syntax::{Block, Fault, Node, Parsed, Step};
use crate::arguments::fits;

impl Parser<'_> {
    /// Whether a statement that starts here is an expression, and not a command such as `7z`.
    pub fn sees_expression(&mut self) -> bool {
        if !self.peek().is_some_and(|c| c.is_ascii_digit()) {
            return self.peek().is_some_and(|c| "$@'\"([{!+-,".contains(c));
        }
        let start = self.at;
        let word = self.take_while(|c| c.is_ascii_alphanumeric());
        self.at = start;
        let unit = word.trim_start_matches(|c: char| c.is_ascii_digit());
        unit.is_empty() || fits("kb|mb|gb|tb|l|d|e?|x*", unit)
    }

    pub fn expression(&mut self) -> Parsed {
        self.operation(Self::list)
    }

    /// An expression where a comma separates, as between a method's arguments.
    pub fn single(&mut self) -> Parsed {
        self.operation(Self::unary)
    }

    fn operation(&mut self, operand: fn(&mut Self) -> Parsed) -> Parsed {
        let (first, mut rest) = (operand(self)?, Vec::new());
        while let Some(operator) = self.operator() {
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { Node::Operation(Box::new(first), rest) })
    }

    fn operator(&mut self) -> Option<String> {
        self.skip_space();
        if self.ahead(1) == Some('=') || self.sees("??=") || self.sees("*>") {
            return None;
        }
        if self.eat("-") {
            return Some(self.take_while(|c| c.is_ascii_alphabetic()).to_ascii_lowercase());
        }
        ["+", "*", "/", "%", "..", "??", "?", ":"]
            .into_iter()
            .find(|operator| self.eat(operator))
            .map(Into::into)
    }

    fn list(&mut self) -> Parsed {
        let mut items = vec![self.unary()?];
        self.skip_space();
        while self.eat(",") {
            items.push(self.unary()?);
            self.skip_space();
        }
        Ok(if items.len() == 1 { items.remove(0) } else { Node::List(items) })
    }

    fn unary(&mut self) -> Parsed {
        self.count_token()?;
        self.skip_lines();
        if self.eat(",") {
            return self.nested(Self::unary);
        }
        if ["!", "++", "--", "+", "-"].iter().any(|operator| self.eat(operator)) {
            let operator = self.take_while(|c| c.is_ascii_alphabetic()).to_ascii_lowercase();
            let operand = Box::new(self.nested(Self::unary)?);
            return Ok(Node::Operation(operand, vec![(operator, Node::Text(String::new()))]));
        }
        let value = if self.sees("[") { self.typed()? } else { self.access()? };
        let _ = self.eat("++") || self.eat("--");
        Ok(value)
    }

    /// A type, one of its members, or a cast to it.
    fn typed(&mut self) -> Parsed {
        let (start, mut attributes) = (self.at, Vec::new());
        let name = self.type_name(&mut attributes)?;
        if !attributes.is_empty() {
            return Ok(Node::List(attributes).silent());
        }
        if self.sees("::") || self.sees(".") {
            return self.steps(Node::Type(name), start);
        }
        self.skip_space();
        if self.peek().is_some_and(|c| c.is_ascii_digit() || "$@'\"([{".contains(c)) {
            return Ok(Node::Cast(name, Box::new(self.nested(Self::unary)?)));
        }
        Ok(Node::Type(name))
    }

    /// Reads `[Name]`, or `[Attribute(...)]`, whose arguments are added to `arguments`.
    pub fn type_name(&mut self, arguments: &mut Vec<Node>) -> Parsed<String> {
        self.expect("[")?;
        let (mut name, mut open) = (String::new(), 0_usize);
        loop {
            match self.take()? {
                ']' if open == 0 => return Ok(name.trim().trim_start_matches("system.").into()),
                '(' => arguments.extend(self.nested(Self::loose_arguments)?),
                c if is_name(c) || " .,+`=[]".contains(c) => {
                    open = open + usize::from(c == '[') - usize::from(c == ']');
                    name.push(c.to_ascii_lowercase());
                }
                _ => return Err(Fault::Syntax),
            }
        }
    }

    /// The values up to a `)`, without the names that some of them have.
    pub fn loose_arguments(&mut self) -> Parsed<Vec<Node>> {
        let mut values = Vec::new();
        while self.expect(")").is_err() {
            if self.take_while(|c| c.is_alphabetic() || c == ',' || c == '=').is_empty() {
                values.push(self.single()?);
            }
        }
        Ok(values)
    }

    /// A value, with the members and elements that are taken from it.
    pub fn access(&mut self) -> Parsed {
        let start = self.at;
        let value = self.primary()?;
        self.steps(value, start)
    }

    fn steps(&mut self, value: Node, start: usize) -> Parsed {
        let mut steps = Vec::new();
        loop {
            let names_member = |c: char| is_name(c) || "$'\"(\n".contains(c);
            if self.eat("[") || self.eat("?[") {
                steps.push(Step::Index(self.nested(Self::expression)?));
                self.expect("]")?;
            } else if self.eat("::")
                || self.eat("?.")
                || (self.ahead(1).is_some_and(names_member) && self.eat("."))
            {
                steps.push(self.member()?);
            } else if steps.is_empty() {
                return Ok(value);
            } else {
                return Ok(Node::Access(Box::new(value), steps, self.since(start)));
            }
        }
    }

    fn member(&mut self) -> Parsed<Step> {
        self.count_token()?;
        self.skip_lines();
        let name = match self.take_while(is_name) {
            "" => self.primary()?,
            name => Node::Text(name.to_owned()),
        };
        if self.sees("{") && matches!(&name, Node::Text(name) if fits("foreach|where", name)) {
            return Ok(Step::Method(name, vec![self.primary()?]));
        }
        if !self.eat("(") {
            return Ok(Step::Property(name));
        }
        self.nested(Self::loose_arguments).map(|arguments| Step::Method(name, arguments))
    }

    fn primary(&mut self) -> Parsed {
        if self.sees_string() {
            self.string()
        } else if self.sees_expansion() {
            self.expansion()
        } else if self.eat("(") || self.eat("@(") {
            self.statements_until(")").map(Node::Sequence)
        } else if self.eat("{") {
            self.statements_until("}").map(|statements| Node::Block(Block::new(statements)))
        } else if self.eat("@{") {
            self.nested(Self::table)
        } else {
            self.number()
        }
    }

    fn number(&mut self) -> Parsed {
        let start = self.at;
        while self.peek().is_some_and(|c| c.is_ascii_digit()) || (!self.sees("..") && self.eat("."))
        {
            self.take_while(|c| c.is_ascii_alphanumeric());
        }
        let number = self.since(start).to_string();
        if number.is_empty() { Err(Fault::Syntax) } else { Ok(Node::Text(number)) }
    }

    fn table(&mut self) -> Parsed {
        let mut entries = Vec::new();
        while self.expect("}").is_err() {
            if self.eat(";") {
                continue;
            }
            // Git's `@{u}` is not valid here, but runs nothing either.
            let key = match self.take_while(|c| !ends_word(c) && !"=$'\"[".contains(c)) {
                "" => self.unary()?,
                key => Node::Text(key.to_owned()),
            };
            if self.expect("=").is_ok() {
                self.skip_lines();
                entries.push((key, self.statement()?));
            } else if !matches!(key, Node::Text(_)) {
                return Err(Fault::Syntax);
            }
        }
        Ok(Node::Table(entries))
    }
}
