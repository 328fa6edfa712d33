use std::time::Duration;

use crate::shop::*;

/// "q" took the id "a" with the body "first", and its window ends in a nanosecond.
fn at_the_end_of_a_window() -> (Shop, Sender) {
    let (shop, sender, _) = Shop::with(detecting());
    sender.send_message(Message::new("first").with_message_id("a")).now();
    shop.clock().advance(secs(600) - Duration::from_nanos(1));
    (shop, sender)
}

#[test]
fn the_first_copy_stays() {
    let (shop, sender) = at_the_end_of_a_window();
    let receipt = sender.send_message(message("a")).now();
    assert_eq!((receipt.is_duplicate(), receipt.sequence_number()), (true, None));
    assert_eq!(shop.drain("q")[0].body(), "first");
    assert!(is_dropped(&sender, message("a")));
}

#[test]
fn a_duplicate_does_not_restart_the_window() {
    let (shop, sender) = at_the_end_of_a_window();
    assert!(is_dropped(&sender, message("a")));
    shop.clock().advance(Duration::from_nanos(1));
    assert_eq!(sender.send_message(message("a")).now().sequence_number(), Some(2));
}

#[test]
fn unpartitioned_the_exact_id_alone_counts() {
    let (_, sender, _) = Shop::with(detecting());
    let sent = [keyed("a", "x"), keyed("a", "y"), in_session("a", "z"), message("A")];
    assert_eq!(sent.map(|message| is_dropped(&sender, message)), [false, true, true, false]);
}

#[test]
fn partitioned_the_key_counts_too_even_within_one_fragment() {
    let (_, sender, _) = Shop::with(detecting().partitioned());
    let key = key_in(4, 0);
    let twin = key_in(4, 1);
    let new = [message("a"), keyed("a", &key), keyed("a", &twin), keyed("a", &key.to_uppercase())];
    assert_eq!(new.map(|message| is_dropped(&sender, message)), [false; 4]);
    assert_eq!(
        [keyed("a", "a"), in_session("a", &key)].map(|message| is_dropped(&sender, message)),
        [true; 2]
    );
}

#[test]
fn a_key_does_not_run_into_its_id() {
    let single_fragment = Shop::on(Tier::Unrestricted).queue("q", detecting().partitions(1));
    assert_eq!(
        [keyed("bc", "a"), keyed("c", "ab"), message("abc")]
            .map(|message| is_dropped(&single_fragment, message)),
        [false; 3]
    );
}

#[test]
fn a_session_is_one_key_in_any_case() {
    let sender = Shop::new().queue("q", detecting().partitioned().requires_session());
    let sent = [in_session("1", "Ann"), in_session("1", "ANN"), in_session("1", "Bob")];
    assert_eq!(sent.map(|message| is_dropped(&sender, message)), [false, true, false]);
}

#[test]
fn within_a_batch_the_first_copy_wins() {
    let (_, sender, _) = Shop::with(detecting());
    let receipts = sender.send_messages(["a", "b", "a"].map(message)).now();
    assert!(receipts.iter().map(Receipt::is_duplicate).eq([false, false, true]));
}

#[test]
fn generated_ids_let_a_retry_through() {
    let (shop, sender, _) = Shop::with(detecting().partitioned());
    let old_client = sender.clone().with_generated_message_ids();
    for _ in 0..2 {
        assert!(!is_dropped(&old_client, Message::new("x")));
        assert!(!is_dropped(&sender, Message::new("x").with_partition_key("k")));
    }
    assert_eq!(
        [message("given"), message("given")].map(|message| is_dropped(&old_client, message)),
        [false, true]
    );
    let received = shop.drain("q");
    assert_eq!(ids(&received).into_iter().collect::<std::collections::HashSet<_>>().len(), 5);
}

