//! Finding a consumer's offsets, and reading from them.

use std::ops::Bound::{Excluded, Unbounded};
use std::ops::Range;

use super::polling::Feeds;
use super::{Consumer, OffsetReset};
use crate::error::{Error, ErrorKind, Result, error};
use crate::hub::kafka::record::{ConsumerRecord, TimestampType};
use crate::hub::kafka_group::TopicPartition;
use crate::hub::shell::{Changed, Hub, ReadPosition};

impl Consumer {
    /// Forgets its positions in each topic whose name has passed to a new hub.
    pub(super) fn forget_replaced_hubs(&mut self, feeds: &Feeds<'_>) {
        self.hub_identities.retain(|topic, _| {
            feeds.contains_key(topic.as_str())
                || self.positions.keys().any(|assigned| assigned.topic == *topic)
        });
        self.news.retain(|topic, _| self.hub_identities.contains_key(topic));
        for (&topic, feed) in feeds {
            let former = self.hub_identities.insert(topic.to_owned(), feed.hub.identity);
            if former.is_some_and(|former| former != feed.hub.identity) {
                self.forget_positions_in(topic);
            }
        }
    }

    fn forget_positions_in(&mut self, topic: &str) {
        self.news.remove(topic);
        for (assigned, position) in &mut self.positions {
            if assigned.topic == topic {
                *position = None;
            }
        }
    }

    pub(super) fn take_news(&mut self, feeds: &Feeds<'_>) {
        for (&topic, feed) in feeds {
            match feed.hub.changes_since(self.news.entry(topic.to_owned()).or_default()) {
                Changed::Only(changed) => {
                    let changed =
                        changed.into_iter().map(|index| TopicPartition::new(topic, index));
                    self.unread.extend(changed.filter(|it| self.positions.contains_key(it)));
                }
                Changed::All => {
                    self.unread
                        .extend(self.positions.keys().filter(|it| it.topic == topic).cloned());
                    self.has_unresolved_positions = true;
                }
            }
        }
    }

    /// Up to `max` of the records that are there now.
    pub(super) async fn fetch(
        &mut self,
        feeds: &Feeds<'_>,
        max: usize,
    ) -> Result<Vec<ConsumerRecord>> {
        if self.has_unresolved_positions {
            for assigned in self.positions.keys().cloned().collect::<Vec<_>>() {
                if let Some(feed) = feeds.get(assigned.topic.as_str()) {
                    self.resolve_position(&feed.hub, &assigned).await?;
                }
            }
            self.has_unresolved_positions = false;
        }
        let max = feeds.values().fold(max, |max, feed| feed.request.injected().cap(max));
        self.read_in_turn(feeds, max).await
    }

    /// The unread partition that follows this one, so that none starves the others.
    fn unread_after(&self, last: &TopicPartition) -> Option<TopicPartition> {
        self.unread.range((Excluded(last), Unbounded)).next().or(self.unread.first()).cloned()
    }

    async fn read_in_turn(&mut self, feeds: &Feeds<'_>, max: usize) -> Result<Vec<ConsumerRecord>> {
        let mut records = Vec::new();
        // The positions move only at the end, since the poll may be dropped while a read waits.
        let mut passed = Vec::new();
        let mut assigned = self.last_read.clone();
        for _ in 0..self.unread.len() {
            let Some(next) = self.unread_after(&assigned) else { break };
            assigned = next;
            // A topic or a partition may have gone since the group assigned it.
            let feed = feeds.get(assigned.topic.as_str());
            let (Some(feed), true) = (feed, self.positions.contains_key(&assigned)) else {
                self.unread.remove(&assigned);
                continue;
            };
            let hub = &feed.hub;
            // Its records may have expired while it waited for its turn.
            let position = match self.resolve_position(hub, &assigned).await {
                Ok(Some(position)) => position,
                Ok(None) => continue,
                Err(_) if !records.is_empty() => break,
                Err(error) => return Err(error),
            };
            let mut read = ReadPosition::at(assigned.partition, position as u64);
            let events = match hub.read(&mut read, max - records.len(), &feed.request.call()).await
            {
                Ok(events) if events.is_empty() => {
                    self.unread.remove(&assigned);
                    continue;
                }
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
            passed.push((assigned.clone(), read.cursor.sequence as i64));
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
    /// It returns the position, unless the hub lacks that partition.
    async fn resolve_position(
        &mut self,
        hub: &Hub,
        assigned: &TopicPartition,
    ) -> Result<Option<i64>> {
        let Range { start, end } = match hub.offsets(assigned.partition).await {
            Ok(offsets) => offsets,
            Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
            // The hub may have been replaced by a smaller one, which the next refresh will show.
            Err(_) => return Ok(None),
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
        Ok(*position)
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
