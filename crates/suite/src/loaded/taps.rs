//! Says which service is the agent under test, and which calls between services pass a tap.

use a2alab_runner::Problem;
use a2alab_services::TapTarget;

use super::LoadedSuite;
use crate::file::Template;
use crate::variables::{Variables, names_in};

impl LoadedSuite {
    /// Returns the name of the agent under test, if it is one of the services.
    pub(crate) fn agent_service(&self, variables: &Variables) -> Option<&str> {
        let mut names = self.file.services.keys().map(String::as_str);
        let Some(agent) = &self.file.agent else {
            return names.next_back();
        };
        let filled = variables.fill(agent).unwrap_or_default();
        let in_address = names_in(agent).find_map(|variable| {
            variable
                .strip_suffix(".url")
                .or(variable.strip_suffix(".port"))
        });
        names.find(|name| *name == filled || Some(*name) == in_address)
    }

    /// Lists each caller and service that have a tap between them.
    ///
    /// A service that is given its own URL, or that of the agent under test, most likely puts it in
    /// a card. The suite's own requests would then follow it, so it leads through no tap.
    pub(crate) fn tapped_pairs(&self, variables: &Variables) -> Vec<(&str, &str)> {
        let agent = self.agent_service(variables);
        let mut pairs = Vec::new();
        for (caller, config) in &self.file.services {
            for (name, service) in &self.file.services {
                let is_exempt =
                    name == caller || Some(&**name) == agent || service.tap == Some(false);
                if !is_exempt && config.is_given_url_of(name) {
                    pairs.push((&**caller, &**name));
                }
            }
        }
        pairs
    }

    /// Says why no tap sees the calls to the service `name`, or those from `caller`. Returns `None`
    /// if one does.
    pub(super) fn why_untapped(
        &self,
        name: &str,
        caller: Option<&str>,
        variables: &Variables,
    ) -> Option<String> {
        let mut pairs = self.tapped_pairs(variables).into_iter();
        if pairs.any(|pair| pair.1 == name && caller.is_none_or(|caller| caller == pair.0)) {
            return None;
        }
        Some(if self.file.services[name].tap == Some(false) {
            "it has `tap: false`".to_owned()
        } else if self.agent_service(variables) == Some(name) {
            "it is the agent under test".to_owned()
        } else if let Some(caller) = caller {
            format!("{caller} is not given ${{{name}.url}}")
        } else {
            format!("no other service is given ${{{name}.url}}")
        })
    }

    /// Lists the tapped services that call none through a tap. A trial can replay those.
    pub(crate) fn leaf_services(&self, variables: &Variables) -> Vec<String> {
        let pairs = self.tapped_pairs(variables);
        let is_leaf = |name: &&String| {
            pairs.iter().any(|(_, service)| service == name)
                && pairs.iter().all(|(caller, _)| caller != name)
        };
        self.file.services.keys().filter(is_leaf).cloned().collect()
    }

    /// Reads the `url` of a service. `variables` have none of the services'.
    pub(crate) fn service_url(
        &self,
        url: &Template,
        variables: &Variables,
    ) -> Result<TapTarget, Problem> {
        let filled = variables
            .fill(url)
            .map_err(|error| self.error_at(url.line, error))?;
        filled
            .parse()
            .map_err(|error| self.error_at(url.line, format_args!("this is no URL: {error}")))
    }
}
