//! Finding a consumer's offsets, and reading from them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Consumer, OffsetReset};
use crate::call::Call;
use crate::error::{ErrorKind, Result, error};
use crate::faults::Injected;
use crate::hub::kafka::record::ConsumerRecord;
use crate::hub::shell::{Hub, Read};

/// The subscribed topics that exist, with the faults that this poll met on each.
pub(super) type Sources = BTreeMap<String, (Arc<Hub>, Injected)>;

impl Consumer {
    pub(super) fn forget_replaced(&mut self, sources: &Sources) {
        self.identities.retain(|topic, _| {
            sources.contains_key(topic) || self.positions.keys().any(|own| own.0 == *topic)
        });
        for (topic, (hub, _)) in sources {
            if self
                .identities
                .insert(topic.clone(), hub.identity)
                .is_some_and(|old| old != hub.identity)
            {
                let stale = self.positions.iter_mut().filter(|(key, _)| key.0 == *topic);
                stale.for_each(|(_, position)| *position = None);
            }
        }
    }

    /// Starts after the partition that was read last, so that none starves the others.
    pub(super) fn fetch(&mut self, sources: &Sources, max: usize) -> Result<Vec<ConsumerRecord>> {
        let mut order: Vec<(String, usize)> = self.positions.keys().cloned().collect();
        for key in &order {
            let Some((hub, _)) = sources.get(&key.0) else { continue };
            self.check_position(hub, key)?;
        }
        let first = order.partition_point(|key| *key <= self.last_read);
        order.rotate_left(first);
        let max = sources.values().fold(max, |max, (_, injected)| injected.cap(max));
        let mut records = Vec::new();
        for key in order {
            let (Some((hub, injected)), Some(Some(offset))) =
                (sources.get(&key.0), self.positions.get_mut(&key))
            else {
                continue;
            };
            let mut read = Read::at(key.1, *offset as u64);
            let events = match hub.read(
                &mut read,
                max - records.len(),
                &Call::new(&hub.services, *injected),
            ) {
                Ok(events) if events.is_empty() => continue,
                Ok(events) => events,
                Err(error)
                    if matches!(error.kind(), ErrorKind::ServiceBusy | ErrorKind::Argument) =>
                {
                    continue;
                }
                // Records whose offsets have been passed must reach the caller.
                Err(_) if !records.is_empty() => break,
                Err(error) => return Err(error.on(&hub.name)),
            };
            *offset = read.cursor.sequence as i64;
            let keeps_times = hub.config().options.has_producer_timestamps;
            records.extend(
                events.iter().map(|own| ConsumerRecord::of(own, hub.name.clone(), keeps_times)),
            );
            self.last_read = key;
            if records.len() == max {
                break;
            }
        }
        Ok(records)
    }

    /// Gives a new partition its committed offset, and resets one that has none or has expired.
    fn check_position(&mut self, hub: &Hub, key: &(String, usize)) -> Result<()> {
        let (topic, partition) = (&key.0, key.1);
        let bounds = hub.offsets(partition);
        // The hub may have been replaced by a smaller one, which the next refresh will show.
        let (start, end) = match bounds {
            Err(error) if error.kind() != ErrorKind::Storage => return Ok(()),
            other => other?,
        };
        let offset = match self.positions.get(key).copied().flatten() {
            None => self.group(|own| Ok(own.committed(topic, partition).map(|own| own.offset)))?,
            known => known,
        };
        let offset = match (offset.filter(|offset| *offset >= start), self.options.offset_reset) {
            (Some(offset), _) => offset,
            (None, OffsetReset::Earliest) => start,
            (None, OffsetReset::Latest) => end,
            (None, OffsetReset::Fail) => {
                let own =
                    offset.map_or("no offset".to_owned(), |offset| format!("the offset {offset}"));
                return Err(error!(
                    Argument / OffsetOutOfRange,
                    "the consumer has {own} for partition {partition}, which starts at {start}. \
                     Seek, or choose another offset reset"
                )
                .on(topic));
            }
        };
        if let Some(position) = self.positions.get_mut(key) {
            *position = Some(offset);
        }
        Ok(())
    }
}
