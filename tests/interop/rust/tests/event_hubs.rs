//! azure_messaging_eventhubs against a namespace in the same process.

use std::pin::pin;
use std::time::Duration;

use azure_messaging_eventhubs::error::ErrorKind;
use azure_messaging_eventhubs::models::{EventData, ReceivedEventData};
use azure_messaging_eventhubs::{
    ConsumerClient, EventDataBatchOptions, EventReceiver, OpenReceiverOptions, SendEventOptions,
    StartLocation, StartPosition,
};
use futures_util::StreamExt;
use hearthbus::{Clock, Endpoint, EndpointOptions, HubOptions, Namespace, Tier};
use hearthbus_interop::{Result, consumer, producer};

/// A namespace with the hub `clicks`, of four partitions.
fn site() -> Result<(Namespace, Endpoint)> {
    let site = Namespace::builder("site").tier(Tier::Premium).clock(Clock::manual()).build()?;
    site.create_hub("clicks", HubOptions::new().partitions(4))?;
    let endpoint = Endpoint::amqp(&site, EndpointOptions::new())?;
    Ok((site, endpoint))
}

fn to(partition: &str) -> Option<SendEventOptions> {
    Some(SendEventOptions { partition_id: Some(partition.to_owned()) })
}

/// Opens the first partition.
async fn read(
    consumer: &ConsumerClient,
    location: StartLocation,
    owner_level: Option<i64>,
) -> Result<EventReceiver> {
    let start_position = Some(StartPosition { location, inclusive: false });
    let options = OpenReceiverOptions { start_position, owner_level, ..Default::default() };
    Ok(consumer.open_receiver_on_partition("0".to_owned(), Some(options)).await?)
}

async fn next(receiver: &EventReceiver) -> azure_messaging_eventhubs::Result<ReceivedEventData> {
    let mut events = pin!(receiver.stream_events());
    let event = tokio::time::timeout(Duration::from_secs(20), events.next()).await;
    event.expect("an event in time").expect("an open stream")
}

async fn next_body(receiver: &EventReceiver) -> Result<String> {
    let event = next(receiver).await?;
    Ok(str::from_utf8(event.event_data().body().ok_or("no body")?)?.to_owned())
}

#[tokio::test]
async fn a_keyed_batch_arrives_whole_in_its_keys_partition() -> Result {
    let (site, endpoint) = site()?;
    let producer = producer(&endpoint, "clicks").await?;
    let partition_key = Some("invoice-77".to_owned());
    let options = EventDataBatchOptions { partition_key, ..Default::default() };
    let batch = producer.create_batch(Some(options)).await?;
    let first = EventData::builder().with_body("a").add_property("count".to_owned(), 2_u16);
    assert!(batch.try_add_event_data(first.build(), None)?);
    assert!(batch.try_add_event_data("b", None)?);
    producer.send_batch(batch, None).await?;

    let consumer = consumer(&endpoint, "clicks").await?;
    let receiver = read(&consumer, StartLocation::Earliest, None).await?;
    let event = next(&receiver).await?;
    assert_eq!(event.event_data().properties().and_then(|p| p.get("count")), Some(&2_u16.into()));
    assert_eq!(event.partition_key().as_deref(), Some("invoice-77"));
    assert_eq!((event.sequence_number(), event.offset().as_deref()), (Some(0), Some("0")));
    assert_eq!(event.enqueued_time(), Some(site.clock().now()));
    assert_eq!(next_body(&receiver).await?, "b");
    Ok(())
}

#[tokio::test]
async fn properties_describe_the_hub_with_its_partitions() -> Result {
    let (site, endpoint) = site()?;
    let producer = producer(&endpoint, "clicks").await?;
    let hub = producer.get_eventhub_properties().await?;
    assert_eq!(hub.name, "clicks");
    assert_eq!(hub.partition_ids, ["0", "1", "2", "3"]);
    assert!(producer.get_partition_properties("1").await?.is_empty);

    producer.send_event("a", to("1")).await?;
    let used = producer.get_partition_properties("1").await?;
    assert_eq!((used.is_empty, used.last_enqueued_sequence_number), (false, 0));
    assert_eq!(used.last_enqueued_time_utc, Some(site.clock().now()));
    Ok(())
}

#[tokio::test]
async fn a_reader_starts_after_a_number_an_offset_or_a_time() -> Result {
    let (site, endpoint) = site()?;
    let producer = producer(&endpoint, "clicks").await?;
    let start = site.clock().now();
    for body in ["a", "b", "c"] {
        producer.send_event(body, to("0")).await?;
        site.clock().advance(Duration::from_secs(60));
    }

    let consumer = consumer(&endpoint, "clicks").await?;
    for (location, expected) in [
        (StartLocation::SequenceNumber(1), "c"),
        (StartLocation::Offset("0".to_owned()), "b"),
        (StartLocation::EnqueuedTime(start + Duration::from_secs(90)), "c"),
    ] {
        let receiver = read(&consumer, location, None).await?;
        assert_eq!(next_body(&receiver).await?, expected);
        receiver.close().await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_higher_owner_level_takes_the_partition() -> Result {
    let (_site, endpoint) = site()?;
    producer(&endpoint, "clicks").await?.send_event("a", to("0")).await?;
    let (one, two) = (consumer(&endpoint, "clicks").await?, consumer(&endpoint, "clicks").await?);

    let low = read(&one, StartLocation::Earliest, Some(1)).await?;
    assert_eq!(next_body(&low).await?, "a");
    let high = read(&two, StartLocation::Earliest, Some(2)).await?;
    assert_eq!(next_body(&high).await?, "a");
    let error = next(&low).await.unwrap_err();
    assert!(matches!(error.kind, ErrorKind::ConsumerDisconnected(_)), "{error}");
    Ok(())
}

#[tokio::test]
async fn open_clients_go_on_when_the_hub_grows() -> Result {
    let (site, endpoint) = site()?;
    let producer = producer(&endpoint, "clicks").await?;
    let consumer = consumer(&endpoint, "clicks").await?;
    let receiver = read(&consumer, StartLocation::Earliest, None).await?;
    producer.send_event("a", to("0")).await?;
    assert_eq!(next_body(&receiver).await?, "a");

    site.grow_hub("clicks", 6)?;
    producer.send_event("b", to("0")).await?;
    producer.send_event("new", to("5")).await?;
    assert_eq!(site.consumer_lag("clicks", "$Default")?, [2, 0, 0, 0, 0, 1]);

    // This client reopens a link at the position where it first started, and so repeats events.
    assert_eq!(next_body(&receiver).await?, "a");
    assert_eq!(next_body(&receiver).await?, "b");
    Ok(())
}
