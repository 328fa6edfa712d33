//! Events for testing a handler alone.

use crate::site::*;

#[test]
fn a_made_up_event_has_the_stamps_that_were_set() {
    let time = Clock::manual().now() + secs(5);
    let made_up = ReceivedEvent::for_test(event("a"))
        .with_partition(3)
        .with_sequence_number(17)
        .with_enqueued_time(time);
    assert_eq!((made_up.partition(), made_up.sequence_number()), (3, 17));
    assert_eq!(made_up.enqueued_time(), time);
}

#[test]
fn no_checkpoint_is_set_at_a_made_up_event() {
    let site = Site::new(1);
    let processor = site.processor(processing());
    let made_up = ReceivedEvent::for_test(event("a"));
    processor.checkpoint(&made_up).fails(InvalidOperation, "for a test");
}
