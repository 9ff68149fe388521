//! The ways in which a caller may name an arm.

use std::borrow::{Borrow, Cow};
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use indexmap::Equivalent;

/// Anything that names an arm of type `A`: the arm, a reference to it, or a `&str` for arms that
/// are strings. It cannot be implemented outside this crate.
///
/// ```
/// let mut bandit = multiarm::Bandit::new(["a".to_string(), "b".to_string()])?;
/// let arm = bandit.select();
/// bandit.update(&arm, true)?;
/// bandit.update(arm, true)?;
/// bandit.update("b", false)?;
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// Arms that are `&'static str` can be named by such a literal or by a `&String`, but not by a
/// shorter-lived `&str`. If names come from requests or files, make the arms `String`s.
pub trait ArmRef<A>: Sealed<A> {}

impl<A, R: Sealed<A>> ArmRef<A> for R {}

pub trait Sealed<A> {
    /// A form that hashes and compares as the arm does.
    type Key: Hash + Eq + ?Sized;

    fn key(&self) -> &Self::Key;

    fn key_of(arm: &A) -> &Self::Key;
}

macro_rules! names {
    ($([$($generics:tt)*] $name:ty => $arm:ty, by $key:ty;)*) => {$(
        impl<$($generics)*> Sealed<$arm> for $name {
            type Key = $key;

            #[inline]
            fn key(&self) -> &$key {
                self
            }

            #[inline]
            #[allow(clippy::needless_lifetimes, reason = "some arms have a lifetime of their own")]
            fn key_of<'k>(arm: &'k $arm) -> &'k $key {
                <$arm as Borrow<$key>>::borrow(arm)
            }
        }
    )*};
}

names! {
    [A: Hash + Eq] A => A, by A;
    [A: Hash + Eq] &A => A, by A;
    [A: Hash + Eq] &&A => A, by A;
    [] &&str => String, by str;
    [] &&str => Arc<str>, by str;
    [] &str => String, by str;
    [] &str => Arc<str>, by str;
    [] &str => Rc<str>, by str;
    [] &str => Box<str>, by str;
    ['a] &str => Cow<'a, str>, by str;
    [] &String => Arc<str>, by str;
    ['a] &String => &'a str, by str;
}

/// Anything from which a new arm of type `A` can be made: the same forms as for [`ArmRef`]. It
/// cannot be implemented outside this crate.
pub trait IntoArm<A>: SealedInto<A> {}

impl<A, R: SealedInto<A>> IntoArm<A> for R {}

pub trait SealedInto<A> {
    fn into_arm(self) -> A;
}

impl<A> SealedInto<A> for A {
    fn into_arm(self) -> A {
        self
    }
}

impl<A: Clone> SealedInto<A> for &A {
    fn into_arm(self) -> A {
        self.clone()
    }
}

macro_rules! from_text {
    ($($arm:ty),*) => {$(
        impl SealedInto<$arm> for &str {
            fn into_arm(self) -> $arm {
                self.to_owned().into()
            }
        }
    )*};
}

from_text!(String, Arc<str>, Rc<str>, Box<str>, Cow<'static, str>);

/// A name in the form that the table of arms can be searched by.
pub(super) struct Lookup<'a, A, R: Sealed<A>>(pub &'a R::Key);

impl<A, R: Sealed<A>> Hash for Lookup<'_, A, R> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<A, R: Sealed<A>> Equivalent<A> for Lookup<'_, A, R> {
    #[inline]
    fn equivalent(&self, arm: &A) -> bool {
        self.0 == R::key_of(arm)
    }
}
