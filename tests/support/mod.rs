//! What the test programs share.

pub mod processing;
mod rounds;

use std::fmt::Debug;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Wake};
use std::time::Duration;

use hearthbus::{Clock, ErrorKind, Namespace, NamespaceBuilder, Result, Tier};
use proptest::test_runner::{Config, RngSeed};
pub use rounds::rounds;

pub fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn builder(tier: Tier) -> NamespaceBuilder {
    Namespace::builder("shop").tier(tier).clock(Clock::manual())
}

pub fn namespace(tier: Tier) -> Namespace {
    builder(tier).build().unwrap()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Finishes a call that must not have to wait, so that a fault fails the test and does not hang it.
pub trait Now<T>: Future<Output = Result<T>> + Sized {
    #[track_caller]
    fn try_now(self) -> Result<T> {
        Task::new(self).poll().expect("the call is waiting")
    }

    #[track_caller]
    fn now(self) -> T {
        self.try_now().unwrap()
    }

    #[track_caller]
    fn fails(self, kind: ErrorKind, text: &str)
    where
        T: Debug,
    {
        self.try_now().is(kind, text);
    }
}

impl<T, F: Future<Output = Result<T>>> Now<T> for F {}

pub trait Refusal {
    fn is(self, kind: ErrorKind, text: &str);
}

impl<T: Debug> Refusal for Result<T> {
    #[track_caller]
    fn is(self, kind: ErrorKind, text: &str) {
        let error = self.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        assert!(error.to_string().contains(text), "{error}");
    }
}

/// A future that the test polls by hand, and that counts its wake-ups.
pub struct Task<F> {
    future: Pin<Box<F>>,
    wakes: Arc<Wakes>,
}

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

impl<F: Future> Task<F> {
    pub fn new(future: F) -> Self {
        Task { future: Box::pin(future), wakes: Arc::default() }
    }

    #[track_caller]
    pub fn waiting(future: F) -> Self {
        let mut task = Task::new(future);
        assert!(task.poll().is_none(), "the call did not wait");
        task
    }

    pub fn poll(&mut self) -> Option<F::Output> {
        self.wakes.0.store(0, Ordering::SeqCst);
        match self.future.as_mut().poll(&mut Context::from_waker(&self.wakes.clone().into())) {
            Poll::Ready(output) => Some(output),
            Poll::Pending => None,
        }
    }

    pub fn is_woken(&self) -> bool {
        self.wakes.0.load(Ordering::SeqCst) > 0
    }

    #[track_caller]
    pub fn finish(mut self) -> F::Output {
        assert!(self.is_woken(), "the call was not woken");
        self.poll().expect("the call is still waiting")
    }
}

/// The folder of other people's data, which is not part of the project.
pub fn corpus() -> std::path::PathBuf {
    std::env::var_os("HEARTHBUS_CORPUS").expect("set HEARTHBUS_CORPUS to the corpus folder").into()
}
