//! What storing a batch would do, worked out without doing it.

use std::collections::HashMap;

use super::Fragment;
use super::duplicates::Memory;
use super::fanout::{Copy, Failure, copies};
use super::intake::Shared;
use crate::explain::{Forecast, Original};
use crate::message::{Message, MessageId};
use crate::random::Random;
use crate::time::Time;

impl Fragment {
    /// The messages must have been admitted.
    pub(crate) fn forecast(
        &mut self,
        messages: &[Message],
        mut shared: Shared<'_, '_>,
    ) -> Vec<Forecast> {
        let (mut random, mut number) = (self.context.random.clone(), self.top_level.next_number);
        let mut positions = HashMap::new();
        let foresee = |(position, message): (usize, &Message)| {
            let place = self.context.index();
            let mut forecast =
                Forecast::placed(place.and(self.top_level.config.key_of(message)), place);
            let recalled = match (&mut shared, &mut self.duplicates) {
                (Some(shared), _) => shared.recall(message),
                (None, own) => own.as_mut().and_then(|own| own.recall(message)),
            };
            forecast.original = recalled.and_then(|(identity, first_seen)| {
                let first = *positions.entry(identity).or_insert(position);
                let accepted = first_seen.map(Into::into);
                (accepted.is_some() || first < position)
                    .then_some(Original { accepted, position: first })
            });
            if forecast.original.is_none() && self.top_level.config.is_topic() {
                self.foresee_copies(message.clone(), number, &mut random, &mut forecast);
                number += 1;
            }
            forecast
        };
        messages.iter().enumerate().map(foresee).collect()
    }

    /// A scheduled message is shown the rules as they are now.
    fn foresee_copies(
        &self,
        mut message: Message,
        number: u64,
        random: &mut Random,
        forecast: &mut Forecast,
    ) {
        let mut arrival = self.arrival(number, message.id_bytes().is_empty());
        arrival.enqueued =
            arrival.enqueued.max(message.scheduled_enqueue_time().map_or(Time(0), Time::from));
        if arrival.has_generated_id {
            message.set_message_id(MessageId::generated(random.next_u128()));
        }
        let mut takers = Vec::new();
        for Copy { slot, message, failure } in
            copies(&self.rules, &message, &arrival, self.context.place, random)
        {
            let Some(config) = self.slot(slot).map(|queue| &queue.config) else { continue };
            let list = match failure {
                None if !config.lacks_session(&message) => &mut takers,
                Some(Failure::Rule(_)) if !config.settings.dead_letters_filter_errors => continue,
                _ => &mut forecast.dead_letters,
            };
            list.push(config.name().to_owned());
        }
        takers.sort();
        forecast.dead_letters.sort();
        forecast.subscriptions = Some(takers);
    }
}
