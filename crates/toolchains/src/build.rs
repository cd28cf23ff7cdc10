//! What a compile found, read from its output.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use protocol::text;
use regex_lite::Regex;
use serde::Serialize;
use support::mask;

use crate::run::{Finished, weight};

/// As JSON. With the log's tail, a whole [`Build`] stays under 12 KiB.
const ERROR_BYTES: usize = 5500;
const WARNING_BYTES: usize = 2500;

static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(\S.*?):(\d+):(?:(\d+):)? (?:fatal )?((?i)error|warning): (.*)").unwrap()
});
static LINKER: LazyLock<Regex> = LazyLock::new(|| {
    let place = r"^(?:\S*ld(?:\.exe)?: )?(.*?):(?:(\d+)|\(.*?\))(?::\(.*?\))?: ";
    Regex::new(&format!("{place}((?:undefined reference to|multiple definition of) .*)")).unwrap()
});
static CMAKE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^CMake Error at (.*):(\d+)(?: \(.*\))?:$").unwrap());

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Build {
    pub succeeded: bool,
    /// The first ones, since later ones mostly follow from them.
    pub errors: Vec<Diagnostic>,
    /// Only those in the project's own files.
    pub warnings: Vec<Diagnostic>,
    /// How many more errors and warnings there were.
    #[serde(skip_serializing_if = "is_zero")]
    pub left_out: usize,
    pub sizes: Option<Sizes>,
    /// The end of the toolchain's output.
    pub log: String,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// Relative to the project, with `/`, unless it lies outside.
    pub file: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub message: String,
}

/// In bytes, as far as the toolchain says.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Sizes {
    pub flash_used: Option<u64>,
    pub flash_max: Option<u64>,
    pub ram_used: Option<u64>,
    pub ram_max: Option<u64>,
}

/// Turns lines of output into a [`Build`].
pub struct Reader {
    /// Where the project's files, or copies of them, are.
    roots: Vec<PathBuf>,
    size_patterns: Vec<Regex>,
    /// CMake gives the place on one line, and the message on the next.
    cmake_place: Option<(String, Option<u32>)>,
    build: Build,
}

impl Reader {
    /// The groups of `size_patterns` are named after the fields of [`Sizes`].
    pub fn new(roots: Vec<PathBuf>, size_patterns: &[&str]) -> Self {
        let compile = |pattern: &&str| Regex::new(pattern).expect("a test uses every pattern");
        let size_patterns = size_patterns.iter().map(compile).collect();
        Self { roots, size_patterns, cmake_place: None, build: Build::default() }
    }

    pub fn read(&mut self, line: &str) {
        let number = |group: Option<regex_lite::Match>| group?.as_str().parse().ok();
        if let Some((file, number)) = self.cmake_place.take() {
            self.add(true, &file, (number, None), line.trim());
        } else if let Some(found) = COMPILER.captures(line) {
            let place = (number(found.get(2)), number(found.get(3)));
            self.add(found[4].eq_ignore_ascii_case("error"), &found[1], place, &found[5]);
        } else if let Some(found) = LINKER.captures(line) {
            self.add(true, &found[1], (number(found.get(2)), None), &found[3]);
        } else if let Some(found) = CMAKE.captures(line) {
            self.cmake_place = Some((found[1].to_owned(), number(found.get(2))));
        } else {
            self.read_sizes(line);
        }
    }

    pub fn finish(self, run: Finished) -> Build {
        Build { succeeded: run.succeeded, log: run.tail, ..self.build }
    }

