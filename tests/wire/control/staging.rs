//! The clock, faults, the log and the reset.

use std::time::SystemTime;

use serde_json::json;

use super::*;

#[test]
fn advancing_ends_a_lock() {
    let site = Controlled::new();
    site.post("send", json!({"entity": "orders"}));
    let receiver = site.shop.create_receiver("orders").unwrap();
    let message = receiver.receive_message().now();
    let clock = site.post("clock/advance", json!({"seconds": 60.5}));
    assert_eq!(clock, json!({"now": "2030-01-01T00:01:00.500Z", "manual": true}));
    receiver.complete_message(&message).wait().is(MessageLockLost, "");
    for seconds in [json!(-1), json!(1e300), json!("NaN")] {
        site.refuses("clock/advance", json!({"seconds": seconds}), 400, "'seconds' must be");
    }
}

#[test]
fn a_running_clock_is_advanced_too() {
    let site = Controlled::of(Namespace::builder("shop"), EndpointOptions::new().control_api());
    assert_eq!(site.post("clock/advance", json!({"seconds": 3600}))["manual"], false);
    assert!(site.shop.clock().now() > SystemTime::now() + secs(3000));
}

#[test]
fn each_field_of_a_fault_reaches_the_library() {
    let site = Controlled::new();
    let narrowed = json!({
        "fault": "lose_reply", "on": "orders", "during": "send", "matching": "size > 1",
        "after": 2, "times": 3, "rate": 0.5,
    });
    let filter = SqlFilter::parse("size > 1").unwrap();
    let lost_reply = Fault::lose_reply().on("orders").during(Operation::Send).matching(filter);
    let (fields, faults): (Vec<_>, Vec<_>) = [
        (narrowed, lost_reply.after(2).times(3).at_rate(0.5)),
        (json!({"fault": "fail", "error": "ServiceBusy"}), Fault::fail(ServiceBusy)),
        (json!({"fault": "delay", "seconds": 2}), Fault::delay(secs(2))),
        (json!({"fault": "lose_lock"}), Fault::lose_lock()),
        (json!({"fault": "short_batch", "at_most": 4}), Fault::short_batch(4)),
        (json!({"fault": "partition_down", "partition": 5}), Fault::partition_down(5)),
    ]
    .into_iter()
    .unzip();
    for fields in fields {
        site.post("faults", fields);
    }
    assert_eq!(site.shop.unused_faults(), faults);
    site.refuses("faults", json!({"fault": "lose_lock", "on": "ordrs"}), 400, "'on' must be");
    site.refuses("faults", json!({"fault": "fail"}), 400, "'error' is missing");
    site.refuses(
        "faults",
        json!({"fault": "lose_lock", "seconds": 1}),
        400,
        "'seconds' is only for",
    );
    site.refuses(
        "faults",
        json!({"fault": "lose_lock", "matching": "("}),
        400,
        "'matching' must be",
    );
}

#[test]
fn a_fault_is_listed_until_it_is_removed() {
    let site = Controlled::new();
    let first = site.post("faults", json!({"fault": "lose_reply"}));
    site.post("faults", json!({"fault": "lose_lock"}));
    site.refuses("send", json!({"entity": "orders"}), 503, "");
    assert_eq!(column(&site.get("faults")["faults"], "hits"), json!([1, 0]));
    let left = site.ask("DELETE", &format!("faults?id={}", first["id"]), "").1;
    assert_eq!(column(&left["faults"], "description"), json!(["lose_lock()"]));
    assert_eq!(site.ask("DELETE", "faults", "").1, json!({"faults": []}));
}

#[test]
fn a_cursor_follows_the_log_with_its_refusals() {
    let site = Controlled::new();
    let send =
        |key| site.send("orders", Message::new("a").with_message_id("m").with_partition_key(key));
    send("a");
    let cursor = site.get("decisions")["cursor"].clone();
    send("b");
    site.refuses(
        "send",
        json!({"entity": "orders", "message_id": "m", "session_id": "a", "partition_key": "b"}),
        400,
        "",
    );
    let page = site.get(&format!("decisions?after={cursor}"));
    assert_eq!(column(&page["decisions"], "kind"), json!(["Routed", "IdUnderTwoKeys", "Refused"]));
    assert_eq!(column(&site.get("warnings")["warnings"], "kind"), json!(["IdUnderTwoKeys"]));
    assert_eq!(site.get("history?id=m")["decisions"].as_array().unwrap().len(), 4);

    site.post("reset", json!({}));
    (0..103).for_each(|_| send("a"));
    let later = site.get(&format!("decisions?after={}&max=1", page["cursor"]));
    assert_eq!((&later["missed"], &later["cursor"]), (&json!(3), &json!(8)));
}

#[test]
fn a_log_that_is_off_is_not_taken_for_an_empty_one() {
    let site = Controlled::of(builder(Tier::Standard), EndpointOptions::new().control_api());
    let (status, answer) = site.ask("GET", "warnings", "");
    assert!(status == 400 && answer.to_string().contains("log is off"), "{answer}");
}

#[test]
fn a_reset_keeps_entities_with_their_links() {
    let site = Controlled::new();
    let mut client = Client::new(&site.endpoint);
    let link = client.sender("orders");
    let order = [described(PROPERTIES, crate::list!["order-1"]), data("a")];
    client.send(link, &order).unwrap();
    site.post("faults", json!({"fault": "fail", "error": "ServiceBusy"}));
    assert_eq!(site.ask("POST", "reset", "").0, 200);
    assert_eq!((site.shop.counts("orders").unwrap().total(), site.shop.decisions().len()), (0, 0));
    client.send(link, &order).unwrap();
    assert_eq!(site.shop.counts("orders").unwrap().total(), 1);
}

#[test]
fn fields_in_the_wrong_place_are_refused() {
    let site = Controlled::new();
    site.post("faults", json!({"fault": "lose_lock"}));
    assert_eq!(site.ask("DELETE", "faults", r#"{"id": 7}"#).0, 400);
    assert_eq!(site.ask("POST", "reset?now=true", "").0, 400);
    assert_eq!(site.shop.unused_faults().len(), 1);
    assert_eq!(site.ask("GET", "decisions?after=99", "{}").0, 400);
}

#[test]
fn a_delayed_send_does_not_reach_the_next_test() {
    let site = Controlled::new();
    site.post("faults", json!({"fault": "delay", "seconds": 30}));
    let sender = site.shop.create_sender("orders").unwrap();
    let send = Task::waiting(sender.send_message(Message::new("a").with_message_id("a")));
    site.post("reset", json!({}));
    site.post("clock/advance", json!({"seconds": 30}));
    send.finish().is(InvalidOperation, "was reset");
    assert_eq!(site.shop.counts("orders").unwrap().total(), 0);
}

#[test]
fn a_misspelt_entity_is_in_the_log() {
    let site = Controlled::new();
    let mut client = Client::new(&site.endpoint);
    client.put_token("by-token", "any");
    client.try_link("by-link", Role::Sender).unwrap_err();
    site.refuses("send", json!({"entity": "by-http"}), 404, "");
    let decisions = &site.get("decisions")["decisions"];
    assert_eq!(column(decisions, "entity"), json!(["by-token", "by-link", "by-http"]));
}
