//! Creating, reading, updating and deleting queues and topics.

use std::sync::Arc;

use super::Namespace;
use crate::bus::{
    Config, Entity, Kind, QueueDescription, QueueOptions, QueueShell, Settings, TopicDescription,
    TopicOptions,
};
use crate::call::Call;
use crate::error::Result;
use crate::name::{self, fold};

/// Queues and topics. While one of an entity's fragments is down, changing it is `ServiceBusy`.
impl Namespace {
    /// Creates a queue. Its name has up to 260 letters, digits, `.`, `-`, `_` and `/`.
    ///
    /// # Errors
    /// `Argument` for a bad name or setting, `MessagingEntityAlreadyExists`, or `QuotaExceeded`.
    pub fn create_queue(&self, name: &str, options: QueueOptions) -> Result<QueueDescription> {
        let queue = self.create(Kind::Queue, name, options.settings)?;
        Ok(describe_queue(&queue))
    }

    /// Like [`create_queue`](Namespace::create_queue), but a queue that exists is left as it is,
    /// with its own settings. Of several callers at once, one creates it and all succeed.
    ///
    /// # Errors
    /// `MessagingEntityAlreadyExists` only if another kind of entity has the name.
    pub fn create_queue_if_missing(
        &self,
        name: &str,
        options: QueueOptions,
    ) -> Result<QueueDescription> {
        let queue = self.create_if_missing(Kind::Queue, name, options.settings)?;
        Ok(describe_queue(&queue))
    }

    /// A queue's settings.
    pub fn get_queue(&self, name: &str) -> Result<QueueDescription> {
        self.0.admit()?;
        let queue = self.0.find_kind(Kind::Queue, name)?;
        Ok(describe_queue(&queue))
    }

    /// Every queue, by name.
    pub fn list_queues(&self) -> Result<Vec<QueueDescription>> {
        self.0.admit()?;
        Ok(self.0.entities(Kind::Queue).iter().map(|queue| describe_queue(queue)).collect())
    }

    /// Replaces all of a queue's settings, so start from [`QueueDescription::to_options`].
    ///
    /// # Errors
    /// `Argument` for a change to partitioning, sessions or whether duplicates are detected.
    pub fn update_queue(&self, name: &str, options: QueueOptions) -> Result<QueueDescription> {
        let queue = self.update(Kind::Queue, name, options.settings)?;
        Ok(describe_queue(&queue))
    }

    /// Deletes a queue with all that it holds. Its handles fail from then on, even if another is
    /// created under its name.
    pub fn delete_queue(&self, name: &str) -> Result<()> {
        self.delete(Kind::Queue, name)
    }

    /// Creates a topic. Its name has up to 260 letters, digits, `.`, `-`, `_` and `/`.
    ///
    /// # Errors
    /// `Argument` for a bad name or setting, `MessagingEntityAlreadyExists`, or `QuotaExceeded`.
    pub fn create_topic(&self, name: &str, options: TopicOptions) -> Result<TopicDescription> {
        let topic = self.create(Kind::Topic, name, options.settings)?;
        Ok(describe_topic(&topic))
    }

    /// Like [`create_topic`](Namespace::create_topic), but a topic that exists is left as it is,
    /// with its own settings. Of several callers at once, one creates it and all succeed.
    ///
    /// # Errors
    /// `MessagingEntityAlreadyExists` only if another kind of entity has the name.
    pub fn create_topic_if_missing(
        &self,
        name: &str,
        options: TopicOptions,
    ) -> Result<TopicDescription> {
        let topic = self.create_if_missing(Kind::Topic, name, options.settings)?;
        Ok(describe_topic(&topic))
    }

    /// A topic's settings.
    pub fn get_topic(&self, name: &str) -> Result<TopicDescription> {
        self.0.admit()?;
        let topic = self.0.find_kind(Kind::Topic, name)?;
        Ok(describe_topic(&topic))
    }

    /// Every topic, by name.
    pub fn list_topics(&self) -> Result<Vec<TopicDescription>> {
        self.0.admit()?;
        Ok(self.0.entities(Kind::Topic).iter().map(|topic| describe_topic(topic)).collect())
    }

    /// Replaces all of a topic's settings, so start from [`TopicDescription::to_options`].
    ///
    /// # Errors
    /// `Argument` for a change to partitioning or whether duplicates are detected.
    pub fn update_topic(&self, name: &str, options: TopicOptions) -> Result<TopicDescription> {
        let topic = self.update(Kind::Topic, name, options.settings)?;
        Ok(describe_topic(&topic))
    }

    /// Deletes a topic with all that it holds. Its handles fail from then on, even if another is
    /// created under its name.
    pub fn delete_topic(&self, name: &str) -> Result<()> {
        self.delete(Kind::Topic, name)
    }

    fn create(&self, kind: Kind, name: &str, settings: Settings) -> Result<Arc<Entity>> {
        let config = self.configure(kind, name, settings)?;
        self.0.change(|call| self.add_entity(config, call))
    }

    fn create_if_missing(&self, kind: Kind, name: &str, settings: Settings) -> Result<Arc<Entity>> {
        let config = self.configure(kind, name, settings)?;
        self.0
            .change(|call| self.0.find_kind(kind, name).or_else(|_| self.add_entity(config, call)))
    }

    fn add_entity(&self, config: Config, call: &mut Call<'_>) -> Result<Arc<Entity>> {
        self.0.check_targets(&config, None)?;
        self.0.insert(config, call)
    }

    /// Checks the name and settings of a new queue or topic.
    pub(super) fn configure(&self, kind: Kind, name: &str, settings: Settings) -> Result<Config> {
        name::check_path(if kind == Kind::Queue { "queue" } else { "topic" }, name)?;
        Config::new(kind, fold(name).into(), settings, &self.0.services.plan)
    }

    fn update(&self, kind: Kind, name: &str, settings: Settings) -> Result<Arc<Entity>> {
        self.0.change(|call| {
            let entity = self.0.find_kind(kind, name)?;
            self.reconfigure(&entity, &entity.top_level, settings, call)?;
            Ok(entity)
        })
    }

    /// Gives new settings to `queue`, which is the entity itself or one of its subscriptions.
    pub(super) fn reconfigure(
        &self,
        entity: &Entity,
        queue: &QueueShell,
        settings: Settings,
        call: &mut Call<'_>,
    ) -> Result<()> {
        let old = queue.config();
        let new = old.updated(settings, &self.0.services.plan)?;
        self.0.check_targets(&new, Some(&old))?;
        entity.check_available()?;
        entity.reconfigure(queue, new, call);
        Ok(())
    }

    fn delete(&self, kind: Kind, name: &str) -> Result<()> {
        self.0.change(|call| {
            let entity = self.0.find_kind(kind, name)?;
            entity.check_available()?;
            self.0.remove(&entity, call);
            Ok(())
        })
    }
}

fn describe_queue(queue: &Entity) -> QueueDescription {
    QueueDescription(queue.top_level.config(), queue.availability())
}

fn describe_topic(topic: &Entity) -> TopicDescription {
    TopicDescription(topic.top_level.config(), topic.availability())
}
