//! Loading and applying Resource Manager's templates.

use std::time::Duration;

use crate::sample::*;

const TEMPLATE: &str = include_str!("../data/template.json");

fn load(template: Value) -> Topology {
    parse(format!("{template:#}"))
}

fn of(resources: impl IntoIterator<Item = Value>) -> Value {
    json!({ "resources": Value::from_iter(resources) })
}

fn standard_shop() -> Value {
    namespace_of("ServiceBus", "shop", json!({ "name": "Standard" }))
}

fn queue_names(template: Value) -> Vec<String> {
    let queues = applied(&load(template)).unwrap().list_queues().unwrap();
    queues.iter().map(|queue| queue.name().to_owned()).collect()
}

fn rule_names(shop: &Namespace, subscription: &str) -> Vec<String> {
    let rules = shop.list_rules("events", subscription).unwrap();
    rules.iter().map(|rule| rule.name().to_owned()).collect()
}

fn warnings(template: Value) -> String {
    load(template).strict().unwrap_err().to_string()
}

fn with(mut resource: Value, key: &str, value: Value) -> Value {
    resource[key] = value;
    resource
}

fn namespace_of(service: &str, name: &str, sku: Value) -> Value {
    with(resource(service, name, json!({})), "sku", sku)
}

#[test]
fn the_sample_gives_its_entities() {
    let shop = applied(&parse(TEMPLATE).strict().unwrap()).unwrap();
    assert_eq!((shop.name(), shop.tier()), ("my-shop", Tier::Standard));
    let orders =
        QueueOptions::new().partitioned().duplicate_detection(secs(1200)).max_delivery_count(3);
    assert_eq!(shop.get_queue("orders").unwrap().to_options(), orders);
    let filter = SqlFilter::parse("region = 'us'").unwrap();
    assert_eq!(shop.list_rules("events", "us").unwrap(), [Rule::new("region", filter)]);
    assert_eq!(shop.get_hub("clicks").unwrap().retention(), secs(2 * 86_400));
    assert_eq!(shop.list_consumer_groups("clicks").unwrap(), ["$Default", "reports"]);
}

