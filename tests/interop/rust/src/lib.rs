//! How to connect the Rust clients to an [`Endpoint`]. Neither reads `UseDevelopmentEmulator`, and
//! both drop the port of a connection string.

use std::time::Duration;

use azservicebus::authorization::AzureNamedKeyCredential;
use azservicebus::core::BasicRetryPolicy;
use azservicebus::{ServiceBusClient, ServiceBusClientOptions, ServiceBusRetryOptions};
use azure_messaging_eventhubs::{ConsumerClient, ProducerClient};
use hearthbus::Endpoint;

/// What a test returns.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A Service Bus client that retries so many times, and soon.
pub async fn bus_client(
    endpoint: &Endpoint,
    max_retries: u32,
) -> Result<ServiceBusClient<BasicRetryPolicy>> {
    let retry_options = ServiceBusRetryOptions {
        max_retries,
        delay: Duration::from_millis(10),
        try_timeout: Duration::from_secs(10),
        ..Default::default()
    };
    let options = ServiceBusClientOptions { retry_options, ..Default::default() };
    let key = AzureNamedKeyCredential::new("any", "any");
    let address = endpoint.address().to_string();
    Ok(ServiceBusClient::unsecured().new_from_named_key_credential(address, key, options).await?)
}

/// A producer for a hub.
pub async fn producer(endpoint: &Endpoint, hub: &str) -> Result<ProducerClient> {
    let builder =
        ProducerClient::builder().with_custom_endpoint(format!("amqp://{}", endpoint.address()));
    Ok(builder.open_with_connection_string(&endpoint.connection_string(), Some(hub)).await?)
}

/// A consumer in a hub's default group.
pub async fn consumer(endpoint: &Endpoint, hub: &str) -> Result<ConsumerClient> {
    let builder =
        ConsumerClient::builder().with_custom_endpoint(format!("amqp://{}", endpoint.address()));
    Ok(builder.open_with_connection_string(&endpoint.connection_string(), Some(hub)).await?)
}
