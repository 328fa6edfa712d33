//! One topic, and subscriptions that each take what their rules select.

use hearthbus::{
    CorrelationFilter, Message, Namespace, Result, Rule, SqlAction, SqlFilter, SubscriptionOptions,
    TopicOptions, Wait,
};

fn main() -> Result<()> {
    let shop = Namespace::builder("shop").build()?;
    shop.create_topic("orders", TopicOptions::new())?;
    let europe = Rule::new("europe", CorrelationFilter::new().with_property("region", "eu"));
    let large = Rule::new("large", SqlFilter::parse("qty * price >= 1000")?)
        .with_action(SqlAction::parse("SET sys.Label = 'check ' + region")?);
    shop.create_subscription("orders", "archive", SubscriptionOptions::new())?;
    shop.create_subscription("orders", "europe", SubscriptionOptions::new().rule(europe))?;
    shop.create_subscription("orders", "review", SubscriptionOptions::new().rule(large))?;

    let sender = shop.create_sender("orders")?;
    for (id, region, qty, price) in [("lamps", "eu", 2, 40.0), ("desks", "us", 5, 300.0)] {
        let order = Message::new("...").with_message_id(id).with_property("region", region);
        sender
            .send_message(order.with_property("qty", qty).with_property("price", price))
            .wait()?;
    }

    for subscription in shop.list_subscriptions("orders")? {
        let receiver = shop.create_receiver(subscription.path())?;
        while let Some(order) = receiver.try_receive_message().wait()? {
            println!(
                "{:<8} {} {}",
                subscription.name(),
                order.message_id(),
                order.subject().unwrap_or("")
            );
            receiver.complete_message(&order).wait()?;
        }
    }
    Ok(())
}
