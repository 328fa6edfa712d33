//! A queue's or topic's own keys, which are kept among its notes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::rand::{SystemRandom, generate};

use super::feed::instant;
use super::xml::Element;
use crate::bus::{Config, Notes};
use crate::error::{Result, ensure, error};
use crate::namespace::Namespace;
use crate::wire::auth::key::{AccessKey, Right};

/// The note's name goes on with the key's. Its text is `primary;secondary;rights`.
const PREFIX: &str = "AuthorizationRule/";
const MAX_RULES: usize = 12;

pub(super) fn read_rules(rules: &Element, notes: &mut Notes) -> Result<()> {
    ensure!(
        rules.children.len() <= MAX_RULES,
        Argument,
        "an entity has at most {MAX_RULES} authorization rules"
    );
    for rule in &rules.children {
        let name = rule.text_of("KeyName").unwrap_or_default();
        let rights = rule.child("Rights").into_iter().flat_map(|all| &all.children);
        let rights = rights.map(|own| Right::parse(&own.text)).collect::<Result<Vec<_>>>()?;
        let secret = |field| {
            let secret = rule.text_of(field).map_or_else(new_secret, |own| Ok(own.to_owned()))?;
            AccessKey::new(name, &secret).with_rights(rights.clone()).validate().map(|()| secret)
        };
        let names: Vec<&str> = rights.iter().map(|right| right.name()).collect();
        let note = [secret("PrimaryKey")?, secret("SecondaryKey")?, names.join(",")].join(";");
        let is_new = notes.0.insert(format!("{PREFIX}{name}"), note).is_none();
        ensure!(is_new, Argument, "two authorization rules are named '{name}'");
    }
    Ok(())
}

fn new_secret() -> Result<String> {
    let bytes = generate::<[u8; 32]>(&SystemRandom::new());
    bytes
        .map(|own| STANDARD.encode(own.expose()))
        .map_err(|_| error!(GeneralError, "the system gave no random bytes"))
}

/// Each rule's primary and secondary key.
fn keys_of(config: &Config) -> impl Iterator<Item = [AccessKey; 2]> {
    config.settings.notes.0.iter().filter_map(|(name, note)| {
        let (name, (primary, rest)) = (name.strip_prefix(PREFIX)?, note.split_once(';')?);
        let (secondary, rights) = rest.split_once(';')?;
        let rights = rights.split(',').filter_map(|own| Right::parse(own).ok());
        let key = |secret| {
            AccessKey::new(name, secret).with_rights(rights.clone()).with_entity(&*config.path)
        };
        Some([primary, secondary].map(key))
    })
}

/// The keys of the queue or topic of that name, if there is one.
pub(crate) fn entity_keys(namespace: &Namespace, entity: &str) -> Vec<AccessKey> {
    namespace.config_of(entity).map_or(Vec::new(), |config| keys_of(&config).flatten().collect())
}

pub(super) fn rules_element(config: &Config) -> Element {
    let rule = |[primary, secondary]: [AccessKey; 2]| {
        let rights = primary.rights.iter().map(|right| Element::of("AccessRights", right.name()));
        Element::new("AuthorizationRule").with("i:type", "SharedAccessAuthorizationRule").holding([
            Element::of("ClaimType", "SharedAccessKey"),
            Element::of("ClaimValue", "None"),
            Element::new("Rights").holding(rights),
            instant("CreatedTime", config.dates.created),
            instant("ModifiedTime", config.dates.updated),
            Element::of("KeyName", &primary.name),
            Element::of("PrimaryKey", &primary.secret),
            Element::of("SecondaryKey", &secondary.secret),
        ])
    };
    Element::new("AuthorizationRules").holding(keys_of(config).map(rule))
}
