//! Publishing to a topic where one of many subscriptions takes the message.

use hearthbus::{
    Clock, CorrelationFilter, Message, Namespace, ReceiveMode, Rule, SubscriptionOptions,
    TopicOptions, Wait,
};

use super::ids::{Id, body};
use super::{Row, Work, timed};

/// Every filter has the same subject, so only the property tells them apart.
fn publish(subscriptions: u64) -> Work {
    let shop = Namespace::builder("shop").clock(Clock::manual()).build().unwrap();
    shop.create_topic("events", TopicOptions::new()).unwrap();
    for number in 0..subscriptions {
        let filter = CorrelationFilter::new().with_subject("order").with_property("store", number);
        let options = SubscriptionOptions::new().rule(Rule::new("store", filter));
        shop.create_subscription("events", &format!("s{number}"), options).unwrap();
    }
    let sender = shop.create_sender("events").unwrap();
    let receiver = shop
        .create_receiver_with_mode("events/Subscriptions/s7", ReceiveMode::ReceiveAndDelete)
        .unwrap();
    let message = Message::new(body()).with_message_id(Id::default().text(1));
    let message = message.with_subject("order").with_property("store", 7);
    timed(move || {
        sender.send_message(message.clone()).wait().unwrap();
        assert!(receiver.try_receive_message().wait().unwrap().is_some());
    })
}

pub fn rows() -> Vec<Row> {
    let name = "publish to 2000 filtered subscriptions";
    vec![Row::new(name, 1, || publish(2000), "10 subscriptions", || publish(10))]
}
