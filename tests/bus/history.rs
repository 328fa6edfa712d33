//! All that happened to a message.

use hearthbus::DecisionKind::*;

use crate::shop::*;

fn logged(options: QueueOptions) -> (Shop, Sender, Receiver) {
    let shop = Shop(Namespace::for_test());
    let sender = shop.queue("q", options);
    let receiver = shop.receiver("q");
    (shop, sender, receiver)
}

/// The message "a" has been sent and received.
fn with_locked_message() -> (Shop, Sender, Receiver, ReceivedMessage) {
    let (shop, sender, receiver) = logged(queue());
    send(&sender, &["a"]);
    let received = receiver.receive_message().now();
    (shop, sender, receiver, received)
}

fn kinds(decisions: &[Decision]) -> Vec<DecisionKind> {
    decisions.iter().map(Decision::kind).collect()
}

fn places(decisions: &[Decision]) -> Vec<(DecisionKind, &str)> {
    decisions.iter().map(|decision| (decision.kind(), decision.entity())).collect()
}

#[test]
fn a_life_is_told_in_order() {
    let (shop, sender, receiver, first) = with_locked_message();
    send(&sender, &["b"]);
    receiver.renew_message_lock(&first).now();
    receiver.abandon_message(&first).now();
    receiver.receive_message().now();
    shop.pass(60);
    receiver.defer_message(&receiver.receive_message().now()).now();
    receiver.complete_message(&receiver.receive_deferred_message(1).now()).now();

    let history = shop.history("a");
    let first_half = [Routed, Received, LockRenewed, Abandoned, Received];
    let second_half = [LockLost, Received, Deferred, Received, Completed];
    assert_eq!(kinds(&history), [first_half, second_half].concat());
}

#[test]
fn a_receive_has_its_delivery_count() {
    let (shop, _sender, receiver, first) = with_locked_message();
    receiver.abandon_message(&first).now();
    shop.drain("q");
    let history = shop.history("a");
    assert_eq!(history[1].detail(), "delivery 1, locked until 2030-01-01T00:01:00.000Z");
    assert_eq!(history[3].detail(), "delivery 2, which deleted it");
}

#[test]
fn a_dead_letter_is_followed_back_to_its_queue() {
    let (shop, _sender, receiver, received) = with_locked_message();
    receiver.dead_letter_message(&received).now();
    let dead = shop.receiver("q/$DeadLetterQueue");
    dead.abandon_message(&dead.receive_message().now()).now();
    shop.resubmit_dead_letters("q", 1).now();
    let dead = "q/$DeadLetterQueue";
    assert_eq!(
        places(&shop.history("a")[2..]),
        [(DeadLettered, "q"), (Received, dead), (Abandoned, dead), (Resubmitted, "q")]
    );
}

#[test]
fn a_schedule_is_told_until_it_activates() {
    let (shop, sender, _receiver) = logged(queue());
    sender.schedule_message(message("a"), shop.later(5)).now();
    shop.pass(5);
    assert_eq!(kinds(&shop.history("a")), [Routed, Scheduled, Activated]);
}

#[test]
fn a_cancellation_is_told() {
    let (shop, sender, _receiver) = logged(queue());
    let number = sender.schedule_message(message("a"), shop.later(5)).now();
    sender.cancel_scheduled_message(number).now();
    assert_eq!(kinds(&shop.history("a")), [Routed, Scheduled, Cancelled]);
}

#[test]
fn a_deletion_is_told() {
    let (shop, sender, receiver) = logged(queue());
    send(&sender, &["a"]);
    receiver.purge_messages(None).now();
    assert_eq!(kinds(&shop.history("a")), [Routed, Deleted]);
}

#[test]
fn the_steps_of_a_sessions_lock_are_told_of_its_locked_messages() {
    let shop = Shop(Namespace::for_test());
    shop.queue("q", queue().requires_session()).send_message(in_session("a", "s")).now();
    let session = shop.sessions("q").unwrap().accept_session("s").now();
    session.receive_message().now();
    session.renew_session_lock().now();
    drop(session);
    assert_eq!(kinds(&shop.history("a")), [Routed, Received, LockRenewed, Released]);
}

#[test]
fn a_message_is_followed_from_entity_to_entity() {
    let shop = Shop(Namespace::for_test());
    shop.queue("last", queue());
    shop.queue("next", queue().forward_to("last"));
    let sender = shop.topic(TopicOptions::new());
    let path = shop.subscribe("s", subscription().forward_to("next"));
    send(&sender, &["a"]);
    let way = [(Routed, "t"), (Copied, &path), (Forwarded, &path)];
    let onward = [(Routed, "next"), (Forwarded, "next"), (Routed, "last")];
    assert_eq!(places(&shop.history("a")), [way, onward].concat());
}

#[test]
fn a_generated_id_has_its_send() {
    let (shop, sender, receiver) = logged(queue());
    sender.send_message(Message::new("body")).now();
    let received = receiver.receive_message().now();
    assert_eq!(kinds(&shop.history(received.message_id())), [Routed, Received]);
    assert_eq!(shop.decisions()[0].message_id(), None);
}

