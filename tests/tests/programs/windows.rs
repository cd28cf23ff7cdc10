//! What is particular to Windows. `tests/run --wine` runs it under Wine.

use std::fs;
use std::path::{Path, PathBuf};

use end_to_end::{Console, Finished, Hook, Keys, Program, Watch};
use protocol::{Home, transport};
use serde_json::Value;
use support::latch;

#[test]
fn an_installed_hook_works_for_a_user_with_spaces_and_accents_in_every_path() {
    let console = Console::with_home(r"Zoë O'Neil 李\AppData\Local\midi-console");
    let user = console.root().join("Zoë O'Neil 李");
    let programs = user.join("Prögram Files (x86) & more");
    fs::create_dir_all(&programs).unwrap();
    for program in Program::ALL.map(Program::path) {
        fs::copy(&program, programs.join(program.file_name().unwrap())).unwrap();
    }
    let mut install = console.scrubbed(programs.join("midi-console.exe"));
    install.env("USERPROFILE", &user).env_remove("CLAUDE_CONFIG_DIR");
    Finished::run(install.args(["hooks", "install", "claude"])).success();

    let settings = fs::read(user.join(r".claude\settings.json")).unwrap();
    let settings: Value = serde_json::from_slice(&settings).unwrap();
    let hook = &settings["hooks"]["PermissionRequest"][0]["hooks"][0];
    let relay = hook["command"].as_str().unwrap();
    assert!(relay.ends_with(r"& more\hook-relay.exe") && !relay.starts_with(r"\\?\"), "{relay}");

    let mut broker = console.broker();
    let mut command = console.configured(hook);
    let hook = Hook::start(&mut command, console.call("touch a").permission_request().to_string());
    broker.tap();
    assert_eq!(hook.reply().decision(), Some("allow"));
}

#[test]
fn the_default_home_is_in_the_users_local_application_data() {
    let console = Console::new();
    let mut stop = console.scrubbed(Program::Console.path());
    // Git Bash sets the first, and an agent may freeze the second.
    stop.envs(["HOME", "LOCALAPPDATA"].map(|name| (name, console.project())));
    Finished::run(stop.arg("stop")).success();
    let home = Home::at(console.user_folder().join(r"AppData\Local\midi-console")).unwrap();
    assert!(latch::is_set(&home));
}

#[test]
fn each_spelling_of_a_home_leads_to_the_same_broker() {
    let console = Console::with_home("Zoë");
    let broker = console.broker();
    let usual = console.home().path().to_str().unwrap();
    for spelling in [usual.to_uppercase(), usual.replace('\\', "/") + "/", format!(r"\\?\{usual}")]
    {
        let status = Home::at(&spelling).unwrap().try_status();
        assert_eq!(status.map(|it| it.broker.pid), Ok(broker.process.pid()), "{spelling}");
    }
}

#[test]
fn the_pipe_and_the_home_admit_one_user_alone() {
    let console = Console::new();
    let _broker = console.broker();
    let objects: [PathBuf; 2] = [transport::address(console.home()), console.home().path().into()];
    for object in objects {
        let list = os::access_list(&object);
        // Wine keeps a folder's list as a Unix mode, and reads the system's account into any.
        let entries = Vec::from_iter(list.split_terminator(')').filter(|it| !it.ends_with(";SY")));
        let [only] = entries[..] else { panic!("{}: {list}", object.display()) };
        // `LA` is how the first administrator's account is written.
        let is_a_user = only.contains(";S-1-5-21-") || only.ends_with(";LA");
        assert!(only.contains("(A;") && is_a_user, "{}: {list}", object.display());
    }
}

#[allow(unsafe_code)]
mod os {
    use std::os::windows::fs::OpenOptionsExt;
    use std::os::windows::io::AsRawHandle;
    use std::ptr::null_mut;

    use widestring::U16CStr;
    use windows_sys::Win32::Security::Authorization::{
        ConvertSecurityDescriptorToStringSecurityDescriptorW as describe, GetSecurityInfo,
        SDDL_REVISION_1, SE_KERNEL_OBJECT,
    };
    use windows_sys::Win32::Security::DACL_SECURITY_INFORMATION as LIST;
    use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS;

    use super::*;

    /// The access list of a pipe or folder, as text: `D:(A;;FA;;;WHO)(…)`.
    pub fn access_list(path: &Path) -> String {
        let mut options = fs::File::options();
        options.read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
        // A pipe is busy for a moment after each client.
        let object = end_to_end::wait_for("it to open", || options.open(path));
        let (handle, kind) = (object.as_raw_handle(), SE_KERNEL_OBJECT);
        let (mut found, mut text, no_id) = (null_mut(), null_mut(), null_mut());
        // SAFETY: the handle is open, each result is checked before its use, and none is freed.
        unsafe {
            let error = GetSecurityInfo(
                handle,
                kind,
                LIST,
                no_id,
                no_id,
                null_mut(),
                null_mut(),
                &mut found,
            );
            assert_eq!(error, 0);
            assert_ne!(describe(found, SDDL_REVISION_1, LIST, &mut text, null_mut()), 0);
            U16CStr::from_ptr_str(text).to_string_lossy()
        }
    }
}
