//! The brokers that the tests run against, and what they share.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use hearthbus::*;

use crate::proxy::Proxy;

/// How long a test waits for what must come.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub fn namespace(tier: Tier) -> Namespace {
    let shop = Namespace::builder("shop").tier(tier).build().unwrap();
    shop.apply(&Topology::parse(include_str!("Config.json")).unwrap()).unwrap();
    shop
}

/// A namespace behind an endpoint that checks a key.
pub struct Served {
    pub shop: Namespace,
    pub endpoint: Endpoint,
}

pub const SECRET: &str = "c2VjcmV0LW9mLXRoZS10ZXN0cw==";

pub fn key() -> AccessKey {
    AccessKey::new("root", SECRET)
}

impl Served {
    pub fn new(tier: Tier) -> Served {
        let shop = namespace(tier);
        let endpoint = Endpoint::amqp(&shop, EndpointOptions::new().key(key())).unwrap();
        Served { shop, endpoint }
    }

    pub fn standard() -> Served {
        Served::new(Tier::Standard)
    }

    pub fn client(&self) -> Client {
        self.client_with(ClientOptions::new())
    }

    pub fn client_with(&self, options: ClientOptions) -> Client {
        Client::connect_with_options(&self.endpoint.connection_string(), options).wait().unwrap()
    }

    pub fn string_through(&self, proxy: &Proxy) -> String {
        let string = self.endpoint.connection_string();
        string.replace(&self.endpoint.host_and_port(), &proxy.address().to_string())
    }

    pub fn client_through(&self, proxy: &Proxy, options: ClientOptions) -> Client {
        Client::connect_with_options(&self.string_through(proxy), options).wait().unwrap()
    }

    /// Sends without the network.
    pub fn fill(&self, path: &str, bodies: &[&'static str]) {
        let messages = bodies.iter().map(|body| Message::new(*body));
        self.shop.create_sender(path).unwrap().send_messages(messages).wait().unwrap();
    }

    pub fn locked(&self, path: &str) -> usize {
        let messages = self.shop.create_receiver(path).unwrap().peek_messages(250).wait().unwrap();
        messages.iter().filter(|message| message.locked_until().is_some()).count()
    }
}

/// A receiver of the queue `plain`, whose connection passes through a proxy.
pub fn through_proxy(mode: ReceiveMode) -> (Served, Proxy, Receiver) {
    let served = Served::standard();
    let proxy = Proxy::to(served.endpoint.address());
    let client = served.client_through(&proxy, ClientOptions::new());
    let receiver = client.create_receiver_with_mode("plain", mode).wait().unwrap();
    (served, proxy, receiver)
}

/// Where a test of the suite runs.
pub struct Site {
    pub client: Client,
    _served: Option<Served>,
    _turn: Option<MutexGuard<'static, ()>>,
}

#[derive(Clone, Copy)]
pub enum Product {
    ServiceBus,
    EventHubs,
}

impl Site {
    pub fn embedded() -> Site {
        Site { client: Client::embedded(&namespace(Tier::Standard)), _served: None, _turn: None }
    }

    pub fn connected(product: Product) -> Site {
        // The tests take turns on a namespace that they share.
        static TURN: Mutex<()> = Mutex::new(());
        let variable = match product {
            Product::ServiceBus => "HEARTHBUS_TEST_SERVICE_BUS",
            Product::EventHubs => "HEARTHBUS_TEST_EVENT_HUBS",
        };
        let Ok(string) = std::env::var(variable) else {
            let served = Served::standard();
            return Site { client: served.client(), _served: Some(served), _turn: None };
        };
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let site = Site {
            client: Client::connect(&string).wait().unwrap(),
            _served: None,
            _turn: Some(turn),
        };
        if let Product::ServiceBus = product {
            site.empty_entities();
        }
        site
    }

    fn empty_entities(&self) {
        let paths = ["plain", "plain/$DeadLetterQueue", "brief", "partitioned"];
        for path in paths.into_iter().chain(["news/Subscriptions/all", "news/Subscriptions/large"])
        {
            empty(&self.deleter(path));
        }
        let sessions = self.client.sessions_with_mode("sessions", ReceiveMode::ReceiveAndDelete);
        let sessions = sessions.wait().unwrap();
        for id in sessions.list_sessions().wait().unwrap() {
            let session = sessions.accept_session(&id).wait().unwrap();
            empty(&session);
            session.clear_session_state().wait().unwrap();
            session.close().wait().unwrap();
        }
    }

    pub fn sender(&self, path: &str) -> Sender {
        self.client.create_sender(path).wait().unwrap()
    }

    pub fn receiver(&self, path: &str) -> Receiver {
        self.client.create_receiver(path).wait().unwrap()
    }

    pub fn deleter(&self, path: &str) -> Receiver {
        self.client.create_receiver_with_mode(path, ReceiveMode::ReceiveAndDelete).wait().unwrap()
    }

