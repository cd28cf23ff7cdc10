//! The memory and the open files of the programs that last, as the kernel counts them.

use std::fmt;
use std::fs;

use end_to_end::{Program, wait_for};

use super::world::World;

/// The same for a soak of any length, so a longer one finds a smaller leak.
const MAY_GROW: Usage = Usage { kib: 4096, files: 3 };

#[derive(Debug, Clone, Copy, Default)]
struct Usage {
    kib: u64,
    files: u64,
}

impl Usage {
    /// None if it has ended.
    fn of(pid: u32) -> Option<Self> {
        let memory = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        let kib = |field: &str| {
            let line = memory.lines().find_map(|line| line.strip_prefix(field))?;
            line.trim().strip_suffix(" kB")?.parse::<u64>().ok()
        };
        let files = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count() as u64;
        // Some kernels hand out huge pages unasked, at any time.
        Some(Self { kib: kib("Anonymous:")? - kib("AnonHugePages:")?, files })
    }

    fn is_flat_since(self, before: Self) -> bool {
        self.kib <= before.kib + MAY_GROW.kib && self.files <= before.files + MAY_GROW.files
    }
}

/// What each program used when the console was at rest.
pub struct Baseline(Vec<(Program, u32, Usage)>);

impl Baseline {
    pub fn take(world: &mut World) -> Self {
        let usages = programs(world).filter_map(|(it, pid)| Some((it, pid, Usage::of(pid)?)));
        Self(usages.collect())
    }

    /// Waits until those that still run are back there, and gives the worst of each kind.
    #[track_caller]
    pub fn wait_until_flat(&self, world: &mut World) -> Vec<Growth> {
        let running = Vec::from_iter(programs(world));
        let survivors = self.0.iter().filter(|it| running.contains(&(it.0, it.1)));
        let growths = wait_for("memory and files to be flat", || {
            let growths =
                Vec::from_iter(survivors.clone().filter_map(|&(program, pid, before)| {
                    Some(Growth { program, before, after: Usage::of(pid)? })
                }));
            match growths.iter().find(|it| !it.after.is_flat_since(it.before)) {
                Some(leak) => Err(leak.to_string()),
                None => Ok(growths),
            }
        });
        let worst = |program| {
            let alike = growths.iter().filter(|it| it.program == program);
            alike.max_by_key(|it| it.after.kib.saturating_sub(it.before.kib)).copied()
        };
        Program::ALL.into_iter().filter_map(worst).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Growth {
    program: Program,
    before: Usage,
    after: Usage,
}

impl fmt::Display for Growth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { program, before, after } = self;
        write!(f, "{}: {} to {} KiB, ", program.name(), before.kib, after.kib)?;
        write!(f, "{} to {} files", before.files, after.files)
    }
}

fn programs(world: &mut World) -> impl Iterator<Item = (Program, u32)> {
    let bridges = world.devices.iter().map(|it| (Program::Bridge, it.bridge.pid()));
    let servers = world.agents.sessions.iter_mut().map(|it| (Program::Mcp, it.server().pid()));
    [(Program::Broker, world.broker.process.pid())].into_iter().chain(bridges).chain(servers)
}
