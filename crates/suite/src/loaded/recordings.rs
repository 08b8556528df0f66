//! Reads and checks the keys of a suite that are about recordings and faults.

use std::path::PathBuf;

use a2alab_replay::Ignored;
use a2alab_runner::Problem;

use super::LoadedSuite;
use crate::file::{LocatedName, ServiceConfig, StringOr};
use crate::matrix::is_title_of;
use crate::variables::Variables;

impl LoadedSuite {
    pub fn has_recordings(&self) -> bool {
        self.file
            .services
            .values()
            .any(|service| service.recording.is_some())
    }

    /// Returns the folder of a service's `recording`. `variables` have none of the services'.
    pub(crate) fn recording_folder(
        &self,
        service: &ServiceConfig,
        variables: &Variables,
    ) -> Result<Option<PathBuf>, Problem> {
        let Some(recording) = &service.recording else {
            return Ok(None);
        };
        let path = variables
            .fill(recording)
            .map_err(|error| self.error_at(recording.line, error))?;
        if path.trim().is_empty() {
            return Err(self.error_at(recording.line, "a recording needs a folder of its own"));
        }
        // The path is shown to the user, so it starts where that of the suite does.
        Ok(Some(self.path.with_file_name("").join(path)))
    }

    /// Reads a service's `ignore`.
    pub(crate) fn ignored_by(&self, service: &ServiceConfig) -> Result<Vec<Ignored>, Problem> {
        let field =
            |name: &str, line| Ignored::field(name).map_err(|error| self.error_at(line, error));
        let Some(ignore) = &service.ignore else {
            return Ok(Vec::new());
        };
        let entries = match &ignore.value {
            StringOr::String(name) => return Ok(vec![field(name, ignore.line)?]),
            StringOr::Value(entries) => entries.iter(),
        };
        let ignored = entries.map(|entry| match &entry.value {
            StringOr::String(name) => field(name, entry.line),
            StringOr::Value(text) => Ok(Ignored::Text(text.regex.0.clone())),
        });
        ignored.collect()
    }

    /// Checks that a tap will see every call that is to be replayed or broken.
    pub(super) fn validate_recordings(&self, variables: &Variables) -> Result<(), Problem> {
        for (name, service) in &self.file.services {
            self.ignored_by(service)?;
            self.recording_folder(service, variables)?;
            if let Some(speed) = service
                .speed
                .as_ref()
                .filter(|speed| speed.is_nan() || speed.value < 0.0)
            {
                return Err(self.error_at(speed.line, "a speed is a number from 0 up"));
            }
            if let Some(recording) = &service.recording
                && let Some(cause) = self.why_untapped(name, None, variables)
            {
                let message = format!("{name} cannot be recorded, since {cause}");
                return Err(self.error_at(recording.line, message));
            }
        }
        let injections = self.file.cases.iter().flat_map(|case| &case.inject);
        let accepted = &self.file.chaos.accept;
        let accepted_services = accepted.iter().flat_map(|accepted| &accepted.service);
        for name in injections
            .map(|inject| &inject.service)
            .chain(accepted_services)
        {
            self.find_service(name)?;
            if let Some(cause) = self.why_untapped(name, None, variables) {
                let message = format!("no fault can reach {}, since {cause}", name.value);
                return Err(self.error_at(name.line, message));
            }
        }
        accepted
            .iter()
            .flat_map(|accepted| &accepted.case)
            .try_for_each(|name| self.find_case(name))
    }

    fn find_case(&self, title: &LocatedName) -> Result<(), Problem> {
        if self
            .file
            .cases
            .iter()
            .any(|case| is_title_of(title, &case.name))
        {
            return Ok(());
        }
        Err(self.error_at(
            title.line,
            format_args!("there is no case \"{}\"", title.value),
        ))
    }
}
