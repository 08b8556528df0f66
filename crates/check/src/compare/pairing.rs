//! Decides which runs of one side are compared with which of the other.

use indexmap::IndexMap;

use crate::report::Run;

#[derive(Debug, Default)]
pub struct Pairs {
    /// For each message, its runs on side A and on side B.
    pub matched: Vec<[Vec<Run>; 2]>,
    /// How many runs of each side had no counterpart.
    pub left_over: [usize; 2],
}

/// Runs of one message are repeats. Messages pair up by their text, or else in order.
pub fn pair(a: Vec<Run>, b: Vec<Run>) -> Pairs {
    let totals = [a.len(), b.len()];
    let (a, mut b) = (by_message(a), by_message(b));
    let matched: Vec<_> = if a.keys().any(|key| key.is_ok() && b.contains_key(key)) {
        a.into_iter()
            .filter_map(|(key, runs)| Some([runs, b.swap_remove(&key)?]))
            .collect()
    } else {
        a.into_values()
            .zip(b.into_values())
            .map(Into::into)
            .collect()
    };
    let left_over = [0, 1]
        .map(|side| totals[side] - matched.iter().map(|pair| pair[side].len()).sum::<usize>());
    Pairs { matched, left_over }
}

/// A run whose message is not known stands alone, under its position.
fn by_message(runs: Vec<Run>) -> IndexMap<Result<String, usize>, Vec<Run>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for (index, run) in runs.into_iter().enumerate() {
        groups
            .entry(run.message.clone().ok_or(index))
            .or_default()
            .push(run);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::answer;

    fn paired(a: &[&str], b: &[&str]) -> (Vec<String>, [usize; 2]) {
        let runs = |messages: &[&str]| {
            messages
                .iter()
                .map(|text| Run {
                    message: Some(text.to_string()),
                    ..answer("Hi").run()
                })
                .collect()
        };
        let pairs = pair(runs(a), runs(b));
        let messages = |pair: &[Vec<Run>; 2]| {
            pair.iter()
                .flatten()
                .filter_map(|run| run.message.clone())
                .collect()
        };
        (
            pairs.matched.iter().map(messages).collect(),
            pairs.left_over,
        )
    }

    #[test]
    fn messages_pair_by_text_and_else_in_order() {
        assert_eq!(
            paired(&["x", "y", "x"], &["z", "x"]),
            (vec!["xxx".to_owned()], [1, 1])
        );
        assert_eq!(
            paired(&["x", "y"], &["p", "q"]),
            (vec!["xp".to_owned(), "yq".to_owned()], [0, 0])
        );
    }
}
