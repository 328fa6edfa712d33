//! Sending and receiving over HTTP.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::client::*;

const BATCH: &str = "Content-Type: application/vnd.microsoft.servicebus.json\r\n";

fn post(endpoint: &Endpoint, address: &str, headers: &str, body: &str) -> (u16, String) {
    http(endpoint, &format!("POST /{address}/messages"), &format!("{LOCAL}{headers}"), body)
}

fn status(endpoint: &Endpoint, line: &str) -> u16 {
    http_status(endpoint, line, LOCAL, "")
}

#[track_caller]
fn header<'a>(head: &'a str, name: &str) -> &'a str {
    head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
}

fn stored(shop: &Namespace) -> Vec<ReceivedMessage> {
    shop.create_receiver("q").unwrap().peek_messages(99).now()
}

#[test]
fn headers_become_fields_or_properties() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let headers = "Content-Type: text/plain\r\nUser-Agent: curl\r\nAccept: */*\r\n\
        BrokerProperties: {\"MessageId\":\"m\",\"label\":\"café\",\"TimeToLive\":1.5,\"State\":1}\r\n\
        Priority: \"High\"\r\nzipCode: \"0150\"\r\nCount: 3\r\nPrice: 2.5\r\nRush: True\r\nBare: 123456789012345678901234\r\n\
        Due: \"Tue, 01 Jan 2030 00:00:00 GMT\"\r\n";
    assert_eq!(post(&endpoint, "q", headers, "lamps").0, 201);
    let message = &stored(&shop)[0];
    assert_eq!((&message.body()[..], message.message_id()), (&b"lamps"[..], "m"));
    assert_eq!((message.subject(), message.content_type()), (Some("café"), Some("text/plain")));
    assert_eq!(message.time_to_live(), Some(Duration::from_millis(1500)));
    let expected: [(&str, PropertyValue); 7] = [
        ("Bare", "123456789012345678901234".into()),
        ("Count", 3_i64.into()),
        ("Due", shop.clock().now().into()),
        ("Price", 2.5.into()),
        ("Priority", "High".into()),
        ("Rush", true.into()),
        ("zipCode", "0150".into()),
    ];
    let mut properties: Vec<_> =
        message.properties().map(|(name, value)| (name, value.clone())).collect();
    properties.sort_by_key(|(name, _)| *name);
    assert_eq!(properties, expected);
}

#[test]
fn a_messages_text_stays_text_in_the_headers() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let message = Message::new("lamps")
        .with_subject("é\r\n\u{7f}🙂")
        .with_content_type("a\r\nSet-Cookie: b")
        .with_property("Note", "a\r\nSet-Cookie: b")
        .with_property("Content-Length", 1)
        .with_property("no name", 1)
        .with_property("Early", SystemTime::UNIX_EPOCH - secs(1))
        .with_property("Count", 3_u8);
    shop.create_sender("q").unwrap().send_message(message).now();
    let (status, head, body) = http_with_head(&endpoint, "DELETE /q/messages/head", LOCAL, "");
    assert_eq!((status, body.as_str()), (200, "lamps"));
    assert!(head.is_ascii() && !head.contains("\nSet-Cookie"), "{head}");
    assert_eq!((header(&head, "note"), header(&head, "count")), (r#""a\r\nSet-Cookie: b""#, "3"));
    let properties: serde_json::Value = header(&head, "brokerproperties").parse().unwrap();
    assert_eq!(
        (&properties["Label"], &properties["SequenceNumber"]),
        (&json!("é\r\n\u{7f}🙂"), &json!(1))
    );
    assert_eq!(properties["EnqueuedTimeUtc"], "Tue, 01 Jan 2030 00:00:00 GMT");
    assert!(stored(&shop).is_empty());
}

#[test]
fn a_lock_is_used_at_its_location() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    fill(&shop, 1, 1);
    let lock = || {
        let (status, head, _) = http_with_head(&endpoint, "POST /q/messages/head", LOCAL, "");
        assert_eq!(status, 201);
        header(&head, "location").strip_prefix("http://localhost").unwrap().to_owned()
    };
    let first = lock();
    assert_eq!(status(&endpoint, "POST /q/messages/head?timeout=0"), 204);
    assert_eq!(http_status(&endpoint, &format!("PUT {first}"), LOCAL, "{}"), 200);
    let second = lock();
    assert_eq!(status(&endpoint, &format!("DELETE {first}")), 404);
    shop.clock().advance(secs(50));
    assert_eq!(status(&endpoint, &format!("POST {second}")), 200);
    shop.clock().advance(secs(50));
    let by_id = second.replace("/1/", "/a%2Fmessages%2Fb/");
    assert_eq!(status(&endpoint, &format!("DELETE {by_id}")), 200);
    assert!(stored(&shop).is_empty());
}

