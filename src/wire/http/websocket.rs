//! AMQP over a WebSocket. Its binary messages carry the same bytes as a socket of its own would.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use hyper::StatusCode;
use hyper::header::{self, HeaderValue};
use hyper::upgrade::OnUpgrade;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use super::Response;
use super::failure::Failure;
use super::request::RequestHead;
use crate::tier::{KIB, MIB};
use crate::wire::amqp;
use crate::wire::server::listener::{Client, ClientStream, EndpointState};

pub(super) const PATH: &str = "/$servicebus/websocket";
/// Microsoft's name for AMQP, and the standard's.
const SUBPROTOCOLS: [&str; 2] = ["AMQPWSB10", "amqp"];
const MAX_MESSAGE_BYTES: usize = MIB;
/// How much waits in each direction between the WebSocket and AMQP.
const PIPE_BYTES: usize = 64 * KIB;
const READ_BUFFER_BYTES: usize = 16 * KIB;
/// How long a closing WebSocket has to write its last bytes, and to hear the client's close.
const LINGER: Duration = Duration::from_secs(5);

type WebSocket = WebSocketStream<Box<dyn ClientStream>>;

/// Answers a handshake. The client proves its key afterwards, in AMQP.
pub(super) fn accept(head: RequestHead) -> Result<(Response, OnUpgrade), Failure> {
    check_origin(&head)?;
    let subprotocol = choose_subprotocol(&head);
    let mut request = hyper::Request::from_parts(head.parts, ());
    let mut response = create_response(&request).map_err(|cause| {
        Failure::new(StatusCode::BAD_REQUEST, format!("this path takes only WebSockets: {cause}"))
    })?;
    let subprotocol = HeaderValue::from_static(subprotocol?);
    response.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, subprotocol);
    Ok((response.map(|()| Default::default()), hyper::upgrade::on(&mut request)))
}

/// Any web page may open a WebSocket to any address, so without keys only its `Origin` keeps it out.
fn check_origin(head: &RequestHead) -> Result<(), Failure> {
    let host = head.check_host()?;
    if !head.endpoint.options.keys.is_empty() || !head.has_header("origin") {
        return Ok(());
    }
    let origin = head.header("origin").and_then(|origin| origin.split_once("://"));
    if origin.is_some_and(|(_scheme, authority)| host == *authority) {
        return Ok(());
    }
    let text = "without keys, a page from another origin may not connect";
    Err(Failure::new(StatusCode::FORBIDDEN, text))
}

fn choose_subprotocol(head: &RequestHead) -> Result<&'static str, Failure> {
    let lists = head.parts.headers.get_all(header::SEC_WEBSOCKET_PROTOCOL);
    let mut offered = lists.iter().flat_map(|list| list.to_str().unwrap_or_default().split(','));
    let if_served = |name: &str| SUBPROTOCOLS.into_iter().find(|served| *served == name.trim());
    let chosen = offered.find_map(if_served);
    chosen.ok_or_else(|| {
        Failure::new(StatusCode::BAD_REQUEST, "the subprotocol must be AMQPWSB10 or amqp")
    })
}

/// Serves a client whose handshake has been answered.
pub(super) async fn serve(endpoint: Arc<EndpointState>, client: Client) -> io::Result<()> {
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER_BYTES)
        .write_buffer_size(0)
        .max_write_buffer_size(MAX_MESSAGE_BYTES)
        .max_frame_size(Some(MAX_MESSAGE_BYTES))
        .max_message_size(Some(MAX_MESSAGE_BYTES));
    let socket = WebSocket::from_raw_socket(client.stream, Role::Server, Some(config)).await;
    let (amqp_end, socket_end) = tokio::io::duplex(PIPE_BYTES);
    let mut serving = pin!(amqp::serve(endpoint, Client { stream: Box::new(amqp_end), ..client }));
    let mut relaying = pin!(relay(socket, socket_end));
    tokio::select! {
        served = &mut serving => {
            let _ = timeout(LINGER, relaying).await;
            served
        }
        // AMQP still reads what has come, and then finds the end of its input.
        relayed = &mut relaying => relayed.and(serving.await),
    }
}

/// Moves bytes both ways until either side ends. It fails if the client broke the protocol.
async fn relay(socket: WebSocket, pipe: DuplexStream) -> io::Result<()> {
    let (mut sink, mut stream) = socket.split();
    let (from_amqp, to_amqp) = tokio::io::split(pipe);
    let refusal = tokio::select! {
        refusal = take_in(&mut stream, to_amqp) => refusal,
        () = give_out(&mut sink, from_amqp) => None,
    };
    let normal = CloseFrame { code: CloseCode::Normal, reason: "".into() };
    let closing = async {
        let _ = sink.send(Message::Close(Some(refusal.clone().unwrap_or(normal)))).await;
        // Closing with input unread would reset the socket, and the client could lose the last bytes.
        let mut socket = sink.reunite(stream).expect("the halves are of one socket");
        let _ = socket.flush().await;
        socket.get_mut().shutdown().await?;
        tokio::io::copy(socket.get_mut(), &mut tokio::io::sink()).await
    };
    let _ = timeout(LINGER, closing).await;
    refusal.map_or(Ok(()), |close| Err(io::Error::other(close.reason.to_string())))
}

/// Gives the close that the client has earned, unless it ended the connection itself.
async fn take_in(
    stream: &mut SplitStream<WebSocket>,
    mut to_amqp: impl AsyncWrite + Unpin,
) -> Option<CloseFrame> {
    use tungstenite::Error::{Capacity, Protocol, Utf8};
    use tungstenite::error::ProtocolError::ResetWithoutClosingHandshake;
    let (code, reason) = loop {
        match stream.next().await? {
            // If AMQP has ended, its last bytes must still go out.
            Ok(Message::Binary(bytes)) => drop(to_amqp.write_all(&bytes).await),
            Ok(Message::Ping(_) | Message::Pong(_) | Message::Frame(_)) => {}
            Ok(Message::Text(_)) | Err(Utf8(_)) => {
                break (CloseCode::Unsupported, "AMQP needs binary messages".to_owned());
            }
            Err(Capacity(_)) => {
                break (CloseCode::Size, format!("a message may have {MAX_MESSAGE_BYTES} bytes"));
            }
            Err(Protocol(ResetWithoutClosingHandshake)) => return None,
            Err(Protocol(_)) => break (CloseCode::Protocol, "a frame is malformed".to_owned()),
            Ok(Message::Close(_)) | Err(_) => return None,
        }
    };
    Some(CloseFrame { code, reason: reason.into() })
}

async fn give_out(sink: &mut SplitSink<WebSocket, Message>, mut from_amqp: impl AsyncRead + Unpin) {
    let mut bytes = BytesMut::new();
    loop {
        bytes.reserve(READ_BUFFER_BYTES);
        let has_read = from_amqp.read_buf(&mut bytes).await.is_ok_and(|count| count > 0);
        if !has_read || sink.send(Message::Binary(bytes.split().freeze())).await.is_err() {
            return;
        }
    }
}
