//! Lists and objects. Several of these functions also take a text, as a list of characters.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::Body::{Quick, Thorough};
use super::{ANY, Function, row};
use crate::topology::json::{Json, Object, Value};
use crate::topology::template::calls::wrong_count;
use crate::topology::template::operand::Worked;

/// Resource Manager's own limit.
const LONGEST_RANGE: usize = 10_000;

pub(super) const FUNCTIONS: &[Function] = &[
    row("createArray", 0..=ANY, Quick(|values| Ok(Json::list(values.to_vec())))),
    row("createObject", 0..=ANY, Quick(create_object)),
    row("array", 1..=1, Quick(to_list)),
    row("range", 2..=2, Thorough(range)),
    row("length", 1..=1, Quick(|values| Ok(length(&values[0])?.into()))),
    row("empty", 1..=1, Quick(|values| Ok((length(&values[0])? == 0).into()))),
    row("tryGet", 2..=ANY, Quick(try_get)),
    row("indexFromEnd", 2..=2, Quick(index_from_end)),
    row("tryIndexFromEnd", 2..=ANY, Quick(try_index_from_end)),
    row("first", 1..=1, Quick(|values| item_at(&values[0], 0))),
    row("last", 1..=1, Quick(|values| item_at(&values[0], length(&values[0])?.saturating_sub(1)))),
    row("take", 2..=2, Thorough(|values| slice(&values[0], 0..clamped(values)?))),
    row("skip", 2..=2, Thorough(|values| slice(&values[0], clamped(values)?..length(&values[0])?))),
    row("contains", 2..=2, Thorough(contains)),
    row("indexOf", 2..=2, Thorough(|values| index_of(values, End::First))),
    row("lastIndexOf", 2..=2, Thorough(|values| index_of(values, End::Last))),
    row("concat", 1..=ANY, Thorough(concat)),
    row("flatten", 1..=1, Thorough(|values| concat_lists(values[0].as_list()?))),
    row("union", 2..=ANY, Thorough(union)),
    row("intersection", 2..=ANY, Thorough(intersection)),
    row("shallowMerge", 1..=1, Thorough(|values| merge(values[0].as_list()?, Merge::Shallow))),
    row("objectKeys", 1..=1, Thorough(object_keys)),
    row("items", 1..=1, Thorough(items)),
];

fn create_object(values: &[Json]) -> Worked {
    let (pairs, []) = values.as_chunks() else { return Err(wrong_count()) };
    let entries = pairs.iter().map(|[key, value]| Ok((key.as_text()?, value.clone())));
    Ok(Json::object(entries.collect::<Worked<Vec<_>>>()?))
}

fn to_list(values: &[Json]) -> Worked {
    match values[0].known()? {
        Value::List(_) => Ok(values[0].clone()),
        _ => Ok(Json::list(values.to_vec())),
    }
}

fn range(values: &[Json]) -> Worked {
    let start = values[0].as_number()?;
    let count = values[1].as_count()?;
    if count > LONGEST_RANGE {
        return Err(format!("a range may have at most {LONGEST_RANGE} numbers").into());
    }
    let end = start.checked_add(count as i64).ok_or("its end needs more than 64 bits")?;
    Ok(Json::list((start..end).map(Json::from).collect()))
}

fn length(json: &Json) -> Worked<usize> {
    match &json.value {
        Value::Null => Ok(0),
        Value::Text(text) => Ok(text.chars().count()),
        Value::List(list) => Ok(list.items.len()),
        Value::Object(object) => Ok(object.entries.len()),
        _ => Err(json.is_not("a list, an object or a text")),
    }
}

/// Only the first key may be missing, as in Bicep's `a.?b.c`.
fn try_get(values: &[Json]) -> Worked {
    follow(values[0].part(&values[1])?, &values[2..])
}

fn follow(start: Option<&Json>, keys: &[Json]) -> Worked {
    let Some(mut json) = start.filter(|json| !json.is_null()) else { return Ok(Json::NULL) };
    for key in keys {
        json = json.part(key)?.ok_or_else(|| format!("there is no part {}", key.describe()))?;
    }
    Ok(json.clone())
}

/// The last item has the index 1.
fn item_from_end(values: &[Json]) -> Worked<Option<&Json>> {
    let items = values[0].as_list()?;
    Ok(items.len().checked_sub(values[1].as_count()?).and_then(|index| items.get(index)))
}

fn index_from_end(values: &[Json]) -> Worked {
    Ok(item_from_end(values)?.ok_or("the list has no such item")?.clone())
}

fn try_index_from_end(values: &[Json]) -> Worked {
    if values[0].is_null() { Ok(Json::NULL) } else { follow(item_from_end(values)?, &values[2..]) }
}

fn item_at(json: &Json, index: usize) -> Worked {
    match &json.value {
        Value::Text(_) => slice(json, index..index + 1),
        _ => Ok(json.as_list()?.get(index).cloned().unwrap_or(Json::NULL)),
    }
}

/// The second argument, as a count of the first one's items.
fn clamped(values: &[Json]) -> Worked<usize> {
    Ok(values[1].as_number()?.clamp(0, length(&values[0])? as i64) as usize)
}

fn slice(json: &Json, range: Range<usize>) -> Worked {
    match &json.value {
        Value::Text(text) => {
            Ok(String::from_iter(text.chars().skip(range.start).take(range.len())).into())
        }
        _ => Ok(Json::list(json.as_list()?[range].to_vec())),
    }
}

