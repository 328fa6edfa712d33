//! Rules: which messages a subscription takes, and how actions change its copies.

use crate::shop::*;

fn sql(name: &str, filter: &str) -> Rule {
    Rule::new(name, SqlFilter::parse(filter).unwrap())
}

fn acting(name: &str, action: &str) -> Rule {
    Rule::new(name, Filter::True).with_action(SqlAction::parse(action).unwrap())
}

/// With the topic "t" and one subscription that has just these rules.
fn shop(
    topic: TopicOptions,
    options: SubscriptionOptions,
    rules: &[Rule],
) -> (Shop, Sender, String) {
    let shop = Shop::new();
    let sender = shop.topic(topic);
    let path = shop.subscribe("s", options.rule(rules[0].clone()));
    for rule in &rules[1..] {
        shop.create_rule("t", "s", rule.clone()).unwrap();
    }
    (shop, sender, path)
}

#[test]
fn a_new_subscription_has_the_default_rule() {
    let shop = Shop::new();
    shop.topic(TopicOptions::new());
    shop.subscribe("s", subscription());
    assert_eq!(shop.list_rules("t", "s").unwrap(), [Rule::new("$Default", Filter::True)]);
}

#[test]
fn a_change_of_rules_affects_only_later_messages() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let path = shop.subscribe("s", subscription());
    send(&sender, &["a"]);
    shop.delete_rule("t", "s", "$default").unwrap();
    send(&sender, &["b"]);
    shop.create_rule("t", "s", sql("Only", "sys.MessageId = 'c'")).unwrap();
    shop.create_rule("t", "s", sql("only", "1 = 1")).is(MessagingEntityAlreadyExists, "Rules/only");
    send(&sender, &["c", "d"]);
    shop.update_rule("t", "s", Rule::new("only", CorrelationFilter::new().with_message_id("d")))
        .unwrap();
    send(&sender, &["c", "d"]);
    assert_eq!(ids(&shop.drain(&path)), ["a", "c", "d"]);
}

#[test]
fn rules_are_managed_by_name() {
    let (shop, ..) = shop(TopicOptions::new(), subscription(), &[sql("Only", "1 = 1")]);
    shop.create_rule("t", "s", sql("only", "1 = 1")).is(MessagingEntityAlreadyExists, "Rules/only");
    shop.get_rule("t", "s", "none").is(MessagingEntityNotFound, "Rules/none");
    shop.update_rule("t", "s", sql("none", "1 = 1")).is(MessagingEntityNotFound, "Rules/none");
    shop.create_rule("t", "s", sql("$mine", "1 = 1")).is(Argument, "not allowed");
}

#[test]
fn an_empty_correlation_filter_is_refused() {
    let (shop, ..) = shop(TopicOptions::new(), subscription(), &[sql("r", "1 = 1")]);
    let empty = subscription().rule(Rule::new("r", CorrelationFilter::new()));
    shop.create_subscription("t", "other", empty).is(Argument, "is empty");
    assert_eq!(shop.list_subscriptions("t").unwrap().len(), 1);
}

#[test]
fn plain_rules_share_a_copy() {
    let rules = [sql("a", "1 = 1"), sql("c", "2 = 2")];
    let (shop, sender, path) = shop(TopicOptions::new(), subscription(), &rules);
    send(&sender, &["m"]);
    assert_eq!(ids(&shop.drain(&path)), ["m"]);
}

#[test]
fn each_action_makes_another_copy() {
    let rules = [
        sql("a", "1 = 1"),
        acting("b", "SET seen = RuleName"),
        sql("c", "2 = 2"),
        acting("d", "SET x = 1"),
    ];
    let (shop, sender, path) = shop(TopicOptions::new(), subscription(), &rules);
    send(&sender, &["m"]);
    let copies = shop.drain(&path);
    let text =
        |name| copies.iter().map(move |copy| copy.property(name).and_then(PropertyValue::as_str));
    assert!(text("RuleName").eq([None, Some("b"), Some("d")]));
    assert!(text("seen").eq([None, Some("b"), None]));
    assert!(copies.iter().map(ReceivedMessage::sequence_number).eq(1..=3));
}

/// Sends one message past a filter that fails, an action that fails and a rule that matches.
fn after_failing_rules(options: SubscriptionOptions) -> (Shop, String) {
    let rules = [
        sql("bad", "sys.MessageId > 1"),
        acting("worse", "REMOVE sys.Label"),
        sql("good", "1 = 1"),
    ];
    let (shop, sender, path) = shop(TopicOptions::new(), options, &rules);
    send(&sender, &["m"]);
    (shop, path)
}

fn dead_lettering_failures(is_on: bool) -> SubscriptionOptions {
    subscription().dead_lettering_on_filter_evaluation_exceptions(is_on)
}

#[test]
fn a_failing_rule_dead_letters_one_copy() {
    let (shop, path) = after_failing_rules(dead_lettering_failures(true));
    let dead = shop.dead_letters(&path);
    assert_eq!(reasons(&dead), ["FilterException", "RuleActionException"]);
    let text = "Operator '>' cannot be applied to operands of type 'string' and 'long'";
    assert_eq!(dead[0].dead_letter_error_description(), Some(text));
    assert_eq!(dead[0].dead_letter_source(), Some("FilteringEngine"));
}

