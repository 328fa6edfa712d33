//! Looking at entities and their messages, and changing them.

use hearthbus::routing::Placement;
use serde_json::json;

use super::*;

fn with_queue(options: QueueOptions, ids: &[&str]) -> Controlled {
    let site = Controlled::new();
    site.shop.create_queue("eu/q", options).unwrap();
    for id in ids {
        site.send("eu/q", Message::new("a").with_message_id(*id).with_session_id(*id));
    }
    site
}

#[test]
fn entities_come_in_pages() {
    let site = Controlled::new();
    site.shop.create_topic("news", TopicOptions::new()).unwrap();
    site.shop.create_subscription("news", "all", SubscriptionOptions::new()).unwrap();
    site.send("news", Message::new("a"));
    let page = site.get("entities?skip=1&max=2");
    assert_eq!(
        (column(&page["entities"], "path"), &page["total"]),
        (json!(["news", "news/Subscriptions/all"]), &json!(4))
    );
    assert_eq!(page["entities"][1]["counts"]["active"], 1);
    assert_eq!(column(&site.get("entities?contains=CLI")["entities"], "kind"), json!(["hub"]));
}

#[test]
fn each_state_has_its_own_messages() {
    let site = with_queue(QueueOptions::new(), &["locked", "deferred", "dead_letter", "waiting"]);
    site.post("send", json!({"entity": "eu/q", "message_id": "scheduled", "scheduled_time": "2031-01-01T00:00:00+00:00"}));
    let receiver = site.shop.create_receiver("eu/q").unwrap();
    let taken = receiver.receive_messages(3).now();
    receiver.defer_message(&taken[1]).now();
    receiver.dead_letter_message(&taken[2]).now();
    for state in ["waiting", "locked", "deferred", "scheduled", "dead_letter"] {
        let page = site.get(&format!("messages?entity=eu%2Fq&state={state}"));
        assert_eq!(
            [column(&page["messages"], "message_id"), column(&page["messages"], "state")],
            [json!([state]), json!([state])]
        );
    }
    assert_eq!(site.get("messages?entity=eu/q&state=transfer_dead_letter")["messages"], json!([]));
}

#[test]
fn pages_follow_each_other_across_partitions() {
    let site = Controlled::new();
    for number in 0..100 {
        site.send("orders", Message::new("a").with_message_id(number.to_string()));
    }
    let (mut ids, mut from) = (std::collections::BTreeSet::new(), json!("0"));
    while let Some(number) = from.as_str() {
        let page = site.get(&format!("messages?entity=orders&max=7&from={number}"));
        for message in page["messages"].as_array().unwrap() {
            assert!(ids.insert(message["message_id"].to_string()));
        }
        from = page["next"].clone();
    }
    assert_eq!(ids.len(), 100);
}

#[test]
fn one_request_searches_only_so_far() {
    let site = Controlled::of(builder(Tier::Standard), EndpointOptions::new().control_api());
    site.shop.create_queue("long", QueueOptions::new()).unwrap();
    let sender = site.shop.create_sender("long").unwrap();
    for _ in 0..50 {
        sender.send_messages(vec![Message::new(""); 1000]).now();
    }
    site.send("long", Message::new("").with_message_id("a b+"));
    assert_eq!(
        site.get("messages?entity=long&id=a+b%2B"),
        json!({"messages": [], "next": "50001"})
    );
    assert_eq!(
        site.get("messages?entity=long&id=a+b%2B&from=50001")["messages"][0]["message_id"],
        "a b+"
    );
}

#[test]
fn what_is_sent_is_shown() {
    let site = with_queue(QueueOptions::new(), &[]);
    let texts = json!({
        "message_id": "a", "session_id": "b", "partition_key": "b", "correlation_id": "c",
        "subject": "d", "content_type": "e", "to": "f", "reply_to": "g", "body": "café",
    });
    let mut fields = texts.clone();
    fields["entity"] = "eu/q".into();
    fields["properties"] = json!({"big": u64::MAX});
    site.post("send", fields);
    site.post("send", json!({"entity": "eu/q", "body_base64": "/w==", "time_to_live_seconds": 1}));
    let shown = &site.get("messages?entity=eu/q")["messages"];
    for (name, text) in texts.as_object().unwrap() {
        assert_eq!(&shown[0][name], text);
    }
    assert_eq!(
        shown[0]["properties"],
        json!([{"name": "big", "type": "integer", "value": u64::MAX.to_string()}])
    );
    assert_eq!(
        (&shown[1]["body_base64"], &shown[1]["expires_at"]),
        (&json!("/w=="), &json!("2030-01-01T00:00:01.000Z"))
    );
    let cut = &site.get("messages?entity=eu/q&body_bytes=4")["messages"][0];
    assert_eq!((&cut["body"], &cut["body_truncated"]), (&json!("caf"), &json!(true)));
}

#[test]
fn a_purge_leaves_a_session_that_is_held() {
    let site =
        with_queue(QueueOptions::new().partitioned().requires_session(), &["a", "a", "b", "c"]);
    let _held = site.shop.sessions("eu/q").unwrap().accept_session("b").now();
    assert_eq!(site.post("purge", json!({"entity": "eu/q"})), json!({"deleted": 3, "left": 1}));
    site.refuses("purge", json!({"entity": "clicks"}), 400, "retention");
    site.refuses("purge", json!({"entity": "missing"}), 404, "missing");
}

