//! Subscriptions and assignments as bytes, in version 2 of Kafka's consumer protocol.

use std::collections::{BTreeMap, BTreeSet};

use bytes::{Buf, BufMut, Bytes};

use super::assignor::{Partitions, Subscription};

const VERSION: i16 = 2;
const NO_USER_DATA: i32 = -1;

pub(super) fn encode_subscription(subscription: &Subscription) -> Bytes {
    let mut out = VERSION.to_be_bytes().to_vec();
    out.put_i32(subscription.topics.len() as i32);
    subscription.topics.iter().for_each(|topic| put_text(&mut out, topic));
    out.put_i32(NO_USER_DATA);
    put_partitions(&mut out, &subscription.owned);
    out.put_i32(subscription.generation);
    out.into()
}

pub(super) fn decode_subscription(mut bytes: &[u8]) -> Option<Subscription> {
    let (version, input) = (bytes.try_get_i16().ok()?, &mut bytes);
    let topics = list(input, text)?;
    let user_data = input.try_get_i32().ok()?;
    *input = input.get(user_data.max(0) as usize..)?;
    let owned = if version >= 1 { partitions(input)? } else { Partitions::new() };
    let generation = if version >= 2 { input.try_get_i32().ok()? } else { -1 };
    Some(Subscription { topics, owned, generation })
}

/// The topics that a member subscribed to, with the partition counts that the leader saw.
pub(super) type Basis = BTreeMap<String, usize>;

/// The basis travels as user data, which other clients pass over.
pub(super) fn encode_assignment(assigned: &Partitions, basis: &Basis) -> Bytes {
    let (mut out, mut user_data) = (VERSION.to_be_bytes().to_vec(), Vec::new());
    put_partitions(&mut out, assigned);
    put_partitions(
        &mut user_data,
        &basis.iter().map(|(topic, count)| (topic.clone(), [*count].into())).collect(),
    );
    out.put_i32(user_data.len() as i32);
    out.put_slice(&user_data);
    out.into()
}

pub(super) fn decode_assignment(bytes: &[u8]) -> Option<(Partitions, Option<Basis>)> {
    let input = &mut bytes.get(2..)?;
    let assigned = partitions(input)?;
    let counts = input.try_get_i32().ok().and_then(|_| partitions(input));
    let count = |(topic, mut count): (String, BTreeSet<usize>)| Some((topic, count.pop_first()?));
    Some((assigned, counts.and_then(|all| all.into_iter().map(count).collect())))
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    out.put_i16(text.len() as i16);
    out.put_slice(text.as_bytes());
}

fn put_partitions(out: &mut Vec<u8>, all: &Partitions) {
    out.put_i32(all.len() as i32);
    for (topic, partitions) in all {
        put_text(out, topic);
        out.put_i32(partitions.len() as i32);
        partitions.iter().for_each(|partition| out.put_i32(*partition as i32));
    }
}

fn list<T, C: FromIterator<T>>(input: &mut &[u8], item: fn(&mut &[u8]) -> Option<T>) -> Option<C> {
    (0..input.try_get_i32().ok()?).map(|_| item(input)).collect()
}

fn text(input: &mut &[u8]) -> Option<String> {
    let len = input.try_get_i16().ok()?.try_into().ok()?;
    str::from_utf8(input.split_off(..len)?).ok().map(str::to_owned)
}

fn partitions(input: &mut &[u8]) -> Option<Partitions> {
    list(input, |input| {
        Some((text(input)?, list(input, |input| usize::try_from(input.try_get_i32().ok()?).ok())?))
    })
}
