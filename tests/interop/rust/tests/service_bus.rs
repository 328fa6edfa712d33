//! azservicebus against a namespace in the same process.

use std::time::Duration;

use azservicebus::administration::{CorrelationRuleFilter, RuleFilter, SqlRuleFilter};
use azservicebus::receiver::DeadLetterOptions;
use azservicebus::{ServiceBusMessage, ServiceBusReceiveMode, ServiceBusReceiverOptions, SubQueue};
use hearthbus::{
    Clock, Endpoint, EndpointOptions, Message, Namespace, QueueOptions, SubscriptionOptions,
    TopicOptions,
};
use hearthbus_interop::{Result, bus_client};

const MINUTE: Duration = Duration::from_secs(60);

/// A namespace with the queue `orders`, which holds these bodies.
async fn shop(options: QueueOptions, bodies: &[&'static str]) -> Result<(Namespace, Endpoint)> {
    let shop = Namespace::builder("shop").clock(Clock::manual()).build()?;
    shop.create_queue("orders", options)?;
    for body in bodies {
        shop.create_sender("orders")?.send_message(Message::new(*body)).await?;
    }
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new())?;
    Ok((shop, endpoint))
}

#[tokio::test]
async fn what_the_sdk_sends_the_library_receives() -> Result {
    let (shop, endpoint) = shop(QueueOptions::new(), &[]).await?;
    let mut client = bus_client(&endpoint, 0).await?;
    let mut sender = client.create_sender("orders", Default::default()).await?;

    let large = vec![7; 200_000];
    let mut first = ServiceBusMessage::new(large.clone());
    first.set_subject("café".to_owned());
    let properties = first.application_properties_mut().get_or_insert_default();
    properties.insert("quantity".to_owned(), 2_u16.into());
    sender.send_message(first).await?;
    sender.send_messages(["b", "c"]).await?;
    assert!(sender.send_message(vec![0_u8; 300_000]).await.is_err());

    let messages = shop.create_receiver("orders")?.try_receive_messages(10).await?;
    let bodies: Vec<&[u8]> = messages.iter().map(|message| &message.body()[..]).collect();
    assert_eq!(bodies, [&large[..], b"b", b"c"]);
    assert_eq!(messages[0].subject(), Some("café"));
    assert_eq!(messages[0].property("quantity"), Some(&2_u16.into()));
    Ok(())
}

#[tokio::test]
async fn every_settlement_takes_effect() -> Result {
    let bodies = ["completed", "abandoned", "deferred", "dead", "no reason"];
    let (shop, endpoint) = shop(QueueOptions::new(), &bodies).await?;
    let mut client = bus_client(&endpoint, 0).await?;
    let mut receiver = client.create_receiver_for_queue("orders", Default::default()).await?;

    let messages = receiver.receive_messages(5).await?;
    let reason = Some("Unreadable".to_owned());
    let unreadable = DeadLetterOptions { dead_letter_reason: reason, ..Default::default() };
    receiver.complete_message(&messages[0]).await?;
    receiver.abandon_message(&messages[1], None).await?;
    receiver.defer_message(&messages[2], None).await?;
    receiver.dead_letter_message(&messages[3], unreadable).await?;
    receiver.dead_letter_message(&messages[4], Default::default()).await?;

    let again = receiver.receive_message().await?;
    assert_eq!((again.body()?, again.delivery_count()), (&b"abandoned"[..], Some(2)));
    let deferred = receiver.receive_deferred_message(3).await?.ok_or("nothing was deferred")?;
    assert_eq!(deferred.body()?, b"deferred");
    receiver.complete_message(&deferred).await?;
    assert_eq!(shop.counts("orders")?.active(), 1);

    let options = ServiceBusReceiverOptions {
        sub_queue: SubQueue::DeadLetter,
        receive_mode: ServiceBusReceiveMode::ReceiveAndDelete,
        ..Default::default()
    };
    let mut dead = client.create_receiver_for_queue("orders", options).await?;
    let letters = dead.receive_messages(2).await?;
    let reasons: Vec<_> = letters.iter().map(|letter| letter.dead_letter_reason()).collect();
    assert_eq!(reasons, [Some("Unreadable"), None]);
    assert_eq!(shop.counts("orders")?.total(), 1);
    Ok(())
}

#[tokio::test]
async fn locks_run_on_the_namespaces_clock() -> Result {
    let (shop, endpoint) = shop(QueueOptions::new(), &["a"]).await?;
    let mut client = bus_client(&endpoint, 0).await?;
    let mut receiver = client.create_receiver_for_queue("orders", Default::default()).await?;
    let mut message = receiver.receive_message().await?;

    shop.clock().advance(MINUTE / 2);
    receiver.renew_message_lock(&mut message).await?;
    assert_eq!(message.locked_until(), Some((shop.clock().now() + MINUTE).into()));

    shop.clock().advance(MINUTE);
    assert!(receiver.renew_message_lock(&mut message).await.is_err());
    assert_eq!(receiver.receive_message().await?.delivery_count(), Some(2));
    Ok(())
}

