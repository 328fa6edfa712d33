//! A processor that runs a handler, and a producer's retry policy.

use std::future::pending;

use hearthbus::{
    ErrorKind, Fault, HandlerOptions, HandlerResult, HubOptions, IdempotentOptions, Message,
    Namespace, Operation, ProcessorOptions, ReceivedEvent, RetryPolicy, Tier,
};

use crate::support::processing::{Notes, Running, Signal};
use crate::support::{Now, Refusal, Task, namespace, secs};

/// The hub "clicks" with two partitions. An event's partition is the first digit of its id.
fn site_with(ids: &[&str]) -> Namespace {
    let site = namespace(Tier::Premium);
    site.create_hub("clicks", HubOptions::new().partitions(2)).unwrap();
    ids.iter().for_each(|id| send(&site, id));
    site
}

fn send(site: &Namespace, id: &str) {
    let producer = site.create_producer("clicks").unwrap();
    let producer = producer.to_partition(id[..1].parse().unwrap()).unwrap();
    producer.send_event(Message::new("").with_message_id(id)).now();
}

fn run_until<'a, F: Future<Output = HandlerResult> + Send + 'a>(
    site: &Namespace,
    options: HandlerOptions,
    shutdown: &Signal,
    handler: impl Fn(ReceivedEvent) -> F + Send + Sync + 'a,
) -> Running<'a> {
    let processor = site.create_processor("clicks", ProcessorOptions::new().ordered_growth());
    let processing = processor.unwrap().process_events(options, shutdown.given(), handler);
    Running::start(site.clock(), processing)
}

fn run<'a, F: Future<Output = HandlerResult> + Send + 'a>(
    site: &Namespace,
    options: HandlerOptions,
    handler: impl Fn(ReceivedEvent) -> F + Send + Sync + 'a,
) -> Running<'a> {
    run_until(site, options, &Signal::default(), handler)
}

fn lag(site: &Namespace) -> Vec<u64> {
    site.consumer_lag("clicks", "$Default").unwrap()
}

async fn note(event: ReceivedEvent, seen: &Notes) -> HandlerResult {
    seen.add(event.message_id());
    Ok(())
}

async fn note_for_a_second(event: ReceivedEvent, site: &Namespace, seen: &Notes) -> HandlerResult {
    seen.add(event.message_id());
    site.clock().sleep(secs(1)).await;
    Ok(())
}

#[test]
fn partitions_run_side_by_side_each_in_its_order() {
    let site = site_with(&["0a", "0b", "1a"]);
    let seen = Notes::default();
    let mut running =
        run(&site, HandlerOptions::new(), |event| note_for_a_second(event, &site, &seen));
    send(&site, "0c");
    running.catch_up();
    assert_eq!(seen.take(), ["0a", "1a"]);
    running.run_for(2);
    assert_eq!(seen.take(), ["0b", "0c"]);
}

#[test]
fn no_more_partitions_run_than_the_concurrency_allows() {
    let site = site_with(&["0a", "1a"]);
    let seen = Notes::default();
    let options = HandlerOptions::new().max_concurrency(1);
    let mut running = run(&site, options, |event| note_for_a_second(event, &site, &seen));
    assert_eq!(seen.take(), ["0a"]);
    running.run_for(1);
    assert_eq!(seen.take(), ["1a"]);
}

#[test]
fn a_failed_event_holds_up_its_own_partition_alone() {
    let site = site_with(&["0a", "0b", "1a"]);
    let start = site.clock().now();
    let (seen, errors) = (Notes::default(), Notes::default());
    let mut running = run(&site, errors.as_on_error().max_concurrency(1), async |event| {
        let seconds = site.clock().now().duration_since(start)?.as_secs();
        seen.add(format!("{} at {seconds}", event.message_id()));
        assert!(event.message_id() != "0a" || seconds >= 3, "not yet");
        Ok(())
    });
    running.run_for(3);
    assert_eq!(seen.take(), ["0a at 0", "1a at 0", "0a at 1", "0a at 3", "0b at 3"]);
    assert_eq!(errors.take(), ["the handler panicked: not yet"; 2]);
}

#[test]
fn a_checkpoint_follows_the_given_number_of_events() {
    let site = site_with(&["0a"; 5]);
    let _running =
        run(&site, HandlerOptions::new().checkpoint_every(2, secs(60)), async |_| Ok(()));
    assert_eq!(lag(&site), [1, 0]);
}

#[test]
fn an_idle_partition_gets_its_checkpoint_at_the_interval() {
    let site = site_with(&["0a"]);
    let mut running = run(&site, HandlerOptions::new(), async |_| Ok(()));
    running.run_for(9);
    assert_eq!(lag(&site), [1, 0]);
    running.run_for(1);
    assert_eq!(lag(&site), [0, 0]);
}

