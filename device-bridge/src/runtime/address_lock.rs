//! A file lock that gives one bridge sole use of a device's address.
//!
//! A port may be named by a symlink that leads elsewhere after a replug, so the lock follows it.
//! A bridge that another program started exits when no program wants that address any more.

use std::io;
use std::time::Duration;

use anyhow::Context;
use protocol::{Home, text};
use support::bridges::{Claim, Spec};

const POLL: Duration = Duration::from_millis(400);
/// How many polls in a row must agree before the bridge ends. That gives a program time to restart
/// and keep its bridge, and another bridge time to let go of a port that is no longer its own.
const LOOKS_BEFORE_ENDING: u32 = 3;

#[derive(Debug)]
pub struct AddressLock {
    home: Home,
    spec: Spec,
    /// The address as written, and then the one that it leads to, if that is another.
    claims: Vec<(String, Claim)>,
    only_while_wanted: bool,
    contested_looks: u32,
}

impl AddressLock {
    pub fn take(home: &Home, spec: &Spec, only_while_wanted: bool) -> anyhow::Result<Self> {
        let claims = vec![claim(home, spec.address_as_written())?];
        support::log::keep_short(claims[0].1.log_file());
        let (home, spec) = (home.clone(), spec.clone());
        let mut lock = Self { home, spec, claims, only_while_wanted, contested_looks: 0 };
        lock.follow_symlink()?;
        Ok(lock)
    }

    /// Completes when nobody wants the device, and fails if it turns out to be another bridge's.
    pub async fn until_over(&mut self) -> anyhow::Result<()> {
        let mut unwanted = 0;
        while unwanted < LOOKS_BEFORE_ENDING {
            tokio::time::sleep(POLL).await;
            self.look()?;
            unwanted = if self.is_wanted() { 0 } else { unwanted + 1 };
        }
        tracing::info!("no program wants the device any more");
        Ok(())
    }

    /// Follows the symlink, and fails if another bridge keeps its new target. Until then the lock
    /// on the port itself keeps the two apart.
    fn look(&mut self) -> anyhow::Result<()> {
        match self.follow_symlink() {
            Ok(()) => self.contested_looks = 0,
            // The home cannot be written for now, which the device shows as its problem.
            Err(error) if error.is::<io::Error>() => {}
            Err(_) if self.contested_looks < LOOKS_BEFORE_ENDING => self.contested_looks += 1,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn is_wanted(&self) -> bool {
        !self.only_while_wanted || self.claims.iter().any(|(_, claim)| claim.is_wanted())
    }

    fn follow_symlink(&mut self) -> anyhow::Result<()> {
        let address = self.spec.address();
        match self.claims.iter().position(|(claimed, _)| *claimed == address) {
            Some(index) => self.claims.truncate(index + 1),
            None => {
                self.claims.truncate(1);
                self.claims.push(claim(&self.home, address)?);
            }
        }
        Ok(())
    }
}

fn claim(home: &Home, address: String) -> anyhow::Result<(String, Claim)> {
    let claim = Claim::take(home, &address)?.with_context(|| {
        format!(
            "a bridge for {} is already running; end it, or what started it: a program with \
             --device, or an entry in config.toml",
            text::line(&address, 300)
        )
    })?;
    Ok((address, claim))
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::path::Path;

    use support::bridges::Device;

    use super::*;

    fn plug(folder: &Path, board: &str, port: &str) {
        fs::write(folder.join(port), "").unwrap();
        let _ = fs::remove_file(folder.join(board));
        std::os::unix::fs::symlink(port, folder.join(board)).unwrap();
    }

    fn lock(folder: &Path, board: &str, port: &str) -> AddressLock {
        plug(folder, board, port);
        let device = Device::new(folder.join(board).to_str().unwrap());
        AddressLock::take(&Home::at(folder).unwrap(), &Spec::of(&device).unwrap(), false).unwrap()
    }

    #[test]
    fn two_boards_may_swap_their_ports_but_not_share_one() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path();
        let (mut car, mut arm) = (lock(folder, "car", "tty0"), lock(folder, "arm", "tty1"));
        plug(folder, "car", "tty1");
        plug(folder, "arm", "tty0");
        for _ in 0..=LOOKS_BEFORE_ENDING {
            car.look().and(arm.look()).unwrap();
        }

        plug(folder, "arm", "tty1");
        let error = (0..=LOOKS_BEFORE_ENDING).try_for_each(|_| arm.look()).unwrap_err();
        assert!(error.to_string().contains("tty1 is already running"), "{error}");
    }

    #[test]
    fn a_board_may_come_back_while_the_home_cannot_be_written() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path();
        let (mut car, locks) = (lock(folder, "car", "tty0"), folder.join("bridges"));
        fs::remove_dir_all(&locks).unwrap();
        fs::write(&locks, "in the way").unwrap();
        plug(folder, "car", "tty1");
        (0..=LOOKS_BEFORE_ENDING).try_for_each(|_| car.look()).unwrap();

        fs::remove_file(locks).unwrap();
        car.look().unwrap();
        assert!(car.claims[1].0.ends_with("tty1"));
    }
}
