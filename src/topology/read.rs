//! The two formats of `Config.json`.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::keys;
use super::node::{Fields, Node, Place, printable};
use super::rules::read_rule;
use super::source::Source;
use crate::bus::{DEFAULT_WINDOW, Kind, Partitioning, Settings};
use crate::error::{Result, error};
use crate::hub::HubOptions;
use crate::name::{DEFAULT, check_part, fold};
use crate::namespace::blueprint::{Blueprint, Wanted, WantedEntity, WantedHub, WantedSubscription};
use crate::tier::Tier;
use crate::time::hours;

/// One namespace of a file.
#[derive(Clone, Debug)]
pub(super) struct Section {
    pub(super) name: String,
    source: Source,
    pub(super) tier: Option<Tier>,
    pub(super) is_for_hubs: bool,
    pub(super) blueprint: Blueprint<Source>,
}

pub(super) fn read_sections(root: &Node<'_>) -> Result<Vec<Section>> {
    let fields = root.fields(keys::ROOT)?;
    let config =
        fields.get("UserConfig").ok_or_else(|| root.error("the file needs a UserConfig"))?;
    let fields = config.fields(keys::USER_CONFIG)?;
    let mut sections = fields.list("Namespaces", |node| read_bus(&node))?;
    sections.extend(fields.list("NamespaceConfig", |node| read_hubs(&node))?);
    for format in sections.chunk_by(|one, other| one.is_for_hubs == other.is_for_hubs) {
        check_unique(format.iter().map(|own| (own.name.as_str(), &own.source)))?;
    }
    for logging in ["Logging", "LoggingConfig"].into_iter().filter_map(|key| fields.get(key)) {
        // Nothing is read from it, but other keys may have strayed into it.
        let _ = logging.fields(&["Type"]);
    }
    if sections.is_empty() {
        return Err(
            config.error("it needs an item in Namespaces, or for event hubs in NamespaceConfig")
        );
    }
    Ok(sections)
}

fn read_namespace_name(node: &Node<'_>, fields: &Fields<'_>) -> Result<String> {
    let name = fields.name(node)?;
    check_part("namespace", &name, 50).map(|()| name).map_err(|error| node.error(error.text()))
}

fn read_tier(fields: &Fields<'_>) -> Result<Option<Tier>> {
    use Tier::{Basic, Dedicated, Premium, Standard, Unrestricted};
    let tiers = [
        ("Basic", Basic),
        ("Standard", Standard),
        ("Premium", Premium),
        ("Dedicated", Dedicated),
        ("Unrestricted", Unrestricted),
    ];
    fields.get("Tier").map(|node| node.choice(&tiers)).transpose()
}

/// Refuses a name that is listed twice, in any case.
fn check_unique<'a>(named: impl Iterator<Item = (&'a str, &'a Source)>) -> Result<()> {
    let mut places: HashMap<_, &Place> = HashMap::new();
    for (name, Source { place, .. }) in named {
        if let Some(first) = places.insert(fold(name), place) {
            return Err(error!(
                Argument,
                "{place}: the name '{}' is also at {first}; names ignore case",
                printable(name)
            ));
        }
    }
    Ok(())
}

fn read_bus(node: &Node<'_>) -> Result<Section> {
    let fields = node.fields(keys::BUS_NAMESPACE)?;
    let mut entities = fields.list("Queues", |node| read_entity(&node, Kind::Queue))?;
    entities.extend(fields.list("Topics", |node| read_entity(&node, Kind::Topic))?);
    check_unique(entities.iter().map(|(_, own)| (own.name.as_str(), &own.origin)))?;
    let names: HashSet<_> = entities.iter().map(|(_, own)| fold(&own.name)).collect();
    for (_, entity) in &entities {
        let subscriptions = entity.children.iter().map(|own| (&own.settings, &own.origin));
        for (settings, source) in subscriptions.chain([(&entity.settings, &entity.origin)]) {
            let forwards = [
                ("ForwardTo", &settings.forward_to, "messages are dead-lettered"),
                (
                    "ForwardDeadLetteredMessagesTo",
                    &settings.forward_dead_letters_to,
                    "dead letters stay",
                ),
            ];
            for (key, target, effect) in forwards {
                if let (Some(target), Some(place)) = (target, source.place_of(key))
                    && !names.contains(&fold(target))
                {
                    node.file.warn(place, || {
                        format!(
                            "the file has no queue or topic '{}'; until one exists, {effect}",
                            printable(target)
                        )
                    });
                }
            }
        }
    }
    let blueprint = Blueprint { entities, hubs: Vec::new() };
    Ok(Section {
        name: read_namespace_name(node, &fields)?,
        source: Source::of(node),
        tier: read_tier(&fields)?,
        is_for_hubs: false,
        blueprint,
    })
}

