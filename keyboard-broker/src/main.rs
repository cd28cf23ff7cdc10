use std::process::ExitCode;

use clap::{CommandFactory, Parser};

fn main() -> ExitCode {
    support::usage::write_if_asked(|| [keyboard_broker::Cli::command()]);
    let cli = keyboard_broker::Cli::parse();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();

    // With a thread gone, the broker might look alive and yet hear no stop.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report_panic(panic);
        std::process::abort();
    }));

    match keyboard_broker::run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("keyboard-broker: {error:#}");
            ExitCode::FAILURE
        }
    }
}
