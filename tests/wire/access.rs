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
fn an_address_beyond_loopback_needs_a_key() {
    let shop = namespace(Tier::Standard);
    Endpoint::amqp(&shop, EndpointOptions::new().ip([0, 0, 0, 0])).is(Argument, "add a key");
}

#[test]
fn a_malformed_key_is_refused() {
    let shop = namespace(Tier::Standard);
    Endpoint::amqp(&shop, EndpointOptions::new().key(AccessKey::new("a", "")))
        .is(Argument, "1 to 256");
    for more in [";EntityPath=/", ";SharedAccessKey=c", " # ours"] {
        format!("SharedAccessKeyName=a;SharedAccessKey=b{more}")
            .parse::<AccessKey>()
            .is(Argument, "");
    }
}

#[test]
fn no_secret_is_printed() {
    let shop = namespace(Tier::Standard);
    let options = EndpointOptions::new().key(root());
    let endpoint = Endpoint::amqp(&shop, options.clone()).unwrap();
    let unparsed = "SharedAccessKeyName=a;s3cret".parse::<AccessKey>().unwrap_err();
    assert!(!format!("{options:?} {endpoint:?} {unparsed}").contains("s3cret"));
}

#[test]
fn the_connection_string_has_the_key() {
    let (_, endpoint) = serve(EndpointOptions::new().key(root()));
    assert_eq!(endpoint.connection_string().parse::<AccessKey>().unwrap().name(), "root");
}

/// The server refuses the token for "q", and does not give away that "none" is missing.
#[track_caller]
fn assert_refused(token: &str) {
    let (_, endpoint) = guarded();
    let mut client = Client::new(&endpoint);
    assert_eq!(client.put_token("q", token), 401, "{token}");
    assert_eq!(client.put_token("none", token), 401, "{token}");
    assert_eq!(client.try_link("q", Role::Sender).unwrap_err(), DENIED);
    assert_eq!(client.put_token("q", &self::token(&root(), "q")), 202);
}

#[test]
fn a_token_needs_a_true_signature() {
    assert_refused("a bearer token");
    assert_refused(&token(&AccessKey::new("root", "guess"), "q"));
    assert_refused(&token(&AccessKey::new("nobody", "s3cret"), "q"));
    assert_refused(&token(&root(), "q").replace("&se=1", "&se=2"));
    assert_refused(&token(&root(), "q2").replace("q2", "q"));
}

#[test]
fn a_token_needs_a_future_expiry() {
    assert_refused(&root().shared_access_signature("sb://host/q", SystemTime::now() - secs(1)));
}

#[test]
fn a_token_covers_only_its_path() {
    assert_refused(&token(&root(), "q2"));
    let (_, endpoint) = guarded();
    let mut client = Client::new(&endpoint);
    assert_eq!(client.put_token("q", &token(&root(), "q")), 202);
    client.try_link("q/$DeadLetterQueue", Role::Receiver).unwrap();
    assert_eq!(client.try_link("q2", Role::Receiver).unwrap_err(), DENIED);
}

/// The namespace also has the hub "h". The client has proved the key that may only send to "q".
fn with_the_sending_key() -> (Endpoint, Client) {
    let (shop, endpoint) = guarded();
    shop.create_hub("h", HubOptions::new()).unwrap();
    let mut client = Client::new(&endpoint);
    assert_eq!(client.put_token("q2", &token(&sending(), "")), 401);
    assert_eq!(client.put_token("q", &token(&sending(), "")), 202);
    (endpoint, client)
}

#[test]
fn a_keys_rights_bound_what_it_can_do() {
    let (endpoint, mut client) = with_the_sending_key();
    client.sender("q");
    assert_eq!(client.try_link("q", Role::Receiver).unwrap_err(), DENIED);
    assert_eq!(client.manage("q", "batch-delete-messages", [("message-count", 1.into())]).0, 401);
    assert_eq!(
        [&sending(), &root()].map(|key| http_status(&endpoint, "GET /q", &headers(key), "")),
        [401, 200]
    );
}

#[test]
fn a_keys_entity_bounds_what_it_can_reach() {
    let (_endpoint, mut client) = with_the_sending_key();
    for path in ["q2", "q2/$management", "h"] {
        assert_eq!(client.try_link(path, Role::Sender).unwrap_err(), DENIED, "{path}");
    }
    let read = map([
        ("operation", "READ".into()),
        ("name", "h".into()),
        ("type", "com.microsoft:eventhub".into()),
    ]);
    assert_eq!(client.request("$management", read, Null).0, 401);
}

#[test]
fn a_link_ends_with_its_token() {
    let (_, endpoint) = guarded();
    let mut client = Client::new(&endpoint);
    client.put_token(
        "q",
        &root().shared_access_signature("sb://host/q", SystemTime::now() + secs(4)),
    );
    client.receiver("q", 1);
    assert_eq!(client.detached(), DENIED);
}

#[test]
fn a_connection_without_a_token_is_closed() {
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
        client.put(SASL_INIT, list![symbol("PLAIN"), binary(format!("\0sending\0{secret}"))]);
        let is_accepted = *client.take(SASL_OUTCOME).fields.at(0) == 0_u8.into();
        is_accepted.then(|| client.open(list!["test"]))
    };
    assert!(log_in("s3cret").is_none());
    let mut client = log_in("other").unwrap();
    assert!(client.try_link("q", Role::Sender).is_ok());
    assert!(client.try_link("q", Role::Receiver).is_err());
}

