//! The kinds of thing that a test can lack, and their names in `KERNEL_TEST_REQUIRE`.

use std::fmt;

/// A kind of thing that a test can lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A GPU as the device under test, with enough free memory.
    Gpu,
    /// A GPU of sm_90, such as the H100.
    Hopper,
    /// NVIDIA's programs and libraries. A test asks for its GPU first, so a machine with none never needs NCCL or CUPTI.
    Cuda,
    /// AMD's HIP library.
    Hip,
    /// `python3` and its modules.
    Python,
    /// What a machine that only runs test binaries lacks: rustc, rust-analyzer, gdb and this repository's sources.
    Dev,
    /// The cargo features that a build of the whole workspace turns on.
    Features,
}

impl Need {
    const ALL: [Self; 7] = [Self::Gpu, Self::Hopper, Self::Cuda, Self::Hip, Self::Python, Self::Dev, Self::Features];
    const TOOLS: [Self; 4] = [Self::Cuda, Self::Hip, Self::Python, Self::Dev];

    /// Parses names in any case, separated by commas or spaces. `tools` and `all` each stand for several needs.
    pub(crate) fn parse_list(list: &str) -> Result<Vec<Self>, String> {
        let mut needs = Vec::new();
        for name in list.to_lowercase().split(',').flat_map(str::split_whitespace) {
            match name {
                "all" => needs.extend(Self::ALL),
                "tools" => needs.extend(Self::TOOLS),
                _ => needs.push(Self::named(name)?),
            }
        }
        Ok(needs)
    }

    fn named(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|need| need.to_string() == name).ok_or_else(|| {
            let known = Self::ALL.map(|need| need.to_string()).join(", ");
            format!("has the unknown name {name:?}; the known ones are {known}, tools and all")
        })
    }
}

impl fmt::Display for Need {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[test]
fn lists_are_read_as_people_type_them() {
    for list in ["gpu,tools", " GPU , Tools,", "gpu tools\n", "gpu cuda,hip\tpython,,dev"] {
        assert_eq!(Need::parse_list(list).unwrap(), [Need::Gpu, Need::Cuda, Need::Hip, Need::Python, Need::Dev]);
    }
    assert_eq!(Need::parse_list("All").unwrap(), Need::ALL);
    assert_eq!(Need::parse_list(" ").unwrap(), []);
}
