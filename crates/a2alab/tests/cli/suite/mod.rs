//! `test` and `init`.

mod baselines;
mod cases;
#[cfg(unix)]
mod chaos;
mod conversations;
mod mistakes;
#[cfg(unix)]
mod recordings;
mod reports;
#[cfg(unix)]
mod services;
#[cfg(unix)]
mod taps;

use serde_json::Value;

use crate::support::{Done, Lab, testdata};

/// Writes a suite whose agent plays the frozen script. Its cases begin on line 3.
fn scripted_suite(cases: &str) -> Lab {
    let lab = Lab::new();
    let script = Value::from(testdata("frozen/mock-script-v1.yaml"));
    lab.write(
        "a2alab.yaml",
        format!("services: {{desk: {{mock: {script}}}}}\ncases:\n{cases}"),
    );
    lab
}

/// Prepares `a2alab test`.
pub fn command(lab: &Lab, args: &[&str]) -> std::process::Command {
    let mut command = lab.command(&[&["test"], args].concat());
    // So that what a failure keeps goes with the lab.
    command.envs(["TMPDIR", "TMP"].map(|name| (name, lab.path(""))));
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

fn test(lab: &Lab, args: &[&str]) -> Done {
    crate::support::Running::new(command(lab, args)).finish()
}

fn outcomes(done: &Done) -> Vec<String> {
    let cases = done.json()["cases"].as_array().unwrap().clone();
    cases
        .iter()
        .map(|case| case["outcome"].as_str().unwrap().to_owned())
        .collect()
}
