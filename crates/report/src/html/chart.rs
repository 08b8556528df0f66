//! Computes the geometry of a line chart over the seconds of a load, for `chart.html`.

use serde_json::{Value, json};

use super::axis::{Tick, round_to_hundredths, round_values};
use crate::sheet::{Chart, ChartPoint};

/// The drawing area, in the SVG's own units. `chart.html` leaves the margins around it.
const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 130.0;

/// Maps seconds and values onto the drawing area.
struct ChartScale {
    max_second: f64,
    max_value: f64,
}

impl ChartScale {
    fn fitting(chart: &Chart) -> Self {
        let mut max_second = chart.span.max(1.0);
        let mut max_value = 1.0_f64;
        for point in chart.series.iter().flat_map(|series| &series.points) {
            max_second = max_second.max(point.second);
            max_value = max_value.max(point.value * 1.05);
        }
        Self {
            max_second,
            max_value: max_value.min(f64::MAX),
        }
    }

    fn x(&self, second: f64) -> f64 {
        (second / self.max_second * WIDTH).round()
    }

    fn y(&self, value: f64) -> f64 {
        ((HEIGHT - value / self.max_value * HEIGHT) * 10.0).round() / 10.0
    }
}

pub(super) fn draw(chart: &Chart) -> Value {
    let scale = ChartScale::fitting(chart);
    let lines = chart
        .series
        .iter()
        .map(|series| json!({"name": series.name, "path": svg_path(&series.points, &scale)}));
    let times = round_values(scale.max_second, 6.0).map(|second| Tick {
        at: scale.x(second),
        label: label(second) + " s",
    });
    let values = round_values(scale.max_value, 4.0).map(|value| Tick {
        at: scale.y(value),
        label: label(value),
    });
    json!({
        "title": chart.title,
        "width": WIDTH,
        "height": HEIGHT,
        "lines": lines.collect::<Value>(),
        "times": times.collect::<Vec<_>>(),
        "values": values.collect::<Vec<_>>(),
    })
}

fn svg_path(points: &[ChartPoint], scale: &ChartScale) -> Option<String> {
    if points.is_empty() {
        return None;
    }
    // A column shows its highest value, so a long load stays small and keeps its spikes.
    let mut steps = Vec::new();
    for column in points.chunk_by(|a, b| scale.x(a.second) == scale.x(b.second)) {
        let highest = column.iter().map(|point| point.value).fold(0.0, f64::max);
        steps.push(format!(
            "{} {}",
            scale.x(column[0].second),
            scale.y(highest)
        ));
    }
    // The closing `h0` draws a lone point as a dot.
    Some(format!("M{}h0", steps.join("L")))
}

fn label(value: f64) -> String {
    if value >= 10_000.0 {
        format!("{}k", (value / 100.0).round() / 10.0)
    } else {
        round_to_hundredths(value).to_string()
    }
}