#[test]
fn a_receive_waits_for_a_message() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| status(&endpoint, "DELETE /q/messages/head?timeout=30"));
        assert_eq!(status(&endpoint, "DELETE /q/messages/head?timeout=1"), 204);
        fill(&shop, 1, 1);
        assert_eq!(waiting.join().unwrap(), 200);
    });
}

#[test]
fn a_wait_ends_with_its_connections_life() {
    let (_, endpoint) = serve(EndpointOptions::new().idle_timeout(secs(1)));
    assert_eq!(status(&endpoint, "DELETE /q/messages/head?timeout=9999999999999999999"), 204);
}

#[test]
fn a_batch_is_stored_whole_or_not_at_all() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let (status, text) = post(&endpoint, "q", BATCH, r#"[{"Body":"a"},{"Text":"b"}]"#);
    assert!(status == 400 && text.contains("message 2 of the batch"), "{text}");
    let batch = json!([
        {"Body": "a", "BrokerProperties": {"Label": "first"}, "UserProperties": {"Size": 2}},
        {"Body": {"n": 1}},
    ]);
    assert_eq!(post(&endpoint, "q", BATCH, &format!("\u{feff}{batch:#}\r\n")).0, 201);
    let [first, second] = &stored(&shop)[..] else { panic!() };
    assert_eq!((first.subject(), first.property("Size")), (Some("first"), Some(&2_i64.into())));
    assert_eq!(second.body(), r#"{"n":1}"#);
    assert_ne!(first.message_id(), second.message_id());
}

#[test]
fn a_hub_takes_events_at_each_of_its_addresses() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    shop.create_hub("h", HubOptions::new().partitions(2)).unwrap();
    let keyed = format!("{BATCH}BrokerProperties: {{\"PartitionKey\":\"k\"}}\r\n");
    assert_eq!(post(&endpoint, "h/partitions/1", "", "a").0, 201);
    assert_eq!(post(&endpoint, "h/publishers/k", "", "b").0, 201);
    assert_eq!(post(&endpoint, "h", &keyed, r#"[{"Body":"c"},{"Body":"d"}]"#).0, 201);
    let read = |partition| {
        let reader = shop.create_reader("h", partition, StartPosition::Earliest).unwrap();
        reader.try_receive_events(9).now()
    };
    assert_eq!(read(1)[0].body(), "a");
    let events = [read(0), read(1)].concat();
    assert_eq!(events.iter().filter(|event| event.partition_key() == Some("k")).count(), 3);
    assert_eq!(post(&endpoint, "h/partitions/2", "", "a").0, 400);
    assert_eq!(post(&endpoint, "h", "", &"a".repeat(1 << 21)).0, 413);
    assert_eq!(status(&endpoint, "DELETE /h/messages/head"), 400);
}

#[test]
fn each_refusal_has_azures_status() {
    let shop = namespace(Tier::Standard);
    shop.create_queue("q", QueueOptions::new()).unwrap();
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new()).unwrap();
    let entries = |count| json!(vec![json!({"Body": 0}); count]).to_string();
    let long_label =
        format!("{BATCH}BrokerProperties: {{\"Label\":\"{}\"}}\r\n", "a".repeat(30_000));
    for (address, headers, body, expected, cause) in [
        ("missing", "", "a", 410, "missing"),
        ("q", "", &"a".repeat(1 << 21), 403, "at most"),
        ("q", "BrokerProperties: {Label:1}\r\n", "a", 400, "not JSON"),
        ("q", "BrokerProperties: {\"TimeToLive\":-1}\r\n", "a", 400, "TimeToLive must be"),
        ("q", BATCH, &"[".repeat(9999), 400, "recursion limit"),
        ("q", BATCH, &entries(4501), 403, "at most 4500"),
        ("q", &long_label, &entries(4000), 403, "start of the batch"),
    ] {
        let (status, text) = post(&endpoint, address, headers, body);
        assert!(status == expected && text.contains(cause), "{status} {text}");
    }
    assert_eq!(status(&endpoint, "DELETE /q/messages/head?timeout=soon"), 400);
    assert!(stored(&shop).is_empty());
}

#[test]
fn each_request_needs_its_own_right() {
    let key = AccessKey::new("sending", "secret").with_rights([Right::Send]).with_entity("q");
    let (shop, endpoint) = serve(EndpointOptions::new().key(key.clone()));
    shop.create_queue("q/other", QueueOptions::new()).unwrap();
    let token = key.shared_access_signature("http://host/q", SystemTime::now() + secs(600));
    let headers = format!("Host: broker.example\r\nAuthorization: {token}\r\n");
    let status = |line| http_status(&endpoint, line, &headers, "");
    assert_eq!(status("POST /q/messages"), 201);
    assert_eq!((status("POST /q/other/messages"), status("DELETE /q/messages/head")), (401, 401));
}

#[test]
fn a_web_page_cannot_send_without_keys() {
    let (_, endpoint) = serve(EndpointOptions::new());
    let status = |headers| http_status(&endpoint, "POST /q/messages", headers, "a");
    assert_eq!(status("Host: localhost\r\n"), 401);
    assert_eq!(status("Host: example.com\r\nAuthorization: any\r\n"), 403);
}

#[test]
fn the_admin_api_still_reaches_names_that_look_like_messages() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    for name in ["q/messages/head", "q/messages/a/b"] {
        assert_eq!(
            http_status(&endpoint, &format!("PUT /{name}"), LOCAL, &entry("Queue", "")),
            201
        );
        assert_eq!(status(&endpoint, &format!("DELETE /{name}")), 200);
        assert!(shop.get_queue(name).is_err());
    }
    shop.create_topic("t", TopicOptions::new()).unwrap();
    shop.create_subscription("t", "messages", SubscriptionOptions::new()).unwrap();
    assert_eq!(status(&endpoint, "DELETE /t/subscriptions/messages/rules/$Default"), 200);
    shop.create_topic("eu/messages/t", TopicOptions::new()).unwrap();
    shop.create_subscription("eu/messages/t", "s", SubscriptionOptions::new()).unwrap();
    assert_eq!(status(&endpoint, "DELETE /eu/messages/t/subscriptions/s/rules/$Default"), 200);
}

