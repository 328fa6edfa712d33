//! The `hearthbus` program: a namespace as a server, and tools around it.

mod check;
mod log;
mod remote;
mod route;
mod serve;
mod setup;
mod signals;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A message broker with the behaviour of Azure Service Bus and Event Hubs.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Serve a namespace to the Azure SDKs and Kafka's clients until a signal stops it
    Serve(serve::Serve),
    /// Check a Config.json by every rule that serve would apply, and count what it has
    Check(check::Check),
    /// Read keys from stdin, one a line, and print the partition of each
    Route(route::Route),
    /// Add partitions to an event hub on a running server
    SetPartitions(remote::SetPartitions),
    /// List the entities of a running server, with their counts
    Status(remote::Status),
}

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(usage) => {
            tell(format_args!("{}", usage.to_string().trim_end()));
            return ExitCode::from(2);
        }
    };
    let ran = match command {
        Command::Serve(command) => block_on(command.run()),
        Command::Check(command) => command.run(),
        Command::Route(command) => command.run(),
        Command::SetPartitions(command) => block_on(command.run()),
        Command::Status(command) => block_on(command.run()),
    };
    // Whoever was reading has all that they wanted.
    let is_unread = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    match ran {
        Err(error) if !error.downcast_ref().is_some_and(is_unread) => {
            tell(format_args!("error: {error}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(command)
}

/// Unlike `eprintln`, it does not panic when stderr is closed.
fn tell(line: std::fmt::Arguments<'_>) {
    let _ = writeln!(io::stderr(), "{}", without_secrets(&line.to_string()));
}

/// An error may quote an argument, and a connection string may be given in the wrong place.
fn without_secrets(text: &str) -> String {
    const MARK: &str = "SharedAccessKey=";
    let ends_secret = |c: char| c.is_whitespace() || ";'".contains(c);
    let hide = |rest: &str| match rest.find(ends_secret).unwrap_or(rest.len()) {
        0 => format!("{MARK}{rest}"),
        end => format!("{MARK}<secret>{}", &rest[end..]),
    };
    let mut parts = text.split(MARK);
    parts.next().unwrap_or_default().to_owned() + &parts.map(hide).collect::<String>()
}
