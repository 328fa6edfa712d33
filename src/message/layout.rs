//! How a message lies in memory, and the getters and setters that the broker itself uses.
//!
//! ```text
//! Message ──> Parts, shared by clones
//!               body             its bytes, or in a durable queue its blob
//!               id               in place, if it is short
//!               partition key    in place, if it is short
//!               extras ──> Extras, which a bare message lacks
//!                            entries      fields and names in one buffer, and a list of values
//!                            rare ──> Rare, for times and what only AMQP has
//! ```

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use triomphe::Arc;

use super::amqp::Carried;
use super::mark::ReceiptMark;
use super::stored::{Body, StoredBody};
use super::text::Text;
use super::{
    BodyKind, Entries, Field, IdKind, Message, MessageId, Named, PropertyValue, same_name,
};

/// A UUID's 36 characters fit with a short prefix. With its tag and length the text takes 48 bytes.
const INLINE_ID_BYTES: usize = 46;
/// With its tag and length the text takes 24 bytes, which a shared one needs anyway.
const INLINE_KEY_BYTES: usize = 22;

/// A message's parts are behind a pointer, because a message is moved far more often than it is
/// built. Triomphe's `Arc` has no weak count, so changing a message that is not shared takes no
/// atomic write.
#[derive(Clone, Default)]
pub(super) struct Parts {
    pub(super) body: Body,
    /// The id is empty when there is none.
    pub(super) id: Text<INLINE_ID_BYTES>,
    pub(super) partition_key: Option<Text<INLINE_KEY_BYTES>>,
    extras: Option<Box<Extras>>,
}

impl Parts {
    pub(super) fn new(body: Bytes) -> Parts {
        Parts { body: Body::InMemory(body), id: Text::default(), partition_key: None, extras: None }
    }
}

impl PartialEq for Parts {
    /// Empty extras equal none, since a message may have them only to hold its mark.
    fn eq(&self, other: &Parts) -> bool {
        let empty = Extras::default();
        self.body.bytes() == other.body.bytes()
            && self.id == other.id
            && self.partition_key == other.partition_key
            && self.extras.as_deref().unwrap_or(&empty) == other.extras.as_deref().unwrap_or(&empty)
    }
}

/// What a bare message lacks, behind one pointer so that such a message stays small.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Extras {
    pub(super) entries: Entries,
    pub(super) id_kind: IdKind,
    pub(super) correlation_id_kind: IdKind,
    pub(super) body_kind: BodyKind,
    pub(super) mark: ReceiptMark,
    /// It is never there and empty.
    pub(super) rare: Option<Box<Rare>>,
}

/// What even a message with properties usually lacks.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Rare {
    pub(super) time_to_live: Option<Duration>,
    pub(super) scheduled_enqueue_time: Option<SystemTime>,
    pub(super) carried: Vec<(Carried, PropertyValue)>,
}

impl Extras {
    #[inline]
    fn memory(&self) -> usize {
        // A stored message may gain a mark at any delivery, and that must not change its charge.
        if self.entries.is_empty() && self.rare.is_none() {
            return 0;
        }
        let of_rare =
            |rare: &Rare| size_of::<Rare>() + size_of_val(&rare.carried[..]) + rare.size();
        size_of::<Extras>() + self.entries.memory() + self.rare.as_deref().map_or(0, of_rare)
    }
}

/// The way to the parts.
impl Message {
    pub(super) fn parts(&self) -> &Parts {
        &self.0
    }

    /// Copies the parts first if another message shares them.
    #[inline]
    fn parts_mut(&mut self) -> &mut Parts {
        // `Arc::make_mut` does the same, but its copying makes it too large to inline.
        if !self.0.is_unique() {
            self.unshare();
        }
        Arc::get_mut(&mut self.0).expect("no other message shares the parts")
    }

    #[cold]
    fn unshare(&mut self) {
        self.0 = Arc::new(self.parts().clone());
    }

    pub(super) fn extras(&self) -> Option<&Extras> {
        self.parts().extras.as_deref()
    }

    #[inline(always)]
    pub(super) fn extras_mut(&mut self) -> &mut Extras {
        self.parts_mut().extras.get_or_insert_default()
    }

    pub(super) fn rare(&self) -> Option<&Rare> {
        self.extras()?.rare.as_deref()
    }

    fn rare_mut(&mut self) -> &mut Rare {
        self.extras_mut().rare.get_or_insert_default()
    }

    /// Extras that only hold the message's mark do not count.
    pub(super) fn has_rare_fields(&self) -> bool {
        self.extras().is_some_and(|extras| *extras != Extras::default())
    }

    /// About how much memory it holds with its body, leaving out what the allocator adds.
    #[inline]
    pub(crate) fn memory(&self) -> usize {
        let parts = size_of::<Parts>() + size_of::<usize>();
        self.body_len() + parts + self.extras().map_or(0, Extras::memory)
    }

    /// Drops the message. Unlike a plain drop, this takes no atomic write for the last holder.
    pub(crate) fn release(self) {
        drop(Arc::try_unwrap(self.0));
    }
}

/// Getters.
impl Message {
    /// The id, without the check for UTF-8 that `message_id` pays for.
    pub(crate) fn id_bytes(&self) -> &[u8] {
        self.parts().id.as_bytes()
    }

    pub(crate) fn has_id(&self) -> bool {
        self.parts().id.len() > 0
    }

    /// Whether it has a partition key or a session id.
    #[inline]
    pub(crate) fn has_key(&self) -> bool {
        self.parts().partition_key.is_some() || self.session_id().is_some()
    }

