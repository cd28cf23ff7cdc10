//! Reads a makefile's variables and rules.

use super::expand::{GAP, split_outside};
use super::{Make, Rule};
use crate::Judged;
use crate::arguments::among;
use crate::invocation::{Stream, Word};
use crate::judge::scripts::blaming;

/// A branch of a conditional.
#[derive(Clone, Copy)]
struct Branch {
    /// It is taken if every unknown value is empty.
    is_likely: bool,
    /// No unknown value has a say in that.
    is_certain: bool,
    /// An earlier branch of the same conditional is likely.
    follows_likely: bool,
}

/// Each line with those that continue it, and the number of its first.
pub fn logical_lines(text: &str) -> impl Iterator<Item = (usize, String)> {
    let mut lines = text.lines().zip(1..);
    std::iter::from_fn(move || {
        let (first, number) = lines.next()?;
        let (mut line, mut last) = (first.to_owned(), first);
        while (last.len() - last.trim_end_matches('\\').len()) % 2 == 1 {
            line.pop();
            let Some((next, _)) = lines.next() else { break };
            last = next.strip_prefix('\t').unwrap_or(next);
            line.extend([" ", last]);
        }
        Some((number, line))
    })
}

fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_at(line.find([' ', '\t', '(']).unwrap_or(line.len()));
    (word, rest.trim())
}

fn without_comment(line: &str) -> &str {
    split_outside(line, "#")
        .map(|(code, ..)| code)
        .filter(|code| !code.ends_with('\\'))
        .unwrap_or(line)
}

impl Make<'_, '_> {
    /// A file of secrets is read for what it runs, and is never quoted.
    pub fn read_file(&mut self, name: &str, text: &str) -> Judged {
        let is_secret = self.judge.place.is_secret(&self.folder, &Word::literal(name));
        let (outer, mark) = (self.is_in_secret_file, self.judge.mark());
        self.is_in_secret_file = is_secret;
        let read = self.read(name, text).map(|()| Stream::Empty);
        self.is_in_secret_file = outer;
        blaming(self.judge, mark, read, |part| if is_secret { name } else { part }.to_owned())?;
        Ok(())
    }

    pub fn read(&mut self, name: &str, text: &str) -> Judged {
        let (mut branches, mut rule) = (Vec::<Branch>::new(), None::<usize>);
        let mut lines = logical_lines(text);
        while let Some((number, whole)) = lines.next() {
            self.position = format!("{name}:{number}");
            self.judge.spend(whole.len() + branches.len(), &self.position)?;
            let is_possible = branches.iter().all(|branch| branch.is_likely || !branch.is_certain);
            let is_likely = branches.iter().all(|branch| branch.is_likely);
            let line = without_comment(&whole).trim();
            let line = line.trim_start_matches("export ").trim_start_matches("override ");
            match (first_word(line), rule) {
                (_, Some(index)) if whole.starts_with('\t') => {
                    let line = (self.position.clone(), whole[1..].to_owned());
                    self.rules[index].recipe.extend(is_possible.then_some(line));
                }
                (("ifeq" | "ifneq" | "ifdef" | "ifndef", _), _) => branches.push(self.test(line)?),
                (("else", condition), _) => {
                    let Some(before) = branches.pop() else { continue };
                    let own = self.test(condition)?;
                    let follows_likely = before.follows_likely || before.is_likely;
                    let is_certain = before.is_certain && own.is_certain;
                    let is_likely = own.is_likely && !follows_likely;
                    branches.push(Branch { is_likely, is_certain, follows_likely });
                }
                (("endif", _), _) => drop(branches.pop()),
                (("define", head), _) => {
                    let body = lines.by_ref().map(|(_, line)| line);
                    let body: Vec<_> = body.take_while(|line| line.trim() != "endef").collect();
                    let name = head.trim_end_matches([' ', ':', '?', '+', '=']);
                    if self.is_in_secret_file {
                        self.assign(&format!("{name}={}", body.join(" ")), is_likely)?;
                    } else if is_likely || !self.variables.contains_key(name) {
                        self.variables.insert(name.to_owned(), body.join("\n").into());
                    }
                }
                _ if !is_possible || line.is_empty() => {}
                (("include" | "-include" | "sinclude", files), _) => self.include(files)?,
                _ if self.assign(line, is_likely)? => rule = None,
                _ => rule = self.rule(line)?,
            }
        }
        Ok(())
    }

