//! What a ranked query finds, and how it is shown.

use serde_json::json;

use super::{found, pages, paths, project};
use crate::support::{Rpc, assert_contains};

#[tokio::test]
async fn a_word_is_found_however_it_is_written() {
    let project = project(&[
        ("stem", "They were running late"),
        ("accents", "Cre\u{300}me BRÛLÉE in der Straße, Łódź"),
        ("camel", "let it = parseConfig(HTTPServer);"),
        ("snake", "def parse_config(): pass"),
        ("chinese", "我们在北京大学学习"),
        ("japanese", "東京都のﾃﾞｰﾀベース"),
        ("korean", "서울에서 만나요"),
        ("greek", "ΟΔΥΣΣΕΎΣ"),
        ("quarterly-budget.md", "nothing here"),
    ]);
    project.write("data/windows", b"\xff\xfeu\0m\0l\0a\0u\0t\0\r\0\n\0");
    let client = project.stdio(&[]);
    for (queries, expected) in [
        (&["runs", "RUN", "absent run"][..], &["stem"][..]),
        (&["crème", "brulee", "strasse", "lodz"], &["accents"]),
        (
            &["parseConfig", "parse_config", "parseconfig", "config"],
            &["camel", "snake"],
        ),
        (&["server", "httpserver"], &["camel"]),
        (&["北京", "大学", "京大", "习"], &["chinese"]),
        (&["東京", "データ", "テ\u{3099}ータ"], &["japanese"]),
        (
            &["서울", "\u{1109}\u{1165}\u{110b}\u{116e}\u{11af}"],
            &["korean"],
        ),
        (&["οδυσσευς"], &["greek"]),
        (&["budgets"], &["quarterly-budget.md"]),
        (&["umlaut"], &["windows"]),
        (&["京北", "the absent"], &[]),
    ] {
        for query in queries {
            let mut found = found(&client, query).await;
            found.sort();
            assert_eq!(found, expected, "{query}");
        }
    }
}

#[tokio::test]
async fn rare_words_and_names_rank_first_and_a_phrase_must_occur() {
    let project = project(&[
        ("a", "x\nleave policy policy"),
        ("b", "x\nparental\nleave on GitHub today"),
        ("c", "x\nleave parental policy"),
        ("policy", "x\nleave it, policy"),
    ]);
    let client = project.stdio(&[]);
    assert_eq!(found(&client, "parental policy").await[0], "c");
    assert_eq!(found(&client, "policy").await, ["policy", "a", "c"]);
    for query in [
        "\"parental leave\" policy",
        "“Parental, leaves”",
        "\"on github today\"",
    ] {
        assert_eq!(found(&client, query).await, ["b"], "{query}");
    }
    for query in [
        "\"parental",
        "parental AND (",
        "-parental:* \\",
        "\"\" parental",
    ] {
        assert_eq!(found(&client, query).await.len(), 2, "{query}");
    }
    let reply = client
        .search(json!({ "query": "parental sabbatical" }))
        .await;
    assert!(
        reply.ends_with("[Nothing that was searched has: sabbatical.]"),
        "{reply}"
    );
}

#[tokio::test]
async fn a_hit_is_a_few_short_lines_whose_numbers_work_in_a_read() {
    let minified = format!("{}needle(){}", "é=1;".repeat(300_000), "b=2;".repeat(1000));
    let prose =
        "hay\r\n".repeat(40) + "\tthe needle\x1b and thread\r\n" + &"needle\r\n".repeat(500);
    let project = project(&[("app.min.js", &minified), ("prose", &prose)]);
    let client = project.stdio(&[]);
    let reply = client.search(json!({ "query": "needle thread" })).await;
    assert!(reply.len() < 600, "{reply}");
    assert!(
        reply.starts_with(
            "file:///d/prose\n41: the needle\\u{1b} and thread\n42: needle\n43: needle\n\n"
        ),
        "{reply}"
    );
    let read = client.read_tool(json!({ "uri": "file:///d/prose", "line": 41, "lines": 1 }));
    assert_contains(&read.await.unwrap()[0], "and thread");

    let (offset, shown) = reply
        .split_once("1, offset ")
        .unwrap()
        .1
        .split_once(": …")
        .unwrap();
    let window =
        json!({ "uri": "file:///d/app.min.js", "line": 1, "offset": offset, "limit": 100 });
    let read = client.read_tool(window).await.unwrap();
    assert!(
        shown.starts_with(&read[0]) && read[0].contains("needle"),
        "{read:?}"
    );
}

