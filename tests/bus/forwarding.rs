use crate::shop::*;

/// Queues "0" to `last`, each forwarding to the next.
fn chain(shop: &Shop, last: usize, end: QueueOptions) -> Sender {
    shop.queue(&last.to_string(), end);
    for number in (0..last).rev() {
        shop.queue(&number.to_string(), queue().forward_to((number + 1).to_string()));
    }
    shop.create_sender("0").unwrap()
}

#[test]
fn forwarding_needs_a_target() {
    let shop = Shop::new();
    shop.create_queue("a", queue().forward_to("none"))
        .is(Argument, "The auto forwarding destination entity does not exist");
}

#[test]
fn forwarding_rules_out_receivers() {
    let shop = Shop::new();
    chain(&shop, 1, queue());

    shop.queue("a", queue().forward_dead_lettered_messages_to("1"));
    for path in ["0", "a/$DeadLetterQueue"] {
        shop.create_receiver(path).is(
            InvalidOperation,
            "Cannot create a message receiver on an entity with auto-forwarding enabled",
        );
    }
}

#[test]
fn a_queue_with_sessions_forwards_them_in_order() {
    let shop = Shop::new();
    let options = queue().requires_session();
    shop.create_queue("target", options.clone()).unwrap();
    shop.create_queue("source", options.clone()).unwrap();
    let send = |id| {
        shop.create_sender("source").unwrap().send_message(message(id).with_session_id("s")).now()
    };
    send("waiting");
    shop.update_queue("source", options.forward_to("target")).unwrap();
    send("later");
    assert_eq!(shop.counts("source").unwrap().size_in_bytes(), 0);
    assert!(shop.inspect("source").unwrap().sessions().is_empty());
    let session = shop.sessions("target").unwrap().accept_next_session().now();
    assert_eq!(ids(&session.try_receive_messages(9).now()), ["waiting", "later"]);
}

/// "0" has forwarded two copies of "a" to "1", which is partitioned and detects duplicates.
fn two_copies_forwarded() -> (Shop, Sender) {
    let shop = Shop::new();
    let sender = chain(&shop, 1, detecting().partitioned());
    let mortal = keyed("a", &key_in(7, 0)).with_time_to_live(secs(50));
    sender.send_messages([mortal.clone(), mortal]).now();
    (shop, sender)
}

#[test]
fn the_target_checks_for_duplicates() {
    let (shop, _) = two_copies_forwarded();
    assert_eq!(ids(&shop.drain("1")), ["a"]);
    assert_eq!(shop.counts("0").unwrap().total(), 0);
}

#[test]
fn the_target_restamps_the_message() {
    let (shop, sender) = two_copies_forwarded();
    sender.schedule_message(message("later"), shop.later(10)).now();
    let receiver = shop.receiver("1");
    let first = receiver.receive_message().now();
    assert_eq!((first.sequence_number(), first.enqueued_sequence_number()), (8 << 48 | 1, 1));
    let waiting = Task::waiting(receiver.receive_message());
    let due = shop.later(10);
    shop.pass(20);
    assert_eq!(
        (waiting.finish().unwrap().enqueued_time(), shop.counts("0").unwrap().total()),
        (due, 0)
    );
}

#[test]
fn a_fifth_move_is_a_dead_letter_that_stays() {
    let shop = Shop::new();
    let sender = chain(&shop, 5, queue());
    shop.change("4", |options| options.forward_dead_lettered_messages_to("5"));
    send(&sender, &["five"]);
    send(&shop.create_sender("1").unwrap(), &["four"]);
    assert_eq!(ids(&shop.drain("5")), ["four"]);
    shop.change("4", |options| options.forward_dead_lettered_messages_to(""));
    assert_eq!(reasons(&shop.dead_letters("4")), ["MaxTransferHopCountExceeded"]);
}

/// Sends one message to a topic whose subscription "loop" forwards to the topic itself.
fn after_a_cycle() -> Shop {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    shop.subscribe("loop", subscription().forward_to("t"));
    shop.subscribe("watch", subscription());
    send(&sender, &["a"]);
    shop
}

