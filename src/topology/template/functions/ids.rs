//! Where a template is deployed, and the ids and names that follow from that.

use xxhash_rust::xxh3::xxh3_64;

use super::Body::{Describing, OnDestination, Thorough};
use super::{ANY, Function, row};
use crate::topology::json::Json;
use crate::topology::template::operand::Worked;
use crate::topology::template::values::Site;
use crate::topology::template::{Destination, LOCATION, NIL_ID};

const UNIQUE_STRING_LENGTH: usize = 13;
const UNIQUE_STRING_ALPHABET: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";

pub(super) const FUNCTIONS: &[Function] = &[
    row("resourceGroup", 0..=0, Describing(resource_group)),
    row("subscription", 0..=0, Describing(subscription)),
    row("tenant", 0..=0, Describing(tenant)),
    row("deployment", 0..=0, Describing(deployment)),
    row("resourceId", 2..=ANY, OnDestination(resource_id)),
    row("subscriptionResourceId", 2..=ANY, OnDestination(subscription_resource_id)),
    row("extensionResourceId", 3..=ANY, Thorough(extension_resource_id)),
    row("uniqueString", 1..=ANY, Thorough(unique_string)),
];

fn resource_group(destination: &Destination, site: &Site<'_>) -> Worked {
    let id = group_id(destination.subscription.as_text()?, destination.group.as_text()?);
    let name = destination.group.clone();
    let known = [("id", id.into()), ("name", name), ("location", LOCATION.into())];
    Ok(site.partly_known(known, &["managedBy", "properties", "tags"]))
}

fn subscription(destination: &Destination, site: &Site<'_>) -> Worked {
    let id = destination.subscription.as_text()?;
    let known = [
        ("id", format!("/subscriptions/{id}").into()),
        ("subscriptionId", id.into()),
        ("tenantId", NIL_ID.into()),
    ];
    Ok(site.partly_known(known, &["displayName"]))
}

fn tenant(_: &Destination, site: &Site<'_>) -> Worked {
    Ok(site.partly_known([("tenantId", NIL_ID.into())], &["countryCode", "displayName", "id"]))
}

fn deployment(destination: &Destination, site: &Site<'_>) -> Worked {
    let known = [("name", destination.deployment.clone()), ("location", LOCATION.into())];
    Ok(site.partly_known(known, &["properties"]))
}

fn group_id(subscription: &str, group: &str) -> String {
    format!("/subscriptions/{subscription}/resourceGroups/{group}")
}

/// The arguments before the resource's type, and those from it on. Only a type has a slash.
fn split_at_type(values: &[Json]) -> Worked<(Vec<&str>, &[Json])> {
    let mut scope = Vec::new();
    for value in values {
        if value.as_text()?.contains('/') {
            let rest = &values[scope.len()..];
            return Ok((scope, rest));
        }
        scope.push(value.as_text()?);
    }
    Err("it needs the type of a resource".into())
}

fn resource_id(values: &[Json], destination: &Destination) -> Worked {
    let (scope, rest) = split_at_type(values)?;
    let scope_id = match scope[..] {
        [] => group_id(destination.subscription.as_text()?, destination.group.as_text()?),
        [group] => group_id(destination.subscription.as_text()?, group),
        [subscription, group] => group_id(subscription, group),
        _ => return Err("only a subscription and a group may come before the type".into()),
    };
    id_within(&scope_id, rest)
}

fn subscription_resource_id(values: &[Json], destination: &Destination) -> Worked {
    let (scope, rest) = split_at_type(values)?;
    let subscription = match scope[..] {
        [] => destination.subscription.as_text()?,
        [subscription] => subscription,
        _ => return Err("only a subscription may come before the type".into()),
    };
    id_within(&format!("/subscriptions/{subscription}"), rest)
}

fn extension_resource_id(values: &[Json]) -> Worked {
    id_within(values[0].as_text()?, &values[1..])
}

/// `values` are a type, and a name for each of its levels.
fn id_within(scope_id: &str, values: &[Json]) -> Worked {
    let mut levels = values[0].as_text()?.trim_end_matches('/').split('/');
    let provider = levels.next().unwrap_or_default();
    let names = &values[1..];
    if levels.clone().count() != names.len() {
        return Err("it needs one name for each level of the type".into());
    }
    let mut id = format!("{scope_id}/providers/{provider}");
    for (level, name) in levels.zip(names) {
        id += &format!("/{level}/{}", name.to_text()?);
    }
    Ok(id.into())
}

/// It has the form of Azure's, but another hash. Directories are named by it, so it never changes.
fn unique_string(values: &[Json]) -> Worked {
    let parts = values.iter().map(Json::as_text).collect::<Worked<Vec<&str>>>()?;
    let hash = xxh3_64(parts.join("-").as_bytes());
    let letter = |position| UNIQUE_STRING_ALPHABET[(hash >> (5 * position)) as usize % 32] as char;
    Ok((0..UNIQUE_STRING_LENGTH).map(letter).collect::<String>().into())
}
