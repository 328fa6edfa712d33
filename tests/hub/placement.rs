use hearthbus::routing::Placement::{self, *};

use crate::site::*;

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
        let column = rows[0].iter().position(|own| *own == name).unwrap();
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
    let table = std::fs::read_to_string(corpus().join("partition-vectors.tsv")).unwrap();
    assert_eq!(check_vectors(&table), 1800);
}

#[test]
#[ignore = "needs HEARTHBUS_CORPUS"]
fn the_hub_places_keys_where_azure_was_seen_to() {
    let table = std::fs::read_to_string(corpus().join("partition-observed.tsv")).unwrap();
    let rows = rows(&table);
    assert_eq!(rows.len() - 1, 475);
    for row in &rows[1..] {
        let key: String = serde_json::from_str(row[0]).unwrap();
        let site = Site::new(row[1].parse().unwrap());
        assert_eq!(site.send(keyed("", &key)).to_string(), row[2], "{row:?}");
    }
}

#[test]
fn the_service_ignores_case_and_cannot_tell_other_scripts_apart() {
    let slot = |key: &str| Service.partition(key, 32_767);
    assert_eq!((slot("invoice-77"), slot("INVOICE-77"), slot("café")), (2337, 2337, 1082));
    assert_eq!([slot("東京"), slot("大阪"), slot("😀")], [slot("??"); 3]);
}

#[test]
fn any_count_and_any_bytes_give_a_partition() {
    for placement in [Service, BufferedProducer, KafkaJava, Librdkafka, LibrdkafkaFnv1a] {
        for key in [&[][..], &[0xFF; 300], &[b'k'; 300]] {
            for count in [0, 1, 40_000, usize::MAX] {
                assert!(placement.partition(key, count) < count.max(1));
            }
        }
    }
}

#[test]
fn growth_moves_most_keys_of_the_service_and_half_of_kafkas() {
    let keys = || (0..10_000).map(|n| format!("key-{n}"));
    let percent = |placement: Placement, to| placement.moves(keys(), 4, to).len() / 100;
    assert!((48..=51).contains(&percent(Service, 5)));
    assert!((86..=88).contains(&percent(Service, 8)));
    assert!((48..=51).contains(&percent(KafkaJava, 8)));
    let key = key_moving(1, 3);
    let moved = Service.moves([&key], 4, 8)[0];
    assert_eq!((*moved.key(), moved.from(), moved.to()), (&key, 1, 3));
}
