use super::Project;
use crate::{dice, fuzz_rounds};

const PACKAGE: &str = r#"{"scripts": {"clean": "rimraf dist lib", "wipe": "rm -rf src", "test": "jest",
    "ship": "npm run test && git push", "g": "git", "prestart": "sh tools/up.sh", "start": "node .",
    "loop": "npm run loop", "deploy": "echo no", "all": "run-s test 'sh*'"}}"#;

const MAKEFILE: &str = "\
BUILD_DIR ?= build
SRCS := $(wildcard src/*.c)
OBJS = $(SRCS:.c=.o)
APP = app
GIT = git # the tool
include more.mk
define upload
\t@echo up
\t$(GIT) $(1)
endef
all: $(APP)
$(APP): $(OBJS)
\t$(CC) $(CFLAGS) -o $@ $^
clean:
\t-$(RM) $(OBJS) *~
\trm -rf $(BUILD_DIR) \\
\t  $(APP)
release: all tag
tag:
\t$(call upload,push)
sub:
\t$(MAKE) -C sub
wipe-%:
\t$(Q)rm -rf $*
nuke: BUILD_DIR = src
nuke: clean
peek: ; echo $(shell git reset --hard)
ifeq ($(APP),other)
all: tag
endif
";

const JUSTFILE: &str = "\
out := 'dist'
alias s := ship
test *args:
    cargo test {{args}}
[confirm]
ship: test (git 'push')
git verb='status':
    @git {{ verb }}
clean:
    rm -rf {{out}}
reset:
    #!/usr/bin/env bash
    if true; then
      git reset --hard
    fi
";

const ORDINARY: &str = r#"#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
ROOT="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
work=$(mktemp -d)
tidy() { rm -rf "$work"; }
trap tidy EXIT
rm -rf "${OUT:-build}" "$ROOT/dist"
$CC -o a a.c
exec "$@"
"#;

#[test]
fn package_scripts_are_judged_by_what_they_run() {
    let project = Project::with(&[
        ("package.json", PACKAGE),
        ("tools/up.sh", "echo hi\nsudo ls\n"),
        ("packages/web/package.json", r#"{"scripts": {"test": "git push"}}"#),
    ]);
    project.expect(
        "normal npm run clean
        normal npm test -- --watch
        normal npm run loop
        normal npm run deploy
        normal npm start --ignore-scripts
        normal yarn add wipe
        delete-recursive npm run -s wipe
        delete-recursive cd tools && pnpm wipe
        delete-recursive bun run wipe
        delete-recursive npm run clean -- src
        delete-recursive yarn rimraf src
        git-push yarn ship
        git-push npm run all
        git-push npm run g -- push
        git-push npm t --prefix packages/web
        git-push pnpm --filter @acme/web test
        git-push yarn workspace web test
        privilege npm start
        publish-deploy npm run deploy:prod",
    );
    let part = project.verdict("npm start").unwrap().worst().part.clone();
    assert_eq!(part, r#"npm start → package.json "prestart": sh tools/up.sh → up.sh:2: sudo ls"#);
}

#[test]
fn make_and_just_are_judged_by_what_they_run() {
    let project = Project::with(&[
        ("Makefile", MAKEFILE),
        ("more.mk", "%.o: %.c\n\t$(CC) -c $<\n"),
        ("sub/Makefile", "first:\n\tnpm publish\n"),
        ("build/Makefile", "# CMAKE generated file: DO NOT EDIT!\nall:\n\trm -rf x\n"),
        ("justfile", JUSTFILE),
    ]);
    project.expect(
        "normal make -j 4
        normal make clean all
        normal make -n release sub
        normal make -C build
        git-push make release
        git-discard make -n peek
        publish-deploy make sub
        publish-deploy make -f sub/Makefile
        publish-deploy make -C missing deploy
        delete-recursive make wipe-src
        delete-recursive make nuke
        delete-recursive make clean BUILD_DIR=src
        delete-recursive BUILD_DIR=src make clean
        normal just
        normal just test ship
        normal just clean git
        normal just -n ship
        git-push just s
        git-push cd sub && just git push
        git-discard just clean reset
        delete-recursive just out=src clean
        database rake db:drop",
    );
    assert_eq!(
        project.verdict("make tag").unwrap().worst().part,
        "make tag → Makefile:20: git push"
    );
}

#[test]
fn scripts_are_judged_by_what_they_run() {
    let project = Project::with(&[
        ("tools/ci.sh", ORDINARY),
        ("tools/ship.sh", "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\n$VCS push\n"),
        ("tools/lib.sh", "VCS=git\n"),
        ("remove", "rm -rf \"$1\"\n"),
        ("again.sh", "./again.sh\n"),
        (".env", "TOKEN=a(b\nexport URL=\"x y\"\n"),
        ("gradlew", "#!/bin/sh\n# Gradle start up script\neval \"set -- $(a | b)\"\n"),
        ("configure", "#!/bin/sh\nrm -rf ~\n"),
    ]);
    project.expect(
        "normal tools/ci.sh cargo test
        normal sh remove target
        normal ./again.sh
        normal source .env
        normal ./gradlew build
        normal bash -n tools/ship.sh
        git-push tools/ci.sh git push
        git-push bash tools/ship.sh
        git-push source tools/ship.sh
        delete-recursive OUT=/ tools/ci.sh
        delete-recursive ./remove src
        delete-recursive ./configure
        publish-deploy ./deploy.sh",
    );
}

#[test]
fn no_way_of_saving_a_script_hides_a_line() {
    let (project, text) = (Project::with(&[]), "\u{feff}echo a\r\ngit push\r\n");
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16, b"# \xff\ngit push"] {
        project.write("a.sh", bytes);
        project.expect("git-push sh a.sh\ngit-push ./a.sh");
    }
    let unmarked_utf16 = &utf16[2..];
    for bytes in [b"#\ngit pu\0sh", unmarked_utf16] {
        project.write("a.sh", bytes);
        project.expect("unreadable sh a.sh\nunreadable . ./a.sh\nunreadable pwsh -File a.sh");
    }
    project.write("a.sh", "# padding\n".repeat(60_000) + "git push");
    project.write("program", b"\x7fELF\0\ngit push");
    assert!(
        std::process::Command::new("mkfifo").arg(project.path("pipe")).status().unwrap().success()
    );
    project.expect("unreadable sh a.sh\nnormal ./program\nnormal sh pipe\nnormal make -f pipe");
}

#[test]
fn damaged_recipes_never_panic() {
    let (project, mut below) = (Project::with(&[]), dice());
    // Each round damages three files.
    for _ in 0..fuzz_rounds() / 3 {
        for (name, text, command) in [
            ("Makefile", MAKEFILE, "make all clean sub release"),
            ("justfile", JUSTFILE, "just clean git a s"),
            (".midi-console.toml", "[danger]\ndangerous_paths = [\"a/*\", 'b'] # c\n", "rm a/b"),
        ] {
            let mut letters: Vec<_> = text.chars().chain("é$(){}`".chars()).collect();
            for _ in 0..=below(12) {
                let (from, to) = (below(letters.len()), below(letters.len()));
                let piece: Vec<_> = letters[from..].iter().take(1 + below(9)).copied().collect();
                letters.splice(to..to + below(2), piece);
            }
            let damaged: String = letters.into_iter().collect();
            project.write(name, &damaged);
            assert!(std::panic::catch_unwind(|| project.verdict(command)).is_ok(), "{damaged:?}");
        }
    }
}
