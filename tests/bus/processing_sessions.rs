//! The session processor.

use std::future::pending;

use hearthbus::{
    Delivery, ErrorKind, Fault, HandlerOptions, HandlerResult, Message, Namespace, Operation,
    QueueOptions, Tier,
};

use crate::support::processing::{Notes, Running, Signal};
use crate::support::{Now, namespace, secs};

/// The queue "orders", whose locks last 30 seconds. A message's session is the first letter of its id.
fn shop_with(ids: &[&str]) -> Namespace {
    let shop = namespace(Tier::Standard);
    let options = QueueOptions::new().requires_session().lock_duration(secs(30));
    shop.create_queue("orders", options).unwrap();
    ids.iter().for_each(|id| send(&shop, id));
    shop
}

fn send(shop: &Namespace, id: &str) {
    let message = Message::new("").with_message_id(id).with_session_id(&id[..1]);
    shop.create_sender("orders").unwrap().send_message(message).now();
}

fn run<'a, F: Future<Output = HandlerResult> + Send + 'a>(
    shop: &Namespace,
    options: HandlerOptions,
    handler: impl Fn(Delivery) -> F + Send + Sync + 'a,
) -> Running<'a> {
    let sessions = shop.sessions("orders").unwrap();
    Running::start(shop.clock(), sessions.process_sessions(options, pending::<()>(), handler))
}

fn locked_sessions(shop: &Namespace) -> Vec<String> {
    let snapshot = shop.inspect("orders").unwrap();
    let locked = snapshot.sessions().iter().filter(|session| session.locked_until().is_some());
    locked.map(|session| session.id().to_owned()).collect()
}

#[test]
fn sessions_run_side_by_side_each_in_its_order() {
    let shop = shop_with(&["a1", "a2", "b1", "b2", "c1"]);
    let seen = Notes::default();
    let options = HandlerOptions::new().max_concurrency(2).session_idle_timeout(secs(0));
    let mut running = run(&shop, options, async |delivery| {
        seen.add(delivery.message_id());
        shop.clock().sleep(secs(1)).await;
        Ok(())
    });
    assert_eq!(seen.take(), ["a1", "b1"]);
    running.run_for(1);
    assert_eq!(seen.take(), ["a2", "b2"]);
    running.run_for(1);
    assert_eq!(seen.take(), ["c1"]);
}

#[test]
fn a_handler_reaches_the_sessions_state() {
    let shop = shop_with(&["a1", "b1", "a2"]);
    let _running = run(&shop, HandlerOptions::new(), async |delivery| {
        let session = delivery.session().unwrap();
        let before = session.session_state().await?.unwrap_or_default();
        Ok(session.set_session_state([&before, delivery.message_id().as_bytes()].concat()).await?)
    });
    let snapshot = shop.inspect("orders").unwrap();
    let states: Vec<_> =
        snapshot.sessions().iter().map(|session| session.state().unwrap()).collect();
    assert_eq!(states, ["a1a2", "b1"]);
}

#[test]
fn a_session_is_kept_for_the_idle_timeout_however_short_its_lock() {
    let shop = shop_with(&["a1"]);
    let errors = Notes::default();
    let options = errors.as_on_error().session_idle_timeout(secs(100));
    let mut running = run(&shop, options, async |_| Ok(()));
    running.run_for(99);
    assert_eq!(locked_sessions(&shop), ["a"]);
    running.run_for(1);
    assert_eq!((locked_sessions(&shop), errors.take()), (vec![], vec![]));
}

#[test]
fn a_session_is_released_even_if_a_handler_keeps_its_delivery() {
    let shop = shop_with(&["a1"]);
    let kept = std::sync::Mutex::new(Vec::new());
    let mut running = run(&shop, HandlerOptions::new(), async |delivery| {
        kept.lock().unwrap().push(delivery);
        Ok(())
    });
    running.run_for(1);
    assert_eq!(locked_sessions(&shop), [""; 0]);
}

#[test]
fn the_lock_is_renewed_between_handlers_that_never_wait() {
    let shop = shop_with(&["a1"; 20]);
    let errors = Notes::default();
    let _running = run(&shop, errors.as_on_error(), async |_| {
        shop.clock().advance(secs(4));
        Ok(())
    });
    assert_eq!((shop.counts("orders").unwrap().total(), errors.take()), (0, vec![]));
}

