//! Connection strings, keys, certificates, and the end of a connection.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::SystemTime;

use hearthbus::*;

use crate::proxy::{Direction, Proxy};
use crate::site::*;
use crate::support::{Refusal, secs};

fn send_with(string: &str, options: ClientOptions, path: &str) -> Result<Receipt> {
    let client = Client::connect_with_options(string, options).wait()?;
    client.create_sender(path).wait()?.send_message(Message::new("a")).wait()
}

fn send(string: &str) -> Result<Receipt> {
    send_with(string, ClientOptions::new(), "plain")
}

#[test]
fn a_malformed_string_is_explained_without_its_secret() {
    let key = "SharedAccessKeyName=root;SharedAccessKey=hush";
    let cases = [
        (String::new(), "empty"),
        ("hush".into(), "part 1 is not of the form"),
        (key.into(), "no Endpoint="),
        (format!("\"Endpoint=sb://127.0.0.1:1;{key}\""), "quotes"),
        ("Endpoint=sb://127.0.0.1:1;SharedAccessKey=hush".into(), "SharedAccessKeyName="),
        (format!("Endpoint=sb://127.0.0.1:1;{key};SharedAccessSignature=hush"), "or else"),
        ("Endpoint=sb://127.0.0.1:1;SharedAccessSignature=hush".into(), "has the form"),
        (format!("Endpoint=sb://127.0.0.1:1 {key}"), "a host"),
        (format!("Endpoint=sb://127.0.0.1:99999;{key}"), "a host"),
        (format!("Endpoint=sb://127.0.0.1:1/hush;{key}"), "a host"),
        (format!("Endpoint=sb://127.0.0.1:1;{key};{key}"), "part 4 repeats"),
        (format!("Endpoint=sb://127.0.0.1:1;{key};UseDevelopmentEmulator=hush"), "true or false"),
        (format!("Endpoint=sb://127.0.0.1:1;{key};TransportType=AmqpWebSockets"), "WebSockets"),
        ("Endpoint=sb://127.0.0.1:1;Authentication=Managed Identity".into(), "connect_with_token"),
        ("hush;".repeat(2000), "8192 bytes"),
    ];
    for (string, cause) in cases {
        let result = Client::connect(&string).wait();
        assert!(!format!("{result:?}").contains("hush"), "{result:?}");
        result.is(ErrorKind::Argument, cause);
    }
}

#[test]
fn a_string_may_be_typed_loosely() {
    let served = Served::standard();
    let port = served.endpoint.address().port();
    let string = format!(
        " endpoint = sb://127.0.0.1:{port}/ ; SHAREDACCESSKEYNAME=root;\r\nSharedAccessKey={SECRET};\
         TransportType=amqp;UseDevelopmentEmulator=True;\r\n"
    );
    send(&string).unwrap();
}

#[test]
fn options_out_of_range_are_refused() {
    let string = Served::standard().endpoint.connection_string();
    let with = |options| send_with(&string, options, "plain");
    with(ClientOptions::new().timeout(secs(0))).is(ErrorKind::Argument, "timeout");
    with(ClientOptions::new().prefetch(1001)).is(ErrorKind::Argument, "prefetch");
    with(ClientOptions::new().root_certificate("a path")).is(ErrorKind::Argument, "PEM");
    let damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----";
    with(ClientOptions::new().root_certificate(damaged)).is(ErrorKind::Argument, "damaged");
}

