//! A server whose answers are wrong.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Once};
use std::thread;

use hearthbus::*;

use crate::proxy::{Direction, Proxy, draw};
use crate::site::*;
use crate::support::rounds;

/// A panic on the client's own thread would otherwise look like a broken connection.
static CLIENT_PANICS: AtomicUsize = AtomicUsize::new(0);

fn count_client_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let is_in_a_test =
                panic.location().is_some_and(|place| place.file().starts_with("tests"));
            if thread::current().name() == Some("hearthbus-client") && !is_in_a_test {
                CLIENT_PANICS.fetch_add(1, SeqCst);
            }
            report(panic);
        }));
    });
}

/// It meets every kind of frame and reply.
fn use_everything(string: &str) -> Result<()> {
    let wait = millis(100);
    let client =
        Client::connect_with_options(string, ClientOptions::new().timeout(millis(500))).wait()?;
    let sender = client.create_sender("plain").wait()?;
    sender
        .send_message(Message::new("a").with_property("qty", 2).with_time_to_live(PATIENCE))
        .wait()?;
    let receiver = client.create_receiver("plain").wait()?;
    receiver.peek_messages(2).wait()?;
    for message in receiver.receive_messages_with_max_wait_time(1, wait).wait()? {
        let _ = (message.time_to_live(), message.expires_at(), format!("{message:?}"));
        receiver.renew_message_lock(&message).wait()?;
        receiver.complete_message(&message).wait()?;
    }
    let session = client.sessions("sessions").wait()?.accept_session("a").wait()?;
    let _ = format!("{session:?}");
    let reader = client.create_reader("clicks", 0, StartPosition::Latest).wait()?;
    client
        .create_producer("clicks")
        .wait()?
        .to_partition(0)?
        .send_event(Message::new("a"))
        .wait()?;
    let _ = format!("{:?}", reader.receive_events_with_max_wait_time(1, wait).wait()?);
    Ok(())
}

/// Tells whether the changed byte cost an error or a second connection.
fn run_with_a_changed_byte(seed: usize, answer_bytes: usize) -> bool {
    let served = Served::standard();
    let proxy = Proxy::meddling(served.endpoint.address(), move |chunk| {
        if chunk.direction == Direction::ToClient
            && chunk.connection == 0
            && let Some(index) = chunk.index_of(draw(seed, 0, 0, answer_bytes))
        {
            let nasty = [0, 0x40, 0x7F, 0x80, 0xD0, 0xF0, 0xFF, draw(seed, 0, 1, 256) as u8];
            chunk.bytes[index] = nasty[draw(seed, 0, 2, nasty.len())];
        }
    });
    use_everything(&served.string_through(&proxy)).is_err() || proxy.connections() > 1
}

#[test]
fn a_changed_byte_costs_at_most_an_error() {
    count_client_panics();
    let served = Served::standard();
    let answer_bytes = Arc::new(AtomicUsize::new(0));
    let counter = answer_bytes.clone();
    let proxy = Proxy::meddling(served.endpoint.address(), move |chunk| {
        if chunk.direction == Direction::ToClient {
            counter.fetch_add(chunk.bytes.len(), SeqCst);
        }
    });
    let _ = use_everything(&served.string_through(&proxy));
    let answer_bytes = answer_bytes.load(SeqCst);

    let noticed = AtomicUsize::new(0);
    thread::scope(|scope| {
        for first in 0..4 {
            let noticed = &noticed;
            scope.spawn(move || {
                for seed in (first..rounds(2) * 40).step_by(4) {
                    noticed.fetch_add(run_with_a_changed_byte(seed, answer_bytes).into(), SeqCst);
                }
            });
        }
    });
    assert_eq!(CLIENT_PANICS.load(SeqCst), 0);
    assert!(noticed.into_inner() > 5);
}

#[test]
fn a_field_of_the_wrong_type_costs_no_message() {
    let served = Served::standard();
    let proxy = Proxy::meddling(served.endpoint.address(), |chunk| {
        // A string of seven letters becomes a number of eight bytes.
        if let Some(at) = chunk.bytes.windows(9).position(|bytes| bytes == b"\xa1\x07STRANGE") {
            chunk.bytes[at] = 0x81;
        }
    });
    let client = served.client_through(&proxy, ClientOptions::new());
    let odd = Message::new("a").with_subject("STRANGE");
    let producer = served.shop.create_producer("clicks").unwrap().to_partition(0).unwrap();
    producer.send_event(odd.clone()).wait().unwrap();
    served.shop.create_sender("plain").unwrap().send_message(odd).wait().unwrap();

    let reader = client.create_reader("clicks", 0, StartPosition::Earliest).wait().unwrap();
    assert_eq!(texts(&read(&reader, 1)), ["a"]);
    let receiver = client.create_receiver("plain").wait().unwrap();
    assert_eq!(texts(&receiver.peek_messages(9).wait().unwrap()), ["a"]);
    assert_eq!(next(&receiver).subject(), None);
}
