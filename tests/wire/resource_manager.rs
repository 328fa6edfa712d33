//! Resource Manager's routes. Its real clients are in `tests/interop`.

use std::time::SystemTime;

use serde_json::{Value as Json, json};

use crate::client::*;

const PROVIDERS: &str = "/subscriptions/s/resourceGroups/g/providers";
const BUS: &str = "Microsoft.ServiceBus/namespaces/shop";
const SITE: &str = "Microsoft.EventHub/namespaces/shop";
const DEPLOYMENT: &str = "Microsoft.Resources/deployments/d";
const TEMPLATE: &str = include_str!("../data/template.json");

fn ask_with(endpoint: &Endpoint, token: &str, method: &str, path: &str, body: &str) -> (u16, Json) {
    let line = format!("{method} {PROVIDERS}/{path}?api-version=2026-01-01");
    let headers = format!("Host: localhost\r\nAuthorization: Bearer {token}\r\n");
    let (status, text) = http(endpoint, &line, &headers, body);
    (status, text.parse().unwrap_or_default())
}

fn ask(endpoint: &Endpoint, method: &str, path: &str) -> (u16, Json) {
    ask_with(endpoint, "any", method, path, "")
}

fn put(endpoint: &Endpoint, path: &str, properties: Json) -> (u16, Json) {
    ask_with(endpoint, "any", "PUT", path, &json!({ "properties": properties }).to_string())
}

#[track_caller]
fn assert_refused((status, answer): (u16, Json), expected: (u16, &str), cause: &str) {
    assert_eq!((status, answer["error"]["code"].as_str().unwrap()), expected, "{answer}");
    assert!(answer["error"]["message"].as_str().unwrap().contains(cause), "{answer}");
}

fn names((_, list): (u16, Json)) -> Json {
    list["value"].as_array().unwrap().iter().map(|item| item["name"].clone()).collect()
}

#[test]
fn each_kind_of_entity_has_its_four_calls() {
    let shop = namespace(Tier::Standard);
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new()).unwrap();
    let lists = [
        (format!("{BUS}/queues"), "a~b"),
        (format!("{BUS}/topics"), "t"),
        (format!("{BUS}/topics/t/subscriptions"), "s"),
        (format!("{BUS}/topics/t/subscriptions/s/rules"), "r"),
        (format!("{SITE}/eventhubs"), "h"),
        (format!("{SITE}/eventhubs/h/consumergroups"), "g"),
    ];
    for (list, name) in &lists {
        let path = format!("{list}/{name}");
        let (status, created) = put(&endpoint, &path, json!({}));
        assert_eq!((status, &created["id"]), (200, &json!(format!("{PROVIDERS}/{path}"))));
        assert_eq!(
            ask(&endpoint, "GET", &path.to_uppercase()).1["properties"],
            created["properties"]
        );
        assert!(names(ask(&endpoint, "GET", list)).as_array().unwrap().contains(&json!(name)));
    }
    assert!(shop.get_queue("a/b").is_ok());
    for (list, name) in lists.iter().rev() {
        let path = format!("{list}/{name}");
        assert_eq!([(); 2].map(|()| ask(&endpoint, "DELETE", &path).0), [200, 204]);
        assert_refused(
            ask(&endpoint, "GET", &path),
            (404, "ResourceNotFound"),
            "could not be found",
        );
    }
}

#[test]
fn putting_back_what_was_read_changes_nothing() {
    let shop = namespace(Tier::Unrestricted);
    let queue = QueueOptions::new()
        .partitions(3)
        .duplicate_detection(secs(90))
        .entity_wide_duplicate_detection();
    shop.create_queue("q", queue.max_size_in_megabytes(7)).unwrap();
    let hub = HubOptions::new()
        .retention(secs(90))
        .min_compaction_lag(secs(5))
        .tombstone_retention(secs(5));
    shop.create_hub("h", hub.clone()).unwrap();
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new()).unwrap();
    for path in [format!("{BUS}/queues/q"), format!("{SITE}/eventhubs/h")] {
        let read = ask(&endpoint, "GET", &path);
        assert_eq!(ask_with(&endpoint, "any", "PUT", &path, &read.1.to_string()), read);
    }
    assert!(shop.get_queue("q").unwrap().entity_wide_duplicate_detection());
    assert_eq!(shop.get_hub("h").unwrap().to_options(), hub);
}

