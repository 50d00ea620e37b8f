//! A `postgres://` URL, as libpq and the common frameworks write it.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Authority};
use crate::base::paths;

const DEFAULT_PORT: u16 = 5432;

/// Where Debian's and PostgreSQL's own builds put the socket.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

/// Options that tune another client, and change no answer.
const IGNORED: [&str; 7] = [
    "client_encoding",
    "connection_limit",
    "pgbouncer",
    "pool_timeout",
    "sslcompression",
    "statement_cache_size",
    "supa",
];

const UNESCAPED: &str = "in the user name or password, write @ as %40";

pub struct Address {
    pub config: Config,
    pub host: Host,
    pub port: u16,
    pub tls: MakeRustlsConnect,
    /// The search path, where the URL has `schema`.
    pub schema: Option<String>,
}

impl Address {
    pub fn parse(url: &str, base: &Path) -> anyhow::Result<Self> {
        let own = ["sslmode", "sslrootcert", "gssencmode", "schema", "port"];
        let (url, [mode, root_file, gss_mode, schema, port]) = take_options(url, own)?;
        ensure!(
            gss_mode.as_deref() != Some("require"),
            "`gssencmode=require` is not supported; encrypt with `sslmode=verify-full`"
        );
        let mut config: Config = url
            .parse()
            .map_err(|error| match url.contains("password=") {
                // The driver would quote what may be a piece of it.
                true => anyhow!(
                    "the URL has an option that is not valid; in a password, write & as %26"
                ),
                false => anyhow::Error::new(error),
            })?;
        ensure!(
            config.get_hostaddrs().is_empty(),
            "`hostaddr` is not supported; name the host"
        );
        let port = match port {
            Some(port) => port.parse().context("`port` must be one number")?,
            None => *config.get_ports().first().unwrap_or(&DEFAULT_PORT),
        };
        let host = match config.get_hosts() {
            [] => Host::Unix(socket_folder().into()),
            [host] => host.clone(),
            _ => bail!("the URL must name one host, as in postgres://USER@localhost/DATABASE"),
        };

        let authority = root_file.map(|file| match file.as_str() {
            "system" => Authority::System,
            _ => Authority::File(paths::resolve(base, file)),
        });
        let default_mode = match authority != Some(Authority::System) && is_local(&host) {
            true => "prefer",
            false => "verify-full",
        };
        let (ssl_mode, tls) = tls::configure(mode.as_deref().unwrap_or(default_mode), authority)?;
        config.ssl_mode(ssl_mode);
        if config.get_application_name().is_none() {
            config.application_name("purvey");
        }
        Ok(Self {
            tls: MakeRustlsConnect::new(tls),
            config,
            host,
            port,
            schema,
        })
    }
}

pub fn socket(folder: &Path, port: u16) -> PathBuf {
    folder.join(format!(".s.PGSQL.{port}"))
}

/// Anyone can make a socket in /tmp, so that is used only on a machine without the usual folder.
fn socket_folder() -> &'static Path {
    let [usual, other] = SOCKET_FOLDERS.map(Path::new);
    if usual.is_dir() { usual } else { other }
}

/// Removes from the URL options that the driver does not know, and returns the values of `names`.
fn take_options<const N: usize>(
    url: &str,
    names: [&str; N],
) -> anyhow::Result<(String, [Option<String>; N])> {
    // A password may hold `/` or `?`. An `@` that comes after `/DATABASE?NAME=` is an option's.
    let is_in_an_option = |before: &&str| {
        let path = before.splitn(4, '/').nth(3).unwrap_or_default();
        path.split_once('?')
            .is_some_and(|(_, options)| options.contains('='))
    };
    let credentials = url.split_once('@').map(|(before, _)| before);
    let after_password = credentials
        .filter(|it| !is_in_an_option(it))
        .map_or(0, |it| it.len() + 1);
    let (place, options) = url[after_password..]
        .split_once('?')
        .unwrap_or((&url[after_password..], ""));

    let (mut values, mut kept) = ([const { None }; N], Vec::new());
    for option in options.split('&').filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        ensure!(!name.contains('@'), UNESCAPED);
        let [name, value] = [name, value].map(|text| percent_decode_str(text).decode_utf8_lossy());
        match names.iter().position(|wanted| *wanted == name) {
            Some(index) => values[index] = Some(value.into()),
            None if IGNORED.contains(&&*name) => {}
            None => kept.push(option.replace('@', "%40")),
        }
    }
    // Otherwise a piece of the password would pass for a host or an option, and be shown.
    ensure!(!place.contains('@'), UNESCAPED);
    Ok((
        format!("{}{place}?{}", &url[..after_password], kept.join("&")),
        values,
    ))
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    }
}
