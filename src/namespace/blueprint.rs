//! Bringing a namespace into line with a list of entities: all of them, or none.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Namespace;
use super::catalog::Catalog;
use crate::bus::{Directory, Entity, Kind, Settings};
use crate::call::Call;
use crate::call::services::Services;
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::explain::Log;
use crate::filter::{Filter, Rule};
use crate::hub::{self, HubOptions};
use crate::name::fold;

/// Something that should exist. `O` is whatever its author needs to explain a refusal.
#[derive(Clone, Debug)]
pub(crate) struct Wanted<T, C, O> {
    pub(crate) name: String,
    pub(crate) settings: T,
    pub(crate) children: Vec<C>,
    pub(crate) origin: O,
}

pub(crate) type WantedSubscription<O> = Wanted<Settings, (Rule, O), O>;
pub(crate) type WantedEntity<O> = Wanted<Settings, WantedSubscription<O>, O>;
pub(crate) type WantedHub<O> = Wanted<HubOptions, (String, O), O>;

/// Where a wanted thing came from.
pub(crate) trait Origin {
    /// Says where in its source the refused thing is.
    fn locate(&self, error: Error) -> Error;
    /// The settings to give an entity, which may exist with `live` ones.
    fn settings(&self, wanted: &Settings, live: Option<&Settings>) -> Settings;
    fn hub_options(&self, wanted: &HubOptions, live: Option<&HubOptions>) -> HubOptions;
}

#[derive(Clone, Debug)]
pub(crate) struct Blueprint<O> {
    pub(crate) entities: Vec<(Kind, WantedEntity<O>)>,
    pub(crate) hubs: Vec<WantedHub<O>>,
}

/// The paths of what was created and updated, and of the rules that nobody asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Changes {
    pub(crate) created: Vec<String>,
    pub(crate) updated: Vec<String>,
    pub(crate) unlisted_rules: Vec<String>,
}

/// One pass over a blueprint.
struct Builder<'a, 'b> {
    namespace: &'a Namespace,
    call: &'a mut Call<'b>,
    changes: Changes,
}

impl Namespace {
    /// Rehearses on an empty twin first, so that no rule of what is allowed is written twice.
    pub(crate) fn build_to<O: Origin>(&self, blueprints: &[&Blueprint<O>]) -> Result<Changes> {
        let mut call = Call::internal(&self.0.services);
        let changes = self.0.change(|_| {
            let twin = self.twin()?;
            Builder::run(&twin, &mut Call::internal(&twin.0.services), blueprints)?;
            for (_, wanted) in blueprints.iter().flat_map(|own| &own.entities) {
                self.0.find(&wanted.name).map_or(Ok(()), |entity| entity.check_available())?;
            }
            Builder::run(self, &mut call, blueprints)
        });
        drop(call);
        self.0.services.blocking(|| changes)
    }

    /// A namespace with the same limits and entities, and no messages.
    fn twin(&self) -> Result<Namespace> {
        let own = &self.0.services;
        let services =
            Services::new(own.name.clone(), own.plan.clone(), Clock::manual(), Log::muted(), 0);
        let twin = Catalog::new(Arc::new(services));
        twin.with_admin_lock(|call| {
            for entity in
                [Kind::Queue, Kind::Topic].into_iter().flat_map(|kind| self.0.entities(kind))
            {
                let copy = twin.insert((*entity.top_level.config()).clone(), call)?;
                for config in entity.queues()[1..].iter().map(|queue| queue.config()) {
                    copy.add_subscription(
                        config.name(),
                        (*config).clone(),
                        entity.rules(config.name())?,
                        call,
                    )?;
                }
            }
            Ok::<(), Error>(())
        })?;
        for hub in self.0.hubs.all() {
            let copy = twin.hubs.insert((*hub.config()).clone())?;
            hub.groups()
                .iter()
                .filter(|own| copy.group(&own.name).is_err())
                .try_for_each(|own| copy.add_group(&own.name))?;
        }
        Ok(Namespace(twin))
    }
}

