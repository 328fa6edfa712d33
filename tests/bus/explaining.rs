use hearthbus::DecisionKind::*;
use hearthbus::routing::KeySource;
use proptest::prelude::*;

use crate::shop::*;

fn logging() -> Shop {
    Shop(builder(Tier::Standard).decision_log(100).build().unwrap())
}

fn kinds(decisions: Vec<Decision>) -> Vec<DecisionKind> {
    decisions.iter().map(Decision::kind).collect()
}

/// The partitioned queue took the id "a" under the returned key of fragment 5, a second ago.
fn a_second_after_a_send() -> (Shop, Sender, String) {
    let (shop, sender, _) = Shop::with(detecting().partitioned());
    let key = key_in(5, 0);
    sender.send_message(keyed("a", &key)).now();
    shop.pass(1);
    (shop, sender, key)
}

#[test]
fn a_dry_run_names_the_original_of_a_duplicate() {
    let (shop, sender, key) = a_second_after_a_send();
    let accepted = shop.clock().now() - secs(1);
    let forecasts = sender.dry_run(&["a", "b", "b"].map(|id| keyed(id, &key))).unwrap();
    let originals = forecasts.iter().map(|forecast| {
        forecast
            .duplicate_of()
            .map(|original| (original.accepted_at(), original.position_in_batch()))
    });
    assert!(originals.eq([Some((Some(accepted), None)), None, Some((None, Some(1)))]));
}

#[test]
fn a_dry_run_names_the_key_that_chose_the_fragment() {
    let (_, sender, key) = a_second_after_a_send();
    let forecasts = sender.dry_run(&["a", "b", "b"].map(|id| keyed(id, &key))).unwrap();
    assert_eq!(
        forecasts[0].to_string(),
        format!(
            "to partition 5 by its PartitionKey {key:?}: dropped as a copy of the message accepted at 2030-01-01T00:00:00.000Z"
        )
    );
    assert_eq!(
        sender.dry_run(&[message("c")]).unwrap()[0].key(),
        Some((KeySource::MessageId, "c"))
    );
}

#[test]
fn a_dry_run_refuses_what_the_send_would() {
    let (_, sender, _) = a_second_after_a_send();
    sender.dry_run(&[message("c"), message("d")]).is(InvalidOperation, "distinct SessionId");
}

#[test]
fn a_dry_run_records_no_id() {
    let (_, sender, key) = a_second_after_a_send();
    sender.dry_run(&["a", "b", "b"].map(|id| keyed(id, &key))).unwrap();
    assert!(!sender.send_message(keyed("b", &key)).now().is_duplicate());
}

#[test]
fn a_dry_run_names_the_subscriptions() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let filtered = |sql| subscription().rule(Rule::new("r", SqlFilter::parse(sql).unwrap()));
    shop.subscribe("Large", filtered("n > 10"));
    shop.subscribe("broken", filtered("n / 0 = 1"));
    shop.subscribe("sessions", subscription().requires_session());
    let forecast =
        |n: i32| sender.dry_run(&[message("a").with_property("n", n)]).unwrap().remove(0);
    assert_eq!(
        (forecast(11).subscriptions(), forecast(11).partition()),
        (&["Large".to_owned()][..], None)
    );
    assert_eq!(
        forecast(1).to_string(),
        "taken by no subscription; dead-lettered in broken, sessions"
    );
    assert_eq!(shop.counts("t").unwrap().size_in_bytes(), 0);
}

/// A few messages that may lack an id or a key.
fn batch() -> impl Strategy<Value = Vec<Message>> {
    let messages = ("[ab]?", prop::option::of("[xy]")).prop_map(|(id, key)| match key {
        Some(key) => keyed(&id, &key),
        None => message(&id),
    });
    prop::collection::vec(messages, 1..4)
}

/// The partition of each message and whether it is a duplicate, or else the text of the refusal.
type Placements = std::result::Result<Vec<(Option<usize>, bool)>, String>;

fn foretold(sender: &Sender, batch: &[Message]) -> Placements {
    let forecasts = sender.dry_run(batch).map_err(|error| error.to_string())?;
    Ok(forecasts
        .iter()
        .map(|forecast| (forecast.partition(), forecast.duplicate_of().is_some()))
        .collect())
}

