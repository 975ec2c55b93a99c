struct Counter<'a> {
    cell: &'a mut i32,
    step: i32,
}

impl Counter<'_> {
    const TABLE: [i32; 3] = [1, square(2), i32::MAX];

    fn bump(&mut self) -> &mut Self {
        *self.cell += self.step;
        self
    }
}

const fn square(x: i32) -> i32 {
    x * x
}

fn twice<A>(value: A, mut change: impl FnMut(A) -> A) -> A {
    let once = change(value);
    change(once)
}

fn adder(amount: i32) -> impl Fn(i32) -> i32 {
    move |x| x.wrapping_add(amount)
}

#[kernel(block = 64)]
fn closures(table: [u8; 100], out: &mut [i32]) {
    let (mut calls, mut big) = (0u128, [0; 80]);
    let value = twice(out[0], |x: i32| {
        calls += 1;
        big[table[x as usize] as usize] = x;
        adder(Counter::TABLE[1])(x)
    });
    let base = Counter { cell: &mut out[1], step: 1 };
    Counter { step: twice(value, square), ..base }.bump().bump();
    let view: &[i32] = &big;
    out[2] = view[calls as usize] << 2;
}
