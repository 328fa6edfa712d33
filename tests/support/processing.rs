//! Running a processor by hand, on a manual clock.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

use hearthbus::{Clock, HandlerOptions, Result};

use super::Task;

/// A shutdown signal that the test gives.
#[derive(Clone, Default)]
pub struct Signal(Arc<Mutex<SignalState>>);

#[derive(Default)]
struct SignalState {
    is_given: bool,
    waker: Option<Waker>,
}

impl Signal {
    pub fn give(&self) {
        let mut state = self.0.lock().unwrap();
        state.is_given = true;
        if let Some(waker) = state.waker.take() {
            waker.wake();
        }
    }

    pub fn given(&self) -> impl Future<Output = ()> + Send + use<> {
        let signal = self.clone();
        poll_fn(move |context| {
            let mut state = signal.0.lock().unwrap();
            state.waker = Some(context.waker().clone());
            if state.is_given { Poll::Ready(()) } else { Poll::Pending }
        })
    }
}

/// Lines that handlers write for the test to read.
#[derive(Clone, Default)]
pub struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    pub fn add(&self, line: impl ToString) {
        self.0.lock().unwrap().push(line.to_string());
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// Options that write each reported error here.
    pub fn as_on_error(&self) -> HandlerOptions {
        let notes = self.clone();
        HandlerOptions::new().on_error(move |error, _| notes.add(error))
    }

    #[track_caller]
    pub fn has_only(&self, text: &str) {
        let lines = self.take();
        assert!(lines.len() == 1 && lines[0].contains(text), "{lines:?}");
    }
}

type Processing<'a> = Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>>;

/// A processor that is polled only when it has been woken, so that a lost wake-up fails the test.
pub struct Running<'a> {
    task: Task<Processing<'a>>,
    clock: Clock,
    result: Option<Result<()>>,
}

impl<'a> Running<'a> {
    pub fn start(clock: &Clock, processing: impl Future<Output = Result<()>> + Send + 'a) -> Self {
        let mut task = Task::new(Box::pin(processing) as Processing<'a>);
        let result = task.poll();
        let mut running = Running { task, clock: clock.clone(), result };
        running.catch_up();
        running
    }

    /// Lets it do all that it can without the time moving.
    pub fn catch_up(&mut self) {
        for _ in 0..100_000 {
            if self.result.is_some() || !self.task.is_woken() {
                return;
            }
            self.result = self.task.poll();
        }
        panic!("the processor never comes to rest");
    }

    /// Lets it run for this many seconds, a tenth of a second at a time.
    pub fn run_for(&mut self, seconds: u64) {
        self.catch_up();
        for _ in 0..seconds * 10 {
            self.clock.advance(Duration::from_millis(100));
            self.catch_up();
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.catch_up();
        self.result.is_some()
    }

    #[track_caller]
    pub fn result(mut self) -> Result<()> {
        self.catch_up();
        self.result.expect("the processor is still running")
    }
}
