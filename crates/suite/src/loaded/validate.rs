//! Finds the mistakes in a suite that its types cannot rule out.

use std::collections::HashSet;

use a2alab_probe::Probe;
use a2alab_runner::Problem;
use a2alab_services::is_service_name;
use a2alab_wire::state::State;

use super::LoadedSuite;
use crate::file::{
    Case, CaseStep, Located, LocatedName, ServiceConfig, StepAction, Suite, Template,
};
use crate::matrix::{MAX_VARIANTS, MatrixVariant};

impl LoadedSuite {
    /// Returns the first mistake in the suite as an error.
    pub(super) fn validate(&self) -> Result<(), Problem> {
        let Suite {
            services,
            cases,
            agent,
            ..
        } = &self.file;
        if cases.is_empty() {
            return Err(self.file_error(
                "has no cases",
                "add one under `cases:`; `a2alab init` writes a suite to start from",
            ));
        }
        if agent.is_none() && services.is_empty() {
            return Err(self.file_error(
                "names no agent",
                "give `agent:` an address, or start one under `services:`",
            ));
        }
        let variants = self.variants();
        if !(1..=MAX_VARIANTS).contains(&variants.len()) {
            return Err(self.file_error(
                "needs a matrix of 1 to 1,000 variants",
                "gRPC goes only with version 1.0",
            ));
        }
        let mut ports = HashSet::new();
        for (name, service) in services {
            self.validate_service(name, service)?;
            if let Some(port) = service
                .port
                .as_ref()
                .filter(|port| !ports.insert(port.value))
            {
                return Err(self.error_at(port.line, "an earlier service has this port"));
            }
        }
        let mut case_names = HashSet::new();
        for case in cases {
            if !case_names.insert(&case.name) {
                return Err(self.error_at(case.line, "an earlier case has this name"));
            }
            self.validate_case(case)?;
        }
        // Every variant has the same variable names.
        self.validate_variables(&variants[0])?;
        variants
            .iter()
            .try_for_each(|variant| self.validate_taps(variant))
    }

    /// Checks the services' URLs, and that a tap will see what each `received` asks about.
    fn validate_taps(&self, variant: &MatrixVariant) -> Result<(), Problem> {
        let variables = self.variables(variant);
        for url in self.file.services.values().flat_map(|service| &service.url) {
            self.service_url(url, &variables)?;
        }
        self.validate_recordings(&variables)?;
        let steps = self.file.cases.iter().flat_map(|case| &case.steps);
        for check in steps.flat_map(|step| &step.received) {
            let name = &check.service.value;
            let service = self.find_service(&check.service)?;
            let is_mock = service.mock.is_some() || service.mock_llm.is_some();
            let caller = check.from.as_ref().map(|caller| caller.as_str());
            let cause = self.why_untapped(name, caller, &variables);
            let Some(cause) = cause.filter(|_| !is_mock || check.needs_a_tap()) else {
                continue;
            };
            let message = format!("no tap sees what {name} receives, since {cause}");
            return Err(self.error_at(check.service.line, message));
        }
        Ok(())
    }

    /// Describes a mistake that is on no line in particular.
    fn file_error(&self, message: &str, help: &str) -> Problem {
        Problem::new(format_args!("{} {message}", self.path.display()), help)
    }

    fn validate_service(
        &self,
        name: &str,
        service: &Located<ServiceConfig>,
    ) -> Result<(), Problem> {
        let kinds = [
            service.command.is_some(),
            service.mock.is_some(),
            service.mock_llm.is_some(),
            service.url.is_some(),
        ];
        let kind_count = kinds.into_iter().filter(|is_given| *is_given).count();
        let has_command_details = !service.env.is_empty()
            || !service.replay_env.is_empty()
            || service.cwd.is_some()
            || service.ready.http.is_some()
            || service.ready.log.is_some();

        let message = if !is_service_name(name) {
            "a service's name has only letters, digits, - and _"
        } else if kind_count != 1 {
            "a service has exactly one of command, mock, mock_llm and url"
        } else if service.command.as_ref().is_some_and(Vec::is_empty) {
            "a command needs a program"
        } else if has_command_details && service.command.is_none() {
            "env, replay_env, cwd and ready go with command"
        } else if service.recording.is_some() && service.url.is_none() {
            "a recording goes with the url of the service that it is recorded from"
        } else if service.speed.is_some() && service.recording.is_none() {
            "speed goes with recording"
        } else if service.url.is_some() && service.port.is_some() {
            "the port of a service with a url goes in that url"
        } else {
            return Ok(());
        };
        Err(self.error_at(service.line, message))
    }

