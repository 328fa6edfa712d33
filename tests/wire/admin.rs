//! The admin API.

use crate::client::*;

fn update() -> String {
    format!("{LOCAL}If-Match: *\r\n")
}

#[test]
fn putting_back_what_was_read_changes_nothing() {
    let shop = namespace(Tier::Unrestricted);
    let options = QueueOptions::new()
        .partitions(3)
        .duplicate_detection(secs(90))
        .entity_wide_duplicate_detection();
    shop.create_queue("a/b", options.user_metadata("<x> & \"y\"\r\n").max_size_in_megabytes(7))
        .unwrap();
    shop.create_topic("t", TopicOptions::new().default_message_time_to_live(secs(90_061))).unwrap();
    shop.create_subscription("t", "S", SubscriptionOptions::new().forward_to("a/b")).unwrap();
    let filter = SqlFilter::parse_with_parameters("n < @n", [("@n", secs(1))]).unwrap();
    shop.create_rule(
        "t",
        "s",
        Rule::new("r", filter).with_action(SqlAction::parse("SET a = '<'").unwrap()),
    )
    .unwrap();
    shop.create_hub("h", HubOptions::new().retention(secs(90))).unwrap();
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new()).unwrap();
    for path in [
        "a%2Fb",
        "t",
        "t/subscriptions/s",
        "t/subscriptions/s/rules/r",
        "h",
        "h/consumergroups/$Default",
    ] {
        let (_, read) = http(&endpoint, &format!("GET /{path}"), LOCAL, "");
        assert_eq!(http(&endpoint, &format!("PUT /{path}"), &update(), &read), (200, read));
    }
    let queue = shop.get_queue("a/b").unwrap();
    assert_eq!(
        (queue.user_metadata(), queue.max_size_in_megabytes()),
        (Some("<x> & \"y\"\r\n"), 21)
    );
    assert_eq!(shop.get_hub("h").unwrap().retention(), secs(90));
}

#[test]
fn dates_follow_the_namespaces_clock() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    shop.clock().advance(secs(5));
    let (_, queue) = http(&endpoint, "PUT /q", &update(), &entry("Queue", ""));
    assert!(
        queue.contains(
            "<CreatedAt>2030-01-01T00:00:00.000Z</CreatedAt><UpdatedAt>2030-01-01T00:00:05.000Z<"
        ),
        "{queue}"
    );
}

/// The admin API has created the hub "h", which keeps events for two days.
fn with_hub() -> (Namespace, Endpoint) {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let create = entry("EventHub", "<MessageRetentionInDays>2</MessageRetentionInDays>");
    assert_eq!(http_status(&endpoint, "PUT /h", LOCAL, &create), 201);
    (shop, endpoint)
}

fn create_audit_group(endpoint: &Endpoint) {
    let group = entry("ConsumerGroup", "");
    assert_eq!(http_status(endpoint, "PUT /h/ConsumerGroups/audit", LOCAL, &group), 201);
}

#[test]
fn a_hub_is_created_once() {
    let (shop, endpoint) = with_hub();
    let create = entry("EventHub", "<MessageRetentionInDays>2</MessageRetentionInDays>");
    assert_eq!(http_status(&endpoint, "PUT /h", LOCAL, &create), 409);
    assert_eq!(shop.get_hub("h").unwrap().retention(), secs(2 * 86_400));
}

#[test]
fn a_hub_is_grown_but_not_shrunk() {
    let (shop, endpoint) = with_hub();
    let count = |count| entry("EventHub", &format!("<PartitionCount>{count}</PartitionCount>"));
    assert_eq!(http_status(&endpoint, "PUT /h", &update(), &count(6)), 200);
    assert_eq!(http_status(&endpoint, "PUT /h", &update(), &count(5)), 400);
    let hub = shop.get_hub("h").unwrap();
    assert_eq!((hub.partition_count(), hub.retention()), (6, secs(2 * 86_400)));
}

#[test]
fn consumer_groups_are_listed_in_pages() {
    let (_shop, endpoint) = with_hub();
    create_audit_group(&endpoint);
    let page = |query| http(&endpoint, &format!("GET /h/ConsumerGroups?{query}"), LOCAL, "").1;
    let first = page("$top=1");
    assert!(first.contains("rel=\"next\"") && !first.contains("audit"));
    let last = page("%24skip=1");
    assert!(last.contains(">audit</title>") && !last.contains("rel=\"next\""));
}

