//! Inspecting events in pages.

use crate::site::*;

/// The sequence numbers on one page of a log of 700 events.
fn page_of_700(from: i64, max: usize) -> Vec<i64> {
    let site = Site::new(2);
    site.put(1, &["event"; 700]);
    let page = site.inspect_events("h", 1, from, max).unwrap();
    page.iter().map(ReceivedEvent::sequence_number).collect()
}

#[test]
fn a_page_starts_at_its_number() {
    assert_eq!(page_of_700(698, usize::MAX), [698, 699]);
    assert!(page_of_700(i64::MAX, 1).is_empty());
}

#[test]
fn a_page_has_at_most_its_size() {
    assert!(page_of_700(10, 600).into_iter().eq(10..610));
}

#[test]
fn an_expired_event_is_not_shown() {
    let site = Site::new(1);
    site.put(0, &["expired"]);
    site.pass(HOUR);
    site.put(0, &["kept"]);
    assert_eq!(bodies(&site.inspect_events("h", 0, 0, 9).unwrap()), ["kept"]);
}

#[test]
fn no_owner_status_outage_or_fault_hides_a_page() {
    let site = Site::new(1);
    site.put(0, &["a"]);
    let _owner = site.reader(0, ReaderOptions::from(Earliest).owner_level(1));
    site.change(|options| options.status(EntityStatus::Disabled));
    site.set_partition_available("h", 0, false).unwrap();
    site.inject(Fault::fail(ServiceBusy)).unwrap();
    assert_eq!(bodies(&site.inspect_events("h", 0, 0, 9).unwrap()), ["a"]);
}

#[test]
fn a_bad_page_is_refused() {
    let site = Site::new(1);
    site.inspect_events("h", 1, 0, 1).is(Argument, "partition is invalid");
    site.inspect_events("h", 0, -1, 1).is(Argument, "not -1");
    site.inspect_events("h", 0, 0, 0).is(Argument, "at least one");
    site.inspect_events("missing", 0, 0, 1).is(ResourceNotFound, "missing");
}
