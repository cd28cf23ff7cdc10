//! The store's limits and privacy, and what a restore must not do.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use end_to_end::{Console, Keys, Watch};
use protocol::{Request, Risk};
use serde_json::{Value, json};
use support::home::HomeFiles;

use super::calls::shell;
use super::{Tree, carry_out, losses, write};

const KIB: usize = 1024;
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A record's time is both in its file and at the start of its folder's name.
fn age_only_record(console: &Console, shelf: &str, age: Duration) {
    let shelf = console.home().undo_folder().join(shelf);
    let folder = fs::read_dir(&shelf).unwrap().next().unwrap().unwrap();
    let (time, file) = (SystemTime::now() - age, folder.path().join("record.json"));
    let mut record: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    record["time"] = json!(time);
    fs::write(file, record.to_string()).unwrap();
    let name = folder.file_name().into_string().unwrap();
    let micros = time.duration_since(UNIX_EPOCH).unwrap().as_micros();
    let rest = name.split_once('-').unwrap().1;
    fs::rename(folder.path(), shelf.join(format!("{micros}-{rest}"))).unwrap();
}

fn lose(console: &Console, command: &str) -> Option<String> {
    carry_out(console, &console.call(command), || shell(console, command))
}

fn undo_words(front: &Option<Request>) -> &str {
    front.as_ref().and_then(|front| front.danger.as_ref()).map_or("", |danger| &danger.undo)
}

#[test]
fn the_oldest_go_first_and_what_cannot_fit_needs_a_hold() {
    let console = Console::new();
    console.write_settings("[undo]\nmax_mib = 1");
    for name in ["a", "b", "c"] {
        write(&console, name, vec![1; 400 * KIB]);
        assert_eq!(lose(&console, &format!("rm {name}")), None);
    }
    assert_eq!(
        Vec::from_iter(losses(&console).iter().map(|loss| loss["call"].clone())),
        ["rm c", "rm b"]
    );

    write(&console, "large", vec![1; 1025 * KIB]);
    let reply = console.relay(&console.call("rm large").pre_tool_use()).reply();
    assert_eq!(reply.decision(), Some("ask"));
    assert!(
        reply.reason().contains("cannot be undone") && reply.reason().contains("max_mib"),
        "{reply:?}"
    );
    assert_eq!(losses(&console).len(), 2);
}

#[test]
fn only_a_real_loss_pushes_an_older_one_out() {
    let console = Console::new();
    console.write_settings("[undo]\nmax_mib = 1");
    for name in ["lost", "spared"] {
        write(&console, name, vec![1; 700 * KIB]);
    }
    lose(&console, "rm lost");
    carry_out(&console, &console.call("rm spared"), || ());
    write(&console, "lost", vec![2; 1025 * KIB]);
    assert!(console.run(&["undo", "--yes"]).failure().contains("max_mib"));
    assert_eq!(losses(&console)[0]["call"], "rm lost");
}

#[test]
fn a_mistake_in_the_settings_leaves_their_limits_in_force() {
    let console = Console::new();
    console.write_settings("[undo]\ndays = 30");
    write(&console, "a", "a");
    lose(&console, "rm a");
    age_only_record(&console, "kept", 10 * DAY);
    console.write_settings("[undo]\ndays = 30\noops");
    write(&console, "b", "b");
    lose(&console, "rm b");
    assert_eq!(losses(&console).len(), 2);
}

#[test]
fn files_stay_saved_while_the_agents_own_prompt_is_open() {
    let console = Console::new();
    for name in ["notes/a", "other"] {
        write(&console, name, "precious");
    }
    let (before, call) = (Tree::of(&console), console.call("rm -r notes"));
    let decision = carry_out(&console, &call, || {
        age_only_record(&console, "pending", 3 * DAY);
        carry_out(&console, &console.call("rm other"), || ());
        shell(&console, "rm -r notes");
    });
    assert_eq!(decision.as_deref(), Some("ask"));
    console.run(&["undo", "--yes"]).success();
    before.assert_is_in(&console, "the undo");
}

#[test]
fn a_loss_is_forgotten_after_its_days() {
    let console = Console::new();
    write(&console, "a", "a");
    lose(&console, "rm a");
    age_only_record(&console, "kept", 8 * DAY);
    assert_eq!(losses(&console).len(), 0);
    write(&console, "b", "b");
    lose(&console, "rm b");
    let kept = console.home().undo_folder().join("kept");
    assert_eq!((losses(&console).len(), fs::read_dir(kept).unwrap().count()), (1, 1));
}

#[test]
fn if_saving_fails_after_the_yes_the_person_is_asked_again() {
    let console = Console::new();
    let mut broker = console.broker();
    write(&console, "notes/a", "a");
    let hook = console.relay(&console.call("rm -r notes").pre_tool_use());
    broker.wait_for("the promise", |status| undo_words(&status.front).starts_with("can be undone"));
    fs::remove_dir_all(console.home().undo_folder()).unwrap();
    fs::write(console.home().undo_folder(), "no folder can be made here").unwrap();
    broker.hold();
    broker
        .wait_for("the truth", |status| undo_words(&status.front).starts_with("cannot be undone"));
    broker.no();
    assert_eq!(hook.reply().decision(), Some("deny"));

    let hook = console.relay(&console.call("rm notes/a").pre_tool_use());
    assert_eq!(broker.wait_for_queue(1)[0].risk, Risk::Dangerous);
    broker.hold();
    assert_eq!(hook.reply().decision(), Some("allow"));
    let report = console.run(&["doctor"]).stdout;
    assert!(report.lines().any(|line| line.starts_with("FAIL  Undo")), "{report}");
}

