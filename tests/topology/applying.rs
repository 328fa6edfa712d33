//! What a file does to a namespace.

use crate::sample::*;

#[test]
fn a_file_creates_what_it_lists_with_azures_defaults() {
    let topology =
        Topology::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/Config.json")).unwrap();
    let shop = applied(&topology.strict().unwrap()).unwrap();
    assert_eq!((shop.name(), shop.tier()), ("shop", Tier::Unrestricted));
    let expected =
        QueueOptions::new().partitioned().duplicate_detection(secs(300)).lock_duration(secs(30));
    assert_eq!(
        shop.get_queue("orders").unwrap().to_options(),
        expected.max_delivery_count(3).forward_dead_lettered_messages_to("events")
    );
    assert_eq!(
        shop.get_subscription("events", "all").unwrap().to_options(),
        SubscriptionOptions::new()
    );
    assert_eq!(shop.get_hub("clicks").unwrap().to_options(), HubOptions::new().partitions(2));
    assert_eq!(shop.list_consumer_groups("clicks").unwrap(), ["$Default", "reports"]);

    let urgent = |to: PropertyValue| {
        Message::new("").with_subject("urgent").with_property("To", to).with_property("level", 2)
    };
    let messages =
        [Message::new("").with_property("qty", 11), urgent("2".into()), urgent(2.into())];
    shop.create_sender("events").unwrap().send_messages(messages).now();
    let large = shop.inspect("events/Subscriptions/large").unwrap();
    let copies = large
        .available()
        .iter()
        .map(|copy| (copy.subject().unwrap(), copy.property("RuleName").is_some()));
    assert!(copies.eq([("café", true), ("urgent", false)]));
    assert_eq!(shop.counts("events/Subscriptions/all").unwrap().active(), 3);
}

#[test]
fn a_forward_to_a_missing_entity_dead_letters() {
    let shop = applied(&parse(edited(
        "\"all\",",
        "\"all\", \"Properties\": { \"ForwardTo\": \"gone\" },",
    )))
    .unwrap();
    shop.create_sender("events").unwrap().send_message(Message::new("")).now();
    assert_eq!(shop.counts("events/Subscriptions/all").unwrap().dead_letter(), 1);
}

fn overridden_sample() -> Result<Topology> {
    parse(CLEAN)
        .with_queue("Orders", |options| options.entity_wide_duplicate_detection())?
        .with_topic("events", |options| options.partitions(3))?
        .with_subscription("events", "large", |options| {
            options.rule(Rule::new("none", Filter::False))
        })?
        .with_hub("clicks", |options| options.retention(secs(5)))
}

#[test]
fn code_can_override_any_loaded_setting() {
    let topology = overridden_sample().unwrap();
    let shop = applied(&topology).unwrap();
    let orders = shop.get_queue("orders").unwrap();
    assert!(orders.entity_wide_duplicate_detection() && orders.max_delivery_count() == 3);
    assert_eq!(shop.get_topic("events").unwrap().partition_count(), 3);
    assert_eq!(shop.list_rules("events", "large").unwrap(), [Rule::new("none", Filter::False)]);
    assert_eq!(
        shop.apply(&parse(CLEAN)).unwrap().unlisted_rules(),
        ["events/Subscriptions/large/Rules/none"]
    );
    assert_eq!(
        shop.get_hub("clicks").unwrap().retention(),
        secs(5),
        "the file does not mention it"
    );
    topology.with_queue("events", |options| options).is(Argument, "no queue 'events'");
}

/// The sample is applied. Its queue "orders" has a message, and "extra" is not in the file.
fn in_use() -> Namespace {
    let shop = applied(&parse(CLEAN)).unwrap();
    shop.create_queue("extra", QueueOptions::new()).unwrap();
    shop.create_sender("orders").unwrap().send_message(Message::new("").with_message_id("a")).now();
    shop
}

/// The sample without its lock duration, and with more partitions, another filter and another
/// consumer group.
fn changed_sample() -> Topology {
    let text = edited("\"LockDuration\": \"PT30S\",", "")
        .replace("\"PartitionCount\": 2", "\"PartitionCount\": 8");
    parse(text.replace("qty > 10", "qty > 20").replace("reports", "audit"))
}

