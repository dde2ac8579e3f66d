//! The answers to a question that may ask itself, as the search for one record does about the records around it.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    hash::Hash,
};

pub(super) struct Memo<K, V> {
    /// `None` while the answer is being sought.
    answers: RefCell<HashMap<K, Option<V>>>,
    /// How many searches are under way, each inside the one before.
    depth: Cell<usize>,
    /// Whether one of those has been given the default in place of an answer.
    has_guessed: Cell<bool>,
    /// The answers that may rest on such a default. They are kept until the outermost search ends.
    provisional: RefCell<Vec<K>>,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        let (answers, depth, has_guessed, provisional) = Default::default();
        Self { answers, depth, has_guessed, provisional }
    }
}

impl<K: Clone + Eq + Hash, V: Copy + Default> Memo<K, V> {
    /// A question that comes up again during its own search gets the default.
    pub(super) fn get(&self, key: K, search: impl FnOnce() -> V) -> V {
        if let Some(known) = self.answers.borrow().get(&key) {
            self.has_guessed.set(self.has_guessed.get() || known.is_none());
            return known.unwrap_or_default();
        }
        self.answers.borrow_mut().insert(key.clone(), None);
        let depth = self.depth.replace(self.depth.get() + 1);
        let answer = search();
        self.depth.set(depth);
        let mut answers = self.answers.borrow_mut();
        answers.insert(key.clone(), Some(answer));
        if depth == 0 {
            self.has_guessed.set(false);
            self.provisional.take().iter().for_each(|key| _ = answers.remove(key));
        } else if self.has_guessed.get() {
            self.provisional.borrow_mut().push(key);
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each of two keys is one more than the other.
    fn ask(memo: &Memo<bool, u8>, key: bool) -> u8 {
        memo.get(key, || ask(memo, !key) + 1)
    }

    #[test]
    fn an_answer_that_rested_on_an_open_question_is_sought_again() {
        let memo = Memo::default();
        assert_eq!([true, false, true, false].map(|key| ask(&memo, key)), [2, 3, 2, 3]);
    }
}
