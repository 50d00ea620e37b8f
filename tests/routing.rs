//! URIs, templates, and which plugin owns what.

use std::sync::Arc;

use proptest::prelude::*;
use purvey::internals::{Catalog, Mount, Router, Template, Uri};
use purvey::internals::{Description, Request, Resource, ResourceTemplate, Variable};
use serde_json::{Value, json};

use crate::support::{assert_contains, property_config};

fn catalog(fixed: &[&str], templates: &[&str]) -> anyhow::Result<Catalog> {
    let resources = fixed.iter().map(|uri| Resource {
        uri: uri.to_string(),
        ..Resource::default()
    });
    let templates = templates
        .iter()
        .enumerate()
        .map(|(index, text)| ResourceTemplate {
            uri_template: text.to_string(),
            about: Description {
                name: index.to_string(),
                ..Description::default()
            },
        });
    Catalog::new(resources.collect(), templates.collect(), Vec::new())
}

/// A plugin with these `uris`. Routes with a `{` are templates.
fn mount(id: &str, uris: &[&str], routes: &[&str]) -> Mount {
    let (templates, fixed): (Vec<_>, Vec<_>) = routes.iter().partition(|route| route.contains('{'));
    Mount {
        id: id.into(),
        prefixes: uris
            .iter()
            .map(|prefix| Uri::parse(prefix).unwrap())
            .collect(),
        catalog: Some(Arc::new(catalog(&fixed, &templates).unwrap())),
    }
}

pub fn request(routes: &[&str], uri: &str) -> Option<Request> {
    let router = Router::new(vec![mount("only", &[], routes)]);
    router
        .route(&Uri::parse(uri).unwrap())
        .map(|route| route.request)
}

fn owner(router: &Router, uri: &str) -> Option<usize> {
    router
        .route(&Uri::parse(uri).unwrap())
        .map(|route| route.plugin)
}

fn pairs(variables: &[Variable]) -> Value {
    variables
        .iter()
        .map(|given| json!([given.name, given.value]))
        .collect()
}

#[test]
fn every_recorded_case_holds() {
    let file: Value = serde_json::from_str(include_str!("cases/routing.json")).unwrap();
    let texts =
        |list: &Value| -> Vec<String> { serde_json::from_value(list.clone()).unwrap_or_default() };
    for case in file["cases"].as_array().unwrap() {
        let routes = [texts(&case["fixed"]), texts(&case["templates"])].concat();
        let routes: Vec<_> = routes.iter().map(String::as_str).collect();
        let uri = case["uri"].as_str().unwrap();
        let outcome = match Uri::parse(uri).map(|_| request(&routes, uri)) {
            Err(_) => json!("invalid"),
            Ok(None) => json!("not-found"),
            Ok(Some(found)) => json!([
                found.template.map(|name| name.parse::<u8>().unwrap()),
                pairs(&found.variables)
            ]),
        };
        let expected = case
            .get("error")
            .cloned()
            .unwrap_or(json!([case["template"], case["variables"]]));
        assert_eq!(outcome, expected, "{}", case["why"]);
    }
    for template in texts(&file["refused_at_load"]) {
        assert_contains(
            &catalog(&[], &[&template]).unwrap_err().to_string(),
            &template,
        );
    }
}

#[test]
fn every_operator_matches() {
    for (template, uri, expected) in [
        ("x://r/{a,b}", "x://r/1,2", json!([["a", "1"], ["b", "2"]])),
        ("x://r/{a,b}", "x://r/1,2,3", json!(null)),
        ("x://r/{a*}", "x://r/1,2", json!([["a", "1"], ["a", "2"]])),
        ("x://r/{a:2}", "x://r/%C3%A9%C3%A9", json!([["a", "éé"]])),
        ("x://r/{a:2}", "x://r/abc", json!(null)),
        (
            "x://r/{name}{.ext}",
            "x://r/a.tar.gz",
            json!([["name", "a.tar"], ["ext", "gz"]]),
        ),
        ("x://r/{name}{.ext}", "x://r/a", json!([["name", "a"]])),
        (
            "x://r/m{;w,h}",
            "x://r/m;h=2;w",
            json!([["w", ""], ["h", "2"]]),
        ),
        (
            "x://r/{+path}{#part}",
            "x://r/a/b#c/d",
            json!([["path", "a/b"], ["part", "c/d"]]),
        ),
        (
            "x://r/{+path}{?v}",
            "x://r/a/b?v=1",
            json!([["path", "a/b"], ["v", "1"]]),
        ),
        (
            "x://r?fixed=1{&q}",
            "x://r?fixed=1&q=2",
            json!([["q", "2"]]),
        ),
        (
            "x://r{?a}{&b}",
            "x://r?b=2&a=1",
            json!([["a", "1"], ["b", "2"]]),
        ),
        ("x://r?q={q}", "x://r?q=1&other=2", json!(null)),
        ("x://r{/a,b}", "x://r/1/2", json!([["a", "1"], ["b", "2"]])),
        ("x://r{/a*}", "x://r/1/%2E%2E", json!(null)),
        (
            "x://r{/a*}/end",
            "x://r/1/2/end",
            json!([["a", "1"], ["a", "2"]]),
        ),
    ] {
        let found = request(&[template], uri).map(|found| pairs(&found.variables));
        assert_eq!(json!(found), expected, "{uri} against {template}");
    }
}

