//! Finds the ids and the times in a request's text, and decides which of them may differ.
//!
//! The same text may be generated or meant: "today is 2026-03-01", but "book 2026-03-01". So an id
//! counts if it is in what is asked, and a time counts unless it is the clock's.

use std::cell::OnceCell;

use a2alab_check::volatile::VOLATILE;
use a2alab_wire::protocols::Speaker;
use jiff::civil::{self, Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use regex::Captures;
use serde_json::Value;

use crate::request::ReadRequest;

/// A shorter text is not searched.
const SHORTEST: usize = 10;
/// An agent may have read the clock when it started.
const CLOCK_AGE: SignedDuration = SignedDuration::from_hours(1);
/// A recording does not say in which zone it was made, and no day or zone is further off.
const ZONE_SPREAD: SignedDuration = SignedDuration::from_hours(38);
/// A time of day with no date says little, so it counts as the clock's only if it is this fresh.
const TIME_OF_DAY_AGE: SignedDuration = SignedDuration::from_mins(3);
/// Every zone differs from UTC by a multiple of this many seconds.
const ZONE_STEP: i64 = 15 * 60;
const DAY: i64 = 24 * 60 * 60;
/// The ways to write a date, after any name of its weekday.
const DATE_FORMS: [&str; 8] = [
    "%Y-%m-%d",
    "%B %d, %Y",
    "%b %d, %Y",
    "%d %B %Y",
    "%d %b %Y",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
];
const TIME_FORMS: [&str; 4] = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
/// The form of C's `ctime`.
const C_FORM: &str = "%a %b %e %H:%M:%S %Y";

/// A date or a time in a request.
#[derive(Clone, Debug)]
pub(super) struct Time {
    pub text: String,
    /// It has seconds and is in no message, so it may be from the clock of another time zone.
    is_from_a_clock: bool,
}

/// What the text of a time says.
enum Moment {
    Exact(Timestamp),
    /// A time of day with no zone.
    Local(DateTime),
    Day(Date),
    TimeOfDay(civil::Time),
}

/// Takes the ids and times out of one request.
pub(super) struct VolatileValues<'a> {
    request: &'a ReadRequest<'a>,
    /// The user's texts, and the arguments for tools.
    asked: OnceCell<String>,
    pub ids: Vec<String>,
    pub times: Vec<Time>,
}

impl<'a> VolatileValues<'a> {
    pub fn new(request: &'a ReadRequest<'a>) -> Self {
        Self {
            request,
            asked: OnceCell::new(),
            ids: Vec::new(),
            times: Vec::new(),
        }
    }

    /// Replaces each with a placeholder.
    pub fn take_from(&mut self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.take_from(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.take_from(field)),
            Value::String(text) if text.len() >= SHORTEST => {
                if let Some(replaced) = self.replaced(text) {
                    *text = replaced;
                }
            }
            Value::Number(number) if number.as_f64().is_some_and(|number| number >= 1e9) => {
                if let Some(replaced) = self.replaced(&number.to_string()) {
                    *value = replaced.into();
                }
            }
            _ => {}
        }
    }

    fn replaced(&mut self, text: &str) -> Option<String> {
        if !VOLATILE.is_match(text) {
            return None;
        }
        let replaced = VOLATILE.replace_all(text, |found: &Captures<'_>| self.placeholder(found));
        Some(replaced.into_owned())
    }

    fn placeholder(&mut self, found: &Captures<'_>) -> String {
        let text = found[0].to_owned();
        let is_asked = self.asked().contains(&text);
        if found.name("id").is_none() {
            let mut messages = self.request.asked.iter().flat_map(|asked| &asked.messages);
            let is_in_a_message = is_asked || messages.any(|message| message.text.contains(&text));
            self.times.push(Time {
                is_from_a_clock: found.name("seconds").is_some() && !is_in_a_message,
                text,
            });
            "<time>".to_owned()
        } else if is_asked {
            text
        } else {
            self.ids.push(text);
            "<id>".to_owned()
        }
    }

    fn asked(&self) -> &str {
        self.asked.get_or_init(|| {
            let request = self.request;
            if let Some(call) = &request.call {
                let parts = call.message.iter().flat_map(|message| &message.parts);
                return parts.map(|part| format!("{part:?}")).collect();
            }
            // Of an API that has no reader, any part may be what is asked.
            let Some(asked) = &request.asked else {
                return request.request.body.clone();
            };
            if asked.method.is_some() {
                let params = request.body["params"].as_object().into_iter().flatten();
                let meant = params.filter(|(key, _)| *key != "_meta");
                return meant.map(|(_, value)| value.to_string()).collect();
            }
            let mut meant = String::new();
            for message in &asked.messages {
                if message.role == Speaker::User {
                    meant += &message.text;
                }
                meant.extend(
                    message
                        .tool_calls
                        .iter()
                        .map(|call| call.arguments.to_string()),
                );
            }
            meant
        })
    }
}

