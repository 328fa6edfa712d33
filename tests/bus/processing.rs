//! The message processor.

use std::future::pending;
use std::time::Duration;

use hearthbus::{
    Delivery, ErrorKind, Fault, HandlerOptions, HandlerResult, Message, Namespace, Operation,
    QueueOptions, ReceiveMode, Settlement, SubscriptionOptions, Tier, TopicOptions,
};

use crate::support::processing::{Notes, Running, Signal};
use crate::support::{Now, Refusal, Task, namespace, secs};

/// The queue "orders", whose locks last 30 seconds, with messages that have these ids.
fn shop_with(ids: &[&str]) -> Namespace {
    let shop = namespace(Tier::Standard);
    let options = QueueOptions::new().lock_duration(secs(30)).max_delivery_count(4);
    shop.create_queue("orders", options).unwrap();
    ids.iter().for_each(|id| send(&shop, id));
    shop
}

fn send(shop: &Namespace, id: &str) {
    shop.create_sender("orders").unwrap().send_message(Message::new("").with_message_id(id)).now();
}

fn run_until<'a, F: Future<Output = HandlerResult> + Send + 'a>(
    shop: &Namespace,
    options: HandlerOptions,
    shutdown: &Signal,
    handler: impl Fn(Delivery) -> F + Send + Sync + 'a,
) -> Running<'a> {
    let receiver = shop.create_receiver("orders").unwrap();
    Running::start(shop.clock(), receiver.process_messages(options, shutdown.given(), handler))
}

fn run<'a, F: Future<Output = HandlerResult> + Send + 'a>(
    shop: &Namespace,
    options: HandlerOptions,
    handler: impl Fn(Delivery) -> F + Send + Sync + 'a,
) -> Running<'a> {
    run_until(shop, options, &Signal::default(), handler)
}

fn total(shop: &Namespace) -> usize {
    shop.counts("orders").unwrap().total()
}

fn locked(shop: &Namespace) -> usize {
    shop.inspect("orders").unwrap().locked().len()
}

/// The delivery counts of the messages that wait for a receiver.
fn available(shop: &Namespace) -> Vec<u32> {
    let snapshot = shop.inspect("orders").unwrap();
    snapshot.available().iter().map(|message| message.delivery_count()).collect()
}

fn dead_letter_reasons(shop: &Namespace) -> Vec<String> {
    let snapshot = shop.inspect("orders").unwrap();
    snapshot.dead_letters().iter().map(|dead| dead.dead_letter_reason().unwrap().into()).collect()
}

#[test]
fn ok_completes_each_message_as_it_arrives() {
    let shop = shop_with(&["a", "b"]);
    let seen = Notes::default();
    let mut running = run(&shop, HandlerOptions::new(), async |delivery| {
        seen.add(delivery.message_id());
        Ok(())
    });
    send(&shop, "c");
    running.catch_up();
    assert_eq!(seen.take(), ["a", "b", "c"]);
    assert_eq!(total(&shop), 0);
}

#[test]
fn an_error_abandons_until_the_delivery_limit() {
    let shop = shop_with(&["a"]);
    let errors = Notes::default();
    let _running = run(&shop, errors.as_on_error(), async |_| Err("no stock".into()));
    assert_eq!(errors.take(), ["no stock"; 4]);
    assert_eq!(dead_letter_reasons(&shop), ["MaxDeliveryCountExceeded"]);
}

#[test]
fn a_panic_abandons_like_an_error() {
    let shop = shop_with(&["a"]);
    let errors = Notes::default();
    let _running = run(&shop, errors.as_on_error(), |delivery| {
        let count = delivery.delivery_count();
        assert!(count != 1, "before the future");
        async move {
            assert!(count != 2, "in the future, at delivery {count}");
            Ok(())
        }
    });
    let panics = ["before the future", "in the future, at delivery 2"];
    assert_eq!(errors.take(), panics.map(|text| format!("the handler panicked: {text}")));
    assert_eq!(total(&shop), 0);
}

#[test]
fn a_panic_in_the_error_callback_stops_nothing() {
    let shop = shop_with(&["a"]);
    let options = HandlerOptions::new().on_error(|_, _| panic!("in the callback"));
    let mut running = run(&shop, options, async |_| Err("no stock".into()));
    assert!(!running.has_ended());
    assert_eq!(dead_letter_reasons(&shop).len(), 1);
}