#[test]
fn changing_the_window_revives_nothing() {
    let (shop, sender, _) = Shop::with(queue().duplicate_detection(secs(60)));
    send(&sender, &["old"]);
    shop.pass(50);
    send(&sender, &["live"]);
    shop.pass(20);
    shop.change("q", |options| options.duplicate_detection(secs(600)));
    shop.pass(100);
    assert_eq!(["old", "live"].map(|id| is_dropped(&sender, message(id))), [false, true]);
}

/// "q" holds the ids "a" and "b", and has room for one more.
fn one_below_the_cap() -> (Shop, Sender) {
    let shop = Shop(builder(Tier::Standard).max_duplicate_ids(3).build().unwrap());
    let sender = shop.queue("q", detecting());
    send(&sender, &["a", "b"]);
    (shop, sender)
}

#[test]
fn at_the_cap_no_id_is_forgotten() {
    let (_, sender) = one_below_the_cap();
    send(&sender, &["c"]);
    sender.send_message(message("d")).fails(QuotaExceeded, "3 live ids");
    assert!(is_dropped(&sender, message("a")));
}

#[test]
fn at_the_cap_new_ids_are_refused_until_old_ones_expire() {
    let (shop, sender) = one_below_the_cap();
    sender.send_messages(["c", "d"].map(message)).fails(QuotaExceeded, "3 live ids");
    assert!(!sender.send_messages(["c", "a", "c"].map(message)).now()[0].is_duplicate());
    assert!(is_dropped(&sender, message("a")));
    sender.send_message(message("d")).fails(QuotaExceeded, "3 live ids");
    shop.pass(600);
    assert!(!is_dropped(&sender, message("d")));
}

#[test]
fn scheduled_messages_are_checked_when_sent() {
    let (shop, sender, _) = Shop::with(detecting());
    let first = sender.schedule_message(message("a"), shop.later(10)).now();
    assert!(is_dropped(&sender, message("a")));
    assert_eq!(sender.schedule_message(message("a"), shop.later(10)).now(), first + 1);
    shop.pass(10);
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[test]
fn a_scheduled_message_is_not_checked_again_when_it_is_due() {
    let (shop, sender, _) = Shop::with(detecting());
    sender.schedule_message(message("a"), shop.later(10)).now();
    shop.pass(10);
    assert_eq!(ids(&shop.drain("q")), ["a"]);
}

#[test]
fn cancelling_a_scheduled_message_leaves_its_id_recorded() {
    let (shop, sender, _) = Shop::with(detecting());
    let cancelled = sender.schedule_message(message("b"), shop.later(10)).now();
    sender.cancel_scheduled_message(cancelled).now();
    assert!(is_dropped(&sender, message("b")));
    shop.pass(10);
    assert!(shop.drain("q").is_empty());
}

#[test]
fn an_id_stays_recorded_however_its_message_ends() {
    let (shop, sender, receiver) = Shop::with(detecting().default_message_time_to_live(secs(5)));
    send(&sender, &["dead", "expired"]);
    receiver.dead_letter_message(&receiver.receive_message().now()).now();
    shop.pass(5);
    assert_eq!(["dead", "expired"].map(|id| is_dropped(&sender, message(id))), [true; 2]);
}

#[test]
fn a_partition_key_differs_from_an_id_in_another_case() {
    let (_, sender, _) = Shop::with(detecting().partitioned());
    assert!(!is_dropped(&sender, message("ab")));
    assert!(!is_dropped(&sender, keyed("ab", "AB")));
}

#[test]
fn a_session_id_equals_an_id_in_another_case() {
    let (_, sender, _) = Shop::with(detecting().partitioned());
    send(&sender, &["ab"]);
    assert!(is_dropped(&sender, in_session("ab", "AB")));
}

#[test]
fn a_long_batch_is_checked_as_its_messages_would_be_one_by_one() {
    let (_, sender, _) = Shop::with(detecting().partitioned());
    let batch = (0..100).map(|number| keyed(&(number % 70).to_string(), "eu"));
    let receipts = sender.send_messages(batch).now();
    assert!(receipts.iter().map(Receipt::is_duplicate).eq((0..100).map(|number| number >= 70)));
}
