//! Decides which variables of a started agent lead through a tap, and names their services.

use std::collections::HashSet;

use a2alab_runner::Problem;

use crate::names;
use crate::taps::TapTarget;

/// Ollama's clients take a bare host in this variable.
const OLLAMA_HOST: &str = "OLLAMA_HOST";
const OLLAMA_PORT: u16 = 11434;

/// The variables from which model SDKs and LiteLLM take a base URL, with their providers.
///
/// Bedrock's are left out, since its requests are signed for their host.
const SDK_VARIABLES: [(&str, &str); 12] = [
    ("OPENAI_BASE_URL", "openai"),
    ("OPENAI_API_BASE", "openai"),
    ("AZURE_OPENAI_ENDPOINT", "azure"),
    ("AZURE_API_BASE", "azure"),
    ("ANTHROPIC_BASE_URL", "anthropic"),
    ("ANTHROPIC_API_BASE", "anthropic"),
    ("GOOGLE_GEMINI_BASE_URL", "gemini"),
    ("GEMINI_API_BASE", "gemini"),
    ("GOOGLE_VERTEX_BASE_URL", "vertex"),
    (OLLAMA_HOST, "ollama"),
    ("OLLAMA_API_BASE", "ollama"),
    ("HOSTED_VLLM_API_BASE", "vllm"),
];

/// What `--tap PROVIDER` sets. LiteLLM's variable for Gemini includes the version.
#[rustfmt::skip]
const PROVIDER_ADDRESSES: [(&str, &str); 4] = [
    ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
    ("GEMINI_API_BASE", "https://generativelanguage.googleapis.com/v1beta"),
];

/// The variables from which each provider's SDKs take a key.
const KEY_VARIABLES: [(&str, &str); 6] = [
    ("OPENAI_API_KEY", "openai"),
    ("AZURE_OPENAI_API_KEY", "azure"),
    ("AZURE_API_KEY", "azure"),
    ("ANTHROPIC_API_KEY", "anthropic"),
    ("GEMINI_API_KEY", "gemini"),
    ("GOOGLE_API_KEY", "gemini"),
];

/// A variable that leads through a tap. Those with the same service share one.
pub struct TappedVariable {
    pub variable: String,
    pub target: TapTarget,
    pub service: String,
}

/// The variables to tap, and what the user should know about the choice.
#[derive(Default)]
pub(crate) struct TapPlan {
    pub variables: Vec<TappedVariable>,
    pub notes: Vec<String>,
}

impl TapPlan {
    /// Reads the values of `--tap`. `environment` gives a variable's present value.
    pub fn new(
        flags: &[String],
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Problem> {
        let value_of =
            |variable: &str| environment(variable).filter(|value| !value.trim().is_empty());
        let mut plan = Self::default();
        let (providers, named): (Vec<_>, Vec<_>) = flags
            .iter()
            .partition(|flag| addresses_of(flag).next().is_some());
        for flag in named {
            plan.add_named(flag, value_of)?;
        }
        for (variable, _) in SDK_VARIABLES {
            if let Some(value) = value_of(variable).filter(|_| !plan.has(variable)) {
                match target_in(variable, &value) {
                    Some(target) => plan.add(variable, target),
                    None => plan
                        .notes
                        .push(format!("{variable} holds no http URL, so it is not tapped")),
                }
            }
        }
        for provider in providers {
            plan.add_provider(provider);
        }
        plan.name_services();
        Ok(plan)
    }

    /// Lists the variables in which the agent may expect a key: those of the tapped providers, and
    /// any that `is_set` now.
    pub fn key_variables(&self, is_set: impl Fn(&str) -> bool) -> Vec<&'static str> {
        let is_tapped = |provider| {
            let mut tapped = self.variables.iter();
            tapped.any(|tapped| provider_of(&tapped.variable) == Some(provider))
        };
        let keys = KEY_VARIABLES.into_iter();
        keys.filter(|(variable, provider)| is_tapped(*provider) || is_set(variable))
            .map(|(variable, _)| variable)
            .collect()
    }

    fn has(&self, variable: &str) -> bool {
        self.variables
            .iter()
            .any(|tapped| tapped.variable == variable)
    }

    fn add(&mut self, variable: &str, target: TapTarget) {
        self.variables.push(TappedVariable {
            variable: variable.to_owned(),
            target,
            service: String::new(),
        });
    }

    /// Adds `VAR` or `VAR=URL`. No error quotes a value, which may be a credential.
    fn add_named(
        &mut self,
        flag: &str,
        value_of: impl Fn(&str) -> Option<String>,
    ) -> Result<(), Problem> {
        let (variable, url) = match flag.split_once('=') {
            Some((variable, url)) => (variable, Some(url)),
            None => (flag, None),
        };
        if !names::is_service_name(variable) {
            return Err(Problem::new(
                "--tap needs the name of an environment variable",
                "give VAR or VAR=URL, for the variable from which the agent reads the address; or openai, anthropic or gemini",
            ));
        }
        let problem = |cause: &str| {
            Problem::new(
                format_args!("cannot tap {variable}: {cause}"),
                format_args!("give its URL, as in --tap {variable}=http://localhost:9000"),
            )
        };
        if self.has(variable) {
            return Err(Problem::new(
                format_args!("--tap names {variable} twice"),
                "leave one out",
            ));
        }
        if let Some((own_variable, _)) = addresses_of(variable).next() {
            return Err(Problem::new(
                format_args!("--tap {variable} stands for the provider's own address"),
                format_args!("give another with --tap {own_variable}=URL"),
            ));
        }
        let target = match url {
            Some(url) => url
                .parse()
                .map_err(|error| problem(&format!("that is no URL: {error}")))?,
            None => {
                let value = value_of(variable).ok_or_else(|| problem("it is not set"))?;
                target_in(variable, &value).ok_or_else(|| problem("it holds no http URL"))?
            }
        };
        self.add(variable, target);
        Ok(())
    }

