//! The ways in which a name gets a value: imports, assignments, loops and parameters.

use super::Dialect::{JavaScript, Php, Python};
use super::reader::Reader;
use super::tokens::STRING;
use super::tokens::Token::{Name, Symbol, Text};
use super::value::{Origin, Value};
use crate::Judged;
use crate::arguments::among;

const LOOPING_METHODS: &str = "forEach|map|flatMap|filter|each|each_child|select|then|on";
/// How far ahead the end of a list of names is looked for.
const MAX_NAMES: usize = 64;

impl<'r> Reader<'r, '_> {
    /// Reads one statement, argument or field, inside brackets that close with `end`.
    pub fn statement(&mut self, end: &str) -> Judged<Option<Value>> {
        let (first, second) = (self.spelling(0), self.spelling(1));
        let is_name = matches!(self.peek(0), Some(Name(_)));
        match (first, second) {
            ("import" | "from", _) if self.dialect == Python => self.python_import(),
            ("import", _) if self.dialect == JavaScript && second != "(" => self.module_import(),
            ("for" | "foreach", _) => self.for_loop()?,
            ("def" | "function", _) if matches!(self.peek(1), Some(Name(_))) => {
                self.at += 2;
                self.define(second);
                self.variables.insert(second, Value::unknown());
            }
            ("{", _)
                if self
                    .distance_to("}")
                    .is_some_and(|distance| self.spelling(distance + 1) == "=") =>
            {
                let names = self.aliases("=");
                let module = self.expression()?;
                self.bind_members(&module.name, names);
            }
            // A Python variable with a type.
            (_, ":") if is_name && end.is_empty() && self.is_annotated() => {
                self.at += self.distance_to("=").unwrap_or(1) - 1;
                self.assign(first, "=")?;
            }
            (STRING, _) if end == "}" && self.spelling(3) == ":" => {
                let key = self.expression()?.word().text;
                self.eat(":");
                return Ok(Some(Value { key, ..self.expression()? }));
            }
            (_, "=" | ":" | "=>")
                if is_name && (end == ")" || second == ":") && !end.is_empty() =>
            {
                self.at += 2;
                return Ok(Some(Value { key: first.to_owned(), ..self.expression()? }));
            }
            (_, "=" | ":=" | "+=" | ".=") if is_name => self.assign(first, second)?,
            _ => {
                let before = self.at;
                let value = self.expression()?;
                if self.at > before && self.eat("as") {
                    self.variables.insert(self.spelling(0), value.clone());
                }
                return Ok((self.at > before).then_some(value));
            }
        }
        Ok(None)
    }

    fn distance_to(&self, spellings: &str) -> Option<usize> {
        (0..MAX_NAMES).find(|&ahead| among(spellings, self.spelling(ahead)))
    }

    fn is_annotated(&self) -> bool {
        let end = self.distance_to("=|\n|(|;");
        let starts_line = self.at == 0 || self.part(self.at - 1).is_empty();
        self.dialect == Python
            && starts_line
            && end.is_some_and(|ahead| self.spelling(ahead) == "=")
    }

    fn assign(&mut self, name: &'r str, operator: &str) -> Judged {
        let is_conditional = self.is_in_a_branch();
        self.at += 2;
        while self.eat("async|\n") {}
        let after_parameters =
            if self.spelling(0) == "(" { self.distance_to(")").unwrap_or(0) } else { 0 };
        if self.spelling(after_parameters + 1) == "=>" || self.eat("lambda|function") {
            self.define(name);
            return Ok(());
        }
        let mut value = self.expression()?;
        if among("+=|.=", operator) {
            let before = self.variables.remove(name).unwrap_or_else(Value::unknown);
            self.spend(before.words.len() * value.size() + before.size() * value.words.len())?;
            value = before.joined("", &value);
        } else if is_conditional
            && !value.is_list
            && let Some(before) = self
                .variables
                .remove(name)
                .filter(|value| !value.is_list && value.word().is_known())
        {
            self.spend(before.size())?;
            value = value.or(before);
        }
        self.variables.insert(name, value);
        Ok(())
    }

    /// Notes the function whose parameters come next.
    fn define(&mut self, function: &'r str) {
        self.function = function;
        if let Some(Name(first)) = self.peek(usize::from(self.spelling(0) == "(")) {
            let name = format!("{function}({first})");
            self.variables
                .insert(first, Value { name, origin: Origin::Parameter, ..Value::unknown() });
        }
    }

    fn for_loop(&mut self) -> Judged {
        self.at += 1;
        if self.dialect == Php {
            self.eat("(");
            let item = self.expression()?.item();
            if self.eat("as") {
                self.variables.insert(self.spelling(0), item);
            }
            return Ok(());
        }
        let mut names = Vec::new();
        if self.dialect.has_sigils() {
            self.eat("my");
            let is_named = self.spelling(0).starts_with('$');
            names.push(if is_named { self.spelling(0) } else { "$_" });
            self.at += usize::from(is_named);
        } else {
            let Some(length) = self
                .distance_to("in|of|;|=")
                .filter(|&distance| among("in|of", self.spelling(distance)))
            else {
                return Ok(());
            };
            names.extend((0..length).filter_map(|ahead| match self.peek(ahead) {
                Some(Name(name)) => Some(*name),
                _ => None,
            }));
            self.at += length + 1;
        }
        let mut item = self.expression()?.item();
        // Of a key and a value, only the value can be secret.
        for name in names.into_iter().rev() {
            self.spend(item.size())?;
            self.variables.insert(name, item.clone());
            item.origin = Origin::Plain;
        }
        Ok(())
    }

    /// Gives each item of `owner` to the function or block that comes next.
    pub fn bind_callback(&mut self, callee: &str, owner: &Value) {
        if among(LOOPING_METHODS, callee.rsplit('.').next().unwrap_or_default()) {
            let is_opening = |token: &str| token == "|" || among("(|{|do|async|function", token);
            let first = (0..4).find(|&ahead| !is_opening(self.spelling(ahead)));
            if let Some(Name(name)) = first.and_then(|ahead| self.peek(ahead))
                && first.is_some_and(|ahead| {
                    ahead > 1 || matches!(self.spelling(ahead + 1), "=>" | "|")
                })
            {
                self.variables.insert(name, owner.item());
            }
        }
    }

    /// Reads `a, b as c, d: e` up to one of `ends`, as pairs of a dotted name and its alias.
    fn aliases(&mut self, ends: &str) -> Vec<(String, &'r str)> {
        let mut names: Vec<(String, &str)> = Vec::new();
        let mut previous = "";
        while let Some(token) = self.peek(0).filter(|_| !self.eat(ends)) {
            match (token, previous, names.last_mut()) {
                (Name("as"), ..) => {}
                (Name(alias), "as" | ":", Some(last)) => last.1 = alias,
                (Name(name), ".", Some(last)) => *last = (format!("{}.{name}", last.0), ""),
                (Name(name) | Symbol(name @ "*"), ..) => names.push(((*name).to_owned(), name)),
                _ => {}
            }
            previous = self.spelling(0);
            self.at += 1;
            if names.last().is_some_and(|(name, _)| name.len() > 4 * MAX_NAMES) {
                break;
            }
        }
        names
    }

    fn bind_members(&mut self, module: &str, names: Vec<(String, &'r str)>) {
        let module = Value::named(module);
        for (name, alias) in names {
            self.variables.insert(alias, Value::named(&module.path_to(&name)));
        }
    }

    fn python_import(&mut self) {
        let module = if self.eat("from") { self.aliases("import|\n").pop() } else { None };
        self.eat("import");
        let names = self.aliases(if self.spelling(0) == "(" { ")" } else { "\n|;" });
        match module {
            Some((module, _)) => self.bind_members(&module, names),
            None => self
                .variables
                .extend(names.into_iter().map(|(name, alias)| (alias, Value::named(&name)))),
        }
    }

    fn module_import(&mut self) {
        self.at += 1;
        let is_whole = self.spelling(0) != "{";
        let mut names = self.aliases(STRING);
        let Some(Text(module)) = self.peek(0) else { return };
        self.at += 2;
        names.pop();
        if is_whole && !names.is_empty() {
            self.variables.insert(names.remove(0).1, Value::named(module));
        }
        self.bind_members(module, names);
    }
}
