use crate::shop::*;

fn two_failing_sends() -> Fault {
    Fault::fail(ServiceBusy).on("Q").during(Operation::Send).times(2)
}

#[test]
fn a_fault_spares_other_entities() {
    let (shop, ..) = Shop::with(queue());
    let fault = shop.inject(two_failing_sends()).unwrap();
    send(&shop.queue("other", queue()), &["spared"]);
    assert_eq!(fault.hits(), 0);
}

#[test]
fn a_fault_spares_other_operations() {
    let (shop, _, receiver) = Shop::with(queue());
    let fault = shop.inject(two_failing_sends()).unwrap();
    assert!(receiver.try_receive_message().now().is_none());
    assert_eq!(fault.hits(), 0);
}

#[test]
fn a_fault_hits_so_many_times() {
    let (shop, sender, _) = Shop::with(queue());
    let fault = shop.inject(two_failing_sends()).unwrap();
    assert_eq!(
        [0; 3].map(|_| sender.send_message(message("a")).try_now().is_ok()),
        [false, false, true]
    );
    assert_eq!((fault.hits(), shop.active("q")), (2, 1));
}

#[test]
fn a_topic_includes_its_subscriptions_until_the_fault_is_removed() {
    let shop = Shop::new();
    shop.topic(TopicOptions::new());
    let receivers =
        ["one", "other"].map(|name| shop.receiver(&shop.subscribe(name, subscription())));
    let works =
        || receivers.each_ref().map(|receiver| receiver.try_receive_message().try_now().is_ok());
    for (path, expected) in [("t", [false, false]), ("t/Subscriptions/one", [false, true])] {
        let fault = shop.inject(Fault::fail(GeneralError).on(path)).unwrap();
        assert_eq!(works(), expected);
        fault.remove();
    }
    assert_eq!(works(), [true; 2]);
}

