//! Stored records. Never change one: `codec` says how a record gains a field.
//!
//! These are the records that queues, topics and hubs have in common.

use super::{encoded_as, fields, same_variants, variants};
use crate::status::EntityStatus;
use crate::time::{Dates, Time};

struct DatesV1 {
    created: Time,
    updated: Time,
}

fields!(DatesV1 { created, updated });

impl From<Dates> for DatesV1 {
    fn from(dates: Dates) -> DatesV1 {
        DatesV1 { created: dates.created, updated: dates.updated }
    }
}

impl From<DatesV1> for Dates {
    fn from(record: DatesV1) -> Dates {
        Dates { created: record.created, updated: record.updated }
    }
}

enum EntityStatusV1 {
    Active,
    Disabled,
    SendDisabled,
    ReceiveDisabled,
}

variants!(EntityStatusV1 { 0 => Active, 1 => Disabled, 2 => SendDisabled, 3 => ReceiveDisabled });
same_variants!(EntityStatusV1, EntityStatus { Active, Disabled, SendDisabled, ReceiveDisabled });

// Other records hold the live types, which are written as the records above.
encoded_as!(Dates, DatesV1, |dates| (*dates).into(), |record| Some(record.into()));
encoded_as!(EntityStatus, EntityStatusV1, |status| (*status).into(), |record| Some(record.into()));