#[test]
fn a_handler_can_dead_letter_with_a_reason() {
    let shop = shop_with(&["a"]);
    let errors = Notes::default();
    let _running = run(&shop, errors.as_on_error(), async |delivery| {
        Ok(delivery.dead_letter("Poison").await?)
    });
    assert_eq!(dead_letter_reasons(&shop), ["Poison"]);
    assert_eq!(errors.take(), [""; 0]);
}

#[test]
fn a_message_that_its_handler_settled_is_no_longer_renewed() {
    let shop = shop_with(&["a"]);
    let errors = Notes::default();
    let renewals = shop.inject(Fault::delay(Duration::ZERO).during(Operation::Renew)).unwrap();
    let mut running = run(&shop, errors.as_on_error(), async |delivery| {
        delivery.settle(Settlement::defer()).await?;
        shop.clock().sleep(secs(100)).await;
        Ok(())
    });
    running.run_for(101);
    assert_eq!(shop.inspect("orders").unwrap().deferred().len(), 1);
    assert_eq!((renewals.hits(), errors.take()), (0, vec![]));
}

#[test]
fn a_handler_can_settle_in_a_transaction() {
    let shop = shop_with(&["a"]);
    let errors = Notes::default();
    let receiver = shop.create_receiver("orders").unwrap();
    let _running = run(&shop, errors.as_on_error(), async |delivery| {
        let mut transaction = shop.transaction()?;
        transaction.complete_message(&receiver, &delivery).await?;
        transaction.commit().await?;
        delivery.mark_settled();
        Ok(())
    });
    assert_eq!((total(&shop), errors.take()), (0, vec![]));
}

#[test]
fn ok_after_a_refused_settlement_does_not_complete() {
    let shop = shop_with(&["a"]);
    // The first refusal is hidden behind a transient error, so the processor meets it.
    shop.inject(Fault::fail(ErrorKind::ServiceBusy).during(Operation::Settle).times(1)).unwrap();
    let _running = run(&shop, HandlerOptions::new(), async |delivery| {
        let _ignored = delivery.dead_letter("too long".repeat(1000)).await;
        Ok(())
    });
    assert_eq!(dead_letter_reasons(&shop), ["MaxDeliveryCountExceeded"]);
}

#[test]
fn no_more_is_locked_than_the_concurrency_allows() {
    let shop = shop_with(&["a", "b", "c", "d", "e"]);
    let mut running = run(&shop, HandlerOptions::new().max_concurrency(3), async |_| {
        shop.clock().sleep(secs(1)).await;
        Ok(())
    });
    assert_eq!((locked(&shop), total(&shop)), (3, 5));
    running.run_for(1);
    assert_eq!((locked(&shop), total(&shop)), (2, 2));
}

#[test]
fn a_slow_handler_keeps_its_lock() {
    let shop = shop_with(&["a"]);
    let errors = Notes::default();
    let mut running = run(&shop, errors.as_on_error(), async |_| {
        shop.clock().sleep(secs(200)).await;
        Ok(())
    });
    running.run_for(200);
    assert_eq!((total(&shop), errors.take()), (0, vec![]));
}

/// Notes when and why the first delivery's lock is lost, and completes any later delivery.
async fn await_loss(delivery: Delivery, shop: &Namespace, notes: &Notes) -> HandlerResult {
    if delivery.delivery_count() == 1 {
        let start = shop.clock().now();
        assert!(!delivery.is_lock_lost());
        let error = delivery.lock_lost().await;
        assert!(delivery.is_lock_lost());
        let seconds = shop.clock().now().duration_since(start)?.as_secs();
        notes.add(format!("after {seconds}: {error}"));
    }
    Ok(())
}

#[test]
fn a_handler_is_told_when_the_renewals_have_run_out() {
    let shop = shop_with(&["a"]);
    let notes = Notes::default();
    let options = HandlerOptions::new().max_lock_renewal(secs(50));
    let mut running = run(&shop, options, |delivery| await_loss(delivery, &shop, &notes));
    running.run_for(100);
    // The lock was renewed after 20 and 40 seconds.
    notes
        .has_only("after 70: MessageLockLost on 'orders': the lock expired at 2030-01-01T00:01:10");
    assert_eq!(total(&shop), 0);
}

#[test]
fn a_handler_is_told_when_a_renewal_is_refused() {
    let shop = shop_with(&["a"]);
    let (notes, errors) = (Notes::default(), Notes::default());
    shop.inject(Fault::lose_lock().during(Operation::Renew)).unwrap();
    let mut running =
        run(&shop, errors.as_on_error(), |delivery| await_loss(delivery, &shop, &notes));
    running.run_for(21);
    notes.has_only("after 20: MessageLockLost");
    errors.has_only("MessageLockLost");
}

