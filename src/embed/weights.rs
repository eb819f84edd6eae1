//! A backbone's weights: from a local folder, or from Hugging Face through a cache.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use safetensors::{Dtype, SafeTensors};
use tch::{Device, Kind, Tensor};
use tempfile::NamedTempFile;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use super::{Backbone, EmbedSettings};
use crate::error::{At, Error, Result};

const FILE: &str = "model.safetensors";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Lets 100 MB arrive at half a megabit a second.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// The path of the weights that `settings` name, downloaded first if need be.
pub(crate) fn locate(settings: &EmbedSettings) -> Result<PathBuf> {
    if let Some(folder) = &settings.weights {
        return Ok(folder.join(FILE));
    }
    let cache = dirs::cache_dir()
        .ok_or_else(|| Error::Input("there is no cache folder: pass `weights=DIR`".into()))?;
    let repository = settings.backbone.repository();
    let folder = cache.join("colabel").join(repository);
    if !folder.join(FILE).exists() {
        download(repository, &folder)?;
    }
    Ok(folder.join(FILE))
}

/// The file appears in `folder` whole or not at all, so a broken download is never taken for the model.
fn download(repository: &str, folder: &Path) -> Result<()> {
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let url = format!(
        "{}/{repository}/resolve/main/{FILE}",
        hub.trim_end_matches('/')
    );
    let failed = |cause: &dyn std::fmt::Display| {
        Error::Network(format!(
            "cannot download {url}: {cause}. Put that file in a folder, and pass `weights=DIR`"
        ))
    };
    tracing::info!("downloading {repository} to {}", folder.display());
    fs::create_dir_all(folder).at(folder)?;
    let agent = Agent::config_builder()
        .tls_config(
            TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .build(),
        )
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(Some(DOWNLOAD_TIMEOUT))
        .build()
        .new_agent();
    let response = agent.get(&url).call().map_err(|cause| failed(&cause))?;
    let mut file = NamedTempFile::new_in(folder).at(folder)?;
    io::copy(&mut response.into_body().into_reader(), &mut file).map_err(|cause| failed(&cause))?;
    file.as_file().sync_all().at(folder)?;
    file.persist(folder.join(FILE))
        .map_err(io::Error::from)
        .at(folder)?;
    Ok(())
}

/// The tensors of a weights file, under timm's names.
pub(crate) struct Weights<'a> {
    tensors: SafeTensors<'a>,
    path: &'a Path,
    backbone: Backbone,
    device: Device,
}

impl<'a> Weights<'a> {
    /// Parses `bytes`, the contents of the file at `path`.
    pub(crate) fn parse(
        bytes: &'a [u8],
        path: &'a Path,
        backbone: Backbone,
        device: Device,
    ) -> Result<Self> {
        let tensors = SafeTensors::deserialize(bytes).map_err(|cause| {
            Error::in_file(
                path,
                format!("not a safetensors file ({cause}); fetch it again"),
            )
        })?;
        Ok(Self {
            tensors,
            path,
            backbone,
            device,
        })
    }

    /// The tensor called `name` on the device, if it has this shape.
    pub(crate) fn get(&self, name: &str, shape: &[i64]) -> Result<Tensor> {
        let fits = |sizes: &[usize]| {
            sizes
                .iter()
                .map(|&size| size as i64)
                .eq(shape.iter().copied())
        };
        match self.tensors.tensor(name) {
            Ok(view) if view.dtype() == Dtype::F32 && fits(view.shape()) => {
                Ok(Tensor::from_data_size(view.data(), shape, Kind::Float).to(self.device))
            }
            _ => Err(Error::in_file(
                self.path,
                format!(
                    "it has no float32 tensor {name} of shape {shape:?}; {} needs weights laid out like {}",
                    self.backbone.name(),
                    self.backbone.repository()
                ),
            )),
        }
    }
}
