use crate::shop::*;

/// With the session queue "q", holding the given messages of the given sessions.
fn shop(options: QueueOptions, messages: &[(&str, &str)]) -> (Shop, Sender, Sessions) {
    let shop = Shop::new();
    let sender = shop.queue("q", options.requires_session());
    for (id, session) in messages {
        sender.send_message(in_session(id, session)).now();
    }
    let sessions = shop.sessions("q").unwrap();
    (shop, sender, sessions)
}

#[test]
fn a_session_queue_refuses_a_message_without_a_session() {
    let (shop, sender, _) = shop(queue(), &[]);
    sender.send_messages([in_session("a", "s"), message("b")]).fails(
        InvalidOperation,
        "The SessionId was not set on a message, and it cannot be sent to the entity",
    );
    assert_eq!(shop.active("q"), 0);
}

#[test]
fn a_session_queue_refuses_a_plain_receiver() {
    let (shop, ..) = shop(queue(), &[]);
    shop.create_receiver("q").is(InvalidOperation, "to create a non-sessionful message receiver");
}

#[test]
fn a_dead_letter_queue_has_no_sessions() {
    let (shop, ..) = shop(queue(), &[]);
    shop.sessions("q/$DeadLetterQueue")
        .is(InvalidOperation, "A sessionful message receiver cannot be created");
}

#[test]
fn a_session_is_held_by_one_receiver_in_any_case() {
    let (_, sender, sessions) =
        shop(queue().partitioned(), &[("1", "Ann"), ("x", "Bob"), ("2", "ANN")]);
    let ann = sessions.accept_session("ann").now();
    sessions
        .accept_session("aNN")
        .fails(SessionCannotBeLocked, "The requested session 'aNN' cannot be accepted");
    let held = ann.try_receive_messages(9).now();
    assert_eq!((ann.session_id(), ids(&held)), ("Ann", vec!["1", "2"]));

    let empty = sessions.accept_session("").now();
    let waiting = Task::waiting(empty.receive_message());
    let other = Task::waiting(ann.receive_message());
    sender.send_message(in_session("3", "")).now();
    assert_eq!((waiting.finish().unwrap().message_id(), other.is_woken()), ("3", false));
    empty.complete_message(&held[0]).fails(SessionLockLost, "does not cover");
    sessions.accept_session(&"x".repeat(129)).fails(Argument, "128");
}

#[test]
fn the_next_session_is_the_one_with_the_oldest_message() {
    let (shop, sender, sessions) = shop(queue().partitioned(), &[]);
    let keys = [key_in(9, 0), key_in(2, 0), key_in(9, 1), key_in(5, 0)];
    for key in &keys {
        sender.send_message(in_session("a", key)).now();
        shop.pass(1);
    }
    let held: Vec<_> = (0..4).map(|_| sessions.accept_next_session().now()).collect();
    assert!(held.iter().map(SessionReceiver::session_id).eq(&keys));
    assert!(sessions.try_accept_next_session().now().is_none());
    let waiting = Task::waiting(sessions.accept_next_session_with_max_wait_time(secs(5)));
    shop.pass(5);
    waiting.finish().is(ServiceTimeout, "no unlocked session");
    let waiting = Task::waiting(sessions.accept_next_session());
    held[2].close().now();
    assert_eq!(waiting.finish().unwrap().session_id(), keys[2]);
}

#[test]
fn one_lock_covers_all_of_a_sessions_messages() {
    let (shop, _, sessions) = shop(queue(), &[("1", "s"), ("2", "s"), ("3", "s")]);
    let session = sessions.accept_session("s").now();
    let held = session.try_receive_messages(2).now();
    session.renew_message_lock(&held[0]).fails(InvalidOperation, "renew the session");
    shop.pass(50);
    assert_eq!(
        (session.renew_session_lock().now(), session.session_locked_until()),
        (shop.later(60), shop.later(60))
    );
    shop.pass(50);
    session.abandon_message(&held[1]).now();
    session.complete_message(&held[0]).now();
    session.complete_message(&held[0]).fails(SessionLockLost, "already settled");
    let remaining = session.try_receive_messages(9).now();
    assert_eq!(ids(&remaining), ["2", "3"]);

    let waiting = Task::waiting(session.receive_message());
    shop.pass(10);
    waiting.finish().is(SessionLockLost, "expired");
    let next = sessions.accept_session("s").now();
    session.complete_message(&remaining[0]).fails(SessionLockLost, "expired");
    session.renew_session_lock().fails(SessionLockLost, "expired");
    session.session_state().fails(SessionLockLost, "expired");
    session.set_session_state("x").fails(SessionLockLost, "expired");
    drop(session);
    assert!(
        next.try_receive_messages(9).now().iter().map(ReceivedMessage::delivery_count).eq([3, 2])
    );
}

#[test]
fn only_a_lost_lock_counts_a_delivery() {
    let (shop, _, sessions) = shop(queue().max_delivery_count(1), &[("1", "s"), ("2", "s")]);
    for _ in 0..3 {
        assert_eq!(
            sessions.accept_next_session().now().receive_message().now().delivery_count(),
            1
        );
    }
    let session = sessions.accept_next_session().now();
    session.receive_message().now();
    shop.pass(60);
    assert_eq!((ids(&shop.dead_letters("q")), shop.active("q")), (vec!["1"], 1));
}

