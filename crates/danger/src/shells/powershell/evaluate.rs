//! Works out variables, strings and operators, as far as the script spells them out.

use super::syntax::Node;
use super::value::{self, Item, Value};
use super::walk::Shell;
use crate::Judged;
use crate::arguments::among;
use crate::invocation::Word;
use crate::shells::cmd;

const PROFILE: &str = "Documents/PowerShell/Microsoft.PowerShell_profile.ps1";
/// Operators whose result has the text of an operand in it.
const TRANSFORMS: &str = "replace|creplace|ireplace|split|csplit|isplit|as|*|bxor";

/// One name for each way to write a variable.
fn key(name: &str) -> String {
    let name = name.to_lowercase();
    match name.split_once(':') {
        Some(("global" | "script" | "local" | "private" | "using", name)) => name.to_owned(),
        None if name == "psitem" => "_".to_owned(),
        _ => name,
    }
}

/// `${C:\file}` is that file's content.
fn as_file(name: &str) -> Option<Word> {
    (name.as_bytes().get(1) == Some(&b':')).then(|| Word::literal(name))
}

impl Shell<'_, '_> {
    pub fn variable(&mut self, name: &str) -> Judged<Value> {
        if let Some(file) = as_file(name) {
            return self.read(&file, name);
        }
        let (key, user) = (key(name), self.judge.place.user());
        if let Some(value) = self.variables.get(&key) {
            return Ok(value.clone());
        }
        Ok(vec![Item::Text(match key.as_str() {
            "null" => return Ok(Vec::new()),
            "true" | "false" => Word::literal(key),
            "home" => user,
            "pwd" | "psscriptroot" => self.cwd.clone(),
            "profile" => user.join(&Word::literal(PROFILE)),
            _ => match key.strip_prefix("env:") {
                Some(name) => cmd::environment(self.judge.place, name),
                None => Word::unknown(&key),
            },
        })])
    }

    pub fn set(&mut self, name: &str, value: Value) {
        let key = key(name);
        if key != "null"
            && let Some(before) = self.variables.insert(key.clone(), value)
        {
            self.replaced.push((key, before));
        }
    }

    pub fn assign(
        &mut self,
        target: &Node,
        adds: bool,
        value: &Node,
        source: &str,
    ) -> Judged<Value> {
        self.judge.descend(source)?;
        let mut value = self.evaluate(value)?;
        if adds {
            value = add(self.evaluate(target)?, value);
        }
        self.store(target, value, source)?;
        self.judge.ascend();
        Ok(Vec::new())
    }

    fn store(&mut self, target: &Node, value: Value, source: &str) -> Judged {
        self.judge.spend(value::weight(&value), source)?;
        match target {
            Node::Variable(name) => match as_file(name) {
                Some(file) => self.write(&file, value::stream(&value, source), source)?,
                None => self.set(name, value),
            },
            Node::Cast(_, target) => self.store(target, value, source)?,
            Node::List(targets) => {
                targets
                    .iter()
                    .try_for_each(|target| self.store(target, value::derived(&value), source))?;
            }
            Node::Access(subject, steps, _) => self.store_member(subject, steps, value, source)?,
            _ => drop(self.evaluate(target)?),
        }
        Ok(())
    }

    pub fn template(&mut self, parts: &[Node]) -> Judged<Value> {
        let mut whole = Word::default();
        for part in parts {
            whole.append(&value::text(&self.evaluate(part)?));
        }
        Ok(vec![Item::Text(whole)])
    }

    pub fn table(&mut self, entries: &[(Node, Node)]) -> Judged<Value> {
        let mut table = Vec::new();
        for (key, entry) in entries {
            let key = value::text(&self.evaluate(key)?).text.to_lowercase();
            table.push((key, self.sequence(std::slice::from_ref(entry))?));
        }
        self.table_of(table)
    }

    pub fn table_of(&mut self, entries: Vec<(String, Value)>) -> Judged<Value> {
        let flat =
            |item: Item| if let Item::Table(..) = item { Item::Text(item.word()) } else { item };
        // Tables inside tables are cut off, so that no value is deep.
        let entries: Vec<(String, Value)> = entries
            .into_iter()
            .map(|(key, items)| (key, items.into_iter().map(flat).collect()))
            .collect();
        let weight = entries.iter().map(|(key, items)| key.len() + 16 + value::weight(items)).sum();
        self.judge.spend(weight, "a hash table")?;
        Ok(vec![Item::Table(entries.into(), weight)])
    }

    pub fn cast(&mut self, name: &str, operand: &Node) -> Judged<Value> {
        let value = self.sequence(std::slice::from_ref(operand))?;
        Ok(match name {
            "void" => Vec::new(),
            "bool" | "boolean" | "int" => value::unknown(),
            "char" | "char[]" | "byte[]" => value::derived(&value),
            _ => value,
        })
    }

    pub fn operation(&mut self, first: &Node, rest: &[(String, Node)]) -> Judged<Value> {
        let mut left = self.evaluate(first)?;
        for (operator, right) in rest {
            let right = self.evaluate(right)?;
            self.judge.spend(value::weight(&left), "an expression")?;
            left = match operator.as_str() {
                "+" => add(left, right),
                "f" => self.format(&value::text(&left), &right)?,
                "join" => {
                    let separator = value::text(&right);
                    self.judge.spend(left.len().saturating_mul(separator.text.len()), "-join")?;
                    join(&left, &separator)
                }
                "?" => right,
                ":" | "??" => [left, right].concat(),
                _ if among(TRANSFORMS, operator) => value::derived(&[left, right].concat()),
                _ => value::unknown(),
            };
        }
        Ok(left)
    }

    fn format(&mut self, format: &Word, values: &[Item]) -> Judged<Value> {
        let mut pieces = format.text.split('{');
        let mut whole = format.with_text(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (index, rest) = piece.split_once('}').unwrap_or(("", piece));
            let item = index.parse().ok().and_then(|index: usize| values.get(index));
            let word = item.map_or_else(|| Word::unknown("_"), Item::word);
            self.judge.spend(word.text.len(), &format.text)?;
            whole.append(&word);
            whole.text += rest;
        }
        Ok(vec![Item::Text(whole)])
    }
}

fn add(left: Value, right: Value) -> Value {
    match (&left[..], &right[..]) {
        ([Item::Text(start)], [end]) if !start.text.starts_with('-') => {
            let mut whole = start.clone();
            whole.append(&end.word());
            vec![Item::Text(whole)]
        }
        _ => [left, right].concat(),
    }
}

fn join(items: &[Item], separator: &Word) -> Value {
    let mut whole = Word::default();
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            whole.append(separator);
        }
        whole.append(&item.word());
    }
    vec![Item::Text(whole)]
}