fn read_entity(node: &Node<'_>, kind: Kind) -> Result<(Kind, WantedEntity<Source>)> {
    let (own_keys, properties) = match kind {
        Kind::Queue => (keys::QUEUE, keys::QUEUE_PROPERTIES),
        _ => (keys::TOPIC, keys::TOPIC_PROPERTIES),
    };
    let fields = node.fields(own_keys)?;
    let (settings, origin) = read_settings(node, &fields, properties)?;
    let children = fields.list("Subscriptions", |node| read_subscription(&node))?;
    check_unique(children.iter().map(|own| (own.name.as_str(), &own.origin)))?;
    Ok((kind, Wanted { name: fields.name(node)?, settings, children, origin }))
}

fn read_subscription(node: &Node<'_>) -> Result<WantedSubscription<Source>> {
    let fields = node.fields(keys::SUBSCRIPTION)?;
    let (settings, origin) = read_settings(node, &fields, keys::SUBSCRIPTION_PROPERTIES)?;
    let children = fields.list("Rules", |node| Ok((read_rule(&node)?, Source::of(&node))))?;
    check_unique(children.iter().map(|(rule, source)| (rule.name(), source)))?;
    Ok(Wanted { name: fields.name(node)?, settings, children, origin })
}

fn read_settings(
    entity: &Node<'_>,
    fields: &Fields<'_>,
    known: &[&'static str],
) -> Result<(Settings, Source)> {
    let properties =
        fields.get("Properties").map_or(Ok(Fields(Vec::new())), |node| node.fields(known))?;
    let (mut settings, mut detects, mut window) = (Settings::default(), false, DEFAULT_WINDOW);
    let target = |key: &str| {
        Result::<_>::Ok(
            properties.text(key)?.map(|own| own.trim().to_owned()).filter(|own| !own.is_empty()),
        )
    };
    for (key, node) in &properties.0 {
        match *key {
            "EnablePartitioning" if node.flag()? => {
                settings.partitioning = Partitioning::AsTheTierDoes
            }
            "MaxSizeInMegabytes" => settings.max_megabytes = node.number()?,
            "RequiresDuplicateDetection" => detects = node.flag()?,
            "DuplicateDetectionHistoryTimeWindow" => window = node.duration()?,
            "DefaultMessageTimeToLive" => {
                settings.time_to_live = Some(node.duration()?).filter(|own| *own != Duration::MAX);
            }
            "LockDuration" => settings.lock_duration = node.duration()?,
            "MaxDeliveryCount" => settings.max_delivery_count = node.number()?,
            "RequiresSession" => settings.requires_session = node.flag()?,
            "DeadLetteringOnMessageExpiration" => settings.dead_letters_expired = node.flag()?,
            "ForwardTo" => settings.forward_to = target(key)?,
            "ForwardDeadLetteredMessagesTo" => settings.forward_dead_letters_to = target(key)?,
            _ => {}
        }
    }
    settings.duplicate_window = detects.then_some(window);
    Ok((settings, Source::with(entity, &properties)))
}

fn read_hubs(node: &Node<'_>) -> Result<Section> {
    let fields = node.fields(keys::HUB_NAMESPACE)?;
    fields.get("Type").map(|own| own.choice(&[("EventHub", ()), ("EventHubs", ())])).transpose()?;
    let hubs = fields.list("Entities", |node| read_hub(&node))?;
    check_unique(hubs.iter().map(|own| (own.name.as_str(), &own.origin)))?;
    let blueprint = Blueprint { entities: Vec::new(), hubs };
    Ok(Section {
        name: read_namespace_name(node, &fields)?,
        source: Source::of(node),
        tier: read_tier(&fields)?,
        is_for_hubs: true,
        blueprint,
    })
}

fn read_hub(node: &Node<'_>) -> Result<WantedHub<Source>> {
    let (fields, mut settings) = (node.fields(keys::HUB)?, HubOptions::new());
    if let Some(count) = fields.get("PartitionCount") {
        settings.partitions = count.number()?;
    }
    if let Some(retention) = fields.get("RetentionTimeInHours") {
        let is_unlimited = retention.number::<i32>().is_ok_and(|count| count == -1);
        settings.retention =
            if is_unlimited { Duration::MAX } else { hours(retention.number::<u32>()?.into()) };
    }
    let children = fields.list("ConsumerGroups", |node| {
        let name = node.fields(keys::CONSUMER_GROUP)?.name(&node)?;
        if name.eq_ignore_ascii_case(DEFAULT) {
            node.warn(|| format!("every hub has the group {DEFAULT}, and the emulator refuses to have it declared"));
        }
        Ok((name, Source::of(&node)))
    })?;
    check_unique(children.iter().map(|(name, source)| (name.as_str(), source)))?;
    Ok(Wanted { name: fields.name(node)?, settings, children, origin: Source::with(node, &fields) })
}