#[test]
fn a_cycle_ends_in_a_dead_letter() {
    assert_eq!(after_a_cycle().dead_letters("t/Subscriptions/loop").len(), 1);
}

#[test]
fn entering_a_subscription_is_no_move() {
    assert_eq!(after_a_cycle().active("t/Subscriptions/watch"), 5);
}

#[test]
fn a_target_that_refuses_leaves_a_dead_letter_at_the_source() {
    let shop = Shop::on(Tier::Unrestricted);
    let sender = chain(&shop, 1, queue().requires_session().max_size_in_megabytes(1));
    let send = |message| sender.send_message(message).now();
    send(message("sessionless"));
    send(megabyte("fills").with_session_id("s"));
    send(in_session("full", "s"));
    shop.change("1", |options| options.status(EntityStatus::Disabled));
    send(in_session("disabled", "s"));
    shop.delete_queue("1").unwrap();
    send(in_session("deleted", "s"));
    let expected = [
        "Session id is null.",
        "QuotaExceeded",
        "MessagingEntityDisabled",
        "MessagingEntityNotFound",
    ];
    assert_eq!(reasons(&shop.dead_letters("0")), expected);
}

/// "q" has a dead letter to forward to "morgue", which is full.
fn dead_letter_before_a_full_target() -> Shop {
    let shop = Shop::on(Tier::Unrestricted);
    shop.queue("morgue", queue().max_size_in_megabytes(1)).send_message(megabyte("fills")).now();
    let sender =
        shop.queue("q", queue().max_delivery_count(1).forward_dead_lettered_messages_to("morgue"));
    send(&sender, &["a"]);
    shop.receiver("q").receive_message().now();
    shop.pass(60);
    shop
}

#[test]
fn a_forwarded_dead_letter_waits_for_room() {
    let shop = dead_letter_before_a_full_target();
    assert_eq!(shop.counts("q").unwrap().dead_letter(), 1);
    assert_eq!(ids(&shop.drain("morgue")), ["fills"]);
    assert_eq!(ids(&shop.drain("morgue")), ["a"]);
    assert_eq!(shop.counts("q").unwrap().total(), 0);
}

#[test]
fn a_forwarded_dead_letter_keeps_its_reason() {
    let shop = dead_letter_before_a_full_target();
    shop.drain("morgue");
    let moved = shop.drain("morgue");
    assert_eq!(
        (reasons(&moved), moved[0].dead_letter_source()),
        (vec!["MaxDeliveryCountExceeded"], Some("q"))
    );
    assert_eq!(moved[0].delivery_count(), 1);
}

#[test]
fn a_forward_waits_out_an_outage_in_order() {
    let shop = Shop::new();
    let sender = chain(&shop, 1, queue());
    shop.set_partition_available("1", 0, false).unwrap();
    send(&sender, &["a", "b"]);
    assert_eq!((shop.counts("0").unwrap().transfer(), shop.active("0")), (2, 0));
    shop.set_partition_available("1", 0, true).unwrap();
    assert_eq!(ids(&shop.drain("1")), ["a", "b"]);
}

/// Makes "q" forward to "next" while two of its three messages are locked, and settles those two.
fn forwarding_turned_on_midway() -> (Shop, Sender) {
    let (shop, sender, receiver) = Shop::with(queue());
    shop.queue("next", queue());
    send(&sender, &["completed", "abandoned", "waiting"]);
    let held = receiver.try_receive_messages(2).now();
    shop.change("q", |options| options.forward_to("NEXT"));
    receiver.try_receive_message().fails(InvalidOperation, "auto-forwarding");
    receiver.complete_message(&held[0]).now();
    receiver.abandon_message(&held[1]).now();
    (shop, sender)
}

#[test]
fn forwarding_can_be_turned_on_while_messages_are_there() {
    let (shop, _) = forwarding_turned_on_midway();
    assert_eq!(ids(&shop.drain("next")), ["waiting", "abandoned"]);
}

#[test]
fn forwarding_can_be_turned_off() {
    let (shop, sender) = forwarding_turned_on_midway();
    shop.change("q", |options| options.forward_to(""));
    send(&sender, &["stays"]);
    assert_eq!(ids(&shop.drain("q")), ["stays"]);
}