#[test]
fn a_put_keeps_a_queues_own_keys() {
    let (_shop, endpoint) = serve(EndpointOptions::new());
    let rule = "<AuthorizationRules><AuthorizationRule><KeyName>sender</KeyName>\
                <Rights><AccessRights>Send</AccessRights></Rights></AuthorizationRule></AuthorizationRules>";
    assert_eq!(http_status(&endpoint, "PUT /keyed", LOCAL, &entry("Queue", rule)), 201);
    assert_eq!(
        put(&endpoint, &format!("{BUS}/queues/keyed"), json!({ "maxDeliveryCount": 2 })).0,
        200
    );
    assert!(http(&endpoint, "GET /keyed", LOCAL, "").1.contains("<KeyName>sender<"));
}

#[test]
fn a_hub_grows_by_its_tiers_rules() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    shop.create_hub("h", HubOptions::new().retention(secs(7200))).unwrap();
    let grow = |count: usize| {
        put(&endpoint, &format!("{SITE}/eventhubs/h"), json!({ "partitionCount": count }))
    };
    assert_eq!(grow(6).1["properties"]["partitionIds"][5], "5");
    assert_eq!(shop.get_hub("h").unwrap().retention(), secs(7200));
    assert_refused(grow(5), (400, "BadRequest"), "can only rise");
    assert_refused(grow(101), (400, "BadRequest"), "1 to 100 partitions");
}

#[test]
fn puts_that_race_to_create_an_entity_all_succeed() {
    let (_shop, endpoint) = serve(EndpointOptions::new());
    let race = |path: String| {
        let start = std::sync::Barrier::new(8);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    start.wait();
                    let (status, answer) = put(&endpoint, &path, json!({}));
                    assert_eq!(status, 200, "{answer}");
                });
            }
        });
    };
    for round in 0..30 {
        race(format!("{BUS}/queues/q{round}"));
        race(format!("{BUS}/topics/t{round}"));
        race(format!("{BUS}/topics/t{round}/subscriptions/s"));
        race(format!("{BUS}/topics/t{round}/subscriptions/s/rules/r"));
        race(format!("{SITE}/eventhubs/h{round}"));
        race(format!("{SITE}/eventhubs/h{round}/consumergroups/g"));
    }
}

#[test]
fn of_two_retentions_the_changed_one_counts() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    for (days, hours, expected_hours) in [(7, 5, 5), (3, 5, 72), (3, 10, 10)] {
        let properties = json!({ "messageRetentionInDays": days, "retentionDescription": { "retentionTimeInHours": hours } });
        put(&endpoint, &format!("{SITE}/eventhubs/h"), properties);
        assert_eq!(shop.get_hub("h").unwrap().retention(), secs(expected_hours * 3600));
    }
}

#[test]
fn a_first_rule_takes_the_default_rules_place() {
    let (_shop, endpoint) = serve(EndpointOptions::new());
    let rules = format!("{BUS}/topics/t/subscriptions/s/rules");
    for path in
        [format!("{BUS}/topics/t"), format!("{BUS}/topics/t/subscriptions/s"), format!("{rules}/r")]
    {
        put(&endpoint, &path, json!({}));
    }
    assert_eq!(names(ask(&endpoint, "GET", &rules)), json!(["r"]));
}

#[test]
fn a_list_can_be_cut() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    for name in ["a", "b"] {
        shop.create_queue(name, QueueOptions::new()).unwrap();
    }
    let line = format!("GET {PROVIDERS}/{BUS}/queues?api-version=2026-01-01&%24skip=1&$top=1");
    assert_eq!(names((200, http(&endpoint, &line, LOCAL, "").1.parse().unwrap())), json!(["b"]));
}

