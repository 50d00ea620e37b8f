//! Helps the author of a statement to mend a name.

use crate::Dialect;

const SUGGESTIONS: usize = 6;

/// The candidates that are most like `name`, best first. What comes before a dot does not count.
pub fn nearest(name: &str, candidates: impl IntoIterator<Item: AsRef<str>>) -> String {
    let essence = |name: &str| {
        let last = name.rsplit('.').next().unwrap_or(name);
        last.trim_matches('"').to_lowercase()
    };
    let wanted = essence(name);
    let rank = |candidate: &str| {
        let found = essence(candidate);
        let overlaps = found.contains(&wanted) || wanted.contains(&found);
        strsim::jaro_winkler(&wanted, &found) + if overlaps { 0.5 } else { 0.0 }
    };
    let mut ranked: Vec<_> = (candidates.into_iter())
        .map(|candidate| (rank(candidate.as_ref()), candidate.as_ref().to_owned()))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    ranked.dedup();
    let names: Vec<_> = ranked.iter().take(SUGGESTIONS).map(|it| &*it.1).collect();
    match names.is_empty() {
        true => String::new(),
        false => format!(" Nearest: {}.", names.join(", ")),
    }
}

/// The message for a name that means nothing. `kind` is what it was used as.
pub fn unknown(kind: &str, name: &str, candidates: impl IntoIterator<Item: AsRef<str>>) -> String {
    format!("there is no {kind} {name}.{}", nearest(name, candidates))
}

/// The column that an engine's message says is missing.
pub fn missing_column(message: &str) -> Option<&str> {
    match message.strip_prefix("no such column: ") {
        Some(rest) => rest.split(" - should this be").next(),
        None => Some(
            message
                .strip_prefix("column ")?
                .split_once(" does not exist")?
                .0,
        ),
    }
}

/// What to write for a function of another engine's.
pub fn equivalent(function: &str, dialect: Dialect) -> Option<&'static str> {
    Some(match (function, dialect) {
        ("ifnull" | "isnull" | "nvl", _) => "coalesce(a, b)",
        ("curdate" | "getdate" | "now" | "sysdate", _) => "current_date or current_timestamp",
        ("group_concat" | "listagg", _) => "string_agg(x, ', ')",
        ("date_format" | "strftime", Dialect::Postgres) => "to_char(x, 'YYYY-MM')",
        ("day" | "month" | "year", Dialect::Postgres) => "extract(year FROM x)",
        ("datediff" | "julianday", Dialect::Postgres) => "a::date - b::date",
        ("median", Dialect::Postgres) => "percentile_cont(0.5) WITHIN GROUP (ORDER BY x)",
        ("date_format" | "date_part" | "date_trunc" | "day" | "month" | "to_char" | "year", _) => {
            "strftime('%Y-%m', x)"
        }
        ("datediff", _) => "julianday(a) - julianday(b)",
        ("greatest" | "least", _) => "max(a, b) or min(a, b)",
        _ => return None,
    })
}
