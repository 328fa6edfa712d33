//! A unit test of code that knows only the SDK, with the namespace's clock and faults in hand.

use std::time::Duration;

use azservicebus::{ServiceBusMessage, ServiceBusSender};
use hearthbus::{Clock, Endpoint, EndpointOptions, Fault, Namespace, QueueOptions};
use hearthbus_interop::{Result, bus_client};

/// The code under test. Its id stays the same when it is tried again.
async fn place_order(sender: &mut ServiceBusSender, number: u32, items: &str) -> Result {
    let mut order = ServiceBusMessage::new(items);
    order.set_message_id(format!("order-{number}"))?;
    Ok(sender.send_message(order).await?)
}

#[tokio::test]
async fn an_order_is_completed_once_despite_faults() -> Result {
    let shop = Namespace::builder("shop").clock(Clock::manual()).build()?;
    let options = QueueOptions::new()
        .duplicate_detection(Duration::from_secs(600))
        .lock_duration(Duration::from_secs(300));
    shop.create_queue("orders", options)?;
    let endpoint = Endpoint::amqp(&shop, EndpointOptions::new())?;
    // With retries on, this client reports success for a refused send and does not send it again.
    let mut client = bus_client(&endpoint, 0).await?;

    // The order is stored, but the SDK hears of a timeout. The retry is dropped as a duplicate.
    let fault = shop.inject(Fault::lose_reply().on("orders").times(1))?;
    let mut sender = client.create_sender("orders", Default::default()).await?;
    assert!(place_order(&mut sender, 17, "2 lamps").await.is_err());
    assert_eq!(shop.counts("orders")?.active(), 1);
    place_order(&mut sender, 17, "2 lamps").await?;
    assert_eq!((fault.hits(), shop.counts("orders")?.active()), (1, 1));

    // A worker takes it and stalls for five minutes, which pass at once.
    let mut stalled = client.create_receiver_for_queue("orders", Default::default()).await?;
    assert_eq!(stalled.receive_message().await?.delivery_count(), Some(1));
    shop.clock().advance(Duration::from_secs(300));

    let mut worker = client.create_receiver_for_queue("orders", Default::default()).await?;
    let order = worker.receive_message().await?;
    assert_eq!((order.body()?, order.delivery_count()), (&b"2 lamps"[..], Some(2)));
    worker.complete_message(&order).await?;

    // This client does not wait for a settlement's answer, so ask through the same connection.
    assert!(worker.peek_message(None).await?.is_none());
    assert_eq!(shop.counts("orders")?.total(), 0);
    Ok(())
}
