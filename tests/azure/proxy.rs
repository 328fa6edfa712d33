//! A proxy on loopback, through which a test sees, changes, stalls and cuts a client's bytes.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToBroker,
    ToClient,
}

/// Bytes on their way, which a meddler may change.
pub struct Chunk {
    /// Connections are counted from zero.
    pub connection: usize,
    pub direction: Direction,
    /// How many bytes came before these in this direction.
    pub offset: usize,
    pub bytes: Vec<u8>,
    /// Whether the connection is cut after these bytes.
    pub is_last: bool,
}

pub struct Proxy {
    address: SocketAddr,
    state: Arc<State>,
}

struct State {
    meddle: Box<dyn Fn(&mut Chunk) + Send + Sync>,
    sockets: Mutex<Vec<TcpStream>>,
    connections: AtomicUsize,
    open_pumps: AtomicUsize,
    is_refusing: AtomicBool,
    is_holding: AtomicBool,
    is_stopped: AtomicBool,
}

impl Proxy {
    pub fn to(broker: SocketAddr) -> Proxy {
        Proxy::meddling(broker, |_| ())
    }

    pub fn meddling(
        broker: SocketAddr,
        meddle: impl Fn(&mut Chunk) + Send + Sync + 'static,
    ) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(State {
            meddle: Box::new(meddle),
            sockets: Mutex::default(),
            connections: AtomicUsize::new(0),
            open_pumps: AtomicUsize::new(0),
            is_refusing: AtomicBool::new(false),
            is_holding: AtomicBool::new(false),
            is_stopped: AtomicBool::new(false),
        });
        let proxy = Proxy { address: listener.local_addr().unwrap(), state: state.clone() };
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                if state.is_stopped.load(SeqCst) {
                    return;
                }
                let connection = state.connections.fetch_add(1, SeqCst);
                if !state.is_refusing.load(SeqCst) {
                    join(&state, connection, client, TcpStream::connect(broker).unwrap());
                }
            }
        });
        proxy
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// How often a client has connected, or tried to.
    pub fn connections(&self) -> usize {
        self.state.connections.load(SeqCst)
    }

    pub fn is_idle(&self) -> bool {
        self.state.open_pumps.load(SeqCst) == 0
    }

    pub fn cut(&self) {
        for socket in self.state.sockets.lock().unwrap().drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// While it refuses, it hangs up on each new connection.
    pub fn refuse(&self, is_refusing: bool) {
        self.state.is_refusing.store(is_refusing, SeqCst);
    }

    /// While it holds, nothing reaches a client.
    pub fn hold(&self, is_holding: bool) {
        self.state.is_holding.store(is_holding, SeqCst);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.is_stopped.store(true, SeqCst);
        self.hold(false);
        self.cut();
        // This wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}

fn join(state: &Arc<State>, connection: usize, client: TcpStream, broker: TcpStream) {
    let copy = |socket: &TcpStream| socket.try_clone().unwrap();
    for (direction, from, to) in
        [(Direction::ToBroker, &client, &broker), (Direction::ToClient, &broker, &client)]
    {
        from.set_nodelay(true).unwrap();
        state.sockets.lock().unwrap().push(copy(from));
        state.open_pumps.fetch_add(1, SeqCst);
        let (state, from, to) = (state.clone(), copy(from), copy(to));
        thread::spawn(move || pump(&state, connection, direction, from, to));
    }
}

fn pump(
    state: &State,
    connection: usize,
    direction: Direction,
    mut from: TcpStream,
    mut to: TcpStream,
) {
    let mut buffer = vec![0; 16 * 1024];
    let mut offset = 0;
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        let mut chunk = Chunk {
            connection,
            direction,
            offset,
            bytes: buffer[..count].to_vec(),
            is_last: false,
        };
        offset += count;
        (state.meddle)(&mut chunk);
        while direction == Direction::ToClient && state.is_holding.load(SeqCst) {
            thread::sleep(Duration::from_millis(1));
        }
        if to.write_all(&chunk.bytes).is_err() || chunk.is_last {
            break;
        }
    }
    let _ = from.shutdown(Shutdown::Both);
    let _ = to.shutdown(Shutdown::Both);
    state.open_pumps.fetch_sub(1, SeqCst);
}

impl Chunk {
    /// Where a position in its direction's stream is in these bytes, if it is.
    pub fn index_of(&self, position: usize) -> Option<usize> {
        position.checked_sub(self.offset).filter(|index| *index < self.bytes.len())
    }

    pub fn cut_at(&mut self, index: usize) {
        self.bytes.truncate(index);
        self.is_last = true;
    }

    pub fn contains(&self, text: &str) -> bool {
        self.bytes.windows(text.len()).any(|window| window == text.as_bytes())
    }
}

/// A number below `limit` that depends only on the three keys.
pub fn draw(seed: usize, stream: usize, question: usize, limit: usize) -> usize {
    let keys = [seed, stream, question].map(|key| (key as u64).to_le_bytes());
    xxhash_rust::xxh3::xxh3_64(keys.as_flattened()) as usize % limit
}
