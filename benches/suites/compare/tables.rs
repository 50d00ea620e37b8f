//! The comparisons as tables and as a chart.

use anyhow::{Result, ensure};

use super::Outcome;
use super::contender::Figures;
use crate::report::chart::{self, Bar};
use crate::report::{count, megabytes, percent, print_table, time, times};

const LOAD_BOUND: &str = "†";

pub fn print(outcomes: &[Outcome]) {
    let heads = [
        "Case",
        "Purvey",
        "Rival",
        "Ratio",
        "Must reach",
        "Aim",
        "Of the floor",
        "Reached",
    ];
    let summary: Vec<_> = outcomes.iter().map(summary_row).collect();
    print_table("Reads a second, side by side", heads, &summary);

    let heads = [
        "Case",
        "Server",
        "Reads a second",
        "CPU a read",
        "p99",
        "Memory",
        "Server busy",
        "Load busy",
    ];
    let rows = outcomes
        .iter()
        .flat_map(|outcome| (outcome.all()).map(|figures| detail_row(outcome.case.name, figures)));
    print_table("Each server", heads, &rows.collect::<Vec<_>>());

    if (outcomes.iter().flat_map(Outcome::all)).any(Figures::is_load_bound) {
        println!("{LOAD_BOUND} The load generator was the bottleneck: the server could do more.\n");
    }
}

pub fn chart(outcomes: &[Outcome]) -> Result<String> {
    let mut bars: Vec<Bar> = Vec::new();
    for outcome in outcomes {
        let Some(own_label) = outcome.case.bar else {
            continue;
        };
        for (index, figures) in outcome.all().enumerate() {
            let is_purvey = index == 0;
            let label = if is_purvey { own_label } else { figures.name };
            if bars.iter().all(|bar| bar.label != label) {
                let rate = figures.rate;
                bars.push(Bar {
                    label,
                    rate,
                    is_purvey,
                });
            }
        }
    }
    ensure!(!bars.is_empty(), "none of the chart's cases ran");
    Ok(chart::draw(
        "Reads a second of a 4 KB text, over HTTP with 32 connections",
        bars,
    ))
}

impl Outcome {
    fn all(&self) -> impl Iterator<Item = &Figures> {
        [&self.purvey, &self.rival].into_iter().chain(&self.floor)
    }
}

fn summary_row(outcome: &Outcome) -> [String; 8] {
    let Outcome {
        case,
        purvey,
        rival,
        floor,
    } = outcome;
    let ratio = purvey.rate / rival.rate;
    let of_floor = floor.as_ref().map(|floor| purvey.rate / floor.rate);
    let reached = if ratio >= case.aim && of_floor >= case.floor_aim {
        "the aim"
    } else if ratio >= case.must {
        "the minimum"
    } else {
        "**neither**"
    };
    let floor_aim = case
        .floor_aim
        .map(|aim| format!(", {} of the floor", percent(aim)));
    [
        case.title.into(),
        rate(purvey),
        format!("{} {}", rival.name, rate(rival)),
        times(ratio),
        format!("{}×", case.must),
        format!("{}×{}", case.aim, floor_aim.unwrap_or_default()),
        of_floor.map(percent).unwrap_or_default(),
        reached.into(),
    ]
}

fn detail_row(case: &str, figures: &Figures) -> [String; 8] {
    [
        format!("`{case}`"),
        figures.name.into(),
        rate(figures),
        time(figures.cpu_per_request),
        time(figures.p99),
        megabytes(figures.memory),
        percent(figures.server_busy),
        percent(figures.load_busy),
    ]
}

fn rate(figures: &Figures) -> String {
    let mark = if figures.is_load_bound() {
        LOAD_BOUND
    } else {
        ""
    };
    count(figures.rate as usize) + mark
}
