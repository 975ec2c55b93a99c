use kernel_runtime::prelude::*;

#[device]
struct Token;

macro_rules! split {
    () => {
        #[device]
        fn split(mut pair: (Token, u32)) -> Token {
            let take = || {
                pair.1 += 1;
                pair.0
            };
            take()
        }
    };
}
split!();

fn main() {}