#[test]
fn a_refusal_names_its_cause() {
    let (_shop, endpoint) = serve(EndpointOptions::new());
    let queue = format!("{BUS}/queues/q");
    let bad_request = (400, "BadRequest");
    assert_refused(
        put(&endpoint, &queue, json!({ "lockDuraton": "PT1M" })),
        bad_request,
        "did you mean lockDuration",
    );
    assert_refused(
        put(&endpoint, &queue, json!({ "forwardTo": "nowhere" })),
        bad_request,
        "does not exist",
    );
    assert_refused(
        ask_with(&endpoint, "any", "PUT", &queue, r#"{"status":"Disabled"}"#),
        bad_request,
        "'status'",
    );
    assert_refused(ask_with(&endpoint, "any", "PUT", &queue, "{"), bad_request, "not JSON");
    assert_refused(
        put(&endpoint, &format!("{BUS}/topics/q"), json!({})),
        (409, "Conflict"),
        "already exists",
    );
    assert_refused(put(&endpoint, BUS, json!({})), (405, "MethodNotAllowed"), "can only be read");
    assert_refused(
        ask(&endpoint, "GET", &format!("{BUS}2/queues/q")),
        (404, "ResourceNotFound"),
        "serves 'shop'",
    );
    assert_refused(
        ask(&endpoint, "GET", "Microsoft.Web/sites/a"),
        (404, "InvalidResourceType"),
        "Microsoft.Web/sites",
    );
    let bearer = "Host: localhost\r\nAuthorization: Bearer any\r\n";
    let (status, text) = http(&endpoint, &format!("GET {PROVIDERS}/{queue}"), bearer, "");
    assert_refused(
        (status, text.parse().unwrap()),
        (400, "MissingApiVersionParameter"),
        "api-version",
    );
}

#[test]
fn the_admin_api_still_reaches_entities_with_such_names() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let bearer = "Host: localhost\r\nAuthorization: Bearer any\r\n";
    for name in [
        "subscriptions",
        &format!("{}/{BUS}/queues/q", &PROVIDERS[1..]),
        "a/v2.0/.well-known/openid-configuration",
    ] {
        shop.create_queue(name, QueueOptions::new()).unwrap();
        for (query, headers) in [("?api-version=2021-05", bearer), ("", LOCAL)] {
            assert!(
                http(&endpoint, &format!("GET /{name}{query}"), headers, "")
                    .1
                    .contains("<QueueDescription"),
                "{name}"
            );
        }
    }
}

const LOGIN: [(&str, &str); 3] = [
    ("GET /t/v2.0/.well-known/openid-configuration", ""),
    ("POST /t/oauth2/v2.0/token", ""),
    ("GET /subscriptions?api-version=2022-12-01", "Authorization: Bearer any\r\n"),
];

#[test]
fn only_an_endpoint_without_keys_has_a_login() {
    let (_shop, open) = serve(EndpointOptions::new());
    let (_shop, locked) = serve(EndpointOptions::new().key(AccessKey::new("root", "secret")));
    for (line, header) in LOGIN {
        let status =
            |endpoint, host| http_status(endpoint, line, &format!("Host: {host}\r\n{header}"), "");
        assert_eq!(
            [
                status(&open, "localhost"),
                status(&open, "site.example"),
                status(&locked, "localhost")
            ],
            [200, 403, 404]
        );
    }
}

#[test]
fn with_keys_a_request_must_manage_the_namespace() {
    let root = AccessKey::new("root", "secret");
    let sender = AccessKey::new("sender", "secret").with_rights([Right::Send]);
    let (_shop, endpoint) = serve(EndpointOptions::new().key(root.clone()).key(sender.clone()));
    let sign = |key: &AccessKey, path| {
        key.shared_access_signature(&format!("sb://host/{path}"), SystemTime::now() + secs(600))
    };
    let get = |token: &str| ask_with(&endpoint, token, "GET", &format!("{BUS}/queues/q"), "").0;
    let tokens =
        [sign(&root, ""), sign(&sender, ""), sign(&root, "subscriptions"), "any".to_owned()];
    assert_eq!(tokens.each_ref().map(|token| get(token)), [200, 401, 401, 401]);
    let keys = format!("{BUS}/authorizationRules/root/listKeys");
    assert_refused(
        ask_with(&endpoint, &tokens[0], "POST", &keys, ""),
        (403, "Forbidden"),
        "does not show them",
    );
}