    /// Adds a provider's own address, unless the agent has another. Its key is meant for that one.
    fn add_provider(&mut self, provider: &str) {
        let is_its_own = |tapped: &&TappedVariable| provider_of(&tapped.variable) == Some(provider);
        if let Some(tapped) = self.variables.iter().find(is_its_own) {
            let variable = &tapped.variable;
            self.notes.push(format!(
                "{variable} is set, so --tap {provider} keeps that address"
            ));
            return;
        }
        for (variable, url) in addresses_of(provider) {
            self.add(
                variable,
                url.parse().expect("the providers' addresses are valid"),
            );
        }
    }

    /// Calls the one model `model`, several after their providers, and the rest after their variables.
    fn name_services(&mut self) {
        let models = self
            .variables
            .iter()
            .filter(|tapped| provider_of(&tapped.variable).is_some());
        let model_hosts: HashSet<_> = models
            .map(|tapped| tapped.target.address.0.origin())
            .collect();
        let mut services = Vec::<(String, url::Origin)>::new();
        for tapped in &mut self.variables {
            let name = match provider_of(&tapped.variable) {
                Some(_) if model_hosts.len() == 1 => "model".to_owned(),
                Some(provider) => provider.to_owned(),
                None => names::of_variable(&tapped.variable),
            };
            let origin = tapped.target.address.0.origin();
            tapped.service = names::unique(&name, |name| {
                services
                    .iter()
                    .any(|service| service.0 == name && service.1 != origin)
            });
            services.push((tapped.service.clone(), origin));
        }
    }
}

fn provider_of(variable: &str) -> Option<&'static str> {
    let (_, provider) = SDK_VARIABLES.iter().find(|(known, _)| *known == variable)?;
    Some(provider)
}

fn addresses_of(provider: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    PROVIDER_ADDRESSES
        .into_iter()
        .filter(move |(variable, _)| provider_of(variable) == Some(provider))
}

/// Reads a variable's present value. Any word would pass for a host, so it needs its scheme.
fn target_in(variable: &str, value: &str) -> Option<TapTarget> {
    if value.contains("://") {
        return value.parse().ok();
    }
    if variable != OLLAMA_HOST {
        return None;
    }
    let (host, path) = value.split_at(value.find('/').unwrap_or(value.len()));
    let has_port = host.contains(':') && !host.ends_with(']');
    let url = if has_port {
        format!("http://{value}")
    } else {
        format!("http://{host}:{OLLAMA_PORT}{path}")
    };
    url.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(flags: &[&str], environment: &[(&str, &str)]) -> Vec<String> {
        let flags: Vec<_> = flags.iter().map(|flag| flag.to_string()).collect();
        let value_of = |name: &str| {
            let (_, value) = environment.iter().find(|(variable, _)| *variable == name)?;
            Some(value.to_string())
        };
        let describe = |tapped: &TappedVariable| {
            format!(
                "{} {}={}",
                tapped.service,
                tapped.variable,
                tapped.target.url()
            )
        };
        let plan = TapPlan::new(&flags, value_of).unwrap();
        plan.variables.iter().map(describe).collect()
    }

    #[test]
    fn no_address_is_invented() {
        let environment = [
            ("OPENAI_API_KEY", "k"),
            ("OPENAI_BASE_URL", " "),
            ("MCP_URL", "http://a"),
        ];
        assert_eq!(plan(&[], &environment), [""; 0]);
    }

    #[test]
    fn a_provider_gets_its_own_address_only_if_it_has_no_other() {
        assert_eq!(
            plan(&["openai"], &[]),
            ["model OPENAI_BASE_URL=https://api.openai.com/v1"]
        );
        assert_eq!(
            plan(&["openai"], &[("OPENAI_API_BASE", "http://gateway/v1")]),
            ["model OPENAI_API_BASE=http://gateway/v1"]
        );
    }

    #[test]
    fn two_hosts_never_share_a_name() {
        let environment = [("OPENAI_BASE_URL", "http://old"), ("OLLAMA_HOST", "box")];
        let flags = [
            "OPENAI_BASE_URL=1/v1",
            "MCP_URL=2",
            "MCP_HOST=3",
            "MCP_URI=2/sse",
        ];
        assert_eq!(
            plan(&flags, &environment),
            [
                "openai OPENAI_BASE_URL=http://localhost:1/v1",
                "mcp MCP_URL=http://localhost:2",
                "mcp-2 MCP_HOST=http://localhost:3",
                "mcp MCP_URI=http://localhost:2/sse",
                "ollama OLLAMA_HOST=http://box:11434",
            ]
        );
    }
}
