use std::fs;

use protocol::{Home, Outcome, Request, RequestId};
use support::home::HomeFiles;

use super::head::Head;
use super::*;

struct Log {
    home: Home,
    _folder: tempfile::TempDir,
}

impl Log {
    fn with_entries(count: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let log = Self { home: Home::at(folder.path()).unwrap(), _folder: folder };
        Writer::new(log.home.clone()).append((1..=count).map(|id| denial(id, "ls"))).unwrap();
        log
    }

    fn restart_and_append(&self) {
        Writer::new(self.home.clone()).append([Event::Stop(Source::default())]).unwrap();
    }

    fn edit(&self, change: impl FnOnce(&mut Vec<String>)) {
        let text = fs::read_to_string(self.home.audit_file()).unwrap();
        let mut lines = text.split_inclusive('\n').map(String::from).collect();
        change(&mut lines);
        fs::write(self.home.audit_file(), lines.concat()).unwrap();
    }

    fn failure(&self) -> String {
        verify(&self.home).unwrap_err().to_string()
    }
}

fn denial(id: u64, command: &str) -> Event {
    let request = Request::new("claude", command);
    let masked = Masked::of(&request);
    Event::Request(Box::new(RequestRecord::new(
        RequestId(id),
        &request,
        &masked,
        &Outcome::No.into(),
        Source::default(),
    )))
}

#[test]
fn the_chain_goes_on_across_restarts() {
    let log = Log::with_entries(3);
    log.restart_and_append();
    assert_eq!(verify(&log.home).unwrap(), Report { entries: 4, ..Report::default() });
    let events: Vec<_> = recent(&log.home, 2, jiff::Timestamp::MIN, |_| true)
        .unwrap()
        .into_iter()
        .map(|entry| entry.event)
        .collect();
    assert_eq!(events, [denial(3, "ls"), Event::Stop(Source::default())]);
    assert_eq!(recent(&log.home, 99, jiff::Timestamp::MIN, |_| true).unwrap().len(), 4);
}