impl Time {
    /// Returns whether a request that has `sent` in this time's place still means the same.
    pub fn accepts(
        &self,
        recorded_at: Option<Timestamp>,
        sent: &Self,
        now: Option<Timestamp>,
    ) -> bool {
        if self.text == sent.text {
            return true;
        }
        let (Some(recorded_at), Some(now)) = (recorded_at, now) else {
            return false;
        };
        let was_the_time = |moment: &Moment| moment.may_be(recorded_at);
        let is_the_time =
            |moment: &Moment| moment.is(now) || (sent.is_from_a_clock && moment.may_be(now));
        Moment::readings(&self.text).iter().any(was_the_time)
            && Moment::readings(&sent.text).iter().any(is_the_time)
    }
}

impl Moment {
    /// Returns all that the text may mean. Countries differ on the order of day and month.
    fn readings(text: &str) -> Vec<Self> {
        if let Ok(number) = text.parse::<f64>() {
            let milliseconds = if number < 1e11 {
                number * 1000.0
            } else {
                number
            };
            let exact = Timestamp::from_millisecond(milliseconds as i64);
            return exact.into_iter().map(Self::Exact).collect();
        }
        if let Ok(exact) = text.parse() {
            return vec![Self::Exact(exact)];
        }
        if text.contains(':') {
            let local = text.parse().or_else(|_| DateTime::strptime(C_FORM, text));
            let of_day = TIME_FORMS
                .iter()
                .flat_map(|form| civil::Time::strptime(form, text));
            let local = local.into_iter().map(Self::Local);
            return local.chain(of_day.map(Self::TimeOfDay)).collect();
        }
        let after_weekday = text
            .split_once(", ")
            .filter(|(first, _)| !first.contains(' '));
        let date = after_weekday.map_or(text, |(_, date)| date);
        let days = DATE_FORMS
            .iter()
            .flat_map(|form| Date::strptime(form, date));
        days.map(Self::Day).collect()
    }

    /// Returns whether a clock on this machine shows this `now`, or did so a short while ago.
    fn is(&self, now: Timestamp) -> bool {
        let is_recent = |moment: Timestamp| {
            let age = now.duration_since(moment);
            (SignedDuration::from_mins(-1)..=CLOCK_AGE).contains(&age)
        };
        [TimeZone::UTC, TimeZone::system()]
            .iter()
            .any(|zone| match self {
                Self::Exact(moment) => is_recent(*moment),
                Self::Local(time) => zone.to_timestamp(*time).is_ok_and(is_recent),
                Self::Day(day) => [now, now - CLOCK_AGE]
                    .iter()
                    .any(|moment| zone.to_datetime(*moment).date() == *day),
                Self::TimeOfDay(time) => is_fresh(*time, zone.to_datetime(now), DAY),
            })
    }

    /// Returns whether a clock anywhere could have shown this at about the time `then`.
    fn may_be(&self, then: Timestamp) -> bool {
        let in_utc = match self {
            Self::Exact(_) => return self.is(then),
            Self::TimeOfDay(time) => {
                return is_fresh(*time, TimeZone::UTC.to_datetime(then), ZONE_STEP);
            }
            Self::Local(time) => TimeZone::UTC.to_timestamp(*time),
            Self::Day(day) => TimeZone::UTC.to_timestamp((*day).into()),
        };
        in_utc.is_ok_and(|moment| then.duration_since(moment).abs() <= ZONE_SPREAD)
    }
}

/// Returns whether `time` was read just before `now`, apart from a multiple of `period` seconds.
fn is_fresh(time: civil::Time, now: DateTime, period: i64) -> bool {
    let age = now.time().duration_since(time).as_secs().rem_euclid(period);
    age <= TIME_OF_DAY_AGE.as_secs()
}