#[test]
fn a_handler_is_told_when_renewals_fail_until_the_lock_ends() {
    for fault in [Fault::fail(ErrorKind::ServiceBusy), Fault::delay(secs(600))] {
        let shop = shop_with(&["a"]);
        let notes = Notes::default();
        shop.inject(fault.during(Operation::Renew)).unwrap();
        let mut running =
            run(&shop, HandlerOptions::new(), |delivery| await_loss(delivery, &shop, &notes));
        running.run_for(31);
        notes.has_only("after 30: MessageLockLost");
    }
}

#[test]
fn a_jump_of_the_clock_is_a_stall_that_loses_the_lock() {
    let shop = shop_with(&["a"]);
    let notes = Notes::default();
    let mut running =
        run(&shop, HandlerOptions::new(), |delivery| await_loss(delivery, &shop, &notes));
    shop.clock().advance(secs(60));
    running.catch_up();
    notes.has_only("after 60: MessageLockLost");
    assert_eq!(total(&shop), 0);
}

#[test]
fn a_transient_error_is_reported_before_its_call_is_tried_again() {
    for operation in [Operation::Receive, Operation::Renew, Operation::Settle] {
        let shop = shop_with(&["a"]);
        let (seen, errors) = (Notes::default(), Notes::default());
        shop.inject(Fault::fail(ErrorKind::ServiceBusy).during(operation).times(1)).unwrap();
        let mut running = run(&shop, errors.as_on_error(), async |delivery| {
            seen.add(delivery.message_id());
            shop.clock().sleep(secs(40)).await;
            Ok(())
        });
        running.run_for(41);
        errors.has_only("ServiceBusy");
        assert_eq!((seen.take().len(), total(&shop)), (1, 0), "{operation:?}");
    }
}

#[test]
fn a_permanent_error_ends_the_processor() {
    for operation in [Operation::Receive, Operation::Renew, Operation::Settle] {
        let shop = shop_with(&["a"]);
        shop.inject(Fault::fail(ErrorKind::InvalidOperation).during(operation)).unwrap();
        let mut running = run(&shop, HandlerOptions::new(), async |_| {
            shop.clock().sleep(secs(25)).await;
            Ok(())
        });
        running.run_for(25);
        running.result().is(ErrorKind::InvalidOperation, "an injected fault");
    }
}

#[test]
fn deleting_the_queue_ends_an_idle_processor() {
    let shop = shop_with(&[]);
    let running = run(&shop, HandlerOptions::new().max_concurrency(4), async |_| Ok(()));
    shop.delete_queue("orders").unwrap();
    running.result().is(ErrorKind::MessagingEntityNotFound, "orders");
}

#[test]
fn shutdown_lets_running_handlers_finish() {
    let shop = shop_with(&["a", "b"]);
    let shutdown = Signal::default();
    let mut running = run_until(&shop, HandlerOptions::new(), &shutdown, async |_| {
        shop.clock().sleep(secs(25)).await;
        Ok(())
    });
    shutdown.give();
    running.run_for(24);
    assert!(!running.has_ended());
    running.run_for(1);
    running.result().unwrap();
    assert_eq!((total(&shop), available(&shop)), (1, vec![0]));
}

#[test]
fn shutdown_abandons_what_outlasts_the_grace_period() {
    let shop = shop_with(&["a"]);
    let shutdown = Signal::default();
    let options = HandlerOptions::new().grace_period(secs(5)).back_off(secs(1), secs(1));
    let mut running = run_until(&shop, options, &shutdown, |_| pending());
    shutdown.give();
    running.run_for(4);
    assert_eq!(locked(&shop), 1);
    running.run_for(1);
    running.result().unwrap();
    assert_eq!(available(&shop), [1]);
}

#[test]
fn nothing_is_received_after_a_handler_gives_the_signal() {
    let shop = shop_with(&["a", "b", "c"]);
    let shutdown = Signal::default();
    let options = HandlerOptions::new().max_concurrency(2);
    let running = run_until(&shop, options, &shutdown, async |_| {
        shutdown.give();
        Ok(())
    });
    running.result().unwrap();
    assert_eq!(available(&shop), [0, 0]);
}

#[test]
fn a_backlog_does_not_keep_the_executor_from_other_work() {
    let shop = shop_with(&["a"; 200]);
    let receiver = shop.create_receiver("orders").unwrap();
    let processing =
        receiver.process_messages(HandlerOptions::new(), pending::<()>(), async |_| Ok(()));
    let task = Task::waiting(processing);
    assert!(task.is_woken());
    assert!((100..200).contains(&total(&shop)));
}

