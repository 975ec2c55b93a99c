//! Mathematical constants, as `f32`. None is so near a tie that rounding it to `f64` first changes the result.

pub const PI: f32 = f64::consts::PI as f32;
pub const TAU: f32 = f64::consts::TAU as f32;
pub const FRAC_PI_2: f32 = f64::consts::FRAC_PI_2 as f32;
pub const FRAC_PI_3: f32 = f64::consts::FRAC_PI_3 as f32;
pub const FRAC_PI_4: f32 = f64::consts::FRAC_PI_4 as f32;
pub const FRAC_PI_6: f32 = f64::consts::FRAC_PI_6 as f32;
pub const FRAC_PI_8: f32 = f64::consts::FRAC_PI_8 as f32;
pub const FRAC_1_PI: f32 = f64::consts::FRAC_1_PI as f32;
pub const FRAC_2_PI: f32 = f64::consts::FRAC_2_PI as f32;
pub const FRAC_2_SQRT_PI: f32 = f64::consts::FRAC_2_SQRT_PI as f32;
pub const SQRT_2: f32 = f64::consts::SQRT_2 as f32;
pub const FRAC_1_SQRT_2: f32 = f64::consts::FRAC_1_SQRT_2 as f32;
pub const E: f32 = f64::consts::E as f32;
pub const LOG2_E: f32 = f64::consts::LOG2_E as f32;
pub const LOG2_10: f32 = f64::consts::LOG2_10 as f32;
pub const LOG10_E: f32 = f64::consts::LOG10_E as f32;
pub const LOG10_2: f32 = f64::consts::LOG10_2 as f32;
pub const LN_2: f32 = f64::consts::LN_2 as f32;
pub const LN_10: f32 = f64::consts::LN_10 as f32;
pub const GOLDEN_RATIO: f32 = f64::consts::GOLDEN_RATIO as f32;
pub const EULER_GAMMA: f32 = f64::consts::EULER_GAMMA as f32;