#[test]
fn a_wrong_key_is_unauthorized() {
    let served = Served::standard();
    let client = Client::connect(&served.endpoint.connection_string().replace(SECRET, "hush"))
        .wait()
        .unwrap();
    client.create_sender("plain").wait().is(ErrorKind::Unauthorized, "InvalidSignature");
    client.create_producer("clicks").wait().is(ErrorKind::Unauthorized, "on 'clicks'");
    assert_eq!(format!("{client:?}"), r#"Client("127.0.0.1")"#);
}

#[test]
fn a_key_gives_only_its_rights() {
    let key = key().with_rights([Right::Send]).with_entity("plain");
    let endpoint =
        Endpoint::amqp(&namespace(Tier::Standard), EndpointOptions::new().key(key)).unwrap();
    let client = Client::connect(&endpoint.connection_string()).wait().unwrap();
    client.create_sender("PLAIN").wait().unwrap().send_message(Message::new("a")).wait().unwrap();
    client.create_receiver("plain").wait().is(ErrorKind::Unauthorized, "Listen");
    client.create_sender("brief").wait().is(ErrorKind::Argument, "EntityPath");
}

#[test]
fn a_signature_serves_until_it_expires() {
    let served = Served::standard();
    let host = served.endpoint.host_and_port();
    let signed_until = |expiry| {
        let signature = key().shared_access_signature(&format!("sb://{host}/plain"), expiry);
        format!(
            "Endpoint=sb://{host};SharedAccessSignature={signature};UseDevelopmentEmulator=true"
        )
    };
    send(&signed_until(SystemTime::now() + secs(60))).unwrap();
    send(&signed_until(SystemTime::now() - secs(60))).is(ErrorKind::Unauthorized, "ExpiredToken");
}

#[test]
fn the_key_itself_is_never_sent() {
    let served = Served::standard();
    let was_seen = Arc::new(AtomicBool::new(false));
    let seen = was_seen.clone();
    let proxy = Proxy::meddling(served.endpoint.address(), move |chunk| {
        seen.fetch_or(chunk.contains(SECRET), SeqCst);
    });
    send(&served.string_through(&proxy)).unwrap();
    assert!(!was_seen.load(SeqCst));
}

#[test]
fn a_broker_that_takes_no_tokens_gets_a_login() {
    let served = Served::standard();
    let proxy = Proxy::meddling(served.endpoint.address(), |chunk| {
        assert!(!chunk.contains("put-token"));
        if let Some(index) = chunk.bytes.windows(7).position(|bytes| bytes == b"MSSBCBS") {
            chunk.bytes[index] = b'X';
        }
    });
    let string = served.string_through(&proxy);
    send_with(&string, ClientOptions::new().timeout(secs(5)), "plain").unwrap();
    send(&string.replace(SECRET, "hush")).is(ErrorKind::Unauthorized, "refused the login");
}

#[test]
fn tls_needs_a_trusted_certificate() {
    let served = Served::standard();
    let string = served.endpoint.connection_string().replace(";UseDevelopmentEmulator=true", "");
    send(&string).is(ErrorKind::Unauthorized, "is not trusted");
    let trusting = ClientOptions::new().root_certificate(served.endpoint.ca_certificate());
    send_with(&string, trusting, "plain").unwrap();
    assert_eq!(served.shop.counts("plain").unwrap().active(), 1);
}

#[test]
fn a_server_that_is_not_there_is_named_at_once() {
    let served = Served::standard();
    let (string, host) = (served.endpoint.connection_string(), served.endpoint.host_and_port());
    drop(served);
    send(&string).is(ErrorKind::ServiceCommunicationProblem, &format!("cannot reach {host}"));
}

#[test]
fn a_server_that_says_nothing_costs_the_timeout() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let string = format!("Endpoint=sb://{address};SharedAccessKeyName=a;SharedAccessKey=b");
    for suffix in ["", ";UseDevelopmentEmulator=true"] {
        let result = send_with(
            &format!("{string}{suffix}"),
            ClientOptions::new().timeout(millis(200)),
            "plain",
        );
        result.is(ErrorKind::ServiceCommunicationProblem, "no answer within 200ms");
    }
}

#[test]
fn a_server_of_another_protocol_is_named_as_such() {
    let served = Served::standard();
    let proxy = Proxy::meddling(served.endpoint.address(), |chunk| {
        if chunk.direction == Direction::ToClient {
            chunk.bytes = b"HTTP/1.1 400 Bad Request\r\n\r\n".into();
        }
    });
    let string = served.string_through(&proxy);
    send(&string).is(ErrorKind::ServiceCommunicationProblem, "does not speak AMQP");
    let with_tls = string.replace(";UseDevelopmentEmulator=true", "");
    send(&with_tls).is(ErrorKind::ServiceCommunicationProblem, "needs UseDevelopmentEmulator");
}

#[test]
fn the_last_handle_ends_the_connection() {
    let served = Served::standard();
    let proxy = Proxy::to(served.endpoint.address());
    let sender =
        served.client_through(&proxy, ClientOptions::new()).create_sender("plain").wait().unwrap();
    sender.send_message(Message::new("a")).wait().unwrap();
    assert_eq!((proxy.connections(), proxy.is_idle()), (1, false));
    drop(sender);
    eventually("the connection has ended", || proxy.is_idle());
}

#[test]
fn heartbeats_keep_an_idle_connection() {
    let shop = namespace(Tier::Standard);
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new().idle_timeout(secs(1))).unwrap();
    let client = Client::connect(&endpoint.connection_string()).wait().unwrap();
    let session = client.sessions("sessions").wait().unwrap().accept_session("a").wait().unwrap();
    std::thread::sleep(secs(2));
    session.renew_session_lock().wait().unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_client_does_not_depend_on_its_callers_runtime() {
    let served = Served::standard();
    let client = Client::connect(&served.endpoint.connection_string()).await.unwrap();
    let task = tokio::spawn(async move {
        client.create_sender("plain").await?.send_message(Message::new("a")).await?;
        client.create_receiver("plain").await?.receive_message().await
    });
    assert_eq!(text(&task.await.unwrap().unwrap()), "a");
}

#[test]
fn parts_that_mean_nothing_here_are_passed_over() {
    let served = Served::standard();
    let string = format!("OperationTimeout=00:01:00;{}", served.endpoint.connection_string());
    Client::connect(&string).wait().unwrap().create_sender("plain").wait().unwrap();
}
