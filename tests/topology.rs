//! Loading and applying `Config.json`.
#![cfg(feature = "topology")]

pub mod support;

use std::time::Duration;

use hearthbus::ErrorKind::*;
use hearthbus::*;
use proptest::prelude::*;
use support::*;

const CLEAN: &str = include_str!("data/Config.json");

fn parse(text: impl AsRef<[u8]>) -> Topology {
    Topology::parse(text).unwrap()
}

/// The sample with one piece of text replaced.
fn edited(old: &str, new: &str) -> String {
    assert!(CLEAN.contains(old), "{old}");
    CLEAN.replacen(old, new, 1)
}

fn applied(topology: &Topology) -> Result<Namespace> {
    let shop = topology.namespace_builder().clock(Clock::manual()).build()?;
    shop.apply(topology).map(|_| shop)
}

/// Every setting of every entity.
fn contents(shop: &Namespace) -> String {
    let mut all = vec![format!("{:?}", shop.list_hubs())];
    all.extend(
        shop.list_queues()
            .unwrap()
            .iter()
            .map(|own| format!("{} {:?}", own.name(), own.to_options())),
    );
    all.extend(
        shop.list_hubs()
            .unwrap()
            .iter()
            .map(|own| format!("{:?}", shop.list_consumer_groups(own.name()))),
    );
    for topic in shop.list_topics().unwrap() {
        for own in shop.list_subscriptions(topic.name()).unwrap() {
            all.push(format!(
                "{} {:?} {:?}",
                own.path(),
                own.to_options(),
                shop.list_rules(topic.name(), own.name())
            ));
        }
    }
    all.join("\n")
}

#[test]
fn a_file_creates_what_it_lists_with_azures_defaults() {
    let topology =
        Topology::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/Config.json")).unwrap();
    let shop = applied(&topology.strict().unwrap()).unwrap();
    assert_eq!((shop.name(), shop.tier()), ("shop", Tier::Unrestricted));
    let expected =
        QueueOptions::new().partitioned().duplicate_detection(secs(300)).lock_duration(secs(30));
    assert_eq!(
        shop.get_queue("orders").unwrap().to_options(),
        expected.max_delivery_count(3).forward_dead_lettered_messages_to("events")
    );
    assert_eq!(
        shop.get_subscription("events", "all").unwrap().to_options(),
        SubscriptionOptions::new()
    );
    assert_eq!(shop.get_hub("clicks").unwrap().to_options(), HubOptions::new().partitions(2));
    assert_eq!(shop.list_consumer_groups("clicks").unwrap(), ["$Default", "reports"]);

    let urgent = |to: PropertyValue| {
        Message::new("").with_subject("urgent").with_property("To", to).with_property("level", 2)
    };
    let messages =
        [Message::new("").with_property("qty", 11), urgent("2".into()), urgent(2.into())];
    shop.create_sender("events").unwrap().send_messages(messages).now();
    let large = shop.inspect("events/Subscriptions/large").unwrap();
    let copies = large
        .available()
        .iter()
        .map(|own| (own.subject().unwrap(), own.property("RuleName").is_some()));
    assert!(copies.eq([("café", true), ("urgent", false)]));
    assert_eq!(shop.counts("events/Subscriptions/all").unwrap().active(), 3);
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let marked = format!("\u{FEFF}{CLEAN}");
    let texts = [
        marked.clone(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace("\"Name\"", "/* its */ \"name\"").replace("\"Properties\"", "\"PROPERTIES\""),
        edited("LockDuration", "lock_duration"),
        edited("\"File\" }", "\"File\", },"),
        CLEAN.replace(": true", ": \"True\""),
        edited(": 3,", ": \" 3\","),
        edited("\"PartitionCount\": 2", "\"PartitionCount\": 2.0"),
        edited("PT5M", "00:05:00"),
        edited("PT30S", "pt0.5m"),
        edited(
            "\"ForwardTo\": \"\"",
            "\"ForwardTo\": null, \"DefaultMessageTimeToLive\": \"P10675199DT2H48M5.4775807S\"",
        ),
        edited("[{ \"Name\": \"reports\" }]", "{ \"Name\": \"reports\" }"),
        edited("\"FilterType\": \"Sql\",", ""),
        edited("{", "{ \"$schema\": \"schema.json\","),
    ];
    let binaries = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        [&b"// caf\xE9\n"[..], CLEAN.as_bytes()].concat(),
    ];
    let clean = contents(&applied(&parse(CLEAN)).unwrap());
    for (index, bytes) in texts.map(String::into_bytes).into_iter().chain(binaries).enumerate() {
        assert_eq!(
            contents(&applied(&parse(bytes).strict().unwrap()).unwrap()),
            clean,
            "variant {index}"
        );
    }
}