#[test]
fn dropping_the_processor_loses_nothing() {
    let shop = shop_with(&["a", "b", "c"]);
    drop(run(&shop, HandlerOptions::new().max_concurrency(2), |_| pending()));
    shop.clock().advance(secs(30));
    assert_eq!(available(&shop), [1, 1, 0]);
}

#[test]
fn the_back_off_doubles_up_to_its_limit() {
    let shop = shop_with(&["a"]);
    let start = shop.clock().now();
    let times = Notes::default();
    // The delays outlast both the lock and the handlers' renewals.
    let options = HandlerOptions::new().back_off(secs(40), secs(100)).max_lock_renewal(secs(0));
    let mut running = run(&shop, options, async |_| {
        times.add(shop.clock().now().duration_since(start)?.as_secs());
        Err("no stock".into())
    });
    running.run_for(400);
    assert_eq!(times.take(), ["0", "40", "120", "220"]);
}

#[test]
fn a_message_that_backs_off_leaves_its_place_to_the_next() {
    let shop = shop_with(&["bad", "good"]);
    let _running = run(&shop, HandlerOptions::new().back_off(secs(5), secs(5)), async |delivery| {
        if delivery.message_id() == "bad" { Err("no stock".into()) } else { Ok(()) }
    });
    assert_eq!((locked(&shop), total(&shop)), (1, 1));
}

#[test]
fn the_locks_that_back_off_are_bounded() {
    let shop = shop_with(&["a"; 10]);
    let options = HandlerOptions::new().max_concurrency(2).back_off(secs(5), secs(5));
    let mut running = run(&shop, options.max_backing_off(3), async |_| Err("no stock".into()));
    assert_eq!(locked(&shop), 5);
    running.run_for(40);
    assert_eq!(dead_letter_reasons(&shop).len(), 10);
}

#[test]
fn shutdown_does_not_wait_for_a_back_off() {
    let shop = shop_with(&["a"]);
    let shutdown = Signal::default();
    let options = HandlerOptions::new().back_off(secs(5), secs(5));
    let running = run_until(&shop, options, &shutdown, async |_| Err("no stock".into()));
    shutdown.give();
    running.result().unwrap();
    assert_eq!(available(&shop), [1]);
}

#[test]
fn a_back_off_on_one_subscription_sends_nothing_to_another() {
    let shop = namespace(Tier::Standard);
    shop.create_topic("events", TopicOptions::new()).unwrap();
    for name in ["billing", "audit"] {
        shop.create_subscription("events", name, SubscriptionOptions::new()).unwrap();
    }
    shop.create_sender("events").unwrap().send_message(Message::new("")).now();
    let billing = shop.create_receiver("events/Subscriptions/billing").unwrap();
    let options = HandlerOptions::new().back_off(secs(1), secs(1));
    let processing = billing.process_messages(options, pending::<()>(), async |delivery| {
        if delivery.delivery_count() < 3 { Err("not yet".into()) } else { Ok(()) }
    });
    Running::start(shop.clock(), processing).run_for(2);
    assert_eq!(shop.counts("events/Subscriptions/billing").unwrap().total(), 0);
    assert_eq!(shop.counts("events/Subscriptions/audit").unwrap().total(), 1);
}

#[test]
fn options_out_of_range_are_refused() {
    let shop = shop_with(&["a"]);
    let options = HandlerOptions::new;
    let refused = [
        (options().max_concurrency(0), "max_concurrency must be at least 1"),
        (options().max_concurrency(usize::MAX), "max_concurrency must be at most 1000"),
        (options().max_backing_off(usize::MAX), "max_backing_off must be at most 100000"),
        (options().back_off(secs(0), secs(1)), "the first delay must be above zero"),
        (options().back_off(secs(2), secs(1)), "the longest delay must be at least 2s"),
        (options().back_off(secs(2), Duration::MAX), "the longest delay must be at most"),
        (options().session_idle_timeout(secs(1)), "session_idle_timeout does not apply"),
        (options().checkpoint_every(1, secs(1)), "checkpoint_every does not apply"),
    ];
    for (options, text) in refused {
        run(&shop, options, async |_| Ok(())).result().is(ErrorKind::Argument, text);
    }
    assert_eq!(available(&shop), [0]);
}

