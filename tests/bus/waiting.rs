use std::sync::Arc;
use std::task::{Context, Wake};
use std::thread;
use std::time::Duration;

use crate::shop::*;

#[test]
fn calls_do_nothing_until_they_are_polled() {
    fn sendable<T: Send>(future: T) -> T {
        future
    }
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    let not_send = std::rc::Rc::new(());
    drop(sendable(sender.send_messages([not_send].into_iter().map(|_| message("b")))));
    drop(sendable((
        sender.send_message(message("b")),
        receiver.try_receive_message(),
        receiver.peek_message(),
    )));
    drop(sendable(shop.transaction().unwrap().commit()));
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[test]
fn a_dropped_receive_takes_nothing() {
    let (_, sender, receiver) = Shop::with(queue().partitioned());
    let waiting = Task::waiting(receiver.receive_message());
    send(&sender, &["a"]);
    drop(waiting);
    assert_eq!(receiver.receive_message().now().delivery_count(), 1);
}

#[test]
fn a_dropped_receive_passes_its_wake_up_on() {
    let (_, sender, receiver) = Shop::with(queue().partitioned());
    let [first, second, third] = [(); 3].map(|()| Task::waiting(receiver.receive_message()));
    send(&sender, &["a"]);
    assert_eq!([first.is_woken(), second.is_woken()], [true, false]);
    drop(first);
    assert_eq!((second.finish().unwrap().delivery_count(), third.is_woken()), (1, false));
}

#[test]
fn a_timeout_runs_on_the_namespaces_clock() {
    let (shop, _, receiver) = Shop::with(queue());
    assert!(receiver.receive_message_with_max_wait_time(Duration::ZERO).now().is_none());
    let waiting = Task::waiting(receiver.receive_messages_with_max_wait_time(5, secs(10)));
    shop.pass(9);
    assert!(!waiting.is_woken());
    shop.pass(1);
    assert!(waiting.finish().unwrap().is_empty());
}

#[test]
fn deleting_or_closing_wakes_the_waiters() {
    for closes in [false, true] {
        let (shop, _, receiver) = Shop::with(queue().partitioned());
        let dead = shop.receiver("q/$DeadLetterQueue");
        let waiting =
            [&receiver, &receiver, &dead].map(|receiver| Task::waiting(receiver.receive_message()));
        if closes {
            shop.close().unwrap()
        } else {
            shop.delete_queue("q").unwrap()
        }
        for task in waiting {
            task.finish().is(if closes { Closed } else { MessagingEntityNotFound }, "'q");
        }
    }
}

#[test]
fn a_waker_may_call_the_broker() {
    struct Meddler(Namespace);
    impl Wake for Meddler {
        fn wake(self: Arc<Self>) {
            self.0.clock().advance(secs(1));
            self.0.create_queue("made", queue()).unwrap();
            send(&self.0.create_sender("front").unwrap(), &["b"]);
        }
    }
    let (shop, _, receiver) = Shop::with(queue());
    shop.queue("front", queue().forward_to("q"))
        .schedule_message(message("a"), shop.later(5))
        .now();
    let mut waiting = Box::pin(receiver.receive_message());
    let meddler = Arc::new(Meddler(shop.0.clone())).into();
    assert!(waiting.as_mut().poll(&mut Context::from_waker(&meddler)).is_pending());
    shop.pass(5);
    assert_eq!(ids(&shop.drain("q")), ["a", "b"]);
}

/// Each message waits for the one before, so one lost wake-up stops the game.
#[test]
fn no_wake_up_is_lost_between_threads() {
    let shop = Shop::new();
    shop.queue("ping", queue().partitioned());
    shop.queue("pong", queue().partitioned());
    shop.queue("front", queue().forward_to("pong"));
    let play = |from, to| {
        let receiver = shop.receiver(from);
        let sender = shop.create_sender(to).unwrap();
        move || {
            for _ in 0..3000 {
                // A receive that is dropped at once races with the others for the wake-up.
                let early = Task::new(receiver.receive_message()).poll();
                let ball = early.unwrap_or_else(|| receiver.receive_message().wait()).unwrap();
                assert_eq!(ball.delivery_count(), 1);
                receiver.complete_message(&ball).wait().unwrap();
                sender.send_message(ball.into_message()).wait().unwrap();
            }
        }
    };
    thread::scope(|scope| {
        for (from, to) in [("ping", "front"), ("pong", "ping")].repeat(3) {
            scope.spawn(play(from, to));
        }
        send(&shop.create_sender("ping").unwrap(), &["ball"]);
    });
    assert_eq!((shop.active("ping"), shop.active("pong")), (1, 0));
}

#[test]
fn racing_senders_store_each_id_once() {
    let (shop, sender, _) = Shop::with(detecting().partitioned());
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for number in 0..5000 {
                    send(&sender, &[&number.to_string()]);
                }
            });
        }
    });
    assert_eq!(shop.active("q"), 5000);
}

