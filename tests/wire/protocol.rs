//! Credit, windows, frames and time, and clients that misbehave.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::pin::pin;
use std::sync::{Arc, Barrier};
use std::task::{Context, Wake};
use std::time::Duration;

use crate::client::*;
use crate::list;

#[test]
fn an_endpoint_can_live_inside_a_runtime() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let (_shop, endpoint, mut client) = connected();
        let sender = client.sender("q");
        client.send(sender, &[data("a")]).unwrap();
        drop(endpoint);
        assert_eq!(client.socket.read(&mut [0]).unwrap_or(0), 0);
    });
}

#[test]
fn a_port_that_is_taken_is_refused() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let (shop, endpoint) = serve(EndpointOptions::new());
        let taken = Endpoint::amqp(&shop, EndpointOptions::new().port(endpoint.address().port()));
        taken.is(AddressUnavailable, "cannot listen on 127.0.0.1:");
    });
}

#[test]
fn a_stopped_endpoint_leaves_the_namespace_open() {
    let (shop, endpoint, mut client) = connected();
    let sender = client.sender("q");
    client.send(sender, &[data("a")]).unwrap();
    drop(endpoint);
    assert_eq!(shop.counts("q").unwrap().active(), 1);
}

/// The receiver gave a credit of two, and "q" had three messages.
fn with_credit_used_up() -> (Namespace, Endpoint, Client, u32) {
    let (shop, endpoint, mut client) = connected();
    fill(&shop, 3, 1);
    let receiver = client.receiver("q", 2);
    assert_eq!(client.untaken(TRANSFER), 2);
    (shop, endpoint, client, receiver)
}

#[test]
fn credit_bounds_deliveries() {
    let (shop, _endpoint, mut client, receiver) = with_credit_used_up();
    assert_eq!(shop.inspect("q").unwrap().locked().len(), 2);
    // The client has yet to count those two, so they come out of the new credit.
    client.flow(receiver, 0, 2);
    assert_eq!(client.untaken(TRANSFER), 2);
}

#[test]
fn a_drain_uses_up_the_credit_that_is_left() {
    let (shop, _endpoint, mut client, receiver) = with_credit_used_up();
    client.drain(receiver, 2, 5);
    let drained = std::iter::repeat_with(|| client.take(FLOW).fields)
        .find(|flow| *flow.at(4) == receiver.into())
        .unwrap();
    assert_eq!(
        [5, 6, 8].map(|at| drained.at(at).clone()),
        [7_u32.into(), 0_u32.into(), true.into()]
    );
    fill(&shop, 1, 1);
    assert_eq!(client.untaken(TRANSFER), 3);
}

#[test]
fn a_drain_or_a_withdrawn_credit_ends_a_wait() {
    for drains in [true, false] {
        let (shop, _endpoint, mut client) = connected();
        let receiver = client.receiver("q", 5);
        shop.wait_for_receivers("q", 1).wait().unwrap();
        if drains {
            client.drain(receiver, 0, 5);
        } else {
            client.flow(receiver, 0, 0);
        }
        assert_eq!(client.untaken(DETACH), 0);
        fill(&shop, 1, 1);
        assert_eq!(
            (client.untaken(TRANSFER), shop.inspect("q").unwrap().available().len()),
            (0, 1)
        );
    }
}

#[test]
fn a_large_message_goes_in_the_clients_frames_as_its_window_opens() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let mut client = Client::raw(&endpoint);
    client.window = 3;
    let mut client = client.open(list!["test", Null, 512_u32]);
    fill(&shop, 2, 2000);
    let receiver = client.receiver("q", 2);
    assert_eq!(client.untaken(TRANSFER), 3);
    client.window = 100;
    client.flow(receiver, 0, 2);
    for n in 0..2 {
        assert_eq!(client.receive().section(DATA), binary([n; 2000]));
    }
    assert!(client.frames_taken >= 2 * 2000 / 512);
}

#[test]
fn a_senders_allowance_is_renewed_as_it_goes() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    for _ in 0..5600 {
        client.send(sender, &[data("a")]).unwrap();
    }
    let mut last = Null;
    while client.passed(FLOW) > 0 {
        last = client.take(FLOW).fields;
    }
    assert_eq!([0, 5, 6].map(|at| last.at(at).clone()), [5500_u32, 5500, 1000].map(Value::from));
    assert_eq!(shop.counts("q").unwrap().active(), 5600);
}

#[test]
fn a_message_above_the_limit_costs_only_its_delivery() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    assert_eq!(
        client.send(sender, &[data(vec![0; 1 << 20])]).unwrap_err(),
        "amqp:link:message-size-exceeded"
    );
    client.send(sender, &[data(vec![7; 1_000_000])]).unwrap();
    assert_eq!(
        shop.create_receiver("q").unwrap().receive_message().now().body()[..],
        vec![7; 1_000_000]
    );
}

#[test]
fn heartbeats_run_on_real_time() {
    let (_, endpoint) = serve(EndpointOptions::new());
    let mut client = Client::raw(&endpoint).open(list!["test", Null, Null, Null, 50_u32]);
    assert_eq!(client.next_frame().code, 0);
}

#[test]
fn an_idle_connection_is_closed_on_real_time() {
    let (_, endpoint) = serve(EndpointOptions::new().idle_timeout(secs(1)));
    assert_eq!(Client::new(&endpoint).closed(), "amqp:connection:forced");
}

