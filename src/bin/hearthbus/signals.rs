//! The signals at which a server stops in good order.

use std::io;

/// A future that ends when a signal asks the server to stop. The handlers are in place as soon as
/// this returns, before the future is polled.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use std::task::Poll;

    use tokio::signal::unix::{SignalKind, signal};

    let mut signals = vec![signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    if hangup_would_kill() {
        signals.push(signal(SignalKind::hangup())?);
    }
    Ok(std::future::poll_fn(move |context| {
        let has_come = signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
        if has_come { Poll::Ready(()) } else { Poll::Pending }
    }))
}

/// Whether a hangup is known not to be ignored. Under `nohup` it is ignored, and a handler would undo
/// that. Only Linux tells which signals are ignored.
#[cfg(unix)]
fn hangup_would_kill() -> bool {
    const HANGUP_BIT: u64 = 1;
    ignored_signals().is_some_and(|mask| mask & HANGUP_BIT == 0)
}

/// The signals that this process ignores, as a mask whose lowest bit is signal 1.
#[cfg(unix)]
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}

/// A future that ends at Ctrl-C.
#[cfg(not(unix))]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
