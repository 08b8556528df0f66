//! Parses the value of `--max-slower`.

use a2alab_check::compare::{Allowance, Metric, SlowerLimit};

use super::InvalidValue;
use super::values::duration;

/// Parses `METRIC=LIMIT`, where the limit is a percentage or a duration.
pub fn slower_limit(text: &str) -> Result<SlowerLimit, InvalidValue> {
    let Some((name, amount)) = text.split_once('=') else {
        return Err(InvalidValue::new(
            "give METRIC=LIMIT, such as first-content=20% or total=2s",
        ));
    };
    Ok(SlowerLimit {
        metric: metric(name)?,
        allowance: allowance(amount)?,
    })
}

fn metric(name: &str) -> Result<Metric, InvalidValue> {
    let flag_name = |metric: Metric| metric.name().replace(' ', "-");
    let name = name.replace('_', "-");
    let found = Metric::ALL
        .into_iter()
        .find(|metric| flag_name(*metric) == name);
    found.ok_or_else(|| {
        let names = Metric::ALL.map(flag_name).join(", ");
        InvalidValue::new(format_args!("the metrics are {names}"))
    })
}

fn allowance(amount: &str) -> Result<Allowance, InvalidValue> {
    if let Some(percent) = amount.strip_suffix('%') {
        return match percent.parse() {
            Ok(percent) if percent >= 0.0 => Ok(Allowance::Percent(percent)),
            _ => Err(InvalidValue::new("give a percentage such as 20%")),
        };
    }
    // A bare 20 could mean either, and 20 s where 20% was meant would let everything pass.
    if amount.parse::<f64>().is_ok() {
        return Err(InvalidValue::new(format_args!(
            "give a unit: {amount}% or {amount}s"
        )));
    }
    duration(amount).map(Allowance::Time)
}
