//! Where a connected handle cannot be as an embedded one is.

use std::sync::Arc;

use hearthbus::*;

use crate::site::*;
use crate::support::Refusal;

#[test]
fn only_an_embedded_receipt_is_known() {
    let served = Served::standard();
    for (client, is_known) in [(Client::embedded(&served.shop), true), (served.client(), false)] {
        let sender = client.create_sender("partitioned").wait().unwrap();
        let order = Message::new("a").with_message_id(is_known.to_string());
        for is_copy in [false, true] {
            let receipt = sender.send_message(order.clone()).wait().unwrap();
            assert_eq!(
                (receipt.is_known(), receipt.is_duplicate()),
                (is_known, is_known && is_copy)
            );
            assert_eq!(receipt.partition().is_some(), is_known);
        }
        let receipt =
            client.create_producer("clicks").wait().unwrap().send_event(order).wait().unwrap();
        assert_eq!((receipt.is_known(), receipt.sequence_number().is_some()), (is_known, is_known));
        assert_eq!(receipt.partition() == usize::MAX, !is_known);
    }
}

#[test]
fn what_azure_cannot_do_is_refused() {
    let served = Served::standard();
    let client = served.client();
    let refused = ErrorKind::InvalidOperation;
    let producer = client.create_producer("clicks").wait().unwrap();
    client
        .create_sender("plain")
        .wait()
        .unwrap()
        .dry_run(&[])
        .is(refused, "a dry run needs an embedded");
    producer.dry_run(&[]).is(refused, "a dry run needs an embedded");
    producer.idempotent(0, IdempotentOptions::new()).is(refused, "an idempotent producer needs");
    let processor = |options| client.create_processor("clicks", options).wait();
    processor(ProcessorOptions::new()).is(refused, "checkpoint_store");
    let with_store = ProcessorOptions::new().checkpoint_store(Arc::new(OwnStore::default()));
    processor(with_store.ordered_growth()).is(refused, "ordered growth needs");
}

#[test]
fn the_two_sides_do_not_mix() {
    let served = Served::standard();
    served.fill("plain", &["a", "b"]);
    let client = served.client();
    let connected = client.create_receiver("plain").wait().unwrap();
    let embedded = served.shop.create_receiver("plain").unwrap();
    let (remote_message, local_message) = (next(&connected), next(&embedded));
    embedded
        .complete_message(&remote_message)
        .wait()
        .is(ErrorKind::MessageLockLost, "another namespace");
    connected
        .complete_message(&local_message)
        .wait()
        .is(ErrorKind::MessageLockLost, "embedded namespace");
    let mut transaction = served.shop.transaction().unwrap();
    let sender = client.create_sender("plain").wait().unwrap();
    transaction
        .send_message(&sender, Message::new("a"))
        .wait()
        .is(ErrorKind::InvalidOperation, "connected");
    transaction
        .complete_message(&connected, &remote_message)
        .wait()
        .is(ErrorKind::InvalidOperation, "connected");

    let mut transaction = served.client().transaction().wait().unwrap();
    transaction
        .complete_message(&embedded, &local_message)
        .wait()
        .is(ErrorKind::InvalidOperation, "an embedded handle");
    transaction
        .complete_message(&connected, &remote_message)
        .wait()
        .is(ErrorKind::InvalidOperation, "its own client's handles");
}

#[test]
fn a_brokers_refusal_keeps_its_kind() {
    use ErrorKind::*;
    let served = Served::standard();
    let client = served.client();
    let sender = client.create_sender("plain").wait().unwrap();
    let receiver = client.create_receiver("plain").wait().unwrap();
    for kind in [
        ServiceBusy,
        ServiceTimeout,
        GeneralError,
        QuotaExceeded,
        MessagingEntityDisabled,
        Argument,
    ] {
        served.fill("plain", &["a"]);
        let message = next(&receiver);
        served.shop.inject(Fault::fail(kind).times(3)).unwrap();
        sender.send_message(Message::new("a")).wait().is(kind, "on 'plain'");
        receiver.peek_message().wait().is(kind, "on 'plain'");
        receiver.complete_message(&message).wait().is(kind, "on 'plain'");
        receiver.complete_message(&message).wait().unwrap();
    }
    assert_eq!(served.shop.counts("plain").unwrap().active(), 0);
}

#[test]
fn a_handle_follows_its_entity_by_name() {
    let served = Served::standard();
    let sender = served.client().create_sender("plain").wait().unwrap();
    served.shop.delete_queue("plain").unwrap();
    let send = || sender.send_message(Message::new("a")).wait();
    eventually("the queue is missed", || {
        send().unwrap_err().kind() == ErrorKind::MessagingEntityNotFound
    });
    served.shop.create_queue("plain", QueueOptions::new()).unwrap();
    eventually("the new queue is found", || send().is_ok());
}
