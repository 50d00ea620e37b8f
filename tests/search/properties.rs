//! The shortcuts of search never lose a match.

use proptest::prelude::*;
use purvey::internals::{Analyzer, Passages, Pattern, Query, signature_of};

use crate::support::property_config;

/// Each term with its word's position.
fn terms(text: &str) -> Vec<(String, usize)> {
    let (mut analyzer, mut found) = (Analyzer::default(), Vec::new());
    let mut terms = analyzer.terms(text);
    while let Some(term) = terms.advance() {
        assert!(text.get(term.span.clone()).is_some());
        found.push((term.text.to_owned(), term.position));
    }
    found
}

fn words() -> impl Strategy<Value = String> {
    "((dying|die|skies|sky|Happiness|happy|hoping|hope|possibility|possible|ties|tying|the|\
     a_b_c|abc|ABC|x1|É|e|ﬁle|files|東京|京)[ \n_,]){1,6}"
}

fn pattern() -> impl Strategy<Value = String> {
    let leaf = r"[abKsé]{1,6}|\.|\[ab\]|\[kK\]|\\b|\^";
    let pattern = leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            prop::collection::vec(inner.clone(), 2..3).prop_map(|it| format!("({})", it.join("|"))),
            (inner.clone(), r"\?|\*|\+|\{2\}").prop_map(|(it, times)| format!("(?:{it}){times}")),
            inner.prop_map(|it| format!("(?i:{it})")),
        ]
    });
    pattern.boxed()
}

proptest! {
    #![proptest_config(property_config(400))]

    #[test]
    fn a_signature_rules_out_no_text_that_matches(
        (source, matching) in pattern().prop_flat_map(|source| {
            let sample = proptest::string::string_regex(&source.replace(r"\b", "").replace('^', ""));
            (Just(source), sample.unwrap())
        }),
        before in "[ab \n]{0,200}",
        after in "[ab ſÉ\n]{0,20}",
    ) {
        let (pattern, text) = (Pattern::parse(&source).unwrap(), [before, matching, after].concat());
        let signature = signature_of(&text);
        let may_match = pattern.requirement.may_be_met(signature.len(), &|at| signature[at]);
        prop_assert!(may_match || pattern.lines(&text, 0, 1).0.is_empty());
    }

    #[test]
    fn a_pattern_matches_the_lines_that_it_would_one_by_one(
        source in r"\^?(a|b|\.|\\s|\[\^a\]|\\b)[*+?]?(a|\\s\*|)\$?",
        text in "([ab é]{0,3}(\n|\r\n)){0,5}[ab]?",
    ) {
        let regex = regex::Regex::new(&source).unwrap();
        let matching = text.lines().zip(1..).filter(|(line, _)| regex.is_match(line));
        let (lines, _) = Pattern::parse(&source).unwrap().lines(&text, 0, 10);
        let numbers: Vec<_> = lines.iter().map(|line| line.number).collect();
        prop_assert_eq!(numbers, matching.map(|(_, number)| number).collect::<Vec<u64>>());
    }

    #[test]
    fn lines_are_found_for_just_the_texts_that_have_the_terms(
        text in words(),
        asked in words(),
        is_phrase: bool,
    ) {
        let asked = asked.split(' ').next().unwrap();
        let query = Query::parse(&if is_phrase { format!("\"{asked}\"") } else { asked.into() }).unwrap();
        let (terms, weights) = (terms(&text), vec![1.0; query.terms.len()]);
        let has = |term: usize, at| terms.contains(&(query.terms[term].text.clone(), at));
        let has_phrase = |phrase: &Vec<usize>| {
            (0..terms.len()).any(|start| phrase.iter().zip(start..).all(|(term, at)| has(*term, at)))
        };
        let present = (0..query.terms.len()).filter(|term| (0..terms.len()).any(|at| has(*term, at)));
        let present = present.fold(0, |all, term| all | 1 << term);
        let matches = query.matches(present, query.phrases.iter().all(has_phrase));
        prop_assert_eq!(Passages::new(&query, &weights).best(&[], &text, 3).is_some(), matches);
    }

    #[test]
    fn any_text_is_found_by_its_own_words(text in r"\PC{1,30}") {
        if let Ok(query) = Query::parse(&text.replace(['"', '“', '”', '„'], " ")) {
            let weights = vec![1.0; query.terms.len()];
            prop_assert!(Passages::new(&query, &weights).best(&[], &text, 1).is_some());
        }
    }
}

#[test]
fn a_signature_rules_out_most_texts_that_lack_a_literal() {
    let requirement = Pattern::parse(r"(?i)fn\s+parse_config\(")
        .unwrap()
        .requirement;
    let may_match = (0..200).filter(|number| {
        let lines = (0..100).map(|line| format!("fn parse_{}(config);\n", number * line));
        let signature = signature_of(&lines.collect::<String>());
        requirement.may_be_met(signature.len(), &|at| signature[at])
    });
    assert!(may_match.count() < 10);
}