#[tokio::test]
async fn pages_give_each_hit_once_and_within_narrows_them() {
    let project = project(&[("in side/é", "word"), ("in side/b", "word word")]);
    (0..7).for_each(|number| project.write(format!("data/{number}"), "word ".repeat(number + 1)));
    let client = project.stdio(&[]);
    let replies = pages(&client, json!({ "query": "word", "limit": "2" })).await;
    assert_eq!(replies.len(), 5);
    assert_eq!(paths(&replies.join("\n")), found(&client, "word").await);
    for within in [
        "file:///d/in side/",
        "file:///d/in%20side/**",
        "FILE:///d/in",
    ] {
        let reply = client
            .search(json!({ "query": "word", "within": within }))
            .await;
        assert_eq!(
            paths(&reply),
            ["in%20side/b", "in%20side/%C3%A9"],
            "{within}"
        );
    }
    let reply = client
        .search(json!({ "query": "word", "within": "file:///elsewhere/" }))
        .await;
    assert_contains(&reply, "No listed URI starts with `within`");
}

#[tokio::test]
async fn a_mistake_is_told_with_its_remedy() {
    let project = project(&[]);
    let client = project.stdio(&[]);
    let many: String = (0..200).map(|number| format!("w{number} ")).collect();
    for (arguments, expected) in [
        (json!({}), "missing field `query`"),
        (json!({ "query": "=> ?" }), "set `exact`"),
        (json!({ "query": many }), "too long"),
        (
            json!({ "query": "a".repeat(3000) }),
            "longer than 2000 bytes",
        ),
        (json!({ "query": "a", "cursor": "nonsense" }), "without it"),
        (
            json!({ "query": "a", "within": "docs/" }),
            "such as file:///docs/",
        ),
        (
            json!({ "query": "a\\nb", "exact": true }),
            "one line at a time",
        ),
        (json!({ "query": "a(?!b)", "exact": true }), "look-around"),
        (
            json!({ "query": "(\\w{900}){900}", "exact": true }),
            "too complex",
        ),
    ] {
        assert_contains(
            &client.tool("search", arguments).await.unwrap_err(),
            expected,
        );
    }
}

#[test]
fn the_command_prints_as_grep_does() {
    let project = project(&[("a", "one\ntwo words\n"), ("b", &"word\n".repeat(9))]);
    assert_eq!(
        project.run(&["search", "two"]).success(),
        "file:///d/a:2: two words\n"
    );
    let all = project.run(&["search", "--exact", "word$"]).success();
    assert_eq!(all.lines().count(), 9);
    let json = project
        .run(&["search", "--json", "--within", "file:///d/a", "word"])
        .json();
    let hit = json!({ "uri": "file:///d/a", "lines": [{ "line": 2, "text": "two words" }] });
    assert_eq!(json, json!({ "hits": [hit], "notes": [] }));
    assert_contains(
        &project.run(&["search", "absent"]).failure(4),
        "nothing was found",
    );
}

#[tokio::test]
async fn a_section_is_shown_rather_than_its_entry_in_the_contents() {
    let contents = "Orphaning a package ... 12\n".repeat(3);
    let section = "An orphan\n\n# Orphaning a package\n\nTo orphan a package, say so.\n";
    let project = project(&[(
        "guide",
        &(contents + section + &"null package\n".repeat(30)),
    )]);
    let client = project.stdio(&[]);
    let reply = client.search(json!({ "query": "orphan a package" })).await;
    assert_contains(&reply, "6: # Orphaning a package\n8: To orphan");
    assert!(!reply.contains("..."), "{reply}");
    let reply = client
        .search(json!({ "query": "null", "within": "file:///d/guide" }))
        .await;
    assert_contains(&reply, "[and 10 more]\n\n[Those are the best lines.");
}
