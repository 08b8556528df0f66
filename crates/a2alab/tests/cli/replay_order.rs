//! The order in which a replay uses several recordings of one prompt.

use crate::support::Lab;

const SCRIPT: &str = "
replies:
  - when: {contains: apples}
    steps: [{say: Apples TAKE.}]
  - steps: [{say: Pears TAKE.}]
";

#[test]
fn the_recordings_of_each_prompt_take_their_own_turns() {
    let lab = Lab::new();
    std::fs::create_dir(lab.path("saved")).unwrap();
    for take in ["1", "2"] {
        lab.write("script.yaml", SCRIPT.replace("TAKE", take));
        let mock = lab.mock(&["script.yaml"]);
        for prompt in ["apples", "pears"] {
            let file = format!("saved/{prompt}-{take}.jsonl");
            lab.run(&["trace", &mock.url, "-m", prompt, "--save", &file])
                .exits(0);
        }
    }

    let replay = lab.mock(&["saved", "--speed", "0"]);
    let answers = ["apples", "pears", "apples", "pears", "apples", "pears"].map(|prompt| {
        let traced = lab.run(&["trace", &replay.url, "-m", prompt, "-o", "json"]);
        traced.first_run()["answer"].clone()
    });
    assert_eq!(
        answers,
        [
            "Apples 1.",
            "Pears 1.",
            "Apples 2.",
            "Pears 2.",
            "Apples 1.",
            "Pears 1."
        ]
    );
}