#[test]
fn templates_as_people_write_them_give_the_same_result() {
    let expected = contents(&applied(&parse(TEMPLATE)).unwrap());
    for text in [
        format!("\u{FEFF}// Ours\r\n{}", TEMPLATE.replace('\n', "\r\n")),
        TEMPLATE
            .replace(": true", ": \"True\"")
            .replace(": 3", ": \"3\"")
            .replace(": 4,", ": \"4\","),
        TEMPLATE.replace("\"properties\"", "\"Properties\"").replace("/namespaces", "/Namespaces"),
        TEMPLATE.replace("concat(parameters('name'), ", "concat(\n  parameters('name'),\n  "),
        TEMPLATE.replace(
            "\"maxDeliveryCount\": 3",
            "\"maxDeliveryCount\": 3, \"messageCount\": 9, \"forwardTo\": null,",
        ),
    ] {
        assert_eq!(
            contents(&applied(&parse(&text).strict().unwrap()).unwrap()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_value_on_its_own_wins_over_the_files() {
    let file =
        r#"{ "parameters": { "partitions": { "value": 8 }, "regions": { "value": ["de"] } } }"#;
    let parameters = TemplateParameters::parse(file).unwrap().with("PARTITIONS", "16");
    let shop = applied(&Topology::parse_with(TEMPLATE, &parameters).unwrap()).unwrap();
    assert_eq!(shop.get_hub("clicks").unwrap().partition_count(), 16);
    assert_eq!(shop.list_subscriptions("events").unwrap()[0].name(), "de");
}

#[test]
fn a_parameter_is_held_to_its_declaration() {
    let cases = [
        ("partitions", "many", "must have the type int"),
        ("partitions", "0", "minValue of 1"),
        ("regions", "eu", "must have the type array"),
        ("partition", "2", "no parameter 'partition', but only: name, regions, partitions"),
    ];
    for (name, value, cause) in cases {
        let error = Topology::parse_with(TEMPLATE, &TemplateParameters::new().with(name, value));
        assert_has(&error.unwrap_err().to_string(), &[cause]);
    }
    let named = |declaration| {
        with(of([queue("[parameters('p')]", json!({}))]), "parameters", json!({ "p": declaration }))
    };
    assert_has(&refusal(named(json!({ "type": "string" }))), &["$.parameters.p", "has no value"]);
    let choice = json!({ "type": "string", "defaultValue": "a/c", "allowedValues": ["a/b"] });
    assert_has(&refusal(named(choice)), &[r#"must be one of ["a/b"]"#]);
    assert_has(&refusal(named(json!({ "$ref": "#/parameters/p" }))), &["leads to no definition"]);
}

#[test]
fn a_secret_in_key_vault_matters_only_if_an_entity_needs_it() {
    let in_vault = |name: &str| {
        let file = json!({ name: { "reference": { "secretName": "s" } } });
        let template =
            TEMPLATE.replacen("\"name\":", r#""password": { "type": "securestring" }, "name":"#, 1);
        Topology::parse_with(template, &TemplateParameters::parse(file.to_string()).unwrap())
    };
    assert!(in_vault("password").is_ok());
    assert_has(&in_vault("partitions").unwrap_err().to_string(), &["'partitions' is in Key Vault"]);
}

#[test]
fn config_json_takes_no_parameters() {
    let error = Topology::parse_with(CLEAN, &TemplateParameters::new().with("a", "b")).unwrap_err();
    assert_has(&error.to_string(), &["takes no parameters"]);
}

#[test]
fn other_resources_are_skipped_with_what_only_they_need() {
    let broken = "[parameters('undeclared')]";
    let site = json!({ "type": "Microsoft.Web/sites", "name": broken, "condition": broken, "copy": { "count": broken } });
    let module = json!({
        "type": "Microsoft.Resources/deployments", "name": broken, "condition": broken,
        "properties": { "template": of([site.clone()]) },
    });
    let key = resource("ServiceBus/AuthorizationRules", broken, json!({}));
    let ours = with(queue("shop/q", json!({})), "tags", json!({ "a": broken }));
    let template = with(
        of([site, module, key, ours, standard_shop()]),
        "outputs",
        json!({ "a": { "value": broken } }),
    );
    assert_eq!(queue_names(template.clone()), ["q"]);
    assert!(load(template).warnings().is_empty());
}

#[test]
fn what_is_not_deployed_is_left_out() {
    let unwanted = with(queue("[div(1, 0)]", json!({})), "condition", json!("[false()]"));
    let existing = with(queue("shop/old", json!({})), "existing", json!(true));
    let parent = with(resource("ServiceBus", "shop", json!({})), "condition", json!(false));
    let parent = with(parent, "resources", json!([{ "type": "queues", "name": "eu~child" }]));
    assert_eq!(queue_names(of([unwanted, existing, parent])), ["eu/child"]);
}

fn module(name: &str, parameters: Value, template: Value) -> Value {
    let options = json!({ "scope": "inner" });
    let properties = json!({ "expressionEvaluationOptions": options, "parameters": parameters, "template": template });
    json!({ "type": "Microsoft.Resources/deployments", "name": name, "properties": properties })
}

#[test]
fn a_module_has_its_own_parameters() {
    let inner = json!({
        "parameters": { "p": { "type": "string" }, "unused": { "type": "string" } },
        "resources": [queue("[concat('shop/', parameters('p'), resourceGroup().name)]", json!({}))],
    });
    let parameters = json!({ "p": { "value": "[concat(parameters('p'), copyIndex())]" }, "unused": { "value": "[newGuid()]" } });
    let looped = with(module("m", parameters, inner), "copy", json!({ "name": "c", "count": 2 }));
    let outer = json!({ "p": { "type": "string", "defaultValue": "q" } });
    let template = with(of([with(looped, "resourceGroup", json!("g"))]), "parameters", outer);
    assert_eq!(queue_names(template), ["q0g", "q1g"]);
}

#[test]
fn a_module_without_a_scope_shares_its_parents() {
    let inner =
        with(of([queue("[variables('v')]", json!({}))]), "variables", json!({ "v": "shop/inner" }));
    let nested = json!({ "type": "Microsoft.Resources/deployments", "name": "m", "properties": { "template": inner } });
    assert_eq!(
        queue_names(with(of([nested]), "variables", json!({ "v": "shop/outer" }))),
        ["outer"]
    );
}

#[test]
fn a_modules_outputs_can_be_used() {
    let outputs =
        json!({ "name": { "type": "string", "value": "[concat('shop/', deployment().name)]" } });
    let naming = module("[concat('m', copyIndex())]", json!({}), with(of([]), "outputs", outputs));
    let naming = with(naming, "copy", json!({ "name": "c", "count": 2 }));
    let by_id = "[reference(resourceId('Microsoft.Resources/deployments', 'm0'), '2022-09-01').outputs.name.value]";
    let resources = json!({
        "naming": naming,
        "a": queue(by_id, json!({})),
        "b": queue("[reference('naming[1]').outputs.name.value]", json!({})),
    });
    assert_eq!(
        queue_names(json!({ "languageVersion": "2.0", "resources": resources })),
        ["m0", "m1"]
    );
}

#[test]
fn a_templates_own_function_can_be_called() {
    let body = json!({ "parameters": [{ "name": "n" }], "output": { "value": "[concat('shop/', parameters('n'))]" } });
    let functions = json!([{ "namespace": "our", "members": { "path": body } }]);
    assert_eq!(
        queue_names(with(of([queue("[our.path('q')]", json!({}))]), "functions", functions)),
        ["q"]
    );
}

#[test]
fn loops_are_limited() {
    let looped =
        |resource, count: usize| with(resource, "copy", json!({ "name": "c", "count": count }));
    assert_has(
        &refusal(of([looped(queue("shop/q", json!({})), 801)])),
        &["copy.count", "at most 800"],
    );
    let many = module("m", json!({}), of([looped(queue("shop/q", json!({})), 800)]));
    assert_has(&refusal(of([looped(many, 800)])), &["may deploy 100000 resources"]);
}

#[test]
fn a_mistake_is_placed_in_the_template() {
    let cases = [
        (
            queue("shop/q", json!({ "lockDuration": "PT9M" })),
            "line 6, $.resources[0].properties.lockDuration",
        ),
        (queue("q", json!({})), "needs 2 parts"),
        (
            namespace_of("EventHub", "site", json!({ "name": "Basic", "capacity": 41 })),
            "$.resources[0].sku: capacity",
        ),
        (queue("bad name/q", json!({})), "the namespace name"),
        (json!({ "type": "Microsoft.Web/sites" }), "deploys nothing"),
    ];
    for (resource, text) in cases {
        assert_has(&refusal(of([resource])), &[text]);
    }
}

#[test]
fn an_entity_may_be_declared_twice_only_alike() {
    let [first, second] = [3, 4].map(|count| queue("shop/q", json!({ "maxDeliveryCount": count })));
    assert_eq!(queue_names(of([first.clone(), first.clone()])), ["q"]);
    assert_has(&refusal(of([first, second])), &["$.resources[1]", "with other settings"]);
}

#[test]
fn what_will_not_work_as_written_is_a_warning() {
    let hub = |properties| resource("EventHub/eventhubs", "site/h", properties);
    let rule = json!({ "correlationFilter": { "properties": { "n": 1 } } });
    let linked =
        json!({ "type": "Microsoft.Resources/deployments", "properties": { "templateLink": {} } });
    let cases = [
        (queue("shop/a", json!({ "lockDuraton": "PT1M" })), "did you mean lockDuration?"),
        (queue("shop/a", json!({ "forwardTo": "nowhere" })), "no queue or topic 'nowhere'"),
        (
            hub(json!({ "captureDescription": { "enabled": true } })),
            "'captureDescription' is ignored",
        ),
        (hub(json!({ "userMetadata": "a" })), "'userMetadata' is ignored"),
        (resource("ServiceBus/topics/subscriptions", "shop/t/s", json!({})), "does not deploy 't'"),
        (
            resource("ServiceBus/topics/subscriptions/rules", "shop/t/s/r", rule),
            "takes this value as text",
        ),
        (linked, "no linked template"),
        (queue("other/a", json!({})), "does not deploy shop or other, so Standard is assumed"),
        (queue("other/a", json!({})), "'other' is a second namespace"),
        (
            resource("ServiceBus/queue", "shop/a", json!({})),
            "did you mean Microsoft.ServiceBus/namespaces/queues?",
        ),
        (with(queue("shop/a", json!({})), "propertes", json!({})), "did you mean properties?"),
    ];
    for (resource, text) in cases {
        assert_has(&warnings(of([queue("shop/q", json!({})), resource])), &[text]);
    }
}

#[test]
fn a_hub_has_every_setting() {
    let properties = json!({
        "messageRetentionInDays": i64::MAX,
        "captureDescription": { "enabled": false, "destination": "[reference('storage')]" },
        "messageTimestampDescription": { "timestampType": "Create" },
        "retentionDescription": {
            "cleanupPolicy": "Compact", "retentionTimeInHours": -1,
            "tombstoneRetentionTimeInHours": 2, "minCompactionLagTimeInMinutes": 3,
        },
    });
    let topology = load(of([
        resource("EventHub", "site", json!({})),
        resource("EventHub/eventhubs", "site/h", properties),
    ]))
    .strict()
    .unwrap();
    let expected =
        HubOptions::new().cleanup_policy(CleanupPolicy::Compact).producer_timestamps(true);
    let expected =
        expected.tombstone_retention(Duration::from_secs(7200)).min_compaction_lag(secs(180));
    assert_eq!(applied(&topology).unwrap().get_hub("h").unwrap().to_options(), expected);
}

#[test]
fn a_premium_namespace_partitions_every_queue() {
    let bus = namespace_of("ServiceBus", "shop", json!({ "name": "Premium", "capacity": 2 }));
    let bus = with(bus, "properties", json!({ "premiumMessagingPartitions": 2 }));
    let shop = applied(&load(of([bus, queue("shop/q", json!({}))]))).unwrap();
    assert_eq!(shop.get_queue("q").unwrap().partition_count(), 2);
}

#[test]
fn two_tiers_are_served_on_one_that_holds_both() {
    use Tier::*;
    for (bus, hubs, both) in [
        (Standard, Premium, Unrestricted),
        (Premium, Standard, Premium),
        (Basic, Standard, Standard),
    ] {
        let sku = |tier: Tier| json!({ "name": format!("{tier:?}") });
        let template = of([
            namespace_of("EventHub", "site", sku(hubs)),
            namespace_of("ServiceBus", "shop", sku(bus)),
        ]);
        assert_has(&warnings(template.clone()), &[&format!("both are on {both:?}")]);
        assert_eq!(applied(&load(template.clone())).unwrap().tier(), both);
        let apart = load(template).split();
        assert!(apart.iter().map(|part| applied(part).unwrap().tier()).eq([bus, hubs]));
    }
}

#[test]
fn a_name_picks_among_its_own_services_namespaces() {
    let hubs = ["c/h", "d/h"].map(|name| resource("EventHub/eventhubs", name, json!({})));
    let template =
        of([queue("a/one", json!({})), queue("b/two", json!({}))].into_iter().chain(hubs));
    let shop = applied(&load(template).only("b").unwrap()).unwrap();
    assert!(shop.get_queue("two").is_ok() && shop.list_hubs().unwrap().is_empty());
}

#[test]
fn a_template_resets_what_it_could_have_said() {
    let shop = namespace(Tier::Standard);
    let fixed = QueueOptions::new()
        .partitioned()
        .duplicate_detection(secs(1200))
        .entity_wide_duplicate_detection();
    shop.create_queue("orders", fixed.clone().user_metadata("old")).unwrap();
    shop.apply(&parse(TEMPLATE)).unwrap();
    assert_eq!(shop.get_queue("orders").unwrap().to_options(), fixed.max_delivery_count(3));
    assert!(shop.apply(&parse(TEMPLATE)).unwrap().updated().is_empty());
}

#[test]
fn a_parent_that_is_only_named_stays_as_it_is() {
    let shop = namespace(Tier::Standard);
    shop.create_topic("t", TopicOptions::new().user_metadata("kept")).unwrap();
    shop.apply(&load(of([resource("ServiceBus/topics/subscriptions", "shop/t/s", json!({}))])))
        .unwrap();
    assert_eq!(shop.get_topic("t").unwrap().user_metadata(), Some("kept"));
}

#[test]
fn a_first_rule_takes_the_default_rules_place() {
    let shop = namespace(Tier::Standard);
    shop.create_topic("events", TopicOptions::new()).unwrap();
    for name in ["eu", "us"] {
        shop.create_subscription("events", name, SubscriptionOptions::new()).unwrap();
    }
    shop.create_rule("events", "us", Rule::new("other", Filter::False)).unwrap();
    shop.apply(&parse(TEMPLATE)).unwrap();
    assert_eq!(rule_names(&shop, "eu"), ["region"]);
    assert_eq!(rule_names(&shop, "us"), ["$Default", "other", "region"]);
}

#[test]
fn a_file_in_another_language_gets_advice() {
    for (name, advice) in [
        ("a.bicep", "az bicep build "),
        ("a.bicepparam", "build-params"),
        ("a.TF", "az group export"),
        ("a.tf.json", "az group export"),
    ] {
        assert_has(&Topology::load(name).unwrap_err().to_string(), &[name, advice]);
    }
    let texts = [
        ("param a string\nresource q 'Microsoft.A/b@1' = {}", "this is Bicep"),
        ("resource \"azurerm_eventhub\" \"a\" {}", "this is Terraform"),
        (r#"{ "terraform_version": "1", "resources": [] }"#, "this is Terraform"),
        (r#"{ "parameters": {} }"#, "give their template too"),
    ];
    for (text, advice) in texts {
        assert_has(&Topology::parse(text).unwrap_err().to_string(), &[advice]);
    }
}

#[test]
fn only_a_rule_with_no_filter_at_all_takes_every_message() {
    let template = |properties| {
        of([resource("ServiceBus/topics/subscriptions/rules", "shop/t/s/r", properties)])
    };
    let filter_of = |properties| {
        applied(&load(template(properties)))
            .unwrap()
            .get_rule("t", "s", "r")
            .unwrap()
            .filter()
            .clone()
    };
    assert_eq!(filter_of(json!({ "sqlFilter": null, "action": {} })), Filter::True);
    assert_eq!(
        filter_of(json!({ "filter": { "sqlExpression": "a=1" } })),
        SqlFilter::parse("a=1").unwrap().into()
    );
    for properties in [
        json!({ "sqlFilter": { "sqlExpression": "" } }),
        json!({ "correlationFilter": {} }),
        json!({ "sqlFiltre": {} }),
    ] {
        assert_has(&refusal(template(properties)), &["needs a FilterType"]);
    }
}

#[test]
fn an_entity_loads_as_azure_shows_it() {
    let shown = json!({ "enablePartitioning": true, "maxSizeInMegabytes": 81_920, "forwardTo": "sb://host/a~b" });
    let shop = applied(&load(of([queue("shop/q", shown), queue("shop/a~b", json!({}))]))).unwrap();
    let loaded = shop.get_queue("q").unwrap();
    assert_eq!((loaded.max_size_in_megabytes(), loaded.forward_to()), (81_920, Some("a/b")));
}

#[test]
fn a_module_can_ask_for_its_namespaces_tier() {
    let by_id = "resourceId('Microsoft.ServiceBus/namespaces', 'shop')";
    let named_by = |resource: &str| {
        queue(
            &format!("[concat('shop/', reference({resource}, '2021-11-01', 'full').sku.name)]"),
            json!({}),
        )
    };
    let existing = with(resource("ServiceBus", "shop", json!({})), "existing", json!(true));
    for inner in
        [of([named_by(by_id)]), json!({ "resources": { "bus": existing, "q": named_by("'bus'") } })]
    {
        assert_eq!(
            queue_names(of([standard_shop(), module("m", json!({}), inner.clone())])),
            ["standard"]
        );
        assert_has(&refusal(inner), &["only Azure knows the state"]);
    }
}