#[test]
fn the_system_clock_wakes_a_blocked_thread() {
    let shop = Shop(Namespace::builder("shop").build().unwrap());
    let sender = shop.queue("q", queue().lock_duration(Duration::from_millis(1)));
    let receiver = shop.receiver("q");
    let timed_out = receiver.receive_message_with_max_wait_time(Duration::from_millis(1)).wait();
    assert!(timed_out.unwrap().is_none());
    send(&sender, &["a"]);
    assert_eq!(
        [(); 3].map(|()| receiver.receive_message().wait().unwrap().delivery_count()),
        [1, 2, 3]
    );
}

#[cfg(feature = "stream")]
#[test]
fn a_stream_yields_messages_until_its_entity_goes() {
    use futures_util::StreamExt;
    let (shop, sender, receiver) = Shop::with(queue());
    let mut stream = receiver.stream();
    send(&sender, &["a", "b"]);
    assert_eq!(stream.next().wait().unwrap().unwrap().message_id(), "a");
    assert_eq!(ids(&shop.drain("q")), ["b"]);
    shop.delete_queue("q").unwrap();
    stream.next().wait().unwrap().is(MessagingEntityNotFound, "'q'");
    assert!(stream.next().wait().is_none());
}

#[cfg(feature = "tokio")]
#[tokio::test(start_paused = true)]
async fn a_tokio_clock_follows_paused_time() {
    thread::spawn(|| Clock::tokio().is(InvalidOperation, "inside a tokio runtime")).join().unwrap();
    let shop = Shop(Namespace::builder("shop").clock(Clock::tokio().unwrap()).build().unwrap());
    let sender = shop.queue("q", queue());
    let receiver = shop.receiver("q");
    let start = tokio::time::Instant::now();
    let due = shop.later(86_400);
    sender.schedule_message(message("a"), due).await.unwrap();
    let held = receiver.receive_message().await.unwrap();
    assert_eq!((held.enqueued_time(), start.elapsed().as_secs()), (due, 86_400));
    tokio::time::advance(secs(60)).await;
    receiver.complete_message(&held).await.is(MessageLockLost, "invalid");
}

/// With nobody waiting no timer fires, so each call must find what is overdue by itself.
#[cfg(feature = "tokio")]
#[tokio::test(start_paused = true)]
async fn results_do_not_depend_on_timers() {
    let shop = Shop(builder(Tier::Unrestricted).clock(Clock::tokio().unwrap()).build().unwrap());
    let sender = shop.queue("q", queue().partitions(2).max_size_in_megabytes(1));
    sender.schedule_message(keyed("scheduled", "k"), shop.later(5)).now();
    sender.send_message(megabyte("fills").with_partition_key("k").with_time_to_live(secs(5))).now();
    tokio::time::advance(secs(6)).await;
    sender.send_message(keyed("sent", "k")).now();
    let receiver = shop.receiver("q");
    assert_eq!(ids(&receiver.try_receive_messages(9).now()), ["scheduled", "sent"]);
    tokio::time::advance(secs(60)).await;
    assert_eq!(receiver.try_receive_messages(9).now().len(), 2);
}

#[test]
fn a_deadline_set_during_an_advance_is_played() {
    for round in 0..1000 {
        let (shop, sender, receiver) = Shop::with(queue());
        let waiting = Task::waiting(receiver.receive_message());
        let at = shop.later(1);
        let start = std::sync::Barrier::new(2);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                start.wait();
                sender.schedule_message(message("a"), at).now();
            });
            start.wait();
            for _ in 0..round * 4 {
                std::hint::spin_loop();
            }
            shop.pass(2);
        });
        assert!(waiting.is_woken(), "round {round}");
    }
}

#[test]
fn a_batchs_future_does_not_borrow_its_iterator() {
    let (shop, sender, _) = Shop::with(queue());
    let mut outbox = vec![message("a")];
    let sending = sender.send_messages(outbox.drain(..));
    outbox.push(message("b"));
    sending.now();
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[cfg(feature = "stream")]
#[test]
fn a_stream_lets_other_tasks_run_between_errors() {
    use futures_util::StreamExt;
    let (shop, _, receiver) = Shop::with(queue());
    shop.inject(Fault::fail(ServiceBusy)).unwrap();
    let mut stream = receiver.stream();
    Task::new(stream.next()).poll().unwrap().unwrap().is(ServiceBusy, "injected");
    Task::waiting(stream.next()).finish().unwrap().is(ServiceBusy, "injected");
}
