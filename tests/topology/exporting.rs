//! Writing a namespace as a template.

use crate::sample::*;

fn export(shop: &Namespace) -> ExportedTemplate {
    ExportedTemplate::of([shop]).unwrap()
}

fn named(tier: Tier) -> NamespaceBuilder {
    builder(tier).name("my-shop")
}

/// Exports a namespace that Azure can hold, and loads that into a new one.
#[track_caller]
fn assert_loads_back(shop: &Namespace) {
    let exported = export(shop);
    assert_eq!(exported.differences(), [""; 0]);
    let copy = applied(&parse(exported.json()).strict().unwrap()).unwrap();
    assert_eq!((copy.name(), copy.tier()), (shop.name(), shop.tier()));
    assert_eq!(contents(&copy), contents(shop));
    let topics = |shop: &Namespace| {
        shop.list_topics().unwrap().iter().map(|it| it.to_options()).collect::<Vec<_>>()
    };
    assert_eq!(topics(&copy), topics(shop));
}

fn differences(shop: &Namespace) -> String {
    export(shop).differences().join("\n")
}

fn resource_named(shop: &Namespace, name: &str) -> Value {
    let template: Value = export(shop).json().parse().unwrap();
    let mut resources = template["resources"].as_array().unwrap().iter();
    resources
        .find(|it| it["name"].as_str().unwrap().ends_with(&format!("'{name}')]")))
        .unwrap()
        .clone()
}

#[test]
fn every_setting_loads_back() {
    let shop = named(Tier::Standard).build().unwrap();
    let orders =
        QueueOptions::new().partitioned().duplicate_detection(secs(90)).max_size_in_megabytes(2048);
    shop.create_queue("eu/orders", orders.user_metadata("[not('an expression')]")).unwrap();
    let feeder = QueueOptions::new()
        .forward_to("eu/orders")
        .lock_duration(secs(5))
        .auto_delete_on_idle(secs(900));
    shop.create_queue("feeder", feeder.status(EntityStatus::SendDisabled)).unwrap();
    shop.create_topic("t", TopicOptions::new().default_message_time_to_live(secs(61))).unwrap();
    shop.create_subscription("t", "plain", SubscriptionOptions::new().max_delivery_count(2))
        .unwrap();
    shop.create_subscription("t", "ruled", SubscriptionOptions::new()).unwrap();
    let action = SqlAction::parse("SET a = 'b'").unwrap();
    let correlation = CorrelationFilter::new().with_subject("s").with_property("[k]", "[v]");
    for rule in [
        Rule::new("sql", SqlFilter::parse("[a] = [b]").unwrap()).with_action(action),
        Rule::new("correlation", correlation),
        Rule::new("never", Filter::False),
    ] {
        shop.create_rule("t", "ruled", rule).unwrap();
    }
    let compacted =
        HubOptions::new().cleanup_policy(CleanupPolicy::Compact).min_compaction_lag(secs(120));
    shop.create_hub("state", compacted.tombstone_retention(secs(3600)).producer_timestamps(true))
        .unwrap();
    shop.create_hub("clicks", HubOptions::new().partitions(7).retention(secs(30 * 3600))).unwrap();
    shop.create_consumer_group("clicks", "Reports").unwrap();
    assert_loads_back(&shop);
}

#[test]
fn a_premium_namespaces_partitions_load_back() {
    let shop = named(Tier::Premium).partitions(4).build().unwrap();
    shop.create_queue("q", QueueOptions::new().max_size_in_megabytes(10_240)).unwrap();
    assert_loads_back(&shop);
    let copy = applied(&parse(export(&shop).json())).unwrap();
    assert_eq!(copy.get_queue("q").unwrap().partition_count(), 4);
}

#[test]
fn dedicated_hubs_need_a_cluster() {
    let site = named(Tier::Dedicated).build().unwrap();
    site.create_hub("h", HubOptions::new().partitions(200)).unwrap();
    assert_has(&differences(&site), &["need a cluster"]);
    let copy = applied(&parse(export(&site).json())).unwrap();
    assert_eq!(copy.tier(), Tier::Dedicated);
}

#[test]
fn a_target_is_deployed_before_what_forwards_to_it() {
    let shop = named(Tier::Standard).build().unwrap();
    shop.create_topic("z", TopicOptions::new()).unwrap();
    shop.create_queue("a", QueueOptions::new().forward_to("Z")).unwrap();
    assert_has(
        &resource_named(&shop, "a")["dependsOn"].to_string(),
        &["/topics', parameters('serviceBusNamespace'), 'z')"],
    );
}

#[test]
fn a_subscription_without_rules_still_takes_nothing() {
    let shop = named(Tier::Standard).build().unwrap();
    shop.create_topic("t", TopicOptions::new()).unwrap();
    shop.create_subscription("t", "s", SubscriptionOptions::new()).unwrap();
    shop.delete_rule("t", "s", "$Default").unwrap();
    assert_eq!(
        resource_named(&shop, "$Default")["properties"]["sqlFilter"]["sqlExpression"],
        "1=0"
    );
}

#[test]
fn what_azure_lacks_is_named() {
    let shop = namespace(Tier::Unrestricted);
    let cured = QueueOptions::new()
        .partitions(3)
        .duplicate_detection(secs(60))
        .entity_wide_duplicate_detection();
    shop.create_queue("cured", cured).unwrap();
    shop.create_queue("circle", QueueOptions::new()).unwrap();
    shop.update_queue("circle", QueueOptions::new().forward_dead_lettered_messages_to("circle"))
        .unwrap();
    shop.create_topic("t", TopicOptions::new()).unwrap();
    shop.create_subscription("t", "s", SubscriptionOptions::new().lock_duration(secs(3600)))
        .unwrap();
    let with_parameter = SqlFilter::parse_with_parameters("n < @n", [("@n", 1)]).unwrap();
    shop.create_rule("t", "s", Rule::new("sql", with_parameter)).unwrap();
    shop.create_rule("t", "s", Rule::new("typed", CorrelationFilter::new().with_property("n", 1)))
        .unwrap();
    shop.create_hub("h", HubOptions::new().partitions(64).max_partition_size_in_megabytes(5))
        .unwrap();
    assert_has(
        &differences(&shop),
        &[
            "queues and topics are on Standard",
            "hubs are on Premium",
            "cured: a partitioned entity of this namespace has 16 fragments, not 3",
            "cured: Azure has no entity-wide duplicate detection",
            "circle: its forward to 'circle' leads to a circle",
            "t/Subscriptions/s: The supplied lock time exceeds",
            "Rules/sql: a template's SQL has no parameters",
            "Rules/typed: a template can only compare 'n' with a text",
            "h: on Azure, the tier sets a partition's size",
            "Azure refuses the name 'shop'",
        ],
    );
}
