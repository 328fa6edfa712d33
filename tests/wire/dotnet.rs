//! The frames that the .NET clients send, since those clients do not run in these tests.

use std::time::UNIX_EPOCH;

use crate::client::*;

/// 250.5, as .NET writes it and as the standard does.
const MICROSOFTS_DECIMAL: [u8; 17] =
    [0x94, 0x0C, 0x3E, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x09, 0xC9];
const STANDARD_DECIMAL: [u8; 17] =
    [0x94, 0x30, 0x3E, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x09, 0xC9];

fn dotnet(endpoint: &Endpoint) -> Client {
    Client::introduced(endpoint, "framework", ".NET 8.0.11")
}

/// A message whose one property, `p`, has that encoded value.
fn with_property(value: &[u8]) -> Vec<u8> {
    [&[0, 0x53, 0x74, 0xC1, value.len() as u8 + 4, 2, 0xA1, 1, b'p'], value].concat()
}

fn holds(frame: &Frame, bytes: &[u8]) -> bool {
    frame.payload.windows(bytes.len()).any(|window| window == bytes)
}

/// Publishes the value to a subscription with that filter, checks that the filter took it, and
/// gives its one delivery.
fn through(filter: SqlFilter, value: &[u8], connect: fn(&Endpoint) -> Client) -> Frame {
    let (shop, endpoint) = serve(EndpointOptions::new());
    shop.create_topic("t", TopicOptions::new()).unwrap();
    let options = SubscriptionOptions::new().rule(Rule::new("r", filter));
    shop.create_subscription("t", "s", options).unwrap();
    let mut publisher = dotnet(&endpoint);
    let sender = publisher.sender("t");
    publisher.transfer(sender, 0, &with_property(value));
    publisher.outcome().unwrap();
    assert_eq!(shop.counts("t/Subscriptions/s").unwrap().active(), 1);
    let mut subscriber = connect(&endpoint);
    subscriber.receiver("t/Subscriptions/s", 1);
    subscriber.receive()
}

fn about_250() -> SqlFilter {
    SqlFilter::parse("p > 250 AND p < 251").unwrap()
}

#[test]
fn a_decimal_in_either_layout_goes_to_dotnet_in_microsofts() {
    for sent in [MICROSOFTS_DECIMAL, STANDARD_DECIMAL] {
        assert!(holds(&through(about_250(), &sent, dotnet), &MICROSOFTS_DECIMAL));
    }
}

#[test]
fn a_decimal_in_either_layout_goes_to_others_in_the_standard_one() {
    for sent in [MICROSOFTS_DECIMAL, STANDARD_DECIMAL] {
        assert!(holds(&through(about_250(), &sent, Client::new), &STANDARD_DECIMAL));
    }
}

#[test]
fn a_date_time_offset_keeps_its_type_through_a_filter_on_its_instant() {
    let name = b"com.microsoft:datetime-offset";
    let ticks_at_five_seconds = 621_355_968_050_000_000_i64.to_be_bytes();
    let value = [&[0, 0xA3, name.len() as u8], &name[..], &[0x81], &ticks_at_five_seconds].concat();
    let filter = SqlFilter::parse_with_parameters("p = @at", [("@at", UNIX_EPOCH + secs(5))]);
    assert!(holds(&through(filter.unwrap(), &value, dotnet), &value));
}
