//! Lists the files that running a suite reads and writes, so that no output can destroy an input.

use std::path::{Path, PathBuf};

use a2alab_runner::{FilePlan, saved};

use super::LoadedSuite;
use crate::file::{ServiceConfig, StringOr};
use crate::variables::Variables;

impl LoadedSuite {
    /// Adds the files that the suite names to `plan`: conventions, scripts, recordings, attachments
    /// and the files in its commands.
    pub fn plan_inputs(&self, plan: &FilePlan) {
        for name in &self.file.conventions.0 {
            plan.reads(&self.folder.join(&name.value));
        }
        for variant in self.variants() {
            let variables = self.variables(&variant);
            for service in self.file.services.values() {
                for path in self.inputs_of_service(service, &variables) {
                    plan.reads(&path);
                }
            }
            let steps = self.file.cases.iter().flat_map(|case| &case.steps);
            for attachment in steps.flat_map(|step| &step.files.0) {
                if let Some(path) = resolve(&self.folder, attachment, &variables) {
                    plan.reads(&path);
                }
            }
        }
    }

    fn inputs_of_service(&self, service: &ServiceConfig, variables: &Variables) -> Vec<PathBuf> {
        let mut inputs = Vec::new();
        if let Some(StringOr::String(script)) = &service.mock_llm {
            inputs.extend(resolve(&self.folder, script, variables));
        }
        if let Some(StringOr::String(source)) = &service.mock
            && let Some(path) = resolve(&self.folder, source, variables)
        {
            inputs.extend(saved::files_in(&path).unwrap_or_default());
        }
        if let Ok(Some(folder)) = self.recording_folder(service, variables) {
            inputs.extend(saved::files_in(&folder).unwrap_or_default());
        }
        let cwd = service.cwd.as_ref().map_or("", |cwd| &cwd.value);
        if let Some(folder) = resolve(&self.folder, cwd, variables) {
            let words = service.command.iter().flatten();
            let paths = words.filter_map(|word| resolve(&folder, word, variables));
            inputs.extend(paths.filter(|path| path.is_file()));
        }
        inputs
    }
}

/// Returns `None` for a path that depends on a service, whose home is new in each run.
fn resolve(folder: &Path, template: &str, variables: &Variables) -> Option<PathBuf> {
    Some(folder.join(variables.fill(template).ok()?))
}