#[test]
fn a_token_for_a_url_is_not_one_for_an_entity_of_that_name() {
    let key = AccessKey::new("root", "secret");
    let (shop, endpoint) = serve(EndpointOptions::new().key(key.clone()));
    let token =
        key.shared_access_signature("http://host/q/messages", SystemTime::now() + secs(600));
    let headers = format!("Host: broker.example\r\nAuthorization: {token}\r\n");
    let receive = || http_status(&endpoint, "DELETE /q/messages/head?timeout=0", &headers, "");
    assert_eq!(receive(), 204);
    shop.create_queue("q/messages", QueueOptions::new()).unwrap();
    assert_eq!(receive(), 401);
}

#[test]
fn a_receive_whose_client_has_hung_up_takes_nothing() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let mut socket = Client::raw(&endpoint).socket;
    let body = "a".repeat(20_000);
    write!(
        socket,
        "DELETE /q/messages/head HTTP/1.1\r\n{LOCAL}Content-Length: 20000\r\n\r\n{body}"
    )
    .unwrap();
    socket.shutdown(Shutdown::Write).unwrap();
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
    fill(&shop, 1, 1);
    assert_eq!(status(&endpoint, "DELETE /q/messages/head?timeout=0"), 200);
}

#[test]
fn a_string_value_is_received_as_its_text() {
    let (_, endpoint, mut client) = connected();
    let link = client.sender("q");
    client.send(link, &[described(VALUE, "hello".into())]).unwrap();
    assert_eq!(http(&endpoint, "DELETE /q/messages/head", LOCAL, ""), (200, "hello".into()));
}