    pub fn send(&self, path: &str, message: Message) {
        self.sender(path).send_message(message).wait().unwrap();
    }
}

fn empty(receiver: &Receiver) {
    while !receiver.receive_messages_with_max_wait_time(100, millis(300)).wait().unwrap().is_empty()
    {
    }
}

/// Makes each function a test in two modules: `embedded` and `connected`.
#[macro_export]
macro_rules! both_ways {
    ($product:ident: $($test:ident),+ $(,)?) => {
        mod embedded {
            $(#[test]
            fn $test() {
                super::$test(&$crate::site::Site::embedded());
            })+
        }
        mod connected {
            $(#[test]
            fn $test() {
                super::$test(&$crate::site::Site::connected($crate::site::Product::$product));
            })+
        }
    };
}

/// A name that no earlier run has used.
pub fn fresh(name: &str) -> String {
    format!("{name}-{}", SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos())
}

pub fn text(message: &Message) -> String {
    String::from_utf8(message.body().to_vec()).unwrap()
}

pub fn texts<M: std::ops::Deref<Target = Message>>(messages: &[M]) -> Vec<String> {
    messages.iter().map(|message| text(message)).collect()
}

#[track_caller]
pub fn next(receiver: &Receiver) -> ReceivedMessage {
    receiver.receive_message_with_max_wait_time(PATIENCE).wait().unwrap().expect("no message came")
}

#[track_caller]
pub fn take(receiver: &Receiver, count: usize) -> Vec<ReceivedMessage> {
    let mut messages = Vec::new();
    while messages.len() < count {
        let more = receiver.receive_messages_with_max_wait_time(count - messages.len(), PATIENCE);
        let more = more.wait().unwrap();
        assert!(!more.is_empty(), "only {} messages came", messages.len());
        messages.extend(more);
    }
    messages
}

#[track_caller]
pub fn read(reader: &Reader, count: usize) -> Vec<ReceivedEvent> {
    let mut events = Vec::new();
    while events.len() < count {
        let more = reader.receive_events_with_max_wait_time(count - events.len(), PATIENCE);
        let more = more.wait().unwrap();
        assert!(!more.is_empty(), "only {} events came", events.len());
        events.extend(more);
    }
    events
}

#[track_caller]
pub fn is_empty(receiver: &Receiver) {
    assert_eq!(texts(&receiver.try_receive_messages(10).wait().unwrap()), [""; 0]);
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came true that {what}");
        std::thread::sleep(millis(5));
    }
}

/// A store as a user would write one.
#[derive(Default)]
pub struct OwnStore {
    ownerships: Mutex<BTreeMap<usize, Ownership>>,
    checkpoints: Mutex<BTreeMap<usize, Checkpoint>>,
}

impl OwnStore {
    /// Its checkpoints are at the partitions' ends, so that earlier tests' events are skipped.
    pub fn at_the_ends(client: &Client) -> Arc<OwnStore> {
        let store = OwnStore::default();
        for partition in 0..client.partition_count("clicks").wait().unwrap() {
            let end = client.partition_properties("clicks", partition).wait().unwrap();
            let checkpoint = Checkpoint::new(partition, end.last_enqueued_sequence_number());
            store.checkpoints.lock().unwrap().insert(partition, checkpoint);
        }
        Arc::new(store)
    }

    pub fn checkpoint_of(&self, partition: usize) -> i64 {
        self.checkpoints.lock().unwrap()[&partition].sequence_number()
    }
}

impl CheckpointStore for OwnStore {
    fn list_ownerships<'a>(&'a self, _: &'a CheckpointScope) -> Reply<'a, Vec<Ownership>> {
        Reply::new(async { Ok(self.ownerships.lock().unwrap().values().cloned().collect()) })
    }

    fn claim_ownership<'a>(
        &'a self,
        _: &'a CheckpointScope,
        claim: Ownership,
    ) -> Reply<'a, Option<Ownership>> {
        Reply::new(async {
            let mut ownerships = self.ownerships.lock().unwrap();
            if ownerships.get(&claim.partition()).and_then(Ownership::etag) != claim.etag() {
                return Ok(None);
            }
            let claimed = claim.with_etag(fresh("etag"));
            ownerships.insert(claimed.partition(), claimed.clone());
            Ok(Some(claimed))
        })
    }

    fn list_checkpoints<'a>(&'a self, _: &'a CheckpointScope) -> Reply<'a, Vec<Checkpoint>> {
        Reply::new(async { Ok(self.checkpoints.lock().unwrap().values().cloned().collect()) })
    }

    fn update_checkpoint<'a>(
        &'a self,
        _: &'a CheckpointScope,
        checkpoint: Checkpoint,
    ) -> Reply<'a, ()> {
        Reply::new(async {
            self.checkpoints.lock().unwrap().insert(checkpoint.partition(), checkpoint);
            Ok(())
        })
    }
}
