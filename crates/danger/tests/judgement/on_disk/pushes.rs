//! How pushes are graded, and which of them get a rule. The real git is the reference.

use super::Project;
use super::repository::git;

/// A clone on the branch `fix`, of a remote whose default branch is `stable`. `fork` is a second one.
fn clone() -> Project {
    let project = Project::with(&[("src/a", "one")]);
    for line in [
        "init -q --bare ../origin.git",
        "init -q --bare ../fork.git",
        "init -q -b stable",
        "add .",
        "commit -qm first",
        "remote add origin ../origin.git",
        "remote add fork ../fork.git",
        "push -qu origin stable",
        "remote set-head origin stable",
        "branch other",
        "checkout -qb fix",
        "push -qu origin fix",
        "commit -q --allow-empty -m second",
        "tag nightly",
    ] {
        git(&project, line);
    }
    project
}

/// Each line of `cases` is a command and its reason, which ends in `!` if the danger is grave.
#[track_caller]
fn expect_reasons(project: &Project, cases: &str) {
    for (command, expected) in cases.lines().filter_map(|line| line.trim().split_once(" => ")) {
        let verdict = project.verdict(command).unwrap();
        let mark = if verdict.worst().is_grave() { "!" } else { "" };
        assert_eq!(format!("{}{mark}", verdict.worst().reason), expected, "{command}");
    }
}

fn rule(project: &Project, command: &str) -> Option<protocol::Rule> {
    project.verdict(command).unwrap_or_else(|| panic!("{command} is normal")).rule
}

#[test]
fn with_nothing_on_disk_a_push_is_graded_by_its_words() {
    expect_reasons(
        &Project::with(&[]),
        "git push => pushes the current branch to its remote
        git push -u origin fix => pushes fix to origin
        git push origin HEAD:trunk => pushes the default branch trunk to origin
        git push -f origin main => force-pushes main to origin!
        git push origin +fix:heads/master => force-pushes master to origin!
        git push --force-with-lease=fix origin fix => force-pushes fix to origin
        git push origin fix +main => force-pushes main to origin, and pushes fix to origin!
        git push origin :fix => deletes the branch fix from origin
        git push origin --del main => deletes the default branch main from origin!
        git push --mirror backup => force-pushes every branch to backup!
        git push origin v1.2.3 => pushes the tag v1.2.3 to origin
        git push origin tag latest => pushes the tag latest to origin
        git push origin :refs/tags/old => deletes the tag old from origin
        git push --tags origin => pushes tags to origin
        git checkout main && git push -f => force-pushes main to its remote!
        gh pr merge --squash -t fix 12 -R a/b => merges pull request 12 of a/b into its base branch
        hg push -f => overwrites or deletes history on another machine",
    );
}

#[test]
fn the_repository_says_which_branch_and_remote_are_meant() {
    expect_reasons(
        &clone(),
        "git push => pushes fix to origin
        cd src && git push -f => force-pushes fix to origin
        git push fork @ => pushes fix to fork
        git push origin stable => pushes the default branch stable to origin
        git push -f origin HEAD:stable => force-pushes stable to origin!
        git switch stable && git push -f => force-pushes stable to origin!
        git switch -c new && git push origin HEAD => pushes new to origin
        git push origin nightly => pushes the tag nightly to origin
        ssh host git push => pushes the current branch to its remote
        GIT_DIR=../x git push => pushes the current branch to its remote",
    );
}

#[test]
fn the_destination_is_the_one_that_git_itself_picks() {
    let upstream = "[push]\ndefault = upstream\n[branch \"fix\"]\nmerge = refs/heads/stable";
    let mapped = "[remote \"origin\"]\npush = refs/heads/*:refs/heads/dana/*";
    let current = "[push]\ndefault = current\n";
    let instead = "[url \"../fork\"]\ninsteadOf = ../origin\n[url \"../no\"]\ninsteadOf = ../o";
    for (settings, command, has_rule) in [
        ("", "push", true),
        ("", "push fork HEAD", true),
        ("", "push origin refs/heads/other", true),
        ("", "push origin fix:other", false),
        ("[remote]\npushDefault = fork", "push", true),
        (
            "[remote]\npushDefault = origin\n[Branch \"fix\"] PushRemote = \"fo\"\\\nrk ; x",
            "push",
            true,
        ),
        ("[include]\npath = more", "push", true),
        ("[remote \"origin\"]\npushurl = ../fork.git", "push", true),
        (instead, "push", true),
        ("[url \"../fork\"]\npushInsteadOf = ../origin", "push", true),
        (
            "[url \"../no\"]\npushInsteadOf = ../f\n[remote.origin]\npushurl = ../fork.git",
            "push",
            true,
        ),
        (current, "push", true),
        (upstream, "push", false),
        (upstream, "push origin fix", false),
        (upstream, "push origin HEAD", true),
        (mapped, "push origin fix", false),
        ("[remote \"origin\"]\npush = HEAD:refs/heads/stable", "push", false),
    ] {
        let project = clone();
        project.write(".git/more", "\u{feff}[remote]\r\n\tpushDefault = fork\r\n");
        if settings == upstream {
            git(&project, "config --unset branch.fix.merge");
        }
        let config = std::fs::read_to_string(project.path(".git/config")).unwrap();
        project.write(".git/config", config + settings);
        let verdict = project.verdict(&format!("git {command}")).unwrap();

        let report = git(&project, &format!("{command} --porcelain"));
        let url = report.lines().next().unwrap().strip_prefix("To ").unwrap();
        let branch = report.split_once(":refs/heads/").unwrap().1.split('\t').next().unwrap();
        let case = format!("{settings}\n{command}\n{report}{verdict:?}");
        assert!(verdict.worst().reason.contains(&format!(" {branch} to ")), "{case}");
        assert_eq!(verdict.rule.is_some(), has_rule, "{case}");
        let names_both = |covers: &str| {
            covers.contains(&format!(" of {branch} to ")) && covers.contains(&format!("({url})"))
        };
        assert!(verdict.rule.is_none_or(|rule| names_both(&rule.covers)), "{case}");
    }
}

