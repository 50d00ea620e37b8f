//! Mistakes that the build refuses, each made by one edit of a new project.

use super::{FOLDER, Provider};
use crate::support::assert_contains;

/// What to replace, with what, and what the build must then say.
type Mistake = (&'static str, &'static str, &'static str);

const PYTHON: &[Mistake] = &[
    (
        "greetings/{name}",
        "greetings/{uri}",
        "`uri` is the whole URI",
    ),
    (
        "greetings/{name}",
        "greetings/{name}/{extra}",
        "variable `extra` is not a parameter",
    ),
    (
        "name: str)",
        "name: str, extra: str)",
        "parameter `extra` is not a variable",
    ),
    (
        "greetings/{name}",
        "greetings{/name*}",
        "annotate it as list",
    ),
    (
        "lambda:",
        "lambda role:",
        "parameter `role` is not a variable",
    ),
    (
        "users/{user_id}",
        "users/{user_id}/{user-id}",
        "two variables would bind to the parameter `user_id`",
    ),
    (
        "//about\"",
        "//about\", tool=True",
        "only a template can be a tool",
    ),
    ("def about", "async def about", "cannot be async"),
    ("def user(", "def greeting(", "`greeting` is declared twice"),
    (
        "USERS = ",
        "ME = account.id()\nUSERS = ",
        "runs at build time",
    ),
    (
        "USERS = ",
        "import no_such_module\nUSERS = ",
        "provider.py\", line 5",
    ),
];

const JS: &[Mistake] = &[
    (
        "greetings/{name}",
        "greetings/{uri}",
        "`uri` is the whole URI",
    ),
    (
        "greetings/{name}",
        "greetings/{name}/{extra}",
        "variable `extra` is not a parameter",
    ),
    (
        "({ name }) =>",
        "({ name, extra }) =>",
        "parameter `extra` is not a variable",
    ),
    (
        "name: \"about\"",
        "tool: true",
        "only a template can be a tool",
    ),
    (
        "access:",
        "tool: { role: [] }, access:",
        "unknown key `role`",
    ),
    ("access:", "acess:", "unknown key `acess`"),
    (
        "() => account.hasRole(\"staff\")",
        "undefined",
        "`access` must be a function",
    ),
    (
        "name: \"about\"",
        "cache: { maxAge: -1 }",
        "maxAge must be a whole number",
    ),
    (
        "const users",
        "account.id();\nconst users",
        "runs at build time",
    ),
    (
        "const users",
        "import \"no-such-package\";\nconst users",
        "no-such-package",
    ),
];

const RUST: &[Mistake] = &[
    ("greetings/{name}", "greetings/{uri}", "`uri`"),
    ("greetings/{name}", "greetings/{name}/{extra}", "`extra`"),
    (
        "//about\"",
        "//about\", tool",
        "only a template can be a tool",
    ),
    ("name: &str", "name: &str, extra: &str", "`extra`"),
];

pub async fn run(language: &'static str) {
    let mistakes = match language {
        "python" => PYTHON,
        "js" => JS,
        _ => RUST,
    };
    let provider = Provider::new(language);
    let source = provider.read(provider.source_file());
    for (right, wrong, message) in mistakes {
        assert_contains(&source, right);
        provider.write(provider.source_file(), source.replace(right, wrong));
        assert_contains(&provider.build().failure(1), message);
    }
    assert!(
        !provider
            .project
            .path(FOLDER)
            .join("plugins/demo.wasm")
            .exists()
    );
}