#[test]
fn a_template_that_declines_leaves_the_uri_to_the_next() {
    let found = request(
        &["x://long/{id}{?a}", "x://{kind}/{id}{?b}"],
        "x://long/1?b=2",
    );
    assert_eq!(found.unwrap().template.unwrap(), "1");
}

#[test]
fn a_provider_sees_one_spelling() {
    for (routes, spellings, seen) in [
        (&["u://{id}"][..], ["u://a@b", "U://%61%40b"], "u://a@b"),
        (
            &["u://{id}", "u://a%40b"],
            ["u://a@b", "u://a%40b"],
            "u://a%40b",
        ),
        (
            &["u://{id}", "u://my café"],
            ["u://my%20caf%c3%a9", "u://my café"],
            "u://my café",
        ),
        (
            &["s://f{?a,b}"],
            ["s://f?b=2&a=1", "s://f?a=1&&b=%32"],
            "s://f?a=1&b=2",
        ),
        (&["s://f{?a,b}"], ["s://f?", "s://f"], "s://f"),
    ] {
        for spelling in spellings {
            assert_eq!(request(routes, spelling).unwrap().uri, seen);
        }
    }
}

#[test]
fn the_later_of_two_overlapping_plugins_is_refused_with_the_line_to_add() {
    for (earlier, later) in [
        ("a://x/1", "a://x/1"),
        ("a://x/{id}", "a://x/1"),
        ("a://x/1", "a://x/{id}"),
        ("a://{kind}/1", "a://x/{id}"),
        ("a://{+all}", "a://x/{id}"),
    ] {
        let router = Router::new(vec![
            mount("first", &[], &[earlier]),
            mount("second", &[], &[later]),
        ]);
        assert_contains(
            router.refusal(1).unwrap(),
            r#"`uris = ["a://x/"]` under [plugins.second]"#,
        );
        assert_eq!(owner(&router, "a://x/1"), Some(0));
    }
}

#[test]
fn routes_that_only_look_alike_do_not_overlap() {
    let router = Router::new(vec![
        mount("users", &[], &["u://{id}"]),
        mount("posts", &[], &["u://{id}/posts", "u://a/b/c"]),
    ]);
    assert_eq!(router.refusal(1), None);
    assert_eq!(
        (owner(&router, "u://1"), owner(&router, "u://1/posts")),
        (Some(0), Some(1))
    );
}

#[test]
fn the_longest_prefix_owns_a_uri_even_while_its_plugin_is_down() {
    let router = Router::new(vec![
        mount("anything", &[], &["a://{+all}", "a://x/listed"]),
        mount("wide", &["a://x/"], &["a://x/{+rest}", "b://outside"]),
        mount("shares", &["a://x/"], &["a://x/special/{id}"]),
        Mount {
            catalog: None,
            ..mount("down", &["a://x/a@b/"], &[])
        },
    ]);
    for (uri, expected) in [
        ("a://y", Some(0)),
        ("a://x/listed", Some(1)),
        ("a://x/special/1", Some(2)),
        ("a://x/a@b/1", None),
        ("a://x/a%40b/1", None),
        ("b://outside", None),
    ] {
        assert_eq!(owner(&router, uri), expected, "{uri}");
    }
}

#[test]
fn many_templates_and_a_long_uri_are_routed() {
    let templates: Vec<_> = (0..2000)
        .map(|number| format!("a://{{+x}}/{{y}}.{{z}}/t{number}"))
        .collect();
    let templates: Vec<_> = templates.iter().map(String::as_str).collect();
    let uri = format!("a://{}/t1234", "a.b/".repeat(4000).trim_end_matches('/'));
    assert_eq!(request(&templates, &uri).unwrap().template.unwrap(), "1234");
}

