//! A bar chart in SVG. It has no background, and its colours read on both white and black.

use super::count;

const WIDTH: usize = 760;
const BARS_START: f64 = 300.0;
const LONGEST_BAR: f64 = 390.0;
const TOP: usize = 36;
const ROW: usize = 28;
const INK: &str = "#737c87";
const PURVEY: &str = "#2f7de1";
const OTHERS: &str = "#939ca6";

pub struct Bar {
    /// Goes into the markup as it is.
    pub label: &'static str,
    pub rate: f64,
    pub is_purvey: bool,
}

pub fn draw(title: &'static str, mut bars: Vec<Bar>) -> String {
    bars.sort_by(|a, b| b.rate.total_cmp(&a.rate));
    let height = TOP + ROW * bars.len();
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="system-ui, sans-serif" font-size="14" fill="{INK}">
  <title>{title}</title>
  <text y="18" font-size="15" font-weight="600">{title}</text>
"#
    );
    for (row, bar) in bars.iter().enumerate() {
        let length = (LONGEST_BAR * bar.rate / bars[0].rate).max(1.0);
        let (top, label, rate) = (TOP + ROW * row, bar.label, count(bar.rate as usize));
        let (label_end, rate_start) = (BARS_START - 10.0, BARS_START + length + 8.0);
        let (colour, ink) = match bar.is_purvey {
            true => (PURVEY, PURVEY),
            false => (OTHERS, INK),
        };
        svg += &format!(
            r#"  <g transform="translate(0 {top})" fill="{ink}">
    <text x="{label_end}" y="15" text-anchor="end">{label}</text>
    <rect x="{BARS_START}" width="{length:.1}" height="20" rx="2" fill="{colour}"/>
    <text x="{rate_start:.1}" y="15">{rate}</text>
  </g>
"#
        );
    }
    svg + "</svg>\n"
}
