#![allow(unsafe_code)]

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use interprocess::os::windows::security_descriptor::AsSecurityDescriptor;
use protocol::transport::windows_user::{check, only_this_user};
use widestring::U16CString;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW,
};

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let (Some(parent), Some(name), false) = (path.parent(), path.file_name(), path.is_dir()) else {
        return Ok(());
    };
    fs::create_dir_all(parent)?;
    // In the `\\?\` form, which has no limit of 260 characters.
    let wide = U16CString::from_os_str_truncate(fs::canonicalize(parent)?.join(name));
    let access = only_this_user()?;
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: access.as_sd().cast_mut(),
        bInheritHandle: 0,
    };
    // SAFETY: the path ends in a NUL, and the descriptor outlives the call, which only reads it.
    let created = check(unsafe { CreateDirectoryW(wide.as_ptr(), &attributes) });
    created.or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// A file takes the access list of its folder.
pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

/// NTFS journals a new name with the file's own sync.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Not `%TEMP%`, on which an agent's programs and the person's may disagree.
pub fn spare_folders() -> Vec<PathBuf> {
    Vec::from_iter(std::env::home_dir().map(|user| user.join(r"AppData\Local\Temp")))
}

/// No other user can write in the [spare folders](spare_folders).
pub fn is_own_file(path: &Path) -> bool {
    path.is_file()
}

/// A pipe cannot be deleted, so it always names its broker, and no file has to.
pub fn hold(_: &File) -> io::Result<()> {
    Ok(())
}

pub fn holder(_: &File) -> Option<u32> {
    None
}

/// Starts a program with no console window, which outlives its starter.
pub fn spawn_in_background(command: &mut Command) -> io::Result<Child> {
    // A child gets every inheritable handle, and an agent waits until its hook's output closes.
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: it only changes a flag, and fails cleanly for a handle that is not valid.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let flags = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    match command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB).spawn() {
        // The starter's job does not let its children go.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            command.creation_flags(flags).spawn()
        }
        spawned => spawned,
    }
}