    fn validate_case(&self, case: &Located<Case>) -> Result<(), Problem> {
        if case.steps.is_empty() || case.send.is_some() || case.expect.is_some() {
            return Err(self.error_at(
                case.line,
                "a case has either `send` and `expect`, or `steps`",
            ));
        }
        for step in &case.steps {
            self.validate_step(step)?;
            let expected_rules = step.expect.iter().flat_map(|expect| &expect.findings.0);
            for name in case.allow.0.iter().chain(expected_rules) {
                self.find_rule(name)?;
            }
        }
        Ok(())
    }

    fn validate_step(&self, step: &Located<CaseStep>) -> Result<(), Problem> {
        let action = step
            .action()
            .map_err(|error| self.error_at(step.line, error))?;
        match action {
            StepAction::Restart(name) => {
                if self.find_service(name)?.url.is_some() {
                    return Err(
                        self.error_at(name.line, "a service with a url cannot be restarted")
                    );
                }
            }
            StepAction::Received(check) => {
                for name in std::iter::once(&check.service).chain(&check.from) {
                    self.find_service(name)?;
                }
            }
            StepAction::Probe => {
                for name in step.probe.0.iter().filter(|name| name.value != "all") {
                    Probe::find(name).map_err(|error| self.error_at(name.line, error))?;
                }
            }
            StepAction::Send(_) | StepAction::GetTask => {}
        }
        if let Some(expect) = &step.expect
            && let Some(state) = &expect.state
            && State::from_name(state).name() != state.value
        {
            return Err(self.error_at(
                state.line,
                "this is no state: use completed, input-required, failed, canceled and so on",
            ));
        }
        Ok(())
    }

    pub(super) fn find_service(&self, name: &LocatedName) -> Result<&ServiceConfig, Problem> {
        match self.file.services.get(&name.value) {
            Some(service) => Ok(&service.value),
            None => Err(self.error_at(
                name.line,
                format_args!("there is no service \"{}\"", name.value),
            )),
        }
    }

    /// Checks that every `${name}` will have a value.
    fn validate_variables(&self, variant: &MatrixVariant) -> Result<(), Problem> {
        let mut variables = self.variables(variant);
        for service in self.file.services.keys() {
            for property in ["url", "port", "home"] {
                variables.set(format!("{service}.{property}"), "");
            }
        }
        for template in templates(&self.file) {
            variables
                .fill(template)
                .map_err(|error| self.error_at(template.line, error))?;
        }
        Ok(())
    }
}

/// Lists the suite's texts in which variables are filled in.
fn templates(suite: &Suite) -> Vec<&Template> {
    let mut templates = Vec::new();
    templates.extend(&suite.agent);
    templates.extend(&suite.token);
    for service in suite.services.values() {
        templates.extend(service.command.iter().flatten());
        templates.extend(service.env.values());
        templates.extend(service.replay_env.values());
        templates.extend(&service.cwd);
    }
    for step in suite.cases.iter().flat_map(|case| &case.steps) {
        if let Some(check) = &step.received {
            templates.extend(&check.contains.0);
            templates.extend(&check.absent.0);
        }
        templates.extend(&step.send);
        templates.extend(&step.prompt);
        templates.extend(&step.files.0);
        if let Some(expect) = &step.expect {
            templates.extend(expect.templates());
        }
    }
    templates
}
