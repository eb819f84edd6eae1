//! Records where libtorch is, so that the binary starts without `LD_LIBRARY_PATH`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Windows has no such record, and looks in `PATH`.
    let is_unix = std::env::var_os("CARGO_CFG_UNIX").is_some();
    // torch-sys sets this, so it is there only with the `torch` feature.
    if is_unix && let Ok(folder) = std::env::var("DEP_TCH_LIBTORCH_LIB") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{folder}");
    }
}
