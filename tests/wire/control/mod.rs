//! The control API, the health check and the explorer's files.

mod access;
mod description;
mod looking;
mod staging;

use serde_json::Value as Json;

use crate::client::*;

/// A namespace with the queue `orders` and the hub `clicks`, behind the control API.
struct Controlled {
    shop: Namespace,
    endpoint: Endpoint,
}

impl Controlled {
    fn new() -> Controlled {
        Controlled::of(
            builder(Tier::Unrestricted).decision_log(100),
            EndpointOptions::new().control_api(),
        )
    }

    fn of(builder: NamespaceBuilder, options: EndpointOptions) -> Controlled {
        let shop = builder.build().unwrap();
        let orders = QueueOptions::new().partitioned().duplicate_detection(secs(600));
        shop.create_queue("orders", orders).unwrap();
        shop.create_hub("clicks", HubOptions::new().partitions(2)).unwrap();
        Controlled { endpoint: Endpoint::amqp(&shop, options).unwrap(), shop }
    }

    fn ask(&self, method: &str, target: &str, body: &str) -> (u16, Json) {
        let (status, text) =
            http(&self.endpoint, &format!("{method} /$control/{target}"), LOCAL, body);
        (status, text.parse().unwrap())
    }

    #[track_caller]
    fn get(&self, target: &str) -> Json {
        let (status, answer) = self.ask("GET", target, "");
        assert_eq!(status, 200, "{answer}");
        answer
    }

    #[track_caller]
    fn post(&self, route: &str, fields: Json) -> Json {
        let (status, answer) = self.ask("POST", route, &fields.to_string());
        assert_eq!(status, 200, "{answer}");
        answer
    }

    #[track_caller]
    fn refuses(&self, route: &str, fields: Json, status: u16, cause: &str) {
        let answer = self.ask("POST", route, &fields.to_string());
        assert!(
            answer.0 == status && answer.1["error"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
    }

    fn send(&self, path: &str, message: Message) {
        self.shop.create_sender(path).unwrap().send_message(message).now();
    }
}

/// One field of each item of a list.
fn column(list: &Json, name: &str) -> Json {
    list.as_array().unwrap().iter().map(|item| item[name].clone()).collect()
}
