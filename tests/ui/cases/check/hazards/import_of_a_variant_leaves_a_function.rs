use kernel_runtime::prelude::*;

#[device]
#[allow(non_snake_case)]
mod shapes {
    pub enum Shape {
        Square { side: u32 },
    }

    impl Shape {
        fn Square(side: u32) -> u32 {
            side
        }
    }

    fn Square(side: u32) -> u32 {
        side * side
    }

    pub fn area() -> u32 {
        #[allow(unused_imports)]
        use Shape::Square;
        Square(2)
    }
}

fn main() {}
