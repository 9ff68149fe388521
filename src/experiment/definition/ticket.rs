//! Tickets: all there is to know about a view, signed, so that the server keeps nothing for it.
//!
//! The text is URL-safe base64 of these fields, with numbers little-endian:
//!
//! | Bytes | Field |
//! |---|---|
//! | 1 | format, 1 |
//! | 4 | period, or a mark that the view was not counted |
//! | 2 | arm id |
//! | 8 | time |
//! | 8 | random id |
//! | 8 | probability, or the lot of a visitor who is held out |
//! | 0 to 256 | the arm's name, if it was added after the experiment was created |
//! | 16 | SipHash-2-4-128 of the above, keyed with the experiment's secret |

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::settings::MAX_NAME_BYTES;
use crate::Error;
use crate::store::Record;
use crate::store::replica::Key;

const FORMAT: u8 = 1;
const VIEW_BYTES: usize = 31;
const MAC_BYTES: usize = 16;
const MAX_BYTES: usize = VIEW_BYTES + MAX_NAME_BYTES + MAC_BYTES;
const MAX_TEXT: usize = (MAX_BYTES * 4).div_ceil(3);

/// The period of a view that was not counted, since the experiment was paused or finished or the
/// visitor was outside its exposure.
pub(crate) const HELD_OUT: u32 = u32::MAX;

/// The period of a preview.
pub(crate) const PREVIEW: u32 = u32::MAX - 1;

/// What stands for the arm in the stored view of a user who is held out.
pub(crate) const NO_ARM: u16 = u16::MAX;

/// One showing of an arm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct View {
    pub period: u32,
    pub arm: u16,
    pub time: u64,
    pub id: u64,
    pub probability_bits: u64,
}

impl View {
    fn to_bytes(self) -> [u8; VIEW_BYTES] {
        let mut bytes = [FORMAT; VIEW_BYTES];
        bytes[1..5].copy_from_slice(&self.period.to_le_bytes());
        bytes[5..7].copy_from_slice(&self.arm.to_le_bytes());
        bytes[7..15].copy_from_slice(&self.time.to_le_bytes());
        bytes[15..23].copy_from_slice(&self.id.to_le_bytes());
        bytes[23..].copy_from_slice(&self.probability_bits.to_le_bytes());
        bytes
    }

    /// Splits a ticket's bytes, less its signature, into the view and the arm's name.
    fn parse(bytes: &[u8]) -> Option<(Self, &str)> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
            bytes.split_off(..N)?.try_into().ok()
        }

        let mut rest = bytes.strip_prefix(&[FORMAT])?;
        let view = Self {
            period: u32::from_le_bytes(take(&mut rest)?),
            arm: u16::from_le_bytes(take(&mut rest)?),
            time: u64::from_le_bytes(take(&mut rest)?),
            id: u64::from_le_bytes(take(&mut rest)?),
            probability_bits: u64::from_le_bytes(take(&mut rest)?),
        };
        Some((view, str::from_utf8(rest).ok()?))
    }

    pub fn is_counted(&self) -> bool {
        self.period < PREVIEW
    }

    /// The lot of a view that was not counted.
    pub fn lot(&self) -> f64 {
        f64::from_bits(self.probability_bits)
    }

    /// Identifies the view in the store, and sorts by time.
    pub fn key(&self) -> u128 {
        u128::from(self.time) << 64 | u128::from(self.id)
    }
}

/// The key that signs an experiment's tickets.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Secret(Key);

impl Secret {
    pub fn random() -> Self {
        Self(Key::random())
    }

    /// What a store keeps in place of a user's id.
    pub fn hash_user(&self, id: &str) -> u128 {
        self.hash(0, id)
    }

    /// What a store keeps in place of an amount's id. Item 0 is the view's own total.
    pub fn hash_item(&self, id: &str) -> u64 {
        (self.hash(u8::MAX, id) as u64).max(1)
    }

    /// `kind` is no ticket's format byte, so the hash of an id is never a ticket's signature.
    fn hash(&self, kind: u8, id: &str) -> u128 {
        self.0.sign(&[&[kind], id.as_bytes()])
    }

