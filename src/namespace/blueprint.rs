//! Bringing a namespace into line with a list of entities: all of them, or none.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Namespace;
use super::catalog::Catalog;
use super::subscriptions::{default_rule, has_only_default_rule, subscriptions_of};
use crate::bus::{Config, Directory, Entity, Kind, QueueShell, Settings};
use crate::call::Call;
use crate::call::services::Services;
use crate::clock::Clock;
use crate::error::{Error, Result};
use crate::explain::DecisionLog;
use crate::filter::Rule;
use crate::hub::{Hub, HubOptions};
use crate::name::fold;
use crate::tier::Plan;

/// Something that should exist. `O` is whatever its author needs to explain a refusal.
#[derive(Clone, Debug)]
pub(crate) struct Wanted<T, C, O> {
    pub(crate) name: String,
    pub(crate) settings: T,
    pub(crate) children: Vec<C>,
    pub(crate) origin: O,
}

/// A queue, or a topic whose children are its subscriptions.
pub(crate) type WantedEntity<O> = Wanted<Settings, WantedSubscription<O>, O>;
/// Its children are its rules, each with its origin.
pub(crate) type WantedSubscription<O> = Wanted<Settings, (Rule, O), O>;
/// Its children are the names of its consumer groups, each with its origin.
pub(crate) type WantedHub<O> = Wanted<HubOptions, (String, O), O>;

/// Where a wanted thing came from.
pub(crate) trait Origin {
    /// Adds to a refusal where in its source the refused thing is.
    fn locate(&self, error: Error) -> Error;
    /// The settings to give an entity, which may be `live` already.
    fn settings(&self, wanted: &Settings, live: Option<&Config>, plan: &Plan) -> Settings;
    /// The options to give a hub, which may exist with `live` ones.
    fn hub_options(&self, wanted: &HubOptions, live: Option<&HubOptions>) -> HubOptions;
    /// Whether a subscription's first rule takes the place of the one that it started with.
    fn displaces_default_rule(&self) -> bool;
}

/// What a namespace should have. It may have more.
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

impl Namespace {
    pub(crate) fn plan(&self) -> &Plan {
        &self.0.services.plan
    }

    /// Makes this the namespace's second name, unless it is its own. On Azure, hubs need a namespace
    /// apart from the queues, and scripts call that by its name.
    pub(crate) fn answer_to(&self, name: &str) {
        if !name.eq_ignore_ascii_case(self.name()) {
            *self.0.second_name.lock() = Some(name.to_owned());
        }
    }

    #[cfg(feature = "amqp")]
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        let is_it = |candidate: &str| candidate.eq_ignore_ascii_case(name);
        is_it(self.name()) || self.0.second_name.lock().as_deref().is_some_and(is_it)
    }

    /// Creates and updates what the blueprints list, or changes nothing if any of it is refused.
    ///
    /// It rehearses on an empty twin first, so that no rule of what is allowed is written twice.
    pub(crate) fn build_to<O: Origin>(&self, blueprints: &[&Blueprint<O>]) -> Result<Changes> {
        let mut call = Call::internal(&self.0.services);
        let changes = self.0.change(|_| {
            self.rehearse(blueprints)?;
            Construction::run(self, &mut call, blueprints)
        });
        // Ending the call may write more, so the disk is waited for once again.
        drop(call);
        self.0.services.blocking(|| changes)
    }

    /// Tells whether [`build_to`](Namespace::build_to) would succeed, and changes nothing.
    #[cfg(feature = "amqp")]
    pub(crate) fn check_build<O: Origin>(&self, blueprints: &[&Blueprint<O>]) -> Result<()> {
        self.0.change(|_| self.rehearse(blueprints))
    }

    fn rehearse<O: Origin>(&self, blueprints: &[&Blueprint<O>]) -> Result<()> {
        let twin = self.twin()?;
        Construction::run(&twin, &mut Call::internal(&twin.0.services), blueprints)?;
        self.check_available(blueprints)
    }

    /// The twin cannot tell this, since none of its fragments is ever down.
    fn check_available<O>(&self, blueprints: &[&Blueprint<O>]) -> Result<()> {
        for (_kind, wanted) in blueprints.iter().flat_map(|blueprint| &blueprint.entities) {
            if let Ok(entity) = self.0.find(&wanted.name) {
                entity.check_available()?;
            }
        }
        Ok(())
    }

    /// A namespace with the same limits and entities, and no messages.
    fn twin(&self) -> Result<Namespace> {
        const SEED: u64 = 0;
        let name = self.0.services.name.clone();
        let plan = self.0.services.plan.clone();
        let services = Services::new(name, plan, Clock::manual(), DecisionLog::muted(), SEED);
        let twin = Catalog::new(Arc::new(services));
        twin.with_admin_lock(|call| copy_entities(&self.0, &twin, call))?;
        copy_hubs(&self.0, &twin)?;
        Ok(Namespace(twin))
    }
}

fn copy_entities(from: &Catalog, to: &Catalog, call: &mut Call<'_>) -> Result<()> {
    for entity in from.entities(Kind::Queue).into_iter().chain(from.entities(Kind::Topic)) {
        let copy = to.insert((*entity.top_level.config()).clone(), call)?;
        for subscription in subscriptions_of(&entity) {
            let config = subscription.config();
            let rules = entity.rules(config.name())?;
            copy.add_subscription(config.name(), (*config).clone(), rules, call)?;
        }
    }
    Ok(())
}

fn copy_hubs(from: &Catalog, to: &Catalog) -> Result<()> {
    for hub in from.hubs.all() {
        let copy = to.hubs.insert((*hub.config()).clone())?;
        for group in hub.groups() {
            // The copy starts with the default group.
            if copy.group(&group.name).is_err() {
                copy.add_group(&group.name)?;
            }
        }
    }
    Ok(())
}

