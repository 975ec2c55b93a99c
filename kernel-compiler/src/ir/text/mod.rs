//! The text form of the IR, for dumps, errors and tests.

mod print;
