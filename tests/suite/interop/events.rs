//! What `tracing` is told.

use std::fs;

use kernel_runtime::{Result, prelude::*};

use crate::support::{alone, device_without_sanitizer};

#[test]
fn loads_variants_and_launches_are_events() {
    #[kernel]
    fn observed(values: &mut [u8]) {
        if thread_idx().x < 5 && values[0] == 1 {
            values[thread_idx().x] = 1;
        }
    }

    fn run() -> Result<()> {
        let (dev, file) = (device_without_sanitizer(), tempfile::NamedTempFile::new().unwrap());
        let log = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).without_time();
        log.with_writer(file.reopen().unwrap()).init();
        observed(&mut dev.zeros(5)?).launch(&dev, Grid::new(1, 32))?;
        dev.stream()?.record(|on| observed(&mut dev.zeros(2)?).launch(on, Grid::new(1, 32)))?.replay()?;

        let (log, kernel) = (fs::read_to_string(file.path()).unwrap(), r#"kernel="observed""#);
        let loaded =
            |variant: &str| format!("INFO kernel_runtime: loaded {kernel} variant={variant:?} device={dev} took=");
        let expected = [
            loaded("proven"),
            format!(
                r#"DEBUG kernel_runtime: chose a variant {kernel} variant="proven" checks_left=0 grid=[1, 1, 1] block=[32, 1, 1] reason=Only"#
            ),
            format!("TRACE kernel_runtime: launched {kernel} device={dev}"),
            loaded("partial"),
            r#"variant="partial" checks_left=1 failed_condition="`values` needs 5 elements, and has 2"#.to_owned(),
            "TRACE kernel_runtime: replayed a graph launches=1".to_owned(),
        ];
        let expected = Vec::from_iter(expected.iter().filter(|it| dev.is_gpu() || !it.starts_with("INFO")));
        assert!(
            log.lines().count() == expected.len() && log.lines().zip(expected).all(|(line, it)| line.contains(it)),
            "{log}"
        );
        Ok(())
    }

    alone(&[], run);
}
