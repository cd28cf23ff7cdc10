//! What an expression holds, as far as that can be told.

use crate::invocation::{Form, Word};
use crate::secrecy::is_secret_variable;

/// Longer chains of names keep only their end.
const MAX_NAME: usize = 120;

/// Where a value comes from. One that is made of several has the greatest of their origins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    #[default]
    Plain,
    /// The first parameter of the function that is being defined.
    Parameter,
    /// The content of a file that was there before the command.
    File,
    /// Every environment variable.
    Environment,
    Secret,
}

#[derive(Debug, Clone, Default)]
pub struct Value {
    /// Its text. A list has a word for each item, and so has a variable that loops over one.
    pub words: Vec<Word>,
    pub is_list: bool,
    /// The lists inside a list, each of which may be a command.
    pub rows: Vec<Vec<Word>>,
    /// How it was reached, with aliases undone: `os.path`, or `sqlite3.connect()`.
    pub name: String,
    /// The name that it is given as an argument or in an object.
    pub key: String,
    /// An object's own keys and values.
    pub fields: Vec<(String, Word)>,
    pub origin: Origin,
}

impl Value {
    pub fn of(word: Word) -> Self {
        Self { words: vec![word], ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self::of(Word::unknown("_"))
    }

    /// A module, function or variable that the code does not define.
    pub fn named(name: &str) -> Self {
        let name = name.trim_start_matches("node:");
        let value = Self { name: name.to_owned(), ..Self::unknown() };
        match name {
            "os.environ" | "process.env" | "Deno.env" | "Bun.env" | "ENV" | "$ENV" | "$_ENV"
            | "ENVIRON" => Self { origin: Origin::Environment, ..value },
            "sys.executable" => Self::of(Word::literal("python")),
            "process.execPath" => Self::of(Word::literal("node")),
            "false" => Self::of(Word::literal(name)),
            "__dirname" => Self::of(Word::literal(".")),
            "Dir.home" => Self::variable("HOME"),
            _ => value,
        }
    }

    /// An environment variable.
    pub fn variable(name: &str) -> Self {
        match name {
            "HOME" | "USERPROFILE" => Self::of(Word::literal("~")),
            _ if is_secret_variable(name) => {
                Self { origin: Origin::Secret, ..Self::of(Word::unknown(name)) }
            }
            _ => Self::of(Word::unknown(name)),
        }
    }

    /// A list, or an object, of `items`.
    pub fn list(items: Vec<Self>) -> Self {
        let mut list = Self { is_list: true, ..Self::default() };
        for item in items {
            list.origin = list.origin.max(item.origin);
            if item.key.is_empty() {
                list.rows.extend(item.is_list.then(|| item.words.clone()));
                list.words.extend(item.words);
            } else {
                let word = item.word();
                list.fields.push((item.key, word));
            }
        }
        list
    }

    /// Something unknown that is worked out from `sources`. Made from a download, it still is one.
    pub fn derived<'a>(sources: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut word = Word::unknown("_");
        for source in sources.into_iter().flat_map(|source| &source.words) {
            word.form = word.form.max(source.form);
            word.many |= source.many;
        }
        Self::of(word)
    }

    pub fn word(&self) -> Word {
        Word::joined(&self.words)
    }

    pub fn size(&self) -> usize {
        let words = self
            .words
            .iter()
            .chain(self.rows.iter().flatten())
            .chain(self.fields.iter().map(|(_, word)| word));
        let keys: usize = self.fields.iter().map(|(key, _)| key.len()).sum();
        self.name.len()
            + keys
            + words.map(|word| word.text.len() + size_of::<Word>()).sum::<usize>()
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && self.fields.is_empty()
    }

    /// The name of its member `member`.
    pub fn path_to(&self, member: &str) -> String {
        let is_usable = (1..MAX_NAME).contains(&self.name.len());
        format!("{}.{member}", if is_usable { &self.name } else { "_" })
    }

    /// This, `between`, and then `next`. Each item of a loop is joined in turn.
    pub fn joined(mut self, between: &str, next: &Self) -> Self {
        let join = |mut word: Word, next: &Word| {
            if between == "/" && next.text.starts_with(['/', '~']) && word.text == "." {
                return next.clone();
            }
            word.text += between;
            word.append(next);
            word
        };
        let words = match (&self.words[..], &next.words[..]) {
            _ if self.is_list => {
                self.words.extend_from_slice(&next.words);
                self.words
            }
            ([first], [_, _, ..]) => {
                next.words.iter().map(|word| join(first.clone(), word)).collect()
            }
            (_, [last]) => self.words.into_iter().map(|word| join(word, last)).collect(),
            _ => vec![Word { many: true, ..Self::derived([&self, next]).word() }],
        };
        Self {
            words,
            is_list: self.is_list,
            origin: self.origin.max(next.origin),
            ..Self::default()
        }
    }

    /// The folder that holds this path.
    pub fn parent(mut self) -> Self {
        for word in &mut self.words {
            let folder = word.text.rsplit_once('/').map_or(".", |(folder, _)| folder);
            *word = if word.is_known() { word.with_text(folder) } else { Word::unknown("_") };
        }
        Self { words: self.words, ..Self::default() }
    }

    /// Either this or `other`.
    pub fn or(mut self, other: Self) -> Self {
        self.origin = self.origin.max(other.origin);
        self.words.extend(other.words);
        self
    }

    /// The files that this pattern stands for.
    pub fn matches(mut self) -> Self {
        for word in &mut self.words {
            (word.form, word.many) = (word.form.max(Form::Glob), true);
        }
        Self { words: self.words, ..Self::default() }
    }

    /// What a loop over this gives its variable.
    pub fn item(&self) -> Self {
        let mut words = if self.is_empty() { vec![Word::unknown("_")] } else { self.words.clone() };
        words.iter_mut().for_each(|word| word.many |= !word.is_known());
        // A loop over the environment gives only names.
        let origin = if self.origin == Origin::Environment { Origin::Plain } else { self.origin };
        Self { words, rows: self.rows.clone(), origin, ..Self::default() }
    }
}
