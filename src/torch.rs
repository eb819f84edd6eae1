//! What `glc` and `embed` share: the choice of device, and the border with libtorch.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Where the user asks for libtorch's work to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceChoice {
    /// The first CUDA GPU if there is one, else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The first CUDA GPU; an error if there is none.
    Cuda,
}

/// A device that is known to be there. It displays as `cpu` or `cuda`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    cuda: bool,
}

impl DeviceChoice {
    /// Finds the device. In a build without the `torch` feature, the error says how to get it.
    pub fn open(self) -> Result<Device> {
        if !cfg!(feature = "torch") {
            return Err(missing());
        }
        match self {
            Self::Cpu => Ok(Device { cuda: false }),
            Self::Auto => Ok(Device {
                cuda: find_cuda().is_ok(),
            }),
            Self::Cuda => find_cuda()
                .map(|()| Device { cuda: true })
                .map_err(|cause| {
                    Error::Input(format!(
                        "CUDA was asked for, but {cause}. Use `device=cpu`, or see docs/glc.md"
                    ))
                }),
        }
    }
}

impl Device {
    pub(crate) fn is_gpu(self) -> bool {
        self.cuda
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.cuda { "cuda" } else { "cpu" })
    }
}

/// The error of everything that needs libtorch, in a build without it.
pub(crate) fn missing() -> Error {
    Error::Input(
        "GLC and pictures need the `torch` feature, which this build lacks. Install the colabel-torch wheel, or in \
         colabel's source folder run `LIBTORCH=\"$(scripts/libtorch.sh)\" cargo build --release --features torch`"
            .into(),
    )
}

/// Evaluates an expression that calls libtorch, to a `Result`. Without the feature it is [`missing`].
macro_rules! with_torch {
    ($work:expr) => {{
        #[cfg(feature = "torch")]
        let result = $crate::torch::guarded(|| $work);
        #[cfg(not(feature = "torch"))]
        let result = Err($crate::torch::missing());
        result
    }};
}
pub(crate) use with_torch;

#[cfg(not(feature = "torch"))]
fn find_cuda() -> std::result::Result<(), String> {
    Err(missing().to_string())
}

#[cfg(feature = "torch")]
use linked::find_cuda;
#[cfg(feature = "torch")]
pub(crate) use linked::{Layer, Norm, guarded, to_matrix, to_tensor};

#[cfg(feature = "torch")]
mod linked {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::LazyLock;

    use libloading::{Library, library_filename};
    use tch::{Kind, Tensor};

    use super::Device;
    use crate::error::{Error, Result};
    use crate::math::Matrix;

    /// One step of a network.
    pub(crate) type Layer = Box<dyn Fn(Tensor) -> Tensor>;

    /// Which statistics batch norm uses.
    #[derive(Clone, Copy, PartialEq)]
    pub(crate) enum Norm {
        /// Those of the batch, which also move the stored ones.
        Batch,
        /// The stored ones, so that a row's result depends on no other row.
        Stored,
    }

    impl Norm {
        /// Batch norm with PyTorch's constants. `parts` are its weight, bias, stored mean and stored variance.
        pub(crate) fn apply(self, x: &Tensor, parts: [&Tensor; 4]) -> Tensor {
            let [weight, bias, mean, variance] = parts.map(Some);
            x.batch_norm(
                weight,
                bias,
                mean,
                variance,
                self == Self::Batch,
                0.1,
                Self::EPSILON,
                true,
            )
        }

        pub(crate) const EPSILON: f64 = 1e-5;
    }

    /// The linker drops libtorch's CUDA half, as no symbol of it is named. It has to be loaded before anything
    /// asks libtorch about CUDA, because libtorch keeps its first answer for the life of the process.
    static CUDA_LIBRARY: LazyLock<std::result::Result<Library, libloading::Error>> =
        LazyLock::new(load_cuda);

    fn load_cuda() -> std::result::Result<Library, libloading::Error> {
        let name = library_filename("torch_cuda");
        // SAFETY: the library's initialisers only register kernels with libtorch, and it is never unloaded.
        unsafe {
            // Its symbols are shared, as they would be if it had been linked.
            #[cfg(unix)]
            {
                use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
                Library::open(Some(name), RTLD_LAZY | RTLD_GLOBAL).map(Into::into)
            }
            #[cfg(not(unix))]
            Library::new(name)
        }
    }

    /// Says why CUDA cannot be used, if it cannot.
    pub(super) fn find_cuda() -> std::result::Result<(), String> {
        match &*CUDA_LIBRARY {
            Ok(_) if tch::Cuda::is_available() => Ok(()),
            Ok(_) => Err("no GPU answers".into()),
            Err(error) => {
                let cause = std::error::Error::source(error)
                    .map_or_else(|| error.to_string(), ToString::to_string);
                Err(format!("libtorch's CUDA libraries did not load ({cause})"))
            }
        }
    }

    impl From<Device> for tch::Device {
        fn from(device: Device) -> Self {
            if device.cuda {
                Self::Cuda(0)
            } else {
                Self::Cpu
            }
        }
    }

    impl From<tch::TchError> for Error {
        fn from(error: tch::TchError) -> Self {
            // A C++ stack trace follows the first line.
            Self::Compute(format!(
                "libtorch failed: {}",
                error.to_string().lines().next().unwrap_or_default()
            ))
        }
    }

    /// Runs `work`, and returns a failure inside libtorch, such as a full GPU, as an error. tch's operators report
    /// those by unwinding; input is checked before it reaches them.
    pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
            let message = payload
                .downcast_ref::<String>()
                .map_or("no cause given", String::as_str);
            // A C++ stack trace follows the first line, which tch has escaped.
            Err(Error::Compute(format!(
                "libtorch failed: {}",
                message.split("\\n").next().unwrap_or(message)
            )))
        })
    }

    /// Copies `values`, in rows of `cols`, to the device.
    pub(crate) fn to_tensor(values: &[f32], cols: usize, device: tch::Device) -> Tensor {
        Tensor::from_slice(values)
            .view([(values.len() / cols) as i64, cols as i64])
            .to(device)
    }

    /// Copies a tensor back from its device, with one row for each index of its first axis.
    pub(crate) fn to_matrix(tensor: &Tensor) -> Matrix {
        let rows = tensor.size()[0] as usize;
        let count = tensor.numel();
        let mut values = vec![0.0; count];
        tensor
            .detach()
            .to(tch::Device::Cpu)
            .to_kind(Kind::Float)
            .contiguous()
            .copy_data(&mut values, count);
        Matrix::new(rows, count / rows.max(1), values)
    }
}
