//! The `hearthbus` program: a namespace as a server, and tools around it.

mod admin_client;
mod advise;
mod backup;
mod check;
mod export;
mod keys;
mod log;
mod output;
mod peek;
mod purge;
mod resubmit;
mod route;
mod send;
mod serve;
mod set_partitions;
mod setup;
mod signals;
mod status;
mod tls;

use std::error::Error;
use std::io;
use std::process::ExitCode;

use clap::Parser;
use output::tell;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A server spends over a quarter of its time in the system's allocator. The library leaves the choice
/// to its users.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// AMQP's usual port, on which the admin API is served too.
const DEFAULT_PORT: u16 = 5672;
/// The exit code for a command line that makes no sense.
const EXIT_USAGE: u8 = 2;
/// Some of Windows's programs start a text with this.
const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// A message broker with the behaviour of Azure Service Bus and Event Hubs.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Serve a namespace to the Azure SDKs and Kafka's clients until a signal stops it
    Serve(serve::Serve),
    /// Check a Config.json or a template by every rule that serve would apply, and count what it has
    Check(check::Check),
    /// Tell whether duplicate detection or adding partitions will hurt a topology
    Advise(advise::Advise),
    /// Print a topology as a Resource Manager template, and name what Azure lacks
    Export(export::Export),
    /// Read keys from stdin, one a line, and print the partition of each
    Route(route::RouteKeys),
    /// Add partitions to an event hub on a running server
    SetPartitions(set_partitions::SetPartitions),
    /// List the entities of a running server, with their counts
    Status(status::Status),
    /// Print messages or events of a running server, and disturb none
    Peek(peek::Peek),
    /// Send one message or event to a running server
    Send(send::SendMessage),
    /// Delete the messages of a queue or subscription that could be received now
    Purge(purge::Purge),
    /// Return dead letters to their queue or subscription
    Resubmit(resubmit::Resubmit),
    /// Have a running server copy its data to a new folder of its --backups, and print that
    Backup(backup::Backup),
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Command::Serve(command) => block_on(command.run()),
            Command::Check(command) => command.run(),
            Command::Advise(command) => command.run(),
            Command::Export(command) => command.run(),
            Command::Route(command) => command.run(),
            Command::SetPartitions(command) => block_on(command.run()),
            Command::Status(command) => block_on(command.run()),
            Command::Peek(command) => block_on(command.run()),
            Command::Send(command) => block_on(command.run()),
            Command::Purge(command) => block_on(command.run()),
            Command::Resubmit(command) => block_on(command.run()),
            Command::Backup(command) => block_on(command.run()),
        }
    }
}

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(help) if !help.use_stderr() => help.exit(),
        // clap would print this itself, but it may quote an argument that holds a secret.
        Err(usage) => {
            tell(format_args!("{}", usage.to_string().trim_end()));
            return ExitCode::from(EXIT_USAGE);
        }
    };
    match command.run() {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever was reading the output has all that they wanted.
        Err(error) if is_broken_pipe(error.as_ref()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}

fn is_broken_pipe(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