fn sent(sender: &Sender, batch: Vec<Message>) -> Placements {
    let receipts = sender.send_messages(batch).try_now().map_err(|error| error.to_string())?;
    Ok(receipts.iter().map(|receipt| (receipt.partition(), receipt.is_duplicate())).collect())
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_dry_run_foretells_the_send(
        (detects, is_wide, generates) in any::<(bool, bool, bool)>(),
        batches in prop::collection::vec((batch(), 0..40_usize), 1..20),
    ) {
        let options = match (detects, is_wide) {
            (false, _) => queue(),
            (true, false) => detecting(),
            (true, true) => detecting().entity_wide_duplicate_detection(),
        };
        let (shop, sender, _) = Shop::with(options.partitioned());
        let sender = if generates { sender.with_generated_message_ids() } else { sender };
        for (batch, fragment) in batches {
            shop.set_partition_available("q", fragment % 16, fragment >= 16).unwrap();
            prop_assert_eq!(foretold(&sender, &batch), sent(&sender, batch));
        }
    }
}

#[test]
fn the_log_has_every_kind_of_decision_in_order() {
    let shop = logging();
    send(&shop.topic(TopicOptions::new()), &["unwanted"]);
    let options = detecting()
        .default_message_time_to_live(secs(90))
        .dead_lettering_on_message_expiration(true);
    let sender = shop.queue("q", options.forward_dead_lettered_messages_to("t"));
    send(&sender, &["a", "a"]);
    shop.receiver("q").receive_message().now();
    shop.pass(90);
    assert_eq!(
        kinds(shop.decisions()),
        [
            Routed,
            MatchedNoRule,
            Routed,
            DroppedDuplicate,
            LockLost,
            Expired,
            DeadLettered,
            Routed,
            MatchedNoRule,
            Forwarded
        ]
    );
    assert_eq!(
        shop.decisions()[6].to_string(),
        "2030-01-01T00:01:30.000Z q DeadLettered id=\"a\": TTLExpiredException: The message expired and was dead lettered."
    );
}

#[test]
fn the_log_is_off_by_default() {
    let (quiet, sender, _) = Shop::with(queue());
    send(&sender, &["a"]);
    assert!(quiet.decisions().is_empty());
}

/// An id with a line break was sent under two keys, and then the ids "0" to "149".
fn overflowing_log() -> Shop {
    let shop = logging();
    let sender = shop.queue("q", detecting().partitioned());
    for key in ["x", "y"] {
        sender.send_message(keyed("a\nb", key)).now();
    }
    for n in 0..150 {
        send(&sender, &[&n.to_string()]);
    }
    shop
}

#[test]
fn the_log_keeps_only_its_latest_entries() {
    let shop = overflowing_log();
    assert_eq!((shop.decisions().len(), shop.decisions()[0].message_id()), (100, Some("50")));
}

#[test]
fn the_log_keeps_each_entry_on_one_line() {
    let shop = overflowing_log();
    assert_eq!(shop.warnings()[0].to_string().lines().count(), 1);
}

#[test]
fn one_id_under_two_keys_is_a_warning_only_within_the_window() {
    let shop = logging();
    let sender = shop.queue("q", detecting().partitioned());
    let other = shop.queue("other", detecting().partitioned());
    sender.send_message(keyed("a", "eu")).now();
    other.send_message(keyed("a", "us")).now();
    shop.pass(600);
    sender.send_message(keyed("a", "us")).now();
    sender.send_message(keyed("a", "us")).now();
    assert!(shop.warnings().is_empty());
    shop.pass(599);
    sender.send_message(message("a")).now();
    assert_eq!(kinds(shop.warnings()), [IdUnderTwoKeys]);
    let text = shop.warnings()[0].to_string();
    assert!(
        text.contains("599s ago under the key \"us\"") && text.contains("entity_wide"),
        "{text}"
    );
}

#[test]
fn equal_bodies_are_a_warning_only_under_generated_ids() {
    let shop = logging();
    let plain = shop.queue("plain", queue());
    let sender = shop.queue("q", detecting());
    send(&plain, &["", ""]);
    send(&sender, &["order-1", "order-2"]);
    sender.send_message(Message::new("another body")).now();
    send(&sender.clone().with_generated_message_ids(), &[""]);
    assert!(shop.warnings().is_empty());
    send(&sender, &["", "0b0c9a4e-6a44-4b5e-9d3c-2f1f6c1d7e55"]);
    assert_eq!(kinds(shop.warnings()), [BodyUnderTwoIds; 2]);

    let partitioned = shop.queue("p", detecting().partitioned());
    for key in ["eu", "us"] {
        partitioned.send_message(keyed("0b0c9a4e-6a44-4b5e-9d3c-2f1f6c1d7e55", key)).now();
    }
    assert_eq!(kinds(shop.warnings())[2..], [IdUnderTwoKeys]);
}

/// "q" has a message in each state and is deleted after 300 idle seconds. Every request fails.
fn queue_with_every_state() -> Shop {
    let (shop, sender, receiver) = Shop::with(detecting().auto_delete_on_idle(secs(300)));
    send(&sender, &["dead", "deferred", "locked", "available"]);
    let taken = receiver.receive_messages(3).now();
    receiver.dead_letter_message(&taken[0]).now();
    receiver.defer_message(&taken[1]).now();
    sender.schedule_message(message("scheduled"), shop.later(1)).now();
    shop.inject(Fault::fail(ServiceBusy)).unwrap();
    shop
}

