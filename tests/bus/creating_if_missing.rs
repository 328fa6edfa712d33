//! Creating an entity unless it exists.

use crate::shop::*;

#[test]
fn an_existing_queue_keeps_its_settings() {
    let shop = Shop::new();
    for count in [3, 4] {
        let created = shop.create_queue_if_missing("Q", queue().max_delivery_count(count));
        assert_eq!(created.unwrap().max_delivery_count(), 3);
    }
}

#[test]
fn an_existing_topic_keeps_its_settings() {
    let shop = Shop::new();
    for options in [TopicOptions::new().partitioned(), TopicOptions::new()] {
        assert!(shop.create_topic_if_missing("t", options).unwrap().is_partitioned());
    }
}

#[test]
fn an_existing_subscription_keeps_its_rules() {
    let shop = Shop::new();
    shop.topic(TopicOptions::new());
    for name in ["first", "second"] {
        let options = subscription().rule(Rule::new(name, Filter::False));
        shop.create_subscription_if_missing("t", "s", options).unwrap();
    }
    assert_eq!(shop.list_rules("t", "s").unwrap(), [Rule::new("first", Filter::False)]);
}

#[test]
fn an_outage_prevents_creating_a_subscription_but_not_finding_it() {
    let shop = Shop::new();
    shop.topic(TopicOptions::new());
    shop.subscribe("old", subscription());
    shop.set_partition_available("t", 0, false).unwrap();
    shop.create_subscription_if_missing("t", "old", subscription()).unwrap();
    shop.create_subscription_if_missing("t", "new", subscription()).is(ServiceBusy, "unavailable");
}

#[test]
fn an_existing_hub_keeps_its_settings() {
    let shop = Shop::new();
    for count in [2, 3] {
        let created = shop.create_hub_if_missing("h", HubOptions::new().partitions(count));
        assert_eq!(created.unwrap().partition_count(), 2);
    }
}

#[test]
fn a_consumer_group_is_created_once() {
    let shop = Shop::new();
    shop.create_hub("h", HubOptions::new()).unwrap();
    for name in ["audit", "AUDIT", "$Default"] {
        shop.create_consumer_group_if_missing("h", name).unwrap();
    }
    assert_eq!(shop.list_consumer_groups("h").unwrap(), ["$Default", "audit"]);
}

#[test]
fn another_kind_under_the_name_is_refused() {
    let (shop, _, _) = Shop::with(queue());
    shop.create_hub("h", HubOptions::new()).unwrap();
    shop.create_topic_if_missing("q", TopicOptions::new()).is(MessagingEntityAlreadyExists, "q");
    shop.create_hub_if_missing("q", HubOptions::new()).is(MessagingEntityAlreadyExists, "q");
    shop.create_queue_if_missing("h", queue()).is(MessagingEntityAlreadyExists, "h");
}

#[test]
fn bad_settings_are_refused_even_if_the_entity_exists() {
    let (shop, _, _) = Shop::with(queue());
    shop.create_hub("h", HubOptions::new()).unwrap();
    shop.create_queue_if_missing("q", queue().max_delivery_count(0)).is(Argument, "");
    shop.create_hub_if_missing("h", HubOptions::new().partitions(0)).is(Argument, "");
}
