use crate::shop::*;

const DISABLED: &str = "Messaging entity 'q' is currently disabled";

fn set_status(shop: &Shop, status: EntityStatus) {
    shop.change("q", |options| options.status(status));
}

/// "q" has the dead letter "dead", and the receiver holds a lock on the returned message.
fn queue_in_use() -> (Shop, Sender, Receiver, ReceivedMessage) {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["dead", "held"]);
    let held = receiver.try_receive_messages(2).now();
    receiver.dead_letter_message(&held[0]).now();
    (shop, sender, receiver, held[1].clone())
}

#[test]
fn a_queue_disabled_for_sending_refuses_only_sends() {
    let (shop, sender, receiver, _) = queue_in_use();
    set_status(&shop, EntityStatus::SendDisabled);
    sender
        .send_message(message("x"))
        .fails(MessagingEntityDisabled, &format!("{DISABLED} for Send operations"));
    Task::waiting(receiver.receive_message());
}

#[test]
fn a_queue_disabled_for_receiving_refuses_its_receivers() {
    let (shop, sender, receiver, held) = queue_in_use();
    set_status(&shop, EntityStatus::SendDisabled);
    let waiting = Task::waiting(receiver.receive_message());
    set_status(&shop, EntityStatus::ReceiveDisabled);
    waiting.finish().is(MessagingEntityDisabled, DISABLED);
    send(&sender, &["kept"]);
    receiver.peek_message().fails(MessagingEntityDisabled, DISABLED);
    receiver.complete_message(&held).fails(MessagingEntityDisabled, DISABLED);
}

#[test]
fn a_disabled_queue_serves_only_its_dead_letters() {
    let (shop, sender, receiver, _) = queue_in_use();
    send(&sender, &["kept"]);
    set_status(&shop, EntityStatus::Disabled);
    sender.send_message(message("x")).fails(MessagingEntityDisabled, DISABLED);
    receiver.try_receive_message().fails(MessagingEntityDisabled, DISABLED);
    assert_eq!(ids(&shop.dead_letters("q")), ["dead"]);
}

#[test]
fn a_disabled_queue_keeps_its_messages() {
    let (shop, sender, receiver, held) = queue_in_use();
    set_status(&shop, EntityStatus::ReceiveDisabled);
    send(&sender, &["kept"]);
    receiver.complete_message(&held).fails(MessagingEntityDisabled, DISABLED);
    set_status(&shop, EntityStatus::Disabled);
    sender.send_message(message("x")).fails(MessagingEntityDisabled, DISABLED);
    set_status(&shop, EntityStatus::Active);
    receiver.complete_message(&held).now();
    assert_eq!(ids(&shop.drain("q")), ["kept"]);
}

#[test]
fn a_queue_that_starts_disabled_refuses_receives_while_empty() {
    let (shop, _, receiver) = Shop::with(queue().status(EntityStatus::Disabled));
    receiver.try_receive_message().fails(MessagingEntityDisabled, "disabled");
    shop.queue("s", queue().requires_session().status(EntityStatus::ReceiveDisabled));
    let sessions = shop.sessions("s").unwrap();
    sessions.try_accept_next_session().fails(MessagingEntityDisabled, "disabled");
    sessions.accept_session("a").fails(MessagingEntityDisabled, "disabled");
}

const OFF: &str = "t/Subscriptions/off";
const ON: &str = "t/Subscriptions/on";

/// The topic took "a" and was then disabled. Meanwhile the message "later" has become due.
fn disabled_topic() -> Shop {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    shop.subscribe("off", subscription().status(EntityStatus::Disabled));
    shop.subscribe("on", subscription());
    send(&sender, &["a"]);
    sender.schedule_message(message("later"), shop.later(10)).now();
    shop.update_topic("t", TopicOptions::new().status(EntityStatus::Disabled)).unwrap();
    sender.send_message(message("x")).fails(MessagingEntityDisabled, "'t'");
    shop.pass(100);
    shop
}

#[test]
fn a_disabled_topic_can_be_drained() {
    assert_eq!(ids(&disabled_topic().drain(ON)), ["a"]);
}

#[test]
fn a_disabled_subscription_fills() {
    let shop = disabled_topic();
    shop.receiver(OFF).try_receive_message().fails(MessagingEntityDisabled, OFF);
    assert_eq!(shop.active(OFF), 1);
}

#[test]
fn a_disabled_topic_holds_what_is_due_until_it_is_enabled() {
    let shop = disabled_topic();
    shop.drain(ON);
    let receiver = shop.receiver(ON);
    let waiting = Task::waiting(receiver.receive_message());
    shop.update_topic("t", TopicOptions::new()).unwrap();
    assert_eq!(waiting.finish().unwrap().enqueued_time(), shop.later(0));
}

#[test]
fn a_status_must_suit_the_kind_of_entity() {
    let shop = Shop::new();
    shop.topic(TopicOptions::new());
    shop.subscribe("on", subscription());
    shop.update_topic("t", TopicOptions::new().status(EntityStatus::ReceiveDisabled))
        .is(Argument, "cannot have");
    shop.update_subscription("t", "on", subscription().status(EntityStatus::SendDisabled))
        .is(Argument, "cannot have");
}

#[test]
fn a_topic_that_starts_disabled_schedules_once_it_is_enabled() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new().status(EntityStatus::Disabled));
    let path = shop.subscribe("s", subscription());
    shop.update_topic("t", TopicOptions::new()).unwrap();
    sender.schedule_message(message("a"), shop.later(10)).now();
    shop.pass(10);
    assert_eq!(shop.active(&path), 1);
}

#[test]
fn a_scheduled_message_can_be_cancelled_while_only_sending_is_disabled() {
    let (shop, sender, _) = Shop::with(queue());
    let number = sender.schedule_message(message("a"), shop.later(60)).now();
    shop.change("q", |options| options.status(EntityStatus::Disabled));
    sender.cancel_scheduled_message(number).fails(MessagingEntityDisabled, "disabled");
    shop.change("q", |options| options.status(EntityStatus::SendDisabled));
    sender.cancel_scheduled_message(number).now();
    assert_eq!(shop.counts("q").unwrap().scheduled(), 0);
}
