//! How a connection opens: a protocol header, perhaps a login and a second header, and an open.

use bytes::BytesMut;
use fe2o3_amqp_types::performatives::Open;
use fe2o3_amqp_types::sasl::SaslInit;

use super::{Connection, ConnectionEvent, ConnectionStage, MAX_SESSIONS};
use crate::wire::amqp::codes::descriptor::{SASL_MECHANISMS, SASL_OUTCOME};
use crate::wire::amqp::codes::type_code;
use crate::wire::amqp::dialect::Dialect;
use crate::wire::amqp::error::AmqpError;
use crate::wire::amqp::frame::{
    self, AMQP_HEADER, CONNECTION_CHANNEL, MAX_FRAME_BYTES, MIN_FRAME_BYTES, SASL_HEADER,
};
use crate::wire::amqp::values::{Value, array, described, list};
use crate::wire::auth::access::{Login, plain_login};

/// The one mechanism in which a client proves a key. In the others it brings tokens later.
const PLAIN: &str = "PLAIN";
const MECHANISMS: [&str; 3] = ["MSSBCBS", "ANONYMOUS", PLAIN];
const LOGIN_ACCEPTED: u8 = 0;
const LOGIN_REFUSED: u8 = 1;

/// A key's name and secret, as a client gave them.
pub(crate) struct Credentials {
    pub(crate) name: String,
    pub(crate) secret: String,
}

impl<T: Clone> Connection<T> {
    /// Tells whether a whole header was there.
    pub(super) fn read_protocol_header(&mut self, input: &mut BytesMut) -> Result<bool, AmqpError> {
        if input.len() < AMQP_HEADER.len() {
            return Ok(false);
        }
        let header = input.split_to(AMQP_HEADER.len());
        if header == AMQP_HEADER {
            self.transport.output.extend_from_slice(AMQP_HEADER);
            self.stage = ConnectionStage::AwaitingOpen;
            return Ok(true);
        }
        // A client with another protocol is sent this too, and learns which one is spoken.
        self.transport.output.extend_from_slice(SASL_HEADER);
        if header != SASL_HEADER || self.stage != ConnectionStage::AwaitingFirstHeader {
            return Err(AmqpError::unsupported("only AMQP 1.0 is spoken here"));
        }
        let mechanisms = array(type_code::SYMBOL_32, MECHANISMS.map(Value::from));
        let offer = described(SASL_MECHANISMS, list([mechanisms]));
        frame::put_sasl(&mut self.transport.output, &offer);
        self.stage = ConnectionStage::AwaitingLogin;
        Ok(true)
    }

    pub(super) fn begin_login(&mut self, init: &SaslInit) {
        self.stage = ConnectionStage::CheckingLogin;
        self.transport.report(ConnectionEvent::Login(credentials_in(init)));
    }

    pub(crate) fn answer_login(&mut self, verdict: Result<(), AmqpError>) {
        let code = if verdict.is_ok() { LOGIN_ACCEPTED } else { LOGIN_REFUSED };
        let outcome = described(SASL_OUTCOME, list([Value::U8(code), Value::Null]));
        frame::put_sasl(&mut self.transport.output, &outcome);
        match verdict {
            Ok(()) => self.stage = ConnectionStage::AwaitingSecondHeader,
            Err(error) => self.fail(error),
        }
    }

    pub(super) fn open(&mut self, request: &Open) {
        self.dialect = Dialect::of(request);
        self.transport.max_frame_bytes =
            (request.max_frame_size.0 as usize).clamp(MIN_FRAME_BYTES, MAX_FRAME_BYTES);
        self.heartbeat_interval = frame::heartbeat_interval_for(request);
        let answer = Open {
            container_id: "hearthbus".into(),
            hostname: None,
            max_frame_size: (MAX_FRAME_BYTES as u32).into(),
            channel_max: (MAX_SESSIONS as u16 - 1).into(),
            // The standard asks for half of the real timeout, so that a late heartbeat is not fatal.
            idle_time_out: Some((self.idle_timeout.as_millis() / 2) as u32),
            outgoing_locales: None,
            incoming_locales: None,
            offered_capabilities: None,
            desired_capabilities: None,
            properties: None,
        };
        self.transport.put(CONNECTION_CHANNEL, &frame::with_all_fields(&answer));
        self.stage = ConnectionStage::Open;
    }
}

fn credentials_in(init: &SaslInit) -> Option<Credentials> {
    if init.mechanism.as_str() != PLAIN {
        return None;
    }
    let response: &[u8] = init.initial_response.as_ref().map_or(&[], |response| response);
    let Login { name, secret } = plain_login(response);
    Some(Credentials { name, secret })
}
