//! Standing instructions for agents, put together for each caller from the folder granted as
//! `/briefs`: `everyone.md`, then `roles/ROLE.md` for each of their roles, then `people/ID.md`.

#[purvey_sdk::provider]
mod briefs {
    use purvey_sdk::{Result, account, encode_segment, files};

    /// The instructions that apply to you.
    #[resource("brief://me", mime_type = "text/markdown")]
    fn brief() -> Result<String> {
        let mut paths = vec!["everyone.md".to_owned()];
        for name in files::names("/briefs/roles")? {
            if name.strip_suffix(".md").is_some_and(account::has_role) {
                paths.push(format!("roles/{name}"));
            }
        }
        // An ID may come from a token, so it is encoded to keep it one file name.
        paths.extend(account::id().map(|id| format!("people/{}.md", encode_segment(&id))));

        let mut parts = Vec::new();
        for path in paths {
            parts.extend(files::read_text(format!("/briefs/{path}"))?);
        }
        Ok(parts.join("\n"))
    }
}