#[test]
fn durations_are_read_as_dotnet_writes_them() {
    let read = |text: &str| {
        let topology = Topology::parse(edited(
            "\"ForwardTo\": \"\"",
            &format!("\"DefaultMessageTimeToLive\": {text:?}"),
        ));
        topology.ok().map(|own| {
            applied(&own).unwrap().get_queue("orders").unwrap().default_message_time_to_live()
        })
    };
    assert_eq!(["P1DT2H3M4S", "1.02:03:04", "P0Y0M1DT7384S"].map(read), [Some(secs(93_784)); 3]);
    assert_eq!(
        ["P1M", "P2W", "PT1.25S"].map(read),
        [secs(30 * 86_400), secs(14 * 86_400), secs(5) / 4].map(Some)
    );
    assert_eq!(
        ["10675199.02:48:05.4775807", "P99999999999999999999999Y"].map(read),
        [Some(Duration::MAX); 2]
    );
    assert_eq!(
        ["", "P", "PT", "30", "5m", "PT5", "PT1S1M", "-PT1S", "P5H", "05:00"].map(read),
        [None; 10]
    );
}

#[test]
fn an_error_gives_the_line_and_the_path() {
    let queue = "$.UserConfig.Namespaces[0].Queues[0].Properties";
    let refusal = |old, new| Topology::parse(edited(old, new)).and_then(|own| applied(&own));
    refusal("PT30S", "soon")
        .is(Argument, &format!("line 15, {queue}.LockDuration: expected a duration"));
    refusal(": 3,", ": 2.5,")
        .is(Argument, &format!("line 16, {queue}.MaxDeliveryCount: expected a whole"));
    refusal(": 3,", ": 0,")
        .is(Argument, &format!("line 16, {queue}.MaxDeliveryCount: MaxDeliveryCount must"));
    refusal("PT30S", "P2Y")
        .is(Argument, &format!("line 15, {queue}.LockDuration: The supplied lock"));
    refusal(": 3,", ": 3, \"maxDeliveryCount\": 4,").is(Argument, "also on line 16");
    refusal(": 3,", ": oops,")
        .is(Argument, &format!("line 16, column 35, {queue}.MaxDeliveryCount: this is not JSON"));
    refusal("\"orders\"", "\"a b\"")
        .is(Argument, "line 9, $.UserConfig.Namespaces[0].Queues[0]: the queue name");
    refusal("\"orders\"", "\"Events\"").is(Argument, "also at line 9");
    refusal("\"Name\": \"orders\"", "\"Nmae\": \"orders\"").is(Argument, "did you mean Name?");
    refusal("qty > 10", "qty >")
        .is(Argument, "SqlFilter.SqlExpression: the rule 'over-ten' has a bad filter");
    refusal("\"Correlation\"", "\"Sql\"")
        .is(Argument, "the rule 'urgent' has the FilterType Sql but no SqlFilter");
    refusal("\"PartitionCount\": 2", "\"PartitionCount\": 0")
        .is(Argument, "Entities[0].PartitionCount: an event hub");
    refusal("\"level\": 2", "\"To\": 3")
        .is(Argument, "Properties.To: this property is listed twice");
    refusal("\"shop\"", "\"my shop\"")
        .is(Argument, "line 5, $.UserConfig.Namespaces[0]: the namespace name");
    let latin: Vec<u8> = CLEAN.chars().map(|own| own as u8).collect();
    Topology::parse(latin).is(Argument, "Action.SqlExpression: this text is neither UTF-8");
    Topology::parse("").is(Argument, "empty");
    Topology::load("no/such.json").is(Argument, "no/such.json: cannot read it");
}

#[test]
fn an_unknown_or_misplaced_key_is_a_warning_that_suggests_the_right_one() {
    let warning = |old, new| {
        let topology = parse(edited(old, new));
        let [warning] = topology.warnings() else { panic!("{:?}", topology.warnings()) };
        topology.clone().strict().is(Argument, &warning.to_string());
        applied(&topology).unwrap();
        format!("{} {}", warning.line(), warning.to_string().split_once(": ").unwrap().1)
    };
    assert_eq!(
        warning("LockDuration", "LockDuraton"),
        "15 'LockDuraton' is ignored; did you mean LockDuration?"
    );
    assert_eq!(
        warning("\"orders\",", "\"orders\", \"maxDeliveryCount\": 1,"),
        "10 'maxDeliveryCount' is ignored here; it belongs in the Properties of a queue or subscription"
    );
    assert_eq!(
        warning("\"orders\",", "\"orders\", \"x\\ny\": 1,"),
        "10 'x\\ny' is ignored; the keys here are Name, Properties"
    );
    assert!(
        warning("\"ForwardTo\": \"\"", "\"ForwardTo\": \"gone\"")
            .starts_with("17 the file has no queue or topic 'gone'")
    );
}

