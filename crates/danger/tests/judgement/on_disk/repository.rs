use std::process::Command;

use super::Project;

pub fn git(project: &Project, arguments: &str) -> String {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    let output = git.args(arguments.split(' ')).current_dir(project.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn committed() -> Project {
    let files = ["src/a.rs", "src/b.rs", "src/deep/c.rs", "dist/kept.js", "README"]
        .map(|name| (name, "one"));
    let project = Project::with(&files);
    project.write(".gitignore", "target/\n*.log\n");
    ["init -q", "add .", "commit -qm first"].iter().for_each(|line| _ = git(&project, line));
    for name in ["src/new.rs", "src/a.log", "target/a", "notes/a"] {
        project.write(name, "new");
    }
    project
}

#[test]
fn a_build_folder_with_tracked_files_is_not_disposable() {
    let project = committed();
    for format in ["--index-version 2", "--index-version 4", "--split-index"] {
        git(&project, &format!("update-index {format}"));
        project.expect(
            "normal rm -rf target
            normal find . -name __pycache__ -exec rm -rf {} +
            delete-recursive rm -rf dist
            delete-indirect rm dist/*",
        );
    }
    project.write(".git/index", "damaged");
    project.expect("delete-recursive rm -rf target");
}

#[test]
fn a_verdict_says_what_would_be_lost() {
    let project = committed();
    for (name, text) in [("src/a.rs", "two"), ("src/b.rs", "one"), ("README", "longer")] {
        project.write(name, text);
    }
    for (command, loss) in [
        ("rm -rf src src/deep", "5 files, 2 not in git"),
        ("rm src/*.rs", "3 files, 1 not in git"),
        ("rm -r dist", "1 file, all in git"),
        ("find src -name '*.rs' -delete", "up to 4 files, 1 not in git"),
        ("git reset --hard", "discards changes in 2 files"),
        ("git -C src checkout -- .", "discards changes in 1 file"),
        ("git clean -f", "deletes 1 untracked file"),
        ("git clean -fd", "deletes 2 untracked files"),
        ("git clean -fdx", "deletes 4 untracked files"),
        ("d=; a && read d; rm -rf \"$d\"", ""),
        ("ssh host rm -rf src", ""),
    ] {
        assert_eq!(project.verdict(command).unwrap().loss, loss, "{command}");
    }
}

#[test]
fn nothing_that_a_repository_controls_is_run() {
    use std::os::unix::fs::PermissionsExt;

    let project = committed();
    let (trap, mark) = (project.path("git"), project.path("mark"));
    for name in ["git", ".git/hooks/post-index-change"] {
        project.write(name, format!("#!/bin/sh\necho > '{}'\n", mark.display()));
        std::fs::set_permissions(project.path(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    for key in ["core.fsmonitor", "filter.trap.clean", "diff.external"] {
        git(&project, &format!("config {key} {}", trap.display()));
    }
    project.write(".gitattributes", "* filter=trap");
    project.write("src/a.rs", "two");
    for command in ["git reset --hard", "git clean -fdx", "rm -rf src", "rm -rf dist"] {
        assert_ne!(project.verdict(command).unwrap().loss, "");
    }
    assert!(!mark.exists());
    git(&project, "status");
    assert!(mark.exists(), "git itself springs the trap");
}

#[track_caller]
fn expect_staged_loss(project: &Project, is_lost: bool, commands: &str) {
    for command in commands.split('|') {
        assert_eq!(project.verdict(command).unwrap().loses_staged_version(), is_lost, "{command}");
    }
}

#[test]
fn a_version_that_only_the_index_has_is_known_to_be_lost() {
    for packing in ["status", "gc -q", "-c repack.useDeltaBaseOffset=false gc -q"] {
        let project = committed();
        // Git stores the older of two large, similar trees as changes to the newer.
        (0..40).for_each(|number| project.write(&format!("src/{number}"), number.to_string()));
        for line in ["add src", "commit -qm second", "branch later", "checkout -q later"] {
            git(&project, line);
        }
        project.write("src/more", "more");
        for line in ["add src", "commit -qm third", "checkout -q -", packing] {
            git(&project, line);
        }
        project.write("src/a.rs", "staged");
        project.write("src/b.rs", "not staged");
        project.write("src/meant", "not added yet");
        git(&project, "add src/a.rs");
        git(&project, "add -N src/meant");
        expect_staged_loss(&project, false, "git reset --hard|git checkout HEAD -- src");

        for text in ["one", "a third version"] {
            project.write("src/a.rs", text);
            expect_staged_loss(
                &project,
                true,
                "git reset --hard|git checkout -f|git checkout HEAD -- src|git checkout HEAD src|\
                git restore -SW .|git rm -f src/a.rs",
            );
            expect_staged_loss(
                &project,
                false,
                "git checkout -- .|git checkout README src|git restore .|git restore -SW src/b.rs",
            );
        }
    }
}

#[test]
fn what_is_staged_is_still_seen_after_a_refused_commit_and_in_a_worktree() {
    let project = committed();
    project.write("README", "staged");
    // This is as far as a commit gets before its hook runs.
    ["add README", "write-tree"].iter().for_each(|line| _ = git(&project, line));
    assert_eq!(project.saved("git reset --hard"), ["README"]);
    project.write("README", "one");
    expect_staged_loss(&project, true, "git reset --hard");

    git(&project, "worktree add -q --detach tree");
    project.write("tree/README", "staged");
    git(&project, "-C tree add README");
    expect_staged_loss(&project, false, "git worktree remove -f tree");
    project.write("tree/README", "one");
    expect_staged_loss(&project, true, "git worktree remove -f tree");
}
