//! Naming an arm in an error message.
//!
//! Arms need not be printable, but they are hashable, and a hasher is shown the value. That is
//! enough to quote a plain string or integer. Any other arm is described by its type alone, since
//! it may hold a secret that its `Debug` hides.

use std::any::type_name;
use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

/// Longer names are cut, so that an error stays a line.
const MAX_CHARS: usize = 80;

pub(super) fn label<K: Hash + ?Sized>(arm: &K) -> String {
    let kind = type_name::<K>();
    let mut quote = Quote(None);
    if is_plain(kind.trim_start_matches('&')) {
        arm.hash(&mut quote);
    }
    quote.0.unwrap_or_else(|| format!("of type {kind}"))
}

/// Types are compared by name, since `TypeId` would rule out arms that borrow.
fn is_plain(kind: &str) -> bool {
    macro_rules! is_one_of {
        ($($plain:ty),*) => { [$(type_name::<$plain>()),*].contains(&kind) };
    }
    is_one_of!(str, String, Box<str>, Rc<str>, Arc<str>, Cow<'_, str>)
        || is_one_of!(u8, u16, u32, u64, u128, usize)
        || is_one_of!(i8, i16, i32, i64, i128, isize)
}

/// Keeps the first thing that it is shown. A string follows its bytes with an end marker.
struct Quote(Option<String>);

macro_rules! numbers {
    ($($method:ident: $number:ty),*) => {$(
        fn $method(&mut self, number: $number) {
            self.0.get_or_insert_with(|| number.to_string());
        }
    )*};
}

impl Hasher for Quote {
    fn finish(&self) -> u64 {
        0
    }

    fn write(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        let start: String = text.chars().take(MAX_CHARS).collect();
        self.0.get_or_insert_with(|| format!("{start:?}"));
    }

    numbers!(write_u8: u8, write_u16: u16, write_u32: u32, write_u64: u64, write_u128: u128);
    numbers!(write_i8: i8, write_i16: i16, write_i32: i32, write_i64: i64, write_i128: i128);
    numbers!(write_usize: usize, write_isize: isize);
}
