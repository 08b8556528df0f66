//! What a rule says about itself.

use a2alab_wire::protocols::Dialect;

use crate::clients::Harm;
use crate::report::Severity;

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub level: Severity,
    pub group: Group,
    /// Off unless conventions or `--deny` switch it on.
    pub opt_in: bool,
    /// It is about any stream, though its group is about A2A.
    pub(crate) beyond_a2a: bool,
    /// What the user sees.
    pub effect: &'static str,
    pub fix: &'static str,
    pub spec: Option<&'static str>,
    /// Rules that report the cause of this one.
    pub hidden_by: &'static [&'static str],
    pub(crate) harm: Harm,
    pub(super) doc: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Framing,
    Protocol,
    Lifecycle,
    Chunks,
    Content,
    Delivery,
    Conventions,
    /// About the client, and so only for requests that the proxy relayed.
    Requests,
}

impl Group {
    pub fn title(self) -> &'static str {
        match self {
            Self::Framing => "Framing",
            Self::Protocol => "Protocol",
            Self::Lifecycle => "Task lifecycle",
            Self::Chunks => "Chunks and artifacts",
            Self::Content => "The answer",
            Self::Delivery => "HTTP and timing",
            Self::Conventions => "Conventions",
            Self::Requests => "Requests through the proxy",
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("there is no rule \"{id}\"; {}", match suggestion {
    _ if id.starts_with("card-") => "the findings of `a2alab card` are listed in docs/cards.md".to_owned(),
    Some(rule) => format!("did you mean \"{rule}\"?"),
    None => "`a2alab explain` lists them".to_owned(),
})]
pub struct UnknownRule {
    id: String,
    suggestion: Option<&'static str>,
}

impl Rule {
    pub(super) const BLANK: Self = Self {
        id: "",
        level: Severity::Error,
        group: Group::Protocol,
        opt_in: false,
        beyond_a2a: false,
        effect: "",
        fix: "",
        spec: None,
        hidden_by: &[],
        harm: Harm::Unseen,
        doc: "",
    };

    pub fn find(id: &str) -> Result<&'static Self, UnknownRule> {
        super::ALL
            .iter()
            .copied()
            .find(|rule| rule.id == id)
            .ok_or_else(|| UnknownRule {
                id: id.to_owned(),
                suggestion: crate::yaml::closest(id, super::ALL.iter().map(|rule| rule.id)),
            })
    }

    /// The rules by group, in the order of the registry.
    pub fn grouped() -> impl Iterator<Item = (Group, &'static [&'static Self])> {
        super::ALL
            .chunk_by(|a, b| a.group == b.group)
            .map(|rules| (rules[0].group, rules))
    }

    pub fn applies_to_dialects(&self) -> bool {
        self.beyond_a2a
            || matches!(
                self.group,
                Group::Framing | Group::Content | Group::Delivery
            )
    }

    pub(crate) fn applies_to(&self, dialect: Option<Dialect>) -> bool {
        dialect.is_none() || self.applies_to_dialects()
    }

    /// Whether it can judge an exchange whose reply is no task or message, such as a list.
    pub(crate) fn applies_without_events(&self) -> bool {
        self.group == Group::Requests
            || [&super::http_status::RULE, &super::rpc_error::RULE].contains(&self)
    }

    /// One sentence.
    pub fn summary(&self) -> &'static str {
        self.doc.lines().next().unwrap_or_default().trim()
    }

    /// The paragraphs after the summary, in Markdown.
    pub fn details(&self) -> Vec<String> {
        let paragraphs = self.doc.split("\n\n").skip(1);
        paragraphs
            .map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect()
    }

    /// The body of an HTTP error is not an agent's reply, so only a credential in it matters.
    pub(crate) fn hides(&self, other: &Self) -> bool {
        let is_about_the_body =
            *other != super::secret_leak::RULE && other.group != Group::Requests;
        let voids_the_body =
            *self == super::http_status::RULE && self != other && is_about_the_body;
        voids_the_body || other.hidden_by.contains(&self.id)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// Declares `RULE`. The doc comment is the rule's page: a one-line summary, then the details.
macro_rules! declare_rule {
    ($(#[doc = $line:literal])+ $($field:ident: $value:expr,)+) => {
        $(#[doc = $line])+
        pub static RULE: Rule = Rule { doc: concat!($($line, "\n"),+), $($field: $value,)+ ..Rule::BLANK };
    };
}
pub(super) use declare_rule;