#[test]
fn a_failing_rules_copy_can_be_dropped_instead() {
    let (shop, path) = after_failing_rules(dead_lettering_failures(false));
    assert!(shop.dead_letters(&path).is_empty());
}

#[test]
fn a_failing_rule_spares_the_other_rules_copies() {
    for is_on in [true, false] {
        let (shop, path) = after_failing_rules(dead_lettering_failures(is_on));
        assert_eq!(shop.active(&path), 1);
    }
}

#[test]
fn correlation_filters_need_every_value() {
    let filter = CorrelationFilter::new().with_subject("order").with_property("Qty", 2_i64);
    let (shop, sender, path) = shop(TopicOptions::new(), subscription(), &[Rule::new("r", filter)]);
    let order = |id, subject, qty: PropertyValue| {
        message(id).with_subject(subject).with_property("qty", qty)
    };
    let sent = [
        order("int", "order", 2_u8.into()),
        order("text", "order", "2".into()),
        order("case", "Order", 2.into()),
        message("part").with_subject("order"),
        order("twice", "order", 2.into()).with_property("QTY", 2),
    ];
    sender.send_messages(sent).now();
    assert_eq!(ids(&shop.drain(&path)), ["int", "twice"]);
}

#[test]
fn filters_see_what_the_broker_knows() {
    let filter = "sys.SequenceNumber = 2 AND sys.DeliveryCount = 1 AND sys.MessageId IS NOT NULL \
                  AND sys.ExpiresAtUtc - sys.EnqueuedTimeUtc = sys.TimeToLive AND sys.TimeToLive = @life";
    let rule =
        Rule::new("r", SqlFilter::parse_with_parameters(filter, [("@life", secs(50))]).unwrap());
    let rule = rule.with_action(SqlAction::parse("SET sys.MessageId = 'named'").unwrap());
    let (shop, sender, path) =
        shop(TopicOptions::new().default_message_time_to_live(secs(50)), subscription(), &[rule]);
    sender.send_messages(vec![Message::new("x"); 3]).now();
    assert_eq!(ids(&shop.drain(&path)), ["named"]);
}

#[test]
fn a_session_subscription_dead_letters_what_it_cannot_place() {
    let rules = [acting("r", "SET sys.SessionId = wanted")];
    let (shop, sender, path) =
        shop(TopicOptions::new().partitioned(), subscription().requires_session(), &rules);
    let key = key_in(1, 0);
    let near = key_in(1, 1);
    let far = key_in(2, 0);
    let wanting = |id, session: &str| keyed(id, &key).with_property("wanted", session);
    sender.send_messages([keyed("none", &key), wanting("near", &near), wanting("far", &far)]).now();
    assert_eq!(reasons(&shop.dead_letters(&path)), ["Session id is null.", "RuleActionException"]);
    let session = shop.sessions(&path).unwrap().accept_session(&near).now();
    assert_eq!(session.receive_message().now().partition_key(), Some(&*near));
}

#[test]
fn an_action_cannot_grow_a_header_past_its_limit() {
    let (shop, sender, path) =
        shop(TopicOptions::new(), subscription(), &[acting("r", "SET b = a; SET c = a")]);
    sender.send_message(message("m").with_property("a", "x".repeat(30_000))).now();
    assert_eq!(reasons(&shop.dead_letters(&path)), ["HeaderSizeExceeded"]);
}

#[test]
fn a_message_that_never_expires_does_so_in_9999_for_a_rule() {
    let shop = Shop::new();
    let sender = shop.topic(TopicOptions::new());
    let action = SqlAction::parse("SET ends = sys.ExpiresAtUtc").unwrap();
    let path =
        shop.subscribe("s", subscription().rule(Rule::new("r", Filter::True).with_action(action)));
    send(&sender, &["a"]);
    let end = std::time::UNIX_EPOCH + std::time::Duration::new(253_402_300_799, 999_999_900);
    assert_eq!(shop.drain(&path)[0].property("ends"), Some(&end.into()));
}

#[test]
fn a_failed_actions_dead_letter_has_what_its_earlier_statements_set() {
    let rule = acting("r", "SET first = 1; SET second = 1 / 0; SET third = 3");
    let (shop, sender, path) = shop(TopicOptions::new(), subscription(), &[rule]);
    send(&sender, &["a"]);
    let dead_letter = shop.dead_letters(&path).pop().unwrap();
    let set = ["first", "second", "third"].map(|name| dead_letter.property(name).is_some());
    assert_eq!(set, [true, false, false]);
}

#[test]
fn assigning_a_session_id_to_a_message_that_has_one_changes_only_its_partition_key() {
    let rule = acting("r", "SET sys.SessionId = 'new'");
    let (shop, sender, path) = shop(TopicOptions::new().partitioned(), subscription(), &[rule]);
    sender.send_message(in_session("a", "old")).now();
    let copy = shop.drain(&path).pop().unwrap();
    assert_eq!((copy.session_id(), copy.partition_key()), (Some("old"), Some("new")));
}

#[test]
fn removing_an_unknown_system_property_dead_letters() {
    let rule = acting("r", "REMOVE sys.Nothing");
    let (shop, sender, path) = shop(TopicOptions::new(), subscription(), &[rule]);
    send(&sender, &["a"]);
    assert_eq!(reasons(&shop.dead_letters(&path)), ["RuleActionException"]);
}
