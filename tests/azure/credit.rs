//! What a connected receiver asks the broker for, and what becomes of messages that come late.

use hearthbus::*;

use crate::proxy::Proxy;
use crate::site::*;
use crate::support::Task;

/// Leaves messages on their way to a receive that has been dropped.
fn drop_a_receive(served: &Served, proxy: &Proxy, receiver: &Receiver, bodies: &[&'static str]) {
    proxy.hold(true);
    served.fill("plain", bodies);
    let receive = Task::waiting(receiver.receive_messages(bodies.len()));
    eventually("the broker has sent them", || match receiver.receive_mode() {
        ReceiveMode::PeekLock => served.locked("plain") == bodies.len(),
        _ => served.shop.counts("plain").unwrap().active() == 0,
    });
    drop(receive);
    proxy.hold(false);
}

#[test]
fn what_comes_late_goes_to_the_next_receive() {
    for mode in [ReceiveMode::PeekLock, ReceiveMode::ReceiveAndDelete] {
        let (served, proxy, receiver) = through_proxy(mode);
        drop_a_receive(&served, &proxy, &receiver, &["a", "b"]);
        let messages = take(&receiver, 2);
        assert_eq!(
            (texts(&messages), messages[0].delivery_count()),
            (vec!["a".into(), "b".into()], 1)
        );
    }
}

#[test]
fn what_no_receive_comes_for_is_released() {
    let (served, proxy, receiver) = through_proxy(ReceiveMode::PeekLock);
    drop_a_receive(&served, &proxy, &receiver, &["a"]);
    assert_eq!(next(&served.shop.create_receiver("plain").unwrap()).delivery_count(), 1);
    is_empty(&receiver);
}

#[test]
fn the_last_handle_releases_what_it_holds() {
    let served = Served::standard();
    served.fill("plain", &["a", "b", "c"]);
    let receiver = served
        .client_with(ClientOptions::new().prefetch(10))
        .create_receiver("plain")
        .wait()
        .unwrap();
    eventually("all are fetched", || served.locked("plain") == 3);
    drop(receiver);
    let messages = take(&served.shop.create_receiver("plain").unwrap(), 3);
    assert!(messages.iter().all(|message| message.delivery_count() == 1));
}

#[test]
fn a_deleted_message_that_has_arrived_survives_a_cut() {
    let (served, proxy, receiver) = through_proxy(ReceiveMode::ReceiveAndDelete);
    drop_a_receive(&served, &proxy, &receiver, &["a", "b"]);
    assert_eq!(text(&next(&receiver)), "a");
    // The reply to this comes after the second message.
    receiver.peek_message().wait().unwrap();
    proxy.cut();
    receiver.peek_message().wait().unwrap();
    served.fill("plain", &["c"]);
    assert_eq!(texts(&take(&receiver, 2)), ["b", "c"]);
}

#[test]
fn a_receive_that_has_ended_leaves_no_credit() {
    let served = Served::standard();
    let receiver = served.client().create_receiver("plain").wait().unwrap();
    served.fill("plain", &["a"]);
    assert_eq!(receiver.receive_messages(100).wait().unwrap().len(), 1);
    served.fill("plain", &["b"]);
    receiver.peek_message().wait().unwrap();
    assert_eq!(served.locked("plain"), 1);
}

#[test]
fn a_batch_holds_all_that_is_there() {
    let served = Served::standard();
    served.fill("plain", &["a"; 1200]);
    let receiver = served.client().create_receiver("plain").wait().unwrap();
    assert_eq!(receiver.try_receive_messages(usize::MAX).wait().unwrap().len(), 1000);
    assert_eq!(receiver.try_receive_messages(500).wait().unwrap().len(), 200);
}

#[test]
fn prefetch_holds_no_more_than_its_count() {
    let served = Served::standard();
    served.fill("plain", &["a"; 30]);
    let receiver = served
        .client_with(ClientOptions::new().prefetch(10))
        .create_receiver("plain")
        .wait()
        .unwrap();
    eventually("ten are fetched", || served.locked("plain") == 10);
    let messages = take(&receiver, 6);
    receiver.complete_messages(&messages).wait().unwrap();
    eventually("ten are fetched again", || served.locked("plain") == 10);
    assert_eq!(take(&receiver, 24).len(), 24);
}

#[test]
fn each_of_many_waiting_receives_gets_a_message() {
    let served = Served::standard();
    let receiver = served.client().create_receiver("plain").wait().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                for _ in 0..20 {
                    receiver.complete_message(&next(&receiver)).wait().unwrap();
                }
            });
        }
        for _ in 0..80 {
            served.fill("plain", &["a"; 4]);
            std::thread::sleep(millis(1));
        }
    });
    assert_eq!(served.shop.counts("plain").unwrap().active(), 0);
}