#[test]
fn a_receiver_that_deletes_is_refused() {
    let shop = shop_with(&["a"]);
    let receiver = shop.create_receiver_with_mode("orders", ReceiveMode::ReceiveAndDelete).unwrap();
    let processing =
        receiver.process_messages(HandlerOptions::new(), pending::<()>(), async |_| Ok(()));
    processing.fails(ErrorKind::InvalidOperation, "PeekLock");
}

#[test]
fn a_handler_can_be_tested_without_a_processor() {
    let shop = shop_with(&["a"]);
    let delivery = Delivery::from(shop.create_receiver("orders").unwrap().receive_message().now());
    delivery.clone().dead_letter("Poison").now();
    assert_eq!(delivery.settlement(), Some(Settlement::dead_letter().with_reason("Poison")));
    assert_eq!(locked(&shop), 1);
}

#[test]
fn failing_handlers_do_not_keep_the_executor_from_other_work() {
    let shop = shop_with(&["a"; 200]);
    let receiver = shop.create_receiver("orders").unwrap();
    let options = HandlerOptions::new().back_off(secs(1), secs(1));
    let task = Task::waiting(
        receiver.process_messages(options, pending::<()>(), async |_| Err("no".into())),
    );
    assert!(task.is_woken());
    assert!((1..100).contains(&locked(&shop)));
}

#[test]
fn shutdown_gives_up_on_a_settlement_that_hangs() {
    let shop = shop_with(&["a"]);
    let (shutdown, errors) = (Signal::default(), Notes::default());
    shop.inject(Fault::delay(secs(3600)).during(Operation::Settle)).unwrap();
    let options = errors.as_on_error().grace_period(secs(5));
    let mut running = run_until(&shop, options, &shutdown, async |_| Ok(()));
    shutdown.give();
    running.run_for(15);
    running.result().unwrap();
    errors.has_only("shutdown gave up");
    assert_eq!(total(&shop), 1);
}

#[test]
fn the_lock_is_kept_while_a_settlement_is_tried_again() {
    let shop = shop_with(&["a"]);
    let seen = Notes::default();
    shop.inject(Fault::fail(ErrorKind::ServiceBusy).during(Operation::Settle).times(12)).unwrap();
    let mut running = run(&shop, HandlerOptions::new(), async |delivery| {
        seen.add(delivery.message_id());
        Ok(())
    });
    running.run_for(70);
    assert_eq!((seen.take().len(), total(&shop)), (1, 0));
}

#[test]
fn a_handler_that_renews_for_itself_still_completes() {
    let shop = shop_with(&["a"]);
    let receiver = shop.create_receiver("orders").unwrap();
    let mut running =
        run(&shop, HandlerOptions::new().max_lock_renewal(secs(0)), async |delivery| {
            for _ in 0..6 {
                shop.clock().sleep(secs(10)).await;
                receiver.renew_message_lock(&delivery).await?;
            }
            Ok(())
        });
    running.run_for(60);
    assert_eq!(total(&shop), 0);
}

#[test]
fn a_handlers_settlement_is_made_after_a_transient_error() {
    let shop = shop_with(&["a"]);
    let seen = Notes::default();
    shop.inject(Fault::fail(ErrorKind::ServiceBusy).during(Operation::Settle).times(1)).unwrap();
    let _running = run(&shop, HandlerOptions::new(), async |delivery| {
        seen.add(delivery.message_id());
        Ok(delivery.dead_letter("Poison").await?)
    });
    assert_eq!((seen.take().len(), dead_letter_reasons(&shop)), (1, vec!["Poison".to_owned()]));
}

#[test]
fn a_handler_learns_of_the_lost_lock_from_its_own_settlement() {
    let shop = shop_with(&["a"]);
    let seen = Notes::default();
    shop.inject(Fault::lose_lock().times(1)).unwrap();
    let _running = run(&shop, HandlerOptions::new().back_off(secs(9), secs(9)), async |delivery| {
        let settled = delivery.dead_letter("Poison").await;
        seen.add(delivery.is_lock_lost());
        Ok(settled?)
    });
    assert_eq!(seen.take(), ["true", "false"]);
}

#[test]
fn a_failing_handler_of_dead_letters_backs_off_by_default() {
    let shop = shop_with(&["a"]);
    let receiver = shop.create_receiver("orders").unwrap();
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    let errors = Notes::default();
    let dead_letters = shop.create_receiver("orders/$DeadLetterQueue").unwrap();
    let processing =
        dead_letters
            .process_messages(errors.as_on_error(), pending::<()>(), async |_| Err("no".into()));
    Running::start(shop.clock(), processing).run_for(25);
    assert_eq!(errors.take().len(), 3);
}
