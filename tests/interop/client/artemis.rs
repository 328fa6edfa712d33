//! Sending, receiving and settling on ActiveMQ Artemis, which makes a queue when it is first used.

use std::time::Duration;

use hearthbus::*;

const PATIENCE: Duration = Duration::from_secs(30);

fn connect(secret: &str, options: ClientOptions) -> Result<Client> {
    let address = std::env::var("HEARTHBUS_ARTEMIS").expect("run this by tests/interop/run client");
    let key = format!("SharedAccessKeyName=root;SharedAccessKey={secret}");
    let string = format!("Endpoint=sb://{address};{key};UseDevelopmentEmulator=true");
    Client::connect_with_options(&string, options).wait()
}

fn open(queue: &str, mode: ReceiveMode) -> (Sender, Receiver) {
    let client = connect("secret", ClientOptions::new()).unwrap();
    (
        client.create_sender(queue).wait().unwrap(),
        client.create_receiver_with_mode(queue, mode).wait().unwrap(),
    )
}

fn next(receiver: &Receiver) -> ReceivedMessage {
    receiver.receive_message_with_max_wait_time(PATIENCE).wait().unwrap().expect("no message came")
}

/// A message that was only locked would come back to a new receiver.
fn is_left_empty(queue: &str) {
    let (_, receiver) = open(queue, ReceiveMode::PeekLock);
    assert!(
        receiver
            .receive_message_with_max_wait_time(Duration::from_secs(1))
            .wait()
            .unwrap()
            .is_none()
    );
}

#[test]
fn a_completed_message_is_gone() {
    let (sender, receiver) = open("completed", ReceiveMode::PeekLock);
    let sent = Message::new("2 lamps")
        .with_message_id("order-17")
        .with_subject("order")
        .with_property("qty", 2);
    sender.send_message(sent.clone()).wait().unwrap();
    let message = next(&receiver);
    assert_eq!((&*message, message.delivery_count()), (&sent, 1));
    receiver.complete_message(&message).wait().unwrap();
    drop((sender, receiver));
    is_left_empty("completed");
}

#[test]
fn an_abandoned_message_comes_again() {
    let (sender, receiver) = open("abandoned", ReceiveMode::PeekLock);
    sender.send_message(Message::new("a")).wait().unwrap();
    receiver.abandon_message(&next(&receiver)).wait().unwrap();
    assert_eq!(next(&receiver).body(), "a");
}

#[test]
fn a_dead_letter_goes_to_the_brokers_own_queue() {
    let (sender, receiver) = open("dead-lettered", ReceiveMode::PeekLock);
    sender.send_message(Message::new("poison")).wait().unwrap();
    receiver
        .settle_message(&next(&receiver), Settlement::dead_letter().with_reason("Bad"))
        .wait()
        .unwrap();
    assert_eq!(next(&open("dead", ReceiveMode::ReceiveAndDelete).1).body(), "poison");
}

#[test]
fn a_deleted_message_needs_no_settlement() {
    let (sender, receiver) = open("deleted", ReceiveMode::ReceiveAndDelete);
    let body: Vec<u8> = (0..1_000_000_u32).map(|index| (index % 251) as u8).collect();
    sender.send_message(Message::new(body.clone())).wait().unwrap();
    assert!(next(&receiver).body() == &body);
    drop((sender, receiver));
    is_left_empty("deleted");
}

#[test]
fn thousands_of_messages_keep_their_order() {
    let (sender, receiver) = open("many", ReceiveMode::PeekLock);
    for number in 0..6000 {
        sender.send_message(Message::new(number.to_string())).wait().unwrap();
    }
    let mut count = 0;
    while count < 6000 {
        // The last batch is short, so the broker must end a drain.
        let messages = receiver.receive_messages_with_max_wait_time(700, PATIENCE).wait().unwrap();
        assert!(!messages.is_empty());
        for message in &messages {
            assert_eq!(message.body(), &count.to_string());
            count += 1;
        }
        receiver.complete_messages(&messages).wait().unwrap();
    }
    assert!(receiver.try_receive_message().wait().unwrap().is_none());
}

#[test]
fn an_idle_connection_answers_its_probes() {
    let client = connect("secret", ClientOptions::new().timeout(Duration::from_secs(3))).unwrap();
    let receiver = client.create_receiver("idle").wait().unwrap();
    client.create_sender("idle").wait().unwrap().send_message(Message::new("a")).wait().unwrap();
    let message = next(&receiver);
    std::thread::sleep(Duration::from_secs(5));
    // Artemis settles only on the link that delivered, so this shows that the link has lasted.
    receiver.complete_message(&message).wait().unwrap();
}

#[test]
fn a_wrong_key_is_unauthorized() {
    assert_eq!(connect("guess", ClientOptions::new()).unwrap_err().kind(), ErrorKind::Unauthorized);
}
