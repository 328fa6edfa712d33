//! A Kafka client that sends exactly the bytes that a test asks for.

use std::io::{Read, Write};
use std::net::TcpStream;

use bytes::Buf;
use hearthbus::*;

use crate::support::*;

/// A request's key and version.
#[derive(Clone, Copy, Debug)]
pub struct Api(pub i16, pub i16);

pub const PRODUCE: Api = Api(0, 3);
pub const FETCH: Api = Api(1, 4);
pub const METADATA: Api = Api(3, 1);
const SASL_HANDSHAKE: Api = Api(17, 1);
const SASL_AUTHENTICATE: Api = Api(36, 0);

pub const NO_ERROR: i16 = 0;
pub const OFFSET_OUT_OF_RANGE: i16 = 1;
pub const CORRUPT_MESSAGE: i16 = 2;
pub const NOT_LEADER_OR_FOLLOWER: i16 = 6;
pub const MESSAGE_TOO_LARGE: i16 = 10;
pub const INVALID_TOPIC: i16 = 17;
pub const INVALID_REQUIRED_ACKS: i16 = 21;
pub const INCONSISTENT_GROUP_PROTOCOL: i16 = 23;
pub const UNKNOWN_MEMBER_ID: i16 = 25;
pub const TOPIC_AUTHORIZATION_FAILED: i16 = 29;
pub const UNSUPPORTED_VERSION: i16 = 35;
pub const INVALID_PARTITIONS: i16 = 37;
pub const INVALID_CONFIG: i16 = 40;
pub const UNSUPPORTED_FOR_MESSAGE_FORMAT: i16 = 43;
pub const OUT_OF_ORDER_SEQUENCE_NUMBER: i16 = 45;
pub const TRANSACTIONAL_ID_AUTHORIZATION_FAILED: i16 = 53;
pub const SASL_AUTHENTICATION_FAILED: i16 = 58;
pub const GROUP_ID_NOT_FOUND: i16 = 69;

pub struct Client(pub TcpStream);

pub fn serve(tier: Tier, options: EndpointOptions) -> (Namespace, Endpoint, Client) {
    let shop = builder(tier).decision_log(9).build().unwrap();
    shop.create_hub("h", HubOptions::new().partitions(1)).unwrap();
    let endpoint = Endpoint::kafka(&shop, options).unwrap();
    let client = Client::new(&endpoint);
    (shop, endpoint, client)
}

pub fn open() -> (Namespace, Endpoint, Client) {
    serve(Tier::Premium, EndpointOptions::new())
}

pub fn text(text: &str) -> Vec<u8> {
    [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat()
}

pub fn blob(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// The topic `h` and its partition 0, each as the only one of an array.
pub const ONLY: [u8; 15] = [0, 0, 0, 1, 0, 1, b'h', 0, 0, 0, 1, 0, 0, 0, 0];

impl Client {
    pub fn new(endpoint: &Endpoint) -> Client {
        let socket = TcpStream::connect(endpoint.address()).unwrap();
        socket.set_read_timeout(Some(secs(30))).unwrap();
        Client(socket)
    }

    pub fn put(&mut self, Api(key, version): Api, body: &[u8]) {
        let header = [key.to_be_bytes(), version.to_be_bytes(), [0; 2], [0, 9], [0; 2]].concat();
        self.0.write_all(&blob(&[&header, body].concat())).unwrap();
    }

    /// `None` if the server closed the connection.
    pub fn take(&mut self) -> Option<Bytes> {
        let mut size = [0; 4];
        if let Err(error) = self.0.read_exact(&mut size) {
            assert_ne!(error.kind(), std::io::ErrorKind::WouldBlock);
            return None;
        }
        let mut answer = vec![0; u32::from_be_bytes(size) as usize];
        self.0.read_exact(&mut answer).unwrap();
        assert_eq!(answer[..4], [0, 0, 0, 9]);
        Some(Bytes::from(answer).slice(4..))
    }

    pub fn ask(&mut self, request: Api, body: &[u8]) -> Option<Bytes> {
        self.put(request, body);
        self.take()
    }

    /// The offset, or the error's code.
    pub fn produce(&mut self, batch: &[u8]) -> Result<i64, i16> {
        let body = [&[0xFF, 0xFF, 0, 1, 0, 0, 0, 0][..], &ONLY, &blob(batch)].concat();
        let mut answer = self.ask(PRODUCE, &body).unwrap().slice(ONLY.len()..);
        match answer.get_i16() {
            NO_ERROR => Ok(answer.get_i64()),
            code => Err(code),
        }
    }

    pub fn start_fetch(&mut self, offset: i64, max_wait: u32) {
        let limits = [u32::MAX, max_wait, 1, 1 << 20].map(u32::to_be_bytes).concat();
        self.put(FETCH, &[&limits, &[0][..], &ONLY, &offset.to_be_bytes(), &[0, 1, 0, 0]].concat());
    }

    /// The batches, or the error's code.
    pub fn fetched(&mut self) -> Result<Bytes, i16> {
        let mut answer = self.take().unwrap().slice(4 + ONLY.len()..);
        match answer.get_i16() {
            NO_ERROR => Ok(answer.slice(24..)),
            code => Err(code),
        }
    }

    /// The error's code.
    pub fn log_in(&mut self, user: &str, password: &str) -> i16 {
        self.ask(SASL_HANDSHAKE, &text("PLAIN")).unwrap();
        let credentials = blob(format!("\0{user}\0{password}").as_bytes());
        self.ask(SASL_AUTHENTICATE, &credentials).unwrap().get_i16()
    }
}