    /// The partition key as the sender set it, whatever the session id.
    pub(crate) fn partition_key_bytes(&self) -> Option<&[u8]> {
        self.parts().partition_key.as_ref().map(Text::as_bytes)
    }

    #[inline]
    pub(crate) fn field(&self, wanted: Field) -> Option<&str> {
        self.extras()?.entries.field(wanted)
    }

    /// The text fields that are set.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (Field, &str)> {
        self.extras().into_iter().flat_map(|extras| extras.entries.fields())
    }

    /// The first property of that name in any case, with its name as the sender spelled it.
    pub(crate) fn find_property(&self, name: &str) -> Option<(&str, &PropertyValue)> {
        self.extras()?.entries.find_property(name)
    }

    pub(crate) fn carried(&self, wanted: Carried) -> Option<&PropertyValue> {
        let (_, value) = self.rare()?.carried.iter().find(|(part, _)| *part == wanted)?;
        Some(value)
    }

    pub(super) fn carried_parts(&self) -> impl Iterator<Item = (Carried, &PropertyValue)> {
        let carried = self.rare().into_iter().flat_map(|rare| &rare.carried);
        carried.map(|(part, value)| (*part, value))
    }
}

/// Setters.
impl Message {
    /// Keeps what describes the body's form.
    pub(crate) fn set_body(&mut self, body: Bytes) {
        self.parts_mut().body = Body::InMemory(body);
    }

    pub(super) fn set_stored_body(&mut self, body: StoredBody) {
        self.parts_mut().body = Body::Stored(body);
    }

    /// Forgets what describes a body that has been replaced: its kind, and its sections' lengths.
    pub(super) fn forget_body_form(&mut self) {
        if self.extras().is_some() {
            let extras = self.extras_mut();
            extras.body_kind = BodyKind::Data;
            if let Some(rare) = &mut extras.rare {
                rare.carried.retain(|(part, _)| *part != Carried::DataSections);
            }
            extras.rare.take_if(|rare| **rare == Rare::default());
            self.drop_empty_extras();
        }
    }

    /// Makes a message that has lost its last rare field as small as one that never had any.
    pub(super) fn drop_empty_extras(&mut self) {
        if self.receipt_mark().is_none() {
            self.parts_mut().extras.take_if(|extras| **extras == Extras::default());
        }
    }

    pub(super) fn set_body_kind(&mut self, kind: BodyKind) {
        self.extras_mut().body_kind = kind;
    }

    #[inline]
    pub(crate) fn set_message_id(&mut self, id: MessageId<'_>) {
        self.parts_mut().id.set(&id.text);
        self.set_message_id_kind(id.kind);
    }

    /// Gives the message an id that is made of these bits.
    pub(crate) fn generate_id(&mut self, random: u128) {
        self.set_message_id(MessageId::generated(random));
    }

    #[inline]
    pub(super) fn set_message_id_kind(&mut self, kind: IdKind) {
        // The usual id, a string, must not cost the message its extras' allocation.
        if kind != self.message_id_kind() {
            self.extras_mut().id_kind = kind;
        }
    }

    /// Gives the message the id of `source`, with that id's type.
    pub(crate) fn set_message_id_from(&mut self, source: &Message) {
        let kind = source.message_id_kind();
        // A needless change would copy the parts of a shared message.
        let has_it_already = self.id_bytes() == source.id_bytes() && self.message_id_kind() == kind;
        if !has_it_already {
            self.set_message_id(MessageId { text: source.message_id().into(), kind });
        }
    }

    pub(super) fn set_correlation_id_kind(&mut self, kind: IdKind) {
        self.extras_mut().correlation_id_kind = kind;
    }

    pub(crate) fn set_partition_key(&mut self, key: Option<&str>) {
        let parts = self.parts_mut();
        match key {
            Some(key) => parts.partition_key.get_or_insert_default().set(key),
            None => parts.partition_key = None,
        }
    }

    pub(crate) fn set_time_to_live(&mut self, time_to_live: Duration) {
        self.rare_mut().time_to_live = Some(time_to_live);
    }

    pub(crate) fn set_scheduled_enqueue_time(&mut self, time: SystemTime) {
        self.rare_mut().scheduled_enqueue_time = Some(time);
        self.extras_mut().mark.keeps_old_schedule = false;
    }

    pub(crate) fn set_field(&mut self, field: Field, text: &str) {
        self.extras_mut().entries.set_field(field, text);
    }

    /// Replaces the value of the first property of exactly that name, or adds the property.
    pub(crate) fn set_property(&mut self, name: &str, value: PropertyValue) {
        self.extras_mut().entries.set(Named::Property, name, value);
    }

    /// Adds a property even if its name is there, as Kafka's headers allow. Lookups find the first.
    pub(crate) fn push_property(&mut self, name: &str, value: PropertyValue) {
        self.extras_mut().entries.push(Named::Property, name, value);
    }

    /// Removes every property of that name in any case.
    pub(crate) fn remove_property(&mut self, unwanted: &str) {
        self.extras_mut().entries.remove_properties(|name| same_name(name, unwanted));
    }

    pub(crate) fn set_annotation(&mut self, name: &str, value: PropertyValue) {
        self.extras_mut().entries.set(Named::Annotation, name, value);
    }

    /// Sets a part that the broker only carries, replacing an earlier value.
    pub(crate) fn carry(&mut self, part: Carried, value: PropertyValue) {
        let carried = &mut self.rare_mut().carried;
        carried.retain(|(present, _)| *present != part);
        // A client sets only a part or two, and a `Vec` would make room for four.
        carried.reserve_exact(1);
        carried.push((part, value));
    }
}
