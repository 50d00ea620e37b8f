//! The requests with which a caller might find something out. Each way to get data has one.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::site::NAMES;
use crate::support::{Http, Rpc};

#[derive(Clone, Debug)]
pub enum Probe {
    Call(&'static str, Value),
    /// Every page of the tool's list, of this many entries and with this search.
    Pages(usize, String),
    Subscribe(Vec<String>),
}

impl Probe {
    /// All that the caller gets.
    pub async fn send(&self, client: &Http) -> String {
        let replies = match self {
            Self::Call(method, params) => client.call(method, params.clone()).await,
            Self::Pages(limit, search) => pages(client, *limit, search).await.into(),
            Self::Subscribe(uris) => {
                client
                    .listen(json!({ "resourceSubscriptions": uris }))
                    .await
                    .1
            }
        };
        // The fixture marks each call with a random number.
        let call = regex::Regex::new(r#""call":"\w+""#).unwrap();
        call.replace_all(&replies.to_string(), "").into_owned()
    }
}

pub fn probe() -> impl Strategy<Value = Probe> {
    let tool = |name: &str, arguments| {
        Probe::Call(
            "tools/call",
            json!({ "name": name, "arguments": arguments }),
        )
    };
    let lists = select(vec!["resources/list", "resources/templates/list"]);
    prop_oneof![
        12 => uri().prop_map(|uri| Probe::Call("resources/read", json!({ "uri": uri }))),
        5 => (uri(), "|||\\?x=1", -1..3_i8).prop_map(move |(uri, query, line)| {
            tool("read_resource", json!({ "uri": uri + &query, "line": line }))
        }),
        1 => lists.clone().prop_map(|list| Probe::Call(list, json!({}))),
        2 => (lists, cursor()).prop_map(|(list, it)| Probe::Call(list, json!({ "cursor": it }))),
        3 => cursor().prop_map(move |it| tool("list_resources", json!({ "cursor": it, "limit": 1 }))),
        1 => (1..4_usize, "|a|staff|office|sal").prop_map(|(limit, word)| Probe::Pages(limit, word)),
        1 => Just(Probe::Call("tools/list", json!({}))),
        3 => template_call().prop_map(move |(name, arguments)| tool(&name, arguments)),
        3 => statement().prop_map(move |sql| tool("db_query", json!({ "sql": sql }))),
        3 => completion(),
        6 => search().prop_map(move |arguments| tool("search", arguments)),
        1 => prop::collection::vec(uri(), 1..6).prop_map(Probe::Subscribe),
    ]
}

async fn pages(client: &Http, limit: usize, search: &str) -> Vec<String> {
    let (mut pages, mut cursor) = (Vec::new(), String::new());
    loop {
        let arguments = json!({ "limit": limit, "search": search, "cursor": cursor });
        let call = json!({ "name": "list_resources", "arguments": arguments });
        let page = client.result("tools/call", call).await;
        let page = page["content"][0]["text"].as_str().unwrap();
        pages.push(page.to_owned());
        match page.split_once("with cursor \"") {
            Some((_, rest)) => cursor = rest.split('"').next().unwrap().to_owned(),
            None => return pages,
        }
    }
}

fn name() -> impl Strategy<Value = &'static str> {
    select(NAMES.to_vec())
}

/// A path to what is open or hidden, under any spelling.
fn path() -> impl Strategy<Value = String> {
    let folder = "(/|x/\\.\\.;/)?(office|office|OFFICE|%256Fffice|vault|drafts|Drafts|shortcut|board|Board)(|\\.|;x|%20)";
    let in_folder = (folder, "/|/|//|%5C|%252F", name())
        .prop_map(|(folder, slash, name)| format!("{folder}{slash}{name}"));
    let at_top = ("\\.?", name(), "|\\.key|\\.KEY|\\.link|\\.minutes|/")
        .prop_map(|(dot, name, ending)| format!("{dot}{name}{ending}"));
    prop_oneof![
        4 => in_folder,
        3 => at_top,
        2 => "(office|vault|drafts|shortcut|board|app\\.db|)/?",
    ]
}

fn uri() -> impl Strategy<Value = String> {
    let entities = "db://(schema(|/notes|/salaries)|queries/note\\?id=NAME|entity/(notes|salaries)(|/NAME|\\?after=NAME|\\?limit=1|\\?(sort|fields)=(owner|remark)|\\?filter=(id|owner|remark):(NAME|ada|1)))";
    let named =
        |pattern| (pattern, name()).prop_map(|(uri, name): (String, _)| uri.replace("NAME", name));
    prop_oneof![
        4 => path().prop_map(|path| format!("file:///team/{path}")),
        2 => path().prop_map(|path| format!("wiki://{path}")),
        3 => named(entities),
        1 => named("test://say/NAME(-staff-only)?"),
        2 => named("(test|board)-tool://NAME/[0-2](|\\?word=x|\\?wrd=x)"),
    ]
}

/// Of the open tool, or of one that may be hidden, with good arguments or bad.
fn template_call() -> impl Strategy<Value = (String, Value)> {
    let open = (name(), "|-staff-only").prop_map(|(name, ending)| {
        let arguments = json!({ "action": "say", "argument": [format!("{name}{ending}")] });
        ("test_action".to_owned(), arguments)
    });
    let hidden = ("(test|board)_[abde][0-2]", "word|wrd");
    prop_oneof![1 => open, 3 => hidden.prop_map(|(tool, key)| (tool, json!({ key: "x" })))]
}

fn statement() -> impl Strategy<Value = String> {
    let items = r"\*|count\(\*\)|max\((owner|remark|amount)\)";
    let filter = r"1|id = 'NAME'|id > '' AND (id <> 'NAME' OR json_extract\('\{\}', id\))";
    (items, "notes|notes|salaries", filter, name()).prop_map(|(items, table, filter, name)| {
        format!(
            "SELECT {items} FROM {table} WHERE {}",
            filter.replace("NAME", name)
        )
    })
}

/// One that the server never issued.
fn cursor() -> impl Strategy<Value = String> {
    let pause = prop_oneof![
        Just(json!(null)),
        (0..3_u8).prop_map(|n| json!(n)),
        (0..3_u8).prop_map(|n| json!([n, n]))
    ];
    let after = prop_oneof![
        Just(String::new()),
        uri(),
        name().prop_map(|name| format!("test://say/{name}"))
    ];
    ("test|test|team|office|db", after, pause)
        .prop_map(|parts| URL_SAFE_NO_PAD.encode(json!(parts).to_string()))
}

/// For what is open, what is hidden and both, from the start or from a cursor.
fn search() -> impl Strategy<Value = Value> {
    let words = r#"("?(a|b|ce|d|e|0|1|2|salaries|staff|shared|minutes)"? ){1,4}"#;
    let ranked = (words, "||1|2").prop_map(|(query, cursor)| (query, false, cursor));
    let after = uri().prop_map(|uri| URL_SAFE_NO_PAD.encode(json!([uri, null]).to_string()));
    let exact = (
        r"\.|1|shared|\^\[0-2\]\$",
        prop_oneof![Just(String::new()), after],
    );
    let exact = exact.prop_map(|(query, cursor)| (query, true, cursor));
    let within = prop_oneof![3 => Just(String::new()), 1 => uri()];
    (prop_oneof![2 => ranked, 1 => exact], within, 1..4_u8).prop_map(|((query, exact, cursor), within, limit)| {
        json!({ "query": query, "exact": exact, "cursor": cursor, "within": within, "limit": limit })
    })
}

fn completion() -> impl Strategy<Value = Probe> {
    let actions = "test://{action}{/argument*}{?path,url,method,header,with*,until,then_sleep,max_age,tag*,ttl,scope}";
    let variables = select(vec![
        ("file:///team/{+path}", "path"),
        ("file:///team/office/{+path}", "path"),
        ("db://entity/{entity_type}/{entity_id}", "entity_id"),
        ("db://entity/{entity_type}/{entity_id}", "entity_type"),
        (actions, "argument"),
        ("test-tool://a/1{?word}", "word"),
    ]);
    let typed = prop_oneof![Just(String::new()), path()];
    (variables, typed, "notes|salaries").prop_map(|((template, name), value, entity_type)| {
        let params = json!({
            "ref": { "type": "ref/resource", "uri": template },
            "argument": { "name": name, "value": value },
            "context": { "arguments": { "entity_type": entity_type } },
        });
        Probe::Call("completion/complete", params)
    })
}