#[test]
fn each_handler_gets_the_whole_limit_of_renewals() {
    let shop = shop_with(&["a1", "a2", "a3"]);
    let errors = Notes::default();
    let mut running = run(&shop, errors.as_on_error().max_lock_renewal(secs(60)), async |_| {
        shop.clock().sleep(secs(55)).await;
        Ok(())
    });
    running.run_for(165);
    assert_eq!((shop.counts("orders").unwrap().total(), errors.take()), (0, vec![]));
}

#[test]
fn a_handler_is_told_when_the_session_is_lost() {
    let shop = shop_with(&["a1"]);
    let notes = Notes::default();
    let options = HandlerOptions::new().max_concurrency(1).max_lock_renewal(secs(0));
    let mut running = run(&shop, options, async |delivery| {
        if delivery.delivery_count() == 1 {
            notes.add(delivery.lock_lost().await);
        }
        Ok(())
    });
    running.run_for(30);
    notes.has_only("SessionLockLost");
    assert_eq!(shop.counts("orders").unwrap().total(), 0);
}

#[test]
fn a_lost_session_is_accepted_again_in_its_order() {
    let shop = shop_with(&["a1", "a2"]);
    let (seen, errors) = (Notes::default(), Notes::default());
    shop.inject(Fault::lose_lock().during(Operation::Settle).times(1)).unwrap();
    let _running = run(&shop, errors.as_on_error(), async |delivery| {
        seen.add(delivery.message_id());
        Ok(())
    });
    assert_eq!(seen.take(), ["a1", "a1", "a2"]);
    errors.has_only("SessionLockLost");
}

#[test]
fn a_back_off_holds_up_its_own_session_alone() {
    let shop = shop_with(&["a1", "a2", "b1"]);
    let seen = Notes::default();
    let options = HandlerOptions::new().max_concurrency(1).back_off(secs(50), secs(50));
    let mut running = run(&shop, options, async |delivery| {
        seen.add(delivery.message_id());
        let fails = delivery.message_id() == "a1" && delivery.delivery_count() == 1;
        if fails { Err("not yet".into()) } else { Ok(()) }
    });
    running.run_for(49);
    assert_eq!(seen.take(), ["a1", "b1"]);
    running.run_for(1);
    assert_eq!(seen.take(), ["a1", "a2"]);
}

#[test]
fn shutdown_releases_the_sessions() {
    let shop = shop_with(&["a1", "b1"]);
    let shutdown = Signal::default();
    let sessions = shop.sessions("orders").unwrap();
    let processing =
        sessions.process_sessions(HandlerOptions::new(), shutdown.given(), async |_| Ok(()));
    let running = Running::start(shop.clock(), processing);
    assert_eq!(locked_sessions(&shop), ["a", "b"]);
    shutdown.give();
    running.result().unwrap();
    assert_eq!(locked_sessions(&shop), [""; 0]);
}

#[test]
fn dropping_the_processor_frees_its_messages_at_once() {
    let shop = shop_with(&["a1"]);
    drop(run(&shop, HandlerOptions::new(), |_| pending()));
    let session = shop.sessions("orders").unwrap().accept_next_session().now();
    assert_eq!(session.receive_message().now().delivery_count(), 1);
}

#[test]
fn a_sessions_receiver_is_sent_to_the_session_processor() {
    let shop = shop_with(&["a1"]);
    let session = shop.sessions("orders").unwrap().accept_session("a").now();
    let processing =
        session.process_messages(HandlerOptions::new(), pending::<()>(), async |_| Ok(()));
    processing.fails(ErrorKind::InvalidOperation, "process_sessions");
}

#[test]
fn a_handler_that_renews_for_itself_keeps_its_session() {
    let shop = shop_with(&["a1"]);
    let errors = Notes::default();
    let mut running =
        run(&shop, errors.as_on_error().max_lock_renewal(secs(0)), async |delivery| {
            for _ in 0..6 {
                shop.clock().sleep(secs(10)).await;
                delivery.session().unwrap().renew_session_lock().await?;
            }
            Ok(())
        });
    running.run_for(62);
    assert_eq!((shop.counts("orders").unwrap().total(), errors.take()), (0, vec![]));
}