#[test]
fn receives_that_are_all_dropped_early_keep_a_sessions_order() {
    let served = Served::standard();
    let messages = (0..100).map(|number| Message::new(number.to_string()).with_session_id("a"));
    served.shop.create_sender("sessions").unwrap().send_messages(messages).wait().unwrap();
    let session =
        served.client().sessions("sessions").wait().unwrap().accept_session("a").wait().unwrap();
    let mut bodies = Vec::new();
    eventually("all have come", || {
        if let Some(messages) =
            Task::new(session.receive_messages(7.min(100 - bodies.len()))).poll()
        {
            bodies.extend(texts(&messages.unwrap()));
        }
        bodies.len() == 100
    });
    assert!(bodies.into_iter().eq((0..100).map(|number| number.to_string())));
}

#[test]
fn more_frames_than_a_window_holds_pass_both_ways() {
    let served = Served::standard();
    let client = served.client();
    let sender = client.create_sender("plain").wait().unwrap();
    let mut sends: Vec<_> =
        (0..5200).map(|_| Task::new(sender.send_message(Message::new("a")))).collect();
    eventually("all are sent", || {
        sends.retain_mut(|send| send.poll().map(Result::unwrap).is_none());
        sends.is_empty()
    });
    take(&client.create_receiver("plain").wait().unwrap(), 5200);
}

#[test]
fn a_message_larger_than_the_output_buffer_passes() {
    let shop = Namespace::builder("shop").tier(Tier::Premium).build().unwrap();
    let served = Served { endpoint: Endpoint::amqp(&shop, EndpointOptions::new()).unwrap(), shop };
    served
        .shop
        .create_queue("large", QueueOptions::new().max_message_size_in_kilobytes(10_240))
        .unwrap();
    let client = served.client();
    let body: Vec<u8> = (0..5_000_000_u32).map(|index| (index % 251) as u8).collect();
    client
        .create_sender("large")
        .wait()
        .unwrap()
        .send_message(Message::new(body.clone()))
        .wait()
        .unwrap();
    assert!(next(&client.create_receiver("large").wait().unwrap()).body() == &body);
}

#[test]
fn credit_is_taken_back_while_another_receive_waits() {
    let (served, _proxy, receiver) = through_proxy(ReceiveMode::ReceiveAndDelete);
    let mut waiting = Task::waiting(receiver.receive_message());
    assert!(receiver.try_receive_messages(50).wait().unwrap().is_empty());
    served.fill("plain", &["a"; 30]);
    eventually("one has come", || waiting.poll().is_some());
    receiver.peek_message().wait().unwrap();
    assert_eq!(served.shop.counts("plain").unwrap().active(), 29);
}

#[test]
fn what_a_slow_receiver_leaves_is_released() {
    let (served, proxy, receiver) = through_proxy(ReceiveMode::PeekLock);
    drop_a_receive(&served, &proxy, &receiver, &["a"; 100]);
    eventually("the rest are released", || {
        receiver.complete_message(&next(&receiver)).wait().unwrap();
        std::thread::sleep(millis(100));
        served.locked("plain") == 0
    });
    assert!(served.shop.counts("plain").unwrap().active() > 0);
}

#[test]
fn a_locked_message_does_not_outlive_its_link() {
    let served = Served::standard();
    let proxy = Proxy::to(served.endpoint.address());
    let client = served.client_through(&proxy, ClientOptions::new().prefetch(5));
    served.fill("plain", &["a"]);
    let receiver = client.create_receiver("plain").wait().unwrap();
    eventually("it is fetched", || served.locked("plain") == 1);
    // The reply to the first peek comes after the message, and the second finds the cut.
    receiver.peek_message().wait().unwrap();
    proxy.cut();
    receiver.peek_message().wait().unwrap();
    is_empty(&receiver);
}

#[test]
fn a_broker_that_gives_up_early_is_not_asked_without_pause() {
    let served = Served::standard();
    let sessions = served.client().sessions("sessions").wait().unwrap();
    let fault = Fault::fail(ErrorKind::ServiceTimeout).during(Operation::Session);
    let fault = served.shop.inject(fault).unwrap();
    sessions.accept_next_session_with_max_wait_time(millis(900)).wait().unwrap_err();
    assert!(fault.hits() <= 2, "{}", fault.hits());
}
