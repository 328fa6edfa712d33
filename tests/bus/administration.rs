use std::sync::Arc;
use std::time::Duration;

use crate::shop::*;

#[test]
fn a_queue_has_azures_defaults() {
    let orders = Shop::new().create_queue("Orders", queue()).unwrap();
    assert_eq!(
        (orders.name(), orders.lock_duration(), orders.max_delivery_count()),
        ("orders", secs(60), 10)
    );
    assert_eq!(
        (orders.default_message_time_to_live(), orders.auto_delete_on_idle()),
        (Duration::MAX, None)
    );
    assert_eq!(
        (orders.max_size_in_megabytes(), orders.max_message_size_in_kilobytes()),
        (1024, 256)
    );
    assert!(
        !orders.is_partitioned()
            && !orders.requires_session()
            && !orders.dead_lettering_on_message_expiration()
    );
}

#[test]
fn names_ignore_case() {
    let shop = Shop::new();
    shop.queue("eu/Orders.v2", queue());
    shop.queue("a", queue());
    shop.create_queue("EU/orders.V2", queue())
        .is(MessagingEntityAlreadyExists, "'eu/orders.v2' already exists");
    let names: Vec<_> =
        shop.list_queues().unwrap().iter().map(|queue| queue.name().to_owned()).collect();
    assert_eq!(names, ["a", "eu/orders.v2"]);
}

#[test]
fn queues_share_their_names_with_topics() {
    let shop = Shop::new();
    shop.queue("a", queue());
    shop.create_topic("A", TopicOptions::new()).is(MessagingEntityAlreadyExists, "already exists");
    shop.get_topic("a").is(MessagingEntityNotFound, "it is a Queue");
    assert!(shop.list_queues().unwrap().iter().map(QueueDescription::name).eq(["a"]));
}

#[test]
fn a_receiver_spells_its_path_in_the_usual_case() {
    let shop = Shop::new();
    shop.queue("eu/Orders.v2", queue());
    assert_eq!(
        shop.receiver("EU/ORDERS.V2/$deadletterqueue").entity_path(),
        "eu/orders.v2/$DeadLetterQueue"
    );
}

#[test]
fn bad_names_are_refused() {
    let shop = Shop::new();
    for name in ["-a", "a/", "a b", "é", "a/$DeadLetterQueue", "a\n"] {
        shop.create_queue(name, queue()).is(Argument, "contains character(s) that is not allowed");
    }
    shop.create_queue("", queue()).is(Argument, "1 to 260");
    shop.create_queue(&"a".repeat(261), queue()).is(Argument, "1 to 260");
    shop.create_queue("t/subscriptions/s", queue()).is(Argument, "address of a subscription");
    shop.queue(&"a".repeat(260), queue());
    shop.topic(TopicOptions::new());
    shop.create_subscription("t", "a/b", subscription()).is(Argument, "not allowed");
    shop.create_subscription("t", &"a".repeat(51), subscription()).is(Argument, "1 to 50");
    shop.create_receiver("é/$DeadLetterQueué").is(MessagingEntityNotFound, "could not be found");
    Namespace::builder("a b").build().is(Argument, "namespace name");
}

#[test]
fn settings_out_of_range_are_refused() {
    let shop = Shop::new();
    let cases = [
        (queue().lock_duration(Duration::ZERO), "above zero"),
        (queue().lock_duration(secs(301)), "exceeds the allowed maximum of '5' minutes"),
        (queue().lock_duration(Duration::MAX), "exceeds the allowed maximum"),
        (queue().max_delivery_count(0), "MaxDeliveryCount must be at least 1"),
        (queue().max_delivery_count(1 << 31), "MaxDeliveryCount must be at most"),
        (queue().duplicate_detection(secs(19)), "at least 20s"),
        (queue().duplicate_detection(secs(7 * 86_400 + 1)), "at most 604800s"),
        (queue().duplicate_detection(Duration::MAX), "at most"),
        (queue().default_message_time_to_live(Duration::from_millis(999)), "at least 1s"),
        (queue().auto_delete_on_idle(secs(299)), "at least 300s"),
        (queue().max_size_in_megabytes(1000), "following values: 1024;2048;3072;4096;5120"),
        (queue().max_message_size_in_kilobytes(1024), "at most 256"),
        (queue().user_metadata("x".repeat(1025)), "1024 characters"),
        (queue().partitions(8), "has 16 fragments"),
        (queue().entity_wide_duplicate_detection(), "needs a window"),
    ];
    for (options, text) in cases {
        shop.create_queue("q", options).is(Argument, text);
    }
    assert!(shop.list_queues().unwrap().is_empty());
}

#[test]
fn some_settings_are_fixed_at_creation() {
    let (shop, ..) = Shop::with(queue());
    shop.update_queue("q", queue().partitioned())
        .is(Argument, "Partitioning cannot be changed for Queue");
    shop.update_queue("q", queue().requires_session())
        .is(Argument, "of an existing Queue cannot be changed");
    shop.update_queue("q", detecting()).is(Argument, "RequiresDuplicateDetection");
    shop.change("q", |options| options.max_delivery_count(3).user_metadata("mine"));
    let changed = shop.get_queue("q").unwrap();
    assert_eq!((changed.max_delivery_count(), changed.user_metadata()), (3, Some("mine")));
}

