//! A namespace on a manual clock, with short ways to set a scene.

pub use hearthbus::ErrorKind::*;
pub use hearthbus::*;

pub use crate::support::*;

pub struct Shop(pub Namespace);

impl std::ops::Deref for Shop {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.0
    }
}

impl Shop {
    pub fn new() -> Shop {
        Shop::on(Tier::Standard)
    }

    pub fn on(tier: Tier) -> Shop {
        Shop(namespace(tier))
    }

    /// With the queue "q".
    pub fn with(options: QueueOptions) -> (Shop, Sender, Receiver) {
        let shop = Shop::new();
        let sender = shop.queue("q", options);
        let receiver = shop.receiver("q");
        (shop, sender, receiver)
    }

    pub fn queue(&self, name: &str, options: QueueOptions) -> Sender {
        self.create_queue(name, options).unwrap();
        self.create_sender(name).unwrap()
    }

    /// Creates the topic "t".
    pub fn topic(&self, options: TopicOptions) -> Sender {
        self.create_topic("t", options).unwrap();
        self.create_sender("t").unwrap()
    }

    /// Subscribes to "t", and gives the address.
    pub fn subscribe(&self, name: &str, options: SubscriptionOptions) -> String {
        self.create_subscription("t", name, options).unwrap().path().to_owned()
    }

    pub fn change(&self, name: &str, change: impl FnOnce(QueueOptions) -> QueueOptions) {
        self.update_queue(name, change(self.get_queue(name).unwrap().to_options())).unwrap();
    }

    pub fn receiver(&self, path: &str) -> Receiver {
        self.create_receiver(path).unwrap()
    }

    pub fn pass(&self, seconds: u64) {
        self.clock().advance(secs(seconds));
    }

    pub fn later(&self, seconds: u64) -> std::time::SystemTime {
        self.clock().now() + secs(seconds)
    }

    pub fn active(&self, path: &str) -> usize {
        self.counts(path).unwrap().active()
    }

    /// Receives and deletes all that is available.
    pub fn drain(&self, path: &str) -> Vec<ReceivedMessage> {
        let receiver = self.create_receiver_with_mode(path, ReceiveMode::ReceiveAndDelete).unwrap();
        receiver.try_receive_messages(usize::MAX).now()
    }

    pub fn dead_letters(&self, path: &str) -> Vec<ReceivedMessage> {
        self.drain(&format!("{path}/$DeadLetterQueue"))
    }
}

pub fn queue() -> QueueOptions {
    QueueOptions::new()
}

pub fn detecting() -> QueueOptions {
    queue().duplicate_detection(secs(600))
}

pub fn subscription() -> SubscriptionOptions {
    SubscriptionOptions::new()
}

pub fn message(id: &str) -> Message {
    Message::new("body").with_message_id(id)
}

pub fn keyed(id: &str, key: &str) -> Message {
    message(id).with_partition_key(key)
}

pub fn in_session(id: &str, session: &str) -> Message {
    message(id).with_session_id(session)
}

/// Fills an entity of one megabyte.
pub fn megabyte(id: &str) -> Message {
    Message::new(vec![0; 1 << 20]).with_message_id(id)
}

pub fn of_size(bytes: usize) -> Message {
    Message::new(vec![0; bytes])
}

pub fn send(sender: &Sender, ids: &[&str]) {
    for id in ids {
        sender.send_message(message(id)).now();
    }
}

/// Sends the message, and says whether it was dropped as a duplicate.
pub fn is_dropped(sender: &Sender, message: Message) -> bool {
    sender.send_message(message).now().is_duplicate()
}

pub fn ids(messages: &[ReceivedMessage]) -> Vec<&str> {
    messages.iter().map(|message| message.message_id()).collect()
}

pub fn reasons(messages: &[ReceivedMessage]) -> Vec<&str> {
    messages.iter().map(|message| message.dead_letter_reason().unwrap()).collect()
}

/// The `nth` key that belongs to a fragment, of 16.
pub fn key_in(fragment: usize, nth: usize) -> String {
    (0..)
        .map(|n| format!("key-{n}"))
        .filter(|key| routing::fragment(key, 16) == fragment)
        .nth(nth)
        .unwrap()
}
