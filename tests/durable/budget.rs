//! Backlogs that are larger than the memory that they are given.

use crate::store::*;

const MESSAGES: usize = 800;

fn body(number: usize) -> Bytes {
    number.to_be_bytes().repeat(512).into()
}

/// Sends three times the least budget, and gives the bodies that it sent.
fn send_backlog(store: &Store, path: &str, shape: impl Fn(Message) -> Message) -> Vec<Bytes> {
    let bodies: Vec<Bytes> = (0..MESSAGES).map(body).collect();
    for batch in bodies.chunks(20) {
        let messages = batch.iter().map(|body| shape(Message::new(body.clone())));
        store.create_sender(path).unwrap().send_messages(messages).done();
    }
    bodies
}

#[track_caller]
fn assert_are_the_backlog(messages: &[ReceivedMessage]) {
    assert!(messages.iter().map(|message| message.body().clone()).eq((0..MESSAGES).map(body)));
}

#[test]
fn a_bad_budget_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let with_budget = |megabytes| builder(Tier::Standard).memory_budget_in_megabytes(megabytes);
    with_budget(0).directory(folder.path()).build().is(Argument, "at least 1");
    with_budget(1).build().is(Argument, "needs a directory");
}

#[test]
fn bodies_beyond_the_budget_leave_memory() {
    let store = Store::cramped();
    store.queue("q", QueueOptions::new());
    let bodies = send_backlog(&store, "q", |message| message);
    let held: usize = bodies.iter().filter(|body| !body.is_unique()).map(Bytes::len).sum();
    assert!(held <= 1 << 20, "{held}");
}

#[test]
fn a_backlog_beyond_the_budget_is_inspected_whole() {
    let store = Store::cramped();
    store.queue("q", QueueOptions::new());
    send_backlog(&store, "q", |message| message);
    assert_are_the_backlog(store.inspect("q").unwrap().available());
}

#[test]
fn a_session_beyond_the_budget_is_received_in_order() {
    let store = Store::cramped();
    store.queue("q", QueueOptions::new().requires_session());
    send_backlog(&store, "q", |message| message.with_session_id("s"));
    let session = store.sessions("q").unwrap().accept_next_session().done();
    let mut received = Vec::new();
    while received.len() < MESSAGES {
        received.extend(session.receive_messages(MESSAGES).done());
    }
    assert_are_the_backlog(&received);
}

#[test]
fn a_body_that_is_only_on_disk_follows_its_message() {
    let mut store = Store::cramped();
    store.queue("graveyard", QueueOptions::new());
    let options = QueueOptions::new()
        .default_message_time_to_live(secs(5))
        .dead_lettering_on_message_expiration(true)
        .forward_dead_lettered_messages_to("graveyard");
    store.queue("q", options);
    send_backlog(&store, "q", |message| message);
    store.pass(10);
    store.delete_queue("q").unwrap();
    store.reopen();
    assert_are_the_backlog(store.inspect("graveyard").unwrap().available());
}

#[test]
fn a_receive_takes_as_many_from_the_disk_as_it_would_from_memory() {
    let store = Store::cramped();
    store.queue("q", QueueOptions::new());
    send_backlog(&store, "q", |message| message);
    assert_are_the_backlog(&store.create_receiver("q").unwrap().receive_messages(MESSAGES).done());
}
