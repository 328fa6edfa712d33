//! Handlers of messages and of sessions.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::support::processing::{Notes, Signal};
use hearthbus::*;

use crate::site::*;

crate::both_ways!(ServiceBus:
    a_processor_settles_by_its_handlers_result,
    a_slow_handler_keeps_its_lock,
    a_session_processor_keeps_each_sessions_order,
);

fn a_processor_settles_by_its_handlers_result(site: &Site) {
    let bodies = (0..40).map(|number| number.to_string()).chain(["flaky".into(), "poison".into()]);
    site.sender("plain").send_messages(bodies.map(Message::new)).wait().unwrap();
    let (handled, done) = (&AtomicUsize::new(0), &Signal::default());
    let handler = |delivery: Delivery| async move {
        match text(&delivery).as_str() {
            "flaky" if delivery.delivery_count() == 1 => return Err("not yet".into()),
            "poison" => delivery.dead_letter("Poison").await?,
            _ => {}
        }
        if handled.fetch_add(1, SeqCst) == 41 {
            done.give();
        }
        Ok(())
    };
    let receiver = site.receiver("plain");
    receiver
        .process_messages(HandlerOptions::new().max_concurrency(8), done.given(), handler)
        .wait()
        .unwrap();
    assert_eq!(handled.load(SeqCst), 42);
    assert!(receiver.peek_message().wait().unwrap().is_none());
    assert_eq!(next(&site.deleter("plain/$DeadLetterQueue")).dead_letter_reason(), Some("Poison"));
}

fn a_slow_handler_keeps_its_lock(site: &Site) {
    site.send("brief", Message::new("a"));
    let (errors, done, clock) = (Notes::default(), &Signal::default(), site.client.clock());
    let handler = |_| async move {
        clock.sleep(millis(5500)).await;
        done.give();
        Ok(())
    };
    let receiver = site.receiver("brief");
    receiver.process_messages(errors.as_on_error(), done.given(), handler).wait().unwrap();
    assert_eq!(errors.take(), [""; 0]);
    assert!(receiver.peek_message().wait().unwrap().is_none());
}

fn a_session_processor_keeps_each_sessions_order(site: &Site) {
    let messages = (0..30).map(|number| {
        Message::new(format!("{} ", number / 3)).with_session_id(format!("s{}", number % 3))
    });
    site.sender("sessions").send_messages(messages).wait().unwrap();
    let (handled, done) = (&AtomicUsize::new(0), &Signal::default());
    let handler = |delivery: Delivery| async move {
        let session = delivery.session().unwrap();
        let state = session.session_state().await?.unwrap_or_default();
        session.set_session_state([&state[..], delivery.body()].concat()).await?;
        if handled.fetch_add(1, SeqCst) == 29 {
            done.give();
        }
        Ok(())
    };
    let sessions = site.client.sessions("sessions").wait().unwrap();
    let options = HandlerOptions::new().max_concurrency(2).session_idle_timeout(millis(200));
    sessions.process_sessions(options, done.given(), handler).wait().unwrap();
    for id in ["s0", "s1", "s2"] {
        let session = sessions.accept_session(id).wait().unwrap();
        assert_eq!(session.session_state().wait().unwrap().unwrap(), "0 1 2 3 4 5 6 7 8 9 ");
    }
}