#[tokio::test]
async fn a_message_for_next_week_comes_when_the_clock_moves() -> Result {
    let (shop, endpoint) = shop(QueueOptions::new(), &[]).await?;
    let mut client = bus_client(&endpoint, 0).await?;
    let mut sender = client.create_sender("orders", Default::default()).await?;
    let mut receiver = client.create_receiver_for_queue("orders", Default::default()).await?;

    let week = 7 * 24 * 60 * MINUTE;
    let due = (shop.clock().now() + week).into();
    let numbers = sender.schedule_messages(["cancelled", "kept"], due).await?;
    sender.cancel_scheduled_message(numbers[0]).await?;
    let waiting = receiver.peek_messages(10, None).await?;
    assert_eq!(waiting.iter().map(|m| m.scheduled_enqueue_time()).collect::<Vec<_>>(), [due]);

    let moment = Duration::from_millis(200);
    assert!(receiver.receive_message_with_max_wait_time(moment).await?.is_none());
    shop.clock().advance(week);
    assert_eq!(receiver.receive_message().await?.body()?, b"kept");
    Ok(())
}

#[tokio::test]
async fn a_session_keeps_its_state_for_its_next_holder() -> Result {
    let (shop, endpoint) = shop(QueueOptions::new().requires_session(), &[]).await?;
    for name in ["bob", "ann"] {
        let item = Message::new(name).with_session_id(name);
        shop.create_sender("orders")?.send_message(item).await?;
    }
    let mut client = bus_client(&endpoint, 0).await?;

    let mut bob = client.accept_next_session_for_queue("orders", Default::default()).await?;
    assert_eq!(bob.session_id(), "bob");
    bob.set_session_state(b"step 2".to_vec()).await?;
    bob.renew_session_lock().await?;
    assert_eq!(bob.session_locked_until(), shop.clock().now() + MINUTE);
    bob.dispose().await?;

    let mut bob = client.accept_session_for_queue("orders", "bob", Default::default()).await?;
    assert_eq!(bob.session_state().await?, b"step 2");
    assert_eq!(bob.receive_message().await?.body()?, b"bob");
    assert!(client.accept_session_for_queue("orders", "bob", Default::default()).await.is_err());
    Ok(())
}

#[tokio::test]
async fn the_rule_manager_changes_what_a_subscription_gets() -> Result {
    let (shop, endpoint) = shop(QueueOptions::new(), &[]).await?;
    shop.create_topic("sales", TopicOptions::new())?;
    shop.create_subscription("sales", "picked", SubscriptionOptions::new())?;
    let mut client = bus_client(&endpoint, 0).await?;

    let mut manager = client.create_rule_manager("sales", "picked").await?;
    assert!(matches!(manager.get_rules().await?[0].filters, RuleFilter::True(_)));
    let urgent = CorrelationRuleFilter::builder().subject("urgent").build();
    manager.delete_rule("$Default").await?;
    manager.create_rule("large", SqlRuleFilter::new("quantity > 10")).await?;
    manager.create_rule("urgent", urgent).await?;
    let rules = manager.get_rules().await?;
    let [large, urgent] = &rules[..] else { panic!("{rules:?}") };
    assert!(matches!(&large.filters, RuleFilter::Sql(sql) if sql.expression == "quantity > 10"));
    assert!(matches!(&urgent.filters, RuleFilter::Correlation(f) if f.subject.is_some()));

    let sales = shop.create_sender("sales")?;
    sales.send_message(Message::new("small").with_property("quantity", 1)).await?;
    sales.send_message(Message::new("large").with_property("quantity", 11_i16)).await?;
    let mut picked =
        client.create_receiver_for_subscription("sales", "picked", Default::default()).await?;
    let copy = picked.receive_message().await?;
    assert_eq!(copy.body()?, b"large");
    assert_eq!(copy.application_properties().and_then(|p| p.get("quantity")), Some(&11_i16.into()));
    Ok(())
}

/// This client gives up on a connection that has been silent for a while.
#[tokio::test]
async fn heartbeats_go_on_while_the_clock_stands_still() -> Result {
    let (shop, endpoint) = shop(QueueOptions::new(), &[]).await?;
    let mut client = bus_client(&endpoint, 0).await?;
    let mut sender = client.create_sender("orders", Default::default()).await?;
    tokio::time::sleep(MINUTE + Duration::from_secs(5)).await;
    sender.send_message("a").await?;
    assert_eq!(shop.counts("orders")?.active(), 1);
    Ok(())
}
