//! A broker elsewhere: the connection to it, the opening of links, and the repeating of calls.

use std::ops::Deref;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio_rustls::TlsConnector;

use super::attaches::unique_name;
use super::background::{Background, StopOnDrop};
use super::credential::{Credential, Service};
use super::machine::{ChannelRequest, Greeting, Machine, TICK, unanswered};
use super::options::ClientOptions;
use super::server::Access;
use super::slot::{Attempt, RECONNECT_BACK_OFF, Slot};
use super::socket::{dial, drive, extra_roots, tls_connector};
use super::wire::{Channel, Wire};
use crate::bus::Address;
use crate::bus::remote::Within;
use crate::call::side::LEAST_REMOTE_WAIT;
use crate::clock::{Clock, Sleep};
use crate::error::{Error, ErrorKind, Result, ensure, error, excerpt};
use crate::handling::{First, first_of};
use crate::name;
use crate::random::entropy;
use crate::shield::report;
use crate::time::Time;

/// No address that Azure allows is as long, and an attach must fit in one frame.
const MAX_ADDRESS_BYTES: usize = 1024;
/// However long the timeout is, a broker that has been silent for this long is probed.
const LONGEST_PATIENCE: Duration = Duration::from_secs(45);

pub(super) struct RemoteBroker {
    pub(super) access: Access,
    pub(super) options: ClientOptions,
    pub(super) clock: Clock,
    pub(super) background: Background,
    tls: Option<TlsConnector>,
    connection: Slot<Connection>,
}

/// Dropping it closes the connection in good order.
pub(super) struct Connection {
    pub(super) wire: Arc<Wire>,
    /// Azure lets a connection have one pair of links to the node that takes tokens.
    pub(super) token_node: Slot<Channel>,
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.wire.with(Machine::close);
    }
}

/// A channel whose tokens are renewed for as long as it is kept.
pub(super) struct Link {
    channel: Channel,
    _renewals: Vec<StopOnDrop>,
}

impl Deref for Link {
    type Target = Channel;

    fn deref(&self) -> &Channel {
        &self.channel
    }
}

impl Link {
    pub(super) fn slot() -> Slot<Link> {
        Slot::new(|link| link.is_alive())
    }
}

/// What a link needs a token for.
pub(super) struct Claim {
    pub(super) address: String,
    pub(super) service: Service,
}

/// When a call that a break has cut short is made again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    /// Doing it twice does no harm.
    Always,
    /// Only if the broker cannot have had it.
    IfUnsent,
}

impl Repeat {
    /// For a call that may be made twice, unless it is a step of a transaction.
    pub(super) fn unless_step(within: Within<'_>) -> Repeat {
        if within.is_some() { Repeat::IfUnsent } else { Repeat::Always }
    }

    fn allows(self, error: &Error) -> bool {
        is_break(error) && (self == Repeat::Always || !error.is_in_doubt())
    }
}

pub(super) fn is_break(error: &Error) -> bool {
    error.kind() == ErrorKind::ServiceCommunicationProblem
}

impl RemoteBroker {
    /// It tries once, so that a wrong address is reported at once.
    pub(super) async fn connect(
        access: Access,
        options: ClientOptions,
    ) -> Result<Arc<RemoteBroker>> {
        options.validate()?;
        let roots = extra_roots(&options.root_certificates)?;
        let background = Background::start()
            .map_err(|cause| error!(GeneralError, "cannot start the client's thread: {cause}"))?;
        let tls = if access.server.uses_tls {
            Some(background.run(async { Ok(tls_connector(roots)) }).await?)
        } else {
            None
        };
        let connection = Slot::new(|connection: &Connection| connection.wire.is_alive());
        let clock = Clock::system();
        let broker = Arc::new(RemoteBroker { access, options, clock, background, tls, connection });
        broker.connection().await?;
        Ok(broker)
    }

    /// Refuses a path that no entity can have, or that the connection string rules out.
    pub(super) fn check_path(&self, path: &str) -> Result<()> {
        let entity = Address::parse(path).entity;
        if path.len() > MAX_ADDRESS_BYTES || name::check_path("", entity).is_err() {
            return Err(name::not_found(path));
        }
        let Some(own_entity) = &self.access.entity else { return Ok(()) };
        ensure!(
            entity.eq_ignore_ascii_case(Address::parse(own_entity).entity),
            Argument,
            "the connection string's EntityPath is for another entity than '{}'",
            excerpt(entity)
        );
        Ok(())
    }

    async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>> {
        let connect = |broker: Arc<RemoteBroker>| async move { broker.open_connection().await };
        self.reopen(&self.connection, connect).result().await
    }

