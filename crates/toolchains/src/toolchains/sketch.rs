//! An Arduino sketch, as both of Arduino's builders see it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use profiles::Board;
use support::text_file;
use walkdir::{DirEntry, WalkDir};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use super::{Clues, Job};
use crate::shown;

pub const MARK: &str = "an .ino sketch";
pub const SIZE_PATTERNS: &[&str] = &[
    r"^Sketch uses (?<flash_used>\d+) bytes.* Maximum is (?<flash_max>\d+)",
    r"^Global variables use (?<ram_used>\d+) bytes(?:.* Maximum is (?<ram_max>\d+))?",
];

const SOURCES: [&str; 12] =
    ["ino", "pde", "c", "cc", "cpp", "cxx", "S", "h", "hh", "hpp", "tpp", "ipp"];
const MAX_ENTRIES: usize = 20_000;
const MAX_MIB: u64 = 64;

#[derive(Debug)]
pub struct Sketch {
    /// Its main file's name, without `.ino`.
    pub name: String,
    /// The default profile in sketch.yaml.
    pub profile: Option<String>,
    /// Whether its folder is clear of the home and of Arduino's libraries and cores. If not,
    /// whoever edits the project can also change what a build runs.
    pub is_apart: bool,
}

pub fn recognises(folder: &Path) -> bool {
    !names_in(folder).is_empty()
}

fn names_in(folder: &Path) -> Vec<String> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let name = |file: fs::DirEntry| Some(file.file_name().to_str()?.strip_suffix(".ino")?.into());
    files.filter_map(name).filter(|name: &String| !name.starts_with('.')).collect()
}

impl Sketch {
    /// The sketch, its board with any options that sketch.yaml gives, and the port named there.
    pub fn open(clues: &Clues) -> Result<(Self, Board, Option<String>)> {
        let names = names_in(clues.folder);
        let is_main = |name: &&String| names.len() == 1 || clues.folder.ends_with(name);
        let Some(name) = names.iter().find(is_main).cloned() else {
            bail!("{} has several .ino files; name the main one after it", shown(clues.folder));
        };
        check_name(Path::new(&name))?;

        let source = clues.read("sketch.yaml")?.or(clues.read("sketch.yml")?).unwrap_or_default();
        let settings = parse_yaml(&source).context("cannot read sketch.yaml; correct it")?;
        let profile = settings["default_profile"].as_str();
        let of_profile = |key: &str| settings["profiles"][profile?][key].as_str();
        // A profile brings its own platform, so only a plain default gives way to --board.
        let is_wanted = |fqbn: &&str| clues.board.as_ref().is_none_or(|board| board.has_fqbn(fqbn));
        let fqbn = of_profile("fqbn").or(settings["default_fqbn"].as_str().filter(is_wanted));
        let port = of_profile("port").or(settings["default_port"].as_str());

        let mut board = clues.board("sketch.yaml", fqbn, Board::has_fqbn)?;
        if let Some(fqbn) = fqbn.filter(|fqbn| fqbn.split(':').count() > 3) {
            ensure!(Board::is_fqbn(fqbn), "write the options in sketch.yaml's FQBN as a=b,c=d");
            board.fqbn = fqbn.to_owned();
        }
        let sketch = Self { name, profile: profile.map(Into::into), is_apart: is_apart(clues) };
        Ok((sketch, board, port.map(Into::into)))
    }

    /// Where [`copy`](Self::copy) puts it.
    pub fn copy_folder(&self, job: &Job) -> PathBuf {
        job.build.join("source").join(&self.name)
    }

    /// Where the compiler may say that a file of the sketch is.
    pub fn copies(&self, job: &Job) -> Vec<PathBuf> {
        vec![self.copy_folder(job), output(job).join("sketch")]
    }

    /// Copies the source files, and nothing else, to where the project cannot change them.
    pub fn copy(&self, job: &Job) -> Result<PathBuf> {
        let copy = self.copy_folder(job);
        remove(&copy)?;
        for file in sources(job)? {
            let (from, to) = (job.folder.join(&file), copy.join(&file));
            fs::create_dir_all(to.parent().unwrap_or(&copy))
                .and_then(|()| fs::write(&to, source_bytes(&from)?))
                .with_context(|| format!("cannot copy {} to {}", shown(&from), shown(&copy)))?;
        }
        Ok(copy)
    }
}

