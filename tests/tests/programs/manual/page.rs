//! The READMEs and the pages of `docs/`.

use std::fs;
use std::path::{Path, PathBuf};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

/// A fenced block. Its `kind` is what follows the opening fence, such as `json policy`.
pub struct Block<'a> {
    pub kind: &'a str,
    pub text: &'a str,
}

impl Page {
    pub fn at(path: impl AsRef<Path>) -> Self {
        let path = repository().join(path);
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    pub fn all() -> Vec<Self> {
        let parts = fs::read_dir(repository().join("docs")).unwrap();
        let folders = parts.map(|part| part.unwrap().path()).chain([repository().to_owned()]);
        let files = folders.flat_map(|folder| fs::read_dir(folder).unwrap());
        let paths = files.map(|file| file.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(Self::at).collect()
    }

    /// Its path in the repository, such as `docs/everyday/screen.md`.
    pub fn name(&self) -> String {
        self.path.strip_prefix(repository()).unwrap().to_str().unwrap().replace('\\', "/")
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.text.split("```").skip(1).step_by(2).map(|block| {
            let (kind, text) = block.split_once('\n').unwrap();
            Block { kind, text }
        })
    }

    fn prose(&self) -> impl Iterator<Item = &str> {
        self.text.split("```").step_by(2)
    }

    /// What stands between single backticks.
    pub fn code(&self) -> impl Iterator<Item = &str> {
        self.prose().flat_map(|prose| prose.split('`').skip(1).step_by(2))
    }

    pub fn links(&self) -> impl Iterator<Item = &str> {
        let rests = self.prose().flat_map(|prose| prose.split("](").skip(1));
        rests.filter_map(|rest| rest.split(')').next())
    }

    /// As GitHub makes them from headings.
    pub fn has_anchor(&self, anchor: &str) -> bool {
        let headings = self.prose().flat_map(str::lines).filter(|line| line.starts_with('#'));
        headings.map(|line| line.trim_start_matches(['#', ' ']).to_lowercase()).any(|title| {
            let kept = title.chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
            String::from_iter(kept).replace(' ', "-") == anchor
        })
    }
}
