use hearthbus::Message;
use hearthbus::routing::Placement::{self, *};
use hearthbus::routing::{KeySource, fragment, fragment_of_sequence_number, key_of};

#[test]
fn the_key_is_the_first_of_three_fields() {
    let key = |message: &Message, detects| {
        key_of(message, detects).map(|key| (key.source(), key.as_str().to_owned()))
    };
    let named = Message::new("").with_message_id("m");
    let keyed = named.clone().with_partition_key("p");
    assert_eq!([key(&Message::new(""), true), key(&named, false)], [None, None]);
    assert_eq!(key(&named, true), Some((KeySource::MessageId, "m".into())));
    assert_eq!(key(&keyed, true), Some((KeySource::PartitionKey, "p".into())));
    assert_eq!(key(&keyed.with_session_id("s"), true), Some((KeySource::SessionId, "s".into())));
}

#[test]
fn a_sequence_number_names_its_fragment() {
    assert_eq!([3 << 48 | 1, 1, -1].map(fragment_of_sequence_number), [Some(2), None, None]);
}

#[test]
fn the_mapping_from_keys_to_fragments_is_pinned() {
    let keys = ["", "eu", "order-17", "Größe", "00000000-0000-4000-8000-0000a3f19c2e"];
    assert_eq!(keys.map(|key| fragment(key, 1024)), [180, 862, 141, 667, 918]);
    for length in 0..300 {
        let place = |letter: &str| fragment(&letter.repeat(length), 1 << 30);
        assert_eq!(place("K"), place("k"));
        for capital in 0..length {
            let key = format!("{}K{}", "k".repeat(capital), "k".repeat(length - capital - 1));
            assert_eq!(fragment(&key, 1 << 30), fragment(&key.to_lowercase(), 1 << 30));
        }
    }
}

/// The rows of a tab-separated table, after its comments.
fn rows(table: &str) -> Vec<Vec<&str>> {
    table
        .lines()
        .skip_while(|line| line.starts_with('#'))
        .map(|line| line.split('\t').collect())
        .collect()
}

fn check_vectors(table: &str) -> usize {
    let rows = rows(table);
    let columns = [
        ("event_hubs_service_model", Service),
        ("event_hubs_sdk", BufferedProducer),
        ("kafka_java", KafkaJava),
        ("librdkafka_default", Librdkafka),
        ("librdkafka_fnv1a", LibrdkafkaFnv1a),
    ];
    for (name, placement) in columns {
        let column = rows[0].iter().position(|heading| *heading == name).unwrap();
        for row in &rows[1..] {
            let partition = placement.partition(row[0], row[1].parse().unwrap());
            assert_eq!(partition.to_string(), row[column], "{name} of {row:?}");
        }
    }
    rows.len() - 1
}

#[test]
fn keys_go_where_the_real_clients_put_them() {
    assert!(check_vectors(include_str!("../data/placements.tsv")) > 50);
}

#[test]
#[ignore = "needs HEARTHBUS_CORPUS"]
fn every_vector_of_the_corpus_matches() {
    let corpus = std::env::var("HEARTHBUS_CORPUS").unwrap();
    let table = std::fs::read_to_string(corpus + "/partition-vectors.tsv").unwrap();
    assert_eq!(check_vectors(&table), 1800);
}

fn slot(key: &str) -> usize {
    Service.partition(key, 32_767)
}

#[test]
fn the_service_ignores_case() {
    assert_eq!((slot("invoice-77"), slot("INVOICE-77"), slot("café")), (2337, 2337, 1082));
}

#[test]
fn the_service_cannot_tell_other_scripts_apart() {
    assert_eq!([slot("東京"), slot("大阪"), slot("😀")], [slot("??"); 3]);
}

#[test]
fn any_input_gives_a_partition() {
    for placement in [Service, BufferedProducer, KafkaJava, Librdkafka, LibrdkafkaFnv1a] {
        for key in [&[][..], &[0xFF; 300], &[b'k'; 300]] {
            for count in [0, 1, 40_000, usize::MAX] {
                assert!(placement.partition(key, count) < count.max(1));
            }
        }
    }
}

/// Of 10,000 keys, the percentage that moves when 4 partitions grow to `count`.
fn percent_moved(placement: Placement, count: usize) -> usize {
    placement.moves((0..10_000).map(|n| format!("key-{n}")), 4, count).len() / 100
}

#[test]
fn growth_moves_most_keys_of_the_service() {
    assert!((48..=51).contains(&percent_moved(Service, 5)));
    assert!((86..=88).contains(&percent_moved(Service, 8)));
}

#[test]
fn doubling_moves_half_of_kafkas_keys() {
    assert!((48..=51).contains(&percent_moved(KafkaJava, 8)));
}

#[test]
fn a_move_names_both_partitions_of_its_key() {
    let moved = Service.moves(["invoice-77"], 2, 32_767)[0];
    assert_eq!((*moved.key(), moved.from(), moved.to()), ("invoice-77", 0, 2337));
    assert_eq!(Service.moves(["invoice-77"], 32_767, 32)[0].from(), 2337);
}
