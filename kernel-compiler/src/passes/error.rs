//! The words for everything that the passes refuse.

use crate::{diagnostic::Diagnostic, ir::VerifyError};

#[derive(Debug)]
pub(super) enum PassError {
    InvalidIr(VerifyError),
}

impl From<PassError> for Diagnostic {
    fn from(error: PassError) -> Self {
        match error {
            PassError::InvalidIr(error) => Diagnostic::new(
                error.at,
                format!("internal error in the kernel compiler, please report it with this kernel: {error}"),
            ),
        }
    }
}
