use reqwest::{Method, RequestBuilder, Response};
use serde_json::Value;

use super::{Http, Project, Server};

/// A server with `--http` and `--admin`, and a client of the second.
pub struct Admin {
    pub server: Server,
    /// As it was logged.
    pub link: String,
    /// Without a trailing slash.
    pub url: String,
    /// The one in the link, if there is one.
    pub token: Option<String>,
}

impl Admin {
    /// Waits until the plugins have loaded.
    pub async fn start(project: &Project, arguments: &[&str]) -> Self {
        let serve = ["serve", "--http", "0", "--admin", "0"];
        let server = Server::start(project.command(&[&serve, arguments].concat())).await;
        let log = server.log();
        let (_, rest) = log.split_once("the admin page is at ").unwrap();
        let link = rest.split(['"', '\n']).next().unwrap().to_owned();
        let (url, fragment) = link.rsplit_once('/').unwrap();
        let admin = Self {
            url: url.to_owned(),
            token: fragment.strip_prefix("#token=").map(str::to_owned),
            link,
            server,
        };
        super::eventually("the plugins have loaded", async || {
            let probe = admin.get("/readyz", None).await;
            !probe.text().await.unwrap().contains("loading")
        })
        .await;
        admin
    }

    pub fn request(&self, method: Method, path: &str, token: Option<&str>) -> RequestBuilder {
        Http::new(&format!("{}{path}", self.url), token).bare(method)
    }

    pub async fn get(&self, path: &str, token: Option<&str>) -> Response {
        self.request(Method::GET, path, token).send().await.unwrap()
    }

    /// The status and the JSON that `/api/NAME` answers with.
    pub async fn post(&self, name: &str, token: Option<&str>, body: Value) -> (u16, Value) {
        let request = self.request(Method::POST, &format!("/api/{name}"), token);
        let response = request.json(&body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    /// The reply to the operator, if it is a success.
    pub async fn call(&self, name: &str, body: Value) -> Value {
        let (status, reply) = self.post(name, self.token.as_deref(), body).await;
        assert_eq!(status, 200, "{reply}");
        reply
    }

    /// The cause that the operator is told, if the status is `expected`.
    pub async fn refusal(&self, name: &str, body: Value, expected: u16) -> String {
        let (status, reply) = self.post(name, self.token.as_deref(), body).await;
        assert_eq!(status, expected, "{reply}");
        reply["error"].as_str().unwrap().to_owned()
    }

    pub async fn status(&self) -> Value {
        let response = self.get("/api/status", self.token.as_deref()).await;
        response.json().await.unwrap()
    }

    pub async fn plugin(&self, id: &str) -> Value {
        let status = self.status().await;
        let mut plugins = status["plugins"].as_array().unwrap().iter();
        plugins.find(|plugin| plugin["id"] == id).unwrap().clone()
    }

    pub async fn metrics(&self) -> String {
        let response = self.get("/metrics", self.token.as_deref()).await;
        response.text().await.unwrap()
    }
}
