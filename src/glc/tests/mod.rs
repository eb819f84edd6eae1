//! GLC on synthetic classes.

#[cfg(feature = "torch")]
mod adaptation;
#[cfg(feature = "torch")]
mod model;
#[cfg(feature = "torch")]
mod refinement;
#[cfg(feature = "torch")]
mod source;
#[cfg(feature = "torch")]
mod synthetic;

use crate::glc::{AdaptSettings, TrainSettings};

#[test]
fn settings_out_of_range_are_named() {
    let complaint = |settings: AdaptSettings| settings.check().unwrap_err().to_string();
    assert!(
        complaint(AdaptSettings {
            rho: 1.5,
            ..Default::default()
        })
        .contains("`rho`")
    );
    assert!(
        complaint(AdaptSettings {
            eta: Some(f64::NAN),
            ..Default::default()
        })
        .contains("`eta`")
    );
    assert!(
        complaint(AdaptSettings {
            eta: Some(0.0),
            local_weight: 0.0,
            ..Default::default()
        })
        .contains("both 0")
    );
    let no_epochs = TrainSettings {
        epochs: Some(0),
        ..Default::default()
    };
    assert!(
        no_epochs
            .check()
            .unwrap_err()
            .to_string()
            .contains("`source_epochs`")
    );
}

#[cfg(not(feature = "torch"))]
#[test]
fn a_build_without_the_feature_says_how_to_get_it() {
    let error = crate::torch::DeviceChoice::Auto.open().unwrap_err();
    assert!(error.to_string().contains("--features torch"), "{error}");
}
