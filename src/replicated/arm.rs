//! An arm in the store. It is CBOR, which describes itself. So it may be of any type that serde can
//! save, and can be printed by a program that does not know that type.

use std::fmt;

use ciborium::Value;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::Error;

/// An arm's id is below this, and so takes seven bytes.
pub(super) const ARM_IDS: u64 = 1 << 49;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredArm(Vec<u8>);

impl StoredArm {
    pub fn of(arm: &impl Serialize) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        ciborium::into_writer(arm, &mut bytes).map_err(|error| Error::InvalidArm {
            reason: error.to_string(),
        })?;
        Ok(Self(bytes))
    }

    /// That of a new arm, which the other replicas must be able to read.
    pub fn of_new<A: Eq + Serialize + DeserializeOwned>(arm: &A) -> Result<Self, Error> {
        let stored = Self::of(arm)?;
        if stored.read::<A>().is_ok_and(|read| read == *arm) {
            return Ok(stored);
        }
        let reason = format!("it is saved as {stored}, which is not read back as the same arm");
        Err(Error::InvalidArm { reason })
    }

    pub fn read<A: DeserializeOwned>(&self) -> Result<A, Error> {
        ciborium::from_reader(&self.0[..]).map_err(|_| Error::SettingsDiffer {
            differences: format!("its arm {self} is no {}", std::any::type_name::<A>()),
        })
    }

    /// A hash, which can serve as its id.
    pub fn hash(&self) -> u64 {
        SipHasher13::new().hash(&self.0) % ARM_IDS
    }
}

/// It is printed much as JSON is.
impl fmt::Display for StoredArm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ciborium::from_reader(&self.0[..]) {
            Ok(value) => f.write_str(&show(&value)),
            Err(_) => write!(f, "{:?}", self.0),
        }
    }
}

fn show(value: &Value) -> String {
    let pair = |(key, value): &(Value, Value)| format!("{}:{}", show(key), show(value));
    match value {
        Value::Text(text) => format!("{text:?}"),
        Value::Integer(number) => i128::from(*number).to_string(),
        Value::Float(number) => format!("{number:?}"),
        Value::Bool(flag) => flag.to_string(),
        Value::Null => "null".to_owned(),
        // Such as a UUID, or a number of over 64 bits.
        Value::Bytes(bytes) => {
            (bytes.iter()).fold("0x".to_owned(), |hex, byte| format!("{hex}{byte:02x}"))
        }
        Value::Tag(tag, value) => format!("{tag}({})", show(value)),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(","))
        }
        Value::Map(pairs) => format!(
            "{{{}}}",
            pairs.iter().map(pair).collect::<Vec<_>>().join(",")
        ),
        other => format!("{other:?}"),
    }
}