#[test]
fn a_slow_checkpoint_does_not_undo_a_later_one() {
    let site = site_with(&["0a"]);
    let options = HandlerOptions::new().checkpoint_every(2, secs(10));
    let mut running = run(&site, options, async |_| Ok(()));
    site.inject(Fault::delay(secs(5)).during(Operation::Checkpoint).times(1)).unwrap();
    running.run_for(11);
    send(&site, "0b");
    send(&site, "0c");
    running.run_for(5);
    assert_eq!(lag(&site), [0, 0]);
}

#[test]
fn shutdown_checkpoints_what_was_handled_within_the_grace_period() {
    let site = site_with(&["0a", "0b", "0c", "1stuck"]);
    let shutdown = Signal::default();
    let options = HandlerOptions::new().grace_period(secs(5));
    let mut running = run_until(&site, options, &shutdown, async |event| {
        site.clock().sleep(secs(if event.partition() == 0 { 2 } else { 600 })).await;
        Ok(())
    });
    running.run_for(3);
    shutdown.give();
    running.run_for(5);
    running.result().unwrap();
    assert_eq!(lag(&site), [1, 1]);
}

#[test]
fn shutdown_frees_the_partitions_for_the_next_instance() {
    let site = site_with(&["0a"]);
    let (shutdown, seen) = (Signal::default(), Notes::default());
    let first = run_until(&site, HandlerOptions::new(), &shutdown, |event| note(event, &seen));
    shutdown.give();
    first.result().unwrap();
    send(&site, "0b");
    let _second = run(&site, HandlerOptions::new(), |event| note(event, &seen));
    assert_eq!(seen.take(), ["0a", "0b"]);
}

#[test]
fn dropping_the_processor_loses_nothing() {
    let site = site_with(&["0a", "0b"]);
    drop(run(&site, HandlerOptions::new().checkpoint_every(1, secs(1)), |_| pending()));
    site.clock().advance(secs(121));
    let seen = Notes::default();
    let _second = run(&site, HandlerOptions::new(), |event| note(event, &seen));
    assert_eq!(seen.take(), ["0a", "0b"]);
}

#[test]
fn a_slow_handler_keeps_its_partitions() {
    let site = site_with(&["0a", "1a"]);
    let mut slow = run(&site, HandlerOptions::new().max_concurrency(1), |_| pending());
    slow.run_for(200);
    let mut newcomer = site.create_processor("clicks", ProcessorOptions::new()).unwrap();
    newcomer.try_receive_events(1).now();
    assert_eq!(newcomer.owned_partitions().len(), 1);
}

#[test]
fn a_partition_that_changed_hands_is_no_longer_tried() {
    let site = site_with(&["0a", "1a"]);
    let seen = Notes::default();
    let mut failing = run(&site, HandlerOptions::new().back_off(secs(7), secs(7)), async |event| {
        seen.add(event.partition());
        Err("no stock".into())
    });
    let mut newcomer = site.create_processor("clicks", ProcessorOptions::new()).unwrap();
    let taken = newcomer.try_receive_events(1).now()[0].partition();
    failing.run_for(31);
    seen.take();
    failing.run_for(7);
    assert_eq!(seen.take(), [(1 - taken).to_string()]);
}

#[test]
fn events_after_a_growth_wait_for_all_before_it() {
    let site = site_with(&["0a", "0b", "1a"]);
    let seen = Notes::default();
    let options = HandlerOptions::new().checkpoint_every(1000, secs(3600));
    let mut running = run(&site, options, |event| note_for_a_second(event, &site, &seen));
    site.grow_hub("clicks", 3).unwrap();
    send(&site, "1b");
    running.run_for(1);
    assert_eq!(seen.take(), ["0a", "1a", "0b"]);
    // No event is handled twice for the sake of its checkpoint.
    running.run_for(1);
    assert_eq!(seen.take(), ["1b"]);
}

#[test]
fn a_transient_error_is_reported_before_its_call_is_tried_again() {
    for operation in [Operation::Receive, Operation::Checkpoint] {
        let site = site_with(&[]);
        let (seen, errors) = (Notes::default(), Notes::default());
        let options = errors.as_on_error().checkpoint_every(1, secs(60));
        let mut running = run(&site, options, |event| note(event, &seen));
        site.inject(Fault::fail(ErrorKind::ServiceBusy).during(operation).times(1)).unwrap();
        send(&site, "0a");
        running.run_for(1);
        errors.has_only("ServiceBusy");
        assert_eq!((seen.take().len(), lag(&site)), (1, vec![0, 0]));
    }
}

#[test]
fn deleting_the_hub_ends_the_processor() {
    let site = site_with(&["0a"]);
    let running = run(&site, HandlerOptions::new(), async |_| Ok(()));
    site.delete_hub("clicks").unwrap();
    running.result().is(ErrorKind::ResourceNotFound, "clicks");
}

