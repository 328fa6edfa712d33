use proptest::prelude::*;

use crate::shop::*;

fn entity_wide() -> QueueOptions {
    detecting().partitioned().entity_wide_duplicate_detection()
}

#[test]
fn entity_wide_detection_takes_an_id_once_a_window_under_any_key() {
    let (shop, sender, _) = Shop::with(entity_wide());
    let is_duplicate = |message| sender.send_message(message).now().is_duplicate();
    assert_eq!(
        [keyed("a", "eu"), keyed("a", "us"), message("a"), in_session("a", "s")].map(is_duplicate),
        [false, true, true, true]
    );
    let mut transaction = shop.transaction().unwrap();
    transaction.send_message(&sender, keyed("a", "asia")).now();
    assert!(transaction.commit().now()[0].is_duplicate());
    shop.pass(600);
    assert!(!is_duplicate(keyed("a", "us")));
}

#[test]
fn entity_wide_detection_cannot_be_turned_off() {
    let (shop, ..) = Shop::with(entity_wide());
    shop.update_queue("q", detecting().partitioned()).is(Argument, "entity-wide");
}

#[test]
fn a_topic_can_detect_duplicates_entity_wide() {
    let shop = Shop::new();
    let topic = shop.topic(
        TopicOptions::new()
            .partitioned()
            .duplicate_detection(secs(60))
            .entity_wide_duplicate_detection(),
    );
    assert_eq!(
        ["eu", "us"].map(|key| topic.send_message(keyed("a", key)).now().is_duplicate()),
        [false, true]
    );
}

#[test]
fn a_refused_send_records_no_id() {
    let (shop, sender, _) = Shop::with(entity_wide());
    shop.set_partition_available("q", 3, false).unwrap();
    sender.send_message(keyed("a", &key_in(3, 0))).fails(ServiceBusy, "fragment 3");
    let large =
        Message::new(vec![0; 1 << 18]).with_message_id("b").with_partition_key(key_in(4, 0));
    sender.send_messages([keyed("a", &key_in(4, 0)), large]).fails(MessageSizeExceeded, "");
    assert!(!sender.send_message(keyed("a", &key_in(4, 0))).now().is_duplicate());
}

#[test]
fn threads_that_race_under_different_keys_store_each_id_once() {
    let (shop, sender, _) = Shop::with(entity_wide());
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let sender = &sender;
            let key = key_in(thread, 0);
            scope.spawn(move || {
                for first in (0..2000).step_by(8) {
                    let mut batch: Vec<_> =
                        (first..first + 8).map(|n| keyed(&n.to_string(), &key)).collect();
                    batch.rotate_left(2 * thread);
                    sender.send_messages(batch).now();
                }
            });
        }
    });
    assert_eq!(shop.active("q"), 2000);
}

#[test]
fn an_idle_entity_frees_its_expired_ids() {
    for options in [detecting(), detecting().entity_wide_duplicate_detection()] {
        let (shop, sender, _) = Shop::with(options);
        for n in 0..50_000 {
            send(&sender, &[&n.to_string()]);
        }
        let held = || shop.inspect("q").unwrap().partitions()[0].duplicate_index_bytes();
        let before = held();
        shop.pass(600);
        assert!(held() < before / 20, "{} of {before}", held());
    }
}

#[test]
fn a_grouped_send_reports_each_message() {
    let (shop, sender, _) = Shop::with(detecting().partitioned());
    let outcomes = sender
        .send_grouped([message("a"), message("b"), message(""), message("a"), keyed("a", "eu")])
        .now();
    let shown: Vec<_> = outcomes
        .iter()
        .map(|outcome| outcome.as_ref().map(Receipt::is_duplicate).map_err(Error::kind))
        .collect();
    assert_eq!(shown, [Ok(false), Ok(false), Err(InvalidOperation), Ok(true), Ok(false)]);
    assert_eq!((outcomes.into_result().unwrap_err().failures()[0].0, shop.active("q")), (2, 3));
}

#[test]
fn a_failed_batch_holds_back_the_rest_of_its_key() {
    let (shop, sender, _) = Shop::with(queue().partitioned());
    let large =
        |id, key| Message::new(vec![0; 200_000]).with_message_id(id).with_partition_key(key);
    shop.inject(Fault::fail(ServiceBusy).times(1)).unwrap();
    let outcomes = sender
        .send_grouped([large("1", "x"), large("2", "y"), large("3", "x"), large("4", "y")])
        .now();
    assert!(outcomes.iter().map(Result::is_ok).eq([false, true, false, true]));
    assert_eq!(ids(&shop.drain("q")), ["2", "4"]);
}

/// Where a message carries its key.
#[derive(Clone, Copy, Debug, PartialEq)]
enum KeyField {
    PartitionKey,
    SessionId,
    Nowhere,
}

fn keys() -> impl Strategy<Value = Vec<(String, KeyField)>> {
    let fields = &[KeyField::PartitionKey, KeyField::SessionId, KeyField::Nowhere];
    prop::collection::vec(("[aAb]", prop::sample::select(fields)), 0..40)
}

/// Sends one message for each key to "q", where a batch holds three messages.
fn send_grouped(keys: &[(String, KeyField)]) -> (Shop, Vec<Receipt>) {
    let limits = Limits::new().max_batch_messages(3);
    let shop = Shop(builder(Tier::Unrestricted).limits(limits).build().unwrap());
    let messages = keys.iter().enumerate().map(|(n, (key, field))| match field {
        KeyField::PartitionKey => keyed(&n.to_string(), key),
        KeyField::SessionId => in_session(&n.to_string(), key),
        KeyField::Nowhere => message(&n.to_string()),
    });
    let sender = shop.queue("q", queue().partitioned());
    let receipts = sender.send_grouped(messages).now().into_result().unwrap();
    (shop, receipts)
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_grouped_send_stores_everything(keys in keys()) {
        let (shop, _) = send_grouped(&keys);
        prop_assert_eq!(shop.active("q"), keys.len());
    }

    #[test]
    fn a_grouped_send_keeps_each_keys_order(keys in keys()) {
        let (_, receipts) = send_grouped(&keys);
        for wanted in ["a", "b"] {
            let with_key = keys.iter().zip(&receipts).filter(|((key, field), _)| {
                *field != KeyField::Nowhere && key.eq_ignore_ascii_case(wanted)
            });
            prop_assert!(with_key.map(|(_, receipt)| receipt.sequence_number()).is_sorted());
        }
    }
}