/// The body as `az` writes it, with the template's text pasted in after a key that has no quotes.
fn deployment(template: &str, mode: &str, name: &str, partitions: usize) -> String {
    let parameters = json!({ "name": { "value": name }, "partitions": { "value": partitions } });
    format!(
        r#"{{"properties": {{"mode": "{mode}", "parameters": {parameters}, template:{template}}}}}"#
    )
}

fn deploy(endpoint: &Endpoint, template: &str, partitions: usize) -> (u16, Json) {
    ask_with(
        endpoint,
        "any",
        "PUT",
        DEPLOYMENT,
        &deployment(template, "Incremental", "shop", partitions),
    )
}

fn unrestricted() -> (Namespace, Endpoint) {
    let shop = namespace(Tier::Unrestricted);
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new()).unwrap();
    (shop, endpoint)
}

#[test]
fn a_second_deployment_grows_the_hub() {
    let (shop, endpoint) = unrestricted();
    shop.create_queue("unlisted", QueueOptions::new()).unwrap();
    deploy(&endpoint, TEMPLATE, 2);
    let outputs = r#""outputs": { "group": { "type": "string", "value": "[resourceGroup().name]" },
                     "secret": { "type": "securestring", "value": "a" }, "key": { "value": "[listKeys('a', 'b')]" } }, "variables""#;
    let (_, answer) = deploy(&endpoint, &TEMPLATE.replace("\"variables\"", outputs), 5);
    assert_eq!(
        answer["properties"]["outputs"],
        json!({ "group": { "type": "string", "value": "g" }, "secret": { "type": "securestring" } })
    );
    assert_eq!(answer["properties"]["outputResources"].as_array().unwrap().len(), 10);
    assert!(answer["properties"]["diagnostics"].to_string().contains("stays on Unrestricted"));
    assert_eq!(shop.get_hub("clicks").unwrap().partition_count(), 5);
    assert_eq!(shop.list_queues().unwrap().len(), 2);
}

#[test]
fn a_deployment_that_fails_changes_nothing() {
    let (shop, endpoint) = unrestricted();
    shop.create_hub("clicks", HubOptions::new().partitions(8)).unwrap();
    assert_refused(
        deploy(&endpoint, TEMPLATE, 2),
        (400, "InvalidTemplateDeployment"),
        "can only rise",
    );
    let invalid = (400, "InvalidTemplate");
    for target in ["nowhere", "clicks"] {
        let forwarding =
            TEMPLATE.replace("\"maxDeliveryCount\": 3", &format!("\"forwardTo\": \"{target}\""));
        assert_refused(deploy(&endpoint, &forwarding, 8), invalid, "is not in the template");
    }
    assert_refused(
        deploy(&endpoint, &TEMPLATE.replace("/clicks/", "/taps/"), 8),
        invalid,
        "'taps' is not in the template",
    );
    for (mode, name, cause) in [
        ("Complete", "shop", "only in the mode Incremental"),
        ("Incremental", "other", "serves the namespace 'shop'"),
    ] {
        assert_refused(
            ask_with(&endpoint, "any", "PUT", DEPLOYMENT, &deployment(TEMPLATE, mode, name, 8)),
            invalid,
            cause,
        );
    }
    assert!(shop.list_queues().unwrap().is_empty());
}

#[test]
fn a_validation_changes_nothing() {
    let (shop, endpoint) = unrestricted();
    let validate = |partitions| {
        ask_with(
            &endpoint,
            "any",
            "POST",
            &format!("{DEPLOYMENT}/validate"),
            &deployment(TEMPLATE, "Incremental", "shop", partitions),
        )
    };
    assert_eq!([validate(2).0, validate(5000).0], [200, 400]);
    assert!(shop.list_queues().unwrap().is_empty());
}

#[test]
fn the_routes_answer_to_the_name_of_a_templates_hubs() {
    let hub = format!("{SITE}-hubs/eventhubs/clicks");
    let (_shop, deployed) = unrestricted();
    deploy(&deployed, TEMPLATE, 2);
    let (shop, applied) = unrestricted();
    shop.apply(&Topology::parse(TEMPLATE.replace("my-shop", "shop")).unwrap()).unwrap();
    assert_eq!([deployed, applied].map(|endpoint| ask(&endpoint, "GET", &hub).0), [200, 200]);
}