    fn test(&mut self, condition: &str) -> Judged<Branch> {
        let (keyword, operands) = first_word(condition);
        let sides = match keyword {
            "ifdef" | "ifndef" => [self.value(operands)?, String::new()],
            _ => {
                let inner = operands.strip_prefix('(').and_then(|inner| inner.strip_suffix(')'));
                let pair = split_outside(
                    inner.unwrap_or(operands),
                    if inner.is_some() { "," } else { " " },
                );
                let (left, _, right) = pair.unwrap_or_default();
                [self.expand(left)?, self.expand(right)?]
            }
        };
        let is_certain = !sides.iter().any(|side| side.contains('$'));
        let [left, right] = sides.each_ref().map(|side| match side.contains('$') {
            true => "",
            false => side.trim().trim_matches(['"', '\'']),
        });
        let is_likely = (left == right) != among("ifneq|ifdef", keyword);
        Ok(Branch { is_likely, is_certain, follows_likely: false })
    }

    fn include(&mut self, files: &str) -> Judged {
        let position = self.position.clone();
        // A compiler's lists of headers hold no recipes.
        for file in self.expand(files)?.split_whitespace().filter(|file| !file.ends_with(".d")) {
            let path = Word::literal(file);
            if self.visited.insert(format!("include {file}"))
                && let Some(text) = self.judge.script(&self.folder, &path, &position)?
            {
                self.judge.descend(&position)?;
                self.read_file(file, &text)?;
                self.judge.ascend();
            }
        }
        Ok(())
    }

    /// Carries out `line` if it is an assignment. An unlikely one only fills a blank.
    pub fn assign(&mut self, line: &str, is_likely: bool) -> Judged<bool> {
        let Some((head, _, value)) = split_outside(line, "=") else { return Ok(false) };
        let name = head.trim_end_matches([':', '?', '+', '!']);
        if split_outside(name, ":").is_some() {
            return Ok(false);
        }
        let (operator, value) = (&head[name.len()..], value.trim());
        let name = self.expand(name.trim())?;
        let old = self.variables.get(&name).cloned();
        let value = match (operator, &old) {
            // The value must not reach a verdict, so it stays unknown. What it runs still counts.
            _ if self.is_in_secret_file => {
                let code = if operator == "!" { &format!("$(shell {value})") } else { value };
                self.expand(code)?;
                format!("$${{{name}}}")
            }
            ("", _) | ("+", None) => value.to_owned(),
            ("+", Some(old)) => format!("{old} {value}"),
            ("?", Some(_)) => return Ok(true),
            // The command may put it in the environment.
            ("?", None) if self.judge.mentions(|command| command.contains(&format!("{name}="))) => {
                GAP.replace('$', "$$")
            }
            ("?", None) => value.to_owned(),
            ("!", _) => self.expand(&format!("$(shell {value})"))?.replace('$', "$$"),
            _ => self.expand(value)?.replace('$', "$$"),
        };
        self.judge.spend(value.len(), &self.position)?;
        if (is_likely || old.is_none() || operator == "+") && !self.fixed.contains(&name) {
            self.variables.insert(name, value.into());
        }
        Ok(true)
    }

    fn note_product(&mut self, name: &str) -> Judged {
        let product = self.judge.place.key(&self.folder, &Word::literal(name));
        self.judge.disk.products.insert(product);
        self.judge.spend(self.folder.text.len(), &self.position)
    }

    /// Adds the rule that `line` starts, if it starts one, and returns its index.
    fn rule(&mut self, line: &str) -> Judged<Option<usize>> {
        let Some((targets, _, rest)) = split_outside(line, ":") else {
            return self.expand(line).map(|_| None);
        };
        let (rest, mut rule) = (rest.trim_start_matches(':'), Rule::default());
        match split_outside(rest, ";=") {
            Some((_, '=', _)) => {
                rule.settings.push(rest.trim().trim_start_matches("export ").into())
            }
            inline => {
                let needs = self.expand(inline.map_or(rest, |(needs, ..)| needs))?;
                rule.prerequisites = needs.split_whitespace().map(str::to_owned).collect();
                rule.recipe.extend(inline.map(|(.., code)| (self.position.clone(), code.into())));
            }
        }
        // Built-in rules make what has no rule here.
        for need in &rule.prerequisites {
            self.note_product(need)?;
        }
        let index = self.rules.len();
        let may_be_goal = rule.settings.is_empty();
        self.rules.push(rule);
        for target in self.expand(targets)?.split_whitespace() {
            self.note_product(target)?;
            if target.contains('%') || target == ".DEFAULT" {
                self.patterns.push((target.replace(".DEFAULT", "%"), index));
                continue;
            }
            if may_be_goal && (!target.starts_with('.') || target.contains('/')) {
                self.first_target.get_or_insert_with(|| target.to_owned());
            }
            self.targets.entry(target.to_owned()).or_default().push(index);
        }
        Ok(Some(index))
    }
}