#[test]
fn a_snapshot_sorts_messages_by_state() {
    let shop = queue_with_every_state();
    let snapshot = shop.inspect("q").unwrap();
    let lists = [
        snapshot.dead_letters(),
        snapshot.deferred(),
        snapshot.locked(),
        snapshot.available(),
        snapshot.scheduled(),
    ];
    assert_eq!(lists.map(ids), [["dead"], ["deferred"], ["locked"], ["available"], ["scheduled"]]);
    assert_eq!(
        (snapshot.partitions()[0].counts().total(), snapshot.partitions()[0].duplicate_ids()),
        (5, 5)
    );
}

#[test]
fn a_snapshot_is_not_activity() {
    let shop = queue_with_every_state();
    shop.pass(300);
    assert_eq!(shop.inspect("q").unwrap().available().len(), 3);
    shop.pass(1);
    shop.inspect("q").is(MessagingEntityNotFound, "'q'");
}

/// The session "empty" is held and has a state. The session of the returned key has two messages
/// in fragment 3, which is down.
fn sessions_during_an_outage() -> (Shop, SessionReceiver, String) {
    let shop = Shop::new();
    let sender = shop.queue("q", detecting().partitioned().requires_session());
    let key = key_in(3, 0);
    sender.send_messages(["a", "b"].map(|id| in_session(id, &key))).now();
    let held = shop.sessions("q").unwrap().accept_session("empty").now();
    held.set_session_state("state").now();
    shop.set_partition_available("q", 3, false).unwrap();
    (shop, held, key)
}

#[test]
fn a_snapshot_shows_sessions() {
    let (shop, _held, key) = sessions_during_an_outage();
    let snapshot = shop.inspect("q").unwrap();
    let sessions: Vec<_> = snapshot
        .sessions()
        .iter()
        .map(|session| {
            (
                session.id(),
                session.message_count(),
                session.locked_until(),
                session.state().is_some(),
            )
        })
        .collect();
    assert_eq!(sessions, [("empty", 0, Some(shop.later(60)), true), (&*key, 2, None, false)]);
}

#[test]
fn a_snapshot_shows_a_fragment_that_is_down() {
    let (shop, _held, _) = sessions_during_an_outage();
    let snapshot = shop.inspect("q").unwrap();
    let third = &snapshot.partitions()[3];
    assert_eq!(
        (third.counts().active(), third.duplicate_ids(), third.is_available()),
        (2, 2, false)
    );
    assert!(third.duplicate_index_bytes() > snapshot.partitions()[4].duplicate_index_bytes());
}

#[test]
fn a_dry_run_names_the_subscriptions_that_would_dead_letter_their_copy() {
    let shop = Shop::new();
    shop.topic(TopicOptions::new());
    shop.subscribe("ordered", subscription().requires_session());
    let forecast = &shop.create_sender("t").unwrap().dry_run(&[message("a")]).unwrap()[0];
    assert_eq!(forecast.dead_lettered_in(), ["ordered"]);
}

fn doubted(shop: &Shop) -> Vec<String> {
    let warnings = shop.warnings();
    let doubts = warnings.iter().filter(|warning| warning.kind() == DecisionKind::DoubtfulSetting);
    doubts.map(|warning| warning.entity().to_owned()).collect()
}

#[test]
fn a_session_entity_that_forwards_is_warned_of() {
    let shop = Shop(builder(Tier::Standard).decision_log(9).build().unwrap());
    shop.topic(TopicOptions::new());
    shop.queue("plain", queue().forward_to("t"));
    shop.queue("created", queue().requires_session().forward_to("t"));
    shop.queue("updated", queue().requires_session());
    shop.change("updated", |options| options.forward_to("t"));
    shop.subscribe("s", subscription().requires_session().forward_to("updated"));
    assert_eq!(doubted(&shop), ["created", "updated", "t/Subscriptions/s"]);
}

#[test]
fn a_correlation_rule_that_wants_a_whole_double_is_warned_of() {
    let shop = Shop(builder(Tier::Standard).decision_log(9).build().unwrap());
    shop.topic(TopicOptions::new());
    let values = [PropertyValue::I32(2), PropertyValue::F64(2.5), PropertyValue::F64(2.0)];
    for (name, value) in ["integer", "fraction", "whole"].into_iter().zip(values) {
        let filter = CorrelationFilter::new().with_property("priority", value);
        shop.subscribe(name, subscription().rule(Rule::new("r", filter)));
    }
    assert_eq!(doubted(&shop), ["t/Subscriptions/whole"]);
}