/// Creates the queue "new", with a key that may manage it.
fn with_an_entitys_key() -> (Namespace, Endpoint, AccessKey) {
    let (shop, endpoint) = guarded();
    let rule = "<AuthorizationRules><AuthorizationRule><Rights><AccessRights>Manage</AccessRights></Rights>\
        <KeyName>manager</KeyName><PrimaryKey>first</PrimaryKey></AuthorizationRule></AuthorizationRules>";
    assert_eq!(http_status(&endpoint, "PUT /new", &headers(&root()), &entry("Queue", rule)), 201);
    (shop, endpoint, AccessKey::new("manager", "first"))
}

#[test]
fn an_entity_has_at_most_twelve_keys_however_they_are_listed() {
    let (_shop, endpoint) = guarded();
    let rule = |number| {
        format!(
            "<AuthorizationRule><Rights><AccessRights>Send</AccessRights></Rights>\
             <KeyName>key{number}</KeyName></AuthorizationRule>"
        )
    };
    let list = |numbers: std::ops::Range<u32>| {
        format!(
            "<AuthorizationRules>{}</AuthorizationRules>",
            numbers.map(rule).collect::<String>()
        )
    };
    let create = |rules: String| {
        http_status(&endpoint, "PUT /new", &headers(&root()), &entry("Queue", &rules))
    };
    assert_eq!(create(list(0..13)), 400);
    assert_eq!(create(list(0..12) + &list(12..13)), 400);
    assert_eq!(create(list(0..12)), 201);
}

#[test]
fn an_entitys_key_is_not_printed() {
    let (shop, ..) = with_an_entitys_key();
    assert!(!format!("{:?}", shop.get_queue("new").unwrap()).contains("first"));
}

#[test]
fn an_entitys_key_works_for_it_alone() {
    let (shop, endpoint, entity_key) = with_an_entitys_key();
    let mut client = Client::new(&endpoint);
    assert_eq!(client.put_token("q", &token(&entity_key, "")), 401);
    assert_eq!(client.put_token("new", &token(&entity_key, "")), 202);
    assert_eq!(client.try_link("q", Role::Sender).unwrap_err(), DENIED);
    shop.create_queue("new/other", QueueOptions::new()).unwrap();
    assert_eq!(client.try_link("new/other", Role::Sender).unwrap_err(), DENIED);
    client.try_link("new/$DeadLetterQueue", Role::Receiver).unwrap();
    assert_eq!(http_status(&endpoint, "GET /new/other", &headers(&entity_key), ""), 401);
}

#[test]
fn an_entitys_key_cannot_forward_elsewhere_without_the_targets_key() {
    let (_shop, endpoint, entity_key) = with_an_entitys_key();
    let update = |more: &str| {
        let headers = format!("{}If-Match: *\r\n{more}", headers(&entity_key));
        http_status(&endpoint, "PUT /new", &headers, &entry("Queue", "<ForwardTo>q</ForwardTo>"))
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
    let status = |headers| http_status(&endpoint, "GET /q", headers, "");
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
    client.try_link("orders/Subscriptions/s/$DeadLetterQueue", Role::Receiver).unwrap();
    assert_eq!(
        http_status(&endpoint, "GET /orders/Subscriptions/s/Rules", &headers(&key), ""),
        200
    );

    for other in ["orders/partitions/eu", "orders/ConsumerGroups/g", "orders/subscriptions/s/x/y"] {
        let create = http(&endpoint, &format!("PUT /{other}"), &headers(&key), &entry("Queue", ""));
        assert_eq!(create.0, 401, "{other}");
        shop.create_queue(other, QueueOptions::new()).unwrap();
        assert_eq!(http_status(&endpoint, &format!("DELETE /{other}"), &headers(&key), ""), 401);
        for address in [other, &format!("{other}/$management")] {
            assert_eq!(client.try_link(address, Role::Receiver).unwrap_err(), DENIED, "{address}");
        }
    }
}

#[test]
fn a_token_may_name_its_entity_with_encoded_slashes() {
    let (shop, endpoint) = guarded();
    shop.create_queue("a/c", QueueOptions::new()).unwrap();
    let headers = format!("Host: localhost\r\nAuthorization: {}\r\n", token(&root(), "a%2Fc"));
    assert_eq!(http_status(&endpoint, "GET /a%2Fc", &headers, ""), 200);
    assert_eq!(http_status(&endpoint, "GET /q", &headers, ""), 401);
}

#[test]
fn a_link_ends_when_the_entitys_own_key_is_taken_away() {
    let (_shop, endpoint) = guarded();
    let rule = "<AuthorizationRules><AuthorizationRule><KeyName>sender</KeyName><PrimaryKey>k</PrimaryKey>\
                <Rights><AccessRights>Send</AccessRights></Rights></AuthorizationRule></AuthorizationRules>";
    let update = format!("{}If-Match: *\r\n", headers(&root()));
    assert_eq!(http_status(&endpoint, "PUT /q", &update, &entry("Queue", rule)), 200);
    let mut client = Client::new(&endpoint);
    assert_eq!(client.put_token("q", &token(&AccessKey::new("sender", "k"), "q")), 202);
    client.sender("q");
    assert_eq!(http_status(&endpoint, "PUT /q", &update, &entry("Queue", "")), 200);
    assert_eq!(client.detached(), DENIED);
    assert_eq!(client.try_link("q", Role::Sender).unwrap_err(), DENIED);
}
