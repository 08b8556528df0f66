//! Writes the YAML of a suite for an agent that `--start` runs.

use std::time::Duration;

use a2alab_capture::mask::{holds_a_secret, mask_query, names_a_credential};
use a2alab_check::safe;
use a2alab_http::Address;
use a2alab_runner::Problem;
use a2alab_services::{AgentLaunch, TapTarget, TappedVariable};
use indexmap::IndexMap;

use crate::services::HOME_VARIABLES;

/// The services of such a suite.
pub struct StartedServices<'a> {
    pub launch: &'a AgentLaunch,
    /// The agent's address, unless it takes any port that it is given.
    pub address: Option<&'a Address>,
    pub usage: Usage<'a>,
}

/// What a suite is written for.
pub enum Usage<'a> {
    /// It is saved and committed, so it has recordings and no credential. `cwd` leads from its
    /// folder to that of the command.
    File { cwd: String },
    /// It is run at once. Each of `ignore` is an item of that key, in YAML.
    Once {
        ignore: &'a [String],
        ready_timeout: Duration,
    },
}

/// Quotes text as a YAML string in which no variable is filled in.
pub fn literal(text: &str) -> String {
    quoted(&text.replace("${", "$${"))
}

/// Quotes text as a YAML string. Those of JSON are valid, once they have no control character.
pub fn quoted(text: &str) -> String {
    let escaped = |character: char| match character {
        character if safe::is_active(character) => format!("\\u{:04x}", u32::from(character)),
        character => character.to_string(),
    };
    serde_json::Value::from(text)
        .to_string()
        .chars()
        .map(escaped)
        .collect()
}

impl StartedServices<'_> {
    /// Returns the keys `agent` and `services`.
    pub fn yaml(&self) -> Result<String, Problem> {
        let mut by_service = IndexMap::<_, Vec<_>>::new();
        for tapped in self.launch.tapped_variables() {
            by_service.entry(&tapped.service).or_default().push(tapped);
        }
        if by_service.is_empty() {
            return Err(Problem::new(
                "there is nothing to tap, since no model SDK's base URL is set",
                "add --tap openai, anthropic or gemini for a provider's own address, or --tap VAR=URL for each address that the agent reads from a variable",
            ));
        }
        let name = self.launch.agent_name();
        let mut yaml = String::new();
        if let Some(address) = self.address {
            let url = &address.0;
            let host = url.host_str().unwrap_or_default();
            let address = format!("{}://{host}:${{{name}.port}}{}", url.scheme(), url.path());
            yaml += &format!("agent: {}\n", quoted(&address));
        }
        yaml += "\nservices:\n";
        let mut environment = Vec::new();
        for (service, variables) in &by_service {
            yaml += &self.service(service, variables, &mut environment);
        }
        Ok(yaml + &self.agent(&name, &environment))
    }

    /// Writes a tapped service, and adds the variables that lead to it to `environment`.
    fn service(
        &self,
        name: &str,
        variables: &[&TappedVariable],
        environment: &mut Vec<(String, String)>,
    ) -> String {
        let urls: Vec<_> = variables
            .iter()
            .map(|tapped| self.url_of(&tapped.target))
            .collect();
        let shared = if urls.iter().all(|url| *url == urls[0]) {
            urls[0].clone()
        } else {
            variables[0].target.address.0.origin().ascii_serialization()
        };
        for (tapped, url) in variables.iter().zip(&urls) {
            let rest = url.strip_prefix(&shared).unwrap_or(tapped.target.rest());
            let value = format!("${{{name}.url}}{}", rest.replace("${", "$${"));
            environment.push((tapped.variable.clone(), quoted(&value)));
        }
        let mut yaml = format!("  {}:\n    url: {}\n", key(name), literal(&shared));
        match &self.usage {
            Usage::File { .. } => {
                if variables
                    .iter()
                    .any(|tapped| tapped.target.address.has_credentials())
                {
                    yaml += "    # The credential in that URL is not written here. Put `${env.NAME}` in its place.\n";
                }
                yaml += &format!("    recording: recordings/{name}\n");
            }
            Usage::Once { ignore, .. } => yaml += &format!("    ignore: [{}]\n", ignore.join(", ")),
        }
        yaml
    }

    fn url_of(&self, target: &TapTarget) -> String {
        if matches!(self.usage, Usage::Once { .. }) || !target.address.has_credentials() {
            return target.url();
        }
        let mut url = target.address.0.clone();
        _ = url.set_username("");
        _ = url.set_password(None);
        mask_query(&mut url, names_a_credential);
        url.into()
    }

    fn agent(&self, name: &str, environment: &[(String, String)]) -> String {
        let words: Vec<_> = self.launch.words().map(|word| literal(word)).collect();
        let mut yaml = format!("  {name}:\n    command: [{}]\n", words.join(", "));
        if let Some(port) = self
            .address
            .and_then(|address| address.0.port_or_known_default())
        {
            yaml += &format!("    port: {port}\n");
        }
        yaml += "    env:\n";
        for (variable, value) in environment {
            yaml += &format!("      {}: {value}\n", key(variable));
        }
        // The agent has worked with what is in the user's home, such as packages and settings.
        let mut homes = vec![if cfg!(windows) { "USERPROFILE" } else { "HOME" }];
        if let Usage::Once { .. } = self.usage {
            homes.extend(HOME_VARIABLES);
        }
        for variable in homes.into_iter().filter(|name| std::env::var(name).is_ok()) {
            yaml += &format!("      {variable}: \"${{env.{variable}}}\"\n");
        }
        match &self.usage {
            Usage::Once { ready_timeout, .. } if ready_timeout.is_zero() => {}
            Usage::Once { ready_timeout, .. } => {
                yaml += &format!("    ready: {{timeout: {}ms}}\n", ready_timeout.as_millis());
            }
            Usage::File { cwd } => yaml += &self.saved_keys(cwd),
        }
        yaml
    }

    /// Writes the agent's keys that only a saved suite has.
    fn saved_keys(&self, cwd: &str) -> String {
        let mut yaml = String::new();
        if cwd != "." {
            yaml += &format!("    cwd: {}\n", literal(cwd));
        }
        let keys = self.launch.key_variables();
        if !keys.is_empty() {
            yaml += "    # A replay needs no key, but an SDK may not start without one.\n    replay_env:\n";
        }
        for variable in keys {
            yaml += &format!("      {variable}: none\n");
        }
        yaml
    }
}

/// Writes a name as a key. YAML would read one such as `1` or `no` as something else.
fn key(name: &str) -> String {
    let is_plain = name.starts_with(char::is_alphabetic)
        && !["y", "n", "no", "yes", "on", "off", "true", "false", "null"]
            .contains(&&*name.to_lowercase());
    if is_plain {
        name.to_owned()
    } else {
        quoted(name)
    }
}

/// Fails if the command has a credential, which must not be written to a file that is committed.
pub fn refuse_credentials(launch: &AgentLaunch) -> Result<(), Problem> {
    let words: Vec<_> = launch.words().collect();
    let assigned = words.iter().filter_map(|word| word.split_once('='));
    let flagged = words
        .windows(2)
        .filter(|pair| pair[0].starts_with('-'))
        .map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let has_one = assigned
        .chain(flagged)
        .any(|(name, value)| holds_a_secret(name, value))
        || words
            .iter()
            .any(|word| a2alab_check::masked(word) != **word);
    if has_one {
        return Err(Problem::new(
            "the command of --start holds a credential, which the suite would then hold too",
            "set it as an environment variable, which the agent inherits",
        ));
    }
    Ok(())
}