proptest! {
    #![proptest_config(property_config(256))]

    #[test]
    fn normalising_twice_changes_nothing(text in "[a-cA-C]{1,3}:([ -~é]|%[0-9a-fA-F]{2}){0,12}") {
        if let Ok(uri) = Uri::parse(&text) {
            prop_assert_eq!(Uri::parse(uri.as_str()), Ok(uri));
        }
    }

    #[test]
    fn any_template_that_parses_can_be_routed(text in r"a://(\{[+#./;?&]?[a-e](\*|:2)?(,[f-h])?\}|[ -~]){0,6}", uri in "a://[a-h/.;?&=#,]{0,8}") {
        if Template::parse(&text).is_ok() && text.contains('{') && let Some(found) = request(&[&text], &uri) {
            // The spelling that the provider gets leads back to the same request.
            prop_assert_eq!(request(&[&text], &found.uri), Some(found));
        }
    }

    #[test]
    fn expanding_then_matching_gives_the_values_back(
        segment in "[^/?#\0.]{1,6}",
        path in "[^/\0.]{1,4}(/[^/\0.]{1,4}){0,2}",
        query in "[^\0]{0,6}",
    ) {
        let text = "x://r/{segment}:at/{+path}{?query}";
        let variables = [("segment", segment), ("path", path), ("query", query)]
            .map(|(name, value)| Variable { name: name.into(), value });
        let uri = Template::parse(text).unwrap().expand(&variables);
        prop_assert_eq!(request(&[text], &uri).unwrap().variables, variables);
    }

    #[test]
    fn the_router_agrees_with_trying_each_template_in_turn(
        shapes in prop::collection::vec(prop::collection::vec("a|bb|\\{v\\}|\\{\\+v\\}|a\\{v\\}", 1..4), 1..8),
        uri in "x://(a|bb|ab|\\.\\.)(/(a|bb|ab)){0,3}",
    ) {
        let name = |(index, segment): (usize, &String)| segment.replace('v', &format!("v{index}"));
        let texts: Vec<_> = shapes.iter()
            .map(|segments| format!("x://{}{{?q}}", segments.iter().enumerate().map(name).collect::<Vec<_>>().join("/")))
            .collect();
        let parsed = texts.iter().map(|text| Template::parse(text).unwrap()).enumerate();
        let matching = parsed.filter(|(_, template)| template.variables(&Uri::parse(&uri).unwrap()).is_some());
        let best = matching.min_by_key(|(_, template)| std::cmp::Reverse(template.literal_characters()));
        let found = request(&texts.iter().map(String::as_str).collect::<Vec<_>>(), &uri);
        prop_assert_eq!(found.and_then(|found| found.template), best.map(|(index, _)| index.to_string()));
    }
}

/// Two plugins, one with a template of its own, listing instances and fixed URIs in many spellings.
fn listing_mounts() -> impl Strategy<Value = Vec<Mount>> {
    let entry = (
        "a://(x|y)/(1|2|3|4|a@b|a%40b|%C3%A9|e%CC%81)",
        proptest::bool::weighted(0.9),
    );
    let catalog_of = |template: &'static str| {
        proptest::collection::vec(entry, 0..3).prop_map(move |entries| {
            let mut catalog = catalog(&[], &[template]).unwrap();
            let resources = entries.into_iter().map(|(uri, is_instance)| Resource {
                uri,
                template: is_instance.then(|| "0".into()),
                ..Resource::default()
            });
            catalog.add(resources.collect());
            Some(Arc::new(catalog))
        })
    };
    (catalog_of("a://x/{+id}"), catalog_of("b://{id}")).prop_map(|(first, second)| {
        let with = |id, catalog| Mount {
            catalog,
            ..mount(id, &[], &[])
        };
        vec![with("first", first), with("second", second)]
    })
}

proptest! {
    #![proptest_config(property_config(500))]

    #[test]
    fn an_updated_router_is_the_same_as_a_new_one(before in listing_mounts(), after in listing_mounts()) {
        let (updated, new) = (Router::new(before).updated(after.clone()), Router::new(after));
        prop_assert_eq!(updated.refusal(1), new.refusal(1));
        for name in ["1", "2", "3", "4", "a@b", "a%40b", "A@B", "%C3%A9", "e%CC%81"] {
            for uri in ["x", "y", "X"].map(|it| Uri::parse(&format!("a://{it}/{name}")).unwrap()) {
                let outcome = |router: &Router| {
                    router.route(&uri).map(|it| (router.lookalikes(&it), it.plugin, it.request))
                };
                prop_assert_eq!(outcome(&updated), outcome(&new));
            }
        }
    }
}
