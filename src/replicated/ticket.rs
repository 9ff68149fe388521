//! The text that names a deferred play.
//!
//! It is URL-safe base64 of a version byte, the three numbers of a [`PlayId`], little-endian, and
//! their signature. It tells nothing of the arm or the context.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::format::PlayId;
use crate::Error;
use crate::store::replica::Key;

const VERSION: u8 = 1;
const SIGNED_BYTES: usize = 25;
const BYTES: usize = SIGNED_BYTES + 16;
const LENGTH: usize = (BYTES * 4).div_ceil(3);

pub(super) fn write(play: PlayId, key: &Key) -> String {
    let mut bytes = [VERSION; BYTES];
    let numbers = [play.deadline, play.origin, play.number];
    for (field, number) in bytes[1..].chunks_exact_mut(8).zip(numbers) {
        field.copy_from_slice(&number.to_le_bytes());
    }
    let (signed, signature) = bytes.split_at_mut(SIGNED_BYTES);
    signature.copy_from_slice(&key.sign(&[signed]).to_le_bytes());
    URL_SAFE_NO_PAD.encode(bytes)
}

pub(super) fn read(text: &str, key: &Key) -> Result<PlayId, Error> {
    let invalid = |reason| Err(Error::InvalidTicket { reason });
    let mut bytes = [0; BYTES];
    if text.len() != LENGTH || URL_SAFE_NO_PAD.decode_slice(text, &mut bytes) != Ok(BYTES) {
        return invalid("it is not the text that `defer` returns");
    }
    let signature = u128::from_le_bytes(std::array::from_fn(|at| bytes[SIGNED_BYTES + at]));
    if !key.has_signed(&[&bytes[..SIGNED_BYTES]], signature) {
        return invalid("it was not signed by this bandit");
    } else if bytes[0] != VERSION {
        return invalid("it is a newer release's");
    }
    let number = |start: usize| u64::from_le_bytes(std::array::from_fn(|at| bytes[start + at]));
    Ok(PlayId {
        deadline: number(1),
        origin: number(9),
        number: number(17),
    })
}
