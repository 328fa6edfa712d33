//! One way to open handles, whether the broker is in this process or elsewhere.

use std::fmt;
use std::sync::Arc;

use crate::bus::remote::{RemoteReceiver, RemoteSender, RemoteSessions, RemoteTransaction};
use crate::bus::{ReceiveMode, Receiver, Sender, Sessions, Transaction, TransactionReach};
use crate::call::side::Side;
use crate::clock::Clock;
use crate::error::Result;
use crate::hub::remote::RemoteHub;
use crate::hub::{
    PartitionProperties, Processor, ProcessorOptions, Producer, Reader, ReaderOptions,
};
use crate::namespace::Namespace;
use crate::wait::Reply;

/// Opens senders, receivers, producers and readers, on a namespace of this process or on Azure.
///
/// The handles are the same either way, so a service chooses in one line where its broker is.
/// `Client::connect` needs the feature `azure`. A client creates no entities.
///
/// ```
/// use hearthbus::{Client, Message, Namespace, QueueOptions, Wait};
///
/// let shop = Namespace::builder("shop").build()?;
/// shop.create_queue("orders", QueueOptions::new())?;
///
/// let client = Client::embedded(&shop);
/// let sender = client.create_sender("orders").wait()?;
/// sender.send_message(Message::new("2 lamps")).wait()?;
/// # Ok::<(), hearthbus::Error>(())
/// ```
///
/// Clones are cheap. They share one connection, which lasts as long as any clone or handle.
#[derive(Clone)]
pub struct Client(Side<Namespace, Arc<dyn RemoteNamespace>>);

/// What a connected client asks of a broker in another process.
pub(crate) trait RemoteNamespace: Send + Sync {
    fn host(&self) -> &str;

    fn clock(&self) -> &Clock;

    fn open_sender<'a>(&'a self, path: &'a str) -> Reply<'a, Arc<dyn RemoteSender>>;

    fn open_receiver<'a>(
        &'a self,
        path: &'a str,
        mode: ReceiveMode,
    ) -> Reply<'a, Box<dyn RemoteReceiver>>;

    fn open_sessions<'a>(
        &'a self,
        path: &'a str,
        mode: ReceiveMode,
    ) -> Reply<'a, Arc<dyn RemoteSessions>>;

    fn begin_transaction(&self) -> Reply<'_, Box<dyn RemoteTransaction>>;

    /// It asks the broker nothing yet.
    fn hub(&self, name: &str) -> Result<Arc<dyn RemoteHub>>;
}

impl Client {
    /// A client of a namespace in this process. Its handles are those that the namespace gives.
    pub fn embedded(namespace: &Namespace) -> Client {
        Client(Side::Embedded(namespace.clone()))
    }

    #[cfg_attr(not(feature = "azure"), allow(dead_code, reason = "nothing is remote"))]
    pub(crate) fn connected(remote: Arc<dyn RemoteNamespace>) -> Client {
        Client(Side::Connected(remote))
    }

    /// The namespace's clock, or for a connected client the system's.
    pub fn clock(&self) -> &Clock {
        match &self.0 {
            Side::Embedded(namespace) => namespace.clock(),
            Side::Connected(remote) => remote.clock(),
        }
    }

    /// As [`Namespace::create_sender`].
    pub async fn create_sender(&self, path: &str) -> Result<Sender> {
        match &self.0 {
            Side::Embedded(namespace) => namespace.create_sender(path),
            Side::Connected(remote) => remote.open_sender(path).await.map(Sender::connected),
        }
    }

    /// As [`Namespace::create_receiver`].
    pub async fn create_receiver(&self, path: &str) -> Result<Receiver> {
        self.create_receiver_with_mode(path, ReceiveMode::PeekLock).await
    }

    /// As [`Namespace::create_receiver_with_mode`].
    pub async fn create_receiver_with_mode(
        &self,
        path: &str,
        mode: ReceiveMode,
    ) -> Result<Receiver> {
        match &self.0 {
            Side::Embedded(namespace) => namespace.create_receiver_with_mode(path, mode),
            Side::Connected(remote) => {
                remote.open_receiver(path, mode).await.map(Receiver::connected)
            }
        }
    }

