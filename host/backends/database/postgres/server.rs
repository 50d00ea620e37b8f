//! Logs in to a server, and cancels what runs there.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use sha2::{Digest, Sha256};
use tokio_postgres::CancelToken;
use tokio_postgres::config::{Host, SslMode, SslNegotiation};
use tokio_util::either::Either;

use super::address::Address;
use super::stream::{self, AlreadyEncrypted};
use super::wire::Wire;
use crate::backends::database::QueryError;

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Server(Address);

impl Server {
    pub fn from_url(url: &str, base: &Path) -> anyhow::Result<Self> {
        Address::parse(url, base).map(Self)
    }

    pub fn schema(&self) -> Option<&str> {
        self.0.schema.as_deref()
    }

    /// The tag of every result from this database. It is the same for every user and replica,
    /// and made without the password.
    pub fn tag(&self) -> String {
        let Address {
            config, host, port, ..
        } = &self.0;
        let host = match host {
            Host::Tcp(name) => name.into(),
            Host::Unix(folder) => folder.to_string_lossy(),
        };
        let database = config.get_dbname().or(config.get_user());
        let address = format!("{host}:{port}/{}", database.unwrap_or_default());
        format!("postgres:{}", hex::encode(&Sha256::digest(address)[..8]))
    }

    pub async fn connect(&self) -> Result<(Wire, CancelToken), QueryError> {
        self.in_time(async {
            let mut stream = stream::open(&self.0).await?;
            // Either way, the driver has nothing left to negotiate.
            let mut config = self.0.config.clone();
            config.ssl_negotiation(SslNegotiation::Direct);
            config.ssl_mode(match stream {
                Either::Left(_) => SslMode::Disable,
                Either::Right(_) => SslMode::Require,
            });
            let (client, _) = config.connect_raw(&mut stream, AlreadyEncrypted).await?;
            Ok((Wire::new(stream), client.cancel_token()))
        })
        .await
    }

    /// Asks the server to stop whatever the token's session is running.
    pub async fn cancel(&self, token: &CancelToken) -> Result<(), QueryError> {
        self.in_time(async {
            let mut stream = stream::open(&self.0).await?;
            Ok(token
                .cancel_query_raw(&mut stream, AlreadyEncrypted)
                .await?)
        })
        .await
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> Result<T, QueryError> {
        let limit = self.0.config.get_connect_timeout();
        tokio::time::timeout(*limit.unwrap_or(&DEFAULT_CONNECT_TIMEOUT), work)
            .await
            .context("the server did not answer")
            .flatten()
            .map_err(|error| {
                QueryError::Unavailable(format!("cannot connect to PostgreSQL: {error:#}"))
            })
    }
}
