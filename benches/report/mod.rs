//! Figures as people read them, and Markdown tables of them.

pub mod chart;
mod checks;

use std::time::Duration;

pub use checks::{Check, print_checks};

/// Prints nothing if there are no rows.
pub fn print_table<const N: usize>(title: &str, heads: [&str; N], rows: &[[String; N]]) {
    if rows.is_empty() {
        return;
    }
    println!(
        "### {title}\n\n| {} |\n{}|",
        heads.join(" | "),
        "|---".repeat(N)
    );
    for row in rows {
        println!("| {} |", row.join(" | "));
    }
    println!();
}

/// Of an even number of values, the higher middle one.
pub fn median<T: PartialOrd>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(|a, b| a.partial_cmp(b).expect("measurements are numbers"));
    values.swap_remove(values.len() / 2)
}

/// With commas between the thousands.
pub fn count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..1e-3 => format!("{} µs", rounded(seconds * 1e6)),
        seconds @ ..1.0 => format!("{} ms", rounded(seconds * 1e3)),
        seconds => format!("{} s", rounded(seconds)),
    }
}

pub fn megabytes(bytes: f64) -> String {
    format!("{} MB", rounded(bytes / 1e6))
}

pub fn times(ratio: f64) -> String {
    format!("{}×", rounded(ratio))
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// To about three digits.
fn rounded(number: f64) -> String {
    let decimals = match number {
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{number:.decimals$}")
}
