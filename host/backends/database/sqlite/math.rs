//! SQLite's [math functions](https://sqlite.org/lang_mathfunc.html), which its Rust package is
//! built without. A compiler flag would not reach those who use `cargo install`.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::Value;

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

const FLAGS: FunctionFlags =
    FunctionFlags::SQLITE_DETERMINISTIC.union(FunctionFlags::SQLITE_INNOCUOUS);

/// These leave an integer as it is.
const ROUNDING: [(&str, Unary); 4] = [
    ("ceil", f64::ceil),
    ("ceiling", f64::ceil),
    ("floor", f64::floor),
    ("trunc", f64::trunc),
];

const UNARY: [(&str, Unary); 20] = [
    ("acos", f64::acos),
    ("acosh", f64::acosh),
    ("asin", f64::asin),
    ("asinh", f64::asinh),
    ("atan", f64::atan),
    ("atanh", f64::atanh),
    ("cos", f64::cos),
    ("cosh", f64::cosh),
    ("degrees", f64::to_degrees),
    ("exp", f64::exp),
    ("ln", |x| positive(x).ln()),
    ("log", |x| positive(x).log10()),
    ("log10", |x| positive(x).log10()),
    ("log2", |x| positive(x).log2()),
    ("radians", f64::to_radians),
    ("sin", f64::sin),
    ("sinh", f64::sinh),
    ("sqrt", f64::sqrt),
    ("tan", f64::tan),
    ("tanh", f64::tanh),
];

const BINARY: [(&str, Binary); 5] = [
    ("atan2", f64::atan2),
    ("log", |base, x| positive(x).ln() / positive(base.ln())),
    ("mod", |x, y| x % y),
    ("pow", f64::powf),
    ("power", f64::powf),
];

/// SQLite turns NaN into NULL, so that is the result for an argument out of range or no number.
pub fn register(connection: &Connection) -> rusqlite::Result<()> {
    connection.create_scalar_function("pi", 0, FLAGS, |_| Ok(std::f64::consts::PI))?;
    for (name, round) in ROUNDING {
        connection.create_scalar_function(name, 1, FLAGS, move |call| {
            Ok(match number(call, 0) {
                Value::Real(real) => Value::Real(round(real)),
                other => other,
            })
        })?;
    }
    for (name, function) in UNARY {
        connection
            .create_scalar_function(name, 1, FLAGS, move |call| Ok(function(real(call, 0))))?;
    }
    for (name, function) in BINARY {
        connection.create_scalar_function(name, 2, FLAGS, move |call| {
            let (x, y) = (real(call, 0), real(call, 1));
            // Any power of 1 is 1, even NaN.
            Ok((!x.is_nan() && !y.is_nan()).then(|| function(x, y)))
        })?;
    }
    Ok(())
}

/// Text counts if it looks like a number. Anything else is NULL.
fn number(call: &Context<'_>, at: usize) -> Value {
    match call.get(at) {
        Ok(number @ (Value::Integer(_) | Value::Real(_))) => number,
        Ok(Value::Text(text)) if text.contains(|c: char| c.is_ascii_digit()) => {
            let text = text.trim();
            (text.parse().map(Value::Integer))
                .or_else(|_| text.parse().map(Value::Real))
                .unwrap_or(Value::Null)
        }
        _ => Value::Null,
    }
}

fn real(call: &Context<'_>, at: usize) -> f64 {
    match number(call, at) {
        Value::Integer(integer) => integer as f64,
        Value::Real(real) => real,
        _ => f64::NAN,
    }
}

fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}