    /// The ticket whose [`Ticket::to_record`] is `record`.
    pub fn sign_record(&self, record: &Record) -> Result<Ticket, Error> {
        let parsed = record.0.get(2..).and_then(View::parse);
        let (view, name) = parsed
            .filter(|(_, name)| name.len() <= MAX_NAME_BYTES)
            .ok_or_else(|| Error::StoreFormat {
                reason: "a user's view is damaged".into(),
            })?;
        Ok(self.sign(view, name))
    }

    pub fn sign(&self, view: View, name: &str) -> Ticket {
        Ticket {
            view,
            name: name.into(),
            mac: self.0.sign(&[&view.to_bytes(), name.as_bytes()]),
        }
    }

    /// Returns the view and the name that `ticket` carries, if this secret signed it.
    pub fn verify<'a>(&self, ticket: &'a Ticket) -> Result<(View, &'a str), Error> {
        let signed = [&ticket.view.to_bytes(), ticket.name.as_bytes()];
        if self.0.has_signed(&signed, ticket.mac) {
            Ok((ticket.view, &ticket.name))
        } else {
            Err(invalid("it was altered, or is from another experiment"))
        }
    }
}

/// Proof of one view, to hand back when it converts.
///
/// Its text is 63 characters of `A-Z a-z 0-9 - _`, safe as it is in a cookie or a URL. The ticket
/// of an arm from [`add_arm`](crate::experiment::Experiment::add_arm) also holds the arm's name, so that a
/// replica which has yet to hear of the arm can show it; that makes at most 404 characters.
/// Tickets are signed, not encrypted.
///
/// # Errors
///
/// Parsing returns [`Error::InvalidTicket`] for text that is not laid out as a ticket. The
/// signature is checked by the experiment that is given the ticket.
///
/// # Examples
///
/// ```
/// use multiarm::experiment::{Experiment, MemoryStore, Ticket};
///
/// let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
/// let cookie = experiment.assign().ticket().to_string();
///
/// let ticket: Ticket = cookie.parse()?;
/// experiment.convert(&ticket)?;
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Ticket {
    view: View,
    name: Box<str>,
    mac: u128,
}

impl Ticket {
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (body, mac) = bytes.split_last_chunk()?;
        let (view, name) = View::parse(body)?;
        Some(Self {
            view,
            name: name.into(),
            mac: u128::from_le_bytes(*mac),
        })
    }

    /// What a store keeps for a user: the arm's id, and then the ticket less its signature.
    pub(crate) fn to_record(&self) -> Record {
        let arm = if self.view.is_counted() {
            self.view.arm
        } else {
            NO_ARM
        }
        .to_le_bytes();
        Record([&arm[..], &self.view.to_bytes(), self.name.as_bytes()].concat())
    }
}

impl FromStr for Ticket {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_TEXT {
            return Err(invalid("it is longer than any ticket"));
        }
        let mut bytes = [0; MAX_BYTES];
        let length = URL_SAFE_NO_PAD.decode_slice(text, &mut bytes).ok();
        let ticket = length.and_then(|length| Self::from_bytes(&bytes[..length]));
        ticket.ok_or_else(|| invalid("it was altered or cut short, or is no ticket at all"))
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut bytes, mut text) = ([0; MAX_BYTES], [0; MAX_TEXT]);
        let body = VIEW_BYTES + self.name.len();
        bytes[..VIEW_BYTES].copy_from_slice(&self.view.to_bytes());
        bytes[VIEW_BYTES..body].copy_from_slice(self.name.as_bytes());
        bytes[body..][..MAC_BYTES].copy_from_slice(&self.mac.to_le_bytes());
        let length = URL_SAFE_NO_PAD
            .encode_slice(&bytes[..body + MAC_BYTES], &mut text)
            .map_err(|_| fmt::Error)?;
        f.pad(str::from_utf8(&text[..length]).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ticket({self})")
    }
}

fn invalid(reason: &'static str) -> Error {
    Error::InvalidTicket { reason }
}