#[test]
fn options_that_do_not_suit_a_hub_are_refused() {
    let site = site_with(&[]);
    let options = HandlerOptions::new;
    let refused = [
        (options().max_lock_renewal(secs(1)), "max_lock_renewal does not apply to events"),
        (options().max_backing_off(1), "max_backing_off does not apply to events"),
        (options().checkpoint_every(0, secs(1)), "events between checkpoints must be at least 1"),
        (options().checkpoint_every(1, secs(0)), "interval of checkpoints must be at least 1ms"),
    ];
    for (options, text) in refused {
        run(&site, options, async |_| Ok(())).result().is(ErrorKind::Argument, text);
    }
}

#[test]
fn a_plain_producers_retry_stores_a_second_copy() {
    let site = site_with(&[]);
    let producer = site.create_producer("clicks").unwrap().with_retry(RetryPolicy::new()).unwrap();
    let producer = producer.to_partition(0).unwrap();
    site.inject(Fault::lose_reply().times(1)).unwrap();
    let send = Task::waiting(producer.send_event(Message::new("")));
    site.clock().advance(secs(1));
    send.finish().unwrap();
    assert_eq!(lag(&site), [2, 0]);
}

#[test]
fn an_idempotent_producers_retry_is_stored_once() {
    let site = site_with(&[]);
    let producer = site.create_producer("clicks").unwrap().with_retry(RetryPolicy::new()).unwrap();
    let mut producer = producer.idempotent(0, IdempotentOptions::new()).unwrap();
    site.inject(Fault::lose_reply().times(1)).unwrap();
    let send = Task::waiting(producer.send_events([Message::new("")]));
    site.clock().advance(secs(1));
    send.finish().unwrap();
    assert_eq!(lag(&site), [1, 0]);
}

#[test]
fn a_handler_can_skip_an_event_by_its_attempt_count() {
    let site = site_with(&["0a", "0b"]);
    let seen = Notes::default();
    let mut running = run(&site, HandlerOptions::new(), async |event| {
        seen.add(format!("{} {}", event.message_id(), event.attempt_count()));
        if event.attempt_count() < 2 { Err("no stock".into()) } else { Ok(()) }
    });
    running.run_for(2);
    assert_eq!(seen.take(), ["0a 1", "0a 2", "0b 1", "0b 2"]);
}

#[test]
fn a_regained_partition_starts_afresh_from_its_checkpoint() {
    let site = site_with(&["0old", "1old"]);
    let seen = Notes::default();
    let mut first =
        run(&site, HandlerOptions::new().back_off(secs(600), secs(600)), async |event| {
            seen.add(event.message_id());
            if event.message_id().ends_with("old") { Err("no stock".into()) } else { Ok(()) }
        });
    let mut second = site.create_processor("clicks", ProcessorOptions::new()).unwrap();
    let event = second.try_receive_events(1).now().remove(0);
    second.checkpoint(&event).now();
    // The partition is given up again before the first instance's next cycle.
    first.catch_up();
    second.close().now();
    seen.take();
    let new = format!("{}new", event.partition());
    send(&site, &new);
    first.run_for(30);
    assert_eq!(seen.take(), [new]);
    first.run_for(600);
    assert_eq!(seen.take(), [format!("{}old", 1 - event.partition())]);
}

#[test]
fn a_failing_partition_does_not_starve_a_slow_receive() {
    let site = site_with(&["0a", "1a"]);
    site.inject(Fault::delay(secs(2)).during(Operation::Receive)).unwrap();
    let options = HandlerOptions::new().back_off(secs(1), secs(1)).checkpoint_every(1, secs(60));
    let mut running =
        run(
            &site,
            options,
            async |event| {
                if event.partition() == 0 { Err("no stock".into()) } else { Ok(()) }
            },
        );
    running.run_for(5);
    assert_eq!(lag(&site), [1, 0]);
}

#[test]
fn the_last_checkpoint_is_tried_again() {
    let site = site_with(&["0a"]);
    let shutdown = Signal::default();
    let mut running = run_until(&site, HandlerOptions::new(), &shutdown, async |_| Ok(()));
    site.inject(Fault::fail(ErrorKind::ServiceBusy).during(Operation::Checkpoint).times(2))
        .unwrap();
    shutdown.give();
    running.run_for(1);
    running.result().unwrap();
    assert_eq!(lag(&site), [0, 0]);
}

#[test]
fn shutdown_gives_up_on_a_store_that_hangs() {
    let site = site_with(&["0a"]);
    let (shutdown, errors) = (Signal::default(), Notes::default());
    let options = errors.as_on_error().grace_period(secs(5));
    let mut running = run_until(&site, options, &shutdown, async |_| Ok(()));
    site.inject(Fault::delay(secs(3600)).during(Operation::Checkpoint)).unwrap();
    shutdown.give();
    running.run_for(15);
    running.result().unwrap();
    errors.has_only("shutdown gave up");
}
