//! Steps that happen together or not at all.

use hearthbus::*;

use crate::site::*;
use crate::support::{Refusal, secs};

crate::both_ways!(ServiceBus:
    a_commit_makes_every_step,
    a_rollback_leaves_the_message_locked,
    a_refused_step_leaves_the_rest,
    a_send_passes_through_the_first_entity,
    a_reply_has_the_key_of_what_it_completes,
    a_deferred_message_is_settled_at_the_commit,
    a_state_is_set_at_the_commit,
    a_cancellation_waits_for_the_commit,
    a_lost_session_fails_the_whole_commit,
);

fn begin(site: &Site) -> Transaction {
    site.client.transaction().wait().unwrap()
}

fn stored(site: &Site, path: &str) -> Vec<String> {
    texts(&site.receiver(path).peek_messages(10).wait().unwrap())
}

fn a_commit_makes_every_step(site: &Site) {
    site.send("plain", Message::new("a"));
    let (sender, receiver) = (site.sender("plain"), site.receiver("plain"));
    let mut transaction = begin(site);
    transaction.complete_message(&receiver, &next(&receiver)).wait().unwrap();
    transaction.send_messages(&sender, ["b", "c"].map(Message::new)).wait().unwrap();
    assert_eq!(stored(site, "plain"), ["a"]);
    assert_eq!(transaction.commit().wait().unwrap().len(), 2);
    assert_eq!(stored(site, "plain"), ["b", "c"]);
}

fn a_rollback_leaves_the_message_locked(site: &Site) {
    site.send("plain", Message::new("a"));
    let receiver = site.receiver("plain");
    let message = next(&receiver);
    let mut transaction = begin(site);
    transaction.complete_message(&receiver, &message).wait().unwrap();
    transaction.send_message(&site.sender("plain"), Message::new("b")).wait().unwrap();
    transaction.rollback();
    is_empty(&receiver);
    assert_eq!(stored(site, "plain"), ["a"]);
    receiver.complete_message(&message).wait().unwrap();
}

fn a_refused_step_leaves_the_rest(site: &Site) {
    let mut transaction = begin(site);
    transaction.send_message(&site.sender("plain"), Message::new("a")).wait().unwrap();
    let elsewhere = transaction.send_message(&site.sender("brief"), Message::new("b")).wait();
    elsewhere.is(ErrorKind::InvalidOperation, "cannot span");
    assert_eq!(transaction.commit().wait().unwrap().len(), 1);
    assert_eq!([stored(site, "plain"), stored(site, "brief")].concat(), ["a"]);
}

fn a_send_passes_through_the_first_entity(site: &Site) {
    site.send("news", Message::new("a"));
    let receiver = site.receiver("news/Subscriptions/all");
    let mut transaction = site.client.cross_entity_transaction().wait().unwrap();
    transaction.complete_message(&receiver, &next(&receiver)).wait().unwrap();
    transaction.send_message(&site.sender("plain"), Message::new("b")).wait().unwrap();
    assert!(stored(site, "plain").is_empty());
    transaction.commit().wait().unwrap();
    assert_eq!(text(&next(&site.deleter("plain"))), "b");
    assert!(stored(site, "news/Subscriptions/all").is_empty());
}

fn a_reply_has_the_key_of_what_it_completes(site: &Site) {
    let keyed = |body, key| Message::new(body).with_message_id(fresh(body)).with_partition_key(key);
    site.send("partitioned", keyed("a", "k"));
    let (sender, receiver) = (site.sender("partitioned"), site.receiver("partitioned"));
    let mut transaction = begin(site);
    transaction.complete_message(&receiver, &next(&receiver)).wait().unwrap();
    let stray = transaction.send_message(&sender, keyed("b", "other")).wait();
    stray.is(ErrorKind::InvalidOperation, "partitions");
    transaction.send_message(&sender, keyed("c", "k")).wait().unwrap();
    transaction.commit().wait().unwrap();
    assert_eq!(stored(site, "partitioned"), ["c"]);
}

fn a_deferred_message_is_settled_at_the_commit(site: &Site) {
    site.send("plain", Message::new("a"));
    let receiver = site.receiver("plain");
    let message = next(&receiver);
    receiver.defer_message(&message).wait().unwrap();
    let message = receiver.receive_deferred_message(message.sequence_number()).wait().unwrap();
    let mut transaction = begin(site);
    let settlement = Settlement::dead_letter().with_reason("late");
    transaction.settle_message(&receiver, &message, settlement).wait().unwrap();
    assert_eq!(stored(site, "plain"), ["a"]);
    transaction.commit().wait().unwrap();
    assert_eq!(next(&site.deleter("plain/$DeadLetterQueue")).dead_letter_reason(), Some("late"));
}

fn accept(site: &Site) -> SessionReceiver {
    site.client.sessions("sessions").wait().unwrap().accept_session("ann").wait().unwrap()
}

fn a_state_is_set_at_the_commit(site: &Site) {
    site.send("sessions", Message::new("a").with_session_id("ann"));
    let session = accept(site);
    let mut transaction = begin(site);
    transaction.set_session_state(&session, "seen").wait().unwrap();
    transaction.complete_message(&session, &next(&session)).wait().unwrap();
    assert_eq!(session.session_state().wait().unwrap(), None);
    transaction.commit().wait().unwrap();
    assert_eq!(session.session_state().wait().unwrap().unwrap(), "seen");

    let mut transaction = begin(site);
    transaction.clear_session_state(&session).wait().unwrap();
    transaction.commit().wait().unwrap();
    assert_eq!(session.session_state().wait().unwrap(), None);
}

fn a_cancellation_waits_for_the_commit(site: &Site) {
    let sender = site.sender("plain");
    let later = site.client.clock().now() + secs(3600);
    let number = sender.schedule_message(Message::new("a"), later).wait().unwrap();
    let mut transaction = begin(site);
    let missing = transaction.cancel_scheduled_message(&sender, number + 1).wait();
    missing.is(ErrorKind::MessageNotFound, "");
    transaction.cancel_scheduled_message(&sender, number).wait().unwrap();
    assert_eq!(stored(site, "plain"), ["a"]);
    transaction.commit().wait().unwrap();
    assert!(stored(site, "plain").is_empty());
}

fn a_lost_session_fails_the_whole_commit(site: &Site) {
    let session = accept(site);
    let mut transaction = begin(site);
    let message = Message::new("a").with_session_id("ann");
    transaction.send_message(&site.sender("sessions"), message).wait().unwrap();
    transaction.set_session_state(&session, "seen").wait().unwrap();
    session.close().wait().unwrap();
    transaction.commit().wait().is(ErrorKind::SessionLockLost, "");
    let session = accept(site);
    assert_eq!(session.session_state().wait().unwrap(), None);
    is_empty(&session);
}
