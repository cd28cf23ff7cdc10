#![allow(unsafe_code)]

use std::fs::{self, File, OpenOptions};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{io, ptr};

use interprocess::os::windows::security_descriptor::{AsSecurityDescriptor, SecurityDescriptor};
use widestring::{U16CStr, U16CString};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, LocalFree, SetHandleInformation};
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, SECURITY_MAX_SID_SIZE,
};
use windows_sys::Win32::Security::{TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW,
};
use windows_sys::Win32::System::Threading::{
    OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

/// Turns a Win32 `BOOL` into a result.
pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The security id, like `S-1-5-21-…`, of the user that a process runs as.
pub fn user_of(pid: u32) -> io::Result<String> {
    #[repr(C)]
    struct User {
        header: TOKEN_USER,
        _room_for_sid: [u8; SECURITY_MAX_SID_SIZE as usize],
    }

    // SAFETY: each handle is owned as soon as its call has succeeded. `user` has the size that
    // is stated, and outlives the id that points into it. `text` is read before it is freed.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        check((!process.is_null()).into())?;
        let process = OwnedHandle::from_raw_handle(process);
        let mut token = ptr::null_mut();
        check(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);

        let (mut user, mut used): (User, _) = (std::mem::zeroed(), 0);
        let (buffer, size) = ((&raw mut user).cast(), size_of::<User>() as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, buffer, size, &mut used))?;
        let mut text = ptr::null_mut();
        check(ConvertSidToStringSidW(user.header.User.Sid, &mut text))?;
        let id = U16CStr::from_ptr_str(text).to_string_lossy();
        LocalFree(text.cast());
        Ok(id)
    }
}

/// An access list that admits this user alone, inherits nothing, and passes on to what is inside.
pub fn only_this_user() -> io::Result<SecurityDescriptor> {
    let rule = format!("D:P(A;OICI;FA;;;{})", user_of(std::process::id())?);
    SecurityDescriptor::deserialize(&U16CString::from_str_truncate(rule))
}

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
