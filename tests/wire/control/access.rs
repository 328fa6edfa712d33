//! Who may use the control API, and for what.

use std::time::SystemTime;

use super::*;

#[test]
fn an_endpoint_that_has_not_asked_has_none_of_it() {
    let (_, endpoint) = serve(EndpointOptions::new());
    for path in ["$control/clock", "$explorer/", "health"] {
        let (status, text) = http(&endpoint, &format!("GET /{path}"), "Host: localhost\r\n", "");
        assert!(status == 401 && text.contains("<Error>"), "{text}");
    }
    assert_eq!(http_status(&endpoint, "POST /$control/reset", LOCAL, ""), 405);
}

#[test]
fn no_other_site_can_drive_it() {
    let site = Controlled::new();
    let status = |method, headers| {
        http_status(&site.endpoint, &format!("{method} /$control/reset"), headers, "")
    };
    assert_eq!(status("POST", "Host: localhost\r\n"), 401);
    assert_eq!(status("OPTIONS", "Host: localhost\r\nOrigin: https://example.com\r\n"), 401);
    assert_eq!(status("POST", "Host: example.com\r\nAuthorization: any\r\n"), 403);
}

#[test]
fn with_keys_it_needs_the_right_to_manage_the_namespace() {
    let keys = [
        (AccessKey::new("root", "a"), 200),
        (AccessKey::new("using", "b").with_rights([Right::Send, Right::Listen]), 401),
        (AccessKey::new("own", "c").with_entity("orders"), 401),
    ];
    let options =
        keys.iter().fold(EndpointOptions::new(), |options, (key, _)| options.key(key.clone()));
    let site = Controlled::of(builder(Tier::Standard), options.control_api());
    for (key, status) in keys {
        let token = key.shared_access_signature("http://host/", SystemTime::now() + secs(600));
        let headers = format!("Host: broker.example\r\nAuthorization: {token}\r\n");
        assert_eq!(
            http_status(&site.endpoint, "GET /$control/messages?entity=orders", &headers, ""),
            status
        );
    }
}

#[test]
#[cfg(feature = "durable")]
fn a_durable_namespace_is_staged_only_if_that_is_allowed() {
    use serde_json::json;
    for is_allowed in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let options = EndpointOptions::new().control_api();
        let options = if is_allowed { options.test_controls() } else { options };
        let site = Controlled::of(builder(Tier::Standard).directory(folder.path()), options);
        site.post("send", json!({"entity": "orders"}));
        assert_eq!(site.get("namespace")["test_controls"], is_allowed);
        for (route, fields) in [
            ("clock/advance", json!({"seconds": 1})),
            ("faults", json!({"fault": "lose_lock"})),
            ("availability", json!({"entity": "clicks", "partition": 0, "available": true})),
            ("reset", json!({})),
        ] {
            assert_eq!(
                site.ask("POST", route, &fields.to_string()).0,
                if is_allowed { 200 } else { 403 }
            );
        }
        assert_eq!(site.shop.counts("orders").unwrap().total(), usize::from(!is_allowed));
    }
}

#[test]
fn health_needs_no_credentials() {
    let options = EndpointOptions::new().key(AccessKey::new("root", "a")).control_api();
    let site = Controlled::of(builder(Tier::Standard), options);
    let health = || http(&site.endpoint, "GET /health", "Host: broker\r\n", "");
    assert_eq!(health(), (200, r#"{"status":"healthy"}"#.into()));
    site.shop.close().unwrap();
    assert_eq!(health(), (503, r#"{"status":"unhealthy"}"#.into()));
}

#[test]
fn with_credentials_health_is_an_entity() {
    let site = Controlled::new();
    site.shop.create_queue("health", QueueOptions::new()).unwrap();
    assert!(http(&site.endpoint, "GET /health", LOCAL, "").1.contains("QueueDescription"));
}

#[test]
fn the_explorer_comes_with_its_guards() {
    let site = Controlled::new();
    let get = |path, host| {
        http_with_head(
            &site.endpoint,
            &format!("GET /$explorer{path}"),
            &format!("Host: {host}\r\n"),
            "",
        )
    };
    let (status, head, page) = get("/", "localhost");
    assert!(status == 200 && page.starts_with("<!doctype html>"));
    assert!(
        head.contains("default-src 'none'") && head.contains("frame-ancestors 'none'"),
        "{head}"
    );
    assert!(get("/main.js", "localhost").1.contains("text/javascript"));
    assert_eq!((get("/mod.rs", "localhost").0, get("/", "example.com").0), (404, 403));
}
