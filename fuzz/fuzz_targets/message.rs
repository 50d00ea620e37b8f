#![no_main]

#[path = "../../tests/message/invariants.rs"]
mod invariants;

use purvey_fuzz::message;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| invariants::check(bytes));
