//! The geometry of a line chart over the seconds of a load.

use serde_json::{Value, json};

use super::plot::ticks;
use crate::sheet::Chart;

/// The drawing area, in the SVG's own units. `chart.html` leaves the margins around it.
const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 130.0;

pub fn draw(
    Chart {
        title,
        span,
        series,
    }: &Chart,
) -> Value {
    let points = || series.iter().flat_map(|(_, points)| points);
    let span = points()
        .map(|(second, _)| *second)
        .fold(span.max(1.0), f64::max);
    let most = points()
        .map(|(_, value)| *value * 1.05)
        .fold(1.0, f64::max)
        .min(f64::MAX);
    let x = |second: f64| (second / span * WIDTH).round();
    let y = |value: f64| ((HEIGHT - value / most * HEIGHT) * 10.0).round() / 10.0;
    let lines = series.iter().map(|(name, points)| {
        // A column shows its highest value, so a long run stays small and keeps its spikes.
        let columns = points.chunk_by(|a, b| x(a.0) == x(b.0));
        let steps: Vec<_> = columns
            .map(|it| format!("{} {}", x(it[0].0), y(it.iter().map(|it| it.1).fold(0.0, f64::max))))
            .collect();
        // The last step draws a lone point as a dot.
        json!({"name": name, "path": (!steps.is_empty()).then(|| format!("M{}h0", steps.join("L")))})
    });
    json!({
        "title": title,
        "width": WIDTH,
        "height": HEIGHT,
        "lines": lines.collect::<Value>(),
        "times": ticks(span, 6.0).map(|second| json!({"at": x(second), "label": label(second) + " s"})).collect::<Value>(),
        "values": ticks(most, 4.0).map(|value| json!({"at": y(value), "label": label(value)})).collect::<Value>(),
    })
}

fn label(value: f64) -> String {
    if value >= 10_000.0 {
        format!("{}k", (value / 100.0).round() / 10.0)
    } else {
        ((value * 100.0).round() / 100.0).to_string()
    }
}