#[test]
fn applying_the_same_file_again_changes_nothing() {
    let shop = in_use();
    let again = shop.apply(&parse(CLEAN)).unwrap();
    assert!([again.created(), again.updated(), again.unlisted_rules()].concat().is_empty());
}

#[test]
fn applying_a_changed_file_creates_what_is_new() {
    let changed = in_use().apply(&changed_sample()).unwrap();
    assert_eq!(changed.created(), ["clicks/ConsumerGroups/audit"]);
}

#[test]
fn applying_a_changed_file_updates_what_differs() {
    let shop = in_use();
    let changed = shop.apply(&changed_sample()).unwrap();
    assert_eq!(
        changed.updated(),
        ["orders", "events/Subscriptions/large/Rules/over-ten", "clicks"]
    );
    assert_eq!(shop.get_queue("orders").unwrap().lock_duration(), secs(60));
    assert_eq!(shop.get_hub("clicks").unwrap().partition_count(), 8);
}

#[test]
fn applying_again_deletes_nothing() {
    let shop = in_use();
    shop.apply(&parse(CLEAN)).unwrap();
    shop.apply(&changed_sample()).unwrap();
    assert_eq!(shop.counts("orders").unwrap().active(), 1);
    assert_eq!(shop.list_queues().unwrap().len(), 2);
}

#[test]
fn a_file_that_fails_at_its_end_changes_nothing() {
    let changed = edited("PT30S", "PT45S").replace("\"all\"", "\"new\"");
    let with_partitions = |count: usize| {
        parse(changed.replace("\"PartitionCount\": 2", &format!("\"PartitionCount\": {count}")))
    };
    let shop = namespace(Tier::Standard);
    shop.apply(&parse(CLEAN)).unwrap();
    let before = contents(&shop);
    shop.apply(&with_partitions(8)).is(InvalidOperation, "PartitionCount: the partition count");
    shop.apply(&parse(changed.replace("clicks", "orders")))
        .is(MessagingEntityAlreadyExists, "Entities[0]");
    shop.set_partition_available("events", 0, false).unwrap();
    shop.apply(&with_partitions(2)).is(ServiceBusy, "unavailable");
    assert_eq!(contents(&shop), before);
}

#[test]
fn of_several_namespaces_the_one_with_the_name_applies() {
    let section =
        |name| format!("{{ \"Name\": \"{name}\", \"Queues\": [{{ \"Name\": \"{name}\" }}] }}");
    let topology = parse(format!(
        "{{ \"UserConfig\": {{ \"Namespaces\": [{}, {}] }} }}",
        section("a"),
        section("b")
    ));
    assert_eq!(Namespace::builder("B").build().unwrap().apply(&topology).unwrap().created(), ["b"]);
    let shop = namespace(Tier::Standard);
    shop.apply(&topology).is(Argument, "no namespace 'shop', but a, b");
    assert_eq!(shop.apply(&topology.only("a").unwrap()).unwrap().created(), ["a"]);
}

#[test]
fn choosing_among_one_formats_namespaces_keeps_the_others_only_one() {
    let with_second = |name: &str| {
        Topology::parse(edited(
            "    ],\n    \"NamespaceConfig",
            &format!(", {{ \"Name\": \"{name}\", \"Tier\": \"Basic\" }}], \"NamespaceConfig"),
        ))
    };
    assert_eq!(applied(&with_second("other").unwrap()).unwrap().list_hubs().unwrap().len(), 1);
    with_second("Shop").is(Argument, "also at line 5");
}

#[test]
fn an_override_counts_even_if_it_is_the_default() {
    let shop = applied(&parse(CLEAN)).unwrap();
    let silent = parse(edited("\"PartitionCount\": 2,", ""));
    assert!(shop.apply(&silent).unwrap().updated().is_empty());
    shop.apply(&silent.with_hub("clicks", |options| options.partitions(4)).unwrap()).unwrap();
    assert_eq!(shop.get_hub("clicks").unwrap().partition_count(), 4);
}
