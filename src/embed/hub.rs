//! Fetches a pinned file from Hugging Face, through a cache and under the hub's usual variables.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use data_encoding::HEXLOWER;
use tempfile::NamedTempFile;
use ureq::Agent;
use ureq::config::RedirectAuthHeaders;
use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{At, Error, Result};
use crate::model_folder::TENSORS;

const TRIES: u32 = 4;
/// How long a connection may stay silent, unless `HF_HUB_DOWNLOAD_TIMEOUT` says otherwise.
const STALL: Duration = Duration::from_secs(30);
/// The longest wait before another try, whatever the server asks for.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// One version of a model's file.
pub(super) struct Pinned<'a> {
    pub repository: &'a str,
    pub revision: &'a str,
    pub sha256: &'a str,
    pub bytes: u64,
}

impl Pinned<'_> {
    fn is(&self, contents: &[u8]) -> bool {
        HEXLOWER.encode(digest(&SHA256, contents).as_ref()) == self.sha256
    }
}

/// Why one try at a download failed.
enum Setback {
    /// Another may succeed, perhaps only after the wait that the server named.
    Passing(String, Option<Duration>),
    Lasting(String),
}

pub(super) struct Hub {
    endpoint: String,
    token: Option<String>,
    is_offline: bool,
    stall: Duration,
    /// The wait before the second try, which doubles.
    first_wait: Duration,
    /// The cache that Hugging Face's own libraries use, if the user has named one.
    shared_cache: Option<PathBuf>,
    own_cache: Option<PathBuf>,
}

impl Hub {
    /// From the environment's variables, and the platform's folder for caches.
    pub(super) fn new(
        variable: impl Fn(&str) -> Option<String>,
        caches: Option<PathBuf>,
    ) -> Result<Self> {
        let variable = |name: &str| {
            variable(name)
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let stall = variable("HF_HUB_DOWNLOAD_TIMEOUT").map_or(Some(STALL), |seconds| {
            Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
        });
        let in_home = || variable("HF_HOME").map(|home| Path::new(&home).join("hub"));
        Ok(Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: variable("HF_TOKEN"),
            is_offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())),
            stall: stall.ok_or_else(|| {
                Error::Input("HF_HUB_DOWNLOAD_TIMEOUT is not a number of seconds".into())
            })?,
            first_wait: Duration::from_secs(1),
            shared_cache: variable("HF_HUB_CACHE").map(PathBuf::from).or_else(in_home),
            own_cache: caches.map(|caches| caches.join("colabel")),
        })
    }

    /// Where `file` may lie. A download goes to the first.
    fn places(&self, file: &Pinned) -> Vec<PathBuf> {
        let model = format!("models/{}", file.repository).replace('/', "--");
        let shared = self
            .shared_cache
            .iter()
            .map(|cache| cache.join(&model).join("snapshots").join(file.revision));
        let own = self
            .own_cache
            .iter()
            .map(|cache| cache.join(file.repository));
        shared
            .chain(own)
            .map(|folder| folder.join(TENSORS))
            .collect()
    }

    /// The path and the contents of `file`. Nothing that fails its hash is used or kept.
    pub(super) fn fetch(&self, file: &Pinned) -> Result<(PathBuf, Vec<u8>)> {
        let places = self.places(file);
        for path in &places {
            if let Some(contents) = fs::read(path).ok().filter(|contents| file.is(contents)) {
                return Ok((path.clone(), contents));
            }
        }
        let url = format!(
            "{}/{}/resolve/{}/{TENSORS}",
            self.endpoint.trim_end_matches('/'),
            file.repository,
            file.revision
        );
        let failed = |cause: &str| {
            Error::Network(format!(
                "cannot download {url}: {cause}. Put that file in a folder, and pass `weights=DIR`"
            ))
        };
        let Some(path) = places.into_iter().next() else {
            return Err(failed("there is no cache folder, and HF_HOME is not set"));
        };
        if self.is_offline {
            return Err(failed(&format!(
                "HF_HUB_OFFLINE is set, and {} is missing or damaged",
                path.display()
            )));
        }
        tracing::info!("downloading {} to {}", file.repository, path.display());
        let contents = self.download(&url, file).map_err(|cause| failed(&cause))?;
        keep(&path, &contents).at(&path)?;
        Ok((path, contents))
    }

    fn download(&self, url: &str, file: &Pinned) -> std::result::Result<Vec<u8>, String> {
        let agent = Agent::config_builder()
            .tls_config(
                TlsConfig::builder()
                    .root_certs(RootCerts::PlatformVerifier)
                    .build(),
            )
            .timeout_connect(Some(self.stall))
            .timeout_per_read(Some(self.stall))
            .http_status_as_error(false)
            // The hub sends large files on to another host, which must not see the token.
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .build()
            .new_agent();
        let mut tries = 0;
        loop {
            tries += 1;
            match self.try_once(&agent, url, file) {
                Ok(contents) => return Ok(contents),
                Err(Setback::Passing(cause, asked)) if tries < TRIES => {
                    let wait = asked
                        .unwrap_or(self.first_wait * (1 << (tries - 1)))
                        .min(LONGEST_WAIT);
                    tracing::info!("{cause}; trying again in {} s", wait.as_secs());
                    std::thread::sleep(wait);
                }
                Err(Setback::Passing(cause, _) | Setback::Lasting(cause)) => return Err(cause),
            }
        }
    }

    fn try_once(
        &self,
        agent: &Agent,
        url: &str,
        file: &Pinned,
    ) -> std::result::Result<Vec<u8>, Setback> {
        let mut request = agent.get(url);
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|error| match error {
            ureq::Error::Timeout(_) => Setback::Passing(error.to_string(), None),
            _ => Setback::Lasting(error.to_string()),
        })?;
        let answer = format!("the server answers {}", response.status());
        match response.status().as_u16() {
            200 => {}
            429 | 500.. => {
                let asked = response
                    .headers()
                    .get("Retry-After")
                    .and_then(|seconds| seconds.to_str().ok()?.parse().ok());
                return Err(Setback::Passing(answer, asked.map(Duration::from_secs)));
            }
            401 | 403 => return Err(Setback::Lasting(format!("{answer}; check HF_TOKEN"))),
            _ => return Err(Setback::Lasting(answer)),
        }
        // It stays in memory until it is checked, so an interrupted download leaves no file.
        let mut contents = Vec::new();
        let mut body = response.into_body().into_reader().take(file.bytes + 1);
        body.read_to_end(&mut contents)
            .map_err(|error| Setback::Passing(error.to_string(), None))?;
        if !file.is(&contents) {
            return Err(Setback::Lasting(
                "the reply is not the expected file, and may be a proxy's page".into(),
            ));
        }
        Ok(contents)
    }
}

