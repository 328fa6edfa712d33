//! A sender's retry policy.

use std::time::Duration;

use hearthbus::{
    ErrorKind, Fault, Message, Namespace, QueueOptions, Result, RetryPolicy, Sender, Tier,
};

use crate::support::{Now, Refusal, Task, builder, secs};

fn shop(seed: u64) -> (Namespace, Sender) {
    let shop = builder(Tier::Standard).seed(seed).build().unwrap();
    shop.create_queue("orders", QueueOptions::new().duplicate_detection(secs(600))).unwrap();
    let policy = RetryPolicy::new().max_retries(4).back_off(secs(2), secs(8));
    let sender = shop.create_sender("orders").unwrap().with_retry(policy).unwrap();
    (shop, sender)
}

/// Moves the clock until the call ends, and gives each of its waits in milliseconds.
fn finish<T>(shop: &Namespace, call: impl Future<Output = Result<T>>) -> (Result<T>, Vec<u64>) {
    let mut task = Task::new(call);
    let mut waits = Vec::new();
    loop {
        if let Some(result) = task.poll() {
            return (result, waits);
        }
        let mut wait = 0;
        while !task.is_woken() {
            shop.clock().advance(Duration::from_millis(1));
            wait += 1;
        }
        waits.push(wait);
    }
}

fn waits_of_a_hopeless_send(seed: u64) -> Vec<u64> {
    let (shop, sender) = shop(seed);
    shop.inject(Fault::fail(ErrorKind::ServiceBusy)).unwrap();
    let (result, waits) = finish(&shop, sender.send_message(Message::new("")));
    result.is(ErrorKind::ServiceBusy, "an injected fault");
    waits
}

#[test]
fn the_waits_double_up_to_the_longest_until_the_retries_run_out() {
    let waits = waits_of_a_hopeless_send(1);
    assert_eq!(waits.len(), 4);
    for (wait, full) in waits.into_iter().zip([2000, 4000, 8000, 8000]) {
        assert!((full / 2..=full).contains(&wait), "{wait} of {full}");
    }
}

#[test]
fn the_jitter_comes_from_the_seed() {
    assert_eq!(waits_of_a_hopeless_send(1), waits_of_a_hopeless_send(1));
    assert_ne!(waits_of_a_hopeless_send(1), waits_of_a_hopeless_send(2));
}

#[test]
fn a_permanent_error_is_not_retried() {
    let (shop, sender) = shop(1);
    shop.inject(Fault::fail(ErrorKind::QuotaExceeded).times(1)).unwrap();
    sender.send_message(Message::new("")).fails(ErrorKind::QuotaExceeded, "an injected fault");
}

#[test]
fn a_generated_id_stays_the_same_on_a_retry() {
    let (shop, sender) = shop(1);
    let sender = sender.with_generated_message_ids();
    shop.inject(Fault::lose_reply().times(1)).unwrap();
    let (receipts, _) = finish(&shop, sender.send_messages([Message::new("a"), Message::new("b")]));
    assert!(receipts.unwrap().iter().all(|receipt| receipt.is_duplicate()));
    assert_eq!(shop.counts("orders").unwrap().total(), 2);
}

#[test]
fn a_cancellation_is_retried() {
    let (shop, sender) = shop(1);
    let number = sender.schedule_message(Message::new(""), shop.clock().now() + secs(600)).now();
    shop.inject(Fault::fail(ErrorKind::ServiceBusy).times(2)).unwrap();
    finish(&shop, sender.cancel_scheduled_message(number)).0.unwrap();
    assert_eq!(shop.counts("orders").unwrap().total(), 0);
}

#[test]
fn a_policy_out_of_range_is_refused() {
    let (_shop, sender) = shop(1);
    let with = |policy| sender.clone().with_retry(policy);
    with(RetryPolicy::new().max_retries(101)).is(ErrorKind::Argument, "at most 100");
    with(RetryPolicy::new().back_off(secs(0), secs(1))).is(ErrorKind::Argument, "above zero");
}
