use crate::shop::*;

fn throttled(tier: Tier) -> Shop {
    Shop(builder(tier).throttling().build().unwrap())
}

/// Of this second's 1,000 credits, creating "q" took 10 and sending took 985.
fn five_credits_left() -> (Shop, Sender, Receiver) {
    let shop = throttled(Tier::Standard);
    let sender = shop.queue("q", queue());
    let receiver = shop.receiver("q");
    sender.send_messages(vec![message("a"); 985]).now();
    (shop, sender, receiver)
}

#[test]
fn throttling_is_opt_in() {
    let (shop, sender, _) = Shop::with(queue());
    send(&sender, &["a"; 2000]);
    assert_eq!(shop.active("q"), 2000);
}

#[test]
fn a_call_gets_no_more_than_the_credits_that_are_left() {
    let (shop, sender, receiver) = five_credits_left();
    sender.send_messages(vec![message("a"); 6]).fails(ServiceBusy, "Error code: 50009");
    shop.get_queue("q").is(ServiceBusy, "throttled");
    assert_eq!(receiver.try_receive_messages(100).now().len(), 5);
    receiver.peek_message().fails(ServiceBusy, "throttled");
    assert_eq!(shop.active("q"), 985);
}

#[test]
fn credits_return_each_second() {
    let (shop, _, receiver) = five_credits_left();
    receiver.try_receive_messages(100).now();
    shop.pass(1);
    let topic = shop.topic(TopicOptions::new());
    shop.subscribe("s", subscription());
    topic.send_messages(vec![message("a"); 491]).fails(ServiceBusy, "throttled");
    topic.send_messages(vec![message("a"); 490]).now();
}

#[test]
fn premium_is_not_throttled() {
    let premium = throttled(Tier::Premium);
    send(&premium.queue("q", queue()), &["a"; 2000]);
    assert_eq!(premium.active("q"), 2000);
}

#[test]
fn polling_an_empty_queue_throttles_no_sender() {
    let shop = throttled(Tier::Standard);
    shop.queue("empty", queue().partitioned());
    let sender = shop.queue("q", queue());
    let receiver = shop.receiver("empty");
    std::thread::scope(|scope| {
        let sending = scope.spawn(|| {
            for count in 0..20_000 {
                if count % 100 == 0 {
                    shop.pass(1);
                }
                sender.send_message(message("")).now();
            }
        });
        while !sending.is_finished() {
            receiver.try_receive_messages(1000).now();
            receiver.peek_messages(250).now();
        }
        sending.join().unwrap();
    });
}
