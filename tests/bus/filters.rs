use std::time::UNIX_EPOCH;

use proptest::prelude::*;
use serde_json::Value;

use crate::shop::*;

fn outcome(filter: Result<SqlFilter>, message: &Message) -> &'static str {
    match filter.map(|filter| filter.evaluate(message)) {
        Err(_) => "syntax-error",
        Ok(Err(_)) => "eval-error",
        Ok(Ok(None)) => "unknown",
        Ok(Ok(Some(true))) => "true",
        Ok(Ok(Some(false))) => "false",
    }
}

#[test]
fn the_labelled_cases_pass() {
    let cases: Vec<_> = include_str!("../data/sql-filters.tsv").lines().skip(2).collect();
    assert_eq!(cases.len(), 111);
    for case in cases {
        let [expression, json, expected] = case.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{case}")
        };
        let mut message = Message::new("");
        let mut parameters = Vec::new();
        for (name, value) in serde_json::from_str::<serde_json::Map<_, _>>(json).unwrap() {
            let value = match value {
                Value::Bool(flag) => flag.into(),
                Value::String(text) => text.into(),
                Value::Number(number) => {
                    number.as_i64().map_or(number.as_f64().into(), PropertyValue::I64)
                }
                _ => PropertyValue::Null,
            };
            match &*name {
                "sys.Label" => message = message.with_subject(value.to_string()),
                "sys.MessageId" => message = message.with_message_id(value.to_string()),
                _ if name.starts_with('@') => parameters.push((name, value)),
                _ => message = message.with_property(name, value),
            }
        }
        assert_eq!(
            outcome(SqlFilter::parse_with_parameters(expression, parameters), &message),
            expected,
            "{case}"
        );
    }
}

fn typed() -> Message {
    let price = Decimal::new(1999, 2).unwrap();
    Message::new("")
        .with_property("int", i32::MAX)
        .with_property("huge", u64::MAX)
        .with_property("half", 0.5_f32)
        .with_property("price", price)
        .with_property("id", Uuid::from_u128(0xAB))
        .with_property("at", UNIX_EPOCH + secs(60))
        .with_property("before", UNIX_EPOCH)
        .with_property("minute", secs(60))
        .with_property("text", "a_%\\b")
        .with_property("nothing", PropertyValue::Null)
}

#[test]
fn types_follow_csharp() {
    let cases = [
        ("int + 1 = 2147483648", "true"),
        ("int + int > 0", "eval-error"),
        ("9223372036854775807 + 1 > 0", "eval-error"),
        ("huge > 1", "eval-error"),
        ("huge > 1.0 AND huge = huge", "true"),
        ("-huge < 0.0", "eval-error"),
        ("half * 4 = 2 AND half = 0.5 AND -half < +half", "true"),
        ("price * 100 = 1999 AND price / 2 * 2 = price AND price % 1 + 19 = price", "true"),
        ("price - 20 < 0 AND '' + price = '19.99' AND price / 3 > 6", "true"),
        ("price > 1.5", "eval-error"),
        ("price / 0 = 1", "eval-error"),
        ("id = '00000000-0000-0000-0000-0000000000AB'", "true"),
        ("id = 'ab'", "eval-error"),
        (
            "at > before AND at - before = minute AND before - at = -minute AND before + minute = at",
            "true",
        ),
        ("at > '1970-01-01'", "eval-error"),
        ("nothing = NULL AND NULL = NULL AND nothing + 1 = NULL", "true"),
        ("nothing > 1", "false"),
        ("sys.ScheduledEnqueueTimeUtc IS NULL", "false"),
        ("text LIKE 'a\\_\\%\\\\_' ESCAPE '\\!'", "true"),
        ("text LIKE 'a' + '%' ESCAPE ''", "true"),
        ("text LIKE int", "eval-error"),
        ("'it''s' LIKE '%''_'", "true"),
        ("int IN (gone, 1)", "unknown"),
        ("1.0 / 0 > 1E308 AND 7 % -2 = 1 AND 2 - -1 - 1 = 2", "true"),
    ];
    for (expression, expected) in cases {
        assert_eq!(outcome(SqlFilter::parse(expression), &typed()), expected, "{expression}");
    }
}

