//! A lost lock's error says how the lock ended. That needs no decision log.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Wake, Waker};

use crate::shop::*;

const AZURES_TEXT: &str = "The lock supplied is invalid. Either the lock expired, or the message \
                           has already been removed from the queue. ";
const EXPIRED: &str = "This lock expired at 2030-01-01T00:01:00.000Z";
const CLEARED: &str = "from before the namespace was cleared";

fn with_locked_message() -> (Shop, Sender, Receiver, ReceivedMessage) {
    let (shop, sender, receiver) = Shop::with(queue().max_delivery_count(2000));
    send(&sender, &["a"]);
    let received = receiver.receive_message().now();
    (shop, sender, receiver, received)
}

fn with_locked_session() -> (Shop, SessionReceiver, ReceivedMessage) {
    let shop = Shop::new();
    shop.queue("q", queue().requires_session()).send_message(in_session("a", "s")).now();
    let session = shop.sessions("q").unwrap().accept_session("s").now();
    let received = session.receive_message().now();
    (shop, session, received)
}

#[test]
fn an_expired_lock_says_when_after_azures_text() {
    let (shop, _sender, receiver, received) = with_locked_message();
    shop.pass(90);
    receiver.complete_message(&received).fails(MessageLockLost, &format!("{AZURES_TEXT}{EXPIRED}"));
}

#[test]
fn an_expired_lock_says_so_after_another_receiver_completed_the_message() {
    let (shop, _sender, receiver, received) = with_locked_message();
    shop.pass(60);
    receiver.complete_message(&receiver.receive_message().now()).now();
    receiver.complete_message(&received).fails(MessageLockLost, EXPIRED);
}

#[test]
fn a_renewed_lock_expires_at_its_new_end() {
    let (shop, _sender, receiver, received) = with_locked_message();
    shop.pass(30);
    receiver.renew_message_lock(&received).now();
    shop.pass(90);
    receiver.renew_message_lock(&received).fails(MessageLockLost, "at 2030-01-01T00:01:30.000Z");
}

#[test]
fn a_settled_delivery_says_how_it_was_settled() {
    let settlements = [
        (Settlement::complete(), "completed"),
        (Settlement::abandon(), "abandoned"),
        (Settlement::defer(), "deferred"),
        (Settlement::dead_letter(), "dead-lettered"),
    ];
    for (settlement, word) in settlements {
        let (shop, _sender, receiver, received) = with_locked_message();
        receiver.settle_message(&received, settlement).now();
        shop.pass(90);
        let text = format!("already settled: it was {word}");
        receiver.complete_message(&received).fails(MessageLockLost, &text);
    }
}

#[test]
fn a_transaction_says_how_its_earlier_step_settled_the_message() {
    let (shop, _sender, receiver, received) = with_locked_message();
    let mut transaction = shop.transaction().unwrap();
    transaction.settle_message(&receiver, &received, Settlement::defer()).now();
    transaction.complete_message(&receiver, &received).fails(MessageLockLost, "it was deferred");
}

#[test]
fn an_injected_loss_says_so_each_time() {
    let (shop, _sender, receiver, received) = with_locked_message();
    shop.inject(Fault::lose_lock().times(1)).unwrap();
    receiver.complete_message(&received).fails(MessageLockLost, "injected fault");
    receiver.complete_message(&received).fails(MessageLockLost, "injected fault");
}

#[test]
fn a_forgotten_end_is_not_guessed() {
    let (_shop, _sender, receiver, first) = with_locked_message();
    receiver.abandon_message(&first).now();
    for _ in 0..1024 {
        receiver.abandon_message(&receiver.receive_message().now()).now();
    }
    receiver.complete_message(&receiver.receive_message().now()).now();
    receiver.complete_message(&first).fails(MessageLockLost, &format!("{AZURES_TEXT}Renew"));
}

#[test]
fn a_cleared_message_is_not_taken_for_a_completed_one() {
    let (shop, _sender, receiver, received) = with_locked_message();
    shop.clear().unwrap();
    receiver.complete_message(&received).fails(MessageLockLost, CLEARED);
}

#[test]
fn a_held_sessions_message_says_that_it_was_cleared() {
    let (shop, session, received) = with_locked_session();
    shop.clear().unwrap();
    session.complete_message(&received).fails(SessionLockLost, CLEARED);
}

#[test]
fn a_session_says_when_it_expired() {
    let (shop, session, received) = with_locked_session();
    shop.pass(90);
    session.complete_message(&received).fails(SessionLockLost, EXPIRED);
}

#[test]
fn a_session_says_that_its_loss_was_injected() {
    let (shop, session, _received) = with_locked_session();
    shop.inject(Fault::lose_lock()).unwrap();
    session.renew_session_lock().fails(SessionLockLost, "injected fault");
}

#[test]
fn a_released_session_says_so_to_its_holder() {
    let (_shop, session, _) = with_locked_session();
    session.close().now();
    session.session_state().fails(SessionLockLost, "released by its holder");
}

#[test]
fn a_released_session_says_so_to_its_next_holder() {
    let (shop, session, received) = with_locked_session();
    session.close().now();
    let next = shop.sessions("q").unwrap().accept_session("s").now();
    next.complete_message(&next.receive_message().now()).now();
    next.complete_message(&received).fails(SessionLockLost, "released by its holder");
}

#[test]
fn a_sessions_message_says_that_it_was_completed() {
    let (_shop, session, received) = with_locked_session();
    session.complete_message(&received).now();
    session.complete_message(&received).fails(SessionLockLost, "it was completed");
}

/// Completes a message when it is woken, and keeps the refusal.
struct LateWorker {
    receiver: Receiver,
    message: OnceLock<ReceivedMessage>,
    refusal: OnceLock<Error>,
}

impl Wake for LateWorker {
    fn wake(self: Arc<Self>) {
        let completed = self.receiver.complete_message(self.message.get().unwrap()).try_now();
        self.refusal.set(completed.unwrap_err()).unwrap();
    }
}

#[test]
fn an_overdue_lock_says_that_it_expired_before_its_deadline_is_played() {
    let shop = Shop(Namespace::for_test());
    send(&shop.queue("q", queue()), &["a"]);
    let receiver = shop.receiver("q");
    let worker =
        Arc::new(LateWorker { receiver, message: OnceLock::new(), refusal: OnceLock::new() });
    // This timer is set before the lock's, so it is the first to fire at that instant.
    let mut sleep = pin!(shop.clock().sleep(secs(60)));
    let waker = Waker::from(worker.clone());
    assert!(sleep.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    worker.message.set(worker.receiver.receive_message().now()).unwrap();
    shop.pass(60);

    assert!(worker.refusal.get().unwrap().to_string().contains(EXPIRED));
    let history = shop.history("a");
    assert_eq!(history[2].kind(), DecisionKind::Refused, "{history}");
}