#[test]
fn dead_letters_are_resubmitted_or_purged() {
    let site = with_queue(QueueOptions::new(), &["a", "b", "c", "d"]);
    let receiver = site.shop.create_receiver("eu/q").unwrap();
    for message in receiver.receive_messages(4).now() {
        receiver.dead_letter_message(&message).now();
    }
    site.post("resubmit", json!({"entity": "eu/q", "sequence_number": "3"}));
    site.post("resubmit", json!({"entity": "eu/q", "max": 1}));
    assert_eq!(
        site.post("purge", json!({"entity": "eu/q", "dead_letters": true})),
        json!({"deleted": 2, "left": 0})
    );
    assert_eq!(
        column(&site.get("messages?entity=eu/q")["messages"], "message_id"),
        json!(["c", "a"])
    );
}

#[test]
fn each_kind_of_group_has_its_lag() {
    let site = Controlled::new();
    site.shop.create_consumer_group("clicks", "sdk").unwrap();
    for partition in [0, 0, 0, 1] {
        site.post("send", json!({"entity": "clicks", "partition": partition}));
    }
    let mut client = Client::new(&site.endpoint);
    client.receiver("clicks/ConsumerGroups/sdk/Partitions/0", 1);
    client.receive();
    site.shop.kafka().unwrap().commit_offsets("kafka", &[kafka::Commit::new("clicks", 0, 2)]).now();
    let groups = &site.get("entity?entity=clicks")["groups"];
    assert_eq!(column(groups, "basis"), json!(["checkpoints", "readers", "commits"]));
    assert_eq!(column(groups, "lag"), json!([[3, 1], [2, 1], [1, 1]]));

    site.post("availability", json!({"entity": "clicks", "partition": 1, "available": false}));
    site.refuses("send", json!({"entity": "clicks", "partition": 1}), 503, "");
    assert_eq!(
        site.get("entity?entity=clicks")["partitions"][1],
        json!({"active": 1, "available": false})
    );
    site.post("availability", json!({"entity": "orders", "partition": 2, "available": false}));
    assert_eq!(site.get("entity?entity=orders")["partitions"][2]["available"], false);
}

#[test]
fn a_forecast_names_the_keys_that_then_move() {
    let site = Controlled::new();
    let keys: Vec<String> = (0..50).map(|number| format!("user-{number}")).collect();
    let send = |key: &String| {
        site.post("send", json!({"entity": "clicks", "partition_key": key}))["partition"].clone()
    };
    let before: Vec<Json> = keys.iter().map(send).collect();
    let forecast = site.get("growth?entity=clicks&partitions=5");
    site.post("grow", json!({"entity": "clicks", "partitions": 5}));
    let moved = keys.iter().zip(before).filter(|(key, before)| send(key) != *before).count();
    assert_eq!((&forecast["keys"], &forecast["moved"]), (&json!(50), &json!(moved)));
    let example = &forecast["examples"][0];
    assert_eq!(example["to"], Placement::Service.partition(example["key"].as_str().unwrap(), 5));
}

#[test]
fn a_forecast_follows_the_client_that_placed_the_keys() {
    let site = Controlled::of(builder(Tier::Standard), EndpointOptions::new().control_api());
    let options = kafka::ProducerOptions::new().partitioner(kafka::Partitioner::ConsistentRandom);
    let producer = site.shop.kafka().unwrap().create_producer(options);
    let keys: Vec<String> = (0..50).map(|number| format!("user-{number}")).collect();
    for key in &keys {
        producer.send("clicks", kafka::Record::new("a").with_key(key.clone())).now();
    }
    let forecast = site.get("growth?entity=clicks&partitions=3");
    for example in forecast["examples"].as_array().unwrap() {
        assert_eq!(
            example["to"],
            Placement::Librdkafka.partition(example["key"].as_str().unwrap(), 3)
        );
    }
    assert_eq!(forecast["moved"], Placement::Librdkafka.moves(&keys, 2, 3).len());
    assert!(forecast["refusal"].as_str().unwrap().contains("Standard"));
}

#[test]
fn a_reader_that_starts_at_the_end_is_not_behind() {
    let site = Controlled::new();
    site.post("send", json!({"entity": "clicks", "partition": 0}));
    let mut client = Client::new(&site.endpoint);
    let latest = "amqp.annotation.x-opt-offset > '@latest'";
    let filter = map([(symbol("apache.org:selector-filter:string"), latest.into())]);
    client.attach(
        "clicks/ConsumerGroups/$Default/Partitions/0",
        Role::Receiver,
        SETTLED,
        filter,
        Null,
    );
    client.attached().unwrap();
    assert_eq!(site.get("entity?entity=clicks")["groups"][0]["lag"], json!([0, 0]));
}

#[test]
fn a_purge_that_fails_says_how_far_it_got() {
    let site = with_queue(QueueOptions::new(), &["a", "b", "c"]);
    site.post("faults", json!({"fault": "short_batch", "at_most": 2}));
    site.post("faults", json!({"fault": "fail", "error": "ServiceBusy", "after": 1}));
    site.refuses("purge", json!({"entity": "eu/q"}), 503, "after deleting 2 messages");
}
