//! Creating, growing and deleting event hubs, and opening their clients.

use std::sync::Arc;

use super::Namespace;
use super::catalog::Catalog;
use crate::bus::Directory;
use crate::call::Call;
use crate::error::{KafkaError, Result, error};
use crate::hub::{
    BuiltInStore, CheckpointStore, Config, Hub, HubDescription, HubDirectory, HubOptions, Hubs,
    PartitionProperties, Processor, ProcessorOptions, Producer, Reader, ReaderOptions, kafka,
};
use crate::name;
use crate::wait::Wait;

/// Event hubs. A hub or consumer group that does not exist is `ResourceNotFound`.
impl Namespace {
    /// Creates an event hub with the consumer group `$Default`. Its name has up to 256 letters,
    /// digits, `.`, `-` and `_`, and cannot be a queue's or topic's.
    ///
    /// # Errors
    /// `Argument` for a bad name or setting, `MessagingEntityAlreadyExists`, or `QuotaExceeded`.
    pub fn create_hub(&self, name: &str, options: HubOptions) -> Result<HubDescription> {
        self.0.create_hub(name, options).map(|hub| HubDescription(hub.config()))
    }

    /// Like [`create_hub`](Namespace::create_hub), but a hub that exists is left as it is, with its
    /// own settings. Of several callers at once, one creates it and all succeed.
    ///
    /// # Errors
    /// `MessagingEntityAlreadyExists` only if a queue or topic has the name.
    pub fn create_hub_if_missing(&self, name: &str, options: HubOptions) -> Result<HubDescription> {
        // Bad settings are refused whether or not they would be used.
        Config::new(name, options.clone(), self.0.hubs.limits)?;
        self.0.change_hubs(|_| {
            let hub = self.0.hubs.find(name).or_else(|_| self.0.insert_hub(name, options))?;
            Ok(HubDescription(hub.config()))
        })
    }

    /// A hub's settings.
    pub fn get_hub(&self, name: &str) -> Result<HubDescription> {
        self.0.hubs.find(name).map(|hub| HubDescription(hub.config()))
    }

    /// Every hub, by name.
    pub fn list_hubs(&self) -> Result<Vec<HubDescription>> {
        self.0.check_open()?;
        Ok(self.0.hubs.all().iter().map(|hub| HubDescription(hub.config())).collect())
    }

    /// Replaces all of a hub's settings, so start from [`HubDescription::to_options`]. A new
    /// retention applies to the stored events too.
    ///
    /// # Errors
    /// As for [`grow_hub`](Namespace::grow_hub), and `Argument` for another cleanup policy.
    pub fn update_hub(&self, name: &str, options: HubOptions) -> Result<HubDescription> {
        self.change_hub_options(name, &|_| Ok(options.clone()))
    }

    pub(crate) fn change_hub_options(
        &self,
        name: &str,
        change: &dyn Fn(HubOptions) -> Result<HubOptions>,
    ) -> Result<HubDescription> {
        self.0.update_hub(name, change).map(|hub| HubDescription(hub.config()))
    }

    /// Adds partitions until the hub has `partitions` in all. Others may send and read meanwhile.
    ///
    /// Stored events stay where they are, and keys are placed anew, so a key's order can break.
    ///
    /// # Errors
    /// `InvalidOperation` on Basic and Standard. `Argument` for fewer than it has, or more than the
    /// tier allows.
    pub fn grow_hub(&self, name: &str, partitions: usize) -> Result<HubDescription> {
        self.change_hub_options(name, &|options| Ok(options.partitions(partitions)))
    }

    /// Deletes a hub with its events, built-in checkpoints and Kafka commits. Its producers, readers
    /// and processors fail from then on, even if another is created under its name.
    pub fn delete_hub(&self, name: &str) -> Result<()> {
        self.0.change_hub(name, |hub, call| {
            self.0.hubs.remove(hub, call);
            Ok(())
        })
    }

    /// Compacts a hub now, and tells how many events that removed. A partition is also
    /// compacted by itself, once it has 1 MiB of new events and as much that is new as old.
    ///
    /// # Errors
    /// `InvalidOperation` if its cleanup policy is `Delete`.
    pub fn compact_hub(&self, name: &str) -> Result<usize> {
        self.0.services.blocking(|| self.0.hubs.find(name)?.compact())
    }

    /// Where a partition begins and ends.
    pub fn partition_properties(&self, hub: &str, partition: usize) -> Result<PartitionProperties> {
        self.ask_partition(hub, partition).wait()
    }

    /// Like `partition_properties`, without blocking while a segment is loaded.
    pub(crate) async fn ask_partition(
        &self,
        hub: &str,
        index: usize,
    ) -> Result<PartitionProperties> {
        self.0.hubs.find(hub)?.partition_properties(index).await
    }

