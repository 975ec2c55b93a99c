//! Each algorithm against std's sequential result, on every device that is here.

mod support;