/// Case counts in a text and in a list, but not in an object's keys.
fn contains(values: &[Json]) -> Worked {
    let is_there = match &values[0].value {
        Value::Text(text) => text.contains(&values[1].to_text()?),
        Value::Object(object) => object.get(&values[1].to_text()?).is_some(),
        _ => plain_items(&values[0])?.contains(&values[1].to_plain()?),
    };
    Ok(is_there.into())
}

fn plain_items(list: &Json) -> Worked<Vec<serde_json::Value>> {
    list.as_list()?.iter().map(Json::to_plain).collect()
}

#[derive(Clone, Copy)]
enum End {
    First,
    Last,
}

/// Case counts in a list, but not in a text. What is missing has the index -1.
fn index_of(values: &[Json], end: End) -> Worked {
    let index = if let Value::Text(text) = &values[0].value {
        let text = text.to_ascii_lowercase();
        let part = values[1].as_text()?.to_ascii_lowercase();
        let offset = match end {
            End::First => text.find(&part),
            End::Last => text.rfind(&part),
        };
        offset.map(|offset| text[..offset].chars().count())
    } else {
        let wanted = values[1].to_plain()?;
        let items = plain_items(&values[0])?;
        match end {
            End::First => items.iter().position(|item| *item == wanted),
            End::Last => items.iter().rposition(|item| *item == wanted),
        }
    };
    Ok(index.map_or(-1, |index| index as i64).into())
}

fn concat(values: &[Json]) -> Worked {
    if let Value::List(_) = values[0].value {
        return concat_lists(values);
    }
    Ok(values.iter().map(Json::to_text).collect::<Worked<String>>()?.into())
}

fn concat_lists(lists: &[Json]) -> Worked {
    Ok(Json::list(lists.iter().map(Json::as_list).collect::<Worked<Vec<_>>>()?.concat()))
}

fn union(values: &[Json]) -> Worked {
    if let Value::Object(_) = values[0].value {
        return merge(values, Merge::Deep);
    }
    distinct(concat_lists(values)?.as_list()?, |_| true)
}

fn intersection(values: &[Json]) -> Worked {
    if let Value::Object(first) = &values[0].value {
        return common_entries(first, &values[1..]);
    }
    let mut others: Vec<HashSet<serde_json::Value>> = Vec::new();
    for list in &values[1..] {
        others.push(plain_items(list)?.into_iter().collect());
    }
    distinct(values[0].as_list()?, |item| others.iter().all(|other| other.contains(item)))
}

fn common_entries(first: &Object, others: &[Json]) -> Worked {
    let mut common = Vec::new();
    for (key, value) in &first.entries {
        let plain = Some(value.to_plain()?);
        let mut is_in_all = true;
        for other in others {
            is_in_all = other.as_object()?.get(key).map(Json::to_plain).transpose()? == plain;
            if !is_in_all {
                break;
            }
        }
        if is_in_all {
            common.push((key.clone(), value.clone()));
        }
    }
    Ok(Json::object(common))
}

/// The first of each of the items that are kept.
fn distinct(items: &[Json], is_kept: impl Fn(&serde_json::Value) -> bool) -> Worked {
    let mut seen = HashSet::new();
    let mut kept = Vec::new();
    for item in items {
        let plain = item.to_plain()?;
        if is_kept(&plain) && seen.insert(plain) {
            kept.push(item.clone());
        }
    }
    Ok(Json::list(kept))
}

#[derive(Clone, Copy, PartialEq)]
enum Merge {
    /// A later value of a key replaces an earlier one.
    Shallow,
    /// The same, except that two objects are merged in turn.
    Deep,
}

fn merge(objects: &[Json], how: Merge) -> Worked {
    let mut entries: Vec<(Arc<str>, Vec<Json>)> = Vec::new();
    let mut positions = HashMap::new();
    for object in objects {
        for (key, value) in &object.as_object()?.entries {
            let position = *positions.entry(key.to_lowercase()).or_insert_with(|| {
                entries.push((key.clone(), Vec::new()));
                entries.len() - 1
            });
            entries[position].1.push(value.clone());
        }
    }
    let merged = entries.into_iter().map(|(key, values)| Ok((key, merge_values(&values, how)?)));
    Ok(Json::object(merged.collect::<Worked<Vec<_>>>()?))
}

/// What becomes of all the values of one key. An unknown one might be an object.
fn merge_values(values: &[Json], how: Merge) -> Worked {
    let may_be_object = |json: &&Json| matches!(json.value, Value::Object(_) | Value::Unknown(_));
    let last_objects = values.iter().rev().take_while(may_be_object).count();
    if how == Merge::Deep && last_objects > 1 {
        return merge(&values[values.len() - last_objects..], how);
    }
    Ok(values[values.len() - 1].clone())
}

/// Resource Manager gives an object's keys in the alphabet's order.
fn sorted_entries(object: &Object) -> Vec<(Arc<str>, Json)> {
    let mut entries = object.entries.clone();
    entries.sort_by_cached_key(|(key, _)| key.to_lowercase());
    entries
}

fn object_keys(values: &[Json]) -> Worked {
    let entries = sorted_entries(values[0].as_object()?);
    Ok(Json::list(entries.iter().map(|(key, _)| Json::from(&**key)).collect()))
}

fn items(values: &[Json]) -> Worked {
    let entries = sorted_entries(values[0].as_object()?).into_iter();
    let item = |(key, value): (Arc<str>, Json)| {
        Json::object([("key", Json::from(&*key)), ("value", value)])
    };
    Ok(Json::list(entries.map(item).collect()))
}
