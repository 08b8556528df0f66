//! What a rule says about itself.

use a2alab_wire::protocols::{ProtocolId, Role, TurnEnding};

use crate::severity::Severity;

/// A rule's name, page and properties. Its `Checker` does the checking.
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub level: Severity,
    pub group: Group,
    pub scope: Scope,
    /// It is off unless conventions or `--deny` switch it on.
    pub opt_in: bool,
    pub needs: Needs,
    /// What the user sees.
    pub effect: &'static str,
    pub fix: &'static str,
    pub spec: Option<Spec>,
    /// The rules that report the cause of this one.
    pub hidden_by: &'static [&'static Rule],
    /// It also judges an exchange whose reply is no task or message, such as a list.
    pub(crate) judges_any_reply: bool,
    /// When it fires, the body is an error page, so the rules on the body do not apply.
    pub(crate) voids_the_body: bool,
    /// It applies even then.
    pub(crate) survives_an_error_page: bool,
    pub(crate) refuses: Refuses,
    pub(crate) harm: Harm,
    pub(crate) inherited: Inherited,
    /// Its findings on a model's or a tool's reply count even if no user ever sees that reply.
    pub(crate) counts_on_any_hop: bool,
    pub(crate) doc: &'static str,
}

/// The protocols that a rule applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Every call, even one whose reply is not read.
    Http,
    /// Every protocol that is read.
    Any,
    /// Those whose reply is written as it goes: not a tool's result.
    AgentsAndModels,
    /// Those whose reply is shown to a person.
    Agents,
    /// Those with a specification of each event and of a reply's end.
    Specified,
    /// Those that a page reads, and so not A2A.
    FrontEnds,
    A2a,
}

/// The times that a run must have for a rule to judge it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    TotalTime,
    EventTimes,
}

/// The part of a specification that a rule rests on.
#[derive(Clone, Copy, Debug)]
pub enum Spec {
    A2a(&'static str),
    /// One that holds for every protocol, such as that of SSE.
    General(&'static str),
}

/// Whether a rule's finding means that the response is no reply at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refuses {
    Never,
    Always,
    WithoutEvents,
}

/// How a fault shows in a client's text. Apart from this, a client is hurt by what makes it raise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    /// It does not: it is about timing, or about clients that are not mirrored.
    Unseen,
    /// Only by making clients raise, or lose part of the answer.
    Loss,
    /// Every client is hurt if the turn's end never arrives. Otherwise it is a loss.
    Ending,
    /// The text that the finding points at is there, however it is spaced.
    Shown,
    /// That text is there exactly, since its spacing is the fault.
    Verbatim,
    /// The stars that stand for a credential are there.
    Masked,
    /// The text that the finding points at is there twice.
    Doubled,
    /// The client keeps chunks that repeat earlier ones.
    Repeated,
    /// The client does not put the chunks together as one running text.
    Torn,
    /// The right answer is not in the stream, so no client can show it.
    InAnswer,
}

/// What it takes for a service to have got a fault from a call that it made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inherited {
    /// The fault is always the service's own.
    Never,
    /// The call has a finding of the same rule, and its text was passed on.
    SameRule,
    /// The call's reply has the text that the finding points at.
    Text,
    /// Its reply has that text twice.
    Doubled,
    /// Its reply ends where the answer does.
    Ending,
    /// It failed, or its reply has that text.
    ErrorText,
    /// It was the last call, and failed or said nothing.
    Emptiness,
    /// It failed, and no model answered after it.
    Failure,
    /// It took most of the wait for the first text.
    FirstWait,
    /// It took most of the longest silence.
    Silence,
    /// It took most of the whole time.
    TotalWait,
}

/// The heading that a rule is listed under.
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
    /// About several calls together, and so never about one exchange alone.
    Conversations,
    /// About a call and the calls that it made, and so only where taps saw those.
    Hops,
    /// About an agent card, and so only for `a2alab card`.
    Cards,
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
            Self::Conversations => "Whole conversations",
            Self::Hops => "Across services",
            Self::Cards => "Agent cards",
        }
    }

    /// Returns whether its rules need more than one call.
    pub fn needs_several_calls(self) -> bool {
        matches!(self, Self::Conversations | Self::Hops)
    }
}

impl Scope {
    /// `protocol` is `None` for A2A.
    pub fn includes(self, protocol: Option<ProtocolId>) -> bool {
        let Some(protocol) = protocol else {
            return self != Self::FrontEnds;
        };
        match self {
            Self::Http => true,
            Self::Any => protocol.role() != Role::Unknown,
            Self::AgentsAndModels => matches!(protocol.role(), Role::Agent | Role::Model),
            Self::Agents => protocol.role() == Role::Agent,
            Self::Specified => protocol.turn_ending() == TurnEnding::Specified,
            Self::FrontEnds => protocol.is_for_a_front_end(),
            Self::A2a => false,
        }
    }
}

impl Spec {
    pub fn text(self) -> &'static str {
        let (Self::A2a(text) | Self::General(text)) = self;
        text
    }

    /// The reference, if it applies to `protocol`, which is `None` for A2A.
    pub(crate) fn for_protocol(self, protocol: Option<ProtocolId>) -> Option<&'static str> {
        match (self, protocol) {
            (Self::A2a(_), Some(_)) => None,
            _ => Some(self.text()),
        }
    }
}

impl Rule {
    /// What a rule has for the fields that it leaves out.
    pub(crate) const DEFAULTS: Self = Self {
        id: "",
        level: Severity::Error,
        group: Group::Protocol,
        scope: Scope::A2a,
        opt_in: false,
        needs: Needs::Nothing,
        effect: "",
        fix: "",
        spec: None,
        hidden_by: &[],
        judges_any_reply: false,
        voids_the_body: false,
        survives_an_error_page: false,
        refuses: Refuses::Never,
        harm: Harm::Unseen,
        inherited: Inherited::Never,
        counts_on_any_hop: false,
        doc: "",
    };

    /// The first sentence of its page.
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

    pub(crate) fn is_about_the_caller(&self) -> bool {
        self.group == Group::Requests
    }

    /// Whether a finding of this rule makes one of `other` mere noise.
    pub(crate) fn hides(&self, other: &Self) -> bool {
        let is_voided = self.voids_the_body && self != other && !other.survives_an_error_page;
        is_voided || other.hidden_by.contains(&self)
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
        pub static RULE: Rule = Rule { doc: concat!($($line, "\n"),+), $($field: $value,)+ ..Rule::DEFAULTS };
    };
}
pub(crate) use declare_rule;
