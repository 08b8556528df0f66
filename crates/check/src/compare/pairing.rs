//! Decides which runs of one side are compared with which of the other.

use indexmap::IndexMap;

use super::requests::ComparedRequest;

/// The runs of two sides, matched up for comparison.
#[derive(Debug, Default)]
pub struct Pairs {
    /// For each message, its runs on side A and on side B.
    pub matched: Vec<[Vec<ComparedRequest>; 2]>,
    /// How many runs of each side had no counterpart.
    pub left_over: [usize; 2],
}

/// Groups each side's runs by message, and pairs the groups: by the message's text if the sides
/// have one in common, and otherwise in order.
pub fn pair(a: Vec<ComparedRequest>, b: Vec<ComparedRequest>) -> Pairs {
    let mut left_over = [a.len(), b.len()];
    let groups_a = group_by_message(a);
    let mut groups_b = group_by_message(b);
    let share_a_message = groups_a
        .keys()
        .any(|key| matches!(key, GroupKey::Message(_)) && groups_b.contains_key(key));

    let mut matched = Vec::new();
    if share_a_message {
        for (key, runs_a) in groups_a {
            if let Some(runs_b) = groups_b.swap_remove(&key) {
                matched.push([runs_a, runs_b]);
            }
        }
    } else {
        for (runs_a, runs_b) in groups_a.into_values().zip(groups_b.into_values()) {
            matched.push([runs_a, runs_b]);
        }
    }
    for [runs_a, runs_b] in &matched {
        left_over[0] -= runs_a.len();
        left_over[1] -= runs_b.len();
    }
    Pairs { matched, left_over }
}

/// What the runs of one group have in common.
#[derive(PartialEq, Eq, Hash)]
enum GroupKey {
    Message(String),
    /// A run whose message is not known is a group of its own.
    Position(usize),
}

fn group_by_message(requests: Vec<ComparedRequest>) -> IndexMap<GroupKey, Vec<ComparedRequest>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for (index, request) in requests.into_iter().enumerate() {
        let key = match &request.run.message {
            Some(message) => GroupKey::Message(message.clone()),
            None => GroupKey::Position(index),
        };
        groups.entry(key).or_default().push(request);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Run;
    use crate::testing::answer;

    fn paired(a: &[&str], b: &[&str]) -> (Vec<String>, [usize; 2]) {
        let runs = |messages: &[&str]| {
            messages
                .iter()
                .map(|text| Run {
                    message: Some(text.to_string()),
                    ..answer("Hi").run()
                })
                .map(ComparedRequest::from)
                .collect()
        };
        let pairs = pair(runs(a), runs(b));
        let messages = |pair: &[Vec<ComparedRequest>; 2]| {
            pair.iter()
                .flatten()
                .filter_map(|request| request.run.message.clone())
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
