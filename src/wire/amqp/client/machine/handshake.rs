//! How a connection opens: a header and a login, and then a second header and an open.

use bytes::{Bytes, BytesMut};
use fe2o3_amqp_types::definitions::Fields;
use fe2o3_amqp_types::performatives::Open;

use super::outbox::News;
use super::{Machine, Stage};
use crate::error::error;
use crate::wire::amqp::client::credential::Key;
use crate::wire::amqp::client::server::Server;
use crate::wire::amqp::codes::descriptor::SASL_INIT;
use crate::wire::amqp::frame::{
    self, AMQP_HEADER, CONNECTION_CHANNEL, MAX_FRAME_BYTES, MIN_FRAME_BYTES, SASL_HEADER,
};
use crate::wire::amqp::values::{described, list, symbol};

/// A broker that offers this mechanism takes tokens.
const TOKENS: &str = "MSSBCBS";
const ANONYMOUS: &str = "ANONYMOUS";
const PLAIN: &str = "PLAIN";
const LOGIN_ACCEPTED: u8 = 0;
const LOGIN_REFUSED: u8 = 1;
/// It is what Microsoft's clients announce. Azure refuses a very short one.
const IDLE_TIMEOUT_MILLIS: u32 = 60_000;

/// Who opens the connection, and to whom.
pub(crate) struct Greeting {
    pub(crate) server: Server,
    pub(crate) container_id: String,
    pub(crate) key: Option<Key>,
    /// How long the broker may be silent before it is probed, and again before it is given up.
    pub(crate) patience_ticks: u32,
}

impl Machine {
    /// Tells whether a whole header was there.
    pub(super) fn read_protocol_header(&mut self, input: &mut BytesMut) -> bool {
        let (expected, next_stage) = match self.stage {
            Stage::AwaitingLoginHeader => (SASL_HEADER, Stage::AwaitingMechanisms),
            _ => (AMQP_HEADER, Stage::AwaitingOpen),
        };
        let arrived = &input[..input.len().min(expected.len())];
        if !expected.starts_with(arrived) {
            let hint = if self.greeting.server.uses_tls {
                ""
            } else {
                ". If it wants TLS, take UseDevelopmentEmulator out of the connection string"
            };
            self.abort(&format!("the server does not speak AMQP 1.0 with a login{hint}"));
            return true;
        }
        if arrived.len() < expected.len() {
            return false;
        }
        drop(input.split_to(expected.len()));
        self.stage = next_stage;
        true
    }

    /// Azure is given tokens later, and never the key. Other brokers know only logins.
    pub(super) fn log_in(&mut self, offered: &[String]) {
        let offers = |mechanism| offered.iter().any(|name| name == mechanism);
        let fields = match &self.greeting.key {
            Some(Key { name, secret }) if offers(PLAIN) && !offers(TOKENS) => {
                self.has_logged_in = true;
                [symbol(PLAIN), Bytes::from(format!("\0{name}\0{secret}")).into()]
            }
            _ => [symbol(ANONYMOUS), Bytes::from_static(b"anonymous").into()],
        };
        frame::put_sasl(&mut self.outbox.output, &described(SASL_INIT, list(fields)));
        self.stage = Stage::AwaitingVerdict;
    }

    pub(super) fn take_verdict(&mut self, code: u8) {
        let server = &self.greeting.server;
        match code {
            LOGIN_ACCEPTED => self.send_open(),
            LOGIN_REFUSED => {
                self.fail(error!(Unauthorized, "{server} refused the login; check the key"))
            }
            _ => self.abort(&format!("the login failed with code {code}")),
        }
    }

    fn send_open(&mut self) {
        let open = Open {
            container_id: self.greeting.container_id.clone(),
            hostname: Some(self.greeting.server.host.clone()),
            max_frame_size: (MAX_FRAME_BYTES as u32).into(),
            channel_max: u16::MAX.into(),
            idle_time_out: Some(IDLE_TIMEOUT_MILLIS),
            outgoing_locales: None,
            incoming_locales: None,
            offered_capabilities: None,
            desired_capabilities: None,
            properties: Some(product_properties()),
        };
        self.outbox.output.extend_from_slice(AMQP_HEADER);
        self.outbox.put(CONNECTION_CHANNEL, &frame::with_all_fields(&open));
        self.stage = Stage::AwaitingHeader;
    }

    pub(super) fn take_open(&mut self, open: &Open) {
        self.outbox.max_frame_bytes =
            (open.max_frame_size.0 as usize).clamp(MIN_FRAME_BYTES, MAX_FRAME_BYTES);
        self.highest_number = open.channel_max.0;
        self.heartbeat_interval = frame::heartbeat_interval_for(open);
        self.stage = Stage::Open;
        self.outbox.news.push(News::ForAll(self.bell.clone()));
    }
}

fn product_properties() -> Fields {
    let properties = [("product", env!("CARGO_PKG_NAME")), ("version", env!("CARGO_PKG_VERSION"))];
    properties.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}