/// One pass over some blueprints. Each `provide` creates or updates one thing, as it needs.
struct Construction<'a, 'b> {
    namespace: &'a Namespace,
    call: &'a mut Call<'b>,
    changes: Changes,
}

impl<'a, 'b> Construction<'a, 'b> {
    fn run<O: Origin>(
        namespace: &'a Namespace,
        call: &'a mut Call<'b>,
        blueprints: &[&Blueprint<O>],
    ) -> Result<Changes> {
        let mut pass = Construction { namespace, call, changes: Changes::default() };
        for (kind, wanted) in blueprints.iter().flat_map(|blueprint| &blueprint.entities) {
            let entity =
                pass.provide_entity(*kind, wanted).map_err(|error| wanted.origin.locate(error))?;
            for subscription in &wanted.children {
                pass.provide_subscription(&entity, subscription)
                    .map_err(|error| subscription.origin.locate(error))?;
                pass.provide_rules(&entity, subscription)?;
            }
        }
        for wanted in blueprints.iter().flat_map(|blueprint| &blueprint.hubs) {
            let hub = pass.provide_hub(wanted).map_err(|error| wanted.origin.locate(error))?;
            pass.provide_groups(&hub, wanted)?;
        }
        Ok(pass.changes)
    }

    /// The targets of forwards need not exist.
    fn provide_entity<O: Origin>(
        &mut self,
        kind: Kind,
        wanted: &WantedEntity<O>,
    ) -> Result<Arc<Entity>> {
        let catalog = &self.namespace.0;
        if let Ok(entity) = catalog.find_kind(kind, &wanted.name) {
            self.update(&entity, &entity.top_level, &wanted.settings, &wanted.origin)?;
            return Ok(entity);
        }
        let settings = wanted.origin.settings(&wanted.settings, None, self.namespace.plan());
        let config = self.namespace.configure(kind, &wanted.name, settings)?;
        self.changes.created.push(config.path.to_string());
        catalog.insert(config, self.call)
    }

    fn provide_subscription<O: Origin>(
        &mut self,
        topic: &Entity,
        wanted: &WantedSubscription<O>,
    ) -> Result<()> {
        if let Ok(subscription) = topic.queue(Some(&wanted.name)) {
            return self.update(topic, &subscription, &wanted.settings, &wanted.origin);
        }
        let settings = wanted.origin.settings(&wanted.settings, None, self.namespace.plan());
        let config = self.namespace.configure_subscription(topic.path(), &wanted.name, settings)?;
        self.changes.created.push(config.path.to_string());
        // Listed rules are added afterwards, so that each refusal has its own origin.
        let rules = if wanted.children.is_empty() { vec![default_rule()] } else { Vec::new() };
        topic.add_subscription(&wanted.name, config, rules, self.call)?;
        Ok(())
    }

    /// Updates `queue`, which is the entity itself or one of its subscriptions, if it differs.
    fn update(
        &mut self,
        entity: &Entity,
        queue: &QueueShell,
        wanted: &Settings,
        origin: &impl Origin,
    ) -> Result<()> {
        let live = queue.config();
        let settings = origin.settings(wanted, Some(&live), self.namespace.plan());
        if settings != live.settings {
            let config = live.updated(settings, &self.namespace.0.services.plan)?;
            entity.reconfigure(queue, config, self.call);
            self.changes.updated.push(live.path.to_string());
        }
        Ok(())
    }

    fn provide_rules<O: Origin>(
        &mut self,
        topic: &Entity,
        subscription: &WantedSubscription<O>,
    ) -> Result<()> {
        let Wanted { name, children: listed, .. } = subscription;
        let path_of =
            |rule: &Rule| format!("{}/Subscriptions/{name}/Rules/{}", topic.path(), rule.name());
        let live_rules = topic.rules(name)?;
        let loses_default_rule = subscription.origin.displaces_default_rule()
            && !listed.is_empty()
            && has_only_default_rule(&live_rules);
        let mut unlisted = BTreeMap::new();
        for rule in live_rules {
            unlisted.insert(fold(rule.name()).into_owned(), rule);
        }

        for (rule, origin) in listed {
            let locate = |error| origin.locate(error);
            match unlisted.remove(&*fold(rule.name())) {
                Some(live) if live == *rule => {}
                Some(_) => {
                    topic.replace_rule(name, rule.clone(), self.call).map_err(locate)?;
                    self.changes.updated.push(path_of(rule));
                }
                None => {
                    topic.add_rule(name, rule.clone(), self.call).map_err(locate)?;
                    self.changes.created.push(path_of(rule));
                }
            }
        }

        for rule in unlisted.values() {
            let is_implied = listed.is_empty() && rule.name() == Rule::DEFAULT_NAME;
            if loses_default_rule {
                topic.remove_rule(name, rule.name(), self.call)?;
            } else if !is_implied {
                self.changes.unlisted_rules.push(path_of(rule));
            }
        }
        Ok(())
    }

    fn provide_hub<O: Origin>(&mut self, wanted: &WantedHub<O>) -> Result<Arc<Hub>> {
        let catalog = &self.namespace.0;
        let Ok(hub) = catalog.hubs.find(&wanted.name) else {
            let options = wanted.origin.hub_options(&wanted.settings, None);
            let hub = catalog.insert_hub(&wanted.name, options)?;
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

    fn provide_groups<O: Origin>(&mut self, hub: &Hub, wanted: &WantedHub<O>) -> Result<()> {
        for (name, origin) in &wanted.children {
            if hub.group(name).is_err() {
                hub.add_group(name).map_err(|error| origin.locate(error))?;
                self.changes.created.push(hub.group_path(name));
            }
        }
        Ok(())
    }
}