#[test]
fn a_syntax_error_gives_its_position() {
    let text = "There was an error parsing the SQL expression at position";
    let cases = [
        ("", 1),
        ("é == 1", 4),
        ("a = .5", 5),
        ("a = 1.", 6),
        ("a = 0x1F", 6),
        ("a = 1 /* c */", 8),
        ("a = f(1)", 5),
        ("a = 1 = 1", 7),
        ("(a = 1) + 1 = 2", 13),
        ("like = 1", 1),
        ("_a = 1", 1),
        ("a = 'b", 5),
    ];
    for (expression, position) in cases {
        SqlFilter::parse(expression).is(Argument, &format!("{text} {position}:"));
    }
    for action in [
        "",
        "SET a = 1;;",
        "SET a = 1, b = 2",
        "SET sys.SequenceNumber = 1",
        "SET a = b = 1",
        "REMOVE",
    ] {
        SqlAction::parse(action).is(Argument, text);
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| format!("{}a{} = 1", "(".repeat(depth), ")".repeat(depth));
    SqlFilter::parse(&nested(64)).unwrap();
    for deep in [nested(65), "NOT ".repeat(200), "-".repeat(1000), "p(".repeat(400)] {
        SqlFilter::parse(&deep).is(Argument, "nest at most 64");
    }
}

#[test]
fn length_is_limited() {
    let longest = format!("{}1 = 0510", "1+".repeat(508));
    assert_eq!(outcome(SqlFilter::parse(&longest), &typed()), "false");
    SqlFilter::parse(&format!("{longest} ")).is(Argument, "1024 characters");
    SqlAction::parse(&"SET a = 1 ".repeat(33)).is(Argument, "32 statements");
}

#[test]
fn the_growth_of_a_text_is_limited() {
    SqlAction::parse(&"SET text = text+text+text;".repeat(32))
        .unwrap()
        .apply(&typed())
        .is(InvalidOperation, "65536");
}

#[test]
fn a_pattern_with_many_wildcards_is_matched_quickly() {
    let hostile = SqlFilter::parse(&format!("a LIKE '{}b'", "%a".repeat(500)));
    assert_eq!(outcome(hostile, &Message::new("").with_property("a", "a".repeat(30_000))), "false");
}

#[test]
fn set_keeps_a_propertys_type() {
    let apply = |action| SqlAction::parse(action).unwrap().apply(&typed());
    let cases: [(_, _, PropertyValue); 9] = [
        ("SET INT = 2.5", "int", 2.into()),
        ("SET int = '7' SET int = int + 0.5", "int", 8.into()),
        ("SET text = 1 + 1", "text", "2".into()),
        ("SET half = 3", "half", 3.0_f32.into()),
        ("SET price = 2.5", "price", Decimal::new(25, 1).unwrap().into()),
        ("SET at = '1970-01-02'", "at", (UNIX_EPOCH + secs(86_400)).into()),
        ("SET int = gone", "int", PropertyValue::Null),
        ("REMOVE gone; REMOVE Int; SET int = 'new'", "int", "new".into()),
        ("SET nothing = 1;", "nothing", 1_i64.into()),
    ];
    for (action, name, expected) in cases {
        assert_eq!(apply(action).unwrap().property(name), Some(&expected), "{action}");
    }
    for action in ["SET int = 'x'", "SET int = int + 1", "SET id = 1", "SET int = 1.0 / 0"] {
        apply(action).is(InvalidOperation, "cannot be converted");
    }
}

#[test]
fn set_overwrites_only_some_system_properties() {
    let action = "SET sys.Label = 'new' SET sys.To = 'new' SET sys.ReplyTo = 'new' SET sys.MessageId = 'new' \
                  SET sys.PartitionKey = 7 SET sys.TimeToLive = '00:01:00'";
    let copy = SqlAction::parse(action)
        .unwrap()
        .apply(&keyed("old", "old").with_subject("old").with_to("old"))
        .unwrap();
    assert_eq!([copy.subject(), copy.to(), copy.reply_to()], ["new", "old", "new"].map(Some));
    assert_eq!(
        (copy.message_id(), copy.partition_key(), copy.time_to_live()),
        ("old", Some("7"), Some(secs(60)))
    );
}

fn naive_like(pattern: &[char], text: &[char]) -> bool {
    let Some((&wanted, later_pattern)) = pattern.split_first() else { return text.is_empty() };
    if wanted == '%' && naive_like(later_pattern, text) {
        return true;
    }
    let Some((&found, later_text)) = text.split_first() else { return false };
    match wanted {
        '%' => found != '\n' && naive_like(pattern, later_text),
        '_' => naive_like(later_pattern, later_text),
        _ => found == wanted && naive_like(later_pattern, later_text),
    }
}

const WORDS: &[&str] = &[
    "(", ")", ",", ";", "+", "-", "*", "/", "%", "=", "<", "<>", "AND", "OR", "NOT", "IN", "LIKE",
    "ESCAPE", "IS", "NULL", "EXISTS", "SET", "REMOVE", "p(", "newid()", "sys.", "Label", "0",
    "1.5", "'%'", "TRUE", "@x",
];
const OPERANDS: &[&str] = &[
    "int",
    "huge",
    "half",
    "price",
    "id",
    "at",
    "minute",
    "text",
    "nothing",
    "gone",
    "0",
    "-1",
    "9223372036854775807",
    "sys.ExpiresAtUtc",
    "sys.TimeToLive",
    "price*price*price*price*price*price*price*price",
];

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_text_is_compiled_or_refused(text in prop_oneof![
        any::<String>(),
        prop::collection::vec(prop::sample::select([WORDS, OPERANDS].concat()), 0..12)
            .prop_map(|words| words.join(" ")),
    ]) {
        let as_filter = SqlFilter::parse(&text).map(|filter| drop(filter.evaluate(&typed())));
        let as_action = SqlAction::parse(&text).map(|action| drop(action.apply(&typed())));
        for error in [as_filter, as_action].into_iter().filter_map(Result::err) {
            prop_assert!(error.to_string().contains("at position"));
        }
    }

    #[test]
    fn any_arithmetic_gives_a_value_or_an_error(
        target in prop::sample::select(&OPERANDS[..10]),
        terms in prop::collection::vec(
            (prop::sample::select(&WORDS[4..9]), prop::sample::select(OPERANDS)),
            1..6,
        ),
    ) {
        let sum: String =
            terms.iter().map(|(operator, operand)| format!(" {operator} {operand}")).collect();
        match SqlAction::parse(&format!("SET {target} = {target}{sum}"))?.apply(&typed()) {
            Ok(copy) => prop_assert!(copy.property(target).is_some()),
            Err(error) => prop_assert_eq!(error.kind(), InvalidOperation),
        }
    }

    #[test]
    fn like_agrees_with_backtracking(
        pattern in "[ab%_\n]{0,7}",
        text in "[ab\n]{0,8}",
        padding in prop::sample::select(&[0, 60][..]),
    ) {
        let pattern = "é".repeat(padding) + &pattern;
        let text = "é".repeat(padding) + &text;
        let filter = SqlFilter::parse(&format!("'{text}' LIKE '{pattern}'"))?;
        let matched = filter.evaluate(&Message::new(""))?;
        let characters = |text: &str| text.chars().collect::<Vec<_>>();
        prop_assert_eq!(matched, Some(naive_like(&characters(&pattern), &characters(&text))));
    }
}

