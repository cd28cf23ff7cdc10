//! Starts the broker's parts, and ends them in order.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Context;
use protocol::Home;
use protocol::transport::{self, Listener};
use support::home::HomeFiles;
use support::latch;
use support::run_record::{self, RunRecord};

use crate::engine::{Engine, Outlets};
use crate::inputs::{self, Config};
use crate::machine::Event;
use crate::options::Cli;
use crate::outputs::notify::Notifier;
use crate::outputs::{disk, freezer, sound};
use crate::processes::agents::Agents;
use crate::store::instance::Instance;
use crate::{os, server};

/// How long a broker that is ending waits for its clients, and then for the disk.
const GRACE: Duration = Duration::from_secs(1);

/// Cues beyond this many are dropped: a late one would only mislead.
const CUE_BACKLOG: usize = 16;

/// Runs a broker until it is told to end.
pub fn run(cli: Cli) -> anyhow::Result<()> {
    if let Some(link) = &cli.buddy_link {
        return inputs::buddy::link::run(link, cli.buddy_pinned.as_deref());
    }
    let home = Home::locate(cli.home.as_deref())?;
    os::keep_private();
    os::allow_clients(server::MAX_CLIENTS);
    if cli.detach {
        home.create()?;
        os::detach(&home.log_file());
    }
    let _instance = Instance::claim(&home)?;
    support::log::keep_short(home.log_file());
    let config = Config::load(&home, &cli.options)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(serve(&home, &cli, config))
}

async fn serve(home: &Home, cli: &Cli, config: Config) -> anyhow::Result<()> {
    let told_to_end = os::told_to_end()?;
    let address = transport::address(home);
    let listener =
        Listener::bind(home).with_context(|| format!("cannot listen at {}", address.display()))?;

    let (audit, audit_jobs) = mpsc::sync_channel(disk::BACKLOG);
    let (latch, latch_jobs) = mpsc::channel();
    let (inputs, input_jobs) = mpsc::channel();
    let (buddy, buddy_jobs) = mpsc::channel();
    let (cues, cues_to_play) = mpsc::sync_channel(CUE_BACKLOG);
    let (freezer, freezer_jobs) = mpsc::channel();
    let outlets = Outlets { audit, latch, freezer, inputs, buddy, cues };
    let engine = Arc::new(Engine::new(outlets.clone(), cli.options.to_args()));
    engine.publish_settings(config.settings());
    // Before any client is served, so that none finds a stop missing or the keys not yet open.
    if latch::is_set(home) || !freezer::frozen_in(home).is_empty() {
        engine.handle(disk::stop_from_disk());
    }
    disk::keep_log(home, &engine, audit_jobs);
    disk::keep_latch(home, &engine, latch_jobs);
    let agents = Arc::new(Agents::load(home));
    freezer::start(home, &engine, &agents, freezer_jobs);
    inputs::start(&engine, config, cli, input_jobs, buddy_jobs)?;
    // Only now, so that options that do not work are never tried again.
    let _record = RunRecord::new(cli.options.in_background().to_args())
        .write(home)
        .inspect_err(|error| tracing::warn!("no hook can start this broker again: {error}"));
    let has_desktop = !cli.for_eval
        && std::env::var_os(support::environment::NO_DESKTOP).is_none_or(|value| value.is_empty());
    if has_desktop && !cli.options.quiet {
        sound::start(&engine, cli.options.feedback, cues_to_play);
    }
    let notifier = Notifier::start();
    tracing::info!("listening at {}", address.display());

    let mut server = server::Server::new(listener, Arc::clone(&engine), agents);
    tokio::select! {
        never = server.accept_clients() => match never {},
        never = engine.keep_time() => match never {},
        never = notifier.follow(&engine), if has_desktop => match never {},
        // Its screen has gone. One that was closed, and did not crash, has removed the record.
        () = engine.asked_to_end() => {}
        () = told_to_end => run_record::remove(home),
    }

    engine.handle(Event::ShuttingDown);
    os::remove_socket(&address);
    server.close(GRACE).await;
    engine.close_lights(|_| true);
    outlets.flush(GRACE);
    notifier.close(GRACE);
    Ok(())
}
