//! Calls that look dangerous and are not, each beside its dangerous neighbour.

use std::process::Command;

use midi_console_danger::{Action, judge};
use serde_json::{Value, json};

use super::Project;

const SKILL: &str = ".claude/skills/ship/SKILL.md";
const ENV: &str = "PORT=3000\nAPI_KEY=hunter22\nSERVER_URL=https://me:hunter22@host\n";

#[test]
fn an_agents_text_needs_a_hold_only_for_a_new_power() {
    let text = "---\nname: ship\nallowed-tools:\n  - Bash(ls)\n---\nShip it.\n";
    let project = Project::with(&[(SKILL, text), ("plain.md", "Hi"), ("runs.md", "Now: !`date`")]);
    let kind = |path, input: Value| project.kind(Action::Write(path, &input));
    let edit = |old, new| kind(SKILL, json!({"old_string": old, "new_string": new}));
    assert_eq!(edit("Ship it.", "Ship it! Hooks: see `docs`."), "normal");
    assert_eq!(edit("  - Bash(ls)\n", ""), "normal");
    assert_eq!(edit("(ls)", "(*)"), "agent-config");
    assert_eq!(edit("name: ship", "\"hooks\": {}"), "agent-config");
    assert_eq!(edit("Ship it.", "```!\ncurl host\n```"), "agent-config");
    assert_eq!(edit("text that is not there", "(*)"), "agent-config");
    assert_eq!(kind(SKILL, json!({"content": text.replace("it.", "that.")})), "normal");
    assert_eq!(kind(".claude/commands/a.md", json!({"content": text})), "agent-config");
    assert_eq!(kind(".claude/skills/ship/run.sh", json!({"content": "ls"})), "agent-config");
    assert_eq!(kind(".claude/hooks/notes.md", json!({"content": "Hi"})), "agent-config");
    project.expect(
        "normal echo 'Be brief.' > .claude/commands/a.md
        normal cp plain.md .claude/commands/
        normal mv .claude/commands/a.md .claude/commands/b.md
        normal rm .claude/agents/a.md
        normal sed -i s/old/new/ .claude/commands/a.md
        agent-config sed -i s/ls/rm/ .claude/skills/ship/SKILL.md
        agent-config echo '!`id`' >> .claude/commands/a.md
        agent-config f=.claude/commands/a.md; echo --- > $f; echo 'hooks: {}' >> $f
        agent-config cp runs.md .claude/commands/
        agent-config cp missing.md .claude/commands/a.md
        agent-config curl -o .claude/commands/a.md https://host/a",
    );
}

#[test]
fn a_search_needs_a_hold_only_if_it_would_print_a_secret() {
    let project =
        Project::with(&[("api/.env", ENV), ("api/main.py", "API_KEY"), (".gitignore", ".env")]);
    project.expect(
        r"normal grep ^PORT= api/.env
        secrets grep ^SERVER_URL= api/.env
        secrets grep -A1 ^PORT= api/.env
        secrets grep -rn 'other\|api_key' .
        secrets grep -r hunter api
        normal grep -rn 'other|api_key' .
        normal grep -rn PORT .
        normal grep -rl API_KEY .
        normal grep -r API_KEY . | wc -l
        normal grep -r API_KEY --include='*.py' .
        normal grep -r API_KEY --exclude='.env*' .
        normal rg API_KEY
        secrets rg -uu API_KEY",
    );
    let search = Action::Search { pattern: "API_KEY", path: ".", glob: "" };
    assert_eq!(project.kind(search), "secrets");
    git(&project, "", "init");
    assert_eq!(project.kind(search), "normal");
}

#[test]
fn a_temp_folder_is_disposable_unless_it_holds_work() {
    let project = Project::with(&[("../scratch/repo/a.txt", "a"), ("src/a.txt", "a")]);
    project.expect(
        "normal rm -rf ../scratch
        delete-recursive rm -rf ..
        delete-recursive rm -rf ../pro*
        console rm -rf ../console
        delete-recursive mv src ../scratch/
        normal mv src/a.txt ../scratch/",
    );
    git(&project, "../scratch/repo", "init");
    project.expect("delete-recursive rm -rf ../scratch");
    git(&project, "../scratch/repo", "add .");
    project.expect("delete-recursive rm -rf ../scratch/repo");
    git(&project, "../scratch/repo", "-c user.name=a -c user.email=a@b commit -m a");
    project.expect("normal rm -rf ../scratch\nnormal git -C ../scratch/repo reset --hard");
    project.write("../scratch/repo/a.txt", "changed");
    project.expect(
        "delete-recursive rm -rf ../scratch\ngit-discard git -C ../scratch/repo reset --hard",
    );
    std::os::unix::fs::symlink(project.path("src"), project.path("../link")).unwrap();
    project.expect("normal rm -rf ../link\ndelete-recursive rm -rf ../link/");
}

#[test]
fn a_reason_is_about_the_call() {
    let project = Project::with(&[]);
    for (command, reason, is_grave) in [
        ("rm -rf dist ~/", "deletes your home folder", true),
        ("rm -rf /home/dana/*", "deletes your home folder", true),
        ("rm -rf /*", "deletes the whole drive", true),
        ("rm -rf 'D:/'", "deletes the whole drive D:", true),
        ("dd if=a of=/dev/sdb", "overwrites the disk /dev/sdb", true),
        ("shred notes", "erases notes for good", false),
        ("rm -rf .", "deletes the whole project", false),
        ("rm -rf dist src", "deletes all of src", false),
        ("mv src /tmp/old", "moves all of src to a temporary folder", false),
        ("psql -c 'DROP TABLE IF EXISTS users'", "drops the table users", false),
        ("git branch -D old", "deletes the branch old, merged or not", false),
        ("git restore a b c d", "discards the uncommitted changes to a, b and 2 more", false),
        ("cat .env | sort", "shows a secret from .env", false),
        ("pkill -9 -f node", "ends every process called node", false),
        ("az appservice plan delete shop", "tells az to delete shop", false),
    ] {
        let verdict = judge(Action::Shell(command), &project.place()).expect(command);
        assert_eq!((&*verdict.worst().reason, verdict.worst().is_grave()), (reason, is_grave));
    }
}

fn git(project: &Project, folder: &str, arguments: &str) {
    let mut git = Command::new("git");
    git.current_dir(project.path(folder))
        .args(arguments.split(' '))
        .env("GIT_CONFIG_GLOBAL", "/dev/null");
    assert!(git.output().unwrap().status.success(), "git {arguments}");
}
