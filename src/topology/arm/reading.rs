//! Reading a resource's `sku` and `properties`. Each function takes the object that holds them.

use std::time::Duration;

use crate::bus::model::setting_table::{Draft, HINTS, settings_of};
use crate::bus::{Kind, Settings};
use crate::dedup::DEFAULT_MAX_IDS;
use crate::filter::{Filter, Rule};
use crate::hub::model::options::names;
use crate::hub::model::setting_table::{HUB_SETTINGS, HubSetting};
use crate::hub::{CleanupPolicy, HubOptions};
use crate::name::path_of_address;
use crate::tier::{Plan, Tier};
use crate::topology::declaration::Declaration;
use crate::topology::node::{Fields, Node};
use crate::topology::remarks::Reading;
use crate::topology::resource_path::own_name;
use crate::topology::rules::read_rule_properties;
use crate::topology::section::{Service, Sku};
use crate::topology::settings::{read_hub_value, read_value};

/// Properties that set nothing. An update sends back all that it read, and so does a template that
/// the portal has exported.
const READ_ONLY: &[&str] = &[
    "accessedAt",
    "countDetails",
    "createdAt",
    "entityAvailabilityStatus",
    "identifier",
    "messageCount",
    "partitionIds",
    "path",
    "sizeInBytes",
    "subscriptionCount",
    "updatedAt",
];
/// Resource Manager has these for a subscription, and they mean nothing on their own.
const WITHOUT_EFFECT: &[&str] = &["clientAffineProperties", "duplicateDetectionHistoryTimeWindow"];
/// Features that hearthbus lacks, which may be said to be off.
const ALWAYS_OFF: [&str; 3] =
    ["filteringMessagesBeforePublishing", "isAnonymousAccessible", "isClientAffine"];
const CAPTURE: &str = "captureDescription";
/// Hubs and consumer groups have no such setting here.
const USER_METADATA: &str = "userMetadata";

const TIERS: [(&str, Tier); 3] =
    [("Basic", Tier::Basic), ("Standard", Tier::Standard), ("Premium", Tier::Premium)];

pub(super) fn read_sku(service: Service, resource: &Node<'_>) -> Reading<Option<Sku>> {
    let Some(sku_node) = resource.get("sku")? else { return Ok(None) };
    let Some(name) = sku_node.get("name")?.or(sku_node.get("tier")?) else { return Ok(None) };
    let mut sku = Sku::of(name.choice(&TIERS)?);
    // Azure shows a count that does not apply as zero.
    let count =
        |node: Option<Node<'_>>| node.map_or(Ok(1), |node| Ok(node.number::<usize>()?.max(1)));
    match service {
        Service::ServiceBus if sku.tier == Tier::Premium => {
            sku.units = count(sku_node.get("capacity")?)?;
            sku.partitions = count(resource.dig(&["properties", "premiumMessagingPartitions"])?)?;
        }
        Service::ServiceBus => {}
        Service::EventHubs => {
            sku.units = count(sku_node.get("capacity")?)?;
            if let Some(cluster) = resource.dig(&["properties", "clusterArmId"])?
                && !cluster.text()?.is_empty()
            {
                sku.tier = Tier::Dedicated;
            }
        }
    }
    let plan = Plan::new(sku.tier, sku.units, sku.partitions, DEFAULT_MAX_IDS, None);
    plan.map_err(|error| sku_node.mistake(error.text()))?;
    Ok(Some(sku))
}

/// Records in `declaration` where each setting is.
pub(super) fn read_settings(
    kind: Kind,
    resource: &Node<'_>,
    declaration: &mut Declaration,
) -> Reading<Settings> {
    let Some(properties) = resource.get("properties")? else { return Ok(Settings::default()) };
    let mut keys: Vec<&str> = settings_of(kind).filter_map(|setting| setting.arm).collect();
    keys.extend(HINTS.iter().map(|hint| hint.arm));
    keys.extend(ALWAYS_OFF);
    let fields = properties.fields_beside(&keys, &[READ_ONLY, WITHOUT_EFFECT].concat())?;

    let mut draft = Draft::default();
    for (key, node) in fields.iter() {
        if let Some(setting) = settings_of(kind).find(|setting| setting.arm == Some(key)) {
            read_value(node, setting.value, &mut draft)?;
            declaration.add_setting(setting.name, node);
        } else if let Some(hint) = HINTS.iter().find(|hint| hint.arm == key) {
            hint.set(&mut draft, node.flag()?);
        } else if node.flag()? {
            warn_unsupported(key, node);
        }
    }
    draft.note_unused_window();
    let mut settings = draft.into_settings();
    for target in settings.forward_to.iter_mut().chain(&mut settings.forward_dead_letters_to) {
        *target = own_name(path_of_address(target));
    }
    Ok(settings)
}

