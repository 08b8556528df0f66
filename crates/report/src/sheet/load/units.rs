//! Formats the measurements of a load. One that is unknown is a dash.

pub(super) fn time(millis: Option<f64>) -> String {
    match millis {
        None => "-".to_owned(),
        Some(millis) if millis < 1000.0 => format!("{} ms", number(Some(millis))),
        Some(millis) => format!("{:.2} s", millis / 1e3),
    }
}

pub(super) fn number(value: Option<f64>) -> String {
    match value {
        None => "-".to_owned(),
        Some(value) if value < 100.0 => format!("{value:.1}"),
        Some(value) => format!("{value:.0}"),
    }
}

pub(super) fn percent(value: Option<f64>) -> String {
    match value {
        None => "-".to_owned(),
        Some(value) => format!("{value:.1}%"),
    }
}