#[test]
fn tampering_is_placed_and_a_restart_does_not_hide_it() {
    type Edit = fn(&mut Vec<String>);
    let cases: [(Edit, &str); 9] = [
        (|lines| lines[1] = lines[1].replace(r#""no""#, r#""yes""#), "line 2 was changed"),
        (|lines| lines[3] = lines[3].replace("ls", "id"), "line 4 was changed"),
        (|lines| lines.insert(2, "junk\n".into()), "line 3 was changed"),
        (|lines| drop(lines.remove(0)), "line 1 holds entry 2"),
        (|lines| drop(lines.remove(2)), "line 3 holds entry 4"),
        (|lines| lines.swap(1, 2), "line 2 holds entry 3"),
        (|lines| lines.truncate(2), "cut off after line 2"),
        (|lines| lines[3].truncate(40), "cut off after line 3"),
        (|lines| lines.clear(), "whole log"),
    ];
    for (edit, expected) in cases {
        let log = Log::with_entries(4);
        log.edit(edit);
        assert!(log.failure().contains(expected), "{}", log.failure());
        log.restart_and_append();
        assert!(log.failure().contains("line "), "{expected}");
    }
}

/// People keep their logs, so the file that this reads must never change.
#[test]
fn a_log_of_format_1_is_read_whole_and_goes_on() {
    let (log, lines) = (Log::with_entries(0), include_str!("format_1.jsonl"));
    let head = r#"{"v":1,"seq":3,"hash":"c25885ea19fb6cdb0cf2b1dd7c8e3d840eade0d39dc51aaa53bbd5a1eb586d40"}"#;
    fs::write(log.home.audit_file(), lines).unwrap();
    fs::write(Head::file(&log.home), head).unwrap();
    let rewritten = recent(&log.home, 9, jiff::Timestamp::MIN, |_| true)
        .unwrap()
        .into_iter()
        .map(|entry| entry.seal().unwrap().0);
    assert!(
        rewritten
            .map(|line| String::from_utf8(line).unwrap())
            .collect::<String>()
            .lines()
            .eq(lines.lines())
    );
    log.restart_and_append();
    assert_eq!(verify(&log.home).unwrap().entries, 4);
}

#[test]
fn a_line_from_another_log_is_noticed() {
    let (log, other) = (Log::with_entries(3), Log::with_entries(0));
    Writer::new(other.home.clone()).append([denial(1, "id"), denial(2, "id")]).unwrap();
    other.edit(|theirs| log.edit(|ours| ours[1] = theirs[1].clone()));
    assert!(log.failure().contains("line 2 does not follow"));
}

#[test]
fn a_removed_log_or_head_is_noticed() {
    let log = Log::with_entries(2);
    fs::remove_file(log.home.audit_file()).unwrap();
    assert!(log.failure().contains("it had 2 entries"));

    let log = Log::with_entries(2);
    fs::remove_file(Head::file(&log.home)).unwrap();
    assert!(log.failure().contains("audit.head was missing"));
    log.restart_and_append();
    assert!(log.failure().contains("audit.head was missing"));
}

#[test]
fn a_crash_at_any_byte_leaves_a_log_that_goes_on() {
    let log = Log::with_entries(1);
    let (head, start) =
        (fs::read(Head::file(&log.home)).unwrap(), fs::read(log.home.audit_file()).unwrap().len());
    log.restart_and_append();
    let whole = fs::read(log.home.audit_file()).unwrap();
    for end in (start + 1..whole.len()).step_by(37).chain([whole.len() - 1, whole.len()]) {
        fs::write(log.home.audit_file(), &whole[..end]).unwrap();
        fs::write(Head::file(&log.home), &head).unwrap();
        let torn_lines = if end < whole.len() - 1 { vec![2] } else { vec![] };
        assert_eq!(verify(&log.home).unwrap().torn_lines, torn_lines);
        log.restart_and_append();
        assert_eq!(
            verify(&log.home).unwrap(),
            Report { entries: 3, torn_lines, ..Report::default() }
        );
    }
}

#[test]
fn lost_entries_are_a_gap_before_and_after_the_log_can_be_written_again() {
    for restarts in [false, true] {
        let log = Log::with_entries(1);
        let (file, aside) = (log.home.audit_file(), log.home.path().join("aside"));
        let mut writer = Writer::new(log.home.clone());
        fs::rename(&file, &aside).unwrap();
        fs::create_dir(&file).unwrap();
        writer.append([denial(2, "ls"), denial(3, "ls")]).unwrap_err();
        writer.note_lost(5);
        fs::remove_dir(&file).unwrap();
        fs::rename(&aside, &file).unwrap();
        assert!(verify(&log.home).unwrap().ends_in_gap);

        if restarts {
            writer = Writer::new(log.home.clone());
        }
        for id in [9, 10] {
            assert_eq!(writer.append([denial(id, "ls")]).unwrap().len(), 1);
        }
        let gaps = vec![(2, (!restarts).then_some(7))];
        assert_eq!(verify(&log.home).unwrap(), Report { entries: 4, gaps, ..Report::default() });
    }
}

#[test]
fn a_copy_saved_on_windows_verifies() {
    let log = Log::with_entries(2);
    log.edit(|lines| *lines = vec!["\u{feff}".into(), lines.concat().replace('\n', "\r\n")]);
    assert_eq!(verify(&log.home).unwrap().entries, 2);
}

/// Entries 1 and 2 in one older file, 3 and 4 in the next, and 5 in the newest.
fn rotated() -> (Log, Vec<std::path::PathBuf>) {
    let log = Log::with_entries(0);
    let mut writer = Writer::new(log.home.clone());
    writer.file_bytes = 1;
    for ids in [1..=2, 3..=4, 5..=5] {
        writer.append(ids.map(|id| denial(id, "ls"))).unwrap();
    }
    let older = older::files(&log.home).unwrap();
    (log, older)
}

#[test]
fn the_chain_runs_through_the_older_files() {
    let (log, older) = rotated();
    assert!(older[0].ends_with("audit.0000000002.jsonl") && older.len() == 2, "{older:?}");
    // A copy that somebody has made is no part of it.
    fs::copy(&older[0], log.home.path().join("audit.2.jsonl")).unwrap();
    log.restart_and_append();
    assert_eq!(verify(&log.home).unwrap().entries, 6);
    let latest = recent(&log.home, 5, jiff::Timestamp::MIN, |_| true)
        .unwrap()
        .into_iter()
        .map(|entry| entry.seq);
    assert_eq!(Vec::from_iter(latest), [2, 3, 4, 5, 6]);
}

#[test]
fn a_crash_between_two_files_breaks_nothing() {
    let log = Log::with_entries(3);
    older::add(&log.home, &Head::read(&log.home).unwrap().unwrap()).unwrap();
    assert_eq!(verify(&log.home).unwrap().entries, 3);
    log.restart_and_append();
    assert_eq!(verify(&log.home).unwrap().entries, 4);
}

#[test]
fn damage_to_any_of_the_files_is_found() {
    type Edit = fn(String) -> Option<String>;
    let cases: [(usize, Edit, &str); 5] = [
        (0, |_| None, "in audit.0000000004.jsonl, line 1 holds entry 3 where entry 1"),
        (1, |_| None, "line 1 holds entry 5 where entry 3"),
        (2, |_| None, "it has 4 of its 5 entries"),
        (0, |text| Some(text.replacen("ls", "id", 1)), "in audit.0000000002.jsonl, line 1 was"),
        (1, |text| Some(text + "junk"), "in audit.0000000004.jsonl, line 3 was changed"),
    ];
    for (index, edit, expected) in cases {
        let (log, mut files) = rotated();
        files.push(log.home.audit_file());
        match edit(fs::read_to_string(&files[index]).unwrap()) {
            Some(text) => fs::write(&files[index], text).unwrap(),
            None => fs::remove_file(&files[index]).unwrap(),
        }
        assert!(log.failure().contains(expected), "{}", log.failure());
    }
}
