//! A queue's or topic's authorization rules in XML.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::rand::{SystemRandom, generate};

use super::xml::Element;
use crate::bus::endpoint::{AnyDescription, AuthorizationRule, Draft};
use crate::error::{Result, error};
use crate::time::Dates;
use crate::wire::auth::key::{AccessKey, Right};

/// Azure's secrets have 256 bits.
const SECRET_BYTES: usize = 32;

pub(super) fn read_rules(rules: &Element, draft: &mut Draft) -> Result<()> {
    for rule in &rules.children {
        let name = rule.text_of("KeyName").unwrap_or_default();
        let mut rights = Vec::new();
        for right in rule.children_of("Rights") {
            rights.push(Right::parse(&right.text)?);
        }
        let primary = valid_key(name, rule.text_of("PrimaryKey"), &rights)?;
        let secondary = valid_key(name, rule.text_of("SecondaryKey"), &rights)?;
        draft.notes_mut().add_authorization_rule(&AuthorizationRule {
            name,
            primary_secret: &primary.secret,
            secondary_secret: &secondary.secret,
            rights: rights.into_iter().map(Right::name).collect(),
        })?;
    }
    Ok(())
}

/// A key whose secret is left out gets a new one.
fn valid_key(name: &str, secret: Option<&str>, rights: &[Right]) -> Result<AccessKey> {
    let secret = match secret {
        Some(secret) => secret.to_owned(),
        None => new_secret()?,
    };
    let key = AccessKey::new(name, secret).with_rights(rights.iter().copied());
    key.validate()?;
    Ok(key)
}

fn new_secret() -> Result<String> {
    let bytes = generate::<[u8; SECRET_BYTES]>(&SystemRandom::new())
        .map_err(|_| error!(GeneralError, "the system gave no random bytes"))?;
    Ok(STANDARD.encode(bytes.expose()))
}

pub(super) fn rules_element(entity: &AnyDescription) -> Element {
    let rules = entity.notes().authorization_rules();
    Element::new("AuthorizationRules")
        .holding(rules.map(|rule| rule_element(&rule, entity.dates())))
}

/// A rule has no dates of its own, and shows its entity's.
fn rule_element(rule: &AuthorizationRule<'_>, dates: Dates) -> Element {
    let rights = rule.rights.iter().map(|right| Element::of("AccessRights", right));
    Element::new("AuthorizationRule").with("i:type", "SharedAccessAuthorizationRule").holding([
        Element::of("ClaimType", "SharedAccessKey"),
        Element::of("ClaimValue", "None"),
        Element::new("Rights").holding(rights),
        Element::instant("CreatedTime", dates.created),
        Element::instant("ModifiedTime", dates.updated),
        Element::of("KeyName", rule.name),
        Element::of("PrimaryKey", rule.primary_secret),
        Element::of("SecondaryKey", rule.secondary_secret),
    ])
}