fn is_apart(clues: &Clues) -> bool {
    let user = std::env::home_dir().unwrap_or_default();
    let user = dunce::canonicalize(&user).unwrap_or(user);
    let home = dunce::canonicalize(clues.home.path()).unwrap_or_else(|_| clues.home.path().into());
    let overlaps =
        |other: PathBuf| other.starts_with(clues.folder) || clues.folder.starts_with(other);
    let sketchbooks = [user.join("Arduino"), user.join("Documents/Arduino")];
    let mut shared =
        sketchbooks.iter().flat_map(|book| [book.join("libraries"), book.join("hardware")]);
    !home.starts_with(clues.folder) && !shared.any(overlaps)
}

/// A compiler reads neither UTF-16 nor the byte-order mark that ends up inside a merged sketch.
fn source_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    Ok(text_file::to_utf8(&fs::read(path)?).into_owned())
}

/// The builder's own folder.
pub fn output(job: &Job) -> PathBuf {
    job.build.join("output")
}

pub fn remove(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).with_context(|| format!("cannot remove {}", shown(folder)))?;
    }
    Ok(())
}

/// The sketch's source files, relative to it, with their names checked.
pub fn sources(job: &Job) -> Result<Vec<PathBuf>> {
    // The home, and so earlier copies, may be inside the project.
    let builds = job.build.parent().unwrap_or(&job.build);
    let is_wanted = |entry: &DirEntry| {
        !entry.file_name().to_string_lossy().starts_with('.') && entry.path() != builds
    };
    let walk = WalkDir::new(job.folder).min_depth(1).follow_links(true).into_iter();
    let (mut files, mut bytes) = (Vec::new(), 0);
    // A dangling link, such as an editor's lock, is no source.
    for (count, entry) in walk.filter_entry(is_wanted).flatten().enumerate() {
        let is_source =
            SOURCES.iter().any(|ending| entry.path().extension() == Some(ending.as_ref()));
        if is_source && entry.file_type().is_file() {
            let file = entry.path().strip_prefix(job.folder)?;
            check_name(file)?;
            bytes += entry.metadata()?.len();
            files.push(file.to_owned());
        }
        ensure!(
            count < MAX_ENTRIES && bytes <= MAX_MIB << 20,
            "{} has over {MAX_ENTRIES} files or {MAX_MIB} MiB of source; give the sketch a folder \
             of its own",
            shown(job.folder)
        );
    }
    Ok(files)
}

/// The builders paste paths into a recipe, and only then split that into arguments. So a quote
/// in a name would add options to the compiler's, and some of those run programs.
pub fn check_name(path: &Path) -> Result<()> {
    let is_plain = |letter: char| {
        !letter.is_ascii() || letter.is_alphanumeric() || " _-+.,()@~=#".contains(letter)
    };
    let mut names = path.components().filter_map(|part| match part {
        std::path::Component::Normal(name) => Some(name.to_str()),
        _ => None,
    });
    ensure!(
        names.all(|name| name.is_some_and(|name| name.chars().all(is_plain))),
        "Arduino's builder would misread the name {}; use letters, digits, spaces and _-+. in it",
        shown(path)
    );
    Ok(())
}

fn parse_yaml(source: &str) -> Result<Yaml> {
    // Aliases multiply a small file into gigabytes, and deep nesting overflows the stack.
    let (mut parser, mut depth) = (Parser::new_from_str(source), 0);
    loop {
        match parser.next_token()?.0 {
            Event::StreamEnd => break,
            Event::Alias(_) => bail!("it has an alias (*); write the value out"),
            Event::MappingStart(..) | Event::SequenceStart(..) => depth += 1,
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
        ensure!(depth <= 16, "it is nested too deeply");
    }
    Ok(YamlLoader::load_from_str(source)?.into_iter().next().unwrap_or(Yaml::Null))
}
