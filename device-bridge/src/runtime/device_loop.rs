//! The one loop that every kind of device runs in.
//!
//! A kind supplies a [`Driver`] and a way to connect, and [`drive`] calls them in turns:
//!
//! 1. [`Driver::command`] gets every command that is waiting. Commands go first, and all at once,
//!    since the last may be a stop: a motion with a stop right behind it must never be sent.
//! 2. [`Driver::act`] writes to the device, and then tells the broker what is new.
//! 3. The loop waits for a command, for [`Driver::receive`], or for [`Driver::deadline`].
//!
//! Turns go on while there is no connection, so that calls and stops are still answered.

use std::convert::Infallible;
use std::iter;
use std::pin::pin;
use std::time::Duration;

use protocol::device::bridge::{Command, RESPONSE};
use tokio::task::yield_now;
use tokio::time::sleep;

use super::link::Link;
use crate::os::{self, Time};

/// The pause before connecting again. It doubles with each failure.
const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// How long a kind waits for its device to confirm a stop. It gives up `margin` before the broker
/// would, so that the person hears the cause and not only that time ran out.
pub const fn stop_patience(margin: Duration) -> Duration {
    RESPONSE.checked_sub(margin).expect("the margin is within the broker's deadline")
}

/// The I/O of one kind of device. No method may block.
///
/// An error ends the connection. It is the problem that the person sees: the cause, and the fix.
pub trait Driver {
    /// An open port or socket. Dropping it must discard all that it has not sent yet.
    type Connection;

    /// The longest pause between two attempts to connect.
    const LONGEST_PAUSE: Duration = Duration::from_secs(1);
    /// A connection that is lost sooner than this counts as a failed attempt.
    const STEADY_AFTER: Duration = Duration::ZERO;

    fn connected(&mut self, _now: Time, _connection: &Self::Connection) {}

    /// The connection was lost, or could not be made.
    fn disconnected(&mut self, _now: Time, _problem: String) {}

    /// Takes commands in the order in which they came, each with its device's id.
    fn command(&mut self, now: Time, commands: Vec<(String, Command)>);

    /// Does all that is due. It writes to the device before it logs or reports anything, since
    /// what it writes may be a stop.
    async fn act(
        &mut self,
        connection: Option<&mut Self::Connection>,
        link: &Link,
    ) -> Result<(), String>;

    /// Waits for input from the device, and takes it in. It must be safe to cancel.
    async fn receive(&mut self, connection: &mut Self::Connection) -> Result<(), String>;

    /// When to [`act`](Self::act) again even if nothing happens, or [`Time::MAX`].
    fn deadline(&self) -> Time;

    /// Whether it has held back news for lack of [`Link::room`], and should act once there is some.
    fn awaits_room(&self) -> bool {
        false
    }
}

/// Runs `driver` for ever, and calls `connect` whenever it has no connection.
pub async fn drive<D: Driver>(
    mut driver: D,
    mut link: Link,
    connect: impl AsyncFn() -> Result<D::Connection, String>,
) -> Infallible {
    let mut pause = Duration::ZERO;
    loop {
        let mut connected_at = None;
        let attempt = async {
            sleep(pause).await;
            connect().await.inspect(|_| connected_at = Some(os::now()))
        };
        let Err(problem) = take_turns(&mut driver, &mut link, attempt).await;
        let now = os::now();
        driver.disconnected(now, problem);
        let was_steady = connected_at.is_some_and(|since| since + D::STEADY_AFTER <= now);
        pause = if was_steady { FIRST_PAUSE } else { pause * 2 };
        pause = pause.clamp(FIRST_PAUSE, D::LONGEST_PAUSE);
    }
}

/// Runs until `attempt` fails, or the connection that it made is lost.
async fn take_turns<D: Driver>(
    driver: &mut D,
    link: &mut Link,
    attempt: impl Future<Output = Result<D::Connection, String>>,
) -> Result<Infallible, String> {
    let mut attempt = pin!(attempt);
    let (mut connection, mut first) = (None, None);
    loop {
        let waiting = iter::from_fn(|| link.next_waiting());
        driver.command(os::now(), first.take().into_iter().chain(waiting).collect());
        driver.act(connection.as_mut(), link).await?;
        // A device that floods us must not keep the broker's connection from reading a stop.
        yield_now().await;

        let (deadline, awaits_room) = (driver.deadline(), driver.awaits_room());
        let room = link.until_room();
        let input = async {
            if let Some(open) = &mut connection {
                return driver.receive(open).await;
            }
            let opened = attempt.as_mut().await?;
            driver.connected(os::now(), connection.insert(opened));
            Ok(())
        };
        // Input is read only when no command waits. It may change what a device is, and a command
        // was approved for the device as it was.
        tokio::select! {
            biased;
            command = link.next() => first = Some(command),
            outcome = input => outcome?,
            () = room, if awaits_room => {}
            () = os::sleep_until(deadline), if deadline < Time::MAX => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::future::pending;

    use tokio::time::{Instant, timeout};

    use super::*;
    use crate::runtime::link;

    /// Notes what it is asked to do. Its device always has input, and is lost at the first.
    struct Recorder<'a>(&'a RefCell<Vec<String>>);

    impl Driver for Recorder<'_> {
        type Connection = ();

        fn command(&mut self, _: Time, commands: Vec<(String, Command)>) {
            let devices = Vec::from_iter(commands.into_iter().map(|(device, _)| device));
            self.0.borrow_mut().extend((!devices.is_empty()).then(|| devices.join("+")));
        }

        async fn act(&mut self, _: Option<&mut ()>, _: &Link) -> Result<(), String> {
            self.0.borrow_mut().push("act".into());
            Ok(())
        }

        async fn receive(&mut self, (): &mut ()) -> Result<(), String> {
            self.0.borrow_mut().push("receive".into());
            Err("lost".into())
        }

        fn deadline(&self) -> Time {
            Time::MAX
        }
    }

    #[tokio::test(start_paused = true)]
    async fn waiting_commands_come_together_and_before_any_input() {
        let (trace, (link, runtime)) = (RefCell::default(), link::pair());
        let send = |device: &str| runtime.deliver(os::now(), (device.into(), Command::Reset));
        let connect = async || {
            if RefCell::<Vec<_>>::borrow(&trace).len() > 1 {
                return pending().await;
            }
            ["car", "arm"].into_iter().for_each(send);
            Ok(())
        };
        let _ = timeout(Duration::from_secs(1), drive(Recorder(&trace), link, connect)).await;
        assert_eq!(trace.take(), ["act", "car+arm", "act", "receive", "act"]);
    }

    #[tokio::test(start_paused = true)]
    async fn pauses_grow_to_a_limit_and_start_over_after_a_connection() {
        let (trace, (link, _runtime)) = (RefCell::default(), link::pair());
        let (start, attempts) = (Instant::now(), RefCell::new(Vec::new()));
        let connect = async || {
            attempts.borrow_mut().push(start.elapsed().as_millis());
            if attempts.borrow().len() == 7 { Ok(()) } else { Err("missing".to_owned()) }
        };
        let _ = timeout(Duration::from_secs(4), drive(Recorder(&trace), link, connect)).await;
        assert_eq!(attempts.take(), [0, 100, 300, 700, 1500, 2500, 3500, 3600, 3800]);
    }
}