    /// Creates a consumer group. Its name has up to 50 letters, digits, `.`, `-` and `_`.
    ///
    /// # Errors
    /// `Argument` for a bad name, `MessagingEntityAlreadyExists`, or `QuotaExceeded`.
    pub fn create_consumer_group(&self, hub: &str, name: &str) -> Result<()> {
        self.0.change_hub(hub, |hub, _| hub.add_group(name))
    }

    /// Like [`create_consumer_group`](Namespace::create_consumer_group), but a group that exists is
    /// left as it is, with its checkpoints.
    pub fn create_consumer_group_if_missing(&self, hub: &str, name: &str) -> Result<()> {
        self.0.change_hub(hub, |hub, _| hub.group(name).map(drop).or_else(|_| hub.add_group(name)))
    }

    /// The names of a hub's consumer groups, sorted.
    pub fn list_consumer_groups(&self, hub: &str) -> Result<Vec<String>> {
        Ok(self.0.hubs.find(hub)?.groups().iter().map(|group| group.name.clone()).collect())
    }

    /// Deletes a consumer group with its built-in checkpoints.
    ///
    /// # Errors
    /// `InvalidOperation` for `$Default`.
    pub fn delete_consumer_group(&self, hub: &str, name: &str) -> Result<()> {
        self.0.change_hub(hub, |hub, call| hub.remove_group(name, call))
    }

    /// A producer for a hub.
    pub fn create_producer(&self, hub: &str) -> Result<Producer> {
        self.0.find_hub(hub).map(Producer::new)
    }

    /// Attaches a reader to one partition. `options` can be just a
    /// [`StartPosition`](crate::StartPosition).
    ///
    /// # Errors
    /// `Argument` for a partition or position that is not there. `QuotaExceeded` for a sixth reader
    /// of one partition and group, and `ConsumerDisconnected` while a higher owner level holds it.
    pub fn create_reader(
        &self,
        hub: &str,
        partition: usize,
        options: impl Into<ReaderOptions>,
    ) -> Result<Reader> {
        Reader::open(self.0.find_hub(hub)?, partition, options.into())
    }

    /// One instance of a processor. It claims nothing until it is first asked for events.
    pub fn create_processor(&self, hub: &str, options: ProcessorOptions) -> Result<Processor> {
        Processor::new(&self.0.hubs, hub, options)
    }

    /// The store that processors use unless they are given another.
    pub fn checkpoint_store(&self) -> Arc<dyn CheckpointStore> {
        Arc::new(BuiltInStore(self.0.hubs.clone()))
    }

    /// The namespace as a Kafka cluster, whose topics are its hubs.
    ///
    /// # Errors
    /// `InvalidOperation` on Basic.
    pub fn kafka(&self) -> Result<kafka::Cluster> {
        kafka::Cluster::new(self.0.clone())
    }
}

impl Catalog {
    pub(super) fn find_hub(&self, name: &str) -> Result<Arc<Hub>> {
        self.hubs.find(name).map_err(|missing| {
            let Ok(entity) = self.find(name) else { return missing };
            let kind = entity.fixed_config.kind;
            error!(
                ResourceNotFound,
                "there is no such event hub: that is a {kind:?}, which has senders"
            )
            .on(entity.path())
        })
    }

    pub(super) fn change_hubs<T>(
        &self,
        change: impl FnOnce(&mut Call<'_>) -> Result<T>,
    ) -> Result<T> {
        self.services.blocking(|| {
            self.with_admin_lock(|call| {
                self.check_open()?;
                change(call)
            })
        })
    }

    pub(super) fn insert_hub(&self, name: &str, options: HubOptions) -> Result<Arc<Hub>> {
        let config = Config::new(name, options, self.hubs.limits)?;
        if self.find(name).is_ok() {
            return Err(name::already_exists(&config.name).or_kafka(KafkaError::TopicAlreadyExists));
        }
        self.hubs.insert(config)
    }

    fn change_hub<T>(
        &self,
        name: &str,
        change: impl FnOnce(&Arc<Hub>, &mut Call<'_>) -> Result<T>,
    ) -> Result<T> {
        self.change_hubs(|call| {
            let hub = self.hubs.find(name)?;
            change(&hub, call).map_err(|error| error.on(&hub.name))
        })
    }
}

impl HubDirectory for Catalog {
    fn hubs(&self) -> &Arc<Hubs> {
        &self.hubs
    }

    fn create_hub(&self, name: &str, options: HubOptions) -> Result<Arc<Hub>> {
        self.change_hubs(|_| self.insert_hub(name, options))
    }

    fn update_hub(
        &self,
        name: &str,
        change: &dyn Fn(HubOptions) -> Result<HubOptions>,
    ) -> Result<Arc<Hub>> {
        self.change_hub(name, |hub, call| {
            let options = change(hub.config().options.clone())?;
            self.hubs.update(hub, options, call)?;
            Ok(hub.clone())
        })
    }
}