#[test]
fn a_forward_to_a_missing_entity_dead_letters() {
    let shop = applied(&parse(edited(
        "\"all\",",
        "\"all\", \"Properties\": { \"ForwardTo\": \"gone\" },",
    )))
    .unwrap();
    shop.create_sender("events").unwrap().send_message(Message::new("")).now();
    assert_eq!(shop.counts("events/Subscriptions/all").unwrap().dead_letter(), 1);
}

#[test]
fn a_file_that_is_too_large_or_too_deep_is_refused() {
    Topology::parse(vec![b' '; (64 << 20) + 1]).is(Argument, "at most 64 MiB");
    let nested =
        |depth| edited("{ \"Type\": \"File\" }", &("[".repeat(depth) + &"]".repeat(depth)));
    assert!(parse(nested(126)).warnings().is_empty());
    Topology::parse(nested(127)).is(Argument, "deeper than 128");
    Topology::parse("[".repeat(1 << 20)).is(Argument, "[0][0]: the file is nested deeper");
    Topology::parse(format!("[{}]", "0,".repeat(2_000_000)))
        .is(Argument, "more than 4000000 tokens");
}

#[test]
fn code_can_override_any_loaded_setting() {
    let topology = (parse(CLEAN).with_queue("Orders", |own| own.entity_wide_duplicate_detection()))
        .and_then(|own| own.with_topic("events", |own| own.partitions(3)))
        .and_then(|own| {
            own.with_subscription("events", "large", |own| {
                own.rule(Rule::new("none", Filter::False))
            })
        })
        .and_then(|own| own.with_hub("clicks", |own| own.retention(secs(5))))
        .unwrap();
    let shop = applied(&topology).unwrap();
    let orders = shop.get_queue("orders").unwrap();
    assert!(orders.entity_wide_duplicate_detection() && orders.max_delivery_count() == 3);
    assert_eq!(shop.get_topic("events").unwrap().partition_count(), 3);
    assert_eq!(shop.list_rules("events", "large").unwrap(), [Rule::new("none", Filter::False)]);
    assert_eq!(
        shop.apply(&parse(CLEAN)).unwrap().unlisted_rules(),
        ["events/Subscriptions/large/Rules/none"]
    );
    assert_eq!(
        shop.get_hub("clicks").unwrap().retention(),
        secs(5),
        "the file does not mention it"
    );
    topology.with_queue("events", |own| own).is(Argument, "no queue 'events'");
}

#[test]
fn applying_again_creates_and_updates_and_deletes_nothing() {
    let shop = applied(&parse(CLEAN)).unwrap();
    shop.create_queue("extra", QueueOptions::new()).unwrap();
    shop.create_sender("orders").unwrap().send_message(Message::new("").with_message_id("a")).now();
    let again = shop.apply(&parse(CLEAN)).unwrap();
    assert!([again.created(), again.updated(), again.unlisted_rules()].concat().is_empty());

    let text = edited("\"LockDuration\": \"PT30S\",", "")
        .replace("\"PartitionCount\": 2", "\"PartitionCount\": 8");
    let changed = shop
        .apply(&parse(text.replace("qty > 10", "qty > 20").replace("reports", "audit")))
        .unwrap();
    assert_eq!(changed.created(), ["clicks/ConsumerGroups/audit"]);
    assert_eq!(
        changed.updated(),
        ["orders", "events/Subscriptions/large/Rules/over-ten", "clicks"]
    );
    assert_eq!(
        (
            shop.get_queue("orders").unwrap().lock_duration(),
            shop.counts("orders").unwrap().active()
        ),
        (secs(60), 1)
    );
    assert_eq!(
        (shop.get_hub("clicks").unwrap().partition_count(), shop.list_queues().unwrap().len()),
        (8, 2)
    );
}

