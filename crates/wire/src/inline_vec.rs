//! A list that needs no allocation for a single item, which is what nearly every event holds.

use std::ops::Deref;
use std::{mem, slice};

/// A list that keeps its only item in place. `smallvec` 1 does too, but it would make the lifetime
/// of every event invariant.
#[derive(Debug)]
pub enum InlineVec<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> InlineVec<T> {
    #[inline]
    pub fn push(&mut self, item: T) {
        match self {
            Self::Many(items) if items.is_empty() => *self = Self::One(item),
            _ => self.push_further(item),
        }
    }

    #[cold]
    fn push_further(&mut self, item: T) {
        let mut items = match mem::take(self) {
            Self::One(first) => vec![first],
            Self::Many(items) => items,
        };
        items.push(item);
        *self = Self::Many(items);
    }
}

impl<T> Default for InlineVec<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> Deref for InlineVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match self {
            Self::One(item) => slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}

impl<'a, T> IntoIterator for &'a InlineVec<T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::InlineVec;

    #[test]
    fn items_keep_their_order_at_every_length() {
        let mut list = InlineVec::default();
        for length in 0..5 {
            assert_eq!(*list, *Vec::from_iter(0..length));
            list.push(length);
        }
    }
}
