//! Random trees and calls, with `kill -9` in the middle of saving and of restoring.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use end_to_end::{Console, Program, Running};
use fastrand::Rng;
use support::home::HomeFiles;

use super::calls::shell;
use super::{Tree, losses, write};

const SEEDS: u64 = 12;
const FILES: usize = 150;

fn plant(console: &Console, random: &mut Rng) -> Vec<String> {
    let names = Vec::from_iter((0..FILES).map(|number| {
        let folders =
            Vec::from_iter((0..random.usize(..3)).map(|_| format!("d{}/", random.u8(..3))));
        format!("top/{}f{number}.{}", folders.concat(), random.u8(..2))
    }));
    for name in &names {
        write(console, name, Vec::from_iter((0..random.usize(1..300)).map(|_| random.u8(..))));
        let path = console.project().join(name);
        match random.u8(..8) {
            0 => symlink("nowhere", path.with_extension("link")).unwrap(),
            1 => fs::create_dir(path.with_extension("empty")).unwrap(),
            2 => fs::set_permissions(path, fs::Permissions::from_mode(0o750)).unwrap(),
            _ => {}
        }
    }
    names
}

fn command(names: &[String], random: &mut Rng) -> String {
    let parts = (0..random.usize(1..4)).map(|_| {
        let [one, other] = [(); 2].map(|()| random.choice(names).unwrap());
        match random.u8(..4) {
            0 => format!("echo x > {one}"),
            1 => format!("mv {one} {other}"),
            2 => format!("cp {one} {other}"),
            _ => format!("rm {one}"),
        }
    });
    let parts = Vec::from_iter(parts).join("; ");
    let sweep = ["rm -rf top", "rm -rf top/d*", "find top -name '*.1' -delete"];
    format!("{parts}; {}; true", random.choice(sweep).unwrap())
}

fn count_below(folder: &Path) -> usize {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| 1 + count_below(&entry.path())).sum()
}

/// Kills `program` once it has added `count` names below `folder`, and says whether it got that far.
fn kill_midway(mut program: Running, folder: PathBuf, count: usize) -> bool {
    let enough = count_below(&folder) + count;
    while program.is_running() && count_below(&folder) < enough {}
    let was_running = program.is_running();
    program.kill();
    was_running
}

#[test]
fn a_crash_in_the_middle_of_saving_or_restoring_loses_nothing() {
    let mut kills = 0;
    for seed in 0..SEEDS {
        let (console, mut random) = (Console::new(), Rng::with_seed(seed));
        let command = command(&plant(&console, &mut random), &mut random);
        let (before, call) = (Tree::of(&console), console.call(&command));
        let what = format!("seed {seed}: {command}");

        let relay = Running::start(
            console.command(Program::Relay).arg("claude"),
            call.pre_tool_use().to_string(),
        );
        kills += u64::from(kill_midway(relay, console.home().undo_folder(), random.usize(1..20)));
        before.assert_is_in(&console, &what);
        assert_eq!(losses(&console).len(), 0, "{what}");

        console.relay(&call.pre_tool_use()).reply();
        shell(&console, &command);
        if random.bool() {
            console.relay(&call.post_tool_use()).reply();
        }
        let id = losses(&console)[0]["id"].as_str().unwrap().to_owned();
        let undo =
            Running::start(console.command(Program::Console).args(["undo", &id, "--yes"]), "");
        kills += u64::from(kill_midway(undo, console.project(), random.usize(1..20)));
        // It fails only if the first one had put everything back.
        console.run(&["undo", &id, "--yes"]);
        before.assert_is_in(&console, &what);
    }
    assert!(kills > 0, "no program was caught in the act");
}
