//! The MCP (Model Context Protocol) server, through which an agent asks the person and works
//! devices. An agent starts one for each session, and talks to it on standard input and output.
//!
//! It decides nothing: the broker has every rule. Each tool call opens its own connection to the
//! broker, so a call that is cancelled hangs up, and that withdraws its question.
//!
//! | module | job |
//! |---|---|
//! | `server` | what rmcp calls; it finds the tool and makes a `Call` |
//! | `tools` | one module for each group of tools; a tool is an async function |
//! | `call` | a call's time limit and progress, and the session's devices and dialogs |
//! | `broker`, `input`, `options` | reaching the broker, noticing the client's exit, and the command line |
//! | `question`, `reason` | putting a question to the keys, and saying why there was no answer |

mod broker;
mod call;
mod input;
mod options;
mod question;
mod reason;
mod server;
mod tools;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use protocol::{Endpoint, Home};
use rmcp::service::ServerInitializeError;

use self::broker::Broker;
use self::call::devices::bridges::Bridges;
use self::input::Input;
use self::options::Options;
use self::server::Server;

fn main() -> ExitCode {
    support::usage::write_if_asked(|| [Options::command()]);
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("mcp-stdio: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(serve(options));
    // A thread may be blocked on standard input for ever.
    runtime.shutdown_background();
    served
}

async fn serve(options: &Options) -> Result<()> {
    let home = Home::locate(options.home.as_deref())?;
    let endpoint = Endpoint::new(&home, options.socket.as_deref());
    let devices = options.device.iter().map(|spec| options.device_options.for_spec(spec));
    let bridges = Bridges::start(&home, &endpoint, devices);
    let broker = Broker::new(endpoint);
    broker.start_in_background();

    let (stdin, stdout) = rmcp::transport::stdio();
    let input = Input::new(stdin);
    let server = Server::new(options, broker, bridges, input.ended());
    match rmcp::serve_server(server, (input, stdout)).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
