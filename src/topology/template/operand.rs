//! Taking a value as the type that a function needs.

use serde::{Serialize, Serializer};

use crate::topology::json::{Json, Object, Value};
use crate::topology::remarks::Mistake;

pub(super) type Worked<T = Json> = Result<T, Snag>;

/// Why something cannot be worked out.
pub(super) enum Snag {
    /// The fault is in the expression at hand, which adds its place.
    Here(String),
    /// The fault is in a value that it needs, and has its place already.
    Elsewhere(Mistake),
}

impl From<String> for Snag {
    fn from(text: String) -> Snag {
        Snag::Here(text)
    }
}

impl From<&str> for Snag {
    fn from(text: &str) -> Snag {
        Snag::Here(text.to_owned())
    }
}

impl From<Mistake> for Snag {
    fn from(mistake: Mistake) -> Snag {
        Snag::Elsewhere(mistake)
    }
}

impl Json {
    /// The value, unless it is unknown. Its parts may still be.
    pub(super) fn known(&self) -> Worked<&Value> {
        match &self.value {
            Value::Unknown(mistake) => Err(Mistake::clone(mistake).into()),
            value => Ok(value),
        }
    }

    pub(super) fn is_not(&self, wanted: &str) -> Snag {
        match self.known() {
            Ok(_) => format!("it needs {wanted}, not {}", self.describe()).into(),
            Err(snag) => snag,
        }
    }

    pub(super) fn as_text(&self) -> Worked<&str> {
        match &self.value {
            Value::Text(text) => Ok(text),
            _ => Err(self.is_not("a text")),
        }
    }

    pub(super) fn as_number(&self) -> Worked<i64> {
        match &self.value {
            Value::Number(text) => text.parse().map_err(|_| self.is_not("a whole number")),
            _ => Err(self.is_not("a number")),
        }
    }

    pub(super) fn as_count(&self) -> Worked<usize> {
        self.as_number()?.try_into().map_err(|_| self.is_not("a number from 0"))
    }

    pub(super) fn as_flag(&self) -> Worked<bool> {
        match self.value {
            Value::Flag(flag) => Ok(flag),
            _ => Err(self.is_not("a boolean")),
        }
    }

    pub(super) fn as_list(&self) -> Worked<&[Json]> {
        match &self.value {
            Value::List(list) => Ok(&list.items),
            _ => Err(self.is_not("a list")),
        }
    }

    pub(super) fn as_object(&self) -> Worked<&Object> {
        match &self.value {
            Value::Object(object) => Ok(object),
            _ => Err(self.is_not("an object")),
        }
    }

    /// The value as it appears within a text. Resource Manager spells a boolean as .NET does.
    pub(super) fn to_text(&self) -> Worked<String> {
        self.check_whole()?;
        Ok(match &self.value {
            Value::Null => String::new(),
            Value::Flag(flag) => if *flag { "True" } else { "False" }.to_owned(),
            Value::Text(text) | Value::Number(text) => text.to_string(),
            _ => serde_json::to_string(self).map_err(|cause| cause.to_string())?,
        })
    }

    /// The value in a form that can be compared and hashed.
    pub(super) fn to_plain(&self) -> Worked<serde_json::Value> {
        self.check_whole()?;
        Ok(serde_json::to_value(self).map_err(|cause| cause.to_string())?)
    }

    fn check_whole(&self) -> Worked<()> {
        match self.known()? {
            Value::List(list) => list.items.iter().try_for_each(Json::check_whole),
            Value::Object(object) => {
                object.entries.iter().try_for_each(|(_, value)| value.check_whole())
            }
            _ => Ok(()),
        }
    }

    /// The part of an object or list that a key or index names, if there is one.
    pub(super) fn part(&self, key: &Json) -> Worked<Option<&Json>> {
        match self.known()? {
            Value::Object(object) => Ok(object.get(key.as_text()?)),
            Value::List(list) => {
                let index = usize::try_from(key.as_number()?).ok();
                Ok(index.and_then(|index| list.items.get(index)))
            }
            _ => Ok(None),
        }
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.value {
            Value::Null | Value::Unknown(_) => serializer.serialize_unit(),
            Value::Flag(flag) => serializer.serialize_bool(*flag),
            Value::Number(text) => {
                let number: serde_json::Number = text.parse().map_err(serde::ser::Error::custom)?;
                number.serialize(serializer)
            }
            Value::Text(text) => serializer.serialize_str(text),
            Value::List(list) => serializer.collect_seq(&list.items),
            Value::Object(object) => {
                serializer.collect_map(object.entries.iter().map(|(key, value)| (&**key, value)))
            }
        }
    }
}