    async fn open_connection(&self) -> Result<Connection> {
        let server = &self.access.server;
        let stream = dial(server, self.tls.as_ref()).await?;
        let key = match &self.access.credential {
            Credential::Key(key) => Some(key.clone()),
            Credential::Signature(_) | Credential::Callback(_) => None,
        };
        // A dead connection is noticed after twice this, which leaves a call time to make another.
        let patience = (self.options.timeout / 3).clamp(TICK, LONGEST_PATIENCE);
        let greeting = Greeting {
            server: server.clone(),
            container_id: unique_name("hearthbus"),
            key,
            patience_ticks: patience.div_duration_f32(TICK) as u32,
        };
        let wire = Arc::new(Wire::new(Machine::new(greeting)));
        self.background.spawn(drive(wire.clone(), stream));
        let connection = Connection { wire, token_node: Slot::new(Channel::is_alive) };
        connection.wire.until_open().await?;
        Ok(connection)
    }

    /// Attaches a channel's links, after presenting their tokens unless the login was enough.
    pub(super) async fn open_link(
        self: &Arc<Self>,
        claims: Vec<Claim>,
        request: ChannelRequest,
    ) -> Result<Link> {
        let connection = self.connection().await?;
        let mut renewals = Vec::new();
        if !connection.wire.with(|machine| machine.has_logged_in()) {
            for claim in claims {
                renewals.extend(self.keep_claim(&connection, claim).await?);
            }
        }
        Ok(Link { channel: Channel::open(&connection.wire, request).await?, _renewals: renewals })
    }

    /// What a slot holds, or else what `open` makes within the timeout.
    pub(super) fn reopen<T, F>(
        self: &Arc<Self>,
        slot: &Slot<T>,
        open: impl FnOnce(Arc<RemoteBroker>) -> F,
    ) -> Attempt<T>
    where
        T: Send + Sync + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        slot.attempt(&self.background, || {
            let broker = self.clone();
            let opening = open(self.clone());
            async move {
                let opened = broker.before(broker.deadline(), opening).await;
                let opened = opened.unwrap_or_else(|| {
                    Err(broker.no_answer(ErrorKind::ServiceCommunicationProblem))
                });
                // Whatever the opening had asked, the caller's own question has not been sent.
                opened.map_err(|error| Error::new(error.kind(), error.text()))
            }
        })
    }

    /// When a call that starts now runs out of time.
    pub(super) fn deadline(&self) -> Time {
        self.clock.time().plus(self.options.timeout)
    }

    /// When a call that may wait until `end_of_wait` runs out of time.
    pub(super) fn deadline_after(&self, end_of_wait: Time) -> Time {
        end_of_wait.plus(LEAST_REMOTE_WAIT).plus(self.options.timeout)
    }

    /// `None` if the deadline comes first.
    pub(super) async fn before<T>(
        &self,
        deadline: Time,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        match first_of(pin!(work), pin!(Sleep::until(&self.clock, deadline))).await {
            First::Left(output) => Some(output),
            First::Right(()) => None,
        }
    }

    /// Waits for the end of a call that may have happened even if it runs out of time.
    pub(super) async fn in_time_or_in_doubt<T>(
        &self,
        call: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let ended = self.before(self.deadline(), call).await;
        ended.unwrap_or_else(|| Err(unanswered(&self.no_answer(ErrorKind::ServiceTimeout))))
    }

    /// Makes a call within the timeout, again after each break.
    pub(super) async fn call<T, F>(&self, repeat: Repeat, attempt: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.call_until(self.deadline(), repeat, attempt).await
    }

    pub(super) async fn call_until<T, F>(
        &self,
        deadline: Time,
        repeat: Repeat,
        mut attempt: impl FnMut() -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut last_break = None;
        let attempts = async {
            let mut failures = 0;
            loop {
                let began = self.clock.time();
                let error = match attempt().await {
                    Err(error) if repeat.allows(&error) => error,
                    result => return result,
                };
                report!(warn, target: "hearthbus", %error, "a call will be tried again");
                last_break = Some(error);
                // A link that had worked for a while starts a new run of failures.
                if self.clock.time().since(began) > RECONNECT_BACK_OFF.longest {
                    failures = 0;
                }
                if failures > 0 {
                    self.clock.sleep(RECONNECT_BACK_OFF.jittered(failures, entropy())).await;
                }
                failures += 1;
            }
        };
        let result = self.before(deadline, attempts).await;
        result.unwrap_or_else(|| {
            let timeout = self.timeout_after(last_break);
            Err(if repeat == Repeat::IfUnsent { unanswered(&timeout) } else { timeout })
        })
    }

    fn timeout_after(&self, last_break: Option<Error>) -> Error {
        let timeout = self.no_answer(ErrorKind::ServiceTimeout);
        let Some(cause) = last_break else { return timeout };
        error!(ServiceCommunicationProblem, "{}. Before that, {}", timeout.text(), cause.text())
    }

    /// The error of a call that has run out of time.
    pub(super) fn no_answer(&self, kind: ErrorKind) -> Error {
        let timeout = self.options.timeout;
        Error::new(kind, format!("{} gave no answer within {timeout:?}", self.access.server))
    }
}