#[test]
fn what_the_broker_adds_does_not_make_a_message_too_large_to_move() {
    let shop = Shop::new();
    shop.queue("end", queue());
    shop.queue("a", queue().forward_to("end")).send_message(Message::new(vec![0; 1 << 18])).now();
    let sender =
        shop.queue("b", queue().max_delivery_count(1).forward_dead_lettered_messages_to("end"));
    sender.send_message(Message::new(vec![0; (1 << 18) - 40])).now();
    let receiver = shop.receiver("b");
    receiver.abandon_message(&receiver.receive_message().now()).now();
    assert_eq!(shop.active("end"), 2);
}

#[test]
fn a_dead_letter_that_one_target_refused_moves_to_the_next() {
    let shop = Shop::new();
    shop.queue("plain", queue());
    shop.queue("sessions", queue().requires_session());
    send(&shop.queue("q", queue().forward_dead_lettered_messages_to("sessions")), &["a"]);
    let receiver = shop.receiver("q");
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    assert_eq!(shop.counts("q").unwrap().dead_letter(), 1);
    shop.change("q", |options| options.forward_dead_lettered_messages_to("plain"));
    assert_eq!(ids(&shop.drain("plain")), ["a"]);
}

#[test]
fn a_disabled_source_holds_its_messages() {
    let shop = Shop::new();
    shop.queue("end", queue());
    send(&shop.queue("q", queue().forward_to("end").status(EntityStatus::ReceiveDisabled)), &["a"]);
    assert_eq!((shop.active("q"), shop.active("end")), (1, 0));
    shop.change("q", |options| options.status(EntityStatus::Active));
    assert_eq!((shop.active("q"), shop.active("end")), (0, 1));
}

/// Leaves the message "waiting" to be forwarded to "end" as a dead letter.
fn stall(shop: &Shop, meanwhile: impl FnOnce()) {
    send(&shop.queue("q", queue().forward_dead_lettered_messages_to("end")), &["waiting"]);
    meanwhile();
    let receiver = shop.receiver("q");
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    assert_eq!(shop.counts("q").unwrap().dead_letter(), 1);
}

#[test]
fn a_stalled_forward_moves_when_an_id_expires_at_its_target() {
    for options in [detecting(), detecting().entity_wide_duplicate_detection()] {
        let shop = Shop(builder(Tier::Standard).max_duplicate_ids(1).build().unwrap());
        send(&shop.queue("end", options), &["first"]);
        stall(&shop, || ());
        shop.pass(600);
        assert_eq!(ids(&shop.drain("end")), ["first", "waiting"]);
    }
}

#[test]
fn a_stalled_forward_moves_when_the_namespace_has_room() {
    let limits = Limits::new().max_namespace_size_in_megabytes(1);
    let shop = Shop(builder(Tier::Unrestricted).limits(limits).build().unwrap());
    shop.queue("end", queue());
    stall(&shop, || _ = shop.queue("big", queue()).send_message(megabyte("big")).now());
    shop.drain("big");
    assert_eq!(ids(&shop.drain("end")), ["waiting"]);
}

#[test]
fn a_session_has_its_message_once_after_a_forward_that_never_moved_it() {
    let shop = Shop::new();
    shop.topic(TopicOptions::new());
    shop.queue("q", queue().requires_session()).send_message(in_session("a", "cart")).now();
    shop.set_partition_available("t", 0, false).unwrap();
    shop.change("q", |options| options.forward_to("t"));
    shop.update_queue("q", queue().requires_session()).unwrap();

    let sessions = shop.sessions("q").unwrap();
    let session = sessions.accept_session("cart").now();
    assert_eq!(ids(&session.peek_messages(9).now()), ["a"]);
    session.complete_message(&session.receive_message().now()).now();
    assert_eq!(sessions.list_sessions().now(), [""; 0]);
}

