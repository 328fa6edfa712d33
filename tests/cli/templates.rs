//! Templates in `check` and `serve`, and the commands `export` and `advise`.

use tempfile::NamedTempFile;

use super::*;

const TEMPLATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/template.json");

fn file(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    file
}

fn path(file: &NamedTempFile) -> &str {
    file.path().to_str().unwrap()
}

/// The sample, with its hubs on Premium and its queues still on Standard.
fn premium_hubs() -> NamedTempFile {
    let text = std::fs::read_to_string(TEMPLATE).unwrap();
    let (bus, hubs) = text.rsplit_once("Standard").unwrap();
    file(format!("{bus}Premium{hubs}"))
}

fn json_of(arguments: &[&str]) -> Value {
    run(&[arguments, &["--json"]].concat()).unwrap().parse().unwrap()
}

fn hub_advice(keys: impl AsRef<[u8]>, arguments: &[&str]) -> Value {
    let keys = file(keys);
    json_of(&[&["advise", TEMPLATE, "--sample-keys", path(&keys)], arguments].concat())["hubs"][0]
        .take()
}

#[test]
fn check_takes_parameters_in_both_ways() {
    let parameters = file(r#"{ "parameters": { "regions": { "value": ["a", "b", "c"] } } }"#);
    let check = ["check", TEMPLATE, "--parameters", path(&parameters)];
    let counts = json!({ "queues": 1, "topics": 1, "subscriptions": 3, "rules": 3, "hubs": 1, "consumer_groups": 1 });
    assert_eq!(json_of(&check), counts);
    assert_eq!(json_of(&[&check[..], &["--parameter", "regions=[]"]].concat())["rules"], 0);
    fails(&["check", TEMPLATE, "--parameter", "regions"], "NAME=VALUE");
    fails(&["serve", "--port", "0", "--parameter", "a=b"], "parameters need a template");
}

#[test]
fn check_holds_each_namespace_to_its_own_tier() {
    let template = premium_hubs();
    run(&["check", path(&template), "--parameter", "partitions=100"]).unwrap();
    fails(&["check", path(&template), "--parameter", "partitions=101"], "on Premium has 1 to 100");
}

#[test]
fn serve_takes_a_template() {
    let server = Server::start(&["--config", TEMPLATE, "--parameter", r#"regions=["de"]"#]);
    let status =
        run(&["status", "--connection-string", server.field("connection_string")]).unwrap();
    assert!(status.contains("events/Subscriptions/de") && status.contains("clicks"), "{status}");
}

#[test]
fn an_export_loads_back_the_same() {
    let exported = run(&["export", CONFIG]).unwrap();
    let template = file(&exported);
    assert_eq!(json_of(&["check", path(&template)]), json_of(&["check", CONFIG]));
    assert_eq!(run(&["export", path(&template)]).unwrap(), exported);
}

#[test]
fn export_names_what_azure_lacks() {
    let output = start(&["export", CONFIG, "--tier", "unrestricted"]).wait_with_output().unwrap();
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .contains("on Azure: Azure has no Unrestricted tier")
    );
}

#[test]
fn advise_names_only_partitioned_entities_that_detect_duplicates() {
    let entity = |name, partitioned, detects, sessions| {
        let properties = json!({ "EnablePartitioning": partitioned, "RequiresDuplicateDetection": detects, "RequiresSession": sessions });
        json!({ "Name": name, "Properties": properties })
    };
    let queues = [
        entity("both", true, true, false),
        entity("whole", false, true, false),
        entity("lax", true, false, false),
        entity("sessions", true, true, true),
    ];
    let topics = [entity("topic", true, true, false), entity("quiet", true, false, false)];
    let config = file(json!({ "UserConfig": { "Namespaces": [{ "Name": "shop", "Queues": queues, "Topics": topics }] } }).to_string());
    let advice = json_of(&["advise", path(&config)]);
    let traps = advice["duplicate_detection"].as_array().unwrap();
    assert!(traps.iter().map(|trap| &trap["name"]).eq(["both", "sessions", "topic"]));
    assert!(
        traps[0]["senders_must"][1]
            .as_str()
            .unwrap()
            .contains("the partition key of the first try")
    );
    assert!(
        traps[1]["senders_must"][1].as_str().unwrap().contains("the session id of the first try")
    );
    assert_eq!(advice["notes"].as_array().unwrap().len(), 1);
}

#[test]
fn advise_counts_what_growth_moves_for_each_client() {
    let keys: Vec<String> = (0..500).map(|n| format!("user-{n}")).collect();
    let hub = hub_advice(keys.join("\n"), &["--grow-to", "6"]);
    for (name, placement) in PLACEMENTS {
        let moves = |key: &&String| placement.partition(key, 4) != placement.partition(key, 6);
        assert_eq!(hub["growth"]["moved_keys"][name], keys.iter().filter(moves).count());
    }
    assert_eq!((&hub["warnings"], &hub["hottest_keys"]), (&json!([]), &json!([])));
}

#[test]
fn advise_tells_whether_the_hubs_own_tier_can_grow() {
    let refusal = |template: &str, count| {
        json_of(&["advise", template, "--grow-to", count])["hubs"][0]["growth"]["refusal"].take()
    };
    let premium = premium_hubs();
    assert!(refusal(TEMPLATE, "8").as_str().unwrap().contains("Standard tier"));
    assert!(refusal(path(&premium), "8").is_null());
    assert!(refusal(path(&premium), "101").as_str().unwrap().contains("1 to 100"));
}

#[test]
fn advise_warns_that_chinese_keys_share_a_partition() {
    let keys: String = ('一'..).take(1000).map(|c| format!("用户{c}\n")).collect();
    let hub = hub_advice(keys, &["--parameter", "partitions=32"]);
    assert!(hub["events_by_partition"].as_array().unwrap().contains(&json!(1000)));
    let warnings = hub["warnings"].to_string();
    assert!(
        warnings.contains("100% of the events")
            && warnings.contains("1000 of these keys look like 1."),
        "{warnings}"
    );
}

#[test]
fn advise_prints_a_chart_with_the_hottest_keys() {
    let keys = file("hot\u{1b}[0m\n".repeat(99) + "cold\n");
    let text = run(&["advise", TEMPLATE, "--sample-keys", path(&keys)]).unwrap();
    let bar = format!(" {} |{}|", Placement::Service.partition("hot\u{1b}[0m", 4), "#".repeat(32));
    for part in [&bar, r#""hot\u{1b}[0m""#, "Skew", "one third party", "not Azure's"] {
        assert!(text.contains(part), "{part}: {text}");
    }
    assert!(!text.contains("cold"), "{text}");
}

#[test]
fn samples_as_people_save_them_give_the_same_advice() {
    let clean = "a\nä\na\n";
    let marked = format!("\u{FEFF}{clean}");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [marked.as_bytes(), &utf16, "a\r\nä\r\n\r\na".as_bytes(), "a\rä\ra".as_bytes()] {
        assert_eq!(hub_advice(saved, &[]), hub_advice(clean, &[]));
    }
    for (saved, cause) in [
        (&b"caf\xE9"[..], "save it as UTF-8"),
        (&utf16[2..4], "save it as UTF-8"),
        (b"\n", "no keys"),
    ] {
        fails(&["advise", TEMPLATE, "--sample-keys", path(&file(saved))], cause);
    }
}

#[test]
fn export_keeps_each_namespaces_own_tier() {
    let exported = file(run(&["export", path(&premium_hubs())]).unwrap());
    let advice = json_of(&["advise", path(&exported)]);
    assert_eq!(
        (&advice["hubs"][0]["tier"], &advice["duplicate_detection"][0]["fragments"]),
        (&json!("Premium"), &json!(16))
    );
}

#[test]
fn advise_asks_only_for_growth_that_makes_sense() {
    let template = premium_hubs();
    let growth = |arguments: &[&str]| {
        json_of(&[&["advise", path(&template), "--parameter", "partitions=64"], arguments].concat())
            ["hubs"][0]["growth"]
            .take()
    };
    assert_eq!((&growth(&[])["to"], &growth(&[])["refusal"]), (&json!(100), &Value::Null));
    assert_eq!(
        growth(&["--grow-to", "8"])["refusal"],
        "it has 64 already, and a hub never shrinks"
    );
}

#[test]
fn advise_warns_in_proportion() {
    let even: String = (0..3000).map(|n| format!("user-{n}\n")).collect();
    let warnings = |more: &str| {
        hub_advice(format!("{even}{more}"), &["--parameter", "partitions=2"])["warnings"]
            .to_string()
    };
    assert_eq!(warnings("用户一\n用户二\n"), "[]");
    assert!(warnings(&"hot\n".repeat(2000)).contains("Skew"));
}

#[test]
fn advise_tells_that_a_space_is_part_of_a_key() {
    let keys = file("a \n \nb\n");
    let output =
        start(&["advise", TEMPLATE, "--sample-keys", path(&keys)]).wait_with_output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains("part of a key, and 1 of them"));
}