#[test]
fn a_hub_or_a_consumer_group_is_deleted_once() {
    let (_shop, endpoint) = with_hub();
    create_audit_group(&endpoint);
    let delete = |path| http_status(&endpoint, &format!("DELETE /{path}"), LOCAL, "");
    assert_eq!(["h/ConsumerGroups/audit", "h", "h"].map(delete), [200, 200, 404]);
}

#[test]
fn a_bad_request_is_refused_with_its_reason() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let cases = [
        (entry("Queue", "<LockDuration>soon</LockDuration>"), 400, "not a valid LockDuration"),
        (
            entry("Queue", "<IsAnonymousAccessible>true</IsAnonymousAccessible>"),
            400,
            "IsAnonymousAccessible",
        ),
        (entry("Topic", "<LockDuration>PT1S</LockDuration>"), 400, "LockDuration"),
        (entry("Rule", ""), 400, "cannot be put"),
        ("<entry>".into(), 400, "not valid XML"),
        (" ".repeat((1 << 20) + 1), 413, "at most 1048576 bytes"),
    ];
    for (body, status, text) in cases {
        let answer = http(&endpoint, "PUT /new", LOCAL, &body);
        assert!(answer.0 == status && answer.1.contains(text), "{answer:?}");
    }
    assert_eq!(http_status(&endpoint, "POST /q", LOCAL, ""), 405);
    assert_eq!((shop.list_queues().unwrap().len(), shop.list_topics().unwrap().len()), (1, 0));
}

#[test]
fn a_refusal_gives_a_client_no_advice_about_rust() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    shop.create_topic("t", TopicOptions::new()).unwrap();
    shop.create_subscription("t", "s", SubscriptionOptions::new()).unwrap();
    shop.create_hub("h", HubOptions::new()).unwrap();
    let update = format!("{LOCAL}If-Match: *\r\n");
    let empty_filter = "<Filter type='CorrelationFilter'/>";
    let default_rule = "<DefaultRuleDescription><Name>r</Name></DefaultRuleDescription>";
    let refused = [
        ("q", &*update, entry("Queue", "<RequiresSession>true</RequiresSession>")),
        ("new", LOCAL, entry("Queue", "<EnablePartitioning>true</EnablePartitioning>")),
        ("h", &update, entry("EventHub", "<CleanupPolicy>Compact</CleanupPolicy>")),
        ("t/Subscriptions/s", &update, entry("Subscription", default_rule)),
        ("t/Subscriptions/s/Rules/r", LOCAL, entry("Rule", empty_filter)),
    ];
    for (path, headers, body) in refused {
        let (status, text) = http(&endpoint, &format!("PUT /{path}"), headers, &body);
        assert_eq!(status, 400, "{text}");
        assert!(!text.contains("::") && !text.contains('_'), "{text}");
    }
}

#[test]
fn accessed_at_moves_with_use() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    shop.clock().advance(secs(5));
    fill(&shop, 1, 1);
    shop.clock().advance(secs(5));
    let (_, queue) = http(&endpoint, "GET /q", LOCAL, "");
    assert!(queue.contains("<AccessedAt>2030-01-01T00:00:05.000Z<"), "{queue}");
    assert!(queue.contains("<UpdatedAt>2030-01-01T00:00:00.000Z<"), "{queue}");
}

#[test]
fn a_date_in_a_rule_comes_back_to_the_tick() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    shop.create_topic("t", TopicOptions::new()).unwrap();
    shop.create_subscription("t", "s", SubscriptionOptions::new()).unwrap();
    for (name, date) in
        [("utc", "2030-05-06T07:08:09.1234567Z"), ("local", "2030-05-06T07:08:09.00012")]
    {
        let pair = format!("<Pair><Key>due</Key><Value type='dateTime'>{date}</Value></Pair>");
        let filter =
            format!("<Filter type='CorrelationFilter'><Properties>{pair}</Properties></Filter>");
        let line = format!("PUT /t/Subscriptions/s/Rules/{name}");
        let (_, rule) = http(&endpoint, &line, LOCAL, &entry("Rule", &filter));
        assert!(rule.contains(&format!(">{date}<")), "{rule}");
    }
}

#[test]
fn a_forward_can_be_put_back_as_java_spells_it() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let forward = entry("Queue", "<ForwardTo>https://localhost/sb://localhost:5672/q</ForwardTo>");
    assert_eq!(http_status(&endpoint, "PUT /front", LOCAL, &forward), 201);
    assert_eq!(shop.get_queue("front").unwrap().forward_to(), Some("q"));
}
