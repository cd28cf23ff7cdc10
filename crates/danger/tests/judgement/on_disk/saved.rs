//! Which files are saved from calls that need no hold.

use std::fs;
use std::process::Command;

use midi_console_danger::{Action, assess};

use super::Project;
use super::repository::git;
use crate::{dice, fuzz_rounds};

/// Each line of `cases` is a normal command and the files that are saved from it.
#[track_caller]
fn expect_saved(project: &Project, cases: &str) {
    for (command, files) in cases.lines().filter_map(|line| line.trim().split_once(" =>")) {
        assert_eq!(project.verdict(command), None, "{command}");
        assert_eq!(project.saved(command).join(" "), files.trim(), "{command}");
    }
}

fn with_notes() -> Project {
    let project = Project::with(&[("src/clean", "one"), ("a/clean", "two"), ("a/notes", "two")]);
    ["init -q", "add .", "commit -qm first"].iter().for_each(|line| _ = git(&project, line));
    ["src/notes", "src/other", "notes"].iter().for_each(|name| project.write(name, "mine"));
    project
}

#[test]
fn a_file_is_saved_from_an_editor_that_works_in_place() {
    expect_saved(
        &with_notes(),
        "sed -i d notes => notes
        sed -ni.bak -e 1p src/notes src/other => src/notes src/other
        perl -pi -e 's/.*//' notes => notes
        sd '.*' '' notes => notes
        find src -name 'no*' -exec sed -i d {} + => src/notes
        sed d notes =>
        sed -i d src/clean =>
        prettier --write notes =>",
    );
}

#[test]
fn a_file_is_saved_from_rsync() {
    expect_saved(
        &with_notes(),
        "rsync -a a/ src/ => src/clean src/notes
        rsync -a a/ src --exclude '*.o' -e ssh => src/clean src/notes
        rsync -t a/notes . => notes
        rsync -a a src/ =>
        rsync -a a/ host:src/ =>",
    );
}

#[test]
fn a_file_is_saved_from_an_archive_that_has_its_name() {
    let (project, long) = (with_notes(), format!("{0}/{0}", "n".repeat(70)));
    for folder in ["a", "deep"] {
        project.write(&format!("{folder}/{long}"), "mine");
    }
    git(&project, "add a");
    git(&project, "commit -qm second");
    for archive in ["a.tar", "a.tgz", "a.zip"] {
        git(&project, &format!("archive -o {archive} HEAD:a"));
    }
    git(&project, "archive -o whole.zip HEAD a");
    for (options, archive) in [("-cf", "own.tar"), ("--format=pax -czf", "pax.tgz")] {
        let mut tar = Command::new("tar");
        tar.args(options.split(' ')).args([archive, "a"]).current_dir(project.path(""));
        assert!(tar.status().unwrap().success());
    }
    expect_saved(
        &project,
        &format!(
            "tar xf a.tar => notes
            tar -C src -xzf a.tgz => src/clean src/notes
            tar --extract --file=a.tar --directory deep => deep/{long}
            tar xz < a.tgz => notes
            cat a.tar | tar xf - => notes
            tar xf own.tar --strip-components 1 -C deep => deep/{long}
            tar xf pax.tgz --strip-components=1 -C deep => deep/{long}
            unzip -o a.zip => notes
            unzip -oq a -d deep => deep/{long}
            unzip -oj whole.zip => notes
            unzip -o whole.zip =>
            unzip -l a.zip =>
            tar tf a.tar =>
            tar -C src -czf a.tgz . =>
            tar xf a.tar -C new =>
            tar xf notes =>"
        ),
    );
}

#[test]
fn deleting_a_file_that_cannot_be_found_to_save_it_needs_a_hold() {
    let project = with_notes();
    project.write("tidy.sh", r#"rm -f "$PIDFILE""#);
    project.expect(
        r#"delete-indirect rm "$F"
        delete-indirect rm -f "$FOLDER/notes"
        delete-indirect pwsh -c 'Remove-Item $file'
        delete-indirect rm "$(cat name)"
        delete-indirect oldest=$(ls -t | tail -n 1); rm "$oldest"
        delete-indirect pwsh -c 'Remove-Item (Get-Content name)'
        delete-interpreter python3 -c 'import os; os.remove(pick())'
        normal python3 -c 'import os, tempfile; fd, path = tempfile.mkstemp(); os.remove(path)'
        normal python3 -c 'import os, tempfile; f = tempfile.NamedTemporaryFile(); os.remove(f.name)'
        opaque-code python3 -c 'import subprocess, tempfile; subprocess.run([tempfile.mktemp()])'
        delete-interpreter python3 -c 'import subprocess, tempfile; f = tempfile.NamedTemporaryFile(); f.write("rm -r ."); subprocess.run(["sh", f.name])'
        normal node -e 'fs.unlinkSync(path.join(os.tmpdir(), "a"))'
        normal pwsh -c 'Remove-Item (Join-Path ([IO.Path]::GetTempPath()) a)'
        normal F=notes; rm "$F"
        normal rm $$.tmp "$(pwd)/notes" "$(dirname a/b)/c"
        normal f=$(mktemp); rm "$f" "$TMPDIR/a" "$tmpfile" /tmp/a.$$ "$HOME/a" "$PWD/a"
        normal drop() { local file=$1; rm "$file"; }; drop notes
        normal sh tidy.sh"#,
    );
    assert!(!project.verdict(r#"rm "$F""#).unwrap().loses_only_files());
}

#[test]
fn damaged_archives_and_git_files_never_panic() {
    let (project, mut below) = (with_notes(), dice());
    for line in ["archive -o a.tar @", "archive -o a.tgz @", "archive -o a.zip @", "gc -q", "add ."]
    {
        git(&project, line);
    }
    let packs = fs::read_dir(project.path(".git/objects/pack")).unwrap();
    let names = ["a.tar", "a.tgz", "a.zip", ".git/index", ".git/packed-refs", ".git/config"];
    let files = packs.map(|file| file.unwrap().path()).chain(names.map(|name| project.path(name)));
    let (files, place) = (Vec::from_iter(files), project.place());
    let command =
        Action::Shell("tar xf a.tar; tar xf a.tgz; unzip a.zip; git co; git reset --hard");
    for _ in 0..fuzz_rounds() / 4 {
        let file = &files[below(files.len())];
        let (good, replace) = (fs::read(file).unwrap(), |bytes: &[u8]| {
            // Git's packs are read-only.
            fs::remove_file(file).and_then(|()| fs::write(file, bytes)).unwrap();
        });
        let mut damaged = good.clone();
        for _ in 0..=below(8) {
            damaged[below(good.len())] = [0, 0xff, below(256) as u8][below(3)];
        }
        replace(&damaged);
        let (verdict, losses) = assess(command, &place);
        verdict.unwrap().loses_staged_version();
        let _ = losses.files(&place, u64::MAX);
        replace(&good);
    }
}
