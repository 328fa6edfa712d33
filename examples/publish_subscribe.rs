//! One topic, and subscriptions that each take what their rules select.

use hearthbus::{
    CorrelationFilter, Message, Namespace, Result, Rule, SqlAction, SqlFilter, SubscriptionOptions,
    TopicOptions, Wait,
};

fn main() -> Result<()> {
    let shop = Namespace::builder("shop").build()?;
    shop.create_topic("orders", TopicOptions::new())?;

    // A subscription that is given no rule takes every message.
    shop.create_subscription("orders", "archive", SubscriptionOptions::new())?;

    // A correlation filter compares properties with fixed values.
    let europe = Rule::new("europe", CorrelationFilter::new().with_property("region", "eu"));
    shop.create_subscription("orders", "europe", SubscriptionOptions::new().rule(europe))?;

    // A SQL filter can compute, and an action changes the subscription's own copy.
    let large = Rule::new("large", SqlFilter::parse("qty * price >= 1000")?)
        .with_action(SqlAction::parse("SET sys.Label = 'check ' + region")?);
    shop.create_subscription("orders", "review", SubscriptionOptions::new().rule(large))?;

    let sender = shop.create_sender("orders")?;
    sender.send_message(order("lamps", "eu", 2, 40.0)).wait()?;
    sender.send_message(order("desks", "us", 5, 300.0)).wait()?;

    for subscription in shop.list_subscriptions("orders")? {
        let receiver = shop.create_receiver(subscription.path())?;
        while let Some(order) = receiver.try_receive_message().wait()? {
            let subject = order.subject().unwrap_or("");
            println!("{:<8} {} {subject}", subscription.name(), order.message_id());
            receiver.complete_message(&order).wait()?;
        }
    }
    Ok(())
}

fn order(id: &str, region: &str, quantity: i32, price: f64) -> Message {
    Message::new("...")
        .with_message_id(id)
        .with_property("region", region)
        .with_property("qty", quantity)
        .with_property("price", price)
}
