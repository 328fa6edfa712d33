use crate::shop::*;

#[test]
fn a_disabled_queue_keeps_its_messages_and_serves_its_dead_letters() {
    let (shop, sender, receiver) = Shop::with(queue());
    send(&sender, &["dead", "held"]);
    let held = receiver.try_receive_messages(2).now();
    receiver.dead_letter_message(&held[0]).now();
    let set = |status| shop.change("q", |options| options.status(status));

    set(EntityStatus::SendDisabled);
    let text = "Messaging entity 'q' is currently disabled";
    sender
        .send_message(message("x"))
        .fails(MessagingEntityDisabled, &format!("{text} for Send operations"));
    let waiting = Task::waiting(receiver.receive_message());
    set(EntityStatus::ReceiveDisabled);
    waiting.finish().is(MessagingEntityDisabled, text);
    send(&sender, &["kept"]);
    receiver.peek_message().fails(MessagingEntityDisabled, text);
    receiver.complete_message(&held[1]).fails(MessagingEntityDisabled, text);

    set(EntityStatus::Disabled);
    sender.send_message(message("x")).fails(MessagingEntityDisabled, text);
    receiver.try_receive_message().fails(MessagingEntityDisabled, text);
    assert_eq!(ids(&shop.dead_letters("q")), ["dead"]);
    set(EntityStatus::Active);
    receiver.complete_message(&held[1]).now();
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

#[test]
fn a_disabled_topic_drains_and_a_disabled_subscription_fills() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let off = shop.subscribe("off", subscription().status(EntityStatus::Disabled));
    let on = shop.subscribe("on", subscription());
    send(&sender, &["a"]);
    sender.schedule_message(message("later"), shop.later(10)).now();
    shop.update_topic("t", TopicOptions::new().status(EntityStatus::Disabled)).unwrap();
    sender.send_message(message("x")).fails(MessagingEntityDisabled, "'t'");
    shop.receiver(&off).try_receive_message().fails(MessagingEntityDisabled, &off);
    shop.pass(100);
    assert_eq!((shop.active(&off), ids(&shop.drain(&on))), (1, vec!["a"]));

    let receiver = shop.receiver(&on);
    let waiting = Task::waiting(receiver.receive_message());
    shop.update_topic("t", TopicOptions::new()).unwrap();
    assert_eq!(waiting.finish().unwrap().enqueued_time(), shop.later(0));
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