fn applied(action: &str, message: &Message) -> Message {
    SqlAction::parse(action).unwrap().apply(message).unwrap()
}

#[test]
fn assigning_null_to_a_system_property_changes_nothing() {
    let sent = keyed("a", "k").with_subject("s").with_content_type("c").with_time_to_live(secs(9));
    for name in ["Label", "ContentType", "PartitionKey", "TimeToLive", "MessageId", "To"] {
        assert_eq!(applied(&format!("SET sys.{name} = NULL"), &sent), sent, "{name}");
    }
}

#[test]
fn a_statement_reads_an_assignment_that_is_not_delivered() {
    let sent = Message::new("").with_message_id(7_u64).with_to("old");
    let action = "SET sys.To = 'new'; SET sys.MessageId = 'id'; SET seen = sys.To + sys.MessageId";
    assert_eq!(applied(action, &sent), sent.with_property("seen", "newid"));
}

#[test]
fn a_patterns_trailing_escape_character_is_ignored() {
    let filter = || SqlFilter::parse("text LIKE 'ab!' ESCAPE '!'");
    assert_eq!(outcome(filter(), &Message::new("").with_property("text", "ab")), "true");
    assert_eq!(outcome(filter(), &Message::new("").with_property("text", "ab!")), "false");
}

#[test]
fn a_property_name_may_be_empty() {
    assert_eq!(outcome(SqlFilter::parse("[] = 1"), &Message::new("").with_property("", 1)), "true");
}
