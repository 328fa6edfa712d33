//! The ways to make a connected client.

use std::error::Error as StdError;
use std::sync::Arc;

use futures_util::FutureExt;

use super::broker::RemoteBroker;
use super::bus::{AmqpReceiver, AmqpSender, AmqpSessions, AmqpTransaction};
use super::credential::{AccessToken, Credential};
use super::hub::AmqpHub;
use super::options::ClientOptions;
use super::server::{Access, Server};
use crate::bus::ReceiveMode;
use crate::bus::remote::{RemoteReceiver, RemoteSender, RemoteSessions, RemoteTransaction};
use crate::client::{Client, RemoteNamespace};
use crate::clock::Clock;
use crate::error::Result;
use crate::hub::remote::RemoteHub;
use crate::wait::Reply;

/// Connecting to Azure, or to anything else that speaks as it does.
///
/// A connected client has threads of its own, so its calls need no runtime.
impl Client {
    /// Connects with a connection string that has a key or a signature. The connection uses TLS
    /// unless the string has `UseDevelopmentEmulator=true`.
    ///
    /// # Errors
    /// `Argument` for a malformed string, `ServiceCommunicationProblem` if the broker cannot be
    /// reached, and `Unauthorized` if its certificate is not trusted. The broker checks a key for each
    /// entity, so a wrong one is `Unauthorized` when the first handle is opened.
    pub async fn connect(connection_string: &str) -> Result<Client> {
        Client::connect_with_options(connection_string, ClientOptions::new()).await
    }

    /// Like [`connect`](Client::connect), with settings of your own.
    pub async fn connect_with_options(
        connection_string: &str,
        options: ClientOptions,
    ) -> Result<Client> {
        Client::reach(Access::parse(connection_string)?, options).await
    }

    /// Connects over TLS to a host such as `shop.servicebus.windows.net`, which may have a port.
    ///
    /// `fetch_token` is given the scope to ask for. It is called for each link, and again halfway to
    /// its token's expiry, so it should cache as azure_identity does. It runs on the client's own tokio
    /// runtime and must not block.
    ///
    /// # Errors
    /// As for [`connect`](Client::connect). A call whose callback fails gets `GeneralError`.
    pub fn connect_with_token<C, F>(
        host: &str,
        options: ClientOptions,
        fetch_token: C,
    ) -> Reply<'static, Client>
    where
        C: Fn(&'static str) -> F + Send + Sync + 'static,
        F: Future<Output = Result<AccessToken, Box<dyn StdError + Send + Sync>>> + Send + 'static,
    {
        let uses_tls = true;
        let server = Server::parse(host, uses_tls);
        let credential = Credential::Callback(Arc::new(move |scope| fetch_token(scope).boxed()));
        Reply::new(async move {
            Client::reach(Access { server: server?, credential, entity: None }, options).await
        })
    }

    async fn reach(access: Access, options: ClientOptions) -> Result<Client> {
        let broker = RemoteBroker::connect(access, options).await?;
        Ok(Client::connected(Arc::new(broker)))
    }
}

impl RemoteNamespace for Arc<RemoteBroker> {
    fn host(&self) -> &str {
        &self.access.server.host
    }

    fn clock(&self) -> &Clock {
        &self.clock
    }

    fn open_sender<'a>(&'a self, path: &'a str) -> Reply<'a, Arc<dyn RemoteSender>> {
        Reply::new(async { Ok(Arc::new(AmqpSender::open(self, path).await?) as _) })
    }

    fn open_receiver<'a>(
        &'a self,
        path: &'a str,
        mode: ReceiveMode,
    ) -> Reply<'a, Box<dyn RemoteReceiver>> {
        Reply::new(async move { Ok(Box::new(AmqpReceiver::open(self, path, mode).await?) as _) })
    }

    fn open_sessions<'a>(
        &'a self,
        path: &'a str,
        mode: ReceiveMode,
    ) -> Reply<'a, Arc<dyn RemoteSessions>> {
        Reply::new(async move { Ok(Arc::new(AmqpSessions::open(self, path, mode).await?) as _) })
    }

    fn begin_transaction(&self) -> Reply<'_, Box<dyn RemoteTransaction>> {
        Reply::new(async { Ok(Box::new(AmqpTransaction::declare(self).await?) as _) })
    }

    fn hub(&self, name: &str) -> Result<Arc<dyn RemoteHub>> {
        Ok(Arc::new(AmqpHub::new(self, name)?))
    }
}
