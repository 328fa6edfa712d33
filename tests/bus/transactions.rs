use crate::shop::*;

const SPANS_KEYS: &str = "Local transactions cannot span multiple entities or partitions";
const SPANS_ENTITIES: &str = "multiple top-level entities such as queue or topic";

#[test]
fn steps_happen_together_at_the_commit_or_not_at_all() {
    let (shop, sender, receiver) = Shop::with(detecting());
    send(&sender, &["in"]);
    let held = receiver.receive_message().now();
    let prepare = || {
        let mut transaction = shop.transaction().unwrap();
        transaction.complete_message(&receiver, &held).now();
        transaction.complete_message(&receiver, &held).fails(MessageLockLost, "invalid");
        transaction.send_messages(&sender, ["out", "in", "out"].map(message)).now();
        transaction
    };
    prepare().rollback();
    drop(prepare());
    let transaction = prepare();
    assert!(shop.drain("q").is_empty());
    assert!(transaction.commit().now().iter().map(Receipt::is_duplicate).eq([false, true, true]));
    assert_eq!((ids(&shop.drain("q")), shop.active("q")), (vec!["out"], 0));
}

#[test]
fn a_lock_that_ends_fails_the_whole_commit() {
    let (shop, sender, receiver) = Shop::with(detecting());
    send(&sender, &["first", "second"]);
    let held = receiver.try_receive_messages(2).now();
    let mut transaction = shop.transaction().unwrap();
    transaction.send_message(&sender, message("out")).now();
    for message in &held {
        transaction.complete_message(&receiver, message).now();
    }
    receiver.abandon_message(&held[1]).now();
    transaction.commit().fails(MessageLockLost, "invalid");
    receiver.complete_message(&held[0]).now();
    assert!(!sender.send_message(message("out")).now().is_duplicate());
}

#[test]
fn a_transaction_has_at_most_100_messages() {
    let (shop, sender, _) = Shop::with(queue());
    let mut full = shop.transaction().unwrap();
    full.send_message(&sender, megabyte("a")).fails(MessageSizeExceeded, "262144");
    full.send_messages(&sender, vec![message("a"); 100]).now();
    full.send_message(&sender, message("a"))
        .fails(QuotaExceeded, "Cannot send more than 100 messages in a single transaction");
    assert_eq!((full.commit().now().len(), shop.active("q")), (100, 100));
}

#[test]
fn a_transaction_has_two_minutes() {
    let (shop, sender, _) = Shop::with(queue());
    let mut late = shop.transaction().unwrap();
    let mut timely = shop.transaction().unwrap();
    late.send_message(&sender, message("a")).now();
    shop.pass(1);
    timely.send_message(&sender, message("b")).now();
    shop.pass(119);
    late.commit().fails(ServiceTimeout, "two minutes");
    timely.commit().now();
    assert_eq!(ids(&shop.drain("q")), ["b"]);
}

