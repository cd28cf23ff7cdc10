//! Inline code and SQL: files of statements, limits, and input that is meant to break the readers.

use midi_console_danger::{Action, Kind, Place, Verdict, judge};

use crate::{dice, fuzz_rounds};

const READERS: [&str; 7] =
    ["python -c", "node -e", "ruby -e", "perl -e", "php -r", "awk", "psql -c"];

fn verdict(reader: &str, code: &str) -> Option<Verdict> {
    let command = format!("{reader} '{}'", code.replace('\'', r"'\''"));
    crate::verdict(Action::Shell(&command))
}

#[test]
fn a_verdict_names_the_call_to_blame() {
    let code = "import shutil\nprint(1)\nshutil.rmtree('src')\nprint(2)";
    assert_eq!(verdict("python -c", code).unwrap().worst().part, "shutil.rmtree('src')");
    assert_eq!(verdict("python -c", "a = 1; os.system(b)").unwrap().worst().part, "os.system(b)");
}

#[test]
fn files_of_statements_are_read() {
    let project = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("drop.sql", "\u{feff}-- old\r\nDROP TABLE a;\r\n"),
        ("look.sql", "SELECT 'DROP TABLE a';"),
        ("outer.sql", "\\i drop.sql"),
        ("loop.sql", "\\i loop.sql"),
    ] {
        std::fs::write(project.path().join(name), text).unwrap();
    }
    let place = Place::new(project.path(), None);
    let kind = |command| judge(Action::Shell(command), &place).map(|verdict| verdict.worst().kind);
    for command in
        ["psql -f drop.sql", "mysql a < drop.sql", "cat drop.sql | sqlite3 a", "psql -f outer.sql"]
    {
        assert_eq!(kind(command), Some(Kind::Database), "{command}");
    }
    assert_eq!(kind("psql -f look.sql -f missing.sql"), None);
    assert_eq!(kind("psql -f loop.sql"), Some(Kind::Unreadable));
}

#[test]
fn code_past_a_limit_is_dangerous() {
    for (reader, code) in [
        ("python -c", "(".repeat(50_000)),
        ("python -c", "f(".repeat(50_000)),
        ("python -c", "f\"{".repeat(50_000)),
        ("python -c", format!("a = 'b'\n{}", "a = a + a\n".repeat(60))),
        ("python -c", format!("a = ['b']\n{}", "a = [a, a]\n".repeat(60))),
        ("python -c", "a = \"exec(a)\"; exec(a);".repeat(30_000)),
        ("ruby -e", "a ".repeat(50_000)),
        ("psql -c", "update ".repeat(50_000)),
    ] {
        assert!(verdict(reader, &code).is_some(), "{code:.40}");
    }
}

#[test]
fn a_long_script_is_followed_to_its_end() {
    let code = "a = b.c(1, 'd')\n".repeat(3000) + "shutil.rmtree('src')";
    assert_eq!(verdict("python -c", &code).unwrap().worst().kind, Kind::DeleteInterpreter);
    let sql = "INSERT INTO a VALUES (1, 'b');\n".repeat(3000) + "DROP TABLE a";
    assert_eq!(verdict("psql -c", &sql).unwrap().worst().kind, Kind::Database);
}

#[test]
fn mutated_code_never_panics() {
    let cases =
        concat!(include_str!("../cases/inline.txt"), include_str!("../cases/databases.txt"));
    let text: Vec<char> = cases.replace('␤', "\n").chars().collect();
    let marks: Vec<char> = "'\"`\\/{}()[]$#%<>|.,:=\n*é名".chars().collect();
    let mut below = dice();
    for _ in 0..fuzz_rounds() {
        let mut code = String::new();
        for _ in 0..=below(6) {
            code.extend(text[below(text.len())..].iter().take(below(50)));
            code.extend((0..below(3)).map(|_| marks[below(marks.len())]));
        }
        let reader = READERS[below(READERS.len())];
        assert!(std::panic::catch_unwind(|| verdict(reader, &code)).is_ok(), "{reader} {code:?}");
    }
}
