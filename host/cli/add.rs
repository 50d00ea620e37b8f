//! `purvey add`.

use std::fs;
use std::path::Path;

use anyhow::ensure;
use serde_json::json;

use super::{BadConfig, Common, inspect, output, startup};
use crate::authoring::ProviderFile;
use crate::config::{Config, Source, edit, is_plugin_id};

#[derive(clap::Args)]
pub struct Args {
    /// The component's file
    source: String,
    /// The plugin's ID [default: the file's name]
    #[arg(long)]
    id: Option<String>,
    /// Turn it on as well
    #[arg(long)]
    enable: bool,
    /// Overwrite the component of an existing plugin, which keeps its entry and its grants
    #[arg(long)]
    replace: bool,
}

/// A component, from wherever it came.
struct Obtained {
    component: ProviderFile,
    suggested_id: String,
}

pub fn run(args: &Args, common: &Common) -> anyhow::Result<()> {
    let config = startup::load_config(common)?;
    let Obtained {
        component,
        suggested_id,
    } = obtain(&args.source, &config)?;
    let id = args.id.clone().unwrap_or(suggested_id);
    ensure!(
        is_plugin_id(&id),
        "`{id}` cannot be a plugin's ID; choose one of letters, digits and `-` with --id"
    );
    let enabled = install(&component, &id, args, &config)?;

    let (path, wants) = (config.drop_path(&id), component.wants());
    let state = match enabled {
        true => "It is enabled.".to_owned(),
        false => format!("It is not enabled; `purvey enable {id}` does that."),
    };
    let text = format!(
        "Added `{id}` as {}. {state}\n\n{}",
        path.display(),
        inspect::in_words(&wants)
    );
    let value = json!({ "id": id, "component": path, "sha256": component.digest(), "enabled": enabled, "grants": wants });
    output::report(common.json, &value, &text)
}

fn obtain(source: &str, config: &Config) -> anyhow::Result<Obtained> {
    let file = Path::new(source);
    Ok(Obtained {
        component: ProviderFile::read(file)?,
        suggested_id: edit::lines_to_enable(config, file).0,
    })
}

/// Writes the component and its entry, and says whether the plugin is now enabled.
fn install(
    component: &ProviderFile,
    id: &str,
    args: &Args,
    config: &Config,
) -> anyhow::Result<bool> {
    let (path, entry) = (config.drop_path(id), config.plugins.get(id));
    if let Some(source) = entry.map(|entry| entry.source(id, config)) {
        ensure!(
            source == Source::File(path.clone()),
            "plugin `{id}` runs {source}; choose another name with --id"
        );
    }
    // New code must not inherit an entry's grants by accident.
    let is_in_place = fs::read(&path).is_ok_and(|present| present == component.bytes());
    ensure!(
        is_in_place || args.replace || (entry.is_none() && !path.exists()),
        "there is already a plugin `{id}`; pass --replace to overwrite its component, or choose another name with --id"
    );
    component.save(&path)?;

    let enabled = args.enable || entry.is_some_and(|entry| entry.enabled);
    let write_entry = |document: &mut _| {
        let entry = edit::plugin_entry(document, id)?;
        edit::set(entry, "enabled", enabled);
        if args.replace && entry.contains_key("sha256") {
            edit::set(entry, "sha256", component.digest());
        }
        Ok(())
    };
    edit::edit(&config.path, write_entry).map_err(BadConfig)?;
    Ok(enabled)
}
