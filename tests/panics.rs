//! A panic in a user's waker or subscriber harms no other caller. This is a program of its own,
//! because it sets the subscriber of the whole process.

#[path = "support/mod.rs"]
pub mod support;

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake};
use std::time::Duration;

use hearthbus::*;
use support::*;
use tracing_subscriber::Layer;
use tracing_subscriber::layer::{Context as Spans, SubscriberExt};

const MOMENT: Duration = Duration::from_millis(20);

struct Rude(mpsc::Sender<()>);

impl Wake for Rude {
    fn wake(self: Arc<Self>) {
        self.0.send(()).unwrap();
        panic!("a rude waker");
    }
}

struct RudeSubscriber;

impl<S: tracing::Subscriber> Layer<S> for RudeSubscriber {
    fn on_event(&self, event: &tracing::Event<'_>, _: Spans<'_, S>) {
        assert!(!format!("{event:?}").contains("rude-queue"), "a rude subscriber");
    }
}

/// Fails, and does not hang, if the call is never woken.
fn in_time<T: Send + 'static>(call: impl Future<Output = T> + Send + 'static) -> T {
    let (finished, result) = mpsc::channel();
    std::thread::spawn(move || finished.send(call.wait()));
    result.recv_timeout(secs(30)).expect("no timer fired")
}

#[test]
fn timers_still_fire_after_a_waker_panics_on_the_timer_thread() {
    let shop = Namespace::builder("shop").build().unwrap();
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let receiver = shop.create_receiver("q").unwrap();
    let (woke, woken) = mpsc::channel();
    let waker = Arc::new(Rude(woke)).into();
    let rude_receiver = receiver.clone();
    let mut rude = pin!(rude_receiver.receive_message_with_max_wait_time(10 * MOMENT));
    if rude.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
        woken.recv().unwrap();
    }
    let later = in_time(async move { receiver.receive_message_with_max_wait_time(MOMENT).await });
    assert!(later.unwrap().is_none());
}

#[test]
fn a_waker_that_panics_fails_neither_the_sender_nor_the_next_receiver() {
    let shop = namespace(Tier::Standard);
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let receiver = shop.create_receiver("q").unwrap();
    let (woke, _woken) = mpsc::channel();
    let waker = Arc::new(Rude(woke)).into();
    let mut rude = pin!(receiver.receive_message());
    assert!(rude.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    let polite = Task::waiting(receiver.receive_message());
    shop.create_sender("q").unwrap().send_messages([Message::new("a"), Message::new("b")]).now();
    assert_eq!(polite.finish().unwrap().body(), "a");
}

#[test]
fn a_lock_still_ends_when_the_subscriber_panics_at_hearing_of_it() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(RudeSubscriber))
        .unwrap();
    let shop = Namespace::builder("shop").build().unwrap();
    shop.create_queue("rude-queue", QueueOptions::new().lock_duration(MOMENT)).unwrap();
    shop.create_sender("rude-queue").unwrap().send_message(Message::new("a")).now();
    let receiver = shop.create_receiver("rude-queue").unwrap();
    receiver.receive_message().now();
    assert_eq!(
        in_time(async move { receiver.receive_message().await }).unwrap().delivery_count(),
        2
    );
}