    fn read_sizes(&mut self, line: &str) {
        let Some(found) = self.size_patterns.iter().find_map(|pattern| pattern.captures(line))
        else {
            return;
        };
        let bytes = |name| {
            let digits = found.name(name)?.as_str();
            match digits.strip_prefix("0x") {
                Some(hex) => u64::from_str_radix(hex, 16).ok(),
                None => digits.parse().ok(),
            }
        };
        let sizes = self.build.sizes.get_or_insert_default();
        sizes.flash_used = bytes("flash_used").or(sizes.flash_used);
        sizes.flash_max = bytes("flash_max").or(sizes.flash_max);
        sizes.ram_used = bytes("ram_used").or(sizes.ram_used);
        sizes.ram_max = bytes("ram_max").or(sizes.ram_max);
    }

    fn add(&mut self, is_error: bool, file: &str, at: (Option<u32>, Option<u32>), message: &str) {
        let path = Path::new(file);
        let inside = self.roots.iter().find_map(|root| path.strip_prefix(root).ok());
        let file = match inside.or(path.is_relative().then_some(path)) {
            Some(path) => Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/"),
            None if is_error => file.to_owned(),
            None => return,
        };
        let (file, message) = (text::line(&file, 200), text::line(&mask::secrets(message), 400));
        let diagnostic = Diagnostic { file, line: at.0, column: at.1, message };
        let (list, room) = match is_error {
            true => (&mut self.build.errors, ERROR_BYTES),
            false => (&mut self.build.warnings, WARNING_BYTES),
        };
        // A header's mistake is reported once for each file that includes it.
        if list.contains(&diagnostic) {
            return;
        }
        if weight(list) + weight(&diagnostic) < room {
            list.push(diagnostic);
        } else {
            self.build.left_out += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(output: &str) -> Build {
        let mut reader = Reader::new(vec!["/p q".into()], &[]);
        output.lines().for_each(|line| reader.read(line));
        reader.finish(Finished { succeeded: false, tail: String::new() })
    }

    #[test]
    fn compilers_linkers_and_cmake_give_a_file_and_a_line() {
        let build = read(
            "In file included from /p q/a.ino:1:0:
/p q/src/a.h:3:10: fatal error: b.h: No such file or directory
/p q/src/a.h:3:10: fatal error: b.h: No such file or directory
/p q/src/a.h:2:1: note: declared here
     puts(\"x.c:1:1: error: quoted source\");
src/start.S:7: Error: unknown opcode `mvo'
/opt/bin/ld: /p q/main.c:9:(.text.app_main+0x4): undefined reference to `f'
<artificial>:(.text.startup+0x86): undefined reference to `loop'
CMake Error at main/CMakeLists.txt:2 (idf_component_register):
  Cannot find source file:
collect2: error: ld returned 1 exit status",
        );
        let errors = build
            .errors
            .iter()
            .map(|error| (&*error.file, error.line, error.column, &*error.message));
        assert_eq!(
            Vec::from_iter(errors),
            [
                ("src/a.h", Some(3), Some(10), "b.h: No such file or directory"),
                ("src/start.S", Some(7), None, "unknown opcode `mvo'"),
                ("main.c", Some(9), None, "undefined reference to `f'"),
                ("<artificial>", None, None, "undefined reference to `loop'"),
                ("main/CMakeLists.txt", Some(2), None, "Cannot find source file:"),
            ]
        );
    }

    #[test]
    fn outside_the_project_errors_count_and_warnings_do_not() {
        let core = if cfg!(windows) { r"C:\core\x.c" } else { "/core/x.c" };
        let build = read(&format!("{core}:1:2: warning: a\n{core}:3:4: error: b\x1b[2J"));
        assert_eq!(build.warnings, []);
        assert_eq!((&*build.errors[0].file, &*build.errors[0].message), (core, r"b\u{1b}[2J"));
    }

    #[test]
    fn a_message_loses_its_secret_and_keeps_its_place() {
        let build = read("secrets.h:1:9: error: 'ghp_a1B2c3D4e5F6g7H8i9J0' does not name a type");
        let error = &build.errors[0];
        assert_eq!((&*error.file, error.line), ("secrets.h", Some(1)));
        assert_eq!(error.message, "'ghp_***' does not name a type");
    }
}
