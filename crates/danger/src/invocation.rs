//! One run of one program, as any shell would start it.

/// How much is known of a word. A word made of parts has the greatest of their forms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    #[default]
    Literal,
    /// A pattern that stands for the files it matches.
    Glob,
    /// Not known until the command runs.
    Unknown,
    /// Not known, and supplied by another machine.
    Download,
}

/// An argument, after quotes and expansions.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Word {
    /// Where the form is unknown, a best guess with `$name` for each gap. A guess may show that a
    /// call is dangerous, but never that it is normal.
    pub text: String,
    pub form: Form,
    /// It stands for a list that is worked out as the command runs.
    pub many: bool,
}

impl Word {
    pub fn literal(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The value of a variable that the command does not set.
    pub fn unknown(name: &str) -> Self {
        Self { text: format!("${name}"), form: Form::Unknown, many: false }
    }

    /// `words` as one, with spaces between.
    pub fn joined(words: &[Self]) -> Self {
        let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
        let form = words.iter().map(|word| word.form).max().unwrap_or_default();
        Self { text: texts.join(" "), form, many: words.iter().any(|word| word.many) }
    }

    /// `words` for a sentence, as in "a, b and 3 more", unless there are none or one has a gap.
    pub fn listed<'a>(words: impl IntoIterator<Item = &'a Self>) -> Option<String> {
        let words = Vec::from_iter(words);
        let has_gap = |word: &&Self| !word.is_known() && word.text.contains('$');
        match &words[..] {
            _ if words.iter().any(has_gap) => None,
            [] => None,
            [only] => Some(only.text.clone()),
            [one, other] => Some(format!("{} and {}", one.text, other.text)),
            [one, next, rest @ ..] => {
                Some(format!("{}, {} and {} more", one.text, next.text, rest.len()))
            }
        }
    }

    /// Other text that is known just as well as this.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), form: self.form, many: self.many }
    }

    pub fn append(&mut self, other: &Self) {
        self.text += &other.text;
        self.form = self.form.max(other.form);
        self.many |= other.many;
    }

    /// The path of `name` inside this folder.
    pub fn join(&self, name: &Self) -> Self {
        let mut path = self.with_text(format!("{}/", self.text.trim_end_matches(['/', '\\'])));
        path.append(name);
        path
    }

    pub fn is_known(&self) -> bool {
        self.form <= Form::Glob
    }

    /// The last part of a path.
    pub fn file_name(&self) -> &str {
        self.text.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default()
    }

    /// Whether there is no telling which program or subcommand this names.
    pub fn hides_its_name(&self) -> bool {
        match self.form {
            Form::Literal => false,
            Form::Glob => self.file_name().contains(['*', '?', '[', '(']),
            Form::Unknown | Form::Download => self.file_name().contains('$'),
        }
    }
}

/// What flows through a pipe, or lies in a file.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Stream {
    #[default]
    Empty,
    /// Text that the command spells out, perhaps with gaps.
    Text(Word),
    /// The content of a file that was there before the command.
    File(Word),
    Download,
    Secret(Secret),
    Unknown,
}

/// Output that has a secret in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    /// The part of the command that prints it.
    pub part: String,
    /// The file or the program that it was read from, unless it is from the environment.
    pub stored_in: Option<String>,
}

/// The gap that stands for a stored secret in a word.
pub const STORED_SECRET: &str = "$STORED_SECRET";

impl Stream {
    /// The output of `part`, which shows a secret variable or the whole environment.
    pub fn secret(part: &str) -> Self {
        Self::Secret(Secret { part: part.to_owned(), stored_in: None })
    }

    /// This, and then `next`.
    pub fn then(self, next: Self) -> Self {
        match (self, next) {
            (Self::Empty, only) | (only, Self::Empty) => only,
            (Self::Text(mut text), Self::Text(more)) => {
                text.append(&more);
                Self::Text(text)
            }
            (_, stored @ Self::Secret(Secret { stored_in: Some(_), .. })) => stored,
            (Self::Secret(secret), _) | (_, Self::Secret(secret)) => Self::Secret(secret),
            (first, second) if first.is_download() || second.is_download() => Self::Download,
            _ => Self::Unknown,
        }
    }

    pub fn is_download(&self) -> bool {
        matches!(self, Self::Download | Self::Text(Word { form: Form::Download, .. }))
    }

    /// The stream as a substitution would give it.
    pub fn to_word(&self) -> Word {
        match self {
            Self::Empty => Word::default(),
            Self::Text(text) => text.with_text(text.text.trim_end_matches('\n')),
            Self::Download => Word { form: Form::Download, ..Word::unknown("_") },
            Self::Secret(Secret { stored_in: Some(_), .. }) => Word::unknown(&STORED_SECRET[1..]),
            Self::Secret(_) => Word::unknown("SECRET"),
            Self::File(_) | Self::Unknown => Word::unknown("_"),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Text(word) | Self::File(word) => word.text.len(),
            Self::Secret(secret) => secret.part.len(),
            _ => 0,
        }
    }
}

/// A program with its arguments and surroundings.
#[derive(Debug, Clone, Copy)]
pub struct Invocation<'a> {
    /// The program, then its arguments.
    pub argv: &'a [Word],
    pub stdin: &'a Stream,
    /// The working folder.
    pub cwd: &'a Word,
    /// The command as it was written.
    pub source: &'a str,
}

impl<'a> Invocation<'a> {
    /// The program's name as the tables have it: `/opt/Git.exe` is `git`, `vercel@2` is `vercel`.
    pub fn program(&self) -> String {
        let name = self.argv.first().map_or("", Word::file_name).to_lowercase();
        let name = name.split('@').next().unwrap_or_default();
        let bare = [".exe", ".cmd", ".bat"].iter().find_map(|suffix| name.strip_suffix(suffix));
        bare.unwrap_or(name).to_owned()
    }

    pub fn arguments(&self) -> &'a [Word] {
        self.argv.get(1..).unwrap_or_default()
    }
}