impl<'a, 'b> Builder<'a, 'b> {
    fn run<O: Origin>(
        namespace: &'a Namespace,
        call: &'a mut Call<'b>,
        blueprints: &[&Blueprint<O>],
    ) -> Result<Changes> {
        let mut builder = Builder { namespace, call, changes: Changes::default() };
        for (kind, wanted) in blueprints.iter().flat_map(|own| &own.entities) {
            let entity =
                builder.entity(*kind, wanted).map_err(|error| wanted.origin.locate(error))?;
            wanted.children.iter().try_for_each(|own| builder.subscription(&entity, own))?;
        }
        for wanted in blueprints.iter().flat_map(|own| &own.hubs) {
            let hub = builder.hub(wanted).map_err(|error| wanted.origin.locate(error))?;
            for (name, origin) in
                wanted.children.iter().filter(|(name, _)| hub.group(name).is_err())
            {
                hub.add_group(name).map_err(|error| origin.locate(error))?;
                builder.changes.created.push(hub.group_path(name));
            }
        }
        Ok(builder.changes)
    }

    /// The targets of forwards need not exist.
    fn entity<O: Origin>(&mut self, kind: Kind, wanted: &WantedEntity<O>) -> Result<Arc<Entity>> {
        let Ok(entity) = self.namespace.0.find_kind(kind, &wanted.name) else {
            let config = self.namespace.configure(
                kind,
                &wanted.name,
                wanted.origin.settings(&wanted.settings, None),
            )?;
            self.changes.created.push(config.path.to_string());
            return self.namespace.0.insert(config, self.call);
        };
        self.update(&entity, None, &wanted.settings, &wanted.origin).map(|()| entity)
    }

    fn update(
        &mut self,
        entity: &Entity,
        subscription: Option<&str>,
        wanted: &Settings,
        origin: &impl Origin,
    ) -> Result<()> {
        let queue = entity.queue(subscription)?;
        let live = queue.config();
        let settings = origin.settings(wanted, Some(&live.settings));
        if settings != live.settings {
            entity.reconfigure(
                &queue,
                live.updated(settings, &self.namespace.0.services.plan)?,
                self.call,
            );
            self.changes.updated.push(live.path.to_string());
        }
        Ok(())
    }

    fn subscription<O: Origin>(
        &mut self,
        topic: &Entity,
        wanted: &WantedSubscription<O>,
    ) -> Result<()> {
        let Wanted { name, settings, children: rules, origin } = wanted;
        let is_new = topic.queue(Some(name)).is_err();
        let made = if is_new {
            self.namespace
                .configure_subscription(topic.path(), name, origin.settings(settings, None))
                .and_then(|config| {
                    self.changes.created.push(config.path.to_string());
                    let default =
                        rules.is_empty().then(|| Rule::new(Rule::DEFAULT_NAME, Filter::True));
                    topic
                        .add_subscription(name, config, Vec::from_iter(default), self.call)
                        .map(drop)
                })
        } else {
            self.update(topic, Some(name), settings, origin)
        };
        made.map_err(|error| origin.locate(error))?;
        let path =
            |rule: &Rule| format!("{}/Subscriptions/{name}/Rules/{}", topic.path(), rule.name());
        let mut unlisted: BTreeMap<String, Rule> = topic
            .rules(name)?
            .into_iter()
            .map(|rule| (fold(rule.name()).into_owned(), rule))
            .collect();
        for (rule, origin) in rules {
            let (filed, list) = match unlisted.remove(&fold(rule.name()).into_owned()) {
                Some(live) if live == *rule => continue,
                Some(_) => {
                    (topic.replace_rule(name, rule.clone(), self.call), &mut self.changes.updated)
                }
                None => (topic.add_rule(name, rule.clone(), self.call), &mut self.changes.created),
            };
            filed.map_err(|error| origin.locate(error))?;
            list.push(path(rule));
        }
        let is_implied = |rule: &Rule| rules.is_empty() && rule.name() == Rule::DEFAULT_NAME;
        self.changes
            .unlisted_rules
            .extend(unlisted.values().filter(|rule| !is_implied(rule)).map(path));
        Ok(())
    }

    fn hub<O: Origin>(&mut self, wanted: &WantedHub<O>) -> Result<Arc<hub::Hub>> {
        let catalog = &self.namespace.0;
        let Ok(hub) = catalog.hubs.find(&wanted.name) else {
            let hub = catalog
                .insert_hub(&wanted.name, wanted.origin.hub_options(&wanted.settings, None))?;
            self.changes.created.push(hub.name.to_string());
            return Ok(hub);
        };
        let live = hub.config();
        let options = wanted.origin.hub_options(&wanted.settings, Some(&live.options));
        if options != live.options {
            catalog.hubs.update(&hub, options, self.call)?;
            self.changes.updated.push(hub.name.to_string());
        }
        Ok(hub)
    }
}
