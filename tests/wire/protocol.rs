//! Credit, windows, frames and time, and clients that misbehave.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::client::*;
use crate::list;

#[test]
fn it_starts_and_stops_inside_a_runtime_and_leaves_the_namespace_open() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let (shop, endpoint, mut client) = connected();
        let (sender, address) = (client.sender("q"), endpoint.address());
        client.send(sender, &[data("a")]).unwrap();
        let taken = Endpoint::amqp(&shop, EndpointOptions::new().port(address.port()));
        taken.is(AddressUnavailable, "cannot listen on 127.0.0.1:");
        drop(endpoint);
        assert_eq!(client.socket.read(&mut [0]).unwrap_or(0), 0);
        assert_eq!(shop.counts("q").unwrap().active(), 1);
    });
}

#[test]
fn credit_bounds_deliveries_and_a_drain_uses_up_the_rest() {
    let (shop, _endpoint, mut client) = connected();
    fill(&shop, 3, 1);
    let receiver = client.receiver("q", 2);
    assert_eq!((client.untaken(TRANSFER), shop.inspect("q").unwrap().locked().len()), (2, 2));
    // The client has yet to count those two, so they come out of the new credit.
    client.flow(receiver, 0, 2, false);
    assert_eq!(client.untaken(TRANSFER), 2);
    client.flow(receiver, 2, 5, true);
    let drained = std::iter::repeat_with(|| client.take(FLOW).fields)
        .find(|own| *own.at(4) == receiver.into())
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
        client.flow(receiver, 0, if drains { 5 } else { 0 }, drains);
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
    client.flow(receiver, 0, 2, false);
    for n in 0..2 {
        assert_eq!(client.receive().section(0x75), binary([n; 2000]));
    }
    assert!(client.frames_taken >= 2 * 2000 / 512);
}

#[test]
fn a_sender_gets_more_credit_and_window_as_it_goes() {
    let (shop, _endpoint, mut client) = connected();
    let sender = client.sender("q");
    (0..5600).for_each(|_| client.send(sender, &[data("a")]).unwrap());
    let last = std::iter::from_fn(|| (client.passed(FLOW) > 0).then(|| client.take(FLOW).fields))
        .last()
        .unwrap();
    assert_eq!([0, 5, 6].map(|at| last.at(at).clone()), [5500_u32, 5500, 1000].map(Value::from));
    assert_eq!(shop.counts("q").unwrap().active(), 5600);
}

#[test]
fn a_message_above_the_limit_is_refused_and_the_link_goes_on() {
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
fn heartbeats_and_timeouts_run_on_real_time() {
    let short = Duration::from_millis(200);
    let (_, endpoint) = serve(EndpointOptions::new());
    assert_eq!(
        Client::raw(&endpoint).open(list!["test", Null, Null, Null, 50_u32]).next_frame().code,
        0
    );
    let (_, endpoint) = serve(EndpointOptions::new().idle_timeout(secs(1)));
    assert_eq!(Client::new(&endpoint).closed(), "amqp:connection:forced");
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
    for settle_mode in [0, 1] {
        let (shop, endpoint) = serve(EndpointOptions::new());
        let mut client = Client::raw(&endpoint);
        client.window = 1;
        let mut client = client.open(list!["test"]);
        fill(&shop, 5, 1);
        let receiver = client.attach("q", true, settle_mode, Null, Null);
        client.attached().unwrap();
        client.flow(receiver, 0, 5, false);
        assert_eq!(client.untaken(TRANSFER), 1);
        drop(client);
        let receiver = shop.create_receiver("q").unwrap();
        let mut back: Vec<_> = (0..4).map(|_| receiver.receive_message().wait().unwrap()).collect();
        back.sort_by_key(ReceivedMessage::sequence_number);
        assert!(
            back.iter().map(|own| (own.body()[0], own.delivery_count())).eq((1..5).map(|n| (n, 1)))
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
        assert_eq!(
            other.complete_message(&taken).wait().map(|()| taken.delivery_count()).unwrap(),
            1
        );
    }
    fill(&shop, 1, 9);
    assert_eq!((client.untaken(TRANSFER), shop.inspect("q").unwrap().available().len()), (0, 1));
    client.flow(receiver, 1, 2, false);
    assert_eq!(client.receive().section(0x75), binary([0; 9]));
}

#[test]
fn connections_and_links_have_limits() {
    let (_, endpoint) = serve(EndpointOptions::new().max_connections(1));
    let mut client = Client::new(&endpoint);
    assert_eq!(TcpStream::connect(endpoint.address()).unwrap().read(&mut [0]).unwrap_or(0), 0);
    for _ in 0..10_000 {
        client.try_link("q", true).unwrap();
    }
    client.attach("q", true, 0, Null, Null);
    assert_eq!(client.closed(), "amqp:resource-limit-exceeded");
}

#[test]
fn transactions_and_websockets_are_refused_by_name() {
    let (_, endpoint, mut client) = connected();
    client.put(ATTACH, list!["t", 9_u32, false, Null, Null, Null, described(0x30, list![])]);
    assert_eq!(client.attached().unwrap_err(), "amqp:not-implemented");
    let (status, text) = http(
        &endpoint,
        "GET /$servicebus/websocket",
        "Host: localhost\r\nUpgrade: websocket\r\n",
        "",
    );
    assert!(status == 501 && text.contains("WebSockets"), "{text}");
}

#[test]
#[cfg(target_os = "linux")]
fn segments_are_small_enough_for_the_older_dotnet_clients_buffers() {
    let (_shop, _endpoint, client) = connected();
    assert!(socket2::SockRef::from(&client.socket).tcp_mss().unwrap() <= 1400);
}
