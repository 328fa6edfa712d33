use crate::site::*;

#[test]
#[ignore = "needs HEARTHBUS_CORPUS"]
fn the_hub_places_keys_where_azure_was_seen_to() {
    let table = std::fs::read_to_string(corpus().join("partition-observed.tsv")).unwrap();
    let lines = table.lines().skip_while(|line| line.starts_with('#'));
    let rows: Vec<Vec<_>> = lines.map(|line| line.split('\t').collect()).collect();
    assert_eq!(rows.len() - 1, 475);
    for row in &rows[1..] {
        let key: String = serde_json::from_str(row[0]).unwrap();
        let site = Site::new(row[1].parse().unwrap());
        assert_eq!(site.send(keyed("", &key)).to_string(), row[2], "{row:?}");
    }
}