#[test]
fn a_transaction_has_one_key() {
    let (shop, sender, receiver) = Shop::with(queue().partitioned());
    let key = key_in(3, 0);
    let twin = key_in(3, 1);
    sender.send_message(keyed("in", &twin)).now();
    let mut transaction = shop.transaction().unwrap();
    transaction.send_message(&sender, message("a")).fails(InvalidOperation, SPANS_KEYS);
    transaction.send_message(&sender, keyed("a", &key)).now();
    transaction.send_message(&sender, keyed("b", &twin)).fails(InvalidOperation, SPANS_KEYS);
    transaction
        .complete_message(&receiver, &receiver.receive_message().now())
        .fails(InvalidOperation, SPANS_KEYS);
    transaction.commit().now();
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[test]
fn a_transaction_has_one_entity() {
    let (shop, sender, _) = Shop::with(queue().partitioned());
    let key = key_in(3, 0);
    let mut transaction = shop.transaction().unwrap();
    transaction.send_message(&sender, keyed("a", &key)).now();
    transaction
        .send_message(&shop.queue("other", queue()), keyed("c", &key))
        .fails(InvalidOperation, SPANS_ENTITIES);
    transaction
        .send_message(&Shop::with(queue()).1, keyed("c", &key))
        .fails(InvalidOperation, "namespaces");
    transaction.commit().now();
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[test]
fn a_subscription_counts_as_its_topic() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let path = shop.subscribe("s", subscription().requires_session());
    sender.send_message(in_session("in", "s")).now();
    let session = shop.sessions(&path).unwrap().accept_next_session().now();
    let mut transaction = shop.transaction().unwrap();
    transaction
        .settle_message(&session, &session.receive_message().now(), Settlement::dead_letter())
        .now();
    transaction.send_message(&sender, in_session("out", "s")).now();
    transaction.commit().now();
    assert_eq!(
        (session.receive_message().now().message_id(), ids(&shop.dead_letters(&path))),
        ("out", vec!["in"])
    );
}

#[test]
fn sends_elsewhere_pass_through_the_via_entity_unseen() {
    let (shop, via, receiver) = Shop::with(detecting().partitioned());
    let target = shop.queue("target", detecting());
    let other = shop.receiver("target");
    via.send_message(keyed("same", "k")).now();
    send(&target, &["old"]);
    let mut transaction = shop.cross_entity_transaction().unwrap();
    transaction.complete_message(&receiver, &receiver.receive_message().now()).now();
    transaction
        .complete_message(&other, &other.receive_message().now())
        .fails(InvalidOperation, SPANS_ENTITIES);
    transaction
        .send_message(&target, keyed("same", "k"))
        .fails(InvalidOperation, "transaction partition key");
    let placed = |id| keyed(id, "k").with_transaction_partition_key("k");
    transaction.send_messages(&target, ["same", "old"].map(placed)).now();
    transaction.commit().now();
    assert_eq!((ids(&shop.drain("target")), shop.counts("q").unwrap().total()), (vec!["same"], 0));
}

#[test]
fn a_via_entity_keeps_what_its_targets_refuse() {
    let shop = Shop::on(Tier::Unrestricted);
    let via = shop.queue("via", queue());
    let full = shop.queue("full", queue().max_size_in_megabytes(1));
    let disabled = shop.queue("disabled", queue().status(EntityStatus::Disabled));
    let open = shop.queue("open", queue());
    let deleted = shop.queue("deleted", queue());
    full.send_message(megabyte("fills")).now();
    let sending = |targets: &[&Sender]| {
        let mut transaction = shop.cross_entity_transaction().unwrap();
        for target in targets {
            transaction.send_message(target, message("m")).now();
        }
        transaction
    };
    let doomed = sending(&[&via, &deleted]);
    shop.delete_queue("deleted").unwrap();
    doomed.commit().fails(MessagingEntityNotFound, "'deleted'");
    sending(&[&via, &full, &disabled, &open]).commit().now();
    let counts = shop.counts("via").unwrap();
    assert_eq!(
        (counts.active(), counts.transfer(), counts.transfer_dead_letter(), shop.active("open")),
        (1, 1, 1, 1)
    );
    assert_eq!(reasons(&shop.drain("via/$Transfer/$DeadLetterQueue")), ["MessagingEntityDisabled"]);
    assert_eq!(ids(&shop.drain("full")), ["fills"]);
    assert_eq!(ids(&shop.drain("full")), ["m"]);
}

#[test]
fn a_keyless_settlement_shares_a_transaction_with_no_key() {
    let (shop, sender, receiver) = Shop::with(queue().partitioned());
    let fragment = sender.send_message(message("a")).now().partition().unwrap();
    let mut transaction = shop.transaction().unwrap();
    transaction.complete_message(&receiver, &receiver.receive_message().now()).now();
    let lucky = keyed("b", &key_in(fragment, 0));
    transaction.send_message(&sender, lucky).fails(InvalidOperation, "span multiple");
}

#[test]
fn a_full_queue_can_be_drained_into_another() {
    let shop = Shop::on(Tier::Unrestricted);
    shop.queue("full", queue().max_size_in_megabytes(1)).send_message(megabyte("a")).now();
    let receiver = shop.receiver("full");
    let other = shop.queue("other", queue());
    let mut transaction = shop.cross_entity_transaction().unwrap();
    transaction.complete_message(&receiver, &receiver.receive_message().now()).now();
    transaction.send_message(&other, message("b")).now();
    transaction.commit().now();
    assert_eq!((shop.active("full"), shop.active("other")), (0, 1));
}