#[test]
fn everyday_lines_share_one_rule_and_only_a_bare_push_is_the_whole_call() {
    let project = clone();
    git(&project, "pack-refs --all");
    let root = project.path("").canonicalize().unwrap();
    let covers = format!("plain pushes of fix to origin (../origin.git) from {}", root.display());
    let message = "\"$(cat <<'EOF'\nMend `it` (at last), for $5\nEOF\n)\"";
    for (command, is_whole_call) in [
        ("git push", true),
        ("git push origin 'fix' -u 2>&1", true),
        ("git -C src push -q origin HEAD >/dev/null", true),
        ("git push -u origin fix 2>&1 | tail -3", false),
        ("cd src && git push", false),
        ("git add src/*.rs\ngit commit -m \"a \\$5 fix\" 2>&1 | tail -5; git push", false),
        (&format!("git add -A && git commit -m {message} && git push"), false),
        ("git push && gh pr create --title \"$(date)\"", false),
    ] {
        let rule = rule(&project, command).unwrap_or_else(|| panic!("{command} has no rule"));
        assert_eq!((&rule.covers, rule.whole_call), (&covers, is_whole_call), "{command}");
    }
    git(&project, "remote set-url origin https://dana:letmein@example.com/a@b.git");
    assert!(rule(&project, "git push").unwrap().covers.contains("(https://example.com/a@b.git)"));

    git(&project, "worktree add -q tree other");
    assert!(
        rule(&project, "git -C tree push").unwrap().covers.starts_with("plain pushes of other")
    );
}

#[test]
fn a_push_that_is_not_plain_or_not_certain_has_no_rule() {
    let project = clone();
    git(&project, "branch main");
    git(&project, "symbolic-ref refs/heads/alias refs/heads/stable");
    git(&project, "init -q --bare bare");
    project.write("push.sh", "git push");
    let commands = "git push -f
        git push origin +fix
        git push origin :fix
        git push --follow-tags
        git push --no-verify
        git push -o merge_request.create
        git push --receive-pack=x
        git push origin stable
        git push origin main
        git push origin alias
        git push origin nightly
        git push origin missing
        git push origin fix other
        git push origin other:fix
        git push ../fork.git fix
        git push origin $BRANCH
        git push origin f*
        git push >log
        git push &
        git -C bare push origin fix
        git -c push.default=matching push
        GIT_SSH_COMMAND=x git push
        ./git push
        env git push
        sh push.sh
        ssh host git push
        export GIT_CONFIG_COUNT=1; git push
        git checkout other && git push
        git remote set-url origin x && git push
        git log --output=.git/HEAD; git push
        echo x >.git/HEAD; git push
        git commit -m \"$(git switch other)\" && git push
        git commit -m \"`git switch other`\" && git push
        npm run release && git push
        git push | git switch other
        true || cd src; git push
        true || git push; git switch stable; git push
        echo && cd src; git push
        cd missing; git push
        git push && git switch other && git push
        git push && rm -rf src";
    for command in commands.lines() {
        assert_eq!(rule(&project, command), None, "{command}");
    }
    let smuggled = "git commit -m \"$(cat <<'EOF'\na\nEOF\ngit switch other\n)\" && git push";
    assert_eq!(rule(&project, smuggled), None);
}

#[test]
fn settings_that_add_to_a_push_or_cannot_be_followed_leave_no_rule() {
    let project = clone();
    let config = std::fs::read_to_string(project.path(".git/config")).unwrap();
    let has_rule = |settings: &str| {
        project.write(".git/config", format!("{config}{settings}"));
        rule(&project, "git push").is_some()
    };
    project.write(".git/name", "[user]\nname = Dana");
    project.write(".git/more", "[remote]\npushDefault = fork");
    assert!(has_rule("[includeIf \"gitdir:/\"]\npath = name\n[push]\nfollowTags = no"));
    for settings in [
        "[push]\nfollowTags",
        "[push]\ndefault = matching",
        "[push]\nrecurseSubmodules = on-demand",
        "[remote \"origin\"]\nmirror = true",
        "[remote \"origin\"]\nurl = ../fork.git",
        "[remote \"origin\"]\nreceivepack = x",
        "[includeIf \"gitdir:/\"]\npath = more",
        "[include]\npath = config",
        "[broken",
    ] {
        assert!(!has_rule(settings), "{settings}");
    }
}
