#[derive(Clone, Copy, PartialEq, PartialOrd, Default)]
enum Shape {
    #[default]
    Empty,
    Circle(u32),
    Frame { width: u16, open: bool },
}

#[repr(u8)]
enum Level {
    Low = 1,
    High,
}

fn area(shape: &Shape) -> Option<u32> {
    match *shape {
        Shape::Circle(radius @ (1..=9 | 11)) if radius != 5 => Some(radius * 3),
        Shape::Frame { width, open: false } => Some(width as u32),
        Shape::Empty | _ => None,
    }
}

fn sum(pair: [Shape; 2]) -> Option<u32> {
    let [ref first, rest @ ..] = pair;
    Some(area(first)? + area(&rest[0])?)
}

#[kernel]
fn patterns(shape: Shape, (low, letter): (i64, char), out: &mut [u32]) {
    let Some(mut total) = sum([shape, Shape::Frame { width: 2, open: true }]) else { return };
    if let [first, .., last] = out && shape < Shape::default() {
        (*first, *last) = (*last, !total);
    }
    total ^= loop {
        break matches!(letter, 'a'..='z') as u32 + (low / -3) as u32;
    };
    assert_eq!(Level::High as u8, 2);
    out[1] = total;
}