#[test]
fn a_refused_batch_is_told_of_each_message() {
    let (shop, sender, _receiver) = logged(queue());
    sender.send_messages([message("a"), megabyte("b")]).try_now().unwrap_err();
    for id in ["a", "b"] {
        let history = shop.history(id);
        assert_eq!(kinds(&history), [Refused]);
        assert!(history[0].detail().starts_with("Send got MessageSizeExceeded"), "{history}");
    }
}

#[test]
fn a_message_that_fails_alone_in_a_grouped_send_is_told() {
    let (shop, sender, _receiver) = logged(queue());
    let _outcomes = sender.send_grouped([megabyte("a")]).now();
    assert_eq!(kinds(&shop.history("a")), [Refused]);
}

#[test]
fn an_id_that_is_too_long_is_found() {
    let (shop, sender, _receiver) = logged(queue());
    let id = "a".repeat(1000);
    sender.send_message(message(&id)).try_now().unwrap_err();
    assert_eq!(kinds(&shop.history(&id)), [Refused]);
}

#[test]
fn injected_faults_are_told() {
    let (shop, sender, _receiver) = logged(detecting());
    shop.inject(Fault::fail(ServiceBusy).times(1)).unwrap();
    shop.inject(Fault::lose_reply().times(1)).unwrap();
    while sender.send_message(message("a")).try_now().is_err() {}
    assert_eq!(kinds(&shop.history("a")), [Refused, Routed, ReplyLost, DroppedDuplicate]);
}

#[test]
fn only_the_failed_part_of_a_batch_of_settlements_is_refused() {
    let (shop, sender, receiver) = logged(queue());
    send(&sender, &["a", "b"]);
    let received = receiver.try_receive_messages(2).now();
    receiver.complete_message(&received[1]).now();
    receiver.complete_messages(&received).try_now().unwrap_err();
    assert_eq!(kinds(&shop.history("a")), [Routed, Received, Completed]);
    assert_eq!(kinds(&shop.history("b")), [Routed, Received, Completed, Refused]);
}

#[test]
fn a_failed_commit_is_told_of_all_its_steps() {
    let (shop, sender, receiver, received) = with_locked_message();
    let mut transaction = shop.transaction().unwrap();
    transaction.complete_message(&receiver, &received).now();
    transaction.send_message(&sender, message("b")).now();
    shop.pass(60);
    transaction.commit().fails(MessageLockLost, "");
    assert_eq!(kinds(&shop.history("a")), [Routed, Received, LockLost, Refused]);
    assert_eq!(kinds(&shop.history("b")), [Refused]);
}

#[test]
fn a_refused_step_of_a_transaction_is_told() {
    let (shop, sender, receiver, received) = with_locked_message();
    shop.pass(60);
    let mut transaction = shop.transaction().unwrap();
    transaction.complete_message(&receiver, &received).try_now().unwrap_err();
    transaction.send_message(&sender, megabyte("b")).try_now().unwrap_err();
    assert_eq!(kinds(&shop.history("a")), [Routed, Received, LockLost, Refused]);
    assert_eq!(kinds(&shop.history("b")), [Refused]);
}

fn completed_under_a_log_of_two() -> Shop {
    let shop = Shop(builder(Tier::Standard).decision_log(2).build().unwrap());
    send(&shop.queue("q", queue()), &["a"]);
    let receiver = shop.receiver("q");
    receiver.complete_message(&receiver.receive_message().now()).now();
    shop
}

#[test]
fn routine_steps_stay_out_of_the_decisions() {
    let shop = completed_under_a_log_of_two();
    assert_eq!(kinds(&shop.decisions()), [Routed]);
}

#[test]
fn routine_steps_stay_within_the_capacity() {
    let shop = completed_under_a_log_of_two();
    let history = shop.history("a");
    assert_eq!(kinds(&history), [Received, Completed]);
    assert!(history.to_string().starts_with("the log is full"), "{history}");
}

#[test]
fn a_receive_on_another_thread_never_comes_before_its_send() {
    const COUNT: usize = 300;
    let (shop, sender, receiver) = logged(queue());
    std::thread::scope(|scope| {
        scope.spawn(|| (0..COUNT).for_each(|n| send(&sender, &[&n.to_string()])));
        let mut left = COUNT;
        while left > 0 {
            left -= receiver.try_receive_messages(1).now().len();
        }
    });
    for n in 0..COUNT {
        assert_eq!(kinds(&shop.history(&n.to_string())), [Routed, Received]);
    }
}

#[test]
fn it_prints_a_line_for_each_entry() {
    let (shop, sender, receiver) = logged(queue());
    send(&sender, &["two\nlines"]);
    receiver.receive_message().now();
    let history = shop.history("two\nlines");
    assert_eq!(history.to_string().lines().count(), 2);
    assert_eq!(format!("{history:?}"), format!("History of \"two\\nlines\":\n{history}"));
}

#[test]
fn it_says_why_it_is_empty() {
    assert!(Namespace::for_test().history("a").to_string().starts_with("nothing has happened"));
    assert!(Shop::new().history("a").to_string().starts_with("the decision log is off"));
}

#[test]
fn a_reset_forgets_it() {
    let (shop, ..) = with_locked_message();
    shop.reset().unwrap();
    assert!(shop.history("a").is_empty());
}
