//! Assertions on a process that has exited.

use serde_json::Value;

/// The exit code and the output of a process.
#[derive(Debug)]
pub struct Done {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Done {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        self.assert_holds(&self.stdout, "standard output", text);
        self
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says_on_stderr(self, text: &str) -> Self {
        self.assert_holds(&self.stderr, "standard error", text);
        self
    }

    #[track_caller]
    fn assert_holds(&self, stream: &str, name: &str, text: &str) {
        assert!(
            stream.contains(text),
            "no {text:?} on {name}\n--- standard output\n{}\n--- standard error\n{}",
            self.stdout,
            self.stderr
        );
    }

    /// Asserts that neither stream holds `text`.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "{text:?} is in\n{}", self.all());
        self
    }

    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.all()))
    }

    #[track_caller]
    pub fn first_run(&self) -> Value {
        self.json()["runs"][0].clone()
    }
}

/// Returns the rule ids of a run's findings.
pub fn rules(run: &Value) -> Vec<&str> {
    run["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["rule"].as_str().unwrap())
        .collect()
}
