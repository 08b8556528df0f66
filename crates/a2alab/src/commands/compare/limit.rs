//! The value of `--max-slower`.

use a2alab_check::compare::{Allowance, Metric, SlowerLimit};

use crate::args::duration;

pub fn parse(text: &str) -> Result<SlowerLimit, String> {
    let flag_name = |metric: Metric| metric.name().replace(' ', "-");
    let (name, amount) = text
        .split_once('=')
        .ok_or("give METRIC=LIMIT, such as first-content=20% or total=2s")?;
    let metric = Metric::ALL
        .into_iter()
        .find(|metric| flag_name(*metric) == name.replace('_', "-"));
    let metric = metric
        .ok_or_else(|| format!("the metrics are {}", Metric::ALL.map(flag_name).join(", ")))?;
    let allowance = match amount.strip_suffix('%') {
        Some(percent) => Allowance::Percent(
            percent
                .parse()
                .ok()
                .filter(|percent| *percent >= 0.0)
                .ok_or("give a percentage such as 20%")?,
        ),
        // 20 could mean either, and 20 s where 20% was meant would let everything pass.
        None if amount.parse::<f64>().is_ok() => {
            return Err(format!("give a unit: {amount}% or {amount}s"));
        }
        None => Allowance::Time(duration(amount)?),
    };
    Ok(SlowerLimit { metric, allowance })
}
