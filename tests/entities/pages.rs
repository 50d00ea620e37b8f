//! `sort` and `fields`.

use serde_json::json;

use super::{EVERY_TABLE, document, ids, site};
use crate::support::{Project, Rpc, assert_contains};

/// For both engines.
pub const BOOKS: &str = "
    CREATE TABLE book (id int PRIMARY KEY, title text, price real, notes text, sequel int REFERENCES book);
    INSERT INTO book (id, title, price) VALUES
        (1, 'b,c', 0.1), (2, NULL, 2), (3, '~null', 0.1), (4, 'b,c', NULL), (5, '', 10), (6, NULL, NULL)";

pub async fn assert_sorted_pages(client: &impl Rpc) {
    for (sort, expected) in [
        ("price", "132546"),
        ("-price", "521346"),
        ("title,-price", "514326"),
        ("-title,-id", "341562"),
    ] {
        for limit in [1, 2, 25] {
            let uri = format!("db://entity/book?sort={sort}&limit={limit}");
            assert_eq!(ids(client, &uri).await.concat(), expected, "{uri}");
        }
    }
}

fn books() -> Project {
    site(BOOKS, &format!("{EVERY_TABLE}\nhidden = ['notes']"))
}

#[tokio::test]
async fn sorted_pages_have_each_entity_once() {
    assert_sorted_pages(&books().stdio(&[])).await;
}

#[tokio::test]
async fn a_page_shows_only_the_fields_that_are_asked_for() {
    let project = books();
    let client = project.stdio(&[]);
    let first = document(&client, "db://entity/book?fields=price&limit=1").await;
    let second = document(&client, first["links"]["next"].as_str().unwrap()).await;
    assert_eq!(second["data"][0]["attributes"], json!({ "price": 2.0 }));
    assert_eq!(second["data"][0].get("relationships"), None);

    for parameter in ["fields", "sort"] {
        let error = async |name| {
            let uri = format!("db://entity/book?{parameter}=title,{name}");
            client
                .read_error(&uri)
                .await
                .to_string()
                .replace(name, "NAME")
        };
        assert_contains(&error("nothing").await, "id, title, price, sequel");
        assert_eq!(error("notes").await, error("nothing").await);
    }
}
