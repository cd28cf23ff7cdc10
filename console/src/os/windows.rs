//! Windows.
#![allow(unsafe_code)]

use std::io::{self, PipeWriter};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::{Child, Stdio};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use windows_sys::Win32::System::Console::{CTRL_CLOSE_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::JobObjects::JobObjectExtendedLimitInformation;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, SetInformationJobObject,
};
use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
};
use windows_sys::Win32::System::Pipes::{PIPE_NOWAIT, SetNamedPipeHandleState};

/// Windows ends a process 5 s after its console is closed.
const TIME_TO_LEAVE: Duration = Duration::from_secs(4);

/// The screen's end of the line that carries its keys to the broker.
pub type KeyWire = PipeWriter;

/// The screen's end, which never blocks, and the broker's standard input.
pub fn key_wire() -> io::Result<(KeyWire, Stdio)> {
    let (theirs, ours) = io::pipe()?;
    // SAFETY: the handle is an open pipe, and the mode outlives the call.
    check(unsafe {
        SetNamedPipeHandleState(ours.as_raw_handle(), &PIPE_NOWAIT, ptr::null(), ptr::null())
    })?;
    Ok((ours, theirs.into()))
}

/// Catches requests to end this process. The result tells whether one has come.
pub fn watch_for_ending() -> io::Result<impl Fn() -> bool> {
    static ASKED: AtomicBool = AtomicBool::new(false);
    extern "system" fn handle(event: u32) -> i32 {
        ASKED.store(true, Ordering::Relaxed);
        // For a closed window, returning ends the process, before the screen has tidied up.
        if event == CTRL_CLOSE_EVENT {
            std::thread::sleep(TIME_TO_LEAVE);
        }
        1
    }
    // SAFETY: the handler is a plain function that may run on any thread.
    check(unsafe { SetConsoleCtrlHandler(Some(handle), 1) })?;
    Ok(|| ASKED.load(Ordering::Relaxed))
}

/// While it lives, so may the child. However this process ends, the child ends too.
pub struct Tether {
    _job: OwnedHandle,
}

pub fn tether(child: &Child) -> io::Result<Tether> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    // SAFETY: the job is owned once it exists, and `limits` has the size that is stated.
    unsafe {
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        check((!job.is_null()).into())?;
        let tether = Tether { _job: OwnedHandle::from_raw_handle(job) };
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        check(SetInformationJobObject(job, class, (&raw const limits).cast(), size))?;
        check(AssignProcessToJobObject(job, child.as_raw_handle()))?;
        Ok(tether)
    }
}

/// A broker in another logon session cannot be asked, and is ended by force instead.
pub fn ask_to_end(pid: u32) -> io::Result<()> {
    keyboard_broker::os::ask_to_end(pid).or_else(|_| support::process::kill(pid))
}

/// Every user may open a serial port.
pub fn may_open(_port: &str) -> bool {
    true
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
