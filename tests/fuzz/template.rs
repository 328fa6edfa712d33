#![no_main]

use hearthbus::Topology;

// The input is tried as a whole file, and as an expression that a queue needs.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = Topology::parse(input);
    let template = serde_json::json!({
        "parameters": { "p": { "type": "array", "defaultValue": [1, "two", { "three": null }] } },
        "variables": { "v": { "a": "[parameters('p')]", "unknown": "[utcNow()]" } },
        "resources": [{
            "type": "Microsoft.ServiceBus/namespaces/queues",
            "name": "shop/q",
            "copy": { "name": "c", "count": 1 },
            "properties": { "userMetadata": format!("[{}]", String::from_utf8_lossy(input)) },
        }],
    });
    let _ = Topology::parse(template.to_string());
});
