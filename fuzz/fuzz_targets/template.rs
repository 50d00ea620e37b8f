//! The input is a template, a line feed, and what follows the template's prefix in a URI.

#![no_main]

use purvey_fuzz::template::Template;
use purvey_fuzz::uri::{Uri, UriError};
use regex_automata::nfa::thompson::NFA;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, rest) = input.split_once('\n').unwrap_or((input, ""));
    let Ok(template) = Template::parse(text) else {
        return;
    };
    let prefix = template.prefix();
    assert_eq!(Uri::parse(prefix).unwrap().as_str(), prefix);
    assert!(template.literal_characters() <= text.len());
    let compiled = NFA::compiler()
        .syntax(Template::syntax())
        .build(&template.pattern());
    compiled.expect("an accepted template can be routed");

    let Ok(uri) = Uri::parse(&format!("{prefix}{rest}")) else {
        return;
    };
    let Some(variables) = template.variables(&uri) else {
        return;
    };
    for name in template.required_names() {
        assert!(variables.iter().any(|given| given.name == name));
    }
    for given in &variables {
        assert!(template.variable_names().any(|name| name == given.name));
        assert!(!given.value.contains('\0'));
        // Only a query's values may look like a way out of a folder.
        let climbs = given.value.split('/').any(|segment| segment == "..");
        assert!(!climbs || text.contains("{?") || text.contains("{&"));
    }

    match Uri::parse(&template.expand(&variables)) {
        Ok(expanded) => assert!(expanded.as_str().starts_with(prefix)),
        Err(error) => assert_eq!(error, UriError::TooLong),
    }
});