    /// As [`Namespace::sessions`].
    pub async fn sessions(&self, path: &str) -> Result<Sessions> {
        self.sessions_with_mode(path, ReceiveMode::PeekLock).await
    }

    /// As [`Namespace::sessions_with_mode`].
    pub async fn sessions_with_mode(&self, path: &str, mode: ReceiveMode) -> Result<Sessions> {
        match &self.0 {
            Side::Embedded(namespace) => namespace.sessions_with_mode(path, mode),
            Side::Connected(remote) => {
                remote.open_sessions(path, mode).await.map(Sessions::connected)
            }
        }
    }

    /// As [`Namespace::transaction`]. It takes only this client's handles.
    ///
    /// # Errors
    /// `InvalidOperation` on Basic, and a transient error if the broker cannot be reached.
    pub async fn transaction(&self) -> Result<Transaction> {
        self.begin(TransactionReach::OneEntity).await
    }

    /// As [`Namespace::cross_entity_transaction`].
    pub async fn cross_entity_transaction(&self) -> Result<Transaction> {
        self.begin(TransactionReach::CrossEntity).await
    }

    async fn begin(&self, reach: TransactionReach) -> Result<Transaction> {
        match &self.0 {
            Side::Embedded(namespace) => namespace.begin(reach).map(Transaction::embedded),
            Side::Connected(remote) => {
                Ok(Transaction::connected(remote.begin_transaction().await?, reach))
            }
        }
    }

    /// As [`Namespace::create_producer`].
    pub async fn create_producer(&self, hub: &str) -> Result<Producer> {
        match &self.0 {
            Side::Embedded(namespace) => namespace.create_producer(hub),
            Side::Connected(remote) => Producer::connect(remote.hub(hub)?).await,
        }
    }

    /// As [`Namespace::create_reader`].
    pub fn create_reader<'a>(
        &'a self,
        hub: &'a str,
        partition: usize,
        options: impl Into<ReaderOptions>,
    ) -> Reply<'a, Reader> {
        let options = options.into();
        Reply::new(async move {
            match &self.0 {
                Side::Embedded(namespace) => namespace.create_reader(hub, partition, options),
                Side::Connected(remote) => {
                    Reader::connect(&*remote.hub(hub)?, partition, options).await
                }
            }
        })
    }

    /// As [`Namespace::create_processor`].
    ///
    /// # Errors
    /// For a connected client, `InvalidOperation` with ordered growth, or without a
    /// [store](ProcessorOptions::checkpoint_store).
    pub async fn create_processor(
        &self,
        hub: &str,
        options: ProcessorOptions,
    ) -> Result<Processor> {
        match &self.0 {
            Side::Embedded(namespace) => namespace.create_processor(hub, options),
            Side::Connected(remote) => Processor::connect(remote.hub(hub)?, options).await,
        }
    }

    /// How many partitions a hub has now. They are numbered from zero.
    pub async fn partition_count(&self, hub: &str) -> Result<usize> {
        match &self.0 {
            Side::Embedded(namespace) => Ok(namespace.get_hub(hub)?.partition_count()),
            Side::Connected(remote) => remote.hub(hub)?.partition_count().await,
        }
    }

    /// As [`Namespace::partition_properties`].
    pub async fn partition_properties(
        &self,
        hub: &str,
        partition: usize,
    ) -> Result<PartitionProperties> {
        match &self.0 {
            Side::Embedded(namespace) => namespace.ask_partition(hub, partition).await,
            Side::Connected(remote) => remote.hub(hub)?.partition_properties(partition).await,
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Side::Embedded(namespace) => f.debug_tuple("Client").field(namespace).finish(),
            Side::Connected(remote) => f.debug_tuple("Client").field(&remote.host()).finish(),
        }
    }
}
