//! Subscriptions and assignments as bytes, in version 2 of Kafka's consumer protocol.
//!
//! The bytes may come from a client in another process, so decoding answers `None` for nonsense.

use std::collections::BTreeSet;

use bytes::{Buf, BufMut, Bytes};

use crate::hub::kafka::assignor::{MemberSubscription, PartitionCounts, PartitionsByTopic};

/// The generation of a member that has not joined yet, or does not say.
pub(super) const NO_GENERATION: i32 = -1;

const VERSION: i16 = 2;
/// The length that stands for null user data.
const NO_USER_DATA: i32 = -1;

/// What a member gets from its leader.
#[derive(Default)]
pub(super) struct MemberAssignment {
    pub(super) partitions: PartitionsByTopic,
    /// The topics that the member subscribed to, with the partition counts that the leader saw.
    /// It travels as user data, which other clients pass over and other leaders do not send.
    pub(super) basis: Option<PartitionCounts>,
}

pub(super) fn encode_subscription(subscription: &MemberSubscription) -> Bytes {
    let mut out = Vec::new();
    out.put_i16(VERSION);
    out.put_i32(subscription.topics.len() as i32);
    for topic in &subscription.topics {
        put_text(&mut out, topic);
    }
    out.put_i32(NO_USER_DATA);
    put_partitions(&mut out, &subscription.owned);
    out.put_i32(subscription.generation);
    out.into()
}

pub(super) fn decode_subscription(mut bytes: &[u8]) -> Option<MemberSubscription> {
    let input = &mut bytes;
    let version = input.try_get_i16().ok()?;
    let topics = get_list(input, get_text)?;
    let user_data_len = input.try_get_i32().ok()?.max(0) as usize;
    let _user_data = input.split_off(..user_data_len)?;
    let owned = if version >= 1 { get_partitions(input)? } else { PartitionsByTopic::new() };
    let generation = if version >= 2 { input.try_get_i32().ok()? } else { NO_GENERATION };
    Some(MemberSubscription { topics, owned, generation })
}

pub(super) fn encode_assignment(partitions: &PartitionsByTopic, basis: PartitionCounts) -> Bytes {
    let user_data = encode_basis(basis);
    let mut out = Vec::new();
    out.put_i16(VERSION);
    put_partitions(&mut out, partitions);
    out.put_i32(user_data.len() as i32);
    out.put_slice(&user_data);
    out.into()
}

pub(super) fn decode_assignment(mut bytes: &[u8]) -> Option<MemberAssignment> {
    let input = &mut bytes;
    let _version = input.try_get_i16().ok()?;
    let partitions = get_partitions(input)?;
    Some(MemberAssignment { partitions, basis: get_basis(input) })
}

/// A basis has the form of a list of partitions, in which each topic's only number is its count.
fn encode_basis(basis: PartitionCounts) -> Vec<u8> {
    let as_partitions = basis.into_iter().map(|(topic, count)| (topic, BTreeSet::from([count])));
    let mut out = Vec::new();
    put_partitions(&mut out, &as_partitions.collect());
    out
}

fn get_basis(input: &mut &[u8]) -> Option<PartitionCounts> {
    let _user_data_len = input.try_get_i32().ok()?;
    let mut basis = PartitionCounts::new();
    for (topic, numbers) in get_partitions(input)? {
        basis.insert(topic, *numbers.first()?);
    }
    Some(basis)
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    out.put_i16(text.len() as i16);
    out.put_slice(text.as_bytes());
}

fn get_text(input: &mut &[u8]) -> Option<String> {
    let len = input.try_get_i16().ok()?.try_into().ok()?;
    let text = str::from_utf8(input.split_off(..len)?).ok()?;
    Some(text.to_owned())
}

fn put_partitions(out: &mut Vec<u8>, topics: &PartitionsByTopic) {
    out.put_i32(topics.len() as i32);
    for (topic, partitions) in topics {
        put_text(out, topic);
        out.put_i32(partitions.len() as i32);
        for &partition in partitions {
            out.put_i32(partition as i32);
        }
    }
}

fn get_partitions(input: &mut &[u8]) -> Option<PartitionsByTopic> {
    get_list(input, |input| {
        let topic = get_text(input)?;
        let partitions = get_list(input, get_partition)?;
        Some((topic, partitions))
    })
}

fn get_partition(input: &mut &[u8]) -> Option<usize> {
    input.try_get_i32().ok()?.try_into().ok()
}

fn get_list<T, C: FromIterator<T>>(
    input: &mut &[u8],
    get_item: fn(&mut &[u8]) -> Option<T>,
) -> Option<C> {
    let count = input.try_get_i32().ok()?;
    (0..count).map(|_| get_item(input)).collect()
}