#[test]
fn a_session_starts_without_state() {
    let (_, _, sessions) = shop(queue().partitioned(), &[]);
    assert_eq!(sessions.accept_session("new").now().session_state().now(), None);
}

#[test]
fn state_has_the_size_limit_of_a_message() {
    let (_, _, sessions) = shop(queue().partitioned(), &[]);
    let session = sessions.accept_session("s").now();
    session.set_session_state(vec![0; 262_145]).fails(MessageSizeExceeded, "262144");
}

#[test]
fn state_is_kept_without_messages_or_a_receiver() {
    let (_, _, sessions) = shop(queue().partitioned(), &[]);
    sessions.accept_session("early").now().set_session_state("e").now();
    assert_eq!(sessions.accept_session("EARLY").now().session_state().now().unwrap(), "e");
}

#[test]
fn a_session_is_listed_while_it_has_messages_or_state() {
    let (shop, _, sessions) = shop(queue().partitioned(), &[("1", "busy")]);
    let start = shop.later(0);
    sessions.accept_session("early").now().set_session_state("e").now();
    shop.pass(1);
    let late = sessions.accept_session("late").now();
    late.set_session_state("").now();
    let _empty = sessions.accept_session("empty").now();
    assert_eq!(sessions.list_sessions().now(), ["busy", "early", "late"]);
    assert_eq!(sessions.list_sessions_updated_after(start).now(), ["late"]);
    late.clear_session_state().now();
    assert_eq!(sessions.list_sessions().now(), ["busy", "early"]);
}

#[test]
fn state_counts_against_the_entitys_size() {
    let shop = Shop::on(Tier::Unrestricted);
    let sender = shop.queue("q", queue().requires_session().max_size_in_megabytes(1));
    let session = shop.sessions("q").unwrap().accept_session("s").now();
    session.set_session_state(vec![0; 1 << 20]).now();
    sender.send_message(in_session("a", "s")).fails(QuotaExceeded, "maximum entity size");
    session.set_session_state("small").now();
    assert_eq!(shop.counts("q").unwrap().size_in_bytes(), 5);
}

#[test]
fn one_expiry_takes_the_whole_session_once_someone_listens() {
    let options = queue().dead_lettering_on_message_expiration(true);
    let (shop, sender, sessions) =
        shop(options, &[("1", "idle"), ("4", "held"), ("5", "held"), ("7", "safe")]);
    for (id, session) in [("2", "idle"), ("6", "held")] {
        sender.send_message(in_session(id, session).with_time_to_live(secs(10))).now();
    }
    let held = sessions.accept_session("held").now();
    let locked = held.receive_message().now();
    shop.pass(10);
    assert_eq!(ids(&shop.dead_letters("q")), ["5", "6"]);
    held.complete_message(&locked).now();
    assert_eq!(sessions.accept_next_session().now().session_id(), "safe");
    assert_eq!(ids(&shop.dead_letters("q")), ["1", "2"]);
    sender.send_message(in_session("3", "idle")).now();
    assert_eq!(sessions.accept_session("idle").now().receive_message().now().message_id(), "3");
}

#[test]
fn a_session_receiver_sees_only_its_session() {
    let (shop, sender, sessions) = shop(queue(), &[("1", "a"), ("2", "b"), ("3", "a")]);
    sender.schedule_message(in_session("4", "a"), shop.later(5)).now();
    assert_eq!(ids(&sessions.peek_messages_from(0, 9).now()), ["1", "2", "3", "4"]);
    let a = sessions.accept_session("a").now();
    let b = sessions.accept_session("b").now();
    a.defer_message(&a.receive_message().now()).now();
    shop.pass(5);
    assert_eq!(ids(&a.peek_messages(9).now()), ["1", "3", "4"]);
    b.receive_deferred_message(1).fails(MessageNotFound, "Messages not found");
    a.complete_message(&a.receive_deferred_message(1).now()).now();
    assert_eq!((a.purge_messages(None).now(), shop.active("q")), (2, 1));
}

#[test]
fn the_sessions_of_a_fragment_that_is_down_cannot_be_accepted() {
    let key = key_in(3, 0);
    let (shop, _, sessions) = shop(queue().partitioned(), &[("1", &key)]);
    shop.set_partition_available("q", 3, false).unwrap();
    sessions.accept_session(&key).fails(ServiceBusy, "unavailable");
    let waiting = Task::waiting(sessions.accept_next_session());
    shop.set_partition_available("q", 3, true).unwrap();
    assert_eq!(waiting.finish().unwrap().session_id(), key);
}

#[test]
fn a_session_can_be_received_without_locks() {
    let shop = Shop::new();
    shop.queue("q", queue().requires_session()).send_message(in_session("a", "s")).now();
    let sessions = shop.sessions_with_mode("q", ReceiveMode::ReceiveAndDelete).unwrap();
    assert_eq!(sessions.accept_next_session().now().receive_message().now().lock_token(), None);
    assert_eq!(shop.counts("q").unwrap().total(), 0);
}