#[test]
fn a_rate_follows_the_seed() {
    let run = |seed| {
        let shop = Shop(builder(Tier::Standard).seed(seed).build().unwrap());
        let sender = shop.queue("q", queue());
        shop.inject(Fault::fail(ServiceBusy).at_rate(0.25)).unwrap();
        (0..1000)
            .filter(|_| sender.send_message(message("a")).try_now().is_err())
            .collect::<Vec<_>>()
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
    assert!((200..300).contains(&run(1).len()));
}

#[test]
fn a_lost_reply_hides_a_send_a_settlement_or_a_commit_that_happened() {
    let (shop, sender, receiver) = Shop::with(detecting());
    let fault = shop.inject(Fault::lose_reply().times(3)).unwrap();
    sender.send_message(message("a")).fails(ServiceTimeout, "reply was lost");
    receiver
        .complete_message(&receiver.receive_message().now())
        .fails(ServiceTimeout, "reply was lost");
    let mut transaction = shop.transaction().unwrap();
    transaction.send_message(&sender, message("b")).now();
    transaction.commit().fails(ServiceTimeout, "reply was lost");
    assert!(sender.send_message(message("a")).now().is_duplicate());
    assert_eq!((fault.hits(), ids(&shop.drain("q"))), (3, vec!["b"]));
}

#[test]
fn a_delay_runs_on_the_clock() {
    let (shop, sender, _) = Shop::with(queue());
    shop.inject(Fault::delay(secs(5)).during(Operation::Send)).unwrap();
    let delayed = Task::waiting(sender.send_message(message("a")));
    shop.pass(4);
    assert!(!delayed.is_woken());
    shop.pass(1);
    delayed.finish().unwrap();
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[test]
fn a_delayed_call_that_is_dropped_never_happens() {
    let (shop, sender, _) = Shop::with(queue());
    shop.inject(Fault::delay(secs(5)).during(Operation::Send)).unwrap();
    let kept = Task::waiting(sender.send_message(message("a")));
    let dropped = Task::waiting(sender.send_message(message("b")));
    shop.pass(5);
    drop(dropped);
    kept.finish().unwrap();
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[test]
fn a_lost_lock_counts_a_delivery() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    shop.inject(Fault::lose_lock().times(3)).unwrap();
    receiver.complete_message(&receiver.receive_message().now()).fails(MessageLockLost, "");
    receiver.renew_message_lock(&receiver.receive_message().now()).fails(MessageLockLost, "");
    assert_eq!(receiver.receive_message().now().delivery_count(), 3);
}

#[test]
fn a_lost_session_lock_counts_a_delivery() {
    let shop = Shop::new();
    shop.inject(Fault::lose_lock().times(1)).unwrap();
    shop.queue("s", queue().requires_session()).send_message(in_session("a", "s")).now();
    let sessions = shop.sessions("s").unwrap();
    let session = sessions.accept_next_session().now();
    session.complete_message(&session.receive_message().now()).fails(SessionLockLost, "");
    assert_eq!(sessions.accept_next_session().now().receive_message().now().delivery_count(), 2);
}

#[test]
fn a_lost_lock_in_a_transaction_fails_its_commit() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    let mut transaction = shop.transaction().unwrap();
    transaction.complete_message(&receiver, &receiver.receive_message().now()).now();
    transaction.send_message(&sender, message("b")).now();
    shop.inject(Fault::lose_lock().times(1)).unwrap();
    transaction.commit().fails(MessageLockLost, "");
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[test]
fn a_fragment_can_be_down_for_one_call() {
    let (shop, sender, _) = Shop::with(queue().partitioned());
    let key = key_in(3, 0);
    shop.inject(Fault::partition_down(3).times(1)).unwrap();
    sender.send_message(keyed("a", &key)).fails(ServiceBusy, "fragment 3");
    sender.send_messages(vec![keyed("a", &key); 5]).now();
}

#[test]
fn batches_can_be_cut_short() {
    let (shop, sender, receiver) = Shop::with(queue().partitioned());
    sender.send_messages(vec![keyed("a", &key_in(3, 0)); 5]).now();
    shop.inject(Fault::short_batch(2).times(2)).unwrap();
    assert_eq!(
        [
            receiver.peek_messages(9).now(),
            receiver.receive_messages(9).now(),
            receiver.receive_messages(9).now()
        ]
        .map(|batch| batch.len()),
        [2, 2, 3]
    );
}

#[test]
fn a_fault_that_could_never_hit_is_refused() {
    let shop = Shop::new();
    shop.inject(Fault::lose_lock().during(Operation::Send)).is(Argument, "never hit");
    shop.inject(Fault::lose_reply().at_rate(f64::NAN)).is(Argument, "0 to 1");
    shop.inject(Fault::short_batch(0)).is(Argument, "at least 1");
}

#[test]
fn a_test_can_wait_until_a_receiver_is_waiting() {
    for _ in 0..200 {
        let (shop, _, receiver) = Shop::with(queue());
        std::thread::scope(|scope| {
            let receiving =
                scope.spawn(|| receiver.receive_message_with_max_wait_time(secs(5)).wait());
            shop.wait_for_receivers("q", 1).wait().unwrap();
            shop.pass(5);
            assert!(receiving.join().unwrap().unwrap().is_none());
        });
        let never = Task::waiting(shop.wait_for_receivers("q", 1));
        shop.delete_queue("q").unwrap();
        never.finish().is(MessagingEntityNotFound, "'q'");
    }
}

#[test]
fn a_reset_leaves_nothing() {
    let shop = Shop(builder(Tier::Standard).decision_log(9).build().unwrap());
    let sender = shop.queue("q", detecting());
    send(&sender, &["a"]);
    shop.inject(Fault::lose_reply()).unwrap();
    shop.reset().unwrap();
    assert!(shop.list_queues().unwrap().is_empty() && shop.decisions().is_empty());
    sender.send_message(message("a")).fails(MessagingEntityNotFound, "'q'");
    assert!(!shop.queue("q", detecting()).send_message(message("a")).now().is_duplicate());
}

#[test]
fn a_call_uses_up_only_the_faults_that_it_meets() {
    let (shop, sender, _) = Shop::with(queue());
    for fault in [Fault::lose_reply(), Fault::lose_reply(), Fault::fail(ServiceBusy)] {
        shop.inject(fault.times(1)).unwrap();
    }
    let kinds =
        [0; 4].map(|_| sender.send_message(message("a")).try_now().err().map(|error| error.kind()));
    assert_eq!(kinds, [Some(ServiceBusy), Some(ServiceTimeout), Some(ServiceTimeout), None]);
}

#[test]
fn a_receive_that_would_wait_under_an_outage_fails() {
    let (shop, sender, receiver) = Shop::with(queue().partitioned());
    sender.send_message(keyed("a", &key_in(3, 0))).now();
    shop.inject(Fault::partition_down(3)).unwrap();
    receiver.receive_message().fails(ServiceBusy, "partition 3");
    shop.inject(Fault::partition_down(1024)).is(Argument, "at most 1023");
}

#[test]
fn a_fault_on_a_subscription_meets_its_commits() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let path = shop.subscribe("s", subscription());
    let receiver = shop.receiver(&path);
    let mut transaction = shop.transaction().unwrap();
    send(&sender, &["a"]);
    transaction.complete_message(&receiver, &receiver.receive_message().now()).now();
    shop.inject(Fault::lose_lock().on(path)).unwrap();
    transaction.commit().fails(MessageLockLost, "");
    shop.wait_for_receivers("t", 1).fails(InvalidOperation, "subscriptions");
}
