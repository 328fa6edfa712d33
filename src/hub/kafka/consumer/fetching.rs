//! Finding a consumer's offsets, and reading from them.

use std::ops::Range;

use super::polling::Feeds;
use super::{Consumer, OffsetReset};
use crate::error::{Error, ErrorKind, Result, error};
use crate::hub::kafka::record::{ConsumerRecord, TimestampType};
use crate::hub::kafka_group::TopicPartition;
use crate::hub::shell::{Hub, ReadPosition};

impl Consumer {
    /// Forgets its positions in each topic whose name has passed to a new hub.
    pub(super) fn forget_replaced_hubs(&mut self, feeds: &Feeds<'_>) {
        self.hub_identities.retain(|topic, _| {
            feeds.contains_key(topic.as_str())
                || self.positions.keys().any(|assigned| assigned.topic == *topic)
        });
        for (&topic, feed) in feeds {
            let former = self.hub_identities.insert(topic.to_owned(), feed.hub.identity);
            if former.is_some_and(|former| former != feed.hub.identity) {
                self.forget_positions_in(topic);
            }
        }
    }

    fn forget_positions_in(&mut self, topic: &str) {
        for (assigned, position) in &mut self.positions {
            if assigned.topic == topic {
                *position = None;
            }
        }
    }

    /// Up to `max` of the records that are there now.
    pub(super) async fn fetch(
        &mut self,
        feeds: &Feeds<'_>,
        max: usize,
    ) -> Result<Vec<ConsumerRecord>> {
        let mut partitions: Vec<TopicPartition> = self.positions.keys().cloned().collect();
        for assigned in &partitions {
            if let Some(feed) = feeds.get(assigned.topic.as_str()) {
                self.resolve_position(&feed.hub, assigned).await?;
            }
        }
        // It starts after the partition that was read last, so that none starves the others.
        let first = partitions.partition_point(|assigned| *assigned <= self.last_read);
        partitions.rotate_left(first);
        let max = feeds.values().fold(max, |max, feed| feed.request.injected().cap(max));
        self.read_in_turn(partitions, feeds, max).await
    }

    async fn read_in_turn(
        &mut self,
        partitions: Vec<TopicPartition>,
        feeds: &Feeds<'_>,
        max: usize,
    ) -> Result<Vec<ConsumerRecord>> {
        let mut records = Vec::new();
        // The positions move only at the end, since the poll may be dropped while a read waits.
        let mut passed = Vec::new();
        for assigned in partitions {
            // A topic or a partition may have gone since the group assigned it.
            let Some(feed) = feeds.get(assigned.topic.as_str()) else { continue };
            let Some(Some(position)) = self.positions.get(&assigned) else { continue };
            let hub = &feed.hub;
            let mut read = ReadPosition::at(assigned.partition, *position as u64);
            let events = match hub.read(&mut read, max - records.len(), &feed.request.call()).await
            {
                Ok(events) if events.is_empty() => continue,
                Ok(events) => events,
                Err(error) if concerns_one_partition(&error) => continue,
                // Records whose offsets have been passed must reach the caller.
                Err(_) if !records.is_empty() => break,
                Err(error) => return Err(error.on(&hub.name)),
            };
            let timestamp_type = TimestampType::of(hub);
            records.extend(
                events.iter().map(|event| ConsumerRecord::of(event, &hub.name, timestamp_type)),
            );
            passed.push((assigned, read.cursor.sequence as i64));
            if records.len() == max {
                break;
            }
        }
        for (assigned, position) in passed {
            self.last_read = assigned.clone();
            self.positions.insert(assigned, Some(position));
        }
        Ok(records)
    }

    /// Gives a new partition its committed offset, and resets one that has none or has expired.
    async fn resolve_position(&mut self, hub: &Hub, assigned: &TopicPartition) -> Result<()> {
        let Range { start, end } = match hub.offsets(assigned.partition).await {
            Ok(offsets) => offsets,
            Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
            // The hub may have been replaced by a smaller one, which the next refresh will show.
            Err(_) => return Ok(()),
        };
        let position = self.positions.get_mut(assigned).expect("the partition is assigned");
        let known = match *position {
            Some(offset) if offset < start => Some(hub.skip_cleared(assigned.partition, offset)?),
            Some(offset) => Some(offset),
            None => {
                self.cluster.coordinator().committed_offset(&self.options.group_id, assigned)?
            }
        };
        *position = Some(match known {
            Some(offset) if offset >= start => offset,
            _ => match self.options.offset_reset {
                OffsetReset::Earliest => start,
                OffsetReset::Latest => end,
                OffsetReset::Fail => return Err(out_of_range(assigned, known, start)),
            },
        });
        Ok(())
    }
}

/// Whether the partition is down or missing, which leaves the others to be read.
fn concerns_one_partition(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::ServiceBusy | ErrorKind::Argument)
}

fn out_of_range(assigned: &TopicPartition, offset: Option<i64>, start: i64) -> Error {
    let TopicPartition { topic, partition } = assigned;
    let position = match offset {
        Some(offset) => format!("the offset {offset}"),
        None => "no offset".to_owned(),
    };
    error!(
        Argument / OffsetOutOfRange,
        "the consumer has {position} for partition {partition}, which starts at {start}. Seek, or \
         choose another offset reset"
    )
    .on(topic)
}
