//! Docs and schemas that come from the code. `SNAPSHOTS=overwrite cargo test` rewrites them.

use a2alab_capture::Line;
use a2alab_check::card::CardReport;
use a2alab_check::compare::Comparisons;
use a2alab_check::conventions::Conventions;
use a2alab_check::report::Report;
use a2alab_check::rules::RulePages;
use a2alab_mock_llm::journal::ModelJournalSnapshot;
use a2alab_report::{Concluded, NoResult, TestDocument, Versioned};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;
use snapbox::data::DataFormat;
use snapbox::{Data, assert_data_eq};

use crate::support::{Lab, repository, testdata};

#[track_caller]
fn assert_is_current(path: &str, content: String) {
    assert_data_eq!(
        content,
        Data::read_from(&repository(path), Some(DataFormat::Text)).raw()
    );
}

fn schema<T: JsonSchema>(name: &str, settings: SchemaSettings) {
    let schema = settings.into_generator().into_root_schema_for::<T>();
    assert_is_current(
        &format!("docs/schemas/{name}.schema.json"),
        format!("{:#}\n", schema.as_value()),
    );
}

/// Checks the schema of a result that has a verdict, to which its command adds the exit code.
fn concluded_schema<T: JsonSchema>(name: &str) {
    let generator = || {
        SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator()
    };
    let of_result = generator().into_root_schema_for::<T>();
    let mut schema = generator().into_root_schema_for::<Concluded<T>>();
    let title = of_result.get("title").and_then(Value::as_str);
    let title = title.filter(|title| title.starts_with("a2alab"));
    let title = title.map_or(format!("a2alab {name}"), str::to_owned);
    schema.insert("title".into(), title.into());
    schema.insert(
        "description".into(),
        of_result.as_value()["description"].clone(),
    );
    assert_is_current(
        &format!("docs/schemas/{name}.schema.json"),
        format!("{:#}\n", schema.as_value()),
    );
}

#[track_caller]
pub fn assert_conforms(name: &str, document: &Value) {
    let schema = std::fs::read(repository(&format!("docs/schemas/{name}.schema.json"))).unwrap();
    if let Err(error) = jsonschema::validate(&serde_json::from_slice(&schema).unwrap(), document) {
        panic!("{error} at {}", error.instance_path());
    }
}

#[test]
fn explain_writes_every_rule_s_page_as_markdown() {
    let pages = Lab::new().run(&["explain", "-o", "markdown"]).exits(0);
    for rule in a2alab_check::rules::Rule::every() {
        assert!(pages.stdout.contains(&format!("\n### {}\n", rule.id)));
    }
}

#[test]
fn the_demos_agents_are_those_of_the_example() {
    for name in ["a.yaml", "b.yaml"] {
        let example =
            std::fs::read_to_string(repository("examples/two-agents").join(name)).unwrap();
        assert_is_current(&format!("crates/dashboard/src/demo/{name}"), example);
    }
}

#[test]
fn the_schemas_are_current() {
    let written = SchemaSettings::draft2020_12().for_serialize();
    let read = SchemaSettings::draft2020_12();
    concluded_schema::<Report>("report");
    concluded_schema::<Comparisons>("comparison");
    concluded_schema::<CardReport>("card");
    schema::<ModelJournalSnapshot>("model-journal", written.clone());
    schema::<a2alab_mock::journal::AgentJournalSnapshot>("mock-journal", written.clone());
    concluded_schema::<a2alab_probe::ProbeReport>("probe");
    concluded_schema::<a2alab_load::LoadResult>("load");
    concluded_schema::<a2alab_load::LoadComparison>("load-comparison");
    concluded_schema::<TestDocument>("test");
    concluded_schema::<a2alab_report::ChaosDocument>("chaos");
    concluded_schema::<Versioned<NoResult>>("error");
    schema::<RulePages>("rules", written);
    schema::<Line<'_>>("capture", read.clone());
    schema::<a2alab_mock_llm::ModelScript>("model-script", read.clone());
    schema::<a2alab_mock::MockScript>("mock-script", read.clone());
    schema::<a2alab_agent::AgentConfig>("host-config", read.clone());
    schema::<Conventions>("conventions", read);
}

#[test]
fn real_output_conforms_to_the_schemas() {
    let lab = Lab::new();
    let mock = lab.mock(&["--fault", "task-failed"]);
    assert_conforms(
        "report",
        &lab.run(&["trace", &mock.url, "--save", "run.jsonl", "-o", "json"])
            .json(),
    );
    assert_conforms(
        "report",
        &lab.run(&["check", &testdata("frozen/capture-v1.jsonl"), "-o", "json"])
            .json(),
    );
    assert_conforms(
        "comparison",
        &lab.run(&["compare", "run.jsonl", &mock.url, "--clients", "-o", "json"])
            .json(),
    );
    assert_conforms("card", &lab.run(&["card", &mock.url, "-o", "json"]).json());
    assert_conforms("rules", &lab.run(&["explain", "-o", "json"]).json());
    for line in lab.read("run.jsonl").lines() {
        assert_conforms("capture", &serde_json::from_str(line).unwrap());
    }
    let conventions = std::fs::read(testdata("frozen/conventions-v1.yaml")).unwrap();
    assert_conforms(
        "conventions",
        &a2alab_check::yaml::parse(&conventions).unwrap(),
    );
}

#[cfg(unix)]
#[test]
fn bash_completes_a_command_and_a_flag() {
    use crate::support::Running;

    let lab = Lab::new();
    lab.write("script", lab.run(&["completion", "bash"]).exits(0).stdout);
    let complete = |words: &str| {
        let script = format!(
            r#"source "$0"; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _a2alab a2alab "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD-1]}}"; echo "${{COMPREPLY[@]}}""#
        );
        Running::new(lab.program("bash", &["-c", &script, "./script"]))
            .finish()
            .stdout
    };
    assert_eq!(
        [complete("a2alab tra"), complete("a2alab test --kee")],
        ["trace\n", "--keep\n"]
    );
}

#[test]
fn explain_lists_the_rules_and_shows_a_page() {
    Lab::new()
        .run(&["explain"])
        .exits(0)
        .says("duplicate-answer");
    Lab::new()
        .run(&["explain", "stall"])
        .exits(0)
        .says("Users see")
        .says("a2alab mock --fault stall");
}