#[test]
fn an_unfinished_handshake_is_ended_on_real_time() {
    let short = Duration::from_millis(200);
    let (_, endpoint) = serve(EndpointOptions::new().handshake_timeout(short));
    for start in [&b""[..], b"AMQ", b"GET / HT", b"\x16\x03"] {
        let mut socket = Client::raw(&endpoint).socket;
        socket.write_all(start).unwrap();
        assert!(socket.read_to_end(&mut Vec::new()).is_ok(), "{start:?}");
    }
}

#[test]
fn a_malformed_frame_costs_only_its_own_connection() {
    let (_, endpoint, mut bystander) = connected();
    let nested = [[0, 0x53, 0x13].repeat(20_000), vec![0x45]].concat();
    let billions = [0, 0x53, 0x13, 0xC0, 11, 1, 0xF0, 0, 0, 0, 5, 0xFF, 0xFF, 0xFF, 0xFF, 0x40];
    for body in [&nested[..], &billions, b"text", &encode(&[described(FLOW, list!["wrong"])])] {
        let mut client = Client::new(&endpoint);
        client.put_bytes(body);
        assert_eq!(client.closed(), "amqp:decode-error");
    }
    let mut client = Client::new(&endpoint);
    client.socket.write_all(&[0xFF, 0, 0, 0, 2, 0, 0, 0]).unwrap();
    assert_eq!(client.closed(), "amqp:connection:framing-error");
    let sender = bystander.sender("q");
    bystander.transfer(sender, 0, &nested);
    assert_eq!(bystander.outcome().unwrap_err(), "amqp:decode-error");
    bystander.send(sender, &[data("a")]).unwrap();
}

#[test]
fn what_a_stalled_or_vanished_client_never_got_goes_back_uncounted() {
    for settle_mode in [UNSETTLED, SETTLED] {
        let (shop, endpoint) = serve(EndpointOptions::new());
        let mut client = Client::raw(&endpoint);
        client.window = 1;
        let mut client = client.open(list!["test"]);
        fill(&shop, 5, 1);
        let receiver = client.attach("q", Role::Receiver, settle_mode, Null, Null);
        client.attached().unwrap();
        client.flow(receiver, 0, 5);
        assert_eq!(client.untaken(TRANSFER), 1);
        drop(client);
        let receiver = shop.create_receiver("q").unwrap();
        let mut back: Vec<_> = (0..4).map(|_| receiver.receive_message().wait().unwrap()).collect();
        back.sort_by_key(ReceivedMessage::sequence_number);
        assert!(
            back.iter()
                .map(|message| (message.body()[0], message.delivery_count()))
                .eq((1..5).map(|n| (n, 1)))
        );
    }
}

#[test]
fn a_client_whose_window_is_shut_holds_no_locks() {
    let (shop, endpoint) = serve(EndpointOptions::new());
    let mut client = Client::raw(&endpoint);
    client.window = 1;
    let mut client = client.open(list!["test"]);
    fill(&shop, 3, 1);
    let receiver = client.receiver("q", 3);
    client.receive();
    let other = shop.create_receiver("q").unwrap();
    for _ in 0..2 {
        let taken = other.receive_message().wait().unwrap();
        other.complete_message(&taken).wait().unwrap();
        assert_eq!(taken.delivery_count(), 1);
    }
    fill(&shop, 1, 9);
    assert_eq!((client.untaken(TRANSFER), shop.inspect("q").unwrap().available().len()), (0, 1));
    client.flow(receiver, 1, 2);
    assert_eq!(client.receive().section(DATA), binary([0; 9]));
}

#[test]
fn connections_have_a_limit() {
    let (_, endpoint) = serve(EndpointOptions::new().max_connections(1));
    let _first = Client::new(&endpoint);
    assert_eq!(TcpStream::connect(endpoint.address()).unwrap().read(&mut [0]).unwrap_or(0), 0);
}

#[test]
fn a_connections_links_have_a_limit() {
    let (_, _endpoint, mut client) = connected();
    for _ in 0..10_000 {
        client.try_link("q", Role::Receiver).unwrap();
    }
    client.attach("q", Role::Receiver, UNSETTLED, Null, Null);
    assert_eq!(client.closed(), "amqp:resource-limit-exceeded");
}

#[test]
fn a_connection_that_is_held_up_holds_up_no_other() {
    /// Holds the thread that wakes it, as a long call would.
    struct Holding(Barrier, Barrier);
    impl Wake for Holding {
        fn wake(self: Arc<Self>) {
            self.0.wait();
            self.1.wait();
        }
    }
    let (shop, endpoint, mut slow) = connected();
    shop.create_queue("other", QueueOptions::new()).unwrap();
    let receiver = shop.create_receiver("q").unwrap();
    let holding = Arc::new(Holding(Barrier::new(2), Barrier::new(2)));
    let mut receive = pin!(receiver.receive_message());
    let waker = holding.clone().into();
    assert!(receive.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    let link = slow.sender("q");
    slow.transfer(link, 0, &encode(&[data("a")]));
    holding.0.wait();

    let sent = std::thread::scope(|scope| {
        let quick = scope.spawn(|| {
            let mut quick = Client::new(&endpoint);
            let link = quick.sender("other");
            quick.send(link, &[data("b")])
        });
        quick.join()
    });
    holding.1.wait();
    assert_eq!(sent.unwrap(), Ok(()));
}

#[test]
#[cfg(target_os = "linux")]
fn segments_are_small_enough_for_the_older_dotnet_clients_buffers() {
    let (_shop, _endpoint, client) = connected();
    assert!(socket2::SockRef::from(&client.socket).tcp_mss().unwrap() <= 1400);
}
