//! Sessions, their locks and their state.

use hearthbus::*;

use crate::site::*;
use crate::support::{Refusal, secs};

crate::both_ways!(ServiceBus:
    a_session_has_one_holder,
    closing_a_session_frees_its_messages,
    dropping_a_session_frees_it,
    a_state_outlives_its_holder,
    renewing_moves_the_end_of_a_session,
    a_session_defers_like_a_queue,
    a_received_message_can_move_to_another_session,
    every_session_is_listed,
);

fn send_to(site: &Site, session: &str, bodies: &[&'static str]) {
    let messages = bodies.iter().map(|body| Message::new(*body).with_session_id(session));
    site.sender("sessions").send_messages(messages).wait().unwrap();
}

fn sessions(site: &Site) -> Sessions {
    site.client.sessions("sessions").wait().unwrap()
}

fn a_session_has_one_holder(site: &Site) {
    send_to(site, "ann", &["a", "b"]);
    send_to(site, "bob", &["c"]);
    let sessions = sessions(site);
    let ann = sessions.accept_session("ann").wait().unwrap();
    sessions.accept_session("ann").wait().is(ErrorKind::SessionCannotBeLocked, "on 'sessions'");
    let bob = sessions.accept_next_session().wait().unwrap();
    assert_eq!((ann.session_id(), bob.session_id()), ("ann", "bob"));
    assert_eq!(texts(&ann.peek_messages(10).wait().unwrap()), ["a", "b"]);
    let messages = take(&ann, 2);
    assert_eq!(texts(&messages), ["a", "b"]);
    ann.complete_messages(&messages).wait().unwrap();
    bob.complete_message(&next(&bob)).wait().unwrap();
    assert!(sessions.try_accept_next_session().wait().unwrap().is_none());
    sessions
        .accept_next_session_with_max_wait_time(millis(200))
        .wait()
        .is(ErrorKind::ServiceTimeout, "no unlocked session");
}

fn closing_a_session_frees_its_messages(site: &Site) {
    send_to(site, "cy", &["a"]);
    let sessions = sessions(site);
    let first = sessions.accept_session("cy").wait().unwrap();
    let message = next(&first);
    first.close().wait().unwrap();
    first.complete_message(&message).wait().is(ErrorKind::SessionLockLost, "on 'sessions'");
    first.try_receive_message().wait().is(ErrorKind::SessionLockLost, "on 'sessions'");
    first.session_state().wait().is(ErrorKind::SessionLockLost, "on 'sessions'");
    let second = sessions.accept_session("cy").wait().unwrap();
    let again = next(&second);
    assert_eq!(again.delivery_count(), 1);
    second.complete_message(&again).wait().unwrap();
}

fn dropping_a_session_frees_it(site: &Site) {
    let sessions = sessions(site);
    drop(sessions.accept_session("di").wait().unwrap());
    eventually("it can be accepted again", || sessions.accept_session("di").wait().is_ok());
}

fn a_state_outlives_its_holder(site: &Site) {
    let sessions = sessions(site);
    let first = sessions.accept_session("ed").wait().unwrap();
    assert_eq!(first.session_state().wait().unwrap(), None);
    first.set_session_state("7").wait().unwrap();
    first.close().wait().unwrap();
    assert_eq!(sessions.list_sessions().wait().unwrap(), ["ed"]);
    let later = site.client.clock().now() + secs(3600);
    assert!(sessions.list_sessions_updated_after(later).wait().unwrap().is_empty());
    let second = sessions.accept_session("ed").wait().unwrap();
    assert_eq!(second.session_state().wait().unwrap().unwrap(), "7");
    second.clear_session_state().wait().unwrap();
    assert_eq!(second.session_state().wait().unwrap(), None);
}

fn renewing_moves_the_end_of_a_session(site: &Site) {
    let session = sessions(site).accept_session("flo").wait().unwrap();
    let first_end = session.session_locked_until();
    assert!(first_end > site.client.clock().now() + secs(30));
    std::thread::sleep(millis(20));
    let renewed = session.renew_session_lock().wait().unwrap();
    assert!(renewed > first_end && renewed == session.session_locked_until());
}

fn a_session_defers_like_a_queue(site: &Site) {
    send_to(site, "gus", &["a"]);
    let session = sessions(site).accept_session("gus").wait().unwrap();
    let message = next(&session);
    session.defer_message(&message).wait().unwrap();
    let deferred = session.receive_deferred_message(message.sequence_number()).wait().unwrap();
    session.complete_message(&deferred).wait().unwrap();
    assert!(session.peek_message().wait().unwrap().is_none());
}

fn a_received_message_can_move_to_another_session(site: &Site) {
    send_to(site, "hal", &["a"]);
    let sessions =
        site.client.sessions_with_mode("sessions", ReceiveMode::ReceiveAndDelete).wait().unwrap();
    let message = next(&sessions.accept_session("hal").wait().unwrap());
    site.send("sessions", message.into_message().with_session_id("ida"));
    assert_eq!(text(&next(&sessions.accept_session("ida").wait().unwrap())), "a");
}

fn every_session_is_listed(site: &Site) {
    let ids: Vec<String> = (100..230).map(|number| number.to_string()).collect();
    let messages = ids.iter().map(|id| Message::new("a").with_session_id(id));
    site.sender("sessions").send_messages(messages).wait().unwrap();
    assert_eq!(sessions(site).list_sessions().wait().unwrap(), ids);
    assert_eq!(sessions(site).peek_messages_from(0, 3).wait().unwrap().len(), 3);
}
