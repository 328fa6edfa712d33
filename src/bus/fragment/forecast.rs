//! What storing a batch would do, worked out without doing it.

use std::collections::HashMap;

use super::Fragment;
use super::duplicates::{DuplicateMemory, EntityWideMemory};
use super::fanout::{RULE_HAS_SUBSCRIPTION, RuleRun};
use super::intake::Accepted;
use crate::explain::{Forecast, Original};
use crate::message::Message;
use crate::random::Random;
use crate::time::Time;

impl Fragment {
    /// One forecast for each message. The messages must have been admitted.
    pub(crate) fn forecast(
        &mut self,
        messages: &[Message],
        entity_wide: EntityWideMemory<'_, '_>,
    ) -> Vec<Forecast> {
        let originals = match (entity_wide, &mut self.duplicates) {
            (Some(entity_wide), _) => find_originals(messages, entity_wide),
            (None, Some(duplicates)) => find_originals(messages, duplicates),
            (None, None) => messages.iter().map(|_| None).collect(),
        };
        // These copies advance as a real send would advance the fragment's.
        let mut random = self.context.random.clone();
        let mut next_number = self.queues.top_level.next_number;

        let mut forecasts = Vec::with_capacity(messages.len());
        for (message, original) in messages.iter().zip(originals) {
            let mut forecast = self.foresee_placement(message);
            forecast.original = original;
            if forecast.original.is_none() && self.config().is_topic() {
                let accepted = Accepted::new(next_number, message.clone(), &mut random);
                next_number += 1;
                self.foresee_copies(&accepted, &mut random, &mut forecast);
            }
            forecasts.push(forecast);
        }
        forecasts
    }

    fn foresee_placement(&self, message: &Message) -> Forecast {
        match self.context.fragment_index() {
            Some(index) => Forecast::placed(self.config().key_of(message), Some(index)),
            None => Forecast::placed(None, None),
        }
    }

    /// Lists the subscriptions that would enqueue or dead-letter a copy. A scheduled message is
    /// shown the rules as they are now.
    fn foresee_copies(&self, accepted: &Accepted, random: &mut Random, forecast: &mut Forecast) {
        let mut arrival = self.arrival_of(accepted);
        if let Some(scheduled) = accepted.message.scheduled_enqueue_time() {
            arrival.enqueued = arrival.enqueued.max(Time::from(scheduled));
        }
        let position = self.context.position;
        let run = RuleRun { message: &accepted.message, arrival, position, random };

        let mut subscriptions = Vec::new();
        for copy in run.copies(&self.rules) {
            let config = &self.queues.get(copy.slot).expect(RULE_HAS_SUBSCRIPTION).config;
            if copy.is_dropped_by(config) {
                continue;
            }
            let name = config.name().to_owned();
            if copy.failure.is_some() || config.lacks_session(&copy.message) {
                forecast.dead_letters.push(name);
            } else {
                subscriptions.push(name);
            }
        }
        subscriptions.sort();
        forecast.dead_letters.sort();
        forecast.subscriptions = Some(subscriptions);
    }
}

/// For each message, what it would be a duplicate of: a message that was accepted before, or an
/// earlier one of the batch.
fn find_originals(messages: &[Message], memory: &mut dyn DuplicateMemory) -> Vec<Option<Original>> {
    let mut first_positions = HashMap::new();
    let original_of = |(position, message)| {
        let (identity, first_seen) = memory.recall(message)?;
        let first_position = *first_positions.entry(identity).or_insert(position);
        let is_duplicate = first_seen.is_some() || first_position < position;
        let accepted = first_seen.map(Into::into);
        is_duplicate.then_some(Original { accepted, position: first_position })
    };
    messages.iter().enumerate().map(original_of).collect()
}
