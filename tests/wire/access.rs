//! Who gets in.

use std::time::{Duration, SystemTime};

use crate::client::*;
use crate::list;

const DENIED: &str = "amqp:unauthorized-access";

fn root() -> AccessKey {
    AccessKey::new("root", "s3cret")
}

fn sending() -> AccessKey {
    AccessKey::new("sending", "other").with_rights([Right::Send]).with_entity("q")
}

fn guarded() -> (Namespace, Endpoint) {
    let (shop, endpoint) = serve(EndpointOptions::new().key(root()).key(sending()));
    shop.create_queue("q2", QueueOptions::new()).unwrap();
    (shop, endpoint)
}

fn token(key: &AccessKey, path: &str) -> String {
    key.shared_access_signature(&format!("sb://host/{path}"), SystemTime::now() + secs(600))
}

fn headers(key: &AccessKey) -> String {
    format!("Host: broker.example\r\nAuthorization: {}\r\n", token(key, ""))
}

#[test]
fn an_address_beyond_loopback_needs_a_key_and_no_secret_is_printed() {
    let shop = namespace(Tier::Standard);
    Endpoint::amqp(&shop, EndpointOptions::new().ip([0, 0, 0, 0])).is(Argument, "add a key");
    Endpoint::amqp(&shop, EndpointOptions::new().key(AccessKey::new("a", "")))
        .is(Argument, "1 to 256");
    for more in [";EntityPath=/", ";SharedAccessKey=c", " # ours"] {
        assert_eq!(
            format!("SharedAccessKeyName=a;SharedAccessKey=b{more}")
                .parse::<AccessKey>()
                .unwrap_err()
                .kind(),
            Argument
        );
    }
    let options = EndpointOptions::new().key(root());
    let endpoint = Endpoint::amqp(&shop, options.clone()).unwrap();
    let unparsed = "SharedAccessKeyName=a;s3cret".parse::<AccessKey>().unwrap_err();
    assert!(!format!("{options:?} {endpoint:?} {unparsed}").contains("s3cret"));
    assert_eq!(endpoint.connection_string().parse::<AccessKey>().unwrap().name(), "root");
}

#[test]
fn a_token_needs_a_true_signature_a_future_expiry_and_the_path() {
    let (_, endpoint) = guarded();
    let mut client = Client::new(&endpoint);
    let bad = [
        "a bearer token".to_owned(),
        token(&AccessKey::new("root", "guess"), "q"),
        token(&AccessKey::new("nobody", "s3cret"), "q"),
        token(&root(), "q").replace("&se=1", "&se=2"),
        token(&root(), "q2").replace("q2", "q"),
        token(&root(), "q2"),
        root().shared_access_signature("sb://host/q", SystemTime::now() - secs(1)),
    ];
    for token in bad {
        assert_eq!(
            (client.put_token("q", &token), client.put_token("none", &token)),
            (401, 401),
            "{token}"
        );
    }
    assert_eq!(client.try_link("q", false).unwrap_err(), DENIED);
    assert_eq!(client.put_token("q", &token(&root(), "q")), 202);
    client.try_link("q/$DeadLetterQueue", true).unwrap();
    assert_eq!(client.try_link("q2", true).unwrap_err(), DENIED);
}

#[test]
fn a_keys_rights_and_entity_bound_every_link_and_request() {
    let (shop, endpoint) = guarded();
    shop.create_hub("h", HubOptions::new()).unwrap();
    let mut client = Client::new(&endpoint);
    assert_eq!(
        [
            client.put_token("q2", &token(&sending(), "")),
            client.put_token("q", &token(&sending(), ""))
        ],
        [401, 202]
    );
    client.sender("q");
    for (path, receives) in [("q", true), ("q2", false), ("q2/$management", false), ("h", false)] {
        assert_eq!(client.try_link(path, receives).unwrap_err(), DENIED, "{path}");
    }
    assert_eq!(client.manage("q", "batch-delete-messages", [("message-count", 1.into())]).0, 401);
    let read = map([
        ("operation", "READ".into()),
        ("name", "h".into()),
        ("type", "com.microsoft:eventhub".into()),
    ]);
    assert_eq!(client.request("$management", read, Null).0, 401);
    assert_eq!(
        [&sending(), &root()].map(|key| http(&endpoint, "GET /q", &headers(key), "").0),
        [401, 200]
    );
}

#[test]
fn a_link_ends_with_its_token_and_a_connection_without_one_is_closed() {
    let (_, endpoint) = guarded();
    let mut client = Client::new(&endpoint);
    client.put_token(
        "q",
        &root().shared_access_signature("sb://host/q", SystemTime::now() + secs(4)),
    );
    client.receiver("q", 1);
    assert_eq!(client.detached(), DENIED);
    let (_, endpoint) =
        serve(EndpointOptions::new().key(root()).handshake_timeout(Duration::from_millis(1500)));
    assert_eq!(Client::new(&endpoint).closed(), DENIED);
}

#[test]
fn sasl_plain_proves_a_key() {
    let (_, endpoint) = guarded();
    let log_in = |secret: &str| {
        let mut client = Client::raw(&endpoint);
        client.header(b"AMQP\x03\x01\0\0");
        client.put(0x41, list![symbol("PLAIN"), binary(format!("\0sending\0{secret}"))]);
        (*client.take(0x44).fields.at(0) == 0_u8.into()).then(|| client.open(list!["test"]))
    };
    assert!(log_in("s3cret").is_none());
    let mut client = log_in("other").unwrap();
    assert_eq!([false, true].map(|receives| client.try_link("q", receives).is_ok()), [true, false]);
}

