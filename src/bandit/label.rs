//! Naming an arm in an error message.
//!
//! Arms need not be printable, but they are hashable, and a hasher is shown the value. That is
//! enough to quote a string or an integer; any other arm is described by its type.

use std::hash::{Hash, Hasher};

/// Longer names are cut, so that an error stays a line.
const MAX_CHARS: usize = 80;

pub(super) fn label<K: Hash + ?Sized>(arm: &K) -> String {
    let mut parts = Parts::default();
    arm.hash(&mut parts);
    let kind = std::any::type_name::<K>();
    let is_integer = kind.starts_with(['i', 'u']) && !kind.contains("::");
    match parts.0.as_slice() {
        [Part::Number(number)] if is_integer => number.to_string(),
        // A character's code, an enum's discriminant or a wrapped id.
        [Part::Number(number)] => format!("of type {kind} and number {number}"),
        // A `str` ends its bytes with a marker.
        [Part::Text(text), Part::Number(0xff)] => format!("{text:?}"),
        _ => format!("of type {kind}"),
    }
}

enum Part {
    Text(String),
    Number(i128),
}

#[derive(Default)]
struct Parts(Vec<Part>);

macro_rules! numbers {
    ($($method:ident: $number:ty),*) => {$(
        fn $method(&mut self, number: $number) {
            self.0.push(Part::Number(number as i128));
        }
    )*};
}

impl Hasher for Parts {
    fn finish(&self) -> u64 {
        0
    }

    fn write(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        self.0
            .push(Part::Text(text.chars().take(MAX_CHARS).collect()));
    }

    numbers!(write_u8: u8, write_u16: u16, write_u32: u32, write_u64: u64, write_usize: usize);
    numbers!(write_i8: i8, write_i16: i16, write_i32: i32, write_i64: i64, write_isize: isize);
}
