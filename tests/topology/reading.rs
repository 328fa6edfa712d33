//! What a file may look like, and what is said of a bad one.

use std::time::Duration;

use proptest::prelude::*;

use crate::sample::*;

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
        topology.ok().map(|topology| {
            applied(&topology).unwrap().get_queue("orders").unwrap().default_message_time_to_live()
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
fn an_error_says_where_it_is() {
    let queue = "$.UserConfig.Namespaces[0].Queues[0].Properties";
    let refusal =
        |old, new| Topology::parse(edited(old, new)).and_then(|topology| applied(&topology));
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
    let latin: Vec<u8> = CLEAN.chars().map(|character| character as u8).collect();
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

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_damaged_file_loads_or_says_where_it_is_wrong(
        cuts in prop::collection::vec(
            (any::<prop::sample::Index>(), 0..12_usize, "[\\[\\]{}\",:/*\\\\0-9Pé\\n-]{0,3}"),
            1..4,
        ),
    ) {
        let mut bytes = CLEAN.as_bytes().to_vec();
        for (at, len, new) in cuts {
            let start = 2 + at.index(bytes.len() - 14);
            bytes.splice(start..start + len, new.into_bytes());
        }
        let shop = namespace(Tier::Unrestricted);
        if let Err(error) = Topology::parse(bytes).and_then(|topology| shop.apply(&topology)) {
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
        let counts = [
            shop.list_queues().unwrap().len(),
            shop.list_topics().unwrap().len(),
            with("/Subscriptions/") - with("/Rules/"),
            with("/Rules/"),
            shop.list_hubs().unwrap().len(),
        ];
        assert_eq!(counts.map(|count| count.to_string()), row[3..8], "{}", row[0]);
    }
}
