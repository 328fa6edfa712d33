//! A received event that no hub delivered, for testing a handler alone.

use std::time::SystemTime;

use super::event::ReceivedEvent;
use super::stamp::Stamp;
use crate::clock::MANUAL_START;
use crate::message::Message;
use crate::time::Time;

/// For testing a handler without a broker.
impl ReceivedEvent {
    /// The event as if it were the first of partition 0, and had been enqueued when
    /// [`Clock::manual`](crate::Clock::manual) starts.
    ///
    /// No hub holds it, so a processor's checkpoint at it is `InvalidOperation`. That also holds
    /// for a real event once one of the setters below has changed it.
    ///
    /// ```
    /// # use hearthbus::{Message, ReceivedEvent};
    /// let click = ReceivedEvent::for_test(Message::new("/lamps")).with_partition(3);
    /// assert_eq!((click.partition(), click.sequence_number()), (3, 0));
    /// ```
    pub fn for_test(event: Message) -> ReceivedEvent {
        ReceivedEvent {
            message: event,
            stamp: Stamp { sequence: 0, offset: 0, time: MANUAL_START },
            partition: 0,
            is_last_before_growth: false,
            attempts: 1,
            is_made_up: true,
        }
    }

    /// Sets [`partition`](ReceivedEvent::partition), to at most `u32::MAX`.
    #[must_use]
    pub fn with_partition(self, partition: usize) -> ReceivedEvent {
        let partition = u32::try_from(partition).unwrap_or(u32::MAX);
        ReceivedEvent { partition, is_made_up: true, ..self }
    }

    /// Sets [`enqueued_time`](ReceivedEvent::enqueued_time), to the millisecond.
    #[must_use]
    pub fn with_enqueued_time(self, time: SystemTime) -> ReceivedEvent {
        let stamp = Stamp { time: Time::from(time).floor_to_millis(), ..self.stamp };
        ReceivedEvent { stamp, is_made_up: true, ..self }
    }

    /// Sets [`sequence_number`](ReceivedEvent::sequence_number), and
    /// [`offset`](ReceivedEvent::offset) to the same number, so that the two rise together.
    #[must_use]
    pub fn with_sequence_number(self, number: i64) -> ReceivedEvent {
        let stamp = Stamp { sequence: number as u64, offset: number as u64, ..self.stamp };
        ReceivedEvent { stamp, is_made_up: true, ..self }
    }

    /// Sets the [`attempt_count`](ReceivedEvent::attempt_count), for a test.
    #[must_use]
    pub fn with_attempt_count(self, count: u32) -> ReceivedEvent {
        ReceivedEvent { is_made_up: true, ..self.at_attempt(count) }
    }
}
