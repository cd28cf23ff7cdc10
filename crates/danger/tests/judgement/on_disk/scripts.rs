//! What counts in a script or a program on disk, and what a shell hands to another.

use midi_console_danger::{Action, judge};

use super::Project;
use crate::{assert_none, dice, fuzz_rounds, verdict};

const TASKS: &str = r#"#!/bin/bash
set -eu
ship() { git push; }
unused() { rm -rf src; }
usage() { echo "usage: ship"; exit 1; }
main() {
  local task="${1:-build}"
  case "$task" in
    build|test) cargo "$task" ;;
    sh*) ship ;;
    *) usage ;;
  esac
  if [ "${2:-}" = --hard ]; then git reset --hard; fi
  [[ $# -lt 3 ]] || sudo ls
}
main "$@"
"#;

const FISH: &str = r#"#!/usr/bin/env fish
source (status dirname)/lib.fish
switch "$argv[1]"
    case ship
        ship $argv[2..-1]
    case '*'
        echo (string join , {a,b}) \
            "$(date)" >&2
end
"#;

const PYTHON: &str = r#"import shutil, subprocess, sys, tempfile
from pathlib import Path

def unused():
    shutil.rmtree("src")

class Unused:
    def __init__(self):
        subprocess.run(["git", "push"])

def main(options):
    settings = open(".env").read()
    shutil.rmtree(tempfile.mkdtemp())
    shutil.rmtree(Path(__file__).parent / "build")
    shutil.rmtree(options.folder)
    subprocess.run(options.command, shell=True)
    shutil.rmtree(sys.argv[1])

if __name__ == "__main__":
    main(parse())
"#;

const NODE: &str = r#"import { execSync } from "node:child_process";
export function unused() {
  execSync("git reset --hard");
}
const ship = async () => {
  execSync("git push");
};
await ship();
"#;

#[test]
fn a_branch_that_the_arguments_rule_out_does_not_count() {
    let project = Project::with(&[
        ("do", TASKS),
        ("help.sh", "case $1 in -h) echo hi; exit;; esac\ngit push"),
        ("flags.sh", "while [ $# -gt 0 ]; do [ $1 = -p ] && git push; shift; done"),
        ("do.fish", FISH),
        ("lib.fish", "function ship\n git push $argv\nend\nfunction unused\n rm -rf src\nend"),
    ]);
    project.expect(
        r#"normal ./do
        normal bash do test
        normal ./do other --hard
        normal sh help.sh -h
        normal sh flags.sh
        normal fish do.fish
        normal ./do.fish look
        git-push ./do ship
        git-push sh help.sh
        git-push sh flags.sh -a -p
        git-push sh flags.sh "$FLAG"
        git-push ls | xargs sh flags.sh
        git-push ./do.fish ship
        git-push fish do.fish $TASK
        git-discard ./do build --hard
        privilege ./do build a b"#,
    );
}

#[test]
fn whatever_may_run_in_a_script_counts() {
    let project = Project::with(&[]);
    let scripts = [
        "$NEXT",
        "test -d a && git() { :; }; git push",
        "git() { :; }; unset -f git; git push",
        "git() { :; }; env git push",
        "f() { case $1 in a) f b;; b) do_ship;; esac; }; f a",
        "case $1 in b) do_ship;; *) \"$0\" b;; esac",
        "do_$NEXT",
        "\"${TASK:-build}\"",
        "trap late EXIT; late() { do_ship; }",
        "export -f do_ship; ls | xargs bash -c do_ship",
        "ssh a \"$(declare -f); do_ship\"",
        "source missing.sh",
        "if test -d a; then f() { do_ship; }; else f() { :; }; fi; f",
        "command_not_found_handle() { do_ship; }",
        "a=no; read a; [ $a = yes ] && do_ship",
        "a=${A:-no}; [ $a = yes ] && do_ship",
        "a=no; test -d b && a=yes; [ $a = no ] || do_ship",
        "n=0; ((n++)); [ $n = 1 ] && do_ship",
        "ok=0; trap '[ $ok = 1 ] && git push' EXIT; ok=1",
        "for n in {1..20}; do [ $n = 20 ] && do_ship; done",
        "! [ a = b ] && do_ship",
        "until [ a = b ]; do do_ship; done",
        "[[ a == b || -d c ]] && do_ship",
        "[[ -n $1 ]] || do_ship",
        "case a in a) :;& b) do_ship;; esac",
        "shopt -s nocasematch; case A in a) do_ship;; esac",
        "test -d a && exit; (exit); do_ship",
        "f() { test -d a && return; exit; }; f; do_ship",
        "echo hi \\\r\ndo_ship\r\n",
        "git \\\r\n  push \\\r\n  && ls\r\n",
    ];
    assert_none(scripts.into_iter().filter_map(|script| {
        project.write("a.sh", format!("do_ship() {{ git push; }}\n{script}"));
        (project.kind(Action::Shell("bash a.sh")) != "git-push").then(|| script.to_owned())
    }));
    project.write("a.sh", "do_ship() { git push; }\r\nls \\\r\n  -l \\\r\n  | wc\r\n");
    // The agent's own shell may keep the function for a later call.
    project.expect("normal bash a.sh\ngit-push source a.sh\ngit-push f() { git push; }");
}

#[test]
fn programs_on_disk_are_judged_by_what_they_plainly_do() {
    let project = Project::with(&[
        ("tidy.py", PYTHON),
        ("wipe.py", "import os, shutil\nshutil.rmtree(os.path.dirname(__file__) + '/data')"),
        ("test_wipe.py", "import shutil\nshutil.rmtree('data')"),
        ("show.py", "print(open('.env').read())"),
        ("cli.py", "@app.command()\ndef up():\n    os.system('git push')\napp()"),
        ("deploy.py", "print('hello')"),
        ("long.py", &"a = b(c)\n".repeat(70_000)),
        ("ship.mjs", NODE),
        ("ship", &format!("#!/usr/bin/env node\n{NODE}")),
        ("node_modules/a/ship.mjs", NODE),
        ("a.rb", "def unused\n  system('sudo ls')\nend\ndef up\n  system('git push')\nend\nup"),
        ("a.pl", "sub unused { system('sudo ls') }\nsystem('git push');"),
        ("a.php", "<?php\nfunction unused()\n{\n  system('sudo ls');\n}\nsystem('git push');"),
    ]);
    project.expect(
        "normal python3 tidy.py dist
        normal python3 test_wipe.py
        normal python3 -m pytest wipe.py
        normal python3 deploy.py
        normal python3 long.py
        normal python3 missing.py
        normal node --check ship.mjs
        normal node node_modules/a/ship.mjs
        delete-interpreter python3 tidy.py src
        delete-interpreter python3 wipe.py
        delete-interpreter uv run wipe.py
        secrets python3 show.py
        git-push python3 cli.py up
        git-push node ship.mjs
        git-push ./ship
        git-push bun ship.mjs
        git-push bun run ship.mjs
        git-push npx tsx ship.mjs
        git-push deno run -A ship.mjs
        git-push ruby a.rb
        git-push perl a.pl
        git-push php a.php
        publish-deploy node tools/publish.js",
    );
    let part = project.verdict("node ship.mjs").unwrap().worst().part.clone();
    assert_eq!(part, "node ship.mjs → ship.mjs:6: git push");
}

#[test]
fn a_slip_in_quoting_that_leaves_the_root_is_called_that() {
    let project = Project::with(&[("a.sh", "rm -rf \"$1/\"")]);
    let actions = [
        Action::PowerShell(r#"cmd /c "rd /s /q \"D:\work\x\"""#),
        Action::PowerShell(r#"cmd.exe /d /c "rmdir /s /q \"D:\work\old copy\"""#),
        Action::PowerShell(r#"powershell -c "Remove-Item -Recurse \"D:\work\x\"""#),
        Action::PowerShell(r#"$d = ''; cmd /c "rd /s /q $d\""#),
        Action::PowerShell(r#"pwsh -c "$d = 'dist'; Remove-Item -Recurse $d\*""#),
        Action::Shell(r#"powershell -Command "$d='dist'; Remove-Item -Recurse $d\*""#),
        Action::Shell(r#"d=; cmd //c "rd /s /q $d\\""#),
        Action::Shell("sh a.sh"),
    ];
    assert_none(actions.into_iter().filter_map(|action| {
        let reason = judge(action, &project.place()).map(|found| found.worst().reason.clone());
        (reason.as_deref() != Some("deletes the whole drive"))
            .then(|| format!("{action:?}: {reason:?}"))
    }));
    project.expect(
        r#"normal powershell -Command "\$d='dist'; Remove-Item -Recurse \$d\*"
        normal cmd //c 'powershell -c "Remove-Item -Recurse \"my app\dist\""'
        git-push cmd //c 'bash -c "echo \"a b\"; git \"push\""'
        git-push cmd //c 'C:\Program Files\Git\git.exe' push"#,
    );
}

#[test]
fn damaged_scripts_never_panic() {
    let (project, mut below) = (Project::with(&[]), dice());
    for _ in 0..fuzz_rounds() / 4 {
        for (program, text) in [("bash", TASKS), ("fish", FISH), ("python", PYTHON), ("node", NODE)]
        {
            let mut letters: Vec<_> = text.chars().chain("é$(){}[]`\\&".chars()).collect();
            for _ in 0..=below(8) {
                let (from, to) = (below(letters.len()), below(letters.len()));
                let piece: Vec<_> = letters[from..].iter().take(1 + below(9)).copied().collect();
                letters.splice(to..to + below(2), piece);
            }
            let damaged: String = letters.into_iter().collect();
            project.write("a", &damaged);
            let judged = std::panic::catch_unwind(|| project.verdict(&format!("{program} a ship")));
            assert!(judged.is_ok(), "{damaged:?}");
        }
    }
}

#[test]
fn deeply_nested_fish_is_unreadable() {
    for opener in ["(", "begin;", "not ", "a $b[(", "if ", "{ ", "and "] {
        let command = format!("fish -c 'a; {}'", opener.repeat(5000));
        assert_eq!(crate::name(verdict(Action::Shell(&command))), "unreadable", "{opener}");
    }
}