#[test]
fn an_entitys_own_keys_work_for_it_alone_and_cannot_forward_elsewhere() {
    let (shop, endpoint) = guarded();
    let rule = "<AuthorizationRules><AuthorizationRule><Rights><AccessRights>Manage</AccessRights></Rights>\
                <KeyName>own</KeyName><PrimaryKey>first</PrimaryKey></AuthorizationRule></AuthorizationRules>";
    assert_eq!(http(&endpoint, "PUT /new", &headers(&root()), &entry("Queue", rule)).0, 201);
    assert!(!format!("{:?}", shop.get_queue("new").unwrap()).contains("first"));
    let (own, mut client) = (AccessKey::new("own", "first"), Client::new(&endpoint));
    assert_eq!(
        [client.put_token("q", &token(&own, "")), client.put_token("new", &token(&own, ""))],
        [401, 202]
    );
    assert_eq!(client.try_link("q", false).unwrap_err(), DENIED);
    shop.create_queue("new/other", QueueOptions::new()).unwrap();
    assert_eq!(client.try_link("new/other", false).unwrap_err(), DENIED);
    client.try_link("new/$DeadLetterQueue", true).unwrap();
    assert_eq!(http(&endpoint, "GET /new/other", &headers(&own), "").0, 401);
    let update = |more: &str| {
        http(
            &endpoint,
            "PUT /new",
            &format!("{}If-Match: *\r\n{more}", headers(&own)),
            &entry("Queue", "<ForwardTo>q</ForwardTo>"),
        )
        .0
    };
    assert_eq!(update(""), 401);
    assert_eq!(
        update(&format!("ServiceBusSupplementaryAuthorization: {}\r\n", token(&sending(), "q"))),
        200
    );
}

#[test]
fn without_keys_a_web_page_still_cannot_drive_the_admin_api() {
    let (_, endpoint) = serve(EndpointOptions::new());
    let status = |headers| http(&endpoint, "GET /q", headers, "").0;
    assert_eq!(status("Host: localhost\r\n"), 401);
    assert_eq!(status("Host: localhost.example:80\r\nAuthorization: any\r\n"), 403);
    assert_eq!([LOCAL, "Host: [::1]:5672\r\nAuthorization: any\r\n"].map(status), [200; 2]);
}

#[test]
fn an_entitys_key_does_not_reach_an_entity_that_is_named_like_its_part() {
    let key = AccessKey::new("orders", "secret").with_entity("orders");
    let (shop, endpoint) = serve(EndpointOptions::new().key(key.clone()));
    shop.create_topic("orders", TopicOptions::new()).unwrap();
    shop.create_subscription("orders", "s", SubscriptionOptions::new()).unwrap();
    let mut client = Client::new(&endpoint);
    assert_eq!(client.put_token("orders", &token(&key, "")), 202);
    client.try_link("orders/Subscriptions/s/$DeadLetterQueue", true).unwrap();
    assert_eq!(http(&endpoint, "GET /orders/Subscriptions/s/Rules", &headers(&key), "").0, 200);

    for other in ["orders/partitions/eu", "orders/ConsumerGroups/g", "orders/subscriptions/s/x/y"] {
        let create = http(&endpoint, &format!("PUT /{other}"), &headers(&key), &entry("Queue", ""));
        assert_eq!(create.0, 401, "{other}");
        shop.create_queue(other, QueueOptions::new()).unwrap();
        assert_eq!(http(&endpoint, &format!("DELETE /{other}"), &headers(&key), "").0, 401);
        for address in [other, &format!("{other}/$management")] {
            assert_eq!(client.try_link(address, true).unwrap_err(), DENIED, "{address}");
        }
    }
}

#[test]
fn a_token_may_name_its_entity_with_encoded_slashes() {
    let (shop, endpoint) = guarded();
    shop.create_queue("a/c", QueueOptions::new()).unwrap();
    let headers = format!("Host: localhost\r\nAuthorization: {}\r\n", token(&root(), "a%2Fc"));
    assert_eq!(http(&endpoint, "GET /a%2Fc", &headers, "").0, 200);
    assert_eq!(http(&endpoint, "GET /q", &headers, "").0, 401);
}

#[test]
fn a_link_ends_when_the_entitys_own_key_is_taken_away() {
    let (_shop, endpoint) = guarded();
    let rule = "<AuthorizationRules><AuthorizationRule><KeyName>own</KeyName><PrimaryKey>k</PrimaryKey>\
                <Rights><AccessRights>Send</AccessRights></Rights></AuthorizationRule></AuthorizationRules>";
    let update = format!("{}If-Match: *\r\n", headers(&root()));
    assert_eq!(http(&endpoint, "PUT /q", &update, &entry("Queue", rule)).0, 200);
    let mut client = Client::new(&endpoint);
    assert_eq!(client.put_token("q", &token(&AccessKey::new("own", "k"), "q")), 202);
    client.sender("q");
    assert_eq!(http(&endpoint, "PUT /q", &update, &entry("Queue", "")).0, 200);
    assert_eq!(client.detached(), DENIED);
    assert_eq!(client.try_link("q", false).unwrap_err(), DENIED);
}
