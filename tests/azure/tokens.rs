//! A client whose tokens come from a callback.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hearthbus::*;

use crate::proxy::{Direction, Proxy};
use crate::site::*;
use crate::support::{Refusal, secs};

type Scopes = Arc<Mutex<Vec<&'static str>>>;

/// The callback is told how many calls came before.
fn connect(
    served: &Served,
    issue: fn(usize) -> Result<AccessToken, &'static str>,
) -> (Client, Scopes) {
    let scopes = Scopes::default();
    let asked = scopes.clone();
    let options = ClientOptions::new().root_certificate(served.endpoint.ca_certificate());
    let client =
        Client::connect_with_token(&served.endpoint.host_and_port(), options, move |scope| {
            let mut asked = asked.lock().unwrap();
            asked.push(scope);
            let earlier_calls = asked.len() - 1;
            async move {
                // It needs a runtime, as azure_identity does.
                tokio::time::sleep(millis(1)).await;
                Ok(issue(earlier_calls)?)
            }
        });
    (client.wait().unwrap(), scopes)
}

fn token_for(life: Duration) -> AccessToken {
    let expiry =
        UNIX_EPOCH + secs((SystemTime::now() + life).duration_since(UNIX_EPOCH).unwrap().as_secs());
    AccessToken::new(key().shared_access_signature("sb://any/", expiry), expiry)
}

#[test]
fn each_service_has_its_scope() {
    let served = Served::standard();
    let (client, scopes) = connect(&served, |_| Ok(token_for(secs(3600))));
    client.create_sender("plain").wait().unwrap();
    client.partition_count("clicks").wait().unwrap();
    let mut scopes = scopes.lock().unwrap();
    scopes.dedup();
    assert_eq!(
        *scopes,
        ["https://servicebus.azure.net/.default", "https://eventhubs.azure.net/.default"]
    );
}

#[test]
fn a_link_outlives_its_first_token_though_one_renewal_fails() {
    let served = Served::standard();
    let (client, _) =
        connect(&served, |call| if call == 2 { Err("busy") } else { Ok(token_for(secs(4))) });
    // A session is lost with its link, so it shows that the link was never opened again.
    let session = client.sessions("sessions").wait().unwrap().accept_session("a").wait().unwrap();
    assert!(session.receive_message_with_max_wait_time(secs(6)).wait().unwrap().is_none());
    session.renew_session_lock().wait().unwrap();
}

#[test]
fn a_dropped_handle_asks_for_no_more_tokens() {
    let served = Served::standard();
    let (client, scopes) = connect(&served, |_| Ok(token_for(secs(2))));
    drop(client.create_sender("plain").wait().unwrap());
    std::thread::sleep(millis(1500));
    assert_eq!(scopes.lock().unwrap().len(), 1);
}

#[test]
fn a_callback_that_fails_costs_one_call() {
    let served = Served::standard();
    let (client, _) = connect(&served, |call| match call {
        0 => Err("no identity is assigned"),
        1 => panic!("a bug in the callback"),
        2 => Ok(AccessToken::new("hush", SystemTime::now() + secs(60))),
        _ => Ok(token_for(secs(60))),
    });
    client.create_sender("plain").wait().is(ErrorKind::GeneralError, "no identity is assigned");
    client.create_sender("plain").wait().is(ErrorKind::GeneralError, "a bug in the callback");
    client.create_sender("plain").wait().is(ErrorKind::Unauthorized, "MalformedToken");
    client.create_sender("plain").wait().unwrap();
    assert!(!format!("{:?}", AccessToken::new("hush", UNIX_EPOCH)).contains("hush"));
}

#[test]
fn a_token_that_the_broker_quotes_is_hidden() {
    let served = Served::standard();
    let proxy = Proxy::meddling(served.endpoint.address(), |chunk| {
        while chunk.direction == Direction::ToClient
            && let Some(index) = chunk.bytes.windows(8).position(|bytes| bytes == b"Malforme")
        {
            chunk.bytes[index..index + 8].copy_from_slice(b"hushhush");
        }
    });
    let string = format!(
        "Endpoint=sb://{};SharedAccessSignature=SharedAccessSignature sig=hushhush;UseDevelopmentEmulator=true",
        proxy.address()
    );
    let client = Client::connect(&string).wait().unwrap();
    client.create_sender("plain").wait().is(ErrorKind::Unauthorized, ": <secret>dToken");
}
