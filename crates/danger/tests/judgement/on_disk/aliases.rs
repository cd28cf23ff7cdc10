//! Git's aliases are judged by what they run.

use super::Project;
use super::repository::git;

const ALIASES: &str = r#"[alias]
    co = checkout
    PF = push --force
    again = -p pf
    quoted = "'re'set \"--hard\""
    st = status -sb
    status = push
    ship = !git st && git pf
    drop = "!f() { rm -rf \"$1\"; }; f"
    tidy = !rm notes
    last = !git log -1 | cat
    retry = !git fetch || git retry
    circle = circle
    changed = push
    changed = log
[includeIf "gitdir:/"]
    path = work
"#;

fn with_aliases() -> Project {
    let project = Project::with(&[("src/a", "one")]);
    ["init -q", "add .", "commit -qm first"].iter().for_each(|line| _ = git(&project, line));
    // Git takes a name in an old encoding.
    project.write(".git/config", [ALIASES.as_bytes(), b"[user]\nname = Ren\xe9"].concat());
    project.write(".git/work", "[alias]\nup = push");
    project
}

#[test]
fn an_alias_is_judged_by_what_it_runs() {
    with_aliases().expect(
        "git-discard git co -- .
        git-discard git quoted
        git-push git pf
        git-push git -C src Again origin
        git-push git ship
        git-push git up
        git-push git -C .. --git-dir project/.git pf
        git-push git config alias.p push && git p
        git-push git -c alias.p=push rebase -x 'git p' main
        delete-recursive git drop src
        opaque-code git --config-env alias.p=CODE p
        opaque-code GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=alias.p GIT_CONFIG_VALUE_0=push git p
        unreadable git circle
        normal git co -b fix
        normal git st; git status; git last; git retry; git changed; git unknown
        normal git pf --dry-run
        normal git drop node_modules
        normal git -c alias.l=log l
        normal for n in {1..100}; do git lfs pull; done",
    );
}

#[test]
fn what_an_alias_loses_is_saved() {
    let project = with_aliases();
    ["src/a", "notes"].iter().for_each(|name| project.write(name, "edited"));
    assert_eq!(project.saved("git co -- ."), ["src/a"]);
    assert!(project.verdict("git co -- .").unwrap().loses_only_files());
    assert_eq!(project.saved("git -C src tidy"), ["notes"]);
}

#[test]
fn a_wildcard_does_not_clear_the_force_in_an_alias() {
    let project = with_aliases();
    project.write("../console/config.toml", "[danger]\nnormal_commands = ['git *']");
    project.expect("git-push git pf\ngit-push git up origin +main\nnormal git up origin fix");
}
