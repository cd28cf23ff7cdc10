//! What a program that runs in the background, as the broker and a bridge do, needs from the OS.

use std::io;
use std::time::Duration;

/// A clock that nobody can set, and that runs on while the machine sleeps.
#[cfg(unix)]
pub fn now() -> Duration {
    use rustix::time::{ClockId, clock_gettime};

    #[cfg(target_os = "linux")]
    let clock = ClockId::Boottime;
    // On macOS this one counts sleep, and the one behind `Instant` does not.
    #[cfg(not(target_os = "linux"))]
    let clock = ClockId::Monotonic;
    Duration::try_from(clock_gettime(clock)).unwrap_or_default()
}

/// A clock that nobody can set, and that runs on while the machine sleeps.
#[cfg(windows)]
pub fn now() -> Duration {
    use std::sync::LazyLock;
    use std::time::Instant;

    // `Instant` is the performance counter here, which counts standby and hibernation.
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

/// Lets go of the starter's terminal, and of its folder, which may be on a disk to be ejected.
pub fn detach() {
    #[cfg(unix)]
    let _ = rustix::process::setsid();
    let _ = std::env::set_current_dir(std::path::MAIN_SEPARATOR_STR);
}

/// Completes when the OS passes on a request to end.
pub fn told_to_end() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate, mut hangup) = {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
        let [interrupt, terminate, hangup] = kinds.map(signal);
        (interrupt?, terminate?, hangup?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate, mut hangup) = {
        use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
        (ctrl_c()?, ctrl_break()?, ctrl_close()?)
    };
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
