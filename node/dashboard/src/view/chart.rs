//! Bar charts over days. The bars stretch with the page, and the labels are text beside them.

use api::stats::Day;
use maud::{Markup, html};

use super::{count, dollars, grouped};

/// A class of the stylesheet, a label, and its value on a day.
type Series = (&'static str, &'static str, fn(&Day) -> f64);

pub(crate) fn scores(days: &[Day]) -> Markup {
    let series: [Series; 4] = [
        ("low", "Low", |day| day.levels.low as f64),
        ("medium", "Medium", |day| day.levels.medium as f64),
        ("high", "High", |day| day.levels.high as f64),
        ("critical", "Critical", |day| day.levels.critical as f64),
    ];
    let scored: f64 = days.iter().flat_map(|day| series.map(|it| it.2(day))).sum();
    let tasks = count(scored as u64, "scored task");
    chart("Gate scores", &tasks, days, &series, |value| grouped(value as u64))
}

/// In tokens, if no model has a price.
pub(crate) fn cost(days: &[Day]) -> Markup {
    let tokens =
        count(days.iter().map(|it| it.input_tokens + it.output_tokens).sum::<u64>(), "token");
    if days.iter().any(|day| day.cost > 0.0) {
        return chart("Cost", &tokens, days, &[("spent", "Spent", |day| day.cost)], dollars);
    }
    let series: [Series; 2] = [
        ("spent", "Read", |day| day.input_tokens as f64),
        ("written", "Written", |day| day.output_tokens as f64),
    ];
    chart("Cost in tokens", &tokens, days, &series, |value| grouped(value as u64))
}

fn chart(
    title: &str,
    sum: &str,
    days: &[Day],
    series: &[Series],
    show: fn(f64) -> String,
) -> Markup {
    let stacked = |day, up_to: usize| series[..up_to].iter().map(|it| it.2(day)).sum::<f64>();
    let top = days.iter().map(|day| stacked(day, series.len())).fold(0.0, f64::max);
    let date = |day: &Day| day.date.strftime("%b %-d").to_string();
    html! {
        figure.card.chart {
            figcaption { h2 { (title) } span.muted { (sum) " in " (count(days.len(), "day")) } }
            .plot {
                .scale { span { (show(top)) } span { (show(0.0)) } }
                svg viewBox={ "0 0 " (days.len() * 10) " 100" } preserveAspectRatio="none"
                    role="img" aria-label={ (title) " by day" } {
                    path.grid d={ @for y in [0, 50, 100] { "M0 " (y) "H" (days.len() * 10) } } {}
                    @for (at, day) in days.iter().enumerate() {
                        @for (level, (class, label, value)) in
                        series.iter().enumerate().filter(|(_, it)| it.2(day) > 0.0) {
                            rect.(class) x=(at * 10 + 2) width="6"
                                y=(format!("{:.2}", 100.0 - stacked(day, level + 1) / top * 100.0))
                                height=(format!("{:.2}", value(day) / top * 100.0)) {
                                title {
                                    (date(day)) ": " (show(value(day))) " " (label.to_lowercase())
                                }
                            }
                        }
                    }
                }
                .dates {
                    @for day in days.first().into_iter().chain(days.last()) { span { (date(day)) } }
                }
            }
            ul.legend {
                @for (class, label, value) in series {
                    li.(class) { (label) " " b { (show(days.iter().map(value).sum())) } }
                }
            }
        }
    }
}
