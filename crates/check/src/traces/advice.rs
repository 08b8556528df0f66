//! Words the fix of a finding for the service in which its fault began.

use super::origin::Origin;
use crate::hops::{Hop, HopKind};
use crate::rule::Inherited;
use crate::text::seconds;

/// Returns the fix for a fault that shows on `hop`, in place of `usual`.
pub(super) fn fix_for(origin: Origin<'_>, hop: Hop<'_>, usual: &str) -> String {
    let name = origin.hop.name();
    let caller = origin.hop.parent().unwrap_or(hop).name();
    let is_model = origin.hop.kind == HopKind::Model;
    match origin.as_a {
        Inherited::Failure => {
            let what = origin.hop.what_went_wrong();
            format!(
                "{name} {what}, so look there first; {caller} should retry such a call, or say plainly that it failed"
            )
        }
        Inherited::FirstWait | Inherited::Silence | Inherited::TotalWait => {
            let time = seconds(origin.hop.duration());
            format!(
                "a call to {name} took {time}: make it faster, or have {caller} send progress notes while it waits"
            )
        }
        _ if origin.hop.kind == HopKind::Message => format!("in {name}, {usual}"),
        Inherited::Emptiness => {
            format!("{name} said nothing: have {caller} ask again, or end the task as `failed`")
        }
        Inherited::Ending => {
            format!(
                "the text of {name} already ends there: check its token limit and its stop sequences, and any gateway in front of it"
            )
        }
        Inherited::Doubled if is_model => {
            format!(
                "{name} repeated itself: check its prompt and its chat template, and that {caller} sends the history only once"
            )
        }
        _ if is_model => {
            format!(
                "{name} wrote this itself: correct its prompt, its chat template or its server's parser, or have {caller} remove it"
            )
        }
        _ => format!(
            "{name} returned this: correct the tool, or have {caller} keep it from the user"
        ),
    }
}