#[test]
fn a_file_that_fails_at_its_end_changes_nothing() {
    let changed = edited("PT30S", "PT45S").replace("\"all\"", "\"new\"");
    let with_partitions = |count: usize| {
        parse(changed.replace("\"PartitionCount\": 2", &format!("\"PartitionCount\": {count}")))
    };
    let shop = namespace(Tier::Standard);
    shop.apply(&parse(CLEAN)).unwrap();
    let before = contents(&shop);
    shop.apply(&with_partitions(8)).is(InvalidOperation, "PartitionCount: the partition count");
    shop.apply(&parse(changed.replace("clicks", "orders")))
        .is(MessagingEntityAlreadyExists, "Entities[0]");
    shop.set_partition_available("events", 0, false).unwrap();
    shop.apply(&with_partitions(2)).is(ServiceBusy, "unavailable");
    assert_eq!(contents(&shop), before);
}

#[test]
fn of_several_namespaces_the_one_with_the_name_applies() {
    let section =
        |name| format!("{{ \"Name\": \"{name}\", \"Queues\": [{{ \"Name\": \"{name}\" }}] }}");
    let topology = parse(format!(
        "{{ \"UserConfig\": {{ \"Namespaces\": [{}, {}] }} }}",
        section("a"),
        section("b")
    ));
    assert_eq!(Namespace::builder("B").build().unwrap().apply(&topology).unwrap().created(), ["b"]);
    let shop = namespace(Tier::Standard);
    shop.apply(&topology).is(Argument, "no namespace 'shop', but a, b");
    assert_eq!(shop.apply(&topology.only("a").unwrap()).unwrap().created(), ["a"]);
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_damaged_file_loads_or_says_where_it_is_wrong(
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, "[\\[\\]{}\",:/*\\\\0-9Pé\\n-]{0,3}"), 1..4),
    ) {
        let mut bytes = CLEAN.as_bytes().to_vec();
        for (at, len, new) in cuts {
            let start = 2 + at.index(bytes.len() - 14);
            bytes.splice(start..start + len, new.into_bytes());
        }
        if let Err(error) = Topology::parse(bytes).and_then(|own| namespace(Tier::Unrestricted).apply(&own)) {
            prop_assert!(error.to_string().contains("line "), "{error}");
        }
    }
}

#[test]
#[ignore = "needs HEARTHBUS_CORPUS"]
fn every_file_of_the_corpus_loads_with_the_counts_of_its_index() {
    let folder = corpus().join("configs");
    let index = std::fs::read_to_string(folder.join("index.tsv")).unwrap();
    let rows: Vec<Vec<&str>> =
        index.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert_eq!(rows.len(), 24);
    for row in rows {
        let mut loaded = Topology::load(folder.join(row[0]));
        // A template: it loads, but Azure would refuse its placeholders as names.
        if row[0] == "sb-05.json" {
            namespace(Tier::Standard).apply(&loaded.unwrap()).is(Argument, "__TOPIC_NAME__");
            let text = std::fs::read_to_string(folder.join(row[0])).unwrap();
            loaded = Topology::parse(text.replace("__", ""));
        }
        if row[0] == "sb-33.json" {
            loaded.is(Argument, "the rule 'rule1'");
            continue;
        }
        let shop = namespace(Tier::Standard);
        let created = shop.apply(&loaded.unwrap()).unwrap().created().to_vec();
        let with = |part: &str| created.iter().filter(|path| path.contains(part)).count();
        let (queues, topics, hubs) =
            (shop.list_queues().unwrap(), shop.list_topics().unwrap(), shop.list_hubs().unwrap());
        let counts = [
            queues.len(),
            topics.len(),
            with("/Subscriptions/") - with("/Rules/"),
            with("/Rules/"),
            hubs.len(),
        ];
        assert_eq!(counts.map(|count| count.to_string()), row[3..8], "{}", row[0]);
    }
}

#[test]
fn choosing_among_one_formats_namespaces_keeps_the_others_only_one() {
    let with_second = |name: &str| {
        Topology::parse(edited(
            "    ],\n    \"NamespaceConfig",
            &format!(", {{ \"Name\": \"{name}\", \"Tier\": \"Basic\" }}], \"NamespaceConfig"),
        ))
    };
    assert_eq!(applied(&with_second("other").unwrap()).unwrap().list_hubs().unwrap().len(), 1);
    with_second("Shop").is(Argument, "also at line 5");
}

#[test]
fn an_override_counts_even_if_it_is_the_default() {
    let shop = applied(&parse(CLEAN)).unwrap();
    let silent = parse(edited("\"PartitionCount\": 2,", ""));
    assert!(shop.apply(&silent).unwrap().updated().is_empty());
    shop.apply(&silent.with_hub("clicks", |own| own.partitions(4)).unwrap()).unwrap();
    assert_eq!(shop.get_hub("clicks").unwrap().partition_count(), 4);
}