#[test]
fn a_stop_while_the_files_are_being_saved_wins_over_the_yes() {
    let console = Console::new();
    let mut broker = console.broker();
    write(&console, "notes/a", "a");
    let hook = console.relay(&console.call("rm -r notes").pre_tool_use());
    broker.wait_for_queue(1);
    let lock = fs::File::open(console.home().undo_folder().join("lock")).unwrap();
    lock.lock().unwrap();
    broker.hold();
    broker.wait_for_queue(0);
    broker.slap();
    drop(lock);
    assert_eq!(hook.reply().decision(), Some("deny"));
}

#[test]
fn a_sessions_end_settles_its_subagents_calls_and_leaves_no_id() {
    let console = Console::new();
    write(&console, "a", "a");
    let mut call = console.call("rm a").pre_tool_use();
    (call["agent_id"], call["tool_use_id"]) = ("helper".into(), "the-input-hash".into());
    console.relay(&call).reply();
    shell(&console, "rm a");
    let end = json!({"hook_event_name": "SessionEnd", "session_id": call["session_id"]});
    console.relay(&end).reply();
    let kept = fs::read_dir(console.home().undo_folder().join("kept")).unwrap().next().unwrap();
    let record = fs::read_to_string(kept.unwrap().path().join("record.json")).unwrap();
    assert!(!record.contains("the-input-hash"), "{record}");
}

#[test]
fn a_question_promises_only_what_saving_can_take_back() {
    let console = Console::new();
    let mut broker = console.broker();
    write(&console, "notes/a", "a");
    for command in
        ["rm -r notes $more", "rm -r notes; git push", "ssh host rm -r notes", "shred notes/a"]
    {
        let hook = console.relay(&console.call(command).pre_tool_use());
        let status = broker.wait_for("the question", |status| status.front.is_some());
        assert_eq!(undo_words(&status.front), "cannot be undone", "{command}");
        broker.no();
        hook.reply();
    }
}

#[test]
fn files_are_saved_even_for_an_agent_that_is_left_to_its_own_prompts() {
    let console = Console::new();
    console.write_settings("[agents.claude]\nforce_ask = false");
    write(&console, "notes/a", "a");
    assert_eq!((lose(&console, "rm -r notes"), losses(&console).len()), (None, 1));
}

#[test]
fn saved_files_are_the_consoles_own() {
    let console = Console::new();
    write(&console, "a", "a");
    lose(&console, "rm a # TOKEN=hunter22");
    let store = console.home().undo_folder();
    assert!(!store.starts_with(console.home().path()));
    assert_eq!(store.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(losses(&console)[0]["call"], "rm a # TOKEN=***");
    for command in
        ["cat STORE/kept/*/0", "grep -r a STORE", "rm STORE/lock", "midi-console undo --yes"]
    {
        let command = command.replace("STORE", &store.to_string_lossy());
        assert!(
            console.run(&["explain", &command]).success().contains("Kind    console"),
            "{command}"
        );
    }
}

#[test]
fn a_later_write_does_not_reach_a_saved_file_through_its_link() {
    let console = Console::new();
    for name in ["spared/a", "twice", "moved"] {
        write(&console, name, vec![1; 2048 * KIB]);
    }
    shell(&console, "ln twice other-name");
    let before = Tree::of(&console);
    // The call takes one file away by a means that cannot be seen, and spares another.
    let call = console.call("rm twice moved spared/a");
    carry_out(&console, &call, || shell(&console, "rm twice; mv moved elsewhere"));
    shell(&console, "echo changed > elsewhere; echo changed > other-name");
    console.run(&["undo", "--yes"]).success();
    assert_eq!(before.changes(&console), [console.project().join("other-name")]);
}

#[test]
fn a_restore_follows_no_link_and_removes_nothing() {
    let console = Console::new();
    for name in ["linked/a", "folder", "link", "plain"] {
        write(&console, name, "saved");
    }
    let before = Tree::of(&console);
    lose(&console, "rm -r linked folder link plain");
    let outside = console.user_folder();
    symlink(&outside, console.project().join("linked")).unwrap();
    symlink(outside.join("target"), console.project().join("link")).unwrap();
    write(&console, "folder/new", "new");
    let id = losses(&console)[0]["id"].as_str().unwrap().to_owned();

    assert!(console.run(&["undo", "--yes"]).failure().contains("stay saved"));
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
    assert!(console.project().join("folder/new").exists());
    shell(&console, "rm -r linked folder");
    console.run(&["undo", &id, "--yes"]).success();
    before.assert_is_in(&console, "the second try");
}