fn warn_unsupported(key: &str, node: &Node<'_>) {
    node.warn(|| format!("'{key}' is ignored; hearthbus does not support it"));
}

/// A rule without a filter takes every message.
pub(super) fn read_rule(name: &str, resource: &Node<'_>) -> Reading<Rule> {
    match resource.get("properties")? {
        Some(properties) => read_rule_properties(name, &properties),
        None => Ok(Rule::new(name, Filter::True)),
    }
}

/// A consumer group has no settings, so this only warns of any.
pub(super) fn read_group(resource: &Node<'_>) -> Reading<()> {
    let Some(properties) = resource.get("properties")? else { return Ok(()) };
    warn_of_user_metadata(&properties.fields_beside(&[USER_METADATA], READ_ONLY)?)
}

fn warn_of_user_metadata(fields: &Fields<'_>) -> Reading<()> {
    if let Some(node) = fields.get(USER_METADATA)
        && !node.text()?.is_empty()
    {
        warn_unsupported(USER_METADATA, node);
    }
    Ok(())
}

/// What the properties leave out stays as it is in the `live` hub, if there is one.
pub(super) fn read_hub(
    resource: &Node<'_>,
    live: Option<&HubOptions>,
    declaration: &mut Declaration,
) -> Reading<HubOptions> {
    let mut options = live.cloned().unwrap_or_default();
    let Some(properties) = resource.get("properties")? else { return Ok(options) };
    let (retentions, others): (Vec<_>, Vec<_>) = given_hub_settings(&properties)?
        .into_iter()
        .partition(|(setting, _)| setting.name == names::RETENTION);
    for (setting, node) in others {
        if is_echo(setting, &node, live) {
            continue;
        }
        read_hub_value(&node, setting.value, &mut options)?;
        declaration.add_setting(setting.name, &node);
    }

    let Some((setting, node)) = choose_retention(retentions, live) else { return Ok(options) };
    let mut changed = options.clone();
    read_hub_value(&node, setting.value, &mut changed)?;
    // A hub that only compacts keeps events for ever on any tier, and Azure shows it so.
    if changed.cleanup_policy == CleanupPolicy::Compact && changed.retention == Duration::MAX {
        return Ok(options);
    }
    declaration.add_setting(setting.name, &node);
    Ok(changed)
}

type GivenSetting<'a> = (&'static HubSetting, Node<'a>);

fn is_echo(setting: &HubSetting, node: &Node<'_>, live: Option<&HubOptions>) -> bool {
    live.is_some_and(|live| node.number().is_ok_and(|count| setting.is_echo(count, live)))
}

/// The hours count before the days. If both are given, one may only repeat what the hub shows.
fn choose_retention<'a>(
    given: Vec<GivenSetting<'a>>,
    live: Option<&HubOptions>,
) -> Option<GivenSetting<'a>> {
    let may_echo = given.len() > 1;
    given.into_iter().find(|(setting, node)| !(may_echo && is_echo(setting, node, live)))
}

/// The settings among a hub's properties, in the order of the table.
fn given_hub_settings<'a>(properties: &Node<'a>) -> Reading<Vec<GivenSetting<'a>>> {
    let mut keys: Vec<&str> =
        HUB_SETTINGS.iter().map(|setting| setting.arm.within.unwrap_or(setting.arm.key)).collect();
    keys.extend([CAPTURE, USER_METADATA]);
    keys.sort_unstable();
    keys.dedup();
    let fields = properties.fields_beside(&keys, READ_ONLY)?;
    warn_of_user_metadata(&fields)?;
    if let Some(capture) = fields.get(CAPTURE)
        && capture.get("enabled")?.map_or(Ok(false), |enabled| enabled.flag())?
    {
        warn_unsupported(CAPTURE, capture);
    }

    let mut given = Vec::new();
    for setting in HUB_SETTINGS {
        let node = match setting.arm.within {
            None => fields.get(setting.arm.key).cloned(),
            Some(within) => {
                let Some(object) = fields.get(within) else { continue };
                object.fields(&keys_within(within))?.get(setting.arm.key).cloned()
            }
        };
        given.extend(node.map(|node| (setting, node)));
    }
    Ok(given)
}

fn keys_within(object: &str) -> Vec<&'static str> {
    let keys = HUB_SETTINGS.iter().map(|setting| setting.arm);
    keys.filter(|arm| arm.within == Some(object)).map(|arm| arm.key).collect()
}