/// Writes the file whole or not at all.
fn keep(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::net::TcpListener;
    use std::thread::JoinHandle;

    use super::*;

    /// The three bytes `abc`.
    const ABC: Pinned = Pinned {
        repository: "lab/net",
        revision: "0123",
        sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
        bytes: 3,
    };
    const WHOLE: &str = "200 OK\r\nContent-Length: 3\r\n\r\nabc";

    /// A hub on loopback that gives these `replies` in turn. The thread ends with the requests.
    fn serve(
        replies: &'static [&str],
        folder: &Path,
        variables: &[(&str, &str)],
    ) -> (Hub, JoinHandle<Vec<String>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            let mut open = Vec::new();
            let mut requests = Vec::new();
            for reply in replies {
                let (mut stream, _) = listener.accept().unwrap();
                let lines = BufReader::new(&stream).lines().map(io::Result::unwrap);
                requests.push(
                    lines
                        .take_while(|line| !line.is_empty())
                        .collect::<Vec<_>>()
                        .join("\n"),
                );
                write!(
                    stream,
                    "HTTP/1.1 {}",
                    reply.replacen("\r\n", "\r\nConnection: close\r\n", 1)
                )
                .unwrap();
                // A reply that is cut short then stalls.
                open.push(stream);
            }
            requests
        });
        let variables = [
            variables,
            &[("HF_ENDPOINT", &endpoint), ("HF_HUB_DOWNLOAD_TIMEOUT", "1")],
        ]
        .concat();
        let variable = |name: &str| {
            Some(
                variables
                    .iter()
                    .find(|(other, _)| *other == name)?
                    .1
                    .to_owned(),
            )
        };
        let hub = Hub::new(variable, Some(folder.to_owned())).unwrap();
        (
            Hub {
                first_wait: Duration::ZERO,
                ..hub
            },
            server,
        )
    }

    fn files(folder: &Path) -> Vec<PathBuf> {
        let paths = walkdir::WalkDir::new(folder)
            .into_iter()
            .map(|entry| entry.unwrap().into_path());
        paths.filter(|path| path.is_file()).collect()
    }

    #[test]
    fn a_busy_or_stalled_server_is_tried_again_and_the_file_then_serves_offline() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().join("home");
        let variables = [("HF_HOME", home.to_str().unwrap()), ("HF_TOKEN", "secret")];
        let replies = &[
            "429 Too Many\r\nRetry-After: 0\r\nContent-Length: 0\r\n\r\n",
            "200 OK\r\nContent-Length: 3\r\n\r\na",
            WHOLE,
        ];
        let (hub, server) = serve(replies, folder.path(), &variables);
        assert_eq!(hub.fetch(&ABC).unwrap().1, b"abc");
        let request = &server.join().unwrap()[2];
        assert!(
            request.starts_with("GET /lab/net/resolve/0123/model.safetensors")
                && request.contains("Bearer secret")
        );
        assert_eq!(
            files(folder.path()),
            [home
                .join("hub/models--lab--net/snapshots/0123")
                .join(TENSORS)]
        );

        let (offline, _) = serve(&[], folder.path(), &[variables[0], ("HF_HUB_OFFLINE", "1")]);
        assert_eq!(offline.fetch(&ABC).unwrap().1, b"abc");
        let (elsewhere, _) = serve(&[], folder.path(), &[("HF_HUB_OFFLINE", "1")]);
        assert!(
            elsewhere
                .fetch(&ABC)
                .unwrap_err()
                .to_string()
                .contains("HF_HUB_OFFLINE")
        );
    }

    #[test]
    fn a_page_in_place_of_the_file_is_never_kept_and_one_in_the_cache_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (hub, _) = serve(
            &["200 OK\r\nContent-Length: 6\r\n\r\n<html>", WHOLE],
            folder.path(),
            &[],
        );
        assert!(
            hub.fetch(&ABC)
                .unwrap_err()
                .to_string()
                .contains("not the expected file")
        );
        assert_eq!(files(folder.path()).len(), 0);

        let cached = folder.path().join("colabel/lab/net").join(TENSORS);
        keep(&cached, b"<html>").unwrap();
        assert_eq!(hub.fetch(&ABC).unwrap(), (cached.clone(), b"abc".to_vec()));
        assert_eq!(fs::read(cached).unwrap(), b"abc");
    }
}