#[test]
fn basic_lacks_the_higher_features() {
    let shop = Shop::on(Tier::Basic);
    let plain = shop.create_queue("plain", queue().partitioned()).unwrap();
    assert_eq!(plain.default_message_time_to_live(), secs(14 * 86_400));
    let long = queue().default_message_time_to_live(secs(15 * 86_400));
    let idle = queue().auto_delete_on_idle(secs(300));
    for options in
        [detecting(), queue().requires_session(), queue().forward_to("plain"), idle, long]
    {
        shop.create_queue("q", options).is(Argument, "is using the 'Basic' Tier");
    }
    shop.create_topic("t", TopicOptions::new()).is(Argument, "'Basic' Tier");
    shop.transaction().is(InvalidOperation, "'Basic' Tier");
}

#[test]
fn each_tier_partitions_in_its_own_way() {
    let standard = Shop::new().create_queue("q", queue().partitioned()).unwrap();
    assert_eq!((standard.partition_count(), standard.max_size_in_megabytes()), (16, 16 * 1024));
    for tier in [Tier::Premium, Tier::Dedicated] {
        let four = builder(tier).partitions(4).build().unwrap().create_queue("q", queue()).unwrap();
        assert_eq!((four.partition_count(), four.max_size_in_megabytes()), (4, 1024));
        assert!(!Shop::on(tier).create_queue("q", queue()).unwrap().is_partitioned());
        Shop::on(tier)
            .create_queue("q", queue().partitioned())
            .is(Argument, "NamespaceBuilder::partitions");
        builder(tier).partitions(3).build().is(Argument, "1, 2 or 4");
    }
    builder(Tier::Standard).partitions(2).build().is(Argument, "only Premium");
    let free = Shop::on(Tier::Unrestricted);
    free.create_queue("q", queue().partitions(1025)).is(Argument, "at most 1024");
    free.create_queue("q", queue().partitions(0)).is(Argument, "at least 1");
    let sender = free.queue("q", queue().partitions(1024));
    send(&sender, &["a"; 2000]);
    assert_eq!(free.drain("q").len(), 2000);
}

#[test]
fn handles_do_not_outlive_their_entity() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["a"]);
    let held = receiver.receive_message().now();
    shop.delete_queue("q").unwrap();
    shop.delete_queue("q").is(MessagingEntityNotFound, "'q' could not be found");
    shop.queue("q", queue());
    sender.send_message(message("b")).fails(MessagingEntityNotFound, "'q'");
    receiver.try_receive_message().fails(MessagingEntityNotFound, "'q'");
    receiver.complete_message(&held).fails(MessagingEntityNotFound, "'q'");
    assert_eq!(shop.active("q"), 0);
}

/// A body whose reference count shows whether a namespace still holds it.
struct CountedBody(Arc<[u8]>);

impl AsRef<[u8]> for CountedBody {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Sends `bytes` through a namespace of which only the handles are left.
fn handles_of_a_dropped_namespace(bytes: &Arc<[u8]>) -> (Sender, Receiver, Clock) {
    let (shop, _, receiver) = Shop::with(queue());
    let sender = shop.queue("front", queue().forward_to("q"));
    let clock = shop.clock().clone();
    drop(shop);
    sender.send_message(Message::new(Bytes::from_owner(CountedBody(bytes.clone())))).now();
    receiver.receive_message().now();
    (sender, receiver, clock)
}

#[test]
fn handles_keep_their_namespace_alive() {
    let bytes = Arc::from([1]);
    let _handles = handles_of_a_dropped_namespace(&bytes);
    assert_eq!(Arc::strong_count(&bytes), 2);
}

#[test]
fn the_last_handle_frees_its_namespace() {
    let bytes = Arc::from([1]);
    let (sender, receiver, clock) = handles_of_a_dropped_namespace(&bytes);
    drop((sender, receiver));
    assert_eq!(Arc::strong_count(&bytes), 1);
    clock.advance(secs(3600));
}

#[test]
fn a_closed_namespace_refuses_everything() {
    let (shop, sender, _) = Shop::with(queue());
    shop.close().unwrap();
    sender.send_message(message("a")).fails(Closed, "'shop' is closed");
    shop.create_queue("other", queue()).is(Closed, "closed");
    shop.create_sender("q").is(Closed, "closed");
    shop.reset().is(Closed, "closed");
    shop.list_queues().is(Closed, "closed");
}

#[test]
fn a_name_may_end_as_masstransits_do() {
    let shop = Shop::new();
    let topic = "MassTransit/Fault--Shop.Contracts/SubmitOrder--";
    shop.create_topic(topic, TopicOptions::new()).unwrap();
    shop.create_subscription(topic, "Fault-MassTransit--", subscription()).unwrap();
    shop.create_rule(topic, "Fault-MassTransit--", Rule::new("Order__", Filter::False)).unwrap();
    shop.create_queue("Shop.Contracts/Order__", queue()).unwrap();
    shop.create_queue("orders/", queue()).is(Argument, "not allowed");
}
