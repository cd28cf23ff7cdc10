//! Which Windows user a process runs as, and an access list for this one alone.
#![allow(unsafe_code)]

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::{io, ptr};

use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use widestring::{U16CStr, U16CString};
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_MAX_SID_SIZE, TOKEN_QUERY, TOKEN_USER, TokenUser,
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
