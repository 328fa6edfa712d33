//! Which requests are Resource Manager's, and what their paths stand for.

use hyper::{Method, StatusCode};

use super::Refusal;
use crate::error::excerpt;
use crate::topology::Service;
use crate::topology::resource_path::{ResourcePath, ResourceType};
use crate::wire::http::request::RequestHead;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::wire::http) enum ArmRoute {
    OpenIdConfiguration,
    Token,
    Subscriptions,
    Resources,
}

impl ArmRoute {
    /// Each of these paths could also be an entity's name, which the other APIs must still reach.
    /// They need a token, which a login lacks, and their versions have no day.
    pub(in crate::wire::http) fn of(head: &RequestHead) -> Option<ArmRoute> {
        let (first, rest) = head.path.split_once('/').unwrap_or((&head.path, ""));
        if !head.has_header("authorization") {
            match (head.method(), rest) {
                (&Method::GET, "v2.0/.well-known/openid-configuration") => {
                    return Some(ArmRoute::OpenIdConfiguration);
                }
                (&Method::POST, "oauth2/v2.0/token") => return Some(ArmRoute::Token),
                _ => {}
            }
        }
        if !first.eq_ignore_ascii_case("subscriptions") {
            return None;
        }
        match head.parameter("api-version") {
            Some(version) if !has_day(version) => None,
            Some(_) if rest.is_empty() => {
                let is_login = head.method() == Method::GET && head.bearer_token().is_some();
                is_login.then_some(ArmRoute::Subscriptions)
            }
            Some(_) => Some(ArmRoute::Resources),
            // Whoever has forgotten the version is told so.
            None if head.bearer_token().is_some() && Target::at(&head.path).is_ok() => {
                Some(ArmRoute::Resources)
            }
            None => None,
        }
    }
}

/// Whether a version is like `2026-01-01`, and not like `2021-05`.
fn has_day(version: &str) -> bool {
    version.split('-').nth(2).is_some_and(|day| day.parse::<u8>().is_ok())
}

/// The subscription and resource group that a path names. Any will do, and answers repeat them.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    pub(super) subscription: &'a str,
    pub(super) name: &'a str,
}

impl Group<'_> {
    pub(super) fn id(self) -> String {
        format!("/subscriptions/{}/resourceGroups/{}", self.subscription, self.name)
    }
}

pub(super) enum Target<'a> {
    Namespaces(Service),
    Namespace(ResourcePath),
    Keys { namespace: ResourcePath, rule: &'a str },
    List { parent: ResourcePath, resource_type: ResourceType },
    Entity(ResourcePath),
    Deployment { name: &'a str },
    Validation { name: &'a str },
}

impl<'a> Target<'a> {
    pub(super) fn at(path: &'a str) -> Result<(Group<'a>, Target<'a>), Refusal> {
        let parts: Vec<&str> = path.split('/').collect();
        let found = match parts[..] {
            [_, subscription, groups, name, providers, provider, ref rest @ ..]
                if is(groups, "resourceGroups") && is(providers, "providers") =>
            {
                Target::of(provider, rest).map(|target| (Group { subscription, name }, target))
            }
            _ => None,
        };
        found.ok_or_else(|| {
            let after_providers = parts.iter().position(|part| is(part, "providers")).map_or(0, |at| at + 1);
            let asked = excerpt(&parts[after_providers..].join("/"));
            let text = format!(
                "hearthbus has no route for '{asked}'. Within a resource group, it has deployments, \
                 and a namespace with its queues, topics, subscriptions, rules, eventhubs and \
                 consumergroups"
            );
            Refusal::new(StatusCode::NOT_FOUND, "InvalidResourceType", text)
        })
    }

    /// The parts after a provider are a level and a name in turn. A list lacks the last name.
    fn of(provider: &str, parts: &[&'a str]) -> Option<Target<'a>> {
        let levels: Vec<&str> = parts.iter().copied().step_by(2).collect();
        let names: Vec<&str> = parts.iter().copied().skip(1).step_by(2).collect();
        if is(provider, "Microsoft.Resources") {
            return match *parts {
                [level, name] if is(level, "deployments") => Some(Target::Deployment { name }),
                [level, name, action] if is(level, "deployments") && is(action, "validate") => {
                    Some(Target::Validation { name })
                }
                _ => None,
            };
        }
        if let [level, name, rules, rule, action] = *parts
            && is(rules, "authorizationRules")
            && is(action, "listKeys")
        {
            let resource_type = ResourceType::named(&format!("{provider}/{level}"))?;
            return Some(Target::Keys {
                namespace: ResourcePath::new(resource_type, [name])?,
                rule,
            });
        }

        let resource_type = ResourceType::named(&format!("{provider}/{}", levels.join("/")))?;
        let is_list = names.len() < levels.len();
        Some(match (resource_type.parent(), is_list) {
            (None, true) => Target::Namespaces(resource_type.service()),
            (None, false) => Target::Namespace(ResourcePath::new(resource_type, names)?),
            (Some(parent), true) => {
                Target::List { parent: ResourcePath::new(parent, names)?, resource_type }
            }
            (Some(_), false) => Target::Entity(ResourcePath::new(resource_type, names)?),
        })
    }
}

fn is(part: &str, word: &str) -> bool {
    part.eq_ignore_ascii_case(word)
}