#[test]
fn a_forward_that_waits_for_one_full_fragment_holds_up_no_other() {
    let shop = namespace(Tier::Unrestricted);
    shop.create_queue("target", QueueOptions::new().partitions(2).max_size_in_megabytes(1))
        .unwrap();
    let mut keys = (0..).map(|n: u32| n.to_string());
    let keys = [0, 1].map(|index| keys.find(|key| routing::fragment(key, 2) == index).unwrap());
    for (source, key) in keys.iter().cycle().take(6).enumerate() {
        let large = Message::new(vec![0; 1 << 20]).with_partition_key(key);
        let name = format!("source-{source}");
        shop.create_queue(&name, QueueOptions::new().forward_dead_lettered_messages_to("target"))
            .unwrap();
        shop.create_sender(&name).unwrap().send_message(large).now();
        let receiver = shop.create_receiver(&name).unwrap();
        receiver.dead_letter_message(&receiver.receive_message().now()).now();
    }
    let receiver = shop.create_receiver("target").unwrap();
    let _held = receiver.receive_message().now();
    for _ in 0..3 {
        receiver.complete_message(&receiver.try_receive_message().now().unwrap()).now();
    }
    assert_eq!(shop.counts("target").unwrap().total(), 1);
}

#[test]
fn a_keyless_forward_takes_the_first_room_beside_a_fragment_that_is_down() {
    let shop = namespace(Tier::Unrestricted);
    shop.create_queue("target", QueueOptions::new().partitions(2).max_size_in_megabytes(1))
        .unwrap();
    shop.create_queue("source", QueueOptions::new().forward_dead_lettered_messages_to("target"))
        .unwrap();
    shop.set_partition_available("target", 0, false).unwrap();
    shop.create_sender("target").unwrap().send_message(Message::new(vec![0; 1 << 20])).now();
    shop.create_sender("source").unwrap().send_message(Message::new("late")).now();
    let source = shop.create_receiver("source").unwrap();
    source.dead_letter_message(&source.receive_message().now()).now();
    assert_eq!(shop.counts("target").unwrap().total(), 1);

    let target = shop.create_receiver("target").unwrap();
    target.complete_message(&target.receive_message().now()).now();
    assert_eq!(target.try_receive_message().now().unwrap().body(), "late");
}

/// A queue of 1 MiB that is full of this message, and two queues that forward their dead letters to it.
fn full_target(filling: &Message) -> (Namespace, Receiver) {
    let shop = namespace(Tier::Unrestricted);
    shop.create_queue("target", QueueOptions::new().max_size_in_megabytes(1)).unwrap();
    let sender = shop.create_sender("target").unwrap();
    while sender.send_message(filling.clone()).wait().is_ok() {}
    for name in ["a", "b"] {
        shop.create_queue(name, QueueOptions::new().forward_dead_lettered_messages_to("target"))
            .unwrap();
    }
    let receiver = shop.create_receiver("target").unwrap();
    (shop, receiver)
}

fn add_dead_letter(shop: &Namespace, source: &str, message: &Message) {
    shop.create_sender(source).unwrap().send_message(message.clone()).now();
    let receiver = shop.create_receiver(source).unwrap();
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
}

#[test]
fn a_busy_source_does_not_starve_another_of_room() {
    let large = Message::new(vec![0; 1 << 20]);
    for (quiet, busy) in [("a", "b"), ("b", "a")] {
        let (shop, receiver) = full_target(&large);
        add_dead_letter(&shop, busy, &large);
        add_dead_letter(&shop, quiet, &large);
        for _ in 0..2 {
            add_dead_letter(&shop, busy, &large);
            receiver.complete_message(&receiver.receive_message().now()).now();
        }
        assert_eq!(shop.counts(quiet).unwrap().total(), 0);
    }
}

#[test]
fn a_forward_notices_room_that_is_made_only_in_memory() {
    let dense =
        (0..30).fold(Message::new(""), |message, n| message.with_property(n.to_string(), true));
    let (shop, receiver) = full_target(&dense);
    add_dead_letter(&shop, "a", &Message::new(""));
    let wordy = Settlement::dead_letter().with_description("a".repeat(4000));
    receiver.settle_message(&receiver.receive_message().now(), wordy).now();
    for _ in 0..10 {
        receiver.complete_message(&receiver.receive_message().now()).now();
    }
    assert_eq!(shop.counts("a").unwrap().total(), 0);
}
